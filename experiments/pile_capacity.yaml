description: Unit skin friction of piles in clay
data: {table: pile_capacity}
metric: mape
models: [net, paper_net, linear, knn, svr, tree, forest, boosting, gp, stack]
recipes:
  net:  # the target is smooth and noise-free
    hidden: [24, 12, 6]
    frequencies: 0
    optimizer: {weight_decay: 0, betas: [0.9, 0.99]}
    penalty: 0.0005
    learning_rate: 0.02
    steps: 2500
  paper_net:  # full-batch L-BFGS, as in MATLAB's fitrnet
    estimator: network
    network: {_target_: geonets.networks.BPNetwork}
    hidden: [17, 4]
    activation: sigmoid
    scaling: symmetric
    validation_fraction: 0.125  # of the non-test rows, for a 70/10/20 split
    optimizer: {_target_: torch.optim.LBFGS}
    steps: 1000
    best_step: false  # the paper validates for hyperparameter selection, not for early stopping
    penalty: 0.001  # the paper's L2 weight. With sparsity 0 it is scikit-learn's alpha.
    sparsity: 0
    members: 1
    loss: {_target_: geonets.networks.HalfSquaredError}
    frequencies: 0
    straight_path: false
    log_inputs: false
    log_target: false
    space:
      hidden_1: {low: 1, high: 30}
      hidden_2: {low: 1, high: 30}
      penalty: {low: 0.00001, high: 0.1, log: true}
