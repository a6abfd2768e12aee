"""The array form of each baseline against the scikit-learn estimator that it was converted from."""

import numpy as np
import pytest

from geonets.models.baselines.estimators import BaselineRegressor
from geonets.models.baselines.learners import ScikitLearnLearner, convert_estimator, get_prediction_method
from geonets.models.baselines.scikit_learn import LEARNERS, fit_learner
from geonets.models.baselines.trees import LEAF, TreeArrays, TreeEnsemble

OPTIONS = {
    "linear": {},
    "tree": {},
    "forest": {"n_estimators": 5},
    "extra_trees": {"n_estimators": 5},
    "boosting": {"max_iter": 8},
    "adaboost": {"n_estimators": 8},
    "stack": {"trees__n_estimators": 3, "boosting__max_iter": 3, "passthrough": True},
}


@pytest.mark.parametrize("class_count", [0, 2, 4])
@pytest.mark.parametrize("kind", OPTIONS)
def test_convert_estimator_predicts_as_scikit_learn(kind, class_count):
    generator = np.random.default_rng(class_count)
    x = generator.normal(size=(150, 3)).round(1)
    y = x[:, 0] * x[:, 1] + generator.normal(size=150)
    if is_classifier := class_count > 0:
        y = y.argsort().argsort() * class_count // len(y)
    estimator = LEARNERS[kind](is_classifier, len(x)).set_params(**OPTIONS[kind])
    estimator = fit_learner(kind, estimator, x, y, np.arange(len(x)), is_classifier, seed=0)
    method = get_prediction_method(is_classifier)
    learner = convert_estimator(estimator, method)
    on_thresholds = generator.integers(-40, 40, size=(500, 3)) * 0.05  # where single precision decides the branch
    assert not isinstance(learner, ScikitLearnLearner)
    expected = getattr(estimator, method)(on_thresholds).reshape(500, -1)
    np.testing.assert_allclose(learner.predict(on_thresholds), expected, rtol=1e-9, atol=1e-12)


def test_fit_with_a_conversion_that_disagrees_keeps_the_estimator(monkeypatch):
    x = np.linspace(0, 1, 30)[:, None]
    expected = BaselineRegressor("tree").fit(x, x[:, 0] ** 2).predict(x)
    monkeypatch.setattr(TreeEnsemble, "predict", lambda _, rows: np.zeros((len(rows), 1)))
    assert BaselineRegressor("tree").fit(x, x[:, 0] ** 2).predict(x) == pytest.approx(expected)


@pytest.mark.parametrize("children", [[0, 1], [1, 9]], ids=["cycle", "out of range"])
def test_tree_ensemble_with_an_invalid_child_raises(children):
    tree = TreeArrays(np.array([children, [LEAF, LEAF]]), np.zeros(2), np.zeros(2), np.zeros((2, 1)), np.ones(2))
    with pytest.raises(ValueError, match="invalid node index"):
        TreeEnsemble.from_trees([tree], "float64")
