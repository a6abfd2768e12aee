"""OpenSeesPy models of the simulated structures: the accuracy reference and speed baseline for the solvers."""

import os
import tempfile
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import openseespy.opensees as ops

from geonets.engineering.units import GRAVITY, Array
from geonets.simulation import Motion, footing
from geonets.simulation.frame_forces import TOLERANCE
from geonets.simulation.frame_model import FrameModel, Joint
from geonets.simulation.frame_solver import COLLAPSE_DRIFT, FREE_VIBRATION_PERIODS

ops.logFile(os.devnull, "-noEcho")


def _apply_ground_motion(ground: Array, dt: float, system: str = "ProfileSPD") -> None:
    ops.timeSeries("Path", 9, "-dt", dt, "-values", *ground.tolist())
    ops.pattern("UniformExcitation", 9, 1, "-accel", 9)
    _configure_transient_analysis(system)


def _configure_transient_analysis(system: str) -> None:
    ops.wipeAnalysis()
    ops.constraints("Transformation")
    ops.numberer("RCM")
    ops.system(system)
    ops.test("NormDispIncr", TOLERANCE, 100)
    ops.algorithm("Newton")
    ops.integrator("Newmark", 0.5, 0.25)
    ops.analysis("Transient")


def analyse_oscillator(
    motion: Motion, period: float, cy: float, scale: float, substeps: int = 1
) -> tuple[float, float]:
    """Return the ductility and normalised hysteretic energy at 5% damping. `period` is in s."""
    omega, ground, dt = 2 * np.pi / period, motion.sample_from_rest(), motion.dt / substeps
    ops.wipe()
    ops.model("basic", "-ndm", 1, "-ndf", 1)
    ops.node(1, 0.0)
    ops.node(2, 0.0, "-mass", 1.0)
    ops.fix(1, 1)
    ops.uniaxialMaterial("ElasticPP", 1, omega**2, 1.0)  # lengths are in yield displacements
    ops.element("zeroLength", 1, 1, 2, "-mat", 1, "-dir", 1)
    ops.rayleigh(2 * 0.05 * omega, 0.0, 0.0, 0.0)
    _apply_ground_motion(ground * scale / cy * omega**2, motion.dt)
    history = np.zeros(((len(ground) - 1) * substeps + 1, 2))
    for step in range(1, len(history)):
        ops.analyze(1, dt)
        history[step] = ops.nodeDisp(2, 1), ops.basicForce(1)[0] / omega**2
    displacement, force = history.T
    return float(np.abs(displacement).max()), float(np.trapezoid(force, displacement) - force[-1] ** 2 / 2)


