"""Compare the error, CPU time and intervals of `net` and `stack` with CatBoost, RealMLP and TabM on tidy tables.

usage: python -m benchmarks.peers [DIRECTORY] [--models net catboost …] [--seed 0]

The models `realmlp` and `tabm` run only if they are named. Their package, pytabkit 1.8, needs `torch.jit.script`, which
the pinned PyTorch no longer has.

The default tables are those in $GEONETS_DATA/tables, and FoRDy's rotations. The error is the RMSE of ln y or, for
classification, the square root of the Brier score summed over classes. The peers are trained on ln y, whereas geonets
selects its own target transform. A target with non-positive values is not transformed. Each fit uses one thread.
"""

import argparse
import contextlib
import io
import logging
import math
import os
import time
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config

from benchmarks import tidy_tables
from benchmarks.common import SEED
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import split_holdout
from geonets.evaluation.calibration import fit_model
from geonets.models.classes import expand_class_probabilities
from geonets.models.fitting import fit_recipe
from geonets.models.intervals import LEVEL, ClassSets
from geonets.models.model import Model
from geonets.report.terminal import show_table
from geonets.runs.config import Config

# A `type` statement in `__main__` cannot be pickled for the workers.
Predictor = Callable[[np.ndarray], np.ndarray]  # returns ln y [rows, 1], or probabilities [rows, classes]

_TABM_BATCH_SIZE = 64
_TABM_EARLY_STOPPING_STEPS = 200


def transform_target(dataset: Dataset, values: np.ndarray) -> np.ndarray:
    """Return the logarithm of `values` if every target of `dataset` is positive, and otherwise `values`."""
    return np.log(values) if (dataset.y > 0).all() else values


def encode_targets(dataset: Dataset) -> np.ndarray:
    """Return the targets in the output format of a `Predictor`: transformed values, or one-hot encoded classes."""
    if dataset.classes is None:
        return transform_target(dataset, dataset.y)
    return np.eye(int(dataset.y.max()) + 1)[dataset.classes.astype(int)]


def fit_peer(
    make_classifier: Callable, make_regressor: Callable, dataset: Dataset, train: np.ndarray, **fit_arguments: object
) -> Predictor:
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        if dataset.classes is None:
            regressor = make_regressor().fit(dataset.x[train], encode_targets(dataset)[train, 0], **fit_arguments)
            return lambda x: regressor.predict(x).reshape(-1, 1)
        classifier = make_classifier().fit(dataset.x[train], dataset.classes[train].astype(int), **fit_arguments)
    # A class that is absent from `train` has a probability of 0.
    return lambda x: classifier.predict_proba(x) @ np.eye(encode_targets(dataset).shape[1])[classifier.classes_]


def fit_catboost(dataset: Dataset, train: np.ndarray) -> Predictor:
    """Fit CatBoost with its defaults: 1,000 trees, and no validation set."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    settings = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return fit_peer(partial(CatBoostClassifier, **settings), partial(CatBoostRegressor, **settings), dataset, train)


def select_validation_indices(dataset: Dataset, train: np.ndarray) -> np.ndarray:
    """Return the indices into `train` of a grouped 20% holdout set."""
    training_set = dataset.take(train)
    return split_holdout(training_set.groups, training_set.classes, 0.2, SEED).test


def fit_realmlp(dataset: Dataset, train: np.ndarray) -> Predictor:
    """Fit pytabkit's tuned defaults (256 epochs). A classifier validates on cross-entropy, to score probabilities."""
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    settings = {"device": "cpu", "n_threads": 1, "random_state": SEED}
    make_classifier = partial(RealMLP_TD_Classifier, **settings, val_metric_name="cross_entropy", use_ls=False)
    make_regressor = partial(RealMLP_TD_Regressor, **settings)
    return fit_peer(make_classifier, make_regressor, dataset, train, val_idxs=select_validation_indices(dataset, train))


