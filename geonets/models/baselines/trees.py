"""Binary decision trees as plain arrays, so that no scikit-learn version can change their predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from geonets.engineering.units import Array
from geonets.models.baselines.links import INVERSE_LINKS
from geonets.serialization import stored_as

LEAF = -1  # in `children`
_BLOCK_ROW_COUNT = 32


class TreeArrays(NamedTuple):
    """One tree. The first axis of each array is the node index, and node 0 is the root."""

    children: np.ndarray  # [nodes, 2]: left and right, or LEAF
    features: np.ndarray
    thresholds: Array  # a row goes left if its feature is at most the threshold
    values: Array  # [nodes, outputs]
    row_counts: np.ndarray


@stored_as(
    "tree_ensemble",
    roots="roots",
    children="children",
    features="features",
    thresholds="thresholds",
    values="values",
    row_counts="row_counts",
    input_dtype="input_dtype",
    link="link",
    median_weights="median_weights",
)
@dataclass
class TreeEnsemble:
    """Concatenated `TreeArrays`. The prediction is the inverse link of the sum of the leaf values."""

    roots: np.ndarray  # [trees]
    children: np.ndarray
    features: np.ndarray
    thresholds: Array
    values: Array
    row_counts: np.ndarray
    input_dtype: str  # inputs are rounded to this type before they are compared, as they were in training
    link: str = "identity"
    median_weights: Array = field(default_factory=lambda: np.empty(0))  # [trees]: a weighted median replaces the sum

    def __post_init__(self) -> None:
        """Validate the indices, since the compiled traversal does not check bounds."""
        node_count, is_split = len(self.children), (self.children != LEAF).any(axis=1)
        follows_parent = self.children[is_split] > np.flatnonzero(is_split)[:, None]
        is_in_range = self.roots.min() >= 0 and max(self.roots.max(), self.children.max()) < node_count
        has_all_nodes = len(self.features) == len(self.thresholds) == node_count
        if not (follows_parent.all() and is_in_range and has_all_nodes and self.features.min() >= 0):
            raise ValueError("a tree has an invalid node index")
        self._min_input_count = int(self.features.max()) + 1

    @classmethod
    def from_trees(cls, trees: Sequence[TreeArrays], input_dtype: str, **options: Any) -> TreeEnsemble:
        """Concatenate `trees`. `options` are `link` and `median_weights`."""
        sizes = [len(tree.children) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        children, features, thresholds, values, row_counts = map(np.concatenate, zip(*trees, strict=True))
        is_leaf = children[:, 0] == LEAF
        children = np.where(is_leaf[:, None], LEAF, children + roots.repeat(sizes)[:, None]).astype(np.int32)
        features = np.where(is_leaf, 0, features).astype(np.int32)
        return cls(roots, children, features, thresholds, values, row_counts.astype(np.int32), input_dtype, **options)

    def predict(self, x: Array) -> Array:
        """Return [rows, outputs] for inputs [rows, features] without missing values."""
        if x.shape[1] < self._min_input_count:
            raise ValueError(f"the trees need {self._min_input_count} inputs, got {x.shape[1]}")
        rounded = np.ascontiguousarray(x.astype(self.input_dtype), dtype=float)
        leaves = _compile_traversal()(rounded, self.roots, self.children, self.features, self.thresholds)
        leaf_values = self.values.take(leaves, axis=0)  # [trees, rows, outputs]
        if len(self.median_weights):
            return _compute_weighted_median(np.ascontiguousarray(leaf_values[:, :, 0].T), self.median_weights)
        return INVERSE_LINKS[self.link](leaf_values.sum(axis=0))


def extract_tree_arrays(tree: Any) -> TreeArrays:
    """Read the `tree_` attribute of a scikit-learn decision tree with one target."""
    children = np.column_stack([tree.children_left, tree.children_right])
    return TreeArrays(children, tree.feature, tree.threshold, tree.value[:, 0], tree.n_node_samples)


def _compute_weighted_median(values: Array, weights: Array) -> Array:
    """Return [rows, 1] from `values` [rows, trees]. `np.quantile` with weights loops over the rows in Python."""
    order = values.argsort(axis=1)
    cumulative_weights = weights[order].cumsum(axis=1)
    median_ranks = (cumulative_weights >= cumulative_weights[:, -1:] / 2).argmax(axis=1, keepdims=True)
    return np.take_along_axis(values, np.take_along_axis(order, median_ranks, axis=1), axis=1)


def _find_leaves(x: Array, roots: np.ndarray, children: np.ndarray, features: np.ndarray, thresholds: Array) -> Any:
    """Return the leaf index [trees, rows] of each row in each tree.

    A block of rows descends one level at a time, so that the loop has no branch that depends on the data.
    """
    leaves = np.empty((len(roots), len(x)), dtype=np.uint32)  # Numba skips its wraparound check for unsigned indices
    for tree in range(len(roots)):
        for start in range(0, len(x), _BLOCK_ROW_COUNT):
            block = x[start : start + _BLOCK_ROW_COUNT]
            nodes = leaves[tree, start : start + _BLOCK_ROW_COUNT]
            nodes[:] = roots[tree]
            has_moved = True
            while has_moved:
                has_moved = False
                for row in range(len(block)):
                    node = nodes[row]
                    child = children[node, np.uint32(block[row, np.uint32(features[node])] > thresholds[node])]
                    nodes[row] = max(child, np.int32(node))  # a child follows its parent, and LEAF is negative
                    has_moved |= child != LEAF
    return leaves


@cache
def _compile_traversal() -> Callable[..., np.ndarray]:
    from geonets.jit import compile_kernel  # Numba is slow to import, and only tree models need it

    return compile_kernel(_find_leaves)
