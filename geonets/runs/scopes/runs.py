"""The scopes of the settings of train, compare and tune."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from geonets.applications.boring_logs import MODEL_INPUTS, BoringLogs
from geonets.data.tables.blocks import MAX_GRID_LEVELS
from geonets.data.tables.cards import list_table_names
from geonets.data.tables.loaders import DOWNLOAD_LOADERS
from geonets.data.tables.names import find_column
from geonets.models.application import FitContext
from geonets.models.preparation import PREPARATION_KEYS
from geonets.runs.config import Config
from geonets.runs.request import RunRequest
from geonets.runs.scopes.files import build_table_file_scopes
from geonets.scopes import ALWAYS, Condition, Override, Scopes, flatten_overrides
from geonets.training.options import FitOptions

if TYPE_CHECKING:
    from geonets.runs.tuning.space import Space

type RunCondition = Condition[RunRequest]


def _require_command(*commands: str, hint: str = "") -> RunCondition:
    description = "to " + " and ".join(f"`geonets {command}`" for command in commands)
    return Condition(f"{description}. {hint}" if hint else description, lambda run, _: run.command in commands)


def _require_config(description: str, predicate: Callable[[Config], object]) -> RunCondition:
    return Condition(description, lambda run, _: predicate(run.config), allows_empty=True)


def _reaches_model(run: RunRequest, override: Override) -> bool:
    """Return whether a model inherits the `recipes.NAME.KEY` override, without replacing its value."""
    name, _, key = override.subkey.partition(".")

    def inherits_override(model: str) -> bool:
        values = dict(flatten_overrides(run.config.get_recipe_values(model)))
        is_replaced = model != name and values.get(key, override.value) != override.value
        return name in run.config.list_recipe_ancestors(model) and not is_replaced

    return run.has_model(inherits_override, include_baselines=key.partition(".")[0] != "space")


def _reaches_preparation(run: RunRequest, override: Override) -> bool:
    def inherits_override(model: str) -> bool:
        recipe = run.config.build_recipe(model)
        value, common_value = (getattr(steps, override.subkey) for steps in (recipe.preparation, run.config.prepare))
        return recipe.kind.uses_preparation and value == common_value

    return run.has_model(inherits_override)


def _has_preparation(run: RunRequest, override: Override) -> bool:
    return run.config.build_recipe(override.subkey.partition(".")[0]).kind.uses_preparation


def _has_monotone_inputs(run: RunRequest, _: Override) -> bool:
    return run.has_model(lambda model: run.config.get_recipe_values(model).get("monotone"))


def _has_network(run: RunRequest, _: Override) -> bool:
    return run.has_model(lambda model: run.config.build_recipe(model).kind.has_network, include_baselines=False)


def _has_random_folds(run: RunRequest, override: Override) -> bool:
    folds = run.config.cv.folds
    return override.value == 1 or (folds is not None and folds < len(set(run.dataset.groups)))


def _has_few_values(run: RunRequest, override: Override) -> bool:
    features = run.dataset.schema.features
    if (name := find_column(str(override.value), features)) is None:
        return False
    values = run.dataset.x[:, features.index(name)]
    return 1 < len(np.unique(values[~np.isnan(values)])) <= MAX_GRID_LEVELS


def _describes_test(run: RunRequest, override: Override) -> bool:
    if override.subkey == "left_out":
        return bool(run.config.leave_out or run.dataset.design_factor)
    return override.subkey in run.config.unseen_tables


def _has_response_figure(run: RunRequest, _: Override) -> bool:
    axes, schema = run.config.response, run.dataset.schema
    return not schema.classification and {axes.against, axes.by, axes.over or axes.by} <= set(schema.features)


def _reads_boring_logs(run: RunRequest, _: Override) -> bool:
    config, rows = run.config, np.arange(len(run.dataset.x))
    recipe = config.build_recipe(config.model)
    return bool(BoringLogs.fit(FitContext(recipe, run.dataset, rows, 0, FitOptions(), config.build_recipe, True)))


def _are_categories_inputs(run: RunRequest, _: Override) -> bool:
    roles = run.dataset.roles
    columns = [find_column(name, roles) for name in run.config.data.categories]
    return all(roles[column].startswith("input") for column in columns if column)


def _is_mapped_column(run: RunRequest, override: Override) -> bool:
    schema, name = run.dataset.schema, override.subkey.partition(".")[2]
    return name in [*schema.features, *schema.targets] or schema.aliases.get(name) in run.dataset.roles


def _is_searched(space: Space, override: Override) -> bool:
    """A range must belong to a searched parameter. A null must name a parameter that could be searched."""
    key = override.key.partition(".space.")[2]
    names = [*space.distributions, *(space.defaults if override.value is None else [])]
    return any(f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.") for name in names)


_TRAIN_AND_TUNE = _require_command("train", "tune")
_SAVED_CONFIG: RunCondition = Condition("in a saved config.yaml, where geonets writes it", lambda *_: False)
_TEST_ROWS = _require_config("with test rows, and data.test_fraction is 0", lambda config: config.data.test_fraction)
_NUMERIC_TARGET: RunCondition = Condition(
    "to a target of numbers", lambda run, _: not run.dataset.schema.classification, allows_empty=True
)
_NAMES_TARGET: RunCondition = Condition(
    "to a target: {0.target_listing}", lambda run, override: override.subkey in run.dataset.schema.targets
)
_PREPARATION: RunCondition = Condition("to a trained model, not to a formula", _has_preparation, allows_empty=True)
_INHERITS_PREPARATION: RunCondition = Condition(
    "to a trained model, not a formula, whose recipe does not set that key. model.KEY= overrides a recipe",
    _reaches_preparation,
)
_RESPONSE_FIGURE: RunCondition = Condition(
    "to a target of numbers, if response.against, response.by and any response.over name inputs: {0.input_listing}",
    _has_response_figure,
    allows_empty=True,
)

RUN_SCOPES: Scopes[RunRequest] = {
    **dict.fromkeys(["experiment", "name", "description", "metric", "init", "seed", "out", "report"], ALWAYS),
    **dict.fromkeys(["format_version", "provenance.*"], (_SAVED_CONFIG,)),
    "resume": [_require_command("train", hint="To resume a study, repeat its command with the same out=")],
    "trust_code": [_require_config("with init=", lambda config: config.init)],
    # The table.
    **dict.fromkeys(["data.table", "data.path", "data.target", "data.task", "data.features", "data.exclude"], ALWAYS),
    **dict.fromkeys(["data.missing", "data.accept", "data.group", "data.infer_groups"], ALWAYS),
    **build_table_file_scopes(lambda run: run.config.data.path if run.frame is None else None, "data.path", "data."),
    "data.positive": [
        Condition("to one target of classes", lambda run, _: run.dataset.schema.classification, allows_empty=True)
    ],
    "data.categories": [Condition("to inputs: {0.input_listing}", _are_categories_inputs)],
    "data.columns.*": [Condition("to a column that the table has", _is_mapped_column)],
    "data.test_fraction": [_TRAIN_AND_TUNE],
    "data.offline_table": [
        _require_config(
            "to a table that is downloaded",
            lambda config: not config.data.path and config.data.table in DOWNLOAD_LOADERS,
        )
    ],
    # The models.
    "model": [_require_command("train", "tune", hint="A comparison takes models=[NAME,NAME]")],
    "models": [_require_command("compare", hint="Choose one model with model=NAME")],
    "recipes.*.space": [_require_command("tune")],
    "recipes.*.space.*": [_require_command("tune")],
    "recipes.*": [
        Condition(
            "to a model that is run ({0.model_listing}), or that passes the value to one by like:", _reaches_model
        )
    ],
    **{f"recipes.*.{key}": [_PREPARATION] for key in PREPARATION_KEYS},
    **{f"recipes.*.{key}": [_NUMERIC_TARGET] for key in ("log_target", "scale_target", "dispersion")},
    "recipes.*.monotone_outputs": [Condition("with monotone inputs", _has_monotone_inputs, allows_empty=True)],
    **{f"prepare.{key}": [_INHERITS_PREPARATION] for key in PREPARATION_KEYS},
    "trainer.*": [Condition("to a network, such as net or stack", _has_network)],
    # The comparison and the study.
    "cv.folds": [_require_command("compare")],
    "cv.repeats": [
        _require_command("compare"),
        Condition("if cv.folds is a number below the number of groups", _has_random_folds, allows_empty=True),
    ],
    "study.trials": [_require_command("tune")],
    **{f"study.{key}": [_require_command("tune")] for key in ("sampler", "workers", "folds", "nested", "storage")},
    "study.prune": [
        _require_command("tune"),
        _require_config("to a sampler other than grid", lambda config: config.study.sampler != "grid"),
    ],
    "study.name": [
        _require_command("tune"),
        _require_config("with study.storage=, or without out=", lambda config: config.study.storage or not config.out),
    ],
    # The tests and outputs of a finished model.
    "leave_out": [
        _TRAIN_AND_TUNE,
        Condition(f"to an input with 2 to {MAX_GRID_LEVELS} distinct values", _has_few_values, allows_empty=True),
    ],
    "unseen": [
        _TRAIN_AND_TUNE,
        _require_config(
            "to other shipped tables (see `geonets list`), for a model that is trained on a shipped table",
            lambda config: set(config.unseen) <= set(config.unseen_tables) & set(list_table_names()),
        ),
    ],
    "baselines": [
        _TRAIN_AND_TUNE,
        _TEST_ROWS,
        _require_config("to models other than model=", lambda config: set(config.baselines) - {config.model}),
    ],
    "test_descriptions.*": [
        _TRAIN_AND_TUNE,
        Condition("to a table in unseen=, or to left_out with leave_out=", _describes_test),
    ],
    **{f"response.{key}": [_TRAIN_AND_TUNE, _RESPONSE_FIGURE] for key in ("against", "over", "by")},
    "score_below.*": [_TRAIN_AND_TUNE, _TEST_ROWS, _NAMES_TARGET, _NUMERIC_TARGET],
    "flag_above.*": [
        _TRAIN_AND_TUNE,
        _NAMES_TARGET,
        Condition("to a target of numbers or of two classes", lambda run, _: not run.dataset.schema.labels),
    ],
    "boring_logs": [
        _TRAIN_AND_TUNE,
        Condition(f"to a model with the inputs {', '.join(MODEL_INPUTS)}", _reads_boring_logs, allows_empty=True),
    ],
}

# Validated once the search space is built, which needs the table and any pretrained network.
SPACE_SCOPES: Scopes[Space] = {
    "recipes.*.space.*": [Condition("to a parameter that affects {0.recipe.name} on this table", _is_searched)]
}
