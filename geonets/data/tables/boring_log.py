"""Reads an SPT boring log: boreholes, stresses, blow counts and liquefaction susceptibility."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from geonets.data.tables.log_columns import (
    BLOW_COUNTS,
    COLUMN_SPECS,
    find_log_columns,
    get_column_unit,
    match_log_columns,
)
from geonets.data.tables.names import normalize_label
from geonets.data.tables.table import CellError, Table
from geonets.data.tables.units import convert_column
from geonets.engineering import susceptibility, triggering
from geonets.engineering.boring_log import compute_pore_pressure, compute_saturated_layers, compute_total_stress
from geonets.engineering.derived import get_parameter_names
from geonets.engineering.units import Array
from geonets.errors import InputError, require

MODEL_INPUTS = [*get_parameter_names(triggering.boulanger_safety_factor), "water_depth_m"]
_REFUSAL_BLOWS = 50
# >50, 50+, 50/10, 50 for 3", or only the word. The number is the count at which driving stopped.
_REFUSAL = re.compile(
    r"""[>≥]=? ?(\d+)|(\d+) ?(?:\+|(?:/|for) ?[\d.,]+ ?(?:[cm]m|in|"|”|'')?)|r|ref\.?|refusal""", re.I
)
_SELF_WEIGHT = re.compile(r"w\.?o?\.?[hr]\.?", re.I)  # weight of hammer or rods: 0 blows
_NON_PLASTIC = re.compile(r"n[./ ]?p\.?|non.?plastic", re.I)
_PER_BOREHOLE_COLUMNS = ("water_depth_m", "magnitude", "a_max_g", "energy_ratio_pct", "borehole_diameter_mm")


@dataclass
class _LogReader:
    """Reads a log's columns in the units of `COLUMN_SPECS`, and records which were used."""

    table: Table
    columns: dict[str, list[str]]  # the table's headers for each canonical name
    borehole_rows: list[np.ndarray] = field(default_factory=list)  # each borehole's row indices, by increasing depth
    used_columns: set[str] = field(default_factory=set)

    def read_numbers(
        self, name: str, is_required: np.ndarray | bool = True, zero_pattern: re.Pattern[str] | None = None
    ) -> Array:
        """Return `name` [rows], NaN where missing and not `is_required`. Text that matches `zero_pattern` is 0."""
        table, spec = self.table, COLUMN_SPECS[name]
        is_required = np.broadcast_to(is_required, len(table.cells))
        if name not in self.columns:
            hint = f"Add it, or set one value for the log with row.{name}=."
            require(
                not is_required.any(),
                f'{table.source} has no column "{name}". {hint} {table.describe_encoding()}'.strip(),
            )
            return np.full(len(table.cells), np.nan)
        column = self.columns[name][0]
        self.used_columns.add(column)
        if zero_pattern:
            is_zero = [bool(text and zero_pattern.fullmatch(text)) for text in table.get_labels(column)]
            table = _replace_cells(table, column, np.asarray(is_zero), 0)
        values = convert_column(table, column, get_column_unit(column, name), spec.unit, name).copy()
        if name in _PER_BOREHOLE_COLUMNS:
            for rows in self.borehole_rows:
                if len(distinct := pd.Series(values[rows]).dropna().unique()) == 1:
                    values[rows] = distinct[0]
        low, high = spec.limits
        if (is_invalid := (values < low) | (values > high) | (np.isnan(values) & is_required)).any():
            reason = f"{name} must be a number from {low:g} to {high:g}"
            raise InputError(table.format_errors([CellError(column, np.flatnonzero(is_invalid), reason)]))
        return values

    def read_labels(self, name: str) -> list[list[str | None]]:
        """Return the labels [rows] of each column for `name`."""
        self.used_columns.update(self.columns.get(name, []))
        return [self.table.get_labels(column) for column in self.columns.get(name, [])]


def _replace_cells(table: Table, column: str, mask: np.ndarray, value: float) -> Table:
    cells = table.cells.copy()
    cells[column] = cells[column].astype(object).mask(mask, value)
    return replace(table, cells=cells)


@dataclass
class BoringLog:
    """Each array has one entry per sample, in file order."""

    boreholes: np.ndarray  # borehole names
    borehole_rows: list[np.ndarray]  # each borehole's row indices, by increasing depth
    inputs: dict[str, Array]  # MODEL_INPUTS, with Boulanger & Idriss's (N1)60
    n60: Array  # NaN if the log contains (N1)60 directly
    unit_weight_kn_m3: Array
    top_m: Array  # of the saturated layer that the sample represents
    bottom_m: Array
    is_clay_like: np.ndarray
    is_refusal: np.ndarray
    unused_columns: list[str]


def read_log(table: Table) -> BoringLog:
    """Compute the triggering inputs from `table`, which has one row per SPT sample."""
    reader = _LogReader(table, match_log_columns(table))
    depth = reader.read_numbers("depth_m")
    boreholes, reader.borehole_rows = _split_boreholes(reader, depth)
    inputs = {"depth_m": depth}
    inputs |= {name: reader.read_numbers(name) for name in ("water_depth_m", "magnitude", "a_max_g")}
    top, bottom = np.empty(len(depth)), np.empty(len(depth))
    for rows in reader.borehole_rows:
        top[rows], bottom[rows] = compute_saturated_layers(depth[rows], inputs["water_depth_m"][rows])
    weight, inputs["sigma_v_kpa"], inputs["sigma_v_eff_kpa"] = _compute_stresses(reader, depth, inputs["water_depth_m"])
    blow_count_name = next((name for name in BLOW_COUNTS if name in reader.columns), "spt_n")
    is_refusal = _replace_refusals(reader, blow_count_name)
    is_clay, is_undecided = _screen_susceptibility(reader)
    is_assessed = (top < bottom) & ~is_clay & ~is_refusal
    if (undecided_rows := np.flatnonzero(is_undecided & is_assessed)).size:
        error = CellError(reader.columns["fines_pct"][0], undecided_rows, "the soil is fine-grained")
        raise InputError(
            f"{table.format_errors([error])} A silt can liquefy and a clay cannot, so give its plasticity index "
            "(a column PI, with NP for non-plastic) or the class of its main soil (a column USCS)."
        )
    inputs["fines_pct"] = reader.read_numbers("fines_pct", is_assessed)
    n60 = np.full(len(depth), np.nan)
    inputs["n1_60"] = blows = reader.read_numbers(blow_count_name, is_assessed, _SELF_WEIGHT)
    if blow_count_name != "n1_60":
        n60 = blows * _compute_field_correction(reader, depth, is_assessed) if blow_count_name == "spt_n" else blows
        fines = np.nan_to_num(inputs["fines_pct"])
        inputs["n1_60"] = n60 * triggering.compute_boulanger_overburden_correction(
            n60, fines, inputs["sigma_v_eff_kpa"]
        )
    unused = [column for column in table.cells if column not in reader.used_columns]
    return BoringLog(boreholes, reader.borehole_rows, inputs, n60, weight, top, bottom, is_clay, is_refusal, unused)


def screen_susceptibility(table: Table) -> tuple[np.ndarray, np.ndarray]:
    """Return masks [rows] of the clay-like and the undecided rows of `table`, which already has a model's inputs."""
    return _screen_susceptibility(_LogReader(table, find_log_columns(table)))


def _split_boreholes(reader: _LogReader, depth: Array) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return each row's forward-filled borehole name, and each borehole's row indices by increasing depth."""
    parts = [pd.Series(labels, dtype=object).ffill().fillna("") for labels in reader.read_labels("borehole")]
    names = pd.Series([" ".join(labels) for labels in zip(*parts, strict=True)] or [""] * len(depth))
    by_name = names.groupby(names.map(normalize_label), sort=False)
    borehole_rows = list(by_name.indices.values())
    for rows in borehole_rows:
        restart_indices = 1 + np.flatnonzero(np.diff(depth[rows]) < 0)
        run_lengths = np.diff([0, *restart_indices, len(rows)])
        has_restart = len(run_lengths) > 1 and run_lengths.min() >= 2 and run_lengths.mean() >= 3
        require(
            len(set(depth[rows])) == len(rows) and not has_restart,
            f"{reader.table.source}: the depths {'start again' if has_restart else 'repeat'} within one log. "
            'Name each log in a column "borehole", or sort its rows by depth.',
        )
    return by_name.transform("first").to_numpy(), [rows[np.argsort(depth[rows])] for rows in borehole_rows]


def _compute_stresses(reader: _LogReader, depth: Array, water_depth: Array) -> tuple[Array, Array, Array]:
    """Return the unit weight (kN/m³), σv and σ′v (kPa). Stresses in the log take precedence over computed ones."""
    pore = compute_pore_pressure(depth, water_depth)
    total = reader.read_numbers("sigma_v_kpa", "sigma_v_kpa" in reader.columns)
    effective = reader.read_numbers("sigma_v_eff_kpa", "sigma_v_eff_kpa" in reader.columns)
    if np.isnan(total).all() and np.isnan(effective).all():
        weight = reader.read_numbers("unit_weight_kn_m3")
        for rows in reader.borehole_rows:
            total[rows] = compute_total_stress(depth[rows], weight[rows])
        return weight, total, total - pore
    total = np.where(np.isnan(total), effective + pore, total)
    effective = np.where(np.isnan(effective), total - pore, effective)
    if (is_invalid := (effective <= 0) | (effective > 1.001 * total)).any():
        column = (reader.columns.get("sigma_v_eff_kpa") or reader.columns["sigma_v_kpa"])[0]
        reason = "the effective stress must lie between 0 and the total stress"
        raise InputError(reader.table.format_errors([CellError(column, np.flatnonzero(is_invalid), reason)]))
    return total / depth, total, effective


def _replace_refusals(reader: _LogReader, blow_count_name: str) -> np.ndarray:
    """Replace each refusal in `reader.table` with its lower bound, `_REFUSAL_BLOWS`, and return their mask."""
    is_refusal = np.zeros(len(reader.table.cells), dtype=bool)
    for column in reader.columns.get(blow_count_name, []):
        for index, text in enumerate(reader.table.get_labels(column)):
            if text and (match := _REFUSAL.fullmatch(text)):
                is_refusal[index] = int(match[1] or match[2] or _REFUSAL_BLOWS) >= _REFUSAL_BLOWS
        reader.table = _replace_cells(reader.table, column, is_refusal, _REFUSAL_BLOWS)
    return is_refusal


def _screen_susceptibility(reader: _LogReader) -> tuple[np.ndarray, np.ndarray]:
    plasticity = reader.read_numbers("plasticity_index", False, _NON_PLASTIC)
    if {"liquid_limit", "plastic_limit"} <= set(reader.columns):
        liquid, plastic = (reader.read_numbers(name, False, _NON_PLASTIC) for name in ("liquid_limit", "plastic_limit"))
        plasticity = np.where(np.isnan(plasticity), np.where(plastic == 0, 0, liquid - plastic), plasticity)
    clay_by_class, is_described = np.full(len(plasticity), np.nan), np.zeros(len(plasticity), dtype=bool)
    for texts in [*reader.read_labels("soil_class"), *reader.read_labels("soil_description")]:
        is_clay = np.array([susceptibility.is_clay_by_class(text or "") for text in texts], dtype=float)
        clay_by_class = np.fmin(clay_by_class, is_clay)  # if columns disagree, the sample is assessed
        is_described |= [bool(text) for text in texts]
    properties = plasticity, clay_by_class, reader.read_numbers("fines_pct", False)
    return susceptibility.is_clay_like(*properties, is_described), susceptibility.is_undecided(*properties)


def _compute_field_correction(reader: _LogReader, depth: Array, is_required: np.ndarray) -> Array:
    """Return CE·CR·CB·CS [rows]. A factor in the log takes precedence over one computed from its source column."""

    def read_or_default(name: str, default: Array | float) -> Array:
        values = reader.read_numbers(name, is_required if name in reader.columns else False)
        return np.where(np.isnan(values), default, values)

    def read_factor(name: str, source: str, default: Array | float, equation: Callable[[Array], Array]) -> Array:
        return read_or_default(name, np.nan) if name in reader.columns else equation(read_or_default(source, default))

    energy = read_factor("energy_factor", "energy_ratio_pct", 60, lambda ratio: ratio / 60)
    rod = read_factor("rod_factor", "rod_length_m", depth, triggering.compute_rod_correction)
    borehole = read_factor("borehole_factor", "borehole_diameter_mm", 100, triggering.compute_borehole_correction)
    return energy * rod * borehole * read_or_default("sampler_factor", 1)
