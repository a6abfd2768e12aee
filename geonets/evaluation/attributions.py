"""Attribution of a prediction to the table's columns, in target units, through Captum.

A masked input takes its value from a background row. A row's attributions are the mean over all background rows.
"""

from dataclasses import dataclass

import numpy as np

from geonets.engineering.units import Array
from geonets.errors import require, require_choice
from geonets.evaluation.gradients import compute_integrated_gradients
from geonets.evaluation.shapley import compute_exact_shapley, estimate_shapley
from geonets.models.model import Model

METHODS = ("shapley", "integrated_gradients")
MAX_EXACT_INPUTS = 6  # Captum enumerates all permutations: 720 for 6 inputs
TOLERANCE = 0.002


@dataclass
class Attributions:
    values: Array  # [rows, inputs, targets]
    base: Array  # [targets], the mean prediction for the background
    predictions: Array
    x: Array
    background: Array
    method: str

    @property
    def is_integral(self) -> bool:
        """Whether the method has a convergence error. Shapley values always sum to the prediction minus the base."""
        return self.method == "integrated gradients"

    @property
    def convergence_error(self) -> Array:
        """The prediction minus the base and the sum of the attributions, [rows, targets]."""
        return self.predictions - self.base - self.values.sum(axis=1)


def sample_rows(x: Array, count: int, seed: int = 0) -> Array:
    """Return up to `count` random rows of `x`, in their original order."""
    return x[np.sort(np.random.default_rng(seed).permutation(len(x))[:count])]


def compute_attributions(
    model: Model, x: Array, background: Array, method: str = "shapley", tolerance: float = TOLERANCE, seed: int = 0
) -> Attributions:
    """Return the attributions of `x` [rows, inputs] against `background` [rows, inputs].

    `tolerance` is the target RMS error, as a fraction of the predictions' standard deviation.
    """
    require_choice("method", method, METHODS)
    predictions, background_predictions = model.predict_array(x), model.predict_array(background)
    std = np.vstack([predictions, background_predictions]).std(axis=0) + 1e-300
    if method == "integrated_gradients":
        require(model.is_network, "Integrated gradients need a network. Use method=shapley.")
        values = compute_integrated_gradients(model, x, background, tolerance * std)
        method = "integrated gradients"
    elif x.shape[1] <= MAX_EXACT_INPUTS:
        values = compute_exact_shapley(model.predict_array, x, background)
        method = "exact Shapley values"
    else:
        relative_cost = model.pipeline.predictor.relative_cost
        values, error = estimate_shapley(model.predict_array, x, background, tolerance * std, seed, relative_cost)
        relative_error = (error / std).max()
        method = f"sampled Shapley values (RMS error about {relative_error:.1%} of the output's standard deviation)"
    return Attributions(values, background_predictions.mean(axis=0), predictions, x, background, method)
