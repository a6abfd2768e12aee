"""Validation and cleaning between reading a table and splitting it.

A check either modifies the `DatasetBuilder` and appends a message, or raises `InputError` with every invalid cell and
the setting that resolves the error. To add a check, append its function to `CHECKS`.
"""

from collections.abc import Callable

from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.checks.groups import assign_groups
from geonets.data.tables.checks.input_columns import (
    detect_category_codes,
    drop_counter_columns,
    drop_unusable_columns,
    validate_formula_cells,
    validate_level_counts,
    validate_numeric_cells,
)
from geonets.data.tables.checks.leaks import validate_no_leaks
from geonets.data.tables.checks.outliers import validate_no_outliers
from geonets.data.tables.checks.summary_rows import drop_summary_rows
from geonets.data.tables.checks.target import infer_task

CHECKS: list[Callable[[DatasetBuilder], None]] = [
    validate_formula_cells,
    drop_summary_rows,
    infer_task,
    assign_groups,
    drop_unusable_columns,
    detect_category_codes,
    validate_numeric_cells,
    validate_level_counts,
    drop_counter_columns,
    validate_no_outliers,
    validate_no_leaks,
]
