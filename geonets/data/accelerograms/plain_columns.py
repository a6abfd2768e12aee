"""Reader for delimited text: a single acceleration column, or a time column and one or more components."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from geonets.data.accelerograms.directions import is_horizontal, is_vertical, is_vertical_file_name
from geonets.data.accelerograms.record_file import (
    MAX_LINE_LENGTH,
    MAX_TIME_STEP_S,
    NUMBER,
    TRUNCATION_WINDOW,
    NotAccelerationError,
    RecordFile,
    parse_acceleration_unit,
)
from geonets.data.accelerograms.unsupported_formats import SUPPORTED_FORMATS_HINT, build_format_error
from geonets.data.tables.names import split_unit
from geonets.engineering.units import Array
from geonets.errors import InputError, require
from geonets.simulation.motion import Motion

_MAX_HEADER_LINES = 500
_SEPARATOR_SAMPLE_LINES = 200
_MAX_CSV_LINE_LENGTH = 10_000
_MIN_INCREASING_FRACTION = 0.9  # of the steps in a time column
_TIME_STEP_TOLERANCE = 0.02  # relative to the median step
_FLOAT32_TOLERANCE = 2e-7  # relative to the time value
_STARTS_WITH_NUMBER = re.compile(r"""[\s"',;|]*[+-]?(\d*[.,])?\d+\.?([eE][+-]?\d+)?("?[\s,;|]|"?$)""")
_CORRUPT_ROW = re.compile(
    r"([+-]?(nan|inf|infinity|n/?a)|#(n/a|\S+[!?])|[+-]?\d+[.,]\d+[^\s\d.,/-]\d+|[０-９．]+|[^=:,;#]*\d\.\d+(?=[,;]))([\s,;]+[+-]?\d[\d.eE+-]*)*",
    re.I,
)
_NOT_ACCELERATION = re.compile(r"vel|disp|^[cm]?m(/s)?$", re.I)
_OTHER_UNIT = re.compile(r"m?s(ec)?|[cm]?m(/s)?|-")
_TIME_NAME = re.compile(r"time|tiempo|sec(ond)?s?$", re.I)
_KEY_VALUE_LINE = re.compile(r"\W*\w[\w ]*(\(\w+\))?\s*[:=]")  # as in `units: g`
_COMPONENT_FIELD = re.compile(r"\b(?:comp(?:onent)?|channel|direction|orientation)\s*[:=]\s*([^\s,;]+)", re.I)
_TIME_STEP_FIELD = re.compile(rf"\b(?:dt|time step)(?:\W+s(?:ec)?\W)?\s*[=:]\s*({NUMBER})\s*(ms)?", re.I)
_UNITS_FIELD = re.compile(r"\bunits?(?:\s*[=:]|\s+of)\s*(\S+)", re.I)


def read_columns(file: RecordFile, dt: float | None, units: str | None, components: list[str] | None) -> list[Motion]:
    """Return one motion per acceleration column. `dt` (s), `units` and `components` are used if the file lacks them."""
    header, start, separator = _detect_layout(file)
    values, line_indices = _parse_with_numpy(file, start, separator) or _parse_by_line(file, start, separator)
    require(len(values) > 2, f"{file.path} has too few samples: {len(values)}, expected at least 3.")
    columns, column_count = list(values.T), values.shape[1]
    names, header_text = _parse_column_names(header, separator, column_count), " ".join(header)
    if match := _TIME_STEP_FIELD.search(header_text.replace(",", ".")):
        dt = float(match[1]) / (1000 if match[2] else 1)
    # All time and sample-number columns are dropped; the last one determines the time step.
    time_indices = [index for index in range(column_count) if _is_time_column(names[index], columns[index])]
    if time_indices:
        require(len(time_indices) < column_count, f"{file.path} has only time columns, and no acceleration column.")
        _, time_unit = split_unit(names[time_indices[-1]])
        dt = _infer_time_step(file, columns[time_indices[-1]], line_indices, time_unit, dt)
    elif column_count > 1 and not (all(names) or components):
        raise file.build_error(
            start,
            f"{column_count} numbers per line and no time column. If each column is a component, name them with "
            "components=[…], in the file's order; if the lines contain one series, or decimal commas, save one "
            f"number per line. {SUPPORTED_FORMATS_HINT}",
        )
    columns = [column for index, column in enumerate(columns) if index not in time_indices]
    names = [name for index, name in enumerate(names) if index not in time_indices]
    if components and len(components) == len(names) and (not any(names) or _is_vertical_ambiguous(names)):
        unit_suffixes = [f" ({unit})" if unit else "" for _, unit in map(split_unit, names)]
        names = [component + suffix for component, suffix in zip(components, unit_suffixes, strict=True)]
    return _build_motions(file, list(zip(names, columns, strict=True)), header_text, dt, units)


