"""A table's raw cells, and the error messages that locate invalid ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from geonets.data.tables.names import format_list_setting, normalize_label
from geonets.data.tables.numbers import UNCALCULATED_FORMULA, is_missing, parse_number_candidates, parse_numbers
from geonets.engineering.units import Array
from geonets.errors import InputError, require

ASSUMED_ENCODING = "Windows-1252"  # in `Table.notes`, for text that is not Unicode and has no data.encoding=
_MAX_LISTED_ERRORS = 5
_MAX_LISTED_ROWS = 5  # per error
_MAX_SUGGESTED_CODES = 10  # for data.missing=
_ENCODING_SAMPLE_ROWS = 200


@dataclass
class CellError:
    column: str
    row_indices: np.ndarray  # from 0
    reason: str


@dataclass
class Table:
    """`cells` is indexed by spreadsheet row number."""

    source: str
    cells: pd.DataFrame
    decimal_mark: str | None = "."
    notes: list[str] = field(default_factory=list)
    missing_codes: list[str] = field(default_factory=list)  # from data.missing=
    duplicate_headers: dict[str, str] = field(default_factory=dict)  # column name to its non-unique original header
    has_row_numbers: bool = False  # true for a file, where a gap in the index is an empty row
    _parse_cache: dict[str, tuple[Array, dict[Any, str]]] = field(default_factory=dict, init=False, repr=False)

    def describe_encoding(self) -> str:
        """Return a warning if the text's encoding was assumed, and otherwise ""."""
        if ASSUMED_ENCODING not in self.notes:
            return ""
        texts = map(str, chain(self.cells, self.cells.head(_ENCODING_SAMPLE_ROWS).to_numpy().flat))
        example = next((f', which gives "{format_cell(text)[:40]}"' for text in texts if not text.isascii()), "")
        return f"The file is read as {ASSUMED_ENCODING}{example}. If that is wrong, set data.encoding=, such as gbk."

    def take(self, row_indices: np.ndarray) -> Table:
        return replace(self, cells=self.cells.iloc[row_indices])

    def add_missing_codes(self, codes: list[str]) -> Table:
        """Return a table that also treats `codes` as missing values."""
        if set(codes) <= set(self.missing_codes):
            return self
        return replace(self, missing_codes=[*self.missing_codes, *codes])

    def format_cell_location(self, column: str, row_index: int) -> str:
        """Return the file, row number and column of a cell, for an error message."""
        return f'{self.source}, row {self.cells.index[row_index]}, column "{column}"'

    def format_rows(self, row_indices: np.ndarray) -> str:
        """Return the first few row numbers at `row_indices`, and a count of the others."""
        rows = ", ".join(map(str, self.cells.index[row_indices[:_MAX_LISTED_ROWS]]))
        if len(row_indices) > _MAX_LISTED_ROWS:
            rows += f" and {len(row_indices) - _MAX_LISTED_ROWS:,} more"
        return f"{'row' if len(row_indices) == 1 else 'rows'} {rows}"

    def format_errors(self, errors: Sequence[CellError]) -> str:
        """Return one sentence with a few `errors`, from as many columns as possible, and a count of the rest."""
        rank_in_column = pd.Series(0, [error.column for error in errors]).groupby(level=0).cumcount().to_numpy()
        order = np.argsort(rank_in_column, kind="stable")
        listed = [errors[index] for index in sorted(order[:_MAX_LISTED_ERRORS])]
        parts = [f'{self.format_rows(error.row_indices)}, column "{error.column}": {error.reason}' for error in listed]
        if unlisted_count := sum(len(errors[index].row_indices) for index in order[_MAX_LISTED_ERRORS:]):
            parts.append(f"and {unlisted_count:,} more {'cell' if unlisted_count == 1 else 'cells'}")
        return f"{self.source}, {'; '.join(parts)}."

    def require_unique_header(self, column: str, extra_hint: str = "") -> None:
        """Raise if `column` shares its header with another column. `extra_hint` ends the message."""
        header = self.duplicate_headers.get(column)
        require(header is None, f'{self.source} has two columns named "{header}". Rename one{extra_hint}.')

    def coerce_numbers(self, column: str) -> Array:
        """Return `column` as floats [rows], NaN where a cell is missing or invalid."""
        return self._parse_column(column)[0]

    def get_distinct_numbers(self, column: str) -> Array:
        """Return the sorted distinct valid numbers in `column`."""
        values = self.coerce_numbers(column)
        return np.unique(values[~np.isnan(values)])

    def get_numbers(self, column: str) -> Array:
        """Return `column` as floats [rows], NaN where a cell is missing. Raise if a cell is invalid."""
        self.require_numbers([column])
        return self.coerce_numbers(column)

    def require_numbers(self, columns: Sequence[str], extra_hint: str = "") -> None:
        """Raise if any cell in `columns` is neither a number nor missing. `extra_hint` ends the message."""
        errors, text_cells = [], []
        for column in columns:
            reasons = self._parse_column(column)[1]
            if not reasons:
                continue
            codes = pd.Index(list(reasons), dtype=object).get_indexer(pd.Index(self.cells[column], dtype=object))
            for code, reason in enumerate(islice(reasons.values(), _MAX_LISTED_ERRORS)):
                errors.append(CellError(column, np.flatnonzero(codes == code), reason))
            if len(reasons) > _MAX_LISTED_ERRORS:  # `format_errors` only counts these
                errors.append(CellError(column, np.flatnonzero(codes >= _MAX_LISTED_ERRORS), ""))
            text_cells += [
                format_cell(cell)[:40]
                for cell in islice(reasons, _MAX_SUGGESTED_CODES)
                if not parse_number_candidates(cell) and cell != UNCALCULATED_FORMULA
            ]
        if not errors:
            return
        hint = "Correct the cell" if sum(len(error.row_indices) for error in errors) == 1 else "Correct the cells"
        if text_cells:
            suggested = dict.fromkeys([*self.missing_codes, *islice(dict.fromkeys(text_cells), _MAX_SUGGESTED_CODES)])
            hint += f", or add {format_list_setting('data.missing', suggested)} for missing values"
        raise InputError(f"{self.format_errors(errors)} {hint}{extra_hint}. {self.describe_encoding()}".strip())

    def has_parse_errors(self, column: str) -> bool:
        return bool(self._parse_column(column)[1])

    def get_labels(self, column: str, label_by_marker: Mapping[str, str] | None = None) -> list[str | None]:
        """Return `column` as text with normalized whitespace, None where missing.

        Args:
            label_by_marker: the label to return for a lowercase missing-value marker, or "" for an empty cell.
        """

        def get_label(cell: Any) -> str | None:
            if self._is_missing_code(cell):
                return None
            return (label_by_marker or {}).get(format_cell(cell).lower()) if is_missing(cell) else format_cell(cell)

        codes, distinct = pd.factorize(self.cells[column])
        return np.array([*map(get_label, distinct), get_label("")], dtype=object)[codes].tolist()  # NaN has code -1

    def _is_missing_code(self, cell: Any) -> bool:
        if not self.missing_codes:
            return False
        number = parse_number_candidates(cell).get(self.decimal_mark or ".")
        return (
            normalize_label(format_cell(cell)) in map(normalize_label, self.missing_codes)
            or number in self._parse_codes()
        )

    def _parse_codes(self) -> list[float]:
        return [
            next(iter(candidates.values()))
            for candidates in map(parse_number_candidates, self.missing_codes)
            if candidates
        ]

    def _parse_column(self, column: str) -> tuple[Array, dict[Any, str]]:
        if column not in self._parse_cache:
            values, reasons = parse_numbers(self.cells[column], self.decimal_mark)
            if self.missing_codes:
                values = np.where(np.isin(values, self._parse_codes()), np.nan, values)
                reasons = {cell: reason for cell, reason in reasons.items() if not self._is_missing_code(cell)}
            self._parse_cache[column] = values, reasons
        return self._parse_cache[column]


def format_cell(cell: Any) -> str:
    """Return `cell` as text: with whitespace collapsed, or for a number, with no trailing ".0"."""
    return " ".join(cell.split()) if isinstance(cell, str) else str(cell).removesuffix(".0")
