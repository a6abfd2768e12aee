"""Distillation: a student network with one small hidden layer is trained on a teacher model's predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from geonets.data.tables.schema import Schema
from geonets.data.transforms import InputScale, TargetScale, compute_medians, find_binary_columns
from geonets.engineering.units import Array
from geonets.exporting.equation import Equation, convert_network
from geonets.models.estimator import TrainingData
from geonets.models.neural.estimators import NeuralRegressor
from geonets.models.pipeline import Encoder, Pipeline
from geonets.models.tasks import get_task
from geonets.training.options import FitOptions

_EXAMPLE_COUNT = 12_000
_STEP_COUNT, _BATCH_SIZE, _LEARNING_RATE = 3000, 256, 0.03
_MAX_DISCRETE_VALUES = 10
_DISCRETE_FRACTION = 0.75  # of the examples, in which a discrete input takes only observed values
_SCALE_ROW_COUNT = 2000
_MAX_RESIDUAL_RATIO = 0.98  # a logarithm is toggled only if that lowers the residual below this ratio
_RANGE_MARGIN = 0.2  # fraction of an input's range by which examples may exceed it
_PERTURBATION_STD = 0.45  # relative to the difference between two rows


@dataclass
class DistillationDataset:
    """Scaled synthetic inputs and the teacher's scaled predictions for them."""

    x: Array
    predicted: Array
    input_scale: InputScale
    target_scale: TargetScale


def _build_encoder(schema: Schema) -> Encoder:
    return Encoder(schema.features, {name: list(range(len(levels))) for name, levels in schema.categories.items()})


def sample_synthetic_inputs(
    schema: Schema, rows: Array, rng: np.random.Generator, perturbation_std: float = _PERTURBATION_STD
) -> Array:
    """Return synthetic inputs [examples, features] between and around the training `rows`.

    `perturbation_std` scales the displacement of each example from its source row.
    """
    rows = np.where(np.isnan(rows), compute_medians(rows), rows)
    is_discrete = find_binary_columns(rows) | [name in schema.categories for name in schema.features]
    is_positive = rows.min(axis=0) > 0
    coordinates = np.where(is_positive, np.log(np.where(is_positive, rows, 1)), rows)
    source, first, second = rng.integers(len(rows), size=(3, _EXAMPLE_COUNT))
    # A step along the difference of two rows preserves input correlations. Per-input noise weakens them slightly.
    step_size = perturbation_std * np.abs(rng.normal(size=(_EXAMPLE_COUNT, 1)))
    noise = rng.normal(1, 0.5, (_EXAMPLE_COUNT, rows.shape[1]))
    perturbed = coordinates[source] + step_size * (coordinates[first] - coordinates[second]) * noise
    low, high, margin = coordinates.min(axis=0), coordinates.max(axis=0), _RANGE_MARGIN * np.ptp(coordinates, axis=0)
    perturbed = np.clip(perturbed, np.where(rows.min(axis=0) == 0, 0, low - margin), high + margin)
    # An input with few distinct training values mostly repeats them in new rows.
    has_few_values = [len(np.unique(column)) <= _MAX_DISCRETE_VALUES for column in rows.T]
    is_discrete = is_discrete | (has_few_values & (rng.random((_EXAMPLE_COUNT, 1)) < _DISCRETE_FRACTION))
    discrete = np.where(rng.random(perturbed.shape) < step_size / 2, rows[first], rows[source])
    continuous = np.where(is_positive, np.exp(np.where(is_positive, perturbed, 0)), perturbed)
    return np.where(is_discrete, discrete, continuous)


def build_distillation_dataset(
    teacher: Callable[[Array], Array], schema: Schema, rows: Array, y: Array | None, x: Array
) -> DistillationDataset:
    """Label the inputs `x` with `teacher`. Its training data, `rows` and `y` (None for classes), set the scaling."""
    encoded, predicted = _build_encoder(schema).apply(schema, rows), teacher(x)
    is_finite = np.isfinite(predicted).all(axis=1)
    target_scale = TargetScale.from_logit_slope()
    if y is not None:
        target_scale = TargetScale.fit(encoded, y, "standard", "auto", log_bias=0.5)
        predicted = target_scale.apply(np.clip(predicted, *target_scale.limits))
    x, predicted = _build_encoder(schema).apply(schema, x[is_finite]), predicted[is_finite]
    input_scale = _select_input_scale(encoded, x, predicted)
    return DistillationDataset(input_scale.apply(x), predicted, input_scale, target_scale)


def _select_input_scale(rows: Array, x: Array, predicted: Array) -> InputScale:
    """Return the scaling whose log-transformed inputs give the best linear fit to `predicted`."""
    x, predicted = x[:_SCALE_ROW_COUNT], predicted[:_SCALE_ROW_COUNT]
    unlogged, logged = (InputScale.fit(rows, "standard", log).apply(x) for log in (False, True))

    def compute_residual(is_logged: np.ndarray) -> float:
        design = np.column_stack([np.where(is_logged, logged, unlogged), np.ones(len(unlogged))])
        return float(np.square(predicted - design @ np.linalg.lstsq(design, predicted)[0]).sum())

    is_logged = InputScale.fit(rows, "standard", "auto").log_floor > 0
    for index in np.flatnonzero(np.nanmin(rows, axis=0) > 0):
        toggled = is_logged ^ (np.arange(len(is_logged)) == index)
        if compute_residual(toggled) < _MAX_RESIDUAL_RATIO * compute_residual(is_logged):
            is_logged = toggled
    return InputScale.fit(rows, "standard", is_logged)


def fit_student_models(
    schema: Schema, datasets: Sequence[DistillationDataset], width: int, seed: int
) -> list[Pipeline[Equation]]:
    """Return a student with `width` tanh units for each of `datasets`. They are trained in one batch."""
    student = NeuralRegressor(
        hidden=[width],
        activation="tanh",
        members=1,
        frequencies=0,
        penalty=0,
        loss={"_target_": f"torch.nn.{get_task(schema).loss_name}"},
        optimizer={"weight_decay": 0.0},
        steps=_STEP_COUNT,
        batch_size=_BATCH_SIZE,
        learning_rate=_LEARNING_RATE,
        scaling="none",
        log_inputs=False,
        log_target=False,
        random_state=seed,
    )
    estimators = [clone(student) for _ in datasets]
    student.fit_many(estimators, [TrainingData(dataset.x, dataset.predicted) for dataset in datasets], FitOptions())
    pipelines = []
    for dataset, estimator in zip(datasets, estimators, strict=True):
        equation = replace(
            convert_network(estimator.predictor_),
            input_scale=dataset.input_scale,
            target_scale=dataset.target_scale,
            classifier=schema.classification,
        )
        pipelines.append(Pipeline(schema, _build_encoder(schema), equation, [], list(range(len(schema.labels)))))
    return pipelines
