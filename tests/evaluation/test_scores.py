import numpy as np
from pytest import approx
from scipy.stats import t as student_t
from sklearn import metrics

from geonets.evaluation.leaderboard import compute_corrected_t_test
from geonets.models.metrics import compute_classification_scores, compute_regression_scores


def test_scores_match_scikit_learn():
    rng = np.random.default_rng(0)
    actual, predicted = rng.uniform(1, 5, (2, 50))
    scores = compute_regression_scores(actual, predicted)
    assert scores["r2"] == approx(metrics.r2_score(actual, predicted))
    assert scores["mape"] == approx(metrics.mean_absolute_percentage_error(actual, predicted))
    assert scores["rmse"] == approx(metrics.root_mean_squared_error(actual, predicted))
    classes, probability = 1.0 * (actual > 3), (predicted / 5).round(1)
    scores = compute_classification_scores(classes, probability)
    assert scores["auc"] == approx(metrics.roc_auc_score(classes, probability))
    assert scores["brier"] == approx(metrics.brier_score_loss(classes, probability))
    assert scores["specificity"] == approx(metrics.recall_score(classes, probability > 0.5, pos_label=0))


def test_corrected_t_test_with_equal_folds_matches_closed_form():
    differences = np.random.default_rng(0).normal(0.5, 1, 15)
    statistic = differences.mean() / np.sqrt((1 / 15 + 1 / 4) * differences.var(ddof=1))
    assert compute_corrected_t_test(differences, np.full(15, 20), 1 / 4)[2] == approx(
        2 * student_t.sf(abs(statistic), 14)
    )
