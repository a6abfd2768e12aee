defaults: [rocking_tests, _self_]
description: Settlement of rocking footings in real tests, in % of their width
data: {target: [settlement_pct]}
metric: rmse
recipes:  # uplift is a negative settlement, which has no logarithm
  net:
    derive: [arias_demand]
    drop: [slenderness, arias_m_s, pgv_cm_s, width_m]
    log_target: false
    bins: 0
    frequencies: 0
    noise: 0.4
    penalty: 0.1
  knn: {log_target: false, scale_target: true}
  svr: {log_target: false, scale_target: true}
  tree: {log_target: false}
  linear: {log_target: false}
  forest: {log_target: false}
  boosting: {log_target: false}
  gp: {log_target: false}
