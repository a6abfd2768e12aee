description: Capacity of driven piles in sand
data: {table: kiefa1998}
metric: rmse_ln
recipes:
  linear: {log_target: true}
  svr: {log_target: true}
  gp: {log_target: true}
