"""Reads the rows of a workbook's sheet, with each cell's displayed value."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from geonets.data.tables.cell_formats import CellFormats, read_cell_formats
from geonets.data.tables.layout import Row
from geonets.data.tables.numbers import UNCALCULATED_FORMULA, parse_number_candidates
from geonets.errors import InputError, require, require_choice
from geonets.text import validate_file

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_MAX_MEGABYTES = 50
_MAX_CELLS = 20_000_000


def list_table_sheets(path: Path) -> list[str]:
    """Return the sheets with several rows and columns, or the first sheet if there are none."""
    with _open_workbook(path) as book:
        names: list[str] = book.sheet_names
        if len(names) == 1:
            return names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        return [sheet.name for sheet in sheets if sheet.height > 1 and sheet.width > 1] or names[:1]


def read_workbook_rows(path: Path, sheet: str, notes: list[str]) -> Iterator[Row]:
    """Yield the nonempty rows of `sheet`. Append parsing details to `notes`."""
    supports_merges = path.suffix.lower() != ".ods"  # calamine does not read OpenDocument's merged cells
    with _open_workbook(path) as book:
        require_choice("sheet", sheet, book.sheet_names)
        worksheet = book.get_sheet_by_name(sheet, load_merged_cells=supports_merges)
        last_row, last_column = worksheet.end or (0, 0)
        require(
            last_row * last_column <= _MAX_CELLS,
            f"{path} spans over {_MAX_CELLS:,} cells, the limit for a workbook. Save the table as CSV.",
        )
        rows: list[list[Any]] = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
        formats = read_cell_formats(path, sheet)
        if supports_merges:
            formats.merged = worksheet.merged_cell_ranges
    notes.append(f'sheet "{sheet}"')
    _apply_formats(formats, rows, notes)
    for number, cells in enumerate(rows, 1):
        if any(cell != "" for cell in cells):
            values = [cell if type(cell) in (float, int, str) else str(getattr(cell, "value", cell)) for cell in cells]
            yield number, values


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    validate_file(path, _MAX_MEGABYTES)
    try:
        with CalamineWorkbook.from_path(path) as book:
            yield book
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a workbook ({error}). Save it again, or as CSV.") from None


def _apply_formats(formats: CellFormats, rows: list[list[Any]], notes: list[str]) -> None:
    """Modify `rows` and `notes` in place."""
    width = len(rows[0]) if rows else 0
    for row, column in formats.uncalculated:
        if row < len(rows):  # a last column of only uncalculated formulas is outside the range that calamine returns
            rows[row] += [""] * (column + 1 - len(rows[row]))
            rows[row][column] = UNCALCULATED_FORMULA
    percent_cells = [(row, column) for row, column in formats.percent if row < len(rows) and column < width]
    percent_cells = [(row, column) for row, column in percent_cells if type(rows[row][column]) in (float, int)]
    for row, column in percent_cells:
        rows[row][column] = f"{100 * rows[row][column]:.12g}%"
    if percent_cells:
        notes.append("percent cells read as shown")
    has_vertical_merge = False
    for (top, left), (bottom, right) in formats.merged:
        if top < len(rows) and left < width:
            value = rows[top][left]
            # Text merged across columns is a title or a note, and stays one cell.
            span = min(right + 1, width) - left if parse_number_candidates(value) else 1
            for cells in rows[top : bottom + 1]:
                cells[left : left + span] = [value] * span
            has_vertical_merge = has_vertical_merge or bottom > top
    if has_vertical_merge:
        notes.append("merged cells copied to each of their rows")
