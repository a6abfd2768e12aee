"""A liquefaction check against depth: its table for the terminal, and its figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geonets.engineering.boring_log import LPI_DEPTH_M, find_unsampled_intervals
from geonets.report.canvas import COLORS, add_footnote, create_panels, describe_omitted

MAX_BOREHOLES = 20  # in the figure
_MAX_SAFETY_FACTOR, _MAX_STRESS_RATIO = 2.0, 1.0  # axis limits; larger values are clipped
_HEADINGS = {
    "borehole": "borehole",
    "depth_m": "depth (m)",
    "sigma_v_kpa": "σv (kPa)",
    "sigma_v_eff_kpa": "σ′v (kPa)",
    "n1_60cs": "(N1)60cs",
    "csr": "CSR",
    "crr": "CRR",
    "boulanger_safety_factor": "FS",
    "youd_safety_factor": "FS, Youd",
}


def format_profile(profile: pd.DataFrame, target: str) -> pd.DataFrame:
    table = profile[[*_HEADINGS, f"{target}_prob", "remark", "outside_range"]].round(
        {"sigma_v_kpa": 1, "sigma_v_eff_kpa": 1, "n1_60cs": 1, "csr": 3, "crr": 3}
        | dict.fromkeys(["depth_m", "boulanger_safety_factor", "youd_safety_factor", f"{target}_prob"], 2)
    )
    table = table.rename(columns=_HEADINGS | {f"{target}_prob": "probability"})
    return table.drop(columns=[name for name in ("borehole", "remark", "outside_range") if not table[name].any()])


def describe_lpi(profile: pd.DataFrame) -> list[str]:
    sentences = []
    for name, lpi, unsampled in profile[["borehole", "lpi", "unsampled"]].drop_duplicates().itertuples(index=False):
        sentence = f"LPI{f' of {name}' if name else ''}: {lpi:.1f}."
        if unsampled:
            sentence += f" Unsampled soil is not counted, and could add to it: {unsampled}."
        sentences.append(sentence)
    return sentences


def plot_profile(profile: pd.DataFrame, target: str, origin: str) -> Figure:
    """Plot `profile` against depth (m), with one row of four panels per borehole."""
    logs = list(profile.groupby("borehole", sort=False))[:MAX_BOREHOLES]
    figure, all_axes = create_panels(4 * len(logs), (2.6, 4.2), columns=4)
    for index, (name, rows) in enumerate(logs):
        rows = rows.sort_values("depth_m")
        blow_axes, ratio_axes, safety_axes, probability_axes = borehole_axes = all_axes[4 * index : 4 * index + 4]
        depth = rows["depth_m"]
        blow_axes.plot(rows["n1_60cs"], depth, "o-", ms=4)
        for column, text in (("csr", "CSR (demand)"), ("crr", "CRR (resistance)")):
            ratio_axes.plot(rows[column].clip(upper=_MAX_STRESS_RATIO), depth, "o-", ms=4, label=text, clip_on=False)
        for column, text in (("boulanger_safety_factor", "Boulanger & Idriss"), ("youd_safety_factor", "Youd et al.")):
            safety_axes.plot(rows[column].clip(upper=_MAX_SAFETY_FACTOR), depth, "o-", ms=4, label=text, clip_on=False)
        safety_axes.axvline(1, color="0.3", lw=0.8)
        probability_axes.plot(rows[f"{target}_prob"], depth, "o-", ms=4, color=COLORS[2], clip_on=False)
        blow_axes.set(xlabel="(N1)60cs", ylabel="depth (m)", xlim=(0, 1.1 * np.nanmax([*rows["n1_60cs"], 30])))
        ratio_axes.set(xlabel=f"stress ratio, up to {_MAX_STRESS_RATIO:g}", xlim=(0, _MAX_STRESS_RATIO))
        safety_axes.set(xlabel=f"factor of safety, up to {_MAX_SAFETY_FACTOR:g}", xlim=(0, _MAX_SAFETY_FACTOR))
        probability_axes.set(xlabel=f"model probability\n(data: {origin})", xlim=(0, 1))
        blow_axes.set_title(f"{name}  LPI {rows['lpi'].iloc[0]:.1f}".strip(), loc="left")
        for axes in borehole_axes:
            _draw_ground(axes, rows, has_labels=axes is probability_axes)
    for axes in all_axes[1:4]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0.2)
    add_footnote(figure, describe_omitted(len(logs), profile["borehole"].nunique(), "boreholes"))
    return figure


def _draw_ground(axes: Axes, rows: pd.DataFrame, has_labels: bool) -> None:
    """Draw the water table, clay-like layers and unsampled intervals."""
    water_depth = rows["water_depth_m"].min()
    top, bottom = rows["layer_top_m"].to_numpy(), rows["layer_bottom_m"].to_numpy()
    axes.axhline(water_depth, color=COLORS[5], lw=1, ls="--", label="water table" if has_labels else None)
    is_clay = rows["remark"].str.startswith("clay").to_numpy()
    shadings = {
        "not sampled": (find_unsampled_intervals(top, bottom, water_depth), "0.9"),
        "clay-like": (list(zip(top[is_clay], bottom[is_clay], strict=True)), "#e8d9bf"),
    }
    for text, (intervals, color) in shadings.items():
        for index, interval in enumerate(intervals):
            axes.axhspan(*interval, color=color, lw=0, zorder=0, label=text if has_labels and not index else None)
    axes.set_ylim(max(bottom[-1], min(1.15 * bottom[-1], LPI_DEPTH_M)), 0)
