"""Detects sentinel codes for missing values and misplaced decimal points, while accepting heavy tails."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.names import format_list_setting
from geonets.data.tables.table import CellError
from geonets.engineering.units import Array
from geonets.errors import InputError

# 99, -999, 8888, 999.9 and the -999.25 of well logs. Only a negative sentinel can have one digit.
_SENTINEL = re.compile(r"-?([1-9])\1{3,}(\.\1+)?|-?([789])\3{1,2}(\.\3+)?|-9+(\.9+|\.25)?|-10*|-32768")
_LONG_SENTINEL = re.compile(r"-?(\d)\1{3,}(\.\1+)?|-?999(\.9+|\.25)?")  # unlikely as a measurement
_SENTINEL_CANDIDATES = 4  # each of the smallest, largest and most frequent values
_NEGATIVE_SENTINEL_GAP = 4  # in median spacings of the other values
_LONG_SENTINEL_GAP = 0.05  # of the other values' range
_SHORT_SENTINEL_GAP = 0.3  # of the sentinel's magnitude
_SENTINEL_COUNT_RATIO, _SENTINEL_COUNT_QUANTILE = 3, 0.99  # relative to the other values' counts
_MIN_VALUES = 10
_MAX_ISOLATED_COUNT = 2
_MAX_OUTLIER_FRACTION = 0.15  # more form a second population, such as model tests among full-scale tests
_MIN_TAIL_SIZE, _MAX_TAIL_SIZE, _VALUES_PER_TAIL_VALUE = 6, 20, 5
_MIN_TEST_COUNT = 3  # in the Bonferroni correction over columns
_MIN_ROWS_PER_INPUT = 3
_MAX_FITTED_CELLS = 500_000  # in a larger table, an outlier within the tail has little effect
_FITTED_QUANTILE = 0.95  # larger targets are excluded, so that an outlier cannot bias the fit


class _TailCriteria(NamedTuple):
    """Thresholds for outliers in one tail of a column."""

    min_isolated_ratio: int  # between the other values and up to `_MAX_ISOLATED_COUNT` outliers
    min_cluster_ratio: int  # between the other values and more outliers
    significance: float  # probability that a power-law tail has such a gap in any column


_UPPER_TAIL = _TailCriteria(6, 30, 0.03)
_LOWER_TAIL = _TailCriteria(20, 100, 0.012)  # values near zero are more often valid


def validate_no_outliers(builder: DatasetBuilder) -> None:
    """Raise for sentinels and magnitude outliers in the numeric columns that data.accept= does not list."""
    table, has_target = builder.table, builder.has_target
    errors: list[CellError] = []
    codes: list[str] = []
    has_outliers = False
    columns = [name for name in builder.numeric_columns if name not in builder.accepted_columns]
    for column in columns:
        values = np.where(has_target, table.coerce_numbers(column), np.nan)
        sentinels = _find_sentinels(values)
        for sentinel in sentinels:
            codes.append(f"{sentinel:.15g}")
            reason = f"{codes[-1]} looks like a code for no value"
            errors.append(CellError(column, np.flatnonzero(values == sentinel), reason))
        values = np.where(np.isin(values, sentinels), np.nan, values)
        is_outlier = _find_magnitude_outliers(values, len(columns))
        if column in builder.targets and not is_outlier.any():
            inputs = [table.coerce_numbers(name) for name in builder.numeric_inputs]
            is_outlier = _find_residual_outliers(values, inputs)
        for value in np.unique(values[is_outlier]):
            low, high = np.nanmin(values[~is_outlier]), np.nanmax(values[~is_outlier])
            reason = f"{value:.15g} is an outlier, as the other values range from {low:.6g} to {high:.6g}"
            errors.append(CellError(column, np.flatnonzero(values == value), reason))
            has_outliers = True
    if not errors:
        return
    hints = ["Correct or clear the mistyped cells."] if has_outliers else []
    if codes:
        setting = format_list_setting("data.missing", dict.fromkeys([*table.missing_codes, *codes]))
        hints.append(f"For missing values, add {setting}.")
    hints.append(f"If the values are real, add {builder.format_setting('accept', [error.column for error in errors])}.")
    raise InputError(" ".join([table.format_errors(errors), *hints]))


def _find_sentinels(values: Array) -> list[float]:
    """Return the values that match `_SENTINEL` and are far from, or much more frequent than, the other values."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    most_frequent = distinct[np.argsort(counts)[-_SENTINEL_CANDIDATES:]]
    candidates = {*distinct[:_SENTINEL_CANDIDATES], *distinct[-_SENTINEL_CANDIDATES:], *most_frequent}
    is_candidate = np.isin(distinct, [value for value in candidates if _SENTINEL.fullmatch(f"{value:.15g}")])
    others = distinct[~is_candidate]
    if not len(others):
        return []
    sentinels = []
    for value, count in zip(distinct[is_candidate], counts[is_candidate], strict=True):
        gap = max(value - others[-1], others[0] - value)
        if value < 0 <= others[0]:  # -1, 0, 1 may be design levels, and an elevation may be slightly negative
            spacings = np.diff(others[:_MAX_TAIL_SIZE])
            is_sentinel = gap > _NEGATIVE_SENTINEL_GAP * np.median(spacings) if len(spacings) > 1 else value < -1
        elif _LONG_SENTINEL.fullmatch(f"{value:.15g}"):
            min_count = _SENTINEL_COUNT_RATIO * np.quantile(counts[~is_candidate], _SENTINEL_COUNT_QUANTILE)
            is_sentinel = gap > _LONG_SENTINEL_GAP * np.ptp(others) or count >= min_count
        else:
            is_sentinel = gap > max(np.ptp(others), _SHORT_SENTINEL_GAP * abs(value))
        if is_sentinel:
            sentinels.append(float(value))
    return sentinels


