"""The selection of rows and inputs before an estimator sees them. It uses training rows alone."""

import fnmatch
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import find_column, require_column
from geonets.engineering.derived import DERIVED_INPUTS
from geonets.errors import require, require_choice
from geonets.models import monotone
from geonets.models.pipeline import Encoder
from geonets.models.selection import compute_tree_importances, find_interquartile_outliers, select_non_collinear
from geonets.models.tasks import get_task


@dataclass
class Preparation:
    """What happens to the training rows before an estimator sees them."""

    derive: list[str] = field(default_factory=list)  # inputs to compute, from geonets/engineering/derived.py
    drop: list[str] = field(default_factory=list)  # inputs to hide from the model; a pattern such as sa_* works
    drop_outliers: bool = False  # leave out training rows by the interquartile rule
    select: int | None = None  # keep this many inputs, by summed tree importances
    max_vif: float | None = None  # drop collinear inputs, down to this variance inflation factor

    @property
    def uses_targets(self) -> bool:
        return self.drop_outliers or self.select is not None

    def validate(self) -> None:
        for name in self.derive:
            require_choice("derived input", name, DERIVED_INPUTS)
        require(self.select is None or self.select > 0, "select must be 1 or more.")

    def select_rows(self, dataset: Dataset, indices: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """Return those of the training `indices` that are not outliers, and notes on the selection."""
        if not self.drop_outliers:
            return indices, []
        rows, schema = dataset.take(indices), dataset.schema
        numbers = rows.x[:, [name not in schema.categories for name in schema.features]]
        is_outlier = find_interquartile_outliers(numbers if schema.classification else np.hstack([numbers, rows.y]))
        has_enough_rows = (~is_outlier).sum() > len(indices) / 3
        require(has_enough_rows, "The outlier rule would drop most training rows. Set drop_outliers=false.")
        note = f"{is_outlier.sum()} training rows dropped by the interquartile rule; held-out rows are kept"
        return indices[~is_outlier], [note]

    def fit_encoder(self, rows: Dataset, seed: int, *, one_hot: bool) -> tuple[Encoder, list[str]]:
        """Return the encoder of the inputs selected on the training `rows`, and notes on the selection."""
        schema, notes = rows.schema, []
        dropped = [name for pattern in self.drop for name in _match_inputs(pattern, schema.features)]
        columns = [name for name in dict.fromkeys([*schema.features, *self.derive]) if name not in dropped]
        require(columns, "drop leaves no inputs.")
        if self.select and self.select < len(columns):
            x = Encoder(columns).apply(schema, rows.x)
            ranking = compute_tree_importances(x, get_task(schema).encode_targets(rows.y), columns, seed)
            columns = [name for name in columns if name in ranking.index[: self.select]]
            notes.append(f"inputs selected by summed tree importances: {', '.join(columns)}")
        levels = {name: self._find_levels(rows, name) for name in columns if one_hot and name in schema.categories}
        if self.max_vif is not None:
            numeric = [name for name in columns if name not in levels]
            retained = select_non_collinear(Encoder(numeric).apply(schema, rows.x), self.max_vif) if numeric else []
            collinear = [name for index, name in enumerate(numeric) if index not in retained]
            columns = [name for name in columns if name not in collinear]
            notes.append(f"collinear or constant inputs dropped: {', '.join(collinear) or 'none'}")
        return Encoder(columns, levels), notes

    def _find_levels(self, rows: Dataset, name: str) -> list[int]:
        codes = rows.x[:, rows.schema.features.index(name)]
        levels = np.unique(codes[~np.isnan(codes)]).astype(int).tolist()
        if self.max_vif is not None:  # the first indicator is one minus the sum of the others
            levels = levels[1:]
        return levels or [0]


PREPARATION_KEYS = [preparation_field.name for preparation_field in fields(Preparation)]


def resolve_input_names(
    settings: Mapping[str, Any], preparation: Preparation, encoder: Encoder, rows: Dataset
) -> dict[str, Any]:
    """Return `settings` with input names in the table's spelling, and without the inputs that `encoder` lacks."""
    settings, inputs = dict(settings), encoder.list_input_names(rows.schema)
    valid_names = dict.fromkeys([*inputs, *rows.schema.features, *DERIVED_INPUTS])
    if isinstance(settings.get("monotone"), Mapping):
        settings["monotone"] = monotone.resolve_input_signs(
            settings["monotone"], preparation.derive, encoder, rows.schema
        )
    if (outputs := settings.get("monotone_outputs")) is not None:
        settings["monotone_outputs"] = (
            monotone.resolve_output_indices(outputs, rows) if settings.get("monotone") else None
        )
    for key in ("trusted", "log_inputs"):
        if isinstance(settings.get(key), list):
            names = [require_column(str(name), valid_names, "The list of inputs") for name in settings[key]]
            settings[key] = [name for name in names if name in inputs]
    if first_split := settings.get("first_split"):
        settings["first_split"] = find_column(str(first_split), inputs) or first_split
    return settings


def _match_inputs(pattern: str, features: list[str]) -> list[str]:
    """Return the input that `pattern` names, or those that match it if it is a glob such as `sa_*`."""
    is_glob = "*" in pattern and pattern not in features
    matches = fnmatch.filter(features, pattern) if is_glob else []
    return matches or [require_column(pattern, features, "The list of inputs")]
