"""Headers of several rows, the matching of names, sheets and encodings."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.names import find_column, find_quantity
from geonets.data.tables.reading import FileSettings, read_table, wrap_frame
from geonets.errors import InputError
from tests.helpers import make_pile_table

PILES = make_pile_table()[["soil", "length (m)", "su_kpa", "Qu"]]
BODY = PILES.to_csv(index=False, header=False)
BIBLIOGRAPHY = pd.DataFrame({"Title": ["First", "Second", "Third"], "Year": [1990, 1991, 1992]})


def load_file(path, target="Qu", **settings):
    return load_dataset(DataSettings(path=path, target=[target], **settings))


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("Soil,Pile,,Result\n,L,su,Qu\n", ["Soil", "L", "su", "Qu"]),
        ("Soil,Pile,,Qu\n,L,su,\n,m,kPa,kN\n", ["Soil", "L (m)", "su (kPa)", "Qu (kN)"]),
        ("Soil,Pile,,Qu\n,L,su,(kN)\n", ["Soil", "L", "su", "Qu (kN)"]),
        (",,,Qu\nSoil,L,su\n", ["Soil", "L", "su", "Qu"]),
        ("Pile,,Ground,\nKind,x,x,Qu\n", ["Kind", "Pile x", "Ground x", "Qu"]),
        ("Soil,Pile,Pile,Qu\nSoil,L,su,Qu\n", ["Soil", "L", "su", "Qu"]),
        ("Soil,Top,Toe,\n,Bars,Bars,Test\n,fy,fy,Qu\n", ["Soil", "Top fy", "Toe fy", "Qu"]),
        ("Load tests\n,L,su,Qu\n", ["Unnamed: 0", "L", "su", "Qu"]),
        ("Site:,North\n,L,su,Qu\n", ["Unnamed: 0", "L", "su", "Qu"]),
    ],
    ids=range(9),
)
def test_read_table_with_header_of_several_rows_joins_names(header, expected):
    Path("t.csv").write_text(header + BODY)
    cells = read_table(Path("t.csv")).cells
    assert list(cells) == expected and len(cells) == 60


@pytest.mark.filterwarnings("error")  # calamine warns if `load_merged_cells` is omitted
@pytest.mark.parametrize("header_row", [None, 2])
def test_read_table_with_merged_headings_joins_repeated_names(header_row):
    book = openpyxl.Workbook()
    for row in [["Soil", "Bars", "Ties"], [None, "fy (MPa)", "fy (MPa)", "Qu"], *PILES.to_numpy().tolist()]:
        book.active.append(row)
    book.active.merge_cells("C1:D1")
    book.create_sheet("empty")
    book.save("t.xlsx")
    table = read_table(Path("t.xlsx"), FileSettings(header_row=header_row))
    assert list(table.cells) == ["Soil", "Bars fy (MPa)", "Ties fy (MPa)", "Qu"]
    assert table.get_numbers("Ties fy (MPa)").tolist() == PILES.su_kpa.tolist()


def test_wrap_frame_with_multiindex_joins_names():
    Path("t.csv").write_text("Soil,Bars,Ties,\n,fy,fy,Qu\n" + BODY)
    assert list(wrap_frame(pd.read_csv("t.csv", header=[0, 1])).cells) == ["Soil", "Bars fy", "Ties fy", "Qu"]


@pytest.mark.parametrize(
    ("name", "columns", "expected"),
    [
        ("D", ["d (mm)", "D (mm)"], "D (mm)"),
        ("d", ["D", "d_mm"], "d_mm"),
        ("Fy", ["fy [MPa]", "Fy [MPa]"], "Fy [MPa]"),
        ("FC", ["fc (MPa)"], "fc (MPa)"),
        ("Pmax", ["Pmax_kN", "Pmax_pred"], "Pmax_kN"),
        ("pmax", ["Pmax, kN"], "Pmax, kN"),
        ("Mu", ["Mu_kNm"], "Mu_kNm"),
        ("unit weight", ["unit_weight_kn_m3"], "unit_weight_kn_m3"),
        ("Pmax", ["Pmax_kN", "Pmax"], "Pmax"),
        ("Pmax", ["Pmax_pred"], None),
        ("Pmax_kip", ["Pmax_kN"], None),
    ],
)
def test_find_column_prefers_exact_case_and_ignores_unit_suffix(name, columns, expected):
    assert find_column(name, columns) == expected


def test_find_quantity_prefers_exact_case_to_same_unit():
    assert find_quantity("D (mm)", ["d (mm)", "D (in)"]) == "D (in)"
    assert find_quantity("sigma", ["sigma_n"]) is None
    with pytest.raises(InputError, match="could be the column"):
        find_column("Pmax", ["Pmax_kN", "Pmax_kip"])


def write_sheets(**frame_by_sheet):
    with pd.ExcelWriter("t.xlsx") as book:
        for sheet, frame in frame_by_sheet.items():
            frame.to_excel(book, sheet_name=sheet, index=False)


def test_read_table_with_several_sheets_selects_by_expected_columns():
    write_sheets(refs=BIBLIOGRAPHY, key=pd.DataFrame({"name": list(PILES), "meaning": "text"}), tests=PILES)
    assert read_table(Path("t.xlsx"), expected_columns=["qu"]).get_numbers("Qu").tolist() == PILES.Qu.tolist()
    with pytest.raises(InputError, match=r"refs, key, tests. Name one, as in data.sheet=\[refs\]"):
        read_table(Path("t.xlsx"), expected_columns=["Qv"])


def test_read_table_with_ambiguous_sheets_suggests_those_with_same_columns():
    frame = PILES.set_axis(["soil", "D", "d", "Qu"], axis=1)
    write_sheets(refs=BIBLIOGRAPHY, a=frame[:30], b=PILES, c=frame[30:].iloc[:, ::-1])
    with pytest.raises(InputError, match=r"sheets a, b, c\..*data.sheet=\[a,c\]"):
        read_table(Path("t.xlsx"), expected_columns=["Qu"])
    assert load_file("t.xlsx", sheet=["a", "c"]).x[:, 1:].tolist() == frame[["D", "d"]].to_numpy().tolist()


@pytest.mark.parametrize(
    ("encoding", "target"),
    [("gbk", "τ"), ("cp1251", "Нагрузка"), ("shift_jis", "支持力、"), ("cp1250", "Nośność"), ("utf-16-le", "Qu")],
)
def test_load_dataset_with_other_encoding_requires_setting(encoding, target):
    PILES.rename(columns={"Qu": target}).to_csv("t.csv", index=False, encoding=encoding)
    with pytest.raises(InputError, match=r"data\.encoding="):
        load_file("t.csv", target)
    dataset = load_file("t.csv", target, encoding=encoding)
    assert dataset.schema.targets == [target] and not dataset.check_messages


def test_load_dataset_with_assumed_encoding_reports_sample():
    PILES.replace("clay", "глина").to_csv("t.csv", index=False, encoding="cp1251")
    (message,) = load_file("t.csv").check_messages
    assert '"ãëèíà"' in message and "data.encoding=" in message
    for encoding in ("utf-8", "base64", "nonsense"):
        with pytest.raises(InputError, match=r"data\.encoding="):
            load_file("t.csv", encoding=encoding)


def test_read_table_with_encoding_skips_byte_order_mark_and_rejects_workbook():
    PILES.to_csv("t.csv", index=False, encoding="utf-8-sig")
    assert list(read_table(Path("t.csv"), FileSettings(encoding="utf-8")).cells) == list(PILES)
    with pytest.raises(InputError, match="applies to text files"):
        read_table(Path("t.xlsx"), FileSettings(encoding="gbk"))
