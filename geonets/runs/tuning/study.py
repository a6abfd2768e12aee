"""`geonets tune`: run a study, train its best recipe, and write both into one directory."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import wait
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optuna
import pandas as pd
from filelock import FileLock
from optuna.trial import TrialState

from geonets.data.tables.writing import write_table
from geonets.errors import require, require_choice, require_number
from geonets.evaluation.cross_validation import CrossValidationResult, cross_val_predict, make_repeated_splits
from geonets.evaluation.scoring import Scores
from geonets.logs import logger
from geonets.models.tasks import ScoresByTarget, get_task
from geonets.paths import CHECKPOINTS, write_text
from geonets.report.study_page import add_study
from geonets.report.terminal import format_number, show_progress
from geonets.runs.config import Config, load_config, merge_overrides
from geonets.runs.directories import CONFIG_FILE, STUDY_MARKER_FILE, build_timestamped_path, create_run_directory
from geonets.runs.keywords import parse_keywords
from geonets.runs.migrations.studies import upgrade_study
from geonets.runs.recording import (
    format_config,
    format_model_label,
    format_repeat_command,
    write_config,
    write_hparams,
    write_metrics,
)
from geonets.runs.request import RunRequest
from geonets.runs.run import Run
from geonets.runs.scopes.runs import RUN_SCOPES, SPACE_SCOPES
from geonets.runs.training import Job, evaluate_job, fit_job, load_job, save_run
from geonets.runs.tuning.search import SAMPLERS, Search, create_search, is_default, is_orphaned, list_counted_trials
from geonets.runs.tuning.space import Space
from geonets.scopes import validate_scopes
from geonets.settings import deep_merge, read_yaml
from geonets.training.options import CHECKPOINT, FitOptions
from geonets.workers import submit_jobs

_OUTER_FOLD_COUNT = 5
_MAX_TRIALS = 100_000
_MAX_WORKERS = 256
_WORKER_EXIT_TIMEOUT_S = 1


@dataclass(repr=False, kw_only=True)
class TunedRun(Run):
    """The run of the best trial's recipe, with the study."""

    study: optuna.Study
    trials: pd.DataFrame  # as in trials.csv
    metric: str
    storage_url: str  # without its password


def run_study(arguments: Sequence[str], keywords: Mapping[str, Any]) -> TunedRun:
    """Run or resume the study that the command-line `arguments` and Python `keywords` describe."""
    settings, frame = parse_keywords(keywords, "tune")
    requested = load_config(arguments, settings)
    _validate_study_settings(requested)
    out = _get_named_directory(requested)
    load = partial(load_config, arguments, settings, saved_config=_find_saved_config(out, requested.name))
    config = load(on_drop=logger.info)
    request, overrides = RunRequest("tune", config, frame), merge_overrides(arguments, settings, config.model)
    validate_scopes(RUN_SCOPES, overrides, request)
    job = load_job(request)
    rows = job.dataset.take(job.split.train)
    fold_row_count = len(rows.x) * (config.study.folds - 1) // config.study.folds
    space = Space.from_recipe(
        job.recipe, config.get_recipe_values(config.model).get("space"), rows.schema, fold_row_count
    )
    validate_scopes(SPACE_SCOPES, overrides, space)
    if out and (out / STUDY_MARKER_FILE).is_file():
        study_directory: Any = nullcontext(out)
    else:
        default = build_timestamped_path(config.name, f"{format_model_label(job.recipe)}_tuned")
        study_directory = create_run_directory(out, default, STUDY_MARKER_FILE, keep_if_present=CONFIG_FILE)
    with study_directory as directory:
        search = create_search(config, space, rows, directory)
        search.url.repair_journal()
        upgrade_study(search, load(migrate=False))
        with search.url.open_storage() as storage:
            search.open_study(storage)
        marker_text = f"Study {search.name}. To browse it: optuna-dashboard {search.url.redacted_url}\n"
        write_text(directory / STUDY_MARKER_FILE, marker_text)
        write_config(directory, config, job.dataset, [config.model])
        try:
            study, scores = run_search(search, config.study.workers), {}
            if len(job.split.test) and any(map(is_default, study.get_trials(states=[TrialState.COMPLETE]))):
                scores["test_default"] = job.score_on_test_rows(job.recipe, FitOptions(config.trainer))
            if config.study.nested:
                scores["nested"] = _run_nested_searches(config, search)
            return _write_results(job, search, study, scores)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(
                f"The finished trials are kept. To resume, repeat the command with out={directory}."
            ) from None


def run_search(search: Search, worker_count: int, label: str = "Trials") -> optuna.Study:
    """Run `search` in this process and in `worker_count` − 1 others, and return an in-memory copy of the study."""
    jobs = [partial(search.run_worker, index) for index in range(1, worker_count)]
    with show_progress(label, search.trial_count) as progress_bar, submit_jobs(jobs, len(jobs)) as futures:

        def update_progress(study: optuna.Study) -> None:
            finished = [trial for trial in list_counted_trials(study) if trial.state.is_finished()]
            losses = [search.sign * trial.values[0] for trial in finished if trial.state == TrialState.COMPLETE]
            best = f", best {search.metric} {format_number(search.sign * min(losses))}" if losses else ""
            progress_bar.update(completed=len(finished), description=label + best)

        search.run_worker(0, update_progress)  # it meets any error that the other workers do, and reports it
        wait(futures, _WORKER_EXIT_TIMEOUT_S)
    with search.url.open_storage() as storage:
        stored = optuna.load_study(study_name=search.name, storage=storage)
        study = optuna.create_study(direction=stored.direction)
        study.add_trials(stored.trials)
    failure = max((trial.user_attrs.get("failure", "") for trial in study.trials), key=bool)
    require(study.get_trials(states=[TrialState.COMPLETE]), f"No trial finished. {failure}")
    return study


