"""The network in layers."""

from collections.abc import Hashable
from typing import Any

import networkx as nx
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.plots import style
from pgmpy_npbn.plots.layout import ARROW_LENGTH, Arc, Box, Layout, Point, Size, layered_layout
from pgmpy_npbn.plots.text import signed, wrapped
from pgmpy_npbn.tables import require_known

MAX_NODES = 200
MAX_ARCS = 500

_POINTS_PER_INCH = 72
_LINE_HEIGHT = 1.25
_NODE_FONT = {"size": 11.0, "weight": "bold"}
_LABEL_FONT = {"size": 9.5, "weight": "normal"}


def plot_network(
    graph: nx.DiGraph,
    target: Hashable | None = None,
    *,
    correlations: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a network in layers, with every arc pointing down.

    Each arc shows its conditional rank correlation: the stronger the thicker, and dashed when negative. An arc
    that is marked ``undecided``, because the data does not tell its direction, has no arrowhead.

    Parameters
    ----------
    graph : CopulaBayesianNetwork or any directed acyclic graph
        At most 200 nodes and 500 arcs. A graph without parameters is drawn without numbers.
    target : hashable, optional
        A variable to show in colour, with its Markov blanket.
    correlations : pandas.DataFrame, optional
        Rows of ``parent, child, rank_correlation``. By default a fitted model's ``arc_correlations()``.
    ax : matplotlib.axes.Axes, optional
        Where to draw; the text scales to fit. By default a new figure of the network's own size.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> ax = plot_network(nx.DiGraph([("rain", "flow"), ("snow", "flow")]), target="flow")
    >>> [text.get_text() for text in ax.texts]
    ['rain', 'flow', 'snow']
    """
    picture = _Picture(graph, target, correlations)
    if ax is None:
        ax = style.new_figure(*picture.inches).add_subplot()
    picture.draw(ax)
    return ax


def network_svg(graph: nx.DiGraph, target: Hashable | None = None, *, correlations: pd.DataFrame | None = None) -> str:
    """Return the picture of `plot_network` as an ``<svg>`` element. It opens no pyplot figure.

    Examples
    --------
    >>> ">rain</text>" in network_svg(nx.DiGraph([("rain", "flow")]))
    True
    """
    picture = _Picture(graph, target, correlations)
    figure = Figure(figsize=picture.inches)
    picture.draw(figure.add_axes((0, 0, 1, 1)))
    return style.figure_svg(figure)


def can_draw(graph: nx.DiGraph) -> bool:
    return 0 < len(graph) <= MAX_NODES and len(graph.edges) <= MAX_ARCS


class _Picture:
    """A network that is laid out, so that its size is known before there is a figure."""

    def __init__(self, graph: nx.DiGraph, target: Hashable | None, correlations: pd.DataFrame | None) -> None:
        if not can_draw(graph):
            raise ValueError(
                f"A picture holds 1 to {MAX_NODES} nodes and up to {MAX_ARCS} arcs; "
                f"this network has {len(graph)} and {len(graph.edges)}."
            )
        if not nx.is_directed_acyclic_graph(graph):
            raise ValueError("Only a directed graph without cycles has layers. Orient a PDAG with to_dag() first.")
        self.target = target
        self.families = _families(graph, target)
        self.undecided = {(parent, child) for parent, child, undecided in graph.edges(data="undecided") if undecided}
        self.correlations = _arc_correlations(graph, correlations)
        self.labels = _arc_labels(graph, self.correlations)
        labels = {arc: _text_size(text, _LABEL_FONT, (3, 2)) for arc, text in self.labels.items()}
        self.layout: Layout = layered_layout(
            {node: _text_size(wrapped(node), _NODE_FONT, (20, 13)) for node in graph},
            {arc: labels.get(arc, (0, 0)) for arc in graph.edges},
        )
        self.inches = self.layout.width / _POINTS_PER_INCH, self.layout.height / _POINTS_PER_INCH

    def draw(self, ax: Axes) -> None:
        ax.set(xlim=(0, self.layout.width), ylim=(self.layout.height, 0), aspect="equal")
        ax.set_axis_off()
        blanket = {node for arc in self.families for node in arc}
        for node, box in self.layout.nodes.items():
            if node == self.target:
                _draw_node(ax, node, box, fill=style.BLUE, edge=style.BLUE, ink="white")
            elif node in blanket:
                _draw_node(ax, node, box, fill=style.LIGHT_BLUE, edge=style.BLUE, ink=style.INK)
            else:
                _draw_node(ax, node, box, fill="white", edge=style.MUTED, ink=style.INK)
        for arc, curve in self.layout.curves.items():
            coloured, correlation = arc in self.families, self.correlations.get(arc)
            _draw_arc(ax, curve, correlation or 0.0, coloured, arc in self.undecided)
            if correlation is not None:
                _draw_label(ax, self.labels[arc], self.layout.labels[arc], coloured)


def _families(graph: nx.DiGraph, target: Hashable | None) -> set[Arc]:
    """The arcs into the target and into its children. Their ends are the target and its Markov blanket."""
    if target is None:
        return set()
    require_known([target], list(graph))
    return set(graph.in_edges([target, *graph.successors(target)]))


def _arc_correlations(graph: nx.DiGraph, table: pd.DataFrame | None) -> dict[Arc, float]:
    if table is None:
        if not getattr(graph, "is_fitted", False):
            return {}
        table = graph.arc_correlations()
    return dict(zip(zip(table["parent"], table["child"], strict=True), table["rank_correlation"], strict=True))


def _arc_labels(graph: nx.DiGraph, correlations: dict[Arc, float]) -> dict[Arc, str]:
    """The levels of an unordered category have no high and low, so its arcs have no sign."""
    margins = graph.margins if getattr(graph, "is_fitted", False) else {}
    unordered = {name for name, margin in margins.items() if margin.n_scores > 1}
    labels = {
        arc: signed(value) if unordered.isdisjoint(arc) else f"{value:.2f}" for arc, value in correlations.items()
    }
    joint = graph.joint if margins else None
    computed = joint.rules.formulas if isinstance(joint, FormulaJoint) else {}
    return {arc: "formula" if arc[1] in computed else text for arc, text in labels.items()}


def _text_size(text: str, font: dict[str, Any], padding: Size) -> Size:
    lines = text.split("\n")
    properties = FontProperties(**font)
    width = max(text_to_path.get_text_width_height_descent(line, properties, ismath=False)[0] for line in lines)
    return width + padding[0], len(lines) * font["size"] * _LINE_HEIGHT + padding[1]


class _ScaledText(Text):
    """Text that is sized in data units, so that it fits its box in axes of any size."""

    def __init__(self, text: str, box: Box, font: dict[str, Any], colour: str) -> None:
        super().__init__(box.x, box.y, text, color=colour, ha="center", va="center", zorder=5, **font, **style.PLAIN)
        self.set_in_layout(False)
        self._size_in_data = font["size"]

    def draw(self, renderer: RendererBase) -> None:
        pixels_per_unit = self.get_transform().get_matrix()[0, 0]
        self.set_fontsize(self._size_in_data * pixels_per_unit / renderer.points_to_pixels(1.0))
        super().draw(renderer)


def _corner_and_size(box: Box) -> tuple[Point, float, float]:
    return (box.x - box.width / 2, box.y - box.height / 2), box.width, box.height


def _draw_node(ax: Axes, name: Hashable, box: Box, *, fill: str, edge: str, ink: str) -> None:
    ax.add_artist(FancyBboxPatch(*_corner_and_size(box), "round,pad=0,rounding_size=6", fc=fill, ec=edge, zorder=4))
    ax.add_artist(_ScaledText(wrapped(name), box, _NODE_FONT, ink))


def _draw_arc(ax: Axes, curve: list[Point], correlation: float, coloured: bool, undecided: bool) -> None:
    colour, zorder = (style.BLUE, 2) if coloured else (style.GREY, 1)
    width = 0.8 + 2.4 * abs(correlation)
    dashes = (0, (4.5 / width, 2.2 / width)) if round(correlation, 2) < 0 else "solid"  # as its label reads
    x, y = curve[-1]
    tip = (x, y + ARROW_LENGTH)
    points, codes = curve, [Path.MOVETO] + [Path.CURVE4] * (len(curve) - 1)
    if undecided:
        points, codes = [*points, tip], [*codes, Path.LINETO]
    ax.add_artist(PathPatch(Path(points, codes), fill=False, ec=colour, lw=width, ls=dashes, zorder=zorder))
    if not undecided:
        half = 2.2 + width / 2
        ax.add_artist(Polygon([(x - half, y), (x + half, y), tip], fc=colour, lw=0, zorder=zorder))


def _draw_label(ax: Axes, text: str, box: Box, coloured: bool) -> None:
    ax.add_artist(Rectangle(*_corner_and_size(box), fc="white", lw=0, zorder=3))
    ax.add_artist(_ScaledText(text, box, _LABEL_FONT, style.BLUE if coloured else style.MUTED))
