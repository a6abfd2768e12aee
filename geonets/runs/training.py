"""`geonets train`: load, fit, evaluate, save and report one model."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geonets.applications.collapse import Collapse
from geonets.applications.registry import fit_applications
from geonets.data.tables.blocks import label_rows
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.splits import Split, split_holdout
from geonets.data.tables.writing import write_table
from geonets.errors import require
from geonets.evaluation.calibration import CalibrationResult, fit_model
from geonets.evaluation.cross_validation import cross_val_predict, make_calibration_splits
from geonets.evaluation.scoring import flatten_scores, score_model
from geonets.evaluation.verdict import compare_to_baselines
from geonets.logs import logger
from geonets.models.application import FitContext
from geonets.models.metrics import compute_classification_scores
from geonets.models.recipe import Recipe
from geonets.models.storage.model_directory import save_model
from geonets.models.tasks import ScoresByTarget, get_task
from geonets.report import generalization
from geonets.report.model_page import ModelReport
from geonets.report.terminal import show_progress
from geonets.runs.config import Config, load_config, merge_overrides
from geonets.runs.directories import CONFIG_FILE, build_timestamped_path, create_run_directory
from geonets.runs.fine_tuning import PretrainingLineage, load_pretrained_recipe
from geonets.runs.keywords import parse_keywords
from geonets.runs.recording import (
    format_model_label,
    format_repeat_command,
    write_config,
    write_hparams,
    write_metrics,
)
from geonets.runs.request import RunRequest
from geonets.runs.resuming import load_resumed_config
from geonets.runs.rows import INHERITED_ROWS_FILE, TRAINING_ROWS_FILE, compute_rows_checksum, write_rows
from geonets.runs.run import Run
from geonets.runs.scopes.runs import RUN_SCOPES
from geonets.scopes import validate_scopes
from geonets.source_files import copy_source_files
from geonets.training.options import CHECKPOINT, FitOptions

_HPARAMS_METRICS = ("r2", "rmse", "risk", "brier")


@dataclass
class Job:
    """A validated recipe with its table."""

    config: Config
    recipe: Recipe
    dataset: Dataset
    lineage: PretrainingLineage
    unseen: dict[str, Dataset]  # the tables of `config.unseen_tables`

    @cached_property
    def split(self) -> Split:
        dataset, test_fraction = self.dataset, self.config.data.test_fraction
        if not test_fraction:
            return Split(np.arange(len(dataset.x)), np.empty(0, dtype=int))
        return split_holdout(dataset.groups, dataset.classes, test_fraction, self.config.seed)

    @cached_property
    def leave_out(self) -> str | None:
        """The input whose values are each held out: that of the config, or a design factor if every fit is possible."""
        rows = self.dataset.take(self.split.train)
        if self.config.leave_out or not rows.design_factor:
            return self.config.leave_out
        values = rows.x[:, rows.schema.features.index(rows.design_factor)]
        can_fit = all(pd.DataFrame(rows.y[values != value]).nunique().min() > 1 for value in np.unique(values))
        return rows.design_factor if can_fit else None

    def score_on_test_rows(self, recipe: Recipe, options: FitOptions | None = None) -> ScoresByTarget:
        """Fit another `recipe` on the training rows, and return its scores on the test rows."""
        result = cross_val_predict(recipe, self.dataset, [self.split], self.config.seed, options)
        return get_task(self.dataset.schema).score(self.dataset.y[self.split.test], result.pooled_predictions)


def run_training(arguments: Sequence[str], keywords: Mapping[str, Any]) -> Run:
    """Train the run that the command-line `arguments` and Python `keywords` describe, or resume one."""
    settings, frame = parse_keywords(keywords, "train")
    config = load_resumed_config(arguments, settings) or load_config(arguments, settings, on_drop=logger.info)
    request = RunRequest("train", config, frame)
    validate_scopes(RUN_SCOPES, merge_overrides(arguments, settings, config.model), request)
    return train_run(request)


def train_run(request: RunRequest) -> Run:
    """Train or resume the run of `request`, whose overrides the caller has validated."""
    config, job = request.config, load_job(request)
    label = format_model_label(job.recipe)
    if config.resume:
        actual, expected = job.dataset.sha256, config.provenance["data_sha256"]
        require(
            actual == expected,
            f"Cannot resume {config.resume}: the table has changed. Its SHA-256 is {actual}, expected {expected}. "
            "Restore the data file, or omit resume=.",
        )
        run_directory: Any = nullcontext(Path(config.resume))
    else:
        run_directory = create_run_directory(config.out, build_timestamped_path(config.name, label), CONFIG_FILE)
    with run_directory as directory:
        write_config(directory, config, job.dataset, [config.model])
        try:
            calibrated = fit_job(job, directory)
            run = evaluate_job(
                job, calibrated, directory, label, format_repeat_command("train", directory / CONFIG_FILE)
            )
            save_run(run, job)
        except KeyboardInterrupt:
            (directory / CHECKPOINT.parent).mkdir(exist_ok=True)  # marks the run as resumable
            raise KeyboardInterrupt(f"Resume with: geonets train resume={directory}") from None
        write_metrics(directory, run.metrics)
        shutil.rmtree(directory / CHECKPOINT.parent, ignore_errors=True)
    return run


def load_job(request: RunRequest) -> Job:
    """Read the tables and any pretrained run, and validate the recipes and the metric against the table."""
    config = request.config
    recipe, dataset, lineage = load_pretrained_recipe(config, config.build_recipe(config.model), request.dataset)
    schema = dataset.schema
    for fitted_recipe in [recipe, *map(config.build_recipe, config.baselines)]:
        fitted_recipe.validate(schema)
    config.get_ranking_metric(schema)
    unseen = {
        table: load_dataset(DataSettings(table=table, features=schema.features, target=schema.targets, group=None))
        for table in config.unseen_tables
    }
    return Job(config, recipe, dataset, lineage, unseen)


def fit_job(job: Job, directory: Path) -> CalibrationResult:
    """Fit the model and its applications. Source files, curves and checkpoints are written to `directory`."""
    config, recipe, dataset, train = job.config, job.recipe, job.dataset, job.split.train
    copy_source_files([recipe.settings, config.trainer], directory)
    with show_progress(f"Training {recipe.name}", 100, transient=True) as progress_bar:

        def update_progress(progress: float, _: object) -> None:
            progress_bar.update(completed=round(100 * progress))

        options = FitOptions(config.trainer, output_directory=directory, on_epoch=update_progress)
        calibrated = fit_model(recipe, dataset, train, config.seed, options, job.leave_out)
    context = FitContext(recipe, dataset, train, config.seed, options, config.build_recipe, config.boring_logs)
    model = calibrated.model
    model.applications, model.flag_above = fit_applications(context), config.flag_above
    model.rows_checksum = compute_rows_checksum(dataset.take(train))
    model.table_checksums = [*job.lineage.table_checksums, dataset.sha256]
    return calibrated


def evaluate_job(job: Job, calibrated: CalibrationResult, directory: Path, label: str, command: str) -> Run:
    """Score the model, and record its verdict in it. The report's title has `label`, and it shows `command`."""
    config, dataset, model = job.config, job.dataset, calibrated.model
    metric = config.get_ranking_metric(dataset.schema)
    verdict = compare_to_baselines(job.recipe, dataset, calibrated.out_of_fold["cross_validation"], metric)
    if left_out := calibrated.out_of_fold.get("left_out"):
        in_training, unit = left_out.restrict_test_rows(job.split.train), f"values of {job.leave_out}"
        verdict.sentence += " " + compare_to_baselines(job.recipe, dataset, in_training, metric, unit).sentence
    model.verdict, model.beats_mean_baseline = verdict.sentence, verdict.beats_mean_baseline
    scores, predictions = score_model(calibrated, dataset, job.split.train)
    history, collapse = calibrated.fit.estimator.history_, model.find_application(Collapse)
    findings: list[str] = []
    collapses = collapse.predict_test_analyses(dataset, job.split.train) if collapse else None
    report = ModelReport(
        f"{config.name}: {label}",
        command,
        model,
        dataset,
        verdict,
        scores,
        predictions,
        history,
        findings,
        config.response,
        collapses,
    )
    run = Run(directory, model, verdict, scores, predictions, history, findings, report=report)
    _add_generalization_tests(run, job)
    _add_baselines(run, job, metric)
    if collapses:
        scores["collapse"] = {"collapse": compute_classification_scores(*collapses)}
        findings.append(generalization.describe_collapse(*collapses))
    return run


