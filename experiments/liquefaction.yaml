description: Liquefaction from SPT and soil data
data: {table: hanna2007, offline_table: liquefaction_sample}
metric: risk
models: [net, net_unconstrained, chaid, exhaustive_chaid, cart, chaid_spt, exhaustive_chaid_spt, cart_spt, logistic,
  youd, boulanger, linear, knn, svr, tree, forest, boosting, gp, stack]
recipes:
  net:
    derive: [youd_safety_factor, boulanger_safety_factor]
    monotone: {a_max_g: 1, csr: 1, n1_60: -1}
    hidden: [48]
    activation: relu
    log_inputs: false
    bins: 6
    frequencies: 0
    noise: 0.08
    sparsity: 0.7
    penalty: 1.0
    learning_rate: 0.016
    steps: 220
    batch_size: 96
  net_unconstrained: {like: net, monotone: null}
  boosting: {derive: [youd_safety_factor, boulanger_safety_factor, submergence_m]}
  stack: {derive: [youd_safety_factor, boulanger_safety_factor, submergence_m]}
  chaid_spt: {like: chaid, first_split: n1_60}
  exhaustive_chaid_spt: {like: exhaustive_chaid, first_split: n1_60}
  cart_spt: {like: cart, first_split: n1_60}
