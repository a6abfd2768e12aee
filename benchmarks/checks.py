"""Measure the time to read and validate a large table, and to read a plain-text record."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import make_synthetic_table, measure_seconds
from geonets.data.records import PlainFileSettings, read_motions
from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import read_table, wrap_frame

ROW_COUNT = 100_000
SAMPLE_COUNT = 8000
DATA_SETTINGS = DataSettings(target=["y"])
RECORD_SETTINGS = PlainFileSettings(dt=0.01, units="g")


def benchmark_table(directory: Path) -> None:
    sites = [f"S{index}" for index in np.arange(ROW_COUNT) // 20]
    frame = make_synthetic_table(ROW_COUNT, 18).assign(site=sites)
    path = directory / "table.csv"
    frame.to_csv(path, index=False)
    read_s = measure_seconds(lambda: read_table(path))
    print(f"Reading {ROW_COUNT:,} × {frame.shape[1]} cells of CSV: {read_s:.2f} s")
    table = read_table(path)
    text_validation_s = measure_seconds(lambda: make_dataset(replace(table), DATA_SETTINGS))
    print(f"Validating the table with text cells: {text_validation_s:.2f} s")
    numeric_validation_s = measure_seconds(lambda: make_dataset(wrap_frame(frame), DATA_SETTINGS))
    print(f"Validating the table with numeric cells: {numeric_validation_s:.2f} s")


def benchmark_record(directory: Path) -> None:
    path = directory / "record.txt"
    np.savetxt(path, np.random.default_rng(0).normal(0, 0.05, SAMPLE_COUNT), "%.6f")
    geonets_s = measure_seconds(lambda: read_motions(path, RECORD_SETTINGS), repeat_count=20)
    numpy_s = measure_seconds(lambda: np.loadtxt(path), repeat_count=20)
    print(
        f"Reading a record of {SAMPLE_COUNT:,} samples: {1000 * geonets_s:.1f} ms, "
        f"or {geonets_s / numpy_s:.1f} times as long as numpy.loadtxt"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        benchmark_table(Path(temporary_directory))
        benchmark_record(Path(temporary_directory))
