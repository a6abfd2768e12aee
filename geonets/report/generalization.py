"""Report text that describes the generalization tests and their scores."""

from collections.abc import Mapping

import numpy as np

from geonets.data.tables.dataset import Dataset
from geonets.engineering.units import Array
from geonets.models.metrics import compute_classification_scores
from geonets.report.formatting import format_name

type ScoresByTarget = Mapping[str, Mapping[str, float]]
_MIN_GENERALIZATION_R2 = 0.8  # R²
_MAX_BIAS_RATIO = 1.25  # the median of predicted over actual, or its inverse


def describe_leave_out(column: str, description: str | None, scores: ScoresByTarget) -> str:
    text = description or f"Each value of {column} was held out and predicted by a model trained on the others."
    return f"{text} {_describe_scores(scores)} Intervals are widened to match wherever {column} was not in the table."


def describe_interpolation(scores: ScoresByTarget) -> str:
    text = "The rows form a grid, so interpolation within the blocks that the model has seen was cross-validated too."
    return f"{text} {_describe_scores(scores, adds_conclusion=False)} The other scores are for a new block."


def describe_unseen(
    table: str, rows: Dataset, description: str | None, scores: ScoresByTarget, predicted: Array
) -> str:
    text = description or f"The model was scored on another table. {rows.card.title}"
    source = f"Its {len(rows.x):,} rows are the table {table} ({rows.card.origin})."
    sentences = [text, source, _describe_scores(scores)]
    if not rows.schema.classification and not (rows.y <= 0).any():
        ratio = float(np.nanmedian(predicted / rows.y))
        if not 1 / _MAX_BIAS_RATIO < ratio < _MAX_BIAS_RATIO:
            sentences.append(f"It typically predicts {ratio:.2g} times the true value.")
    return " ".join(sentences)


def describe_baselines(metric: str, scores: ScoresByTarget, baseline_scores: Mapping[str, ScoresByTarget]) -> str:
    def format_mean(by_target: ScoresByTarget) -> str:
        return f"{np.mean([values.get(metric, np.nan) for values in by_target.values()]):.3g}"

    others = _join_items([f"{format_mean(values)} for {name}" for name, values in baseline_scores.items()])
    return f"{format_name(metric)}, on the same test rows: {format_mean(scores)} for this model, against {others}."


def describe_collapse(collapsed: Array, probabilities: Array) -> str:
    auc = compute_classification_scores(collapsed, probabilities).get("auc")
    return (
        f"A second network predicts the probability of collapse. Of {len(probabilities):,} test analyses it expects "
        f"{probabilities.mean():.1%} to collapse, and {collapsed.mean():.1%} did{f' (AUC {auc:.3f})' if auc else ''}. "
        "The other scores are for analyses that did not."
    )


def _describe_scores(scores: ScoresByTarget, *, adds_conclusion: bool = True) -> str:
    if risks := [values["risk"] for values in scores.values() if "risk" in values]:
        return f"{risks[0]:.0%} of the rows are misclassified."
    r2 = {target: values["r2"] for target, values in scores.items() if "r2" in values}
    if not r2:
        return ""
    summary = f"R² is {_join_items([f'{value:.2f} for {target}' for target, value in r2.items()])}."
    if not adds_conclusion:
        return summary
    if max(r2.values()) < 0:
        return f"{summary} Below 0 is worse than guessing these rows' mean, so the model does not generalize to them."
    weak_targets = [target for target, value in r2.items() if value < _MIN_GENERALIZATION_R2]
    if not weak_targets:
        return f"{summary} So the model generalizes."
    if len(weak_targets) == len(r2):
        return f"{summary} So the model generalizes poorly."
    return f"{summary} So the model generalizes, but poorly for {_join_items(weak_targets)}."


def _join_items(items: list[str]) -> str:
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else items[0]
