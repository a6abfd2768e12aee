"""CHAID's statistics, and its merging of one input's categories (Kass 1980; Biggs, de Ville & Suen 1991)."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import chdtrc, stirling2, xlogy

from geonets.engineering.units import Array

MISSING = -1  # the code of missing values: a floating category, which may merge with any ordinal group


def compute_chi_square(tables: Array, likelihood_ratio: bool) -> tuple[Array, Array]:
    """Return χ² and the p-value of each table of counts [..., categories, classes].

    Absent classes add no degree of freedom.
    """
    by_class = tables.sum(axis=-2, keepdims=True)
    expected = np.maximum(tables.sum(axis=-1, keepdims=True) * by_class / by_class.sum(axis=-1, keepdims=True), 1e-300)
    cells = 2 * xlogy(tables, tables / expected) if likelihood_ratio else (tables - expected) ** 2 / expected
    statistic = np.maximum(cells.sum(axis=(-2, -1)), 0)
    degrees_of_freedom = (tables.shape[-2] - 1) * ((by_class > 0).sum(axis=(-2, -1)) - 1)
    return statistic, np.where(degrees_of_freedom > 0, chdtrc(np.maximum(degrees_of_freedom, 1), statistic), 1)


def compute_bonferroni_multiplier(
    category_count: int, group_count: int, *, nominal: bool, floating: bool, exhaustive: bool
) -> float:
    """Return the number of tests implied by merging `category_count` categories into `group_count`, as in SPSS."""
    if exhaustive:
        return category_count * (category_count**2 - 1) / 2 if nominal else category_count * (category_count - 1) / 2
    if nominal:
        return float(stirling2(category_count, group_count, exact=True))
    if floating:
        return comb(category_count - 2, group_count - 2) + group_count * comb(category_count - 2, group_count - 1)
    return comb(category_count - 1, group_count - 1)


@dataclass(frozen=True)
class Grouping:
    groups: list[list[int]]
    counts: Array  # [groups, classes]
    nominal: bool
    likelihood_ratio: bool

    def test_independence(self) -> tuple[float, float]:
        statistic, p_value = compute_chi_square(self.counts, self.likelihood_ratio)
        return float(statistic), float(p_value)

    def find_most_similar_pair(self, including: int | None = None) -> tuple[tuple[int, int], float]:
        """Return the mergeable pair of groups with the highest p-value, and that p-value."""
        pairs = [
            pair
            for pair in combinations(range(len(self.groups)), 2)
            if self.nominal or pair[1] == pair[0] + 1 or self.groups[pair[1]] == [MISSING]
            if including is None or including in pair
        ]
        statistic, p_value = compute_chi_square(self.counts[np.array(pairs)], self.likelihood_ratio)
        best = np.lexsort((statistic, -p_value))[0]
        return pairs[best], float(p_value[best])

    def merge_pair(self, pair: tuple[int, int]) -> Grouping:
        first, second = pair
        groups, counts = list(self.groups), np.delete(self.counts, second, axis=0)
        groups[first] = groups[first] + groups.pop(second)
        counts[first] += self.counts[second]
        return Grouping(groups, counts, self.nominal, self.likelihood_ratio)


def merge_categories(grouping: Grouping, *, exhaustive: bool, alpha: float, min_size: int) -> Grouping | None:
    """Return the groups to split on, or None if fewer than two have `min_size` rows. MISSING must come last."""
    stages = [grouping]
    while len(grouping.groups) > 2:
        pair, p_value = grouping.find_most_similar_pair()
        if p_value <= alpha and not exhaustive:
            break
        stages.append(grouping := grouping.merge_pair(pair))
    if exhaustive:
        grouping = min(reversed(stages), key=lambda stage: stage.test_independence()[1])
    while len(grouping.groups) > 1 and (sizes := grouping.counts.sum(axis=1)).min() < min_size:
        grouping = grouping.merge_pair(grouping.find_most_similar_pair(including=int(sizes.argmin()))[0])
    return grouping if len(grouping.groups) > 1 else None
