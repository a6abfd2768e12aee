"""Figures of a model with spectral inputs."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from geonets.applications.spectra import predict_with_spectra
from geonets.data.tables.spectra import compute_spectral_inputs
from geonets.data.tables.table import Table
from geonets.engineering.spectrum import ORDINATES, PERIOD_RATIOS, SA_T1, Spectrum
from geonets.engineering.units import Array
from geonets.models.model import Model
from geonets.report.canvas import COLORS, add_footnote, create_panels, describe_omitted, set_log_scale
from geonets.report.page import Page

_MAX_FRAMES = 6
_SCALE_FACTORS = np.arange(1, 41) / 16  # applied to each spectrum; includes 1
_DEMAND_RANGES = {"Sa(T1) below Cy": (0, 1), "1 to 3 Cy": (1, 3), "above 3 Cy": (3, np.inf)}
_MAX_ROWS = 3000


def plot_intensity_curves(model: Model, frames: Table, spectra: Mapping[str, Spectrum], level: float) -> Figure:
    """Plot each frame's drift (%) and probability of collapse as `spectra` are scaled, with `level` intervals."""
    count, target = min(len(frames.cells), _MAX_FRAMES), model.schema.targets[0]
    figure, all_axes = create_panels(2 * count, size=(4.2, 3.0), columns=2)
    scaled = {
        f"{name} {factor}": replace(spectrum, sa_g=factor * spectrum.sa_g)
        for name, spectrum in spectra.items()
        for factor in _SCALE_FACTORS
    }
    for index in range(count):
        drift_axes, collapse_axes = all_axes[2 * index : 2 * index + 2]
        results = predict_with_spectra(model, frames.take(np.array([index])), scaled, level)
        if "collapse_prob" not in results:
            results["collapse_prob"] = np.nan
        for spectrum_index, name in enumerate(spectra):
            curve = results.iloc[spectrum_index * len(_SCALE_FACTORS) : (spectrum_index + 1) * len(_SCALE_FACTORS)]
            is_named = len(spectra) <= len(COLORS)
            style = {"color": COLORS[spectrum_index], "label": name} if is_named else {"color": "0.6", "lw": 0.6}
            _draw_curves(drift_axes, collapse_axes, curve, target, style, has_band=len(spectra) <= 3)
        title = f"Row {frames.cells.index[index]}: {_format_frame_name(frames, index)}"
        drift_axes.set(xlabel="Sa(T1) (g)", ylabel="Median peak drift (%)", title=title, xlim=(0, None), ylim=(0, None))
        collapse_axes.set(xlabel="Sa(T1) (g)", ylabel="Probability of collapse", xlim=(0, None), ylim=(0, 1.02))
        drift_axes.set_xlim(collapse_axes.get_xlim())
    if len(spectra) <= len(COLORS):
        all_axes[1].legend(*all_axes[0].get_legend_handles_labels(), loc="upper left")
    notes = [
        f"Origin of the model's data: {model.card.origin}. Dots are the unscaled spectra.",
        f"Bands, for up to three spectra, are {100 * level:g}% intervals. Drift ends where collapse is likely.",
        "A line is dotted where the scaled spectrum is unlike those in training.",
    ]
    add_footnote(figure, *notes, describe_omitted(count, len(frames.cells), "frames"))
    return figure


def _format_frame_name(frames: Table, index: int) -> str:
    column = frames.cells.columns[0]
    return f"{column} = {frames.cells[column].iloc[index]}"[:40]


def _draw_curves(
    drift_axes: Axes, collapse_axes: Axes, curve: pd.DataFrame, target: str, style: dict, *, has_band: bool
) -> None:
    unscaled_indices = np.flatnonzero(_SCALE_FACTORS == 1).tolist()
    columns = [f"{target}_{end}" for end in ("pred", "low", "high")]
    median, low, high = (100 * curve[column].mask(curve.collapse_prob > 0.5) for column in columns)
    is_outside = curve.outside_range.str.contains("spectrum (unlike", regex=False)
    for axes, values in ((drift_axes, median), (collapse_axes, curve.collapse_prob)):
        axes.plot(curve.sa_t1_g, values, ":o", ms=4, markevery=unscaled_indices, color=style["color"], lw=0.8)
        axes.plot(curve.sa_t1_g, values.mask(is_outside), **style)
    if has_band:
        drift_axes.fill_between(curve.sa_t1_g, low, high, ~is_outside, color=style["color"], alpha=0.15, lw=0)


def _compute_inp_elasticities() -> Array:
    """Return d ln(INp) / d ln(Sa) [ordinates], which attributes the effect of the INp input to its periods."""
    perturbed = [Spectrum(PERIOD_RATIOS, np.exp(unit_vector)) for unit_vector in np.eye(len(ORDINATES))]
    return np.log([compute_spectral_inputs(spectrum, np.ones(1))[0, 0] for spectrum in perturbed])


def add_period_sensitivity(page: Page, model: Model, x: Array) -> None:
    """Add the elasticity of drift by period at `x` [rows, features], if `model` is a network on all ordinates."""
    features = model.schema.features
    if not (model.is_network and {*ORDINATES} <= {*model.pipeline.encoder.columns} and "cy" in features):
        return
    from geonets.evaluation.attributions import sample_rows  # Captum is slow to import
    from geonets.evaluation.gradients import compute_elasticities

    x = sample_rows(x, _MAX_ROWS)
    effects = pd.DataFrame(compute_elasticities(model, x), columns=features)
    values = effects[ORDINATES].to_numpy() + np.outer(effects.get("intensity_g", 0), _compute_inp_elasticities())
    demand = x[:, features.index(SA_T1)] / x[:, features.index("cy")]
    figure, (axes,) = create_panels(size=(6.5, 3.6))
    for label, (low, high) in _DEMAND_RANGES.items():
        if (rows := (low <= demand) & (demand < high)).any():
            mean_effects = np.nanmean(values[rows], axis=0)
            axes.plot(PERIOD_RATIOS, mean_effects, "o-", ms=3, label=f"{label} ({rows.sum():,} rows)")
    axes.axhline(0, color="0.7", lw=0.6)
    axes.set(xlabel="Period / T1", ylabel="% more drift for 1% more Sa")
    set_log_scale(axes, "x")
    axes.legend()
    caption = "Sensitivity by period: the mean effect of raising Sa at one period alone (Captum's input × gradient)."
    page.add_figure("periods", figure, caption)
