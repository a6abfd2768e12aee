# Each model's estimator, settings and search space. An experiment overrides them under `recipes:`.
# A space entry is {low, high, log, step} or a list of choices; null removes one.
# For a network, depth, width and taper define a pyramid, and hidden_1, hidden_2, … set each layer's width.
net:
  estimator: network
  space:
    depth: {low: 1, high: 4}
    width: {low: 8, high: 96, log: true}
    taper: {low: 0.4, high: 0.9}
    penalty: {low: 0.0001, high: 30.0, log: true}
    learning_rate: {low: 0.003, high: 0.06, log: true}
    sparsity: {low: 0.0, high: 1.0}
linear:
  estimator: linear
  space:
    alpha: {low: 0.001, high: 1000.0, log: true}
    C: {low: 0.001, high: 1000.0, log: true}  # replaces alpha for classification
knn:
  estimator: knn
  space:
    n_neighbors: {low: 1, high: 20}
    weights: [distance, uniform]
    p: [2, 1]
svr:
  estimator: svr
  space:
    C: {low: 0.1, high: 300.0, log: true}
    gamma: {low: 0.003, high: 3.0, log: true}
    epsilon: {low: 0.005, high: 0.5, log: true}
tree:
  estimator: tree
  space:
    max_depth: {low: 2, high: 12}
    min_samples_leaf: {low: 1, high: 20}
forest:
  estimator: forest
  space:
    max_features: {low: 0.2, high: 1.0}
    min_samples_leaf: {low: 1, high: 10}
extra_trees:
  estimator: extra_trees
  space:
    max_features: {low: 0.2, high: 1.0}
    min_samples_leaf: {low: 1, high: 10}
boosting:
  estimator: boosting
  space:
    max_iter: {low: 30, high: 600, log: true}
    learning_rate: {low: 0.01, high: 0.3, log: true}
    max_leaf_nodes: {low: 3, high: 40, log: true}
    min_samples_leaf: {low: 2, high: 30, log: true}
adaboost:
  estimator: adaboost
  space:
    n_estimators: {low: 10, high: 300, log: true}
    learning_rate: {low: 0.03, high: 2.0, log: true}
    estimator__max_depth: {low: 1, high: 10}
gp:
  estimator: gp
  space:
    log_inputs: [auto, true, false]
stack:  # the experiment's `net`, averaged with extra trees and a Gaussian process
  like: net
  estimator: blend
  monotone: null
stacking:  # scikit-learn's stacking of linear, svr, boosting and extra trees
  estimator: stack
  space:
    svr__C: {low: 0.1, high: 100.0, log: true}
    boosting__max_iter: {low: 30, high: 400, log: true}
    trees__max_features: {low: 0.2, high: 1.0}
chaid:
  estimator: chaid
  space:
    max_depth: {low: 2, high: 6}
    min_child: {low: 5, high: 40}
    alpha_merge: {low: 0.005, high: 0.2, log: true}
exhaustive_chaid:
  like: chaid
  exhaustive: true
  space: {alpha_merge: null}
cart:
  estimator: cart
  space:
    max_depth: {low: 2, high: 10}
    min_child: {low: 3, high: 40}
logistic:  # unpenalised, so that its Wald tests are valid
  estimator: linear
  C: .inf
  log_inputs: false
  max_vif: 10
  space:
    max_vif: {low: 2.0, high: 100.0, log: true}
