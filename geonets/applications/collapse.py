"""A second network for the probability of collapse, for a table that counts the analyses without a response."""

import shutil
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from geonets.engineering.units import Array
from geonets.models.application import Application, FitContext
from geonets.models.model import Model
from geonets.models.pipeline import Pipeline
from geonets.models.tasks import Columns
from geonets.serialization import stored_as
from geonets.training.options import CHECKPOINT, FitOptions

if TYPE_CHECKING:
    from geonets.data.tables.dataset import Dataset

FLAGGED_PROBABILITY = 0.1  # the response is conditional on no collapse, so a row above this is flagged
_MIN_COLLAPSES = 20
_MIN_GROUPS = 3  # with a collapse, so that every member of the ensemble sees some
_REGRESSION_SETTINGS = ("loss", "log_target", "dispersion", "monotone_outputs")


@stored_as("collapse", pipeline="pipeline")
@dataclass
class Collapse(Application):
    pipeline: Pipeline[Any]  # of a network

    @classmethod
    def fit(cls, context: FitContext) -> Self | None:
        """Train a classifier on the groups that the response trains on, if they have enough collapses."""
        analyses, recipe = context.dataset.collapses, context.recipe
        if analyses is None:
            return None
        is_training = ~_mask_test_analyses(context.dataset, analyses, context.train)
        is_collapse = is_training & (analyses.classes == 1)
        if is_collapse.sum() < _MIN_COLLAPSES or len(np.unique(analyses.groups[is_collapse])) < _MIN_GROUPS:
            return None
        from geonets.models.fitting import fit_recipe  # scikit-learn is slow to import, and predicting does without it

        if not recipe.kind.is_network or recipe.init:
            recipe = context.get_recipe("net")
        settings = {key: value for key, value in recipe.settings.items() if key not in _REGRESSION_SETTINGS}
        # The user's loggers and callbacks belong to the main fit. This fit's curves go to a subdirectory.
        trainer = {key: value for key, value in context.options.trainer.items() if key in ("accelerator", "max_steps")}
        directory = context.options.output_directory and context.options.output_directory / "collapse"
        options = FitOptions(trainer, output_directory=directory)
        (fit,) = fit_recipe(
            replace(recipe, settings=settings), analyses, [np.flatnonzero(is_training)], context.seed, options
        )
        if directory:
            shutil.rmtree(directory / CHECKPOINT.parent, ignore_errors=True)
        return cls(fit.pipeline)

    def adjust_columns(self, model: Model, x: Array, columns: Columns, violations: Columns) -> None:
        columns["collapse_prob"] = self.pipeline.predict(x)[:, 0]
        violations[f"collapse_prob above {FLAGGED_PROBABILITY:g}"] = columns["collapse_prob"] > FLAGGED_PROBABILITY

    def get_pipelines(self) -> list[Pipeline]:
        return [self.pipeline]

    def predict_test_analyses(self, dataset: Dataset, train: np.ndarray) -> tuple[Array, Array] | None:
        """Return the outcome (1 for collapse) and predicted probability of each test analysis, if there is any."""
        analyses = dataset.collapses
        if analyses is None or not (is_test := _mask_test_analyses(dataset, analyses, train)).any():
            return None
        return analyses.y[is_test, 0], self.pipeline.predict(analyses.x[is_test])[:, 0]


def _mask_test_analyses(dataset: Dataset, analyses: Dataset, train: np.ndarray) -> np.ndarray:
    """Return which `analyses` share a group with a row of `dataset` outside `train`."""
    is_test_row = np.isin(analyses.rows, np.delete(dataset.rows, train))
    return np.isin(analyses.groups, analyses.groups[is_test_row])
