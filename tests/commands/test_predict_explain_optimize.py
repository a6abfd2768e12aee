import shutil
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from geonets import load
from geonets.data.tables import reading
from geonets.runs.saved_run import SavedRun
from tests.helpers import PILES, QUICK


@pytest.fixture
def run_argument(run_cli, piles):
    """Train a linear model on `piles` and return the `run=` argument that selects it."""
    run_cli("train", *PILES, "model=linear", "report=false", "out=run")
    return "run=run"


def test_predict_with_header_variants_matches_inputs_and_copies_extra_columns(
    run_cli, run_argument, piles, monkeypatch
):
    monkeypatch.setattr(reading, "_CHUNK_CELL_COUNT", 70)
    header_variants = {"su_kpa": "SU (kPa)", "length (m)": "Length [M]"}
    inputs = piles.assign(note="=cmd", id="007").rename(columns=header_variants)
    inputs.iloc[:, ::-1].to_csv("new.csv", index=False, sep=";", decimal=",")
    run_cli("predict", run_argument, "input=new.csv")
    predictions = pd.read_csv("new_predictions.csv", dtype={"id": str})
    assert predictions.Qu_pred.tolist() == approx(pd.read_csv("run/predictions.csv").Qu_pred.tolist())
    assert list(predictions)[-4:] == ["Qu_pred", "Qu_low", "Qu_high", "outside_range"]
    assert set(predictions.note) == {"'=cmd"} and set(predictions.id) == {"007"}
    run_cli("predict", run_argument, "input=new.csv")
    assert Path("new_predictions_2.csv").is_file()


def test_predict_with_invalid_input_reports_error_and_preserves_files(
    run_cli, run_cli_expecting_error, run_argument, piles
):
    command = ["predict", run_argument]
    assert "is the input" in run_cli_expecting_error(*command, "input=piles.csv", "output=./piles.csv")
    assert 'no column "soil"' in run_cli_expecting_error(*command, "row.length=20", "row.su_kpa=50")
    Path("existing.csv").write_text("original")
    piles.assign(su_kpa=[*piles.su_kpa[:-1], "high"]).to_csv("invalid.csv", index=False)
    assert "row 61" in run_cli_expecting_error(*command, "input=invalid.csv", "output=existing.csv", "overwrite=true")
    assert Path("existing.csv").read_text() == "original"
    assert "outside_range: su_kpa" in run_cli(*command, "row.length=20", "row.su_kpa=5000", "row.soil=CLAY")


def test_predict_with_ductility_above_limit_sets_outside_range(run_cli):
    run_cli("train", "experiment=ductility", *QUICK, "out=run")
    rows = pd.DataFrame({"period_s": 0.5, "cy": [0.3, 0.12], "intensity_g": [0.15, 1.5]})
    assert load("run").predict(rows).outside_range.tolist() == ["", "ductility_mean above 10"]


def test_explain_with_linear_model_writes_shapley_values_per_input_column(
    run_cli, run_cli_expecting_error, run_argument, piles
):
    run_cli("explain", run_argument, "input=piles.csv")
    attributions = pd.read_csv("run/explain/attributions.csv")
    background = pd.read_csv("run/explain/background.csv")
    model, row = load("run"), piles.iloc[0]
    # The Shapley value is an input's mean marginal contribution over the 6 permutations of the 3 inputs.
    contributions = []
    for permutation in permutations(background):
        coalitions = [list(permutation[:size]) for size in range(4)]
        coalition_means = [model.predict(background.assign(**row[names])).Qu_pred.mean() for names in coalitions]
        contributions.append(dict(zip(permutation, np.diff(coalition_means), strict=True)))
    expected = pd.DataFrame(contributions).mean().to_dict()
    assert attributions.loc[0, list(background)].to_dict() == approx(expected, rel=1e-4)
    assert attributions.base_value[0] == approx(coalition_means[0])
    assert pd.read_csv("run/explain/importance.csv").input[0] == "length (m)"
    figure_names = {path.stem for path in Path("run/explain/figures").iterdir()}
    assert figure_names == {"beeswarm", "dependence_qu", "waterfall_qu"}
    assert "need a network" in run_cli_expecting_error("explain", run_argument, "method=integrated_gradients")


def test_optimize_with_constraints_satisfies_bounds_and_reaches_goal(run_cli, run_cli_expecting_error, run_argument):
    run_cli("optimize", run_argument, "goal=max", "fixed.soil=clay", "bounds.length=[10,25]", "out=a")
    optimum = pd.read_csv("a/optimum.csv").iloc[0]
    max_strength = load("run").domain.ranges[1, 1]
    assert (optimum.soil, optimum["length (m)"], optimum.su_kpa) == ("clay", approx(25), approx(max_strength))
    assert optimum.Qu_low < optimum.Qu_pred < optimum.Qu_high and Path("a/what_if.svg").is_file()
    run_cli("optimize", run_argument, "goal=300", "out=b")
    assert pd.read_csv("b/optimum.csv").Qu_pred[0] == approx(300, rel=1e-3)
    assert "training rows only from" in run_cli_expecting_error("optimize", run_argument, "fixed.su_kpa=9000")


def test_predict_with_moved_run_directory_returns_same_predictions(run_argument, piles):
    expected = load("run").predict(piles)
    Path("piles.csv").unlink()
    moved_directory = shutil.move("run", "moved")
    pd.testing.assert_frame_equal(load(moved_directory).predict(piles), expected)


def test_explain_flags_rows_outside_domain_in_every_output(run_cli, run_argument, piles, monkeypatch):
    monkeypatch.setattr("geonets.report.canvas.render_figure", lambda *_: b"<svg/>")
    rows = piles.head(3).assign(su_kpa=[piles.su_kpa[0], 5000, piles.su_kpa[2]])
    rows.to_csv("rows.csv", index=False)
    expected = "Outside the applicability domain: 1 of 3 rows."
    assert expected in run_cli("explain", run_argument, "input=rows.csv", "out=why")
    assert expected in Path("why/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("why/attributions.csv").outside_range.fillna("").tolist() == ["", "su_kpa", ""]
    explanation = SavedRun.open("run").explain(rows, waterfall=1)
    assert expected in repr(explanation) and "row 1 (su_kpa)" in explanation._repr_html_()
    assert explanation.figures["waterfall_qu"].get_supxlabel() == "Outside the applicability domain: su_kpa."
    assert SavedRun.open("run").explain(piles.head(2)).warnings == []


def test_explain_and_optimize_repeat_verdict_of_no_use(run_cli, piles, short_training):
    piles.assign(Qu=np.random.default_rng(1).uniform(100, 200, len(piles))).to_csv("piles.csv", index=False)
    run_cli("train", *PILES, "model=linear", "report=false", "out=run")
    run = SavedRun.open("run")
    explanation, optimum = run.explain(), run.optimize()
    page = (explanation.folder / "report.html").read_text(encoding="utf-8")
    for text in (page, repr(explanation), repr(optimum), optimum.figure.get_supxlabel()):
        assert "of no use" in text
    assert run_cli("explain", "run=run").count("of no use") == 1
