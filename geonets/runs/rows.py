"""The training rows of a run. They are stored outside `model/`, so that the model can be shared without them."""

import hashlib
from pathlib import Path

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.schema import Schema
from geonets.data.tables.writing import escape_formula, write_table
from geonets.errors import InputError, require
from geonets.models.model import Model

TRAINING_ROWS_FILE = "training_rows.csv"
INHERITED_ROWS_FILE = "inherited_rows.csv"  # the training rows of the networks that this one was fine-tuned from
_MODIFIED_MESSAGE = "is not as this run wrote it. Copy it again, or train again."


def write_rows(rows: Dataset, path: Path) -> None:
    """Write the inputs, the targets and the group of each row."""
    columns = [
        rows.schema.decode_inputs(rows.x),
        rows.schema.decode_targets(rows.y),
        pd.Series(rows.groups, name="group"),
    ]
    write_table(pd.concat(columns, axis=1), path)


def read_rows(path: Path, schema: Schema) -> Dataset:
    """Invert `write_rows`."""
    input_count = len(schema.features)
    levels_by_column = {schema.features.index(name): levels for name, levels in schema.categories.items()}
    if schema.labels:
        levels_by_column[input_count] = schema.labels
    try:
        cells = pd.read_csv(path, dtype=object, keep_default_na=False, header=None)
        header, cells = cells.iloc[0].tolist(), cells.iloc[1:].copy()
        if header != [escape_formula(name) for name in [*schema.features, *schema.targets, "group"]]:
            raise ValueError("unexpected columns")
        for column, levels in levels_by_column.items():
            codes = {escape_formula(level): code for code, level in enumerate(levels)}
            cells[column] = [codes[cell] if cell else np.nan for cell in cells[column]]
        values = np.where(cells == "", np.nan, cells).astype(float)
        x, y, groups = values[:, :input_count], values[:, input_count:-1], values[:, -1]
        if np.isnan(y).all(axis=1).any() or np.isnan(groups).any():
            raise ValueError("a row has no target or no group")
    except ValueError, KeyError:
        raise InputError(f"{path} {_MODIFIED_MESSAGE}") from None
    return Dataset(schema, x, y, np.arange(len(x)), groups.astype(int))


def compute_rows_checksum(rows: Dataset) -> str:
    """Return the SHA-256 of the values, which does not depend on a file's line endings."""
    values = np.column_stack([rows.x, rows.y, rows.groups])
    return hashlib.sha256(np.nan_to_num(values, nan=np.inf).astype("<f8").tobytes()).hexdigest()


def read_training_rows(run_directory: Path, model: Model) -> Dataset | None:
    """Return the verified training rows of `model`, or None if `run_directory` lacks them."""
    if embedded := model.embedded_rows:
        return Dataset(model.schema, embedded["x"], embedded["y"], np.arange(len(embedded["x"])), embedded["groups"])
    if not (path := run_directory / TRAINING_ROWS_FILE).is_file():
        return None
    rows = read_rows(path, model.schema)
    require(compute_rows_checksum(rows) == model.rows_checksum, f"{path} {_MODIFIED_MESSAGE}")
    return rows
