"""Scores and predictions of a trained model, by split."""

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.evaluation.calibration import CalibrationResult
from geonets.models.tasks import get_task

type Scores = dict[str, dict[str, dict[str, float]]]  # by split, target and metric


def score_model(calibration: CalibrationResult, dataset: Dataset, train: np.ndarray) -> tuple[Scores, pd.DataFrame]:
    """Return the scores by split and a frame of the predictions. Rows outside the indices `train` are test rows."""
    model, schema = calibration.model, dataset.schema
    split = np.full(len(dataset.x), "test", dtype=object)
    split[train] = "train"
    split[calibration.fit.indices[calibration.fit.estimator.validation_indices_]] = "validation"
    predicted = model.predict_array(dataset.x)
    indices = {name: np.flatnonzero(split == name) for name in ("train", "validation", "test")}
    by_split = {name: (rows, predicted[rows]) for name, rows in indices.items()}
    for name, result in calibration.out_of_fold.items():
        by_split[name] = result.pooled_indices, result.pooled_predictions
    task = get_task(schema)
    scores = {name: task.score(dataset.y[rows], values) for name, (rows, values) in by_split.items() if len(rows)}
    if "test" in scores:
        for name, interval_scores in model.task.score_intervals(
            model, dataset.take(np.flatnonzero(split == "test"))
        ).items():
            scores["test"][name] |= interval_scores
    labels = pd.DataFrame({"row": dataset.rows, "split": split})
    predictions = pd.DataFrame(get_task(schema).tabulate_predictions(dataset.y, predicted))
    return scores, pd.concat([labels, predictions], axis=1)


def flatten_scores(scores: Scores) -> dict[str, float]:
    """Return the scores flattened under the keys `split/target/metric`."""
    return {
        f"{split}/{target}/{metric}": value
        for split, targets in scores.items()
        for target, values in targets.items()
        for metric, value in values.items()
    }
