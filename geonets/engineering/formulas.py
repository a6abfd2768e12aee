"""Registry of published formulas. A function's parameter names are the names of its input columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from geonets.engineering import coefficient_method, piles, triggering
from geonets.engineering.derived import evaluate_on_columns
from geonets.engineering.units import Array


def _compute_shaft_friction(method: str, length_m: Array, diameter_mm: Array, spt_n: Array) -> Array:
    return piles.compute_shaft_capacity(method, length_m, diameter_mm / 1000, spt_n)


def _compute_meyerhof_capacity(length_m: Array, diameter_mm: Array, spt_n: Array, pile_type: np.ndarray) -> Array:
    return piles.compute_meyerhof_capacity(length_m, diameter_mm / 1000, spt_n, np.char.lower(pile_type) != "h-pile")


# Each formula and, for classification, the function that converts its result to a probability.
FORMULAS: dict[str, tuple[Callable[..., Array], Callable[..., Array] | None]] = {
    "youd": (triggering.youd_safety_factor, lambda safety_factor: (safety_factor < 1).astype(float)),
    "boulanger": (triggering.boulanger_safety_factor, triggering.compute_boulanger_probability),
    "boulanger_fitted": (triggering.boulanger_safety_factor, triggering.compute_boulanger_probability),
    "coefficient_method": (coefficient_method.compute_roof_drift, None),
    "meyerhof": (_compute_meyerhof_capacity, None),
    **{method: (partial(_compute_shaft_friction, method), None) for method in piles.FRICTION_METHODS},
}
# Formulas whose result is multiplied by a factor fitted on the training rows, such as storey drift / roof drift.
SCALED_FORMULAS = ("coefficient_method",)
# The parameter of the probability function that is fitted on the training rows, and its search grid.
FITTED_PARAMETER_GRIDS = {"boulanger_fitted": ("deviation", np.geomspace(0.05, 3, 200))}


def apply_formula(name: str, columns: dict[str, np.ndarray], parameters: dict[str, float]) -> Array:
    """Evaluate the formula `name` with its fitted `parameters`. Return values or probabilities, [rows, 1]."""
    function, to_probability = FORMULAS[name]
    values = evaluate_on_columns(name, function, columns)
    with np.errstate(all="ignore"):
        values = to_probability(values, **parameters) if to_probability else values * parameters.get("factor", 1)
    return values[:, None]
