"""Constants, conversions and the array type that the equations share."""

import numpy as np
from numpy.typing import NDArray

from geonets.engineering.arrays import Values, get_array_namespace, is_being_exported
from geonets.errors import InputError

type Array = NDArray[np.float64]

GRAVITY = 9.80665  # m/s²
ATMOSPHERE_KPA = 101.325
WATER_KN_M3 = 9.81
FOOT_M = 0.3048
INCH_M = 0.0254
KIP_KN = 4.4482216
PSF_KPA = 0.04788026


def require_above(name: str, values: Values, limit: float = 0.0) -> Array:
    """Return `values` as an array or tensor. Raise `InputError` for `name` unless all are finite and above `limit`."""
    xp = get_array_namespace(values)
    array = np.asarray(values, dtype=float) if xp is np else values
    is_invalid = ~(xp.isfinite(array) & (array > limit))
    if not is_being_exported(array) and is_invalid.any():
        raise InputError(f"{name} must be a number above {limit:g}, got {array[is_invalid][0]:g}.")
    return array
