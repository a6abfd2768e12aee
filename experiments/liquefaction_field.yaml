description: Liquefaction in observed field cases; reads boring logs
data:
  table: cetin2018
  features: [depth_m, n1_60, fines_pct, water_depth_m, sigma_v_kpa, sigma_v_eff_kpa, magnitude, a_max_g]
  offline_table: liquefaction_sample
boring_logs: true
cv: {folds: null}
models: [net, net_unconstrained, youd, boulanger, boulanger_fitted, logistic, chaid, linear, knn, svr, tree, forest,
  boosting, gp, stack]
recipes:
  net:
    derive: [boulanger_safety_factor, youd_safety_factor]
    trusted: [boulanger_safety_factor]
    monotone: {a_max_g: 1, magnitude: 1, n1_60: -1}
    log_inputs: true
    hidden: [16, 8]
    frequencies: 0
    steps: 500
    penalty: [1, 3000]  # candidates, since the recipe is also used on tables that the procedure fits less well
  net_unconstrained: {like: net, monotone: null}