def fit_tabm(dataset: Dataset, train: np.ndarray) -> Predictor:
    """Fit TabM with piecewise-linear embeddings. Its default `patience` of 16 epochs is 16 steps on a small table."""
    from pytabkit import TabM_D_Classifier, TabM_D_Regressor

    early_stopping_epochs = max(16, math.ceil(_TABM_EARLY_STOPPING_STEPS * _TABM_BATCH_SIZE / (0.8 * len(train))))
    settings = {"device": "cpu", "n_threads": 1, "random_state": SEED}
    settings |= {"batch_size": _TABM_BATCH_SIZE, "patience": early_stopping_epochs}
    settings |= {"num_emb_type": "pwl", "num_emb_n_bins": 16, "d_block": 256, "n_blocks": 2}
    make_classifier = partial(TabM_D_Classifier, **settings, val_metric_name="cross_entropy")
    make_regressor = partial(TabM_D_Regressor, **settings)
    return fit_peer(make_classifier, make_regressor, dataset, train, val_idxs=select_validation_indices(dataset, train))


def fit_geonets(model_name: str, dataset: Dataset, train: np.ndarray) -> Predictor:
    (fit,) = fit_recipe(Config().build_recipe(model_name), dataset, [train], SEED)
    if dataset.classes is None:
        return lambda x: transform_target(dataset, fit.pipeline.predict(x))
    return lambda x: expand_class_probabilities(fit.pipeline.predict(x))


FIT_FUNCTIONS: dict[str, Callable[[Dataset, np.ndarray], Predictor]] = {
    "catboost": fit_catboost,
    "realmlp": fit_realmlp,
    "tabm": fit_tabm,
    "net": partial(fit_geonets, "net"),
    "stack": partial(fit_geonets, "stack"),
}


def measure_error_and_time(model_name: str, dataset: Dataset, seed: int) -> dict[str, float]:
    """Return the pooled error, its std over the folds, and the median fit time (the first fit includes imports)."""
    squared_errors, durations = [], []
    for train, test in tidy_tables.make_grouped_splits(dataset, seed):
        start = time.process_time()
        predict = FIT_FUNCTIONS[model_name](dataset, train)
        durations.append(time.process_time() - start)
        residuals = predict(dataset.x[test]) - encode_targets(dataset)[test]
        squared_errors.append((residuals**2).sum(axis=1))
    pooled_error = np.sqrt(np.concatenate(squared_errors).mean())
    fold_errors = [np.sqrt(fold_squared_errors.mean()) for fold_squared_errors in squared_errors]
    return {"error": pooled_error, "error_std": np.std(fold_errors), "fit_time_s": np.median(durations)}


def predict_geonets_intervals(model: Model, dataset: Dataset, test: np.ndarray) -> np.ndarray:
    """Return transformed interval bounds [rows, 2], or a boolean mask of the prediction sets [rows, classes]."""
    if isinstance(model.intervals, ClassSets):
        return model.intervals.compute_prediction_sets(model.predict_array(dataset.x[test]), LEVEL)
    columns = model.predict_columns(dataset.x[test])
    return transform_target(dataset, np.column_stack([columns["y_low"], columns["y_high"]]))


def compute_conformal_quantile(scores: np.ndarray) -> float:
    """Return the conformal `LEVEL` quantile of `scores`, which is infinite if there are too few of them."""
    rank = math.ceil(LEVEL * (len(scores) + 1))
    return np.append(np.sort(scores), np.inf)[rank - 1]