def save_run(run: Run, job: Job) -> None:
    """Write every file of `run`, its report included, except `config.yaml` and `metrics.json`."""
    config, dataset, directory = job.config, job.dataset, run.folder
    save_model(run.model, directory / "model")
    write_rows(dataset.take(job.split.train), directory / TRAINING_ROWS_FILE)
    if job.lineage.rows:
        write_rows(replace(job.lineage.rows, schema=dataset.schema), directory / INHERITED_ROWS_FILE)
    write_table(run.predictions, directory / "predictions.csv")
    write_table(run.verdict.scores.assign(origin=dataset.card.origin), directory / "verdict.csv")
    test_scores = flatten_scores({"test": run.metrics.get("test", {})})
    scores = {tag: value for tag, value in test_scores.items() if tag.rpartition("/")[2] in _HPARAMS_METRICS}
    settings = {"experiment": config.name, "model": job.recipe.name, "seed": config.seed, **job.recipe.settings}
    write_hparams(directory, settings, scores)
    if config.report:
        run.page.write(directory)


def _add_baselines(run: Run, job: Job, metric: str) -> None:
    names = [name for name in job.config.baselines if name != job.config.model]
    if len(job.split.test) and names:
        scores = {name: job.score_on_test_rows(job.config.build_recipe(name)) for name in names}
        run.metrics |= {f"baseline {name}": baseline_scores for name, baseline_scores in scores.items()}
        run.findings.append(generalization.describe_baselines(metric, run.metrics["test"], scores))


