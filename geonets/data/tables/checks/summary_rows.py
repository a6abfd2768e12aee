"""Drops rows of means, standard deviations and totals: those that equal a statistic and are labeled or set apart."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.columns import factorize_labels, is_numeric
from geonets.data.tables.layout import SUMMARY_LABEL
from geonets.data.tables.numbers import compute_rounding_tolerance
from geonets.data.tables.table import Table
from geonets.engineering.units import Array

_MAX_SUMMARY_ROWS = 12  # at each end of the table
_MIN_SUMMARIZED_ROWS = 10  # for a summary of the whole table
_MAX_BLOCK_ROWS = 1000  # above a subtotal
_MAX_SUBTOTAL_CANDIDATES = 50  # tested per block
_MIN_COLUMNS, _MAX_COLUMNS = 2, 8
_MAX_MISSING_FRACTION = 0.5  # of a compared column
_MIN_MATCH_FRACTION = 0.75  # of a row's values that must equal one statistic
_MAX_FALSE_MATCH_PROBABILITY = 1e-4
_MIN_SUMMARY_FRACTION = 0.5  # of the rows that share a summary's label
_MAX_DISTINCT_FRACTION = 0.5  # of a column's labels; with more, the labels are identifiers


def drop_summary_rows(builder: DatasetBuilder) -> None:
    """Drop subtotals, and summary rows at either end of `builder.table`."""
    table = builder.table
    columns = [table.coerce_numbers(name) for name in [*builder.targets[:1], *builder.inputs]]
    columns = [column for column in columns if np.isnan(column).sum() < _MAX_MISSING_FRACTION * len(column)]
    if len(columns) < _MIN_COLUMNS:
        return
    values = np.column_stack(columns[:_MAX_COLUMNS])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # a column may be all NaN in one block
        indices = np.delete(np.arange(len(values)), list(_find_subtotals(values)))
        indices = indices[: len(indices) - _count_trailing_summaries(values[indices])]
        indices = indices[_count_trailing_summaries(values[indices][::-1]) :]
    if len(indices) == len(values):
        return
    is_candidate = ~np.isin(np.arange(len(values)), indices)
    is_empty = np.asarray(np.isnan(values).all(axis=1))
    marks = {column: _find_marked_rows(_classify_cells(table, column), is_candidate) for column in table.cells}
    # Empty rows belong to no column, so data.accept= overrides them through the target.
    marks[builder.targets[0]] |= _find_marked_rows(_number_sections(table, is_empty), is_candidate)
    marks = {column: mask for column, mask in marks.items() if mask.any() and column not in builder.accepted_columns}
    is_dropped = np.logical_or.reduce([is_candidate & is_empty, *marks.values()])
    if (kept := np.flatnonzero(is_candidate & ~is_dropped)).size:
        builder.messages.append(
            f"Kept as data, although equal to a statistic of the adjacent rows: {table.format_rows(kept)}. "
            "Delete or label any row that is not an observation."
        )
    if marks:
        builder.messages.append(
            f"Dropped as a mean, total or other summary of the data: {table.format_rows(np.flatnonzero(is_dropped))}. "
            f"To keep such rows, add {builder.format_setting('accept', marks)}."
        )
        builder.table, builder.row_indices = table.take(np.flatnonzero(~is_dropped)), builder.row_indices[~is_dropped]


def _find_marked_rows(codes: np.ndarray, is_candidate: np.ndarray) -> np.ndarray:
    """Return a mask [rows] of the candidates whose code in `codes` [rows] occurs mostly in candidates."""
    return is_candidate & (pd.Series(is_candidate).groupby(codes).transform("mean").to_numpy() > _MIN_SUMMARY_FRACTION)


def _classify_cells(table: Table, column: str) -> np.ndarray:
    """Return codes [rows] that are equal for similar cells: numbers, empty cells, one label, or identifiers."""
    is_number = ~np.isnan(table.coerce_numbers(column))
    if not table.has_parse_errors(column):
        return is_number
    codes = factorize_labels(table, column)
    if is_numeric(table, column):
        return np.where(is_number, -2, codes)
    if codes.max() < _MAX_DISTINCT_FRACTION * np.count_nonzero(codes >= 0):
        return codes
    patterns = [
        label and (bool(re.search(r"\d", label)), bool(SUMMARY_LABEL.search(label)))
        for label in table.get_labels(column)
    ]
    return pd.factorize(pd.Series(patterns, dtype=object))[0]


def _number_sections(table: Table, is_empty: np.ndarray) -> np.ndarray:
    """Return the id [rows] of each run of rows between empty rows. A double-spaced table is one run."""
    is_start = is_empty.copy()
    if table.has_row_numbers:
        is_start[1:] |= np.diff([int(str(label).split()[0]) for label in table.cells.index]) != 1
    sections = np.where(is_empty, -1, is_start.cumsum())
    return sections if is_start.mean() < _MAX_DISTINCT_FRACTION else np.zeros_like(sections)


def _compute_statistics(block: Array) -> Array:
    """Return [statistics, columns] for `block` [rows, columns]."""
    count, mean = (~np.isnan(block)).sum(axis=0), np.nanmean(block, axis=0)
    geometric_mean = np.exp(np.nanmean(np.log(block), axis=0))
    quantiles = np.nanquantile(block, [0, 0.05, 0.25, 0.5, 0.75, 0.95, 1], axis=0)
    statistics = [count, mean, mean * count, geometric_mean, *quantiles, quantiles[-1] - quantiles[0]]
    for std in (np.nanstd(block, axis=0), np.nanstd(block, axis=0, ddof=1)):
        statistics += [std, std**2, std / np.sqrt(count), std / mean, 100 * std / mean]
    z = (block - mean) / std
    squares = z * z
    # The spreadsheet functions SKEW and KURT.
    skewness = np.nansum(z * squares, axis=0) * count / ((count - 1) * (count - 2))
    numerator = np.nansum(squares * squares, axis=0) * count * (count + 1) / (count - 1) - 3 * (count - 1) ** 2
    kurtosis = numerator / ((count - 2) * (count - 3))
    return np.array([*statistics, skewness, kurtosis])


def _is_summary(row: Array, block: Array, statistics: Array) -> bool:
    """Return whether `row` equals one statistic in its first column and most others, at a significant precision."""
    is_present, tolerance = ~np.isnan(row), compute_rounding_tolerance(row)
    matches = np.abs(statistics - row) <= tolerance
    matches_first = matches[:, 0] | ~is_present[0]
    matches = matches[matches_first & (matches.sum(axis=1) >= _MIN_MATCH_FRACTION * is_present.sum())]
    if not len(matches):
        return False
    value_range = np.nanmax(block, axis=0) - np.nanmin(block, axis=0)
    frequencies = (np.abs(block - row) <= tolerance).mean(axis=0)
    probabilities = np.fmin(np.fmax(2 * tolerance / value_range, frequencies), 1)
    return bool(np.where(matches, probabilities, 1).prod(axis=1).min() < _MAX_FALSE_MATCH_PROBABILITY)


def _count_trailing_summaries(values: Array) -> int:
    """Return the largest number of last rows that summarize the rows above. They may include all-NaN rows."""
    first_column = values[:, 0]
    is_empty = np.asarray(np.isnan(values[-_MAX_SUMMARY_ROWS:]).all(axis=1))
    for count in range(min(_MAX_SUMMARY_ROWS, len(values) - _MIN_SUMMARIZED_ROWS), 0, -1):
        block, rows = values[:-count], values[-count:][~is_empty[-count:]]
        if is_empty[-count] or not _matches_statistics(first_column[-count:], first_column[:-count]):
            continue
        statistics = _compute_statistics(block)
        if all(_is_summary(row, block, statistics) for row in rows):
            return count
    return 0


def _matches_statistics(candidates: Array, column: Array) -> bool:
    """Return whether each candidate equals a statistic of `column`: a fast filter before testing all columns."""
    present = candidates[~np.isnan(candidates), None]
    differences = np.abs(_compute_statistics(column[:, None]).T - present)
    return bool((differences <= compute_rounding_tolerance(present)).any(axis=1).all())


def _find_subtotals(values: Array) -> Iterator[int]:
    """Yield the index of each mean or sum of the block above it, and of the block's statistics that follow."""
    start = 0
    while (block_size := _find_first_subtotal(values[start : start + _MAX_BLOCK_ROWS])) is not None:
        block = values[start : start + block_size]
        start += block_size
        statistics = _compute_statistics(block)
        while start < len(values) and _is_summary(values[start], block, statistics):
            yield start
            start += 1


def _find_first_subtotal(values: Array) -> int | None:
    column = values[:, 0]
    sums = np.nancumsum(column)[:-1]
    means = sums / np.cumsum(~np.isnan(column))[:-1]
    differences = np.fmin(np.abs(column[1:] - sums), np.abs(column[1:] - means))
    candidates = 1 + np.flatnonzero(differences <= compute_rounding_tolerance(column[1:]))
    for index in candidates[:_MAX_SUBTOTAL_CANDIDATES]:
        if index > 1 and _is_summary(values[index], values[:index], _compute_statistics(values[:index])):
            return int(index)
    return None
