"""Reads delimited text files and workbooks into `Table` objects."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from geonets.data.tables.layout import (
    MAX_HEADING_ROWS,
    Header,
    Row,
    count_nonempty,
    find_footer_start,
    find_header,
    has_numbers,
    join_header_rows,
    resize_row,
)
from geonets.data.tables.names import find_column, find_quantity, format_list_setting, normalize_name
from geonets.data.tables.numbers import infer_decimal_mark, parse_number_candidates
from geonets.data.tables.table import Table
from geonets.data.tables.text_files import read_text_rows
from geonets.data.tables.workbooks import WORKBOOK_SUFFIXES, list_table_sheets, read_workbook_rows
from geonets.errors import InputError, require

MAX_COLUMNS = 500
MAX_ROWS = 200_000
UNNAMED_PREFIX = "Unnamed: "  # followed by the column index, for an empty header
_CHUNK_CELL_COUNT = 500_000
_SAMPLE_ROWS = 200  # for detecting the header


@dataclass
class FileSettings:
    """Overrides for a file whose layout is not detected."""

    sheet: list[str] | None = None  # a workbook's sheet; several with the same columns are concatenated
    header_row: int | None = None  # the header's row number, from 1
    separator: str | None = None  # the cell delimiter: a character, tab or space
    encoding: str | None = None  # a text file's encoding, such as gbk; by default UTF-8, UTF-16 or Windows-1252
    missing: list[str] = field(default_factory=list)  # codes for missing values


# Error messages use the `data.` prefix of `train`, so commands that read `input=` accept that prefix too.
FILE_ALIASES = {f"data.{setting.name}=": f"{setting.name}=" for setting in fields(FileSettings)}


def read_table(path: Path, settings: FileSettings | None = None, expected_columns: Sequence[str] = ()) -> Table:
    """Read the whole file at `path`, like `read_chunks`. Raise if it has more than `MAX_ROWS` rows."""
    chunks: list[Table] = []
    row_count = 0
    for chunk in read_chunks(path, settings, expected_columns):
        chunks.append(chunk)
        row_count += len(chunk.cells)
        require(
            row_count <= MAX_ROWS,
            f"{path} has more than {MAX_ROWS:,} rows, the limit for this command. Use a sample of it.",
        )
    notes = list(dict.fromkeys(note for chunk in chunks for note in chunk.notes))
    return replace(chunks[0], cells=pd.concat([chunk.cells for chunk in chunks]), notes=notes)


def read_chunks(
    path: Path, settings: FileSettings | None = None, expected_columns: Sequence[str] = ()
) -> Iterator[Table]:
    """Yield the file at `path` in chunks of about `_CHUNK_CELL_COUNT` cells.

    Args:
        expected_columns: the names that select a workbook's sheet, if `settings` name none.
    """
    settings = settings or FileSettings()
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        yield from _read_sheet_chunks(path, None, settings)
        return
    require(not settings.encoding, f"{path} is a workbook, and data.encoding= applies to text files. Remove it.")
    sheets = list(dict.fromkeys(settings.sheet or [_select_sheet(path, settings.header_row, expected_columns)]))
    if len(sheets) == 1:
        yield from _read_sheet_chunks(path, sheets[0], settings)
        return
    expected: dict[tuple[str, str], str] = {}  # the first sheet's columns
    for sheet in sheets:
        for chunk in _read_sheet_chunks(path, sheet, settings):
            actual = _index_columns(list(chunk.cells))
            expected = expected or actual
            mismatches = [(expected | actual)[key] for key in sorted(set(expected) ^ set(actual))]
            require(
                not mismatches,
                f'{path}: only one of the sheets "{sheets[0]}" and "{sheet}" has {", ".join(mismatches)}. '
                "Give them the same columns, or name one with data.sheet=.",
            )
            cells = chunk.cells[[actual[key] for key in expected]].set_axis(list(expected.values()), axis=1)
            yield replace(chunk, cells=cells.rename(index=lambda row, sheet=sheet: f'{row} of sheet "{sheet}"'))


def _index_columns(columns: list[str]) -> dict[tuple[str, str], str]:
    """Return the named `columns` by a key that ignores spelling, unless it distinguishes two, such as D and d."""
    normalized = {name: normalize_name(name) for name in columns if name and not name.startswith(UNNAMED_PREFIX)}
    counts = Counter(normalized.values())
    return {(key, name if counts[key] > 1 else ""): name for name, key in normalized.items()}


def _select_sheet(path: Path, header_row: int | None, expected_columns: Sequence[str]) -> str:
    """Return the only sheet that has a table, or else the only one that has most of the `expected_columns` found."""
    sheets = list_table_sheets(path)
    if len(sheets) == 1:
        return sheets[0]
    columns: dict[str, list[str]] = {sheet: [] for sheet in sheets}
    match_counts: Counter[str] = Counter()
    for sheet in sheets:
        with suppress(InputError):  # a sheet of notes has no header
            columns[sheet] = _read_header(path, read_workbook_rows(path, sheet, []), header_row)[1].names
        for name in expected_columns:
            try:
                match_counts[sheet] += bool(find_column(name, columns[sheet]) or find_quantity(name, columns[sheet]))
            except InputError:  # several columns match
                match_counts[sheet] += 1
    sheets = [sheet for sheet in sheets if 2 * match_counts[sheet] > max(match_counts.values(), default=0)] or sheets
    if len(sheets) == 1:
        return sheets[0]
    first_keys = _index_columns(columns[sheets[0]]).keys()
    similar = [sheet for sheet in sheets if first_keys and _index_columns(columns[sheet]).keys() == first_keys]
    hint = f"Name one, as in {format_list_setting('data.sheet', sheets[:1])}"
    if len(similar) > 1:
        hint = f"Name one, or several that have the same columns, as in {format_list_setting('data.sheet', similar)}"
    raise InputError(f"{path} has tables on sheets {', '.join(sheets)}. {hint}.")


def wrap_frame(frame: pd.DataFrame, source: str = "the frame") -> Table:
    """Wrap `frame` in a `Table`. `source` names it in error messages."""
    rows = [[str(name).strip() for name in frame.columns.get_level_values(i)] for i in range(frame.columns.nlevels)]
    rows = [[re.sub(r"^Unnamed: \d+_level_\d+$", "", name) for name in names] for names in rows]  # pandas' empty cell
    names, duplicate_headers = _deduplicate_headers(join_header_rows(rows))
    return Table(source, frame.set_axis(names, axis=1), duplicate_headers=duplicate_headers)


def _read_header(path: Path, rows: Iterator[Row], header_row: int | None) -> tuple[list[Row], Header]:
    """Consume the first of `rows`. Return them, and the header among them."""
    sample: list[Row] = []
    header_index = None
    if header_row is not None:
        for row in rows:
            sample = [*sample[-MAX_HEADING_ROWS:], row]
            if row[0] >= header_row:
                break
        require(
            sample and sample[-1][0] == header_row, f"{path} has nothing in row {header_row}. See data.header_row=."
        )
        header_index = len(sample) - 1
    sample += islice(rows, _SAMPLE_ROWS)
    require(sample, f"{path} is empty.")
    is_too_wide = any(count_nonempty(cells[MAX_COLUMNS:]) for _, cells in sample)
    require(not is_too_wide, f"{path} has over {MAX_COLUMNS} columns.")
    return sample, find_header(str(path), [cells[:MAX_COLUMNS] for _, cells in sample], header_index)


def _read_sheet_chunks(path: Path, sheet: str | None, settings: FileSettings) -> Iterator[Table]:
    notes: list[str] = []
    if sheet is None:
        rows = read_text_rows(path, settings.separator, settings.encoding, notes)
    else:
        rows = read_workbook_rows(path, sheet, notes)
    sample, header = _read_header(path, rows, settings.header_row)
    names, duplicate_headers = _deduplicate_headers(header.names)
    header_number, header_cells = sample[header.row_index]
    data_sample = sample[header.data_start :]
    if header_number > 1:
        notes.append(f"header on row {header_number}")
    if header.data_start > header.row_index + 1:
        notes.append(f"data from row {data_sample[0][0]}")
    is_numeric_table = any(has_numbers(cells) for _, cells in data_sample)
    rows = (row for row in chain(data_sample, rows) if row[1] != header_cells)
    chunk_size, decimal_mark, has_rows = max(_CHUNK_CELL_COUNT // len(names), 1), None, False
    pending: list[Row] = []  # footer rows, unless data rows follow them
    while new_rows := list(islice(rows, chunk_size)):
        chunk = pending + new_rows
        end = find_footer_start(chunk, is_numeric_table)
        chunk, pending = chunk[:end], chunk[end:]
        if chunk:
            cells = _build_frame(path, names, chunk)
            if not has_rows:
                decimal_mark = _infer_file_decimal_mark(cells, has_semicolons="semicolons" in notes)
                if decimal_mark == ",":
                    notes.append("decimal commas")
            has_rows = True
            yield Table(
                path.name, cells, decimal_mark, notes, settings.missing, duplicate_headers, has_row_numbers=True
            )
    require(has_rows, f"{path} has a header but no rows. If it was misread, set data.header_row= or data.separator=.")
    if pending:
        notes.append(f"notes or totals from row {pending[0][0]} on left out")


def _deduplicate_headers(headers: list[str]) -> tuple[list[str], dict[str, str]]:
    """Return unique column names, and the original header of each duplicate, which is an error only if used."""
    counts, names, duplicate_headers = Counter(headers), [], {}
    for index, header in enumerate(headers):
        name = header or f"{UNNAMED_PREFIX}{index}"
        while name in names or (name != header and name in counts):
            name += " again"
        if header and counts[header] > 1:
            duplicate_headers[name] = header
        names.append(name)
    return names, duplicate_headers


def _build_frame(path: Path, names: list[str], rows: list[Row]) -> pd.DataFrame:
    for number, cells in rows:
        if len(cells) != len(names):
            require(
                not count_nonempty(cells[len(names) :]),
                f"{path}, row {number}: {len(cells)} cells under {len(names)} column names. Look for a decimal comma "
                "or a comma in unquoted text, or set data.separator= or data.header_row=.",
            )
            cells[:] = resize_row(cells, len(names))
    frame = pd.DataFrame([cells for _, cells in rows], [number for number, _ in rows], names, dtype=object)
    unnamed = [name for name in names if name.startswith(UNNAMED_PREFIX)]
    return frame.drop(columns=[name for name in unnamed if not count_nonempty(list(frame[name]))])


def _infer_file_decimal_mark(cells: pd.DataFrame, has_semicolons: bool) -> str | None:
    texts = {cell for cell in cells.head(2000).to_numpy().flat if isinstance(cell, str)}
    numbers = [text for text in texts if ("," in text or "." in text) and parse_number_candidates(text)]
    is_ambiguous = any("," in text for text in numbers) or (has_semicolons and numbers)
    return infer_decimal_mark(numbers) or (None if is_ambiguous else ".")
