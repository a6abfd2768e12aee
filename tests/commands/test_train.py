import errno
import shutil
import signal
from pathlib import Path

import hydra
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from pytest import approx
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from geonets import compare, load, train
from geonets.cli import main
from geonets.data.tables.writing import FIGURE_FORMATS
from geonets.paths import TABLES
from geonets.runs.config import load_config
from geonets.runs.directories import claim_directory
from geonets.training.module import EnsembleModule
from tests.helpers import PILES, QUICK, make_pile_table, read_metrics


def test_train_with_drift_experiment_writes_accurate_model_report_and_event_logs(run_cli, monkeypatch):
    monkeypatch.setattr("geonets.report.page.FIGURE_FORMATS", FIGURE_FORMATS)
    stdout = run_cli("train", "experiment=drift")
    (run_directory,) = Path("checkpoints/drift").iterdir()
    assert "simulated here" in stdout and "tensorboard --logdir checkpoints" in stdout
    metrics = read_metrics(run_directory)
    assert all(scores["r2"] > 0.97 for scores in metrics["test"].values()) and "left_out" in metrics
    split_sizes = pd.read_csv(run_directory / "predictions.csv").split.value_counts().to_dict()
    assert split_sizes == {"train": 56, "test": 24}
    assert "simulated here" in (run_directory / "report.html").read_text(encoding="utf-8")
    assert {path.suffix for path in run_directory.glob("figures/response.*")} == {".svg", ".pdf", ".png"}

    events = EventAccumulator(str(run_directory)).Reload()
    assert {"train/loss", "val/loss", "test/drift_mean/r2"} <= set(events.Tags()["scalars"])
    assert events.PluginTagToContent("hparams") and run_directory.name.endswith("_net")
    for split in ("train", "val"):  # TensorBoard plots the same tag from two runs in one chart
        split_events = EventAccumulator(str(run_directory / f"loss_{split}")).Reload().Scalars("loss")
        expected_losses = [event.value for event in events.Scalars(f"{split}/loss")]
        assert [event.value for event in split_events] == approx(expected_losses)
    summary = " ".join(stdout.split())
    assert summary.index("24 test rows") < summary.index("A new frame") < summary.index("worse than guessing")

    model = load("drift")
    for period in (0.5, 0.9, 1.05, 1.53, 3):
        curve = model.predict(pd.DataFrame({"period_s": period, "intensity_g": np.linspace(0, 3, 200)}))
        assert (curve.filter(like="drift") > 0).all(axis=None)
        assert (curve[["drift_mean_pred", "drift_median_pred"]].diff().dropna() >= 0).all(axis=None)
    predictions = model.predict(pd.DataFrame({"period_s": [1.2, 1.1], "intensity_g": 0.5}))
    training_period_width, interpolated_period_width = predictions.drift_mean_high / predictions.drift_mean_low
    assert interpolated_period_width > 1.1 * training_period_width


def test_train_with_same_seed_or_saved_config_reproduces_metrics(run_cli):
    command = ["train", "experiment=pile_capacity", "model=paper_net", *QUICK]
    for output_directory, seed in (("a", 0), ("b", 0), ("c", 1)):
        run_cli(*command, f"seed={seed}", f"out={output_directory}")
    run_cli("train", "experiment=a/config.yaml", "out=d")
    assert read_metrics("a") == read_metrics("b") == read_metrics("d") != read_metrics("c")
    assert pd.read_csv("a/predictions.csv").split.value_counts().to_dict() == {"train": 45, "test": 13, "validation": 7}


@pytest.mark.parametrize(
    "overrides",
    [
        ["model.dropout=0.1", "model.noise=0.1"],
        ["model.optimizer._target_=torch.optim.LBFGS", "model.optimizer.max_iter=1", "model.members=1"],
    ],
)
def test_train_resumed_after_sigint_matches_uninterrupted_run(run_cli, monkeypatch, overrides):
    command = ["train", "experiment=pile_capacity", *QUICK, *overrides]
    run_cli(*command, "out=uninterrupted")
    original_hook = EnsembleModule.on_train_batch_start
    global_steps = []

    def interrupt_twelfth_batch(module, *hook_arguments):
        global_steps.append(module.global_step)
        if len(global_steps) == 12:
            signal.raise_signal(signal.SIGINT)
        original_hook(module, *hook_arguments)

    monkeypatch.setattr(EnsembleModule, "on_train_batch_start", interrupt_twelfth_batch)
    assert main([*command, "out=interrupted"]) == 130 and not Path("interrupted/metrics.json").exists()
    assert torch.load("interrupted/checkpoint/last.ckpt", weights_only=True)["global_step"] == 10
    assert main(["train", "resume=interrupted", "seed=5"]) == 2
    run_cli("train", "resume=interrupted")
    assert read_metrics("interrupted") == read_metrics("uninterrupted")
    assert global_steps == [*range(12), *range(10, 30)]


