"""What `geonets.load` returns: a pipeline with its intervals, its applicability domain and the origin of its data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from geonets.data.tables.cards import Card
from geonets.data.tables.columns import encode_known_categories
from geonets.data.tables.log_columns import require_no_layers
from geonets.data.tables.reading import wrap_frame
from geonets.data.tables.schema import Schema
from geonets.data.tables.table import Table
from geonets.engineering.arrays import Values, apply_in_chunks
from geonets.engineering.units import Array
from geonets.errors import require
from geonets.models.application import Application
from geonets.models.domain import ApplicabilityDomain
from geonets.models.intervals import LEVEL, ClassSets, Intervals
from geonets.models.pipeline import Pipeline
from geonets.models.tasks import Columns, Task, get_task
from geonets.serialization import stored_as

if TYPE_CHECKING:
    from geonets.models.neural.predictor import NetworkPredictor


@stored_as(
    "model",
    pipeline="pipeline",
    intervals="intervals",
    domain="domain",
    card="card",
    recipe="recipe",
    seed="seed",
    contains_training_rows="holds_training_rows",
    applications="applications",
    flag_above="flag_above",
    rows_checksum="rows_checksum",
    table_checksums="table_checksums",
    verdict="verdict",
    beats_mean_baseline="is_of_use",
    embedded_rows="training_rows",
)
@dataclass(repr=False)
class Model:
    pipeline: Pipeline
    intervals: Intervals | ClassSets
    domain: ApplicabilityDomain
    card: Card
    recipe: dict[str, Any]  # name, estimator, settings and preparation
    seed: int
    contains_training_rows: bool = False
    applications: list[Application] = field(default_factory=list)
    flag_above: dict[str, float] = field(default_factory=dict)  # by target, the prediction above which a row is flagged
    rows_checksum: str = ""  # of the run's training_rows.csv
    table_checksums: list[str] = field(default_factory=list)  # of its table, and of those it was fine-tuned from
    verdict: str = ""  # the result of cross-validation, as a sentence
    beats_mean_baseline: bool = True
    embedded_rows: dict[str, np.ndarray] | None = None  # `x`, `y` and `groups`, if the run has no file of them

    def __repr__(self) -> str:
        return f"<geonets model {self.recipe['name']} of {', '.join(self.schema.targets)}>"

    @property
    def schema(self) -> Schema:
        return self.pipeline.schema

    @property
    def task(self) -> Task:
        return get_task(self.schema)

    @property
    def is_network(self) -> bool:
        return self.pipeline.predictor.is_differentiable

    @property
    def network(self) -> NetworkPredictor:
        require(self.is_network, f"{self.recipe['name']} is not a network, so it has no members.")
        return cast("NetworkPredictor", self.pipeline.predictor)

    def find_application[A: Application](self, application_class: type[A]) -> A | None:
        return next((item for item in self.applications if isinstance(item, application_class)), None)

    def predict(self, frame: pd.DataFrame, level: float = LEVEL, **options: Any) -> pd.DataFrame:
        """Return the columns of `frame`, then `<target>_pred`, `_low`, `_high` and `outside_range`.

        Columns are matched by name, in any order or case, and converted from the units that their names state.
        `outside_range` is empty for a row inside the applicability domain, and otherwise names the inputs at fault.
        A two-class target adds `<target>_prob`. With more classes there is a `<target>_prob_<label>` for each, and
        `<target>_set` in place of the interval.

        Args:
            level: the fraction of rows that the intervals or sets should cover.
            options: further inputs. A model that reads the spectrum returns a row for each frame and spectrum, and
                takes `spectrum=` (a DataFrame of `period_s` and columns of 5% Sa in g) or `records=` (motions, as
                from `geonets.data.records.read_motions`; vertical and borehole ones are skipped).
        """
        options = {name: value for name, value in options.items() if value is not None}
        for name in options:
            is_accepted = any(name in application.option_names for application in self.applications)
            require(is_accepted, f"This model does not read {name}=. Give it the inputs that it was trained on.")
        return self.predict_table(wrap_frame(pd.DataFrame(frame)), level, **options)

    def predict_table(self, table: Table, level: float = LEVEL, **options: Any) -> pd.DataFrame:
        """Return the columns of `table`, then the results. `attrs["notes"]` says how the columns were parsed."""
        table = table.add_missing_codes(self.schema.missing_codes)
        for application in self.applications:
            if (result := application.predict_table(self, table, level, **options)) is not None:
                return result
        _, columns = self.predict_rows(table, level)
        return self.join_results(table, columns)

    def predict_rows(self, table: Table, level: float) -> tuple[Array, Columns]:
        """Return the inputs [rows, features] of a `table` with a case in each row, and their result columns."""
        require_no_layers(table, self.schema, self.card.row)
        x = self.schema.read_inputs(table)
        return x, self.predict_columns(x, self.schema.find_unseen_levels(table), level)

    def join_results(self, table: Table, columns: Columns) -> pd.DataFrame:
        """Return the cells of `table`, with its numeric inputs parsed, followed by the result `columns`."""
        cells = table.cells.copy()
        for name in set(self.schema.features) - set(self.schema.categories):
            if (column := self.schema.locate_column(table, name)) and cells[column].dtype.kind not in "fiu":
                cells[column] = table.get_numbers(column)
        return append_columns(cells, columns, self.schema.describe_conversions(table, self.schema.features))

    def predict_columns(self, x: Array, unseen_levels: Columns | None = None, level: float = LEVEL) -> Columns:
        """Return the result columns for inputs `x`. `unseen_levels` masks, by category, the rows with a new level."""
        schema, predicted, z = self.schema, self.predict_array(x), self.domain.scale_inputs(self.schema, x)
        centroids, dispersion = self.domain.find_nearest_centroid(z), self.pipeline.predict_dispersion(x)
        columns = self.task.compute_result_columns(self.intervals, predicted, level, x, centroids, dispersion)
        violations = self.domain.find_violations(schema, x, z, centroids)
        for name, is_unseen in (unseen_levels or {}).items():
            violations[f"{name} (missing)"] &= ~is_unseen
            violations[f"{name} (none of {', '.join(schema.categories[name])})"] = is_unseen
        for index, name in enumerate(schema.targets):
            if name in self.flag_above:
                violations[f"{name} above {self.flag_above[name]:g}"] = predicted[:, index] > self.flag_above[name]
        for application in self.applications:
            application.adjust_columns(self, x, columns, violations)
        columns["outside_range"] = np.full(len(x), "", dtype=object)
        for message, mask in violations.items():
            append_message(columns["outside_range"], message, mask)
        if self.card.holds_for:
            columns["holds_for"] = np.full(len(x), self.card.holds_for, dtype=object)
        return columns

    def predict_array(self, x: Array) -> Array:
        """Return [rows, outputs] for raw inputs in the schema's order: the targets, or class probabilities."""
        inputs = dict(zip(self.schema.features, x.T[:, :, None], strict=True))
        return self._adjust_predictions(inputs, self.pipeline.predict(x))

    def predict_tensor(self, blocks: Mapping[str, Values]) -> Values:
        """A differentiable `predict_array` for a network, from the encoder's blocks as tensors."""
        predicted = self.network.forward(self.pipeline.encoder.assemble(blocks))
        return self._adjust_predictions(blocks, self.pipeline.add_unseen_classes(predicted))

    def _adjust_predictions(self, inputs: Mapping[str, Values], predicted: Values) -> Values:
        for application in self.applications:
            predicted = application.adjust_predictions(inputs, predicted)
        return predicted

    def member_outputs(self, frame: pd.DataFrame) -> Array:
        """Return every output [rows, members, outputs] of a network's members, on the scale that it trained on."""
        network = self.network
        from geonets.models.neural.predictor import as_tensor  # PyTorch is slow to import, and baselines do without it

        def predict_chunk(chunk: Array) -> Array:
            return network.member_outputs(as_tensor(chunk)).transpose(0, 1).numpy()

        x = self.pipeline.encoder.apply(self.schema, self.read_inputs(wrap_frame(pd.DataFrame(frame))))
        return apply_in_chunks(predict_chunk, x, network.chunk_size)

    def read_inputs(self, table: Table) -> Array:
        """Return the inputs [rows, features] to explain. An unknown level is refused, since nothing would flag it."""
        table = table.add_missing_codes(self.schema.missing_codes)
        for application in self.applications:
            if (x := application.read_inputs(self, table)) is not None:
                return x
        require_no_layers(table, self.schema, self.card.row)
        for name, levels in self.schema.categories.items():
            if column := self.schema.locate_column(table, name):
                encode_known_categories(table, column, levels)
        return self.schema.read_inputs(table)


def append_columns(cells: pd.DataFrame, columns: Columns, notes: Sequence[str]) -> pd.DataFrame:
    """Return `cells` followed by `columns`. A column of `cells` with a result's name gets the suffix `_input`."""
    cells = cells.rename(columns={name: f"{name}_input" for name in columns if name in cells})
    frame = pd.concat([cells, pd.DataFrame(columns, index=cells.index)], axis=1)
    frame.attrs["notes"] = list(notes)
    return frame


def append_message(messages: np.ndarray, message: str, mask: np.ndarray) -> None:
    """Append `message` to the semicolon-separated `messages` of the rows in `mask`, in place."""
    messages[mask] = np.where(messages[mask] == "", message, messages[mask] + f"; {message}")