def _detect_layout(file: RecordFile) -> tuple[list[str], int, str | None]:
    """Return the header lines, the line index of the first data row, and the separator."""
    candidates = islice(_iterate_nonblank_lines(file), _MAX_HEADER_LINES)
    header_length = next((index for index, (_, line) in enumerate(candidates) if _is_data_row(line)), None)
    if header_length is None:
        raise build_format_error(f"{file.path} is in no known accelerogram format, and has no numeric columns.")
    lines = list(islice(_iterate_nonblank_lines(file), header_length + _SEPARATOR_SAMPLE_LINES))
    header, body = lines[:header_length], lines[header_length:]
    separator = _detect_separator([line for _, line in _drop_comments(body)])
    return [line for _, line in header], body[0][0], separator


def _is_time_column(name: str, values: Array) -> bool:
    """A column named T is time if it has a unit or is non-decreasing. Otherwise it is the transverse component."""
    (stem, unit), steps = split_unit(name), np.diff(values)
    if stem.lower() == "t" and not parse_acceleration_unit(unit):
        return bool(unit or (steps >= 0).mean() > _MIN_INCREASING_FRACTION)
    return bool((steps > 0).mean() > _MIN_INCREASING_FRACTION or _TIME_NAME.match(stem))


def _is_vertical_ambiguous(names: list[str]) -> bool:
    """Three columns usually include a vertical component. More than three are separate records, unless unnamed."""
    stems = [split_unit(name)[0] for name in names]
    if len(stems) < 3 or any(map(is_vertical, stems)) or all(map(is_horizontal, stems)):
        return False
    return len(stems) == 3 or not any(stems)


def _is_data_row(line: str) -> bool:
    """Also true for a row with one invalid cell, which must raise an error instead of being skipped as a comment."""
    is_numeric = _STARTS_WITH_NUMBER.match(line) and not re.search(r"[^\W\d_eE]{4}", line)
    return bool(is_numeric or _CORRUPT_ROW.fullmatch(line[:MAX_LINE_LENGTH].strip()))


def _iterate_nonblank_lines(file: RecordFile) -> Iterator[tuple[int, str]]:
    return ((index, line.replace("−", "-")) for index, line in enumerate(file.lines) if line.strip(" \t,;"))


