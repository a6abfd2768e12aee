"""One self-contained HTML page, built a block at a time."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, Template
from matplotlib.figure import Figure

from geonets.data.tables.cards import Card
from geonets.data.tables.writing import FIGURE_FORMATS
from geonets.paths import write_text
from geonets.report.canvas import save_figure
from geonets.report.terminal import format_number

_NUMBER = re.compile(r"[-+\d.,e ±]*")
_PIXELS_PER_INCH = 135  # figures are sized for print, and a screen shows them larger


@dataclass
class Page:
    title: str
    card: Card | None
    command: str
    blocks: list[tuple[str, Any]] = field(default_factory=list)
    figures: dict[str, Figure] = field(default_factory=dict)

    def add_heading(self, text: str) -> None:
        self.blocks.append(("heading", text))

    def add_lead(self, text: str) -> None:
        self.blocks.append(("lead", text))

    def add_text(self, *paragraphs: str) -> None:
        self.blocks += [("text", paragraph) for paragraph in paragraphs if paragraph]

    def add_lines(self, lines: list[str]) -> None:
        self.blocks.append(("lines", "\n".join(lines)))

    def add_table(self, frame: pd.DataFrame) -> None:
        texts = [list(map(format_number, row)) for row in frame.itertuples(index=False)]
        is_number = [all(_NUMBER.fullmatch(row[index]) for row in texts) for index in range(frame.shape[1])]
        header, *rows = (list(zip(cells, is_number, strict=True)) for cells in [frame.columns, *texts])
        self.blocks.append(("table", (header, rows)))

    def add_figure(self, name: str, figure: Figure, caption: str = "") -> None:
        """Append `figure`. `write` also saves it as figures/`name` in each of `FIGURE_FORMATS`."""
        stem = re.sub(r"[^\w-]+", "_", name)[:80].strip("_").lower()
        if stem in self.figures:
            stem += f"_{len(self.figures)}"
        self.figures[stem] = figure
        self.blocks.append(("figure", (stem, caption or name)))

    def render_fragment(self) -> str:
        """Return the text and tables as an HTML fragment for Jupyter."""
        return _load_template("blocks.html").render(page=self, title_tag="h4")

    def write(self, output_directory: Path) -> None:
        images = {}
        for name, figure in self.figures.items():
            for suffix in FIGURE_FORMATS:
                save_figure(figure, output_directory / "figures" / f"{name}.{suffix}")
            images[name] = base64.b64encode((output_directory / "figures" / f"{name}.svg").read_bytes()).decode()
        widths = {name: round(_PIXELS_PER_INCH * figure.get_figwidth()) for name, figure in self.figures.items()}
        html = _load_template("page.html").render(page=self, images=images, widths=widths, title_tag="h1")
        write_text(output_directory / "report.html", html)


def _load_template(name: str) -> Template:
    return Environment(loader=PackageLoader("geonets.report", "."), autoescape=True).get_template(name)
