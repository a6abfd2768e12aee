"""The scope of a setting: the conditions under which it has an effect. An override outside its scope is refused.

An override is a setting from the command line or from a Python keyword. Settings from files are not validated here,
since one experiment file serves several commands.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from geonets.errors import InputError


class Override(NamedTuple):
    key: str  # dotted, as in "recipes.net.hidden"
    value: Any

    @property
    def subkey(self) -> str:
        """The key without its first part."""
        return self.key.partition(".")[2]


@dataclass(frozen=True)
class Condition[Context]:
    """A requirement for a setting to have an effect.

    Args:
        description: completes "KEY= applies only …". It is a format string, whose argument 0 is the context.
        allows_empty: null, false and [] pass, since they disable a feature that is inactive already.
    """

    description: str
    predicate: Callable[[Context, Override], object]
    allows_empty: bool = False

    def is_met(self, context: Context, override: Override) -> bool:
        is_empty = isinstance(override.value, bool | str | list | None) and not override.value
        return (self.allows_empty and is_empty) or bool(self.predicate(context, override))


# Maps a glob pattern of keys to their conditions. A key must meet those of every pattern that it matches, in order.
type Scopes[Context] = Mapping[str, Sequence[Condition[Context]]]

ALWAYS = ()


def validate_scopes[Context](scopes: Scopes[Context], overrides: Mapping[str, Any], context: Context) -> None:
    """Raise `InputError` for the first of the nested `overrides` that has no effect in `context`."""
    for override in flatten_overrides(overrides):
        if message := describe_scope_violation(scopes, override, context):
            raise InputError(message)


def describe_scope_violation[Context](scopes: Scopes[Context], override: Override, context: Context) -> str | None:
    """Return the error message for `override`, or None if it has an effect in `context`."""
    for condition in list_conditions(scopes, override.key):
        if not condition.is_met(context, override):
            is_list = isinstance(override.value, list)
            names = f"[{','.join(map(str, override.value))}]" if is_list else ""  # a scalar may be a secret URL
            return (
                f"{override.key}={names} has no effect here. It applies only {condition.description.format(context)}."
            )
    return None


def list_conditions[Context](scopes: Scopes[Context], key: str) -> list[Condition[Context]]:
    return [condition for pattern in scopes if fnmatchcase(key, pattern) for condition in scopes[pattern]]


def flatten_overrides(overrides: Mapping[str, Any], prefix: str = "") -> Iterator[Override]:
    """Yield the leaves of the nested `overrides`."""
    for key, value in overrides.items():
        if isinstance(value, Mapping):
            yield from flatten_overrides(value, f"{prefix}{key}.")
        else:
            yield Override(f"{prefix}{key}", value)
