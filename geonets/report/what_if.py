"""What-if curves: the prediction as one input at a time sweeps its range."""

import textwrap
from collections.abc import Mapping, Sequence

import pandas as pd
from matplotlib.figure import Figure

from geonets.data.tables.names import format_column_label
from geonets.data.tables.schema import Schema
from geonets.models.tasks import get_task
from geonets.report.canvas import COLORS, MAX_PANELS, add_footnote, create_panels, describe_omitted, rotate_tick_labels
from geonets.report.responses import format_input_label

_FOOTNOTE_CHARACTERS_PER_INCH = 17


def plot_what_if(
    schema: Schema,
    output: int,
    curves: Mapping[str, pd.DataFrame],
    optimum: pd.Series,
    origin: str,
    warnings: Sequence[str] = (),
) -> Figure:
    figure, all_axes = create_panels(min(len(curves), MAX_PANELS))
    lines = textwrap.wrap(" ".join(warnings), int(_FOOTNOTE_CHARACTERS_PER_INCH * figure.get_figwidth()))
    add_footnote(figure, *lines, describe_omitted(len(all_axes), len(curves), "inputs"))
    task, target = get_task(schema), schema.outputs[output]
    column = task.output_columns[output]
    for axes, (name, curve) in zip(all_axes, curves.items(), strict=False):
        x, is_in_domain = curve[name], curve["outside_range"] == ""
        is_discrete = len(curve) <= 2 or name in schema.categories
        axes.plot(x, curve[column], "x" if is_discrete else ":", color="0.5", label="outside the applicability domain")
        in_domain = curve[column].where(is_in_domain)
        axes.plot(x, in_domain, "o" if is_discrete else "-", color=COLORS[0], label="prediction")
        if not schema.classification:
            draw_band = axes.vlines if is_discrete else axes.fill_between
            low, high = (curve[f"{target}_{end}"].where(is_in_domain) for end in ("low", "high"))
            draw_band(x, low, high, alpha=0.2, color=COLORS[0], label="90% interval")
        axes.plot([optimum[name]], [optimum[column]], "*", color=COLORS[1], ms=11, label="answer")
        if name in schema.categories:
            rotate_tick_labels(axes)
        dependent_inputs = [other for other in schema.features if other != name and curve[other].nunique() > 1]
        axes.set(xlabel=format_input_label(name, dependent_inputs))
        axes.set(ylabel=task.describe_output(output, format_column_label))
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=min(2 * len(all_axes), 4))
    all_axes[0].set_title(f"Data: {origin}", loc="left")
    return figure
