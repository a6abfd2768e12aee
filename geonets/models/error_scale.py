"""The expected size of a row's error, as a product of one piecewise-linear factor per input.

This is a generalised additive model of the absolute errors, with an exponential likelihood and a log link. Each term
has its own smoothing penalty, set by MacKay's evidence updates, so an input that does not drive the error stays flat.
"""

from dataclasses import dataclass

import numpy as np

from geonets.engineering.units import Array
from geonets.serialization import stored_as

_KNOT_COUNT = 8
_CURVATURE_WEIGHT = 10.0  # of a term's second differences in its penalty, relative to its first differences
_INITIAL_PENALTY, _MIN_PENALTY, _MAX_PENALTY = 3.0, 0.1, 1e4
_ITERATION_COUNT = 12
_MAX_RESIDUAL = 3.0  # limits the influence of one outlier
_MIN_RELATIVE_ERROR = 0.05  # of the mean error; exact predictions, as of zeros, would drive a factor to 0
_MAX_TERMS = 16  # with more inputs, those that explain the least of the errors are screened out
_MIN_LOG_RANGE = 0.02  # a flatter factor is omitted
# A strongly varying scale is estimated with error, so the intervals gain this times the squared variance of its log.
_MARGIN, _MAX_LOG_VARIANCE = 0.2, 0.6
_MARGIN_ROWS = 320  # with more rows, the margin shrinks as the standard error does


@stored_as("error_factor", column="column", knots="knots", factors="factors", missing_factor="missing_factor")
@dataclass
class ErrorFactor:
    """A factor on the expected error, interpolated between `knots` and constant beyond them."""

    column: int
    knots: Array  # increasing values of the input; for a category, its level indices
    factors: Array
    missing_factor: float = 1.0

    def interpolate(self, x: Array) -> Array:
        """Return the factor [rows] for the inputs `x` [rows, columns]."""
        values = x[:, self.column]
        return np.where(np.isnan(values), self.missing_factor, np.interp(values, self.knots, self.factors))


@dataclass
class _Term:
    column: int
    knots: Array
    basis: Array  # [rows, knots], hat functions; the mean row where the value is missing
    penalty: Array  # [knots, knots]
    has_missing_values: bool

    @classmethod
    def from_values(cls, column: int, values: Array, is_categorical: bool) -> _Term | None:
        is_missing = np.isnan(values)
        knots = np.unique(values[~is_missing])
        if len(knots) > _KNOT_COUNT and not is_categorical:
            knots = np.unique(np.quantile(values[~is_missing], np.linspace(0.01, 0.99, _KNOT_COUNT)))
        if len(knots) < 2:
            return None
        identity = np.eye(len(knots))
        basis = np.column_stack([np.interp(values, knots, row) for row in identity])
        basis[is_missing] = basis[~is_missing].mean(axis=0)
        slopes, curvatures = np.diff(identity, axis=0), np.diff(identity, 2, axis=0)
        roughness = slopes.T @ slopes + _CURVATURE_WEIGHT * curvatures.T @ curvatures + 1e-3 * identity
        return cls(column, knots, basis, identity if is_categorical else roughness, bool(is_missing.any()))

    def compute_gain(self, residuals: Array) -> float:
        """Return the sum of squares of `residuals` that this term explains alone."""
        projection = self.basis.T @ residuals
        return float(projection @ np.linalg.solve(self.basis.T @ self.basis + self.penalty, projection))

    def build_factor(self, coefficients: Array) -> ErrorFactor:
        """If training had no missing value, one gets the largest factor."""
        log_missing = (self.basis @ coefficients).mean() if self.has_missing_values else coefficients.max()
        return ErrorFactor(self.column, self.knots, np.exp(coefficients), float(np.exp(log_missing)))


