"""Evaluation of a paper's claims. A claim's `test` is one of these:

matches: each published value lies within our range over the splits, or `within` a distance of our mean.
reaches: our mean is at least as high as each published value.
lowest, highest: the first cell is the minimum or maximum, on average and on 90% of the splits.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from geonets.engineering.units import Array
from geonets.errors import require, require_choice
from geonets.papers.plan import Claim
from geonets.report.formatting import format_rounded

HELD, FAILED, UNSETTLED, UNTESTED = "held", "did not hold", "not settled", "cannot be tested"
_MIN_SPLITS = 5  # fewer splits do not give a reliable range
_MIN_WIN_FRACTION = 0.9


class Cell(NamedTuple):
    """One value of a published table, with the reproduced values."""

    row: str
    quantity: str
    printed: float | None
    ours: Array  # [splits]

    @property
    def mean(self) -> str:
        return format_rounded(self.ours.mean(), np.nan)


def evaluate_claim(claim: Claim, cells: Sequence[Cell]) -> tuple[str, str]:
    """Return the outcome of `claim` on the `cells` of its item, and the evidence as text."""
    require_choice("test of a claim", claim.test, ("matches", "reaches", "lowest", "highest"))
    selected = _select_cells(claim, {(cell.row, cell.quantity): cell for cell in cells})
    if claim.test in ("lowest", "highest"):
        return _evaluate_ranking(selected, sign=1 if claim.test == "highest" else -1)
    printed, n_splits = [cell for cell in selected if cell.printed is not None], len(selected[0].ours)
    agreement_count = sum(_check_agreement(claim, cell) for cell in printed)
    uses_range = claim.test == "matches" and claim.within is None
    failure_outcome = UNSETTLED if uses_range and n_splits < _MIN_SPLITS else FAILED
    outcome = HELD if agreement_count == len(printed) else failure_outcome
    if len(printed) == 1:
        (cell,) = printed
        low, high = (format_rounded(bound, abs(cell.ours.mean()) / 10) for bound in (cell.ours.min(), cell.ours.max()))
        split_range = f", from {low} to {high} over {n_splits} splits" if n_splits > 1 else " on one split"
        return outcome, f"{cell.mean} here{split_range}. Printed: {cell.printed:g}."
    if claim.test == "reaches":
        return outcome, f"We reach {agreement_count} of the {len(printed)} printed figures."
    criterion = "within our range over the splits" if uses_range else f"within {claim.within:g} of ours"
    return outcome, f"{agreement_count} of the {len(printed)} printed figures are {criterion}."


def _select_cells(claim: Claim, cells: Mapping[tuple[str, str], Cell]) -> list[Cell]:
    rows = claim.rows or list(dict.fromkeys(row for row, _ in cells))
    quantities = claim.quantities or list(dict.fromkeys(quantity for _, quantity in cells))
    selected = [cells[row, quantity] for row in rows for quantity in quantities if (row, quantity) in cells]
    require(selected, f'{claim.item} has none of the rows and quantities that "{claim.says}" names.')
    return selected


def _check_agreement(claim: Claim, cell: Cell) -> bool:
    assert cell.printed is not None
    if claim.test == "reaches":
        return bool(cell.ours.mean() >= cell.printed)
    if claim.within is not None:
        return bool(abs(cell.ours.mean() - cell.printed) <= claim.within)
    return bool(cell.ours.min() <= cell.printed <= cell.ours.max())


def _evaluate_ranking(cells: list[Cell], sign: int) -> tuple[str, str]:
    """Compare the first cell with the best of the others. `sign` is 1 for highest and -1 for lowest."""
    require(len(cells) > 1, "A claim of the lowest or the highest needs two or more rows or quantities.")
    first, competitor = cells[0], max(cells[1:], key=lambda cell: sign * cell.ours.mean())
    margin = sign * (first.ours - competitor.ours)
    win_count = np.count_nonzero(margin > 0)
    names = (first.row, competitor.row) if first.row != competitor.row else (first.quantity, competitor.quantity)
    means = f"{first.mean} for {names[0]}, and {competitor.mean} for {names[1]}"
    evidence = f"{means}. True on {win_count} of {len(margin)} splits."
    if margin.mean() <= 0 and win_count <= len(margin) / 2:
        return FAILED, evidence
    is_conclusive = margin.mean() > 0 and len(margin) >= _MIN_SPLITS and win_count >= _MIN_WIN_FRACTION * len(margin)
    return HELD if is_conclusive else UNSETTLED, evidence
