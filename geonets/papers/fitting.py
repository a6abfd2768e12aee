"""The dataset, splits and fitted models of one item. A paper's items share a cache of fits."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.splits import Split, split_holdout
from geonets.evaluation.calibration import fit_model
from geonets.evaluation.cross_validation import make_repeated_splits
from geonets.models.fitting import FitResult, fit_recipe
from geonets.models.model import Model
from geonets.models.recipe import Recipe
from geonets.papers.plan import Item, Paper, Row
from geonets.runs.config import load_config
from geonets.runs.tuning.search import create_search
from geonets.runs.tuning.space import Space
from geonets.runs.tuning.study import run_search

_VALIDATION_FRACTION = 0.125  # of a split's training rows, for a search: 70/10/20


class Splits:
    def __init__(self, paper: Paper, item: Item, arguments: Sequence[str], repeats: int, cache: dict[str, Any]) -> None:
        self.item, self.default_model, self.cache = item, paper.model, cache
        self.arguments = [f"experiment={item.experiment or paper.experiment}", *paper.overrides, *item.overrides]
        self.config = load_config([*self.arguments, *arguments])
        if (data_key := json.dumps(asdict(self.config.data))) not in cache:
            cache[data_key] = load_dataset(self.config.data)
        self.data: Dataset = cache[data_key]
        if item.folds:
            self.folds = make_repeated_splits(self.data, item.folds, repeats, self.config.seed)
        else:
            self.folds = [self._make_random_split(repeat) for repeat in range(repeats)]

    def _make_random_split(self, repeat: int) -> Split:
        data, seed = self.data, [self.config.seed, 4, repeat]
        return replace(split_holdout(data.groups, data.classes, self.config.data.test_fraction, seed), repeat=repeat)

    def get_seed(self, fold: Split) -> int:
        return (self.config.seed + fold.repeat) % 2**32

    def get_recipe(self, row: Row) -> Recipe:
        recipe = self.config.build_recipe(row.model or self.default_model)
        return replace(recipe, settings=recipe.settings | row.settings)

    def _make_cache_key(self, kind: str, recipe: Recipe, fold: Split) -> str:
        return json.dumps([kind, self.arguments, self.item.folds, fold.repeat, fold.fold, asdict(recipe)])

    def get_fits(self, row: Row) -> list[FitResult]:
        """Return the model of `row` fitted on the training rows of each split, from the cache if present."""
        recipe = self.get_recipe(row)
        keys = [self._make_cache_key(f"fit after {row.trials} trials", recipe, fold) for fold in self.folds]
        missing = {key: fold for key, fold in zip(keys, self.folds, strict=True) if key not in self.cache}
        if row.trials:
            for key, fold in missing.items():
                (self.cache[key],) = self._fit(self._tune_recipe(recipe, fold, row.trials), [fold])
        elif missing:
            self.cache.update(zip(missing, self._fit(recipe, list(missing.values())), strict=True))
        return [self.cache[key] for key in keys]

    def _fit(self, recipe: Recipe, folds: list[Split]) -> list[FitResult]:
        return fit_recipe(recipe, self.data, [fold.train for fold in folds], list(map(self.get_seed, folds)))

    def get_model(self, row: Row, fold: Split) -> Model:
        """Return the cached model of `row` on `fold`, with conformal intervals and an applicability domain."""
        recipe = self.get_recipe(row)
        key = self._make_cache_key("model", recipe, fold)
        if key not in self.cache:
            self.cache[key] = fit_model(recipe, self.data, fold.train, self.get_seed(fold)).model
        return self.cache[key]

    def _tune_recipe(self, recipe: Recipe, fold: Split, trials: int) -> Recipe:
        """Return the best of `trials` recipes, scored as in the papers on one holdout of the training rows."""
        rows = self.data.take(fold.train)
        validation = split_holdout(rows.groups, rows.classes, _VALIDATION_FRACTION, [self.get_seed(fold), 5])
        entries = self.config.get_recipe_values(recipe.name)["space"]
        settings = {name: value for name, value in recipe.settings.items() if name != "validation_fraction"}
        space = Space.from_recipe(replace(recipe, settings=settings), entries, rows.schema, len(validation.train))
        config = replace(self.config, seed=self.get_seed(fold))
        with tempfile.TemporaryDirectory() as study_directory:
            search = create_search(config, space, rows, Path(study_directory))
            search = replace(search, splits=[validation], trial_limit=trials, prune=False)
            best_recipe = search.build_trial_recipe(run_search(search, worker_count=1).best_trial)
        return replace(best_recipe, settings=recipe.settings | best_recipe.settings)
