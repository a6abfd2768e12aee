"""The report of one trained model: verdict, explanations, detailed errors and training."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.engineering.units import Array
from geonets.evaluation.scoring import Scores
from geonets.evaluation.verdict import Verdict
from geonets.models.model import Model
from geonets.models.selection import compute_tree_importances
from geonets.models.tasks import get_task
from geonets.report import figures
from geonets.report.attribution_page import add_attributions, rank_inputs
from geonets.report.data_page import add_data
from geonets.report.formatting import format_headers, format_name
from geonets.report.page import Page
from geonets.report.responses import ResponseAxes, add_local_effects, plot_intensity_response
from geonets.report.scores import format_scores, group_pairs
from geonets.report.spectrum import add_period_sensitivity
from geonets.report.structure import add_structure
from geonets.report.verdict_table import build_verdict_table, format_verdict_title

_EXPLAINED_ROWS, _BACKGROUND_ROWS = 60, 20
_MAX_EXPLAINED_INPUTS = 40


@dataclass
class ModelReport:
    title: str
    command: str  # that repeats the run
    model: Model
    dataset: Dataset
    verdict: Verdict
    scores: Scores
    predictions: pd.DataFrame  # as in predictions.csv
    history: pd.DataFrame | None
    findings: Sequence[str]  # results of the generalization tests
    response_axes: ResponseAxes
    collapse: tuple[Array, Array] | None  # of the test analyses: whether each collapsed, and its predicted probability
    add_section: Callable[[Page], None] | None = None  # called before the section on the data

    def build_page(self) -> Page:
        page = Page(self.title, self.dataset.card, self.command)
        self.add_verdict(page)
        self.add_explanations(page)
        self.add_errors(page)
        self.add_training(page)
        if self.add_section:
            self.add_section(page)
        add_data(page, self.dataset)
        return page

    @property
    def is_test(self) -> np.ndarray:
        return (self.predictions.iloc[:, 1] == "test").to_numpy()

    @property
    def evaluation_split(self) -> str:
        """The split that the accuracy figures show."""
        return "test" if "test" in self.scores else "train"

    def get_pairs(self, target: str) -> figures.Pairs:
        """Return actual and predicted `target` values by split, with the test rows last so that they are on top."""
        return dict(sorted(group_pairs(self.predictions, 1, self.model.schema, target).items(), reverse=True))

    def add_verdict(self, page: Page) -> None:
        schema, verdict = self.model.schema, self.verdict
        page.add_heading("Verdict")
        page.add_lead(verdict.sentence)
        page.add_text(format_verdict_title(verdict))
        table = build_verdict_table(verdict, self.model.recipe["name"])
        table["metric"] = table.metric.map(format_name)
        page.add_table(format_headers(table.rename(columns={"metric": "score"})))
        self._add_main_figure(page)
        if "test" in self.scores:
            page.add_text(f"Scores on {self.is_test.sum():,} test rows, which were not used in fitting or tuning:")
            columns = {target: (target, values) for target, values in self.scores["test"].items()}
            page.add_table(format_scores(columns, verdict.fold_stds))
            page.add_text(get_task(schema).coverage_description)
        page.add_text(*self.findings)

    def _add_main_figure(self, page: Page) -> None:
        schema, names = self.model.schema, self.response_axes
        if schema.classification:
            pair = self.get_pairs(schema.targets[0])[self.evaluation_split]
            figures.add_confusion(page, schema, {f"{format_name(self.evaluation_split)} rows": pair})
            return
        if names.against and {names.against, names.by, names.over or names.by} <= set(schema.features):
            figure = plot_intensity_response(self.model, self.dataset, self.is_test, names)
            page.add_figure("response", figure, "Response against intensity, with the underlying analyses.")
        by_target = {target: self.get_pairs(target) for target in schema.targets}
        figure = figures.plot_predictions(by_target, schema.targets, self.dataset.card.origin)
        page.add_figure("predicted", figure, "Predicted against actual values. The dashed lines are ±20%.")

    def add_explanations(self, page: Page) -> None:
        model, schema, rows = self.model, self.model.schema, self.dataset.x[~self.is_test]
        page.add_heading("Model interpretation")
        if len(schema.features) > _MAX_EXPLAINED_INPUTS:
            page.add_text(f"With over {_MAX_EXPLAINED_INPUTS} inputs, attributions are slow. Run `geonets explain`.")
        else:
            from geonets.evaluation.attributions import compute_attributions, sample_rows  # Captum imports PyTorch

            background = sample_rows(rows, _BACKGROUND_ROWS, 1)
            attributions = compute_attributions(model, sample_rows(rows, _EXPLAINED_ROWS), background, tolerance=1)
            training_rows = self.dataset.take(np.flatnonzero(~self.is_test))
            add_local_effects(page, model, training_rows, rank_inputs(schema, attributions))
            add_attributions(page, schema, attributions, waterfall_row=None)
        add_period_sensitivity(page, model, rows)
        add_structure(page, model.recipe["name"], model.pipeline, rows)

    def add_errors(self, page: Page) -> None:
        schema, split = self.model.schema, self.evaluation_split
        page.add_heading("Errors in detail")
        page.add_text("Cross-validation is within the training rows. It calibrates the 90% conformal intervals.")
        for target in schema.targets:
            scores = {name: by_target[target] for name, by_target in self.scores.items() if target in by_target}
            columns = {format_name(name): (target, values) for name, values in scores.items()}
            page.add_table(format_scores(columns, self.verdict.fold_stds).rename(columns={"Score": target}))
        by_target = {target: self.get_pairs(target) for target in schema.targets}
        if schema.labels:
            caption = f"ROC, gains and calibration of each class against the rest, on the {split} rows."
            pairs = figures.build_one_vs_rest_pairs(schema, *by_target[schema.targets[0]][split])
            page.add_figure("classification", figures.plot_classification(pairs), caption)
        elif schema.classification:
            figure = figures.plot_classification(by_target[schema.targets[0]])
            page.add_figure("classification", figure, "ROC, gains and calibration.")
        else:
            figure = figures.plot_residuals(by_target, schema.targets, self.dataset.card.origin)
            page.add_figure("residuals", figure, "Residuals.")
            taylor = figures.plot_taylor(
                {"": {name: pairs[split] for name, pairs in by_target.items() if split in pairs}}
            )
            page.add_figure("taylor", taylor, f"Taylor diagram of the {split} rows. {figures.TAYLOR_CAPTION}")
        if self.collapse and 0 < self.collapse[0].mean() < 1:
            caption = "ROC, gains and calibration of the probability of collapse, on the test analyses."
            page.add_figure("collapse", figures.plot_classification({"test": self.collapse}), caption)

    def add_training(self, page: Page) -> None:
        model, pipeline = self.model, self.model.pipeline
        page.add_heading("How it was trained")
        row_counts = self.predictions.iloc[:, 1].value_counts()
        sizes = ", ".join(f"{count:,} {format_name(name).lower()}" for name, count in row_counts.items())
        page.add_text(f"{model.recipe['name']}, seed {model.seed}. Rows: {sizes}. {'; '.join(pipeline.notes)}")
        page.add_text(f"Inputs: {', '.join(pipeline.encoder.columns)}.")
        if model.recipe["preparation"]["select"]:
            rows = self.dataset.take(np.flatnonzero(~self.is_test))
            y = get_task(rows.schema).encode_targets(rows.y)
            importances = compute_tree_importances(rows.x, y, rows.schema.features, model.seed)
            page.add_table(format_headers(importances.reset_index()))
        if self.history is not None and len(self.history):
            caption = "Learning curves. Validation is on training rows that the member being scored did not train on."
            page.add_figure("learning_curves", figures.plot_learning_curves({"": self.history}), caption)
