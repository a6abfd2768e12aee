"""Attributions as a ranking, beeswarms, dependence plots and a waterfall."""

import textwrap
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from geonets.data.tables.names import format_column_label
from geonets.data.tables.schema import Schema
from geonets.models.tasks import get_task
from geonets.report.canvas import (
    COLORS,
    MAX_PANELS,
    MAX_VECTOR_POINTS,
    add_footnote,
    create_limited_panels,
    create_panels,
    describe_omitted,
    rotate_tick_labels,
)
from geonets.report.page import Page
from geonets.report.terminal import format_number

if TYPE_CHECKING:
    from geonets.evaluation.attributions import Attributions

_MAX_TARGETS = 6
_MAX_BEESWARM_INPUTS = 20


def build_importance_table(schema: Schema, attributions: Attributions) -> pd.DataFrame:
    mean_effects = np.abs(attributions.values).mean(axis=0)
    table = pd.DataFrame(mean_effects, index=pd.Index(schema.features, name="input"), columns=schema.outputs)
    return table.iloc[rank_inputs(schema, attributions)].reset_index(allow_duplicates=True)


def rank_inputs(schema: Schema, attributions: Attributions, output: int = 0) -> np.ndarray:
    """Return input indices by decreasing mean absolute effect on `output`, or on all classes if multiclass."""
    magnitudes = np.abs(attributions.values).mean(axis=0)
    return np.argsort(-(magnitudes.sum(axis=1) if schema.labels else magnitudes[:, output]), kind="stable")


def describe_convergence(schema: Schema, attributions: Attributions) -> str:
    if not attributions.is_integral:
        return "A row's effects add up to its prediction less the base value."
    magnitudes = np.abs(attributions.convergence_error)
    errors = [
        f"{np.median(size):.2g} at the median and {size.max():.2g} at most for {target}"
        for target, size in zip(schema.outputs, magnitudes.T, strict=True)
    ]
    return (
        "A row's effects and its convergence error add up to its prediction less the base value. "
        f"That error is {'; '.join(errors)}. It is large where the model is discontinuous or strongly curved."
    )


def plot_beeswarm(schema: Schema, attributions: Attributions) -> Figure:
    order, rng = rank_inputs(schema, attributions)[:_MAX_BEESWARM_INPUTS], np.random.default_rng(0)
    panel_size = (3.5 if len(schema.outputs) > 1 else 6, 1.4 + 0.3 * len(order))
    figure, all_axes = create_panels(min(len(schema.outputs), _MAX_TARGETS), size=panel_size)
    input_ranks = pd.DataFrame(schema.mask_categories(attributions.x)[:, order]).rank(pct=True).to_numpy()
    colormap = colormaps["coolwarm"].with_extremes(bad="0.35")
    for output, axes in enumerate(all_axes):
        effects = attributions.values[:, order, output]
        heights = np.arange(len(order)) + rng.uniform(-0.25, 0.25, effects.shape)
        is_dense = effects.size > MAX_VECTOR_POINTS
        axes.scatter(effects, heights, c=colormap(input_ranks.ravel()), s=7, lw=0, rasterized=is_dense)
        axes.locator_params("x", nbins=4)
        axes.axvline(0, color="0.6", lw=0.7)
        is_first_column = axes.get_subplotspec().is_first_col()  # type: ignore[union-attr]
        tick_labels = [format_column_label(schema.features[index]) if is_first_column else "" for index in order]
        axes.set_yticks(range(len(order)), tick_labels)
        axes.set(
            xlabel=f"Effect on {get_task(schema).describe_output(output, format_column_label)}",
            ylim=(len(order) - 0.4, -0.6),
        )
    shrink = min(2.5 / figure.get_figheight(), 1)
    colorbar = figure.colorbar(ScalarMappable(cmap=colormap), ax=all_axes, ticks=[0, 1], shrink=shrink)
    colorbar.set_label("Value of the input")
    colorbar.set_ticklabels(["low", "high"])
    add_footnote(
        figure,
        "Dark grey: a category, or a missing value." if np.isnan(input_ranks).any() else "",
        describe_omitted(len(order), len(schema.features), "inputs, those with the largest effects"),
        describe_omitted(len(all_axes), len(schema.outputs), "outputs"),
    )
    return figure