def build_frame(model: FrameModel) -> list[int]:
    """Build the frame, apply gravity, and return one node tag per floor, starting with the ground."""
    frame, tags = model.frame, count(10_000)
    hardening, modulus = model.hardening, frame.modulus_gpa * 1e6
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.geomTransf("Linear", 1)
    ops.geomTransf("PDelta", 2)

    def get_tag(joint: Joint) -> int:
        return 100 * joint[0] + joint[1] + 1

    floor_nodes = [get_tag((floor, 0)) for floor in range(frame.storeys + 1)]
    leaning_line = len(model.line_x)
    for floor, floor_node in enumerate(floor_nodes):
        for line in range(leaning_line + 1):
            tag = get_tag((floor, line))
            ops.node(tag, *model.get_position((floor, line % leaning_line)).tolist())
            if floor == 0:
                ops.fix(tag, 1, 1, 1)
            elif line == leaning_line:
                ops.equalDOF(floor_node, tag, 1)
        if floor:
            ops.mass(floor_node, model.masses[floor - 1], 0.0, 0.0)
            ops.element(
                "elasticBeamColumn", next(tags), get_tag((floor - 1, leaning_line)), tag, 1e3, modulus, 1e-12, 2
            )
    # [members, end, direction, point, (rotation, moment)]
    backbone_points = np.stack(model.backbones, axis=-1).reshape(-1, 2, 2, 3, 2)
    for member, member_points in zip(model.members, backbone_points[..., ::-1], strict=True):
        end_nodes = []
        for joint, (positive, negative) in zip((member.start, member.end), member_points, strict=True):
            end_nodes.append(tag := next(tags))
            ops.node(tag, *model.get_position(joint).tolist())
            backbone = [*positive.ravel().tolist(), *(-negative).ravel().tolist()]
            ops.uniaxialMaterial("Hysteretic", tag, *backbone, 1.0, 1.0, 0.0, 0.0, 0.0)
            ops.element("zeroLength", tag, tag, get_tag(joint), "-mat", tag, "-dir", 6)
            if joint[0] == 0:
                ops.fix(tag, 1, 1, 0)
            else:
                ops.equalDOF(get_tag(joint), tag, 1, 2)
        is_beam = member.start[0] == member.end[0]  # axially rigid beams model the floor diaphragm
        area = 1e3 if is_beam else member.section.width_cm * member.section.depth_cm / 1e4
        ops.element("elasticBeamColumn", next(tags), *end_nodes, area, modulus, member.interior_rigidity / modulus, 1)
    for bar in model.bars:
        if bar.start[1] != bar.end[1]:
            tag = next(tags)
            axial_rigidity = bar.stiffness * model.compute_distance(bar.start, bar.end)
            ops.uniaxialMaterial("Steel01", tag, bar.strength, axial_rigidity, hardening)
            ops.element("Truss", tag, get_tag(bar.start), get_tag(bar.end), 1.0, tag, "-doRayleigh", 1)
    ops.timeSeries("Constant", 1)
    ops.pattern("Plain", 1, 1)
    for floor in range(1, frame.storeys + 1):
        ops.load(get_tag((floor, leaning_line)), 0.0, -model.masses[floor - 1] * GRAVITY, 0.0)
    ops.constraints("Transformation")
    ops.numberer("RCM")
    ops.system("BandGeneral")
    ops.test("NormDispIncr", 1e-9, 50)
    ops.algorithm("Newton")
    ops.integrator("LoadControl", 1.0)
    ops.analysis("Static")
    ops.analyze(1)
    ops.loadConst("-time", 0.0)
    return floor_nodes


@dataclass
class FramePeaks:
    storey_drifts: Array
    residual_drifts: Array
    floor_accelerations_g: Array
    elapsed_s: float  # of the attempt that converged

    @property
    def drift(self) -> float:
        return float(self.storey_drifts.max())


