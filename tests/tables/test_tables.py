import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

from geonets.data.tables import reading
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.writing import write_table
from geonets.errors import InputError
from tests.helpers import make_pile_table

TABLE = make_pile_table().assign(Qu=lambda table: (table.Qu * 10.01).round(2))
CSV_TEXT = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CSV_TEXT.split("\n", 1)


def load_file(text=None, encoding="utf-8", path="t.csv", target="Qu", **settings):
    if text is not None:
        Path(path).write_bytes(text.encode(encoding))
    return load_dataset(DataSettings(path=path, target=[target], **settings))


def assert_matches_table(dataset):
    assert dataset.x[:, :2].tolist() == TABLE[["length (m)", "su_kpa"]].to_numpy().tolist()
    assert dataset.x[:, 2].tolist() == (TABLE.soil == "silt").tolist()
    assert dataset.y[:, 0].tolist() == TABLE.Qu.tolist() and dataset.x.shape[1] == 3


@pytest.mark.parametrize(
    "text",
    [
        CSV_TEXT.replace(",", ";").replace(".", ","),
        CSV_TEXT.replace(",", "\t").replace("\n", "\r\n"),
        CSV_TEXT.replace("\n", "\r"),
        "sep=;\n" + CSV_TEXT.replace(",", ";"),
        "Load tests, 2024\nSite:,North\n\n" + CSV_TEXT + "\n,,,,\nNotes: su from vane tests, uncorrected\n",
        CSV_TEXT.replace("\n", "\n\n").replace(",", " , ").upper(),
        CSV_TEXT.replace("\n", ",,\n"),
        CSV_TEXT + "Mean,22.1,80.2,,3000\n",
        HEADER.replace(" (m)", "") + "\n-,m,,,kN\n" + BODY,
        CSV_TEXT + HEADER + "\n",
        TABLE.assign(Qu=TABLE.Qu.map("{:,.2f}".format)).to_csv(index=False),
        TABLE.assign(Qu=TABLE.Qu.map("{:_.2f}".format))
        .to_csv(index=False, sep=";")
        .replace(".", ",")
        .replace("_", "."),
        TABLE.to_csv(),
        TABLE.astype({"id": float}).to_csv(index=False, float_format="%.6E"),
        CSV_TEXT.replace("clay", "Ｃlay.", 1),
    ],
    ids=range(15),
)
def test_load_dataset_with_csv_dialects_returns_same_values(text):
    assert_matches_table(load_file(text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_load_dataset_with_other_encodings_decodes_header(encoding):
    dataset = load_file(CSV_TEXT.replace("su_kpa", "cohésion (kN/m²)"), encoding)
    assert_matches_table(dataset)
    assert "cohésion (kN/m²)" in dataset.schema.features


def test_load_dataset_with_single_unicode_minus_decodes_as_utf8():
    assert load_file(CSV_TEXT.replace(f",{TABLE.su_kpa[0]},", ",−0.132,", 1)).x[0, 1] == -0.132


def test_load_dataset_with_workbook_reads_sheet_and_reports_errors():
    TABLE.to_excel("t.xlsx", index=False, startrow=3, startcol=1)
    assert_matches_table(load_file(path="t.xlsx"))
    TABLE.assign(su_kpa=["#DIV/0!", *TABLE.su_kpa[1:]]).to_excel("t.xlsx", index=False, engine="openpyxl")
    with pytest.raises(InputError, match='row 2, column "su_kpa": "#DIV/0!"'):
        load_file(path="t.xlsx")
    book = xlwt.Workbook()
    for sheet in (book.add_sheet("a"), book.add_sheet("b")):
        for (row, column), cell in np.ndenumerate(np.vstack([TABLE.columns, TABLE.astype(object)])):
            sheet.write(row, column, cell)
    book.save("t.xls")
    assert_matches_table(load_file(path="t.xls", sheet=["b"]))
    with pytest.raises(InputError, match="sheets a, b"):
        load_file(path="t.xls")


def build_csv_with_cell(column, row, cell):
    table = TABLE.astype(object)
    table.loc[row, column] = cell
    return table.to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "settings", "pattern"),
    [
        (build_csv_with_cell("su_kpa", 12, "n/a*"), {}, r'row 14, column "su_kpa": "n/a\*" is not a number'),
        (build_csv_with_cell("su_kpa", 59, "inf"), {}, "row 61.*not a number"),
        (build_csv_with_cell("su_kpa", 3, "1_0"), {}, "not a number"),
        (build_csv_with_cell("Qu", 3, "1e200"), {}, "too large"),
        (CSV_TEXT.replace("clay", "soft, clay"), {}, "cells under 5 column names"),
        ("a;Qu\n" + "".join(f"{n % 7};1,{n:03}\n" for n in range(1, 30)), {}, '"1,001" may be 1001 or 1.001'),
        (TABLE.assign(su_kpa=TABLE.su_kpa.map("{} kPa".format)).to_csv(index=False), {}, "contain the unit"),
        (CSV_TEXT, {"features": ["su_kpa", "qu"]}, "both a target and a feature"),
        (CSV_TEXT, {"target": "Qv"}, 'Did you mean "Qu"'),
        (TABLE.head(8).to_csv(index=False), {}, "At least 20"),
        (TABLE.assign(Qu="yes").to_csv(index=False), {}, "single class"),
        (CSV_TEXT.replace("su_kpa", "soil"), {}, "two columns named"),
        (BODY, {}, "no header"),
        (HEADER, {}, "no rows"),
    ],
    ids=range(14),
)
def test_load_dataset_with_invalid_file_raises_with_reason(text, settings, pattern):
    with pytest.raises(InputError, match=pattern):
        load_file(text, **settings)


def test_load_dataset_over_size_limits_raises(monkeypatch):
    Path("big.csv").touch()
    os.truncate("big.csv", 600_000_000)
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        load_file(path="big.csv")
    with pytest.raises(InputError, match="over 500 columns"):
        load_file(",".join(f"c{n}" for n in range(501)) + "\n" + ",".join("1" * 501))
    monkeypatch.setattr(reading, "MAX_ROWS", 50)
    with pytest.raises(InputError, match="more than 50 rows"):
        load_file(CSV_TEXT)


def test_load_dataset_with_missing_values_and_duplicates_encodes_and_groups_rows():
    names = [f"P-{n}" for n in range(60)]
    table = TABLE.assign(name=names, hammer=7, Qu=["Yes", "no", "TRUE", "0"] * 15).astype(object)
    table.loc[3, "su_kpa"], table.loc[5, "Qu"] = "n/a", ""
    dataset = load_file(pd.concat([table, table.head(2)]).to_csv(index=False))
    assert dataset.schema.features == ["length (m)", "su_kpa", "soil"] and dataset.schema.classification
    assert dataset.y[:4, 0].tolist() == [1, 0, 1, 0] and 5 not in dataset.rows
    assert "1 missing" in dataset.roles["su_kpa"]
    assert dataset.groups[-2:].tolist() == dataset.groups[:2].tolist() and len(set(dataset.groups)) == 59


def test_write_table_with_formula_like_text_keeps_it_as_text():
    frame = pd.DataFrame({"=name": ["=1+1", "@x", "-3.5", "{=A1}"], "value": [1.0, np.nan, -2, 0]})
    write_table(frame, Path("out.csv"))
    assert Path("out.csv").read_text().splitlines() == ["'=name,value", "'=1+1,1.0", "'@x,", "-3.5,-2.0", "{=A1},0.0"]
    write_table(frame, Path("out.xlsx"))
    assert {cell.data_type for cell in openpyxl.load_workbook("out.xlsx").active["A"]} == {"s"}
