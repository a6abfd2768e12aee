"""Rocking shallow foundations. Equation numbers are those of Gajan 2021."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import Array, require_above
from geonets.errors import require

type BearingCapacity = Callable[[float, float], float]
"""Maps the two side lengths in m of a contact area to its ultimate bearing pressure in kPa."""


def sand_bearing(friction_deg: float, unit_weight_kn_m3: float, embedment_m: float = 0.0) -> BearingCapacity:
    """Return the drained capacity function, with Vesić's (1973) factors. `embedment_m` adds only surcharge."""
    require(0 < friction_deg <= 55, f"friction_deg must be between 0 and 55, got {friction_deg:g}.")
    require_above("unit_weight_kn_m3", unit_weight_kn_m3)
    tangent = np.tan(np.radians(friction_deg))
    n_q = np.exp(np.pi * tangent) * np.tan(np.radians(45 + friction_deg / 2)) ** 2
    n_gamma = 2 * (n_q + 1) * tangent

    def compute_capacity(*sides: float) -> float:
        aspect_ratio = min(sides) / max(sides)
        surcharge = embedment_m * n_q * (1 + aspect_ratio * tangent)
        return float(unit_weight_kn_m3 * (surcharge + min(sides) * n_gamma * (1 - 0.4 * aspect_ratio) / 2))

    return compute_capacity


def build_clay_bearing(su_kpa: float, unit_weight_kn_m3: float = 0.0, embedment_m: float = 0.0) -> BearingCapacity:
    """Return the undrained capacity function: (2 + π)·su with Skempton's shape factor, plus the surcharge."""
    require_above("su_kpa", su_kpa)

    def compute_capacity(*sides: float) -> float:
        return (2 + np.pi) * su_kpa * (1 + 0.2 * min(sides) / max(sides)) + unit_weight_kn_m3 * embedment_m

    return compute_capacity


def critical_contact_ratio(weight_kn: float, width_m: float, length_m: float, bearing: BearingCapacity) -> float:
    """Return A/Ac (Equation 1), by solving for the contact width at which the capacity equals `weight_kn`.

    Args:
        width_m: B, parallel to the direction of shaking.
        length_m: L, perpendicular to it.
    """
    from scipy.optimize import brentq  # imported lazily: slow, and not needed for network inference

    require_above("weight_kn, width_m and length_m", [weight_kn, width_m, length_m])

    def compute_excess_capacity(contact_m: float) -> float:
        return bearing(contact_m, length_m) * length_m * contact_m - weight_kn

    require(compute_excess_capacity(width_m) > 0, f"The footing cannot carry weight_kn={weight_kn:g}: A/Ac is below 1.")
    return float(width_m / brentq(compute_excess_capacity, 1e-12, width_m))


def compute_base_moment(
    shear_kn: ArrayLike, weight_kn: ArrayLike, height_m: ArrayLike, rotation_rad: ArrayLike
) -> Array:
    """Return the footing moment in kN·m, including P-Δ (Equation 2a). `height_m` is to the centre of mass."""
    return (np.asarray(shear_kn) + np.asarray(weight_kn) * np.sin(rotation_rad)) * require_above("height_m", height_m)


def compute_rocking_moment_capacity(weight_kn: ArrayLike, width_m: ArrayLike, contact_ratio: ArrayLike) -> Array:
    """Return the ultimate moment in kN·m (Equation 3). `contact_ratio` is A/Ac, above 1."""
    return (
        require_above("weight_kn", weight_kn) * require_above("width_m", width_m) * _compute_lever_ratio(contact_ratio)
    )


def _compute_lever_ratio(contact_ratio: ArrayLike) -> Array:
    """Return the distance between the centres of the footing and the critical contact area, divided by B."""
    return (1 - 1 / require_above("contact_ratio", contact_ratio, 1)) / 2


def rocking_coefficient(contact_ratio: ArrayLike, slenderness: ArrayLike) -> Array:
    """Return the ratio of base shear to weight at which a footing starts to rock (Equation 4; Deng et al. 2012).

    Args:
        contact_ratio: A/Ac, above 1.
        slenderness: h/B, the height of the centre of mass divided by the footing width.
    """
    return _compute_lever_ratio(contact_ratio) / require_above("slenderness", slenderness)


def compute_normalized_energy_dissipation(
    moment_knm: ArrayLike, rotation_rad: ArrayLike, weight_kn: float, width_m: float
) -> float:
    """Return NED: the area enclosed by a moment-rotation history, divided by V·B (Equation 7)."""
    moment, rotation = (
        require_above("moment_knm", moment_knm, -np.inf),
        require_above("rotation_rad", rotation_rad, -np.inf),
    )
    is_valid = moment.ndim == 1 and moment.shape == rotation.shape
    require(is_valid, f"moment_knm {moment.shape} and rotation_rad {rotation.shape} must be 1-D and of equal length.")
    return float(np.trapezoid(moment, rotation) / require_above("weight_kn and width_m", [weight_kn, width_m]).prod())
