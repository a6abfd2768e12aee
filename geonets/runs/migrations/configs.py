"""Migration of a saved `config.yaml`. The recipes of format 1 relied on the network defaults of geonets 0.1.0."""

from typing import Any

from geonets.instantiation import get_target_name
from geonets.training.architecture import get_built_in_kind
from geonets.training.config import FROM_SCRATCH_SETTINGS

FORMAT_VERSION = 2
FINE_TUNING_DEFAULTS = {
    "penalty": [0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0],
    "sparsity": 0.0,
    "learning_rate": 0.01,
    "steps": 600,
}
_FROM_SCRATCH_DEFAULTS = {
    "frequencies": 0,
    "waves": 0,
    "learning_rate": 0.02,
    "penalty": [0.0003, 0.003, 0.03, 0.2, 0.7, 2.0, 15.0],
}
_NO_PREPARATION: dict[str, Any] = {"derive": [], "drop": [], "select": None, "max_vif": None}
# The rocking tables of 0.2.0 had the same rows, and a further column `settlement_m`.
_CURRENT_TABLE_CHECKSUMS = {
    "38f67700e0c67bd793856dcba81cbf721195990f9ad0effe4f2bf9fc8a7b6703": (
        "f37e109db5fb1cdb41449f3ab5efc9cefeb829ba4d622d01dfaadc8f16c133b4"
    ),
    "b69cd2224b2b1a5bc73cb96f2661efb4df41a3dc4705319c65dd2ca312e66178": (
        "3cb2976cc856dd1aa04fc7d7a7a60b5c77dac3c615237b7bc1a666f0f543526f"
    ),
    "306a5ce0c38ac76ee5dab2853498bc86c1af74b56f6ed3b239efe3fcc33c068b": (
        "a07dbfc2d44b6561eb85af6a5369394cbbe08061f5aab88f3afa368d5a685d8d"
    ),
}


def get_format_version(values: dict[str, Any]) -> int:
    """Return the format of the YAML `values`. Format 1 stated none, and only a saved config has a provenance."""
    return values.get("format_version", 1 if values.get("provenance") else FORMAT_VERSION)


def get_network_defaults(settings: dict[str, Any], is_fine_tuned: bool) -> dict[str, Any]:
    """Return the defaults that 0.1.0 applied under a network's `settings`, where they differ from the current ones."""
    if not get_built_in_kind(settings.get("network")) or get_target_name(settings.get("optimizer")):
        return {}
    adam = {"optimizer": {"weight_decay": 0.0, "betas": [0.9, 0.99]}}
    return adam | (FINE_TUNING_DEFAULTS if is_fine_tuned else _FROM_SCRATCH_DEFAULTS)


def upgrade_for_resume(values: dict[str, Any]) -> dict[str, Any]:
    """Return the saved `values` of a run or study, so that it resumes on the same rows and splits.

    Before 0.3.0, groups were not inferred from inputs.
    """
    provenance = dict(values.get("provenance") or {})
    if provenance.get("data_sha256") in _CURRENT_TABLE_CHECKSUMS:
        provenance["data_sha256"] = _CURRENT_TABLE_CHECKSUMS[provenance["data_sha256"]]
    return values | {"data": {"infer_groups": False} | values.get("data", {}), "provenance": provenance}


def upgrade_config(values: dict[str, Any], is_comparison: bool) -> dict[str, Any]:
    """Return the YAML `values` in the current format, with the earlier defaults written into each network recipe."""
    if get_format_version(values) != 1:
        return values
    recipes = dict(values.get("recipes") or {})
    for name, recipe in list(recipes.items()):
        if not isinstance(recipe, dict) or recipe.get("estimator") != "network":
            continue
        recipes[name] = get_network_defaults(recipe, is_fine_tuned=False) | recipe
        if values.get("init") and name == ("net" if is_comparison else values.get("model", "net")):
            # Fine-tuning ignored these settings. A comparison fine-tuned `net` as a further model.
            retained = {key: value for key, value in recipe.items() if key not in FROM_SCRATCH_SETTINGS}
            fine_tuned = get_network_defaults(retained, is_fine_tuned=True) | retained | _NO_PREPARATION
            recipes["fine_tuned" if is_comparison else name] = fine_tuned
    return values | {"recipes": recipes, "format_version": FORMAT_VERSION}
