"""Ductility and hysteretic energy of elastoplastic oscillators, sampled over period, strength and intensity."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.stats import qmc

from geonets.data.generators import MAX_ANALYSES, ProgressBar, SimulatedTable, TableSettings
from geonets.data.tables.cards import Card
from geonets.engineering.units import require_above
from geonets.errors import require
from geonets.simulation import Motion
from geonets.simulation.ida import compute_record_statistics, run_oscillator_ida

INPUT_DESCRIPTIONS = {
    "period_s": "Natural period of the oscillator",
    "cy": "Yield strength over weight",
    "intensity_g": "INp at that period, to which the records are scaled",
}


@dataclass
class Settings(TableSettings):
    rows: int = 4000  # number of oscillators
    period_s: list[float] = field(default_factory=lambda: [0.3, 3.0])  # the range of periods, as [min,max]
    cy: list[float] = field(default_factory=lambda: [0.1, 0.4])  # the range of yield strength over weight
    intensity_g: list[float] = field(default_factory=lambda: [0.1, 2.0])  # the range of INp
    damping: float = 0.05  # a fraction of critical


def generate_table(settings: Settings, motions: Sequence[Motion], bar: ProgressBar) -> SimulatedTable:
    analysis_count = settings.rows * len(motions)
    require(
        0 < analysis_count <= MAX_ANALYSES, f"rows × records must be 1 to {MAX_ANALYSES:,}, got {analysis_count:,}."
    )
    for name in INPUT_DESCRIPTIONS:
        require(len(getattr(settings, name)) == 2, f"{name} must be [min,max], got {getattr(settings, name)}.")
    log_min, log_max = np.log([require_above(name, getattr(settings, name)) for name in INPUT_DESCRIPTIONS]).T
    points = qmc.Halton(len(INPUT_DESCRIPTIONS), rng=settings.seed).random(settings.rows)
    table = pd.DataFrame(np.exp(log_min + points * (log_max - log_min)), columns=list(INPUT_DESCRIPTIONS)).round(4)
    period, cy, intensity = table.to_numpy().T
    bar.update(total=analysis_count)
    responses = run_oscillator_ida(motions, intensity, period, cy, settings.damping, bar.advance)
    statistics = compute_record_statistics("ductility", responses["ductility"])
    statistics |= compute_record_statistics("energy", responses["energy"])
    notes = [
        f"Elastic-perfectly-plastic, with {settings.damping:.0%} damping. Intensity is INp (T_N = 2·T1, α = 0.4).",
        "Inputs are a Halton sample, even in their logarithms, which favours the low ductilities of design: "
        f"{np.mean(statistics['ductility_mean'] <= 8):.0%} of rows have a mean ductility of 8 or less.",
        "Energy is ∫f du less the stored f²/2k, over Fy·uy. Ductility is below 1 while elastic.",
    ]
    title = "Ductility and hysteretic energy of elastoplastic oscillators."
    card = Card(title=title, notes=notes, features=list(table), targets=list(statistics), inputs=INPUT_DESCRIPTIONS)
    return SimulatedTable(table.assign(**statistics), card)
