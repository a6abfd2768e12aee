"""Figures of predictions, scores and curves."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix, roc_curve

from geonets.data.tables.names import format_column_label
from geonets.data.tables.schema import Schema
from geonets.engineering.units import Array
from geonets.models.classes import expand_class_probabilities
from geonets.models.metrics import compute_regression_scores, compute_squared_correlation
from geonets.report.canvas import (
    COLORS,
    MAX_VECTOR_POINTS,
    add_footnote,
    create_limited_panels,
    create_panels,
    rotate_tick_labels,
    set_log_scale,
    set_log_scale_if_wide,
)
from geonets.report.formatting import format_name
from geonets.report.page import Page

Pairs = Mapping[str, tuple[Array, Array]]  # actual and predicted values, by the name of a split or model
TAYLOR_CAPTION = "Dotted arcs are centred RMS errors of 0.25, 0.5 and 0.75."
_DARK_CELL_THRESHOLD = 0.6  # fraction above which the text is white
_MIN_LOG_X_RATIO = 100  # of maximum to minimum, above which the x axis of a curve is logarithmic
_MARKERS = "osD^v<>PX*"


def _format_actual_label(target: str, origin: str) -> str:
    """Return the axis label of the actual values, which says "Measured" only if `origin` does."""
    adjectives = {"measured": "Measured", "simulated here": "Simulated", "computed by its authors": "Computed"}
    return f"{adjectives.get(origin, 'Actual')} {format_column_label(target)}"


def _draw_points(axes: Axes, x: Array, y: Array, name: str) -> None:
    is_dense = len(x) > MAX_VECTOR_POINTS
    size, alpha = (1.5, 0.4) if is_dense else (3, 0.7)
    axes.plot(x, y, "o", mew=0, label=format_name(name).lower(), rasterized=is_dense, ms=size, alpha=alpha)


def plot_predictions(pairs_by_panel: Mapping[str, Pairs], targets: Sequence[str], origin: str) -> Figure:
    """Plot predicted against actual values. `targets` names each panel's quantity; its last pair is scored."""
    figure, all_axes = create_limited_panels(len(pairs_by_panel), "panels", size=(3.5, 3.3))
    for axes, (title, pairs), target in zip(all_axes, pairs_by_panel.items(), targets, strict=False):
        for name, pair in pairs.items():
            _draw_points(axes, *pair, name)
        values = np.concatenate([np.concatenate(pair) for pair in pairs.values()])
        limits = np.array([values.min(), values.max()])
        for factor, style in ((1, "-"), (0.8, "--"), (1.2, "--")):
            axes.plot(limits, factor * limits, style, color="0.4", lw=0.7, label="±20%" if factor < 1 else None)
        scored_name = list(pairs)[-1]
        scores = compute_regression_scores(*pairs[scored_name])
        formats = {"r2": "R² {:.3f}", "rmse": "RMSE {:,.4g}", "a20": "a20 {:.2f}"}
        lines = [template.format(float(f"{scores[name]:.4g}")) for name, template in formats.items() if name in scores]
        text = "\n".join([f"{format_name(scored_name)} rows", *lines])
        axes.text(0.98, 0.02, text, transform=axes.transAxes, ha="right", va="bottom", size=7)
        axes.set(xlabel=_format_actual_label(target, origin), ylabel=f"Predicted {format_column_label(target)}")
        axes.set(title=title if title != target else "")
        min_actual = min(actual.min() for actual, _ in pairs.values())
        if values.min() > min_actual / 10:  # otherwise a few predictions near 0 would dominate a log axis
            set_log_scale_if_wide(axes, values, "xy")
        else:
            axes.locator_params(nbins=4)
    all_axes[0].legend(loc="upper left", markerscale=1.5)
    return figure


def plot_residuals(pairs_by_panel: Mapping[str, Pairs], targets: Sequence[str], origin: str) -> Figure:
    figure, all_axes = create_limited_panels(len(pairs_by_panel), "panels")
    for axes, (title, pairs), target in zip(all_axes, pairs_by_panel.items(), targets, strict=False):
        for name, (actual, predicted) in pairs.items():
            _draw_points(axes, actual, predicted - actual, name)
        axes.axhline(0, color="0.4", lw=0.7)
        axes.set(xlabel=_format_actual_label(target, origin), ylabel=f"Error in {format_column_label(target)}")
        axes.set(title=title if title != target else "")
        set_log_scale_if_wide(axes, np.concatenate([actual for actual, _ in pairs.values()]), "x")
    all_axes[0].legend(markerscale=1.5)
    return figure