def test_train_with_multirun_creates_run_per_combination(run_cli, capsys):
    arguments = ["experiment=pile_capacity", *QUICK]
    run_cli("train", "-m", *arguments, "seed=range(2)", "model.hidden=[4],[6,3]", "out=sweep")
    summary = pd.read_csv("sweep/summary.csv")
    assert summary[["seed", "model.hidden"]].to_numpy().tolist() == [[0, "[4]"], [0, "[6,3]"], [1, "[4]"], [1, "[6,3]"]]
    run_cli("train", *arguments, "seed=1", "model.hidden=[6,3]", "out=single")
    single_run_metrics = read_metrics("single")
    assert single_run_metrics == read_metrics(Path("sweep", summary.run[3]))
    assert summary["test/skin_friction_kpa/r2"][3] == approx(single_run_metrics["test"]["skin_friction_kpa"]["r2"])
    assert main(["train", "-m", "experiment=pile_capacity", "model=chaid,linear", "report=false", "out=mixed"]) == 2
    assert pd.read_csv("mixed/summary.csv").failure.notna().tolist() == [True, False]


def test_cfg_job_prints_loadable_redacted_config_without_training(run_cli):
    arguments = ["experiment=ductility", "model.steps=7"]
    stdout = run_cli("tune", *arguments, "study.storage=postgresql://a:s3cr@/b", "--cfg", "job")
    Path("printed.yaml").write_text(stdout, encoding="utf-8")
    assert load_config(["experiment=printed.yaml"]).build_recipe("net") == load_config(arguments).build_recipe("net")
    assert "s3cr" not in stdout and not Path("checkpoints").exists()


def test_load_config_inside_another_hydra_application_composes_builtin_experiment(tmp_path):
    Path("custom.yaml").write_text("defaults: [ductility, _self_]\nrecipes: {net: {steps: 5}}\n")
    Path("application.yaml").write_text("value: 42\n")
    with hydra.initialize_config_dir(str(tmp_path), version_base=None):
        settings = load_config(["experiment=custom.yaml", "~model.bins"]).build_recipe("net").settings
        assert hydra.compose("application").value == 42
    expected = {"steps": 5, "activation": "relu", "log_inputs": True, "bins": None}
    assert {key: settings[key] for key in expected} == expected


def test_train_from_python_matches_cli_and_compare_ranks_models(run_cli):
    run = train(experiment="pile_capacity", model="linear", seed=3, report=False, data={"test_fraction": 0.3})
    run_cli("train", "experiment=pile_capacity", "model=linear", "seed=3", "data.test_fraction=0.3", "out=command")
    assert run.metrics == read_metrics("command") == read_metrics(run.folder)
    leaderboard = compare("experiment=pile_capacity", models=["tree", "linear"], report=False).leaderboard
    assert leaderboard.model.tolist() == ["linear", "tree"]


@pytest.mark.parametrize(
    ("experiment", "column", "sign"),
    [("rocking", "a_max_g", 1), ("rocking", "contact_ratio", -1), ("drift_family", "cy", -1)],
)
def test_train_with_monotone_constraint_enforces_it_through_derived_inputs(run_cli, experiment, column, sign):
    constraint = ["~model.monotone", f"model.monotone.{column}={sign}"]
    run_cli("train", f"experiment={experiment}", *constraint, "model.learning_rate=0.1", *QUICK, "out=run")
    model = load("run")
    rows = pd.read_csv("run/training_rows.csv").drop(columns="rocking_coefficient", errors="ignore")

    def predict_with_scaled_column(factor):
        scaled_rows = rows.assign(**{column: rows[column] * factor})
        return model.predict(scaled_rows)[f"{model.schema.targets[0]}_pred"]

    baseline, perturbed = predict_with_scaled_column(1), predict_with_scaled_column(1.1)
    assert (sign * (perturbed - baseline) >= -1e-12).all() and (perturbed != baseline).any()


