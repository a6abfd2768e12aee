"""The settings of train, compare and tune: defaults, then the experiment's files, then the command line."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.schema import Schema
from geonets.errors import require, require_choice
from geonets.instantiation import get_target_name
from geonets.models.preparation import PREPARATION_KEYS, Preparation
from geonets.models.recipe import Recipe
from geonets.models.registry import MODEL_KINDS
from geonets.models.tasks import get_task
from geonets.paths import EXPERIMENTS
from geonets.report.responses import ResponseAxes
from geonets.runs.migrations.configs import FORMAT_VERSION, get_format_version, upgrade_config, upgrade_for_resume
from geonets.settings import build_settings, deep_merge, get_last_override, parse_overrides, read_yaml, read_yaml_layers
from geonets.training.architecture import get_built_in_kind
from geonets.training.config import FROM_SCRATCH_SETTINGS, PYRAMID_SETTINGS, is_lbfgs

DEFAULT_RECIPES_FILE = EXPERIMENTS / "models" / "defaults.yaml"
MODEL_PREFIX = "model."  # stands for the recipe of the chosen model
FINE_TUNED = "fine_tuned"  # the model that `init=` adds to a comparison
COMPONENT_SETTINGS = ("network", "loss", "optimizer", "scheduler")
_SETTINGS_REPLACED_BY_LBFGS = ("learning_rate", "schedule", "steps", "batch_size", "noise")
_SETTINGS_OF_A_SAVED_STUDY = ("data", "recipes", "prepare", "metric", "format_version")
GENERAL_MODELS = ["net", "linear", "knn", "svr", "tree", "forest", "boosting", "gp", "stack"]

type DropCallback = Callable[[str], None] | None  # receives a sentence for each inherited setting that is dropped


@dataclass
class CrossValidation:
    folds: int | None = 5  # the number of folds; null leaves out one group at a time
    repeats: int | None = None  # the number of repeats; by default 3, or 1 past 2,000 rows or groups


@dataclass
class StudySettings:
    trials: int = 100  # the total number of trials, including those of an earlier command
    sampler: str = "tpe"  # tpe, cmaes, gp, random or grid
    workers: int = 1  # processes on this machine
    folds: int = 5  # the number of folds over which a trial is scored
    prune: bool = True  # stop a trial that falls behind the median
    nested: bool = False  # repeat the search in 5 outer folds, for an unbiased score
    name: str | None = None  # lets a command find the study again, without `out`
    storage: str | None = None  # a database URL, or a journal file; by default a file in the run


@dataclass
class Config:
    experiment: str | None = None  # a shipped experiment's name, or a YAML file
    name: str = ""  # the directory's name under checkpoints/; by default the experiment's or the table's
    description: str = ""  # one line, for `geonets list`
    data: DataSettings = field(default_factory=DataSettings)
    model: str = "net"  # the model to train or tune
    models: list[str] = field(default_factory=lambda: list(GENERAL_MODELS))  # the models to compare
    # Each model's settings by its name, with `like` to start from another and `space` to tune.
    recipes: dict[str, dict[str, Any]] = field(default_factory=dict)
    prepare: Preparation = field(default_factory=Preparation)  # for every trained model, unless its recipe differs
    metric: str | None = None  # the score to rank and tune by; by default rmse, or r2 for several targets, or brier
    cv: CrossValidation = field(default_factory=CrossValidation)
    study: StudySettings = field(default_factory=StudySettings)
    trainer: dict[str, Any] = field(default_factory=dict)  # arguments of Lightning's Trainer
    leave_out: str | None = None  # an input with few values, each of which is also held out as a generalisation test
    unseen: list[str] = field(default_factory=list)  # other shipped tables to score the finished model on
    baselines: list[str] = field(default_factory=list)  # models that `train` also fits, and scores on its test rows
    test_descriptions: dict[str, str] = field(default_factory=dict)  # sentences on `left_out` and on each unseen table
    response: ResponseAxes = field(default_factory=ResponseAxes)  # for a figure of response against intensity
    # By target: also score the test rows with a value up to this.
    score_below: dict[str, float] = field(default_factory=dict)
    flag_above: dict[str, float] = field(default_factory=dict)  # by target: flag predictions above this
    boring_logs: bool = False  # the model also reads SPT logs, if it has the inputs for that
    init: str | None = None  # a run whose network is fine-tuned
    trust_code: bool = False  # lets `init` import a custom class
    seed: int = 0  # the seed of every random choice
    out: str | None = None  # the output directory, which must be empty
    resume: str | None = None  # the directory of a stopped run to resume
    report: bool = True  # write report.html and its figures
    format_version: int = FORMAT_VERSION  # written into a saved config; do not set it
    provenance: dict[str, Any] = field(default_factory=dict)  # the data's checksum and the versions, in a saved config

    @property
    def unseen_tables(self) -> list[str]:
        """Those of `unseen` that are scored. The shipped tables say nothing about a model of the user's table."""
        return [] if self.data.path else [name for name in self.unseen if name != self.data.table]

    def list_recipe_ancestors(self, name: str) -> list[str]:
        """Return `name`, then the models that it inherits from by `like:`, up to one that names its own estimator."""
        defaults = _get_default_recipes(self.init)
        defined_names = [key for key, values in self.recipes.items() if {"like", "estimator"} & set(values)]
        valid_names = dict.fromkeys([*defaults, *defined_names])
        require_choice("model", name, valid_names)
        chain = [name]
        while parent := deep_merge(defaults.get(chain[-1], {}), self.recipes.get(chain[-1], {})).get("like"):
            require_choice("model after like:", parent, [key for key in valid_names if key not in chain])
            chain.append(parent)
        roots = [index for index, key in enumerate(chain) if "estimator" in self.recipes.get(key, {})]
        return chain[: roots[0] + 1] if roots else chain

    def get_recipe_values(self, name: str, on_drop: DropCallback = None) -> dict[str, Any]:
        """Return the YAML of the model `name`: its defaults, then those that `like:` names, then this experiment's."""
        defaults = copy.deepcopy(_get_default_recipes(self.init))
        values: dict[str, Any] = {}
        for ancestor in reversed(self.list_recipe_ancestors(name)):
            overrides = self.recipes.get(ancestor, {})
            if "estimator" in overrides:
                values = overrides
            else:
                values = _merge_recipes(name, deep_merge(values, defaults.get(ancestor, {})), overrides, on_drop)
        return {key: value for key, value in values.items() if key != "like"}

    def build_recipe(self, name: str) -> Recipe:
        settings = self.get_recipe_values(name)
        settings.pop("space", None)
        steps = asdict(self.prepare) | {key: settings.pop(key) for key in PREPARATION_KEYS if key in settings}
        return Recipe(name, settings.pop("estimator"), settings, build_settings(Preparation, steps))

    def get_ranking_metric(self, schema: Schema) -> str:
        metric = self.metric or get_task(schema).default_metric
        require_choice("metric", metric, get_task(schema).metric_names)
        return metric


