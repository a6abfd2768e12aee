"""Neural networks and honest baselines for small geotechnical and earthquake engineering tables."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `geonets --help` is instant.
_PUBLIC = {
    "train": "geonets.api",
    "compare": "geonets.api",
    "tune": "geonets.api",
    "load": "geonets.api",
    "explain": "geonets.api",
    "optimize": "geonets.api",
    "export": "geonets.api",
    "NeuralRegressor": "geonets.models.neural.estimators",
    "NeuralClassifier": "geonets.models.neural.estimators",
    "ChaidClassifier": "geonets.models.baselines.chaid",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name in _PUBLIC:
        return getattr(import_module(_PUBLIC[name]), name)
    if name in ("simulation", "engineering"):
        return import_module(f"geonets.{name}")
    raise AttributeError(f"module 'geonets' has no attribute '{name}'")