def _score_interpolation(job: Job) -> ScoresByTarget:
    """Cross-validate on the training rows with only replicates grouped, so that each block is seen in training."""
    dataset, seed = replace(job.dataset, groups=label_rows(job.dataset.x)), job.config.seed
    splits = make_calibration_splits(dataset, job.split.train, seed)
    result = cross_val_predict(job.recipe, dataset, splits, seed, FitOptions(job.config.trainer))
    return get_task(dataset.schema).score(dataset.y[result.pooled_indices], result.pooled_predictions)


def _add_generalization_tests(run: Run, job: Job) -> None:
    config, model, schema, scores = job.config, run.model, job.dataset.schema, run.metrics
    test_rows = job.dataset.take(job.split.test)
    for name, limit in config.score_below.items():
        if name not in schema.targets or not len(test_rows.y):
            continue
        if (is_below := test_rows.y[:, schema.targets.index(name)] <= limit).any():
            predicted = model.predict_array(test_rows.x[is_below])
            scores[f"test, {name} ≤ {limit:g}"] = model.task.score(test_rows.y[is_below], predicted)
        else:
            run.findings.append(f"No test row has {name} ≤ {limit:g}, so score_below gives no score.")
    if "left_out" in scores:
        description = config.test_descriptions.get("left_out")
        run.findings.append(generalization.describe_leave_out(str(job.leave_out), description, scores["left_out"]))
    if job.dataset.is_grid and job.dataset.block_inputs:
        scores["interpolation"] = _score_interpolation(job)
        run.findings.append(generalization.describe_interpolation(scores["interpolation"]))
    for table, unseen in job.unseen.items():
        predicted = model.predict_array(unseen.x)
        scores[f"unseen {table} ({unseen.card.origin})"] = unseen_scores = model.task.score(unseen.y, predicted)
        description = config.test_descriptions.get(table)
        run.findings.append(generalization.describe_unseen(table, unseen, description, unseen_scores, predicted))
