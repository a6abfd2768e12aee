import json
import shutil
from dataclasses import make_dataclass, replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
from lightning.pytorch import LightningModule
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from sklearn.svm import SVR

from geonets import load, train
from geonets.data.tables.cards import compute_sha256
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.errors import InputError
from geonets.models.storage.model_directory import save_model
from geonets.networks import Pyramid
from geonets.runs.config import load_config
from geonets.runs.resuming import load_resumed_config
from geonets.runs.rows import read_training_rows
from geonets.serialization import stored_as
from tests.helpers import PILES, QUICK, make_pile_table, read_metrics

FIXTURES = Path(__file__).parents[1] / "fixtures"


def assert_predicts_as_saved(run_directory, tolerance=1e-6, compares_intervals=True):
    model = load(run_directory, trust_code=True)
    expected = pd.read_csv(run_directory / "expected.csv").drop(columns=["outside_range", "remark"], errors="ignore")
    if not compares_intervals:
        expected = expected.drop(columns=expected.filter(regex="_(low|high)$"))
    result = model.predict(expected[model.schema.features])
    pd.testing.assert_frame_equal(result[expected.columns], expected, check_dtype=False, rtol=tolerance, atol=1e-12)


def copy_fixture(name, version=2, **overrides):
    """Copy fixture `name` of format `version` to a non-ASCII path, and apply `overrides` to its model.json."""
    run_directory = Path(shutil.copytree(FIXTURES / f"format_{version}" / name, "moved é"))
    path = run_directory / "model" / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | overrides))
    return run_directory


def format_fixture_id(path):
    return f"{path.parent.name}-{path.name}"


@pytest.mark.parametrize("run_directory", sorted(FIXTURES.glob("format_*/*")), ids=format_fixture_id)
def test_load_of_a_released_model_reproduces_saved_predictions(run_directory):
    assert_predicts_as_saved(run_directory)


@pytest.mark.parametrize("name", ["svr", "blend", "study_tree"])
def test_load_without_training_rows_predicts_the_same(name):
    run_directory = copy_fixture(name, scikit_learn="1.8.0")
    (run_directory / "training_rows.csv").unlink()
    assert_predicts_as_saved(run_directory)


def test_optimize_with_edited_training_rows_fails(run_cli_expecting_error):
    path = copy_fixture("svr") / "training_rows.csv"
    pd.read_csv(path).round().to_csv(path, index=False)
    assert "not as this run wrote it" in run_cli_expecting_error("optimize", f"run={path.parent}")


@pytest.mark.parametrize("name", sorted(path.name for path in (FIXTURES / "format_3").iterdir()))
def test_save_model_of_a_loaded_fixture_writes_the_same_keys(name):
    original = FIXTURES / "format_3" / name / "model"
    save_model(load(original, trust_code=True), Path("model"))
    expected, actual = (json.loads((path / "model.json").read_bytes())["model"] for path in (original, Path("model")))
    assert actual == expected
    assert set(load_file("model/arrays.safetensors")) == set(load_file(original / "arrays.safetensors"))


def test_stored_as_with_an_unmapped_field_raises():
    with pytest.raises(TypeError, match="center"):
        stored_as("scale", centre="centre")(make_dataclass("Scale", ["center"]))


@pytest.mark.parametrize("name", ["tree", "forest", "extra_trees", "boosting", "adaboost", "linear", "blend"])
def test_tree_and_linear_models_store_no_scikit_learn_object(name):
    save_model(load(FIXTURES / "format_2" / name), Path("model"))
    assert sorted(path.name for path in Path("model").iterdir()) == ["arrays.safetensors", "model.json"]


def test_load_after_a_library_changed_the_predictions_names_its_version(monkeypatch):
    run_directory = copy_fixture("svr", version=3, versions={"scikit-learn": "1.2.3"})
    assert_predicts_as_saved(run_directory)
    predict = SVR.predict
    monkeypatch.setattr(SVR, "predict", lambda estimator, x: predict(estimator, x) + 0.01)
    with pytest.raises(InputError, match=r"no longer predicts.*scikit-learn is .* and was 1\.2\.3"):
        load(run_directory)


