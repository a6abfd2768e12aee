"""A run directory with its model, and what can be done with one."""

from __future__ import annotations  # notebooks inspect these signatures, which would evaluate the lazy imports

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

import geonets.applications.registry  # noqa: F401  # registers the stored types of the applications
from geonets.data.tables.dataset import Dataset
from geonets.errors import InputError
from geonets.logs import logger
from geonets.models.model import Model
from geonets.models.storage.model_directory import load_model
from geonets.runs.directories import find_run, read_init_directory
from geonets.runs.migrations.models import upgrade_model
from geonets.runs.rows import TRAINING_ROWS_FILE, read_training_rows

if TYPE_CHECKING:
    from geonets.runs.explaining import Explanation
    from geonets.runs.optimizing import Optimum


@dataclass(repr=False)
class SavedRun:
    """The methods import their modules when called, since Captum and Matplotlib are slow to import."""

    folder: Path
    model: Model
    trust_code: bool = field(default=True, kw_only=True)  # whether the classes that the run names may be imported

    @staticmethod
    def open(run: str | Path, trust_code: bool = False) -> SavedRun:
        """Load `run`: a directory, or an experiment's name for its newest finished run."""
        directory = find_run(run)
        model = load_model(directory / "model", trust_code)
        upgrade_model(model, directory)
        return SavedRun(directory, model, trust_code=trust_code)

    def predict(self, frame: pd.DataFrame, **settings: Any) -> pd.DataFrame:
        """See `Model.predict`."""
        return self.model.predict(frame, **settings)

    def explain(self, rows: pd.DataFrame | None = None, **settings: Any) -> Explanation:
        """Attribute the predictions for `rows` to their inputs. `settings` are those of `geonets explain`."""
        from geonets.runs.explaining import explain_frame

        return explain_frame(self, rows, settings)

    def optimize(self, goal: str | float = "max", **settings: Any) -> Optimum:
        """Find the inputs for "max", "min" or the prediction `goal`. `settings` are those of `geonets optimize`."""
        from geonets.runs.optimizing import optimize_with_keywords

        return optimize_with_keywords(self, settings | {"goal": goal})

    def export(self, output: str | Path, **settings: Any) -> Path:
        """Write the .xlsx, .tex or .onnx file `output`. `settings` are those of `geonets export`."""
        from geonets.runs.exporting import export_run

        logger.info("\n".join(export_run(self, settings | {"output": output})))
        return Path(output)

    def read_training_rows(self) -> Dataset | None:
        """Return the training rows, or None if only the model was shared."""
        return read_training_rows(self.folder, self.model)

    def require_training_rows(self, purpose: str) -> Dataset:
        """Return the training rows. `purpose` completes "which …" in the error if they are missing."""
        if (rows := self.read_training_rows()) is None:
            raise InputError(
                f"{self.folder} has no {TRAINING_ROWS_FILE}, which {purpose}. Put the run's own copy beside its model."
            )
        return rows

    def open_pretrained_run(self) -> SavedRun | None:
        """Return the run that this one was fine-tuned from, if it has one that still exists."""
        directory = read_init_directory(self.folder)
        if directory is None or not (directory / "model").is_dir() or directory == self.folder.resolve():
            return None
        return SavedRun.open(directory, self.trust_code)
