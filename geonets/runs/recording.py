"""What train, compare and tune log about their data, and record about themselves."""

import json
import platform
import shlex
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from geonets.data.tables.cards import compute_sha256
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.data.tables.writing import write_table
from geonets.evaluation.scoring import Scores
from geonets.instantiation import get_target_name
from geonets.logs import logger
from geonets.models.recipe import Recipe
from geonets.paths import write_text
from geonets.report.terminal import format_terminal_table
from geonets.runs.config import Config
from geonets.runs.directories import CONFIG_FILE, METRICS_FILE
from geonets.runs.keywords import FRAME_FILE
from geonets.settings import dump_yaml
from geonets.training.architecture import get_built_in_kind

_RECORDED_PACKAGES = ("geonets", "torch", "lightning", "scikit-learn", "optuna", "numpy", "pandas")


def read_dataset(config: Config, frame: pd.DataFrame | None = None) -> Dataset:
    """Load the table of `config`, or `frame` in its place, and log how it was parsed."""
    dataset = load_dataset(config.data, frame)
    logger.info("Read %s\n%s", dataset.summary, dataset.card.summary)
    if frame is None and config.provenance.get("data_sha256", dataset.sha256) != dataset.sha256:
        logger.warning("The table has changed since these settings were saved.")
    if config.data.path:
        logger.info(format_terminal_table(pd.DataFrame(dataset.roles.items(), columns=["column", "role"])))
    if dataset.check_messages:
        logger.warning("\n".join(["", *dataset.check_messages]))
    return dataset


def serialize_config(config: Config, model_names: Sequence[str]) -> dict[str, Any]:
    """Return an experiment that repeats a run. A study's storage is omitted, since its URL may contain a password."""
    values = asdict(config)
    for key in ("experiment", "out", "resume", "trust_code", "provenance"):
        del values[key]
    values["study"] |= {"storage": None, "name": None}
    values["data"]["path"] = config.data.path and str(Path(config.data.path).resolve())
    values["recipes"] = {
        name: config.get_recipe_values(name) for name in dict.fromkeys([*model_names, *config.recipes])
    }
    return values


def format_config(
    config: Config, dataset: Dataset, model_names: Sequence[str], recipes: Mapping[str, Any] | None = None
) -> str:
    """Return the YAML of `serialize_config` with its provenance. `recipes` replace those of the same name."""
    values = serialize_config(config, model_names)
    values["recipes"] |= recipes or {}
    values["provenance"] = {
        "origin": dataset.card.origin,
        "data_sha256": dataset.sha256,
        "versions": {"python": platform.python_version(), **{name: version(name) for name in _RECORDED_PACKAGES}},
    }
    return dump_yaml(values)


def write_config(directory: Path, config: Config, dataset: Dataset, model_names: Sequence[str]) -> None:
    """Write `config.yaml`, and the table if it was a DataFrame, so that the run can be repeated."""
    if dataset.frame is not None:
        write_table(dataset.frame, path := directory / FRAME_FILE)
        config.data.path, dataset.sha256 = str(path), compute_sha256(path)
        # A CSV file has no `category` dtype.
        typed = [
            name
            for name in wrap_frame(dataset.frame).cells.select_dtypes("category")
            if name in dataset.schema.categories
        ]
        config.data.categories = list(dict.fromkeys([*config.data.categories, *typed]))
    write_text(directory / CONFIG_FILE, format_config(config, dataset, model_names))


def format_model_label(recipe: Recipe) -> str:
    """Return the model's name, followed by the class of a custom network."""
    network = recipe.settings.get("network")
    return recipe.name if get_built_in_kind(network) else f"{recipe.name}-{get_target_name(network).rpartition('.')[2]}"


def format_repeat_command(command: str, experiment_file: Path) -> str:
    return f"geonets {command} {shlex.quote(f'experiment={experiment_file.as_posix()}')}"


def write_hparams(directory: Path, settings: Mapping[str, Any], scores: Mapping[str, float]) -> None:
    """Write one row of TensorBoard's HParams tab. PyTorch's writer would cost a baseline seconds to import."""
    hparams = {
        key: value if isinstance(value, int | float | str) else json.dumps(value) for key, value in settings.items()
    }
    scalars = Summary(value=[Summary.Value(tag=tag, simple_value=score) for tag, score in scores.items()])
    writer = EventFileWriter(str(directory), filename_suffix=".hparams")
    for summary in (hparams_pb(hparams, trial_id=str(directory)), scalars):
        writer.add_event(Event(wall_time=time.time(), summary=summary))
    writer.close()


def write_metrics(directory: Path, scores: Scores) -> None:
    """Write `metrics.json`, which marks the run as finished."""
    write_text(directory / METRICS_FILE, json.dumps(scores, indent=1, ensure_ascii=False))
