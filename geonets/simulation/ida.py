"""Incremental dynamic analysis (IDA), its statistics over records, and fragility curves.

`measure` is a key of `MEASURE_LABELS`. A table of `analyses` has the columns that `run_at_scales` returns.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import log_ndtr

from geonets.engineering.units import Array
from geonets.errors import require
from geonets.simulation.batching import ProgressCallback, map_in_threads
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import COLLAPSE_DRIFT, compute_frame_response
from geonets.simulation.motion import Motion
from geonets.simulation.oscillator import oscillator_response
from geonets.simulation.spectra import compute_intensity_measures

MEASURE_LABELS = {"inp": "INp (g)", "sa": "Sa(T1) (g)", "sa_avg": "Sa,avg (g)"}
_SUBDIVISIONS = 5  # of the interval below the first collapse
_MIN_COLLAPSE_G, _ZERO_TOLERANCE_G = 1e-3, 1e-9
_LEVEL_GROWTH, _LEVEL_BATCH_SIZE, _TARGET_COLLAPSE_FRACTION = 1.1, 4, 0.95
_INITIAL_DISPERSION, _DISPERSION_BOUNDS = 0.3, (0.01, 5)


def run_at_scales(
    model: FrameModel,
    motions: Sequence[Motion],
    measure: str,
    scales: Array,
    on_progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Return one row per entry of `scales` [motions, levels], with each response as a maximum and per storey."""
    response = compute_frame_response(model, motions, scales, on_progress)
    storey_responses = {
        "drift{}": response.storey_drifts,
        "residual_drift{}": response.residual_drifts,
        "floor_acceleration{}_g": response.floor_accelerations_g,
    }
    record_names = [f"{number} {motion.name}" for number, motion in enumerate(motions, 1)]
    columns = {
        "record": np.repeat(record_names, scales.shape[1]),
        "scale": scales.ravel(),
        "intensity_g": (scales * compute_intensities(model, motions, measure)).ravel().round(6),
        **{template.format(""): values.max(axis=-1).ravel() for template, values in storey_responses.items()},
        "collapsed": response.collapsed.ravel(),
        "failed": response.failed.ravel(),
    }
    for template, values in storey_responses.items():
        for storey in range(model.frame.storeys):
            columns[template.format(f"_{storey + 1}")] = values[..., storey].ravel()
    return pd.DataFrame(columns)


def compute_intensities(model: FrameModel, motions: Sequence[Motion], measure: str) -> Array:
    """Return [motions, 1] unscaled intensities in g, at the first period of `model`."""
    return np.array([[compute_intensity_measures(motion, model.periods[0])[measure]] for motion in motions])


