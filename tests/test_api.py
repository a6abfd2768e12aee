import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from pytest import approx

import geonets
from geonets.errors import InputError
from geonets.models.metrics import compute_regression_scores
from geonets.report import canvas, figures
from tests.helpers import PILES, make_pile_table, read_metrics

ROOT = Path(__file__).parents[1]


def test_train_with_dataframe_matches_cli_and_is_reproducible(piles, run_cli):
    run_cli("train", *PILES, "model=knn", "model.n_neighbors=3", "data.test_fraction=0.3", "report=false", "out=file")
    run = geonets.train(data=piles, target="Qu", model="knn", n_neighbors=np.int64(3), test_fraction=0.3, report=False)
    assert run.metrics == read_metrics("file")
    assert run.scores.loc[("test", "Qu"), "r2"] == run.metrics["test"]["Qu"]["r2"]
    assert "changed" not in run_cli("train", f"experiment={run.folder}/config.yaml", "out=rerun")
    assert read_metrics("rerun") == run.metrics
    assert len(repr(run)) < 300 and len(repr(run.model)) < 100
    unpickled_run = pickle.loads(pickle.dumps(run))  # as when a worker process returns `run`
    assert unpickled_run.predict(piles).equals(run.predict(piles))


@pytest.mark.parametrize(
    ("overrides", "error_pattern"),
    [
        ({"data": make_pile_table().assign(twice=lambda table: 2 * table.Qu)}, "twice"),
        (
            {"data": make_pile_table().replace({"su_kpa": {make_pile_table().su_kpa[3]: -9999}})},
            'row 3, column "su_kpa"',
        ),
        ({"data": np.ones((30, 3))}, "data must be a DataFrame"),
        ({"gruop": "soil"}, '"group"'),
        ({"hiden": [3]}, '"hidden"'),
        ({"loss": torch.nn.L1Loss()}, "functools.partial"),
    ],
)
def test_train_with_invalid_argument_raises_input_error_and_creates_no_run(overrides, error_pattern):
    with pytest.raises(InputError, match=error_pattern):
        geonets.train(**{"data": make_pile_table(), "target": "Qu"} | overrides)
    assert not list(Path().glob("checkpoints/*/*"))


def test_tune_returns_loadable_run_and_train_serializes_partial_loss(piles):
    study_run = geonets.tune(data=piles, target="Qu", model="linear", trials=3, folds=2, report=False)
    assert len(study_run.trials) == 3 and {"history", "predicted"} <= set(study_run.figures)
    assert study_run.predict(piles).equals(geonets.load(study_run.folder).predict(piles))
    run = geonets.train(data=piles, target="Qu", loss=partial(torch.nn.HuberLoss, delta=0.2), steps=4, report=False)
    assert run.model.recipe["settings"]["loss"] == {"_target_": "torch.nn.modules.loss.HuberLoss", "delta": 0.2}


def test_train_with_best_config_from_compare_uses_all_rows(piles, run_cli):
    overrides = ["models=[knn,linear]", "recipes.linear.alpha=0.5"]
    stdout = run_cli("compare", *PILES, *overrides, "report=false", "out=compared")
    assert "geonets train experiment=compared/best.yaml" in stdout
    run_cli("train", "experiment=compared/best.yaml", "out=final")
    recipe = geonets.load("final").recipe
    assert (recipe["name"], recipe["settings"]) == ("linear", {"alpha": 0.5})
    assert len(pd.read_csv("final/training_rows.csv")) == len(piles)


def test_report_for_power_law_starts_with_verdict_and_lists_exponents(piles, short_training):
    run = geonets.train(data=piles.rename(columns={"soil": "<b>"}), target="Qu", model="linear", log_inputs=True)
    html = (run.folder / "report.html").read_text(encoding="utf-8")
    headings = ("Verdict", "Model interpretation", "Data and assumptions")
    heading_offsets = [html.index(f"<h2>{heading}") for heading in headings]
    assert heading_offsets == sorted(heading_offsets)
    assert "p95_error" not in html and "<b>" not in html + run._repr_html_()
    tables = [content for block_type, content in run.page.blocks if block_type == "table"]
    (coefficient_table,) = [table for table in tables if table[0][0][0] == "Term"]
    coefficients = {row[0][0]: float(row[1][0]) for row in coefficient_table[1]}
    assert (coefficients["ln(length (m))"], coefficients["ln(su_kpa)"]) == approx((1, 0.6), abs=0.03)


def test_plot_residuals_with_many_points_includes_outlier_and_renders_at_column_width():
    actual = np.linspace(1, 2, 5000)
    predicted = actual - 4.5 * (np.arange(5000) == 1234)
    figure = figures.plot_residuals({"y": {"test": (actual, predicted)}}, ["y_kn"], "measured")
    axes = figure.axes[0]
    assert axes.lines[0].get_ydata().min() == approx(-4.5)
    assert axes.get_xlabel() == "Measured y (kN)"
    assert canvas.render_figure(figure, "pdf").startswith(b"%PDF")
    png_width = int.from_bytes(canvas.render_figure(figure, "png")[16:20])
    assert png_width == approx(90 / 25.4 * 300, abs=1)  # 90 mm at 300 dpi
    assert canvas.create_limited_panels(14, "inputs")[0].get_supxlabel() == "Shown: 12 of the 14 inputs."


def test_compute_regression_scores_matches_worked_example():
    scores = compute_regression_scores(np.array([10.0, 20, 30, 40]), np.array([10.0, 16, 30, 50]))
    # The ratios are 1, 1.25, 1 and 0.8. The errors 0, −4, 0 and 10 have variance 26.75; the targets have variance 125.
    expected = {"vaf": 78.6, "a20": 0.75, "ratio_mean": 1.0125, "ratio_cov": 0.18428 / 1.0125}
    assert {metric: scores[metric] for metric in expected} == approx(expected, rel=1e-4)


def test_neural_regressor_supports_categorical_columns_and_sample_weights():
    table = make_pile_table(120)
    parameters = {"steps": 150, "members": 1, "hidden": [8]}
    x = table[["soil", "length (m)", "su_kpa"]]
    regressor = geonets.NeuralRegressor(**parameters, monotone={"su_kpa": 1}).fit(x, table.Qu)
    silt_capacity, clay_capacity = (regressor.predict(x.assign(soil=soil)) for soil in ("silt", "clay"))
    assert np.median(silt_capacity / clay_capacity) == approx(1.5, rel=0.05)
    assert np.isfinite(regressor.predict(x.assign(soil="peat"))).all()
    duplicated_x, y = pd.concat([x, x]), np.repeat([0.0, 1.0], 120)
    weighted_regressor = geonets.NeuralRegressor(**parameters, loss=torch.nn.MSELoss)
    weighted_regressor = weighted_regressor.fit(duplicated_x, y, sample_weight=0.1 + 0.2 * y)
    assert weighted_regressor.predict(x).mean() == approx(0.75, abs=0.04)


def test_example_notebook_executes_and_writes_figures_and_workbook(import_peer):
    notebook = import_peer("nbformat").read(ROOT / "examples" / "piles.ipynb", as_version=4)
    import_peer("nbclient").execute(notebook, cwd=".")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    mime_bundles = [output["data"] for output in outputs if "data" in output]
    assert sum("image/svg+xml" in bundle for bundle in mime_bundles) == 2
    assert max(len(bundle["text/plain"]) for bundle in mime_bundles) < 3000
    assert Path("capacity.xlsx").is_file()
