"""The section of a page that describes the data."""

import numpy as np
import pandas as pd

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import split_unit
from geonets.report.data_figures import plot_correlations
from geonets.report.formatting import format_headers
from geonets.report.page import Page


def build_numeric_frame(dataset: Dataset) -> pd.DataFrame:
    schema = dataset.schema
    table = pd.DataFrame(np.hstack([dataset.x, dataset.y]), columns=[*schema.features, *schema.targets])
    return table.drop(columns=[*schema.categories, *(schema.targets if schema.labels else [])])


def add_data(page: Page, dataset: Dataset) -> None:
    page.add_heading("Data and assumptions")
    group_note = " Groups stay whole in every split." if dataset.has_groups else ""
    page.add_text(dataset.summary + group_note, dataset.card.credit, *dataset.check_messages, *dataset.card.notes)
    numeric_columns = build_numeric_frame(dataset)
    if numeric_columns.shape[1]:
        summary = numeric_columns.agg(["min", "mean", "max", "std"]).T.assign(missing=numeric_columns.isna().sum())
        summary.insert(0, "unit", [split_unit(name)[1] for name in summary.index])
        page.add_table(format_headers(summary.reset_index(names="column")))
    page.add_text(*(f"{name} is one of: {', '.join(levels)}." for name, levels in dataset.schema.categories.items()))
    if numeric_columns.shape[1] > 1:
        page.add_figure("correlations", plot_correlations(numeric_columns), "Pearson correlations.")
