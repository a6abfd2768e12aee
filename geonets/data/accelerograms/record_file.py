"""Parsing and validation shared by all accelerogram readers: header fields, units and samples."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from geonets.data.accelerograms.directions import is_borehole, is_vertical
from geonets.engineering.units import FOOT_M, GRAVITY, INCH_M, Array
from geonets.errors import InputError, require
from geonets.simulation.motion import Motion

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
MAX_TIME_STEP_S = 0.2
MAX_LINE_LENGTH = 500  # characters that a regular expression is applied to
SIGNATURE_LENGTH = 4000  # leading characters searched for a format's signature
TRUNCATION_WINDOW = 30  # trailing values whose decimal places are compared
_MAX_PEAK_G = 10.0  # more than twice the largest recorded peak
_MAX_PADDING_SAMPLES = 10  # agencies pad the last line beyond the declared count
_MAX_HEADER_LINES = 300
_METRES_PER_UNIT = {"m": 1, "cm": 0.01, "mm": 0.001, "in": INCH_M, "ft": FOOT_M}
_MISSING_SEPARATOR = re.compile(r"(?<=\d)(?=-)")


def parse_acceleration_unit(text: str) -> float | None:
    """Return the conversion factor to g of the unit that `text` starts with, or None if it is not an acceleration."""
    text = re.sub(r"[\s^*]", "", text.lower().replace("²", "2").replace("sec", "s").replace("_", "/"))
    if match := re.match(r"(m|cm|mm|in|ft)(/s/s|/s2|s-2)", text):
        return _METRES_PER_UNIT[match[1]] / GRAVITY
    if text.startswith("gal"):
        return 0.01 / GRAVITY
    return {"g": 1.0, "%g": 0.01, "mg": 0.001}.get(re.split(r"[.,;)\]]", text)[0])


class NotAccelerationError(InputError):
    """The file contains velocity, displacement or a spectrum. Such files are skipped when reading a directory."""


@dataclass(frozen=True)
class RecordFile:
    """The lines of an accelerogram file. Line indices are zero-based."""

    path: Path
    lines: list[str]
    ends_with_whitespace: bool  # false for a file that is truncated inside a number

    def build_error(self, line_index: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line_index + 1}: {message}")

    def find_field(self, pattern: str, field_name: str, line_range: range | None = None) -> tuple[int, re.Match[str]]:
        """Return the index and match of the first line that matches `pattern`, by default within the header."""
        for index in line_range or range(min(len(self.lines), _MAX_HEADER_LINES)):
            if match := re.search(pattern, self.lines[index][:MAX_LINE_LENGTH], re.I):
                return index, match
        raise InputError(f"{self.path}: the header has no {field_name}. The file may be truncated or edited.")

    def read_field(self, pattern: str, field_name: str, line_range: range | None = None) -> str:
        """Return the first capture group of the match that `find_field` returns."""
        _, match = self.find_field(pattern, field_name, line_range)
        return match[1]

    def parse_unit(self, line_index: int, text: str) -> float:
        """Return the conversion factor to g of the unit in `text`, or raise `InputError`."""
        factor = parse_acceleration_unit(text)
        if factor is None:
            message = f'"{text.strip()}" is not a unit of acceleration. Use the acceleration file.'
            raise self.build_error(line_index, message)
        return factor

    def parse_cells(self, rows: Sequence[tuple[int, list[str]]]) -> Array:
        """Parse (line index, cells) `rows` into a flat array. Raise `InputError` at the first invalid cell."""
        all_cells = [cell for _, cells in rows for cell in cells]
        try:
            values = np.array(all_cells, dtype=float)
            if np.isfinite(values).all() and "_" not in "".join(all_cells):
                self._validate_last_number(rows, all_cells)
                return values
        except InputError:
            raise
        except ValueError:
            pass
        index, cell = next(
            (index, cell)
            for index, cells in rows
            for cell in cells
            if not (re.fullmatch(NUMBER, cell.strip()) and np.isfinite(float(cell)))
        )
        message = f'"{cell.strip()[:30]}" is not a number. Correct it or download the record again.'
        raise self.build_error(index, message)

    def _validate_last_number(self, rows: Sequence[tuple[int, list[str]]], cells: list[str]) -> None:
        """Raise if the file's last number has fewer decimal places than the fixed count of the preceding ones."""
        if cells and not self.ends_with_whitespace and rows[-1][0] == len(self.lines) - 1:
            *preceding, last = (len(cell.strip().partition(".")[2]) for cell in cells[-TRUNCATION_WINDOW:])
            if len(set(preceding)) == 1 and last < preceding[0]:
                raise self.build_error(rows[-1][0], "the file is truncated inside a number. Download it again.")

    def parse_free_format(self, start: int) -> Array:
        """Parse every number from line `start` to the end of the file, with any count per line."""
        lines = (_MISSING_SEPARATOR.sub(" ", line).replace("D", "E") for line in self.lines[start:])
        return self.parse_cells([(index, line.split()) for index, line in enumerate(lines, start) if line.strip()])

    def build_motion(
        self, values_g: Array, dt: float, component: str, expected_count: int, last_line: int | None = None
    ) -> Motion:
        """Validate the sample count, `dt` (s) and the peak. Count errors cite `last_line`, by default the file's."""
        last_line = len(self.lines) - 1 if last_line is None else last_line
        count = len(values_g)
        if count < expected_count:
            message = f"the record is truncated: {count} of {expected_count} samples. Download it again."
            raise self.build_error(last_line, message)
        if count > expected_count + _MAX_PADDING_SAMPLES:
            message = f"{count} samples, but the header declares {expected_count}. Check the file."
            raise self.build_error(last_line, message)
        require(
            0 < dt <= MAX_TIME_STEP_S, f"{self.path}: the time step is {dt:g} s, expected 0 to {MAX_TIME_STEP_S} s."
        )
        peak = np.abs(values_g).max(initial=0)
        require(
            peak <= _MAX_PEAK_G, f"{self.path}: the peak of {peak:.4g} g exceeds {_MAX_PEAK_G:g} g. Check the units."
        )
        vertical, borehole = is_vertical(component), is_borehole(component, self.path)
        return Motion(values_g[:expected_count], dt, self.path.name, component, vertical, borehole=borehole)
