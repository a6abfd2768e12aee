"""Individual analyses of widely varying frames, with a sidecar table of the records' spectra.

Each frame uses the records of one earthquake only, so a split grouped by earthquake is also grouped by frame.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geonets.data.generators import MAX_ANALYSES, ProgressBar, SimulatedTable, TableSettings
from geonets.data.generators.frames import (
    FRAME_INPUT_DESCRIPTIONS,
    describe_assumptions,
    format_counts,
    get_frame_columns,
    resample_motions,
)
from geonets.data.tables.cards import Card
from geonets.engineering.spectrum import ORDINATES, PERIOD_RATIOS, SPECTRUM_PERIODS
from geonets.errors import InputError, require
from geonets.simulation import Motion, compute_intensity_measures
from geonets.simulation.batching import map_in_threads
from geonets.simulation.frame_design import sample_varied_frame
from geonets.simulation.frame_model import FrameModel
from geonets.simulation.frame_solver import compute_frame_response
from geonets.simulation.spectra import compute_full_spectrum

STOREY_COUNTS = range(2, 17)
BRACED_PROBABILITY = 0.3
MIN_CY, MAX_CY = 0.05, 1.0
MAX_PERIOD_S = 4.5
MAX_INTENSITY_G = 4.0
# Quantiles of INp / Cy over a frame's analyses, interpolated in log scale. Few are elastic, as those add little.
STRENGTH_RATIOS = {0.0: 0.03, 0.15: 0.7, 1.0: 12.0}


@dataclass
class Settings(TableSettings):
    frames: int = 2000  # number of frames to generate
    analyses: int = 24  # number of analyses per frame
    time_step_s: float | None = None  # time step to resample the records to; by default they are not resampled

    @property
    def sidecar_suffixes(self) -> list[str]:
        return ["spectra.csv"]


def generate_table(settings: Settings, motions: Sequence[Motion], bar: ProgressBar) -> SimulatedTable:
    analysis_count = settings.frames * settings.analyses
    require(
        settings.frames > 0 and 0 < analysis_count <= MAX_ANALYSES,
        f"frames × analyses must be 1 to {MAX_ANALYSES:,}, got {settings.frames} × {settings.analyses}.",
    )
    require(len({motion.name for motion in motions}) == len(motions), "Record file names must be unique.")
    motions_by_earthquake = defaultdict(list)
    for motion in resample_motions(motions, settings.time_step_s):
        motions_by_earthquake[_get_earthquake(motion)].append(motion)
    bar.update(total=analysis_count)

    def analyse_frame(frame_index: int) -> pd.DataFrame:
        rng = np.random.default_rng([settings.seed, frame_index])
        earthquake = _get_earthquake(motions[frame_index % len(motions)])  # uses all records equally often
        candidates = motions_by_earthquake[earthquake]
        model = sample_frame_model(f"V{frame_index + 1:04}", rng)
        motion_indices = np.resize(rng.permutation(len(candidates)), settings.analyses)
        analyses = _run_analyses(model, [candidates[index] for index in motion_indices], rng)
        bar.advance(settings.analyses)
        return analyses

    analyses = pd.concat(map_in_threads(analyse_frame, range(settings.frames)))
    spectra = {"period_s": SPECTRUM_PERIODS} | {motion.name: compute_full_spectrum(motion).sa_g for motion in motions}
    table = analyses[~analyses.failed].drop(columns="failed").astype({"collapsed": int})
    card = _build_card(settings, analyses, len(motions_by_earthquake))
    return SimulatedTable(table, card, {"spectra": pd.DataFrame(spectra)}, significant_digits=4)


def _get_earthquake(motion: Motion) -> str:
    return motion.earthquake or motion.file


def sample_frame_model(name: str, rng: np.random.Generator) -> FrameModel:
    """Return a random frame by rejection sampling: valid, with T1 up to `MAX_PERIOD_S` and Cy within its limits."""
    storeys, braced = int(rng.choice(STOREY_COUNTS)), rng.random() < BRACED_PROBABILITY
    while True:
        try:
            model = FrameModel(sample_varied_frame(name, storeys, braced, rng))
            if model.periods[0] <= MAX_PERIOD_S and MIN_CY <= model.yield_coefficient <= MAX_CY:
                return model
        except InputError:
            continue


def _run_analyses(model: FrameModel, motions: list[Motion], rng: np.random.Generator) -> pd.DataFrame:
    """Return one row per entry of `motions`, at increasing intensities from a stratified sample."""
    quantiles = (np.arange(len(motions)) + rng.random(len(motions))) / len(motions)
    ratios = np.minimum(list(STRENGTH_RATIOS.values()), MAX_INTENSITY_G / model.yield_coefficient)
    intensities = model.yield_coefficient * np.exp(np.interp(quantiles, list(STRENGTH_RATIOS), np.log(ratios)))
    unscaled_inp = {motion: compute_intensity_measures(motion, model.periods[0])["inp"] for motion in set(motions)}
    scales = intensities / [unscaled_inp[motion] for motion in motions]
    response = compute_frame_response(model, motions, scales[:, None])
    inputs = {"earthquake": _get_earthquake(motions[0]), "motion": [motion.name for motion in motions], "scale": scales}
    results = {"drift": response.drift[:, 0], "collapsed": response.collapsed[:, 0], "failed": response.failed[:, 0]}
    return pd.DataFrame(get_frame_columns(model) | inputs | results)


def _build_card(settings: Settings, analyses: pd.DataFrame, earthquake_count: int) -> Card:
    ordinates = {name: f"5% Sa at {ratio:.2g} T1" for name, ratio in zip(ORDINATES, PERIOD_RATIOS, strict=True)}
    inputs = FRAME_INPUT_DESCRIPTIONS | {"intensity_g": "INp of the ground motion, for that period"} | ordinates
    notes = [
        f"{format_counts(analyses)}. A collapse has no drift, and a failure has no row.",
        f"Each frame has {settings.analyses} analyses under one of {earthquake_count} earthquakes, with INp from "
        f"{STRENGTH_RATIOS[0]:g} to {STRENGTH_RATIOS[1]:g} times Cy, and {MAX_INTENSITY_G:g} g at most.",
        f"Frames have uneven storeys and floors, Cy from {MIN_CY:g} to {MAX_CY:g}, weak or strong columns, hoop ratios "
        f"of 0.3 to 1.5% and damping of 4 to 6%. {BRACED_PROBABILITY:.0%} have buckling-restrained braces.",
        *describe_assumptions([]),
    ]
    return Card(
        title=f"Peak interstorey drift of {settings.frames:,} generated frames of 2 to 16 storeys, a row an analysis.",
        notes=notes,
        features=list(inputs),
        targets=["drift"],
        group="earthquake",
        inputs=inputs,
        collapses="collapsed",
        has_spectra=True,
    )
