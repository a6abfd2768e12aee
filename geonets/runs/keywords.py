"""Python keywords as nested settings: `target="Qu"` is `data.target=Qu`, and `dropout=0.1` is `model.dropout=0.1`."""

from collections.abc import Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import pandas as pd

from geonets.data.tables.cards import list_table_names
from geonets.data.tables.data_settings import DataSettings
from geonets.errors import require, require_choice
from geonets.models.preparation import Preparation
from geonets.runs.config import COMPONENT_SETTINGS, MODEL_PREFIX, Config, CrossValidation, StudySettings
from geonets.settings import set_nested_value, to_serializable

FRAME_FILE = "data.csv"  # a run's copy of a table that was passed as a DataFrame
_SECTIONS: dict[str, Any] = {
    "data": DataSettings,
    "prepare": Preparation,
    "study": StudySettings,
    "cv": CrossValidation,
}


def parse_keywords(keywords: Mapping[str, Any], command: str) -> tuple[dict[str, Any], pd.DataFrame | None]:
    """Return the nested settings of `command`, and the DataFrame if the keyword `data` is one."""
    keywords, frame = dict(keywords), None
    data = keywords.pop("data", None)
    if isinstance(data, pd.DataFrame):
        has_named_index = any(name not in (None, *data.columns) for name in data.index.names)
        frame, data = data.reset_index() if has_named_index else data, {"path": FRAME_FILE}
    elif isinstance(data, str | Path):
        data = {"table": data} if data in list_table_names() else {"path": data}
    require(isinstance(data, Mapping | None), "data must be a DataFrame, a file's path or the name of a shipped table.")
    settings = {"data": to_serializable("data", data)} if data else {}
    for key, value in keywords.items():
        path = _resolve_keyword(key, command, value)
        if path[-1] in COMPONENT_SETTINGS and isinstance(value, str):
            value = {"_target_": value}
        settings = set_nested_value(settings, path, to_serializable(key, value))
    return settings, frame


def _resolve_keyword(key: str, command: str, value: Any) -> list[str]:
    """Return the path of the setting that the keyword `key` stands for."""
    name, *subkeys = key.split(".")
    if name == "model" and (subkeys or isinstance(value, Mapping)):
        return [MODEL_PREFIX, *subkeys]
    paths = {field.name: [section, field.name] for section, schema in _SECTIONS.items() for field in fields(schema)}
    if command == "tune":  # `cv` has the same key
        paths["folds"] = ["study", "folds"]
    paths |= {field.name: [field.name] for field in fields(Config)}
    if name in paths:
        return [*paths[name], *subkeys]
    # Any other keyword is a setting of the model, unless it looks like a misspelling of one of these.
    similar_length_names = [candidate for candidate in paths if abs(len(candidate) - len(name)) < 2]
    if command == "compare" or get_close_matches(name, similar_length_names, cutoff=0.8):
        require_choice("keyword", name, paths)
    return [MODEL_PREFIX, name, *subkeys]