def run_at_levels(
    model: FrameModel,
    motions: Sequence[Motion],
    measure: str,
    levels: Array,
    on_progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Return the analyses of every motion scaled to each intensity in `levels`, in g."""
    scales = levels / compute_intensities(model, motions, measure)
    analyses = run_at_scales(model, motions, measure, scales, on_progress)
    return analyses.assign(intensity_g=np.tile(levels.round(6), len(motions)))  # exactly equal across records


def run_below_collapse(
    model: FrameModel,
    motions: Sequence[Motion],
    measure: str,
    level_count: int,
    max_g: float,
    on_progress: ProgressCallback,
) -> pd.DataFrame:
    """Return the analyses at `level_count` evenly spaced levels, up to `max_g` or the last level without collapse."""
    fractions = np.arange(1, level_count + 1) / level_count
    analyses = run_at_levels(model, motions, measure, fractions * max_g, on_progress)
    # Collapse is not monotonic in intensity, so each new set of levels is checked again.
    while analyses.collapsed.any():
        collapse_g, step = analyses.intensity_g[analyses.collapsed].min(), max_g / level_count
        require(
            collapse_g > _MIN_COLLAPSE_G,
            f'Frame "{model.frame.name}" collapses at {_MIN_COLLAPSE_G:g} g. Check its mass and sections.',
        )
        refined_levels = collapse_g - step * np.arange(1, _SUBDIVISIONS) / _SUBDIVISIONS
        refined = run_at_levels(model, motions, measure, refined_levels, on_progress)
        if refined.collapsed.any():
            collapse_g = refined.intensity_g[refined.collapsed].min()
        max_g = collapse_g - step / _SUBDIVISIONS
        max_g = max_g if max_g > _ZERO_TOLERANCE_G else step / _SUBDIVISIONS
        analyses = run_at_levels(model, motions, measure, fractions * max_g, on_progress)
    return analyses


def run_to_collapse(
    model: FrameModel,
    motions: Sequence[Motion],
    measure: str,
    analyses: pd.DataFrame,
    max_g: float,
    on_progress: ProgressCallback,
) -> pd.DataFrame:
    """Extend `analyses` with geometrically increasing levels, until 95% of the records collapse or up to `max_g`."""
    batches = [analyses]
    while compute_exceedance(batches[-1], COLLAPSE_DRIFT).max() < _TARGET_COLLAPSE_FRACTION:
        levels = batches[-1].intensity_g.max() * _LEVEL_GROWTH ** np.arange(1, _LEVEL_BATCH_SIZE + 1)
        if levels[0] > max_g:
            break
        batches.append(run_at_levels(model, motions, measure, levels[levels <= max_g], on_progress))
    return pd.concat(batches)


def run_oscillator_ida(
    motions: Sequence[Motion],
    intensity_g: Array,
    period_s: ArrayLike,
    cy: ArrayLike,
    damping: float = 0.05,
    on_progress: ProgressCallback | None = None,
) -> dict[str, Array]:
    """Return `ductility` and hysteretic `energy` as [motions, cases], each motion scaled to INp = `intensity_g`."""

    def analyse_motion(motion: Motion) -> list[Array]:
        scale = intensity_g / compute_intensity_measures(motion, period_s)["inp"]
        response = oscillator_response(motion.acceleration_g, motion.dt, period_s, cy, scale, damping)
        if on_progress:
            on_progress(len(intensity_g))
        return [response.ductility, response.hysteretic_energy]

    ductility, energy = np.array(map_in_threads(analyse_motion, motions)).swapaxes(0, 1)
    return {"ductility": ductility, "energy": energy}


def compute_record_statistics(prefix: str, values: Array) -> dict[str, Array]:
    """Return the mean, median and sample standard deviation over the records of `values` [records, cases]."""
    table = pd.DataFrame(values)
    return {f"{prefix}_{statistic}": table.agg(statistic).to_numpy() for statistic in ("mean", "median", "std")}


def summarize_drift(analyses: pd.DataFrame) -> pd.DataFrame:
    """Return one row per level. Statistics are NaN at a level with any collapse, to avoid survivorship bias."""
    drift, collapsed, failed = (
        analyses.pivot(index="record", columns="intensity_g", values=name) for name in ("drift", "collapsed", "failed")
    )
    masked_drift = drift.to_numpy() * np.where(collapsed.any(), np.nan, 1)
    return pd.DataFrame(
        {
            "intensity_g": drift.columns,
            **compute_record_statistics("drift", masked_drift),
            "dispersion": compute_record_statistics("log", np.log(masked_drift))["log_std"],
            "records": len(drift),
            "collapses": collapsed.sum().to_numpy(),
            "failures": failed.sum().to_numpy(),
        }
    )


def compute_exceedance(analyses: pd.DataFrame, drift_limit: float) -> pd.Series:
    """Return the fraction of converged analyses that collapse or exceed `drift_limit`, indexed by intensity in g."""
    converged = analyses[~analyses.failed]
    return (converged.collapsed | (converged.drift > drift_limit)).groupby(converged.intensity_g).mean()


def fit_fragility(exceedance: pd.Series) -> tuple[float, float]:
    """Return the median in g and the dispersion of a lognormal curve, by maximum likelihood (Baker 2015).

    `exceedance` is the result of `compute_exceedance`. If it is all 0 or all 1, both values are NaN.
    """
    if not 0 < exceedance.mean() < 1:
        return np.nan, np.nan
    log_intensity, fractions = np.log(exceedance.index.to_numpy()), exceedance.to_numpy()

    def compute_negative_log_likelihood(parameters: Array) -> float:
        z_scores = (log_intensity - parameters[0]) / parameters[1]
        return -float(fractions @ log_ndtr(z_scores) + (1 - fractions) @ log_ndtr(-z_scores))

    initial = [log_intensity[np.abs(fractions - 0.5).argmin()], _INITIAL_DISPERSION]
    solution = minimize(compute_negative_log_likelihood, initial, bounds=[(None, None), _DISPERSION_BOUNDS]).x
    return float(np.exp(solution[0])), float(solution[1])
