"""Platt scaling of class probabilities, for any number of classes, fitted on out-of-fold predictions."""

from dataclasses import dataclass

import numpy as np

from geonets.engineering.units import Array
from geonets.models.baselines.links import compute_class_probabilities
from geonets.models.sample_weights import scale_to_effective_count
from geonets.serialization import stored_as

# Normal priors, so that a few rows change the probabilities little.
_PRIOR_OFFSET = 0.03
_LOG_OFFSET_PRIOR_STD = 1.5
_LOG_SLOPE_PRIOR_STD = 0.5
_INTERCEPT_PRIOR_STD = 1.0
_PARAMETER_BOUNDS = (-10, 10)  # keeps the exponentials finite during the line search


@stored_as("probability_calibration", slope="slope", offset="offset", intercepts="intercepts")
@dataclass
class ProbabilityCalibration:
    """softmax(slope × ln(probability + offset) + intercepts). With two classes it preserves the order of the rows."""

    slope: float
    offset: float  # a tree or a vote gives exactly 0 to classes that do occur
    intercepts: Array  # [classes]

    @classmethod
    def fit(cls, probabilities: Array, classes: np.ndarray, sample_weight: Array | None) -> ProbabilityCalibration:
        """Maximize the posterior, given out-of-fold `probabilities` [rows, classes] and the class indices [rows]."""
        from scipy.optimize import minimize  # slow to import, and not needed for prediction

        class_count = probabilities.shape[1]
        weights = np.ones(len(classes)) if sample_weight is None else scale_to_effective_count(sample_weight)
        # As in Platt's method, each class has one more row, with a uniform label. Separable rows then stay uncertain.
        class_sizes = np.bincount(classes, weights)[classes, None]
        targets = (np.eye(class_count)[classes] * class_sizes + 1 / class_count) / (class_sizes + 1)
        prior_stds = np.array([_LOG_SLOPE_PRIOR_STD, _LOG_OFFSET_PRIOR_STD, *[_INTERCEPT_PRIOR_STD] * class_count])

        def build_calibration(parameters: Array) -> ProbabilityCalibration:
            return cls(float(np.exp(parameters[0])), float(_PRIOR_OFFSET * np.exp(parameters[1])), parameters[2:])

        def compute_loss_and_gradient(parameters: Array) -> tuple[float, Array]:
            calibration = build_calibration(parameters)
            calibrated, shifted = calibration.apply(probabilities), probabilities + calibration.offset
            loss = -weights @ (targets * np.log(np.maximum(calibrated, 1e-300))).sum(axis=1)
            residuals = weights[:, None] * (calibrated - targets)
            slope_gradient = calibration.slope * (residuals * np.log(shifted)).sum()
            offset_gradient = calibration.slope * calibration.offset * (residuals / shifted).sum()
            gradient = np.array([slope_gradient, offset_gradient, *residuals.sum(axis=0)])
            return loss + np.square(parameters / prior_stds).sum() / 2, gradient + parameters / prior_stds**2

        start, bounds = np.zeros(len(prior_stds)), [_PARAMETER_BOUNDS] * len(prior_stds)
        return build_calibration(minimize(compute_loss_and_gradient, start, jac=True, bounds=bounds).x)

    def apply(self, probabilities: Array) -> Array:
        """Return the calibrated `probabilities` [rows, classes]."""
        return compute_class_probabilities(self.slope * np.log(probabilities + self.offset) + self.intercepts)
