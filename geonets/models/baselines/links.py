"""Inverse link functions, from raw scores [rows, outputs] to target values or class probabilities."""

from collections.abc import Callable

import numpy as np

from geonets.engineering.units import Array


def compute_class_probabilities(logits: Array) -> Array:
    """Return the softmax [rows, classes]. A single column is the logit of the second of two classes."""
    if logits.shape[1] == 1:
        logits = np.hstack([np.zeros_like(logits), logits])
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


INVERSE_LINKS: dict[str, Callable[[Array], Array]] = {
    "identity": np.asarray,
    "log": np.exp,
    "logit": compute_class_probabilities,
}
