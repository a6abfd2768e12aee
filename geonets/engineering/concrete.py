"""Flexural strength and rotation capacity of rectangular reinforced concrete sections."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq

from geonets.errors import require

STEEL_MODULUS_KPA = 200e6
CRUSHING_STRAIN = 0.003
# Haselton, Liel, Taylor-Lange & Deierlein 2016, ACI Structural Journal 113(6): fits to 255 column tests.
CAPPING_TO_YIELD_RATIO = 1.13  # capping moment / yield moment
DEFAULT_HOOP_RATIO = 0.0075  # of their baseline column; older frames have 0.002 or less
_BAR_BUCKLING = 12.7  # s_n of their baseline column, a function of hoop spacing


def compute_moment_capacity(
    width_m: float,
    depth_m: float,
    bars: Sequence[tuple[float, float]],
    *,
    concrete_mpa: float,
    steel_mpa: float,
    axial_kn: float = 0.0,
) -> float:
    """Return the nominal moment in kN·m about mid-depth, by strain compatibility with the ACI 318 stress block.

    Args:
        bars: (distance from the compressed face in m, area in m²) of each layer of steel.
        axial_kn: positive in compression.
    """
    bar_depth, bar_area = np.array(bars).T
    block_ratio = float(np.clip(0.85 - 0.05 * (concrete_mpa - 28) / 7, 0.65, 0.85))

    def compute_force_and_moment(neutral_axis: float) -> tuple[float, float]:
        block_depth = min(block_ratio * neutral_axis, depth_m)
        concrete_force = 850 * concrete_mpa * width_m * block_depth
        stress = STEEL_MODULUS_KPA * CRUSHING_STRAIN * (1 - bar_depth / neutral_axis)
        steel_forces = bar_area * np.clip(stress, -1000 * steel_mpa, 1000 * steel_mpa)
        moment = concrete_force * (depth_m - block_depth) / 2 + steel_forces @ (depth_m / 2 - bar_depth)
        return concrete_force + steel_forces.sum(), moment

    max_neutral_axis = depth_m / block_ratio
    require(
        compute_force_and_moment(max_neutral_axis)[0] > axial_kn,
        f"A {width_m * 100:g} × {depth_m * 100:g} cm column cannot carry its gravity load of {axial_kn:.0f} kN. "
        "Enlarge it, or lower the floor mass or the period.",
    )
    neutral_axis = brentq(lambda depth: compute_force_and_moment(depth)[0] - axial_kn, 1e-9, max_neutral_axis)
    return float(compute_force_and_moment(neutral_axis)[1])


def compute_plastic_rotation(axial_ratio: float, hoop_ratio: float, steel_ratio: float, concrete_mpa: float) -> float:
    """Return the rotation in rad from yield to the capping moment, including bond slip (Haselton et al. 2016).

    Args:
        axial_ratio: axial load / (gross area × f'c); at most 0.7 in the tests.
        hoop_ratio: transverse reinforcement ratio; 0.002 to 0.02 in the tests.
        steel_ratio: total longitudinal reinforcement ratio.
    """
    confinement = (0.02 + 40 * hoop_ratio) ** 0.43 * 0.66 ** (0.1 * _BAR_BUCKLING)
    return 0.12 * 1.55 * 0.16**axial_ratio * confinement * 0.54 ** (0.01 * concrete_mpa) * 2.27 ** (10 * steel_ratio)


def compute_post_capping_rotation(axial_ratio: float, hoop_ratio: float) -> float:
    """Return the rotation in rad from the capping moment to zero moment (Haselton et al. 2016)."""
    return min(0.76 * 0.031**axial_ratio * (0.02 + 40 * hoop_ratio) ** 1.02, 0.10)