def predict_catboost_intervals(dataset: Dataset, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Return split conformal intervals, or class-conditional prediction sets, calibrated on 20% of `train`."""
    calibration_indices = train[select_validation_indices(dataset, train)]
    predict = fit_catboost(dataset, np.setdiff1d(train, calibration_indices))
    errors = np.abs(predict(dataset.x[calibration_indices]) - encode_targets(dataset)[calibration_indices])
    predicted = predict(dataset.x[test])
    if dataset.classes is None:
        return predicted + np.array([-1, 1]) * compute_conformal_quantile(errors[:, 0])
    classes, class_count = dataset.classes[calibration_indices], predicted.shape[1]
    thresholds = [compute_conformal_quantile(errors[classes == index, index]) for index in range(class_count)]
    return 1 - predicted <= thresholds


def measure_coverage_and_width(model_name: str, dataset: Dataset, seed: int) -> dict[str, float]:
    targets = encode_targets(dataset)
    intervals = np.empty((len(dataset.x), 2 if dataset.classes is None else targets.shape[1]))
    for train, test in tidy_tables.make_grouped_splits(dataset, seed):
        if model_name == "catboost":
            intervals[test] = predict_catboost_intervals(dataset, train, test)
        else:
            model = fit_model(Config().build_recipe(model_name), dataset, train, SEED).model
            intervals[test] = predict_geonets_intervals(model, dataset, test)
    if dataset.classes is None:
        low, high = intervals.T
        is_covered = (low <= targets[:, 0]) & (targets[:, 0] <= high)
        return {"coverage": np.mean(is_covered), "width": np.mean(high - low)}
    is_covered = intervals * targets  # [rows, classes]
    class_coverages = is_covered.sum(axis=0) / targets.sum(axis=0)
    return {
        "coverage": is_covered.sum(axis=1).mean(),
        "width": intervals.sum(axis=1).mean(),
        "min coverage": class_coverages.min(),
        "max coverage": class_coverages.max(),
    }


def run_measurements(
    measure: Callable, model_names: list[str], datasets: dict[str, Dataset], seed: int
) -> pd.DataFrame:
    """Call `measure` on every dataset and model. Return a row per dataset, and a column per metric and model."""
    cases = [(table_name, model_name) for table_name in datasets for model_name in model_names]
    jobs = (delayed(measure)(model_name, datasets[table_name], seed) for table_name, model_name in cases)
    with parallel_config(backend="loky", inner_max_num_threads=1):
        results = Parallel(os.process_cpu_count())(jobs)
    return pd.DataFrame(results, index=pd.MultiIndex.from_tuples(cases)).unstack(sort=False)


def show_with_catboost_ratios(values: pd.DataFrame, title: str) -> None:
    ratios = values.div(values.catboost, axis=0)
    summary = {
        "ratio to CatBoost, geometric mean": np.exp(np.log(ratios).mean()),
        "ratio to CatBoost, max": ratios.max(),
    }
    show_table(pd.concat([values, pd.DataFrame(summary).T]).reset_index(names="table"), title)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path)
    parser.add_argument("--models", nargs="+", choices=FIT_FUNCTIONS, default=["net", "stack"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not (arguments.directory or os.environ.get("GEONETS_DATA")):
        parser.error("pass a directory of tidy tables, or set GEONETS_DATA")
    if not find_spec("catboost"):
        parser.error("CatBoost is missing. Install the `bench` extra under Python 3.14, the latest that it supports")
    datasets = tidy_tables.load_datasets(arguments.directory or Path(os.environ["GEONETS_DATA"], "tables"))
    if not arguments.directory:
        datasets["fordy"] = tidy_tables.load_fordy_rotations()
    model_names = list(dict.fromkeys(["catboost", *arguments.models]))
    scores = run_measurements(measure_error_and_time, model_names, datasets, arguments.seed)
    show_with_catboost_ratios(scores["error"], "Error:")
    show_table(scores["error_std"].reset_index(names="table"), "Standard deviation of the error over the folds:")
    show_with_catboost_ratios(scores["fit_time_s"], "CPU seconds per fit:")
    interval_scores = run_measurements(measure_coverage_and_width, ["catboost", "net"], datasets, arguments.seed)
    interval_scores.columns = [f"{model_name} {metric}" for metric, model_name in interval_scores.columns]
    title = "90% intervals. The width is in ln y, or is a class count. Min and max are over the classes:"
    show_table(interval_scores.reset_index(names="table"), title)


if __name__ == "__main__":
    main()