def _drop_comments(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    body = [(index, line) for index, line in lines if not line.lstrip().startswith("#") or _is_data_row(line)]
    while re.match(r'\s*"?[^\W\d_]+\W+\w', body[-1][1]) and not _is_data_row(body[-1][1]):  # footer text
        body.pop()
    return body


def _parse_with_numpy(file: RecordFile, start: int, separator: str | None) -> tuple[Array, Sequence[int]] | None:
    """Fast path: return values [samples, columns] and their line indices, or None if NumPy cannot parse every line."""
    try:
        values = np.loadtxt(file.lines[start:], delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        return None
    indices = range(start, len(file.lines))
    if len(values) != len(indices) or not np.isfinite(values).all():
        return None
    last_rows = [(index, _split_cells(file.lines[index], separator)) for index in indices[-TRUNCATION_WINDOW:]]
    file.parse_cells(last_rows)  # raises if the last number is truncated
    return values, indices


def _parse_by_line(file: RecordFile, start: int, separator: str | None) -> tuple[Array, Sequence[int]]:
    """Fallback that accepts comments, quotes, blank lines and decimal commas, and reports the first invalid line."""
    body = _drop_comments([(index, line) for index, line in _iterate_nonblank_lines(file) if index >= start])
    rows = [(index, _split_cells(line, separator)) for index, line in body]
    column_count = len(rows[0][1])
    for index, cells in rows:
        if len(cells) != column_count:
            hint = f"A cell is missing, or the format is unsupported. {SUPPORTED_FORMATS_HINT}"
            if index == rows[-1][0]:
                hint = "The file may be truncated."
            raise file.build_error(index, f"{len(cells)} values, but the first row has {column_count}. {hint}")
    if separator != "," and any("," in line for _, line in body):
        rows = [(index, [cell.replace(",", ".") for cell in cells]) for index, cells in rows]
    return file.parse_cells(rows).reshape(-1, column_count), [index for index, _ in rows]


def _detect_separator(lines: list[str]) -> str | None:
    """Return the separator, or None for whitespace. A comma is a separator unless it is the decimal mark."""
    text = "\n".join(lines)
    if separator := next((character for character in ";|\t" if character in text.strip()), None):
        return None if separator == "\t" and "\t\t" not in text else separator
    has_decimal_commas = re.fullmatch(r'("?[+-]?\d+(,\d+)?([eE][+-]?\d+)?"?|\s)*+', text)
    return "," if "," in text and not has_decimal_commas else None


def _split_cells(line: str, separator: str | None) -> list[str]:
    if separator is None:
        return line.replace('"', "").split()
    line = line.strip(f" {separator}")
    if '"' in line:
        cells = next(csv.reader([line[:_MAX_CSV_LINE_LENGTH]], delimiter=separator))
        return [cell.replace(",", ".") for cell in cells]
    return line.split(separator)


def _parse_column_names(header: list[str], separator: str | None, column_count: int) -> list[str]:
    """Read names from the last header line, or from the last two if the last contains only units."""

    def split_header_line(line: str) -> list[str]:
        line = line.lstrip("#% ").replace('"', "")
        for cells in (line.split(separator or "\t"), re.sub(r"(?<=\w)\s+(?=[(\[])", "", line).split(), [line]):
            if len(names := [cell.strip() for cell in cells if cell.strip()]) == column_count:
                return names
        return [""] * column_count

    title_lines = [line for line in header if not _KEY_VALUE_LINE.match(line)]
    previous_row, last_row = map(split_header_line, ["", "", *title_lines][-2:])
    units = [cell.strip("()[]") for cell in last_row]
    is_unit_row = all(parse_acceleration_unit(unit) or _OTHER_UNIT.fullmatch(unit) for unit in units)
    if is_unit_row and any(map(parse_acceleration_unit, units)):
        return [f"{previous_row[index] or index + 1} ({unit})" for index, unit in enumerate(units)]
    return last_row


def _infer_time_step(file: RecordFile, times: Array, line_indices: Sequence[int], unit: str, dt: float | None) -> float:
    """Return the uniform step of `times` in s, or `dt` if `times` are sample numbers."""
    steps = np.diff(times)
    median_step = float(np.median(steps))
    tolerance = _TIME_STEP_TOLERANCE * abs(median_step) + _FLOAT32_TOLERANCE * np.abs(times[1:])
    is_uneven = np.abs(steps - median_step) > tolerance
    if is_uneven.any() or median_step <= 0:
        index = int(is_uneven.argmax())
        message = f"the time step is {steps[index]:g}, but the median is {median_step:g}. Resample uniformly."
        raise file.build_error(line_indices[index + 1], message)
    mean_step = (times[-1] - times[0]) / len(steps) / (1000 if unit == "ms" else 1)
    step = float(f"{mean_step:.6g}")
    if step == 1 and dt:
        return dt
    if step > MAX_TIME_STEP_S:
        message = f"the time step {step:g} exceeds {MAX_TIME_STEP_S} s. If the column contains sample numbers, set dt=."
        raise file.build_error(line_indices[1], message)
    return step


def _build_motions(
    file: RecordFile, columns: list[tuple[str, Array]], header_text: str, dt: float | None, units: str | None
) -> list[Motion]:
    match = _UNITS_FIELD.search(header_text)
    default_factor = parse_acceleration_unit(match[1] if match else "") or parse_acceleration_unit(units or "")
    columns = [(name, values) for name, values in columns if _may_be_acceleration(name)]
    if not columns:
        raise NotAccelerationError(f"{file.path} has no acceleration column.")
    motions, is_ambiguous = [], _is_vertical_ambiguous([name for name, _ in columns])
    for index, (name, values) in enumerate(columns):
        stem, unit = split_unit(name)
        unit_factor = parse_acceleration_unit(unit) or default_factor
        if not unit_factor or dt is None:
            is_missing = {"dt= (seconds)": dt is None, "units= (g, m/s2, cm/s2, …)": not unit_factor}
            missing_settings = [setting for setting in is_missing if is_missing[setting]]
            raise InputError(f"{file.path} has an incomplete header. Set {' and '.join(missing_settings)}.")
        component = stem or (str(index + 1) if len(columns) > 1 else "")
        field = _COMPONENT_FIELD.search(header_text) if len(columns) == 1 else None
        motion = file.build_motion(values * unit_factor, dt, field[1] if field else component, len(values))
        if len(columns) == 1 and not field and is_vertical_file_name(file.path):
            motion = replace(motion, vertical=True)
        motions.append(replace(motion, vertical=None) if is_ambiguous else motion)
    return motions


def _may_be_acceleration(name: str) -> bool:
    stem, unit = split_unit(name)
    return bool(parse_acceleration_unit(unit)) or not (_NOT_ACCELERATION.match(stem) or _NOT_ACCELERATION.match(unit))
