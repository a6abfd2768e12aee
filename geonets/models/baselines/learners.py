"""Fitted baselines in the form that a model stores, and their conversion from scikit-learn estimators.

Trees and linear models become plain arrays. Other estimators stay scikit-learn objects, which skops stores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from geonets.engineering.units import Array
from geonets.models.baselines.links import INVERSE_LINKS
from geonets.models.baselines.trees import LEAF, TreeArrays, TreeEnsemble, extract_tree_arrays
from geonets.models.probability_calibration import ProbabilityCalibration
from geonets.models.threads import limit_threads
from geonets.serialization import stored_as


class Learner(Protocol):
    def predict(self, x: Array) -> Array:
        """Return values [rows, 1] or probabilities [rows, classes] for scaled inputs [rows, features]."""


@stored_as("linear", coefficients="coefficients", intercepts="intercepts", link="link", is_unpenalized="is_unpenalized")
@dataclass
class LinearLearner:
    coefficients: Array  # [outputs, features]; two classes have one output
    intercepts: Array  # [outputs]
    link: str
    is_unpenalized: bool  # a logistic regression without a penalty, for which Wald tests are valid

    def predict(self, x: Array) -> Array:
        return INVERSE_LINKS[self.link](x @ self.coefficients.T + self.intercepts)


@stored_as("scikit_learn", estimator="estimator", method="method")
@dataclass
class ScikitLearnLearner:
    estimator: Any
    method: str  # predict, predict_proba or decision_function

    def predict(self, x: Array) -> Array:
        with limit_threads(x):
            return getattr(self.estimator, self.method)(x).reshape(len(x), -1)


@stored_as("stacking", base_learners="base_learners", final_learner="final_learner", passthrough="passthrough")
@dataclass
class StackingLearner:
    base_learners: list[Learner]
    final_learner: Learner
    passthrough: bool  # the final learner also receives the inputs

    def predict(self, x: Array) -> Array:
        outputs = [learner.predict(x) for learner in self.base_learners]
        # The probabilities of two classes are collinear, so the final learner was fitted on the second alone.
        columns = [output[:, 1:] if output.shape[1] == 2 else output for output in outputs]
        return self.final_learner.predict(np.hstack([*columns, x] if self.passthrough else columns))


@stored_as("calibrated", learner="learner", calibration="calibration")
@dataclass
class CalibratedLearner:
    learner: Learner
    calibration: ProbabilityCalibration

    def predict(self, x: Array) -> Array:
        return self.calibration.apply(self.learner.predict(x))


def convert_estimator(estimator: Any, method: str, load_estimator: Callable[[Any], Any] | None = None) -> Learner:
    """Return a learner whose `predict` equals `method` of a fitted scikit-learn estimator.

    Args:
        estimator: the estimator, or a plain object with its class name and fitted attributes.
        method: predict, predict_proba or decision_function.
        load_estimator: builds the real estimator from such a plain object, if it has no array form.
    """
    class_name = type(estimator).__name__
    family = class_name.removesuffix("Regressor").removesuffix("Classifier")
    is_classifier = hasattr(estimator, "classes_")
    has_categorical_splits = getattr(estimator, "categorical_features", None) not in (None, "from_dtype")
    if family == "Stacking":
        parts = zip(estimator.estimators_, estimator.stack_method_, strict=True)
        base_learners = [convert_estimator(part, part_method, load_estimator) for part, part_method in parts]
        final_learner = convert_estimator(estimator.final_estimator_, method, load_estimator)
        return StackingLearner(base_learners, final_learner, estimator.passthrough)
    if family in _CONVERTERS and method == get_prediction_method(is_classifier) and not has_categorical_splits:
        return _CONVERTERS[family](estimator, is_classifier)
    return ScikitLearnLearner(load_estimator(estimator) if load_estimator else estimator, method)


def get_prediction_method(is_classifier: bool) -> str:
    return "predict_proba" if is_classifier else "predict"


def _convert_linear_model(estimator: Any, is_classifier: bool) -> LinearLearner:
    coefficients = np.atleast_2d(estimator.coef_)
    intercepts = np.full(len(coefficients), estimator.intercept_, dtype=float)
    # scikit-learn 1.10 replaced C by alpha = 1 / C.
    is_unpenalized = is_classifier and bool(
        getattr(estimator, "alpha", None) == 0 or getattr(estimator, "C", None) == np.inf
    )
    return LinearLearner(coefficients, intercepts, "logit" if is_classifier else "identity", is_unpenalized)


def _convert_forest(estimator: Any, is_classifier: bool) -> TreeEnsemble:
    """Convert a forest, or a single tree as a forest of one."""
    trees = [extract_tree_arrays(member.tree_) for member in getattr(estimator, "estimators_", [estimator])]
    return TreeEnsemble.from_trees([tree._replace(values=tree.values / len(trees)) for tree in trees], "float32")


def _convert_adaboost(estimator: Any, is_classifier: bool) -> TreeEnsemble:
    """AdaBoost.R2 predicts a weighted median (Drucker 1997), and SAMME a softmax of votes (Zhu et al. 2009)."""
    trees = [extract_tree_arrays(member.tree_) for member in estimator.estimators_]
    weights = estimator.estimator_weights_[: len(trees)]
    if not is_classifier:
        return TreeEnsemble.from_trees(trees, "float32", median_weights=weights)
    class_count = len(estimator.classes_)
    votes = np.where(np.eye(class_count), 1, -1 / (class_count - 1)) / (class_count - 1)  # [voted class, class]
    voting_trees = [
        tree._replace(values=weight * votes[tree.values.argmax(axis=1)])
        for tree, weight in zip(trees, weights / weights.sum(), strict=True)
    ]
    return TreeEnsemble.from_trees(voting_trees, "float32", link="logit")


def _convert_gradient_boosting(estimator: Any, is_classifier: bool) -> TreeEnsemble:
    """Each iteration has one tree for each output. The initial prediction is added to the first tree."""
    initial_prediction = estimator._baseline_prediction.ravel()
    trees = []
    for iteration in estimator._predictors:
        for output_indicator, predictor in zip(np.eye(len(initial_prediction)), iteration, strict=True):
            nodes = predictor.nodes
            children = np.column_stack([nodes["left"], nodes["right"]]).astype(int)
            children[nodes["is_leaf"] == 1] = LEAF
            values = nodes["value"][:, None] * output_indicator
            trees.append(TreeArrays(children, nodes["feature_idx"], nodes["num_threshold"], values, nodes["count"]))
    trees[0] = trees[0]._replace(values=trees[0].values + initial_prediction)
    link = "logit" if is_classifier else "log" if estimator.loss in ("poisson", "gamma") else "identity"
    return TreeEnsemble.from_trees(trees, "float64", link=link)


_CONVERTERS: dict[str, Callable[[Any, bool], Learner]] = {
    "Ridge": _convert_linear_model,
    "LinearRegression": _convert_linear_model,
    "LogisticRegression": _convert_linear_model,
    "DecisionTree": _convert_forest,
    "RandomForest": _convert_forest,
    "ExtraTrees": _convert_forest,
    "AdaBoost": _convert_adaboost,
    "HistGradientBoosting": _convert_gradient_boosting,
}
