"""Random frames, sized by the portal method for a base shear."""

from dataclasses import dataclass, replace

import numpy as np

from geonets.engineering.units import GRAVITY
from geonets.simulation.frame import Beam, Brace, Column, Frame

WEAK_COLUMN_PROBABILITY = 0.15
_BRACE_YIELD_MPA = 250.0
_SIZE_INCREMENT_CM = 5
_BEAM_ASPECT_RATIO, _MIN_BEAM_WIDTH_M = 2.4, 0.2
_MIN_BEAM_STEEL_RATIO, _MAX_COLUMN_STEEL_RATIO = 0.005, 0.035
_BEAM_LEVER_ARM, _COLUMN_LEVER_ARM = 0.82, 0.4  # moment capacity over (steel force × section depth)


@dataclass
class DesignParameters:
    """Inputs of the member sizing."""

    span_m: float
    heights_m: list[float]  # per storey
    base_shear: float  # over the weight
    brace_fraction: float  # of the storey shear
    steel_ratio: float  # of a beam's top bars
    bottom_to_top_steel: float  # area ratio in a beam
    column_to_beam_depth: float
    column_overstrength: float  # strength over the moment demand
    beam_overstrength: float = 1.0
    min_column_side_m: float = 0.35
    storeys_per_section: int = 3
    max_axial_ratio: float = 0.3  # column load over (area × f'c)
    max_span_to_depth: float = 15.0  # of a beam
    min_column_steel_ratio: float = 0.01
    shear_exponent: float = 1.0  # applied to storey shear over base shear; below 1, upper storeys are stronger


def sample_regular_frame(name: str, storeys: int, braced: bool, rng: np.random.Generator) -> Frame:
    """Return a code-conforming frame with uniform storeys and strong columns."""
    bays, span, height = int(rng.integers(2 + braced, 5)), rng.uniform(5, 8), rng.uniform(3, 4)
    frame = Frame(name, [], [], bays_m=[round(span, 1)] * bays, storey_height_m=[round(height, 1)])
    frame.floor_mass_t = [round(bays * span * rng.uniform(1.8, 6), 1)]
    design = DesignParameters(
        span,
        [height] * storeys,
        base_shear=rng.uniform(0.12, 0.42),
        brace_fraction=rng.uniform(0.55, 0.8) if braced else 0.0,
        steel_ratio=rng.uniform(0.008, 0.018),
        bottom_to_top_steel=rng.uniform(0.55, 0.9),
        column_to_beam_depth=rng.uniform(0.85, 1.3),
        column_overstrength=rng.uniform(1.3, 2.0),
    )
    return _size_members(frame, design)


def sample_varied_frame(name: str, storeys: int, braced: bool, rng: np.random.Generator) -> Frame:
    """Return a frame with widely varying strength and confinement, and nonuniform storey heights and masses."""

    def sample_log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    bays, span = int(rng.integers(2 + braced, 5)), round(rng.uniform(4.5, 9), 1)
    heights = rng.uniform(2.8, 4.2) * rng.uniform(0.95, 1.05, storeys)
    heights[0] *= max(rng.uniform(0.8, 1.5), 1)  # most frames have a taller ground storey
    masses = bays * span * sample_log_uniform(1.8, 12) * rng.uniform(0.85, 1.15, storeys)
    masses[-1] *= rng.uniform(0.6, 1)
    concrete_mpa = rng.uniform(20, 42)
    frame = Frame(
        name,
        [],
        [],
        bays_m=[span] * bays,
        storey_height_m=heights.round(2).tolist(),
        floor_mass_t=masses.round(1).tolist(),
        concrete_mpa=concrete_mpa,
        modulus_gpa=4.55 * concrete_mpa**0.5,
        beam_cracking=rng.uniform(0.25, 0.55),
        column_cracking=rng.uniform(0.35, 0.75),
        hoop_ratio=sample_log_uniform(0.003, 0.015),
        damping=rng.uniform(0.04, 0.06),
    )
    design = DesignParameters(
        span,
        heights.tolist(),
        base_shear=sample_log_uniform(0.1, 0.45) if braced else sample_log_uniform(0.04, 0.45),
        brace_fraction=rng.uniform(0.5, 0.85) if braced else 0.0,
        steel_ratio=rng.uniform(0.005, 0.02),
        bottom_to_top_steel=rng.uniform(0.5, 0.95),
        column_to_beam_depth=rng.uniform(0.7, 1.2),
        column_overstrength=sample_log_uniform(0.7, 2.0),
        storeys_per_section=int(rng.integers(1, 6)),
        max_axial_ratio=rng.uniform(0.12, 0.4),
        max_span_to_depth=rng.uniform(12, 20),
        min_column_steel_ratio=rng.uniform(0.006, 0.012),
        shear_exponent=rng.uniform(0.2, 0.7),
    )
    if rng.random() < WEAK_COLUMN_PROBABILITY:  # pre-capacity-design frames: slender columns and deep beams
        design.beam_overstrength, design.column_overstrength = rng.uniform(1.2, 2.0), rng.uniform(0.7, 1)
        design.column_to_beam_depth, design.min_column_side_m = rng.uniform(0.5, 0.75), 0.3
        design.max_axial_ratio = rng.uniform(0.2, 0.4)
    return _size_members(frame, design)


