"""The structural model of a frame: members, mass, periods and strength. Units are kN, m, t and s.

The degrees of freedom (dofs) are one sway per floor, and a vertical displacement and a rotation per joint. A beam or
column is elastic between two rotational springs. Braces and the axial stiffness of columns are bars.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigvalsh
from scipy.optimize import linprog

from geonets.engineering import concrete
from geonets.engineering.units import GRAVITY, Array
from geonets.errors import require
from geonets.simulation.frame import Beam, Column, Frame, expand_by_storey
from geonets.simulation.frame_checks import VALID_RANGES, validate_frame

SPRING_STIFFNESS_RATIO = 10.0  # a hinge's elastic stiffness over its member's 6EI/L
DEFAULT_HARDENING = 0.02
RESIDUAL_STRENGTH = 0.01  # of the yield moment
_MAX_SOFTENING_RATIO = 0.4  # post-capping slope over the member's 4EI/L; above 0.5 the member snaps back
_UNLIMITED_STRENGTH = 1e15  # kN
_UNLIMITED_ROTATION = 1e6  # rad
_MIN_PERIOD_S = 0.99 * VALID_RANGES["period_s"][0]  # the margin admits a mass calibrated to the lower limit
Joint = tuple[int, int]  # floor, column line


@dataclass(frozen=True)
class Member:
    start: Joint
    end: Joint
    section: Beam | Column
    length: float
    rigidity: float  # cracked EI

    @property
    def spring_stiffness(self) -> float:
        return (SPRING_STIFFNESS_RATIO + 1) * 6 * self.rigidity / self.length

    @property
    def interior_rigidity(self) -> float:
        """EI, increased so that the interior and the springs in series have the member's sway stiffness."""
        return self.rigidity * (SPRING_STIFFNESS_RATIO + 1) / SPRING_STIFFNESS_RATIO


@dataclass(frozen=True)
class Bar:
    start: Joint
    end: Joint
    stiffness: float
    strength: float = _UNLIMITED_STRENGTH


class Backbones(NamedTuple):
    """Moment-rotation backbones of the hinges (Ibarra et al. 2005). Each field is [members, end, direction].

    The moment hardens from yield to the cap, then softens to a residual. Direction 0 is anticlockwise on the member.
    """

    yield_rotation: Array
    yield_moment: Array
    cap_rotation: Array
    cap_moment: Array
    residual_rotation: Array
    residual_moment: Array