def plot_trend(pairs: Pairs, target: str, origin: str) -> Figure:
    """Plot predictions with their least-squares line and the 1:1 line, to contrast correlation with R²."""
    figure, all_axes = create_panels(len(pairs))
    for axes, (title, (actual, predicted)) in zip(all_axes, pairs.items(), strict=True):
        limits, (slope, intercept) = np.array([actual.min(), actual.max()]), np.polyfit(actual, predicted, 1)
        r2, squared = compute_regression_scores(actual, predicted)["r2"], compute_squared_correlation(actual, predicted)
        axes.plot(actual, predicted, "o", ms=3.5)
        axes.plot(limits, limits, color="0.3", lw=0.8, label=f"1:1, R² {r2:.2f}")
        line_label = f"slope {slope:.2f}, squared correlation {squared:.2f}"
        axes.plot(limits, intercept + slope * limits, "--", lw=1, label=line_label)
        axes.set(
            xlabel=_format_actual_label(target, origin), ylabel=f"Predicted {format_column_label(target)}", title=title
        )
        axes.locator_params(nbins=5)
        axes.legend(loc="upper left")
    return figure


def plot_bars(values: pd.DataFrame, quantity: str) -> Figure:
    """Plot one bar per row of `values`, longest first, with the columns stacked."""
    values = values.loc[values.sum(axis=1).sort_values(kind="stable").index]
    figure, (axes,) = create_panels(size=(5, 1.2 + 0.22 * len(values)))
    starts = values.cumsum(axis=1) - values
    for name in values:
        axes.barh(values.index, values[name], left=starts[name], label=name)
    axes.set(xlabel=quantity)
    if values.shape[1] > 1:
        axes.legend(loc="lower right")
    return figure


def plot_boxes(scores: Mapping[str, Array], metric: str) -> Figure:
    figure, (axes,) = create_panels(size=(6, 1.3 + 0.3 * len(scores)))
    finite = [values[np.isfinite(values)] for values in scores.values()]
    axes.boxplot(
        finite, tick_labels=list(scores), orientation="horizontal", showmeans=True, whis=(10, 90), flierprops={"ms": 3}
    )
    axes.invert_yaxis()
    axes.set(xlabel=metric)
    return figure