def _round_up_to_cm(size_m: float) -> float:
    return float(np.ceil(size_m * (100 / _SIZE_INCREMENT_CM)) * _SIZE_INCREMENT_CM)


def _size_members(frame: Frame, design: DesignParameters) -> Frame:
    """Return a copy of `frame` with sections. Forces are in kN and moments in kN·m."""
    storeys, bays, span = len(design.heights_m), len(frame.bays_m), design.span_m
    weights, steel_kpa = np.full(storeys, frame.floor_mass_t, dtype=float) * GRAVITY, 1000 * frame.steel_mpa
    forces = weights * np.cumsum(design.heights_m)
    frame = replace(frame, beams=[], columns=[], braces=[], braced_bays=[1, bays] if design.brace_fraction else [])
    for storey in range(0, storeys, design.storeys_per_section):
        storey_count, height = min(design.storeys_per_section, storeys - storey), design.heights_m[storey]
        shear = design.base_shear * weights.sum() * (forces[storey:].sum() / forces.sum()) ** design.shear_exponent
        brace_shear = design.brace_fraction * shear
        moment = (shear - brace_shear) * height / (2 * bays)  # at a beam end: the mean of hogging and sagging

        hogging = 1.6 * design.beam_overstrength * moment / (1 + design.bottom_to_top_steel)
        flexural_depth = (2.2 * hogging / (0.75 * design.steel_ratio * steel_kpa)) ** (1 / 3)
        depth = max(flexural_depth, span / design.max_span_to_depth)
        depth_cm, width_cm = _round_up_to_cm(depth), _round_up_to_cm(max(depth / _BEAM_ASPECT_RATIO, _MIN_BEAM_WIDTH_M))
        flexural_steel = 1e6 * hogging / (_BEAM_LEVER_ARM * depth_cm * steel_kpa)
        top_steel = max(flexural_steel, _MIN_BEAM_STEEL_RATIO * width_cm * depth_cm)
        bottom_steel = top_steel * design.bottom_to_top_steel
        frame.beams.append(Beam(storey_count, width_cm, depth_cm, round(top_steel, 1), round(bottom_steel, 1)))

        axial_load = weights[storey:].sum() / bays + brace_shear * height * (storeys - storey) / (4 * span)
        axial_side = np.sqrt(axial_load / (1000 * design.max_axial_ratio * frame.concrete_mpa))
        side_cm = _round_up_to_cm(max(axial_side, design.column_to_beam_depth * depth, design.min_column_side_m))
        flexural_steel = 1e6 * design.column_overstrength * moment / (_COLUMN_LEVER_ARM * side_cm * steel_kpa)
        area_cm2 = side_cm**2
        steel = np.clip(flexural_steel, design.min_column_steel_ratio * area_cm2, _MAX_COLUMN_STEEL_RATIO * area_cm2)
        frame.columns.append(Column(storey_count, side_cm, side_cm, round(float(steel), 1)))

        if design.brace_fraction:
            force = brace_shear / 2 * np.hypot(span, height) / span
            frame.braces.append(Brace(storey_count, round(float(10 * force / _BRACE_YIELD_MPA), 1), _BRACE_YIELD_MPA))
    return frame
