"""The schema of a paper's YAML file: the experiments to run, the published values and the claims."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Row:
    """One row of a published table: a model or, in a table that describes the data, a data column."""

    label: str
    model: str | None = None  # by default the paper's
    settings: dict[str, Any] = field(default_factory=dict)
    trials: int = 0  # search this many settings inside each split
    values: list[Any] = field(default_factory=list)  # of a sweep over the setting that `label` names
    printed: list[float | None] = field(default_factory=list)  # in the order of the item's quantities


NET = Row("net", model="net")


@dataclass
class Item:
    """One of the paper's tables or figures. An item with no `quantities` has only figures."""

    name: str
    about: str = ""
    kind: str = "scores"  # see quantities.py
    quantities: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    figures: list[str] = field(default_factory=list)  # see figures.py
    experiment: str | None = None  # by default the paper's
    overrides: list[str] = field(default_factory=list)
    repeats: int = 1  # random splits, or repeats of `folds`
    folds: int | None = None
    unseen: str | None = None  # a bundled table that the models are also scored on
    records: str | None = None  # the record set for `unseen`, or for the figure `oscillators`
    inputs: list[str] = field(default_factory=list)  # along the axes of a figure
    shade: str | None = None  # the input that colours a scatter plot
    cases: list[dict[str, float]] = field(default_factory=list)  # the panels of the figure `oscillators`

    @property
    def rows_and_net(self) -> list[Row]:
        """The rows, with the default `net` appended for comparison if it is absent."""
        return self.rows if any(row.model == NET.model for row in self.rows) else [*self.rows, NET]


@dataclass
class Claim:
    """A statement in the paper, and the cells of one item that test it."""

    says: str
    item: str
    test: str  # see claims.py
    rows: list[str] = field(default_factory=list)  # their labels; by default all
    quantities: list[str] = field(default_factory=list)  # by default all
    within: float | None = None  # for `matches`: an absolute tolerance around the mean, instead of the range
    needs_their_data: bool = False


@dataclass
class Paper:
    title: str
    data: str  # same, regenerated or stand-in
    experiment: str
    items: list[Item]
    claims: list[Claim] = field(default_factory=list)
    model: str = "paper_net"
    overrides: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
