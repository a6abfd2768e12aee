"""Finds related rows from their input values: replicates, blocks such as unnamed sites, and designed grids."""

import math
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd

from geonets.data.tables.checks.groups import MIN_GROUPS, MIN_MERGED_FRACTION, count_groups, merge_group_labels
from geonets.data.tables.relations import find_relations
from geonets.engineering.units import Array

MAX_GRID_LEVELS = 12  # of an input whose values are each held out
_MIN_GRID_FILL = 0.6  # the fraction of a grid's combinations that occur
_BALANCE_TOLERANCE = 0.05  # of the mean number of rows per value
_MIN_DISTINCT_INPUTS = 8  # with fewer, every held-out row would be an extrapolation
_MIN_BLOCKS = 5
_MAX_BLOCK_FRACTION = 0.5  # of the rows, in the largest block
_MAX_MERGED_BLOCK_FRACTION = 0.2  # likewise, if the block grew by a merge
_MIN_REPEATED_FRACTION = 0.3  # of the rows, that are in a block with another row
_MAX_MATCH_RATE = 1 / 3  # an input that more row pairs than this share is discrete, not continuous
_MAX_ZERO_FRACTION = 0.3  # above it, the input is an amount that is often absent, such as an additive
_MIN_CONDITIONAL_MATCH_RATE = 0.35  # of the row pairs that share the finer of two inputs, those that share both
_MIN_LIFT = 2.5  # times the rate at which rounding alone makes two correlated inputs match together
_MAX_SAMPLED_ROWS, _MAX_COLUMNS = 5000, 40


def label_rows(values: Array) -> np.ndarray:
    """Return ids [rows], in order of first appearance, that are equal for equal rows of `values` [rows, columns]."""
    return pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(values), index=False))[0]


def merge_replicates(x: Array, numeric_x: Array, groups: np.ndarray, *, has_named_groups: bool) -> np.ndarray:
    """Merge the `groups` [rows] whose rows have identical inputs `x` [rows, features], or return `groups` itself.

    Args:
        numeric_x: `x` with NaN in its categorical columns.
        has_named_groups: `groups` come from a column. Inputs that repeat across most of them are then a design.
    """
    merged = merge_group_labels([groups, label_rows(x)])
    if has_named_groups:
        is_applicable = count_groups(merged) >= max(MIN_MERGED_FRACTION * count_groups(groups), MIN_GROUPS)
    else:  # with only a few combinations of categories, a new row is a replicate too
        is_continuous = any(len(_find_levels(column)) > 2 for column in numeric_x.T)
        is_applicable = count_groups(merged) >= (_MIN_DISTINCT_INPUTS if is_continuous else 2 * MAX_GRID_LEVELS)
    return merged if is_applicable and count_groups(merged) < count_groups(groups) else groups


def merge_blocks(numeric_x: Array, groups: np.ndarray, *, has_named_groups: bool) -> tuple[np.ndarray, list[int]]:
    """Merge `groups` into blocks of rows that share several continuous inputs, and also return those inputs' indices.

    The coarsest blocks come first. Others are merged into them while enough small blocks remain. Named groups are
    merged only into much coarser blocks, as specimens are into sites.
    """
    max_block_count = MIN_MERGED_FRACTION * count_groups(groups) if has_named_groups else np.inf
    columns, min_count = set[int](), 0.0
    for pair in _find_cooccurring_pairs(numeric_x):
        blocks = _label_shared_values(numeric_x[:, pair])
        merged = merge_group_labels([groups, blocks])
        count, largest = count_groups(merged), int(np.bincount(merged).max())
        max_fraction = _MAX_MERGED_BLOCK_FRACTION if columns else _MAX_BLOCK_FRACTION
        is_balanced = largest <= max(max_fraction * len(groups), int(np.bincount(groups).max()))
        is_coarser = count < count_groups(groups) and count_groups(blocks) <= max_block_count
        block_count = np.count_nonzero(np.bincount(merged) > 1)  # a row with a missing input may still be alone
        if is_coarser and is_balanced and count >= _MIN_BLOCKS and block_count >= min_count:
            groups, min_count = merged, min_count or float(MIN_MERGED_FRACTION * block_count)
            columns.update(pair)
    if columns:
        columns.update(np.flatnonzero(pd.DataFrame(numeric_x).groupby(groups).nunique().max() == 1).tolist())
    return groups, sorted(columns)


