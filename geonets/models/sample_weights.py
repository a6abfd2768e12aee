"""The meaning of `sample_weight`: small integers are counts of rows, and any other weights are relative."""

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import Array
from geonets.errors import require

_MAX_MEAN_COUNT = 10  # integer weights with a larger mean are relative
_TYPICAL_QUANTILE = 0.9


def resolve_sample_weight(sample_weight: ArrayLike | None, row_count: int) -> tuple[np.ndarray, Array | None]:
    """Return the indices of the rows to fit, and their positive weights, or None if these are all equal.

    A count repeats its row, so that the fit equals that of the expanded table exactly, as scikit-learn requires.
    Relative weights are scaled so that a typical row has the weight 1. Scaling by their mean would let a few large
    weights shrink all the others, which a penalty or a minimum count would then override.
    """
    if sample_weight is None:
        return np.arange(row_count), None
    weights = np.asarray(sample_weight, dtype=float)
    require(weights.shape == (row_count,), "sample_weight must hold one number a row.")
    is_valid = np.isfinite(weights).all() and weights.min() >= 0 and weights.any()
    require(is_valid, "sample_weight must be numbers of 0 or more, and the weights cannot all be zero.")
    if (weights == weights.round()).all() and weights.mean() <= _MAX_MEAN_COUNT:
        return np.arange(row_count).repeat(weights.astype(int)), None
    indices = np.flatnonzero(weights)
    weights = weights[indices]
    typical_weight = np.minimum(weights, np.quantile(weights, _TYPICAL_QUANTILE, method="lower")).mean()
    return indices, weights / typical_weight if np.ptp(weights) else None


def select_weights(sample_weight: Array | None, rows: np.ndarray) -> Array | None:
    """Return the weights of `rows`, which are indices or a mask, or None for an unweighted fit."""
    return None if sample_weight is None else sample_weight[rows]


def scale_to_effective_count(weights: Array) -> Array:
    """Return `weights` scaled to sum to Kish's effective row count, for a likelihood that is added to a prior."""
    return weights * weights.sum() / np.square(weights).sum()
