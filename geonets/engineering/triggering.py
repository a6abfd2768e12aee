"""SPT procedures for liquefaction triggering on level ground. They were calibrated to about 20 m of depth.

Depths are in m, stresses in kPa, fines in percent and accelerations in g. Factors of safety are capped at 5.
They are also network inputs, so their equations accept tensors.
"""

import numpy as np

from geonets.engineering.arrays import get_array_namespace
from geonets.engineering.boring_log import compute_lpi_terms, compute_saturated_layers
from geonets.engineering.units import ATMOSPHERE_KPA, Array

MAX_SAFETY_FACTOR = 5.0
_MAX_BLOWS_BOULANGER = 37.5
_MAX_BLOWS_YOUD = 30.0
_MAX_BLOWS_CN = 46  # in the exponent of CN
MODEL_DEVIATION = 0.13  # standard deviation of ln CRR in Boulanger & Idriss 2014
_CN_ITERATIONS = 20


def compute_cyclic_stress_ratio(a_max_g: Array, sigma_v_kpa: Array, sigma_v_eff_kpa: Array, reduction: Array) -> Array:
    """Return CSR (Seed & Idriss 1971). `reduction` is the stress reduction coefficient rd."""
    return 0.65 * a_max_g * sigma_v_kpa / sigma_v_eff_kpa * reduction


def compute_overburden_correction(sigma_v_eff_kpa: Array, exponent: Array | float = 0.5) -> Array:
    """Return CN (Liao & Whitman 1986), at most 1.7."""
    return np.minimum((ATMOSPHERE_KPA / sigma_v_eff_kpa) ** exponent, 1.7)


def compute_rod_correction(rod_m: Array) -> Array:
    """Return CR (Youd et al. 2001, Table 2)."""
    return np.array([0.75, 0.8, 0.85, 0.95, 1.0])[np.digitize(rod_m, [3, 4, 6, 10])]


def compute_borehole_correction(diameter_mm: Array) -> Array:
    """Return CB (Youd et al. 2001, Table 2), interpolated linearly between the tabulated diameters."""
    return np.interp(diameter_mm, [115, 150, 200], [1.0, 1.05, 1.15])


def compute_youd_stress_reduction(depth_m: Array) -> Array:
    """Return rd (Youd et al. 2001, Equation 3)."""
    z = depth_m
    numerator = 1 - 0.4113 * z**0.5 + 0.04052 * z + 0.001753 * z**1.5
    return numerator / (1 - 0.4177 * z**0.5 + 0.05729 * z - 0.006205 * z**1.5 + 0.00121 * z**2)


def compute_youd_clean_sand_blows(n1_60: Array, fines_pct: Array) -> Array:
    """Return (N1)60cs (Youd et al. 2001, Equations 5 to 7)."""
    xp = get_array_namespace(fines_pct)
    fines = xp.clip(fines_pct, 5, 35)
    interpolated = xp.exp(1.76 - 190 / fines**2) + (0.99 + fines**1.5 / 1000) * n1_60
    return xp.where(fines_pct <= 5, n1_60, xp.where(fines_pct >= 35, 5 + 1.2 * n1_60, interpolated))


def compute_youd_resistance(n1_60cs: Array) -> Array:
    """Return CRR at magnitude 7.5 (Youd et al. 2001, Equation 4), with `n1_60cs` clipped to [1, 30]."""
    blows = get_array_namespace(n1_60cs).clip(n1_60cs, 1, _MAX_BLOWS_YOUD)
    return 1 / (34 - blows) + blows / 135 + 50 / (10 * blows + 45) ** 2 - 1 / 200


def youd_safety_factor(
    depth_m: Array,
    n1_60: Array,
    fines_pct: Array,
    sigma_v_kpa: Array,
    sigma_v_eff_kpa: Array,
    magnitude: Array,
    a_max_g: Array,
) -> Array:
    """Return FS (Youd et al. 2001) with Idriss's magnitude scaling. Soil with (N1)60cs ≥ 30 is too dense to liquefy."""
    xp = get_array_namespace(n1_60)
    blows = compute_youd_clean_sand_blows(n1_60, fines_pct)
    exponent = xp.sqrt(xp.clip(n1_60 / 46, 0.4**2, 0.8**2)) / 2  # 1 − f, from a relative density of 40 to 80%
    k_sigma = xp.clip((ATMOSPHERE_KPA / sigma_v_eff_kpa) ** exponent, None, 1)
    csr = compute_cyclic_stress_ratio(a_max_g, sigma_v_kpa, sigma_v_eff_kpa, compute_youd_stress_reduction(depth_m))
    safety_factor = compute_youd_resistance(blows) * 10**2.24 / magnitude**2.56 * k_sigma / csr
    return xp.where(blows >= _MAX_BLOWS_YOUD, MAX_SAFETY_FACTOR, xp.clip(safety_factor, None, MAX_SAFETY_FACTOR))


def compute_boulanger_stress_reduction(depth_m: Array, magnitude: Array) -> Array:
    """Return rd (Idriss 1999), with `depth_m` capped at 34."""
    xp = get_array_namespace(depth_m)
    z = xp.clip(depth_m, None, 34)
    alpha = -1.012 - 1.126 * xp.sin(z / 11.73 + 5.133)
    beta = 0.106 + 0.118 * xp.sin(z / 11.28 + 5.142)
    return xp.exp(alpha + beta * magnitude)


