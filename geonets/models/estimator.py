"""The scikit-learn contract of every model. A subclass implements `_fit`, or `fit_many` if it can batch its fits."""

import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pandas.api.types import is_numeric_dtype
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from geonets.data.tables.splits import Split
from geonets.engineering.arrays import encode_one_hot
from geonets.engineering.units import Array
from geonets.errors import require, require_choice
from geonets.models.classes import expand_class_probabilities
from geonets.models.pipeline import Predictor
from geonets.models.sample_weights import resolve_sample_weight, select_weights
from geonets.training.options import FitOptions

_MAX_LEVELS = 200
_MIN_INPUT_GROUPS = 10  # with fewer distinct inputs, the folds of a network could not each hold one out
_ALLOW_NAN: dict[str, Any] = {"dtype": float, "ensure_all_finite": "allow-nan"}


class TrainingData(NamedTuple):
    """The arguments of one `fit`."""

    X: Any
    y: Any
    groups: ArrayLike | None = None
    sample_weight: ArrayLike | None = None


class OutOfFold(NamedTuple):
    """Predictions that a fit made for training rows that the predicting members were not trained on."""

    indices: np.ndarray  # into the training rows
    predictions: Array  # [len(indices), outputs]
    splits: list[Split]  # of each member


def _label_equal_rows(values: Array) -> np.ndarray:
    """Return the rank of each row of `values` among the distinct rows. NaN equals NaN."""
    return np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)[1].ravel()


