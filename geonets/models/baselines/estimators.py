"""Baselines from scikit-learn, with the same preprocessing and contract as the network."""

import math
import warnings
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from geonets.data.tables.schema import Schema
from geonets.data.tables.splits import split_k_fold
from geonets.data.transforms import SCALING_METHODS, InputScale, TargetScale
from geonets.engineering.units import Array
from geonets.errors import IncompatibleModelError, InputError, format_error_line, require, require_choice
from geonets.models.baselines.learners import (
    CalibratedLearner,
    Learner,
    ScikitLearnLearner,
    convert_estimator,
    get_prediction_method,
)
from geonets.models.baselines.scikit_learn import (
    LEARNERS,
    MAX_ROWS,
    UNCALIBRATED_KINDS,
    build_learner,
    fit_learner,
    get_default_parameters,
)
from geonets.models.classes import expand_class_probabilities
from geonets.models.estimator import Classifier, Estimator, Regressor
from geonets.models.kind import ModelKind
from geonets.models.pipeline import LearnerPredictor
from geonets.models.probability_calibration import ProbabilityCalibration
from geonets.models.sample_weights import select_weights
from geonets.models.threads import limit_threads

if TYPE_CHECKING:
    from geonets.models.recipe import Recipe

_VERIFIED_ROW_COUNT = 64
_CALIBRATION_FOLD_COUNT = 3
_SUFFICIENT_CALIBRATION_ROWS = 5000  # once so many rows have out-of-fold predictions, no further fold is fitted
_REGRESSION_ONLY = {"linear": {"alpha"}, "svr": {"epsilon"}}
_CLASSIFICATION_ONLY = {"linear": {"C"}}


class Baseline(Estimator):
    """One scikit-learn estimator per target.

    Args:
        kind: linear, knn, svr, tree, forest, extra_trees, boosting, adaboost, gp, or stack for scikit-learn's stacking.
        options: parameters of the scikit-learn estimator.
        scaling: standard, minmax (0 to 1), symmetric (−1 to 1) or none.
        log_inputs: "auto", whether every positive input takes a logarithm, or a list of those that do.
        log_target: "auto", whether the targets take a logarithm, or "log10".
        scale_target: whether the target is scaled too.
        calibrate: false keeps the raw probabilities of knn, tree, forest, extra_trees, boosting or adaboost, which are
            otherwise calibrated on out-of-fold predictions.
        random_state: the seed.
    """

    predictor_: LearnerPredictor

    def __init__(
        self,
        kind: str = "linear",
        *,
        options: Mapping[str, Any] | None = None,
        scaling: str = "standard",
        log_inputs: Any = "auto",
        log_target: str | bool = "auto",
        scale_target: bool = True,
        calibrate: bool = True,
        random_state: int = 0,
    ) -> None:
        self.kind = kind
        self.options = options
        self.scaling = scaling
        self.log_inputs = log_inputs
        self.log_target = log_target
        self.scale_target = scale_target
        self.calibrate = calibrate
        self.random_state = random_state

    @property
    def _needs_calibration(self) -> bool:
        return is_classifier(self) and self.kind in UNCALIBRATED_KINDS

    def validate_parameters(self) -> None:
        require_choice("kind of baseline", self.kind, LEARNERS)
        require_choice("scaling", self.scaling, SCALING_METHODS)
        require(self.calibrate in (True, False), f"calibrate is true or false, not {self.calibrate!r}.")
        require(
            self.calibrate or self._needs_calibration,
            f"calibrate=false applies only to a target of classes, with one of {', '.join(UNCALIBRATED_KINDS)}.",
        )
        valid_names = [*get_default_parameters(self.kind, is_classifier(self), 100), *self.get_params()]
        for name in self.options or {}:
            require_choice(f"setting of {self.kind}:", name, valid_names)

    def _fit(self, x: Array, y: Array, groups: np.ndarray, sample_weight: Array | None = None) -> LearnerPredictor:
        if len(x) > (limit := MAX_ROWS.get(self.kind, len(x))):
            raise IncompatibleModelError(
                f"{self.kind} is skipped: {len(x):,} rows could take it hours. Its limit is {limit:,}."
            )
        predictor = self._fit_scaled(x, y, groups, sample_weight, self.log_inputs, self.log_target)
        uses_logs = predictor.input_scale.log_floor.any() or predictor.target_scale.base.any()
        is_gp_regressor = self.kind == "gp" and not predictor.classifier
        if is_gp_regressor and uses_logs and self.log_inputs == self.log_target == "auto":
            # The marginal likelihood selects between the fits with and without logarithms.
            unlogged = self._fit_scaled(x, y, groups, sample_weight, False, False)
            return max(predictor, unlogged, key=lambda candidate: _compute_log_evidence(candidate, y))
        if self.calibrate and self._needs_calibration:
            calibration = self._fit_calibration(x, y, groups, sample_weight, predictor)
            predictor.learners = [CalibratedLearner(predictor.learners[0], calibration)]
        return predictor

    def _fit_calibration(
        self, x: Array, y: Array, groups: np.ndarray, sample_weight: Array | None, fitted: LearnerPredictor
    ) -> ProbabilityCalibration:
        """Fit the calibration on out-of-fold probabilities. Without any, as with a single group, it is its prior."""
        classes, is_logged = y[:, 0].astype(int), fitted.input_scale.log_floor > 0
        template = clone(self)
        if self.kind in ("forest", "extra_trees"):  # the folds together grow as many trees as the model
            tree_count = build_learner(self.kind, True, len(x), self.options or {}).n_estimators
            template.options = {**(self.options or {}), "n_estimators": math.ceil(tree_count / _CALIBRATION_FOLD_COUNT)}
        can_split = len(np.unique(groups)) > 1
        splits = split_k_fold(groups, classes, _CALIBRATION_FOLD_COUNT, [self.random_state, 5]) if can_split else []
        probabilities, is_predicted = np.zeros((len(x), len(self.classes_))), np.zeros(len(x), dtype=bool)
        for train, test in splits:
            seen_classes, predicted = np.unique(classes[train]), np.ones(1)
            if len(seen_classes) > 1:
                rows = x[train], y[train], groups[train], select_weights(sample_weight, train)
                try:
                    predicted = expand_class_probabilities(
                        template._fit_scaled(*rows, is_logged, False).predict(x[test])
                    )
                except InputError:  # a setting such as n_neighbors can need more rows than the fold has
                    continue
            probabilities[np.ix_(test, seen_classes)], is_predicted[test] = predicted, True
            if is_predicted.sum() >= _SUFFICIENT_CALIBRATION_ROWS:
                break
        weights = select_weights(sample_weight, is_predicted)
        return ProbabilityCalibration.fit(probabilities[is_predicted], classes[is_predicted], weights)

    def _fit_scaled(
        self,
        x: Array,
        y: Array,
        groups: np.ndarray,
        sample_weight: Array | None,
        log_inputs: Any,
        log_target: str | bool,
    ) -> LearnerPredictor:
        classifier, method = is_classifier(self), self.scaling if self.scale_target else "none"
        if isinstance(log_inputs, list | tuple):
            log_inputs = np.isin(np.arange(x.shape[1]), [self.get_column_index(column) for column in log_inputs])
        target_scale = TargetScale.from_logit_slope() if classifier else TargetScale.fit(x, y, method, log_target)
        input_scale = InputScale.fit(x, self.scaling, log_inputs, bool(target_scale.base.all()))
        z, learners = input_scale.apply(x), []
        for target in (y if classifier else target_scale.apply(y)).T:
            is_observed = ~np.isnan(target)
            learner = build_learner(self.kind, classifier, is_observed.sum(), self.options or {})
            rows = z[is_observed], target[is_observed], groups[is_observed]
            weights = select_weights(sample_weight, is_observed)
            try:
                with warnings.catch_warnings(), limit_threads(z):
                    warnings.simplefilter("ignore", ConvergenceWarning)  # a length scale at its bound is valid
                    fitted = fit_learner(self.kind, learner, *rows, classifier, self.random_state, weights)
                    learners.append(_convert_and_verify(fitted, z[:_VERIFIED_ROW_COUNT]))
            except (ValueError, TypeError) as error:
                raise InputError(f"{self.kind} cannot fit {len(x)} samples: {format_error_line(error)}") from None
        return LearnerPredictor(learners, input_scale, target_scale, classifier)


