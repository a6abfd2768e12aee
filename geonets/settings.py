"""Parse Hydra overrides and YAML files into typed settings. Invalid input raises a one-line `InputError`."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from geonets.errors import InputError, format_error_line, require, require_choice, suggest_closest_name

_MAX_YAML_BYTES = 2_000_000
MAX_SWEEP_RUNS = 1000
# Matches up to the next comma outside quotes and brackets. A quote inside a name is parsed as a prime symbol.
_LIST_ITEM = re.compile(r"""\s*(?:"[^"]*"|'[^']*')\s*(?=,|$)|(?:\([^()]*\)|\[[^][]*]|[^,])+""")


def parse_overrides(schema: type, arguments: Sequence[str], aliases: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Parse `key=value` `arguments` into a nested dict. `aliases` maps argument prefixes to their expansions."""
    nested: dict[str, Any] = {}
    for argument in arguments:
        if argument.startswith("~"):  # Hydra's syntax for removing a setting
            argument = f"{argument[1:].partition('=')[0]}=null"
        require("=" in argument, f'"{argument}" is not key=value. Quote an argument that contains spaces; see --help.')
        argument = argument.lstrip("+")
        for prefix, expansion in (aliases or {}).items():
            if argument.startswith(prefix):
                argument = expansion + argument.removeprefix(prefix)
                break
        key, _, text = argument.partition("=")
        path, annotation = _resolve_key(schema, key)
        nested = set_nested_value(nested, path, _parse_value(text.strip(), annotation))
    return nested


def parse_sweep_values(argument: str) -> list[str] | None:
    """Return the values of a Hydra sweep `argument`, such as `seed=0,1` or `seed=range(3)`; None if not a sweep."""
    try:
        override = OverridesParser.create().parse_override(f"key={argument.partition('=')[2]}")
        if not override.is_sweep_override():
            return None
        require(override.is_discrete_sweep(), f"{argument} is not a discrete sweep. Use `geonets tune` instead.")
        return list(islice(override.sweep_string_iterator(), MAX_SWEEP_RUNS + 1))
    except HydraException:
        return None


def deep_merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `base` updated recursively with `changes`, without modifying either."""
    result = dict(base)
    for key, value in changes.items():
        are_mappings = isinstance(value, Mapping) and isinstance(result.get(key), Mapping)
        result[key] = deep_merge(result[key], value) if are_mappings else value
    return result


def set_nested_value(settings: Mapping[str, Any], path: Sequence[str], value: Any) -> dict[str, Any]:
    """Return a copy of `settings` with `value` merged in at the key `path`, such as ["data", "target"]."""
    for key in reversed(path):
        value = {key: value}
    return deep_merge(settings, value)


def build_settings[T](schema: type[T], values: Mapping[str, Any]) -> T:
    """Validate the nested `values` and return an instance of the dataclass `schema`."""
    try:
        config = OmegaConf.merge(OmegaConf.structured(schema), _validate_value(schema, values, ""))
        return typing.cast(T, OmegaConf.to_object(config))
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key}= is missing. See --help.") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}.") from None


def to_serializable(key: str, value: Any) -> Any:
    """Convert `value` of the setting `key` to YAML-serializable types. A class becomes its import path."""
    if isinstance(value, Mapping):
        items = {name: _get_import_path(item) if name == "_target_" else item for name, item in value.items()}
        return {str(name): to_serializable(f"{key}.{name}", item) for name, item in items.items()}
    if isinstance(value, type | partial):
        return to_serializable(key, {"_target_": getattr(value, "func", value), **getattr(value, "keywords", {})})
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy or pandas objects
    if isinstance(value, list | tuple | range):
        return [to_serializable(key, item) for item in value]
    require(
        isinstance(value, str | int | float | Path | None),
        f"{key} has type {type(value).__name__}, which a run cannot save. Pass a number, string, list or class; bind "
        "a class's arguments with functools.partial.",
    )
    return str(value) if isinstance(value, Path) else value


def _get_import_path(target: Any) -> str:
    return target if isinstance(target, str) else f"{target.__module__}.{target.__qualname__}"


def find_yaml(name: str, directory: Path, label: str) -> Path:
    """Resolve `name`: a YAML path, or the stem of a file in `directory`. `label` describes the file in errors."""
    if name.lower().endswith((".yaml", ".yml")):
        require(Path(name).is_file(), f"{name}: no such {label} file.")
        return Path(name)
    require_choice(label, name, sorted(path.stem for path in directory.glob("*.yaml")))
    return directory / f"{name}.yaml"


