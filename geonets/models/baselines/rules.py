"""A multiway decision tree: the fitted form of both CHAID and CART."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from geonets.engineering.units import Array
from geonets.models.classes import drop_negative_class_column
from geonets.models.pipeline import Predictor
from geonets.serialization import stored_as


@stored_as(
    "rule_node",
    count="count",
    value="value",
    feature="feature",
    thresholds="cuts",
    groups="groups",
    missing="missing",
    children="children",
    statistic="statistic",
    p_value="p_value",
)
@dataclass
class Node:
    count: float  # of the training rows; in a weighted fit, their total weight
    value: list[float]  # the class fractions, or the predicted value
    feature: int = -1
    thresholds: list[float] = field(default_factory=list)  # ordinal: child i takes values up to thresholds[i]
    groups: list[list[int]] = field(default_factory=list)  # nominal: the levels of each child
    missing: int = -1  # the child that takes missing values; without one they stop here
    children: list[Node] = field(default_factory=list)
    statistic: float | None = None  # χ² of the split
    p_value: float | None = None

    def assign_children(self, values: Array) -> np.ndarray:
        """Return the child index of each of `values`, or −1 if no child matches."""
        child = np.full(len(values), -1) if self.groups else np.searchsorted(self.thresholds, values)
        for index, levels in enumerate(self.groups):
            child[np.isin(values, levels)] = index
        return np.where(np.isnan(values), self.missing, child)


@stored_as("rules", root="root", names="names", levels="levels", labels="labels")
@dataclass
class Rules(Predictor):
    root: Node
    names: list[str]
    levels: dict[str, list[str]] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)  # of the classes, if there are three or more

    def predict_node_values(self, x: Array) -> Array:
        """Return the value [rows, outputs] of the node at which each row of `x` stops."""
        result = np.empty((len(x), len(self.root.value)))
        stack = [(self.root, np.arange(len(x)))]
        while stack:
            node, rows = stack.pop()
            result[rows] = node.value
            if node.children:
                child_indices = node.assign_children(x[rows, node.feature])
                stack += [(child_node, rows[child_indices == index]) for index, child_node in enumerate(node.children)]
        return result

    def predict(self, x: Array) -> Array:
        return drop_negative_class_column(self.predict_node_values(x))

    def compute_importances(self) -> dict[str, float]:
        """Return each input's fraction of the total decrease in Gini impurity, for a classification tree."""

        def compute_impurity(node: Node) -> float:
            return node.count * (1 - sum(fraction**2 for fraction in node.value))

        decreases, stack = np.zeros(len(self.names)), [self.root]
        while stack:
            node = stack.pop()
            if node.children:
                decreases[node.feature] += compute_impurity(node) - sum(map(compute_impurity, node.children))
                stack += node.children
        return dict(zip(self.names, (decreases / (decreases.sum() or 1)).tolist(), strict=True))

    def format_condition(self, node: Node, index: int) -> str:
        """Return the condition for the child `index` of `node`, as text."""
        name, parts = self.names[node.feature], []
        if node.groups and node.groups[index]:
            labels = [self.levels[name][level] if name in self.levels else str(level) for level in node.groups[index]]
            parts.append(f"{name} is {' or '.join(labels)}")
        elif not node.groups and index <= len(node.thresholds):
            lower_bound = f"{node.thresholds[index - 1]:.6g} < " if index else ""
            last_condition = f"{name} > {node.thresholds[-1]:.6g}" if node.thresholds else f"{name} is known"
            parts.append(
                f"{lower_bound}{name} ≤ {node.thresholds[index]:.6g}"
                if index < len(node.thresholds)
                else last_condition
            )
        if index == node.missing:
            parts.append(f"{name} is missing")
        return parts[0] if len(parts) == 1 else f"({' or '.join(parts)})"

    def format_prediction(self, node: Node) -> str:
        """Return the prediction of `node`, as text."""
        if self.labels:
            return f"{self.labels[np.argmax(node.value)]}, probability {max(node.value):.2f}"
        return f"probability {node.value[1]:.2f}" if len(node.value) == 2 else f"{node.value[0]:.4g}"

    def format_rules(self) -> list[str]:
        """Return one if-then rule per leaf."""

        def format_subtree(node: Node, path: list[str]) -> Iterator[str]:
            if not node.children:
                yield f"IF {' AND '.join(path) or 'always'} THEN {self.format_prediction(node)} ({node.count:.0f} rows)"
            for index, child in enumerate(node.children):
                yield from format_subtree(child, [*path, self.format_condition(node, index)])

        return list(format_subtree(self.root, []))
