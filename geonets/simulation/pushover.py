"""Static pushover of a frame under a triangular load, with P-Δ and roof displacement control."""

import numpy as np
import pandas as pd

from geonets.engineering.units import Array
from geonets.simulation import frame_forces
from geonets.simulation.batching import allocate_vectors, jit_kernel
from geonets.simulation.frame_forces import FrameSystem, commit_state, iterate_equilibrium, multiply_row
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import COLLAPSE_DRIFT
from geonets.simulation.simd import absolute, any_lane, broadcast, load, maximum, store

STEP_COUNT = 500  # up to a roof drift of `COLLAPSE_DRIFT`
# Without inertia the iteration converges slowly, so it needs a tighter tolerance than the response history.
_TOLERANCE = 1e-8
_MAX_ITERATIONS = 5000


def run_pushover(model: FrameModel) -> pd.DataFrame:
    """Return one row per step: `roof_drift`, `base_shear` over weight, and the largest storey `drift`.

    The curve ends when a storey drift reaches `COLLAPSE_DRIFT`, the base shear reaches zero, or at snap-back.
    """
    load_vector = np.zeros(model.dof_count)
    load_vector[model.sway_dofs] = model.triangular_load
    elastic_shape = np.linalg.solve(model.assemble_stiffness() - model.assemble_p_delta(model.masses), load_vector)
    roof_drifts = np.linspace(0, COLLAPSE_DRIFT, STEP_COUNT + 1)
    system = frame_forces.build_frame_system(model, np.inf)
    shears, drifts = _impose_roof_sways(system, model.triangular_load, elastic_shape, roof_drifts * model.floor_y[-1])
    return pd.DataFrame({"roof_drift": roof_drifts[: len(shears)], "base_shear": shears, "drift": drifts})


@jit_kernel
def _impose_roof_sways(
    system: FrameSystem, load_pattern: Array, elastic_shape: Array, roof_sways: Array
) -> tuple[Array, Array]:
    """Return the factor on `load_pattern` and the largest drift at each roof sway. All lanes are identical."""
    dof_count, storeys, roof_dof = len(system.inverse_pivots), len(system.sway_dofs), system.sway_dofs[-1]
    displacement, last_displacement = allocate_vectors(dof_count), allocate_vectors(dof_count)
    floor_loads, force, max_drift = allocate_vectors(storeys), allocate_vectors(dof_count), allocate_vectors(1)
    hinge_state, bar_state = frame_forces.create_initial_state(system)
    load_factors, drifts = np.zeros(len(roof_sways)), np.zeros(len(roof_sways))
    for step in range(1, len(roof_sways)):
        frame_forces.extrapolate_displacement(displacement, last_displacement)
        load_factor, has_converged = load_factors[step - 1], False
        for _ in range(_MAX_ITERATIONS):
            for floor in range(storeys):
                store(floor_loads, floor, broadcast(load_factor * load_pattern[floor]))
            change = iterate_equilibrium(system, hinge_state, bar_state, floor_loads, displacement, force)
            has_converged = any_lane(change < _TOLERANCE)
            load_increment = (roof_sways[step] - displacement[roof_dof, 0]) / elastic_shape[roof_dof]
            for dof in range(dof_count):
                store(displacement, dof, load(displacement, dof) + load_increment * elastic_shape[dof])
            load_factor += load_increment
            if has_converged:
                break
        commit_state(system, hinge_state, bar_state, displacement)
        drift = broadcast(0.0)
        for floor in range(storeys):
            drift = maximum(drift, absolute(multiply_row(system.drift_matrix, floor, displacement)))
        store(max_drift, 0, drift)
        if not has_converged or load_factor <= 0 or max_drift[0, 0] > COLLAPSE_DRIFT:
            return load_factors[:step], drifts[:step]
        load_factors[step], drifts[step] = load_factor, max_drift[0, 0]
    return load_factors, drifts