def plot_classification(pairs: Pairs) -> Figure:
    figure, (roc, gains, calibration) = create_panels(3)
    for name, (actual, probability) in pairs.items():
        if np.ptp(actual) > 0:
            false_rate, true_rate, _ = roc_curve(actual, probability)
            roc.plot(false_rate, true_rate, lw=1.2)
            gains.plot(true_rate * actual.mean() + false_rate * (1 - actual.mean()), true_rate, lw=1.2)
            bin_count = int(np.clip(len(actual) // 25, 3, 10))
            observed, predicted = calibration_curve(actual, probability, n_bins=bin_count, strategy="quantile")
            calibration.plot(predicted, observed, marker="o", ms=3, label=name, lw=1.2)
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    gains.set(title="Gains", xlabel="Fraction of rows, by decreasing probability", ylabel="Fraction of positives")
    calibration.set(title="Calibration", xlabel="Predicted probability", ylabel="Observed fraction")
    for axes in (roc, gains, calibration):
        axes.plot([0, 1], [0, 1], color="0.6", lw=0.7)
    figure.legend(*calibration.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    if single_class := [name for name, (actual, _) in pairs.items() if not np.ptp(actual) > 0]:
        add_footnote(figure, f"Not shown, because only one class is present: {', '.join(single_class)}.")
    return figure


def plot_learning_curves(histories: Mapping[str, pd.DataFrame]) -> Figure:
    """Plot training and validation loss, with one panel per entry of `histories`."""
    figure, all_axes = create_panels(len(histories), size=(5, 3.1) if len(histories) == 1 else (3.5, 2.8))
    for axes, (title, history) in zip(all_axes, histories.items(), strict=True):
        losses = history.set_index("step").rename(columns={"train/loss": "training", "val/loss": "validation"})
        for name, loss in losses.items():
            axes.plot(loss, label=name)
        axes.set(xlabel="Optimiser step", ylabel="Loss", title=title)
        if axes is not all_axes[0]:
            axes.sharey(all_axes[0])
    all_axes[0].autoscale()
    if all((history.drop(columns="step") > 0).all(axis=None) for history in histories.values()):
        set_log_scale(all_axes[0], "y")  # a likelihood's loss need not be positive
    all_axes[0].legend()
    return figure


def plot_curves(tables: Mapping[str, pd.DataFrame], background: Mapping[str, Array] | None = None) -> Figure:
    """Plot one panel per table and one curve per column. The index and column names label the axes.

    The first column is the reference, in black. `background` maps a panel to [curves, points] drawn in grey.
    """
    figure, all_axes = create_panels(len(tables), size=(3.5, 2.8))
    for axes, (title, table) in zip(all_axes, tables.items(), strict=True):
        if background:
            axes.plot(table.index, background[title].T, color="0.8", lw=0.5)
        axes.plot(table.iloc[:, 0], "ko-", ms=2.5, lw=0.7, label=table.columns[0])
        for name in table.columns[1:]:
            axes.plot(table[name], lw=1.2, label=name)
        quantity = str(table.columns.name)
        axes.set(
            xlabel=table.index.name, ylabel=quantity, title="" if format_column_label(title) == quantity else title
        )
        if table.index.max() > _MIN_LOG_X_RATIO * table.index.min() > 0:
            set_log_scale(axes, "x")
        elif pd.api.types.is_integer_dtype(table.index):
            axes.locator_params("x", integer=True)
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure


def plot_taylor(pairs_by_panel: Mapping[str, Pairs]) -> Figure:
    """Plot one Taylor (2001) diagram per panel. The legend is shared, so all must list the same models in order."""
    n_models = max(map(len, pairs_by_panel.values()))
    height = 3.5 + 0.1 * n_models / len(pairs_by_panel)
    figure, all_axes = create_limited_panels(len(pairs_by_panel), "targets", size=(3.5, height))
    out_of_range = []
    for axes, (title, pairs) in zip(all_axes, pairs_by_panel.items(), strict=False):
        out_of_range += [f"{name} for {title}" if title else name for name in _draw_diagram(axes, pairs)]
        axes.set(title=title)
    columns = 2 if len(all_axes) == 1 else 4
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=columns)
    if out_of_range:
        add_footnote(figure, f"Outside the plotted range: {', '.join(out_of_range)}.")
    return figure


def _draw_diagram(axes: Axes, pairs: Pairs) -> list[str]:
    """Draw one Taylor diagram, and return the names of the models outside its range."""
    points = {
        name: (predicted.std() / actual.std(), np.clip(np.corrcoef(actual, predicted)[0, 1], 0, 1))
        for name, (actual, predicted) in pairs.items()
        if np.ptp(actual) > 0 and np.ptp(predicted) > 0
    }
    max_radius = float(np.clip(1.1 * max((ratio for ratio, _ in points.values()), default=0), 1.25, 2))
    _draw_grid(axes, max_radius)
    for index, name in enumerate(pairs):
        ratio, correlation = points.get(name, (np.nan, np.nan))
        marker = _MARKERS[(index + index // len(COLORS)) % len(_MARKERS)]
        x, y = ratio * correlation, ratio * np.sqrt(1 - correlation**2)
        axes.plot(x, y, marker, ms=5, label=name, clip_on=not ratio <= max_radius)
    limits = (0, 1.08 * max_radius)
    axes.set(xlim=limits, ylim=limits, aspect=1, xlabel="Standard deviation, predicted over actual")
    return [name for name in pairs if name not in points or points[name][0] > max_radius]


def _draw_grid(axes: Axes, max_radius: float) -> None:
    angles = np.linspace(0, np.pi, 200)
    for radius, center, style in [(1, 0, "-"), (max_radius, 0, "-"), (0.25, 1, ":"), (0.5, 1, ":"), (0.75, 1, ":")]:
        x, y = center + radius * np.cos(angles), radius * np.sin(angles)
        axes.plot(x, np.where(np.hypot(x, y) <= max_radius + 1e-9, y, np.nan), style, color="0.6", lw=0.7)
    for correlation in (0.3, 0.6, 0.8, 0.9, 0.95, 0.99):
        end_x, end_y = max_radius * correlation, max_radius * (1 - correlation**2) ** 0.5
        axes.plot([0, end_x], [0, end_y], color="0.88", lw=0.6, zorder=0)
        axes.text(1.01 * end_x, 1.01 * end_y, str(correlation), size=7)
    axes.text(0.84 * max_radius, 0.8 * max_radius, "Correlation", rotation=-45, ha="center", va="center")
    axes.plot(1, 0, "k*", ms=11, clip_on=False)


def build_one_vs_rest_pairs(schema: Schema, classes: Array, probabilities: Array) -> Pairs:
    """Return (indicator, probability) by class, from `classes` [rows] and `probabilities` [rows, classes]."""
    return {label: (1.0 * (classes == index), probabilities[:, index]) for index, label in enumerate(schema.labels)}


def plot_confusion(labels: list[str], pairs: Pairs) -> Figure:
    side, positions = 2.4 + 0.35 * len(labels), np.arange(len(labels))
    figure, all_axes = create_panels(len(pairs), size=(side, side))
    for axes, (title, (classes, probabilities)) in zip(all_axes, pairs.items(), strict=True):
        predicted_classes = expand_class_probabilities(probabilities.reshape(len(classes), -1)).argmax(axis=1)
        counts = confusion_matrix(classes.astype(int), predicted_classes, labels=positions)
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        axes.pcolormesh(positions, positions, fractions, cmap="Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            color = "w" if fractions[row, column] > _DARK_CELL_THRESHOLD else "k"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=color)
        axes.set_xticks(positions, labels)
        rotate_tick_labels(axes)
        axes.set_yticks(positions, labels)
        axes.set(title=title, xlabel="Predicted class", ylabel="Actual class")
        axes.invert_yaxis()
    return figure


def add_confusion(page: Page, schema: Schema, pairs: Pairs) -> None:
    caption = "Confusion matrix. A cell counts rows, and its color is their fraction of the true class."
    page.add_figure("confusion", plot_confusion(schema.labels or ["0", "1"], pairs), caption)
