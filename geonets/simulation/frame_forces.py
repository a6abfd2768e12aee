"""Equilibrium iteration for a frame with yielding hinges and braces, used by the response history and the pushover.

This is the initial-stiffness method: all lanes share one factorised elastic matrix. The pseudo-force (elastic minus
actual force) of each lane's hinges and braces is added to the right-hand side, and the solve repeats to convergence.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from geonets.engineering.units import Array
from geonets.simulation.batching import allocate_vectors, jit_inline, jit_kernel
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.simd import Vector, absolute, any_lane, broadcast, load, maximum, minimum, store, where

TOLERANCE = 1e-6  # m and rad
# Row offsets in a hinge's state: committed values, the damping history term, and the current iteration's trial values.
_ROTATION, _MOMENT, _HISTORY, _TRIAL_ROTATION, _TRIAL_MOMENT = range(5)
# The peak and the zero-moment rotation of its loop have two rows each: positive direction, then negative, mirrored.
_PEAK_ROTATION, _PEAK_MOMENT, _ZERO_CROSSING, _HINGE_ROW_COUNT = range(5, 12, 2)
_ELONGATION, _FORCE, _BAR_HISTORY, _BAR_ROW_COUNT = range(4)
_HARDENING, _SOFTENING, _RESIDUAL = range(3)  # backbone branches


class CsrMatrix(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    data: Array


class FrameSystem(NamedTuple):
    rotation_matrix: CsrMatrix
    elongation_matrix: CsrMatrix
    drift_matrix: CsrMatrix
    lower: CsrMatrix  # the strictly lower triangle of L in LDLᵀ, negated
    upper: CsrMatrix
    inverse_pivots: Array  # 1/D
    members: Array  # [members, (damped 4EI/L, spring stiffness, elastic near-end stiffness, far-end stiffness)]
    yield_moments: Array  # [hinges, direction]
    branches: Array  # [hinges, direction, branch, (intercept, slope, 1 / (slope + damped 4EI/L))]
    bars: Array  # [bars, (stiffness, hardening stiffness, half the height of the hysteresis loop)]
    sway_dofs: np.ndarray
    masses: Array
    mass_damping: float
    stiffness_damping: float
    dt: float


def build_frame_system(model: FrameModel, dt: float) -> FrameSystem:
    """Return the system for Newmark's average acceleration at time step `dt` in s. `dt=inf` is the static system."""
    damping_factor, hardening = 1 + 2 * model.stiffness_damping / dt, model.hardening
    matrix = model.assemble_stiffness(damping_factor) - model.assemble_p_delta(model.masses)
    matrix[model.sway_dofs, model.sway_dofs] += model.masses * (4 / dt**2 + 2 * model.mass_damping / dt)
    cholesky = np.linalg.cholesky(matrix)
    lower = -np.tril(cholesky / np.diag(cholesky), -1)
    interior = np.array([damping_factor * 4 * member.interior_rigidity / member.length for member in model.members])
    springs = [member.spring_stiffness for member in model.members]
    return FrameSystem(
        _to_csr(model.rotation_matrix),
        _to_csr(model.elongation_matrix),
        _to_csr(model.drift_matrix),
        _to_csr(lower),
        _to_csr(lower.T),
        np.diag(cholesky) ** -2,
        np.column_stack([interior, springs, model.compute_end_stiffness(damping_factor)[:, 0]]),
        model.yield_moments.reshape(-1, 2),
        _compute_branches(model, interior),
        np.array([(bar.stiffness, hardening * bar.stiffness, (1 - hardening) * bar.strength) for bar in model.bars]),
        model.sway_dofs,
        model.masses,
        model.mass_damping,
        model.stiffness_damping,
        dt,
    )


def _to_csr(matrix: Array) -> CsrMatrix:
    sparse = csr_array(matrix)
    return CsrMatrix(sparse.indptr.astype(np.uint32), sparse.indices.astype(np.uint32), sparse.data)


