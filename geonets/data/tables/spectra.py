"""Reads tables of response spectra, and computes a frame's spectral inputs."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from geonets.data.tables.names import parse_header, require_column
from geonets.data.tables.reading import read_table
from geonets.data.tables.table import Table
from geonets.data.tables.units import convert_column
from geonets.data.tables.writing import get_sidecar_path
from geonets.engineering.intensity import compute_averaging_periods, compute_spectral_shape_measures
from geonets.engineering.spectrum import ORDINATES, Spectrum
from geonets.engineering.units import Array
from geonets.errors import InputError, require

SPECTRAL_INPUTS = ["intensity_g", *ORDINATES]
_MAX_SA_G = 20.0
_PERIOD_NAMES = ("period", "periods", "t", "tn")
_NON_ACCELERATION_NAMES = ("sd", "sv", "psv", "frequency", "freq", "f")
_ACCELERATION_UNITS = ("g", "gal", "%")


def read_spectra(table: Table) -> dict[str, Spectrum]:
    """Return a spectrum for each column of 5%-damped Sa (default unit g). Empty cells and text columns are skipped."""
    matches = [name for name in table.cells if parse_header(name)[0] in _PERIOD_NAMES]
    require(len(matches) == 1, f'{table.source} needs one column "period_s", beside one or more columns of Sa in g.')
    period_column = matches[0]
    periods = convert_column(table, period_column, parse_header(period_column)[1] or "s", "s", "period_s")
    names = [name for name in table.cells if name != period_column and not _is_text_column(table, name)]
    require(names, f"{table.source} has periods, but no column of Sa in g.")
    return {name: _read_spectrum(table, name, period_column, periods) for name in names}


def _is_text_column(table: Table, column: str) -> bool:
    return table.has_parse_errors(column) and not re.search(r"\d", " ".join(filter(None, table.get_labels(column))))


def _read_spectrum(table: Table, column: str, period_column: str, periods: Array) -> Spectrum:
    table.require_unique_header(column)
    quantity, unit = parse_header(column)
    require(
        quantity not in _NON_ACCELERATION_NAMES,
        f'{table.source}: "{column}" is not an acceleration. Remove that column.',
    )
    # A record's name may end in a false unit, as Site_T and Kobe (1995) do.
    is_unit = unit.lower() in _ACCELERATION_UNITS or "/s" in unit.lower()
    sa_g = convert_column(table, column, unit if is_unit else "g", "g", "Sa")
    rows = np.flatnonzero(~np.isnan(sa_g))
    rows = rows[np.argsort(periods[rows], kind="stable")]
    is_conflicting = np.append(False, (np.diff(periods[rows]) == 0) & (np.diff(sa_g[rows]) != 0))
    violations = [
        (period_column, ~(periods[rows] >= 0), "a period must be a number of 0 or more."),
        (period_column, is_conflicting, "this period is given twice, with different values."),
        (column, sa_g[rows] <= 0, "Sa must be above 0."),
        (column, sa_g[rows] > _MAX_SA_G, f"Sa is over {_MAX_SA_G:g} g. State another unit as in Sa (cm/s2)."),
    ]
    for name, is_invalid, reason in violations:
        if is_invalid.any():
            raise InputError(f"{table.format_cell_location(name, rows[is_invalid][0])}: {reason}")
    require(len(np.unique(periods[rows])) > 2, f'{table.source}: "{column}" needs Sa at three or more periods.')
    return Spectrum(periods[rows], sa_g[rows])


def compute_spectral_inputs(spectrum: Spectrum, period_s: Array) -> Array:
    """Return [frames, `SPECTRAL_INPUTS`] from `spectrum`, for the fundamental periods `period_s` [frames]."""
    intensity_g = compute_spectral_shape_measures(spectrum.interpolate(compute_averaging_periods(period_s)))["inp"]
    return np.column_stack([intensity_g, spectrum.compute_ordinates(period_s)])


def add_spectral_inputs(table: Table, path: Path) -> Table:
    """Return `table`, read from `path`, plus `SPECTRAL_INPUTS` from each row's `motion`, `scale` and `period_s`."""
    spectra_path = get_sidecar_path(path, "_spectra.csv")
    require(spectra_path.is_file(), f"{path} needs {spectra_path.name} beside it, as `geonets simulate` wrote it.")
    spectra = read_spectra(read_table(spectra_path))
    motion, scale, period = (
        require_column(name, table.cells, table.source) for name in ("motion", "scale", "period_s")
    )
    values = np.full((len(table.cells), len(SPECTRAL_INPUTS)), np.nan)
    for name, rows in table.cells.groupby(motion).indices.items():
        spectrum = spectra[require_column(str(name), spectra, spectra_path.name)]
        values[rows] = (
            compute_spectral_inputs(spectrum, table.get_numbers(period)[rows]) * table.get_numbers(scale)[rows, None]
        )
    # Rounding limits the size of the training rows that a run saves.
    new_columns = pd.DataFrame(values.round(5), table.cells.index, SPECTRAL_INPUTS)
    return replace(table, cells=pd.concat([table.cells, new_columns], axis=1))
