"""User-facing exceptions, input validation, and suggestions for misspelled names."""

import numbers
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Invalid user input. The one-line message states the location, the cause and the remedy."""


class IncompatibleModelError(InputError):
    """The model is incompatible with the dataset. A comparison reports this and skips the model."""


class DivergenceError(InputError):
    """Training diverged."""


_MAX_LISTED_CHOICES = 14
# Other libraries' names for geonets settings. String similarity alone would suggest "l2" for "lr".
_SYNONYMS = {
    "lr": "learning_rate",
    "eta": "learning_rate",
    "epochs": "steps",
    "iterations": "steps",
    "max_iter": "steps",
    "layers": "hidden",
    "width": "hidden",
    "depth": "hidden",
    "hidden_layer_sizes": "hidden",
    "weight_decay": "optimizer.weight_decay",
    "wd": "optimizer.weight_decay",
    "bs": "batch_size",
    "criterion": "loss",
    "solver": "optimizer",
    "ensemble": "members",
    "k": "n_neighbors",
}


def suggest_closest_name(name: str, choices: Iterable[str]) -> str:
    """Return a hint that suggests the entry of `choices` most similar to `name`, or "" if there are no choices."""
    by_lowercase = {str(choice).lower(): choice for choice in choices}
    lowercase_name = str(name).lower()
    matches = get_close_matches(lowercase_name, by_lowercase, n=1, cutoff=0)
    if not matches:
        return ""
    synonym = _SYNONYMS.get(lowercase_name, "")
    is_synonym = synonym and synonym.partition(".")[0] in by_lowercase
    hint = f'Did you mean "{synonym if is_synonym else by_lowercase[matches[0]]}"?'
    if 1 < len(by_lowercase) <= _MAX_LISTED_CHOICES:
        hint += f" Choices: {', '.join(map(str, by_lowercase.values()))}."
    return hint


def require_choice(label: str, name: str, choices: Iterable[str]) -> None:
    """Raise `InputError` unless `name` is in `choices`. `label` describes the name in the message, as in "model"."""
    choices = list(choices)
    if name not in choices:
        raise InputError(f'Unknown {label} "{name}". {suggest_closest_name(name, choices)}')


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_number(name: str, value: Any, low: float, high: float, integer: bool = False) -> None:
    """Raise `InputError` unless `value` is a number in [`low`, `high`], and an integer if `integer` is true."""
    is_number = isinstance(value, numbers.Integral if integer else numbers.Real) and not isinstance(value, bool)
    expected = "an integer" if integer else "a number"
    require(is_number and low <= value <= high, f"{name} must be {expected} from {low:g} to {high:g}, got {value!r}.")


def format_error_line(error: BaseException) -> str:
    return " ".join(str(error).split())