def plot_dependence(schema: Schema, attributions: Attributions, output: int, is_outside: np.ndarray) -> Figure:
    order, inputs = rank_inputs(schema, attributions, output), schema.decode_inputs(attributions.x)
    figure, all_axes = create_limited_panels(len(order), "inputs, those with the largest effects", size=(3.5, 2.7))
    for axes, index in zip(all_axes, order, strict=False):
        name = schema.features[index]
        values = inputs[name].fillna("missing") if name in schema.categories else inputs[name]
        is_dense = len(values) > MAX_VECTOR_POINTS
        effects = attributions.values[:, index, output]
        axes.plot(values.to_numpy(), effects, "o", ms=3, alpha=0.6, mew=0, rasterized=is_dense)
        if is_outside.any():
            label = "outside the applicability domain"
            axes.plot(values.to_numpy()[is_outside], effects[is_outside], "x", ms=4, label=label, rasterized=is_dense)
        if name in schema.categories:
            rotate_tick_labels(axes)
        n_missing = values.isna().sum()
        axes.set(xlabel=format_column_label(name) + (f"; {n_missing} missing" if n_missing else ""))
        axes.set(ylabel=f"Effect on {get_task(schema).describe_output(output, format_column_label)}")
    if is_outside.any():
        figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center")
    return figure


def plot_waterfall(schema: Schema, attributions: Attributions, row: int, output: int) -> Figure:
    effects, inputs = attributions.values[row, :, output], schema.decode_inputs(attributions.x[[row]]).iloc[0]
    order = np.argsort(-np.abs(effects), kind="stable")
    names = [
        f"{format_column_label(schema.features[index])} = {format_number(inputs.iloc[index]) or 'missing'}"
        for index in order[:MAX_PANELS]
    ]
    steps = list(effects[order[:MAX_PANELS]])
    if len(order) > MAX_PANELS:
        names.append("the other inputs")
        steps.append(effects[order[MAX_PANELS:]].sum())
    if attributions.is_integral:
        names.append("convergence error")
        steps.append(attributions.convergence_error[row, output])
    figure, (axes,) = create_panels(size=(6, 1.5 + 0.3 * len(steps)))
    axes.use_sticky_edges = False
    starts = attributions.base[output] + np.cumsum(steps) - steps
    bars = axes.barh(range(len(steps)), steps, left=starts, color=[COLORS[int(step > 0)] for step in steps])
    axes.bar_label(
        bars, [f"+{format_number(step)}" if step > 0 else format_number(step) for step in steps], size=8, padding=2
    )
    axes.set_yticks(range(len(steps)), names)
    for value, style, name in (
        (attributions.base[output], ":", "base"),
        (attributions.predictions[row, output], "--", "prediction"),
    ):
        axes.axvline(value, color="0.4", ls=style, lw=0.8, label=f"{name} {format_number(value)}", zorder=0)
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.set(xlabel=get_task(schema).describe_output(output, format_column_label))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    return figure


def add_attributions(
    page: Page,
    schema: Schema,
    attributions: Attributions,
    waterfall_row: int | None,
    outside_range: np.ndarray | None = None,
) -> None:
    """Add the importance table and beeswarm. If `waterfall_row` is set, also add dependence and waterfall plots.

    Those plots mark the rows whose message in `outside_range` [rows] is not empty.
    """
    row_count, background_count = len(attributions.x), len(attributions.background)
    outside_range = np.full(row_count, "") if outside_range is None else outside_range
    page.add_text(
        f"These are {attributions.method} of {row_count} rows against {background_count} background rows, in the "
        f"target's units. {describe_convergence(schema, attributions)} They describe the model, not "
        "cause and effect. They combine the inputs of different rows, so the division of an effect among related "
        "inputs rests on combinations that the data do not contain. The table lists mean absolute effects."
    )
    page.add_table(build_importance_table(schema, attributions).rename(columns={"input": "Input"}))
    caption = "Each input's effect on the prediction. Each point is one row."
    page.add_figure("beeswarm", plot_beeswarm(schema, attributions), caption)
    if waterfall_row is not None:
        page.add_text(describe_omitted(_MAX_TARGETS, len(schema.outputs), "outputs"))
        for output, target in enumerate(schema.outputs[:_MAX_TARGETS]):
            dependence = plot_dependence(schema, attributions, output, outside_range != "")
            page.add_figure(f"dependence_{target}", dependence, f"Each input's effect on {target}.")
            waterfall = plot_waterfall(schema, attributions, waterfall_row, output)
            if message := outside_range[waterfall_row]:
                add_footnote(waterfall, *textwrap.wrap(f"Outside the applicability domain: {message}.", 120))
            caption = f"From the base value to the prediction for row {waterfall_row}."
            page.add_figure(f"waterfall_{target}", waterfall, caption)
