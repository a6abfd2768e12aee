"""Drops uninformative columns and row counters, detects category codes, and rejects cells that cannot be parsed."""

import numpy as np

from geonets.data.tables.checks import headers
from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.checks.leaks import compute_rank_correlation
from geonets.data.tables.columns import MAX_LEVELS, find_category_levels, find_unit_in_cells, is_numeric
from geonets.data.tables.numbers import UNCALCULATED_FORMULA
from geonets.data.tables.reading import UNNAMED_PREFIX
from geonets.data.tables.table import CellError, Table
from geonets.engineering.units import Array
from geonets.errors import InputError, require

_MIN_COUNTER_FRACTION = 0.9  # of a counter's values that are distinct and consecutive
_MIN_SAME_CLASS_FRACTION = 0.5  # of adjacent rows, when sorted by a target that has classes
_MIN_RESTART_FRACTION = 0.5  # of the class boundaries
_MAX_CORRELATION_Z_SCORE = 3.0  # between a row number and the target
_MIN_CODES, _MAX_CODES = 3, 20  # two codes give the same fit as a number and as a category
_MIN_ROWS_PER_CODE = 3  # on average
_MAX_CODE_RATIO = 2  # of the largest code to the number of codes


def validate_formula_cells(builder: DatasetBuilder) -> None:
    """Raise for formulas with no stored value, which later checks would treat as constant or missing."""
    table, errors = builder.table, []
    for column in [*builder.targets, *builder.inputs, *builder.group_columns]:
        if table.has_parse_errors(column) and (mask := table.cells[column] == UNCALCULATED_FORMULA).any():
            errors.append(CellError(column, np.flatnonzero(mask), "a formula has no stored value"))
    if errors:
        hint = _format_exclude_hint(builder, [error.column for error in errors])
        raise InputError(f"{table.format_errors(errors)} Open the workbook in a spreadsheet program and save it{hint}.")


def validate_numeric_cells(builder: DatasetBuilder) -> None:
    """Raise for inputs with duplicate headers or units in their cells, and for invalid cells in numeric columns."""
    table = builder.table
    for column in builder.inputs:
        header = table.duplicate_headers.get(column, column)
        table.require_unique_header(column, _format_exclude_hint(builder, [header]))
        is_text = column not in builder.categorical_columns and not is_numeric(table, column)
        if is_text and (unit := find_unit_in_cells(table, column)):
            raise InputError(
                f'{table.source}, column "{column}": the cells contain the unit "{unit}". Move it to the header'
                f"{_format_exclude_hint(builder, [column])}."
            )
    invalid_columns = [column for column in builder.numeric_columns if table.has_parse_errors(column)]
    table.require_numbers(invalid_columns, _format_exclude_hint(builder, invalid_columns))


def _format_exclude_hint(builder: DatasetBuilder, columns: list[str]) -> str:
    inputs = [column for column in columns if column in builder.inputs]
    return f", or exclude unneeded columns with {builder.format_setting('exclude', inputs)}" if inputs else ""


def drop_unusable_columns(builder: DatasetBuilder) -> None:
    """Drop constant, unnamed and comment columns from `builder.inputs`."""
    for column in builder.droppable_inputs:
        if _is_constant(builder.table, column):
            builder.drop_column(column, "constant or empty")
        elif column.startswith(UNNAMED_PREFIX):
            builder.drop_column(column, "it has no name")
        elif headers.is_comment(column):
            builder.drop_column(column, "remarks")


def _is_constant(table: Table, column: str) -> bool:
    if table.has_parse_errors(column):
        return len(find_category_levels(table, column)) < 2
    values = table.coerce_numbers(column)
    return not np.fmin.reduce(values) < np.fmax.reduce(values)


def detect_category_codes(builder: DatasetBuilder) -> None:
    """Treat numeric inputs as categorical if their pandas dtype is `category`, or their header names a category."""
    if builder.has_explicit_inputs and not builder.settings.features:
        return  # a card defines the inputs
    for column in builder.numeric_inputs:
        if column not in builder.accepted_columns and _contains_codes(builder.table, column):
            builder.categorical_columns.add(column)
            setting = builder.format_setting("accept", [column])
            builder.messages.append(f'"{column}" contains the codes of a category. If it is a quantity, add {setting}.')


