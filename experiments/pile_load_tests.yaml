description: Davisson capacity of driven piles
data: {table: mlgeo_load_tests}
metric: rmse_ln
models: [net, linear, knn, svr, tree, forest, boosting, gp, stack, meyerhof]
recipes:
  net: {log_target: true, frequencies: 0, penalty: 3, loss: {delta: 2}, steps: 300}
