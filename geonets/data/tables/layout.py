"""Locates the header, the unit row, the first data row and the footer among a file's rows."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

from geonets.data.tables.names import UNIT_PATTERN
from geonets.data.tables.numbers import is_missing, parse_number_candidates
from geonets.data.tables.table import format_cell
from geonets.errors import require

Row = tuple[int, list[Any]]  # the spreadsheet row number, and the cells
SUMMARY_LABEL = re.compile(
    r"\b(grand |sub)?(total|sum|mean|average|avg|median|min|minimum|max|maximum|std|st ?dev|count)s?\b\W*", re.I
)
_MIN_CONSECUTIVE_DATA_ROWS = 3  # distinguishes the data from a title block that contains numbers
MAX_HEADING_ROWS = 2  # above the row of column names
_MAX_WORDS_PER_NAME = 2.5  # on average; a row with more contains descriptions


@dataclass
class Header:
    row_index: int  # in the sample
    data_start: int  # index of the sample's first data row
    names: list[str]


def find_header(source: str, sample: list[list[Any]], header_index: int | None) -> Header:
    """Locate the header in `sample`, the first rows of the file `source`, unless `header_index` gives it."""
    width = max(map(len, sample))
    rows = [[format_cell(cell) for cell in resize_row(cells, width)] for cells in sample]
    body = rows if header_index is None else rows[header_index + 1 :]
    numeric_columns = _find_numeric_columns(body)
    used_columns = [index for index in range(width) if any(cells[index] for cells in body[len(body) // 2 :])]
    if header_index is None:
        header_index = _find_header_index(source, rows, numeric_columns, used_columns)
    above = rows[max(header_index - MAX_HEADING_ROWS, 0) : header_index]
    headings = [cells for cells in above if _is_heading_row(cells, used_columns)]
    names, data_start = _fill_empty_names(rows[header_index], headings), header_index + 1
    has_units = False
    while data_start < len(rows) - 1:
        cells = rows[data_start]
        if not has_units and _is_unit_row(cells, rows[header_index], numeric_columns):
            units = ["" if parse_number_candidates(cell) else cell.strip("()[]-–") for cell in cells]
            names = [
                f"{name} ({unit})" if unit not in ("", name) else name for name, unit in zip(names, units, strict=True)
            ]
            has_units = True
        elif not (_is_description_row(cells, numeric_columns) or _is_column_number_row(cells, rows[data_start + 1 :])):
            break
        data_start += 1
    name_count = max([len(sample[header_index]), *(index + 1 for index, name in enumerate(names) if name)])
    return Header(header_index, data_start, _qualify_repeated_names(names, headings)[:name_count])


def join_header_rows(rows: list[list[str]]) -> list[str]:
    """Return one name for each column, from `rows` of headings followed by a row of names."""
    return _qualify_repeated_names(_fill_empty_names(rows[-1], rows[:-1]), rows[:-1])


def _is_heading_row(cells: list[str], used_columns: list[int]) -> bool:
    """Return whether `cells` head columns, unlike a title in the first column or a line such as `Site: North`."""
    texts = [cells[index] for index in used_columns]
    return any(texts[1:]) and not has_numbers(texts) and not any(text.endswith((":", "=")) for text in cells)


def _fill_empty_names(names: list[str], headings: list[list[str]]) -> list[str]:
    """Prefix the heading directly above to each of `names` that is empty, or is only a bracketed unit."""
    for cells in reversed(headings):
        names = [
            f"{heading} {name}".strip() if re.fullmatch(r"([(\[][^()]*[)\]])?", name) else name
            for heading, name in zip(cells, names, strict=True)
        ]
    return names


def _qualify_repeated_names(names: list[str], headings: list[list[str]]) -> list[str]:
    """Prefix each repeated name with its heading, which extends right to the next heading, if the headings differ."""
    for cells in reversed(headings):
        extended = pd.Series(cells).replace("", None).ffill().fillna("")
        pairs = list(zip(extended, names, strict=True))
        heading_counts = Counter(name for _, name in set(pairs) if name)
        names = [f"{heading} {name}".strip() if heading_counts[name] > 1 else name for heading, name in pairs]
    return names


def resize_row(cells: list[Any], width: int) -> list[Any]:
    """Truncate `cells`, or pad them with "", to `width`."""
    return cells[:width] + [""] * (width - len(cells))


def count_nonempty(cells: list[Any]) -> int:
    return sum(bool(format_cell(cell)) for cell in cells)


def has_numbers(cells: list[Any]) -> bool:
    return any(map(parse_number_candidates, cells))


def find_footer_start(rows: list[Row], is_numeric_table: bool) -> int:
    """Return the index of the first of the notes and labeled totals that end `rows`, or the row count if none do.

    Args:
        is_numeric_table: whether any data row has a number.
    """
    start = len(rows)
    while start and (_is_note(rows[start - 1][1], is_numeric_table) or _get_summary_label(rows[start - 1][1])):
        start -= 1
    if start == len(rows):
        return start
    # A label that data rows have too may be a level, as in Poor, Average, Good. `drop_summary_rows` tests the values.
    data_labels = {_get_summary_label(cells) for _, cells in rows[:start]} - {""}
    is_data = [has_numbers(cells) and _get_summary_label(cells) in data_labels for _, cells in rows[start:]]
    return start + [*is_data, False].index(False)


def _get_first_text(cells: list[Any]) -> str:
    return next(filter(None, map(format_cell, cells)), "")


def _get_summary_label(cells: list[Any]) -> str:
    text = _get_first_text(cells)
    return text if SUMMARY_LABEL.fullmatch(text) else ""


def _is_note(cells: list[Any], is_numeric_table: bool) -> bool:
    is_text = (
        not (has_numbers(cells) or all(map(is_missing, cells))) if is_numeric_table else count_nonempty(cells) == 1
    )
    is_prose = len(_get_first_text(cells).split()) > 3 and count_nonempty(cells[2:]) == 0 and not has_numbers(cells[:1])
    return is_text or (is_prose and len(cells) != 2)


def _find_numeric_columns(rows: list[list[str]]) -> list[int]:
    """Return the indices of mostly numeric columns. Only the lower half of the rows is used, to exclude titles."""
    numeric_rows = list(filter(has_numbers, rows))
    lower_half = numeric_rows[len(numeric_rows) // 2 :]
    columns = [[cell for cell in column if not is_missing(cell)] for column in zip(*lower_half, strict=True)]
    return [index for index, cells in enumerate(columns) if 2 * _count_numbers(cells) > len(cells)]


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(parse_number_candidates(cell)) for cell in cells)


def _count_cell_types(cells: list[str], numeric_columns: list[int]) -> tuple[int, int]:
    """Return the counts of text cells and of numbers in `numeric_columns`."""
    present = [cells[index] for index in numeric_columns if not is_missing(cells[index])]
    number_count = _count_numbers(present)
    return len(present) - number_count, number_count


def _find_header_index(source: str, rows: list[list[str]], numeric_columns: list[int], used_columns: list[int]) -> int:
    """Return the text row above the data that names the most columns. Ties go to short names, then the first row."""
    median_width = sorted(map(count_nonempty, rows))[len(rows) // 2]
    if not numeric_columns:
        return next(index for index, cells in enumerate(rows) if count_nonempty(cells) >= median_width)
    counts = [_count_cell_types(cells, numeric_columns) for cells in rows]
    is_data = [number_count >= max(text_count, 1) for text_count, number_count in counts]
    candidates: list[int] = []
    for index, (text_count, number_count) in enumerate(counts):
        if text_count > number_count and 2 * count_nonempty(rows[index]) > median_width:
            if not (candidates and _is_unit_row(rows[index], rows[candidates[-1]], numeric_columns)):
                candidates.append(index)
        elif candidates and all(is_data[index : index + _MIN_CONSECUTIVE_DATA_ROWS]):
            break
    require(
        candidates and sum(is_data[: candidates[0]]) < max(len(rows) // 2, 1) + _MIN_CONSECUTIVE_DATA_ROWS,
        f"{source} has no header row that could be found. Put the column names above the numbers, or set "
        "their row with data.header_row= and the delimiter with data.separator=.",
    )

    named_columns = used_columns[1:]  # a row-number column is often unnamed

    def score_candidate(index: int) -> tuple[int, bool, int]:
        names = {rows[index][column] for column in named_columns} - {""}
        return len(names), not _is_prose(names), -index

    index = max(candidates, key=score_candidate)
    while index + 2 < len(rows) and _is_subheader(rows[index + 1], rows[index], numeric_columns, named_columns):
        index += 1
    return index


def _is_prose(names: set[str]) -> bool:
    return sum(len(name.split()) for name in names) > _MAX_WORDS_PER_NAME * len(names)


def _is_subheader(cells: list[str], names: list[str], numeric_columns: list[int], named_columns: list[int]) -> bool:
    """Return whether `cells` name a column that the row `names` above them leaves unnamed, or names like the last."""
    texts = {cells[index] for index in named_columns if names[index] in ("", names[index - 1])} - {""}
    is_text_row = _is_description_row(cells, numeric_columns) and not _is_unit_row(cells, names, numeric_columns)
    return bool(texts) and is_text_row and not (_is_prose(texts) and all(names[index] for index in named_columns))


def _is_unit_row(cells: list[str], names: list[str], numeric_columns: list[int]) -> bool:
    text_count, number_count = _count_cell_types(cells, numeric_columns)
    texts = [
        cell
        for cell, name in zip(cells, names, strict=True)
        if cell not in ("", name) and not parse_number_candidates(cell)
    ]
    units = [cell for cell in texts if UNIT_PATTERN.fullmatch(cell) and not parse_number_candidates(cell.strip("()[]"))]
    return bool(numeric_columns) and number_count < max(text_count, 1) and 2 * len(units) > len(texts)


def _is_description_row(cells: list[str], numeric_columns: list[int]) -> bool:
    """Return whether the numeric columns contain differing text. The first cell may be a row number."""
    present = [
        cells[index]
        for index in numeric_columns
        if cells[index] and not (index == 0 and parse_number_candidates(cells[0]))
    ]
    is_text = all(
        re.search(r"[^\W\d]", cell) and not parse_number_candidates(cell) and not is_missing(cell) for cell in present
    )
    return is_text and len(set(present)) > 1


def _is_column_number_row(cells: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether `cells` are 1, 2, 3, … and, unlike data, are bracketed or outside the range of `rows_below`."""
    present = {index: cell for index, cell in enumerate(cells) if cell}
    digits = [cell.strip("()[]-") for cell in present.values()]  # a spreadsheet converts (1) to -1
    if len(digits) < 3 or digits != [str(number) for number in range(1, len(digits) + 1)]:
        return False
    if all(cell[0] in "([" for cell in present.values()):
        return True

    def is_out_of_range(index: int) -> bool:
        values = [value for row in rows_below for value in parse_number_candidates(row[index]).values()]
        return not values or not min(values) <= float(present[index].strip("()[]")) <= max(values)

    return len(rows_below) >= 10 and any(map(is_out_of_range, present))
