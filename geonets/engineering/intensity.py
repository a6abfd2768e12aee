"""Intensity measures of a ground motion `acceleration_g`, [samples], with time step `dt` in s."""

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import GRAVITY, Array

NP_EXPONENT = 0.4
MAX_PERIOD_RATIO = 2.0
AVERAGING_PERIOD_COUNT = 21


def _integrate_cumulatively(values: Array, dt: float) -> Array:
    """Return the trapezoidal integral from the first sample to each sample."""
    return np.concatenate([[0.0], np.cumsum(values[1:] + values[:-1]) * dt / 2])


def compute_peak_ground_velocity(acceleration_g: Array, dt: float) -> float:
    """Return PGV in cm/s. The mean acceleration is subtracted: the ground ends at rest, so it is a sensor offset."""
    velocity = _integrate_cumulatively(acceleration_g - acceleration_g.mean(), dt)
    return float(np.abs(velocity).max() * GRAVITY * 100)


def compute_arias_intensity(acceleration_g: Array, dt: float) -> float:
    """Return the Arias intensity in m/s (Gajan 2021, Equation 5)."""
    return float(np.pi * GRAVITY / 2 * np.trapezoid(np.square(acceleration_g), dx=dt))


def compute_significant_duration(acceleration_g: Array, dt: float) -> float:
    """Return the time in s between 5% and 95% of the Arias intensity (Trifunac & Brady 1975)."""
    cumulative_energy = _integrate_cumulatively(np.square(acceleration_g), dt)
    start, end = np.searchsorted(cumulative_energy, np.array([0.05, 0.95]) * cumulative_energy[-1])
    return float((end - start) * dt)


def compute_averaging_periods(period_s: ArrayLike) -> Array:
    """Return evenly spaced periods from T1 to T_N = 2 T1, along a new last axis."""
    return np.asarray(period_s, dtype=float)[..., None] * np.linspace(1, MAX_PERIOD_RATIO, AVERAGING_PERIOD_COUNT)


def compute_spectral_shape_measures(sa_g: Array) -> dict[str, Array]:
    """Return Sa(T1), Sa_avg, Np and INp (Bojórquez & Iervolino 2011).

    Args:
        sa_g: spectral accelerations at `compute_averaging_periods`, on the last axis.
    """
    sa_t1 = sa_g[..., 0]
    sa_avg = np.exp(np.log(sa_g).mean(axis=-1))
    shape_factor = sa_avg / sa_t1
    return {"sa": sa_t1, "sa_avg": sa_avg, "np": shape_factor, "inp": sa_t1 * shape_factor**NP_EXPONENT}