def _contains_codes(table: Table, column: str) -> bool:
    if table.cells[column].dtype == "category":
        return True
    is_nominal = headers.is_nominal(column)
    if not (is_nominal or (headers.is_category(column) and not headers.is_quantity(column))):
        return False
    values = table.get_distinct_numbers(column)
    max_count = min(_MAX_CODES, len(table.cells) / _MIN_ROWS_PER_CODE)
    if not _MIN_CODES <= len(values) <= max_count or (values != values.round()).any():
        return False
    is_enumeration = values[0] >= 0 and values[-1] <= _MAX_CODE_RATIO * len(values)
    return is_enumeration or (is_nominal and not headers.is_quantity(column))


def validate_level_counts(builder: DatasetBuilder) -> None:
    """Raise for a categorical input with more than `MAX_LEVELS` levels."""
    numeric_inputs = set(builder.numeric_inputs)
    for column in [name for name in builder.inputs if name not in numeric_inputs]:
        level_count = len(find_category_levels(builder.table, column))
        hint = f"Exclude it with {builder.format_setting('exclude', [column])}"
        if not builder.has_explicit_inputs:  # a listed input remains an input when it is also the group
            hint += f", or group by it with {builder.format_setting('group', [column])}"
        require(
            level_count <= MAX_LEVELS,
            f'{builder.table.source}, column "{column}" has {level_count} categories, over the limit of {MAX_LEVELS}. '
            f"{hint}.",
        )


def drop_counter_columns(builder: DatasetBuilder) -> None:
    """Drop row numbers, which leak the target of a sorted table. Keep consecutive quantities such as depth or year."""
    candidates = set(builder.numeric_inputs) - builder.accepted_columns
    for column in [name for name in builder.droppable_inputs if name in candidates]:
        values = builder.table.coerce_numbers(column)
        present = values[~np.isnan(values)]
        if (present != present.round()).any():
            continue
        if headers.is_serial_number(column):
            builder.drop_column(column, "row number")
        elif headers.is_quantity(column):
            continue
        elif any(_is_per_class_counter(values, target) for target in builder.get_target_values().values()):
            builder.drop_column(column, "a counter that restarts with the target")
            builder.messages.append(f'"{column}" is a counter that restarts with each class, so it is not an input.')
        elif len(np.unique(present)) >= _MIN_COUNTER_FRACTION * max(len(present), np.ptp(present) + 1):
            _require_uncorrelated(builder, column, values)
            builder.drop_column(column, "row number")


def _is_per_class_counter(values: Array, target: Array) -> bool:
    """Return whether `values` increase by 1 per row within each class of `target`, and restart between classes."""
    order = np.argsort(target, kind="stable")
    is_same_class = np.diff(target[order]) == 0
    if is_same_class.mean() < _MIN_SAME_CLASS_FRACTION or is_same_class.all():
        return False
    steps = np.diff(values[order])
    is_consecutive = (steps[is_same_class] == 1).mean() >= _MIN_COUNTER_FRACTION
    return bool(is_consecutive and (steps[~is_same_class] < 0).mean() > _MIN_RESTART_FRACTION)


def _require_uncorrelated(builder: DatasetBuilder, column: str, values: Array) -> None:
    """Raise if a counter correlates with a target: only the user knows whether it is a quantity or the sort order."""
    for name, target in builder.get_target_values().items():
        if abs(compute_rank_correlation(values, target)) * np.sqrt(len(values)) > _MAX_CORRELATION_Z_SCORE:
            raise InputError(
                f'{builder.table.source}: "{column}" looks like a row number, and "{name}" correlates with it. '
                f"If it is a row number, add {builder.format_setting('exclude', [column])}; "
                f"if it is a quantity, add {builder.format_setting('accept', [column])}."
            )
