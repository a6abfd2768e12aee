"""Figures of simulated frames, with one panel per frame."""

from collections.abc import Mapping, Sequence
from itertools import batched

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr

from geonets.report.canvas import COLORS, MAX_PANELS, add_footnote, create_panels, describe_omitted
from geonets.simulation.frame_solver import COLLAPSE_DRIFT
from geonets.simulation.ida import MEASURE_LABELS, compute_exceedance, fit_fragility

type TablesByFrame = Mapping[str, pd.DataFrame]
_PROFILES = {
    "drift_{}": ("Peak drift (%)", 100),
    "residual_drift_{}": ("Residual drift (%)", 100),
    "floor_acceleration_{}_g": ("Peak floor acceleration (g)", 1),
}
_MAX_PROFILES = 4


def _create_panels(
    tables: TablesByFrame, panels_per_frame: int = 1
) -> tuple[Figure, list[tuple[list[Axes], pd.DataFrame]]]:
    """Return a figure, and the axes and table of each of the first `MAX_PANELS` frames."""
    names = list(tables)[:MAX_PANELS]
    figure, all_axes = create_panels(panels_per_frame * len(names))
    add_footnote(figure, describe_omitted(len(names), len(tables), "frames"))
    frames = []
    for name, frame_axes in zip(names, batched(all_axes, panels_per_frame, strict=True), strict=True):
        frame_axes[0].set_title(f"{name}, simulated")
        frames.append((list(frame_axes), tables[name]))
    return figure, frames


def plot_ida_curves(tables: TablesByFrame, measure: str) -> Figure:
    """Plot each record's IDA curve and their percentiles. A collapse counts as `COLLAPSE_DRIFT`, and ends a curve."""
    figure, frames = _create_panels(tables)
    for (axes,), analyses in frames:
        percent = analyses.assign(drift=100 * analyses.drift.mask(analyses.collapsed, COLLAPSE_DRIFT))
        curves = percent.pivot(index="intensity_g", columns="record", values="drift")
        curves = pd.concat([pd.DataFrame(0, [0], curves.columns), curves])
        for _, curve in curves.items():
            axes.plot(*_truncate_at_collapse(curve), color="0.75", lw=0.6)
        for quantile, style, label in ((0.5, "-", "median"), (0.16, "--", "16 and 84%"), (0.84, "--", "")):
            curve = curves.quantile(quantile, axis=1)
            axes.plot(*_truncate_at_collapse(curve), style, lw=1.8, color=COLORS[0], label=label)
        axes.set(xlabel="Peak interstorey drift (%)", ylabel=MEASURE_LABELS[measure])
        axes.set(xlim=(0, 100 * COLLAPSE_DRIFT), ylim=(0, None))
    figure.axes[0].legend(loc="upper left")
    return figure


def _truncate_at_collapse(curve: pd.Series) -> tuple[pd.Series, pd.Index]:
    has_collapsed = (curve >= 100 * COLLAPSE_DRIFT).cummax().shift(fill_value=False)
    truncated = curve[~has_collapsed].dropna()
    return truncated, truncated.index


def plot_fragility_curves(tables: TablesByFrame, measure: str, drift_limits: Sequence[float]) -> Figure:
    """Plot observed and fitted exceedance against `measure`, for each of `drift_limits` and for collapse."""
    figure, frames = _create_panels(tables)
    for (axes,), analyses in frames:
        intensities = np.linspace(0, analyses.intensity_g.max(), 400)[1:]
        for limit in dict.fromkeys([*drift_limits, COLLAPSE_DRIFT]):
            fractions = compute_exceedance(analyses, limit)
            median, dispersion = fit_fragility(fractions)
            label = "collapse" if limit == COLLAPSE_DRIFT else f"drift > {100 * limit:g}%"
            (line,) = axes.plot(intensities, ndtr(np.log(intensities / median) / dispersion), label=label)
            axes.plot(fractions.index, fractions, ".", color=line.get_color(), ms=4)
        axes.set(xlabel=MEASURE_LABELS[measure], ylabel="Probability of exceedance")
    figure.axes[0].legend(loc="lower right")
    return figure


def plot_pushover_curves(curves: TablesByFrame) -> Figure:
    figure, frames = _create_panels(curves)
    for (axes,), curve in frames:
        axes.plot(100 * curve.roof_drift, curve.base_shear, label="of the roof")
        axes.plot(100 * curve.drift, curve.base_shear, "--", label="of the worst storey")
        axes.set(xlabel="Drift (%)", ylabel="Base shear / weight", xlim=(0, None), ylim=(0, None))
    figure.axes[0].legend(loc="lower center")
    return figure


def plot_storey_profiles(tables: TablesByFrame, level_column: str, measure: str) -> Figure:
    """Plot median responses per storey, at up to `_MAX_PROFILES` levels where fewer than half the records collapsed."""
    figure, frames = _create_panels(tables, len(_PROFILES))
    for frame_axes, analyses in frames:
        levels = [(level, rows) for level, rows in analyses.groupby(level_column) if rows.drift.notna().mean() > 0.5]
        if len(levels) > _MAX_PROFILES:
            indices = np.unique(np.linspace(0, len(levels) - 1, _MAX_PROFILES + 1)[1:].round()).astype(int)
            levels = [levels[index] for index in indices]
        storey_count = analyses.filter(regex=r"^drift_\d+$").notna().any().sum()
        storeys = np.arange(1, storey_count + 1)
        for axes, (template, (label, unit_factor)) in zip(frame_axes, _PROFILES.items(), strict=True):
            for level, rows in levels:
                medians = rows[[template.format(storey) for storey in storeys]].fillna(np.inf).median()
                level_label = f"× {level:g}" if level_column == "scale" else f"{level:.2g}"
                axes.plot(unit_factor * medians, storeys, "o-", ms=3, label=level_label)
            axes.set(xlabel=f"{label}, median", ylabel="Storey", xlim=(0, None))
            axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        if levels:
            frame_axes[1].legend(title=None if level_column == "scale" else MEASURE_LABELS[measure])
        else:
            frame_axes[1].set_title("Half or more of the analyses collapsed")
    return figure
