"""`init=RUN`: fine-tuning a saved network."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset, hash_rows
from geonets.data.tables.names import normalize_label
from geonets.errors import require
from geonets.instantiation import get_target_name
from geonets.logs import logger
from geonets.models.preparation import Preparation
from geonets.models.recipe import Recipe
from geonets.runs.config import Config
from geonets.runs.directories import find_run
from geonets.runs.rows import INHERITED_ROWS_FILE, read_rows
from geonets.runs.saved_run import SavedRun
from geonets.training.config import FIXED_BY_INIT


@dataclass
class PretrainingLineage:
    """The data that the saved network, and those that it was fine-tuned from, were trained on."""

    rows: Dataset | None  # None if only the model was shared
    table_checksums: list[str]


def load_pretrained_recipe(
    config: Config, recipe: Recipe, dataset: Dataset
) -> tuple[Recipe, Dataset, PretrainingLineage]:
    """Return `recipe` initialised from the run `config.init`, and `dataset` in that network's columns."""
    if not config.init:
        return recipe, dataset, PretrainingLineage(None, [])
    require(recipe.kind.is_network, f"init= fine-tunes a network, and {recipe.name} is not one.")
    config.init = str(find_run(config.init).resolve())
    run = SavedRun.open(config.init, config.trust_code)
    model = run.model
    require(model.is_network, f"{run.folder} holds no network to start from.")
    _validate_fixed_settings(recipe, run)
    dataset = _align_columns(dataset, run)
    scale = model.network.target_scale
    has_logarithm = not (dataset.y + scale.offset <= 0)[:, scale.base > 0].any()
    require(has_logarithm, f"{run.folder} takes the target's logarithm, so it must be positive.")
    lineage = PretrainingLineage(_collect_pretraining_rows(run), model.table_checksums)
    _validate_no_overlap(dataset, lineage, run)
    saved_settings = model.recipe["settings"]
    settings = recipe.settings | {key: saved_settings[key] for key in FIXED_BY_INIT if key in saved_settings}
    if settings.get("monotone_outputs"):  # the targets may have other names in this table
        new_names = dict(zip(model.schema.targets, dataset.schema.targets, strict=True))
        settings["monotone_outputs"] = [new_names.get(name, name) for name in settings["monotone_outputs"]]
    preparation = replace(Preparation(**model.recipe["preparation"]), drop_outliers=recipe.preparation.drop_outliers)
    return replace(recipe, settings=settings, preparation=preparation, init=model.pipeline), dataset, lineage


def _validate_fixed_settings(recipe: Recipe, run: SavedRun) -> None:
    """A setting that the saved network fixes may be repeated, but not changed."""
    architecture = run.model.network.architecture
    saved: dict[str, Any] = {"scaling": "standard", "log_inputs": "auto", "log_target": "auto", "bins": 0}
    saved |= architecture.settings | run.model.recipe["settings"] | run.model.recipe["preparation"]
    requested = {key: value for key, value in asdict(recipe.preparation).items() if value and key != "drop_outliers"}
    requested |= {key: value for key, value in recipe.settings.items() if key in FIXED_BY_INIT and value is not None}
    if get_target_name(requested.get("network")) == f"geonets.networks.{architecture.name}":
        del requested["network"]
    for key, value in requested.items():
        require(
            value == saved.get(key) or not (value or saved.get(key)),
            f"init= keeps the shape, inputs and scaling of {run.folder}, which has {key}={saved.get(key)}. "
            f"This model has {key}={value}. Give it the saved value, or train without init=.",
        )


def _align_columns(dataset: Dataset, run: SavedRun) -> Dataset:
    """Return `dataset` with the column order and category codes of the saved network."""
    schema, saved = dataset.schema, run.model.schema
    has_same_targets = (len(saved.targets), saved.classification) == (len(schema.targets), schema.classification)
    has_same_inputs = set(saved.features) == set(schema.features) and set(saved.categories) == set(schema.categories)
    require(
        has_same_targets and has_same_inputs,
        f"{run.folder} maps {', '.join(saved.features)} to {', '.join(saved.targets)}. Use those columns.",
    )
    require(
        list(map(normalize_label, schema.labels)) == list(map(normalize_label, saved.labels)),
        f"{run.folder} has the classes {', '.join(saved.labels) or '0 and 1'}. Fine-tuning needs the same ones.",
    )
    targets = saved.targets if set(schema.targets) == set(saved.targets) else schema.targets
    x = dataset.x[:, [schema.features.index(name) for name in saved.features]]
    y = dataset.y[:, [schema.targets.index(name) for name in targets]]
    for name, levels in schema.categories.items():
        saved_levels = [normalize_label(level) for level in saved.categories[name]]
        new_levels = [level for level in levels if normalize_label(level) not in saved_levels]
        require(
            not new_levels, f"{run.folder} never saw {name} = {', '.join(new_levels)}, so it has no weights for it."
        )
        saved_codes = {code: saved_levels.index(normalize_label(level)) for code, level in enumerate(levels)}
        column = saved.features.index(name)
        x[:, column] = pd.Series(x[:, column]).map(saved_codes)
    collapses = dataset.collapses if schema.features == saved.features else None
    return replace(
        dataset, schema=replace(saved, targets=targets, aliases=schema.aliases), x=x, y=y, collapses=collapses
    )


def _collect_pretraining_rows(run: SavedRun) -> Dataset | None:
    """Return the training rows of `run` and of the runs that it was fine-tuned from, as far as they are available."""
    rows, inherited, schema = run.read_training_rows(), None, run.model.schema
    if (path := run.folder / INHERITED_ROWS_FILE).is_file():
        inherited = read_rows(path, schema)
    elif parent := run.open_pretrained_run():
        inherited = _collect_pretraining_rows(parent)
    if rows is None or inherited is None:
        return rows or inherited
    x, y = np.vstack([rows.x, inherited.x]), np.vstack([rows.y, inherited.y])
    return Dataset(schema, x, y, np.arange(len(x)), np.arange(len(x)))


def _validate_no_overlap(dataset: Dataset, lineage: PretrainingLineage, run: SavedRun) -> None:
    subject = f"{run.folder}, or a network that it was fine-tuned from,"
    if lineage.rows is None:
        logger.warning(
            "%s came without its training rows, so only the reuse of its whole table is detected.", run.folder
        )
        require(
            dataset.sha256 not in lineage.table_checksums,
            f"{subject} was trained on this table, so scores on it would be invalid. Use other rows.",
        )
        return
    overlap_count = hash_rows(dataset.x, dataset.y).isin(hash_rows(lineage.rows.x, lineage.rows.y)).sum()
    require(
        not overlap_count,
        f"{subject} was trained on {overlap_count} of these rows, so scores on them would be invalid. Remove them.",
    )
