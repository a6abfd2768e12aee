"""Imputation, logarithms and scaling, fitted on training rows.

Every step preserves order, so a monotone network stays monotone, and is differentiable for tensors.
"""

from dataclasses import dataclass

import numpy as np

from geonets.engineering.arrays import Values, get_array_namespace, is_being_exported
from geonets.engineering.units import Array
from geonets.errors import require, require_choice
from geonets.serialization import stored_as

SCALING_METHODS = ("standard", "minmax", "symmetric", "none")
_ZERO_OFFSET = 0.003  # fraction of the mean, added before the logarithm of a target that contains zeros
_LINEAR_MARGIN = 1.5  # standard deviations beyond the training range within which scaling stays linear
_MIN_SKEW_REDUCTION = 0.1  # for "auto" to take an input's logarithm
_MAX_BOX_COX_ROWS = 5000
_MAX_EXPONENT = 700  # exp overflows float64 near 709


def _compute_center_and_scale(values: Array, method: str) -> tuple[Array, Array]:
    require_choice("scaling", method, SCALING_METHODS)
    low = np.nanmin(values, axis=0)
    span = np.nanmax(values, axis=0) - low
    center, scale = {
        "standard": (np.nanmean(values, axis=0), np.nanstd(values, axis=0)),
        "minmax": (low, span),
        "symmetric": (low + span / 2, span / 2),
        "none": (np.zeros_like(low), np.ones_like(low)),
    }[method]
    return center, np.where(span > 0, scale, 1)


def _compute_skewness(values: Array) -> Array:
    centered = values - values.mean(axis=0)
    return ((centered / np.where(np.ptp(values, axis=0) > 0, centered.std(axis=0), np.inf)) ** 3).mean(axis=0)


def find_binary_columns(x: Array) -> np.ndarray:
    """Return a mask of the columns of `x` that have at most two distinct values."""
    return ((x == x.min(axis=0)) | (x == x.max(axis=0))).all(axis=0)


def compute_medians(x: Array) -> Array:
    """Return the column medians of `x`, ignoring NaN. An all-NaN column has the median 0."""
    return np.nanmedian(np.where(np.isnan(x).all(axis=0), 0, x), axis=0)


@stored_as("input_scale", fill="fill", log_floor="log_floor", centre="centre", spread="spread", limits="limits")
@dataclass
class InputScale:
    fill: Array
    log_floor: Array  # 0 for a column without a logarithm; below it the logarithm is extended linearly
    centre: Array
    spread: Array
    limits: Array  # [2, columns], beyond which values are compressed with asinh

    @classmethod
    def fit(cls, x: Array, method: str, log: str | bool | np.ndarray, power_law: bool = False) -> InputScale:
        """Fit to `x` [rows, columns].

        `method` is one of METHODS. `log` is "auto", a boolean, or a mask of the positive columns to log-transform.
        `power_law` biases "auto" towards it.
        """
        fill = compute_medians(x)
        x = np.where(np.isnan(x), fill, x)
        is_positive = x.min(axis=0) > 0
        logs = np.log(np.where(is_positive, x, 1))
        log_skewness = _compute_skewness(logs)
        reduces_skew = np.abs(log_skewness) < np.abs(_compute_skewness(x)) - _MIN_SKEW_REDUCTION
        reduces_skew |= power_law & (log_skewness > -1)
        is_logged = is_positive & (reduces_skew if isinstance(log, str) else np.asarray(log, dtype=bool))
        x = np.where(is_logged, logs, x)
        center, scale = _compute_center_and_scale(x, method)
        if method == "standard":  # otherwise a rare one-hot level becomes an outlier
            scale = np.where(find_binary_columns(x), np.ptp(x, axis=0), scale)
        scale = np.where(np.ptp(x, axis=0) > 0, scale, np.inf)  # a constant input is scaled to 0
        z = (x - center) / scale
        margin = _LINEAR_MARGIN if method == "standard" else np.inf
        limits = np.stack([z.min(axis=0) - margin, z.max(axis=0) + margin])
        return cls(fill, np.where(is_logged, np.exp(logs.min(axis=0)) / 1000, 0), center, scale, limits)

    def apply(self, x: Values) -> Values:
        """Return `x` [rows, columns] imputed, log-transformed, scaled and compressed."""
        xp = get_array_namespace(x)
        arrays = self.fill, self.log_floor, self.centre, self.spread, self.limits
        fill, floor, center, scale, limits = map(xp.asarray, arrays)
        x = xp.where(xp.isnan(x), fill, x)
        if self.log_floor.any():
            is_logged = floor > 0
            floor = xp.where(is_logged, floor, 1.0)
            x = xp.where(is_logged, xp.log(xp.maximum(x, floor)) + xp.clip(x / floor - 1, None, 0), x)
        z = (x - center) / scale
        clipped = xp.clip(z, limits[0], limits[1])
        if not is_being_exported(z) and (z == clipped).all():  # the usual case, and asinh is slow
            return z
        return clipped + xp.asinh(z - clipped)