def analyse_frame(model: FrameModel, motion: Motion, scale: float) -> FramePeaks | None:
    """Return the peak responses to `scale` times `motion`, or None if no algorithm converged.

    Newton's method can cycle at a hysteresis corner. OpenSees does not recover cleanly from a failed step, so
    the analysis restarts with a more robust algorithm.
    """
    free_steps = round(FREE_VIBRATION_PERIODS * model.periods[0] / motion.dt)
    ground = np.pad(motion.sample_from_rest() * scale * GRAVITY, (0, free_steps))
    for algorithm in ("Newton", "NewtonLineSearch", "KrylovNewton"):
        start = time.perf_counter()
        floor_nodes = build_frame(model)
        ops.rayleigh(model.mass_damping, 0.0, model.stiffness_damping, 0.0)
        _apply_ground_motion(ground, motion.dt)
        ops.algorithm(algorithm)
        with tempfile.TemporaryDirectory() as directory:
            for name in ("disp", "accel"):
                path = f"{directory}/{name}"
                ops.recorder("Node", "-file", path, "-precision", 9, "-node", *floor_nodes, "-dof", 1, name)
            failed = ops.analyze(len(ground) - 1, motion.dt)
            ops.wipe()
            if not failed:
                drifts = np.diff(np.loadtxt(f"{directory}/disp")) / model.frame.storey_heights
                accelerations = np.loadtxt(f"{directory}/accel")[:, 1:] + ground[1:, None]
                residuals = np.abs(drifts[-(free_steps // 2) :].mean(axis=0))
                peaks = np.abs(drifts).max(axis=0), residuals, np.abs(accelerations).max(axis=0) / GRAVITY
                return FramePeaks(*peaks, time.perf_counter() - start)
    return None


def run_pushover(model: FrameModel, steps: int, *, p_delta: bool = True) -> Array:
    """Return base shear over weight at `steps` + 1 roof drifts from 0 to 10%, up to the first non-convergence."""
    floor_nodes = build_frame(model)
    if not p_delta:
        ops.remove("loadPattern", 1)
    ops.timeSeries("Linear", 2)
    ops.pattern("Plain", 2, 2)
    pattern = model.masses * model.floor_y[1:]
    for tag, fraction in zip(floor_nodes[1:], pattern / pattern.sum(), strict=True):
        ops.load(tag, fraction * model.masses.sum() * GRAVITY, 0.0, 0.0)
    ops.test("NormDispIncr", 1e-8, 200)
    ops.integrator("DisplacementControl", floor_nodes[-1], 1, COLLAPSE_DRIFT * model.floor_y[-1] / steps)
    shears = [0.0]
    while len(shears) <= steps and ops.analyze(1) == 0:
        shears.append(ops.getLoadFactor(2))
    return np.array(shears)


def compute_footing_ned(
    motion: Motion, scale: float, contact_ratio: float, slenderness: float, site: footing.Site, substeps: int = 1
) -> float:
    """Return NED, or NaN on non-convergence. The springs are fibres of one section, the fastest form in OpenSees."""
    constants = footing.compute_footing_constants(contact_ratio, slenderness, site)
    strength, height, mass, vertical_dashpot, inertia, rotational_dashpot = constants[:, 0]
    ground, dt = footing.prepare_record(motion, footing.MAX_TIME_STEP_S / substeps)
    ops.wipe()
    ops.model("basic", "-ndm", 2, "-ndf", 3)
    ops.node(1, 0.0, 0.0)
    ops.node(2, 0.0, 0.0, "-mass", mass, 0.0, inertia)
    ops.fix(1, 1, 1, 1)
    ops.fix(2, 0, 1, 0)
    tags = range(1, len(footing.ELEMENT_STRENGTHS) + 1)
    for tag, fraction, yield_ratio in zip(tags, footing.ELEMENT_STRENGTHS, footing.ELEMENT_YIELD_RATIOS, strict=True):
        damage_flag = ["damage"] * (tag > footing.RECOVERING_ELEMENT_COUNT)
        stiffness = fraction / (yield_ratio * site.ultimate_settlement)
        ops.uniaxialMaterial("ElasticPPGap", tag, stiffness, -fraction, -1e-14, 0.0, *damage_flag)
    ops.section("Fiber", 1)
    for spring in range(footing.SPRING_COUNT):
        for tag in tags:
            ops.fiber((spring + 0.5) / footing.SPRING_COUNT - 0.5, 0.0, strength, tag)
    ops.element("zeroLengthSection", 1, 1, 2, 1, "-doRayleigh", 0)
    ops.uniaxialMaterial("Elastic", 11, 0.0, vertical_dashpot)
    ops.uniaxialMaterial("Elastic", 12, -height, rotational_dashpot)  # P-Δ
    ops.element("zeroLength", 2, 1, 2, "-mat", 11, 12, "-dir", 1, 6)
    # Gravity is ramped: a step load would overshoot and cause plastic settlement before the record starts.
    ops.timeSeries("Path", 1, "-time", 0.0, 15.0, 30.0, "-values", 0.0, 1.0, 1.0)
    ops.pattern("Plain", 1, 1)
    ops.load(2, -1.0, 0.0, 0.0)
    ops.timeSeries("Path", 2, "-dt", dt, "-values", *(-height * scale * ground).tolist())
    _configure_transient_analysis("FullGeneral")
    ops.test("NormDispIncr", 1e-11, 100)
    ops.integrator("Newmark", 1.5, 1.0)  # high numerical damping, to reach static equilibrium
    ops.analyze(400, 0.05)
    ops.loadConst("-time", 0.0)
    ops.pattern("Plain", 2, 2)
    ops.load(2, 0.0, 0.0, 1.0)
    ops.integrator("Newmark", 0.5, 0.25)
    with tempfile.TemporaryDirectory() as directory:
        rotation_path, force_path = Path(directory, "rotation.txt"), Path(directory, "force.txt")
        ops.recorder("Node", "-file", str(rotation_path), "-precision", 10, "-node", 2, "-dof", 3, "disp")
        ops.recorder("Element", "-file", str(force_path), "-precision", 10, "-ele", 1, "force")
        failed = ops.analyze(len(ground) - 1, dt)
        ops.wipe()
        return np.nan if failed else float(np.trapezoid(np.loadtxt(force_path)[:, -1], np.loadtxt(rotation_path)))
