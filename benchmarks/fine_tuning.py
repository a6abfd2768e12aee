"""Measure the effect of pretraining on `rocking_large`, for small noisy samples from another soil and other records."""

import tempfile

import numpy as np
import pandas as pd

from benchmarks.common import SEED, load_experiment
from geonets import cli, load
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split, split_holdout
from geonets.evaluation.cross_validation import CrossValidationResult, cross_val_predict
from geonets.evaluation.leaderboard import compute_fold_scores
from geonets.report.terminal import show_table
from geonets.runs.fine_tuning import load_pretrained_recipe

TARGET_EXPERIMENT = ("rocking", "data=rocking_soft_soil", "data.group=record")
TRAINING_ROW_COUNTS = (30, 70, 140)
SPLIT_COUNT = 20


def make_subsampled_splits(dataset: Dataset, training_row_count: int) -> list[Split]:
    """Return holdout splits that are grouped by record, each with a random sample of its training rows."""
    splits = []
    for repeat in range(SPLIT_COUNT):
        candidates, test = split_holdout(dataset.groups, None, 0.4, SEED + repeat)
        train = np.random.default_rng(SEED + repeat).choice(candidates, training_row_count, replace=False)
        splits.append(Split(train, test, repeat=repeat))
    return splits


def main() -> None:
    with tempfile.TemporaryDirectory() as run_directory:
        cli.main(["train", "experiment=rocking_large", f"seed={SEED}", "report=false", f"out={run_directory}"])
        config = load_experiment(*TARGET_EXPERIMENT)[0]
        init_config, dataset = load_experiment(*TARGET_EXPERIMENT, f"init={run_directory}")
        fine_tuning_recipe, dataset, _ = load_pretrained_recipe(init_config, init_config.build_recipe("net"), dataset)
        pretrained_model = load(run_directory)
    rows = []
    for training_row_count in TRAINING_ROW_COUNTS:
        splits = make_subsampled_splits(dataset, training_row_count)
        pretrained_predictions = [pretrained_model.predict_array(dataset.x[split.test]) for split in splits]
        results = {
            "trained from scratch": cross_val_predict(config.build_recipe("net"), dataset, splits, SEED),
            "fine-tuned": cross_val_predict(fine_tuning_recipe, dataset, splits, SEED),
            "pretrained only": CrossValidationResult(splits, pretrained_predictions),
        }
        for name, result in results.items():
            scores = compute_fold_scores(dataset, result)
            rows.append((training_row_count, name, scores.rmse_ln.mean(), scores.rmse_ln.std(), scores.mape.mean()))
    show_table(pd.DataFrame(rows, columns=["training rows", "net", "rmse_ln", "rmse_ln_std", "mape"]))


if __name__ == "__main__":
    main()
