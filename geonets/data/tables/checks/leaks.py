"""Detects target leakage: inputs computed from the target, or measured with it."""

import numpy as np
import pandas as pd
from scipy import stats

from geonets.data.tables.checks.builder import DatasetBuilder
from geonets.data.tables.columns import factorize_labels
from geonets.data.tables.relations import find_last_column_relation
from geonets.engineering.units import Array
from geonets.errors import InputError

_MIN_ROWS, _MAX_ROWS = 10, 3000
_MIN_SUSPECT_ROWS = 20
_MIN_RANK_FIT_ROWS = 50  # fewer rows can have the same order at random
_MAX_DISCRETE_VALUES = 10
_CERTAIN_LEAK_R2, _SUSPECT_LEAK_R2 = 0.9995, 0.995  # of the target on one input
_MIN_RANK_R2 = 0.95  # below it, a good linear fit may come from one large row
_REDUNDANT_CORRELATION = 0.95  # rank correlation of equivalent inputs, such as depth and stress
_RATIO_TOLERANCE, _MIN_PROPORTIONAL_FRACTION, _MIN_PROPORTIONAL_RANGE = 0.003, 0.6, 1.5
_MIN_MINORITY_ROWS = 5  # outside the most frequent class
_MAX_MISORDERED_FRACTION = 0.05  # of those rows
_MIN_DEGREES_OF_FREEDOM, _MAX_UNEXPLAINED_FRACTION, _MAX_P_VALUE = 5, 0.85, 0.001  # F-test of the other inputs
_RELATION_TOLERANCE = 0.003  # of the target's standard deviation
_MAX_TERMS = 3


def validate_no_leaks(builder: DatasetBuilder) -> None:
    """Raise for inputs that reproduce a target.

    A dominant cause also fits the target closely, so a near fit is a leak only if the other inputs explain it too.
    """
    table, numeric_inputs = builder.table, builder.numeric_inputs
    for name, target in builder.get_target_values().items():
        rows = np.flatnonzero(~np.isnan(target))
        rows = np.random.default_rng(0).permutation(rows)[:_MAX_ROWS]  # the table's sort order must not break ties
        if len(rows) < _MIN_ROWS or np.ptp(target[rows]) == 0:
            continue
        y = target[rows]
        inputs = {column: table.coerce_numbers(column)[rows] for column in numeric_inputs}
        categories = [column for column in builder.inputs if column not in inputs]
        encoded = inputs | {column: _target_encode(factorize_labels(table, column)[rows], y) for column in categories}
        candidates = {column: x for column, x in encoded.items() if column not in builder.accepted_columns}
        leaks = [column for column, x in candidates.items() if _is_certain_leak(x, y, is_only_input=len(encoded) == 1)]
        suspects = [column for column, x in candidates.items() if column not in leaks and _is_suspect_leak(x, y)]
        if suspects and _is_explained_by_others(inputs, [encoded[column] for column in [*leaks, *suspects]], y):
            leaks += suspects
        verb = "all but reproduces" if len(leaks) == 1 else "each all but reproduce"
        if not leaks:
            leaks, verb = _find_target_terms(inputs, y, builder.accepted_columns), "together give exactly"
        if leaks:
            names = ", ".join(f'"{column}"' for column in leaks)
            exclude, accept = builder.format_setting("exclude", leaks), builder.format_setting("accept", leaks)
            raise InputError(
                f'{table.source}: {names} {verb} the target "{name}". Exclude inputs that are unknown before the '
                f"test, as in {exclude}. If they are known, add {accept}."
            )


def compute_rank_correlation(x: Array, y: Array) -> float:
    """Return Spearman's correlation of `x` and `y` [rows], ignoring NaN; 0 for constant or too few values."""
    is_present = ~np.isnan(x + y)
    return _compute_correlation(stats.rankdata(x[is_present]), stats.rankdata(y[is_present]))


def _compute_correlation(x: Array, y: Array) -> float:
    return float(np.corrcoef(x, y)[0, 1]) if len(x) >= _MIN_ROWS and np.ptp(x) > 0 and np.ptp(y) > 0 else 0.0


def _target_encode(codes: np.ndarray, y: Array) -> Array:
    return np.where(codes >= 0, pd.Series(y).groupby(codes).transform("mean"), np.nan)


def _drop_missing(x: Array, y: Array) -> tuple[Array, Array]:
    return x[~np.isnan(x)], y[~np.isnan(x)]


def _compute_best_r2(x: Array, y: Array) -> float:
    """Return the largest R² of a linear, power-law or monotonic fit."""
    rank_r2 = compute_rank_correlation(x, y) ** 2
    if rank_r2 < _MIN_RANK_R2:
        return rank_r2
    scores = [_compute_correlation(x, y) ** 2]
    if (x > 0).all() and (y > 0).all():
        scores.append(_compute_correlation(np.log(x), np.log(y)) ** 2)
    return max(*scores, rank_r2 if len(x) >= _MIN_RANK_FIT_ROWS else 0)


