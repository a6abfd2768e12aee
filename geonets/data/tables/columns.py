"""Infers a column's type, and encodes categorical and binary columns."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from geonets.data.tables.names import normalize_label
from geonets.data.tables.numbers import NOT_APPLICABLE_MARKERS, parse_number_candidates
from geonets.data.tables.table import CellError, Table
from geonets.engineering.units import Array
from geonets.errors import InputError

MAX_LEVELS = 50
MIN_CLASS_ROWS = 5
_TRUE_LABELS = ("yes", "y", "true", "t", "1", "1.0", "1,0", "si", "sí", "ja", "oui", "wahr", "vrai", "verdadero")
_FALSE_LABELS = ("no", "n", "false", "f", "0", "0.0", "0,0", "nein", "non", "falsch", "faux", "falso")
BOOLEAN_LABELS = dict.fromkeys(_TRUE_LABELS, 1) | dict.fromkeys(_FALSE_LABELS, 0)
_NUMBER_WITH_UNIT = re.compile(r"[+-]?\d+([.,]\d+)? ?([^\d\s.,+/:-]\S*)")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_SAMPLE_SIZE = 2000
_MAX_REPORTED_LABELS = 20
_MIN_DISTINCT_NUMBERS = 8
# In a categorical input these cells may mean "none". They are missing values for a model that lacks the level.
_EMPTY_LEVEL = "(empty)"
_LEVEL_BY_MARKER = dict.fromkeys(NOT_APPLICABLE_MARKERS, "N/A") | {"": _EMPTY_LEVEL}
_MIN_EMPTY_FRACTION = 0.2  # of the rows, for empty cells to be a level


def is_numeric(table: Table, column: str) -> bool:
    """Return whether most cells of `column`, or most of many distinct cells, are numbers. The rest are then errors."""
    if not table.has_parse_errors(column):
        return True
    counts = _count_sampled_labels(table, column)
    numbers = [label for label in counts if parse_number_candidates(label) or _SPREADSHEET_ERROR.fullmatch(label)]
    is_mostly_numbers = 2 * sum(counts[label] for label in numbers) >= counts.total()
    return is_mostly_numbers or len(numbers) >= max(_MIN_DISTINCT_NUMBERS, len(counts) / 2)


def find_unit_in_cells(table: Table, column: str) -> str | None:
    """Return the unit that most cells of the text `column` contain, as in `35 kPa`, or None."""
    labels = _count_sampled_labels(table, column)
    matches = [_NUMBER_WITH_UNIT.fullmatch(label) for label in labels if not parse_number_candidates(label)]
    units = Counter(match[2] for match in matches if match)
    return next((unit for unit, count in units.most_common(1) if count > max(5, len(labels) / 2)), None)


def _count_sampled_labels(table: Table, column: str) -> Counter[str]:
    cells = table.cells[[column]].iloc[:: len(table.cells) // _SAMPLE_SIZE + 1]
    sample = Table(table.source, cells, table.decimal_mark, missing_codes=table.missing_codes)
    return Counter(filter(None, sample.get_labels(column)))


def factorize_labels(table: Table, column: str) -> np.ndarray:
    """Return codes [rows] from 0 for the normalized labels of `column`, and -1 where missing."""
    codes, labels = pd.factorize(np.array(table.get_labels(column), dtype=object))
    normalized_codes = pd.factorize(np.array([normalize_label(label) for label in labels], dtype=object))[0]
    return np.append(normalized_codes, -1)[codes]


def find_category_levels(table: Table, column: str) -> list[str]:
    """Return the first spelling of each level of `column`, in alphabetical order."""
    counts = Counter(table.get_labels(column, _LEVEL_BY_MARKER))
    if counts[_EMPTY_LEVEL] < _MIN_EMPTY_FRACTION * counts.total():
        del counts[_EMPTY_LEVEL]
    levels = {normalize_label(label): label for label in reversed(counts) if label is not None}
    return [levels[key] for key in sorted(levels)]


def encode_categories(table: Table, column: str, levels: list[str]) -> tuple[Array, np.ndarray]:
    """Return each cell's index into `levels` or NaN [rows], and a mask [rows] of labels that are not in `levels`."""
    index_by_key = {normalize_label(level): index for index, level in enumerate(levels)}
    level_by_marker = {marker: level for marker, level in _LEVEL_BY_MARKER.items() if level in levels}
    codes, labels = pd.factorize(np.array(table.get_labels(column, level_by_marker), dtype=object))
    keys = map(normalize_label, labels)
    label_indices = [index_by_key.get(key, index_by_key.get(key.removesuffix(".0"), np.nan)) for key in keys]
    indices = np.array([*label_indices, np.nan], dtype=float)[codes]
    return indices, np.isnan(indices) & (codes >= 0)


def encode_known_categories(table: Table, column: str, levels: list[str]) -> Array:
    """Return each cell's index into `levels` [rows], NaN where missing. Raise for any other label."""
    indices, is_unseen = encode_categories(table, column, levels)
    if is_unseen.any():
        row = int(is_unseen.argmax())
        label = table.get_labels(column)[row]
        hint = f"It knows {', '.join(levels)}. {table.describe_encoding()}".strip()
        raise InputError(f'{table.format_cell_location(column, row)}: the model never saw "{label}". {hint}')
    return indices


def encode_binary_labels(table: Table, column: str, class_by_key: dict[str, int], extra_hint: str) -> Array:
    """Return 1, 0 or NaN [rows]. Raise, ending with `extra_hint`, for a normalized label not in `class_by_key`."""
    labels = pd.Series(table.get_labels(column), dtype=object)
    keys = labels.map(normalize_label, na_action="ignore")
    errors = [
        CellError(column, np.flatnonzero(labels == label), f'"{label}" is neither class')
        for label in labels[keys.notna() & ~keys.isin(class_by_key)].unique()[:_MAX_REPORTED_LABELS]
    ]
    if errors:
        raise InputError(f"{table.format_errors(errors)} Correct it, or list it in data.missing={extra_hint}.")
    return keys.map(class_by_key).to_numpy(dtype=float)
