"""Terminal output. User text is never parsed as markup."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from geonets.models.model import Model


def format_number(value: Any) -> str:
    if isinstance(value, float):
        return "" if value != value else f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
    return "" if value is None else str(value)


def show_table(frame: pd.DataFrame, title: str = "") -> None:
    print(format_terminal_table(frame, title))


def format_terminal_table(frame: pd.DataFrame, title: str = "") -> str:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for name, column in frame.items():
        table.add_column(str(name), justify="right" if column.dtype.kind in "fiu" else "left", overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(format_number, row))
    console = Console(markup=False, highlight=False, emoji=False, force_jupyter=False)
    console.width = max(console.width, 60 if console.is_terminal else 220)
    with console.capture() as capture:
        console.print(table)
    return (f"\n{title}\n" if title else "\n") + capture.get().removesuffix("\n")


def show_model(run: Path, model: Model) -> None:
    """Print the model and the `run` that was resolved, and the verdict if it does not beat the mean baseline."""
    print(f"Model: {model.recipe['name']} of {', '.join(model.schema.targets)}, from {run}. {model.card.summary}")
    if model.card.holds_for:
        print(f"It holds for {model.card.holds_for}.")
    for warning in list_verdict_warnings(model):
        print(warning)


def list_verdict_warnings(model: Model) -> list[str]:
    """Return the verdict if `model` does not beat the mean baseline. Every result of such a model repeats it."""
    return [] if model.beats_mean_baseline else [model.verdict]


class ProgressBar:
    def __init__(self, progress: Progress, label: str, total: int | None) -> None:
        self._progress, self._task = progress, progress.add_task(label, total=total)

    def advance(self, steps: int = 1) -> None:
        self._progress.advance(self._task, steps)

    def update(self, **changes: Any) -> None:
        """Set `description`, `completed` or `total`."""
        self._progress.update(self._task, **changes)


@contextmanager
def show_progress(label: str, total: int | None = None, transient: bool = False) -> Iterator[ProgressBar]:
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    is_interactive = console.is_terminal or console.is_jupyter
    with Progress(*columns, console=console, transient=transient, disable=not is_interactive) as progress:
        yield ProgressBar(progress, label, total)
