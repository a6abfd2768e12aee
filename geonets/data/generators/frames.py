"""Frame analyses under every record: listed frames (IDA or fixed scale factors), or a family of random frames."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from geonets.data.generators import MAX_ANALYSES, ProgressBar, SimulatedTable, TableSettings
from geonets.data.tables.cards import Card
from geonets.engineering.units import require_above
from geonets.errors import require, require_choice
from geonets.simulation import Motion
from geonets.simulation.frame import Frame
from geonets.simulation.frame_design import sample_regular_frame
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import COLLAPSE_DRIFT
from geonets.simulation.ida import (
    MEASURE_LABELS,
    compute_exceedance,
    fit_fragility,
    run_at_levels,
    run_at_scales,
    run_below_collapse,
    run_to_collapse,
    summarize_drift,
)
from geonets.simulation.pushover import run_pushover

TARGETS = ["drift_mean", "drift_median", "drift_std"]
FRAME_INPUT_DESCRIPTIONS = {
    "storeys": "Number of storeys",
    "height_m": "Height of the roof above the base",
    "period_s": "Fundamental period T1, with cracked sections",
    "cy": "Base shear over weight at the plastic mechanism, under a triangular load",
    "braced": "1 with buckling-restrained braces, and 0 without",
}
FAMILY_STOREY_COUNTS = range(3, 16)
FAMILY_MAX_INTENSITY_OVER_CY = 3.6
TABLE_MAX_G = 2.0
FRAGILITY_MAX_G = 10.0
MAX_SCALE = 1000
MIN_TIME_STEP_S = 1e-4


@dataclass
class Settings(TableSettings):
    frames: list[Frame] = field(default_factory=list)  # the frames to analyse
    family: int = 0  # number of frames to generate, instead of `frames`
    scales: list[float] | None = None  # scale factors on the original records, instead of `levels`
    measure: str = "inp"  # the intensity measure that records are scaled to: inp, sa or sa_avg
    levels: int = 20  # number of intensity levels in the table
    highest_g: float | None = None  # maximum intensity; by default 2 for the table, and 10 for the collapse search
    # drift ratios to fit fragility curves for
    drift_limits: list[float] = field(default_factory=lambda: [0.01, 0.02, 0.04])
    softening: bool | None = None  # whether hinges lose strength; overrides each frame's `softening`
    time_step_s: float | None = None  # time step to resample the records to; by default they are not resampled

    @property
    def min_motion_count(self) -> int:
        return 2 if self.scales is None else 1

    @property
    def sidecar_suffixes(self) -> list[str]:
        if self.family:
            return []
        ida_suffixes = ["analyses.csv", "fragility.csv", "ida.svg", "fragility.svg"] if self.scales is None else []
        return [*ida_suffixes, "pushover.csv", "pushover.svg", "storeys.svg"]


def generate_table(settings: Settings, motions: Sequence[Motion], bar: ProgressBar) -> SimulatedTable:
    _validate_settings(settings, len(motions))
    motions = resample_motions(motions, settings.time_step_s)
    if settings.family:
        simulated = _simulate_family(settings, motions, bar)
    else:
        models = [_build_model(settings, frame) for frame in settings.frames]
        curves = {model.frame.name: run_pushover(model) for model in models}  # fails early on overloaded columns
        generate_rows = _simulate_ida if settings.scales is None else _simulate_scales
        simulated = generate_rows(settings, models, motions, bar)
        simulated.sidecar_tables["pushover"] = _concat_by_frame(curves)
        simulated.card.notes += describe_assumptions([model.frame for model in models])
    for table in [simulated.table, *simulated.sidecar_tables.values()]:
        if not {"intensity_g", "median_g"}.isdisjoint(table.columns):
            table["intensity_measure"] = settings.measure
    card, measure = simulated.card, MEASURE_LABELS[settings.measure].removesuffix(" (g)")
    inputs = FRAME_INPUT_DESCRIPTIONS | {"intensity_g": f"{measure} of the ground motion, for that period"}
    card.inputs = {name: inputs[name] for name in card.features}
    card.notes.append("INp uses T_N = 2·T1 and α = 0.4, on 5% spectra.")
    if settings.scales is None:
        card.notes.append("drift_std is the sample deviation over the records, and dispersion that of ln(drift).")
    return simulated


def _validate_settings(settings: Settings, motion_count: int) -> None:
    require_choice("measure", settings.measure, MEASURE_LABELS)
    require_above("levels and highest_g", [settings.levels, 1 if settings.highest_g is None else settings.highest_g])
    require(
        all(0 < limit <= COLLAPSE_DRIFT for limit in settings.drift_limits),
        f"drift_limits must be ratios above 0 and up to {COLLAPSE_DRIFT:g}, got {settings.drift_limits}.",
    )
    if settings.scales is not None:
        require(not settings.family, "scales= requires frames listed under `frames:`, and cannot be used with family=.")
        require(
            settings.scales and all(0 < abs(scale) <= MAX_SCALE for scale in settings.scales),
            f"scales must list nonzero factors of magnitude up to {MAX_SCALE}, such as [1], got {settings.scales}.",
        )
    frame_count = settings.family or len(settings.frames)
    require(frame_count > 0, "There are no frames to analyse. List them under `frames:`.")
    total = frame_count * (len(settings.scales or []) or settings.levels) * motion_count
    require(total <= MAX_ANALYSES, f"frames × levels × records must be at most {MAX_ANALYSES:,}, got {total:,}.")
    names = [frame.name for frame in settings.frames]
    require(len(set(names)) == len(names), f"Frame names must be unique, got {names}.")


def _build_model(settings: Settings, frame: Frame) -> FrameModel:
    return FrameModel(frame if settings.softening is None else replace(frame, softening=settings.softening))


def resample_motions(motions: Sequence[Motion], time_step_s: float | None) -> Sequence[Motion]:
    if time_step_s is None:
        return motions
    return [motion.resample(float(require_above("time_step_s", time_step_s, MIN_TIME_STEP_S))) for motion in motions]


def describe_assumptions(frames: Sequence[Frame]) -> list[str]:
    """Return the card notes on the structural model of `frames`."""
    nonsoftening_names = [frame.name for frame in frames if not frame.softening]
    hinge_note = "Hinges cap and then lose strength (Ibarra's backbone), with no further decay from cycle to cycle."
    if nonsoftening_names and len(nonsoftening_names) == len(frames):
        hinge_note = (
            "Hinges never lose strength, so collapse comes from P-Δ alone and real frames would collapse sooner."
        )
    elif nonsoftening_names:
        hinge_note += f" Those of {', '.join(nonsoftening_names)} never lose strength."
    return [
        "Planar frames with rigid floors, P-Δ from the floors' weight, and Rayleigh damping on modes 1 and 3.",
        "Members are elastic between peak-oriented hinges, with strengths from the sections under gravity load. "
        f"{hinge_note} There is no shear failure, joint flexibility or gravity moment.",
    ]


def get_frame_columns(model: FrameModel) -> dict[str, Any]:
    """Return the table columns that describe `model`: its name and the keys of `FRAME_INPUT_DESCRIPTIONS`."""
    return {
        "frame": model.frame.name,
        "storeys": model.frame.storeys,
        "height_m": model.floor_y[-1],
        "period_s": model.periods[0],
        "cy": model.yield_coefficient,
        "braced": int(bool(model.frame.braces)),
    }


def format_counts(analyses: pd.DataFrame) -> str:
    collapse_count, failure_count = analyses.collapsed.sum(), analyses.failed.sum()
    return f"{len(analyses):,} analyses, {collapse_count:,} collapses (drift over 10%), {failure_count} failures"


def _add_frame_columns(model: FrameModel, table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(get_frame_columns(model), index=table.index), table], axis=1)


def _concat_by_frame(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["frame"]).reset_index(level=0)


def _format_properties(model: FrameModel) -> str:
    periods = ", ".join(f"T{mode} {period:.2f} s" for mode, period in enumerate(model.periods[:2], 1))
    return f"{model.frame.name}: {periods}, Cy {model.yield_coefficient:.2f}, {model.masses.sum():.0f} t."


def _simulate_scales(
    settings: Settings, models: list[FrameModel], motions: Sequence[Motion], bar: ProgressBar
) -> SimulatedTable:
    scales, tables, notes = np.tile(settings.scales or [], (len(motions), 1)), [], []
    bar.update(total=len(models) * scales.size)
    for model in models:
        tables.append(_add_frame_columns(model, run_at_scales(model, motions, settings.measure, scales, bar.advance)))
        notes.append(f"{_format_properties(model)} {format_counts(tables[-1])}.")
    title = f"Response of {', '.join(model.frame.name for model in models)}, a row an analysis."
    card = Card(title=title, notes=notes, features=["period_s", "intensity_g"], targets=["drift"], group="record")
    return SimulatedTable(pd.concat(tables), card)


def _simulate_ida(
    settings: Settings, models: list[FrameModel], motions: Sequence[Motion], bar: ProgressBar
) -> SimulatedTable:
    tables, analyses_by_frame, fragility, notes = [], {}, [], []
    measure, label = settings.measure, MEASURE_LABELS[settings.measure].removesuffix(" (g)")
    for number, model in enumerate(models, 1):
        name = model.frame.name
        bar.update(description=f"{name} ({number} of {len(models)}), analyses")
        table_max_g, fragility_max_g = settings.highest_g or TABLE_MAX_G, settings.highest_g or FRAGILITY_MAX_G
        precollapse = run_below_collapse(model, motions, measure, settings.levels, table_max_g, bar.advance)
        analyses = run_to_collapse(model, motions, measure, precollapse, fragility_max_g, bar.advance)
        tables.append(_add_frame_columns(model, summarize_drift(precollapse)))
        analyses_by_frame[name] = analyses
        limits = [*settings.drift_limits, COLLAPSE_DRIFT]
        fragility_fits = {limit: fit_fragility(compute_exceedance(analyses, limit)) for limit in limits}
        for limit, (median, dispersion) in fragility_fits.items():
            state = "collapse" if limit == COLLAPSE_DRIFT else "drift"
            fragility.append((name, limit, median, dispersion, state, model.periods[0]))
        median, dispersion = fragility_fits[COLLAPSE_DRIFT]
        collapse_note = f"Median collapse at {label} = {median:.2f} g, dispersion {dispersion:.2f}."
        notes.append(
            f"{_format_properties(model)} To {precollapse.intensity_g.max():g} g: {format_counts(precollapse)}, "
            f"mean dispersion {tables[-1].dispersion.mean():.3f}. "
            f"For fragility, to {analyses.intensity_g.max():.3g} g: {format_counts(analyses)}. "
            f"{collapse_note if analyses.collapsed.any() else 'No collapse was reached.'}"
        )
    title = f"Peak interstorey drift of {', '.join(analyses_by_frame)} against {label}."
    card = Card(title=title, notes=notes, features=["period_s", "intensity_g"], targets=TARGETS)
    fragility_table = pd.DataFrame(
        fragility, columns=["frame", "drift_limit", "median_g", "dispersion", "state", "period_s"]
    )
    sidecar_tables = {"analyses": _concat_by_frame(analyses_by_frame), "fragility": fragility_table}
    return SimulatedTable(pd.concat(tables), card, sidecar_tables)


def _simulate_family(settings: Settings, motions: Sequence[Motion], bar: ProgressBar) -> SimulatedTable:
    rng, frames, tables, analyses = np.random.default_rng(settings.seed), [], [], []
    bar.update(total=settings.family * settings.levels * len(motions))
    for index in range(settings.family):
        storeys = FAMILY_STOREY_COUNTS[index % len(FAMILY_STOREY_COUNTS)]
        model = _build_model(settings, sample_regular_frame(f"G{index + 1:03}", storeys, bool(index % 2), rng))
        max_g = min(FAMILY_MAX_INTENSITY_OVER_CY * model.yield_coefficient, settings.highest_g or TABLE_MAX_G)
        levels = max_g * (np.arange(settings.levels) + rng.uniform(0.15, 1)) / settings.levels
        frames.append(model.frame)
        analyses.append(run_at_levels(model, motions, settings.measure, levels, bar.advance))
        tables.append(_add_frame_columns(model, summarize_drift(analyses[-1])))
    notes = [
        f"{format_counts(pd.concat(analyses))}. "
        "A level at which any record collapsed keeps its counts and has no statistics.",
        f"Each frame has {settings.levels} evenly spaced levels up to {FAMILY_MAX_INTENSITY_OVER_CY} Cy.",
        "Frames have 2 to 4 bays of 5 to 8 m and storeys of 3 to 4 m, and are sized by the portal method for a base "
        "shear of 12 to 42% of their weight. Every second one has buckling-restrained braces.",
        *describe_assumptions(frames),
    ]
    card = Card(
        title=f"Peak interstorey drift of {settings.family} generated frames of 3 to 15 storeys.",
        notes=notes,
        features=[*FRAME_INPUT_DESCRIPTIONS, "intensity_g"],
        targets=TARGETS,
        group="frame",
        collapses="collapses",
        analyses="records",
    )
    return SimulatedTable(pd.concat(tables), card)
