"""Figures of a dataset."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from geonets.data.tables.names import format_column_label
from geonets.report.canvas import (
    add_footnote,
    create_limited_panels,
    create_panels,
    describe_omitted,
    rotate_tick_labels,
    set_log_scale_if_wide,
)

_MAX_CORRELATION_COLUMNS = 16
_DARK_CELL_THRESHOLD = 0.6  # absolute correlation above which the text is white


def plot_correlations(table: pd.DataFrame) -> Figure:
    """Plot the correlation matrix of the columns most correlated with the last column, which is a target."""
    total = table.shape[1]
    target_correlation = table.corrwith(table.iloc[:, -1]).abs().fillna(0).to_numpy()
    table = table.iloc[:, np.sort(np.argsort(-target_correlation, kind="stable")[:_MAX_CORRELATION_COLUMNS])]
    matrix, names = table.corr().to_numpy(), [format_column_label(str(name)) for name in table]
    side = 2.6 + 0.45 * len(names)
    figure, (axes,) = create_panels(size=(side, side * 0.7))
    axes.pcolormesh(matrix, cmap="RdBu_r", vmin=-1, vmax=1)
    for (row, column), value in np.ndenumerate(matrix):
        if np.isfinite(value):
            color = "w" if abs(value) > _DARK_CELL_THRESHOLD else "k"
            axes.text(column + 0.5, row + 0.5, f"{value:.2f}", ha="center", va="center", size=6.5, color=color)
    axes.set_xticks(np.arange(len(names)) + 0.5, names)
    rotate_tick_labels(axes)
    axes.set_yticks(np.arange(len(names)) + 0.5, names)
    axes.invert_yaxis()
    add_footnote(figure, describe_omitted(len(names), total, f"columns, those that correlate most with {names[-1]}"))
    return figure


def label_terciles(values: pd.Series) -> pd.Series:
    """Return the tercile of each value, as a category labelled with its range."""
    terciles = pd.qcut(values, 3, duplicates="drop")
    limits = values.groupby(terciles, observed=False).agg(["min", "max"]).to_numpy()
    names = [f"{format_column_label(str(values.name))} {low:.3g} to {high:.3g}" for low, high in limits]
    return terciles.cat.rename_categories(names)


def plot_scatter(table: pd.DataFrame, inputs: Sequence[str], target: str, groups: pd.Series | None = None) -> Figure:
    """Plot `target` against each of `inputs`, colored by `groups` [rows]."""
    figure, all_axes = create_limited_panels(len(inputs), "inputs")
    by_group = [("", table)] if groups is None else table.groupby(groups, observed=True)
    for axes, name in zip(all_axes, inputs, strict=False):
        for group, rows in by_group:
            axes.plot(rows[name], rows[target], "o", ms=3.5, mew=0, alpha=0.8, label=group)
        axes.set(xlabel=format_column_label(name), ylabel=format_column_label(target))
        set_log_scale_if_wide(axes, table[name].dropna().to_numpy(), "x")
        set_log_scale_if_wide(axes, table[target].dropna().to_numpy(), "y")
    if groups is not None:
        all_axes[0].legend()
    return figure
