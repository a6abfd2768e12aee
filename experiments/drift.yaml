description: Drift of four RC frames from period and INp
data: {table: drift, test_fraction: 0.3}
response: {against: intensity_g, by: period_s}
leave_out: period_s
unseen: [drift_braced]
test_descriptions:
  left_out: A new frame. Each frame was left out whole, and predicted by a model trained on the others.
  drift_braced: A different building. It has nine storeys and braces, and period and intensity alone cannot tell it
    from a frame under half its height. For other buildings, use experiment=drift_spectrum.
models: [net, paper_net, linear, knn, svr, tree, forest, boosting, gp, stack]
recipes:
  net:
    log_inputs: true
    log_target: true
    monotone: {intensity_g: 1}
    monotone_outputs: [drift_mean, drift_median]
    bins: 3
    penalty: 0.001
    optimizer: {weight_decay: 0}
    hidden: [32, 16]
    learning_rate: 0.015
    steps: 800
  paper_net:
    estimator: network
    hidden: [15, 10, 7, 5]
    activation: sigmoid
    scaling: minmax
    learning_rate: 0.001
    schedule: constant
    steps: 5000
    batch_size: 256
    members: 1
    loss: {_target_: geonets.networks.HalfSquaredError}
    optimizer: {_target_: torch.optim.Adam}
    penalty: 0
    frequencies: 0
    straight_path: false
    log_inputs: false
    log_target: false
    space:
      depth: {low: 1, high: 5}
      width: {low: 6, high: 32}
      taper: {low: 0.5, high: 0.9}
      learning_rate: {low: 0.0003, high: 0.03, log: true}
