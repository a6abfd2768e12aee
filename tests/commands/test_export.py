import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pytest import approx

import geonets as package
from tests.helpers import find_executable, make_pile_table, make_wall_table

SPECIAL_NAME = '=1+1 & "σ′v" %_#{x} 土'


def make_piles(rows=80, seed=0):
    table = make_pile_table(rows, seed).drop(columns="id").rename(columns={"su_kpa": SPECIAL_NAME})
    return table.assign(soil=table.soil.map({"clay": "=A1", "silt": "silt*"}))


def make_prediction_rows():
    """Return rows with an out-of-range value, a missing value, an upper-case level and an unknown level."""
    new = make_piles(12, 1).drop(columns="Qu")
    new.loc[0, "length (m)"], new.loc[1, SPECIAL_NAME] = 900, np.nan
    new.loc[2, "soil"], new.loc[3, "soil"] = "SILT*", "peat"
    return new


def make_related_piles(row_count, seed):
    """Return piles with a ratio column, ordered stresses, correlated inputs, and noise that follows the diameter."""
    rng = np.random.default_rng(seed)
    length, diameter, stress = rng.uniform([8, 0.3, 50], [30, 1, 300], (row_count, 3)).T
    table = pd.DataFrame({"L_m": length, "D_m": diameter, "L/D": length / diameter, "total_kpa": stress})
    table["effective_kpa"] = stress * rng.uniform(0.4, 1, row_count)
    table["blows"] = 2 * length + rng.normal(0, 2, row_count)
    return table.assign(Qu=100 * length * diameter * rng.lognormal(0, 0.3 * diameter**2))


def make_inconsistent_piles():
    rows = make_related_piles(12, 1).drop(columns="Qu")
    rows.loc[0, ["L_m", "D_m", "L/D"]] = 20, 0.5, 12
    rows.loc[1, ["total_kpa", "effective_kpa"]] = 100, 150
    rows.loc[2, ["L_m", "D_m", "L/D", "blows"]] = 10, 0.5, 20, 55
    return rows


