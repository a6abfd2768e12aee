"""Rocking footings under scaled records, across the ranges of Table 1 in Gajan 2021."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geonets.data.generators import ProgressBar, SimulatedTable, TableSettings
from geonets.data.tables.cards import Card
from geonets.engineering.intensity import compute_arias_intensity
from geonets.engineering.rocking import rocking_coefficient
from geonets.errors import require
from geonets.simulation import Motion
from geonets.simulation.footing import Site, compute_rocking_response

INPUT_RANGES = {
    "contact_ratio": (1.9, 17.1),
    "slenderness": (1.2, 2.83),
    "rocking_coefficient": (0.08, 0.36),
    "a_max_g": (0.04, 1.28),
    "arias_m_s": (0.03, 26.4),
}
INPUT_DESCRIPTIONS = {
    "contact_ratio": "A/Ac, the footing's area over the area that just carries its load",
    "slenderness": "h/B, the height of the centre of mass over the footing's width",
    "rocking_coefficient": "Cr, the base shear over the weight at which the footing starts to rock",
    "a_max_g": "Peak ground acceleration",
    "arias_m_s": "Arias intensity of the ground motion",
}
_A_MAX_BETA = (1.2, 2.7)  # beta distribution with the published mean (0.43 g) and standard deviation (0.26 g)
MIN_NED = 1e-5
MAX_ROWS = 100_000


@dataclass
class Settings(TableSettings):
    rows: int = 140  # number of footings
    site: Site = field(default_factory=Site)
    noise: float = 0.0  # standard deviation of the Gaussian noise added to ln(NED)

    @property
    def sidecar_suffixes(self) -> list[str]:
        return ["loops.svg"]


def _sample_cases(case_count: int, motions: Sequence[Motion], rng: np.random.Generator) -> pd.DataFrame:
    """Sample `case_count` footings with scaled records, and return those within `INPUT_RANGES`."""
    record_indices = rng.integers(len(motions), size=case_count)
    contact_ratio = rng.uniform(*INPUT_RANGES["contact_ratio"], case_count).round(2)
    slenderness = rng.uniform(*INPUT_RANGES["slenderness"], case_count).round(2)
    a_max = np.interp(rng.beta(*_A_MAX_BETA, case_count), (0, 1), INPUT_RANGES["a_max_g"]).round(3)
    record_pga = np.array([np.abs(motion.acceleration_g).max() for motion in motions])
    record_arias = np.array([compute_arias_intensity(motion.acceleration_g, motion.dt) for motion in motions])
    scale = a_max / record_pga[record_indices]
    arias = scale**2 * record_arias[record_indices]
    columns = contact_ratio, slenderness, rocking_coefficient(contact_ratio, slenderness), a_max, arias
    cases = pd.DataFrame(dict(zip(INPUT_RANGES, columns, strict=True))).assign(record=record_indices, scale=scale)
    return cases[np.all([cases[name].between(*limits) for name, limits in INPUT_RANGES.items()], axis=0)]


def generate_table(settings: Settings, motions: Sequence[Motion], bar: ProgressBar) -> SimulatedTable:
    require(0 < settings.rows <= MAX_ROWS, f"rows must be 1 to {MAX_ROWS:,}, got {settings.rows}.")
    require(settings.noise >= 0, f"noise must be 0 or more, got {settings.noise:g}.")
    rng = np.random.default_rng(settings.seed)
    cases = _sample_cases(settings.rows * 3 // 2 + 32, motions, rng)  # oversampled, because some cases are rejected
    require(len(cases), f"No record, scaled to the paper's a_max_g, has arias_m_s within {INPUT_RANGES['arias_m_s']}.")
    bar.update(total=len(cases))
    response = compute_rocking_response(
        motions, cases.record, cases.scale, cases.contact_ratio, cases.slenderness, settings.site, bar.advance
    )
    is_valid = response.ned >= MIN_NED
    is_counted = np.less(np.cumsum(is_valid) - is_valid, settings.rows)  # cases up to the last valid row that is needed
    table = cases.drop(columns="scale").assign(
        record=[motions[index].file for index in cases.record],
        ned=response.ned * np.exp(settings.noise * rng.normal(size=len(cases))),
        peak_rotation_rad=response.peak_rotation_rad,
    )[is_valid & is_counted]
    overturned_count, site = (response.overturned & is_counted).sum(), settings.site
    low_ned_count = is_counted.sum() - overturned_count - len(table)
    notes = [
        f"{is_counted.sum():,} analyses: {overturned_count} overturned, {low_ned_count} had NED below "
        f"{MIN_NED:g}, and the other {len(table):,} are the rows.",
        f"A rigid structure on a footing {site.width_m:g} m wide, with P-Δ and no sliding, over Winkler springs "
        f"that lift off and reach bearing capacity at a settlement of {site.ultimate_settlement:.0%} of the width. "
        f"Radiation damping of {site.damping:.0%} is not counted in NED.",
        f"The energy balance closes within {np.nanmax(response.energy_error):.2%} in every analysis.",
    ]
    if settings.noise:
        notes.append(f"ln(NED) carries added noise with a standard deviation of {settings.noise:g}.")
    caution = "Scores on it cannot be compared with those on the paper's 140 experiments."
    card = Card(title="Energy dissipated by rocking footings.", caution=caution, notes=notes, inputs=INPUT_DESCRIPTIONS)
    card.features, card.targets, card.group = list(INPUT_RANGES), ["ned"], "record"
    return SimulatedTable(table, card)
