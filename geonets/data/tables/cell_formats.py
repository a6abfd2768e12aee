"""Reads the cell metadata that calamine does not expose: percent formats, uncalculated formulas and ODS merges."""

import io
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import BadZipFile, ZipFile

from geonets.errors import InputError, format_error_line

CellIndex = tuple[int, int]  # row and column, from 0
_BUILTIN_PERCENT_IDS = {"9", "10"}  # ECMA-376's number formats 0% and 0.00%


@dataclass
class CellFormats:
    percent: list[CellIndex] = field(default_factory=list)  # stored as 0.35 and displayed as 35%
    uncalculated: list[CellIndex] = field(default_factory=list)  # formulas with no stored value
    merged: list[tuple[CellIndex, CellIndex]] = field(default_factory=list)  # top left and bottom right


def read_cell_formats(path: Path, sheet: str) -> CellFormats:
    """Return the formats of `sheet` in the workbook at `path`; empty for a file type with no reader."""
    reader = {".xlsx": _read_xlsx, ".xlsm": _read_xlsx, ".xls": _read_xls, ".ods": _read_ods}.get(path.suffix.lower())
    try:
        return reader(path, sheet) if reader else CellFormats()
    except (BadZipFile, ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is damaged ({format_error_line(error)}). Save it again, or as CSV.") from None


def _is_percent(number_format: str) -> bool:
    """A quoted or escaped % is a literal, and does not multiply by 100."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)


def _get_attributes(element: Element) -> dict[str, str]:
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def _read_xlsx(path: Path, sheet: str) -> CellFormats:
    with ZipFile(path) as archive:
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        relationships = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        sheet_id = {node.get("name"): _get_attributes(node)["id"] for node in book.iterfind(".//{*}sheet")}[sheet]
        sheet_path = {node.get("Id"): node.attrib["Target"] for node in relationships}[sheet_id]
        content = archive.read(sheet_path[1:] if sheet_path.startswith("/") else f"xl/{sheet_path}")
        percent_styles = _read_percent_styles(archive)
    formats = CellFormats()
    if not percent_styles and not re.search(rb"<(\w+:)?f[ >]", content):
        return formats
    stored_values: dict[CellIndex, str | None] = {}  # of each formula whose result is not text
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag.endswith("}row"):
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element:
                column = _parse_column_index(cell.attrib["r"]) if "r" in cell.attrib else column + 1
                if cell.get("s", "0") in percent_styles:
                    formats.percent.append((row, column))
                if len(cell) and cell[0].tag.endswith("}f") and cell.get("t") != "str":
                    stored_values[row, column] = cell.findtext("{*}v")
            element.clear()
    # XlsxWriter stores 0 for every formula, and requests recalculation on load.
    needs_recalculation = any(node.get("fullCalcOnLoad") in ("1", "true") for node in book.iterfind("{*}calcPr"))
    are_placeholders = needs_recalculation and set(stored_values.values()) == {"0"}
    formats.uncalculated = [cell for cell, value in stored_values.items() if not value or are_placeholders]
    return formats


def _read_percent_styles(archive: ZipFile) -> set[str]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {node.attrib["numFmtId"]: node.attrib["formatCode"] for node in styles.iterfind("{*}numFmts/{*}numFmt")}
    percent_ids = _BUILTIN_PERCENT_IDS | {format_id for format_id, code in codes.items() if _is_percent(code)}
    cell_styles = styles.iterfind("{*}cellXfs/{*}xf")
    return {str(index) for index, style in enumerate(cell_styles) if style.get("numFmtId") in percent_ids}


def _parse_column_index(address: str) -> int:
    """Return 0 for A7, and 26 for AA7."""
    number = 0
    for letter in address.rstrip("0123456789"):
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _read_xls(path: Path, sheet: str) -> CellFormats:
    import xlrd

    try:
        book = xlrd.open_workbook(path, formatting_info=True, logfile=io.StringIO())
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError) as error:
        raise ValueError(error) from None
    codes = {key: number_format.format_str or "" for key, number_format in book.format_map.items()}
    percent_styles = {index for index, style in enumerate(book.xf_list) if _is_percent(codes.get(style.format_key, ""))}
    worksheet = book.sheet_by_name(sheet)
    cells = product(range(worksheet.nrows), range(worksheet.ncols))
    return CellFormats(percent=[cell for cell in cells if worksheet.cell_xf_index(*cell) in percent_styles])


def _read_ods(path: Path, sheet: str) -> CellFormats:
    with ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    table = {_get_attributes(node).get("name"): node for node in content.iterfind(".//{*}table")}[sheet]
    formats, row = CellFormats(), 0
    for element in table.iterfind(".//{*}table-row"):
        rows, column = range(row, row + int(_get_attributes(element).get("number-rows-repeated", 1))), 0
        for cell in map(_get_attributes, element):
            columns = range(column, column + int(cell.get("number-columns-repeated", 1)))
            if cell.get("value-type") == "percentage":
                formats.percent += product(rows, columns)
            if "formula" in cell and "value-type" not in cell:
                formats.uncalculated.append((row, column))
            height, width = (int(cell.get(f"number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
            if (height, width) != (1, 1):
                formats.merged.append(((row, column), (row + height - 1, column + width - 1)))
            column = columns.stop
        row = rows.stop
    return formats