def load_config(
    arguments: Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    *,
    is_comparison: bool = False,
    saved_config: Path | None = None,
    migrate: bool = True,
    on_drop: DropCallback = None,
) -> Config:
    """Compose the experiment, the `key=value` `arguments` and the nested `settings`, in that order.

    Args:
        is_comparison: `init=` adds a model, and does not replace the chosen one.
        saved_config: the config of a study to resume, whose recipes and data replace the shipped ones.
        migrate: upgrade a saved config to the current format.
    """
    settings = dict(settings or {})
    experiment = str(settings.get("experiment") or get_last_override(arguments, "experiment") or "")
    inherited, layer = _read_experiment(experiment, is_comparison, migrate) if experiment else ({}, {})
    if settings.get("resume"):
        layer = upgrade_for_resume(layer)
    if saved_config:
        saved = upgrade_for_resume(_read_experiment(str(saved_config), is_comparison, migrate)[1])
        if not experiment.lower().endswith((".yaml", ".yml")):
            inherited, layer = _merge_configs(inherited, layer, None), {}
        inherited |= {key: saved[key] for key in _SETTINGS_OF_A_SAVED_STUDY if key in saved}
    model = settings.get("model") or get_last_override(arguments, "model") or (inherited | layer).get("model", "net")
    overrides = merge_overrides(arguments, settings, model)
    if "table" in overrides.get("data", {}):
        overrides["data"].setdefault("path", None)
    values = inherited
    for changes in (layer, overrides):
        starts_fine_tuning = changes.get("init") and not values.get("init") and not is_comparison and not saved_config
        if starts_fine_tuning and model in values.get("recipes", {}):
            recipe = _drop_settings(model, values["recipes"][model], FROM_SCRATCH_SETTINGS, "init=", on_drop)
            values = values | {"recipes": values["recipes"] | {model: recipe}}
        values = _merge_configs(values, changes, on_drop)
    config = build_settings(Config, values)
    for name in dict.fromkeys([config.model, *config.recipes]):
        config.get_recipe_values(
            name, on_drop if name in (config.models if is_comparison else [config.model]) else None
        )
    require(config.format_version <= FORMAT_VERSION, f"{experiment} is newer than this geonets reads. Upgrade geonets.")
    require(0 <= config.seed < 2**32, f"seed must be from 0 to 4294967295, got {config.seed}.")
    test_fraction = config.data.test_fraction
    require(0 <= test_fraction <= 0.9, f"data.test_fraction must be from 0 to 0.9, got {test_fraction}.")
    name = config.name or Path(experiment or config.data.path or config.data.table or "run").stem
    config.name = re.sub(r"[^\w-]+", "_", name)
    return config