def _compute_branches(model: FrameModel, interior_stiffness: Array) -> Array:
    backbones = model.backbones
    rotations = np.stack([backbones.yield_rotation, backbones.cap_rotation, backbones.residual_rotation], axis=-1)
    moments = np.stack([backbones.yield_moment, backbones.cap_moment, backbones.residual_moment], axis=-1)
    slopes = np.zeros_like(rotations)
    slopes[..., :_RESIDUAL] = np.diff(moments) / np.diff(rotations)
    branches = moments - slopes * rotations, slopes, 1 / (slopes + interior_stiffness[:, None, None, None])
    return np.stack(branches, axis=-1).reshape(-1, 2, 3, 3)


@jit_kernel
def create_initial_state(system: FrameSystem) -> tuple[Array, Array]:
    """Return the [rows, LANES] states of the hinges and the bars at rest. A hinge's initial peak is its yield point."""
    hinge_state = allocate_vectors(len(system.yield_moments) * _HINGE_ROW_COUNT)
    for hinge in range(len(system.yield_moments)):
        for direction in range(2):
            moment, offset = system.yield_moments[hinge, direction], hinge * _HINGE_ROW_COUNT + direction
            store(hinge_state, offset + _PEAK_ROTATION, broadcast(moment / system.members[hinge // 2, 1]))
            store(hinge_state, offset + _PEAK_MOMENT, broadcast(moment))
    return hinge_state, allocate_vectors(len(system.bars) * _BAR_ROW_COUNT)


@jit_inline
def multiply_row(matrix: CsrMatrix, row: int, values: Array) -> Vector:
    """Return `matrix[row] @ values`, for `values` of shape [columns, LANES]."""
    total = broadcast(0.0)
    for entry in range(matrix.indptr[row], matrix.indptr[row + 1]):
        total = total + load(values, matrix.indices[entry]) * matrix.data[entry]
    return total


@jit_inline
def _scatter_add(matrix: CsrMatrix, row: int, factor: Vector, totals: Array) -> None:
    for entry in range(matrix.indptr[row], matrix.indptr[row + 1]):
        column = matrix.indices[entry]
        store(totals, column, load(totals, column) + factor * matrix.data[entry])


@jit_inline
def _solve_backbone(branches: Array, hinge: int, direction: int, demand: Vector) -> Vector:
    """Solve backbone(rotation) + damped 4EI/L · rotation = `demand` for the rotation."""
    hardening = (demand - branches[hinge, direction, _HARDENING, 0]) * branches[hinge, direction, _HARDENING, 2]
    softening = (demand - branches[hinge, direction, _SOFTENING, 0]) * branches[hinge, direction, _SOFTENING, 2]
    residual = (demand - branches[hinge, direction, _RESIDUAL, 0]) * branches[hinge, direction, _RESIDUAL, 2]
    return minimum(maximum(hardening, softening), residual)


@jit_inline
def _load_directional(hinge_state: Array, row: int, is_positive: Vector) -> Vector:
    return where(is_positive, load(hinge_state, row), load(hinge_state, row + 1))


@jit_inline
def _solve_hinge(system: FrameSystem, hinge_state: Array, hinge: int, demand: Vector) -> Vector:
    """Solve moment(rotation) + damped 4EI/L · rotation = `demand`, with peak-oriented hysteresis."""
    interior_stiffness, spring_stiffness = system.members[hinge // 2, 0], system.members[hinge // 2, 1]
    offset = hinge * _HINGE_ROW_COUNT
    last_rotation = load(hinge_state, offset + _ROTATION)
    elastic_demand = demand - load(hinge_state, offset + _MOMENT) + last_rotation * spring_stiffness
    elastic_rotation = elastic_demand * (1 / (spring_stiffness + interior_stiffness))
    is_positive = elastic_rotation > last_rotation
    sign = where(is_positive, 1.0, -1.0)
    peak_rotation = _load_directional(hinge_state, offset + _PEAK_ROTATION, is_positive)
    peak_moment = _load_directional(hinge_state, offset + _PEAK_MOMENT, is_positive)
    zero_crossing = _load_directional(hinge_state, offset + _ZERO_CROSSING, is_positive)
    # A reloading slope above the elastic stiffness would amplify round-off.
    zero_crossing = minimum(zero_crossing, peak_rotation - peak_moment * (1 / spring_stiffness))
    span, mirrored_demand = peak_rotation - zero_crossing, sign * demand
    rotation = (mirrored_demand * span + peak_moment * zero_crossing) / (peak_moment + span * interior_stiffness)
    if any_lane(rotation > peak_rotation):
        positive = _solve_backbone(system.branches, hinge, 0, mirrored_demand)
        negative = _solve_backbone(system.branches, hinge, 1, mirrored_demand)
        rotation = where(rotation > peak_rotation, where(is_positive, positive, negative), rotation)
    return sign * maximum(sign * elastic_rotation, rotation)


@jit_inline
def _add_member_pseudo_forces(system: FrameSystem, hinge_state: Array, displacement: Array, force: Array) -> Vector:
    """Add to `force`, update the hinges' trial state, and return each lane's largest change in trial rotation."""
    max_change = broadcast(0.0)
    for member in range(len(system.members)):
        stiffness, i, j = system.members[member, 0], 2 * member, 2 * member + 1
        offset_i, offset_j = i * _HINGE_ROW_COUNT, j * _HINGE_ROW_COUNT
        end_i = multiply_row(system.rotation_matrix, i, displacement)
        end_j = multiply_row(system.rotation_matrix, j, displacement)
        net_i, net_j = end_i - load(hinge_state, offset_i + _HISTORY), end_j - load(hinge_state, offset_j + _HISTORY)
        trial_j = load(hinge_state, offset_j + _TRIAL_ROTATION)
        rotation_i = _solve_hinge(system, hinge_state, i, (net_i + (net_j - trial_j) * 0.5) * stiffness)
        rotation_j = _solve_hinge(system, hinge_state, j, (net_j + (net_i - rotation_i) * 0.5) * stiffness)
        max_change = maximum(max_change, absolute(rotation_j - trial_j))
        moment_i = (net_i - rotation_i + (net_j - trial_j) * 0.5) * stiffness
        moment_j = (net_j - rotation_j + (net_i - rotation_i) * 0.5) * stiffness
        store(hinge_state, offset_i + _TRIAL_ROTATION, rotation_i)
        store(hinge_state, offset_j + _TRIAL_ROTATION, rotation_j)
        store(hinge_state, offset_i + _TRIAL_MOMENT, moment_i)
        store(hinge_state, offset_j + _TRIAL_MOMENT, moment_j)
        near_stiffness, far_stiffness = system.members[member, 2], system.members[member, 3]
        _scatter_add(system.rotation_matrix, i, end_i * near_stiffness + end_j * far_stiffness - moment_i, force)
        _scatter_add(system.rotation_matrix, j, end_j * near_stiffness + end_i * far_stiffness - moment_j, force)
    return max_change


@jit_inline
def _compute_bar_force(system: FrameSystem, bar_state: Array, bar: int, elongation: Vector) -> Vector:
    offset = bar * _BAR_ROW_COUNT
    last_force = load(bar_state, offset + _FORCE)
    trial_force = last_force + (elongation - load(bar_state, offset + _ELONGATION)) * system.bars[bar, 0]
    back_force, half_height = elongation * system.bars[bar, 1], system.bars[bar, 2]
    return minimum(maximum(trial_force, back_force - half_height), back_force + half_height)


@jit_inline
def _add_bar_pseudo_forces(system: FrameSystem, bar_state: Array, displacement: Array, force: Array) -> None:
    for bar in range(len(system.bars)):
        elongation = multiply_row(system.elongation_matrix, bar, displacement)
        elastic_force = (elongation + load(bar_state, bar * _BAR_ROW_COUNT + _BAR_HISTORY)) * system.bars[bar, 0]
        pseudo_force = elastic_force - _compute_bar_force(system, bar_state, bar, elongation)
        _scatter_add(system.elongation_matrix, bar, pseudo_force, force)


@jit_inline
def _solve_displacement(system: FrameSystem, force: Array, displacement: Array) -> Vector:
    """Overwrite `displacement` by forward and back substitution, and return each lane's largest change."""
    max_change = broadcast(0.0)
    for row in range(len(force)):
        store(force, row, load(force, row) + multiply_row(system.lower, row, force))
    for row in range(len(force) - 1, -1, -1):
        value = load(force, row) * system.inverse_pivots[row] + multiply_row(system.upper, row, displacement)
        max_change = maximum(max_change, absolute(value - load(displacement, row)))
        store(displacement, row, value)
    return max_change


@jit_inline
def extrapolate_displacement(displacement: Array, last_displacement: Array) -> None:
    """Start a step: copy `displacement` to `last_displacement`, and extrapolate it linearly. Both are [dofs, LANES]."""
    for row in range(len(displacement)):
        current = load(displacement, row)
        store(displacement, row, current * 2.0 - load(last_displacement, row))
        store(last_displacement, row, current)


@jit_inline
def iterate_equilibrium(
    system: FrameSystem, hinge_state: Array, bar_state: Array, floor_loads: Array, displacement: Array, force: Array
) -> Vector:
    """Update `displacement` [dofs, LANES] by one iteration, and return each lane's largest change in m or rad.

    `floor_loads` is [floors, LANES] in kN. `force` is a [dofs, LANES] scratch buffer.
    """
    for row in range(len(force)):
        store(force, row, broadcast(0.0))
    for floor in range(len(system.sway_dofs)):
        store(force, system.sway_dofs[floor], load(floor_loads, floor))
    max_change = _add_member_pseudo_forces(system, hinge_state, displacement, force)
    _add_bar_pseudo_forces(system, bar_state, displacement, force)
    return maximum(max_change, _solve_displacement(system, force, displacement))


@jit_inline
def _update_reloading_path(state: Array, offset: int, rotation: Vector, moment: Vector, stiffness: float) -> None:
    """Update one direction of a hinge. Beyond its peak rotation it is on the backbone, which defines the new peak."""
    peak = load(state, offset + _PEAK_ROTATION)
    store(state, offset + _PEAK_MOMENT, where(rotation > peak, moment, load(state, offset + _PEAK_MOMENT)))
    store(state, offset + _PEAK_ROTATION, maximum(rotation, peak))
    zero_crossing = rotation - moment * (1 / stiffness)
    store(state, offset + _ZERO_CROSSING, where(moment < 0.0, zero_crossing, load(state, offset + _ZERO_CROSSING)))


@jit_inline
def commit_state(system: FrameSystem, hinge_state: Array, bar_state: Array, displacement: Array) -> None:
    """End a step: commit the trial state at `displacement` to `hinge_state` and `bar_state`."""
    # With Newmark's velocity rule the viscous force is k·(c·e − history), and the history term has this recurrence.
    rate = 4 * system.stiffness_damping / system.dt
    for hinge in range(len(system.yield_moments)):
        offset, spring_stiffness = hinge * _HINGE_ROW_COUNT, system.members[hinge // 2, 1]
        rotation, moment = load(hinge_state, offset + _TRIAL_ROTATION), load(hinge_state, offset + _TRIAL_MOMENT)
        bending = multiply_row(system.rotation_matrix, hinge, displacement) - rotation
        store(hinge_state, offset + _HISTORY, bending * (rate / (1 + rate / 2)) - load(hinge_state, offset + _HISTORY))
        store(hinge_state, offset + _TRIAL_ROTATION, rotation * 2.0 - load(hinge_state, offset + _ROTATION))
        store(hinge_state, offset + _ROTATION, rotation)
        store(hinge_state, offset + _MOMENT, moment)
        _update_reloading_path(hinge_state, offset, rotation, moment, spring_stiffness)
        _update_reloading_path(hinge_state, offset + 1, 0.0 - rotation, 0.0 - moment, spring_stiffness)
    for bar in range(len(system.bars)):
        offset, elongation = bar * _BAR_ROW_COUNT, multiply_row(system.elongation_matrix, bar, displacement)
        store(bar_state, offset + _FORCE, _compute_bar_force(system, bar_state, bar, elongation))
        store(bar_state, offset + _ELONGATION, elongation)
        store(bar_state, offset + _BAR_HISTORY, elongation * rate - load(bar_state, offset + _BAR_HISTORY))
