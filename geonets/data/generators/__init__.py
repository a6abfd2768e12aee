"""Table generators for `geonets simulate`. Each module defines `Settings` and `generate_table`."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import pandas as pd

from geonets.data.records import PlainFileSettings
from geonets.data.tables.cards import Card

MAX_ANALYSES = 5_000_000


class ProgressBar(Protocol):
    def advance(self, steps: int = 1) -> None: ...

    def update(self, **changes: Any) -> None: ...


@dataclass
class TableSettings(PlainFileSettings):
    experiment: str = ""  # the name of a built-in simulation, or a YAML file
    kind: str = "frames"  # frames, varied_frames, oscillators or footings
    output: str | None = None  # path of the table; by default NAME.csv
    figure_format: str = "svg"  # file format of the figures: svg, pdf or png
    overwrite: bool = False  # whether existing output files may be replaced
    records: list[str] = field(default_factory=lambda: ["lake_zone"])  # files, directories or named sets
    only: str = ""  # glob pattern for record file names, such as farfield_*; separate alternatives with a vertical bar
    seed: int = 0  # the random seed
    notes: list[str] = field(default_factory=list)  # sentences for the table's card
    holds_for: str = ""  # the motions that a model of this table is valid for; cleared if `records` is overridden

    @property
    def min_motion_count(self) -> int:
        return 2

    @property
    def sidecar_suffixes(self) -> list[str]:
        """File name suffixes of the additional tables and figures, needed to validate `output` before any analysis."""
        return []


@dataclass
class SimulatedTable:
    table: pd.DataFrame
    card: Card
    sidecar_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    significant_digits: int = 6  # in the written files
