"""The mutable state that the checks read and modify."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from geonets.data.tables.columns import is_numeric
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.names import find_shortest_name, format_list_setting
from geonets.data.tables.table import Table
from geonets.engineering.units import Array


@dataclass
class DatasetBuilder:
    """A table and the role of each column. Column names are the table's headers, not the model's names."""

    table: Table
    settings: DataSettings
    row_indices: np.ndarray  # of the remaining rows, in the original table
    targets: list[str]
    inputs: list[str]
    unassigned_columns: list[str]  # neither inputs nor targets, but candidates for grouping
    has_explicit_inputs: bool  # listed by the user or an experiment, so no check may drop one
    is_task_known: bool  # an experiment's target never contains class codes
    categorical_columns: set[str]  # from data.categories=
    accepted_columns: set[str]  # from data.accept=
    group_columns: list[str]
    detect_groups: bool
    group_ids: list[np.ndarray] = field(default_factory=list)  # rows with equal ids in any array are never split
    classes: Array | None = None  # 1, 0 or NaN for a binary target; otherwise the index into `class_labels`
    class_labels: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)  # the reason for each unused column
    messages: list[str] = field(default_factory=list)  # the changes that the checks made

    @property
    def droppable_inputs(self) -> list[str]:
        if self.has_explicit_inputs:
            return []
        return [name for name in self.inputs if name not in self.categorical_columns]

    @property
    def numeric_inputs(self) -> list[str]:
        return [name for name in self.inputs if name not in self.categorical_columns and is_numeric(self.table, name)]

    @property
    def numeric_columns(self) -> list[str]:
        """The numeric inputs, then the regression targets."""
        return self.numeric_inputs + (self.targets if self.classes is None else [])

    @property
    def has_target(self) -> np.ndarray:
        """Boolean mask [rows]. Rows with no target are dropped after the checks."""
        return np.logical_or.reduce([~np.isnan(values) for values in self.get_target_values().values()])

    def get_target_values(self) -> dict[str, Array]:
        """Return the values [rows] of each target column, NaN where missing or invalid."""
        if self.classes is not None:
            return {self.targets[0]: self.classes}
        return {name: self.table.coerce_numbers(name) for name in self.targets}

    def drop_column(self, column: str, reason: str) -> None:
        """Remove `column` from the inputs and record `reason` as its role."""
        self.roles[column] = f"not used: {reason}"
        if column in self.inputs:
            self.inputs.remove(column)

    def format_setting(self, key: str, columns: Iterable[str]) -> str:
        """Return the argument `data.KEY=[…]` with `columns` appended to the setting's current value."""
        current = getattr(self.settings, key) or []
        names = [find_shortest_name(column, list(self.table.cells)) for column in columns]
        return format_list_setting(f"data.{key}", dict.fromkeys([*current, *names]))
