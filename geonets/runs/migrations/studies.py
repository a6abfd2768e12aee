"""Migration of the stored attributes of a study that began from a config of format 1."""

import numpy as np
import optuna

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.splits import compute_group_classes
from geonets.models.preparation import Preparation
from geonets.runs.config import Config
from geonets.runs.migrations.configs import FINE_TUNING_DEFAULTS
from geonets.runs.saved_run import SavedRun
from geonets.runs.tuning.search import FORMAT_VERSION, STUDY_ATTRIBUTE, Search, hash_settings


def upgrade_study(search: Search, original_config: Config) -> None:
    """Rewrite the settings digest of the study and of its nested studies, and store the folds that 0.1.0 used.

    Args:
        original_config: the config of `search`, loaded without migration. A study of other settings is left unchanged.
    """
    if original_config.format_version != 1:
        return
    original_digest = _hash_original_settings(original_config, search)
    with search.url.open_storage() as storage:
        for name in optuna.get_all_study_names(storage):
            if name != search.name and not name.startswith(f"{search.name}-outer-"):
                continue
            study = optuna.load_study(study_name=name, storage=storage)
            stored = study.user_attrs.get(STUDY_ATTRIBUTE, {})
            if stored.get("settings") != original_digest:
                continue
            if "format_version" not in stored:
                if stored["data"] != search.fingerprint["data"]:
                    continue
                folds = _assign_folds(search.rows, len(search.splits), search.seed)
                stored |= {"format_version": FORMAT_VERSION, "folds": folds.tolist()}
            study.set_user_attr(STUDY_ATTRIBUTE, stored | {"settings": search.fingerprint["settings"]})


def _hash_original_settings(config: Config, search: Search) -> str:
    recipe = config.build_recipe(config.model)
    if config.init:
        pretrained = SavedRun.open(config.init, config.trust_code).model.recipe["settings"]
        inherited = {key: pretrained.get(key) for key in ("monotone", "monotone_outputs", "trusted")}
        settings = {key: value for key, value in recipe.settings.items() if key != "penalty"}
        recipe.settings = FINE_TUNING_DEFAULTS | settings | inherited
        recipe.preparation = Preparation(drop_outliers=recipe.preparation.drop_outliers)
    return hash_settings(config, recipe, search.metric)


def _assign_folds(rows: Dataset, fold_count: int, seed: int) -> np.ndarray:
    """Return each row's fold: the groups, shuffled within their class, are assigned round-robin."""
    group_indices, group_classes = compute_group_classes(rows.groups, rows.classes)
    order = np.random.default_rng([seed, 2, 0]).permutation(len(group_classes))
    order = order[np.argsort(group_classes[order], kind="stable")]
    return (np.argsort(order) % fold_count)[group_indices]
