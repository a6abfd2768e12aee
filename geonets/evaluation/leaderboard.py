"""Scores of cross-validated models, and significance tests of their differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student_t

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.evaluation.cross_validation import CrossValidationResult
from geonets.models.metrics import HIGHER_IS_BETTER
from geonets.models.tasks import get_task

_SIGNIFICANCE_LEVEL = 0.05


def compute_pooled_scores(dataset: Dataset, result: CrossValidationResult) -> dict[str, float]:
    """Return the scores of the pooled held-out rows, which small folds do not distort."""
    return get_task(dataset.schema).score_mean(dataset.y[result.pooled_indices], result.pooled_predictions)


def compute_fold_scores(dataset: Dataset, result: CrossValidationResult) -> pd.DataFrame:
    """Return the scores with a row per fold and a column per metric."""
    pairs = zip(result.splits, result.predictions, strict=True)
    return pd.DataFrame([get_task(dataset.schema).score_mean(dataset.y[fold.test], values) for fold, values in pairs])


def compute_corrected_t_test(differences: Array, sizes: Array, test_train_ratio: float) -> tuple[float, float, float]:
    """Return the 95% confidence bounds and p-value of the corrected resampled t-test (Nadeau & Bengio 2003).

    `differences` [folds] are weighted by the test `sizes` [folds]. `test_train_ratio` is test rows over training rows.
    """
    is_finite = np.isfinite(differences)
    if is_finite.sum() < 2:
        return np.nan, np.nan, np.nan
    differences, weights = differences[is_finite], sizes[is_finite] / sizes[is_finite].sum()
    mean, effective_fold_count = weights @ differences, 1 / (weights @ weights)
    variance = weights @ (differences - mean) ** 2 / (1 - 1 / effective_fold_count)
    standard_error = np.sqrt(variance * (1 / effective_fold_count + test_train_ratio))
    half_width = student_t.ppf(0.975, len(differences) - 1) * standard_error
    p_value = 2 * student_t.sf(abs(mean) / standard_error, len(differences) - 1) if standard_error else float(mean == 0)
    return float(mean - half_width), float(mean + half_width), float(p_value)


def build_leaderboard(
    dataset: Dataset, folds: Sequence[Split], results: dict[str, CrossValidationResult], metric: str
) -> pd.DataFrame:
    """Return a row per model, best `metric` first: pooled scores, their standard deviations, and the t-test."""
    by_fold = {name: compute_fold_scores(dataset, result) for name, result in results.items()}
    rows = []
    for name, result in results.items():
        row: dict[str, float | str] = {"model": name}
        for score, value in compute_pooled_scores(dataset, result).items():
            row |= {score: value, f"{score}_std": by_fold[name][score].std() if score in by_fold[name] else np.nan}
        rows.append(row | {"fit_time_s": result.seconds})
    board = pd.DataFrame(rows)
    require(metric in board, f"{metric} has no value for this target. Choose another metric=.")
    board = board.sort_values(metric, ascending=metric not in HIGHER_IS_BETTER, kind="stable", ignore_index=True)
    sizes = np.array([len(fold.test) for fold in folds])
    ratio = sizes.sum() / sum(len(fold.train) for fold in folds)
    series = [by_fold[name].reindex(columns=[metric])[metric].to_numpy() for name in board.model]
    test_results = [compute_corrected_t_test(fold_values - series[0], sizes, ratio) for fold_values in series]
    tests = pd.DataFrame(test_results, columns=["gap_low", "gap_high", "p_value"])
    is_tied = ~(tests.p_value < _SIGNIFICANCE_LEVEL) & board[metric].notna()
    return pd.concat([board, tests], axis=1).assign(ties_with_best=is_tied, origin=dataset.card.origin)


def tabulate_held_out_predictions(
    dataset: Dataset, folds: Sequence[Split], results: dict[str, CrossValidationResult]
) -> pd.DataFrame:
    """Return a row per model, fold and held-out row, with the actual and predicted values."""
    sizes, indices = [len(fold.test) for fold in folds], np.concatenate([fold.test for fold in folds])
    labels = {
        "repeat": np.repeat([fold.repeat for fold in folds], sizes),
        "fold": np.repeat([fold.fold for fold in folds], sizes),
        "row": dataset.rows[indices],
    }
    task, frames = get_task(dataset.schema), []
    for name, result in results.items():
        columns = task.tabulate_predictions(dataset.y[indices], np.vstack(result.predictions))
        frames.append(pd.concat([pd.DataFrame({"model": name, **labels}), pd.DataFrame(columns)], axis=1))
    return pd.concat(frames)