class FrameModel:
    def __init__(self, frame: Frame) -> None:
        validate_frame(frame)
        self.frame = frame
        self.line_x = np.concatenate([[0], np.cumsum(frame.bays_m)])
        self.floor_y = np.concatenate([[0], np.cumsum(frame.storey_heights)])
        self.hardening = DEFAULT_HARDENING if frame.hardening is None else frame.hardening
        self._dofs_per_floor = 1 + 2 * len(self.line_x)
        self.dof_count = frame.storeys * self._dofs_per_floor
        self.sway_dofs = np.arange(frame.storeys) * self._dofs_per_floor + self._dofs_per_floor - 1
        self.members: list[Member] = []
        self.bars: list[Bar] = []
        self._add_elements()
        # Compatibility matrices [deformations, dofs]: two end rotations per member, one row per bar, one per storey.
        self.rotation_matrix = np.array([row for member in self.members for row in self._build_rotation_rows(member)])
        self.elongation_matrix = np.array([self._build_relative_row(bar.start, bar.end) for bar in self.bars])
        drift_rows = [self._build_relative_row((i, 0), (i + 1, 0), transverse=True) for i in range(frame.storeys)]
        self.drift_matrix = np.array(drift_rows) / -frame.storey_heights[:, None]
        self._solve_masses_and_periods()

    def _add_elements(self) -> None:
        frame, modulus = self.frame, self.frame.modulus_gpa * 1e6

        def add_member(start: Joint, end: Joint, section: Beam | Column, cracking: float) -> None:
            inertia = cracking * section.width_cm * section.depth_cm**3 / 12e8
            self.members.append(Member(start, end, section, self.compute_distance(start, end), modulus * inertia))

        sections = zip(expand_by_storey(frame.beams), expand_by_storey(frame.columns), strict=True)
        for floor, (beam, column) in enumerate(sections, 1):
            for line in range(len(self.line_x)):
                add_member((floor - 1, line), (floor, line), column, frame.column_cracking)
                axial_stiffness = modulus * column.width_cm * column.depth_cm / 1e4 / frame.storey_heights[floor - 1]
                self.bars.append(Bar((floor - 1, line), (floor, line), axial_stiffness))
                if line:
                    add_member((floor, line - 1), (floor, line), beam, frame.beam_cracking)
        for floor, brace in enumerate(expand_by_storey(frame.braces), 1):
            for bay in sorted(set(frame.braced_bays)):
                bottom, top = (bay - 1, bay) if 2 * bay <= len(self.line_x) else (bay, bay - 1)  # inclined inwards
                start, end, area = (floor - 1, bottom), (floor, top), brace.core_area_cm2 / 1e4
                stiffness = concrete.STEEL_MODULUS_KPA * area / self.compute_distance(start, end)
                self.bars.append(Bar(start, end, stiffness, 1000 * brace.yield_mpa * area))

    def get_position(self, joint: Joint) -> Array:
        return np.array([self.line_x[joint[1]], self.floor_y[joint[0]]])

    def compute_distance(self, start: Joint, end: Joint) -> float:
        return float(np.linalg.norm(self.get_position(end) - self.get_position(start)))

    def _build_joint_row(self, joint: Joint, sway: float = 0, vertical: float = 0, rotation: float = 0) -> Array:
        row = np.zeros(self.dof_count)
        floor, line = joint
        if floor:
            joint_dof = (floor - 1) * self._dofs_per_floor + 2 * line
            row[[self.sway_dofs[floor - 1], joint_dof, joint_dof + 1]] = sway, vertical, rotation
        return row

    def _build_relative_row(self, start: Joint, end: Joint, *, transverse: bool = False) -> Array:
        """Return [dofs] coefficients of the displacement of `end` relative to `start`, along or across their axis."""
        x, y = (self.get_position(end) - self.get_position(start)) / self.compute_distance(start, end)
        direction = (-y, x) if transverse else (x, y)
        return self._build_joint_row(end, *direction) - self._build_joint_row(start, *direction)

    def _build_rotation_rows(self, member: Member) -> list[Array]:
        chord = self._build_relative_row(member.start, member.end, transverse=True) / member.length
        return [self._build_joint_row(joint, rotation=1) - chord for joint in (member.start, member.end)]

    def compute_end_stiffness(self, damping_factor: float = 1.0) -> Array:
        """Return the [members, 2, 2] rotational stiffness of the member ends, with elastic hinges."""
        interior = np.array([damping_factor * member.interior_rigidity / member.length for member in self.members])
        spring = np.array([member.spring_stiffness for member in self.members])
        flexibility = np.array([[2, -1], [-1, 2]]) / 6 / interior[:, None, None] + np.eye(2) / spring[:, None, None]
        return np.linalg.inv(flexibility)

    def assemble_stiffness(self, damping_factor: float = 1.0) -> Array:
        """Return the [dofs, dofs] elastic stiffness without P-Δ. `damping_factor` scales all but the hinge springs."""
        moments = self.compute_end_stiffness(damping_factor) @ self.rotation_matrix.reshape(-1, 2, self.dof_count)
        axial = damping_factor * np.array([bar.stiffness for bar in self.bars])
        flexural = self.rotation_matrix.T @ moments.reshape(-1, self.dof_count)
        return flexural + (self.elongation_matrix.T * axial) @ self.elongation_matrix

    def assemble_p_delta(self, masses: Array) -> Array:
        """Return the [dofs, dofs] geometric stiffness to subtract for the floor `masses`, in t."""
        return (self.drift_matrix.T * _compute_storey_weights(masses) * self.frame.storey_heights) @ self.drift_matrix

    def _solve_masses_and_periods(self) -> None:
        frame, sway_block = self.frame, np.ix_(self.sway_dofs, self.sway_dofs)
        lateral_stiffness = np.linalg.inv(np.linalg.inv(self.assemble_stiffness())[sway_block])
        mass = frame.floor_mass_t
        if frame.period_s is not None:
            inertia = (2 * np.pi / frame.period_s) ** 2 * np.eye(frame.storeys)
            mass = eigvalsh(lateral_stiffness, inertia + self.assemble_p_delta(np.ones(frame.storeys))[sway_block])[0]
        self.masses = np.full(frame.storeys, mass, dtype=float)
        self._lateral_stiffness = lateral_stiffness - self.assemble_p_delta(self.masses)[sway_block]
        eigenvalues = eigvalsh(self._lateral_stiffness, np.diag(self.masses))
        require(eigenvalues[0] > 0, f'Frame "{frame.name}" buckles under its own weight. Check floor_mass_t and sizes.')
        self.periods = 2 * np.pi / np.sqrt(eigenvalues)
        require(
            self.periods[0] > _MIN_PERIOD_S,
            f'Frame "{frame.name}" has a period of {self.periods[0]:.2g} s. Check floor_mass_t, which is in tonnes.',
        )
        omega_1, omega_3 = np.sqrt(eigenvalues[[0, min(2, frame.storeys - 1)]])
        self.stiffness_damping = float(2 * frame.damping / (omega_1 + omega_3))
        self.mass_damping = float(self.stiffness_damping * omega_1 * omega_3)

    def _compute_gravity_load(self, member: Member) -> float:
        """Return the axial load in kN: 0 for a beam, and proportional to the tributary width for a column."""
        if isinstance(member.section, Beam):
            return 0.0
        floor, line = member.start
        tributary = np.convolve(self.frame.bays_m, [0.5, 0.5])[line] / self.line_x[-1]
        return float(_compute_storey_weights(self.masses)[floor] * tributary)

    @cached_property
    def yield_moments(self) -> Array:
        """[members, end, direction] yield moments; direction 0 is anticlockwise on the member."""
        frame, cover = self.frame, self.frame.cover_cm / 100
        yield_moments = np.empty((len(self.members), 2, 2))
        for index, member in enumerate(self.members):
            section, depth = member.section, member.section.depth_cm / 100
            if isinstance(section, Beam):
                top, bottom = section.top_steel_cm2, section.bottom_steel_cm2
                steel_layouts = [(bottom, 0.0, top), (top, 0.0, bottom)]  # hogging, sagging
            else:
                steel_layouts = [(section.steel_cm2 * 3 / 8, section.steel_cm2 / 4, section.steel_cm2 * 3 / 8)]
            yield_moments[index, 0] = [
                concrete.compute_moment_capacity(
                    section.width_cm / 100,
                    depth,
                    list(zip((cover, depth / 2, depth - cover), np.divide(areas, 1e4), strict=True)),
                    concrete_mpa=frame.concrete_mpa,
                    steel_mpa=frame.steel_mpa,
                    axial_kn=self._compute_gravity_load(member),
                )
                for areas in steel_layouts
            ]
        yield_moments[:, 1] = yield_moments[:, 0, ::-1]
        return yield_moments

    def compute_rotation_capacities(self, member: Member) -> tuple[float, float]:
        """Return the plastic and the post-capping rotation of the hinges of `member`, in rad."""
        frame, section = self.frame, member.section
        area_cm2 = section.width_cm * section.depth_cm
        axial_ratio = self._compute_gravity_load(member) / (area_cm2 * frame.concrete_mpa / 10)

        def get_detailing(key: str, default: float) -> float:
            values = getattr(section, key), getattr(frame, key), default
            return next(value for value in values if value is not None)

        hoop_ratio = get_detailing("hoop_ratio", concrete.DEFAULT_HOOP_RATIO)
        plastic = concrete.compute_plastic_rotation(
            axial_ratio, hoop_ratio, section.steel_cm2 / area_cm2, frame.concrete_mpa
        )
        post_capping = concrete.compute_post_capping_rotation(axial_ratio, hoop_ratio)
        return get_detailing("plastic_rotation", plastic), get_detailing("post_capping_rotation", post_capping)

    @cached_property
    def backbones(self) -> Backbones:
        """Unless `frame.hardening` is set, a softening hinge caps at 1.13 times its yield moment."""
        frame, yield_moment = self.frame, self.yield_moments
        spring = np.array([member.spring_stiffness for member in self.members])[:, None, None]
        bending = np.array([member.rigidity / member.length for member in self.members])[:, None, None]
        plastic, post_capping = np.array(list(map(self.compute_rotation_capacities, self.members))).T[:, :, None, None]
        if not frame.softening:
            plastic = np.full_like(plastic, _UNLIMITED_ROTATION)
        if frame.softening and frame.hardening is None:
            cap_moment = concrete.CAPPING_TO_YIELD_RATIO * yield_moment
        else:
            cap_moment = yield_moment + self.hardening * 6 * bending * plastic
        yield_rotation, residual_moment = yield_moment / spring, RESIDUAL_STRENGTH * yield_moment
        softening_slope = np.minimum(cap_moment / post_capping, _MAX_SOFTENING_RATIO * 4 * bending)
        cap_rotation = yield_rotation + plastic
        residual_rotation = cap_rotation + (cap_moment - residual_moment) / softening_slope
        return Backbones(yield_rotation, yield_moment, cap_rotation, cap_moment, residual_rotation, residual_moment)

    @property
    def triangular_load(self) -> Array:
        """Floor forces in proportion to mass times height, which sum to the frame's weight."""
        pattern = self.masses * self.floor_y[1:]
        return pattern / pattern.sum() * self.masses.sum() * GRAVITY

    @cached_property
    def yield_coefficient(self) -> float:
        """Cy: base shear over weight at the plastic mechanism under a triangular load, by the lower-bound theorem."""
        load = np.zeros((self.dof_count, 1))
        load[self.sway_dofs, 0] = self.triangular_load
        bounds = [(-negative, positive) for positive, negative in self.yield_moments.reshape(-1, 2)]
        for bar in self.bars:
            bounds.append((-bar.strength, bar.strength) if bar.strength < _UNLIMITED_STRENGTH else (None, None))
        equilibrium = np.hstack([self.rotation_matrix.T, self.elongation_matrix.T, -load])
        cost = np.append(np.zeros(len(bounds)), -1)
        solution = linprog(cost, A_eq=equilibrium, b_eq=np.zeros(self.dof_count), bounds=[*bounds, (0, None)])
        return float(solution.x[-1])

    @property
    def yield_drift(self) -> float:
        """The largest elastic storey drift at a base shear of Cy."""
        sway = np.linalg.solve(self._lateral_stiffness, self.triangular_load * self.yield_coefficient)
        return float((self.drift_matrix[:, self.sway_dofs] @ sway).max())


def _compute_storey_weights(masses: Array) -> Array:
    """Return the weight in kN on the columns of each storey."""
    return np.cumsum(masses[::-1])[::-1] * GRAVITY
