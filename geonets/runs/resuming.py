"""`resume=DIR`: the config of a stopped training run."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from geonets.errors import require
from geonets.runs.config import Config, load_config, merge_overrides
from geonets.runs.directories import CONFIG_FILE, LEADERBOARD_FILE, METRICS_FILE, STUDY_MARKER_FILE
from geonets.settings import get_last_override

_PLACEMENT_ARGUMENTS = ("accelerator", "devices", "enable_progress_bar")  # a resumed run's Trainer may change them


def load_resumed_config(arguments: Sequence[str], settings: Mapping[str, Any]) -> Config | None:
    """Return the config of the stopped run that `resume=` names, or None without that setting."""
    if not (resume := settings.get("resume") or get_last_override(arguments, "resume")):
        return None
    directory = Path(resume)
    for marker_file, kind in ((LEADERBOARD_FILE, "comparison"), (STUDY_MARKER_FILE, "study")):
        require(
            not (directory / marker_file).exists(),
            f"{directory} holds a {kind}, and resume= applies only to a stopped training run. Repeat its command.",
        )
    require(not (directory / METRICS_FILE).is_file(), f"{directory} has finished, so there is nothing to resume.")
    require((directory / CONFIG_FILE).is_file(), f"{directory} holds no stopped training run.")
    location = {"experiment": str(directory / CONFIG_FILE), "resume": str(directory), "out": None}
    saved, requested = load_config(settings=location), load_config(arguments, {**settings, **location})
    require(
        _strip_placement(requested) == _strip_placement(saved), "A resumed run keeps its settings. Give resume= alone."
    )
    overrides = merge_overrides(arguments, settings, saved.model)
    require(
        Path(overrides.get("out") or directory).resolve() == directory.resolve(),
        f"out= has no effect with resume=, since the run continues in {directory}. Give resume= alone.",
    )
    require(
        not overrides.get("experiment") or load_config(arguments, settings).name == saved.name,
        f"experiment= has no effect with resume=, since {directory} is a run of {saved.name}. Give resume= alone.",
    )
    return requested


def _strip_placement(config: Config) -> Config:
    trainer = {key: value for key, value in config.trainer.items() if key not in _PLACEMENT_ARGUMENTS}
    return replace(config, trainer=trainer, report=True, trust_code=False)