def fit_error_factors(
    x: Array, is_categorical: np.ndarray, errors: Array, groups: np.ndarray
) -> tuple[list[ErrorFactor], Array]:
    """Fit the factors of the columns of `x` [rows, columns] to the absolute `errors` [rows].

    Returns:
        The factors, and the nonconformity scores: `errors` over the product of factors fitted without their group.
    """
    relative = np.maximum(errors / (errors.mean() + 1e-300), _MIN_RELATIVE_ERROR)
    candidates = map(_Term.from_values, range(x.shape[1]), x.T, is_categorical, strict=True)
    clipped = np.minimum(relative, 1 + _MAX_RESIDUAL)
    terms = sorted(filter(None, candidates), key=lambda term: -term.compute_gain(clipped - clipped.mean()))[:_MAX_TERMS]
    if not terms or not errors.any():
        return [], errors
    groups = np.unique(groups, return_inverse=True)[1]
    weights = 1 / (1 + (np.bincount(groups)[groups] - 1) * compute_intraclass_correlation(errors, groups))
    coefficients, held_out_shift = _fit_coefficients(terms, relative, weights, groups)
    factors = [
        term.build_factor(values)
        for term, values in zip(terms, coefficients, strict=True)
        if np.ptp(values) >= _MIN_LOG_RANGE
    ]
    log_scale = sum((np.log(factor.interpolate(x)) for factor in factors), np.zeros(len(x)))
    margin = 1 + _MARGIN * min(log_scale.var(), _MAX_LOG_VARIANCE) ** 2 * min(np.sqrt(_MARGIN_ROWS / len(x)), 1)
    return factors, margin * errors / np.exp(log_scale + held_out_shift)


def _fit_coefficients(
    terms: list[_Term], errors: Array, weights: Array, groups: np.ndarray
) -> tuple[list[Array], Array]:
    """Return each term's coefficients, and the change in each row's log scale if its group is left out."""
    basis = np.hstack([np.ones((len(errors), 1)), *(term.basis for term in terms)])
    term_indices = np.repeat(np.arange(len(terms) + 1), [1, *(len(term.knots) for term in terms)])
    roughness = np.zeros((basis.shape[1], basis.shape[1]))
    for index, term in enumerate(terms, 1):
        roughness[np.ix_(term_indices == index, term_indices == index)] = term.penalty
    information, coefficients = basis.T @ (basis * weights[:, None]), np.zeros(basis.shape[1])
    strengths = np.full(len(terms) + 1, _INITIAL_PENALTY)

    def compute_residuals() -> Array:
        return weights * np.minimum(errors * np.exp(-basis @ coefficients) - 1, _MAX_RESIDUAL)

    for iteration in range(_ITERATION_COUNT):
        penalty = roughness * strengths[term_indices]
        covariance = np.linalg.inv(information + penalty)
        for _ in range(2):  # Fisher scoring
            coefficients += covariance @ (basis.T @ compute_residuals() - penalty @ coefficients)
        if iteration < _ITERATION_COUNT - 2:
            degrees_of_freedom = np.bincount(term_indices, 1 - (covariance * penalty).sum(axis=1))
            norms = np.bincount(term_indices, coefficients * (roughness @ coefficients))
            strengths = np.clip(degrees_of_freedom / (norms + 1e-12), _MIN_PENALTY, _MAX_PENALTY)
    # One Newton step removes each group's contribution to the coefficients.
    gradients = np.zeros((groups.max() + 1, basis.shape[1]))
    np.add.at(gradients, groups, basis * compute_residuals()[:, None])
    shift = -(basis @ covariance * gradients[groups]).sum(axis=1)
    return [coefficients[term_indices == index] for index in range(1, len(terms) + 1)], shift


def compute_intraclass_correlation(values: Array, groups: np.ndarray) -> float:
    """Return the rank correlation, from 0 to 1, between `values` [rows] of the same group. `groups` count from 0."""
    sizes = np.bincount(groups)
    pair_count = (sizes * (sizes - 1)).sum()
    if not pair_count:
        return 0.0
    ranks = np.searchsorted(np.sort(values), values)
    z = (ranks - ranks.mean()) / (ranks.std() + 1e-300)
    return float(np.clip(((np.bincount(groups, z) ** 2).sum() - (z**2).sum()) / pair_count, 0, 1))
