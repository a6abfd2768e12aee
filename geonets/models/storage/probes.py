"""Synthetic probe rows, whose saved predictions show whether a loaded model still computes the same function."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from geonets.engineering.units import Array
from geonets.models.model import Model

PROBE_ROW_COUNT = 16
# Relative to a prediction or, if larger, the median of its output. Single-precision round-off stays below it.
_TOLERANCE = 1e-4


def draw_probe_rows(model: Model) -> Array:
    """Return inputs [rows, features], uniform in the training ranges. They are independent of any training row."""
    generator, features = np.random.default_rng(0), model.schema.features
    x = generator.uniform(*model.domain.ranges, size=(PROBE_ROW_COUNT, len(features)))
    for name, levels in model.domain.encoder.levels.items():
        x[:, features.index(name)] = generator.choice(levels, PROBE_ROW_COUNT)
    return x


def predict_probe_rows(model: Model, x: Array) -> Array:
    """Return [rows, outputs]: the predictions, followed by any dispersions and those of the applications."""
    with _seed_torch():
        outputs = [model.pipeline.predict(x), model.pipeline.predict_dispersion(x)]
        for application in model.applications:
            outputs += [pipeline.predict(x) for pipeline in application.get_pipelines()]
    return np.hstack([output for output in outputs if output is not None])


def find_probe_mismatch(model: Model, x: Array, expected: Array) -> tuple[float, float] | None:
    """Return the (actual, expected) pair with the largest relative difference, if it exceeds the tolerance."""
    actual, expected = np.nan_to_num(predict_probe_rows(model, x)), np.nan_to_num(expected)
    scale = np.maximum(np.abs(expected), np.median(np.abs(expected), axis=0)) + 1e-12 * np.abs(expected).max() + 1e-300
    differences = np.abs(actual - expected) / scale
    worst_index = differences.argmax()
    return (actual.flat[worst_index], expected.flat[worst_index]) if differences.max() > _TOLERANCE else None


@contextmanager
def _seed_torch() -> Iterator[None]:
    """Make a network that samples at inference, as Monte Carlo dropout does, repeat its draws."""
    if (torch := sys.modules.get("torch")) is None:  # the model has no network
        yield
        return
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        yield
