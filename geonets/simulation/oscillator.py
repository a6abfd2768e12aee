"""Elastic-perfectly-plastic oscillators by central differences, in units of the yield force and displacement."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import Array, require_above
from geonets.errors import require
from geonets.simulation.batching import jit_kernel, pack_blocks, unpack_blocks
from geonets.simulation.motion import Motion
from geonets.simulation.simd import LANES, absolute, broadcast, load, maximum, minimum, store
from geonets.simulation.spectra import CEIL_TOLERANCE, validate_damping

MIN_STEPS_PER_PERIOD = 100
MAX_TIME_STEP_S = 0.01
MAX_STEPS = 50_000_000
_MAX_EXACT_SUBSTEPS = 4  # larger counts are rounded up to a power of 2, so that more analyses share a SIMD block


@dataclass(frozen=True)
class OscillatorResponse:
    ductility: Array
    """Peak displacement over yield displacement; below 1 while elastic."""
    hysteretic_energy: Array
    """∫f du minus the elastic energy f²/2k, over Fy·uy; zero while elastic."""


def oscillator_response(
    acceleration_g: ArrayLike,
    dt: float,
    period_s: ArrayLike,
    cy: ArrayLike,
    scale: ArrayLike = 1.0,
    damping: float = 0.05,
) -> OscillatorResponse:
    """Return the response to `scale` times `acceleration_g`, which is [samples] at time step `dt` in s.

    `period_s`, `cy` (yield force over weight) and `scale` broadcast to the shape of the results. `damping` is a
    fraction of critical.
    """
    validate_damping(damping)
    motion = Motion(np.asarray(acceleration_g), dt)
    periods, demand = np.broadcast_arrays(
        require_above("period_s", period_s), require_above("scale", scale, -np.inf) / require_above("cy", cy)
    )
    min_substeps = np.ceil(dt / np.minimum(periods / MIN_STEPS_PER_PERIOD, MAX_TIME_STEP_S) - CEIL_TOLERANCE)
    require(
        min_substeps.max(initial=1) * len(motion.acceleration_g) <= MAX_STEPS,
        f"period_s={periods.min(initial=np.inf):g} with dt={dt:g} needs over {MAX_STEPS:,} steps on this record. "
        "Check both values.",
    )
    substep_counts = np.where(min_substeps <= _MAX_EXACT_SUBSTEPS, min_substeps, 2 ** np.ceil(np.log2(min_substeps)))
    outputs = np.empty((2, *periods.shape))
    for substeps in np.unique(substep_counts).astype(int):
        mask = substep_counts == substeps
        omega_dt = 2 * np.pi / periods[mask] * dt / substeps
        damping_term = damping * omega_dt
        # Central differences shorten the period; scaling the stiffness by this factor corrects it.
        stiffness_factor = np.sinc(omega_dt / (2 * np.pi)) ** 2
        gain = omega_dt**2 / (1 + damping_term)
        constants = np.stack([(1 - damping_term) / (1 + damping_term), gain, stiffness_factor, gain * demand[mask]])
        # These weights make the second difference exact for a load that is linear between samples.
        ground = np.convolve(motion.sample_from_rest(substeps), [1 / 6, 4 / 6, 1 / 6])[1:-2]
        outputs[:, mask] = unpack_blocks(_integrate_response(ground, pack_blocks(constants)), len(omega_dt))
    return OscillatorResponse(outputs[0], outputs[1])


@jit_kernel
def _integrate_response(ground: Array, constants: Array) -> Array:
    outputs = np.empty((len(constants), 2, LANES))
    for block in range(len(constants)):
        rows = constants[block]
        decay, force_gain, stiffness_factor, ground_gain = load(rows, 0), load(rows, 1), load(rows, 2), load(rows, 3)
        increment = force = displacement = peak = plastic_slip = broadcast(0.0)
        for acceleration in ground:
            increment = (decay * increment - ground_gain * acceleration) - force_gain * force
            trial_force = force + stiffness_factor * increment
            force = minimum(maximum(trial_force, -1.0), 1.0)
            plastic_slip = plastic_slip + absolute(trial_force - force)
            displacement = displacement + increment
            peak = maximum(peak, absolute(displacement))
        store(outputs[block], 0, peak)
        store(outputs[block], 1, plastic_slip / stiffness_factor)
    return outputs
