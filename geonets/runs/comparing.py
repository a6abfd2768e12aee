"""`geonets compare`: cross-validate several models, and write their comparison."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import Split
from geonets.data.tables.writing import write_table
from geonets.errors import IncompatibleModelError, InputError, require
from geonets.evaluation.comparison import cross_validate_recipes
from geonets.evaluation.cross_validation import CrossValidationResult, make_repeated_splits
from geonets.evaluation.leaderboard import build_leaderboard, compute_fold_scores, tabulate_held_out_predictions
from geonets.evaluation.verdict import compare_to_baselines
from geonets.logs import logger
from geonets.models.recipe import Recipe
from geonets.models.tasks import get_task
from geonets.paths import write_text
from geonets.report.comparison_page import TIE_FOOTNOTE, add_comparison, format_latex_leaderboard, format_leaderboard
from geonets.report.data_page import add_data
from geonets.report.page import Page
from geonets.report.terminal import show_progress
from geonets.runs.config import FINE_TUNED, Config, load_config, merge_overrides
from geonets.runs.directories import CONFIG_FILE, LEADERBOARD_FILE, build_timestamped_path, create_run_directory
from geonets.runs.fine_tuning import load_pretrained_recipe
from geonets.runs.keywords import parse_keywords
from geonets.runs.recording import format_config, format_repeat_command, write_config, write_metrics
from geonets.runs.request import RunRequest
from geonets.runs.run import Run
from geonets.runs.scopes.runs import RUN_SCOPES
from geonets.runs.training import run_training
from geonets.scopes import validate_scopes
from geonets.settings import deep_merge
from geonets.source_files import copy_source_files
from geonets.training.config import FROM_SCRATCH_SETTINGS
from geonets.training.options import FitOptions

WINNER_FILE = "best.yaml"
_WINNER_METHODS = ("predict", "explain", "optimize", "export")


@dataclass(repr=False)
class Comparison:
    """What `geonets.compare` returns. `predict`, `explain`, `optimize` and `export` are those of `winner`."""

    folder: Path
    leaderboard: pd.DataFrame  # as in leaderboard.csv
    predictions: pd.DataFrame  # as in predictions.csv
    metric: str
    split_count: int
    messages: list[str]  # the verdict on the best model, and the reason for each skipped one
    build_page: Callable[[], Page]
    winner_file: Path  # absolute, since the working directory may change before `winner` is used

    def __repr__(self) -> str:
        return "\n".join([format_leaderboard(self.leaderboard, self.metric).to_string(index=False), *self.messages])

    def _repr_html_(self) -> str:
        summary = Page(f"Held-out scores over {self.split_count} folds", None, "")
        summary.add_table(format_leaderboard(self.leaderboard, self.metric))
        summary.add_text(TIE_FOOTNOTE, *self.messages, f"Origin: {self.leaderboard.origin[0]}. Saved in {self.folder}")
        return summary.render_fragment()

    def __getattr__(self, name: str) -> Any:
        if name not in _WINNER_METHODS:
            raise AttributeError(name)
        return lambda *arguments, **settings: getattr(self.winner, name)(*arguments, **settings)

    @cached_property
    def page(self) -> Page:
        return self.build_page()

    @property
    def figures(self) -> dict[str, Figure]:
        return self.page.figures

    @cached_property
    def winner(self) -> Run:
        """The best model, trained on all rows on first use."""
        return run_training([], {"experiment": str(self.winner_file)})


def run_comparison(arguments: Sequence[str], keywords: Mapping[str, Any]) -> Comparison:
    """Run the comparison that the command-line `arguments` and Python `keywords` describe."""
    settings, frame = parse_keywords(keywords, "compare")
    config = load_config(arguments, settings, is_comparison=True, on_drop=logger.info)
    request = RunRequest("compare", config, frame)
    validate_scopes(RUN_SCOPES, merge_overrides(arguments, settings, config.model), request)
    recipes, dataset, messages = _load_compatible_recipes(config, request.dataset)
    splits = make_repeated_splits(dataset, config.cv.folds, config.cv.repeats, config.seed)
    metric = config.get_ranking_metric(dataset.schema)
    default_directory = build_timestamped_path(config.name, "compare")
    with create_run_directory(config.out, default_directory, LEADERBOARD_FILE) as directory:
        write_config(directory, config, dataset, config.models)
        copy_source_files([config.trainer, *(recipe.settings for recipe in recipes)], directory)
        results = _cross_validate(config, recipes, dataset, splits, messages)
        leaderboard = build_leaderboard(dataset, splits, results, metric)
        best = next(recipe for recipe in recipes if recipe.name == leaderboard.model[0])
        verdict = compare_to_baselines(best, dataset, results[best.name], metric)
        messages.insert(0, f"The best is {best.name}. {verdict.sentence}")
        predictions = tabulate_held_out_predictions(dataset, splits, results)
        write_table(leaderboard, directory / LEADERBOARD_FILE)
        write_table(predictions, directory / "predictions.csv")
        write_text(directory / "leaderboard.tex", format_latex_leaderboard(leaderboard, metric, dataset.card))
        write_text(directory / WINNER_FILE, _format_winner_config(config, dataset, best))

        def build_page() -> Page:
            command = format_repeat_command("compare", directory / CONFIG_FILE)
            page = Page(f"{config.name}: comparison", dataset.card, command)
            fold_scores = {name: compute_fold_scores(dataset, results[name]) for name in leaderboard.model}
            add_comparison(page, dataset, leaderboard, metric, fold_scores, predictions, messages)
            add_data(page, dataset)
            return page

        winner_file = (directory / WINNER_FILE).resolve()
        comparison = Comparison(
            directory, leaderboard, predictions, metric, len(splits), messages, build_page, winner_file
        )
        if config.report:
            comparison.page.write(directory)
        task, actual = get_task(dataset.schema), dataset.y[results[best.name].pooled_indices]
        write_metrics(
            directory, {name: task.score(actual, result.pooled_predictions) for name, result in results.items()}
        )
    return comparison


def _load_compatible_recipes(config: Config, dataset: Dataset) -> tuple[list[Recipe], Dataset, list[str]]:
    """Return the recipes that can serve the table, the table, and the reason for each other recipe."""
    names = [name for name in dict.fromkeys(config.models) if not (config.init and name == FINE_TUNED)]
    recipes = [config.build_recipe(name) for name in names]
    if config.init:  # the fine-tuned model takes the settings of `net` that the saved network does not fix
        net_settings, recipe = config.build_recipe("net").settings, config.build_recipe(FINE_TUNED)
        inherited = {key: value for key, value in net_settings.items() if key not in FROM_SCRATCH_SETTINGS}
        recipe = replace(recipe, settings=deep_merge(inherited, recipe.settings))
        recipe, dataset, _ = load_pretrained_recipe(config, recipe, dataset)
        recipes.append(recipe)
    compatible, messages = [], []
    for recipe in recipes:
        try:
            recipe.validate(dataset.schema)
            compatible.append(recipe)
        except IncompatibleModelError as error:
            messages.append(str(error))
    return compatible, dataset, messages


def _cross_validate(
    config: Config, recipes: list[Recipe], dataset: Dataset, splits: list[Split], messages: list[str]
) -> dict[str, CrossValidationResult]:
    """Return the result of each recipe by name. The error of one that fails is appended to `messages`."""
    options, worker_count = FitOptions(config.trainer), os.process_cpu_count() or 1
    with show_progress(f"Models, {len(splits)} folds each", len(recipes), transient=True) as progress_bar:
        attempts = cross_validate_recipes(
            recipes, dataset, splits, config.seed, options, worker_count, progress_bar.advance
        )
    errors = {name: str(attempt) for name, attempt in attempts.items() if isinstance(attempt, InputError)}
    messages += [error if error.startswith(name) else f"{name}: {error}" for name, error in errors.items()]
    require(len(errors) < len(attempts), f"No model could be compared. {' '.join(messages)}")
    return {name: attempt for name, attempt in attempts.items() if isinstance(attempt, CrossValidationResult)}


def _format_winner_config(config: Config, dataset: Dataset, best: Recipe) -> str:
    """Return the YAML of an experiment that trains `best` on all rows."""
    config = replace(config, model=best.name, data=replace(config.data, test_fraction=0.0))
    if best.init:
        return format_config(config, dataset, [], {best.name: {"estimator": best.estimator, **best.settings}})
    recipes = {name: config.get_recipe_values(name) for name in config.recipes if name != FINE_TUNED}
    return format_config(replace(config, init=None, models=[best.name], recipes=recipes), dataset, [best.name])