def _is_certain_leak(x: Array, y: Array, is_only_input: bool) -> bool:
    x, y = _drop_missing(x, y)
    if len(x) < _MIN_ROWS or np.ptp(y) == 0:
        return False
    if np.array_equal(x, y) or is_only_input:  # a smooth function of a single input is a valid task
        return np.array_equal(x, y)
    if len(np.unique(y)) <= _MAX_DISCRETE_VALUES:
        return len(np.unique(x)) <= _MAX_DISCRETE_VALUES and _separates_classes(x, y)
    return _compute_best_r2(x, y) > _CERTAIN_LEAK_R2 or _is_mostly_proportional(x, y)


def _is_mostly_proportional(x: Array, y: Array) -> bool:
    """Return whether `x / y` is constant in most rows, as for an allowable load with a usual factor of safety."""
    is_nonzero = (x != 0) & (y != 0)
    if is_nonzero.sum() < _MIN_ROWS:
        return False
    ratios = x[is_nonzero] / y[is_nonzero]
    is_proportional = np.isclose(ratios, np.median(ratios), rtol=_RATIO_TOLERANCE, atol=0)
    magnitudes = np.abs(y[is_nonzero][is_proportional])
    if not is_proportional.mean() > _MIN_PROPORTIONAL_FRACTION or len(np.unique(magnitudes)) < _MIN_ROWS:
        return False
    return bool(magnitudes.max() > _MIN_PROPORTIONAL_RANGE * magnitudes.min())


def _is_suspect_leak(x: Array, y: Array) -> bool:
    x, y = _drop_missing(x, y)
    if len(x) < _MIN_SUSPECT_ROWS:
        return False
    if len(np.unique(y)) <= _MAX_DISCRETE_VALUES:  # the target bins the input, as failure bins a factor of safety
        return _separates_classes(x, y)
    if 2 < len(np.unique(x)) <= _MAX_DISCRETE_VALUES:  # the input bins the target
        return _separates_classes(y, x)
    return _compute_best_r2(x, y) > _SUSPECT_LEAK_R2


def _separates_classes(values: Array, classes: Array) -> bool:
    """Return whether sorting the rows by `values` makes each class nearly contiguous."""
    class_means = pd.Series(values).groupby(classes).transform("mean").to_numpy()
    actual, expected = classes[np.argsort(values, kind="stable")], classes[np.lexsort((classes, class_means))]
    minority_count = len(classes) - np.unique(classes, return_counts=True)[1].max()
    max_mismatches = 2 * _MAX_MISORDERED_FRACTION * minority_count  # a misordered row displaces another
    return bool(minority_count >= _MIN_MINORITY_ROWS and np.count_nonzero(actual != expected) <= max_mismatches)


def _is_explained_by_others(inputs: dict[str, Array], suspects: list[Array], y: Array) -> bool:
    """Return whether the `inputs` that are not redundant with `suspects` explain a significant part of `y`."""
    others = {
        name: x
        for name, x in inputs.items()
        if all(abs(compute_rank_correlation(x, suspect)) < _REDUNDANT_CORRELATION for suspect in suspects)
    }
    degrees_of_freedom = len(y) - len(others) - 1
    if not others or degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return False
    ranks = pd.DataFrame(others).rank(pct=True).fillna(0.5).to_numpy()
    design, target = np.column_stack([np.ones(len(y)), ranks]), stats.rankdata(y)
    residuals = target - design @ np.linalg.lstsq(design, target)[0]
    unexplained = max(residuals.var() / target.var(), 1e-12)
    f_statistic = (1 - unexplained) / len(others) / (unexplained / degrees_of_freedom)
    p_value = stats.f.sf(f_statistic, len(others), degrees_of_freedom)
    return bool(unexplained < _MAX_UNEXPLAINED_FRACTION and p_value < _MAX_P_VALUE)


def _find_target_terms(inputs: dict[str, Array], y: Array, accepted_columns: set[str]) -> list[str]:
    """Return the inputs whose sum or product is `y`, as shaft and base resistance sum to a capacity."""
    terms: list[str] = []
    while len(names := [name for name in inputs if name not in terms]) > 1:
        values = np.column_stack([*(inputs[name] for name in names), y])
        relation = find_last_column_relation(values, _RELATION_TOLERANCE)
        new_terms = [names[index] for index in relation.columns[:-1]] if relation else []
        if not 1 < len(new_terms) <= _MAX_TERMS or accepted_columns & set(new_terms):
            break
        if not _is_explained_by_others(inputs, [inputs[name] for name in [*terms, *new_terms]], y):
            break
        terms += new_terms
    return terms
