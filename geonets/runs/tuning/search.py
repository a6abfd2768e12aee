"""Runs the trials of a study up to a total, alongside any other workers on the same storage."""

import hashlib
import json
import secrets
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from filelock import FileLock
from optuna import samplers
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning, UpdateFinishedTrialError
from optuna.storages import BaseStorage
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import threadpool_limits

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split
from geonets.errors import InputError, require
from geonets.evaluation.cross_validation import CrossValidationResult, cross_val_predict, make_repeated_splits
from geonets.evaluation.leaderboard import compute_pooled_scores
from geonets.models.metrics import HIGHER_IS_BETTER
from geonets.models.recipe import Recipe
from geonets.runs.config import Config
from geonets.runs.tuning.space import Space
from geonets.runs.tuning.storage import JOURNAL_FILE, StorageUrl, WorkerMonitor
from geonets.training.options import FitOptions, TrainingAborted

SAMPLERS: dict[str, Callable[[int], samplers.BaseSampler]] = {
    "tpe": lambda seed: samplers.TPESampler(seed=seed, multivariate=True),
    "cmaes": lambda seed: samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False),
    "gp": lambda seed: samplers.GPSampler(seed=seed),
    "random": lambda seed: samplers.RandomSampler(seed),
    "grid": lambda seed: samplers.RandomSampler(seed),  # never sampled from, since every point is enqueued
}
FORMAT_VERSION = 2
STUDY_ATTRIBUTE = "geonets"  # the fingerprint, the format version and optionally each row's fold
_PRUNING_PERCENTAGES = (32, 52, 72)  # of a network's steps
_PRUNING_STARTUP_TRIALS = 8
_POLL_INTERVAL_S = 0.2


@dataclass
class Search:
    """Everything that a worker needs, in any process."""

    space: Space
    rows: Dataset  # training rows only
    splits: list[Split]
    metric: str
    seed: int
    name: str
    url: StorageUrl
    directory: Path
    fingerprint: dict[str, str]  # digests of what must not change when the study resumes
    trial_limit: int
    sampler: str
    prune: bool
    trainer: dict[str, Any]

    @property
    def sign(self) -> int:
        """The factor that makes the metric a loss."""
        return -1 if self.metric in HIGHER_IS_BETTER else 1

    @property
    def trial_count(self) -> int:
        if self.sampler != "grid":
            return self.trial_limit
        grid = self.space.build_grid()
        return min(self.trial_limit, len(grid) + (self.space.default_point not in grid))

    def open_study(self, storage: BaseStorage, worker_index: int = 0) -> optuna.Study:
        """Create the study or join it. One with another fingerprint is refused."""
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with self._get_claim_lock(), warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            direction = StudyDirection.MINIMIZE if self.sign > 0 else StudyDirection.MAXIMIZE
            study = optuna.create_study(storage=storage, study_name=self.name, direction=direction, load_if_exists=True)
            initial = self.fingerprint | {"format_version": FORMAT_VERSION}
            stored = study.user_attrs.get(STUDY_ATTRIBUTE, {} if study.trials else initial)
            changed = [part for part, digest in self.fingerprint.items() if stored.get(part) != digest]
            require(
                not changed,
                f'The study "{self.name}" was made with different {" and ".join(changed)}. Choose a new out= or '
                "study.name=, or resume it by giving the config.yaml in its directory as experiment=.",
            )
            study.set_user_attr(STUDY_ATTRIBUTE, stored)
            if "folds" in stored:
                masks = [np.equal(stored["folds"], fold) for fold in range(len(self.splits))]
                self.splits = [
                    Split(np.flatnonzero(~mask), np.flatnonzero(mask), fold) for fold, mask in enumerate(masks)
                ]
            # Without a distinct seed, a worker that joins or resumes would sample the start-up trials again.
            entropy = [self.seed, len(study.trials), worker_index, secrets.randbits(32) if self.url.is_database else 0]
            study.sampler = SAMPLERS[self.sampler](int(np.random.SeedSequence(entropy).generate_state(1)[0]))
            study.pruner = optuna.pruners.MedianPruner(n_startup_trials=_PRUNING_STARTUP_TRIALS)
            self._enqueue_points(study)
        return study

    def build_trial_recipe(self, trial: FrozenTrial | optuna.Trial) -> Recipe:
        return self.space.recipe if is_default(trial) else self.space.apply_point(trial.params)

    def run_worker(self, worker_index: int = 0, on_trial: Callable[[optuna.Study], None] | None = None) -> None:
        """Run trials until the study has its total. Worker 0 also waits for the trials of the others."""
        with self.url.open_storage() as storage, threadpool_limits(1), WorkerMonitor(self.url, storage) as monitor:
            study, trial_count = self.open_study(storage, worker_index), self.trial_count
            while True:
                if on_trial:
                    on_trial(study)
                with ExitStack() as claim:
                    claim.enter_context(self._get_claim_lock())
                    if monitor.fail_orphaned_trials(study):
                        self._enqueue_points(study)
                    trials = list_counted_trials(study)
                    if len(trials) < trial_count:
                        self._run_trial(study, monitor, release_lock=claim.close)
                        continue
                if worker_index or all(trial.state.is_finished() for trial in trials):
                    return
                time.sleep(_POLL_INTERVAL_S)

    def _enqueue_points(self, study: optuna.Study) -> None:
        enqueued = {trial.user_attrs.get("point") for trial in study.trials if not is_orphaned(trial)}
        default_point = self.space.default_point
        if "default" not in enqueued:
            study.enqueue_trial(default_point, {"point": "default"})
        if self.sampler == "grid":
            for index, point in enumerate(self.space.build_grid()[: self.trial_limit]):
                if index not in enqueued and point != default_point:
                    study.enqueue_trial(point, {"point": index})

    def _get_claim_lock(self) -> FileLock:
        """Workers on one file system claim their trials under this lock, so that they never exceed the total."""
        return FileLock((self.directory if self.url.is_database else Path(self.url.text).parent) / ".claim.lock")

    def _run_trial(self, study: optuna.Study, monitor: WorkerMonitor, release_lock: Callable[[], None]) -> None:
        def evaluate_trial(trial: optuna.Trial) -> float:
            monitor.tag_trial(trial)
            release_lock()
            try:
                return self._score_trial(trial)
            except TrainingAborted:
                raise optuna.TrialPruned from None
            except InputError as error:
                trial.set_user_attr("failure", str(error))
                raise

        with suppress(UpdateFinishedTrialError):  # another worker has already failed the trial as orphaned
            study.optimize(evaluate_trial, n_trials=1, catch=InputError)

    def _score_trial(self, trial: optuna.Trial) -> float:
        for name in self.space.default_point if is_default(trial) else self.space.distributions:
            _suggest_parameter(trial, name, self.space.distributions[name])
        recipe, reported_steps = self.build_trial_recipe(trial), set()
        may_prune = self.prune and self.sampler != "grid" and not is_default(trial)

        def report_value(step: int, value: float) -> None:
            if may_prune and step not in reported_steps:
                reported_steps.add(step)
                trial.report(value, step)
                if trial.should_prune():
                    raise TrainingAborted

        def report_epoch(progress: float, losses: dict[str, float]) -> None:
            for percentage in _PRUNING_PERCENTAGES:
                if "val/loss" in losses and round(100 * progress) >= percentage:
                    report_value(percentage, self.sign * losses["val/loss"])

        if recipe.kind.has_network:  # its folds train together, so it is pruned by epoch and not by fold
            options = FitOptions(self.trainer, thread_count=1, validate=may_prune, on_epoch=report_epoch)
            result = cross_val_predict(recipe, self.rows, self.splits, self.seed, options)
            return self._compute_objective([result], recipe)
        results = []
        for finished_count, split in enumerate(self.splits, 1):
            results.append(cross_val_predict(recipe, self.rows, [split], self.seed))
            if 1 < finished_count < len(self.splits):
                report_value(finished_count, self._compute_objective(results, recipe))
        return self._compute_objective(results, recipe)

    def _compute_objective(self, results: list[CrossValidationResult], recipe: Recipe) -> float:
        scores = compute_pooled_scores(
            self.rows, CrossValidationResult.concatenate(results).validate_finite(recipe.name)
        )
        require(np.isfinite(scores.get(self.metric, np.nan)), f"{self.metric} has no value for these predictions.")
        return scores[self.metric]


