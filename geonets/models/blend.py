"""The model `stack`: a network averaged with extra trees and a Gaussian process, weighted by out-of-fold errors."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.model_selection import cross_val_predict

from geonets.data.tables.schema import Schema
from geonets.data.tables.splits import split_k_fold
from geonets.data.transforms import TargetScale
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.models.averaging import BlendPredictor, fit_averaging_weights
from geonets.models.baselines.estimators import Baseline, BaselineClassifier, BaselineRegressor
from geonets.models.classes import drop_negative_class_column
from geonets.models.estimator import Classifier, Estimator, Regressor, TrainingData
from geonets.models.kind import ModelKind
from geonets.models.neural.estimators import NETWORK_KIND, NeuralNetwork
from geonets.training.options import FitOptions

if TYPE_CHECKING:
    from geonets.models.recipe import Recipe

_FOLD_COUNT = 5
_MAX_GP_ROWS = 2000  # with more, a Gaussian process is slow and adds little


class Blend(Estimator):
    """A weighted mean of a network and baselines.

    Args:
        network: the neural estimator. It is fitted in place, with out-of-fold predictions.
        prefit: `network` has been fitted on the same rows already.
        random_state: the seed of the baselines.
    """

    def __init__(self, network: NeuralNetwork, *, prefit: bool = False, random_state: int = 0) -> None:
        self.network = network
        self.prefit = prefit
        self.random_state = random_state

    def validate_parameters(self) -> None:
        self.network.validate_parameters()

    @classmethod
    def fit_many(cls, estimators: Sequence[Self], datasets: Sequence[TrainingData], options: FitOptions) -> None:
        if not estimators[0].prefit:
            networks = [blend.network for blend in estimators]
            networks[0].fit_many(networks, datasets, replace(options, validate=True))
        super().fit_many(estimators, datasets, options)

    def _fit(self, x: Array, y: Array, groups: np.ndarray, sample_weight: Array | None = None) -> BlendPredictor:
        network, out_of_fold = self.network, self.network.out_of_fold_
        assert out_of_fold is not None
        indices, scale = out_of_fold.indices, network.predictor_.target_scale
        targets = y[:, 0] if is_classifier(self) else y
        rows = TrainingData(x, targets, groups, sample_weight)
        has_gp = len(x) <= _MAX_GP_ROWS and sample_weight is None  # a Gaussian process cannot weight its rows
        baselines = {baseline.kind: baseline.fit(*rows) for baseline in self._build_baselines(has_gp=has_gp)}
        predictions = [out_of_fold.predictions]
        predictions += [self._predict_out_of_fold(model, rows)[indices] for model in baselines.values()]
        error_factors = 1 if sample_weight is None else np.sqrt(sample_weight[indices, None])
        if is_classifier(self):
            scale, actual = (
                TargetScale.from_logit_slope(),
                drop_negative_class_column(1.0 * (y[indices] == np.unique(y))),
            )
            errors_by_target = [
                np.column_stack([(error_factors * (predicted - actual)).ravel() for predicted in predictions])
            ]
        else:
            errors = np.stack(
                [error_factors * (scale.apply(predicted) - scale.apply(y[indices])) for predicted in predictions],
                axis=-1,
            )
            errors_by_target = [target[~np.isnan(target[:, 0])] for target in errors.swapaxes(0, 1)]
        group_count = len(np.unique(groups[indices]))
        weights = np.column_stack([fit_averaging_weights(target, group_count) for target in errors_by_target])
        parts = {name: estimator.predictor_ for name, estimator in {"network": network, **baselines}.items()}
        predictor = BlendPredictor(parts, weights, scale)
        percentages = [f"{name} {weight:.0%}" for name, weight in zip(parts, weights.mean(axis=1), strict=True)]
        self.notes_ = [f"{', '.join(percentages)}. The network is {network.notes_[0]}"]
        self.out_of_fold_ = out_of_fold._replace(predictions=predictor.average(predictions))
        self.history_, self.validation_indices_ = network.history_, network.validation_indices_
        return predictor

    def _build_baselines(self, *, has_gp: bool) -> list[Baseline]:
        """The trees take the target's logarithm if the network did. A Gaussian process decides by its likelihood."""
        if is_classifier(self):
            return [BaselineClassifier("extra_trees", calibrate=False, random_state=self.random_state)]
        log_target = True if self.network.predictor_.target_scale.base.all() else "auto"
        trees = BaselineRegressor("extra_trees", log_target=log_target, random_state=self.random_state)
        return [trees, BaselineRegressor("gp", random_state=self.random_state)] if has_gp else [trees]

    def _predict_out_of_fold(self, baseline: Baseline, rows: TrainingData) -> Array:
        """The copies keep the logarithms that `baseline` chose, so that a Gaussian process does not try both again."""
        x, y, groups, sample_weight = rows
        fitted, parameters = baseline.predictor_, {"groups": groups, "sample_weight": sample_weight}
        template = clone(baseline).set_params(log_inputs=np.flatnonzero(fitted.input_scale.log_floor).tolist())
        if not fitted.target_scale.base.any():
            template.set_params(log_target=False)
        splits = split_k_fold(
            np.asarray(groups), y if is_classifier(self) else None, _FOLD_COUNT, [self.random_state, 4]
        )
        if not is_classifier(self):
            return cross_val_predict(template, x, y, cv=splits, params=parameters)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Number of classes in training fold")  # that class has probability 0
            probabilities = cross_val_predict(template, x, y, cv=splits, params=parameters, method="predict_proba")
        return drop_negative_class_column(probabilities)


class BlendRegressor(Regressor, Blend):
    pass


class BlendClassifier(Classifier, Blend):
    pass


class BlendKind(ModelKind):
    """The settings of a blend are those of its network."""

    def build_estimator(self, recipe: Recipe, schema: Schema, seed: int) -> Blend:
        require(
            not (recipe.init or recipe.settings.get("monotone")),
            f"{recipe.name} has trees in it, so it can be neither monotone nor fine-tuned. Use model=net.",
        )
        blend_class = BlendClassifier if schema.classification else BlendRegressor
        return blend_class(NETWORK_KIND.build_estimator(recipe, schema, seed), random_state=seed)

    def get_effective_settings(self, recipe: Recipe, schema: Schema, row_count: int) -> dict[str, Any]:
        return NETWORK_KIND.get_effective_settings(recipe, schema, row_count)
