"""Intensity measures and response spectra of accelerograms.

usage: geonets motions input=FILE_OR_DIR [dt=0.01 units=g] [periods=[0.5,1]] [output=FILE]

  input=        PEER AT2, ASA 2.0, ESM, K-NET, CSMIP V2 or plain columns; a file or a directory
  dt= units=    for plain columns that do not specify them: seconds, and g, m/s2, cm/s2, …
  components=   names for unnamed columns, in the file's order, as in [NS,EW,V]
  periods=      the periods in s for Sa, Sa_avg, Np and INp (default [0.5,1,2])
  damping=      fraction of critical damping (default 0.05)
  output=       .csv, .tsv or .xlsx (default motions.csv); the spectra are plotted in the same directory
  figure_format=   svg (default), pdf or png
  overwrite=true   allows replacing existing output files
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import MISSING

from geonets.data.records import (
    PlainFileSettings,
    describe_skipped_motions,
    describe_unused_files,
    list_source_files,
    read_motions,
)
from geonets.data.tables.writing import format_figure_suffix, get_sidecar_path, resolve_output_path, write_table
from geonets.engineering.intensity import (
    compute_arias_intensity,
    compute_peak_ground_velocity,
    compute_significant_duration,
)
from geonets.engineering.units import require_above
from geonets.errors import require
from geonets.report.canvas import save_figure
from geonets.report.dynamics import plot_response_spectra
from geonets.report.terminal import show_table
from geonets.runs.scopes.commands import MOTIONS_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, parse_overrides
from geonets.simulation import Motion, compute_intensity_measures

_MAX_PERIODS = 1000
_DISPLAYED_COLUMNS = 11


@dataclass
class Settings(PlainFileSettings):
    input: str = MISSING  # a file or directory of accelerograms
    # the periods in s at which Sa and INp are computed
    periods: list[float] = field(default_factory=lambda: [0.5, 1.0, 2.0])
    damping: float = 0.05  # the fraction of critical damping
    output: str | None = None  # .csv, .tsv or .xlsx; by default motions.csv
    figure_format: str = "svg"  # the format of the output figures: svg, pdf or png
    overwrite: bool = False  # allows `output` to replace existing files


def compute_measures(motion: Motion, periods: Sequence[float], damping: float) -> dict[str, Any]:
    """Return one output row: the peak measures of `motion`, and its spectral measures at `periods` (s)."""
    record = motion.acceleration_g, motion.dt
    with np.errstate(divide="ignore", invalid="ignore"):  # an all-zero channel has no spectral shape
        spectral = compute_intensity_measures(motion, periods, damping)
    return {
        "file": motion.file,
        "component": motion.component,
        "vertical": "unknown" if motion.vertical is None else motion.vertical,
        "borehole": motion.borehole,
        "dt_s": motion.dt,
        "points": len(motion.acceleration_g),
        "pga_g": np.abs(motion.acceleration_g).max(),
        "pgv_cm_s": compute_peak_ground_velocity(*record),
        "arias_m_s": compute_arias_intensity(*record),
        "duration_5_95_s": compute_significant_duration(*record),
        **{
            f"{name}_{period:g}s{'' if name == 'np' else '_g'}": values[index]
            for index, period in enumerate(periods)
            for name, values in spectral.items()
        },
    }


def run(arguments: Sequence[str]) -> None:
    overrides = parse_overrides(Settings, arguments)
    settings = build_settings(Settings, overrides)
    validate_scopes(MOTIONS_SCOPES, overrides, Invocation(settings))
    period_count = len(require_above("periods", settings.periods))
    require(0 < period_count <= _MAX_PERIODS, f"periods has {period_count} values, expected 1 to {_MAX_PERIODS}.")
    source, suffix = Path(settings.input), format_figure_suffix("spectra", settings.figure_format)
    motions = read_motions(source, settings)
    output = resolve_output_path(
        settings.output, "motions.csv", settings.overwrite, list_source_files(source, motions), [suffix]
    )
    table = pd.DataFrame([compute_measures(motion, settings.periods, settings.damping) for motion in motions])
    write_table(table, output)
    figure_path = save_figure(plot_response_spectra(motions, settings.damping), get_sidecar_path(output, suffix))
    show_table(table.iloc[:, :_DISPLAYED_COLUMNS])
    notes = [*describe_skipped_motions(motions), *describe_unused_files(settings.input, motions)]
    print("", *notes, f"Wrote {output} and {figure_path}.", sep="\n")
