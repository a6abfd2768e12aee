"""The settings under `data.`."""

from dataclasses import dataclass, field

from geonets.data.tables.reading import FileSettings


@dataclass
class DataSettings(FileSettings):
    table: str | None = None  # a built-in table's name; `data=NAME` is short for it
    path: str | None = None  # the path of your table
    target: list[str] = field(default_factory=list)  # the column or columns to predict
    task: str | None = None  # number or classes, for a target with few distinct integers
    positive: str | None = None  # the positive class, for one-vs-rest classification
    features: list[str] = field(default_factory=list)  # the inputs; by default the experiment's, or every usable column
    exclude: list[str] = field(default_factory=list)  # columns to exclude
    categories: list[str] = field(default_factory=list)  # columns to treat as categorical, whatever they contain
    accept: list[str] = field(default_factory=list)  # columns exempt from the outlier and leak checks
    # The columns that group rows for splitting; detected by default, and null disables grouping.
    group: list[str] | None = field(default_factory=list)
    infer_groups: bool = True  # also group rows with identical inputs, and blocks of rows that share several inputs
    columns: dict[str, str] = field(default_factory=dict)  # your header for each of an experiment's columns
    test_fraction: float = 0.2  # the fraction of the rows held out for the test
    offline_table: str | None = None  # a table to suggest when a download fails