@pytest.mark.parametrize(
    "command",
    [
        "train model.steps=40",
        "train model=stacking model.boosting__max_iter=5",
        "train model=stack model.steps=20",
        "train model=gp prepare.drop_outliers=true prepare.select=2",
        "train model.steps=40 init=source",
        "tune model=knn study.trials=4",
    ],
)
def test_train_or_tune_with_modified_test_rows_saves_identical_model(run_cli, piles, command):
    if "init=" in command:
        make_pile_table(seed=1).to_csv("other.csv", index=False)
        run_cli("train", "data.path=other.csv", "data.target=Qu", *QUICK, "out=source")
    run_cli(*command.split(), *PILES, "report=false", "out=a")
    test_indices = pd.read_csv("a/predictions.csv").query("split == 'test'").row
    piles.loc[test_indices, ["length (m)", "Qu"]] *= 7
    piles.loc[test_indices[:3], "su_kpa"] = np.nan
    piles.to_csv("piles.csv", index=False)
    run_cli(*command.split(), *PILES, "report=false", "out=b")
    assert read_metrics("a")["test"] != read_metrics("b")["test"]
    pd.testing.assert_frame_equal(load("a").predict(piles), load("b").predict(piles), check_exact=True)


def test_compare_with_groups_uses_same_folds_for_all_models_without_leakage(run_cli, piles):
    overrides = ["data.group=site", "models=[net,linear,tree,chaid]", "recipes.net.steps=60", "cv.repeats=2"]
    command = ["compare", *PILES, *overrides]
    piles.assign(site=piles.id // 4).to_csv("piles.csv", index=False)
    assert "chaid needs a target of classes" in run_cli(*command, "out=a")
    leaderboard = pd.read_csv("a/leaderboard.csv").set_index("model")
    assert leaderboard.index[-1] == "tree" and leaderboard.ties_with_best.iloc[0]
    assert r"\begin{tabular}" in Path("a/leaderboard.tex").read_text()

    predictions = pd.read_csv("a/predictions.csv")
    assert (predictions.groupby(["repeat", "row"]).fold.agg(["nunique", "size"]) == [1, 3]).all(axis=None)
    site_ids = (predictions.row + 1) // 4
    assert (predictions.groupby(["repeat", site_ids]).fold.nunique() == 1).all()
    linear_rows = predictions[predictions.model == "linear"]
    assert leaderboard.rmse["linear"] == approx(np.sqrt(np.mean((linear_rows.Qu - linear_rows.Qu_pred) ** 2)))

    validation_rows = predictions.query("repeat == 0 and fold == 0")
    piles.loc[validation_rows.row.unique(), "Qu"] *= 5
    piles.assign(site=piles.id // 4).to_csv("piles.csv", index=False)
    run_cli(*command, "report=false", "out=b")
    actual = pd.read_csv("b/predictions.csv").Qu_pred[validation_rows.index]
    assert actual.tolist() == approx(validation_rows.Qu_pred.tolist(), rel=1e-4)


def test_compare_with_row_count_above_model_limit_skips_model(run_cli, piles, monkeypatch):
    monkeypatch.setattr("geonets.models.baselines.estimators.MAX_ROWS", {"gp": 10})
    assert "gp is skipped" in run_cli("compare", *PILES, "models=[gp,linear]", "report=false")


@pytest.mark.parametrize(
    "model_name",
    ["linear", "knn", "svr", "tree", "forest", "boosting", "adaboost", "gp", "stacking", "exhaustive_chaid", "youd"],
)
def test_train_baseline_with_binary_target_saves_accurate_classifier(run_cli, model_name):
    size_overrides = {
        "forest": ["model.n_estimators=10"],
        "stacking": ["model.trees__n_estimators=5", "model.boosting__max_iter=20"],
    }
    command = ["train", "experiment=liquefaction", "data=liquefaction_sample", f"model={model_name}"]
    run_cli(*command, *size_overrides.get(model_name, []), "report=false", "out=run")
    predictions = load("run").predict(pd.read_csv(TABLES / "liquefaction_sample.csv"))
    assert predictions.liquefied_prob.tolist() == approx(pd.read_csv("run/predictions.csv").liquefied_prob.tolist())
    assert read_metrics("run")["cross_validation"]["liquefied"]["auc"] > 0.7


def test_liquefaction_network_with_derived_inputs_is_monotone(run_cli):
    run_cli("train", "experiment=liquefaction", "data=liquefaction_sample", *QUICK, "out=run")
    model, table = load("run"), pd.read_csv(TABLES / "liquefaction_sample.csv")
    baseline_probabilities = model.predict(table).liquefied_prob
    for factor in (1.02, 1.5, 4):
        for column, sign in (("a_max_g", 1), ("csr", 1), ("n1_60", -1)):
            scaled_table = table.assign(**{column: table[column] * factor})
            probabilities = model.predict(scaled_table).liquefied_prob
            assert (sign * (probabilities - baseline_probabilities) >= -1e-12).all()


def test_train_experiment_with_custom_table_maps_columns_and_derives_missing_input(run_cli):
    table = pd.read_csv(TABLES / "rocking.csv")
    custom_table = table.drop(columns="rocking_coefficient").rename(columns={"contact_ratio": "A/Ac"})
    custom_table.to_csv("custom.csv", index=False)
    data_overrides = ["data.path=custom.csv", "data.columns.contact_ratio=A/Ac"]
    stdout = run_cli("train", "experiment=rocking", *data_overrides, "model=knn", "report=false", "out=a")
    run_cli("train", "experiment=rocking", "model=knn", "report=false", "out=b")
    assert "the user's" in stdout
    assert read_metrics("a")["test"]["ned"] == approx(read_metrics("b")["test"]["ned"], rel=1e-3)


def test_train_with_special_characters_in_names_treats_them_as_literals(run_cli, piles):
    feature, target = "<script>a, b [x] $\\frac$", "${oc.env:HOME} (kN)"
    Path("dé jà").mkdir()
    piles.rename(columns={"su_kpa": feature, "Qu": target}).to_csv("dé jà/my piles.csv", index=False)
    data_overrides = ["data.path=dé jà/my piles.csv", f"data.target={target}", f"data.features=['{feature}',soil]"]
    run_cli("train", *data_overrides, "model=tree", "out=dé jà/run 1")
    html = Path("dé jà/run 1/report.html").read_text(encoding="utf-8")
    assert "<script>" not in html and "&lt;script&gt;a, b" in html
    run_cli("train", "experiment=dé jà/run 1/config.yaml", "report=false", "out=rerun")
    assert read_metrics("rerun") == read_metrics("dé jà/run 1")
    assert list(read_metrics("rerun")["test"]) == [target]


def test_fine_tuning_outperforms_random_initialization_and_rejects_pretraining_rows(
    run_cli, run_cli_expecting_error, piles
):
    def compute_length_factor(table):
        return 2 + np.sin(table["length (m)"] / 4)

    source_table = make_pile_table(300, seed=1)
    source_table.assign(Qu=source_table.Qu * compute_length_factor(source_table)).to_csv("source.csv", index=False)
    piles.assign(Qu=1.2 * piles.Qu * compute_length_factor(piles)).head(24).to_csv("piles.csv", index=False)
    source_data = ["data.path=source.csv", "data.target=Qu"]
    run_cli("train", *source_data, "model.penalty=0.01", "model.steps=500", "report=false", "out=source")
    overrides = ["models=[net]", "recipes.net.steps=150", "init=source", "cv.repeats=1"]
    run_cli("compare", *PILES, *overrides, "report=false", "out=comparison")
    metrics = read_metrics("comparison")
    assert metrics["fine_tuned"]["Qu"]["mape"] < 0.7 * metrics["net"]["Qu"]["mape"]
    assert "scores on them would be invalid" in run_cli_expecting_error("train", *source_data, "init=source")


def test_fine_tuning_rejects_architecture_overrides_and_applies_penalty(run_cli, run_cli_expecting_error, piles):
    make_pile_table(seed=1).assign(Qu=lambda table: 3 * table.Qu).to_csv("other.csv", index=False)
    run_cli("train", "data.path=other.csv", "data.target=Qu", *QUICK, "model.monotone.su_kpa=1", "out=source")
    command = ["train", *PILES, *QUICK, "init=source"]
    for override in ("hidden=[5]", "log_target=false", "monotone.length=1", "drop=[soil]", "bins=3"):
        assert "init= keeps" in run_cli_expecting_error(*command, f"model.{override}")

    def load_output_weights(run_directory):
        return load(run_directory).pipeline.predictor.state_dict["output.weight"]

    weight_changes = {}
    for penalty in (0, 100_000):
        run_cli(*command, f"model.penalty={penalty}", "model.hidden=[48,24]", f"out={penalty}")
        weight_changes[penalty] = (load_output_weights(str(penalty)) - load_output_weights("source")).abs().mean()
    assert weight_changes[100_000] < weight_changes[0] / 10
    assert load("0").pipeline.predictor.architecture.settings["input_signs"] == [0, 1, 0, 0]


def test_fine_tuning_with_different_experiment_architecture_uses_pretrained_architecture(run_cli):
    run_cli("train", "experiment=rocking", *QUICK, "model.hidden=[5]", "model.derive=[]", "out=source")
    arguments = ["experiment=rocking", "data=rocking_soft_soil", "init=source", *QUICK]
    run_cli("train", *arguments, "out=a")
    run_cli("train", "experiment=a/config.yaml", "out=b")
    assert read_metrics("a") == read_metrics("b")
    assert load("a").pipeline.predictor.architecture.settings["hidden"] == [5]
    run_cli("compare", *arguments, "models=[net]", "cv.repeats=1", "recipes.fine_tuned.penalty=1", "out=c")
    assert set(read_metrics("c")) == {"net", "fine_tuned"}
    assert load_config(["experiment=c/config.yaml"], is_comparison=True).build_recipe("net").preparation.derive


def test_train_with_custom_checkpoint_and_logger_applies_them_only_to_final_fit(run_cli):
    callbacks = "[{_target_:lightning.pytorch.callbacks.ModelCheckpoint,dirpath:custom_checkpoints}]"
    logger_overrides = ["trainer.logger._target_=lightning.pytorch.loggers.CSVLogger", "trainer.logger.save_dir=logs"]
    run_cli("train", "experiment=drift", *QUICK, f"trainer.callbacks={callbacks}", *logger_overrides)
    checkpoint_paths = list(Path("custom_checkpoints").iterdir())
    log_paths = list(Path("logs").glob("*/*/metrics.csv"))
    assert len(checkpoint_paths) == len(log_paths) == 1


def test_fine_tuning_with_multiple_generations_rejects_rows_of_first_ancestor(run_cli, run_cli_expecting_error, piles):
    command = ["train", "data.target=Qu", *QUICK, "model.penalty=1"]
    run_cli(*command, "data.path=piles.csv", "out=0")
    for generation in (1, 2):
        make_pile_table(seed=generation).to_csv(f"{generation}.csv", index=False)
        run_cli(*command, f"data.path={generation}.csv", f"init={generation - 1}", f"out={generation}")
        shutil.rmtree(str(generation - 1))
    piles.iloc[::-1].to_csv("reordered.csv", index=False)
    assert "trained on 48 of these rows" in run_cli_expecting_error(*command, "data.path=reordered.csv", "init=2")
    shutil.copytree("2/model", "shared/model")
    assert "trained on this table" in run_cli_expecting_error(*command, "data.path=piles.csv", "init=shared")


def test_run_directories_are_unique_and_never_overwritten(run_cli_expecting_error):
    assert len({claim_directory(None, Path("run"), "config.yaml") for _ in range(3)}) == 3
    assert "never overwrites" in run_cli_expecting_error("train", "experiment=drift", "out=run")
    Path("file").touch()
    assert "file" in run_cli_expecting_error("train", "experiment=drift", "out=file/run")


def test_train_with_full_disk_removes_partial_run_directory(run_cli_expecting_error, monkeypatch):
    def raise_enospc(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("geonets.runs.training.write_table", raise_enospc)
    assert "No space left" in run_cli_expecting_error("train", "experiment=pile_capacity", "model=linear", "out=run")
    assert not Path("run").exists()


def test_train_with_replaced_optimizer_logs_dropped_settings(run_cli, short_training):
    command = ["train", "experiment=drift", "model=paper_net", "model.optimizer._target_=torch.optim.LBFGS"]
    assert "does not use these inherited settings: " in run_cli(*command, "model.members=1", "report=false")
    assert isinstance(yaml.safe_load(run_cli(*command, "--cfg", "job"))["recipes"], dict)
