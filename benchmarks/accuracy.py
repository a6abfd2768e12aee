"""Cross-validate every model of each experiment, as `geonets compare` does, and build the README's summary table."""

import numpy as np
import pandas as pd

from benchmarks.common import SEED, load_experiment
from geonets.data.tables.dataset import Dataset
from geonets.evaluation.cross_validation import cross_val_predict, make_repeated_splits
from geonets.evaluation.leaderboard import build_leaderboard
from geonets.models.fitting import fit_recipe
from geonets.models.metrics import compute_classification_scores
from geonets.report.formatting import format_with_std
from geonets.report.terminal import show_table

# Maps each experiment of the README's table to the model that implements its published method.
PUBLISHED_MODELS = {
    "pile_load_tests": "meyerhof",
    "pile_sand": None,
    "rocking_tests": "knn",
    "liquefaction_field": "boulanger",
    "liquefaction": "chaid_spt",
    "pile_capacity": "paper_net",
    "drift": "paper_net",
    "ductility": "paper_net",
    "rocking": "knn",
}
NON_BASELINE_MODELS = ("net", "net_unconstrained", "stack")
ADDITIONAL_COMPARISONS = [  # an experiment name, followed by its overrides
    ("liquefaction", "data.group=null", "models=[net,net_unconstrained,boosting,stack,chaid_spt,logistic,youd]"),
    ("rocking_tests", "cv.folds=null"),
    ("rocking_tests", "data.group=null"),
    ("rocking_settlement", "models=[net,knn,boosting]"),
    ("rocking_large", "models=[net,knn,linear]", "cv.repeats=1"),
]


def select_metric(dataset: Dataset) -> str:
    """Return the name of the misclassification rate, or of the RMSE, which is of ln(y) if every y is positive."""
    if dataset.schema.classification:
        return "risk"
    return "rmse_ln" if (dataset.y > 0).all() else "rmse"


def compare_models(experiment_name: str, *overrides: str) -> tuple[pd.DataFrame, str]:
    """Print the leaderboard of the experiment's first target, and return it with the name of its ranking metric."""
    config, dataset = load_experiment(experiment_name, f"seed={SEED}", *overrides)
    splits = make_repeated_splits(dataset, config.cv.folds, config.cv.repeats, config.seed)
    is_multi_target = len(dataset.schema.targets) > 1
    model_names = [name for name in config.models if not (is_multi_target and name == "stack")]
    results = {name: cross_val_predict(config.build_recipe(name), dataset, splits, config.seed) for name in model_names}
    if is_multi_target:
        dataset.schema.targets, dataset.y = dataset.schema.targets[:1], dataset.y[:, :1]
        for result in results.values():
            result.predictions = [predicted[:, :1] for predicted in result.predictions]
    metric = select_metric(dataset)
    leaderboard = build_leaderboard(dataset, splits, results, metric)
    columns = ["model", metric, f"{metric}_std", "gap_low", "gap_high", "brier", "brier_std", "r2", "mape", "mape_std"]
    available_columns = [column for column in columns if column in leaderboard]
    show_table(leaderboard[available_columns], " ".join([experiment_name, *overrides]))
    return leaderboard, metric


def build_summary_row(experiment_name: str, published_model: str | None) -> dict[str, str]:
    leaderboard, metric = compare_models(experiment_name)
    scores = {row["model"]: format_with_std(row[metric], row[f"{metric}_std"]) for _, row in leaderboard.iterrows()}
    best_baseline = next(name for name in leaderboard.model if name not in NON_BASELINE_MODELS)
    return {
        "experiment": experiment_name,
        "origin": leaderboard.origin[0],
        "metric": metric,
        "published": scores.get(published_model, ""),
        "best baseline": f"{scores[best_baseline]} ({best_baseline})",
        "net": scores["net"],
    }


def score_liquefaction_transfer() -> pd.DataFrame:
    """Return the scores on Cetin's observed labels of models that are trained on Hanna's computed labels."""
    config, hanna = load_experiment("liquefaction_field", "data=hanna2007")
    _, cetin = load_experiment("liquefaction_field")
    rows = []
    for model_name in ("net", "boosting", "logistic"):
        (fit,) = fit_recipe(config.build_recipe(model_name), hanna, [np.arange(len(hanna.x))], SEED)
        probabilities = fit.pipeline.predict(cetin.x)[:, 0]
        rows.append({"model": model_name} | compute_classification_scores(cetin.y[:, 0], probabilities))
    return pd.DataFrame(rows)


if __name__ == "__main__":
    summary = pd.DataFrame([build_summary_row(name, model_name) for name, model_name in PUBLISHED_MODELS.items()])
    for arguments in ADDITIONAL_COMPARISONS:
        compare_models(*arguments)
    show_table(score_liquefaction_transfer(), "Trained on Hanna, scored on Cetin")
    show_table(summary, "The README's table")
