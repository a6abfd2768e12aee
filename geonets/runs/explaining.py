"""`geonets explain`: attributions of a run's predictions, written to a directory of their own."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from omegaconf import MISSING

from geonets.data.tables.reading import FileSettings, read_table, wrap_frame
from geonets.data.tables.schema import Schema
from geonets.data.tables.table import Table
from geonets.data.tables.writing import write_table
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.evaluation.attributions import TOLERANCE, Attributions, compute_attributions, sample_rows
from geonets.logs import logger
from geonets.report.attribution_page import add_attributions, build_importance_table, describe_convergence
from geonets.report.page import Page
from geonets.report.spectrum import add_period_sensitivity
from geonets.report.terminal import list_verdict_warnings
from geonets.runs.directories import create_run_directory
from geonets.runs.rows import TRAINING_ROWS_FILE
from geonets.runs.saved_run import SavedRun
from geonets.runs.scopes.commands import EXPLAIN_SCOPES, Invocation
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, to_serializable

DEFAULT_ROW_COUNT = 200
_DEFAULT_BACKGROUND_COUNT = 100
_FULL_BUDGET_INPUT_COUNT = 40  # the work grows with the square of the input count, so both defaults shrink above this
_MAX_ROWS = 10_000
_MAX_LISTED_ROWS = 5


@dataclass
class Settings(FileSettings):
    run: str = MISSING  # a run's directory, or an experiment's name for its newest finished run
    input: str | None = None  # the rows to explain; by default up to 200 training rows
    method: str = "shapley"  # shapley for any model, or integrated_gradients for networks
    waterfall: int = 0  # the row that gets the waterfall plot, counted from 0
    background: int | None = None  # the number of background rows; by default up to 100
    tolerance: float = TOLERANCE  # the error to aim for, as a fraction of the predictions' standard deviation
    seed: int = 0  # the seed of every random choice
    out: str | None = None  # the output directory, which must be empty
    trust_code: bool = False  # allow the import of a custom network class


@dataclass(repr=False)
class Explanation:
    folder: Path
    importance: pd.DataFrame  # the mean absolute attribution of each input
    attributions: pd.DataFrame  # as in attributions.csv
    figures: dict[str, Figure]
    title: str  # of `importance`
    convergence_note: str  # on how closely the attributions sum to the predictions
    warnings: list[str]  # the verdict on a model of no use, and the rows outside the applicability domain

    def __repr__(self) -> str:
        return "\n".join([*self.warnings, self.title, self.importance.to_string(index=False)])

    def _repr_html_(self) -> str:
        summary = Page("What each input contributes", None, "")
        summary.add_text(*self.warnings, self.title)
        summary.add_table(self.importance)
        return summary.render_fragment()


def explain_frame(run: SavedRun, rows: pd.DataFrame | None, keywords: Mapping[str, Any]) -> Explanation:
    """Call `explain_run` with Python `keywords` for its settings."""
    settings = build_settings(Settings, to_serializable("explain", {**keywords, "run": run.folder}))
    validate_scopes(EXPLAIN_SCOPES, keywords, Invocation(settings, run.model, has_rows=rows is not None))
    arguments = [f"{key}={value}" for key, value in keywords.items()]
    return explain_run(run, settings, arguments, None if rows is None else wrap_frame(pd.DataFrame(rows)))


def explain_run(run: SavedRun, settings: Settings, arguments: Sequence[str], table: Table | None = None) -> Explanation:
    """Compute and write the attributions. The page shows `arguments` as its command. `table` replaces `input=`."""
    model, schema = run.model, run.model.schema
    require(settings.seed >= 0, f"seed must be 0 or more, got {settings.seed}.")
    require(settings.background is None or 0 < settings.background <= 1000, "background must be from 1 to 1,000.")
    input_table = table
    if table is None and settings.input:
        input_table = read_table(Path(settings.input), settings, schema.input_headers)
    x, background = _select_rows_and_background(run, settings, input_table)
    require(0 <= settings.waterfall < len(x), f"waterfall must be a row from 0 to {len(x) - 1}.")
    with create_run_directory(settings.out, run.folder / "explain", "attributions.csv") as directory:
        result = compute_attributions(model, x, background, settings.method, settings.tolerance, settings.seed)
        outside_range = model.predict_columns(x)["outside_range"]
        warnings = [*list_verdict_warnings(model), *_describe_flagged_rows(outside_range)]
        importance = build_importance_table(schema, result)
        attributions = _tabulate_attributions(schema, result, outside_range)
        write_table(attributions, directory / "attributions.csv")
        write_table(importance, directory / "importance.csv")
        write_table(schema.decode_inputs(x), directory / "inputs.csv")
        write_table(schema.decode_inputs(background), directory / "background.csv")
        command = ["geonets", "explain", f"run={run.folder.as_posix()}"]
        command += [argument for argument in arguments if not argument.startswith(("run=", "out="))]
        if table is not None:
            command.append(f"input={(directory / 'inputs.csv').as_posix()}")
        page = Page(f"{model.recipe['name']}: attributions", model.card, shlex.join(command))
        for warning in warnings:
            page.add_lead(warning)
        page.add_heading("What each input contributes")
        add_attributions(page, schema, result, settings.waterfall, outside_range)
        add_period_sensitivity(page, model, x)
        page.write(directory)
    title = f"Mean absolute attribution of each input ({result.method}), in the target's units:"
    convergence_note = describe_convergence(schema, result)
    return Explanation(directory, importance, attributions, page.figures, title, convergence_note, warnings)


def _describe_flagged_rows(outside_range: np.ndarray) -> list[str]:
    """Return a warning that counts and lists the rows with a nonempty `outside_range` [rows], if there are any."""
    indices = np.flatnonzero(outside_range != "")
    examples = ", ".join(f"row {index} ({outside_range[index]})" for index in indices[:_MAX_LISTED_ROWS])
    warning = (
        f"Outside the applicability domain: {len(indices):,} of {len(outside_range):,} rows. Do not rely on their "
        f"attributions. The column outside_range of attributions.csv flags {examples}"
    )
    return [warning + (" and others." if len(indices) > _MAX_LISTED_ROWS else ".")] if len(indices) else []


def _select_rows_and_background(run: SavedRun, settings: Settings, table: Table | None) -> tuple[Array, Array]:
    """Return the inputs to explain and the background inputs, each [rows, features]."""
    model = run.model
    budget = min(_FULL_BUDGET_INPUT_COUNT / len(model.schema.features), 1)
    if settings.method == "integrated_gradients" and model.pipeline.predictor.relative_cost > 1:
        budget *= 0.5 / math.sqrt(len(model.schema.outputs))  # each output needs a slow backward pass
    if table is None:
        reference = run.require_training_rows("explain needs unless it is given input=").x
        x = sample_rows(reference, round(budget * DEFAULT_ROW_COUNT), settings.seed)
    else:
        x, rows = model.read_inputs(table), run.read_training_rows()
        require(len(x) <= _MAX_ROWS, f"{table.source} has {len(x):,} rows, over explain's limit of {_MAX_ROWS:,}.")
        reference = rows.x if rows else x
        if rows is None:
            cause = f"{run.folder} has no {TRAINING_ROWS_FILE}"
            require(len(x) > 1, f"{cause}, and a single row cannot be its own background.")
            logger.warning("%s, so the rows of %s are their own background.", cause, table.source)
    return x, sample_rows(reference, settings.background or round(budget * _DEFAULT_BACKGROUND_COUNT), settings.seed)


def _tabulate_attributions(schema: Schema, result: Attributions, outside_range: np.ndarray) -> pd.DataFrame:
    """Return a row for each explained row and output, with a column of attributions for each input."""
    tables = []
    for index, output in enumerate(schema.outputs):
        labels = {"row": range(len(result.x)), "target": output}
        parts = [
            pd.DataFrame(labels | {"prediction": result.predictions[:, index], "base_value": result.base[index]}),
            pd.DataFrame(result.values[:, :, index], columns=schema.features),
            pd.DataFrame({"convergence_error": result.convergence_error[:, index]} if result.is_integral else {}),
            pd.DataFrame({"outside_range": outside_range}),
        ]
        tables.append(pd.concat(parts, axis=1))
    return pd.concat(tables)
