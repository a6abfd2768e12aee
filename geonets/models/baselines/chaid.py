"""`ChaidClassifier`: multiway trees grown by χ² tests."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.validation import check_is_fitted

from geonets.engineering.units import Array
from geonets.errors import require, require_choice, require_number
from geonets.models.baselines.chaid_merging import MISSING, Grouping, compute_bonferroni_multiplier, merge_categories
from geonets.models.baselines.rules import Node, Rules
from geonets.models.estimator import Classifier

_MAX_LEVELS = 64


class ChaidClassifier(Classifier):
    """CHAID and exhaustive CHAID, for any number of classes. `rules()` returns the fitted tree as text.

    Args:
        exhaustive: merge down to two groups and keep the most significant stage.
        statistic: "likelihood_ratio" or "pearson".
        max_depth: the maximum number of splits from the root to a leaf.
        min_parent: the minimum number of rows to split a node.
        min_child: the minimum number of rows in a branch.
        alpha_merge: two groups merge while the p-value of their difference is above this.
        alpha_split: a node splits only if its p-value is at most this.
        bonferroni: multiply that p-value by the number of groupings that were possible.
        bins: numeric inputs are cut at this many quantiles of the training rows.
        nominal: numeric inputs whose values are unordered labels. A data frame's text columns always are.
        first_split: an input to force at the root, regardless of its p-value.
    """

    predictor_: Rules
    accepts_categories = True  # an unseen level stops at the node that splits on it

    def __init__(
        self,
        *,
        exhaustive: bool = False,
        statistic: str = "likelihood_ratio",
        max_depth: int = 4,
        min_parent: int = 30,
        min_child: int = 15,
        alpha_merge: float = 0.05,
        alpha_split: float = 0.05,
        bonferroni: bool = True,
        bins: int = 10,
        nominal: Sequence[str | int] = (),
        first_split: str | int | None = None,
    ) -> None:
        self.exhaustive = exhaustive
        self.statistic = statistic
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.alpha_merge = alpha_merge
        self.alpha_split = alpha_split
        self.bonferroni = bonferroni
        self.bins = bins
        self.nominal = nominal
        self.first_split = first_split

    def validate_parameters(self) -> None:
        require_choice("statistic", self.statistic, ("likelihood_ratio", "pearson"))
        for name, high in (("max_depth", 50), ("min_parent", 1e9), ("min_child", 1e9), ("bins", _MAX_LEVELS)):
            require_number(name, getattr(self, name), 1, high, integer=True)
        for name in ("alpha_merge", "alpha_split"):
            require_number(name, getattr(self, name), 0, 1)

    def _fit(self, x: Array, y: Array, groups: np.ndarray, sample_weight: Array | None = None) -> Rules:
        weights = np.ones(len(x), dtype=int) if sample_weight is None else sample_weight
        classes = y[:, 0].astype(int)
        self.nominal_ = {*self.levels_, *map(self.get_column_index, self.nominal)}
        self.edges_ = [
            self._compute_bin_edges(values[~np.isnan(values)], index in self.nominal_)
            for index, values in enumerate(x.T)
        ]
        codes = np.column_stack(
            [np.searchsorted(edges, values) for edges, values in zip(self.edges_, x.T, strict=True)]
        )
        forced_feature = None if self.first_split is None else self.get_column_index(self.first_split)
        root = self._grow_tree(np.where(np.isnan(x), MISSING, codes), classes, weights, self.max_depth, forced_feature)
        labels = list(map(str, self.classes_)) if len(self.classes_) > 2 else []
        return Rules(root, self.column_names, self.levels_by_name, labels)

    def _compute_bin_edges(self, values: Array, nominal: bool) -> Array:
        """Return the inclusive upper edge of each bin."""
        distinct = np.unique(values)
        is_valid = not nominal or len(distinct) <= _MAX_LEVELS
        require(is_valid, f"A nominal input has over {_MAX_LEVELS} levels. Merge some, or leave it out.")
        if nominal or len(distinct) <= self.bins:
            return distinct
        return np.unique(np.quantile(values, np.arange(1, self.bins + 1) / self.bins, method="inverted_cdf"))

    def _find_best_grouping(
        self, feature: int, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray
    ) -> tuple[float, float, Grouping] | None:
        """Return the adjusted p-value, χ² and grouping of the input `feature`, or None if it cannot be split."""
        bin_count, class_count = len(self.edges_[feature]) + 1, len(self.classes_)
        flat_indices = codes % bin_count * class_count + classes
        counts = np.bincount(flat_indices, weights, minlength=bin_count * class_count).reshape(bin_count, class_count)
        present = np.flatnonzero(counts.any(axis=1))
        groups = [[MISSING if bin_index == bin_count - 1 else int(bin_index)] for bin_index in present]
        nominal = feature in self.nominal_
        initial = Grouping(groups, counts[present], nominal, self.statistic == "likelihood_ratio")
        merged = merge_categories(initial, exhaustive=self.exhaustive, alpha=self.alpha_merge, min_size=self.min_child)
        if merged is None:
            return None
        statistic, p_value = merged.test_independence()
        test_options = {"nominal": nominal, "floating": [MISSING] in groups, "exhaustive": self.exhaustive}
        if self.bonferroni:
            p_value *= compute_bonferroni_multiplier(len(groups), len(merged.groups), **test_options)
        return min(p_value, 1), statistic, merged

    def _grow_tree(
        self, codes: np.ndarray, classes: np.ndarray, weights: np.ndarray, depth: int, forced_feature: int | None = None
    ) -> Node:
        class_counts = np.bincount(classes, weights, minlength=len(self.classes_))
        node = Node(weights.sum().item(), (class_counts / class_counts.sum()).tolist())
        if depth == 0 or node.count < self.min_parent or max(node.value) == 1:
            return node
        features = range(codes.shape[1]) if forced_feature is None else [forced_feature]
        groupings = {index: self._find_best_grouping(index, codes[:, index], classes, weights) for index in features}
        candidates = {index: candidate for index, candidate in groupings.items() if candidate}
        require(candidates or forced_feature is None, "first_split cannot be divided into branches of min_child rows.")
        if not candidates:
            return node
        feature = min(candidates, key=lambda index: (candidates[index][0], -candidates[index][1]))
        p_value, statistic, grouping = candidates[feature]
        if p_value > self.alpha_split and forced_feature is None:
            return node
        node.feature, node.p_value, node.statistic = feature, p_value, statistic
        values = [
            self.edges_[feature][[code for code in group if code != MISSING]].tolist() for group in grouping.groups
        ]
        if grouping.nominal:
            node.groups = [[int(value) if value.is_integer() else value for value in group] for group in values]
        else:
            node.thresholds = [max(group) for group in values if group][:-1]
        node.missing = next((index for index, group in enumerate(grouping.groups) if MISSING in group), -1)
        for group in grouping.groups:
            rows = np.isin(codes[:, feature], group)
            node.children.append(self._grow_tree(codes[rows], classes[rows], weights[rows], depth - 1))
        return node

    def rules(self) -> list[str]:
        """Return one if-then rule per leaf of the fitted tree."""
        check_is_fitted(self, "predictor_")
        return self.predictor_.format_rules()
