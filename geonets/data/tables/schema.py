"""A model's input and target columns, and their extraction from a table."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geonets.data.tables.columns import encode_categories
from geonets.data.tables.names import find_quantity, has_same_case, normalize_name, parse_header
from geonets.data.tables.table import Table
from geonets.data.tables.units import convert_column, is_same_unit
from geonets.engineering.derived import DERIVED_INPUTS, evaluate_on_columns, get_parameter_names
from geonets.engineering.units import Array
from geonets.errors import InputError, require, suggest_closest_name
from geonets.serialization import stored_as


@stored_as(
    "schema",
    features="features",
    targets="targets",
    categories="categories",
    classification="classification",
    aliases="aliases",
    missing_codes="missing_codes",
    converts_aliases="converts_aliases",
    labels="labels",
)
@dataclass
class Schema:
    features: list[str]
    targets: list[str]
    categories: dict[str, list[str]] = field(default_factory=dict)  # levels by feature; x contains the level's index
    classification: bool = False
    aliases: dict[str, str] = field(default_factory=dict)  # the user's header for a feature or target
    missing_codes: list[str] = field(default_factory=list)  # from data.missing=
    converts_aliases: bool = True  # false for a model trained on aliased columns with no unit conversion
    labels: list[str] = field(default_factory=list)  # for three or more classes; y contains the label's index

    @property
    def outputs(self) -> list[str]:
        """The name of each prediction column: one per target or, for three or more classes, one per class."""
        return [f"{self.targets[0]} = {label}" for label in self.labels] or self.targets

    @property
    def input_headers(self) -> list[str]:
        """The header that each feature had in the training table."""
        return [self.aliases.get(name, name) for name in self.features]

    def locate_column(self, table: Table, name: str) -> str | None:
        """Return the column of `table` that matches the alias of `name`, or else `name`; None if there is none."""
        alias = self.aliases.get(name)
        column = (find_quantity(alias, table.cells) if alias else None) or find_quantity(name, table.cells)
        if column is None:
            return None
        if not (alias or has_same_case(name, column)):  # the column D is not the input d of a model that has both
            names = [*self.features, *self.targets]
            if any(has_same_case(other, column) and find_quantity(other, [column]) for other in names):
                return None
        table.require_unique_header(column)
        return column

    def build_missing_column_error(self, table: Table, name: str, extra_hint: str = "") -> InputError:
        """Return the error for a `table` that has no column for `name`. `extra_hint` ends the message."""
        expected = self.aliases.get(name, name)
        hint, expected_quantity = suggest_closest_name(expected, table.cells), parse_header(expected)[0]
        for column in table.cells:
            quantity = parse_header(column)[0]
            if quantity == expected_quantity:
                hint = f'"{column}" is another column of this model: the names differ in letter case.'
            elif quantity.replace("_eff", "") == expected_quantity.replace("_eff", ""):
                hint = f'"{column}" is another quantity: a prime marks an effective value, not a total one.'
        hints = filter(None, [hint, extra_hint, table.describe_encoding()])
        return InputError(" ".join([f'{table.source} has no column "{expected}".', *hints]))

    def _resolve_units(self, name: str, column: str) -> tuple[str, str]:
        """Return the unit of `column`, and the unit to convert it to for the feature or target `name`."""
        column_unit, model_unit = parse_header(column)[1], parse_header(name)[1]
        if normalize_name(column) == normalize_name(name):
            return model_unit, model_unit
        if (alias := self.aliases.get(name)) and find_quantity(alias, [column]):
            alias_unit = parse_header(alias)[1]
            # An alias asserts that the units agree, if one of the two names has no unit.
            is_assumed_equal = is_same_unit(column_unit, alias_unit) and not (column_unit and model_unit)
            if not self.converts_aliases or is_assumed_equal:
                return column_unit, column_unit
            return column_unit, model_unit or alias_unit
        return column_unit, model_unit

    def read_numbers(self, table: Table, name: str, column: str) -> Array:
        """Return `column` of `table` [rows] in the unit of the feature or target `name`."""
        return convert_column(table, column, *self._resolve_units(name, column), name)

    def describe_conversions(self, table: Table, names: list[str]) -> list[str]:
        """Return a message for an assumed encoding, and for each of `names` with a converted or assumed unit."""
        messages = list(filter(None, [table.describe_encoding()]))
        for name in names:
            if name not in self.categories and (column := self.locate_column(table, name)):
                column_unit, model_unit = self._resolve_units(name, column)
                if not is_same_unit(column_unit, model_unit):
                    messages.append(f'"{column}" is converted to {model_unit}.')
                elif not column_unit and (unit := parse_header(name)[1]):
                    messages.append(f'"{column}" states no unit. As {name}, it is assumed to be in {unit}.')
        return messages

    def read_inputs(self, table: Table) -> Array:
        """Return x [rows, features], NaN for missing values and unseen levels. Absent derived features are computed."""
        table = table.add_missing_codes(self.missing_codes)
        columns = {name: column for name in self.features if (column := self.locate_column(table, name)) is not None}
        _require_distinct_columns(table, columns)
        table.require_numbers([column for name, column in columns.items() if name not in self.categories])
        values = {
            name: encode_categories(table, column, self.categories[name])[0]
            if name in self.categories
            else self.read_numbers(table, name, column)
            for name, column in columns.items()
        }
        for name in [name for name in self.features if name not in columns]:
            if name not in DERIVED_INPUTS or not set(get_parameter_names(DERIVED_INPUTS[name])) <= set(values):
                raise self.build_missing_column_error(table, name)
            is_complete = np.isfinite([values[argument] for argument in get_parameter_names(DERIVED_INPUTS[name])]).all(
                axis=0
            )
            values[name] = np.full(len(table.cells), np.nan)
            complete_rows = {key: array[is_complete] for key, array in values.items()}
            values[name][is_complete] = evaluate_on_columns(name, DERIVED_INPUTS[name], complete_rows)
        return np.column_stack([values[name] for name in self.features])

    def find_unseen_levels(self, table: Table) -> dict[str, np.ndarray]:
        """Return, for each categorical feature in `table`, a mask [rows] of labels that are not among its levels."""
        table = table.add_missing_codes(self.missing_codes)
        columns = {name: column for name in self.categories if (column := self.locate_column(table, name))}
        return {name: encode_categories(table, column, self.categories[name])[1] for name, column in columns.items()}

    def mask_categories(self, x: Array) -> Array:
        """Return `x` [rows, features] with NaN in the categorical columns."""
        return np.where([name in self.categories for name in self.features], np.nan, x)

    def decode_inputs(self, x: Array) -> pd.DataFrame:
        """Return `x` [rows, features] as a DataFrame, with level indices replaced by labels."""
        frame = pd.DataFrame(x, columns=self.features)
        for name, levels in self.categories.items():
            frame[name] = frame[name].map(dict(enumerate(levels)))
        return frame

    def decode_targets(self, y: Array) -> pd.DataFrame:
        """Return `y` [rows, targets] as a DataFrame, with class indices replaced by `labels`."""
        return pd.DataFrame(np.array(self.labels)[y.astype(int)] if self.labels else y, columns=self.targets)


def _require_distinct_columns(table: Table, column_by_name: dict[str, str]) -> None:
    """Matching ignores case, so the features D and d could resolve to the same column."""
    name_by_column: dict[str, str] = {}
    for name, column in column_by_name.items():
        first = name_by_column.setdefault(column, name)
        require(first == name, f'{table.source} has one column, "{column}", for both "{first}" and "{name}". Add one.')
