"""Regression, binary and multiclass tasks. Each owns its target encoding, loss, metrics and output columns.

A prediction is [rows, outputs]: the targets, the probability of the positive class, or that of each class.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from geonets.data.tables.names import normalize_label, require_column
from geonets.data.tables.schema import Schema
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.models import metrics
from geonets.models.classes import expand_class_probabilities
from geonets.models.intervals import LEVEL, ClassSets, Intervals

if TYPE_CHECKING:
    from geonets.data.tables.dataset import Dataset
    from geonets.models.model import Model

type Columns = dict[str, np.ndarray]
type ScoresByTarget = dict[str, dict[str, float]]

_ONE_SIGMA_LEVEL = 0.683


@dataclass
class Task(ABC):
    schema: Schema

    metric_names: ClassVar[tuple[str, ...]]  # those that can rank models
    summary_metric: ClassVar[str]  # shown in every verdict
    loss_name: ClassVar[str]  # the `torch.nn` loss that fits encoded targets
    coverage_description: ClassVar[str]
    interval_description: ClassVar[str]  # a format string of `percent`

    @classmethod
    @abstractmethod
    def accepts_schema(cls, schema: Schema) -> bool: ...

    @property
    @abstractmethod
    def default_metric(self) -> str: ...

    @property
    @abstractmethod
    def output_columns(self) -> list[str]:
        """The result column of each output of a prediction."""

    @property
    @abstractmethod
    def result_columns(self) -> list[str]:
        """The columns of `compute_result_columns`, without dispersions."""

    @abstractmethod
    def score(self, actual: Array, predicted: Array) -> ScoresByTarget:
        """Return the metrics of `predicted` [rows, outputs] against the targets or class indices `actual`."""

    @abstractmethod
    def tabulate_predictions(self, actual: Array, predicted: Array) -> Columns:
        """Return the columns of `predictions.csv`."""

    @abstractmethod
    def fit_intervals(self, rows: Dataset, predicted: Array, dispersion: Array | None = None) -> Intervals | ClassSets:
        """Calibrate on the out-of-fold predictions `predicted` for `rows`."""

    @abstractmethod
    def compute_result_columns(
        self, intervals: Any, predicted: Array, level: float, x: Array, centroids: np.ndarray, dispersion: Array | None
    ) -> Columns:
        """Return the predictions with their intervals at `level`. `centroids` has each row's nearest in the domain."""

    @abstractmethod
    def score_intervals(self, model: Model, rows: Dataset) -> ScoresByTarget:
        """Return the coverage and mean width of the 90% intervals of `model` on `rows`."""

    def score_mean(self, actual: Array, predicted: Array) -> dict[str, float]:
        """Return each metric that every target has, averaged over the targets."""
        scores = list(self.score(actual, predicted).values())
        shared_names = [name for name in scores[0] if all(name in target for target in scores)]
        return {name: float(np.mean([target[name] for target in scores])) for name in shared_names}

    def encode_targets(self, y: Array) -> Array:
        """Return the targets `y` in the shape of a prediction."""
        return y

    def find_output(self, name: str | None) -> int:
        """Return the index of the output that a user names; by default the first."""
        targets = self.schema.targets
        return targets.index(require_column(name or targets[0], targets, "The model's output"))

    def describe_output(self, index: int, format_name: Callable[[str], str] = str) -> str:
        """Return the axis label of an output. `format_name` formats the name of a target."""
        return format_name(self.schema.targets[index])


