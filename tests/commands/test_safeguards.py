"""Checks across commands: baseline verdicts, unit conversion, input relations, overwriting and signals."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import GroupKFold

from geonets import load
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.data.tables.splits import Split
from geonets.data.tables.writing import write_table
from geonets.evaluation.cross_validation import CrossValidationResult
from geonets.evaluation.verdict import compare_to_baselines
from geonets.models.recipe import Recipe
from tests.helpers import PILES, QUICK, read_metrics, train_test_model, wait_until

LINEAR_ARGUMENTS = ["data.path=t.csv", "data.target=y", "model=linear", "report=false", "out=run"]


def test_verdict_with_site_column_is_scored_on_unseen_sites(run_cli):
    generator, site_ids = np.random.default_rng(0), np.arange(120) // 4
    strengths = generator.uniform(20, 150, 30)[site_ids]
    frame = pd.DataFrame({"Site": site_ids, "su": strengths, "L": generator.uniform(10, 11, 120)})
    frame.assign(y=generator.uniform(500, 5000, 30)[site_ids] + frame.L).to_csv("t.csv", index=False)
    data_overrides = ["data.path=t.csv", "data.target=y"]
    tree_overrides = ["model=tree", "model.max_depth=20", "model.min_samples_leaf=1"]
    command = ["train", *data_overrides, *tree_overrides, "report=false"]
    train_stdout = run_cli(*command, "out=run")
    assert "of no use: worse than guessing the mean" in train_stdout
    assert train_stdout.index("no use") < train_stdout.index("test rows")
    assert "no use" not in run_cli(*command, "data.group=null", "out=ungrouped")
    predict_stdout = run_cli("predict", "run=run", "row.su=50", "row.L=10.5")
    assert load("run").verdict in predict_stdout and "tree of y, from run" in predict_stdout
    assert "no use" not in run_cli("predict", "run=ungrouped", "row.su=50", "row.L=10.5")
    assert "no use" in run_cli("compare", *data_overrides, "models=[knn]", "report=false")


def test_compare_to_baselines_with_known_fold_errors_matches_score_definitions():
    generator = np.random.default_rng(0)
    frame = pd.DataFrame({"a": generator.uniform(-1, 1, 100), "b": generator.uniform(-1, 1, 100)})
    frame = frame.assign(y=frame.a + frame.b**2, z=frame.a + generator.normal(0, 0.1, 100))
    dataset = make_dataset(wrap_frame(frame), DataSettings(target=["y", "z"]))
    splits = [Split(*indices) for indices in GroupKFold(5).split(frame, groups=frame.index)]
    errors = np.array([0.1, 0.1, 0.2, 0.2, 0.15])
    predictions = [dataset.y[test_indices] + error for (_, test_indices), error in zip(splits, errors, strict=True)]
    cross_validation = CrossValidationResult(splits, predictions)
    verdict = compare_to_baselines(Recipe("net", "network"), dataset, cross_validation, "rmse")
    scores = verdict.scores.set_index(["target", "metric", "guess"])
    assert scores.loc["y", "rmse", "model"].tolist() == approx([np.sqrt(np.mean(errors**2)), errors.std(ddof=1)])
    assert scores.value["y", "rmse", "mean"] == approx(frame.y.std(ddof=0))
    assert scores.value["z", "rmse", "linear"] == approx(0.1, rel=0.2)
    assert "for y, better than both" in verdict.sentence and "for z, no better than a linear fit" in verdict.sentence


def test_verdict_for_network_equals_cross_validation_score(run_cli, piles):
    run_cli("train", *PILES, "model.steps=30", "report=false", "out=run")
    verdict_scores = pd.read_csv("run/verdict.csv").set_index(["metric", "guess"]).value
    assert verdict_scores["rmse", "model"] == approx(read_metrics("run")["cross_validation"]["Qu"]["rmse"])


def test_predict_and_optimize_with_other_units_convert_files_and_arguments(run_cli, run_cli_expecting_error, piles):
    run_cli("train", *PILES, "model=linear", "report=false", "out=run")
    expected = load("run").predict(piles).Qu_pred
    piles_in_feet = piles.rename(columns={"length (m)": "Length (ft)"})
    piles_in_feet["Length (ft)"] /= 0.3048
    piles_in_feet.to_csv("feet.csv", index=False)
    command = ["predict", "run=run"]
    assert "converted to m" in run_cli(*command, "input=feet.csv", "output=a.csv")
    predictions = pd.read_csv("a.csv")
    assert predictions.Qu_pred.tolist() == approx(expected.tolist())
    assert predictions["Length (ft)"].tolist() == approx(piles_in_feet["Length (ft)"].tolist())

    soil_arguments = ["row.su_mpa=0.05", "row.soil=clay"]
    run_cli(*command, "row.length_ft=100", *soil_arguments, "output=b.csv")
    run_cli(*command, "row.length=30.48", "row.su_kpa=50", "row.soil=clay", "output=c.csv")
    assert pd.read_csv("b.csv").Qu_pred[0] == approx(pd.read_csv("c.csv").Qu_pred[0])
    assert 'Did you mean "soil"' in run_cli_expecting_error(*command, "row.length=20", *soil_arguments, "row.siol=silt")
    assert "second time" in run_cli_expecting_error(*command, "row.length=20", "row.length_ft=9", *soil_arguments)
    assert "already" in run_cli_expecting_error(*command, "input=feet.csv", "row.length=20")
    run_cli("optimize", "run=run", "bounds.length_ft=[30,50]", "out=best")
    assert pd.read_csv("best/optimum.csv")["length (m)"][0] == approx(15.24)


def test_train_experiment_with_other_units_matches_builtin_table_metrics(run_cli, piles):
    table = pd.read_csv(Path(__file__).parents[2] / "data" / "pile_friction.csv")
    converted = table.assign(length_m=table.length_m / 0.3048, shaft_friction_kn=table.shaft_friction_kn / 1000)
    headers = {"length_m": "L (ft)", "shaft_friction_kn": "Shaft friction (MN)"}
    converted.rename(columns=headers).to_csv("t.csv", index=False)
    command = ["train", "experiment=pile_friction", "model=decourt", "report=false"]
    run_cli(*command, "out=builtin")
    run_cli(*command, "data.path=t.csv", "data.columns.length_m=L", "out=custom")
    expected = read_metrics("builtin")["test"]["shaft_friction_kn"]
    assert read_metrics("custom")["test"]["shaft_friction_kn"] == approx(expected)


def test_predict_with_missing_value_code_from_training_flags_value_as_missing(run_cli, piles):
    piles.assign(su_kpa=piles.su_kpa.mask(piles.id == 3, -999)).to_csv("piles.csv", index=False)
    run_cli("train", *PILES, "model=linear", "data.missing=[-999]", "report=false", "out=run")
    assert load("run").predict(pd.read_csv("piles.csv")).outside_range[2] == "su_kpa (missing)"


@pytest.fixture
def constrained_table():
    """Return a table in which `sand + silt + clay` is 100 and `slenderness` is `L / D`, up to rounding."""
    generator = np.random.default_rng(0)
    sand, silt, clay = (100 * generator.dirichlet([2, 2, 2], 150)).round(1).T
    length, diameter = generator.uniform(8, 30, 150), generator.uniform(0.4, 1.2, 150)
    frame = pd.DataFrame({"sand": sand, "silt": silt, "clay": clay, "L": length.round(1), "D": diameter.round(2)})
    frame["slenderness"] = (length / diameter).round(1)
    noise = generator.normal(0, 9, 150)
    return frame.assign(y=3 * sand + 2 * silt + clay + 4 * length + 3 * frame.slenderness + noise)


@pytest.mark.parametrize("fixed_arguments", [[], ["fixed.clay=30", "fixed.slenderness=25"]])
def test_optimize_with_dependent_inputs_preserves_sums_and_ratios(run_cli, constrained_table, fixed_arguments):
    constrained_table.to_csv("t.csv", index=False)
    run_cli("train", *LINEAR_ARGUMENTS)
    run_cli("optimize", "run=run", "goal=max", *fixed_arguments, "out=best")
    for rows in (pd.read_csv("best/optimum.csv"), pd.read_csv("best/what_if.csv")):
        assert (rows.sand + rows.silt + rows.clay).tolist() == approx([100] * len(rows), abs=0.1)
        assert (rows.L / rows.D).tolist() == approx(rows.slenderness.tolist(), rel=0.01)


def test_predict_with_violated_input_relation_sets_outside_range(constrained_table):
    table = constrained_table.assign(toe=constrained_table.L * np.random.default_rng(1).uniform(0.5, 1, 150))
    model = train_test_model(table)
    assert set(model.predict(table).outside_range) == {""}
    row = table[(table.L - 19).abs() < 3].head(1)
    violations = ({"sand": row.sand + 2}, {"slenderness": row.slenderness * 1.08}, {"toe": row.L + 0.5})
    flags = [model.predict(row.assign(**violation)).outside_range.item() for violation in violations]
    assert flags == [
        "clay (does not follow from sand, silt)",
        "slenderness (does not follow from L, D)",
        "toe (above L)",
    ]


def test_predict_flags_unseen_category_but_not_usually_missing_input(piles):
    frame = piles.rename(columns={"Qu": "y"}).assign(toe=[0.4, 0.5, 0.9, *[None] * 57])
    model = train_test_model(frame)
    predictions = model.predict(frame.assign(soil=["peat", *frame.soil[1:]]))
    assert predictions.outside_range[0] == "soil (none of clay, silt)"
    assert set(predictions.outside_range[1:]) == {""}
    assert predictions.y_pred[1:].tolist() == approx(model.predict(frame).y_pred[1:].tolist())


@pytest.mark.parametrize(
    ("command", "sidecar_files"),
    [
        (["predict", "run=run", "input=piles.csv"], []),
        (["motions", "input=records"], ["a_spectra.svg"]),
        (["simulate", "experiment=ductility", "records=records", "rows=5"], ["a.card.yaml"]),
        (["simulate", "experiment=rocking", "records=records", "rows=2"], ["a.card.yaml", "a_loops.svg"]),
        (
            ["simulate", "experiment=drift_braced", "records=records", "levels=2"],
            [
                "a.card.yaml",
                "a_analyses.csv",
                "a_fragility.csv",
                "a_ida.svg",
                "a_fragility.svg",
                "a_pushover.csv",
                "a_pushover.svg",
                "a_storeys.svg",
            ],
        ),
    ],
    ids=["predict", "motions", "oscillators", "footings", "frames"],
)
def test_command_with_existing_output_file_requires_overwrite(
    run_cli, run_cli_expecting_error, piles, motion, command, sidecar_files
):
    run_cli("train", *PILES, "model=linear", "report=false", "out=run")
    Path("records").mkdir()
    for stride in (2, 3):
        lines = ["dt = 0.01", "units: g", *map(str, motion.acceleration_g[::stride])]
        Path(f"records/{stride}.txt").write_text("\n".join(lines))
    for filename in ["a.csv", *sidecar_files]:
        Path(filename).write_text("original")
        assert filename in run_cli_expecting_error(*command, "output=a.csv")
        assert Path(filename).read_text() == "original"
        Path(filename).unlink()
    Path("a.csv").write_text("original")
    run_cli(*command, "output=a.csv", "overwrite=true")
    assert {path.name for path in Path().glob("a[._]*")} == {"a.csv", *sidecar_files}
    assert Path("a.csv").read_text() != "original"
    input_path = "piles.csv" if command[0] == "predict" else "records/2.txt"
    assert "is the input" in run_cli_expecting_error(*command, f"output={input_path}", "overwrite=true")


def test_overrides_with_dot_or_comma_in_column_name_resolve_column(run_cli, piles):
    headers = {
        "length (m)": "Pile len.",
        "su_kpa": "σ′ (kPa, net)",
        "soil": "Soil, main",
        "id": "No. 1, old",
        "Qu": "Q.u, kN",
    }
    piles.rename(columns=headers).to_csv("renamed.csv", index=False)
    data_overrides = [
        "data.path=renamed.csv",
        "data.target=Q.u, kN",
        'data.features=[Pile len.,σ′ (kPa, net),"Soil, main"]',
    ]
    monotone_overrides = ["model.monotone.Pile len.=1", "model.monotone.σ′ (kPa, net)=1"]
    run_cli("train", *data_overrides, *monotone_overrides, "data.exclude=No. 1, old", *QUICK, "out=run")
    assert load("run").recipe["settings"]["monotone"] == {"Pile len.": 1, "σ′ (kPa, net)": 1}
    row_arguments = ["row.Pile len.=20", "row.σ′ (kPa, net)=50", "row.Soil, main=clay"]
    assert "Q.u, kN_pred" in run_cli("predict", "run=run", *row_arguments)
    run_cli("optimize", "run=run", "fixed.Soil, main=clay", "bounds.Pile len.=[10,20]", "out=best")
    assert pd.read_csv("best/optimum.csv")["Pile len."][0] == approx(20, abs=0.1)


def test_write_table_with_chunks_creates_no_file_until_complete():
    def generate_chunks():
        yield pd.DataFrame({"a": [1]})
        assert not list(Path().iterdir())
        yield pd.DataFrame({"a": [2]})

    write_table(generate_chunks(), Path("out.csv"))
    assert Path("out.csv").read_text() == "a\n1\n2\n"


@pytest.mark.skipif(sys.platform != "linux", reason="requires pgrep")
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGKILL"])
def test_compare_on_signal_exits_without_traceback_or_orphaned_workers(piles, signal_name):
    def list_worker_pids():
        pgrep_command = ["pgrep", "-s", str(process.pid), "-r", "R,S,D", "-f", "LokyProcess"]
        return subprocess.run(pgrep_command, capture_output=True).stdout.split()

    code = "import os, geonets.cli as cli; os.process_cpu_count = lambda: 2; exit(cli.main())"
    command = [sys.executable, "-c", code, "compare", *PILES, "models=[knn,forest,gp]", "cv.repeats=100"]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, start_new_session=True
    )
    wait_until(lambda: len(list_worker_pids()) == 2)
    time.sleep(0.5)
    if signal_name == "SIGKILL":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    stderr = process.communicate(timeout=60)[1]
    assert not list_worker_pids()
    assert signal_name == "SIGKILL" or stderr.strip() == "Stopped."
