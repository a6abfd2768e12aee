"""Writes tables atomically, escaping text that a spreadsheet would parse as a formula."""

import csv
import io
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pandas as pd

from geonets.data.tables.numbers import parse_number_candidates
from geonets.errors import require, require_choice
from geonets.paths import write_atomically

FIGURE_FORMATS = ("svg", "pdf", "png")
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_MAX_EXCEL_ROWS = 1_048_576
_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


def resolve_output_path(
    output: str | None, default: str, overwrite: bool, inputs: Sequence[Path], sidecar_suffixes: Sequence[str] = ()
) -> Path:
    """Return a command's output path, checking it and its `sidecar_suffixes` files for conflicts.

    With no `output`, `default` is numbered until unused. `output` may exist only with `overwrite`, and not in `inputs`.
    """

    def find_existing(table_path: Path) -> list[Path]:
        paths = [table_path, *(get_sidecar_path(table_path, suffix) for suffix in sidecar_suffixes)]
        return [path for path in paths if path.exists() or path.is_symlink()]

    if not output:
        numbered = (Path(default).with_stem(f"{Path(default).stem}_{number}") for number in count(2))
        return next(path for path in chain([Path(default)], numbered) if not find_existing(path))
    output_path = Path(output)
    require(output_path.suffix.lower() in _TABLE_SUFFIXES, f"{output_path}: the output must be .csv, .tsv or .xlsx.")
    existing = find_existing(output_path)
    for path in existing:
        require(not path.is_dir(), f"{path} is a directory. Set output= to a file.")
        is_input = path.exists() and any(source.exists() and path.samefile(source) for source in inputs)
        require(not is_input, f"{path} is the input, and would be overwritten. Choose another output=.")
    require(
        overwrite or not existing,
        f"output= would replace {', '.join(map(str, existing))}. Choose another name, or add overwrite=true.",
    )
    return output_path


def format_figure_suffix(name: str, figure_format: str) -> str:
    """Return the sidecar suffix `_NAME.FORMAT` for a figure. Raise for an unsupported `figure_format`."""
    require_choice("figure_format", figure_format, FIGURE_FORMATS)
    return f"_{name}.{figure_format}"


def get_sidecar_path(table_path: Path, suffix: str) -> Path:
    """Return `table_path` with its extension replaced by `suffix`, such as `_spectra.csv`."""
    return table_path.with_name(table_path.stem + suffix)


def write_table(frames: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write one DataFrame, or chunks with the same columns, in the format of the suffix of `path`."""
    chunks = [frames] if isinstance(frames, pd.DataFrame) else frames
    path.parent.mkdir(parents=True, exist_ok=True)
    # Producing the chunks can take minutes. An anonymous file leaves nothing behind if the process is killed.
    with TemporaryFile(dir=path.parent) as buffer:
        if path.suffix.lower() == ".xlsx":
            _write_workbook(chunks, buffer)
        else:
            text = io.TextIOWrapper(buffer, encoding="utf-8", newline="")
            writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n")
            writer.writerows(_iterate_rows(chunks, escape=True))
            text.detach()
        buffer.seek(0)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            shutil.copyfileobj(buffer, file)


def escape_formula(cell: Any) -> Any:
    """Return `cell`, prefixed with an apostrophe if a spreadsheet would parse it as a formula."""
    is_formula = (
        isinstance(cell, str)
        and len(cell) > 1
        and cell.startswith(_FORMULA_PREFIXES)
        and not parse_number_candidates(cell)
    )
    return f"'{cell}" if is_formula else cell


def _iterate_rows(chunks: Iterable[pd.DataFrame], escape: bool) -> Iterator[Iterable[Any]]:
    for index, chunk in enumerate(chunks):
        if index == 0:
            yield [escape_formula(name) if escape else name for name in chunk.columns]
        columns = []
        for _, column in chunk.items():
            cells = (column.astype(object).where(column.notna(), None) if column.hasnans else column).tolist()
            columns.append(map(escape_formula, cells) if escape and column.dtype.kind not in "fiub" else cells)
        yield from zip(*columns, strict=True)


@contextmanager
def create_workbook(file: Path | IO[bytes], sheets: Sequence[str], **options: bool) -> Iterator[Any]:
    """Yield an XlsxWriter workbook with `sheets` that writes strings literally. A failed save raises OSError."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        with Workbook(file, {"strings_to_formulas": False, "strings_to_urls": False, **options}) as book:
            for sheet in map(book.add_worksheet, sheets):
                sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # for array formulas: {=…}
            yield book
    except FileCreateError as error:
        raise error.args[0] from None


def _write_workbook(chunks: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    with create_workbook(file, ["Sheet1"], nan_inf_to_errors=True, constant_memory=True) as book:
        (sheet,) = book.worksheets()
        for index, cells in enumerate(_iterate_rows(chunks, escape=False)):
            require(index < _MAX_EXCEL_ROWS, f"A sheet has {_MAX_EXCEL_ROWS:,} rows at most. Write a .csv file.")
            sheet.write_row(index, 0, cells)
