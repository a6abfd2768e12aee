"""`geonets optimize`: the best inputs for a run's model, written to a directory of their own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from omegaconf import MISSING

from geonets.data.tables.cli_inputs import build_cli_row, resolve_cli_input
from geonets.data.tables.columns import encode_known_categories
from geonets.data.tables.numbers import parse_number_candidates
from geonets.data.tables.schema import Schema
from geonets.data.tables.writing import FIGURE_FORMATS, write_table
from geonets.engineering.units import Array
from geonets.errors import require, require_choice
from geonets.evaluation.design_search import build_results_frame, compute_what_if_curves, search_design
from geonets.models.model import Model
from geonets.report.canvas import save_figure
from geonets.report.terminal import format_number, list_verdict_warnings
from geonets.report.what_if import plot_what_if
from geonets.runs.directories import create_run_directory
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import OPTIMIZE_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, to_serializable

_GOAL_TOLERANCE = 0.01  # as a fraction of the output's standard deviation


@dataclass
class Settings:
    run: str = MISSING  # a run's directory, or an experiment's name for its newest finished run
    goal: str = "max"  # max, min, or the number to reach
    target: str | None = None  # which of several targets or classes
    fixed: dict[str, str] = field(default_factory=dict)  # by input: a value to hold it at
    bounds: dict[str, list[float]] = field(default_factory=dict)  # by input: [low,high] to keep it within
    seed: int = 0  # the seed of every random choice
    out: str | None = None  # the output directory, which must be empty
    trust_code: bool = False  # allow the import of a custom network class


@dataclass(repr=False)
class Optimum:
    folder: Path
    answer: pd.DataFrame  # one row: the inputs, and their prediction
    what_if: pd.DataFrame  # as in what_if.csv
    figure: Figure
    sentences: list[str]
    warnings: list[str]  # the verdict on a model of no use

    def __repr__(self) -> str:
        return "\n".join([*self.warnings, self.answer.iloc[0].to_string(), *self.sentences])


def optimize_with_keywords(run: SavedRun, keywords: Mapping[str, Any]) -> Optimum:
    """Call `optimize_run` with Python `keywords` for its settings."""
    settings = build_settings(Settings, to_serializable("optimize", {**keywords, "run": run.folder}))
    validate_scopes(OPTIMIZE_SCOPES, keywords, Invocation(settings, run.model))
    return optimize_run(run, settings)


def optimize_run(run: SavedRun, settings: Settings) -> Optimum:
    """Search the applicability domain for the inputs that best meet `settings.goal`, and write the results."""
    require(settings.seed >= 0, f"seed must be 0 or more, got {settings.seed}.")
    model, schema, rows = run.model, run.model.schema, run.require_training_rows("the search starts from")
    output, goal = model.task.find_output(settings.target), parse_number_candidates(settings.goal).get(".")
    if goal is None:
        require_choice("goal", settings.goal, ("max", "min"))
    sign = -1 if settings.goal == "max" else 1

    def compute_cost(predicted: Array) -> Array:
        return sign * predicted[:, output] if goal is None else np.abs(predicted[:, output] - goal)

    best = search_design(model, rows.x, compute_cost, *_compute_bounds(model, settings), settings.seed)
    answer, curves = build_results_frame(model, best[None]), compute_what_if_curves(model, rows.x, best)
    what_if = pd.concat(curves, names=["varied"]).reset_index(level=0, allow_duplicates=True)
    warnings = list_verdict_warnings(model)
    figure = plot_what_if(schema, output, curves, answer.iloc[0], model.card.origin, warnings)
    with create_run_directory(settings.out, run.folder / "optimize", "optimum.csv") as directory:
        write_table(answer, directory / "optimum.csv")
        write_table(what_if, directory / "what_if.csv")
        for figure_format in FIGURE_FORMATS:
            save_figure(figure, directory / f"what_if.{figure_format}")
    name, predicted = schema.outputs[output], model.predict_array(best[None])[0, output]
    if schema.classification:
        sentences = [f"{name}: {format_number(predicted)} (probability)"]
    else:
        low, high = (format_number(answer[f"{name}_{end}"][0]) for end in ("low", "high"))
        sentences = [f"{name}: {format_number(predicted)}, 90% interval {low} to {high}"]
    tolerance = _GOAL_TOLERANCE * np.nanstd(model.task.encode_targets(rows.y)[:, output])
    if goal is not None and abs(predicted - goal) > tolerance:
        sentences.append(f"{goal:g} was not reached among inputs like the training rows. This is the nearest.")
    return Optimum(directory, answer, what_if, figure, sentences, warnings)


def _compute_bounds(model: Model, settings: Settings) -> tuple[Array, Array]:
    """Return the training range [features] of each input, narrowed by `settings.bounds` and `settings.fixed`."""
    schema, (lower, upper) = model.schema, model.domain.ranges.copy()
    for prefix, key in [*(("bounds", key) for key in settings.bounds), *(("fixed", key) for key in settings.fixed)]:
        name, header = resolve_cli_input(schema, prefix, key)
        if prefix == "fixed":
            low = high = _parse_input_value(schema, name, header, settings.fixed[key])
        else:
            is_range = len(settings.bounds[key]) == 2 and name not in schema.categories
            require(is_range, f"bounds.{key} is [low,high], for a number.")
            low, high = (_parse_input_value(schema, name, header, repr(end)) for end in settings.bounds[key])
        index = schema.features.index(name)
        require(
            low <= high and low <= upper[index] and high >= lower[index],
            f"{prefix}.{key}: {name} has training rows only from {lower[index]:g} to {upper[index]:g}. "
            "Choose values within that range.",
        )
        lower[index], upper[index] = max(lower[index], low), min(upper[index], high)
    return lower, upper


def _parse_input_value(schema: Schema, name: str, header: str, text: str) -> float:
    row, levels = build_cli_row({header: text}), schema.categories.get(name)
    return float(
        (encode_known_categories(row, header, levels) if levels else schema.read_numbers(row, name, header))[0]
    )
