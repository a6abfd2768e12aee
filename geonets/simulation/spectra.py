"""Elastic response spectra, exact for ground acceleration that is linear between samples (Nigam & Jennings 1969)."""

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.intensity import compute_averaging_periods, compute_spectral_shape_measures
from geonets.engineering.spectrum import SPECTRUM_PERIODS, Spectrum
from geonets.engineering.units import Array, require_above
from geonets.errors import require
from geonets.simulation.batching import jit_kernel, pack_blocks, unpack_blocks
from geonets.simulation.motion import Motion
from geonets.simulation.simd import LANES, absolute, broadcast, load, maximum, store

MIN_SAMPLES_PER_PERIOD = 20  # the record is upsampled for shorter periods
MAX_SUBSTEPS = 16  # at periods that would need more, the response equals the ground acceleration
CEIL_TOLERANCE = 1e-9  # keeps round-off from adding a substep


def validate_damping(damping: float) -> None:
    require(0 <= damping < 1, f"damping is a fraction of critical, from 0 to below 1 (5% is 0.05), not {damping:g}.")


def response_spectrum(acceleration_g: ArrayLike, dt: float, period_s: ArrayLike, damping: float = 0.05) -> Array:
    """Return the pseudo-spectral acceleration in g, with the shape of `period_s`.

    `acceleration_g` is [samples] at time step `dt` in s, and `damping` is a fraction of critical.
    """
    validate_damping(damping)
    motion = Motion(np.asarray(acceleration_g), dt)
    periods = require_above("period_s", period_s)
    min_substeps = np.clip(MIN_SAMPLES_PER_PERIOD * dt / periods - CEIL_TOLERANCE, 1, MAX_SUBSTEPS)
    substep_counts = 2 ** np.ceil(np.log2(min_substeps)).astype(int)
    spectrum = np.empty(periods.shape)
    for substeps in np.unique(substep_counts):
        mask = substep_counts == substeps
        omega = 2 * np.pi / periods[mask]
        # In the complex modal coordinate q' = pole·q + a, the displacement is Im(q) / Im(pole).
        pole = omega * (-damping + 1j * np.sqrt(1 - damping**2))
        exponent = pole * dt / substeps
        end_weight = (np.expm1(exponent) / exponent - 1) / pole
        start_weight = np.expm1(exponent) / pole - end_weight
        terms = np.exp(exponent), start_weight, end_weight
        coefficients = np.stack([part for term in terms for part in (term.real, term.imag)])
        peaks = _compute_peaks(motion.upsample_from_rest(substeps), pack_blocks(coefficients))
        spectrum[mask] = unpack_blocks(peaks, len(omega))[0] * omega**2 / pole.imag
    return spectrum


def compute_full_spectrum(motion: Motion) -> Spectrum:
    """Return the 5%-damped spectrum of `motion` at `SPECTRUM_PERIODS`."""
    return Spectrum(SPECTRUM_PERIODS, response_spectrum(motion.acceleration_g, motion.dt, SPECTRUM_PERIODS))


def compute_intensity_measures(motion: Motion, period_s: ArrayLike, damping: float = 0.05) -> dict[str, Array]:
    """Return `sa`, `sa_avg` and `inp` in g, and the ratio `np`, at each first-mode period in `period_s`."""
    periods = compute_averaging_periods(require_above("period_s", period_s))
    return compute_spectral_shape_measures(response_spectrum(motion.acceleration_g, motion.dt, periods, damping))


@jit_kernel
def _compute_peaks(ground: Array, coefficients: Array) -> Array:
    peaks = np.empty((len(coefficients), 1, LANES))
    for block in range(len(coefficients)):
        rows = coefficients[block]
        transition_real, transition_imag = load(rows, 0), load(rows, 1)
        real = imag = peak = broadcast(0.0)
        for step in range(len(ground) - 1):
            start, end = ground[step], ground[step + 1]
            forcing_real = load(rows, 2) * start + load(rows, 4) * end
            forcing_imag = load(rows, 3) * start + load(rows, 5) * end
            next_real = forcing_real + transition_real * real - transition_imag * imag
            imag = forcing_imag + transition_imag * real + transition_real * imag
            real = next_real
            peak = maximum(peak, absolute(imag))
        store(peaks, block, peak)
    return peaks
