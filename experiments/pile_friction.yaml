description: Shaft friction of driven piles (the procedure only)
data: {table: pile_friction}
prepare: {drop_outliers: true, select: 3}
models: [net, linear, knn, svr, gp, stack, tree, forest, boosting, tree_all_inputs, forest_all_inputs,
  boosting_all_inputs, bazaraa_kurkur, decourt, lopes_laprovitera_sand, lopes_laprovitera_silty_sand, meyerhof_driven,
  meyerhof_bored, aoki_velloso_sand, aoki_velloso_silty_sand, reese_oneill, robert]
recipes:
  boosting:
    estimator: boosting
    max_iter: 90
    max_depth: 2
    max_leaf_nodes: null
    max_features: 1.0
    learning_rate: 0.1
    log_target: false
    space:  # Table 9
      max_iter: [30, 90, 150]
      max_depth: [2, 4, 7]
      learning_rate: [0.001, 0.01, 0.1]
  tree_all_inputs: {like: tree, select: null}
  forest_all_inputs: {like: forest, select: null}
  boosting_all_inputs: {like: boosting, select: null}