def recalculate_workbooks(cases):
    """Enter the rows of `cases` (file name to frame) in each workbook, and return LibreOffice's results."""
    for name, rows in cases.items():
        book = openpyxl.load_workbook(name)
        for number, row in enumerate(rows.itertuples(index=False), 2):
            for column, value in enumerate(row, 1):
                cell = book.worksheets[0].cell(number, column, None if pd.isna(value) else value)
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
        book.save(name)
    profile = f"-env:UserInstallation={Path('profile').resolve().as_uri()}"
    command = [find_executable("soffice"), profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", *cases]
    subprocess.run(command, check=True, capture_output=True)
    return [pd.read_excel(Path("done", name), nrows=len(rows), engine="calamine") for name, rows in cases.items()]


def compiles_cleanly(name):
    process = subprocess.run(
        [find_executable("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", name], capture_output=True
    )
    return process.returncode == 0 and b"Overfull" not in process.stdout


@pytest.fixture
def small_export_limits(monkeypatch):
    monkeypatch.setattr("geonets.exporting.workbook.ROW_COUNT", 15)
    monkeypatch.setattr("geonets.exporting.distilling._STEP_COUNT", 400)
    monkeypatch.setattr("geonets.exporting.distilling._EXAMPLE_COUNT", 2000)
    monkeypatch.setattr("geonets.exporting.closed_form.HIDDEN_WIDTHS", (12,))


def test_recalculated_workbook_matches_model_predictions(small_export_limits):
    single = {"members": 1, "frequencies": 0, "steps": 30, "hidden": [5, 3]}
    walls, binary_table = make_wall_table(), make_piles().assign(Qu=lambda table: np.where(table.Qu > 250, "yes", "no"))
    jobs = {
        "linear": ({"data": make_piles(), "target": "Qu", "model": "linear"}, make_prediction_rows()),
        "network": ({"data": make_piles(), "target": "Qu", **single}, make_prediction_rows()),
        "two": ({"data": binary_table, "target": "Qu", "model": "linear"}, make_prediction_rows()),
        "three": ({"data": walls, "target": "mode", "model": "linear"}, make_wall_table(12, 1).drop(columns="mode")),
        "distilled": ({"data": make_piles(), "target": "Qu", "model": "gp"}, make_piles(12, 1).drop(columns="Qu")),
        "related": ({"data": make_related_piles(200, 0), "target": "Qu", "model": "linear"}, make_inconsistent_piles()),
        "grid": ({"experiment": "drift", "steps": 200}, pd.DataFrame({"period_s": [0.9, 1.05], "intensity_g": 0.6})),
    }
    expected = {}
    for name, (settings, rows) in jobs.items():
        run = package.train(**settings, report=False)
        run.export(f"{name}.xlsx", most_rise=10)
        expected[name] = run.predict(rows)
    cases = {f"{name}.xlsx": rows for name, (_, rows) in jobs.items()}
    sheets = dict(zip(jobs, recalculate_workbooks(cases), strict=True))
    for name in ("linear", "network"):
        sheet, predicted = sheets[name], expected[name]
        assert list(sheet)[:4] == ["length (m)", SPECIAL_NAME, "soil", "Qu_pred"]
        assert sheet.Qu_pred.to_numpy() == approx(predicted.Qu_pred.to_numpy(), rel=1e-9)
        assert sheet[["Qu_low", "Qu_high"]].to_numpy() == approx(predicted[["Qu_low", "Qu_high"]].to_numpy(), rel=1e-9)
        assert sheet.outside_range.fillna("")[:4].str[:4].tolist() == ["leng", SPECIAL_NAME[:4], "", "soil"]
    for name, columns in {"two": ["Qu_pred", "Qu_low", "Qu_high"], "three": ["mode_pred", "mode_set"]}.items():
        assert sheets[name][columns].to_numpy().tolist() == expected[name][columns].to_numpy().tolist()
        probabilities = expected[name].filter(like="_prob")
        assert sheets[name][list(probabilities)].to_numpy() == approx(probabilities.to_numpy(), abs=1e-9)
    sheet, predicted = sheets["related"], expected["related"]
    assert sheet.outside_range.fillna("").tolist() == predicted.outside_range.tolist()
    assert all(predicted.outside_range.str.contains(text).any() for text in ("does not follow", "above", "unusual"))
    assert sheet.Qu_high.to_numpy() == approx(predicted.Qu_high.to_numpy(), rel=1e-9)
    sheet_width, width = (
        np.log(frames["grid"].drift_mean_high / frames["grid"].drift_mean_low) for frames in (sheets, expected)
    )
    assert width[1] > 1.5 * width[0] and (sheet_width >= 0.98 * width).all()
    assert sheets["distilled"].Qu_pred.to_numpy() == approx(expected["distilled"].Qu_pred.to_numpy(), rel=0.08)
    cells = {
        cell
        for sheet in pd.read_excel("distilled.xlsx", None, header=None, engine="calamine").values()
        for cell in sheet.to_numpy().flat
    }
    assert any("for the original" in str(cell) for cell in cells) and not cells & set(make_piles().Qu)


def test_latex_export_compiles_and_its_coefficients_reproduce_the_prediction(run_cli):
    run = package.train(data=make_piles(), target="Qu", model="linear", report=False, out="run")
    assert "exactly" in run_cli("export", "run=run", "output=linear.tex")
    package.train(
        data=make_wall_table(), target="mode", members=1, frequencies=0, steps=4, hidden=[40, 3], report=False
    ).export("net.tex")
    package.compare(data=make_piles(), target="Qu", models=["linear", "knn"], repeats=1, report=False, out="compared")
    inputs = r"\input{linear}\input{net}\input{compared/leaderboard}"
    Path("paper.tex").write_text(rf"\documentclass{{article}}\textwidth16cm\begin{{document}}{inputs}\end{{document}}")
    assert (
        compiles_cleanly("net.tex") and compiles_cleanly("compared/leaderboard.tex") and compiles_cleanly("paper.tex")
    )

    lines = [line.split(" & ") for line in Path("linear.tex").read_text().splitlines() if " & $" in line]
    numbers = [[float(cell.strip("$\\ ")) for cell in line[-2:] if cell.strip("$\\ -")[:1].isdigit()] for line in lines]
    scaling = np.array([row for row in numbers if len(row) == 2])
    weights = np.ravel([row for row in numbers if len(row) == 1])
    z = (np.array([np.log(20), np.log(60), 1, 0]) - scaling[:, 0]) / scaling[:, 1]
    scale = run.model.pipeline.predictor.target_scale
    recomputed = np.exp(scale.spread * (weights[0] + weights[1:] @ z) + scale.centre)
    assert recomputed == approx(
        run.predict(pd.DataFrame({"length (m)": [20], SPECIAL_NAME: 60, "soil": "=A1"})).Qu_pred, rel=1e-4
    )


def test_onnx_export_matches_predictions_on_raw_columns(import_peer):
    run = package.train(data=make_piles(), target="Qu", steps=20, members=10, waves=64, report=False)
    assert run.model.network.blend_weight > 0
    session = import_peer("onnxruntime").InferenceSession(str(run.export("net.onnx")))
    rows = make_prediction_rows()
    raw = rows.assign(soil=rows.soil.str.lower().map({"=a1": 0, "silt*": 1})).to_numpy(float)
    assert session.run(["Qu_pred"], {"inputs": raw})[0][:, 0] == approx(run.predict(rows).Qu_pred.to_numpy(), rel=1e-6)
    assert b".py" not in Path("net.onnx").read_bytes()


def test_export_rejects_inaccurate_distillation_invalid_format_and_existing_file(
    small_export_limits, run_cli, run_cli_expecting_error
):
    x = np.random.default_rng(0).uniform(0, 1, (400, 2)).round(3)
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": np.sin(25 * x[:, 0]) * np.sin(9 * x[:, 1])})
    package.train(data=table, target="y", model="knn", report=False, out="run")
    assert "cannot approximate knn" in run_cli_expecting_error("export", "run=run", "output=a.xlsx")
    assert "Only a network" in run_cli_expecting_error("export", "run=run", "output=a.onnx") and not list(
        Path().glob("*a.*")
    )
    assert ".xlsx, .tex or .onnx" in run_cli_expecting_error("export", "run=run", "output=a.csv")
    Path("mine.tex").write_text("mine")
    assert "overwrite=true" in run_cli_expecting_error("export", "run=run", "output=mine.tex")
