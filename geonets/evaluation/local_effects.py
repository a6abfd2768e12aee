"""Accumulated local effects (Apley and Zhu 2020): response curves from small changes to the training rows.

An input's range is divided at its quantiles. Rows move only to the ends of their own interval, and the mean changes
in their predictions are summed along the range. Inputs that are tied by an exact relation move together, and a row
that would leave the applicability domain does not move.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from geonets.engineering.units import Array
from geonets.evaluation.design_search import change_input, find_domain_violations
from geonets.models.model import Model

_MAX_INTERVALS = 16
_MOVED_ROW_COUNT = 400  # per input, shared among its intervals; each row is predicted twice
_MAX_CANDIDATE_ROWS = 5000


@dataclass
class LocalEffects:
    index: int  # of the input
    values: Array  # [points], ascending values of the input, or a category's level indices
    effects: Array  # [points, outputs], with a mean of zero over the rows; NaN at a point that no row can move to
    gaps: np.ndarray  # indices of the points whose difference from the preceding point is unknown, and taken as zero
    dependent_inputs: list[str]  # the inputs that change with this one


def compute_local_effects(model: Model, rows: Array, indices: list[int]) -> list[LocalEffects]:
    """Return the effects of each input in `indices`, from the training inputs `rows` [rows, features]."""
    rows = np.random.default_rng(0).permutation(rows)[:_MAX_CANDIDATE_ROWS]
    rows = rows[np.argsort(find_domain_violations(model, rows).any(axis=1), kind="stable")]  # complete rows first
    return [_compute_input_effects(model, rows[~np.isnan(rows[:, index])], index) for index in indices]


def _compute_input_effects(model: Model, rows: Array, index: int) -> LocalEffects:
    column, is_category = rows[:, index], model.schema.features[index] in model.schema.categories
    values, pairs, members = _pair_levels(column) if is_category else _split_range(column)
    effects = np.zeros((len(values), len(model.schema.outputs)))
    if not pairs:
        return LocalEffects(index, values, effects * np.nan, np.zeros(0, int), [])
    pair_indices = np.repeat(np.arange(len(pairs)), list(map(len, members)))
    x, (start_values, end_values) = rows[np.concatenate(members)], values[pairs][pair_indices].T
    start, end = _move_rows(model, x, index, start_values), _move_rows(model, x, index, end_values)
    differences = model.predict_array(end) - model.predict_array(start)
    # A row that can reach only one end covers a part of its interval.
    coverage = (end[:, index] - start[:, index]) / (end_values - start_values)
    is_usable = (coverage > 0) & np.isfinite(differences).all(axis=1)
    is_reached, gaps = np.zeros(len(values), dtype=bool), []
    for pair_index, (first, second) in enumerate(pairs):
        is_selected = is_usable & (pair_indices == pair_index)
        effects[second] = effects[first]
        if (total_coverage := coverage[is_selected].sum()) >= 1:
            effects[second] += differences[is_selected].sum(axis=0) / total_coverage
            is_reached[[first, second]] = True
        elif not is_category:
            gaps.append(second)
    nearest_points = np.abs(column[:, None] - values).argmin(axis=1)
    effects[~is_reached] = np.nan
    if is_reached.any():
        effects -= np.nanmean(effects[nearest_points], axis=0)
    is_changed = (np.abs(end - start)[is_usable] > 0).any(axis=0)
    dependent_inputs = [model.schema.features[other] for other in np.flatnonzero(is_changed) if other != index]
    return LocalEffects(index, values, effects, np.array(gaps, dtype=int), dependent_inputs)


def _split_range(column: Array) -> tuple[Array, list[tuple[int, int]], list[np.ndarray]]:
    """Return the interval edges, each interval as a pair of edge indices, and the indices of the rows to move in it."""
    edges = np.unique(column)
    if len(edges) > _MAX_INTERVALS + 1:
        quantiles = np.linspace(0, 1, _MAX_INTERVALS + 1)
        # Quantiles of the distinct values, so that one frequent value does not use up the intervals.
        edges = np.quantile(edges, quantiles, method="nearest")
    row_count = _MOVED_ROW_COUNT // max(len(edges) - 1, 1)
    members = [np.flatnonzero((low <= column) & (column <= high))[:row_count] for low, high in pairwise(edges)]
    return edges, list(pairwise(range(len(edges)))), members


def _pair_levels(column: Array) -> tuple[Array, list[tuple[int, int]], list[np.ndarray]]:
    """Like `_split_range`, for a category. Levels have no order, so each is paired with the most frequent one."""
    levels, counts = np.unique(column, return_counts=True)
    by_frequency = np.argsort(-counts, kind="stable").tolist()
    pairs = [(by_frequency[0], other) for other in by_frequency[1:]]
    row_count = max(_MOVED_ROW_COUNT // max(2 * len(pairs), 1), 1)
    members = [np.concatenate([np.flatnonzero(column == levels[end])[:row_count] for end in pair]) for pair in pairs]
    return levels, pairs, members


def _move_rows(model: Model, x: Array, index: int, values: Array) -> Array:
    """Return `x` with input `index` at `values` [rows], except in rows where that adds a violation of the domain."""
    moved = change_input(model, x, index, values)
    has_new_violation = (find_domain_violations(model, moved) & ~find_domain_violations(model, x)).any(axis=1)
    return np.where(has_new_violation[:, None], x, moved)
