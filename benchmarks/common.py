"""Constants and utility functions shared by the benchmarks."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.dataset_loading import load_dataset
from geonets.data.tables.splits import Split, split_holdout
from geonets.runs.config import Config, load_config

SEED = 2027  # recipes were selected on seeds 100 to 130; reported results use this seed and the following ones
REAL_TABLES = ("pile_capacity", "pile_load_tests", "pile_sand", "liquefaction", "liquefaction_field")


def measure_seconds(function: Callable[[], Any], repeat_count: int = 3) -> float:
    """Return the minimum wall time of `repeat_count` calls to `function`."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start)
    return min(durations)


def load_experiment(name: str, *overrides: str) -> tuple[Config, Dataset]:
    config = load_config([f"experiment={name}", *overrides])
    return config, load_dataset(config.data)


def make_holdout_splits(config: Config, dataset: Dataset, split_count: int, seed: int = SEED) -> list[Split]:
    """Return the splits that `geonets train` makes with `split_count` consecutive seeds, starting at `seed`."""
    return [
        replace(split_holdout(dataset.groups, dataset.classes, config.data.test_fraction, seed + repeat), repeat=repeat)
        for repeat in range(split_count)
    ]


def make_synthetic_table(row_count: int, input_count: int) -> pd.DataFrame:
    """Return uniform random inputs, and a target `y` that is a noisy nonlinear function of the first four."""
    rng = np.random.default_rng(SEED)
    x = rng.uniform(0.5, 3, (row_count, input_count))
    y = x[:, 0] * np.sqrt(x[:, 1]) + np.sin(2 * x[:, 2]) * x[:, 3] + 4 + rng.normal(0, 0.2, row_count)
    return pd.DataFrame(x, columns=[f"x{index}" for index in range(input_count)]).assign(y=y).round(4)