def _find_magnitude_outliers(values: Array, column_count: int) -> np.ndarray:
    """Return a boolean mask of `values` that a large gap in log magnitude separates from the others."""
    magnitudes = np.abs(values)
    logs = np.log(magnitudes[magnitudes > 0])
    if len(logs) < _MIN_VALUES:
        return np.zeros(len(values), dtype=bool)
    is_outlier = magnitudes > np.exp(_compute_outlier_threshold(logs, _UPPER_TAIL, column_count))
    if np.nanmin(values) > 0:  # a quantity that reaches zero can be arbitrarily small
        is_outlier |= magnitudes < np.exp(-_compute_outlier_threshold(-logs, _LOWER_TAIL, column_count))
    return is_outlier


def _find_residual_outliers(target: Array, inputs: list[Array]) -> np.ndarray:
    """Return a boolean mask of the largest `target` values whose log-linear residual exceeds the outlier threshold."""
    is_outlier, rows = np.zeros(len(target), dtype=bool), np.flatnonzero(target > 0)
    min_rows = _MIN_ROWS_PER_INPUT * len(inputs) + _MIN_VALUES
    if not inputs or not min_rows <= len(rows) <= _MAX_FITTED_CELLS / len(inputs):
        return is_outlier
    x, logs = pd.DataFrame(np.column_stack(inputs)[rows]), np.log(target[rows])
    x = x.apply(lambda values: np.log(values) if values.min() > 0 else values.rank(pct=True))
    design = np.column_stack([np.ones(len(rows)), x.fillna(x.median()).fillna(0)])
    is_fitted = logs <= np.quantile(logs, _FITTED_QUANTILE)
    residuals = logs - design @ np.linalg.lstsq(design[is_fitted], logs[is_fitted])[0]
    threshold = _compute_outlier_threshold(residuals, _UPPER_TAIL, len(inputs))
    is_large = residuals > max(threshold, np.log(_UPPER_TAIL.min_cluster_ratio))
    is_outlier[rows] = is_large & (logs > logs[~is_large].max())
    return is_outlier


def _compute_outlier_threshold(logs: Array, criteria: _TailCriteria, column_count: int) -> float:
    """Return the value above which `logs` are outliers, or infinity if there are none."""
    distinct, counts = np.unique(logs, return_counts=True)
    distinct, counts_above = distinct[::-1], np.cumsum(counts[::-1])[:-1]
    gaps = -np.diff(distinct)
    is_isolated = (counts_above <= _MAX_ISOLATED_COUNT) & (len(distinct) >= _MIN_VALUES)
    min_gaps = np.log(np.where(is_isolated, criteria.min_isolated_ratio, criteria.min_cluster_ratio))
    max_count = max(_MAX_ISOLATED_COUNT, _MAX_OUTLIER_FRACTION * len(logs))
    tail_size = np.clip(len(distinct) // _VALUES_PER_TAIL_VALUE, _MIN_TAIL_SIZE, _MAX_TAIL_SIZE)
    inverse_significance = max(column_count, _MIN_TEST_COUNT) / criteria.significance
    for index in np.flatnonzero((gaps > min_gaps) & (counts_above <= max_count))[::-1]:
        tail = distinct[index + 1 : index + 2 + tail_size]
        size = max(len(tail) - 1, 1)
        # Hill's (1975) estimator of a power-law tail index. gap / tail_index has the distribution F(2, 2 size).
        tail_index = (tail[:-1] - tail[-1]).sum() / size
        if gaps[index] > tail_index * size * (inverse_significance ** (1 / size) - 1):
            return float(distinct[index] - gaps[index] / 2)
    return np.inf
