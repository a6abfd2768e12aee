"""The scikit-learn estimator behind each kind of baseline, with defaults meant for small tables."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.optimize import minimize
from sklearn import ensemble, gaussian_process, linear_model, neighbors, svm, tree
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.gaussian_process import kernels

from geonets.data.tables.splits import split_k_fold
from geonets.engineering.units import Array
from geonets.errors import require

MAX_ROWS = {"gp": 5_000, "svr": 20_000}  # their cost is cubic and quadratic in the row count
# The other classifiers maximize a likelihood, or end in a logistic fit to their own out-of-fold scores.
UNCALIBRATED_KINDS = ("knn", "tree", "forest", "extra_trees", "boosting", "adaboost")
_KERNEL_SAMPLE_SIZE = 160
_MAX_TREE_ROWS = 20_000
_MAX_BOOTSTRAP_DRAWS = 1_000_000
_MAX_ANISOTROPIC_INPUTS = 30  # with more inputs, a kernel has one length scale


def _build_linear(classifier: bool, row_count: int) -> Any:
    if classifier:
        return linear_model.LogisticRegression(solver="lbfgs", max_iter=1000)
    return linear_model.Ridge(alpha=0.1)


def _build_knn(classifier: bool, row_count: int) -> Any:
    estimator_class = neighbors.KNeighborsClassifier if classifier else neighbors.KNeighborsRegressor
    return estimator_class(n_neighbors=min(15 if classifier else 5, row_count // 2 + 1), weights="distance")


def _build_svr(classifier: bool, row_count: int) -> Any:
    return svm.SVC(C=5) if classifier else svm.SVR(C=5, epsilon=0.05)


def _build_tree(classifier: bool, row_count: int) -> Any:
    estimator_class = tree.DecisionTreeClassifier if classifier else tree.DecisionTreeRegressor
    return estimator_class(max_depth=6, min_samples_leaf=10 if classifier else 3)


def _build_forest(classifier: bool, row_count: int) -> Any:
    estimator_class = ensemble.RandomForestClassifier if classifier else ensemble.RandomForestRegressor
    return estimator_class(max_features=0.5, max_samples=_MAX_TREE_ROWS if row_count > _MAX_TREE_ROWS else None)


def _build_extra_trees(classifier: bool, row_count: int) -> Any:
    estimator_class = ensemble.ExtraTreesClassifier if classifier else ensemble.ExtraTreesRegressor
    return estimator_class(max_features=0.6 if classifier else 0.8, min_samples_leaf=1 + row_count // 2000)


def _build_boosting(classifier: bool, row_count: int) -> Any:
    estimator_class = ensemble.HistGradientBoostingClassifier if classifier else ensemble.HistGradientBoostingRegressor
    leaf_count, leaf_size = int(np.clip(row_count // 50, 4, 31)), int(np.clip(row_count // 50, 3, 20))
    return estimator_class(
        max_iter=150, max_leaf_nodes=leaf_count, min_samples_leaf=leaf_size, max_features=0.4, early_stopping=False
    )


def _build_adaboost(classifier: bool, row_count: int) -> Any:
    estimator_class = ensemble.AdaBoostClassifier if classifier else ensemble.AdaBoostRegressor
    return estimator_class(_build_tree(classifier, row_count))


def _build_gp(classifier: bool, row_count: int) -> Any:
    return gaussian_process.GaussianProcessClassifier() if classifier else gaussian_process.GaussianProcessRegressor()


def _build_stacking(classifier: bool, row_count: int) -> Any:
    extra_trees_class = ensemble.ExtraTreesClassifier if classifier else ensemble.ExtraTreesRegressor
    estimators = [
        (kind, LEARNERS[kind](classifier, row_count // 2))
        for kind in ("linear", "svr", "boosting")
        if row_count <= MAX_ROWS.get(kind, row_count)
    ]
    trees = extra_trees_class(n_estimators=50, max_features=0.6, min_samples_leaf=1 + row_count // _MAX_TREE_ROWS)
    estimators.append(("trees", trees))
    if classifier:
        return ensemble.StackingClassifier(estimators)
    return ensemble.StackingRegressor(estimators, linear_model.LinearRegression(positive=True))


LEARNERS: dict[str, Callable[[bool, int], Any]] = {
    "linear": _build_linear,
    "knn": _build_knn,
    "svr": _build_svr,
    "tree": _build_tree,
    "forest": _build_forest,
    "extra_trees": _build_extra_trees,
    "boosting": _build_boosting,
    "adaboost": _build_adaboost,
    "gp": _build_gp,
    "stack": _build_stacking,  # the model `stacking`; saved models store this key
}


def build_learner(kind: str, is_classifier: bool, row_count: int, options: Mapping[str, Any]) -> Any:
    """Return the unfitted scikit-learn estimator of `kind`, sized for `row_count` rows, with `options` set."""
    learner = LEARNERS[kind](is_classifier, row_count)
    parameters = dict(options)
    for name, value in options.items():
        alpha_name = f"{name.removesuffix('C')}alpha"
        if name.endswith("C") and alpha_name in learner.get_params():  # logistic regression: C = 1 / alpha
            require(isinstance(value, int | float) and value > 0, f"{name} must be a number above 0, not {value!r}.")
            parameters[alpha_name] = 1 / parameters.pop(name)
    return learner.set_params(**parameters)


def get_default_parameters(kind: str, is_classifier: bool, row_count: int) -> dict[str, Any]:
    """Return the default of each option that `build_learner` accepts."""
    parameters = LEARNERS[kind](is_classifier, row_count).get_params()
    return parameters | {"C": 1 / parameters["alpha"]} if kind == "linear" and is_classifier else parameters


def fit_learner(
    kind: str,
    learner: Any,
    x: Array,
    y: Array,
    groups: np.ndarray,
    classifier: bool,
    seed: int,
    sample_weight: Array | None = None,
) -> Any:
    """Fit `learner` to `x` [rows, inputs] and `y` [rows]. Internal cross-validation keeps `groups` intact."""
    learner.set_params(**{name: seed for name in learner.get_params() if name.endswith("random_state")})
    arguments = {}
    if sample_weight is not None:
        arguments["sample_weight"] = sample_weight
        # AdaBoost.R2 resamples the rows by weight, which would leave out most of those with small weights.
        can_weight = kind not in ("knn", "gp") and (kind != "adaboost" or classifier)
        require(can_weight, "it cannot weight its rows. Leave out sample_weight, or choose another model.")
        if getattr(learner, "bootstrap", False):  # draws follow the weights, so there must be one per unit of weight
            draw_count = learner.max_samples or len(x)
            draw_count *= sample_weight.sum() if isinstance(draw_count, float) else sample_weight.mean()
            learner.set_params(max_samples=int(np.clip(draw_count, 1, _MAX_BOOTSTRAP_DRAWS)))
    if kind == "gp":
        return _fit_gp(learner, x, y, classifier, seed)
    if kind == "stack":
        learner.set_params(cv=split_k_fold(groups, y if classifier else None, 3, seed))
    elif kind == "svr" and classifier:
        learner = CalibratedClassifierCV(learner, cv=split_k_fold(groups, y, 3, seed), ensemble=False)
    learner.fit(x, y, **arguments)
    return learner.set_params(cv=None) if "cv" in learner.get_params() else learner


def _minimize_nll(objective: Any, start: Array, bounds: Array) -> tuple[Array, float]:
    options = {"maxfun": 80, "ftol": 1e-5}
    result = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds, options=options)
    return result.x, result.fun


def _fit_gp(learner: Any, x: Array, y: Array, classifier: bool, seed: int) -> Any:
    """Select the kernel and its length scales by marginal likelihood on a sample, then fit all rows."""
    if learner.kernel is None:
        input_count = x.shape[1]
        is_anisotropic = input_count <= _MAX_ANISOTROPIC_INPUTS and not classifier
        scales = np.full(input_count if is_anisotropic else 1, np.sqrt(input_count))
        amplitude = kernels.ConstantKernel(1, (1e-2, 1e2 if classifier else 1e5))
        noise = kernels.WhiteKernel(0.01, (1e-9, 2))
        required_rows = np.unique(y, return_index=True)[1] if classifier else [y.argmin(), y.argmax()]
        sample = np.union1d(np.random.default_rng(seed).permutation(len(x))[:_KERNEL_SAMPLE_SIZE], required_rows)
        base_kernels = [kernels.Matern(scales, (0.1, 1e3), nu=2.5)]
        if not classifier:
            base_kernels.append(kernels.RBF(scales, (0.1, 1e3)))
        # All classes use one kernel, fitted to the most frequent class against the rest.
        target = y == np.bincount(y.astype(int)).argmax() if classifier and y.max() > 1 else y
        candidates = []
        for base_kernel in base_kernels:
            candidate = clone(learner).set_params(kernel=amplitude * base_kernel + noise, optimizer=_minimize_nll)
            candidates.append(candidate.fit(x[sample], target[sample]))
        best = max(candidates, key=lambda candidate: candidate.log_marginal_likelihood_value_)
        learner.set_params(kernel=best.kernel_, optimizer=None)
    learner.fit(x, y)
    if not classifier:
        learner.L_ = np.empty(0)  # [rows, rows], needed only for the variance
    return learner