def test_load_after_the_built_in_network_was_edited_names_the_source(monkeypatch):
    run_directory = copy_fixture("network", version=3, versions={})
    forward = Pyramid.forward
    monkeypatch.setattr(Pyramid, "forward", lambda network, x: forward(network, x.tanh()))
    with pytest.raises(InputError, match=r"no longer predicts.*source of geonets has been edited"):
        load(run_directory)


@pytest.mark.parametrize("fixture_directory", sorted(FIXTURES.glob("interrupted_*/*")), ids=format_fixture_id)
def test_resume_of_a_released_checkpoint_continues_from_its_step(monkeypatch, fixture_directory):
    run_directory = Path(shutil.copytree(fixture_directory, "stopped"))
    steps, callback_keys = [], set()
    checkpoint = torch.load(run_directory / "checkpoint" / "last.ckpt", weights_only=True)

    def record_step(module, *_):
        steps.append(module.global_step)
        callback_keys.update(callback.state_key for callback in module.trainer.callbacks)

    monkeypatch.setattr(LightningModule, "on_train_batch_start", record_step)
    run = train(resume="stopped")
    assert steps[0] == checkpoint["global_step"] > 0 and set(checkpoint["callbacks"]) <= callback_keys
    assert run.history.step.min() < checkpoint["global_step"]
    assert_predicts_as_saved(run_directory, tolerance=1e-3, compares_intervals=False)  # they are calibrated anew


@pytest.mark.parametrize("component_name", ["network", "renamed"])
def test_load_with_custom_class_in_any_stack_component_requires_trust_code(component_name):
    run_directory = copy_fixture("blend")
    model = load(run_directory)
    network = model.pipeline.predictor.parts.pop("network")
    network.architecture = replace(network.architecture, kind="own", custom_class="mynet.Residual")
    model.pipeline.predictor.parts[component_name] = network
    save_model(model, run_directory / "model")
    with pytest.raises(InputError, match=r"needs the class mynet\.Residual.*trust_code"):
        load(run_directory)


def test_load_with_edited_model_json_raises_checksum_error():
    path = copy_fixture("network") / "model" / "model.json"
    path.write_text(path.read_text(encoding="utf-8").replace('"tanh"', '"relu"'), encoding="utf-8")
    with pytest.raises(InputError, match="does not match its checksum"):
        load(path.parents[1])


@pytest.mark.parametrize("model_name", ["net", "linear", "boosting"])
def test_saved_model_contains_no_training_rows_and_loads_standalone(
    run_cli, run_cli_expecting_error, piles, model_name
):
    overrides = QUICK if model_name == "net" else ["report=false"]
    run_cli("train", *PILES, f"model={model_name}", *overrides, "out=run")
    training_rows = pd.read_csv("run/training_rows.csv")
    assert list(training_rows) == ["length (m)", "su_kpa", "soil", "Qu", "group"] and len(training_rows) == 48

    shutil.copytree("run/model", "standalone/model")
    model = load("standalone")
    pd.testing.assert_frame_equal(model.predict(piles), load("run").predict(piles))

    scaled_inputs = model.domain.scale_inputs(model.schema, model.read_inputs(wrap_frame(training_rows)))
    assert cdist(model.domain.centroids, scaled_inputs, "sqeuclidean").min() > 1e-6
    arrays = load_file("standalone/model/arrays.safetensors").values()
    stored_values = np.concatenate([array.ravel() for array in arrays if array.dtype.kind == "f"])
    match_counts = [np.isin(training_rows[column], stored_values).sum() for column in ("su_kpa", "Qu")]
    assert max(match_counts) <= 3  # the minimum, maximum and median
    assert "geonets." not in Path("standalone/model/model.json").read_text(encoding="utf-8")

    assert "training_rows.csv" in run_cli_expecting_error("optimize", "run=standalone")
    assert "their own background" in run_cli("explain", "run=standalone", "input=piles.csv")


def test_train_with_knn_reports_that_model_contains_training_rows(run_cli, piles):
    assert "shares them" in run_cli("train", *PILES, "model=knn", "report=false", "out=run")
    assert json.loads(Path("run/model/model.json").read_bytes())["holds_training_rows"]


