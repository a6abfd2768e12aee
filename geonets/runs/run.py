"""What `geonets.train` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure

from geonets.evaluation.scoring import Scores
from geonets.evaluation.verdict import Verdict
from geonets.report.model_page import ModelReport
from geonets.report.page import Page
from geonets.report.scores import build_score_table
from geonets.report.verdict_table import build_verdict_table, format_verdict_title
from geonets.runs.saved_run import SavedRun


@dataclass(repr=False)
class Run(SavedRun):
    verdict: Verdict
    metrics: Scores  # as in metrics.json
    predictions: pd.DataFrame  # as in predictions.csv
    history: pd.DataFrame | None  # a network's losses after each epoch
    findings: list[str]  # the results of the generalisation tests, as sentences
    report: ModelReport = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<geonets run of {self.model.recipe['name']} in {self.folder}>\n{self.verdict.sentence}"

    def _repr_html_(self) -> str:
        summary = Page(f"{self.model.recipe['name']} of {', '.join(self.model.schema.targets)}", self.model.card, "")
        summary.add_text(self.verdict.sentence, format_verdict_title(self.verdict))
        summary.add_table(build_verdict_table(self.verdict, self.model.recipe["name"]))
        summary.add_text(*self.findings, f"Saved in {self.folder}")
        return summary.render_fragment()

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each split and target, and a column for each score."""
        return build_score_table(self.metrics).set_index(["split", "target"])

    @cached_property
    def page(self) -> Page:
        return self.report.build_page()

    @property
    def figures(self) -> dict[str, Figure]:
        """The report's Matplotlib figures by name, with `report=False` too."""
        return self.page.figures
