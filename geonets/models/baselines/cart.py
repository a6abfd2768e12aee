"""CART on scikit-learn, with SPSS's pruning rule and an optional forced first split."""

from collections.abc import Callable

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from geonets.data.transforms import compute_medians
from geonets.engineering.units import Array
from geonets.errors import require, require_number
from geonets.models.baselines.rules import Node, Rules
from geonets.models.baselines.trees import LEAF, TreeArrays, TreeEnsemble, extract_tree_arrays
from geonets.models.estimator import Classifier
from geonets.models.sample_weights import select_weights


def convert_to_nodes(
    tree: TreeArrays | TreeEnsemble, fill: Array, value: Callable[[Array], Array] = np.asarray, index: int = 0
) -> Node:
    """Return the subtree at node `index`. Missing values follow `fill`, and `value` converts each node's values."""
    node = Node(tree.row_counts[index].item(), value(tree.values[[index]]).ravel().tolist())
    if tree.children[index, 0] != LEAF:
        node.feature, node.thresholds = int(tree.features[index]), [float(tree.thresholds[index])]
        node.missing = -1 if np.isnan(fill[node.feature]) else int(fill[node.feature] > node.thresholds[0])
        node.children = [convert_to_nodes(tree, fill, value, child) for child in tree.children[index]]
    return node


def _count_errors(node: Node) -> float:
    return node.count * (1 - max(node.value))


def _count_errors_and_leaves(node: Node) -> Array:
    if node.children:
        return np.sum([_count_errors_and_leaves(child) for child in node.children], axis=0)
    return np.array([_count_errors(node), 1])


def _list_internal_nodes(node: Node) -> list[Node]:
    descendants = [descendant for child in node.children for descendant in _list_internal_nodes(child)]
    return [node, *descendants] if node.children else []


def prune(root: Node, keep_root: bool) -> None:
    """Apply weakest-link pruning in place while the training risk is within one standard error of the full tree's."""
    errors = _count_errors_and_leaves(root)[0]
    error_budget = np.sqrt(errors * (1 - errors / root.count))
    while internal_nodes := [node for node in _list_internal_nodes(root) if not (keep_root and node is root)]:
        subtree_counts = np.array([_count_errors_and_leaves(node) for node in internal_nodes])
        added_errors = np.array([_count_errors(node) for node in internal_nodes]) - subtree_counts[:, 0]
        weakest = int(np.argmin(added_errors / (subtree_counts[:, 1] - 1)))
        error_budget -= added_errors[weakest]
        if error_budget < -1e-9:
            return
        internal_nodes[weakest].children = []


class CartClassifier(Classifier):
    """A Gini tree with two branches at each split.

    Args:
        max_depth: the maximum number of splits from the root to a leaf, before pruning.
        min_parent: the minimum number of rows to split a node.
        min_child: the minimum number of rows in a branch.
        first_split: an input to force at the root.
    """

    def __init__(
        self, *, max_depth: int = 7, min_parent: int = 30, min_child: int = 15, first_split: str | int | None = None
    ) -> None:
        self.max_depth = max_depth
        self.min_parent = min_parent
        self.min_child = min_child
        self.first_split = first_split

    def validate_parameters(self) -> None:
        for name, low, high in (("max_depth", 2, 12), ("min_parent", 2, 1e9), ("min_child", 1, 1e9)):
            require_number(name, getattr(self, name), low, high, integer=True)

    def _fit(self, x: Array, y: Array, groups: np.ndarray, sample_weight: Array | None = None) -> Rules:
        fill = np.where(np.isnan(x).any(axis=0), compute_medians(x), np.nan)
        x, classes = np.where(np.isnan(x), fill, x), y[:, 0]

        def grow_tree(x: Array, rows: np.ndarray, depth: int) -> Node:
            sizes = {"min_samples_split": self.min_parent, "min_samples_leaf": self.min_child}
            tree = DecisionTreeClassifier(max_depth=depth, random_state=0, **sizes)
            tree.fit(x[rows], classes[rows], select_weights(sample_weight, rows))
            arrays = extract_tree_arrays(tree.tree_)
            if sample_weight is not None:  # so that pruning weights the errors
                arrays = arrays._replace(row_counts=tree.tree_.weighted_n_node_samples)
            class_mapping = np.eye(len(self.classes_))[tree.classes_.astype(int)]  # a branch may lack classes
            return convert_to_nodes(arrays, fill, lambda fractions: fractions @ class_mapping)

        all_rows = np.arange(len(x))
        if self.first_split is None:
            root = grow_tree(x, all_rows, self.max_depth)
        else:
            root = grow_tree(x * (np.arange(x.shape[1]) == self.get_column_index(self.first_split)), all_rows, 1)
            require(root.children, "first_split cannot be divided into branches of min_child rows.")
            child_indices = root.assign_children(x[:, root.feature])
            masks = [child_indices == index for index in (0, 1)]
            root.children = [grow_tree(x, mask, self.max_depth - 1) for mask in masks]
        prune(root, keep_root=self.first_split is not None)
        return Rules(root, self.column_names)
