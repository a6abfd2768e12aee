"""A run's scores as tables, and its predictions as pairs to plot."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from geonets.data.tables.schema import Schema
from geonets.evaluation.scoring import Scores
from geonets.report.figures import Pairs
from geonets.report.formatting import format_name, format_rounded


def build_score_table(scores: Scores) -> pd.DataFrame:
    """Return one row of scores per split and target."""
    rows = [
        {"split": split, "target": target, **values}
        for split, split_scores in scores.items()
        for target, values in split_scores.items()
    ]
    return pd.DataFrame(rows)


def format_scores(columns: Mapping[str, tuple[str, Mapping[str, float]]], stds: pd.Series) -> pd.DataFrame:
    """Return one row per score. `columns` maps a heading to (target, scores); `stds` is indexed by (target, score)."""
    cells = {
        heading: {name: format_rounded(value, stds.get((target, name), np.nan)) for name, value in values.items()}
        for heading, (target, values) in columns.items()
    }
    return pd.DataFrame(cells).fillna("").rename(index=format_name).reset_index(names="Score", allow_duplicates=True)


def group_pairs(predictions: pd.DataFrame, key_index: int, schema: Schema, target: str) -> Pairs:
    """Return actual and predicted `target` values, grouped by the split or model in column `key_index`."""
    # By position, since a target may share its name with one of the leading columns.
    prediction_index = list(predictions).index(f"{target}_pred")
    actual, pairs = predictions.iloc[:, prediction_index - 1], {}
    if schema.labels:
        actual, predicted = actual.map(schema.labels.index), predictions.iloc[:, prediction_index + 1 :].to_numpy(float)
    else:
        column_index = prediction_index + 1 if schema.classification else prediction_index
        predicted = predictions.iloc[:, column_index].to_numpy(float)
    for name in predictions.iloc[:, key_index].unique():
        if (rows := ((predictions.iloc[:, key_index] == name) & actual.notna()).to_numpy()).any():
            pairs[name] = actual.to_numpy(float)[rows], predicted[rows]
    return pairs
