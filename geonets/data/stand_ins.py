"""Generators of the two synthetic tables in data/. `python -m geonets.data.stand_ins` regenerates the files."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from geonets.data.tables.writing import write_table
from geonets.engineering import triggering
from geonets.engineering.units import WATER_KN_M3
from geonets.paths import TABLES

# Tables 3 and 4 of Huat et al. 2021: the minimum, maximum and step of each column, and the correlation matrix.
HUAT_RANGES = {
    "drop_height_m": (0.55, 1.1, 0.05),
    "diameter_mm": (400, 450, 50),
    "length_m": (18.5, 47, 0.5),
    "shaft_friction_kn": (2028, 4844, 1),
    "spt_n": (4, 17, 1),
}
HUAT_CORRELATIONS = np.array(
    [
        [1, 0.358, 0.504, 0.476, -0.025],
        [0.358, 1, 0.103, 0.436, 0.207],
        [0.504, 0.103, 1, 0.794, -0.030],
        [0.476, 0.436, 0.794, 1, 0.036],
        [-0.025, 0.207, -0.030, 0.036, 1],
    ]
)


def generate_pile_friction() -> pd.DataFrame:
    """Sample a Gaussian copula, adjusted iteratively until the rounded columns have `HUAT_CORRELATIONS`."""
    noise = np.random.default_rng(0).normal(size=(130, len(HUAT_RANGES)))
    low, high, step = np.array(list(HUAT_RANGES.values())).T
    latent_correlations = HUAT_CORRELATIONS.copy()
    for _ in range(200):
        quantiles = ndtr(noise @ np.linalg.cholesky(latent_correlations).T / 2)
        quantiles = (quantiles - quantiles.min(axis=0)) / np.ptp(quantiles, axis=0)
        values = low + np.round(quantiles * (high - low) / step) * step
        latent_correlations += 0.1 * (HUAT_CORRELATIONS - np.corrcoef(values.T))
    table = pd.DataFrame(values.round(2), columns=list(HUAT_RANGES)).assign(hammer_kg=7000)
    return table[["length_m", "drop_height_m", "diameter_mm", "hammer_kg", "spt_n", "shaft_friction_kn"]]


def generate_liquefaction_sample() -> pd.DataFrame:
    """Generate synthetic boreholes, with labels sampled from the probability of Boulanger & Idriss 2014."""
    rng, borehole_count, tests_per_borehole = np.random.default_rng(0), 40, 8

    def sample_per_borehole(low: float, high: float) -> np.ndarray:
        return np.repeat(rng.uniform(low, high, borehole_count), tests_per_borehole)

    water_depth = sample_per_borehole(0.5, 3).round(1)
    magnitude = sample_per_borehole(6, 8).round(1)
    a_max = sample_per_borehole(0.1, 0.5).round(2)
    depth = water_depth + rng.uniform(0.8, 2.2, (borehole_count, tests_per_borehole)).cumsum(axis=1).ravel().round(1)
    blow_count = np.ceil(sample_per_borehole(8, 26) * rng.lognormal(0, 0.35, depth.size))
    fines = np.ceil(100 * rng.beta(1, 4, depth.size))
    total_stress = sample_per_borehole(17.5, 20) * depth
    effective_stress = total_stress - WATER_KN_M3 * (depth - water_depth)
    shear_velocity = 90 * blow_count**0.25 * (effective_stress / 100) ** 0.25 * rng.lognormal(0, 0.1, depth.size)
    reduction = triggering.compute_boulanger_stress_reduction(depth, magnitude)
    safety_factor = triggering.boulanger_safety_factor(
        depth, blow_count, fines, total_stress, effective_stress, magnitude, a_max
    )
    is_liquefied = rng.random(depth.size) < triggering.compute_boulanger_probability(safety_factor)
    return pd.DataFrame(
        {
            "borehole": np.repeat(np.arange(1, borehole_count + 1), tests_per_borehole),
            "depth_m": depth,
            "n1_60": blow_count,
            "fines_pct": fines,
            "water_depth_m": water_depth,
            "sigma_v_kpa": total_stress.round(1),
            "sigma_v_eff_kpa": effective_stress.round(1),
            "a_threshold_g": 1.2e-4 * shear_velocity**2 / (9.81 * depth * reduction),
            "csr": triggering.compute_cyclic_stress_ratio(a_max, total_stress, effective_stress, reduction),
            "vs_m_s": shear_velocity.round(),
            "friction_deg": (20 + np.sqrt(15.4 * blow_count)).round(1),
            "magnitude": magnitude,
            "a_max_g": a_max,
            "liquefied": np.where(is_liquefied, "yes", "no"),
        }
    ).round(3)


if __name__ == "__main__":
    write_table(generate_pile_friction(), TABLES / "pile_friction.csv")
    write_table(generate_liquefaction_sample(), TABLES / "liquefaction_sample.csv")
