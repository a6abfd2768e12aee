"""The Python interface, which the commands also call.

`train`, `compare` and `tune` take every setting as a keyword, as in `train(data=frame, target="Qu", dropout=0.1)`.
`data` is a DataFrame, a file's path or the name of a shipped table. They also take command-line arguments, as in
`train("experiment=drift", "model.dropout=0.1")`.
Each imports its module when it is called, so that `load` does not wait for scikit-learn, Matplotlib and Optuna.
"""

from __future__ import annotations  # notebooks inspect these signatures, which would evaluate the lazy imports

from pathlib import Path
from typing import TYPE_CHECKING, Any

from geonets.models.model import Model
from geonets.runs.saved_run import SavedRun

if TYPE_CHECKING:
    import pandas as pd

    from geonets.runs.comparing import Comparison
    from geonets.runs.explaining import Explanation
    from geonets.runs.optimizing import Optimum
    from geonets.runs.run import Run
    from geonets.runs.tuning.study import TunedRun


def train(*arguments: str, **settings: Any) -> Run:
    """Train one model, score it on held-out rows, and save it as a run."""
    from geonets.runs.training import run_training

    return run_training(arguments, settings)


def compare(*arguments: str, **settings: Any) -> Comparison:
    """Cross-validate several models on the same folds, and rank them."""
    from geonets.runs.comparing import run_comparison

    return run_comparison(arguments, settings)


def tune(*arguments: str, **settings: Any) -> TunedRun:
    """Search a model's settings with Optuna, then train the best trial's recipe as a run."""
    from geonets.runs.tuning.study import run_study

    return run_study(arguments, settings)


def load(run: str | Path, *, trust_code: bool = False) -> Model:
    """Return the model of a run.

    Args:
        run: the run's directory, or an experiment's name for its newest finished run.
        trust_code: allow the import of a custom network class. Importing a module runs its code.
    """
    return SavedRun.open(run, trust_code).model


def explain(
    run: str | Path, rows: pd.DataFrame | None = None, *, trust_code: bool = False, **settings: Any
) -> Explanation:
    """Load a run as `load` does, and call its `explain`."""
    return SavedRun.open(run, trust_code).explain(rows, **settings)


def optimize(run: str | Path, goal: str | float = "max", *, trust_code: bool = False, **settings: Any) -> Optimum:
    """Load a run as `load` does, and call its `optimize`."""
    return SavedRun.open(run, trust_code).optimize(goal, **settings)


def export(run: str | Path, output: str | Path, *, trust_code: bool = False, **settings: Any) -> Path:
    """Load a run as `load` does, and call its `export`."""
    return SavedRun.open(run, trust_code).export(output, **settings)
