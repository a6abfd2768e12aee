"""Run `geonets reproduce` with `SEED`, and print its elapsed time and the results that docs/papers.md reports."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.common import SEED, measure_seconds
from geonets.cli import main
from geonets.report.terminal import show_table

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = ["reproduce", f"seed={SEED}", f"out={output_directory}"]
        elapsed_s = measure_seconds(lambda: main(arguments), repeat_count=1)
        results = pd.read_csv(Path(output_directory, "results.csv"))
    is_reported = results.quantity.str.match(r"test (r2|mape|risk)|unseen|drift_") & (results["item"] != "Table 9")
    show_table(results[is_reported].drop(columns="data"), f"All five papers took {elapsed_s / 60:.1f} minutes:")