def is_designed_grid(x: Array, block_columns: list[int]) -> bool:
    """Return whether the rows of `x` cross two or more factors. The `block_columns` together are one factor."""
    distinct_count = count_groups(label_rows(x))
    factors = [label_rows(x[:, block_columns])] if block_columns else []
    joint = factors[0] if factors else np.zeros(len(x), dtype=int)
    for column in np.delete(x, block_columns, axis=1).T:
        refined = label_rows(np.column_stack([joint, column]))
        if count_groups(refined) > count_groups(joint):  # otherwise it is a function of the earlier factors
            joint = refined
            factors.append(label_rows(column))
        if distinct_count < _MIN_GRID_FILL * math.prod(map(count_groups, factors)):
            return False
    return len(factors) > 1


def find_design_factor(numeric_x: Array, *, is_grid: bool) -> int | None:
    """Return the index of the input with the fewest values, among those whose values were chosen by design.

    Such an input is a factor of a grid, has equally many rows of each value, or changes only together with another.
    """
    labels = {index: pd.factorize(column)[0] for index, column in enumerate(numeric_x.T)}
    labels = {
        index: ids for index, ids in labels.items() if ids.min() == 0 and MIN_GROUPS <= ids.max() + 1 <= MAX_GRID_LEVELS
    }
    partition_counts = Counter(ids.tobytes() for ids in labels.values())
    for index, ids in sorted(labels.items(), key=lambda item: item[1].max()):
        sizes = np.bincount(ids)
        if is_grid or np.ptp(sizes) <= _BALANCE_TOLERANCE * sizes.mean() or partition_counts[ids.tobytes()] > 1:
            return index
    return None


def _find_cooccurring_pairs(numeric_x: Array) -> list[list[int]]:
    """Return the pairs of inputs whose values repeat together far more than by chance, coarsest blocks first."""
    distinct = numeric_x[np.unique(label_rows(numeric_x), return_index=True)[1]]
    sample = distinct[np.random.default_rng(0).permutation(len(distinct))[:_MAX_SAMPLED_ROWS]]
    rates = {index: _compute_match_rate(_label_shared_values(sample[:, [index]])) for index in range(sample.shape[1])}
    is_often_absent = (sample == 0).mean(axis=0) > _MAX_ZERO_FRACTION
    columns = [index for index, rate in rates.items() if 0 < rate <= _MAX_MATCH_RATE and not is_often_absent[index]]
    columns = sorted(sorted(columns, key=rates.__getitem__, reverse=True)[:_MAX_COLUMNS])
    if len(columns) < 2:
        return []
    correlations = pd.DataFrame(sample)[columns].rank().corr()
    rates_by_pair = {}
    for first, second in combinations(columns, 2):
        labels = _label_shared_values(sample[:, [first, second]])
        rate = _compute_match_rate(labels)
        # For a bivariate normal, matches are 1/√(1 − ρ²) times as frequent as for independent inputs. So a monotone
        # function of an input, such as the area of a diameter, never counts as a second input.
        lift = rate / (rates[first] * rates[second]) * math.sqrt(max(1 - correlations[first][second] ** 2, 0))
        is_frequent = rate >= _MIN_CONDITIONAL_MATCH_RATE * min(rates[first], rates[second])
        if lift >= _MIN_LIFT and is_frequent and (np.bincount(labels)[labels] > 1).mean() >= _MIN_REPEATED_FRACTION:
            rates_by_pair[first, second] = rate
    dependent = {relation.columns[-1] for relation in find_relations(sample)} if rates_by_pair else set()
    pairs = sorted(rates_by_pair, key=rates_by_pair.__getitem__, reverse=True)
    return [list(pair) for pair in pairs if dependent.isdisjoint(pair)]


def _label_shared_values(values: Array) -> np.ndarray:
    """As `label_rows`, but a row with a missing value matches no other."""
    return pd.factorize(np.where(np.isnan(values).any(axis=1), -1 - np.arange(len(values)), label_rows(values)))[0]


def _compute_match_rate(labels: np.ndarray) -> float:
    """Return the fraction of the pairs of rows that have equal `labels`."""
    counts = np.bincount(labels)
    return float((counts * (counts - 1)).sum() / max(len(labels) * (len(labels) - 1), 1))


def _find_levels(values: Array) -> Array:
    return pd.unique(values[~np.isnan(values)])
