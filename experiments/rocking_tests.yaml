description: Peak rotation of rocking footings in real tests
data: {table: fordy}
metric: rmse_ln
models: [net, knn, svr, tree, linear, forest, boosting, gp]
recipes:
  net:
    # 13 structures are too few to fit geometry effects, so the motion is normalized by the structure's size.
    derive: [velocity_demand, arias_demand, shaking_duration_s, shaking_period_s]
    drop: [slenderness, rocking_coefficient, arias_m_s, pgv_cm_s, width_m]
    log_inputs: true
    log_target: true
    hidden: [48]
    activation: relu
    bins: 10
    noise: 0.05
    penalty: 2
    sparsity: 0
    learning_rate: 0.02
  # The four models of Gajan 2021, on its five inputs.
  knn: {drop: [pgv_cm_s, width_m], n_neighbors: 3, scaling: minmax, log_inputs: [arias_m_s], log_target: log10,
    scale_target: false}
  svr: {drop: [pgv_cm_s, width_m], C: 1, epsilon: 0.1, scaling: minmax, log_inputs: [arias_m_s], log_target: log10,
    scale_target: false}
  tree: {drop: [pgv_cm_s, width_m], max_depth: 6, min_samples_leaf: 1, criterion: absolute_error, log_target: log10}
  linear: {drop: [pgv_cm_s, width_m], alpha: 0.000000001, scaling: minmax, log_inputs: [arias_m_s], log_target: log10}
  # Stronger baselines, on the network's inputs.
  forest:
    derive: [velocity_demand, arias_demand, shaking_duration_s, shaking_period_s]
    drop: [slenderness, rocking_coefficient, arias_m_s, pgv_cm_s, width_m]
    log_target: true
  boosting:
    derive: [velocity_demand, arias_demand, shaking_duration_s, shaking_period_s]
    drop: [slenderness, rocking_coefficient, arias_m_s, pgv_cm_s, width_m]
    log_target: true
  gp:
    derive: [velocity_demand, arias_demand, shaking_duration_s, shaking_period_s]
    drop: [slenderness, rocking_coefficient, arias_m_s, pgv_cm_s, width_m]
    log_target: true
