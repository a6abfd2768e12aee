"""Response history of a frame, by Newmark's average acceleration."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import GRAVITY, Array
from geonets.simulation import frame_forces
from geonets.simulation.batching import ProgressCallback, allocate_vectors, jit_kernel, run_in_blocks
from geonets.simulation.frame_forces import TOLERANCE, FrameSystem, commit_state, iterate_equilibrium, multiply_row
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.motion import Motion
from geonets.simulation.simd import LANES, absolute, any_lane, broadcast, load, maximum, store, where

COLLAPSE_DRIFT = 0.10
MIN_STEPS_PER_PERIOD = 20  # of the first mode
MAX_ITERATIONS = 1000
FREE_VIBRATION_PERIODS = 10  # first-mode periods after the record; the residual drift is the mean over the second half


@dataclass(frozen=True)
class FrameResponse:
    """Float fields are [motions, levels, storeys], and NaN where the analysis collapsed or failed to converge."""

    storey_drifts: Array
    residual_drifts: Array
    floor_accelerations_g: Array
    collapsed: np.ndarray  # [motions, levels]
    failed: np.ndarray

    @property
    def drift(self) -> Array:
        """The peak interstorey drift ratio over all storeys."""
        return self.storey_drifts.max(axis=-1)


def compute_frame_response(
    model: FrameModel,
    motions: Sequence[Motion],
    scale: ArrayLike,
    on_progress: ProgressCallback | None = None,
    max_iterations: int = MAX_ITERATIONS,
) -> FrameResponse:
    """Analyse `model` under each motion at each factor in `scale`, which is [motions, levels] or [levels]."""
    scales = np.atleast_2d(np.asarray(scale, dtype=float))
    scales = np.broadcast_to(scales, (len(motions), scales.shape[1]))
    get_system = cache(lambda dt: frame_forces.build_frame_system(model, dt))

    def count_free_steps(dt: float) -> int:
        return round(FREE_VIBRATION_PERIODS * model.periods[0] / dt)

    def prepare_record(motion: Motion) -> tuple[Array, float]:
        substeps = int(np.ceil(MIN_STEPS_PER_PERIOD * motion.dt / model.periods[0]))
        dt = motion.dt / substeps
        return np.pad(motion.sample_from_rest(substeps) * GRAVITY, (0, count_free_steps(dt))), dt

    def solve_block(ground: Array, step_counts: np.ndarray, dt: float, _: np.ndarray) -> Array:
        residual_steps = count_free_steps(dt) // 2
        return _integrate_response(get_system(dt), ground, step_counts.astype(float), residual_steps, max_iterations)

    record_indices = np.repeat(np.arange(len(motions)), scales.shape[1])
    outputs = run_in_blocks(
        solve_block, list(map(prepare_record, motions)), record_indices, scales.ravel(), on_progress
    )
    failed = outputs[-1].reshape(scales.shape) > 0
    responses = outputs[:-1].T.reshape(*scales.shape, -1)
    collapsed = (responses[..., : model.frame.storeys].max(axis=-1) >= COLLAPSE_DRIFT) & ~failed
    responses = np.where((collapsed | failed)[..., None], np.nan, responses)
    drifts, residual_drifts, accelerations = np.split(responses, 3, axis=-1)
    return FrameResponse(drifts, np.abs(residual_drifts), accelerations / GRAVITY, collapsed, failed)


@jit_kernel
def _integrate_response(
    system: FrameSystem, ground: Array, step_counts: Array, residual_steps: int, max_iterations: int
) -> Array:
    """Return [3 × storeys + 1, LANES]: peak drifts, residual drifts, peak accelerations, and 1 for non-convergence."""
    dof_count, storeys, dt = len(system.inverse_pivots), len(system.sway_dofs), system.dt
    displacement, last_displacement = allocate_vectors(dof_count), allocate_vectors(dof_count)
    velocities, accelerations = allocate_vectors(storeys), allocate_vectors(storeys)
    floor_loads, force = allocate_vectors(storeys), allocate_vectors(dof_count)
    hinge_state, bar_state = frame_forces.create_initial_state(system)
    outputs = np.zeros((3 * storeys + 1, LANES))
    peak_drifts, residuals, peak_accelerations = outputs[:storeys], outputs[storeys:], outputs[2 * storeys :]
    max_drift = failed = broadcast(0.0)
    for step in range(1, len(ground)):
        is_active = (load(step_counts, 0) > step) & (max_drift < COLLAPSE_DRIFT) & (failed < 0.5)
        if not any_lane(is_active):
            break
        for floor in range(storeys):
            sway, velocity = load(displacement, system.sway_dofs[floor]), load(velocities, floor)
            history = (sway * (2 / dt) + velocity) * (2 / dt + system.mass_damping) + velocity * (2 / dt)
            store(
                floor_loads, floor, (history + load(accelerations, floor) - load(ground, step)) * system.masses[floor]
            )
        frame_forces.extrapolate_displacement(displacement, last_displacement)
        unconverged = broadcast(0.0)
        for _ in range(max_iterations):
            change = iterate_equilibrium(system, hinge_state, bar_state, floor_loads, displacement, force)
            unconverged = where(is_active, where(change < TOLERANCE, 0.0, 1.0), 0.0)
            if not any_lane(unconverged > 0.5):
                break
        failed = maximum(failed, unconverged)
        commit_state(system, hinge_state, bar_state, displacement)
        is_residual_step = is_active & (load(step_counts, 0) < step + residual_steps + 0.5)
        for floor in range(storeys):
            dof, velocity = system.sway_dofs[floor], load(velocities, floor)
            next_velocity = (load(displacement, dof) - load(last_displacement, dof)) * (2 / dt) - velocity
            store(accelerations, floor, (next_velocity - velocity) * (2 / dt) - load(accelerations, floor))
            store(velocities, floor, next_velocity)
            drift = where(is_active, multiply_row(system.drift_matrix, floor, displacement), 0.0)
            total_acceleration = where(is_active, load(accelerations, floor) + load(ground, step), 0.0)
            store(peak_drifts, floor, maximum(load(peak_drifts, floor), absolute(drift)))
            store(residuals, floor, load(residuals, floor) + where(is_residual_step, drift * (1 / residual_steps), 0.0))
            store(peak_accelerations, floor, maximum(load(peak_accelerations, floor), absolute(total_acceleration)))
            max_drift = maximum(max_drift, absolute(drift))
    store(outputs, 3 * storeys, failed)
    return outputs
