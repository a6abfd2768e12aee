defaults: [drift, _self_]
measure: sa
