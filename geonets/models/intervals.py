"""Conformal intervals and prediction sets, calibrated on out-of-fold predictions of the training rows."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from geonets.data.transforms import TargetScale
from geonets.engineering.units import Array
from geonets.errors import require, require_number
from geonets.models.classes import expand_class_probabilities
from geonets.models.error_scale import ErrorFactor, compute_intraclass_correlation, fit_error_factors
from geonets.serialization import stored_as

if TYPE_CHECKING:
    from geonets.data.tables.dataset import Dataset

LEVEL = 0.9  # default coverage
LEVELS = np.arange(50, 100) / 100
_MIN_NONZERO_ROWS = 20
_FEW_GROUPS = 30  # with fewer, the quantile's finite-sample correction counts groups instead of rows
_MAX_ROWS = 5000


def compute_conformal_quantiles(scores: Array, levels: Array) -> Array:
    """Return the nonconformity score of rank level × (n + 1) for each of `levels`."""
    return np.quantile(scores, levels, method="weibull")


def interpolate_level(level: float, levels: Array, values: Array) -> Array:
    """Interpolate `values` [levels, columns] at the coverage `level`, and return [columns]."""
    require_number("level", level, LEVELS[0], LEVELS[-1])
    require(len(levels) > 1 or level == levels[0], f"This model has only level={levels[0]:g}. Train it again.")
    require(
        level <= levels[-1], f"This model had too few rows to calibrate a level above {levels[-1]:g}. Lower level=."
    )
    return np.array([np.interp(level, levels, column) for column in values.T])


@stored_as("class_sets", levels="levels", probability_thresholds="least_chances")
@dataclass
class ClassSets:
    """Class-conditional conformal sets: a class is excluded if its probability is below the class's threshold.

    Separate thresholds give rare and common classes the same coverage (Sadinle et al. 2019).
    """

    levels: Array
    probability_thresholds: Array  # [levels, classes]

    @classmethod
    def fit(cls, classes: Array, held_out: Array) -> ClassSets:
        """Calibrate on class indices `classes` [rows] and out-of-fold probabilities `held_out` [rows, outputs]."""
        thresholds = []
        for index, probabilities in enumerate(expand_class_probabilities(held_out).T):
            # A new row's rank among these is uniform. With few rows, the threshold lies between 0 and the minimum.
            calibration_scores = np.append(0, np.sort(probabilities[classes == index]))
            score_count = len(calibration_scores)
            thresholds.append(np.interp((1 - LEVELS) * score_count, np.arange(score_count), calibration_scores))
        return cls(LEVELS, np.column_stack(thresholds))

    def compute_prediction_sets(self, predicted: Array, level: float) -> np.ndarray:
        """Return a mask [rows, classes] of the prediction sets. The predicted class is always included."""
        probabilities = expand_class_probabilities(predicted)
        is_predicted_class = np.arange(probabilities.shape[1]) == probabilities.argmax(axis=1, keepdims=True)
        return is_predicted_class | (
            probabilities >= interpolate_level(level, self.levels, self.probability_thresholds)
        )


@stored_as(
    "intervals",
    scale="scale",
    levels="levels",
    by_level="by_level",
    error_factors="error_factors",
    by_centroid="by_anchor",
    sparse_input="sparse_input",
    tested_values="tested",
    unseen_value_widths="between",
)
@dataclass
class Intervals:
    """A half-width is a conformal quantile times factors for the inputs and for the prediction.

    A network that predicts its conditional standard deviation adds a further factor, `deviations`.
    """

    scale: TargetScale  # errors are measured on it
    levels: Array
    by_level: Array  # [levels, targets]
    # By target. The columns of the factors are the inputs, followed by the prediction on `scale`.
    error_factors: list[list[ErrorFactor]]
    by_centroid: Array | None = None  # [centroids, targets]; formats 1 and 2 stored a factor for the nearest centroid
    # The index of an input with few distinct values, those values, and the leave-one-value-out half-width.
    sparse_input: int = -1
    tested_values: Array = field(default_factory=lambda: np.empty(0))
    unseen_value_widths: Array = field(default_factory=lambda: np.empty(0))  # [levels, targets]

    @classmethod
    def fit(cls, rows: Dataset, held_out: Array, deviations: Array | None = None) -> Intervals:
        """Calibrate on the out-of-fold predictions `held_out` [rows, targets] for `rows`."""
        x, y = rows.x, rows.y
        scale, observed_count = _select_error_scale(x, y, held_out), (~np.isnan(y)).sum(axis=0).min()
        if deviations is not None:
            scale.base[:] = 1
        all_errors = np.abs(scale.apply(y) - scale.apply(held_out)) / (1 if deviations is None else deviations)
        levels = LEVELS[: np.searchsorted(LEVELS, max(observed_count / (observed_count + 1), LEVEL), side="right")]
        is_categorical = np.array([*(name in rows.schema.categories for name in rows.schema.features), False])
        quantiles, error_factors = [], []
        for errors, predicted, is_nonzero in zip(all_errors.T, scale.apply(held_out).T, y.T != 0, strict=True):
            indices = np.flatnonzero(~np.isnan(errors))
            indices = indices[:: len(indices) // _MAX_ROWS + 1]
            covariates, groups = np.column_stack([x[indices], predicted[indices]]), rows.groups[indices]
            factors, scores = fit_error_factors(covariates, is_categorical, errors[indices], groups)
            error_factors.append(factors)
            # Zero targets are easy to cover and would mask undercoverage of the other rows.
            nonzero_scores = scores[is_nonzero[indices]]
            subsets = [scores, nonzero_scores] if len(nonzero_scores) >= _MIN_NONZERO_ROWS else [scores]
            corrected = np.minimum(levels * _compute_group_correction(scores, groups), 1)
            quantiles.append(np.max([compute_conformal_quantiles(subset, corrected) for subset in subsets], axis=0))
        return cls(scale, levels, np.column_stack(quantiles), error_factors)

    def fit_unseen_value_widths(self, sparse_input: int, values: Array, y: Array, held_out: Array) -> None:
        """Calibrate the half-width for unseen `values` of an input, from leave-one-value-out predictions."""
        self.sparse_input, self.tested_values = sparse_input, np.unique(values[~np.isnan(values)])
        errors = np.abs(self.scale.apply(y) - self.scale.apply(held_out))
        quantiles = [compute_conformal_quantiles(column[~np.isnan(column)], self.levels) for column in errors.T]
        self.unseen_value_widths = np.column_stack(quantiles)

    def compute_bounds(
        self, predicted: Array, x: Array, centroid_indices: np.ndarray, level: float, deviations: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the lower and upper bounds [rows, targets], in target units, at the coverage `level`."""
        center = self.scale.apply(predicted)
        half_width = np.tile(interpolate_level(level, self.levels, self.by_level), (len(x), 1))
        for index, factors in enumerate(self.error_factors):
            covariates = np.column_stack([x, center[:, index]])
            for factor in factors:
                half_width[:, index] *= factor.interpolate(covariates)
        if self.by_centroid is not None:
            half_width *= self.by_centroid[centroid_indices]
        if deviations is not None:
            half_width *= deviations
        if self.sparse_input >= 0:
            matches = np.isclose(x[:, self.sparse_input, None], self.tested_values, rtol=0.005, atol=0)
            widened = np.maximum(half_width, interpolate_level(level, self.levels, self.unseen_value_widths))
            half_width = np.where(matches.any(axis=1, keepdims=True), half_width, widened)
        low, high = self.scale.invert(center - half_width), self.scale.invert(center + half_width)
        return np.minimum(low, predicted), np.maximum(high, predicted)


def _compute_group_correction(scores: Array, groups: np.ndarray) -> float:
    """Return the factor on a level that replaces n + 1 by the effective sample size + 1, if there are few groups."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) >= _FEW_GROUPS:
        return 1.0
    design_effect = 1 + (sizes[groups].mean() - 1) * compute_intraclass_correlation(scores, groups)
    return 1 + (design_effect - 1) / len(scores)


def _select_error_scale(x: Array, y: Array, held_out: Array) -> TargetScale:
    """Return a scale with a logarithm for each positive target whose errors are more likely multiplicative."""
    scale = TargetScale.fit(x, y, "none", False)
    for index, (actual, predicted) in enumerate(zip(y.T, held_out.T, strict=True)):
        actual, predicted = actual[~np.isnan(actual)], predicted[~np.isnan(actual)]
        if min(actual.min(), predicted.min()) > 0:
            ratio_error = np.abs(np.log(actual / predicted)).mean() * np.exp(np.log(actual).mean())
            scale.base[index] = ratio_error < np.abs(actual - predicted).mean()
    return scale
