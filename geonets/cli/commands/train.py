"""Train one model, score it on held-out rows, and save it.

usage: geonets train experiment=NAME|FILE.yaml [model=net]
       geonets train data.path=FILE data.target=COLUMN [data.features=[a,b]] [data.group=COLUMN]

  model=               net, paper_net, linear, knn, svr, tree, forest, boosting, gp, stack, chaid, … (`geonets list`)
  model.KEY=           a setting of that model, as in model.hidden=[32,16] or model.monotone.depth=1
  model.network._target_=mynet.Residual   your own network; likewise loss, optimizer and scheduler (docs/networks.md)
  trainer.KEY=         any argument of Lightning's Trainer, as in trainer.accelerator=gpu
  data.group=          the column, or [columns], whose rows stay together; by default it is inferred; null for none
  data.exclude=[a,b]   columns to exclude
  data.missing=[9999]  codes for missing values
  data.accept=[a]      columns whose suspect values, or likeness to the target, are real
  data.task=           number or classes, for a target of a few integers
  data.sheet=          the sheet of a workbook, or [sheets] with the same columns
  data.header_row=  data.separator=   for a file whose layout is not detected
  data.encoding=gbk    a text file's encoding, if it is not UTF-8, UTF-16 or Windows-1252
  data.columns.NAME=   your name for one of an experiment's columns
  data.categories=     columns to treat as categorical, whatever their values
  data.positive=       the positive class, against the rest; needed for two classes other than yes and no
  data.test_fraction=  fraction of the rows held out for the test (default 0.2)
  data=NAME            another of the shipped tables
  prepare.drop_outliers=true  prepare.select=3   the interquartile rule; keep the most important inputs
  init=RUN             fine-tune a saved network (with trust_code=true for a custom class)
  resume=DIR           continue after Ctrl-C
  seed=0  out=DIR  report=false

  -m                   a run for each combination, as in -m seed=0,1,2 model.dropout=0,0.1; and summary.csv
  --cfg job            print the settings, and train nothing

Every setting is listed in docs/settings.md.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import pandas as pd

from geonets import api
from geonets.cli.commands.shared import print_config, show_run
from geonets.data.tables.writing import write_table
from geonets.errors import InputError, require
from geonets.evaluation.scoring import flatten_scores
from geonets.logs import logger
from geonets.report.terminal import show_table
from geonets.runs.config import Config, load_config, merge_overrides
from geonets.runs.directories import build_timestamped_path, claim_directory, sanitize_directory_name
from geonets.runs.recording import format_model_label
from geonets.runs.request import RunRequest
from geonets.runs.scopes.runs import RUN_SCOPES
from geonets.runs.training import train_run
from geonets.scopes import describe_scope_violation, flatten_overrides
from geonets.settings import MAX_SWEEP_RUNS, parse_sweep_values

_SUMMARY_FILE = "summary.csv"
_MULTIRUN_FLAGS = ("-m", "--multirun")


def run(arguments: Sequence[str]) -> None:
    overrides = [argument for argument in arguments if argument not in _MULTIRUN_FLAGS]
    if print_config(overrides):
        return
    if len(overrides) < len(arguments):
        _run_sweep(overrides)
        return
    for argument in arguments:
        if argument.lstrip("+").startswith(("seed=", "experiment=", "model=", "model.", "trainer.")):
            require(
                not parse_sweep_values(argument) or argument.endswith((".yaml", ".yml")),
                f"{argument} gives several values. Add -m for a run with each. A list goes in [ ], "
                "a decimal has a point, and text with a comma goes in quotes.",
            )
    show_run(api.train(*arguments))


def _expand_sweep(arguments: Sequence[str]) -> list[tuple[dict[str, str], list[str]]]:
    """Return the swept values by key, and all the arguments, of each run. The last key changes fastest."""
    swept = {
        argument.partition("=")[0].lstrip("+"): values
        for argument in arguments
        if (values := parse_sweep_values(argument))
    }
    fixed = [argument for argument in arguments if not parse_sweep_values(argument)]
    require(
        math.prod(map(len, swept.values())) <= MAX_SWEEP_RUNS,
        f"This sweep has over {MAX_SWEEP_RUNS:,} runs. List fewer values, or use `geonets tune`.",
    )
    points = [dict(zip(swept, values, strict=True)) for values in product(*swept.values())]
    return [(point, [*fixed, *(f"{key}={value}" for key, value in point.items())]) for point in points]


def _validate_sweep_scopes(arguments_by_run: Sequence[Sequence[str]], configs: Sequence[Config]) -> None:
    """Refuse an override that has no effect in any run. With `model=net,knn`, `trainer.KEY=` affects one of the two."""
    messages: dict[str, str | None] = {}  # by override; None once it has an effect in a run
    for arguments, config in zip(arguments_by_run, configs, strict=True):
        request = RunRequest("train", config)
        with suppress(InputError):  # an invalid table fails its own run, and the summary records that
            for override in flatten_overrides(merge_overrides(arguments, {}, config.model)):
                if messages.get(repr(override), "") is not None:
                    messages[repr(override)] = describe_scope_violation(RUN_SCOPES, override, request)
    if message := next(filter(None, messages.values()), None):
        raise InputError(message)


def _run_sweep(arguments: Sequence[str]) -> None:
    """Train each combination of the swept values. A failed run is recorded in the summary, and the others continue."""
    points = _expand_sweep(arguments)
    configs = [load_config(run_arguments) for _, run_arguments in points]
    require(not {"out", "resume"} & set(points[0][0]) and not configs[0].resume, "-m takes one out=, and no resume=.")
    _validate_sweep_scopes([run_arguments for _, run_arguments in points], configs)
    sweep_directory = claim_directory(configs[0].out, build_timestamped_path(configs[0].name, "sweep"), _SUMMARY_FILE)
    rows: list[dict[str, Any]] = []
    displayed_columns = dict.fromkeys(["run", *points[0][0]])
    for index, ((point, run_arguments), config) in enumerate(zip(points, configs, strict=True)):
        values = [f"{key.removeprefix('model.')}={value}" for key, value in point.items() if key != "model"]
        name = sanitize_directory_name(
            "_".join([str(index), format_model_label(config.build_recipe(config.model)), *values])
        )
        print(f"\nRun {index + 1} of {len(points)}: {name}")
        try:
            run_config = load_config(run_arguments, {"out": str(sweep_directory / name)}, on_drop=logger.info)
            result = train_run(RunRequest("train", run_config))
        except InputError as error:
            print(f"It failed: {error}")
            rows.append({"run": name, **point, "failure": str(error)})
        else:
            description = {"origin": result.model.card.origin, "verdict": result.verdict.sentence}
            rows.append({"run": name, **point, **description, **flatten_scores(result.metrics)})
            print(result.verdict.sentence)
            metric, target = config.metric or result.model.task.default_metric, result.model.schema.targets[0]
            displayed_columns |= dict.fromkeys(f"{split}/{target}/{metric}" for split in ("cross_validation", "test"))
        write_table(pd.DataFrame(rows), sweep_directory / _SUMMARY_FILE)
    summary = pd.DataFrame(rows)
    show_table(
        summary[[name for name in displayed_columns if name in summary]],
        "Choose by cross-validation, not by the test rows:",
    )
    print(f"\nEvery score is in {sweep_directory / _SUMMARY_FILE}\nCurves: tensorboard --logdir {sweep_directory}")
    if failures := [row["failure"] for row in rows if "failure" in row]:
        raise InputError(f"{len(failures)} of {len(rows)} runs failed. The first: {failures[0]}")
