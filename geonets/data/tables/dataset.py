"""A checked table as numeric arrays."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from geonets.data.tables.cards import Card
from geonets.data.tables.schema import Schema
from geonets.engineering.units import Array


@dataclass
class Dataset:
    schema: Schema
    x: Array  # [rows, features]
    y: Array  # [rows, targets], NaN where a row lacks one of several targets
    rows: np.ndarray  # index among the table's data rows, from 0
    groups: np.ndarray  # no split separates rows with the same id. Rows with identical inputs share an id.
    group_columns: list[str] = field(default_factory=list)
    block_inputs: list[str] = field(default_factory=list)  # the inputs whose shared values define inferred groups
    is_grid: bool = False  # the rows cross their inputs, or their blocks and the other inputs, in a designed grid
    design_factor: str | None = None  # without groups, an input with a few chosen values, which can be held out
    card: Card = field(default_factory=Card)
    source: str = ""
    sha256: str = ""
    notes: list[str] = field(default_factory=list)  # on how the file was parsed
    check_messages: list[str] = field(default_factory=list)  # the checks' messages, one sentence each
    roles: dict[str, str] = field(default_factory=dict)  # how each column is used
    other_targets: list[str] = field(default_factory=list)  # the card's targets that data.target= omits
    collapses: Dataset | None = None  # one row per analysis, with y = 1 for a collapse, if the table counts collapses
    frame: pd.DataFrame | None = None  # the DataFrame that a Python caller passed

    @property
    def classes(self) -> Array | None:
        return self.y[:, 0] if self.schema.classification else None

    @property
    def has_groups(self) -> bool:
        """Whether a column or inferred blocks define groups, which then are larger than sets of replicates."""
        return bool(self.group_columns or self.block_inputs)

    @property
    def summary(self) -> str:
        names = ", ".join(f'"{column}"' for column in [*self.group_columns, *self.block_inputs])
        groups = f" in {len(set(self.groups))} groups by {names}" if names else ""
        notes = f" ({'; '.join(self.notes)})" if self.notes else ""
        return f"{self.source}: {len(self.x):,} rows{groups}{notes}."

    def take(self, indices: np.ndarray) -> Dataset:
        """Return the rows at `indices`, without `collapses` and `frame`."""
        x, y, rows, groups = (values[indices] for values in (self.x, self.y, self.rows, self.groups))
        return replace(self, x=x, y=y, rows=rows, groups=groups, collapses=None, frame=None)


def hash_rows(x: Array, y: Array) -> pd.Series:
    """Return a hash of each row of `x` [rows, features] and `y` [rows, targets]."""
    return pd.util.hash_pandas_object(pd.DataFrame(np.hstack([x, y])), index=False)
