"""Fits the model of a run, and calibrates its conformal intervals on out-of-fold errors."""

from dataclasses import dataclass, replace

import numpy as np

from geonets.data.tables.blocks import MAX_GRID_LEVELS
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import require_column
from geonets.data.tables.splits import Split
from geonets.engineering.units import Array
from geonets.evaluation.cross_validation import (
    SUFFICIENT_CALIBRATION_ROWS,
    CrossValidationResult,
    cross_val_predict,
    make_calibration_splits,
)
from geonets.models.domain import ApplicabilityDomain
from geonets.models.fitting import FitResult, fit_recipe
from geonets.models.intervals import Intervals
from geonets.models.model import Model
from geonets.models.recipe import Recipe
from geonets.models.tasks import get_task
from geonets.training.options import FitOptions


@dataclass
class CalibrationResult:
    """A model with its intervals, and the out-of-fold predictions that they came from."""

    model: Model
    fit: FitResult
    out_of_fold: dict[str, CrossValidationResult]  # `cross_validation` and, with `leave_out`, `left_out`


def fit_model(
    recipe: Recipe,
    dataset: Dataset,
    train: np.ndarray,
    seed: int,
    options: FitOptions | None = None,
    leave_out: str | None = None,
) -> CalibrationResult:
    """Fit `recipe` on the rows `train` of `dataset`, with its intervals and applicability domain.

    Args:
        leave_out: an input with few values. Each value is also left out whole, to estimate the error between values.
    """
    schema, options = dataset.schema, options or FitOptions()
    column = (
        schema.features.index(require_column(leave_out, schema.features, "The list of inputs")) if leave_out else -1
    )
    (fit,) = fit_recipe(recipe, dataset, [train], seed, replace(options, is_final_fit=True, validate=True))
    fold_options = replace(options, output_directory=None)
    folds = _collect_member_predictions(recipe, fit)
    folds = folds or cross_val_predict(
        recipe, dataset, make_calibration_splits(dataset, train, seed), seed, fold_options
    )
    out_of_fold = {"cross_validation": folds.validate_finite(recipe.name)}
    domain, indices = ApplicabilityDomain.fit(schema, dataset.x[train]), folds.pooled_indices
    dispersion = fit.pipeline.predict_dispersion(dataset.x[indices])
    intervals = get_task(schema).fit_intervals(dataset.take(indices), folds.pooled_predictions, dispersion)
    if leave_out and (splits := _split_by_value(dataset.x[:, column], train)):
        left_out = cross_val_predict(recipe, dataset, splits, seed, fold_options).validate_finite(recipe.name)
        out_of_fold["left_out"], in_training = left_out, left_out.restrict_test_rows(train)
        if isinstance(intervals, Intervals):
            actual, predicted = dataset.y[in_training.pooled_indices], in_training.pooled_predictions
            intervals.fit_unseen_value_widths(column, dataset.x[train, column], actual, predicted)
    model = Model(
        fit.pipeline, intervals, domain, dataset.card, recipe.to_dict(), seed, recipe.kind.contains_training_rows
    )
    return CalibrationResult(model, fit, out_of_fold)


def _collect_member_predictions(recipe: Recipe, fit: FitResult) -> CrossValidationResult | None:
    """Use an ensemble as its own cross-validation, unless it validated on too few rows or preparation saw them."""
    out_of_fold = fit.estimator.out_of_fold_
    if out_of_fold is None or recipe.preparation.uses_targets:
        return None
    if len(out_of_fold.indices) < min(len(fit.indices), SUFFICIENT_CALIBRATION_ROWS):
        return None
    splits, predictions = [], []
    is_unassigned = np.ones(len(out_of_fold.indices), dtype=bool)  # members beyond the fold count repeat a fold
    for member_split in out_of_fold.splits:
        if (is_test := is_unassigned & np.isin(out_of_fold.indices, member_split.test)).any():
            splits.append(Split(fit.indices[member_split.train], fit.indices[out_of_fold.indices[is_test]]))
            predictions.append(out_of_fold.predictions[is_test])
            is_unassigned &= ~is_test
    return CrossValidationResult(splits, predictions)


def _split_by_value(values: Array, train: np.ndarray) -> list[Split]:
    """Return a split for each distinct training value. Its test rows are all rows with that value."""
    distinct = np.unique(values[train][~np.isnan(values[train])])
    if not 1 < len(distinct) <= MAX_GRID_LEVELS:
        return []
    return [Split(train[values[train] != value], np.flatnonzero(values == value)) for value in distinct]