class Regression(Task):
    metric_names = metrics.REGRESSION
    summary_metric = "r2"
    loss_name = "MSELoss"
    coverage_description = (
        "Coverage is the fraction of the rows inside their 90% interval, and width is its mean width."
    )
    interval_description = "Low to high is a {percent:g}% interval"

    @classmethod
    def accepts_schema(cls, schema: Schema) -> bool:
        return not schema.classification

    @property
    def default_metric(self) -> str:
        return "rmse" if len(self.schema.targets) == 1 else "r2"

    @property
    def output_columns(self) -> list[str]:
        return [f"{name}_pred" for name in self.schema.targets]

    @property
    def result_columns(self) -> list[str]:
        return [f"{name}_{suffix}" for name in self.schema.targets for suffix in ("pred", "low", "high")]

    def score(self, actual: Array, predicted: Array) -> ScoresByTarget:
        scores = map(metrics.compute_regression_scores, actual.T, predicted.T, strict=True)
        return dict(zip(self.schema.targets, scores, strict=True))

    def tabulate_predictions(self, actual: Array, predicted: Array) -> Columns:
        return self._name_columns({"": actual, "_pred": predicted})

    def fit_intervals(self, rows: Dataset, predicted: Array, dispersion: Array | None = None) -> Intervals:
        for name, values in zip(self.schema.targets, rows.y.T, strict=True):
            require(
                not np.isnan(values).all(), f'Too few rows have "{name}" to give it an interval. Train it on its own.'
            )
        return Intervals.fit(rows, predicted, dispersion)

    def compute_result_columns(
        self,
        intervals: Intervals,
        predicted: Array,
        level: float,
        x: Array,
        centroids: np.ndarray,
        dispersion: Array | None,
    ) -> Columns:
        low, high = intervals.compute_bounds(predicted, x, centroids, level, dispersion)
        values_by_suffix = {"_pred": predicted, "_low": low, "_high": high}
        if dispersion is not None:
            low, high = intervals.compute_bounds(predicted, x, centroids, _ONE_SIGMA_LEVEL, dispersion)
            values_by_suffix["_dispersion"] = np.log(high / low) / 2
        return self._name_columns(values_by_suffix)

    def score_intervals(self, model: Model, rows: Dataset) -> ScoresByTarget:
        columns, scores = model.predict_columns(rows.x), {}
        for name, values in zip(self.schema.targets, rows.y.T, strict=True):
            if (is_known := ~np.isnan(values)).any():
                low, high = columns[f"{name}_low"][is_known], columns[f"{name}_high"][is_known]
                is_covered = (low <= values[is_known]) & (values[is_known] <= high)
                scores[name] = {"coverage": float(is_covered.mean()), "width": float((high - low).mean())}
        return scores

    def _name_columns(self, values_by_suffix: dict[str, Array]) -> Columns:
        return {
            f"{name}{suffix}": values[:, index]
            for index, name in enumerate(self.schema.targets)
            for suffix, values in values_by_suffix.items()
        }


class Classification(Task):
    metric_names = metrics.CLASSIFICATION
    summary_metric = "risk"
    coverage_description = (
        "Each row has a set of classes that cannot be ruled out at 90%. Coverage is the fraction of the rows whose "
        "class is in it, and width is its mean number of classes."
    )

    @property
    def target(self) -> str:
        return self.schema.targets[0]

    @property
    def labels(self) -> list[str]:
        return self.schema.labels or ["0", "1"]

    @property
    def default_metric(self) -> str:
        return "brier"

    @abstractmethod
    def decode_classes(self, class_indices: np.ndarray) -> np.ndarray:
        """Return the classes as result columns show them."""

    @abstractmethod
    def tabulate_sets(self, is_in_set: np.ndarray) -> Columns:
        """Return the result columns of the prediction sets [rows, classes]."""

    def tabulate_predictions(self, actual: Array, predicted: Array) -> Columns:
        return {self.target: self.decode_classes(actual[:, 0].astype(int)), **self._tabulate_classes(predicted)}

    def fit_intervals(self, rows: Dataset, predicted: Array, dispersion: Array | None = None) -> ClassSets:
        return ClassSets.fit(rows.y[:, 0], predicted)

    def compute_result_columns(
        self,
        intervals: ClassSets,
        predicted: Array,
        level: float,
        x: Array,
        centroids: np.ndarray,
        dispersion: Array | None,
    ) -> Columns:
        columns = self._tabulate_classes(predicted) | self.tabulate_sets(
            intervals.compute_prediction_sets(predicted, level)
        )
        return {name: columns[name] for name in self.result_columns}

    def score_intervals(self, model: Model, rows: Dataset) -> ScoresByTarget:
        assert isinstance(model.intervals, ClassSets)
        is_in_set, classes = (
            model.intervals.compute_prediction_sets(model.predict_array(rows.x), LEVEL),
            rows.y[:, 0].astype(int),
        )
        is_covered = is_in_set[np.arange(len(classes)), classes]
        scores = {"coverage": float(is_covered.mean()), "width": float(is_in_set.sum(axis=1).mean())}
        for index in np.unique(classes):
            scores[f"coverage_{self.labels[index]}"] = float(is_covered[classes == index].mean())
        return {self.target: scores}

    def _tabulate_classes(self, predicted: Array) -> Columns:
        predicted_classes = self.decode_classes(expand_class_probabilities(predicted).argmax(axis=1))
        return {f"{self.target}_pred": predicted_classes, **dict(zip(self.output_columns, predicted.T, strict=True))}


