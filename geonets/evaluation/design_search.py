"""Search for the inputs with the best prediction within the model's applicability domain."""

from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from geonets.data.tables.relations import Relation
from geonets.data.transforms import compute_medians
from geonets.engineering.derived import DERIVED_INPUTS, DIRECTIONS, evaluate_on_columns, get_parameter_names
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.models.model import Model

_POPULATION_SIZE = 3000
_SURVIVOR_COUNT = 60
_GENERATION_COUNT = 20
_CURVE_POINT_COUNT = 60
_MUTATION_STD, _MUTATION_DECAY = 0.4, 0.72  # fraction of an input's range, and its factor per generation
_MAX_INTEGER_RANGE = 50  # an integer-valued input with a wider range is searched as continuous
_PASS_COUNT = 8  # over the relations: solving one for an earlier input invalidates the preceding ones
_BISECTION_STEP_COUNT = 40


def _get_discrete_values(model: Model, rows: Array, index: int) -> Array | None:
    """Return the training values of a categorical or binary input, or None for a continuous one."""
    values = np.unique(rows[:, index][~np.isnan(rows[:, index])])
    return values if model.schema.features[index] in model.schema.categories or 0 < len(values) <= 2 else None


def enforce_relations(model: Model, x: Array, fixed_columns: Collection[int] = ()) -> Array:
    """Recompute the dependent inputs of `x` [rows, features] in place, except `fixed_columns`, and return `x`."""
    names, relations = model.schema.features, model.domain.relations
    unknowns = _assign_unknowns(relations, fixed_columns)
    for _ in range(_PASS_COUNT if fixed_columns else 1):
        for index, unknown in sorted(unknowns.items()):
            x[:, unknown] = relations[index].solve_for_column(unknown, x)
    derived_columns = [
        index
        for index, name in enumerate(names)
        if name in DERIVED_INPUTS and set(get_parameter_names(DERIVED_INPUTS[name])) <= set(names)
    ]
    for index in derived_columns:
        if index in fixed_columns and not any(index in relation.columns for relation in relations):
            _invert_derived_input(model, x, index, fixed_columns)
    for index in derived_columns:
        if index not in fixed_columns:
            x[:, index] = _evaluate_derived_input(model, x, index)
    return x


def _evaluate_derived_input(model: Model, x: Array, index: int) -> Array:
    names = model.schema.features
    return evaluate_on_columns(names[index], DERIVED_INPUTS[names[index]], dict(zip(names, x.T, strict=True)))


def _invert_derived_input(model: Model, x: Array, index: int, fixed_columns: Collection[int]) -> None:
    """Solve for the last free parameter of the derived input `index` by bisection, in place.

    Where there is no solution in the parameter's training range, it ends just outside, so that the row is flagged.
    """
    names = model.schema.features
    directions = {names.index(name): sign for name, sign in DIRECTIONS[names[index]].items()}
    if free_columns := [column for column in directions if column not in fixed_columns]:
        column = free_columns[-1]
        minimum, maximum = model.domain.ranges[:, column]
        x[:, column], step = (minimum + maximum) / 2, 0.2501 * (maximum - minimum)
        for _ in range(_BISECTION_STEP_COUNT):
            x[:, column] += step * directions[column] * np.sign(x[:, index] - _evaluate_derived_input(model, x, index))
            step /= 2


def change_input(model: Model, x: Array, index: int, values: Array) -> Array:
    """Return a copy of `x` [rows, features] with input `index` at `values` [rows], and its dependent inputs changed.

    Each row keeps its own rounding error in every relation, so inputs that do not depend on `index` are unchanged.
    """
    changed = x.copy()
    changed[:, index] = values
    shifts = enforce_relations(model, changed, [index]) - enforce_relations(model, x.copy(), [index])
    is_shifted = np.abs(shifts) > 1e-9 * np.ptp(model.domain.ranges, axis=0)  # false for a missing value
    changed = np.where(is_shifted, x + shifts, x)
    changed[:, index] = values
    return changed


