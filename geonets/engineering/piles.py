"""Axial capacity of piles: SPT formulas, and the failure load of a static test."""

import numpy as np

from geonets.engineering.units import INCH_M, Array

# Unit shaft friction in kPa per SPT blow, as listed in Table 1 of Huat et al. 2021.
FRICTION_FACTORS = {
    "meyerhof_driven": 2.0,  # Shioi & Fukui give the same two values
    "meyerhof_bored": 1.0,
    "lopes_laprovitera_sand": 1.62,
    "lopes_laprovitera_silty_sand": 1.94,
    "aoki_velloso_sand": 2.0,
    "aoki_velloso_silty_sand": 2.28,
    "reese_oneill": 3.3,
    "robert": 1.9,
}
FRICTION_METHODS = ("bazaraa_kurkur", "decourt", *FRICTION_FACTORS)


def compute_unit_shaft_friction(method: str, spt_n: Array, diameter_m: Array) -> Array:
    """Return the limiting unit friction in kPa. `method` is one of `FRICTION_METHODS`."""
    if method == "decourt":
        return 10 * (spt_n / 3 + 1)
    if method == "bazaraa_kurkur":
        return np.where(diameter_m <= 0.5, 0.67, 1.34) * spt_n
    return FRICTION_FACTORS[method] * spt_n


def compute_shaft_capacity(method: str, length_m: Array, diameter_m: Array, spt_n: Array) -> Array:
    """Return the shaft resistance in kN of a circular pile. `spt_n` is the mean blow count along the shaft."""
    return compute_unit_shaft_friction(method, spt_n, diameter_m) * np.pi * diameter_m * length_m


def compute_meyerhof_capacity(length_m: Array, diameter_m: Array, spt_n: Array, displaces_soil: Array) -> Array:
    """Return shaft plus toe resistance in kN of a driven pile in sand (Meyerhof 1976), using `spt_n` for both.

    Args:
        displaces_soil: false for H-piles, which develop half the shaft friction.
    """
    toe = 40 * spt_n * np.minimum(length_m / diameter_m, 10) * np.pi * diameter_m**2 / 4
    shaft = compute_shaft_capacity("meyerhof_driven", length_m, diameter_m, spt_n)
    return toe + shaft * np.where(displaces_soil, 1, 0.5)


def compute_davisson_capacity(load_kn: Array, settlement_m: Array, stiffness_kn_m: float, diameter_m: float) -> float:
    """Return the load in kN at which settlement first exceeds elastic shortening by 0.15 in + D/120 (Davisson 1972).

    Unloading and reloading are ignored. The result is NaN if the test ends below the limit or starts above it.

    Args:
        stiffness_kn_m: the axial stiffness AE/L.
    """
    # The load on a plunging pile decreases as it settles, so virgin loading is defined by the maximum settlement.
    is_virgin = settlement_m >= np.maximum.accumulate(settlement_m)
    load = load_kn[is_virgin]
    excess = settlement_m[is_virgin] - load / stiffness_kn_m - (0.15 * INCH_M + diameter_m / 120)
    crossing_index = int(np.argmax(excess >= 0))
    bracket = slice(crossing_index - 1, crossing_index + 1)
    return float(np.interp(0, excess[bracket], load[bracket])) if crossing_index else np.nan
