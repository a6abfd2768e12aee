"""Measure the coverage of the 90% intervals of `net` on synthetic tables: by fifth of an input, and for new blocks."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.common import SEED
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.evaluation.calibration import fit_model
from geonets.report.terminal import show_table
from geonets.runs.config import Config

SEED_COUNT = 10
_TRAINING_ROWS, _TEST_ROWS = 320, 5000  # the training rows of a table of 400
_TEST_BLOCKS = 500
NOISE_MODELS: dict[str, Callable[[pd.Series], pd.Series]] = {
    "b²/3": lambda b: b**2 / 3,
    "8/b^1.5": lambda b: 8 / b**1.5,
    "U-shaped": lambda b: 0.5 + 1.5 * (b - 3) ** 2,
    "step": lambda b: 1 + 5 * (b > 4),
}


def compute_covered_mask(table: pd.DataFrame, training_row_count: int, seed: int) -> pd.Series:
    """Train on the first rows of `table`, and return whether each later row's `y` is inside its interval."""
    dataset = make_dataset(wrap_frame(table[:training_row_count]), DataSettings(target=["y"]))
    model = fit_model(Config().build_recipe("net"), dataset, np.arange(len(dataset.x)), seed).model
    predicted = model.predict(table[training_row_count:])
    return predicted.y.between(predicted.y_low, predicted.y_high).reset_index(drop=True)


def measure_fifths(compute_std: Callable[[pd.Series], pd.Series], seed: int) -> pd.Series:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 5, (_TRAINING_ROWS + _TEST_ROWS, 3)), columns=["a", "b", "c"])
    table["y"] = 50 + 5 * table.a + compute_std(table.b) * rng.normal(size=len(table))
    fifths = pd.qcut(table.b[_TRAINING_ROWS:], 5, labels=False).to_numpy()
    return compute_covered_mask(table, _TRAINING_ROWS, seed).groupby(fifths).mean()


def measure_new_blocks(block_count: int, block_size: int, seed: int) -> float:
    """The target is noise that is almost constant within a block, and no column names the blocks."""
    rng, total_count = np.random.default_rng(seed), block_count + _TEST_BLOCKS
    blocks = np.arange(total_count).repeat(block_size)
    table = pd.DataFrame(rng.uniform(10, 90, (total_count, 3)).round(1)[blocks], columns=["su", "ocr", "pi"])
    table["length"] = rng.uniform(5, 30, len(table))
    table["y"] = 100 + rng.normal(0, 15, total_count)[blocks] + rng.normal(0, 2, len(table))
    return float(compute_covered_mask(table, block_count * block_size, seed).mean())


if __name__ == "__main__":
    seeds, rows = range(SEED, SEED + SEED_COUNT), []
    for name, compute_std in NOISE_MODELS.items():
        coverages = pd.DataFrame([measure_fifths(compute_std, seed) for seed in seeds])
        lowest = coverages.min(axis=1)
        summary = {"overall": coverages.mean().mean(), "lowest mean of a fifth": coverages.mean().min()}
        rows.append({"noise": name, **summary, "lowest in a run": lowest.min(), "runs ≥ 0.85": (lowest >= 0.85).sum()})
    show_table(pd.DataFrame(rows))
    shapes = [(10, 16), (20, 8), (40, 3)]
    by_shape = {str(shape): [measure_new_blocks(*shape, seed) for seed in seeds] for shape in shapes}
    show_table(pd.DataFrame(by_shape).agg(["mean", "std", "min"]).T.reset_index(names="blocks, rows in each"))
