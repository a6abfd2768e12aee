"""Interpretable models: a tree's diagram and rules, and a linear model's coefficients."""

from dataclasses import replace
from itertools import count
from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from geonets.engineering.units import Array
from geonets.evaluation.coefficients import build_coefficient_table, build_wald_table
from geonets.models.baselines.cart import convert_to_nodes
from geonets.models.baselines.learners import CalibratedLearner, LinearLearner
from geonets.models.baselines.rules import Node, Rules
from geonets.models.baselines.trees import TreeEnsemble
from geonets.models.pipeline import LearnerPredictor, Pipeline
from geonets.report.canvas import add_footnote, create_panels
from geonets.report.formatting import format_headers
from geonets.report.page import Page

_MAX_TREE_DEPTH, _MAX_RULES = 4, 200


def add_structure(page: Page, name: str, pipeline: Pipeline, x: Array) -> None:
    """Add the tree and rules, or the coefficients, if `pipeline` has them. `x` is the training inputs."""
    predictor, names = pipeline.predictor, pipeline.encoder.list_input_names(pipeline.schema)
    learner = predictor.learners[0] if isinstance(predictor, LearnerPredictor) else None
    labels = [pipeline.schema.labels[index] for index in pipeline.seen_classes]
    if isinstance(predictor, LearnerPredictor):
        predictor = _convert_tree_to_rules(predictor, names) or predictor
    if isinstance(predictor, Rules):
        predictor = replace(predictor, labels=labels)
        page.add_heading(f"The tree of {name}, for {pipeline.schema.targets[0]}")
        page.add_figure(f"tree_{name}", plot_tree(predictor), "Each box gives the condition that leads to it.")
        page.add_lines(predictor.format_rules()[:_MAX_RULES])
    if not (isinstance(predictor, LearnerPredictor) and isinstance(learner, LinearLearner)):
        return
    if learner.is_unpenalized and not pipeline.schema.labels:
        page.add_heading(f"Odds ratios and Wald tests of {name}")
        page.add_table(format_headers(build_wald_table(predictor, pipeline.encoder.apply(pipeline.schema, x), names)))
    else:
        page.add_heading(f"Coefficients of {name}")
        page.add_text("Each column is its constant plus the sum of each term times its coefficient.")
        outputs = labels[-len(learner.coefficients) :] or pipeline.schema.targets
        page.add_table(build_coefficient_table(predictor, names, outputs))


def _convert_tree_to_rules(predictor: LearnerPredictor, names: list[str]) -> Rules | None:
    """Return the rules, with the values that `predictor` predicts, or None if it is not a single tree."""
    learner = predictor.learners[0]
    tree = learner.learner if isinstance(learner, CalibratedLearner) else learner
    if not (isinstance(tree, TreeEnsemble) and len(tree.roots) == 1 and tree.link == "identity"):
        return None

    def convert_value(value: Array) -> Array:
        if isinstance(learner, CalibratedLearner):
            return learner.calibration.apply(value)
        return value if predictor.classifier else predictor.target_scale.invert(value)[:, 0]

    root = convert_to_nodes(tree, np.full(len(names), np.nan), convert_value)
    return Rules(_unscale_thresholds(root, predictor), names)


def _unscale_thresholds(node: Node, predictor: LearnerPredictor) -> Node:
    scale = predictor.input_scale
    thresholds = np.array(node.thresholds) * scale.spread[node.feature] + scale.centre[node.feature]
    node.thresholds = (np.exp(thresholds) if scale.log_floor[node.feature] else thresholds).tolist()
    node.children = [_unscale_thresholds(child, predictor) for child in node.children]
    return node


def plot_tree(rules: Rules) -> Figure:
    """Plot a decision tree from left to right, with one leaf per line."""
    boxes: list[tuple[int, float, Node, str]] = []
    edges: list[tuple[int, float, float]] = []
    leaf_counter = count()

    def lay_out_node(node: Node, depth: int, condition: str) -> float:
        children = node.children if depth < _MAX_TREE_DEPTH else []
        heights = [
            lay_out_node(child, depth + 1, rules.format_condition(node, index)) for index, child in enumerate(children)
        ]
        height = (heights[0] + heights[-1]) / 2 if heights else next(leaf_counter)
        edges.extend((depth, height, child_height) for child_height in heights)
        split = f"\nsplit: χ² {node.statistic:.1f}, p {node.p_value:.1g}" if children and node.statistic else ""
        truncation_mark = " …" if len(node.children) > len(children) else ""
        outcome = f"{rules.format_prediction(node)}, {node.count} rows{truncation_mark}"
        text = f"{fill(condition, 28, max_lines=2)}\n{fill(outcome, 28, max_lines=2)}{split}"
        boxes.append((depth, height, node, text))
        return height

    lay_out_node(rules.root, 0, "all rows")
    column_count, leaf_count = max(depth for depth, *_ in boxes) + 1, next(leaf_counter)
    figure, (axes,) = create_panels(size=(1.5 * column_count, 1 + 0.45 * leaf_count))
    for depth, start, end in edges:
        axes.plot([depth, depth + 0.5, depth + 0.5, depth + 1], [start, start, end, end], color="0.6", lw=0.7)
    for depth, height, node, text in boxes:
        color = colormaps["RdBu_r"](0.25 + node.value[1] / 2) if len(node.value) == 2 else "#eef3f8"
        box = {"boxstyle": "round,pad=0.25", "fc": color, "ec": "0.6", "lw": 0.5}
        axes.text(depth, height, text, ha="center", va="center", size=6, bbox=box)
    axes.set(xlim=(-0.5, column_count - 0.5), ylim=(leaf_count - 0.5, -0.5))
    axes.set_axis_off()
    if any("…" in box[3] for box in boxes):
        add_footnote(figure, "… marks a branch that splits further. The rules list it in full.")
    return figure
