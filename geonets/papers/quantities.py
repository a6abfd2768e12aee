"""Reproduced table values. Each function in `KINDS` returns [splits, quantities] for one row of a paper's table."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.downloads import read_sources
from geonets.data.tables.reading import read_table
from geonets.data.tables.schema import Schema
from geonets.data.tables.spectra import compute_spectral_inputs, read_spectra
from geonets.data.tables.splits import Split
from geonets.engineering.spectrum import ORDINATES, Spectrum
from geonets.engineering.units import Array
from geonets.evaluation.attributions import Attributions, compute_attributions
from geonets.evaluation.design_search import search_design
from geonets.models.baselines.rules import Rules
from geonets.models.metrics import compute_squared_correlation
from geonets.models.model import Model
from geonets.models.selection import compute_tree_importances
from geonets.models.tasks import get_task
from geonets.papers.fitting import Splits
from geonets.papers.plan import Row
from geonets.paths import TABLES
from geonets.report.data_page import build_numeric_frame


def _compute_prefixed_scores(
    prefix: str, schema: Schema, actual: Array, predicted: Array, spans: Array
) -> dict[str, float]:
    """Return scores averaged over the targets. As in the papers, scaled errors are divided by `spans` [targets]."""
    scores: dict[str, Any] = get_task(schema).score_mean(actual, predicted)
    if not schema.classification:
        error = (predicted - actual) / spans
        scores |= {
            "scaled_mse": np.nanmean(error**2),
            "scaled_rmse": np.sqrt(np.nanmean(error**2)),
            "scaled_mae": np.nanmean(np.abs(error)),
            "squared_correlation": np.mean(list(map(compute_squared_correlation, actual.T, predicted.T, strict=True))),
        }
    return {f"{prefix} {name}": value for name, value in scores.items()}


def compute_scores(splits: Splits, row: Row) -> pd.DataFrame:
    """Return scores on the `train` and `test` rows of each split, and on `all` rows."""
    data, records = splits.data, []
    for fold, fit in zip(splits.folds, splits.get_fits(row), strict=True):
        predicted, spans = fit.pipeline.predict(data.x), np.ptp(data.y[fold.train], axis=0)
        record: dict[str, float] = {}
        for prefix, rows in {"train": fold.train, "test": fold.test, "all": np.arange(len(data.x))}.items():
            record |= _compute_prefixed_scores(prefix, data.schema, data.y[rows], predicted[rows], spans)
        records.append(record)
    return pd.DataFrame(records)


def compute_unseen_scores(splits: Splits, row: Row) -> pd.DataFrame:
    """Return scores on the unseen table, prefixed by the target name, and their average, prefixed by `unseen`."""
    unseen_data, predictions = predict_unseen(splits, row)
    records, spans = [], np.ptp(unseen_data.y, axis=0)
    for predicted in predictions:
        record = _compute_prefixed_scores("unseen", unseen_data.schema, unseen_data.y, predicted, spans)
        for index, target in enumerate(unseen_data.schema.targets):
            target_schema = replace(unseen_data.schema, targets=[target])
            record |= _compute_prefixed_scores(
                target, target_schema, unseen_data.y[:, [index]], predicted[:, [index]], spans[[index]]
            )
        records.append(record)
    return pd.DataFrame(records)


def compute_summary(splits: Splits, row: Row) -> pd.DataFrame:
    return build_numeric_frame(splits.data)[row.label].agg(splits.item.quantities).to_frame().T


def compute_correlations(splits: Splits, row: Row) -> pd.DataFrame:
    return build_numeric_frame(splits.data).corr().loc[[row.label], splits.item.quantities[: len(row.printed)]]


def compute_importances(splits: Splits, row: Row) -> pd.DataFrame:
    """Return the feature importances that `prepare.select` uses, for the learner named by `row.label`."""
    data = splits.data
    tables = (
        compute_tree_importances(data.x[fold.train], data.y[fold.train], data.schema.features, fold.repeat)
        for fold in splits.folds
    )
    return pd.DataFrame([table[row.label] for table in tables])


def compute_split_importances(splits: Splits, row: Row) -> pd.DataFrame:
    """Return the feature importances of a CHAID or CART tree."""
    trees = [cast(Rules, fit.pipeline.predictor) for fit in splits.get_fits(row)]
    return pd.DataFrame([tree.compute_importances() for tree in trees])


def compute_sweep_scores(splits: Splits, row: Row) -> list[pd.DataFrame]:
    """Return [splits, quantities] for each of `row.values`."""
    variants = [replace(row, settings={row.label: value}) for value in row.values]
    return [compute_scores(splits, variant)[splits.item.quantities] for variant in variants]


def find_best_values(splits: Splits, row: Row) -> pd.DataFrame:
    """Return, for each split, the element of `row.values` that minimizes the item's last quantity."""
    errors = [table.iloc[:, -1] for table in compute_sweep_scores(splits, row)]
    return pd.DataFrame({"best value": np.array(row.values)[np.argmin(errors, axis=0)]})