def find_domain_violations(model: Model, x: Array) -> np.ndarray:
    """Return a mask [rows, checks] of the applicability domain's checks that the inputs `x` fail."""
    domain, z = model.domain, model.domain.scale_inputs(model.schema, x)
    return np.column_stack(list(domain.find_violations(model.schema, x, z, domain.find_nearest_centroid(z)).values()))


def _assign_unknowns(relations: list[Relation], fixed_columns: Collection[int]) -> dict[int, int]:
    """Map each relation's index to the column it is solved for: its last one that is not fixed or assigned.

    Relations with the fewest free columns are assigned first.
    """
    free_columns = [[column for column in relation.columns if column not in fixed_columns] for relation in relations]
    unknowns: dict[int, int] = {}
    for index in sorted(range(len(relations)), key=lambda index: len(free_columns[index])):
        if unassigned := [column for column in free_columns[index] if column not in unknowns.values()]:
            unknowns[index] = unassigned[-1]
    return unknowns


def search_design(
    model: Model, rows: Array, cost: Callable[[Array], Array], low: Array, high: Array, seed: int
) -> Array:
    """Return the row within `low` and `high` [features] that minimizes `cost(predictions)`.

    An evolutionary search starts from `rows`. It predicts each generation in one batch, which is faster for these
    models than sequential sampling.
    """
    rng, imputed = np.random.default_rng(seed), np.where(np.isnan(rows), compute_medians(rows), rows)
    discrete_values = [_get_discrete_values(model, rows, index) for index in range(len(low))]
    is_integer = (imputed == imputed.round()).all(axis=0) & (low < high)
    is_integer &= np.ptp(imputed, axis=0) <= _MAX_INTEGER_RANGE
    best = imputed
    for generation in range(_GENERATION_COUNT):
        x = best[rng.integers(len(best), size=_POPULATION_SIZE)]
        is_mutated = rng.random(x.shape) < rng.random((_POPULATION_SIZE, 1))
        x = x + is_mutated * rng.normal(size=x.shape) * (high - low) * _MUTATION_STD * _MUTATION_DECAY**generation
        x = np.clip(np.where(is_integer, x.round(), x), low, high)
        for index, values in enumerate(discrete_values):
            if values is not None and len(values := values[(values >= low[index]) & (values <= high[index])]):
                x[:, index] = values[np.abs(x[:, index, None] - values).argmin(axis=1)]
        x = enforce_relations(model, np.vstack([x, best]) if generation else x, np.flatnonzero(low == high).tolist())
        is_in_bounds = ((x >= low - 1e-3 * np.abs(low)) & (x <= high + 1e-3 * np.abs(high))).all(axis=1)
        x = x[(model.predict_columns(x)["outside_range"] == "") & is_in_bounds]
        require(
            len(x),
            "No inputs that are like the training rows, and keep their relations, meet these limits. Loosen them.",
        )
        x = np.unique(x, axis=0)
        best = x[np.argsort(cost(model.predict_array(x)), kind="stable")[:_SURVIVOR_COUNT]]
    return best[0]


def _get_sweep_values(model: Model, rows: Array, index: int) -> Array:
    """Return evenly spaced values over the training range of input `index`, or its discrete values."""
    values = _get_discrete_values(model, rows, index)
    low, high = model.domain.ranges[:, index]
    return np.linspace(low, high, _CURVE_POINT_COUNT) if values is None else values


def build_results_frame(model: Model, x: Array) -> pd.DataFrame:
    """Return the inputs `x` and their prediction columns as one frame."""
    return pd.concat([model.schema.decode_inputs(x), pd.DataFrame(model.predict_columns(x))], axis=1)


def compute_what_if_curves(model: Model, rows: Array, row: Array) -> dict[str, pd.DataFrame]:
    """Return, for each non-constant input, the predictions for `row` as that input sweeps its training range."""
    curves = {}
    for index, name in enumerate(model.schema.features):
        if np.ptp(model.domain.ranges[:, index]) > 0:
            values = _get_sweep_values(model, rows, index)
            x = change_input(model, np.tile(row, (len(values), 1)), index, values)
            curves[name] = build_results_frame(model, x)
    return curves
