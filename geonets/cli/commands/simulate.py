"""Generate a table by structural analysis, from built-in or user-supplied records.

usage: geonets simulate experiment=NAME|FILE.yaml [records=DIR] [output=FILE]

  experiment=    drift, drift_sa, drift_braced, drift_family, drift_spectrum, ductility, rocking, rocking_large,
                 rocking_soft_soil, or a YAML file of your own frames (see docs/records.md)
  records=       a directory or file of accelerograms, a named set, or a list; only=PATTERN filters them. The sets:
                 lake_zone; fema_p695_farfield, fema_p695_nearfield_pulse and fema_p695_nearfield_no_pulse;
                 and fema_p695, the union of those three
  dt= units= components=   for plain columns, as in `geonets motions`
  output=        the table (default NAME.csv); its card and figures are written to the same directory
  figure_format= svg (default), pdf or png
  overwrite=true   replaces those files if they exist
  frames:        measure=inp|sa|sa_avg  levels=20  highest_g=2  drift_limits=[0.01,0.02,0.04]  softening=false
                 scales=[1] multiplies the records by these factors instead, and writes one row per analysis
  varied_frames: frames=2000  analyses=24  seed=0
  oscillators:   rows=4000  period_s=[0.3,3]  cy=[0.1,0.4]  intensity_g=[0.1,2]  seed=0
  footings:      rows=140  site.width_m=4  site.ultimate_settlement=0.05  noise=0  seed=0
"""

from collections.abc import Sequence
from fnmatch import fnmatch
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from geonets.data.generators import SimulatedTable
from geonets.data.records import CREDITS, describe_unused_files, list_source_files, load_horizontal_motions
from geonets.data.tables.cards import CARD_SUFFIX, write_card
from geonets.data.tables.writing import format_figure_suffix, get_sidecar_path, resolve_output_path, write_table
from geonets.errors import require, require_choice
from geonets.paths import EXPERIMENTS
from geonets.report.canvas import save_figure
from geonets.report.dynamics import plot_hysteresis_loops
from geonets.report.frames import plot_fragility_curves, plot_ida_curves, plot_pushover_curves, plot_storey_profiles
from geonets.report.terminal import show_progress
from geonets.runs.scopes.commands import SIMULATE_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, deep_merge, get_last_override, parse_overrides, read_merged_yaml
from geonets.simulation import Motion

GENERATOR_KINDS = ("frames", "varied_frames", "oscillators", "footings")
SIMULATIONS_DIRECTORY = EXPERIMENTS / "simulations"


def _round_significant(table: pd.DataFrame, digits: int) -> pd.DataFrame:
    float_columns = table.select_dtypes(float)
    return table.assign(**{name: table[name].map(lambda value: float(f"{value:.{digits}g}")) for name in float_columns})


def _plot_sidecar(suffix: str, settings: Any, simulated: SimulatedTable) -> Figure:
    if suffix == "loops.svg":
        return plot_hysteresis_loops(settings.site)
    table = simulated.sidecar_tables.get("pushover" if suffix == "pushover.svg" else "analyses", simulated.table)
    tables_by_frame: dict[Any, pd.DataFrame] = dict(list(table.groupby("frame", sort=False)))
    match suffix:
        case "ida.svg":
            return plot_ida_curves(tables_by_frame, settings.measure)
        case "fragility.svg":
            return plot_fragility_curves(tables_by_frame, settings.measure, settings.drift_limits)
        case "pushover.svg":
            return plot_pushover_curves(tables_by_frame)
    return plot_storey_profiles(
        tables_by_frame, "intensity_g" if settings.scales is None else "scale", settings.measure
    )


def _load_motions(settings: Any) -> list[Motion]:
    patterns = (settings.only or "*").split("|")
    motions = [
        motion for source in dict.fromkeys(settings.records) for motion in load_horizontal_motions(source, settings)
    ]
    return [motion for motion in motions if any(fnmatch(motion.file, pattern) for pattern in patterns)]


def run(arguments: Sequence[str]) -> None:
    experiment = get_last_override(arguments, "experiment") or ""
    require(experiment, "experiment= is missing. See --help.")
    config = read_merged_yaml(experiment, SIMULATIONS_DIRECTORY, "experiment")
    kind = config.get("kind", "frames")
    require_choice("kind", kind, GENERATOR_KINDS)
    generator = import_module(f"geonets.data.generators.{kind}")
    cli_overrides = parse_overrides(generator.Settings, arguments)
    if "records" in cli_overrides:
        config = {key: value for key, value in config.items() if key not in ("only", "holds_for")}
    settings = build_settings(generator.Settings, deep_merge(config, cli_overrides))
    validate_scopes(SIMULATE_SCOPES, cli_overrides, Invocation(settings, kind=kind))
    require(settings.seed >= 0, f"seed must be 0 or more, got {settings.seed}.")
    require(settings.records, "records= is empty. Specify a file, a directory or a named set.")
    motions = _load_motions(settings)
    input_paths = [
        Path(experiment),
        *(path for source in settings.records for path in list_source_files(Path(source), motions)),
    ]
    file_suffixes = {
        suffix: format_figure_suffix(Path(suffix).stem, settings.figure_format)
        if suffix.endswith(".svg")
        else f"_{suffix}"
        for suffix in settings.sidecar_suffixes
    }
    default_output, all_suffixes = f"{Path(experiment).stem}.csv", [CARD_SUFFIX, *file_suffixes.values()]
    output = resolve_output_path(settings.output, default_output, settings.overwrite, input_paths, all_suffixes)
    require(motions, f"No record's file name matches only={settings.only}.")
    hint = " For one analysis of a frame, add scales=[1]." if kind == "frames" and not settings.family else ""
    require(len(motions) >= settings.min_motion_count, f"Statistics need two or more horizontal components.{hint}")
    output.parent.mkdir(parents=True, exist_ok=True)
    with show_progress("Analyses", transient=True) as bar:
        simulated = generator.generate_table(settings, motions, bar)
    card = simulated.card
    card.origin, card.holds_for = "simulated here", settings.holds_for
    card.credit = " ".join(dict.fromkeys(CREDITS.get(source, "The user's records.") for source in settings.records))
    count_note = "1 horizontal component" if len(motions) == 1 else f"{len(motions)} horizontal components"
    card.notes += [f"{count_note}. {settings.only}".strip(), *settings.notes]
    write_table(_round_significant(simulated.table, simulated.significant_digits), output)
    write_card(card, output)
    written_paths = [output]
    for suffix, file_suffix in file_suffixes.items():
        written_paths.append(path := get_sidecar_path(output, file_suffix))
        if path.suffix == ".csv":
            table = simulated.sidecar_tables[suffix.removesuffix(".csv")]
            write_table(_round_significant(table, simulated.significant_digits), path)
        else:
            save_figure(_plot_sidecar(suffix, settings, simulated), path)
    skipped_notes = [note for source in settings.records for note in describe_unused_files(source, motions)]
    print(card.summary, card.credit, *card.notes, *skipped_notes, sep="\n")
    print(f"Wrote {', '.join(map(str, written_paths))}.")
