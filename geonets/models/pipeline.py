"""A fitted model, from a table's columns to a prediction: an encoder, then a predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from geonets.data.tables.schema import Schema
from geonets.data.transforms import InputScale, TargetScale
from geonets.engineering.arrays import Values, apply_in_chunks, encode_one_hot, get_array_namespace
from geonets.engineering.derived import DERIVED_INPUTS, evaluate_on_columns
from geonets.engineering.formulas import apply_formula
from geonets.engineering.units import Array
from geonets.models.baselines.learners import LinearLearner
from geonets.models.classes import drop_negative_class_column, expand_class_probabilities
from geonets.serialization import stored_as

_ROW_CHUNK_SIZE = 4096  # a kernel model allocates [rows, training rows]


class Predictor(Protocol):
    """The fitted part of an estimator. A subclass is a dataclass that declares its stored keys with `stored_as`."""

    def predict(self, x: Array) -> Array:
        """Return [rows, targets], or class probabilities as `models.classes` describes, for encoded inputs `x`."""

    def predict_dispersion(self, x: Array) -> Array | None:
        """Return the conditional standard deviation [rows, targets] up to a factor, if the model has learned it."""
        return None

    @property
    def has_dispersion(self) -> bool:
        return False

    @property
    def is_differentiable(self) -> bool:
        """Whether it is a `NetworkPredictor`, whose `forward` takes tensors."""
        return False

    @property
    def relative_cost(self) -> int:
        """The time of a prediction, relative to a plain network. Attributions sample less for a slow model."""
        return 1


@stored_as("encoder", columns="columns", levels="levels")
@dataclass
class Encoder:
    """Maps a schema's raw columns to an estimator's inputs."""

    columns: list[str]  # raw or derived
    levels: dict[str, list[int]] = field(default_factory=dict)  # the one-hot levels of each categorical column

    def list_input_names(self, schema: Schema) -> list[str]:
        """Return the name of each encoded input."""
        return [
            f"{name}={schema.categories[name][level]}" if level is not None else name
            for name in self.columns
            for level in self.levels.get(name, [None])
        ]

    def apply(self, schema: Schema, x: Array) -> Array:
        """Return the encoded inputs [rows, inputs] for the raw columns `x` [rows, features]."""
        if self.columns == schema.features and not self.levels:
            return x
        return self.assemble(self.encode_blocks(schema, x))

    def encode_blocks(self, schema: Schema, x: Values) -> dict[str, Values]:
        """Return each raw column of `x` as [rows, 1] or, if categorical, one-hot as [rows, levels]."""
        blocks = {name: x[:, index, None] for index, name in enumerate(schema.features)}
        for name, levels in self.levels.items():
            blocks[name] = encode_one_hot(blocks[name], levels)
        return blocks

    def assemble(self, blocks: Mapping[str, Values]) -> Values:
        """Concatenate the selected `blocks` and the inputs derived from them. Differentiable."""
        parts = [
            blocks[name] if name in blocks else evaluate_on_columns(name, DERIVED_INPUTS[name], blocks)
            for name in self.columns
        ]
        return get_array_namespace(*parts).concat(parts, axis=1)


@stored_as(
    "learners", learners="learners", input_scale="input_scale", target_scale="target_scale", classifier="classifier"
)
@dataclass
class LearnerPredictor(Predictor):
    """A fitted baseline for each target, with their scaling."""

    learners: list[Any]
    input_scale: InputScale
    target_scale: TargetScale
    classifier: bool

    @property
    def is_linear(self) -> bool:
        return all(isinstance(learner, LinearLearner) for learner in self.learners)

    def predict(self, x: Array) -> Array:
        return apply_in_chunks(self._predict_chunk, x, _ROW_CHUNK_SIZE)

    def _predict_chunk(self, x: Array) -> Array:
        scaled = self.input_scale.apply(x)
        if self.classifier:
            return drop_negative_class_column(self.learners[0].predict(scaled))
        return self.target_scale.invert(np.hstack([learner.predict(scaled) for learner in self.learners]))


@stored_as("formula", name="name", fill="fill", names="names", levels="levels", parameters="parameters")
@dataclass
class FormulaPredictor(Predictor):
    """A formula of `engineering.formulas`, with imputation values and parameters fitted to the training rows."""

    name: str
    fill: Array
    names: list[str]
    levels: dict[str, list[str]]
    parameters: dict[str, float] = field(default_factory=dict)

    def predict(self, x: Array) -> Array:
        columns: dict[str, np.ndarray] = dict(zip(self.names, np.where(np.isnan(x), self.fill, x).T, strict=True))
        for name, levels in self.levels.items():
            columns[name] = np.array(levels)[columns[name].astype(int)]
        return apply_formula(self.name, columns, self.parameters)


@stored_as(
    "pipeline", schema="schema", encoder="encoder", predictor="predictor", notes="notes", seen_classes="seen_classes"
)
@dataclass
class Pipeline[P: Predictor = Predictor]:
    schema: Schema
    encoder: Encoder
    predictor: P
    notes: list[str] = field(default_factory=list)
    seen_classes: list[int] = field(default_factory=list)  # indices of `schema.labels` in the training rows

    def predict(self, x: Array) -> Array:
        """Return [rows, outputs], in the order of `Schema.outputs`, for the raw columns `x`."""
        return self.add_unseen_classes(self.predictor.predict(self.encoder.apply(self.schema, x)))

    def predict_dispersion(self, x: Array) -> Array | None:
        if not self.predictor.has_dispersion:  # encoding would compute the derived inputs for nothing
            return None
        return self.predictor.predict_dispersion(self.encoder.apply(self.schema, x))

    def add_unseen_classes(self, predicted: Values) -> Values:
        """Return `predicted` with a probability of 0 for each class that was absent from training."""
        if len(self.seen_classes) == len(self.schema.labels):
            return predicted
        class_mapping = np.eye(len(self.schema.labels))[self.seen_classes]
        return expand_class_probabilities(predicted) @ get_array_namespace(predicted).asarray(class_mapping)
