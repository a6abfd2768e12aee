"""Maps the names in the settings and in an experiment's card to a table's columns, and back."""

from dataclasses import replace

import numpy as np

from geonets.data.tables.cards import Card
from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.columns import find_category_levels
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.names import find_column
from geonets.data.tables.schema import Schema
from geonets.data.tables.table import Table
from geonets.engineering.derived import DERIVED_INPUTS
from geonets.errors import require, require_choice


class ColumnResolver:
    """A model's name for a column is the experiment's name if there is one, and otherwise the table's header."""

    def __init__(self, table: Table, settings: DataSettings, defaults: Card) -> None:
        self.table, self.settings, self.defaults = table, settings, defaults
        valid_names = [*defaults.features, *defaults.targets, defaults.group, *settings.features, *settings.target]
        for name in settings.columns:
            require_choice("name in data.columns:", name, filter(None, [*valid_names, *(settings.group or [])]))
        self.canonical_names = {*defaults.features, *defaults.targets, *settings.columns}
        # An alias is stored as the table's full header, which includes the unit of the training data.
        aliases = {name: find_column(alias, table.cells) or alias for name, alias in settings.columns.items()}
        self.base_schema = Schema([], [], aliases=aliases, missing_codes=settings.missing)
        self.model_names: dict[str, str] = {}  # by column
        self.derived_inputs: list[str] = []

    def _resolve_column(self, name: str) -> str:
        is_canonical = name in self.canonical_names
        column = (
            self.base_schema.locate_column(self.table, name) if is_canonical else find_column(name, self.table.cells)
        )
        if column is None:
            hint = f"Map yours with data.columns.{name}=." if is_canonical else ""
            has_offset_header = any(note.startswith("header on row") for note in self.table.notes)
            if has_offset_header or len(self.table.cells.columns) == 1:
                hint += " If the file was misread, set data.header_row= or data.separator=."
            raise self.base_schema.build_missing_column_error(self.table, name, hint.strip())
        return column

    def _register_columns(self, names: list[str]) -> list[str]:
        """Return the column for each of `names`, and record it in `model_names`."""
        name_by_column = {self._resolve_column(name): name for name in names}
        for column, name in name_by_column.items():
            self.table.require_unique_header(column)
            self.model_names[column] = name if name in self.canonical_names else column
        return list(name_by_column)

    def _resolve_excluded_columns(self) -> set[str]:
        """Excluding a duplicate header excludes every column that has it."""
        excluded = {self._resolve_column(name) for name in self.settings.exclude if not self._is_derived(name)}
        return excluded | {column for column, header in self.table.duplicate_headers.items() if header in excluded}

    def _is_derived(self, name: str) -> bool:
        return name in DERIVED_INPUTS and self.base_schema.locate_column(self.table, name) is None

    def _resolve_group_columns(self) -> list[str]:
        if self.settings.group is None:
            return []
        if names := list(filter(None, self.settings.group)):
            return self._register_columns(names)
        column = self.base_schema.locate_column(self.table, self.defaults.group) if self.defaults.group else None
        return [column] if column else []

    def create_builder(self, detect_groups: bool) -> DatasetBuilder:
        """Assign each column its initial role. `detect_groups` lets the checks look for origin columns."""
        table, settings, defaults = self.table, self.settings, self.defaults
        groups, excluded = self._resolve_group_columns(), self._resolve_excluded_columns()
        targets = self._register_columns(settings.target or defaults.targets)
        require(targets, f"Name the column to predict with data.target=. {table.source} has: {', '.join(table.cells)}.")
        requested = [name for name in settings.features or defaults.features if name not in settings.exclude]
        self.derived_inputs = [name for name in requested if self._is_derived(name)]
        inputs = self._register_columns([name for name in requested if name not in self.derived_inputs])
        inputs = [column for column in inputs if column not in excluded]
        for column in targets:
            require(column not in inputs, f'"{column}" is both a target and a feature. Remove it from data.features.')
            require(column not in excluded, f'"{column}" is the target. Remove it from data.exclude.')
        remaining = [column for column in table.cells if column not in {*targets, *groups, *inputs, *excluded}]
        has_explicit_inputs = bool(settings.features or defaults.features)
        unassigned = excluded.union(remaining) if has_explicit_inputs else excluded
        return DatasetBuilder(
            table,
            settings,
            row_indices=np.arange(len(table.cells)),
            targets=targets,
            inputs=inputs if has_explicit_inputs else remaining,
            unassigned_columns=[column for column in table.cells if column in unassigned],
            has_explicit_inputs=has_explicit_inputs,
            is_task_known=all(self.model_names[column] in defaults.targets for column in targets),
            categorical_columns={self._resolve_column(name) for name in settings.categories},
            accepted_columns={self._resolve_column(name) for name in settings.accept},
            group_columns=groups,
            detect_groups=detect_groups and settings.group is not None,
            roles=dict.fromkeys(excluded - set(groups), "not used: excluded"),
        )

    def create_schema(self, builder: DatasetBuilder) -> Schema:
        """Return the model's schema. `builder` must have passed the checks."""
        columns = {self.model_names.get(column, column): column for column in builder.inputs}
        numeric_inputs = set(builder.numeric_inputs)
        categorical = {name: column for name, column in columns.items() if column not in numeric_inputs}
        return replace(
            self.base_schema,
            features=[*columns, *self.derived_inputs],
            targets=[self.model_names[column] for column in builder.targets],
            categories={name: find_category_levels(builder.table, column) for name, column in categorical.items()},
            classification=builder.classes is not None,
            labels=builder.class_labels,
        )
