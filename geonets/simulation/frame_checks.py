"""Validation of frame definitions. An out-of-range value is usually in the wrong unit."""

from typing import Any

import numpy as np

from geonets.errors import require
from geonets.simulation.frame import Beam, Column, Frame, expand_by_storey

MAX_STOREYS = 60
MAX_BAYS = 12
# Minimum, maximum and unit of each key. The ranges are much wider than those of real buildings.
VALID_RANGES = {
    "storeys": (1, MAX_STOREYS, "a count"),
    "bays_m": (1, 25, "in m"),
    "storey_height_m": (1, 15, "in m"),
    "floor_mass_t": (0.1, 10_000, "in tonnes"),
    "period_s": (0.03, 15, "in s"),
    "width_cm": (5, 300, "in cm"),
    "depth_cm": (5, 300, "in cm"),
    "cover_cm": (0.5, 15, "in cm"),
    "steel_cm2": (0.1, 5000, "in cm²"),
    "top_steel_cm2": (0.1, 5000, "in cm²"),
    "bottom_steel_cm2": (0.1, 5000, "in cm²"),
    "core_area_cm2": (0.1, 1000, "in cm²"),
    "concrete_mpa": (5, 150, "in MPa"),
    "steel_mpa": (150, 1200, "in MPa"),
    "yield_mpa": (70, 1200, "in MPa"),
    "modulus_gpa": (5, 80, "in GPa"),
    "beam_cracking": (0.05, 2, "a fraction of the gross inertia"),
    "column_cracking": (0.05, 2, "a fraction of the gross inertia"),
    "hoop_ratio": (0, 0.04, "a fraction"),
    "plastic_rotation": (0.001, 0.3, "in rad"),
    "post_capping_rotation": (0.001, 0.5, "in rad"),
    "hardening": (0, 0.9, "a fraction"),
    "damping": (0, 0.9, "a fraction of critical (5% is 0.05)"),
}
MIN_STEEL_RATIO, MAX_STEEL_RATIO = 0.001, 0.10  # design codes allow at most 0.08


def validate_frame(frame: Frame) -> None:
    """Raise `InputError` if a value, a section or the layout of `frame` is invalid."""
    location = f'Frame "{frame.name}"'
    has_period, has_mass = frame.period_s is not None, frame.floor_mass_t is not None
    require(has_period != has_mass, f"{location}: set exactly one of period_s and floor_mass_t.")
    _validate_ranges(frame, location)
    for key in ("beams", "columns", "braces"):
        for number, section in enumerate(getattr(frame, key), 1):
            _validate_ranges(section, f"{location}, {key} entry {number}")
            if key != "braces":
                _validate_section(section, frame, f"{location}, {key} entry {number}")
    _validate_layout(frame, location)


def _validate_ranges(definition: Any, location: str) -> None:
    for key, values in vars(definition).items():
        if key in VALID_RANGES and values is not None:
            low, high, unit = VALID_RANGES[key]
            for value in np.atleast_1d(values):
                require(low <= value <= high, f"{location}: {key} is {value:g}, expected {low:g} to {high:g}, {unit}.")


def _validate_section(section: Beam | Column, frame: Frame, location: str) -> None:
    require(
        section.depth_cm > 2 * frame.cover_cm,
        f"{location}: depth_cm={section.depth_cm:g} must exceed twice cover_cm={frame.cover_cm:g}. Sizes are in cm.",
    )
    steel_ratio = section.steel_cm2 / (section.width_cm * section.depth_cm)
    require(
        MIN_STEEL_RATIO <= steel_ratio <= MAX_STEEL_RATIO,
        f"{location}: {section.steel_cm2:g} cm² of steel is {100 * steel_ratio:.3g}% of "
        f"{section.width_cm:g} × {section.depth_cm:g} cm, expected {MIN_STEEL_RATIO:.1%} to {MAX_STEEL_RATIO:.0%}. "
        "Sizes are in cm, and steel in cm².",
    )


def _validate_layout(frame: Frame, location: str) -> None:
    storey_count, bay_count = frame.storeys, len(frame.bays_m)
    require(
        1 <= storey_count <= MAX_STOREYS and 1 <= bay_count <= MAX_BAYS,
        f"{location}: expected 1 to {MAX_STOREYS} storeys and 1 to {MAX_BAYS} bays, "
        f"got {storey_count} and {bay_count}.",
    )
    beams, braces = expand_by_storey(frame.beams), expand_by_storey(frame.braces)
    require(
        len(beams) == storey_count and len(braces) <= storey_count,
        f"{location}: columns cover {storey_count} storeys, beams {len(beams)} and braces {len(braces)}. "
        "Correct `storeys`.",
    )
    for key in ("storey_height_m", "floor_mass_t"):
        value_count = np.size(getattr(frame, key))
        require(
            value_count in (1, storey_count),
            f"{location}: {key} lists {value_count} values, expected 1, or {storey_count} from the ground up.",
        )
    require(
        bool(frame.braces) == bool(frame.braced_bays) and set(frame.braced_bays) <= set(range(1, bay_count + 1)),
        f"{location}: set both braces and braced_bays (1 to {bay_count}), or neither. "
        f"Got braced_bays={frame.braced_bays}.",
    )
    for beam, column, height in zip(beams, expand_by_storey(frame.columns), frame.storey_heights, strict=True):
        require(
            beam.depth_cm < 100 * height and column.depth_cm < 100 * min(frame.bays_m),
            f"{location}: the beam's depth_cm={beam.depth_cm:g} must be less than the storey height ({height:g} m), "
            f"and the column's depth_cm={column.depth_cm:g} less than the shortest bay ({min(frame.bays_m):g} m).",
        )
