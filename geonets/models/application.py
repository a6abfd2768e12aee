"""The hooks through which an application adapts a model's inputs and adds to its outputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd

from geonets.data.tables.table import Table
from geonets.engineering.arrays import Values
from geonets.engineering.units import Array
from geonets.models.pipeline import Pipeline
from geonets.models.tasks import Columns
from geonets.training.options import FitOptions

if TYPE_CHECKING:
    from geonets.data.tables.dataset import Dataset
    from geonets.models.model import Model
    from geonets.models.recipe import Recipe


@dataclass
class FitContext:
    """The training run that an application may join."""

    recipe: Recipe
    dataset: Dataset
    train: np.ndarray  # indices of the training rows
    seed: int
    options: FitOptions
    get_recipe: Callable[[str], Recipe]  # another model of the experiment, by name
    boring_logs: bool = False  # the setting of that name


class Application:
    """A subclass is a dataclass that declares its stored keys with `stored_as`. Each hook does nothing by default."""

    option_names: ClassVar[tuple[str, ...]] = ()  # the keywords that it adds to `Model.predict`
    usage: ClassVar[str] = ""  # printed after the list of inputs

    @classmethod
    def fit(cls, context: FitContext) -> Self | None:
        """Return the application for the model being trained, or None if it does not apply."""
        return None

    def adjust_predictions(self, inputs: Mapping[str, Values], predicted: Values) -> Values:
        """Return new predictions [rows, outputs]. `inputs` has a [rows, 1] array or tensor for each numeric input."""
        return predicted

    def adjust_columns(self, model: Model, x: Array, columns: Columns, violations: Columns) -> None:
        """Edit the result `columns` for inputs `x`, and the row mask of each message of `outside_range`, in place."""

    def read_inputs(self, model: Model, table: Table) -> Array | None:
        """Return the inputs [rows, features] to explain, if this application must compute them from `table`."""
        return None

    def predict_table(self, model: Model, table: Table, level: float, **options: Any) -> pd.DataFrame | None:
        """Return the whole result of `Model.predict`, if this application handles `table`."""
        return None

    def get_pipelines(self) -> list[Pipeline]:
        """Return the further pipelines that probe rows must verify."""
        return []