def compute_shapley_values(splits: Splits, row: Row, fold: Split) -> Attributions:
    x = splits.data.x[fold.train]
    return compute_attributions(splits.get_model(row, fold), x, x)


def compute_shapley_ranks(splits: Splits, row: Row) -> pd.DataFrame:
    effects = (compute_shapley_values(splits, row, fold).values[:, :, 0] for fold in splits.folds)
    mean_effects = [np.abs(values).mean(axis=0) for values in effects]
    return pd.DataFrame(mean_effects, columns=splits.data.schema.features).rank(axis=1, ascending=False)


def find_best_inputs(splits: Splits, row: Row, fold: Split) -> Array:
    """Return the inputs [features] that maximize the prediction of the first target."""
    model = splits.get_model(row, fold)
    low, high = model.domain.ranges
    return search_design(model, splits.data.x[fold.train], lambda predicted: -predicted[:, 0], low, high, seed=0)


def find_optimum(splits: Splits, row: Row) -> pd.DataFrame:
    schema, records = splits.data.schema, []
    for fold in splits.folds:
        best = find_best_inputs(splits, row, fold)
        records.append([*best, *splits.get_model(row, fold).predict_array(best[None])[0]])
    return pd.DataFrame(records, columns=[*schema.features, *schema.targets])


KINDS: dict[str, Callable[[Splits, Row], pd.DataFrame]] = {
    "scores": compute_scores,
    "unseen": compute_unseen_scores,
    "attributions": compute_shapley_ranks,
    "optimum": find_optimum,
    "summary": compute_summary,
    "correlations": compute_correlations,
    "importances": compute_importances,
    "split_importances": compute_split_importances,
    "sweep": find_best_values,
}
KINDS_WITH_NET = ("scores", "unseen", "attributions", "optimum")  # kinds in which our `net` is also evaluated


def predict_unseen(splits: Splits, row: Row) -> tuple[Dataset, list[Array]]:
    """Return the dataset `item.unseen`, which is in no split, and each split's predictions [rows, targets]."""
    features = [name for name in splits.data.schema.features if name not in ORDINATES]
    unseen_data = load_dataset(DataSettings(table=splits.item.unseen, features=features, group=None))
    if not splits.data.card.has_spectra:
        return unseen_data, [fit.pipeline.predict(unseen_data.x) for fit in splits.get_fits(row)]
    names = [Path(file).name for file in read_sources() if file.startswith(f"{splits.item.records}/")]
    spectra = read_spectra(read_table(TABLES / f"{splits.config.data.table}_spectra.csv"))
    suite, frames = [spectra[name] for name in names], unseen_data.schema.decode_inputs(unseen_data.x)
    return unseen_data, [compute_record_statistics(splits.get_model(row, fold), frames, suite) for fold in splits.folds]


def compute_record_statistics(model: Model, frames: pd.DataFrame, suite: list[Spectrum]) -> Array:
    """Return [frames, (mean, median, std)] of the response to `suite`, scaled to each frame's `intensity_g`.

    The model predicts a lognormal response to each record. The mean and standard deviation are those of their mixture.
    """
    (target,), statistics = model.schema.targets, []
    for _, frame in frames.iterrows():
        inputs = np.vstack([compute_spectral_inputs(spectrum, np.array([frame.period_s])) for spectrum in suite])
        ordinates = pd.DataFrame(inputs[:, 1:] * frame.intensity_g / inputs[:, :1], columns=ORDINATES)
        results = model.predict_columns(ordinates.assign(**frame)[model.schema.features].to_numpy())
        median, variance = results[f"{target}_pred"], results[f"{target}_dispersion"] ** 2
        mean, mean_square = np.mean(median * np.exp(variance / 2)), np.mean(median**2 * np.exp(2 * variance))
        statistics.append((mean, np.median(median), np.sqrt(mean_square - mean**2)))
    return np.array(statistics)
