"""Load a directory of tidy tables, and make the cross-validation splits that all models use.

A tidy table is a CSV file with input columns, a target `y` and, if rows share a source, a column `group`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.loaders import load_fordy
from geonets.data.tables.schema import Schema
from geonets.paths import TABLES

MIN_GROUP_COUNT = 20  # with fewer groups, `group` is ignored and rows with identical inputs form a group
_GAJAN_INPUTS = ["contact_ratio", "slenderness", "rocking_coefficient", "a_max_g", "arias_m_s"]


def build_dataset(table: pd.DataFrame) -> Dataset:
    """Return `table` with one-hot encoded text inputs. A text or binary `y` is parsed as class labels."""
    inputs = pd.get_dummies(table.drop(columns=["y", "group"], errors="ignore")).astype(float)
    has_groups = "group" in table and table.group.nunique() >= MIN_GROUP_COUNT
    group_keys = table.group if has_groups else pd.util.hash_pandas_object(inputs, index=False)
    groups = pd.factorize(group_keys)[0]
    schema, y = Schema(list(inputs), ["y"]), table.y.to_numpy()
    if not pd.api.types.is_numeric_dtype(table.y) or table.y.nunique() == 2:
        y, labels = pd.factorize(table.y, sort=True)
        schema.classification = True
        schema.labels = list(map(str, labels)) if len(labels) > 2 else []
    return Dataset(schema, inputs.to_numpy(), y[:, None].astype(float), np.arange(len(y)), groups)


def load_datasets(directory: Path) -> dict[str, Dataset]:
    return {path.stem: build_dataset(pd.read_csv(path)) for path in sorted(directory.glob("*.csv"))}


def load_fordy_rotations() -> Dataset:
    events = load_fordy(TABLES / "fordy.csv").dropna(subset="peak_rotation_rad")
    return build_dataset(events[_GAJAN_INPUTS].assign(y=events.peak_rotation_rad))


def make_grouped_splits(dataset: Dataset, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training and test indices of five folds."""
    return list(GroupKFold(5, shuffle=True, random_state=seed).split(dataset.x, groups=dataset.groups))
