"""The calibration of the baselines' class probabilities."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit, softmax

import geonets
from geonets.errors import InputError
from geonets.models.baselines.estimators import BaselineClassifier, BaselineRegressor
from geonets.models.probability_calibration import ProbabilityCalibration
from geonets.report.structure import _convert_tree_to_rules

OPTIONS = {
    "tree": {},
    "knn": {},
    "forest": {"n_estimators": 30},
    "extra_trees": {"n_estimators": 30},
    "boosting": {"max_iter": 30, "learning_rate": 0.2},
    "adaboost": {"n_estimators": 15},
}


def make_rare_failures(row_count, seed):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(row_count, 3))
    probabilities = expit(1.5 * x[:, 0] - 2.5)
    return x, generator.random(row_count) < probabilities, probabilities


@pytest.mark.parametrize("kind", OPTIONS)
def test_predict_proba_with_rare_failures_matches_true_rate(kind):
    x, y, _ = make_rare_failures(300, seed=0)
    test_x, _, truth = make_rare_failures(2000, seed=1)
    predicted = BaselineClassifier(kind, options=OPTIONS[kind]).fit(x, y).predict_proba(test_x)[:, 1]
    is_low = predicted <= np.quantile(predicted, 0.3)
    assert predicted.mean() == approx(truth.mean(), abs=0.04)
    assert predicted[is_low].mean() == approx(truth[is_low].mean(), abs=0.04) and predicted.min() > 0.005


def test_fit_recovers_true_probabilities_from_distorted_ones_of_three_classes():
    generator = np.random.default_rng(0)
    logits = generator.normal(size=(5000, 3)) + np.array([0, 0, -2])
    truth, distorted = softmax(logits, axis=1), softmax(logits / 2 + np.array([0, 1, 1]), axis=1)
    classes = (generator.random((5000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    assert np.abs(ProbabilityCalibration.fit(distorted, classes, None).apply(distorted) - truth).mean() < 0.015


def test_fit_with_groups_calibrates_for_new_groups():
    """The class of a site is noise, which folds that split the sites would predict perfectly."""
    generator = np.random.default_rng(0)
    sites = np.arange(300) // 5
    x = generator.normal(size=(60, 2))[sites] + generator.normal(0, 0.001, (300, 2))
    model = BaselineClassifier("knn").fit(x, sites % 2, sites)
    assert np.abs(model.predict_proba(generator.normal(size=(500, 2))) - 0.5).mean() < 0.1


@pytest.mark.parametrize(
    ("classes", "groups", "options"),
    [
        ([0] * 11 + [1], None, {}),
        ([0] * 6 + [1] + [2] * 5, None, {}),
        ([0] * 6 + [1] * 6, [0] * 12, {}),
        ([0] * 6 + [1] * 6, None, {"n_neighbors": 12}),
    ],
    ids=["one positive row", "one row of a third class", "one group", "too few rows in a fold"],
)
def test_fit_with_degenerate_folds_keeps_classes_and_avoids_certainty(classes, groups, options):
    x = np.arange(12.0)[:, None]
    model = BaselineClassifier("knn", options=options).fit(x, classes, groups)
    assert model.predict(x[:5]).tolist() == classes[:5] and model.predict_proba(x).min() > 0.001


def test_calibrate_false_keeps_raw_probabilities_and_is_refused_where_it_has_no_effect():
    x, y, _ = make_rare_failures(100, seed=0)
    assert BaselineClassifier("tree", calibrate=False).fit(x, y).predict_proba(x).min() == 0
    for estimator in (BaselineClassifier("linear", calibrate=False), BaselineRegressor("tree", calibrate=False)):
        with pytest.raises(InputError, match="calibrate=false"):
            estimator.fit(x, y)


def test_saved_tree_predicts_calibrated_probabilities_and_its_rules_print_them():
    x, y, _ = make_rare_failures(200, seed=0)
    table = pd.DataFrame(x, columns=["a", "b", "c"]).assign(failed=y.astype(int))
    run = geonets.train(data=table, target="failed", model="tree", report=False)
    pipeline = geonets.load(run.folder).pipeline
    predicted = pipeline.predict(x)[:, 0]
    assert predicted.min() > 0.005 and predicted == approx(run.model.pipeline.predict(x)[:, 0])
    rules = _convert_tree_to_rules(pipeline.predictor, ["a", "b", "c"]).format_rules()
    assert set(re.findall(r"probability (\S+)", " ".join(rules))) == {f"{value:.2f}" for value in predicted}
