"""The coefficient method of ASCE 41-17, Section 7.4.3.3, simplified for a hand calculation of drift."""

import numpy as np

from geonets.engineering.units import GRAVITY, Array

_C0_BY_STOREYS = {1: 1.0, 2: 1.2, 3: 1.3, 5: 1.4, 10: 1.5}  # Table 7-5, for any load pattern
_SITE_FACTOR = 60  # site classes D to F


def compute_roof_drift(storeys: Array, height_m: Array, period_s: Array, cy: Array, sa_100_g: Array) -> Array:
    """Return target displacement / `height_m`. `sa_100_g` is Sa(T1); `period_s` is used as the effective period."""
    mass_factor = np.where((storeys > 2) & (period_s <= 1), 0.9, 1)
    excess_demand = np.maximum(sa_100_g / cy * mass_factor - 1, 0)
    c0 = np.interp(storeys, list(_C0_BY_STOREYS), list(_C0_BY_STOREYS.values()))
    c1 = np.where(period_s > 1, 1, 1 + excess_demand / (_SITE_FACTOR * np.maximum(period_s, 0.2) ** 2))
    c2 = np.where(period_s > 0.7, 1, 1 + (excess_demand / period_s) ** 2 / 800)
    return c0 * c1 * c2 * sa_100_g * GRAVITY * (period_s / (2 * np.pi)) ** 2 / height_m
