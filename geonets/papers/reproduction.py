"""Run one paper's items and write its report, which starts with the outcome of each claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geonets.errors import require, require_choice
from geonets.logs import logger
from geonets.papers import claims
from geonets.papers.claims import Cell
from geonets.papers.figures import FIGURES
from geonets.papers.fitting import Splits
from geonets.papers.plan import NET, Paper
from geonets.papers.quantities import KINDS, KINDS_WITH_NET
from geonets.report.formatting import format_name, format_rounded, format_with_std
from geonets.report.page import Page

USER_DATA = "the user's"
_DATA_DESCRIPTIONS = {
    "same": "The data are the paper's own.",
    "regenerated": "The paper's data are not public, so its claims are tested on tables that were simulated here.",
    "stand-in": "The paper's data are not public. The table here is synthetic, and only demonstrates the procedure.",
    USER_DATA: "The table is yours, and the printed figures are for the paper's.",
}


@dataclass
class Reproduction:
    title: str
    data: str
    results: pd.DataFrame  # one row per published value
    claims: pd.DataFrame


def reproduce_paper(
    paper: Paper, arguments: Sequence[str], max_repeats: int | None, command: str, output_directory: Path
) -> Reproduction:
    """Run `paper` and write its report to `output_directory`. `arguments` are the user's `data.` and seed overrides."""
    require(any(item.quantities for item in paper.items), f"{paper.title} has no item with quantities.")
    for claim in paper.claims:
        require_choice("item of a claim:", claim.item, [item.name for item in paper.items if item.quantities])
    has_user_data = any(argument.startswith("data.path=") for argument in arguments)
    data = USER_DATA if has_user_data else paper.data
    cache: dict[str, Any] = {}
    splits, cells, tables = {}, {}, {}
    for item in paper.items:
        if has_user_data and item.experiment:  # the user's table replaces only the paper's main table
            continue
        logger.info("%s: %s", paper.title, item.name)
        require_choice("kind", item.kind, KINDS)
        repeats = min(item.repeats, max_repeats or item.repeats)
        splits[item.name] = item_splits = Splits(paper, item, arguments, repeats, cache)
        if item.quantities:
            cells[item.name] = _compute_cells(item_splits)
            tables[item.name] = _build_results(item_splits, cells[item.name])
    outcomes = _evaluate_claims(paper, data, cells)

    page = Page(paper.title, next(iter(splits.values())).data.card, command)
    page.add_heading("What held and what did not")
    counts = outcomes.outcome.value_counts(sort=False)
    page.add_lead(f"Of {len(outcomes)} claims: {', '.join(f'{count} {name}' for name, count in counts.items())}.")
    page.add_table(outcomes.rename(columns=str.capitalize))
    page.add_text(_DATA_DESCRIPTIONS[data], *([] if has_user_data else paper.notes))
    page.add_text(
        "Every model is fitted on training rows alone, and ± is the standard deviation over the splits. A claim that "
        "one model is best holds if it is so on average and on 90% of the splits. It fails if it is so neither on "
        "average nor on most splits. Otherwise it is not settled."
    )
    for name, item_splits in splits.items():
        _add_item(page, item_splits, tables.get(name))
    page.write(output_directory)
    results = pd.concat(tables, names=["item"]).reset_index(level=0)
    return Reproduction(paper.title, _DATA_DESCRIPTIONS[data], results.assign(data=data), outcomes)


def _compute_cells(splits: Splits) -> list[Cell]:
    item, cells = splits.item, []
    for row in item.rows:
        reproduced = KINDS[item.kind](splits, row)
        quantities = list(reproduced) if item.kind == "sweep" else item.quantities
        printed = dict(zip(quantities, row.printed, strict=False))
        cells += [
            Cell(row.label, name, printed.get(name), reproduced[name].to_numpy())
            for name in quantities
            if name in reproduced
        ]
    return cells


def _build_results(splits: Splits, cells: list[Cell]) -> pd.DataFrame:
    """Return the item's rows of results.csv."""
    item = splits.item
    net = KINDS[item.kind](splits, NET) if item.kind in KINDS_WITH_NET and NET in item.rows_and_net else pd.DataFrame()
    table = pd.DataFrame(cells).astype({"printed": float})
    reproduced = pd.DataFrame(table.pop("ours").tolist()).round(12)  # an exact fit still has round-off
    return table.assign(
        ours=reproduced.mean(axis=1),
        ours_std=reproduced.std(axis=1),
        ours_low=reproduced.min(axis=1),
        ours_high=reproduced.max(axis=1),
        net=table.quantity.map(net.mean()).astype(float),
        net_std=table.quantity.map(net.std()).astype(float),
    )


def _evaluate_claims(paper: Paper, data: str, cells: dict[str, list[Cell]]) -> pd.DataFrame:
    records = []
    for claim in paper.claims:
        if data == "stand-in" or (claim.needs_their_data and data == "regenerated"):
            records.append((claim.says, claims.UNTESTED, "It needs the paper's own data.", claim.item))
        elif claim.item in cells:
            records.append((claim.says, *claims.evaluate_claim(claim, cells[claim.item]), claim.item))
    order = [claims.HELD, claims.FAILED, claims.UNSETTLED, claims.UNTESTED]
    records.sort(key=lambda record: order.index(record[1]))
    return pd.DataFrame(records, columns=["claim", "outcome", "evidence", "item"])


def _add_item(page: Page, splits: Splits, table: pd.DataFrame | None) -> None:
    item, data = splits.item, splits.data
    page.add_heading(item.name)
    split_note = f" {len(splits.folds)} splits." if len(splits.folds) > 1 else ""
    page.add_text(f"{item.about} Data: {data.source} ({data.card.origin}).{split_note}")
    if table is not None:
        page.add_table(_format_results(table, has_scores=item.kind in ("scores", "unseen")))
    for name in item.figures:
        require_choice("figure", name, FIGURES)
        FIGURES[name](page, splits)


def _format_results(table: pd.DataFrame, has_scores: bool) -> pd.DataFrame:
    ranges = zip(table.ours_low, table.ours_high, table.ours_std, strict=True)
    columns = {
        "Row": table.row,
        "Quantity": table.quantity.map(_format_score_name) if has_scores else table.quantity,
        "Printed": table.printed,
        "Here": list(map(format_with_std, table.ours, table.ours_std, strict=True))
        if table.ours_std.notna().any()
        else table.ours,
        "Range": [
            f"{format_rounded(low, std)} to {format_rounded(high, std)}" if std > 0 else "" for low, high, std in ranges
        ],
        "Our net": list(map(format_with_std, table.net, table.net_std, strict=True)),
    }
    return pd.DataFrame(columns).replace("", np.nan).dropna(axis=1, how="all")


def _format_score_name(quantity: str) -> str:
    """Format `test mape` as "Mean relative error, test"."""
    subset, _, score = quantity.partition(" ")
    return f"{format_name(score)}, {format_name(subset).lower()}"