def _prefers_log(x: Array, target: Array, log_bias: float) -> bool:
    """Return whether a linear fit to ln(`target`) has the higher likelihood (Box & Cox 1964).

    `log_bias`, in units of ln(error), is added in favor of the logarithm.
    """
    x, target = x[~np.isnan(target)], target[~np.isnan(target)]
    if target.min() <= 0:
        return False
    x, target = x[:_MAX_BOX_COX_ROWS], target[:_MAX_BOX_COX_ROWS]
    designs = [InputScale.fit(x, "standard", log).apply(x) for log in (False, True)]

    def compute_log_error(values: Array) -> float:
        centered = values - values.mean()
        fits = [z @ np.linalg.solve(z.T @ z + 1e-3 * np.eye(z.shape[1]), z.T @ centered) for z in designs]
        return np.log(min((centered - fit).std() for fit in fits) + 1e-300)

    return bool(compute_log_error(np.log(target)) + np.log(target).mean() < compute_log_error(target) + log_bias)


@stored_as("target_scale", base="base", offset="offset", centre="centre", spread="spread", limits="limits")
@dataclass
class TargetScale:
    base: Array  # ln of the logarithm's base; 0 for a target without a logarithm
    offset: Array
    centre: Array
    spread: Array
    limits: Array  # [2, targets] in the target's units

    @classmethod
    def fit(cls, x: Array, y: Array, method: str, log: str | bool, log_bias: float = 0.02) -> TargetScale:
        """Fit to `y` [rows, targets].

        `log` is "auto", a boolean or "log10". "auto" decides from a linear fit on `x`, with a bias of `log_bias` in
        ln(error) towards the logarithm.
        """
        if isinstance(log, str):
            require_choice("log_target", log, ("auto", "log10"))
        low, high = np.nanmin(y, axis=0), np.nanmax(y, axis=0)
        is_logged = np.array([_prefers_log(x, target, log_bias) if log == "auto" else bool(log) for target in y.T])
        is_valid = (low[is_logged] >= 0).all()
        require(is_valid, "A target has negative values, so it has no logarithm. Set model.log_target=false.")
        offset = np.where(is_logged & (low == 0), _ZERO_OFFSET * np.nanmean(y, axis=0) + 1e-300, 0)
        # The limits keep a non-negative target non-negative, and bound the exponential.
        floor = np.where(low >= 0, low / 1000, -np.inf)
        if log == "auto":  # unlike a power law, a linear fit can reach zero within the input range
            floor = np.where((low > 0) & ~is_logged, low / 2, floor)
        scale = cls(
            base=np.where(is_logged, np.log(10) if log == "log10" else 1.0, 0.0),
            offset=offset,
            centre=np.zeros_like(low),
            spread=np.ones_like(low),
            limits=np.stack([floor, np.where(is_logged, high * 100, np.inf)]),
        )
        scale.centre, scale.spread = _compute_center_and_scale(scale.apply(y), method)
        return scale

    @classmethod
    def from_logit_slope(cls, slope: float = 1.0) -> TargetScale:
        """Return the scale that multiplies logits by `slope`."""
        return cls(np.zeros(1), np.zeros(1), np.zeros(1), np.array([slope]), np.array([[-np.inf], [np.inf]]))

    def apply(self, y: Array) -> Array:
        """Return the scaled values of `y` [rows, targets]."""
        is_logged = self.base > 0
        logs = np.log(np.maximum(np.where(is_logged, y + self.offset, 1), 1e-300)) / np.where(is_logged, self.base, 1)
        return (np.where(is_logged, logs, y) - self.centre) / self.spread

    def invert(self, z: Values) -> Values:
        """Return the scaled values `z` [rows, targets] in target units, clipped to `limits`."""
        xp = get_array_namespace(z)
        arrays = self.base, self.offset, self.centre, self.spread, self.limits
        base, offset, center, scale, limits = map(xp.asarray, arrays)
        values = z * scale + center
        values = xp.where(base > 0, xp.exp(xp.clip(values * base, None, _MAX_EXPONENT)) - offset, values)
        return xp.clip(values, limits[0], limits[1])
