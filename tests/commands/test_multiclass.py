"""Multiclass targets: label parsing, training and the commands that use the model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics as sklearn_metrics

from geonets import load
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.errors import InputError
from geonets.models.fitting import fit_recipe
from geonets.models.recipe import Recipe
from tests.helpers import QUICK, make_wall_table, read_metrics

WALLS = ["data.path=walls.csv", "data.target=mode"]
LABELS = ["flexure", "flexure-shear", "shear"]
PROBABILITY_COLUMNS = [f"mode_prob_{label}" for label in LABELS]


@pytest.fixture
def walls():
    make_wall_table().to_csv("walls.csv", index=False)
    return make_wall_table()


def build_dataset(frame, **settings):
    return make_dataset(wrap_frame(frame), DataSettings(target=["mode"], **settings))


def replace_labels(frame, replacements):
    """Return `frame` with each of `LABELS` replaced by the element of `replacements` at the same index."""
    mapping = dict(zip(LABELS, replacements, strict=True))
    return frame.assign(mode=frame["mode"].map(mapping))


@pytest.mark.parametrize(
    "model_name", ["net", "stack", "linear", "svr", "gp", "tree", "extra_trees", "adaboost", "chaid", "cart"]
)
def test_train_with_multiclass_target_saves_accurate_classifier(run_cli, walls, model_name):
    overrides = QUICK if model_name in ("net", "stack") else ["report=false"]
    run_cli("train", *WALLS, f"model={model_name}", *overrides, "out=run")
    test_table = make_wall_table(400, seed=1)
    predictions = load("run").predict(test_table.drop(columns="mode"))
    assert list(predictions)[3:] == ["mode_pred", *PROBABILITY_COLUMNS, "mode_set", "outside_range"]
    probabilities = predictions[PROBABILITY_COLUMNS]
    assert probabilities.sum(axis=1).tolist() == approx([1] * 400)
    assert (predictions.mode_pred == np.array(LABELS)[probabilities.to_numpy().argmax(axis=1)]).all()
    for predicted_class, prediction_set in zip(predictions.mode_pred, predictions.mode_set, strict=True):
        assert predicted_class in prediction_set.split("; ")
    assert (predictions.mode_pred == test_table["mode"]).mean() > 0.65
    saved, reloaded = pd.read_csv("run/predictions.csv"), load("run").predict(walls)
    assert reloaded[PROBABILITY_COLUMNS].to_numpy() == approx(saved[PROBABILITY_COLUMNS].to_numpy())
    assert saved["mode"].tolist() == walls["mode"].tolist()


def test_train_with_multiclass_target_matches_sklearn_metrics(run_cli, walls):
    run_cli("train", *WALLS, "model=knn", "data.test_fraction=0.5", "out=run")
    test_rows = pd.read_csv("run/predictions.csv").query("split == 'test'")
    labels, probabilities = test_rows["mode"], test_rows[PROBABILITY_COLUMNS]
    scores = read_metrics("run")["test"]["mode"]
    assert scores["risk"] == approx(1 - sklearn_metrics.accuracy_score(labels, test_rows.mode_pred))
    assert scores["sensitivity"] == approx(sklearn_metrics.balanced_accuracy_score(labels, test_rows.mode_pred))
    assert scores["auc"] == approx(sklearn_metrics.roc_auc_score(labels, probabilities, multi_class="ovr"))
    assert scores["brier"] == approx(sklearn_metrics.brier_score_loss(labels, probabilities))
    prediction_sets = load("run").predict(walls.loc[test_rows.row]).mode_set.str.split("; ")
    assert scores["width"] == approx(prediction_sets.str.len().mean())
    is_covered = ["shear" in prediction_set for prediction_set in prediction_sets[walls["mode"] == "shear"]]
    assert scores["coverage_shear"] == approx(np.mean(is_covered))
    assert "flexure-shear" in Path("run/figures/confusion.svg").read_text(encoding="utf-8")


def test_compare_tune_explain_optimize_with_multiclass_target_write_results(
    run_cli, run_cli_expecting_error, walls, monkeypatch
):
    monkeypatch.setattr("geonets.report.canvas.render_figure", lambda *_: b"<svg/>")
    run_cli("compare", *WALLS, "models=[linear,cart]", "cv.repeats=1", "out=compared")
    assert pd.read_csv("compared/leaderboard.csv").model.tolist() == ["linear", "cart"]
    assert Path("compared/figures/confusion.svg").is_file()
    run_cli("tune", *WALLS, *QUICK, "model.waves=128", "study.trials=2", "study.folds=2", "out=run")
    for method in ("shapley", "integrated_gradients"):
        run_cli("explain", "run=run", f"method={method}", "background=2", f"out={method}")
        attributions = pd.read_csv(f"{method}/attributions.csv")
        assert attributions.target.unique().tolist() == [f"mode = {label}" for label in LABELS]
        # The probabilities sum to 1, so the attributions of an input sum to 0 over the classes.
        assert attributions.groupby("row").span.sum().abs().max() < 0.02
        assert pd.read_csv(f"{method}/importance.csv").input[0] == "span"
    assert "target=flexure or flexure-shear or shear" in run_cli_expecting_error("optimize", "run=run")
    run_cli("optimize", "run=run", "target=SHEAR", "out=best")
    assert pd.read_csv("best/optimum.csv").span[0] < 2


def test_make_dataset_matches_labels_case_insensitively_and_sorts_numeric_codes(walls):
    uppercase_labels = walls["mode"].str.upper() + " "
    mixed_case = build_dataset(walls.assign(mode=walls["mode"].where(walls.index < 60, uppercase_labels)))
    assert mixed_case.schema.labels == LABELS and (mixed_case.y == build_dataset(walls).y).all()
    numeric = build_dataset(replace_labels(walls, [10, 1, -1]), task="classes")
    assert numeric.schema.labels == ["-1", "1", "10"]
    assert (numeric.y == 2 - build_dataset(walls).y).all()
    assert (build_dataset(walls, positive="shear").classes == (walls["mode"] == "shear")).all()


def test_make_dataset_with_misspelled_label_raises_input_error(walls):
    walls.loc[7, "mode"] = "sheer"
    with pytest.raises(InputError, match=r'"sheer" has fewer than 5 rows.*data.missing=\[sheer\]'):
        build_dataset(walls)
    assert len(build_dataset(walls, missing=["sheer"]).y) == 119


def test_make_dataset_with_yes_no_and_third_label_requires_explicit_task(walls):
    ternary = replace_labels(walls, ["no", "marginal", "yes"])
    assert build_dataset(ternary, task="classes").schema.labels == ["marginal", "no", "yes"]
    with pytest.raises(InputError, match="if it is a third class"):
        build_dataset(ternary)
    abbreviated = walls.assign(mode=np.where(walls.index < 80, "F", walls["mode"]))
    assert build_dataset(abbreviated).schema.labels == ["F", *LABELS]


@pytest.mark.parametrize(
    "recipe", [Recipe("net", "network", {"steps": 30}), Recipe("cart", "cart")], ids=["net", "cart"]
)
def test_fit_recipe_with_class_absent_from_fold_predicts_zero_probability(walls, recipe):
    dataset = build_dataset(walls)
    train_indices = np.flatnonzero(dataset.classes != 1)
    pipeline = fit_recipe(recipe, dataset, [train_indices], 0)[0].pipeline
    probabilities = pipeline.predict(dataset.x[train_indices])
    assert not probabilities[:, 1].any()
    assert (probabilities.argmax(axis=1) == dataset.classes[train_indices]).mean() > 0.9
