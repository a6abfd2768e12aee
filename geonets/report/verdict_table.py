"""A verdict's scores, as the terminal and the report show them."""

import pandas as pd

from geonets.evaluation.verdict import Verdict
from geonets.report.formatting import format_with_std

_HEADINGS = {"linear": "linear fit", "mean": "guessing the mean"}


def format_verdict_title(verdict: Verdict) -> str:
    return f"Cross-validated scores, ± their deviation over {verdict.n_folds} folds:"


def build_verdict_table(verdict: Verdict, model_name: str) -> pd.DataFrame:
    """Return one row per target and metric, with one column for the model and for each baseline."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for target, metric, baseline, value, std in verdict.scores.itertuples(index=False):
        row = rows.setdefault((target, metric), {"target": target, "metric": metric})
        row[_HEADINGS.get(baseline, f"model: {model_name}")] = format_with_std(value, std)
    return pd.DataFrame(rows.values()).fillna("")
