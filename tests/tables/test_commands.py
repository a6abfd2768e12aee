"""The table settings and conventions, through `train`, `predict` and `explain`."""

import numpy as np
import pandas as pd

import geonets
from geonets.runs.config import load_config
from geonets.runs.recording import read_dataset
from tests.helpers import make_pile_table

PILES = make_pile_table().drop(columns="id").set_axis(["D (mm)", "d (mm)", "土", "Qu_kN"], axis=1)
PILES = PILES.replace({"clay": "粘土", "silt": "N/A"})


def test_commands_with_sheets_encoding_and_letter_case_predict_the_same(run_cli, run_cli_expecting_error, monkeypatch):
    monkeypatch.setattr("geonets.report.canvas.render_figure", lambda *_: b"<svg/>")
    with pd.ExcelWriter("t.xlsx") as book:
        pd.DataFrame({"Title": ["a", "b"], "Year": [1990, 1991]}).to_excel(book, sheet_name="refs", index=False)
        PILES.to_excel(book, sheet_name="tests", index=False)
    run_cli("train", "data.path=t.xlsx", "data.target=Qu", "model=linear", "report=false", "out=run")
    expected = geonets.load("run").predict(PILES).Qu_kN_pred
    row = PILES.iloc[0]
    PILES.to_csv("gbk.csv", index=False, encoding="gbk")
    PILES[:1].drop(columns="d (mm)").to_csv("partial.csv", index=False)
    assert "data.encoding=" in run_cli_expecting_error("predict", "run=run", "input=gbk.csv")
    for arguments, row_count in (
        (["input=t.xlsx"], 60),
        (["input=gbk.csv", "encoding=gbk"], 60),
        (["input=gbk.csv", "data.encoding=gbk"], 60),
        (["input=partial.csv", f"row.d={row['d (mm)']}"], 1),
    ):
        run_cli("predict", "run=run", *arguments, "output=p.csv", "overwrite=true")
        np.testing.assert_allclose(pd.read_csv("p.csv").Qu_kN_pred, expected[:row_count], rtol=1e-5)
    PILES[:3].to_csv("gbk.csv", index=False, encoding="gbk")
    run_cli("explain", "run=run", "input=gbk.csv", "encoding=gbk", "background=5", "out=explained")
    assert pd.read_csv("explained/inputs.csv", keep_default_na=False)["土"].tolist() == PILES["土"][:3].tolist()


def test_train_with_category_dtype_records_categories_in_config():
    frame = PILES.assign(k=pd.Categorical(np.arange(60) % 3))
    geonets.train(data=frame, target="Qu", model="linear", report=False, out="run")
    assert read_dataset(load_config(["experiment=run/config.yaml"])).schema.categories["k"] == ["0", "1", "2"]
