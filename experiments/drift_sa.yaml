defaults: [drift, _self_]
description: Drift of four RC frames from period and Sa(T1)
data: {table: drift_sa}
unseen: []
