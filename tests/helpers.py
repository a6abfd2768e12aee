import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from geonets.data.tables.data_settings import DataSettings
from geonets.data.tables.dataset_loading import make_dataset
from geonets.data.tables.reading import wrap_frame
from geonets.evaluation.calibration import fit_model
from geonets.models.recipe import Recipe

QUICK = ["model.steps=30", "report=false"]
PILES = ["data.path=piles.csv", "data.target=Qu"]


def skip_or_fail(reason):
    pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)


def make_wall_table(rows=120, seed=0):
    """Return synthetic walls with three failure modes, assigned by a noisy linear rule."""
    generator = np.random.default_rng(seed)
    span, axial = generator.uniform(0.5, 5, rows).round(2), generator.uniform(0, 0.5, rows).round(3)
    score = span - 3 * axial + generator.normal(0, 0.3, rows)
    mode = np.select([score < 1.2, score < 2.6], ["shear", "flexure-shear"], "flexure")
    return pd.DataFrame({"span": span, "axial": axial, "noise": generator.normal(size=rows).round(2), "mode": mode})


def make_pile_table(rows=60, seed=0):
    """Return synthetic piles whose capacity is a power law with 5% scatter."""
    generator = np.random.default_rng(seed)
    length, strength = generator.uniform(5, 40, rows).round(1), generator.uniform(15, 150, rows).round(1)
    soil = generator.choice(["clay", "silt"], rows)
    capacity = length * strength**0.6 * np.where(soil == "clay", 1, 1.5) * generator.lognormal(0, 0.05, rows)
    columns = {"id": np.arange(1, rows + 1), "length (m)": length, "su_kpa": strength, "soil": soil}
    return pd.DataFrame(columns | {"Qu": capacity.round(1)})


def train_test_model(frame, estimator="linear", **settings):
    """Return a model of the column `y`, trained on all rows of `frame`."""
    dataset = make_dataset(wrap_frame(frame), DataSettings(target=["y"]))
    return fit_model(Recipe(estimator, estimator, settings), dataset, np.arange(len(frame)), 0).model


def find_executable(name):
    return shutil.which(name) or skip_or_fail(f"{name} is not installed")


def read_metrics(run_directory):
    return json.loads(Path(run_directory, "metrics.json").read_text(encoding="utf-8"))


def start_cli_process(*arguments):
    command = [sys.executable, "-m", "geonets", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
