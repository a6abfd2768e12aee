"""Parses model inputs from the command line, such as `row.length=20` or `fixed.length_ft=60`."""

from collections.abc import Mapping

import pandas as pd

from geonets.data.tables.names import find_column, find_quantity, parse_header
from geonets.data.tables.schema import Schema
from geonets.data.tables.table import Table
from geonets.errors import InputError, suggest_closest_name


def build_cli_row(values: Mapping[str, str]) -> Table:
    """Return a one-row table of `values`, which maps headers to cell text."""
    decimal_mark = None if any("," in text for text in values.values()) else "."
    return Table("The typed row", pd.DataFrame([values], index=[1], dtype=object), decimal_mark)


def resolve_cli_input(schema: Schema, prefix: str, key: str) -> tuple[str, str]:
    """Return the feature that the argument `PREFIX.KEY=` names, and a header with the unit of its value.

    A `key` with no unit, such as `length` for `length (m)`, has the unit of the matching column.
    """
    inputs = {name: name for name in schema.features}
    inputs |= {alias: name for name, alias in schema.aliases.items() if name in schema.features}
    has_unit = bool(parse_header(key)[1])
    header = find_quantity(key, inputs) if has_unit else find_column(key, inputs)
    if header is None:
        raise InputError(f"{prefix}.{key}= is not an input of this model. {suggest_closest_name(key, inputs)}")
    return inputs[header], key if has_unit else header
