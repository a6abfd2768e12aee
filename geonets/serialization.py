"""Conversion between dataclasses and the nested mappings that a saved model contains.

A class declares the stored key of each field with `stored_as`. A field can then be renamed without changing the format.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

type Content = dict[str, Any]

TYPE_KEY = "__stored_type__"


class _Layout(NamedTuple):
    stored_type: str
    key_by_field: dict[str, str]


_LAYOUTS: dict[type, _Layout] = {}
_CLASSES: dict[str, type] = {}


def stored_as[T: type](stored_type: str, /, **key_by_field: str) -> Callable[[T], T]:
    """Register a dataclass for storage.

    Args:
        stored_type: the name that identifies the class in saved files.
        key_by_field: the stored key of every constructor field, as `field="key"`.
    """

    def register_class(cls: T) -> T:
        field_names = {field.name for field in dataclasses.fields(cls) if field.init}
        if unmapped := field_names ^ key_by_field.keys():
            raise TypeError(f"stored_as must map exactly the fields of {cls.__name__}; check {sorted(unmapped)}.")
        _LAYOUTS[cls], _CLASSES[stored_type] = _Layout(stored_type, key_by_field), cls
        return cls

    return register_class


def serialize(value: Any) -> Any:
    """Replace each registered dataclass in `value` by a mapping of its stored keys. Other leaves are unchanged."""
    if layout := _LAYOUTS.get(type(value)):
        content = {key: serialize(getattr(value, field)) for field, key in layout.key_by_field.items()}
        return {TYPE_KEY: layout.stored_type, **content}
    if isinstance(value, Mapping):
        return {str(key): serialize(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [serialize(item) for item in value]
    return value


def deserialize(content: Any) -> Any:
    """Invert `serialize`. An absent key gives its field's default. Each stored type's module must be imported."""
    if isinstance(content, list):
        return [deserialize(item) for item in content]
    if not isinstance(content, dict):
        return content
    values = {key: deserialize(item) for key, item in content.items()}
    if TYPE_KEY not in values:
        return values
    cls = _CLASSES[values[TYPE_KEY]]
    return cls(**{field: values[key] for field, key in _LAYOUTS[cls].key_by_field.items() if key in values})


def find_stored_objects(content: Any, stored_type: str | None = None) -> Iterator[Content]:
    """Yield the mappings of `stored_type`, or of any stored type, at any depth of serialized `content`."""
    if isinstance(content, dict) and TYPE_KEY in content and stored_type in (None, content[TYPE_KEY]):
        yield content
    if isinstance(content, dict | list):
        for item in content.values() if isinstance(content, dict) else content:
            yield from find_stored_objects(item, stored_type)


def has_unregistered_types(content: Any) -> bool:
    """Return whether `content` has a stored type whose module has not been imported."""
    return any(stored_object[TYPE_KEY] not in _CLASSES for stored_object in find_stored_objects(content))
