"""What the plots have in common: colours, axes and SVG."""

import io
import math
import threading
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

# Blue and orange stay apart under every common colour blindness, and no meaning rests on hue alone.
INK = "#1b1f24"
MUTED = "#5b6570"
GREY = "#98a1ab"
LIGHT_GREY = "#d3d8de"
BLUE = "#14609e"
LIGHT_BLUE = "#dcebf7"
ORANGE = "#b4500a"

FONT_SIZE = 10.0
# For every text that holds a user's name, so that `$x$` is not typeset.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
NOTE_ABOVE: dict[str, Any] = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center", "size": FONT_SIZE - 1}

_MOST_PANELS = 120
_svg_settings_lock = threading.Lock()


def new_figure(width: float, height: float) -> Figure:
    """A figure that `plt.show()` and notebooks display. Servers pass their own axes and never load pyplot."""
    import matplotlib.pyplot as plt

    return plt.figure(figsize=(width, height), layout=ConstrainedLayoutEngine(w_pad=0.1, h_pad=0.1))


def quiet_axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The given axes, or new ones of this size in inches, with no frame but a base line."""
    if ax is None:
        ax = new_figure(width, height).add_subplot()
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.spines["bottom"].set_color(GREY)
    ax.tick_params(color=GREY, labelcolor=MUTED, labelsize=FONT_SIZE - 1, left=False)
    ax.set_axisbelow(True)
    for axis in (ax.xaxis, ax.yaxis):
        axis.label.set(color=MUTED, fontsize=FONT_SIZE - 1, **PLAIN)
    return ax


def panels(ax: Axes | Iterable[Axes] | None, count: int, width: float, height: float) -> list[Axes]:
    """`count` quiet axes: the given ones, or a new grid in which each has this size in inches."""
    if not 0 < count <= _MOST_PANELS:
        raise ValueError(f"A figure holds 1 to {_MOST_PANELS} panels, not {count}. Name the variables to draw.")
    if ax is None:
        n_columns = min(count, max(4, math.isqrt(count)))
        n_rows = math.ceil(count / n_columns)
        figure = new_figure(width * n_columns, height * n_rows)
        ax = [figure.add_subplot(n_rows, n_columns, number + 1) for number in range(count)]
    given = np.ravel(np.array(ax, dtype=object))
    if len(given) < count:
        raise ValueError(f"ax must hold one Axes for each of the {count} variables; it has {len(given)}.")
    return [quiet_axes(panel, width, height) for panel in given[:count]]


def figure_svg(figure: Figure) -> str:
    """Render a figure as an ``<svg>`` element for a file or a page, with its words kept as text.

    Examples
    --------
    >>> figure_svg(Figure())[:4]
    '<svg'
    """
    output = io.StringIO()
    # These settings exist only globally. The fixed salt makes the same figure give the same bytes.
    with _svg_settings_lock, mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "npbn"}):
        figure.savefig(output, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    document = output.getvalue()
    return document[document.index("<svg") :]
