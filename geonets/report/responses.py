"""Response curves: the accumulated local effect of each input, and the response to ground-motion intensity."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import format_column_label
from geonets.data.tables.schema import Schema
from geonets.engineering.units import Array
from geonets.evaluation.design_search import change_input, find_domain_violations
from geonets.evaluation.local_effects import LocalEffects, compute_local_effects
from geonets.models.model import Model
from geonets.report.canvas import (
    COLORS,
    MAX_PANELS,
    MAX_VECTOR_POINTS,
    add_footnote,
    create_panels,
    describe_omitted,
    rotate_tick_labels,
    set_log_scale,
)
from geonets.report.page import Page

_MAX_NAMED_INPUTS, _LABEL_WIDTH = 3, 38
_MAX_CURVES = 6
_CURVE_QUANTILES = (0.03, 0.2, 0.5, 0.9)  # used when there are more than _MAX_CURVES distinct values


@dataclass
class ResponseAxes:
    """The inputs of an experiment's main figure."""

    against: str = ""  # the input along the axis of an experiment's main figure
    over: str = ""  # an input that divides it
    by: str = ""  # an input with a curve for each of a few of its values


def format_input_label(name: str, dependent_inputs: Sequence[str]) -> str:
    """Return the axis label of a curve along the input `name`, which names the inputs that change with it."""
    labels = [format_column_label(other) for other in dependent_inputs[:_MAX_NAMED_INPUTS]]
    if len(dependent_inputs) > _MAX_NAMED_INPUTS:
        labels.append(f"{len(dependent_inputs) - _MAX_NAMED_INPUTS} more")
    note = textwrap.wrap(f"also changes {', '.join(labels)}", _LABEL_WIDTH) if labels else []
    return "\n".join([format_column_label(name), *note])


def add_local_effects(page: Page, model: Model, rows: Dataset, order: np.ndarray) -> None:
    """Add the accumulated local effects of the first inputs in `order`, over the training `rows`."""
    schema = model.schema
    figure, all_axes = create_panels(min(len(order), MAX_PANELS), size=(3.5, 2.6))
    all_effects = compute_local_effects(model, rows.x, order[:MAX_PANELS].tolist())
    has_several_targets, output_count = len(schema.targets) > 1, min(len(schema.outputs), len(COLORS))
    scale = np.nanstd(rows.y, axis=0) if has_several_targets else np.ones(1)
    if has_several_targets:
        label = "Effect / target's SD"
    else:
        label = f"Effect on {'probability' if schema.classification else format_column_label(schema.targets[0])}"
    for axes, effects in zip(all_axes, all_effects, strict=True):
        _draw_effects(axes, schema, effects, (effects.effects / np.where(scale > 0, scale, 1))[:, :output_count])
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set(ylabel=label)
        if axes is not all_axes[0]:
            axes.sharey(all_axes[0])
    all_axes[0].autoscale(axis="y")
    if output_count > 1:
        names = schema.labels or list(map(format_column_label, schema.targets))
        figure.legend(all_axes[0].lines[:output_count], names[:output_count], loc="outside upper center", ncols=3)
    add_footnote(
        figure,
        describe_omitted(len(all_axes), len(order), "inputs, those with the largest effects"),
        describe_omitted(output_count, len(schema.outputs), "outputs"),
    )
    page.add_figure("curves", figure, _describe_effects(schema, all_effects))


def _draw_effects(axes: Axes, schema: Schema, effects: LocalEffects, heights: Array) -> None:
    """Draw a line for each column of `heights` [points, outputs], broken at the gaps of `effects`."""
    name, values = schema.features[effects.index], effects.values
    x, y = np.insert(values, effects.gaps, np.nan), np.insert(heights, effects.gaps, np.nan, axis=0)
    is_discrete = name in schema.categories or len(values) <= 2
    axes.plot(x, y, "o" if is_discrete else "o-", ms=5 if is_discrete else 2, lw=1.2)
    axes.plot(values, np.zeros(len(values)), color="0.8", lw=0.6, zorder=0)  # spans the input's range
    if name in schema.categories:
        axes.set_xticks(values, [schema.categories[name][int(code)] for code in values])
        rotate_tick_labels(axes)
        axes.margins(x=0.15)
    if np.isnan(heights).all():
        axes.text(0.5, 0.75, "cannot vary within the data", transform=axes.transAxes, ha="center", color="0.4")
    axes.set(xlabel=format_input_label(name, effects.dependent_inputs))


