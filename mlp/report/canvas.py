"""One look for all figures, and turning them into SVG."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from warnings import catch_warnings, filterwarnings

import matplotlib
import numpy as np
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from mlp.nn.activations import Array
from mlp.report.view import number

# Okabe and Ito's palette, which stays distinct under the common colour blindnesses.
COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#999999"]
MARKERS, GLYPHS = "os^DvP*X", "●■▲◆▼✚★✖"
INK = "#222222"
SIZE = (4.9, 3.5)


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    svg: str
    wide: bool


@contextmanager
def theme() -> Iterator[None]:
    style: Any = sns.axes_style("whitegrid") | {
        "font.size": 10,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e8e8e8",
        "legend.fontsize": 8.5,
        "legend.title_fontsize": 8.5,
        "legend.frameon": False,
        # Text stays text: the browser draws it in any script, and `$` starts no formula.
        "svg.fonttype": "none",
        "text.parse_math": False,
        "svg.hashsalt": "mlp",
    }
    with matplotlib.rc_context(style), catch_warnings():
        filterwarnings("ignore", "Glyph .* missing")
        yield


def axes(size: tuple[float, float] = SIZE) -> Axes:
    return Figure(size, layout="constrained").add_subplot()


def panels(count: int) -> list[Axes]:
    """Small squares side by side, without ticks."""
    columns = min(count, 3 if count in (5, 6) else 4)
    rows = -(-count // columns)
    figure = Figure((2.3 * columns, 2.5 * rows), layout="constrained")
    return [figure.add_subplot(rows, columns, at + 1, xticks=[], yticks=[]) for at in range(count)]


def palette(count: int) -> list[Any]:
    return COLOURS[:count] if count <= len(COLOURS) else list(sns.color_palette("viridis", count))


def legend(ax: Axes, title: str = "") -> None:
    """Above the plot, where it hides no line. Of many entries it shows a spread."""
    handles, labels = ax.get_legend_handles_labels()
    if labels:
        picked = spread(len(labels), 8)
        ax.legend(
            [handles[at] for at in picked],
            [labels[at] for at in picked],
            title=title or None,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=max(1, min(5, 42 // (4 + max(map(len, labels))))),
            columnspacing=1.2,
            handlelength=1.6,
            borderaxespad=0.2,
        )


def scale(
    axis: Axis, values: Sequence[float] | Array, percent: bool = False, log: bool | None = None
) -> None:
    """Plain tick labels, on a log scale if `values` span more than a factor of 8."""
    known = np.asarray(values, float)[np.isfinite(values)]
    if log is None:
        log = bool(len(known) and known.min() > 0 and known.max() > 8 * known.min())
    if log:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        decades = np.log10(known.max() / known[known > 0].min())
        subs = (1, 2, 5) if decades < 2.2 else (1,)
        axis.set_major_locator(
            ticker.LogLocator(subs=subs, numticks=9) if decades > 0.8 else ticker.MaxNLocator(5)
        )
        axis.set_minor_locator(ticker.NullLocator())
    else:
        axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{100 * value:.3g}%" if percent else number(value))


def spread(count: int, most: int) -> list[int]:
    """At most `most` places out of `count`, evenly apart."""
    return sorted({round(place) for place in np.linspace(0, count - 1, min(count, most))})


def thinned(count: int, most: int = 250) -> Array:
    """Places along a curve, dense at its start, where it changes fastest."""
    return (
        np.unique(np.geomspace(1, count, most).round().astype(int) - 1)
        if count > most
        else np.arange(count)
    )


def picture(name: str, ax: Axes, caption: str) -> Picture:
    figure, text = ax.get_figure(root=True), io.StringIO()
    assert figure
    figure.savefig(
        text, format="svg", dpi=130, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    svg = re.sub(r'<g id="[^"]*"', "<g", text.getvalue()[text.getvalue().index("<svg") :])
    return Picture(name, caption, svg, wide=figure.get_figwidth() > 5.5)
