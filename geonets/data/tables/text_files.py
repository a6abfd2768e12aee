"""Reads the rows of a delimited text file."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from geonets.data.tables.layout import Row
from geonets.data.tables.numbers import parse_number_candidates
from geonets.data.tables.table import ASSUMED_ENCODING
from geonets.errors import InputError, require
from geonets.text import open_text, validate_file

_ENCODING_HINT = "Name its encoding, as in data.encoding=gbk or data.encoding=cp1251."
_MAX_MEGABYTES = 500
_SAMPLE_ROWS = 200  # for detecting the separator
_SAMPLE_COLUMNS = 30  # for detecting the separator
_SEPARATOR_NAMES = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma", " ": "space"}
_CANDIDATE_SEPARATORS = "\t;|,"  # the comma is last, because it may be a decimal mark


def read_text_rows(path: Path, separator: str | None, encoding: str | None, notes: list[str]) -> Iterator[Row]:
    """Yield the rows that are neither empty nor comments. Append the separator and an assumed encoding to `notes`."""
    validate_file(path, _MAX_MEGABYTES)
    with _open_file(path, encoding) as file:
        if not encoding and file.encoding == "cp1252":  # nothing in a file's bytes confirms a code page
            notes.append(ASSUMED_ENCODING)
        try:
            head = [file.readline().removeprefix("\ufeff"), *islice(file, _SAMPLE_ROWS - 1)]
            require("\0" not in "".join(head), f"{path} is not a text table in {file.encoding}. {_ENCODING_HINT}")
            delimiter = _parse_separator(separator) if separator else _detect_separator(list(filter(str.strip, head)))
            name = _SEPARATOR_NAMES.get(delimiter)
            notes.append(f"{name}s" if name else f'"{delimiter}" between cells')
            lines = chain(head, file) if delimiter != " " else map(str.strip, chain(head, file))
            for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
                if "".join(cells).strip(" \t\x1a\u00a0") and not _is_comment(cells):
                    yield number, cells
        except csv.Error as error:
            raise InputError(f"{path} cannot be read as a table ({error}). Look for an unclosed quote.") from None
        except UnicodeError:
            raise InputError(f"{path} is not text in {file.encoding}. {_ENCODING_HINT}") from None


def _open_file(path: Path, encoding: str | None) -> TextIO:
    try:
        return path.open(encoding=encoding) if encoding else open_text(path)
    except LookupError:
        raise InputError(f'data.encoding: "{encoding}" is not a text encoding. {_ENCODING_HINT}') from None
    except InputError:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. {_ENCODING_HINT}") from None


def _is_comment(cells: list[str]) -> bool:
    return cells[0][:1] == "#" and not any(cells[1:])


def _parse_separator(setting: str) -> str:
    separator_by_name = {name: separator for separator, name in _SEPARATOR_NAMES.items()} | {"\\t": "\t"}
    separator = separator_by_name.get(setting.lower(), setting)
    require(
        len(separator) == 1 and separator not in '"\r\n',
        f"data.separator is one character, or one of {', '.join(_SEPARATOR_NAMES.values())}; got {setting!r}.",
    )
    return separator


def _detect_separator(lines: Sequence[str]) -> str:
    """Return the first candidate that splits most `lines`, unless another yields over twice as many numbers."""
    number_counts = {}
    for separator in _CANDIDATE_SEPARATORS:
        rows = [cells[:_SAMPLE_COLUMNS] for cells in csv.reader(lines, delimiter=separator) if cells]
        if sum(len(cells) > 1 for cells in rows) > len(rows) / 2:
            number_counts[separator] = sum(bool(parse_number_candidates(cell)) for cells in rows for cell in cells)
    if number_counts:
        return next(separator for separator, count in number_counts.items() if 2 * count >= max(number_counts.values()))
    return next((separator for separator in _CANDIDATE_SEPARATORS if sum(separator in line for line in lines) > 1), " ")