def _describe_effects(schema: Schema, all_effects: list[LocalEffects]) -> str:
    caption = (
        "Accumulated local effects: how the prediction changes with each input, relative to its average. Training rows "
        "are moved between neighbouring points, or between categories, and only within the applicability domain."
    )
    if schema.classification:
        caption += " Each step is measured on different rows, so the steps in a probability can add up to more than 1."
    if any(effects.dependent_inputs for effects in all_effects):
        caption += (
            " An input that is tied to others by an exact relation cannot change alone. Its curve is the joint effect "
            "of the inputs named under its axis, so its slope can differ in sign from its own Shapley values."
        )
    if any(len(effects.gaps) or np.isnan(effects.effects).any() for effects in all_effects):
        caption += " A gap or a missing point is a move that too few rows can make, so the change there is unknown."
    return caption


def plot_intensity_response(model: Model, data: Dataset, is_test: np.ndarray, names: ResponseAxes) -> Figure:
    """Plot one panel per target, with the rows of `data` and the model's curves for a few values of `names.by`."""
    features, columns = data.schema.features, pd.DataFrame(data.x, columns=data.schema.features)
    divisor = columns[names.over].to_numpy() if names.over else np.ones(len(columns))
    x_values, color_values = columns[names.against].to_numpy() / divisor, columns[names.by].to_numpy()
    distinct = np.unique(color_values[~np.isnan(color_values)])
    is_few = len(distinct) <= _MAX_CURVES
    curve_values = distinct if is_few else np.quantile(distinct, _CURVE_QUANTILES, method="nearest")
    colormap = ScalarMappable(Normalize(distinct[0], distinct[-1] + 0.1 * np.ptp(distinct)), colormaps["viridis"])
    figure, all_axes = create_panels(min(len(data.schema.targets), _MAX_CURVES), size=(3.5, 3.3))
    is_dense = len(x_values) > MAX_VECTOR_POINTS
    for output, axes in enumerate(all_axes):
        for rows, marker in ((~is_test, "o"), (is_test, "^")):
            size, alpha = (2, 0.35) if is_dense else (14, 0.7)
            x, y, colors = x_values[rows], data.y[rows, output], colormap.to_rgba(color_values[rows])
            axes.scatter(x, y, c=colors, marker=marker, lw=0, rasterized=is_dense, s=size, alpha=alpha)
        axes.set(
            xlabel=format_column_label(names.against) + (f" / {format_column_label(names.over)}" if names.over else "")
        )
        axes.set(ylabel=format_column_label(data.schema.targets[output]))
    outline = [withStroke(linewidth=3, foreground="white")] if is_dense else []
    for value in curve_values:
        row = int(np.flatnonzero(color_values == value)[0])
        curve_x = x_values[color_values == value] if (color_values == value).sum() > 2 else x_values
        steps = np.linspace(np.nanmin(curve_x), np.nanmax(curve_x), 60)
        x = np.tile(data.x[row], (len(steps), 1))
        x = change_input(model, x, features.index(names.against), steps * divisor[row])
        is_outside = find_domain_violations(model, x).any(axis=1)
        for axes, curve in zip(all_axes, np.where(is_outside, np.nan, model.predict_array(x).T), strict=False):
            color = colormap.to_rgba(value)
            axes.plot(steps, curve, color=color, lw=1.2, label=f"{value:.3g}", path_effects=outline)
    for axes, values in zip(all_axes, data.y.T, strict=False):
        if is_dense and np.nanmin(values) > 0:
            set_log_scale(axes, "xy")
        elif is_dense:  # linear up to 1, so that zeros show
            axes.set(yscale="symlog", ylim=(np.nanmin(values), None))
            axes.yaxis.set_major_formatter("{x:g}")
            set_log_scale(axes, "x")
    all_axes[0].legend(title=format_column_label(names.by))
    legend = "Lines: the model, within its applicability domain. Circles: training rows. Triangles: test rows."
    meaning = data.card.inputs.get(names.against)
    source = (f"{names.against}: {meaning}. " if meaning else "") + f"Origin: {data.card.origin}."
    add_footnote(figure, legend, source, describe_omitted(len(all_axes), len(data.schema.targets), "targets"))
    return figure