def _convert_and_verify(estimator: Any, x: Array) -> Learner:
    """Return the array form of `estimator` if it predicts the same for the rows `x`, and otherwise wrap the estimator.

    The conversion reads attributes that a later scikit-learn may change. Some settings are only validated by `predict`.
    """
    method = get_prediction_method(is_classifier(estimator))
    wrapped = ScikitLearnLearner(estimator, method)
    expected = wrapped.predict(x)
    with suppress(AttributeError, ValueError):
        converted = convert_estimator(estimator, method)
        if converted == wrapped or np.allclose(converted.predict(x), expected, rtol=1e-9, atol=1e-12):
            return converted
    return wrapped


def _compute_log_evidence(predictor: LearnerPredictor, y: Array) -> float:
    """Return the log marginal likelihood in target units, which is comparable across target scales."""
    scale = predictor.target_scale
    jacobian = np.where(np.isnan(y), np.nan, scale.spread * np.where(scale.base > 0, y + scale.offset, 1))
    scaled_evidence = sum(learner.estimator.log_marginal_likelihood_value_ for learner in predictor.learners)
    return float(scaled_evidence - np.nansum(np.log(jacobian)))


class BaselineRegressor(Regressor, Baseline):
    pass


class BaselineClassifier(Classifier, Baseline):
    pass


class BaselineKind(ModelKind):
    """Settings that are not parameters of `Baseline` go to the scikit-learn estimator."""

    def build_estimator(self, recipe: Recipe, schema: Schema, seed: int) -> Estimator:
        baseline = self.create_estimator(recipe.name, schema, seed)
        parameters = {key: value for key, value in recipe.settings.items() if key in baseline.get_params()}
        options = {key: value for key, value in recipe.settings.items() if key not in parameters}
        return baseline.set_params(options=options, **parameters)

    def get_effective_settings(self, recipe: Recipe, schema: Schema, row_count: int) -> dict[str, Any]:
        defaults = get_default_parameters(recipe.estimator, schema.classification, row_count)
        return defaults | super().get_effective_settings(recipe, schema, row_count) | recipe.settings

    def get_inapplicable_settings(self, recipe: Recipe, schema: Schema) -> set[str]:
        return (_REGRESSION_ONLY if schema.classification else _CLASSIFICATION_ONLY).get(recipe.estimator, set())


def build_baseline_kind(kind: str, **properties: bool) -> BaselineKind:
    """Return the model kind for the entry `kind` of LEARNERS. `properties` are fields of ModelKind."""
    return BaselineKind(partial(BaselineRegressor, kind), partial(BaselineClassifier, kind), **properties)
