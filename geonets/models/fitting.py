"""Fits one recipe to several sets of rows. Every command fits through here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.models.estimator import Estimator, TrainingData
from geonets.models.pipeline import Encoder, Pipeline
from geonets.models.preparation import Preparation, resolve_input_names
from geonets.models.recipe import Recipe
from geonets.training.options import FitOptions

_MAX_BATCH_CELLS = 8_000_000  # of the input matrices that are in memory at once


@dataclass
class FitResult:
    """A recipe fitted on one set of rows. It predicts, but has no intervals yet."""

    pipeline: Pipeline
    indices: np.ndarray  # of the dataset's rows that the estimator received
    estimator: Estimator


def fit_recipe(
    recipe: Recipe,
    dataset: Dataset,
    training_indices: Sequence[np.ndarray],
    seed: int | Sequence[int],
    options: FitOptions | None = None,
    fitted_networks: Sequence[Estimator] = (),
) -> list[FitResult]:
    """Fit one model on each set of `training_indices`. Each sees those rows of `dataset` and nothing else.

    Args:
        seed: one for all fits, or one for each.
        fitted_networks: for a blend, the network of each fit, if another model has trained it already.
    """
    schema, seeds = dataset.schema, np.broadcast_to(seed, len(training_indices)).tolist()
    preparation = recipe.preparation if recipe.kind.uses_preparation else Preparation()
    one_hot = not recipe.kind.build_estimator(recipe, schema, 0).accepts_categories
    results = []
    for batch in batched(range(len(seeds)), max(_MAX_BATCH_CELLS // dataset.x.size, 1), strict=False):
        estimators, datasets, contexts = [], [], []
        for fit_index in batch:
            indices, notes = preparation.select_rows(dataset, training_indices[fit_index])
            rows = dataset.take(indices)
            if recipe.init:
                encoder = recipe.init.encoder
            else:
                encoder, input_notes = preparation.fit_encoder(rows, seeds[fit_index], one_hot=one_hot)
                notes += input_notes
            settings = resolve_input_names(recipe.settings, preparation, encoder, rows)
            estimator = recipe.kind.build_estimator(replace(recipe, settings=settings), schema, seeds[fit_index])
            if fitted_networks:
                estimator.set_params(network=fitted_networks[fit_index], prefit=True)
            estimators.append(estimator)
            y = rows.y if rows.classes is None else rows.classes
            datasets.append(TrainingData(_encode_inputs(encoder, schema, rows.x), y, rows.groups))
            contexts.append((indices, encoder, notes))
        estimators[0].fit_many(estimators, datasets, options or FitOptions())
        for estimator, (indices, encoder, notes) in zip(estimators, contexts, strict=True):
            seen_classes = estimator.classes_.astype(int).tolist() if schema.labels else []
            pipeline = Pipeline(schema, encoder, estimator.predictor_, [*notes, *estimator.notes_], seen_classes)
            results.append(FitResult(pipeline, indices, estimator))
    return results


def _encode_inputs(encoder: Encoder, schema: Schema, x: np.ndarray) -> pd.DataFrame:
    """Return the estimator's inputs. A category that the encoder does not one-hot encode has a categorical dtype."""
    inputs = pd.DataFrame(encoder.apply(schema, x), columns=encoder.list_input_names(schema))
    for name in set(schema.categories) & set(inputs):
        inputs[name] = pd.Categorical.from_codes(inputs[name].fillna(-1).astype(int), schema.categories[name])
    return inputs