def _validate_study_settings(config: Config) -> None:
    require_choice("sampler", config.study.sampler, SAMPLERS)
    require_number("study.trials", config.study.trials, 1, _MAX_TRIALS, integer=True)
    require_number("study.workers", config.study.workers, 1, _MAX_WORKERS, integer=True)
    require(config.study.folds > 1, f"study.folds must be 2 or more, got {config.study.folds}.")


def _get_named_directory(config: Config) -> Path | None:
    """Return the directory by which a later command can find this study, if the settings name one."""
    if config.out:
        return Path(config.out)
    if config.study.name and not config.study.storage:
        return CHECKPOINTS / config.name / Path(config.study.name).name
    return None


def _find_saved_config(directory: Path | None, experiment_name: str) -> Path | None:
    """Return the config of an earlier study of this experiment. It outranks shipped recipes, which can change."""
    path = directory / CONFIG_FILE if directory else None
    return path if path and path.is_file() and read_yaml(path).get("name") == experiment_name else None


def _run_nested_searches(config: Config, search: Search) -> ScoresByTarget:
    """Repeat the whole search inside each outer fold of the training rows, and return the pooled outer scores."""
    rows, results = search.rows, []
    for split in make_repeated_splits(rows, _OUTER_FOLD_COUNT, 1, config.seed + 1):
        inner = create_search(config, search.space, rows.take(split.train), search.directory, f"-outer-{split.fold}")
        study = run_search(inner, config.study.workers, f"Outer fold {split.fold + 1}")
        recipe = inner.build_trial_recipe(study.best_trial)
        results.append(cross_val_predict(recipe, rows, [split], config.seed, FitOptions(config.trainer)))
    result = CrossValidationResult.concatenate(results)
    return get_task(rows.schema).score(rows.y[result.pooled_indices], result.pooled_predictions)


def _tabulate_trials(study: optuna.Study, space: Space) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "number": trial.number,
            "state": trial.state.name,
            "value": trial.value if trial.state == TrialState.COMPLETE else np.nan,
            **{name: trial.params.get(name) for name in space.distributions},
            "default": is_default(trial),
            "failure": "its worker was stopped" if is_orphaned(trial) else trial.user_attrs.get("failure", ""),
        }
        for trial in study.trials
        if trial.state != TrialState.WAITING
    )


def _write_results(job: Job, search: Search, study: optuna.Study, scores: Scores) -> TunedRun:
    """Write the results to a staging directory and then move them in, so that an error leaves earlier ones intact."""
    config, directory, best_trial = job.config, search.directory, study.best_trial
    job, trials = replace(job, recipe=search.build_trial_recipe(best_trial)), _tabulate_trials(study, search.space)
    changes = {} if is_default(best_trial) else search.space.convert_point(best_trial.params)
    best_recipes = {config.model: deep_merge(config.get_recipe_values(config.model), changes)}
    with FileLock(directory / ".results.lock"), tempfile.TemporaryDirectory(dir=directory, prefix=".") as temporary:
        staging = Path(temporary)
        write_table(trials, staging / "trials.csv")
        write_text(staging / "best.yaml", format_config(config, job.dataset, [config.model], best_recipes))
        command = format_repeat_command("tune", directory / CONFIG_FILE)
        run = evaluate_job(job, fit_job(job, staging), staging, f"tuning {config.model}", command)
        run.metrics |= scores
        run.report.add_section = partial(
            add_study, study=study, trials=trials, distributions=search.space.distributions, metric=search.metric
        )
        save_run(run, job)
        for trial in study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED]):
            value = {f"cv/{search.metric}": trial.values[0]} if trial.state == TrialState.COMPLETE else {}
            write_hparams(staging / "trials" / str(trial.number), {**trial.params, "state": trial.state.name}, value)
        shutil.rmtree(staging / CHECKPOINT.parent, ignore_errors=True)
        _replace_contents(directory, staging)
        write_metrics(directory, run.metrics)
    results = directory, run.model, run.verdict, run.metrics, run.predictions, run.history, run.findings
    return TunedRun(
        *results,
        report=run.report,
        study=study,
        trials=trials,
        metric=search.metric,
        storage_url=search.url.redacted_url,
    )


def _replace_contents(directory: Path, staging: Path) -> None:
    """Move the files of `staging` into `directory`, and the files that they supersede into `staging`."""
    new_paths, superseded_directory = list(staging.iterdir()), Path(tempfile.mkdtemp(dir=staging))
    for path in {*directory.glob("events.out.*"), *(directory / path.name for path in new_paths)}:
        if path.exists():
            path.rename(superseded_directory / path.name)
    for path in new_paths:
        path.rename(directory / path.name)
