"""Comparison of a model's cross-validated scores with a linear baseline and a mean baseline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.data.tables.splits import Split
from geonets.engineering.units import Array
from geonets.evaluation.cross_validation import CrossValidationResult, cross_val_predict
from geonets.models.metrics import RELATIVE
from geonets.models.recipe import Recipe
from geonets.models.tasks import get_task

LINEAR = Recipe("linear", "linear")
_MAX_LINEAR_ROWS = 5000  # more rows would not change a linear fit
# To beat a baseline, a model must lower the pooled error by the first fraction and win the second of the folds.
_MIN_IMPROVEMENT, _MIN_WIN_FRACTION = 0.03, 0.6
_FAILURE_PREFIX = "of no use"


@dataclass
class Verdict:
    scores: pd.DataFrame  # target, metric, guess ("model", "linear" or "mean"), value, spread
    sentence: str
    beats_mean_baseline: bool  # for every target
    n_folds: int
    fold_stds: pd.Series  # the standard deviation over folds of the model's scores, by target and metric


@dataclass
class _Scores:
    """The scores of the model or of one baseline, by target and metric."""

    pooled: pd.Series
    by_fold: pd.DataFrame

    @classmethod
    def from_folds(cls, schema: Schema, actual: Sequence[Array], predicted: Sequence[Array]) -> _Scores:
        def compute_scores(y: Array, predictions: Array) -> pd.Series:
            return pd.DataFrame(get_task(schema).score(y, predictions)).unstack().dropna()

        by_fold = pd.DataFrame([compute_scores(*pair) for pair in zip(actual, predicted, strict=True)])
        if not schema.classification:  # use the pooled variance: that of a small fold is unreliable
            for target, variance in zip(schema.targets, np.nanvar(np.vstack(actual), axis=0), strict=True):
                by_fold[target, "r2"] = 1 - by_fold[target, "rmse"] ** 2 / variance
        return cls(compute_scores(np.vstack(actual), np.vstack(predicted)), by_fold)

    def is_better_than(self, baseline: _Scores, error_key: tuple[str, str]) -> bool:
        differences = (self.by_fold[error_key] - baseline.by_fold[error_key]).dropna()  # a fold may lack this target
        has_lower_error = self.pooled[error_key] < (1 - _MIN_IMPROVEMENT) * baseline.pooled[error_key]
        return bool(has_lower_error and (differences < 0).mean() > _MIN_WIN_FRACTION)


def compare_to_baselines(
    recipe: Recipe, dataset: Dataset, result: CrossValidationResult, metric: str, held_out_unit: str = ""
) -> Verdict:
    """Compare the cross-validation `result` of `recipe` with a linear fit on the same splits, and with the mean.

    Args:
        held_out_unit: what each split holds out, in the plural; by default rows or groups.
    """
    schema, splits, predictions = dataset.schema, result.splits, result.predictions
    actual = [dataset.y[split.test] for split in splits]
    linear_splits = [Split(split.train[:: len(split.train) // _MAX_LINEAR_ROWS + 1], split.test) for split in splits]
    linear = cross_val_predict(LINEAR, dataset, linear_splits, 0).predictions
    use_log_error = metric in RELATIVE and not any((values <= 0).any() for values in (*actual, *predictions, *linear))
    # Use the pooled mean: the out-of-fold mean is too weak a baseline when groups differ.
    pooled = get_task(schema).encode_targets(np.vstack(actual))
    mean = np.exp(np.nanmean(np.log(pooled), axis=0)) if use_log_error else np.nanmean(pooled, axis=0)
    sources = {"model": predictions, "linear": linear, "mean": [np.tile(mean, (len(y), 1)) for y in actual]}
    scores = {source: _Scores.from_folds(schema, actual, predicted) for source, predicted in sources.items()}
    error_key = "brier" if schema.classification else "rmse_ln" if use_log_error else "rmse"
    is_linear = recipe.kind.is_linear
    findings = {target: _describe_comparison(scores, (target, error_key), is_linear) for target in schema.targets}
    rows = [
        (*key, source, entry.pooled[key], entry.by_fold[key].std() if key in entry.by_fold else np.nan)
        for key in product(schema.targets, dict.fromkeys([error_key, metric, get_task(schema).summary_metric]))
        for source, entry in scores.items()
        if key in entry.pooled
    ]
    return Verdict(
        pd.DataFrame(rows, columns=["target", "metric", "guess", "value", "spread"]),
        _format_verdict(findings, held_out_unit or ("groups" if dataset.has_groups else "rows")),
        beats_mean_baseline=not any(finding.startswith(_FAILURE_PREFIX) for finding in findings.values()),
        n_folds=len(splits),
        fold_stds=scores["model"].by_fold.std(),
    )


def _describe_comparison(scores: dict[str, _Scores], error_key: tuple[str, str], is_linear: bool) -> str:
    model, mean = scores["model"], scores["mean"]
    if not model.is_better_than(mean, error_key):
        relation = "worse" if model.pooled[error_key] > mean.pooled[error_key] else "not clearly better"
        return f"{_FAILURE_PREFIX}: {relation} than guessing the mean"
    if is_linear:
        return "better than guessing the mean"
    if model.is_better_than(scores["linear"], error_key):
        return "better than both a linear fit and guessing the mean"
    return "no better than a linear fit, though better than guessing the mean"


def _format_verdict(findings: dict[str, str], held_out_unit: str) -> str:
    prefix = f"On {held_out_unit} that it has not seen, the model is"
    targets_by_finding: dict[str, list[str]] = {}
    for target, finding in findings.items():
        targets_by_finding.setdefault(finding, []).append(target)
    if len(targets_by_finding) == 1:
        return f"{prefix} {next(iter(targets_by_finding))}."
    parts = [f"for {' and '.join(targets)}, {finding}" for finding, targets in targets_by_finding.items()]
    return f"{prefix}, {'; '.join(parts)}."