class BinaryClassification(Classification):
    loss_name = "BCEWithLogitsLoss"
    interval_description = "The interval contains the true class {percent:g}% of the time"

    @classmethod
    def accepts_schema(cls, schema: Schema) -> bool:
        return schema.classification and not schema.labels

    @property
    def output_columns(self) -> list[str]:
        return [f"{self.target}_prob"]

    @property
    def result_columns(self) -> list[str]:
        return [f"{self.target}_{suffix}" for suffix in ("pred", "low", "high", "prob")]

    def score(self, actual: Array, predicted: Array) -> ScoresByTarget:
        return {self.target: metrics.compute_classification_scores(actual[:, 0], predicted[:, 0])}

    def decode_classes(self, class_indices: np.ndarray) -> np.ndarray:
        return class_indices

    def tabulate_sets(self, is_in_set: np.ndarray) -> Columns:
        return {
            f"{self.target}_low": 1 - is_in_set[:, 0].astype(int),
            f"{self.target}_high": is_in_set[:, 1].astype(int),
        }

    def describe_output(self, index: int, format_name: Callable[[str], str] = str) -> str:
        return f"probability of {format_name(self.target)}"


class MulticlassClassification(Classification):
    loss_name = "CrossEntropyLoss"
    interval_description = "The set contains the true class {percent:g}% of the time"

    @classmethod
    def accepts_schema(cls, schema: Schema) -> bool:
        return bool(schema.labels)

    @property
    def output_columns(self) -> list[str]:
        return [f"{self.target}_prob_{label}" for label in self.labels]

    @property
    def result_columns(self) -> list[str]:
        return [f"{self.target}_pred", *self.output_columns, f"{self.target}_set"]

    def score(self, actual: Array, predicted: Array) -> ScoresByTarget:
        return {self.target: metrics.compute_multiclass_scores(actual[:, 0], predicted)}

    def encode_targets(self, y: Array) -> Array:
        return np.eye(len(self.labels))[y[:, 0].astype(int)]

    def decode_classes(self, class_indices: np.ndarray) -> np.ndarray:
        return np.array(self.labels, dtype=object)[class_indices]

    def tabulate_sets(self, is_in_set: np.ndarray) -> Columns:
        distinct_sets, set_indices = np.unique(is_in_set, axis=0, return_inverse=True)
        texts = np.array(["; ".join(compress(self.labels, mask)) for mask in distinct_sets], dtype=object)
        return {f"{self.target}_set": texts[set_indices]}

    def find_output(self, name: str | None) -> int:
        keys, key = [normalize_label(label) for label in self.labels], normalize_label(name or "")
        require(key in keys, f"Name the class whose probability is meant: target={' or '.join(self.labels)}.")
        return keys.index(key)

    def describe_output(self, index: int, format_name: Callable[[str], str] = str) -> str:
        return f"probability of {self.labels[index]}"


# The first that accepts a schema serves it.
TASKS: list[type[Task]] = [Regression, BinaryClassification, MulticlassClassification]


def get_task(schema: Schema) -> Task:
    return next(task_class(schema) for task_class in TASKS if task_class.accepts_schema(schema))