def merge_overrides(arguments: Sequence[str], settings: Mapping[str, Any], model: str) -> dict[str, Any]:
    """Return the `key=value` `arguments` and the nested `settings` as one nested dict, with the aliases expanded."""
    settings = dict(settings)
    if MODEL_PREFIX in settings:
        model_settings = settings.pop(MODEL_PREFIX)
        settings = deep_merge(settings, {"recipes": {model: model_settings}})
    aliases = {MODEL_PREFIX: f"recipes.{model}.", "data=": "data.table="}
    return deep_merge(parse_overrides(Config, arguments, aliases), settings)


_read_default_recipes = cache(partial(read_yaml, DEFAULT_RECIPES_FILE))


def _get_default_recipes(init: str | None) -> dict[str, Any]:
    """Return the shipped recipes, and a recipe without settings for each registered kind that none of them uses."""
    recipes = _read_default_recipes() | ({FINE_TUNED: {"estimator": "network"}} if init else {})
    used_kinds = {recipe.get("estimator") for recipe in recipes.values()}
    return recipes | {name: {"estimator": name} for name in MODEL_KINDS if name not in used_kinds}


def _read_experiment(experiment: str, is_comparison: bool, migrate: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the values that the experiment inherits, and those of its own file."""
    inherited, values = read_yaml_layers(experiment, EXPERIMENTS, "experiment")
    data_path = build_settings(Config, values).data.path  # also reports an error that an override would hide
    if data_path and (path := Path(experiment).parent / data_path).is_file():
        values["data"]["path"] = str(path)
    if migrate:
        return inherited, upgrade_config(values, is_comparison)
    version = get_format_version(values)
    return inherited, values if version == FORMAT_VERSION else values | {"format_version": version}


def _merge_configs(base: Mapping[str, Any], changes: Mapping[str, Any], on_drop: DropCallback) -> dict[str, Any]:
    values = deep_merge(base, changes)
    if isinstance(changes.get("recipes"), Mapping):
        values["recipes"] = dict(values["recipes"])
        for name, recipe in changes["recipes"].items():
            if isinstance(recipe, Mapping):
                values["recipes"][name] = _merge_recipes(name, base.get("recipes", {}).get(name, {}), recipe, on_drop)
    return values


def _merge_recipes(
    name: str, base: Mapping[str, Any], changes: Mapping[str, Any], on_drop: DropCallback
) -> dict[str, Any]:
    """Return `changes` over `base`, without the settings of `base` that belong to a component that is replaced."""
    changes = dict(changes)
    if isinstance(optimizer := changes.get("optimizer"), Mapping) and "lr" in optimizer:
        changes.setdefault("learning_rate", optimizer["lr"])
        changes["optimizer"] = {key: value for key, value in optimizer.items() if key != "lr"}
    for component in COMPONENT_SETTINGS:
        target = get_target_name(changes[component]) if isinstance(changes.get(component), Mapping) else ""
        if target and target != get_target_name(base.get(component)):
            base = {key: value for key, value in base.items() if key != component}
            dependent_keys = [
                key
                for key in _list_dependent_settings(component, target)
                if key not in changes or isinstance(changes[key], Mapping)
            ]
            base = _drop_settings(name, base, dependent_keys, target, on_drop)
    return deep_merge(base, changes)


def _list_dependent_settings(component: str, target: str) -> Sequence[str]:
    """Return the inherited settings that do not suit the class `target` as a network's `component`."""
    if component == "network" and not get_built_in_kind(target):
        return (*PYRAMID_SETTINGS, "penalty")
    if component == "optimizer" and is_lbfgs(target):
        return _SETTINGS_REPLACED_BY_LBFGS
    return ("schedule",) if component == "scheduler" else ()


def _drop_settings(
    name: str, recipe: Mapping[str, Any], keys: Sequence[str], cause: str, on_drop: DropCallback
) -> dict[str, Any]:
    if on_drop and (dropped := [key for key in keys if recipe.get(key) is not None]):
        on_drop(f"With {cause}, {name} does not use these inherited settings: {', '.join(dropped)}.")
    return {key: value for key, value in recipe.items() if key not in keys}