def create_search(config: Config, space: Space, rows: Dataset, directory: Path, name_suffix: str = "") -> Search:
    """Return the search of `space` on the training `rows`. Without `study.storage`, its journal is in `directory`."""
    study, metric = config.study, config.get_ranking_metric(rows.schema)
    name = (study.name or f"{config.name}-{space.recipe.name}") if study.storage else "study"
    fingerprint = {  # stored studies contain these digests, so what they hash is a format
        "data": hashlib.sha256(b"".join(values.tobytes() for values in (rows.x, rows.y, rows.groups))).hexdigest(),
        "search space": hashlib.sha256(repr(sorted(space.distributions.items())).encode()).hexdigest(),
        "settings": hash_settings(config, space.recipe, metric),
    }
    return Search(
        space=space,
        rows=rows,
        splits=make_repeated_splits(rows, study.folds, 1, config.seed),
        metric=metric,
        seed=config.seed,
        name=name + name_suffix,
        url=StorageUrl(study.storage or str(directory / JOURNAL_FILE)),
        directory=directory,
        fingerprint=fingerprint,
        trial_limit=study.trials,
        sampler=study.sampler,
        prune=study.prune,
        trainer=config.trainer,
    )


def hash_settings(config: Config, recipe: Recipe, metric: str) -> str:
    """Return the SHA-256 of the settings that affect the score of a trial."""
    settings = [recipe.estimator, recipe.settings, asdict(recipe.preparation), metric, config.study.folds, config.seed]
    if trainer := {key: value for key, value in config.trainer.items() if key not in ("accelerator", "devices")}:
        settings.append(trainer)
    return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()


def is_default(trial: FrozenTrial | optuna.Trial) -> bool:
    """Return whether `trial` runs the recipe's own settings."""
    return trial.user_attrs.get("point") == "default"


def is_orphaned(trial: FrozenTrial) -> bool:
    """Return whether `trial` failed because its worker was stopped. Such a trial is run again."""
    return trial.state == TrialState.FAIL and "failure" not in trial.user_attrs


def list_counted_trials(study: optuna.Study) -> list[FrozenTrial]:
    """Return the trials that count towards `study.trials=`."""
    trials = study.get_trials(deepcopy=False)
    return [trial for trial in trials if trial.state != TrialState.WAITING and not is_orphaned(trial)]


def _suggest_parameter(trial: optuna.Trial, name: str, distribution: Any) -> None:
    if isinstance(distribution, CategoricalDistribution):
        trial.suggest_categorical(name, distribution.choices)
    else:
        suggest = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
        suggest(name, distribution.low, distribution.high, step=distribution.step, log=distribution.log)
