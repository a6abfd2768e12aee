"""The cross-validation loop. Comparisons, studies, intervals, verdicts and distillation all use it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split, split_k_fold
from geonets.engineering.units import Array
from geonets.errors import DivergenceError, require
from geonets.models.estimator import Estimator
from geonets.models.fitting import FitResult, fit_recipe
from geonets.models.recipe import Recipe
from geonets.training.options import FitOptions

MAX_SPLITS = 1000
_MAX_REPEATED_GROUPS = 2000  # with more groups, another repeat hardly changes a score
_CALIBRATION_FOLD_COUNT = 5
_SMALL_ROW_COUNT = 100  # below this, losing a fifth of the rows overstates the error, so the folds are doubled
SUFFICIENT_CALIBRATION_ROWS = 1000  # more out-of-fold errors would not change the intervals


@dataclass
class CrossValidationResult:
    """Predictions by models that were not trained on the predicted rows."""

    splits: Sequence[Split]
    predictions: list[Array]  # [test rows, outputs] for each split
    seconds: float = 0.0
    fits: list[FitResult] = field(default_factory=list)

    @classmethod
    def concatenate(cls, results: Sequence[CrossValidationResult]) -> CrossValidationResult:
        """Join the results of one model on different splits, without their fits."""
        splits = [split for result in results for split in result.splits]
        predictions = [predicted for result in results for predicted in result.predictions]
        return cls(splits, predictions, sum(result.seconds for result in results))

    @property
    def pooled_indices(self) -> np.ndarray:
        return np.concatenate([split.test for split in self.splits])

    @property
    def pooled_predictions(self) -> Array:
        return np.vstack(self.predictions)

    def restrict_test_rows(self, indices: np.ndarray) -> CrossValidationResult:
        """Return the predictions for the rows `indices` alone."""
        masks = [np.isin(split.test, indices) for split in self.splits]
        splits = [replace(split, test=split.test[mask]) for split, mask in zip(self.splits, masks, strict=True)]
        return CrossValidationResult(
            splits, [values[mask] for values, mask in zip(self.predictions, masks, strict=True)]
        )

    def validate_finite(self, model_name: str) -> CrossValidationResult:
        """Return this result, or raise DivergenceError if a prediction is NaN or infinite."""
        if not np.isfinite(self.pooled_predictions).all():
            raise DivergenceError(f"{model_name} gives no number for some rows. Check their inputs.")
        return self


def cross_val_predict(
    recipe: Recipe,
    dataset: Dataset,
    splits: Sequence[Split],
    seed: int,
    options: FitOptions | None = None,
    fitted_networks: Sequence[Estimator] = (),
) -> CrossValidationResult:
    """Fit `recipe` on the training rows of each split, and predict that split's test rows.

    Args:
        seed: of the first repeat. Each further repeat adds 1.
        fitted_networks: as in `fit_recipe`.
    """
    start = time.perf_counter()
    seeds = [(seed + split.repeat) % 2**32 for split in splits]
    fits = fit_recipe(recipe, dataset, [split.train for split in splits], seeds, options, fitted_networks)
    predictions = [fit.pipeline.predict(dataset.x[split.test]) for fit, split in zip(fits, splits, strict=True)]
    return CrossValidationResult(splits, predictions, time.perf_counter() - start, fits)


def make_repeated_splits(dataset: Dataset, fold_count: int | None, repeat_count: int | None, seed: int) -> list[Split]:
    """Return grouped k-fold splits. `fold_count=None` leaves out one group at a time, which needs no repeat."""
    group_count = len(set(dataset.groups))
    if repeat_count is None:
        repeat_count = 3 if group_count <= _MAX_REPEATED_GROUPS else 1
    is_valid = (fold_count is None or fold_count > 1) and repeat_count > 0
    require(is_valid, "cv.folds must be 2 or more, and cv.repeats 1 or more.")
    if fold_count is None or fold_count >= group_count:
        fold_count, repeat_count = group_count, 1
    require(
        fold_count * repeat_count <= MAX_SPLITS,
        f"{fold_count * repeat_count:,} folds are over the limit of {MAX_SPLITS:,}. Lower cv.folds or cv.repeats.",
    )
    return [
        replace(split, repeat=repeat)
        for repeat in range(repeat_count)
        for split in split_k_fold(dataset.groups, dataset.classes, fold_count, [seed, 2, repeat])
    ]


def make_calibration_splits(dataset: Dataset, train: np.ndarray, seed: int) -> list[Split]:
    """Return as many folds of the rows `train` as conformal calibration needs, with indices into `dataset`."""
    rows = dataset.take(train)
    is_small = len(train) < _SMALL_ROW_COUNT and not dataset.has_groups
    fold_count = 2 * _CALIBRATION_FOLD_COUNT if is_small else _CALIBRATION_FOLD_COUNT
    needed_count = math.ceil(fold_count * SUFFICIENT_CALIBRATION_ROWS / len(train))
    splits = split_k_fold(rows.groups, rows.classes, fold_count, [seed, 1])[:needed_count]
    return [Split(train[split.train], train[split.test]) for split in splits]
