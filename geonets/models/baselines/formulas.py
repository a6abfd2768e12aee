"""Published formulas as estimators, with at most one fitted parameter."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from geonets.data.tables.schema import Schema
from geonets.data.transforms import compute_medians
from geonets.engineering.derived import get_parameter_names
from geonets.engineering.formulas import FITTED_PARAMETER_GRIDS, FORMULAS, SCALED_FORMULAS
from geonets.engineering.units import Array
from geonets.errors import IncompatibleModelError, require
from geonets.models.estimator import Classifier, Estimator, Regressor
from geonets.models.kind import ModelKind
from geonets.models.pipeline import FormulaPredictor

if TYPE_CHECKING:
    from geonets.models.recipe import Recipe


class Formula(Estimator):
    """The entry `name` of `engineering.formulas.FORMULAS`. It reads its arguments from the input columns by name."""

    accepts_categories = True

    def __init__(self, name: str) -> None:
        self.name = name

    def _fit(self, x: Array, y: Array, groups: np.ndarray) -> FormulaPredictor:
        predictor = FormulaPredictor(self.name, compute_medians(x), self.column_names, self.levels_by_name)
        if self.name in FITTED_PARAMETER_GRIDS:
            parameter, values = FITTED_PARAMETER_GRIDS[self.name]
            candidates = [replace(predictor, parameters={parameter: value}) for value in values.tolist()]
            predictor = max(candidates, key=lambda candidate: _compute_log_likelihood(y, candidate.predict(x)))
            self.notes_ = [f"{parameter} {predictor.parameters[parameter]:.2f}, by maximum likelihood"]
        if self.name in SCALED_FORMULAS:
            ratios = y / predictor.predict(x)
            predictor.parameters = {"factor": float(np.exp(np.log(ratios[ratios > 0]).mean()))}
            self.notes_ = [f"factor {predictor.parameters['factor']:.2f}, by least squares in logarithms"]
        return predictor


class FormulaRegressor(Regressor, Formula):
    pass


class FormulaClassifier(Classifier, Formula):
    pass


class FormulaKind(ModelKind):
    def build_estimator(self, recipe: Recipe, schema: Schema, seed: int) -> Formula:
        require(not recipe.settings, f"{recipe.name} is a published formula, and has no settings.")
        function, to_probability = FORMULAS[recipe.estimator]
        if missing_inputs := [column for column in get_parameter_names(function) if column not in schema.features]:
            raise IncompatibleModelError(f"{recipe.name} needs the inputs {', '.join(missing_inputs)}.")
        if schema.classification != bool(to_probability) or len(schema.outputs) > 1:
            raise IncompatibleModelError(f"{recipe.name} needs another kind of target.")
        return (FormulaClassifier if schema.classification else FormulaRegressor)(recipe.estimator)


def _compute_log_likelihood(classes: Array, probabilities: Array) -> float:
    likelihoods = np.where(classes == 1, probabilities, 1 - probabilities)
    return float(np.nansum(np.log(np.maximum(likelihoods, 1e-300))))
