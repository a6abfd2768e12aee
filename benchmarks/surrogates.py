"""Score each output of the drift and ductility networks on test rows, on held-out frames and on unseen tables."""

import numpy as np
import pandas as pd

from benchmarks.common import SEED, load_experiment, make_holdout_splits
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.splits import Split
from geonets.evaluation.cross_validation import cross_val_predict
from geonets.models.fitting import fit_recipe
from geonets.models.tasks import get_task
from geonets.paths import TABLES
from geonets.report.terminal import show_table
from geonets.runs.config import Config

CASES = [  # experiment name, model name, split count
    ("drift", "net", 10),
    ("drift", "paper_net", 10),
    ("drift_sa", "net", 10),
    ("drift_sa", "paper_net", 10),
    ("ductility", "net", 5),
    ("ductility", "paper_net", 10),
    ("drift_family", "net", 5),
]


def score_holdout_splits(config: Config, dataset: Dataset, model_name: str, split_count: int) -> list[dict]:
    """Return the scores of each split and target on the test rows, `config.unseen` and `config.score_below`."""
    splits = make_holdout_splits(config, dataset, split_count)
    seeds = [SEED + split.repeat for split in splits]
    fits = fit_recipe(config.build_recipe(model_name), dataset, [split.train for split in splits], seeds)
    features = dataset.schema.features
    unseen_datasets = {table: load_dataset(DataSettings(table=table, features=features)) for table in config.unseen}
    task, rows = get_task(dataset.schema), []
    for split, fit in zip(splits, fits, strict=True):
        test = dataset.take(split.test)
        subsets = {"test": test, **unseen_datasets}
        for threshold in config.score_below.values():
            subsets[f"test ≤ {threshold:g}"] = test.take(np.flatnonzero(test.y[:, 0] <= threshold))
        for subset_name, subset in subsets.items():
            target_scores = task.score(subset.y, fit.pipeline.predict(subset.x))
            rows += [{"subset": subset_name, "target": target} | scores for target, scores in target_scores.items()]
    return rows


def score_held_out_frames(config: Config, dataset: Dataset, model_name: str, input_name: str) -> list[dict]:
    """Return the pooled scores of each seed and target, with one fold per value of the column `input_name`."""
    column = dataset.x[:, dataset.schema.features.index(input_name)]
    splits = [
        Split(np.flatnonzero(column != value), np.flatnonzero(column == value), fold)
        for fold, value in enumerate(np.unique(column))
    ]
    task, rows = get_task(dataset.schema), []
    for seed in range(SEED, SEED + 3):
        result = cross_val_predict(config.build_recipe(model_name), dataset, splits, seed)
        target_scores = task.score(dataset.y[result.pooled_indices], result.pooled_predictions)
        rows += [{"subset": "held-out frame", "target": target} | scores for target, scores in target_scores.items()]
    return rows


def benchmark_surrogate(experiment_name: str, model_name: str, split_count: int) -> list[dict]:
    """Return a row of mean scores for each subset and target."""
    config, dataset = load_experiment(experiment_name)
    rows = score_holdout_splits(config, dataset, model_name, split_count)
    if config.leave_out:
        rows += score_held_out_frames(config, dataset, model_name, config.leave_out)
    grouped = pd.DataFrame(rows).groupby(["subset", "target"], sort=False)
    mean_scores = grouped[["r2", "median_error", "p95_error"]].mean()
    summary = mean_scores.assign(r2_std=grouped.r2.std(), experiment=experiment_name, model=model_name)
    return summary.reset_index().to_dict("records")


def tabulate_dispersion() -> pd.DataFrame:
    """Return the dispersion of ln(drift) at fixed median drifts, since the measures' intensities are not comparable."""
    median_drifts, rows = [0.005, 0.01, 0.02, 0.03], []
    for measure, table_name in (("INp", "drift"), ("Sa(T1)", "drift_sa")):
        for frame_name, curve in pd.read_csv(TABLES / f"{table_name}.csv").groupby("frame", sort=False):
            dispersions = np.interp(median_drifts, curve.drift_median, curve.dispersion, right=np.nan)
            rows.append((measure, frame_name, *dispersions))
    return pd.DataFrame(rows, columns=["measure", "frame", *map(str, median_drifts)])


if __name__ == "__main__":
    show_table(pd.DataFrame([row for case in CASES for row in benchmark_surrogate(*case)]))
    show_table(tabulate_dispersion(), "Dispersion of ln(drift), by median drift")