def compute_boulanger_clean_sand_blows(n1_60: Array, fines_pct: Array) -> Array:
    """Return (N1)60cs (Boulanger & Idriss 2014)."""
    fines = fines_pct + 0.01
    return n1_60 + get_array_namespace(fines).exp(1.63 + 9.7 / fines - (15.7 / fines) ** 2)


def compute_boulanger_overburden_factor(n1_60cs: Array, sigma_v_eff_kpa: Array) -> Array:
    """Return Kσ (Boulanger & Idriss 2014), at most 1.1."""
    xp = get_array_namespace(n1_60cs)
    blows = xp.clip(n1_60cs, None, _MAX_BLOWS_BOULANGER)
    c_sigma = xp.clip(1 / (18.9 - 2.55 * xp.sqrt(blows)), None, 0.3)
    return xp.clip(1 - c_sigma * xp.log(sigma_v_eff_kpa / ATMOSPHERE_KPA), None, 1.1)


def compute_boulanger_magnitude_factor(n1_60cs: Array, magnitude: Array) -> Array:
    """Return MSF in its 2014 form, which depends on density."""
    xp = get_array_namespace(n1_60cs)
    max_msf = xp.clip(1.09 + (n1_60cs / 31.5) ** 2, None, 2.2)
    return 1 + (max_msf - 1) * (8.64 * xp.exp(-magnitude / 4) - 1.325)


def compute_boulanger_resistance(n1_60cs: Array) -> Array:
    """Return the deterministic CRR at magnitude 7.5 and 1 atm, with `n1_60cs` capped at 37.5."""
    xp = get_array_namespace(n1_60cs)
    n = xp.clip(n1_60cs, None, _MAX_BLOWS_BOULANGER)
    return xp.exp(n / 14.1 + (n / 126) ** 2 - (n / 23.6) ** 3 + (n / 25.4) ** 4 - 2.8)


def compute_boulanger_overburden_correction(n60: Array, fines_pct: Array, sigma_v_eff_kpa: Array) -> Array:
    """Return CN (Boulanger & Idriss 2014). Its exponent depends on (N1)60cs, which depends on CN, so it is iterated."""
    factor = compute_overburden_correction(sigma_v_eff_kpa)
    for _ in range(_CN_ITERATIONS):
        blows = np.minimum(compute_boulanger_clean_sand_blows(factor * n60, fines_pct), _MAX_BLOWS_CN)
        factor = compute_overburden_correction(sigma_v_eff_kpa, 0.784 - 0.0768 * np.sqrt(blows))
    return factor


def compute_boulanger_terms(
    depth_m: Array,
    n1_60: Array,
    fines_pct: Array,
    sigma_v_kpa: Array,
    sigma_v_eff_kpa: Array,
    magnitude: Array,
    a_max_g: Array,
) -> dict[str, Array]:
    """Return the intermediate values of Boulanger & Idriss 2014. `crr` includes MSF and Kσ, so FS = `crr` / `csr`."""
    blows = compute_boulanger_clean_sand_blows(n1_60, fines_pct)
    reduction = compute_boulanger_stress_reduction(depth_m, magnitude)
    msf = compute_boulanger_magnitude_factor(blows, magnitude)
    k_sigma = compute_boulanger_overburden_factor(blows, sigma_v_eff_kpa)
    return {
        "n1_60cs": blows,
        "rd": reduction,
        "csr": compute_cyclic_stress_ratio(a_max_g, sigma_v_kpa, sigma_v_eff_kpa, reduction),
        "msf": msf,
        "k_sigma": k_sigma,
        "crr": compute_boulanger_resistance(blows) * (msf * k_sigma),
    }


def boulanger_safety_factor(
    depth_m: Array,
    n1_60: Array,
    fines_pct: Array,
    sigma_v_kpa: Array,
    sigma_v_eff_kpa: Array,
    magnitude: Array,
    a_max_g: Array,
) -> Array:
    """Return the deterministic FS of Boulanger & Idriss 2014 (report UCD/CGM-14/01)."""
    terms = compute_boulanger_terms(depth_m, n1_60, fines_pct, sigma_v_kpa, sigma_v_eff_kpa, magnitude, a_max_g)
    return get_array_namespace(n1_60).clip(terms["crr"] / terms["csr"], None, MAX_SAFETY_FACTOR)


def compute_boulanger_probability(safety_factor: Array, deviation: float = MODEL_DEVIATION) -> Array:
    """Return the probability of liquefaction. The deterministic curve is 0.13 below the median in ln CRR.

    Args:
        deviation: the standard deviation of ln FS. The default is the model uncertainty, valid for exact inputs.
    """
    from scipy.special import ndtr  # imported lazily: slow, and not needed for network inference

    return ndtr(-(np.log(safety_factor) + MODEL_DEVIATION) / deviation)


def compute_lpi(depth_m: Array, safety_factor: Array, water_depth_m: float) -> float:
    """Return the LPI of the saturated layers in the top 20 m, from samples at increasing `depth_m`."""
    return float(compute_lpi_terms(*compute_saturated_layers(depth_m, water_depth_m), safety_factor).sum())
