"""Weighted means of several models' predictions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geonets.data.transforms import TargetScale
from geonets.engineering.units import Array
from geonets.models.pipeline import Predictor
from geonets.serialization import stored_as

_SHRINKAGE_GROUP_COUNT = 5  # shrinkage towards equal weights, as a number of groups


@stored_as("blend", parts="parts", weights="weights", target_scale="scale")
@dataclass
class BlendPredictor(Predictor):
    parts: dict[str, Predictor]
    weights: Array  # [parts, targets]
    target_scale: TargetScale  # the mean is taken on this scale, so it is geometric for a log-transformed target

    @property
    def relative_cost(self) -> int:
        return max(part.relative_cost for part in self.parts.values())

    def average(self, predictions: Sequence[Array]) -> Array:
        """Return the weighted mean of the parts' `predictions`, each [rows, targets]."""
        scaled = np.stack([self.target_scale.apply(predicted) for predicted in predictions])
        return self.target_scale.invert((self.weights[:, None] * scaled).sum(axis=0))

    def predict(self, x: Array) -> Array:
        return self.average([part.predict(x) for part in self.parts.values()])


def fit_averaging_weights(errors: Array, n_groups: int) -> Array:
    """Return the non-negative weights, summing to 1, that minimize the squared `errors` [held-out values, models]."""
    from scipy.optimize import nnls  # slow to import, and not needed for prediction

    n_models, shrinkage = errors.shape[1], np.sqrt(_SHRINKAGE_GROUP_COUNT / n_groups)
    relative = errors / (np.linalg.norm(errors, axis=0).min() + 1e-12)
    # A row of ones makes nnls find the best weights of a fixed sum, up to a factor.
    design = np.vstack([relative, shrinkage * np.eye(n_models), np.ones(n_models)])
    weights = nnls(design, np.append(np.zeros(len(design) - 1), 1))[0]
    return weights / weights.sum()
