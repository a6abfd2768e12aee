"""Rebuild the five papers' tables and figures, beside what they printed.

usage: geonets reproduce [paper=NAME]

  paper=     payan2024, li2024, huat2021, gandomi2013 or gajan2021; by default all, several at a time
  repeats=   at most this many splits per table, for a quick look
  data.path= your own table in place of ours, for one paper; with data.columns.NAME= and data.sheet=
  seed=0  out=DIR

Each paper gets a directory with report.html and its figures. results.csv contains every row, and claims.csv the
outcome of each claim.
"""

import os
import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from geonets.data.tables.writing import write_table
from geonets.errors import InputError, require
from geonets.papers.plan import Paper
from geonets.papers.reproduction import Reproduction, reproduce_paper
from geonets.paths import EXPERIMENTS
from geonets.runs.config import load_config, merge_overrides
from geonets.runs.directories import build_timestamped_path, create_run_directory
from geonets.runs.request import RunRequest
from geonets.runs.scopes.commands import REPRODUCE_SCOPES, Invocation
from geonets.runs.scopes.runs import RUN_SCOPES
from geonets.scopes import validate_scopes
from geonets.settings import build_settings, find_yaml, parse_overrides, read_yaml
from geonets.workers import submit_jobs

PAPERS = EXPERIMENTS / "papers"


@dataclass
class Settings:
    paper: str | None = None  # one of the five by name, or a YAML file; by default all
    repeats: int | None = None  # at most this many splits per table
    seed: int = 0  # the seed of every random choice
    out: str | None = None  # the output directory, which must be empty


def _find_paper_files(name: str | None) -> list[Path]:
    paths = sorted(PAPERS.glob("*.yaml"), reverse=True)  # this order starts the two slowest first
    if name is None:
        return paths
    by_author = [path for path in paths if path.stem.rstrip("0123456789") == name.lower()]
    return by_author or [find_yaml(name, PAPERS, "paper")]


def _try_reproduce(
    path: Path, settings: Settings, arguments: Sequence[str], output_directory: Path
) -> Reproduction | InputError:
    """Reproduce the paper in `path`. An InputError is returned, so that the other papers continue."""
    overrides = [argument for argument in arguments if argument.startswith(("data.", "seed="))]
    other_arguments = [argument for argument in arguments if not argument.startswith(("paper=", "out="))]
    command = shlex.join(["geonets", "reproduce", f"paper={settings.paper or path.stem}", *other_arguments])
    try:
        paper = build_settings(Paper, read_yaml(path))
        return reproduce_paper(paper, overrides, settings.repeats, command, output_directory / path.stem)
    except InputError as error:
        return error


def _show_claims(reproduction: Reproduction) -> None:
    print("", reproduction.title, textwrap.fill(reproduction.data, 100), sep="\n")
    for claim, outcome, evidence, _ in reproduction.claims.itertuples(index=False):
        line = f"{outcome.capitalize()}: {claim} {evidence}"
        print(textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  "))


def run(arguments: Sequence[str]) -> None:
    command_arguments = [argument for argument in arguments if not argument.startswith("data.")]
    data_arguments = [argument for argument in arguments if argument not in command_arguments]
    overrides, data_overrides = parse_overrides(Settings, command_arguments), merge_overrides(data_arguments, {}, "")
    settings = build_settings(Settings, overrides)
    require(settings.repeats is None or settings.repeats > 0, "repeats must be 1 or more.")
    validate_scopes(REPRODUCE_SCOPES, overrides | data_overrides, Invocation(settings))
    paths = _find_paper_files(settings.paper)
    if data_overrides:
        paper = build_settings(Paper, read_yaml(paths[0]))
        config = load_config([f"experiment={paper.experiment}", *paper.overrides, *data_arguments])
        validate_scopes(RUN_SCOPES, data_overrides, RunRequest("train", config))
    with create_run_directory(settings.out, build_timestamped_path("reproduce"), "results.csv") as directory:
        jobs = [partial(_try_reproduce, path, settings, arguments, directory) for path in paths]
        worker_count = min(os.process_cpu_count() or 1, len(jobs))
        with submit_jobs(jobs if worker_count > 1 else [], worker_count) as futures:
            results = [future.result() for future in futures] or [job() for job in jobs]
        by_paper = {path.stem: result for path, result in zip(paths, results, strict=True)}
        reproductions = {name: result for name, result in by_paper.items() if isinstance(result, Reproduction)}
        errors = [f"{name} was not reproduced: {by_paper[name]}" for name in by_paper if name not in reproductions]
        require(reproductions, " ".join(errors))
        for table_name in ("results", "claims"):
            tables = {name: getattr(reproduction, table_name) for name, reproduction in reproductions.items()}
            write_table(pd.concat(tables, names=["paper"]).reset_index(level=0), directory / f"{table_name}.csv")
    for reproduction in reproductions.values():
        _show_claims(reproduction)
    print("", *errors, f"Saved in {directory}", sep="\n")
