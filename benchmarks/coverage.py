"""Measure the empirical coverage of the 90% intervals over repeated holdout splits of the real tables."""

import sys

import pandas as pd

from benchmarks.common import REAL_TABLES, SEED, load_experiment, make_holdout_splits
from geonets.evaluation.calibration import fit_model
from geonets.evaluation.scoring import score_model
from geonets.report.terminal import show_table

MODEL_NAMES = ("net", "linear", "forest")


def compute_coverage(experiment_name: str, model_name: str, split_count: int = 20) -> float:
    """Return the fraction of the test rows of `split_count` splits whose first target is inside its interval."""
    config, dataset = load_experiment(experiment_name)
    covered_count, test_count = 0.0, 0
    for split in make_holdout_splits(config, dataset, split_count, SEED + 1000):
        calibration = fit_model(config.build_recipe(model_name), dataset, split.train, SEED + split.repeat)
        scores, _ = score_model(calibration, dataset, split.train)
        covered_count += scores["test"][dataset.schema.targets[0]]["coverage"] * len(split.test)
        test_count += len(split.test)
    return covered_count / test_count


if __name__ == "__main__":
    rows = []
    for experiment_name in sys.argv[1:] or REAL_TABLES:
        coverages = {model_name: compute_coverage(experiment_name, model_name) for model_name in MODEL_NAMES}
        rows.append({"table": experiment_name} | coverages)
    show_table(pd.DataFrame(rows))
