"""Input definition of a planar reinforced concrete frame. Sections are listed from the ground up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from geonets.engineering.units import Array


@dataclass(kw_only=True)
class Detailing:
    """Hinge backbone parameters. Precedence: the section's value, the frame's value, Haselton's equations."""

    hoop_ratio: float | None = None  # area of the hoop legs over (spacing × width); by default 0.0075
    plastic_rotation: float | None = None  # rad, from yield to peak moment; by default Haselton's equation
    post_capping_rotation: float | None = None  # rad, from peak to zero moment; by default Haselton's equation


@dataclass
class Beam(Detailing):
    storeys: int  # number of storeys with this section
    width_cm: float  # out-of-plane dimension
    depth_cm: float  # in-plane dimension
    top_steel_cm2: float  # area of the top bars
    bottom_steel_cm2: float  # area of the bottom bars

    @property
    def steel_cm2(self) -> float:
        return self.top_steel_cm2 + self.bottom_steel_cm2


@dataclass
class Column(Detailing):
    storeys: int  # number of storeys with this section
    width_cm: float  # out-of-plane dimension
    depth_cm: float  # in-plane dimension
    steel_cm2: float  # total area of the bars


@dataclass
class Brace:
    """One buckling-restrained diagonal in each braced bay."""

    storeys: int  # number of storeys with this brace
    core_area_cm2: float  # area of the yielding core
    yield_mpa: float = 250.0  # yield stress of the core


@dataclass
class Frame(Detailing):
    name: str  # the frame's name in the results
    beams: list[Beam]  # sections, from the ground up
    columns: list[Column]  # sections, from the ground up
    braces: list[Brace] = field(default_factory=list)  # braces, from the ground up
    braced_bays: list[int] = field(default_factory=list)  # 1-based indices of the braced bays
    bays_m: list[float] = field(default_factory=lambda: [7.0, 7.0, 7.0])  # the span of each bay
    storey_height_m: list[float] = field(default_factory=lambda: [3.5])  # one value for all storeys, or one per storey
    period_s: float | None = None  # T1, instead of `floor_mass_t`: the mass is calibrated to it
    floor_mass_t: list[float] | None = None  # one value for all floors, or one per floor
    concrete_mpa: float = 25.0  # compressive strength of the concrete, f'c
    steel_mpa: float = 420.0  # yield stress of the bars
    modulus_gpa: float = 22.0  # elastic modulus of the concrete
    beam_cracking: float = 0.5  # cracked over gross inertia
    column_cracking: float = 0.7  # cracked over gross inertia
    cover_cm: float = 5.0  # concrete cover, to the centre of the bars
    softening: bool = True  # whether hinges lose strength beyond `plastic_rotation`
    # Post-yield stiffness ratio; by default softening hinges cap at 1.13 My, and other hinges and braces use 0.02.
    hardening: float | None = None
    damping: float = 0.05  # a fraction of critical, in modes 1 and 3

    @property
    def storeys(self) -> int:
        return sum(column.storeys for column in self.columns)

    @property
    def storey_heights(self) -> Array:
        return np.full(self.storeys, self.storey_height_m, dtype=float)


def expand_by_storey(sections: Sequence[Any]) -> list[Any]:
    """Return one entry of `sections` per storey, from the ground up."""
    return [section for section in sections for _ in range(section.storeys)]
