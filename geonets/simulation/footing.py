"""A rigid structure rocking on Winkler springs, with uplift and gradual yielding.

Forces are normalised by the weight V and lengths by the width B. Each spring is an Iwan model: parallel compression-
only elastic-perfectly-plastic elements that yield in sequence. The last elements keep their plastic deformation, which
rounds the soil surface. The first recover it during uplift, as sand refills a gap, which prevents pinched loops.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from geonets.engineering.units import GRAVITY, Array, require_above
from geonets.simulation.batching import ProgressCallback, allocate_vectors, jit_inline, jit_kernel, run_in_blocks
from geonets.simulation.motion import Motion
from geonets.simulation.simd import LANES, Vector, absolute, broadcast, load, maximum, minimum, store, where
from geonets.simulation.spectra import CEIL_TOLERANCE, validate_damping

SPRING_COUNT = 32
ELEMENT_STRENGTHS = (0.02, 0.05, 0.10, 0.20, 0.33, 0.30)  # fractions of the ultimate pressure
ELEMENT_YIELD_RATIOS = (1 / 243, 1 / 81, 1 / 27, 1 / 9, 1 / 3, 1.0)  # fractions of the ultimate settlement
RECOVERING_ELEMENT_COUNT = 4  # these recover at most to the original ground level
GYRATION_RATIO = 0.3  # radius of gyration about the centre of mass, over its height
MAX_TIME_STEP_S = 0.002
FREE_VIBRATION_S = 5.0
_MAX_OMEGA_DT = 0.5  # of the vertical mode; central differences are unstable above 2
_BISECTION_ITERATIONS = 50
_ELEMENT_COUNT = len(ELEMENT_STRENGTHS)
_INITIAL_STIFFNESS = sum(force / ratio for force, ratio in zip(ELEMENT_STRENGTHS, ELEMENT_YIELD_RATIOS, strict=True))


@dataclass
class Site:
    width_m: float = 4.0  # footing width in the direction of shaking
    ultimate_settlement: float = 0.05  # settlement at bearing capacity, over the width
    damping: float = 0.02  # radiation damping ratio of the small-strain modes


@dataclass(frozen=True)
class RockingResponse:
    ned: Array
    """∫M dθ over V·B. All float fields are NaN where the structure overturned."""
    peak_rotation_rad: Array
    settlement_m: Array
    """For benchmarks only, and written to no table: it is about 6% of the settlement measured in physical tests."""
    overturned: np.ndarray
    energy_error: Array
    """Residual of the energy balance over the input energy."""


def compute_footing_constants(contact_ratio: ArrayLike, slenderness: ArrayLike, site: Site) -> Array:
    """Return [6, analyses]: spring strength, h/B, mass, vertical dashpot, rotational inertia, rotational dashpot."""
    validate_damping(site.damping)
    require_above("width_m and ultimate_settlement", [site.width_m, site.ultimate_settlement])
    ratio, height = np.broadcast_arrays(
        require_above("contact_ratio", contact_ratio, 1), require_above("slenderness", slenderness)
    )
    mass = np.full(ratio.shape, site.width_m / GRAVITY)
    inertia = mass * height**2 * (1 + GYRATION_RATIO**2)
    stiffness = ratio * _INITIAL_STIFFNESS / site.ultimate_settlement
    dashpots = 2 * site.damping * np.sqrt([stiffness * mass, stiffness / 12 * inertia])
    return np.stack([ratio / SPRING_COUNT, height, mass, dashpots[0], inertia, dashpots[1]]).reshape(6, -1)


def prepare_record(motion: Motion, max_time_step_s: float) -> tuple[Array, float]:
    """Return the interpolated acceleration in g, zero-padded by `FREE_VIBRATION_S`, and its time step in s."""
    substeps = int(np.ceil(motion.dt / max_time_step_s - CEIL_TOLERANCE))
    dt = motion.dt / substeps
    return np.pad(motion.sample_from_rest(substeps), (0, round(FREE_VIBRATION_S / dt))), dt


def compute_rocking_response(
    motions: Sequence[Motion],
    record_index: ArrayLike,
    scale: ArrayLike,
    contact_ratio: ArrayLike,
    slenderness: ArrayLike,
    site: Site | None = None,
    on_progress: ProgressCallback | None = None,
) -> RockingResponse:
    """Return [analyses] responses, where analysis i uses `motions[record_index[i]]` times `scale[i]`.

    `record_index`, `scale`, `contact_ratio` (A/Ac) and `slenderness` (h/B) are broadcast and flattened.
    """
    site = site or Site()
    indices, scales, ratio, height = map(np.ravel, np.broadcast_arrays(record_index, scale, contact_ratio, slenderness))
    constants = compute_footing_constants(ratio, height, site)
    vertical_omega = np.sqrt(ratio.max() * _INITIAL_STIFFNESS / site.ultimate_settlement * GRAVITY / site.width_m)
    records = [prepare_record(motion, min(MAX_TIME_STEP_S, _MAX_OMEGA_DT / vertical_omega)) for motion in motions]

    def solve_block(ground: Array, step_counts: np.ndarray, dt: float, block: np.ndarray) -> Array:
        block_constants = np.ascontiguousarray(constants[:, block])
        return _integrate_response(ground, step_counts.astype(float), dt, block_constants, site.ultimate_settlement)

    outputs = run_in_blocks(solve_block, records, indices, scales.astype(float), on_progress)
    overturned = ~(outputs[1] < 0.5 / height)  # the centre of mass has passed the toe
    ned, rotation, settlement, energy_error = np.where(overturned, np.nan, outputs)
    return RockingResponse(ned, rotation, settlement * site.width_m, overturned, energy_error)


def compute_static_moments(contact_ratio: float, rotation_rad: ArrayLike, site: Site | None = None) -> Array:
    """Return M/(V·B) at each step of the quasi-static history `rotation_rad`, for A/Ac = `contact_ratio`."""
    strength = float(require_above("contact_ratio", contact_ratio, 1)) / SPRING_COUNT
    rotations = np.asarray(rotation_rad, dtype=float)
    return _impose_rotations(rotations, strength, (site or Site()).ultimate_settlement)[:, 0]


@jit_inline
def _compute_reaction(
    plastic_state: Array, settlement: Vector, rotation: Vector, ultimate_settlement: float, commit: bool
) -> tuple[Vector, Vector, Vector]:
    """Return force, moment and plastic work increment of unit-strength springs.

    `plastic_state` is [springs × elements, LANES] plastic deformations, and is updated if `commit` is true.
    """
    force = moment = plastic_work = broadcast(0.0)
    for spring in range(SPRING_COUNT):
        lever_arm = (spring + 0.5) / SPRING_COUNT - 0.5
        deformation, pressure, spring_work = settlement + rotation * lever_arm, broadcast(0.0), broadcast(0.0)
        for element in range(_ELEMENT_COUNT):
            yield_deformation = ELEMENT_YIELD_RATIOS[element] * ultimate_settlement
            row = spring * _ELEMENT_COUNT + element
            plastic = maximum(deformation - yield_deformation, load(plastic_state, row))
            spring_work = spring_work + (plastic - load(plastic_state, row)) * ELEMENT_STRENGTHS[element]
            pressure = pressure + maximum(deformation - plastic, 0.0) * (ELEMENT_STRENGTHS[element] / yield_deformation)
            if commit:
                recovers = element < RECOVERING_ELEMENT_COUNT
                store(plastic_state, row, minimum(plastic, maximum(deformation, 0.0)) if recovers else plastic)
        force, moment, plastic_work = force + pressure, moment + pressure * lever_arm, plastic_work + spring_work
    return force, moment, plastic_work


@jit_inline
def _compute_strain_energy(
    plastic_state: Array, settlement: Vector, rotation: Vector, ultimate_settlement: float
) -> Vector:
    """Return the elastic energy of unit-strength springs."""
    energy = broadcast(0.0)
    for spring in range(SPRING_COUNT):
        deformation = settlement + rotation * ((spring + 0.5) / SPRING_COUNT - 0.5)
        for element in range(_ELEMENT_COUNT):
            yield_deformation = ELEMENT_YIELD_RATIOS[element] * ultimate_settlement
            plastic = load(plastic_state, spring * _ELEMENT_COUNT + element)
            elastic = minimum(maximum(deformation - plastic, 0.0), yield_deformation)
            energy = energy + elastic * elastic * (0.5 * ELEMENT_STRENGTHS[element] / yield_deformation)
    return energy


@jit_inline
def _solve_settlement(plastic_state: Array, rotation: Vector, strength: Vector, ultimate_settlement: float) -> Vector:
    """Return the settlement at vertical equilibrium, by bisection."""
    low, high = broadcast(-1.0), broadcast(1.0)
    for _ in range(_BISECTION_ITERATIONS):
        middle = (low + high) * 0.5
        force = _compute_reaction(plastic_state, middle, rotation, ultimate_settlement, False)[0] * strength
        low, high = where(force > 1.0, low, middle), where(force > 1.0, middle, high)
    return low


@jit_kernel
def _impose_rotations(rotations: Array, strength: float, ultimate_settlement: float) -> Array:
    plastic_state, moments = allocate_vectors(SPRING_COUNT * _ELEMENT_COUNT), np.empty((len(rotations), LANES))
    for step in range(len(rotations)):
        rotation = broadcast(rotations[step])
        settlement = _solve_settlement(plastic_state, rotation, broadcast(strength), ultimate_settlement)
        moment = _compute_reaction(plastic_state, settlement, rotation, ultimate_settlement, True)[1]
        store(moments, step, moment * strength)
    return moments


@jit_kernel
def _integrate_response(
    ground: Array, step_counts: Array, dt: float, constants: Array, ultimate_settlement: float
) -> Array:
    """Return [4, LANES] by central differences: NED, peak rotation, settlement and energy error.

    `dz` and `dtheta` are the increments of settlement and rotation in one step.
    """
    strength, height = load(constants, 0), load(constants, 1)
    mass, z_dashpot = load(constants, 2) * dt**-2.0, load(constants, 3) * (0.5 / dt)
    inertia, theta_dashpot = load(constants, 4) * dt**-2.0, load(constants, 5) * (0.5 / dt)
    z_gain, theta_gain = 1.0 / (mass + z_dashpot), 1.0 / (inertia + theta_dashpot)
    plastic_state = allocate_vectors(SPRING_COUNT * _ELEMENT_COUNT)
    rotation = dz = dtheta = ned = peak_rotation = broadcast(0.0)
    input_energy = damping_energy = plastic_energy = kinetic_energy = broadcast(0.0)
    settlement = initial_settlement = _solve_settlement(plastic_state, rotation, strength, ultimate_settlement)
    _compute_reaction(plastic_state, settlement, rotation, ultimate_settlement, True)
    initial_strain_energy = _compute_strain_energy(plastic_state, settlement, rotation, ultimate_settlement)
    for step in range(len(ground)):
        force, moment, plastic_work = _compute_reaction(plastic_state, settlement, rotation, ultimate_settlement, True)
        plastic_energy = plastic_energy + plastic_work
        seismic_moment = 0.0 - height * load(ground, step)
        active = where((load(step_counts, 0) > step) & (peak_rotation * height < 0.5), 1.0, 0.0)
        next_dz = ((mass - z_dashpot) * dz + 1.0 - force * strength) * z_gain * active
        net_moment = (inertia - theta_dashpot) * dtheta + seismic_moment + height * rotation - moment * strength
        next_dtheta = net_moment * theta_gain * active
        dz_sum, dtheta_sum = dz + next_dz, dtheta + next_dtheta
        ned = ned + moment * strength * dtheta_sum * 0.5
        input_energy = input_energy + seismic_moment * dtheta_sum * 0.5
        damping_energy = damping_energy + (z_dashpot * dz_sum * dz_sum + theta_dashpot * dtheta_sum * dtheta_sum) * 0.5
        dz, dtheta = next_dz, next_dtheta
        settlement, rotation = settlement + dz, rotation + dtheta
        peak_rotation = maximum(peak_rotation, absolute(rotation))
        # An inactive lane keeps the kinetic energy of its last active step.
        current_kinetic_energy = (mass * dz * dz + inertia * dtheta * dtheta) * 0.5
        kinetic_energy = where(active > 0.5, current_kinetic_energy, kinetic_energy)
    input_energy = input_energy + (settlement - initial_settlement) + height * rotation * rotation * 0.5
    strain_energy = _compute_strain_energy(plastic_state, settlement, rotation, ultimate_settlement)
    total_energy = kinetic_energy + damping_energy + (plastic_energy + strain_energy - initial_strain_energy) * strength
    outputs = np.empty((4, LANES))
    store(outputs, 0, ned)
    store(outputs, 1, peak_rotation)
    store(outputs, 2, settlement - initial_settlement)
    store(outputs, 3, absolute(total_energy / input_energy - 1.0))
    return outputs