class Estimator(BaseEstimator):
    predictor_: Predictor
    # A fit may also set these.
    notes_: Sequence[str] = ()  # sentences for the run's summary
    history_: pd.DataFrame | None = None  # `step`, `train/loss` and `val/loss` after each epoch
    out_of_fold_: OutOfFold | None = None
    validation_indices_: np.ndarray = np.empty(0, dtype=int)  # the rows that no part of the model was trained on

    accepts_categories = False  # `_fit` receives a category as one column of codes, and not one-hot encoded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the estimator through `fit_many`, as every command does.

        Args:
            X: inputs [rows, features]. The text columns of a DataFrame are categories.
            y: targets [rows] or [rows, targets].
            groups: rows with the same value stay together in any split of the fit. By default, rows with
                equal inputs do.
            sample_weight: multiplies the loss of each row. A row of weight 0 is left out.
        """
        self.fit_many([self], [TrainingData(X, y, groups, sample_weight)], FitOptions(is_final_fit=True))
        return self

    @classmethod
    def fit_many(cls, estimators: Sequence[Self], datasets: Sequence[TrainingData], options: FitOptions) -> None:
        """Fit each estimator on its dataset, in place. This is the only entry point of a fit."""
        for estimator, data in zip(estimators, datasets, strict=True):
            x, y, groups, sample_weight = estimator.validate_training_data(*data)
            arguments = {} if sample_weight is None else {"sample_weight": sample_weight}
            require(
                arguments.keys() <= inspect.signature(estimator._fit).parameters.keys(),
                f"{cls.__name__} cannot weight its rows. Leave out sample_weight.",
            )
            estimator.predictor_ = estimator._fit(x, y, groups, **arguments)

    def _fit(self, x: Array, y: Array, groups: np.ndarray) -> Predictor:
        """Return the predictor for inputs [rows, features] and targets or class indices [rows, targets].

        An estimator that can weight its rows adds the parameter `sample_weight=None`.
        """
        raise NotImplementedError

    def validate_parameters(self) -> None:
        """Raise InputError for an invalid constructor parameter."""

    def validate_training_data(
        self, X: Any, y: Any, groups: ArrayLike | None, sample_weight: ArrayLike | None = None
    ) -> tuple[Array, Array, np.ndarray, Array | None]:
        """Return the arguments of `_fit`, and record the input names, category levels and classes."""
        self.validate_parameters()
        classifier = is_classifier(self)
        self.levels_ = self._find_levels(X) if isinstance(X, pd.DataFrame) else {}
        X = self._ordinal_encode(X)
        if not classifier and y is not None and np.asarray(y).ndim == 2:  # a row may lack some of several targets
            x, y = validate_data(self, X, y, validate_separately=(_ALLOW_NAN, _ALLOW_NAN))
            check_consistent_length(x, y)
            require(not np.isnan(y).all(axis=1).any(), "y has a row with only NaN. Leave that row out.")
            require(not np.isnan(y).all(axis=0).any(), "The training rows have no value of one of the targets.")
        else:
            x, y = validate_data(self, X, y, y_numeric=not classifier, multi_output=not classifier, **_ALLOW_NAN)
        require(groups is None or np.shape(groups) == (len(x),), "groups must hold one value a row.")
        indices, weights = resolve_sample_weight(sample_weight, len(x))
        x, y = self._one_hot_encode(x[indices]), y[indices]
        if classifier:
            check_classification_targets(y)
            self.classes_, y = np.unique(y, return_inverse=True)
            require(
                len(self.classes_) > 1,
                "The training rows hold only one class. If a class is confined to one group, try data.group=null.",
            )
        self.single_output_ = y.ndim == 1
        y = np.asarray(y, dtype=float).reshape(len(x), -1)
        if groups is not None:
            return x, y, np.asarray(groups)[indices], weights
        # In sorted order, a fit does not depend on the order of the rows.
        row_labels, input_labels = _label_equal_rows(np.hstack([x, y])), _label_equal_rows(x)
        order = np.argsort(row_labels, kind="stable")
        # Where the inputs are little more than a category, holding out a group would hold out a whole level.
        min_group_count = _MIN_INPUT_GROUPS + max(map(len, self.levels_.values()), default=0)
        labels = input_labels if input_labels.max() + 1 >= min_group_count else row_labels
        return x[order], y[order], labels[order], select_weights(weights, order)

    def _find_levels(self, X: pd.DataFrame) -> dict[int, list[Any]]:
        """Return the levels of each non-numeric column, by column index."""
        levels = {}
        for index, (name, column) in enumerate(X.items()):
            if is_numeric_dtype(column):
                continue
            if self.accepts_categories:
                levels[index] = list(column.astype("category").cat.categories)
            elif (pd.to_numeric(column.astype(object), errors="coerce").isna() & column.notna()).any():
                levels[index] = sorted(column.dropna().unique(), key=str)
                require(len(levels[index]) <= _MAX_LEVELS, f'"{name}" has over {_MAX_LEVELS} labels. Leave it out.')
        return levels

    def _ordinal_encode(self, X: Any) -> Any:
        """Replace each category by the index of its level, or by −1 for a level that training did not have."""
        if not self.levels_:
            return X
        has_columns = isinstance(X, pd.DataFrame) and X.shape[1] > max(self.levels_)
        require(has_columns, "Give a data frame like the fitted one.")
        X = X.copy()
        for index, levels in self.levels_.items():
            column = X.iloc[:, index]
            X.isetitem(index, np.where(column.isna(), np.nan, pd.Index(levels).get_indexer(column)))
        return X

    def _one_hot_encode(self, x: Array) -> Array:
        """The first indicator replaces its column and the others are appended, so that column indices stay valid."""
        if self.accepts_categories:
            return x
        x, appended = x.copy(), []
        for index, levels in self.levels_.items():
            codes = np.where(x[:, [index]] >= 0, x[:, [index]], np.nan)
            indicators = encode_one_hot(codes, list(range(len(levels))))
            x[:, index] = indicators[:, 0]
            appended.append(indicators[:, 1:])
        return np.hstack([x, *appended])

    @property
    def column_names(self) -> list[str]:
        return list(getattr(self, "feature_names_in_", [f"x{index}" for index in range(self.n_features_in_)]))

    @property
    def levels_by_name(self) -> dict[str, list[str]]:
        return {self.column_names[index]: list(map(str, levels)) for index, levels in self.levels_.items()}

    def get_column_index(self, column: str | int) -> int:
        """Return the index of the input with this name or index."""
        if not isinstance(column, str):
            require(0 <= column < self.n_features_in_, f"There is no input number {column}.")
            return column
        require_choice("input", column, self.column_names)
        return self.column_names.index(column)

    def _predict_outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self, "predictor_")
        x = validate_data(self, self._ordinal_encode(X), reset=False, **_ALLOW_NAN)
        return self.predictor_.predict(self._one_hot_encode(x))


class Regressor(RegressorMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: ArrayLike) -> Array:
        outputs = self._predict_outputs(X)
        return outputs[:, 0] if self.single_output_ else outputs


class Classifier(ClassifierMixin, Estimator):
    def predict_proba(self, X: ArrayLike) -> Array:
        return expand_class_probabilities(self._predict_outputs(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]
