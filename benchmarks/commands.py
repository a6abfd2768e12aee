"""Measure the wall time and peak memory of CLI commands at several input sizes, and the time of the estimators."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import SEED, make_synthetic_table, measure_seconds
from geonets import ChaidClassifier, NeuralClassifier, NeuralRegressor
from geonets.report.terminal import show_table

type Measurement = tuple[str, float, float]  # label, wall time in s, peak memory in MB

DATA_ARGUMENTS = "data.target=y data.path="  # followed by a file name
STACK_COMMAND = f"train {DATA_ARGUMENTS}65.csv model=stack"
# These run three times, and the minimum time is reported.
REPEATED_COMMANDS = ("--help", "train experiment=drift", "predict run=drift row.period_s=1.2 row.intensity_g=0.6")
COMMANDS = [
    "--help",
    "train experiment=drift",
    *(
        f"train experiment={name}"
        for name in ("ductility", "drift_family", "drift_spectrum", "pile_capacity", "liquefaction", "rocking")
    ),
    "train experiment=liquefaction_field",
    "train experiment=pile_capacity model=paper_net out=paper",
    STACK_COMMAND,
    *(f"train {DATA_ARGUMENTS}{row_count}.csv out=run{row_count}" for row_count in (600, 6000, 100_000)),
    f"train {DATA_ARGUMENTS}2000.csv out=wide",
    "explain run=wide",
    "explain run=wide method=integrated_gradients",
    *(f"compare {DATA_ARGUMENTS}{row_count}.csv" for row_count in (600, 6000)),
    "compare experiment=liquefaction",
    "tune experiment=drift study.trials=20",
    "tune experiment=pile_capacity model=paper_net study.trials=10",
    f"tune {DATA_ARGUMENTS}6000.csv model=boosting study.trials=20",
    "predict run=drift row.period_s=1.2 row.intensity_g=0.6",
    "predict run=drift input=million.csv output=predicted.csv",
    "predict run=drift_spectrum input=frames.csv records=records30 dt=0.01 units=g",
    "predict run=liquefaction_field input=log.csv row.water_depth_m=1.5 row.magnitude=7.5 row.a_max_g=0.3",
    *(f"export run={run} output={run}.{suffix}" for run in ("run600", "run6000") for suffix in ("xlsx", "onnx")),
    "list",
    "explain run=pile_capacity",
    "explain run=liquefaction",
    *(f"optimize run=run{row_count}" for row_count in (600, 6000)),
    *(f"motions input=records{record_count} dt=0.01 units=g" for record_count in (30, 300)),
    "simulate experiment=ductility",
    "simulate experiment=drift_braced",
    "simulate experiment=rocking_large",
]
# A child process inherits its parent's `ru_maxrss`, so each command is started from this small process.
_LAUNCHER_SOURCE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
)


def measure_process(label: str, *python_arguments: str, repeat_count: int = 1) -> Measurement:
    """Run Python with `python_arguments` `repeat_count` times, and return the measurement of the fastest run."""
    command = [sys.executable, "-c", _LAUNCHER_SOURCE, sys.executable, *python_arguments]
    samples = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, text=True)
        assert not process.returncode, process.stderr
        samples.append((time.perf_counter() - start, float(process.stdout)))
    elapsed_s, peak_memory_mb = min(samples)
    print(label, f"{elapsed_s:.2f} s", file=sys.stderr)
    return label, elapsed_s, peak_memory_mb


def write_input_files() -> None:
    """Write the tables and records that `COMMANDS` read to the working directory."""
    rng = np.random.default_rng(SEED)
    for row_count, input_count in ((65, 4), (600, 10), (6000, 10), (100_000, 20), (2000, 499)):
        make_synthetic_table(row_count, input_count).to_csv(f"{row_count}.csv", index=False)
    drift_inputs = {"period_s": rng.uniform(0.9, 1.53, 10**6), "intensity_g": rng.uniform(0.05, 0.9, 10**6)}
    pd.DataFrame(drift_inputs).round(4).to_csv("million.csv", index=False)
    frames = {"storeys": 8, "height_m": 28, "period_s": np.linspace(1, 1.6, 10), "cy": 0.18, "braced": 0}
    pd.DataFrame(frames).to_csv("frames.csv", index=False)
    boring_log = {
        "depth_m": np.arange(1, 21),
        "spt_n": rng.integers(4, 30, 20),
        "fines_pct": 10,
        "unit_weight_kn_m3": 19,
    }
    pd.DataFrame(boring_log).to_csv("log.csv", index=False)
    for record_count in (30, 300):
        Path(f"records{record_count}").mkdir()
        for index in range(record_count):
            np.savetxt(f"records{record_count}/{index}.txt", rng.normal(0, 0.05, 8000), "%.6f")


def measure_under_cpu_load(command: str) -> Measurement:
    """Measure `command` while a busy loop runs on every core."""
    busy_loop = [sys.executable, "-c", "while True: pass"]
    load_processes = [subprocess.Popen(busy_loop) for _ in range(os.process_cpu_count())]
    try:
        return measure_process(f"{command}, with every core busy", "-m", "geonets", *shlex.split(command))
    finally:
        for process in load_processes:
            process.kill()


def benchmark_commands() -> list[Measurement]:
    rows = [
        measure_process(f"import {name}", "-c", f"import {name}", repeat_count=3) for name in ("torch", "lightning")
    ]
    for command in COMMANDS:
        repeat_count = 3 if command in REPEATED_COMMANDS else 1
        rows.append(measure_process(command, "-m", "geonets", *shlex.split(command), repeat_count=repeat_count))
    rows.append(measure_under_cpu_load(STACK_COMMAND))
    predictions = pd.read_csv("predicted.csv")
    pandas_io_s = measure_seconds(
        lambda: (pd.read_csv("million.csv"), predictions.to_csv("copy.csv", index=False)), repeat_count=1
    )
    rows.append(("pandas reading and writing 1,000,000 rows", pandas_io_s, np.nan))
    os.environ["NUMBA_CACHE_DIR"] = "empty cache"
    for name in ("ductility", "drift_braced"):
        rows.append(
            measure_process(f"empty JIT cache: simulate {name}", "-m", "geonets", "simulate", f"experiment={name}")
        )
    return rows


def benchmark_estimators() -> list[tuple[str, int, float, float]]:
    """Return the class name, row count, fit time and prediction time of each estimator on two table sizes."""
    rows = []
    for row_count, repeat_count in ((600, 2), (6000, 1)):
        table = make_synthetic_table(row_count, 10)
        x, y = table.drop(columns="y"), table.y
        labels = y > y.median()
        for estimator, target in ((NeuralRegressor(), y), (NeuralClassifier(), labels), (ChaidClassifier(), labels)):
            fit_s = measure_seconds(partial(estimator.fit, x, target), repeat_count)
            predict_s = measure_seconds(partial(estimator.predict, x))
            rows.append((type(estimator).__name__, row_count, fit_s, predict_s))
    return rows


if __name__ == "__main__":
    if "GEONETS_DATA" in os.environ:
        os.environ["GEONETS_DATA"] = os.path.realpath(os.environ["GEONETS_DATA"])
    with tempfile.TemporaryDirectory() as temporary_directory, chdir(temporary_directory):
        write_input_files()
        show_table(pd.DataFrame(benchmark_commands(), columns=["command", "time s", "peak memory MB"]))
    show_table(pd.DataFrame(benchmark_estimators(), columns=["estimator", "rows", "fit s", "predict s"]))
