"""Predict for a file or for one typed row, with intervals.

usage: geonets predict run=DIR input=FILE [output=FILE]
       geonets predict run=DIR row.period_s=1.2 row.intensity_g=0.6
       geonets predict run=drift_spectrum input=frames.csv spectrum=site.csv      or records=FILE_OR_DIR
       geonets predict run=DIR          lists the inputs, with their meanings, units and ranges

  run=        a run's directory, or an experiment's name for its newest finished run
  input=      CSV, TSV or Excel. Columns are matched by name and converted by unit; the others are carried through
  sheet=  header_row=  separator=  encoding=  missing=[9999]   for a file that cannot be read as it is
  row.NAME=   one input; together with input=, a value for every row, such as an earthquake for a boring log
  spectrum=   for a model with spectral inputs: a table of period_s and one or more columns of 5% Sa in g
  records=    accelerograms instead, with dt=, units= and components= as in `geonets motions`
  level=0.9   the fraction of rows that the intervals, or the sets of classes, should cover: 0.5 to 0.99
  exclude=[a,b]     columns of the file to exclude
  output=     .csv, .tsv or .xlsx; by default <input>_predictions.csv. A plot of a log or of frames goes beside it
  figure_format=    of that plot: svg (default), pdf or png
  overwrite=true    allows output= to replace a file
  trust_code=true   allow the import of a custom network class
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import pandas as pd
from omegaconf import MISSING

from geonets.applications.boring_logs import BoringLogs, is_boring_log
from geonets.applications.spectra import Spectra, compute_record_spectra, predict_with_spectra, warn_unread_columns
from geonets.data.tables.cli_inputs import build_cli_row, resolve_cli_input
from geonets.data.tables.log_columns import find_log_columns, match_log_header
from geonets.data.tables.names import require_column, split_unit
from geonets.data.tables.numbers import parse_number_candidates
from geonets.data.tables.reading import FILE_ALIASES, FileSettings, read_chunks, read_table
from geonets.data.tables.spectra import SPECTRAL_INPUTS, read_spectra
from geonets.data.tables.table import Table
from geonets.data.tables.writing import format_figure_suffix, get_sidecar_path, resolve_output_path, write_table
from geonets.engineering.spectrum import Spectrum
from geonets.errors import require
from geonets.models.intervals import LEVEL
from geonets.models.model import Model
from geonets.report.terminal import format_number, show_model, show_table
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import PREDICT_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, parse_overrides

_DISPLAYED_ROWS = 20
_DISPLAYED_SAMPLES = 100


@dataclass
class Settings(FileSettings):
    run: str = MISSING  # a run's directory, or an experiment's name for its newest finished run
    input: str | None = None  # a CSV, TSV or Excel file of rows to predict
    # By input: one typed value or, with `input`, a value for every row.
    row: dict[str, str] = field(default_factory=dict)
    spectrum: str | None = None  # a table of period_s and 5% Sa in g, for a model with spectral inputs
    records: str | None = None  # accelerograms, in place of `spectrum`
    dt: float | None = None  # the records' time step in s, where plain columns do not state it
    units: str | None = None  # their units, where they do not state them: g, m/s2, cm/s2, …
    components: list[str] | None = None  # names for their unnamed columns, in the file's order
    exclude: list[str] = field(default_factory=list)  # columns of `input` to exclude
    level: float = LEVEL  # the fraction of rows that the intervals should cover, from 0.5 to 0.99
    output: str | None = None  # .csv, .tsv or .xlsx; by default INPUT_predictions.csv
    figure_format: str = "svg"  # the format of the figures beside the output: svg, pdf or png
    overwrite: bool = False  # allows `output` to replace existing files
    trust_code: bool = False  # allow the import of a custom network class


def _resolve_row_values(row: dict[str, str], model: Model) -> dict[str, tuple[str, str]]:
    """Return the header and the text of each `row.NAME=` setting, by input name."""
    values: dict[str, tuple[str, str]] = {}
    for key, text in row.items():
        name = match_log_header(key) if model.find_application(BoringLogs) else None
        name, header = (name, key) if name else resolve_cli_input(model.schema, "row", key)
        require(name not in values, f"row.{key}= sets {name} a second time.")
        values[name] = header, text
    return values


def _read_input_tables(settings: Settings, model: Model) -> Iterator[Table]:
    row_values = _resolve_row_values(settings.row, model)
    row = build_cli_row(dict(row_values.values())).add_missing_codes([*settings.missing, *model.schema.missing_codes])
    if settings.input is None:
        yield row
        return
    path = Path(settings.input)
    # Stresses accumulate down a log, and all frames are plotted in one figure.
    is_read_whole = model.find_application(BoringLogs) or settings.spectrum or settings.records
    headers = model.schema.input_headers
    for table in [read_table(path, settings, headers)] if is_read_whole else read_chunks(path, settings, headers):
        cells = table.cells.drop(columns=[require_column(name, table.cells, str(path)) for name in settings.exclude])
        table = replace(table, cells=cells)
        for name, (header, text) in row_values.items():
            log_columns = find_log_columns(table).get(name) if model.find_application(BoringLogs) else None
            existing_column = log_columns[0] if log_columns else model.schema.locate_column(table, name)
            existing_column = existing_column or model.schema.locate_column(table, header)
            require(
                not existing_column, f'{path} has the column "{existing_column}" already. Leave out its row. setting.'
            )
            is_number = name not in model.schema.categories and parse_number_candidates(text)
            cells[header] = row.get_numbers(header)[0] if is_number else text
        yield table


def run(arguments: Sequence[str]) -> None:
    overrides = parse_overrides(Settings, arguments, FILE_ALIASES)
    settings = build_settings(Settings, overrides)
    saved_run = SavedRun.open(settings.run, settings.trust_code)
    run_directory, model = saved_run.folder, saved_run.model
    call = Invocation(settings, is_boring_log=lambda: is_boring_log(model, next(_read_input_tables(settings, model))))
    validate_scopes(PREDICT_SCOPES, overrides, call)
    if not (settings.input or settings.row):
        show_model(run_directory, model)
        _show_inputs(model)
        return
    spectra, spectra_files = _read_spectra(settings)
    source, output = Path(settings.input or ""), None
    figure_suffix = format_figure_suffix("curves" if spectra else "profile", settings.figure_format)
    if settings.output or settings.input:
        sidecar_suffixes = [figure_suffix] if spectra or model.find_application(BoringLogs) else []
        default, inputs = f"{source.stem}_predictions.csv", [source, *spectra_files]
        output = resolve_output_path(settings.output, default, settings.overwrite, inputs, sidecar_suffixes)
    tables = _read_input_tables(settings, model)
    first_table = next(tables)
    warn_unread_columns(model, first_table)
    if spectra:
        _output_frame_predictions(run_directory, model, first_table, spectra, output, figure_suffix, settings.level)
    elif is_boring_log(model, first_table):
        profile = model.predict_table(first_table, settings.level)
        show_model(run_directory, model)
        _output_profile(model, profile, output, figure_suffix)
    else:
        _output_row_predictions(run_directory, model, chain([first_table], tables), output, settings.level)


def _read_spectra(settings: Settings) -> tuple[dict[str, Spectrum], list[Path]]:
    """Return the spectra by name, and their source files."""
    require(not (settings.spectrum and settings.records), "Give spectrum= or records=, not both.")
    if settings.spectrum:
        return read_spectra(read_table(Path(settings.spectrum))), [Path(settings.spectrum)]
    if not settings.records:
        return {}, []
    from geonets.data import records  # Numba is slow to import

    file_settings = records.PlainFileSettings(settings.dt, settings.units, settings.components)
    motions = records.load_horizontal_motions(settings.records, file_settings)
    for line in records.describe_unused_files(settings.records, motions):
        print(line)
    return compute_record_spectra(motions), records.list_source_files(Path(settings.records), motions)


def _output_frame_predictions(
    run_directory: Path,
    model: Model,
    frames: Table,
    spectra: dict[str, Spectrum],
    output: Path | None,
    figure_suffix: str,
    level: float,
) -> None:
    results = predict_with_spectra(model, frames, spectra, level)
    show_model(run_directory, model)
    for note in results.attrs["notes"]:
        print(note)
    displayed = results.iloc[:_DISPLAYED_ROWS, len(frames.cells.columns) :].reset_index(names="row")
    rows = f"The first {len(displayed)} of {len(results):,} rows. " if len(results) > len(displayed) else ""
    show_table(
        displayed, f"{rows}Drift is the median if the frame stands, and low to high is a {100 * level:g}% interval:"
    )
    if output:
        from geonets.report.canvas import save_figure  # Matplotlib is slow to import
        from geonets.report.spectrum import plot_intensity_curves

        write_table(results, output)
        figure_path = save_figure(
            plot_intensity_curves(model, frames, spectra, level), get_sidecar_path(output, figure_suffix)
        )
        print(f"\nWrote {output} and {figure_path}.")


def _output_row_predictions(
    run_directory: Path, model: Model, tables: Iterator[Table], output: Path | None, level: float
) -> None:
    previews: list[pd.DataFrame] = []
    counts = {"rows": 0, "outside": 0}

    def predict_chunks() -> Iterator[pd.DataFrame]:
        for table in tables:
            frame = model.predict_table(table, level)
            counts["rows"] += len(frame)
            counts["outside"] += (frame["outside_range"] != "").sum()
            previews.append(
                frame.iloc[:_DISPLAYED_ROWS, len(table.cells.columns) :].drop(columns="holds_for", errors="ignore")
            )
            yield frame

    if output:
        write_table(predict_chunks(), output)
    else:
        list(predict_chunks())
    show_model(run_directory, model)
    for note in previews[0].attrs["notes"]:
        print(note)
    if counts["rows"] == 1:
        _show_single_prediction(model, previews[0].iloc[0], level)
    else:
        show_table(previews[0].reset_index(names="row"), f"The first {len(previews[0])} of {counts['rows']:,} rows:")
        print(f"\nRows outside the training data: {counts['outside']:,}. `outside_range` names the inputs.")
    if output:
        print(f"Wrote {output}.")


def _output_profile(model: Model, profile: pd.DataFrame, output: Path | None, figure_suffix: str) -> None:
    from geonets.report import log_profile  # Matplotlib is slow to import, and other predictions do without it
    from geonets.report.canvas import save_figure

    (target,) = model.schema.targets
    title = "FS is CRR / CSR, after Boulanger & Idriss 2014. The probability is the model's"
    if len(profile) > _DISPLAYED_SAMPLES:
        title += f". The first {_DISPLAYED_SAMPLES} of {len(profile):,} samples"
    show_table(log_profile.format_profile(profile.head(_DISPLAYED_SAMPLES), target), f"{title}:")
    print("", *log_profile.describe_lpi(profile), *profile.attrs["notes"], sep="\n")
    if output:
        write_table(profile, output)
        figure_path = save_figure(
            log_profile.plot_profile(profile, target, model.card.origin), get_sidecar_path(output, figure_suffix)
        )
        print(f"Wrote {output} and {figure_path}.")
        if profile["borehole"].nunique() > log_profile.MAX_BOREHOLES:
            print(f"The figure has the first {log_profile.MAX_BOREHOLES} boreholes.")


def _show_single_prediction(model: Model, row: pd.Series, level: float) -> None:
    results = row.drop("outside_range").rename_axis("result").reset_index(name="value")
    title = model.task.interval_description.format(percent=100 * level) + ":"
    show_table(results, title)
    print(f"\noutside_range: {row['outside_range'] or 'none; the row is like the training rows'}")


def _show_inputs(model: Model) -> None:
    schema, rows = model.schema, []
    for name, (low, high) in zip(schema.features, model.domain.ranges.T.tolist(), strict=True):
        values = ", ".join(schema.categories.get(name, [])) or f"{format_number(low)} to {format_number(high)}"
        rows.append((name, split_unit(name)[1], values, model.card.inputs.get(name, "")))
    table = pd.DataFrame(rows, columns=["input", "unit", "training range", "meaning"])
    if model.find_application(Spectra):
        table = table[~table.input.isin(SPECTRAL_INPUTS)]
    show_table(table if model.card.inputs else table.drop(columns="meaning"))
    print(f"\nGive these as row.NAME=VALUE, or in input=FILE with a row for each {model.card.row or 'case'}.")
    for application in model.applications:
        if application.usage:
            print(application.usage)
