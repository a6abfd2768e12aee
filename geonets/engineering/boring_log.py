"""Stresses (kPa) and layers of a borehole on level ground with hydrostatic water. Depths are in m, increasing."""

from collections.abc import Mapping

import numpy as np

from geonets.engineering.arrays import Values
from geonets.engineering.units import WATER_KN_M3, Array

_MAX_HALF_SPACING_M = 1.5  # logs are usually sampled at intervals of at most 3 m
_MIN_INTERVAL_M = 0.005  # shorter unsampled intervals are rounding errors
LPI_DEPTH_M = 20.0


def compute_total_stress(depth_m: Array, unit_weight_kn_m3: Array) -> Array:
    """Return σv at each depth. A sample's unit weight applies from the previous sample's depth to its own."""
    return np.cumsum(unit_weight_kn_m3 * np.diff(depth_m, prepend=0))


def compute_pore_pressure(depth_m: Array, water_depth_m: Array) -> Array:
    return WATER_KN_M3 * np.maximum(depth_m - water_depth_m, 0)


def is_dry(columns: Mapping[str, Values]) -> Values:
    return columns["depth_m"] < columns["water_depth_m"]


def compute_saturated_layers(depth_m: Array, water_depth_m: Values) -> tuple[Array, Array]:
    """Return the top and bottom depths of the saturated layer that each sample represents.

    A layer extends halfway to the adjacent samples, by at most 1.5 m. Top equals bottom if the layer is dry.
    """
    half_spacing = np.minimum(np.diff(depth_m) / 2, _MAX_HALF_SPACING_M)
    top = np.maximum(depth_m - np.append(_MAX_HALF_SPACING_M, half_spacing), 0)
    last_half_spacing = half_spacing[-1] if len(half_spacing) else min(depth_m[0] / 2, _MAX_HALF_SPACING_M)
    bottom = depth_m + np.append(half_spacing, last_half_spacing)
    return np.clip(water_depth_m, top, bottom), bottom


def find_unsampled_intervals(top_m: Array, bottom_m: Array, water_depth_m: float) -> list[tuple[float, float]]:
    """Return the (start, end) depths of saturated soil above 20 m that no layer from `top_m` to `bottom_m` covers."""
    starts = np.maximum(np.append(0, bottom_m), water_depth_m)
    ends = np.minimum(np.append(top_m, LPI_DEPTH_M), LPI_DEPTH_M)
    is_unsampled = (ends - starts > _MIN_INTERVAL_M) & np.append(top_m < bottom_m, True)
    return list(zip(starts[is_unsampled].tolist(), ends[is_unsampled].tolist(), strict=True))


def compute_lpi_terms(top_m: Array, bottom_m: Array, safety_factor: Array) -> Array:
    """Return each layer's term of the liquefaction potential index (Iwasaki et al. 1978): ∫ (1 − FS)(10 − z/2) dz."""
    top, bottom = np.minimum(top_m, LPI_DEPTH_M), np.minimum(bottom_m, LPI_DEPTH_M)
    return np.fmax(1 - safety_factor, 0) * (bottom - top) * (10 - (top + bottom) / 4)
