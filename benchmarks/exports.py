"""Measure how much distillation increases the error of `net` on the test rows of each tidy table.

usage: python -m benchmarks.exports [DIRECTORY]     the default is $GEONETS_DATA/tables
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SEED
from benchmarks.tidy_tables import load_datasets, make_grouped_splits
from geonets.data.tables.dataset import Dataset
from geonets.evaluation.calibration import fit_model
from geonets.exporting.closed_form import build_distilled_form
from geonets.models.tasks import get_task
from geonets.report.terminal import show_table
from geonets.runs.config import load_config

FOLD_COUNT = 3


def compute_pooled_error(dataset: Dataset, targets: list[np.ndarray], predictions: list[np.ndarray]) -> float:
    """Return the square root of the Brier score, or the RMSE of ln(y). The lists have an array per fold."""
    scores = get_task(dataset.schema).score_mean(np.vstack(targets), np.vstack(predictions))
    return scores["brier"] ** 0.5 if "brier" in scores else scores["rmse_ln"]


def benchmark_distillation(dataset: Dataset) -> dict[str, float | str]:
    recipe = load_config().build_recipe("net")
    targets, original_predictions, distilled_predictions = [], [], []
    unit_counts, estimated_increases, durations = [], [], []
    for train, test in make_grouped_splits(dataset, SEED + 1)[:FOLD_COUNT]:
        model = fit_model(recipe, dataset, train, SEED).model
        start = time.perf_counter()
        form = build_distilled_form(model, recipe, dataset.take(train), max_error_increase=np.inf)
        durations.append(time.perf_counter() - start)
        unit_counts.append(len(form.pipeline.predictor.hidden[0].bias))
        estimated_increases.append(form.error_increase)
        targets.append(dataset.y[test])
        original_predictions.append(model.pipeline.predict(dataset.x[test]))
        distilled_predictions.append(form.pipeline.predict(dataset.x[test]))
    original_error = compute_pooled_error(dataset, targets, original_predictions)
    distilled_error = compute_pooled_error(dataset, targets, distilled_predictions)
    return {
        "original error": original_error,
        "distilled error": distilled_error,
        "error increase": distilled_error / original_error - 1,
        "estimated increase": np.mean(estimated_increases),
        "hidden units": ", ".join(map(str, unit_counts)),
        "time s": np.mean(durations),
    }


if __name__ == "__main__":
    directory = Path(sys.argv[1]) if sys.argv[1:] else Path(os.environ.get("GEONETS_DATA", "."), "tables")
    rows = [{"table": name} | benchmark_distillation(dataset) for name, dataset in load_datasets(directory).items()]
    show_table(pd.DataFrame(rows))
