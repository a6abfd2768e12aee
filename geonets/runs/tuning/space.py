"""A model's search space: from its YAML to Optuna's distributions, and from a point back to settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from geonets.data.tables.schema import Schema
from geonets.errors import InputError, require
from geonets.logs import logger
from geonets.models.preparation import PREPARATION_KEYS
from geonets.models.recipe import Recipe
from geonets.settings import deep_merge, set_nested_value
from geonets.training.architecture import get_built_in_kind
from geonets.training.config import PYRAMID_SETTINGS, is_lbfgs

_PYRAMID_PARAMETERS = ("depth", "width", "taper")
_MIN_LAYER_WIDTH = 3
_GRID_POINT_COUNT = 4  # for a range; a list of choices is its own grid
_MAX_GRID_SIZE = 100_000


@dataclass
class Space:
    recipe: Recipe
    distributions: dict[str, BaseDistribution]
    defaults: dict[str, Any]  # the recipe's effective value of each setting

    @classmethod
    def from_recipe(cls, recipe: Recipe, entries: Mapping[str, Any] | None, schema: Schema, row_count: int) -> Space:
        """Build the space of the YAML `entries`, for fits on `row_count` rows, and validate its extreme points."""
        entries = {name: entry for name, entry in _flatten_settings(entries or {}).items() if entry is not None}
        inapplicable = _find_inapplicable_parameters(recipe, schema, list(entries))
        if inapplicable:
            logger.info("Not searched, since they have no effect on this model: %s.", ", ".join(inapplicable))
        distributions = {name: _parse_distribution(name, entries[name]) for name in entries if name not in inapplicable}
        require(distributions, f"{recipe.name} has nothing to search. Give a range, as in model.space.KEY=[1,2,3].")
        defaults = _flatten_settings(recipe.settings) | recipe.kind.get_effective_settings(recipe, schema, row_count)
        defaults |= asdict(recipe.preparation)
        if recipe.kind.has_network:
            defaults |= _compute_shape_parameters(defaults["hidden"])
        space = cls(recipe, distributions, defaults)
        for end in (0, -1):
            point = {name: _list_grid_values(distribution)[end] for name, distribution in distributions.items()}
            space.apply_point(point).validate(schema)
        return space

    @property
    def default_point(self) -> dict[str, Any]:
        """Those of the recipe's values that lie in the space. A list of penalties, for example, does not."""
        return {
            name: self.defaults[name]
            for name, distribution in self.distributions.items()
            if name in self.defaults and _contains_value(distribution, self.defaults[name])
        }

    def build_grid(self) -> list[dict[str, Any]]:
        axes = [_list_grid_values(distribution) for distribution in self.distributions.values()]
        size = math.prod(map(len, axes))
        require(size <= _MAX_GRID_SIZE, f"The grid has over {_MAX_GRID_SIZE:,} points. Use another sampler.")
        return [dict(zip(self.distributions, point, strict=True)) for point in product(*axes)]

    def convert_point(self, point: Mapping[str, Any]) -> dict[str, Any]:
        """Return the nested settings that the trial parameters `point` stand for."""
        if not self.recipe.kind.has_network:
            return dict(point)
        values = self.defaults | dict(point)
        changes: dict[str, Any] = {}
        for name in [name for name in point if not _is_shape_parameter(name)]:
            changes = set_nested_value(changes, name.split(".", 1), point[name])
        if set(point) & set(_PYRAMID_PARAMETERS):
            widths = [round(values["width"] * values["taper"] ** layer) for layer in range(values["depth"])]
            changes["hidden"] = [max(width, min(_MIN_LAYER_WIDTH, values["width"])) for width in widths]
        elif any(map(_is_shape_parameter, point)):
            changes["hidden"] = [values[name] for name in sorted(values) if name.startswith("hidden_")]
        return changes

    def apply_point(self, point: Mapping[str, Any]) -> Recipe:
        """Return the recipe with the trial parameters `point`."""
        changes = self.convert_point(point)
        steps = {name: changes.pop(name) for name in PREPARATION_KEYS if name in changes}
        preparation = replace(self.recipe.preparation, **steps)
        return replace(self.recipe, settings=deep_merge(self.recipe.settings, changes), preparation=preparation)


def _find_inapplicable_parameters(recipe: Recipe, schema: Schema, names: list[str]) -> list[str]:
    inapplicable = set(recipe.kind.get_inapplicable_settings(recipe, schema))
    if recipe.kind.has_network and (recipe.init or not get_built_in_kind(recipe.settings.get("network"))):
        inapplicable |= {*filter(_is_shape_parameter, names), *PYRAMID_SETTINGS}
    if recipe.kind.has_network and is_lbfgs(recipe.settings.get("optimizer")):
        inapplicable.add("learning_rate")  # the line search sets the step length
    return [name for name in names if name in inapplicable]


def _is_shape_parameter(name: str) -> bool:
    return name in _PYRAMID_PARAMETERS or name.startswith("hidden_")


def _compute_shape_parameters(hidden: Sequence[int]) -> dict[str, Any]:
    """Return every parameter by which a space can search the layer widths, with the values that give `hidden`."""
    taper = (hidden[-1] / hidden[0]) ** (1 / (len(hidden) - 1)) if len(hidden) > 1 else 0.5
    pyramid = {"depth": len(hidden), "width": hidden[0] if hidden else 0, "taper": taper}
    return pyramid | {f"hidden_{layer}": width for layer, width in enumerate(hidden, 1)}


def _flatten_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `network: {width: 64}` to `network.width: 64`, as a trial names it. A range stays a mapping."""
    flattened: dict[str, Any] = {}
    for name, value in settings.items():
        if isinstance(value, Mapping) and not {"low", "high"} & set(value):
            flattened |= {f"{name}.{key}": item for key, item in value.items()}
        else:
            flattened[name] = value
    return flattened


def _parse_distribution(name: str, entry: Any) -> BaseDistribution:
    try:
        if isinstance(entry, list):
            require(all(isinstance(choice, int | float | str | None) for choice in entry), "choices must be scalars")
            return CategoricalDistribution(entry)
        is_integer = isinstance(entry["low"], int) and isinstance(entry["high"], int)
        return (IntDistribution if is_integer else FloatDistribution)(**entry)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"space.{name} must be a list of choices, or {{low, high, log, step}}: {error}.") from None


def _contains_value(distribution: Any, value: Any) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    if not (isinstance(value, int | float) and distribution.low <= value <= distribution.high):
        return False
    return not distribution.step or math.isclose((value - distribution.low) / distribution.step % 1, 0, abs_tol=1e-9)


def _list_grid_values(distribution: Any) -> list[Any]:
    if isinstance(distribution, CategoricalDistribution):
        return list(distribution.choices)
    values = (np.geomspace if distribution.log else np.linspace)(distribution.low, distribution.high, _GRID_POINT_COUNT)
    if distribution.step:
        values = distribution.low + np.round((values - distribution.low) / distribution.step) * distribution.step
    return np.unique(values.astype(type(distribution.low))).tolist()
