"""A comparison's leaderboard, for the terminal, LaTeX and the page."""

from collections.abc import Mapping, Sequence

import pandas as pd

from geonets.data.tables.cards import Card
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import split_unit
from geonets.report import figures, latex
from geonets.report.figures import TAYLOR_CAPTION, add_confusion, build_one_vs_rest_pairs, plot_taylor
from geonets.report.formatting import format_name, format_rounded, format_with_std
from geonets.report.page import Page
from geonets.report.scores import group_pairs

TIE_FOOTNOTE = "* cannot be told apart from the best (corrected t-test, 5% level)."
_SHORT_NAMES = {"mape": "MAPE", "a20": "a20", "ratio_mean": "Mean A/P", "ratio_cov": "COV A/P", "risk": "Misclassified"}
_REGRESSION_METRICS = ("r2", "rmse", "mae", "mape", "vaf", "a20", "ratio_mean", "ratio_cov")
_LEADERBOARD_METRICS = (*_REGRESSION_METRICS, "risk", "sensitivity", "specificity", "auc", "brier")
_MAX_CURVES = 8


def summarize_leaderboard(leaderboard: pd.DataFrame, metric: str) -> pd.DataFrame:
    excluded = (metric, "vaf", "ratio_mean", "ratio_cov")
    other_metrics = [name for name in _LEADERBOARD_METRICS if name in leaderboard and name not in excluded]
    columns = ["model", metric, f"{metric}_std", *other_metrics, "fit_time_s"]
    table = leaderboard[columns].rename(columns={f"{metric}_std": "spread"})
    tie_marks = leaderboard.ties_with_best.map({True: " *", False: ""})
    return table.assign(model=leaderboard.model + tie_marks, fit_time_s=leaderboard.fit_time_s.round(2))


def format_leaderboard(leaderboard: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Return `leaderboard` as text, with each score rounded according to its standard deviation over the folds."""
    table = {"Model": summarize_leaderboard(leaderboard, metric).model}
    cells = map(format_with_std, leaderboard[metric], leaderboard[f"{metric}_std"], strict=True)
    table[format_name(metric)] = pd.Series(cells)
    for name in [name for name in _LEADERBOARD_METRICS if name in leaderboard and name != metric]:
        cells = map(format_rounded, leaderboard[name], leaderboard[f"{name}_std"], strict=True)
        table[_SHORT_NAMES.get(name) or format_name(name)] = pd.Series(cells)
    return pd.DataFrame(table)


def format_latex_leaderboard(leaderboard: pd.DataFrame, metric: str, card: Card) -> str:
    caption = f"Cross-validated scores, ± standard deviation over the folds. Origin of the data: {card.origin}."
    caption += f" {TIE_FOOTNOTE}"
    if "ratio_mean" in leaderboard:
        caption += " A/P is actual over predicted."
    table = format_leaderboard(leaderboard, metric)
    header, *rows = ([latex.escape_text(cell) for cell in row] for row in [table.columns, *table.to_numpy()])
    return latex.format_document([latex.format_table(latex.escape_text(caption), header, rows)])


def add_comparison(
    page: Page,
    dataset: Dataset,
    leaderboard: pd.DataFrame,
    metric: str,
    by_fold: Mapping[str, pd.DataFrame],
    predictions: pd.DataFrame,
    warnings: Sequence[str],
) -> None:
    schema, target = dataset.schema, dataset.schema.targets[0]
    page.add_heading("Verdict")
    page.add_lead(warnings[0])
    stds = leaderboard[f"{metric}_std"]
    bounds = zip(leaderboard.gap_low, leaderboard.gap_high, stds, strict=True)
    intervals = [f"{format_rounded(low, std)} to {format_rounded(high, std)}" for low, high, std in bounds]
    page.add_table(format_leaderboard(leaderboard, metric).assign(**{"Gap to the best": ["", *intervals[1:]]}))
    page.add_text(
        f"{TIE_FOOTNOTE}{' A/P is actual over predicted.' if 'ratio_mean' in leaderboard else ''} "
        f"Every model has the same {len(by_fold[leaderboard.model[0]])} folds, and is fitted on their training rows "
        f"alone. Scores pool the held-out rows{', and average the targets' if len(schema.targets) > 1 else ''}; ± is "
        "the standard deviation over the folds. The gap is the 95% confidence interval of a model's first score "
        "minus the best model's, corrected for overlapping folds (Nadeau & Bengio 2003).",
        *warnings[1:],
    )
    unit = split_unit(target)[1] if metric in ("rmse", "mae") else ""
    scores = {name: table.reindex(columns=[metric])[metric].to_numpy() for name, table in by_fold.items()}
    caption = "Scores across folds. Whiskers reach the 10th and 90th percentiles, and the triangle is the mean."
    page.add_figure("folds", figures.plot_boxes(scores, format_name(metric) + (f" ({unit})" if unit else "")), caption)
    pairs_by_model = group_pairs(predictions, 0, schema, target)
    pairs = {name: pairs_by_model[name] for name in leaderboard.model}
    page.add_heading(f"Held-out predictions of {target}")
    if schema.classification:
        add_confusion(page, schema, dict(list(pairs.items())[:3]))
        curves: figures.Pairs = dict(list(pairs.items())[:_MAX_CURVES])
        subject = "the leading models"
        if schema.labels:
            curves = build_one_vs_rest_pairs(schema, *pairs[leaderboard.model[0]])
            subject = f"{leaderboard.model[0]}, each class against the rest"
        caption = f"ROC, gains and calibration of {subject}."
        page.add_figure("classification", figures.plot_classification(curves), caption)
        return
    origin = dataset.card.origin
    best_three = {name: {"held-out": pair} for name, pair in list(pairs.items())[:3]}
    figure = figures.plot_predictions(best_three, [target] * 3, origin)
    page.add_figure("predicted", figure, "The leading models' predictions.")
    page.add_figure("residuals", figures.plot_residuals(best_three, [target] * 3, origin), "Their residuals.")
    page.add_figure("taylor", plot_taylor({"": pairs}), f"Taylor diagram. {TAYLOR_CAPTION}")
