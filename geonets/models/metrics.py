"""Regression and classification metrics, in target units."""

import numpy as np

from geonets.engineering.units import Array

REGRESSION = ("r2", "rmse", "mae", "mape", "median_error", "p95_error", "rmse_ln", "vaf", "a20", "ratio_cov")
RELATIVE = ("mape", "median_error", "p95_error", "rmse_ln")
CLASSIFICATION = ("risk", "sensitivity", "specificity", "auc", "brier")
HIGHER_IS_BETTER = ("r2", "vaf", "a20", "sensitivity", "specificity", "auc")


def compute_regression_scores(actual: Array, predicted: Array) -> dict[str, float]:
    """Return the metrics of one target from `actual` and `predicted` [rows].

    Undefined metrics are omitted. Relative errors are fractions, over the rows with a nonzero target.
    """
    actual, predicted = actual[~np.isnan(actual)], predicted[~np.isnan(actual)]
    if not len(actual):
        return {}
    error, nonzero = predicted - actual, actual != 0
    scores = {"r2": 1 - np.mean(error**2) / actual.var()} if np.ptp(actual) > 0 else {}
    scores |= {"rmse": np.sqrt(np.mean(error**2)), "mae": np.abs(error).mean()}
    if "r2" in scores:
        scores["vaf"] = 100 * (1 - error.var() / actual.var())
    if nonzero.any():
        relative = np.abs(error[nonzero] / actual[nonzero])
        scores |= {
            "mape": relative.mean(),
            "median_error": np.median(relative),
            "p95_error": np.quantile(relative, 0.95),
        }
    if (actual > 0).all() and (predicted > 0).all():
        scores["rmse_ln"] = np.sqrt(np.mean(np.log(predicted / actual) ** 2))
    if (predicted[nonzero] != 0).all() and nonzero.sum() > 1:
        ratios = actual[nonzero] / predicted[nonzero]
        scores["a20"] = np.mean((ratios >= 0.8) & (ratios <= 1.2))
        if (ratios > 0).all():
            scores |= {"ratio_mean": ratios.mean(), "ratio_cov": ratios.std(ddof=1) / ratios.mean()}
    return {name: float(value) for name, value in scores.items()}


def compute_squared_correlation(actual: Array, predicted: Array) -> float:
    """Return Pearson's r², which some papers call R². Unlike R², it ignores a bias in scale or offset."""
    if not (np.ptp(actual) > 0 and np.ptp(predicted) > 0):
        return np.nan
    return float(np.corrcoef(actual, predicted)[0, 1] ** 2)


def compute_classification_scores(
    actual: Array, probability: Array, predicted: np.ndarray | None = None
) -> dict[str, float]:
    """Return binary metrics from `actual` (0 or 1) and `probability` [rows].

    `risk` is the misclassified fraction. `predicted` is a mask of the positive predictions, by default `probability >
    0.5`.
    """
    is_positive, predicted = actual == 1, probability > 0.5 if predicted is None else predicted
    scores = {"risk": np.mean(is_positive != predicted)}
    if is_positive.any():
        scores["sensitivity"] = predicted[is_positive].mean()
    if not is_positive.all():
        scores["specificity"] = 1 - predicted[~is_positive].mean()
    if len(scores) == 3:
        # The fraction of negatives below each positive, with ties counted as half (Mann–Whitney).
        negatives = np.sort(probability[~is_positive])
        counts_below = [np.searchsorted(negatives, probability[is_positive], side) for side in ("left", "right")]
        scores["auc"] = np.mean(counts_below) / (~is_positive).sum()
    scores["brier"] = np.mean((probability - actual) ** 2)
    return {name: float(value) for name, value in scores.items()}


def _score_each_class(classes: Array, probabilities: Array) -> list[dict[str, float]]:
    """Return the one-vs-rest metrics of each class."""
    predicted = probabilities.argmax(axis=1)
    return [
        compute_classification_scores(1.0 * (classes == index), probability, predicted == index)
        for index, probability in enumerate(probabilities.T)
    ]


def compute_multiclass_scores(classes: Array, probabilities: Array) -> dict[str, float]:
    """Return multiclass metrics from `classes` [rows] and `probabilities` [rows, classes].

    The Brier score is summed over the classes. Sensitivity, specificity and AUC are macro averages.
    """
    by_class = _score_each_class(classes, probabilities)
    scores = {"risk": float(np.mean(probabilities.argmax(axis=1) != classes))}
    for name in ("sensitivity", "specificity", "auc"):
        if values := [metrics[name] for metrics in by_class if name in metrics]:
            scores[name] = float(np.mean(values))
    return scores | {"brier": sum(metrics["brier"] for metrics in by_class)}
