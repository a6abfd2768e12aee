"""The shared figure style, panel layout at journal column widths, and figure export."""

import io
import math
import warnings
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from geonets.paths import write_atomically

COLORS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#882255", "#999933", "#332288"]
MAX_PANELS = 12
SINGLE_COLUMN, DOUBLE_COLUMN = 90 / 25.4, 190 / 25.4  # inches
MAX_VECTOR_POINTS = 1500  # larger point sets are rasterized to limit the file size
_MIN_LOG_RATIO = 30  # of maximum to minimum, above which an axis is logarithmic
_LOG_TICKS = {15: (1, 2, 5), 100: (1, 3), math.inf: (1,)}  # ticks per decade, by the ratio of the axis limits
_UNDATED_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_STYLE = {
    "text.parse_math": False,  # a $ in a column's name is text
    "svg.fonttype": "none",
    "svg.hashsalt": "geonets",
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "axes.prop_cycle": cycler(color=COLORS),
    "legend.frameon": False,
    "legend.fontsize": 7,
}
matplotlib.rcParams.update(_STYLE)  # type: ignore[arg-type]


class NotebookFigure(Figure):
    """A figure that Jupyter displays without pyplot."""

    def _repr_svg_(self) -> str:
        return render_figure(self).decode()


def create_panels(
    count: int = 1, size: tuple[float, float] = (3.5, 3.1), columns: int = 3
) -> tuple[Figure, list[Axes]]:
    """Create `count` panels of about `size` inches, in a figure of single or double column width."""
    columns = min(2 if count == 4 and columns == 3 else columns, count)
    rows, requested_width = math.ceil(count / columns), size[0] * columns
    width = SINGLE_COLUMN if requested_width < (SINGLE_COLUMN + DOUBLE_COLUMN) / 2 else DOUBLE_COLUMN
    height = size[1] * rows * math.sqrt(min(width / requested_width, 1))
    figure = NotebookFigure(figsize=(width, height), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(index, columns)]) for index in range(count)]


def create_limited_panels(
    total: int, item_name: str, size: tuple[float, float] = (3.5, 3.1)
) -> tuple[Figure, list[Axes]]:
    """Create `total` panels, up to the panel limit. A footnote counts the `item_name` shown if any are omitted."""
    figure, all_axes = create_panels(min(total, MAX_PANELS), size)
    add_footnote(figure, describe_omitted(len(all_axes), total, item_name))
    return figure, all_axes


def describe_omitted(shown_count: int, total: int, item_name: str) -> str:
    return f"Shown: {shown_count} of the {total:,} {item_name}." if shown_count < total else ""


def add_footnote(figure: Figure, *lines: str) -> None:
    if any(lines):
        figure.supxlabel("\n".join(filter(None, lines)), x=0.01, ha="left", size=7, color="0.3")


def rotate_tick_labels(axes: Axes) -> None:
    """Rotate the x tick labels so that category names do not overlap."""
    for text in axes.get_xticklabels():
        text.set(rotation=35, ha="right", rotation_mode="anchor")


def set_log_scale(axes: Axes, axis_names: str) -> None:
    """Set a log scale with decimal tick labels on `axis_names`: "x", "y" or "xy"."""
    for name in axis_names:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        steps = next(steps for span, steps in _LOG_TICKS.items() if high <= span * low)
        axis.set_major_locator(LogLocator(subs=steps, numticks=6))
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_locator(NullLocator())


def set_log_scale_if_wide(axes: Axes, values: np.ndarray, axis_names: str) -> None:
    if 0 < _MIN_LOG_RATIO * values.min() < values.max():
        set_log_scale(axes, axis_names)
    else:
        axes.locator_params("both" if axis_names == "xy" else axis_names, nbins=5)  # type: ignore[arg-type]


def render_figure(figure: Figure, file_format: str = "svg") -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts draw the text of an SVG
        warnings.filterwarnings("ignore", "constrained_layout not applied")  # a very long name leaves no room
        figure.savefig(buffer, format=file_format, dpi=300, metadata=_UNDATED_METADATA[file_format])
    figure.set_layout_engine("none")  # the layout is slow to compute, and is reused for the other formats
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> Path:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(render_figure(figure, path.suffix[1:]))
    return path
