from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.reading import read_table
from geonets.errors import InputError
from tests.helpers import make_pile_table

TABLE = make_pile_table()[["length (m)", "su_kpa", "Qu"]].set_axis(["L", "su", "Qu"], axis=1)
BODY = TABLE.to_csv(index=False, header=False, lineterminator="\n")
DESCRIPTIONS = "Embedded length of the pile,Mean strength along the shaft,Load at failure in the test\n"


def load_file(text=None, path="t.csv", **settings):
    if text is not None:
        Path(path).write_text(text, encoding="utf-8")
    return load_dataset(DataSettings(path=path, target=["Qu"], **settings))


def assert_matches_table(dataset):
    assert np.hstack([dataset.x, dataset.y]).tolist() == TABLE.to_numpy().tolist()
    assert [name.split()[0] for name in dataset.schema.features] == ["L", "su"]


@pytest.mark.parametrize(
    "header_rows",
    [
        "1,2,3\nL,su,Qu\n",
        "L,su,Qu\n1,2,3\n",
        "L,su,Qu\n(1),(2),(3)\n",
        f"{DESCRIPTIONS}L,su,Qu\n",
        f"L,su,Qu\nm,kPa,kN\n{DESCRIPTIONS}",
        f"L,su,Qu\n{DESCRIPTIONS}m,kPa,kN\n",
        "Project:,Harbour,\nYear:,2019,\nPile,,Result\nL,su,Qu\n",
    ],
    ids=range(7),
)
def test_load_dataset_with_extra_rows_around_header_skips_them(header_rows):
    assert_matches_table(load_file(header_rows + BODY))


def test_read_table_with_first_row_1_2_3_keeps_it_as_data():
    Path("t.csv").write_text("a,b,c\n1,2,3\n4,5,6\n")
    assert read_table(Path("t.csv")).get_numbers("c").tolist() == [3, 6]


def test_load_dataset_with_undetected_layout_raises_and_names_setting():
    numeric_header = "Made up\n0.5,1.0,Qu\n" + BODY
    with pytest.raises(InputError, match=r"data\.header_row="):
        load_file(numeric_header)
    assert load_file(numeric_header, header_row=2).schema.features == ["0.5", "1.0"]
    tilde_separated = ("L,su,Qu\n" + BODY).replace(",", "~")
    with pytest.raises(InputError, match=r"data\.separator="):
        load_file(tilde_separated)
    assert_matches_table(load_file(tilde_separated, separator="~"))
    assert_matches_table(load_file(tilde_separated.replace("~", "\t"), separator="tab"))


@pytest.mark.parametrize("text", ["Ames; Bell", "a;b;c", "x|y"])
def test_load_dataset_with_separator_inside_text_detects_comma(text):
    assert_matches_table(load_file(TABLE.assign(**{"by;for": text}).to_csv(index=False)))


def test_load_dataset_with_invalid_columns_raises_only_if_used():
    invalid_column = TABLE.su.astype(object).mask(TABLE.L > 9, "x")
    frame = pd.concat([TABLE, TABLE.L.rename("bar"), invalid_column.rename("bar")], axis=1)
    assert_matches_table(load_file(frame.to_csv(index=False), features=["L", "su"]))
    assert_matches_table(load_file(exclude=["bar"]))
    with pytest.raises(InputError, match='two columns named "bar"'):
        load_file(features=["L", "bar"])


def test_load_dataset_with_several_sheets_concatenates_matching_columns():
    with pd.ExcelWriter("t.xlsx") as book:
        TABLE[:25].to_excel(book, sheet_name="a", index=False)
        TABLE[25:].iloc[:, ::-1].rename(columns={"su": "SU"}).to_excel(book, sheet_name="b", index=False, startrow=2)
        TABLE.assign(su=-999.0 * (TABLE.index == 1) + TABLE.su * (TABLE.index != 1)).to_excel(book, sheet_name="c")
        TABLE.rename(columns={"L": "L (ft)"}).to_excel(book, sheet_name="d", index=False)
    assert_matches_table(load_file(path="t.xlsx", sheet=["a", "b"]))
    for sheets, pattern in ((None, r"data\.sheet="), (["a", "c"], 'row 3 of sheet "c"'), (["a", "d"], r"L \(ft\)")):
        with pytest.raises(InputError, match=pattern):
            load_file(path="t.xlsx", sheet=sheets)


def write_xlsx(path):
    book = openpyxl.Workbook()
    for row in (["su", "fines", "label"], [40, 0.35, 7], [None, 0.07, 8]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    for address, code in {"B2": "0%", "B3": "0.0%;[Red]-0.0%", "C2": '0"%"', "C3": r"0\%"}.items():
        book.active[address].number_format = code
    book.save(path)


def write_xls(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for column, name in enumerate(["su", "fines", "label"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, 40)
    for row, (fines, label) in enumerate([(0.35, 7), (0.07, 8)], 1):
        sheet.write(row, 1, fines, xlwt.easyxf(num_format_str="0.0%"))
        sheet.write(row, 2, label)
    book.save(path)


def write_ods(path):
    def format_cell(value, value_type="float", attributes=""):
        return f'<table:table-cell office:value-type="{value_type}" office:value="{value}" {attributes}/>'

    header = "".join(
        f'<table:table-cell office:value-type="string"><text:p>{name}</text:p></table:table-cell>'
        for name in ("su", "fines", "label")
    )
    rows = [
        header,
        format_cell(40, attributes='table:number-rows-spanned="2"') + format_cell(0.35, "percentage") + format_cell(7),
        "<table:covered-table-cell/>" + format_cell(0.07, "percentage") + format_cell(8),
    ]
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {namespaces}><office:body><office:spreadsheet><table:table table:name="a">{body}'
            "</table:table></office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize(("write", "name"), [(write_xlsx, "t.xlsx"), (write_xls, "t.xls"), (write_ods, "t.ods")])
def test_read_table_with_merged_and_percent_cells_returns_displayed_values(write, name):
    write(name)
    table = read_table(Path(name))
    assert [table.get_numbers(column).tolist() for column in table.cells] == [[40, 40], [35, 7], [7, 8]]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_load_dataset_with_uncalculated_formulas_raises_unless_excluded(engine):
    TABLE.assign(area=[f"=A{row}*2" for row in range(2, 62)]).to_excel("t.xlsx", index=False, engine=engine)
    with pytest.raises(InputError, match=r'rows 2, 3, .*"area": a formula has no stored value.*data.exclude=\[area\]'):
        load_file(path="t.xlsx")
    assert_matches_table(load_file(path="t.xlsx", exclude=["area"]))


def test_read_table_with_calculated_formulas_returns_stored_values():
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b"])
        for row, value in enumerate([0, 6], 1):
            sheet.write(row, 0, row)
            sheet.write_formula(row, 1, f"=6*(A{row + 1}-1)", None, value)
    assert read_table(Path("t.xlsx")).get_numbers("b").tolist() == [0, 6]
