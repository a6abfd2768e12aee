"""Parses cells as numbers, with decimal commas, thousands separators and missing-value markers."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from geonets.engineering.units import Array

UNCALCULATED_FORMULA = "#FORMULA!"  # placeholder for a workbook formula with no stored value
NOT_APPLICABLE_MARKERS = frozenset({"na", "n/a", "n.a.", "-", "--", "–", "—"})
_MISSING_MARKERS = NOT_APPLICABLE_MARKERS | {"", "#n/a", "nan", "null", "?"}
_TO_ASCII = str.maketrans("−–\u00a0\u202f’０１２３４５６７８９．－％", "--  '0123456789.-%")
_PATTERN_BY_MARK = {
    mark: re.compile(
        rf"[+-]?(?:(?:[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, thousands in (".,", ",.")
}
_MAX_NUMBER_LENGTH = 60
_MAX_MAGNITUDE = 1e100  # its square must be finite


def is_missing(cell: Any) -> bool:
    return cell.strip().lower() in _MISSING_MARKERS if isinstance(cell, str) else bool(pd.isna(cell))


def parse_number_candidates(cell: Any) -> dict[str, float]:
    """Return the value of `cell` for each decimal mark ("." or ",") that parses it; empty for non-numeric text."""
    if not isinstance(cell, str):
        return dict.fromkeys(".,", float(cell)) if isinstance(cell, int | float | np.number) else {}
    text = cell.translate(_TO_ASCII).strip().removeprefix("'").removesuffix("%").strip()
    if len(text) > _MAX_NUMBER_LENGTH:
        return {}
    return {
        mark: float(re.sub(rf"[^\deE+\-{mark}]", "", text).replace(",", "."))
        for mark, pattern in _PATTERN_BY_MARK.items()
        if pattern.fullmatch(text)
    }


def infer_decimal_mark(cells: Iterable[Any]) -> str | None:
    """Return the decimal mark of the unambiguous `cells`, or None if there are none or they disagree."""
    marks = {next(iter(candidates)) for candidates in map(parse_number_candidates, cells) if len(candidates) == 1}
    return marks.pop() if len(marks) == 1 else None


def parse_numbers(cells: pd.Series, decimal_mark: str | None) -> tuple[Array, dict[Any, str]]:
    """Return `cells` as floats [rows], NaN where missing or invalid, and the reason for each invalid cell.

    Args:
        decimal_mark: the mark to assume for `1,234` or `1.234` if no other cell determines it.
    """
    reasons: dict[Any, str] = {}
    if cells.dtype.kind in "fiub":
        values = cells.to_numpy(dtype=float, na_value=np.nan)
    elif (parsed := _parse_unformatted(cells.tolist(), decimal_mark)) is not None:
        values = parsed
    else:
        values, reasons = _parse_formatted(cells, decimal_mark)
    is_unusable = ~(np.abs(values) <= _MAX_MAGNITUDE)
    for cell in cells[is_unusable].unique():
        if not is_missing(cell):
            reasons.setdefault(cell, _describe_parse_error(cell))
    return np.where(is_unusable, np.nan, values), reasons


def _describe_parse_error(cell: Any) -> str:
    if cell == UNCALCULATED_FORMULA:
        return "a formula has no stored value (open the workbook in a spreadsheet program and save it)"
    if parse_number_candidates(cell):
        return f"{cell} is too large to be a measurement"
    return f'"{" ".join(str(cell)[:40].split())}" is not a number'


def _coerce_float(cell: Any) -> float:
    try:
        return float(cell)
    except ValueError, TypeError:
        return np.nan


def _parse_unformatted(cells: list[Any], decimal_mark: str | None) -> Array | None:
    """Fast path for unformatted numbers and text. Return None if any cell needs `_parse_formatted`."""
    try:
        text = "".join(cells)
    except TypeError:  # a workbook's numbers are not strings
        text = "".join(cell for cell in cells if isinstance(cell, str))
    if "_" in text or ("." in text and decimal_mark != "."):  # Python parses 1_0 as 10
        return None
    normalized = cells
    if decimal_mark == ",":
        normalized = [cell.replace(",", ".") if isinstance(cell, str) else cell for cell in cells]
    try:
        return np.array(normalized, dtype=float)
    except ValueError, TypeError:
        values = np.array([_coerce_float(cell) for cell in normalized])
    unparsed = {cells[index] for index in np.flatnonzero(np.isnan(values)) if isinstance(cells[index], str)}
    return None if any(map(parse_number_candidates, unparsed)) else values


def _parse_formatted(cells: pd.Series, decimal_mark: str | None) -> tuple[Array, dict[Any, str]]:
    codes, distinct = pd.factorize(cells)
    numeric_cells = {cell: candidates for cell in distinct if (candidates := parse_number_candidates(cell))}
    decimal_mark = infer_decimal_mark(numeric_cells) or decimal_mark
    percent_cells = {cell for cell in numeric_cells if isinstance(cell, str) and cell.rstrip().endswith("%")}
    values, reasons = {}, {}
    for cell, candidates in numeric_cells.items():
        if cell in percent_cells and len(percent_cells) < len(numeric_cells):
            reasons[cell] = f'"{cell}" has a % sign and other cells do not'
        elif len(set(candidates.values())) == 1:
            values[cell] = next(iter(candidates.values()))
        elif decimal_mark:
            values[cell] = candidates[decimal_mark]
        else:
            reasons[cell] = (
                f'"{cell}" may be {candidates["."]:g} or {candidates[","]:g} '
                "(save numbers with a decimal point and no thousands separator)"
            )
    return np.array([*(values.get(cell, np.nan) for cell in distinct), np.nan])[codes], reasons


def compute_rounding_tolerance(values: Array) -> Array:
    """Return half a unit in the last decimal place of each of `values`: its maximum rounding error."""
    half_units = np.zeros(values.shape)
    for decimals in range(10, -1, -1):
        half_units[np.isclose(values, values.round(decimals), rtol=1e-12, atol=0)] = 0.5 * 10.0**-decimals
    return half_units + 1e-9 * np.abs(values)
