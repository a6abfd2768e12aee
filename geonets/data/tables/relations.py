"""Finds equations that every row satisfies: sums, such as sand + silt + clay = 100, and products, such as L/D."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from geonets.engineering.units import Array
from geonets.serialization import stored_as

MAX_RELATION_COLUMNS = 100
_ROUNDING_TOLERANCE = 0.02  # of a column's standard deviation
_MIN_ROWS, _MAX_ROWS = 15, 2000
_MAX_ERROR_RATIO = 5  # of the largest error to the tolerance; rounding errors are bounded
_TOLERANCE_MARGIN = 1.5  # times the largest error


@stored_as("relation", columns="columns", weights="weights", total="total", in_logs="in_logs", tolerance="tolerance")
@dataclass
class Relation:
    """The columns, or their logarithms if `in_logs`, weighted by `weights`, sum to `total`."""

    columns: list[int]  # the last is the dependent column
    weights: list[float]
    total: float
    in_logs: bool
    tolerance: float = 0.0

    def _get_terms(self, x: Array) -> Array:
        values = x[:, self.columns]
        return np.log(np.maximum(values, 1e-300)) if self.in_logs else values

    def compute_residuals(self, x: Array) -> Array:
        """Return the residuals [rows] for `x` [rows, columns], NaN where a term is missing."""
        return self._get_terms(x) @ self.weights - self.total

    def describe_violation(self, names: list[str]) -> str:
        """Return the warning for a row that violates the relation. `names` are those of all the columns."""
        *others, last = (names[index] for index in self.columns)
        return f"{last} (does not follow from {', '.join(others)})"

    def solve_for_column(self, column: int, x: Array) -> Array:
        """Return the values [rows] of `column` that satisfy the relation, given the rest of `x` [rows, columns]."""
        index = self.columns.index(column)
        term = self._get_terms(x)[:, index] - self.compute_residuals(x) / self.weights[index]
        return np.exp(np.minimum(term, 700)) if self.in_logs else term


def find_relations(x: Array, tolerance: float = _ROUNDING_TOLERANCE) -> list[Relation]:
    """Return at most one relation per column of `x` [rows, columns], in terms of the columns before it.

    `x` is NaN where missing or categorical. `tolerance` is a fraction of the dependent column's standard deviation.
    """
    relations: dict[int, Relation] = {}
    for in_logs in (False, True):
        for relation in _fit_relations(x, in_logs, tolerance):
            relations.setdefault(relation.columns[-1], relation)
    return [relations[column] for column in sorted(relations)]


def find_last_column_relation(x: Array, tolerance: float) -> Relation | None:
    """Return the result of `find_relations` whose dependent column is the last of `x`, or None."""
    return next((relation for relation in find_relations(x, tolerance) if relation.columns[-1] == x.shape[1] - 1), None)


def _fit_relations(x: Array, in_logs: bool, tolerance: float) -> Iterator[Relation]:
    sample = x[:: len(x) // _MAX_ROWS + 1]
    columns = _select_columns(sample, in_logs)
    if not 1 < len(columns) <= MAX_RELATION_COLUMNS:
        return
    values = sample[:, columns][~np.isnan(sample[:, columns]).any(axis=1)]
    values = np.log(values) if in_logs else values
    mean, std = values.mean(axis=0), values.std(axis=0)
    z = (values - mean) / np.where(np.ptp(values, axis=0) > 0, std, np.inf)
    correlations = z.T @ z / len(z) + 1e-12 * np.eye(len(columns))
    independent: list[int] = []
    for dependent in np.flatnonzero(z.any(axis=0)).tolist():
        terms = _select_terms(correlations, independent, dependent, len(z), tolerance)
        # Too few distinct rows satisfy a linear relation trivially.
        if terms and len(np.unique(values[:, [*terms, dependent]], axis=0)) >= 2 * len(terms) + 4:
            slopes = _fit_regression(correlations, terms, dependent)[0] * std[dependent] / std[terms]
            indices, weights = [columns[index] for index in [*terms, dependent]], [*(-slopes).tolist(), 1.0]
            relation = Relation(indices, weights, float(mean[dependent] - slopes @ mean[terms]), in_logs)
            max_error = float(np.nanmax(np.abs(relation.compute_residuals(x))))
            if max_error <= _MAX_ERROR_RATIO * tolerance * std[dependent]:
                relation.tolerance = _TOLERANCE_MARGIN * max_error + 0.25 * tolerance * float(std[dependent])
                yield relation
                continue
        independent.append(dependent)


def _select_columns(x: Array, in_logs: bool) -> list[int]:
    """Select columns greedily, fewest missing values first, while enough rows are complete."""
    is_present, is_complete = ~np.isnan(x), np.ones(len(x), dtype=bool)
    columns: list[int] = []
    for index in np.argsort(-is_present.sum(axis=0), kind="stable").tolist():
        has_enough_rows = (is_complete & is_present[:, index]).sum() >= max(_MIN_ROWS, len(columns) + 10, len(x) / 10)
        if has_enough_rows and not (in_logs and (x[:, index] <= 0).any()):
            is_complete &= is_present[:, index]
            columns.append(index)
    return sorted(columns)


def _fit_regression(correlations: Array, terms: list[int], dependent: int) -> tuple[Array, float, Array]:
    """Return the slopes, the residual variance, and the increase in that variance from removing each term."""
    inverse = np.linalg.inv(correlations[np.ix_(terms, terms)])
    slopes = inverse @ correlations[terms, dependent]
    residual_variance = max(float(1 - slopes @ correlations[terms, dependent]), 0)
    return slopes, residual_variance, slopes**2 / np.diag(inverse)


def _select_terms(
    correlations: Array, candidates: list[int], dependent: int, row_count: int, tolerance: float
) -> list[int]:
    """Return the `candidates` that determine `dependent` within `tolerance`, by backward elimination; or []."""
    terms = list(candidates)
    while terms:
        _, residual_variance, gains = _fit_regression(correlations, terms, dependent)
        variance = residual_variance * row_count / (row_count - len(terms) - 1)
        if variance > tolerance**2:
            return []
        if gains.min() > max(20 * variance / row_count, 0.2 * variance, 1e-10):
            return terms
        del terms[int(gains.argmin())]
    return []