def read_yaml_layers(name: str, directory: Path, label: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the values that Hydra composes from the file's `defaults:` list, and the file's own values.

    `like: NAME` is short for `defaults: [NAME, _self_]`.
    """
    values = read_yaml(find_yaml(name, directory, label))
    defaults = values.pop("defaults", [])
    require(
        isinstance(defaults, list) and "_self_" not in defaults[:-1],
        f"{name}: defaults must be a list of bundled files, with _self_ only in the last position.",
    )
    parents = [parent for parent in [values.pop("like", None), *defaults] if parent not in (None, "_self_")]
    for parent in parents:
        require_choice(f"parent {label}", parent, [path.stem for path in directory.glob("*.yaml")])
    return _compose_parents(directory, parents) if parents else {}, values


def _compose_parents(directory: Path, names: list[str]) -> dict[str, Any]:
    from hydra import compose, initialize_config_dir
    from hydra.core.config_store import ConfigStore
    from hydra.core.global_hydra import GlobalHydra

    previous_hydra = GlobalHydra.instance().hydra  # geonets may be called from within another Hydra program
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(directory.resolve()), version_base=None):
            ConfigStore.instance().store(name="geonets_parents", node={"defaults": [*names, "_self_"]})
            return typing.cast(dict[str, Any], OmegaConf.to_container(compose("geonets_parents")))
    finally:
        GlobalHydra.instance().hydra = previous_hydra


def read_merged_yaml(name: str, directory: Path, label: str) -> dict[str, Any]:
    """Return the values of the YAML file `name`, merged over those that it inherits."""
    return deep_merge(*read_yaml_layers(name, directory, label))


def get_last_override(arguments: Sequence[str], key: str) -> str | None:
    """Return the last value of `key` in `arguments`, or None. For keys that determine the schema of the others."""
    values = [argument.partition("=")[2] for argument in arguments if argument.lstrip("+").startswith(f"{key}=")]
    return _parse_value(values[-1].strip(), str) if values else None


class _StrictLoader(yaml.SafeLoader):
    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.check_event(yaml.AliasEvent):  # a few nested aliases expand to gigabytes
            raise yaml.MarkedYAMLError(problem="aliases (*name) are not supported", problem_mark=self.get_mark())
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        keys = set()
        for key, _ in node.value:
            if str(key.value) in keys:  # PyYAML would silently keep the last value
                problem = f'"{key.value}" is given twice. Remove one or, if it starts a new entry, put "- " before it'
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            keys.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    """Load the mapping in `path`. Aliases and duplicate keys raise `InputError`."""
    require(path.stat().st_size <= _MAX_YAML_BYTES, f"{path} is over the {_MAX_YAML_BYTES:,}-byte limit for YAML.")
    try:
        content = yaml.load(path.read_bytes(), _StrictLoader)
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {format_error_line(error)}") from None
    require(isinstance(content, dict), f"{path} must contain `key: value` lines.")
    return content


def dump_yaml(content: Mapping[str, Any]) -> str:
    normalized = json.loads(json.dumps(content))  # tuples and shared lists would be dumped as tags and aliases
    return yaml.safe_dump(normalized, sort_keys=False, allow_unicode=True, width=110)


def _unwrap_optional(annotation: Any) -> Any:
    return typing.get_args(annotation)[0] if isinstance(annotation, types.UnionType) else annotation


def _list_keys(schema: Any, prefix: str = "") -> list[str]:
    keys = []
    for name, annotation in typing.get_type_hints(schema).items():
        keys += _list_keys(annotation, f"{prefix}{name}.") if dataclasses.is_dataclass(annotation) else [prefix + name]
    return keys


def _resolve_key(schema: type, key: str) -> tuple[list[str], Any]:
    """Return the path and the type annotation of a dotted `key` in `schema`."""
    annotation: Any = schema
    parts = key.split(".")
    for depth, part in enumerate(parts):
        if dataclasses.is_dataclass(annotation) and part in (fields := typing.get_type_hints(annotation)):
            annotation = _unwrap_optional(fields[part])
        elif typing.get_origin(annotation) is dict:
            annotation = typing.get_args(annotation)[1]
            if annotation is not Any and typing.get_origin(annotation) is not dict:  # column names may contain dots
                return [*parts[:depth], ".".join(parts[depth:])], annotation
        elif annotation is Any and parts[depth - 1] == "monotone":  # also keyed by column name
            return [*parts[:depth], ".".join(parts[depth:])], annotation
        elif annotation is not Any:
            raise InputError(f'Unknown key "{key}". {suggest_closest_name(key, _list_keys(schema))}')
    return parts, annotation


def _parse_value(text: str, annotation: Any) -> Any:
    """Parse `text` with Hydra's grammar, but accept unquoted spaces, accents and brackets in names and paths."""
    if text == "null":
        return None
    if annotation is str:
        return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
    is_list = text.startswith("[") and text.endswith("]")
    if typing.get_origin(annotation) is list and not is_list:
        return [_parse_value(text, typing.get_args(annotation)[0])]
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
        return text if override.is_sweep_override() else override.value()
    except HydraException:
        return [_parse_value(item.strip(), str) for item in _LIST_ITEM.findall(text[1:-1])] if is_list else text


def _validate_value(annotation: Any, value: Any, key: str) -> Any:
    """Return `value` normalized for `annotation`, with `${…}` escaped to prevent interpolation.

    OmegaConf checks the scalar types. The nesting is checked here, since it accepts a list as an item of `list[str]`.
    """
    annotation = _unwrap_optional(annotation)
    origin = typing.get_origin(annotation)
    item_type = (typing.get_args(annotation) or (Any,))[-1]
    is_dataclass = dataclasses.is_dataclass(annotation)
    if is_dataclass or origin is dict:
        require(isinstance(value, Mapping), f"{key} must be a mapping, as in {key}.NAME=VALUE.")
    elif origin is list and value is not None and not isinstance(value, list):
        value = [value]
    if isinstance(value, Mapping):
        require(annotation is Any or origin is dict or is_dataclass, f"{key} must not be a mapping.")
        field_types = typing.get_type_hints(annotation) if is_dataclass else dict.fromkeys(value, item_type)
        for name in value:
            require_choice(f"key in {key}:" if key else "key", name, field_types)
        return {name: _validate_value(field_types[name], value[name], f"{key}.{name}".lstrip(".")) for name in value}
    if isinstance(value, list):
        require(annotation is Any or origin is list, f"{key} must be a single value, not a list.")
        return [_validate_value(item_type, item, key) for item in value]
    if annotation is float and type(value) is int:
        return float(value)
    return value.replace("${", r"\${") if isinstance(value, str) else value
