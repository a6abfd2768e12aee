"""Inputs computed from a table's raw columns. Function and parameter names are column names.

Each function accepts NumPy arrays or tensors (see arrays.py).
Saved models refer to these functions by name, so changing a function changes their predictions.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import cache

import numpy as np

from geonets.engineering import rocking, triggering
from geonets.engineering.arrays import Values, get_array_namespace
from geonets.engineering.units import GRAVITY, Array
from geonets.errors import require


def strength_ratio(intensity_g: Array, cy: Array) -> Array:
    """Return elastic demand / yield strength. With the period, it determines an elastoplastic oscillator's response."""
    return intensity_g / cy


def elastic_drift(intensity_g: Array, period_s: Array, height_m: Array) -> Array:
    return intensity_g * GRAVITY * (period_s / (2 * np.pi)) ** 2 / height_m


def yield_drift(cy: Array, period_s: Array, height_m: Array) -> Array:
    return elastic_drift(cy, period_s, height_m)


def rocking_demand(a_max_g: Array, rocking_coefficient: Array) -> Array:
    return a_max_g / rocking_coefficient


def shaking_duration_s(arias_m_s: Array, a_max_g: Array) -> Array:
    """Return the duration of a sine wave with amplitude `a_max_g` and Arias intensity `arias_m_s`."""
    return 4 * arias_m_s / (np.pi * GRAVITY * a_max_g**2)


def shaking_period_s(pgv_cm_s: Array, a_max_g: Array) -> Array:
    """Return the period of a sine wave with peak velocity `pgv_cm_s` and peak acceleration `a_max_g`."""
    return 2 * np.pi * pgv_cm_s / (100 * GRAVITY * a_max_g)


def velocity_demand(pgv_cm_s: Array, slenderness: Array, width_m: Array) -> Array:
    """Return PGV / √(g·h). Equal values cause similar rotations in rocking structures of any size."""
    return pgv_cm_s / 100 / (GRAVITY * slenderness * width_m) ** 0.5


def arias_demand(arias_m_s: Array, slenderness: Array, width_m: Array) -> Array:
    """Return Arias intensity / √(g·h), which is dimensionless."""
    return arias_m_s / (GRAVITY * slenderness * width_m) ** 0.5


def submergence_m(depth_m: Array, water_depth_m: Array) -> Array:
    return depth_m - water_depth_m


# The monotonicity of each function by parameter: 1 increasing, −1 decreasing. A function is not monotone in an unlisted
# parameter, so a network that has the function as an input cannot be monotone in that parameter.
_SAFETY_FACTOR_DIRECTIONS = {"n1_60": 1, "sigma_v_kpa": -1, "magnitude": -1, "a_max_g": -1}
_DIRECTIONS: dict[Callable[..., Array], dict[str, int]] = {
    strength_ratio: {"intensity_g": 1, "cy": -1},
    elastic_drift: {"intensity_g": 1, "period_s": 1, "height_m": -1},
    yield_drift: {"cy": 1, "period_s": 1, "height_m": -1},
    rocking.rocking_coefficient: {"contact_ratio": 1, "slenderness": -1},
    rocking_demand: {"a_max_g": 1, "rocking_coefficient": -1},
    shaking_duration_s: {"arias_m_s": 1, "a_max_g": -1},
    shaking_period_s: {"pgv_cm_s": 1, "a_max_g": -1},
    velocity_demand: {"pgv_cm_s": 1, "slenderness": -1, "width_m": -1},
    arias_demand: {"arias_m_s": 1, "slenderness": -1, "width_m": -1},
    submergence_m: {"depth_m": 1, "water_depth_m": -1},
    triggering.youd_safety_factor: _SAFETY_FACTOR_DIRECTIONS,
    triggering.boulanger_safety_factor: _SAFETY_FACTOR_DIRECTIONS,
}
DERIVED_INPUTS = {function.__name__: function for function in _DIRECTIONS}
DIRECTIONS = {function.__name__: signs for function, signs in _DIRECTIONS.items()}


@cache
def get_parameter_names(function: Callable[..., Array]) -> list[str]:
    return list(inspect.signature(function).parameters)


def evaluate_on_columns(name: str, function: Callable[..., Array], columns: Mapping[str, Values]) -> Values:
    """Call `function` on the `columns` named by its parameters. Non-finite results become NaN."""
    missing = [column for column in get_parameter_names(function) if column not in columns]
    message = f"{name} needs the inputs {', '.join(missing)}. Add them, or map them with data.columns.NAME=."
    require(not missing, message)
    with np.errstate(all="ignore"):
        values = function(*(columns[column] for column in get_parameter_names(function)))
    xp = get_array_namespace(values)
    return xp.where(xp.isfinite(values), values, np.nan)