def test_read_training_rows_with_special_values_round_trips_exactly(run_cli, piles):
    frame = piles.assign(soil=piles.soil.map({"clay": "=1+1", "silt": "NULL, wet"}), su_kpa=piles.su_kpa / 3)
    frame.loc[[3, 9], ["soil", "su_kpa"]] = None
    frame.rename(columns={"su_kpa": "group"}).to_csv("piles.csv", index=False)
    run_cli("train", *PILES, "data.features=[length,group,soil]", "data.test_fraction=0", "model=linear", "out=run")
    expected = load_dataset(load_config(["experiment=run/config.yaml"]).data)
    actual = read_training_rows(Path("run"), load("run"))
    assert np.array_equal(actual.x, expected.x, equal_nan=True) and np.array_equal(actual.y, expected.y)


@pytest.mark.parametrize("name", ["network_run", "paper_net"])
def test_resume_of_a_format_1_run_retrains_on_the_original_split(run_cli, name):
    run_directory = copy_fixture(name, version=1)
    (run_directory / "metrics.json").rename("original_metrics.json")
    (run_directory / "checkpoint").mkdir()  # simulates an interrupted run
    original_test_mask = pd.read_csv(run_directory / "predictions.csv").split == "test"
    run_cli("train", f"resume={run_directory}", "report=false")
    test_mask = pd.read_csv(run_directory / "predictions.csv").split == "test"
    assert test_mask.equals(original_test_mask)
    assert load(run_directory).pipeline.predictor.architecture.settings["frequencies"] == 0
    original_metrics = json.loads(Path("original_metrics.json").read_bytes())
    target, original_scores = next(iter(original_metrics["test"].items()))
    assert read_metrics(run_directory)["test"][target]["r2"] > original_scores["r2"] - 0.05


def test_format_1_network_supports_explain_optimize_and_fine_tuning(run_cli, run_cli_expecting_error):
    run_directory = copy_fixture("network_categories", version=1)
    assert run_cli("explain", f"run={run_directory}", "method=integrated_gradients")
    assert run_cli("optimize", f"run={run_directory}")
    make_pile_table().to_csv("piles.csv", index=False)
    assert "trained on 48 of these rows" in run_cli_expecting_error("train", *PILES, f"init={run_directory}")
    make_pile_table(seed=1).to_csv("piles.csv", index=False)
    run_cli("train", *PILES, *QUICK, f"init={run_directory}", "out=tuned")
    assert read_metrics("tuned")["test"]["Qu"]["mape"] < 0.1


def test_load_with_newer_format_version_raises_input_error():
    with pytest.raises(InputError, match="Upgrade geonets"):
        load(copy_fixture("network", format_version=99))


@pytest.mark.parametrize("file_name", ["model.json", "arrays.safetensors"])
def test_load_with_corrupted_file_raises_input_error(file_name):
    path = copy_fixture("network") / "model" / file_name
    path.write_bytes(path.read_bytes()[:-9] + b"\0" * 9)
    with pytest.raises(InputError, match="is damaged"):
        load(path.parents[1])


def test_predict_with_untrusted_type_in_skops_file_fails(run_cli, run_cli_expecting_error):
    run_cli("train", "experiment=pile_capacity", "model=svr", "report=false", "out=run")
    skops.io.dump([Fraction(1, 2)], "run/model/learners.skops")
    description = json.loads(Path("run/model/model.json").read_bytes())
    description["sha256"]["learners.skops"] = compute_sha256(Path("run/model/learners.skops"))
    Path("run/model/model.json").write_text(json.dumps(description))
    assert "never saves" in run_cli_expecting_error("predict", "run=run", "row.su_kpa=1")


def test_resumed_config_of_a_release_keeps_its_splits_and_accepts_the_current_rocking_table():
    released_sha256 = "38f67700e0c67bd793856dcba81cbf721195990f9ad0effe4f2bf9fc8a7b6703"
    saved = f"data: {{table: rocking}}\nformat_version: 2\nprovenance: {{data_sha256: {released_sha256}}}\n"
    Path("config.yaml").write_text(saved)
    config = load_resumed_config(["resume=."], {})
    assert not config.data.infer_groups
    assert config.provenance["data_sha256"] == load_dataset(config.data).sha256
