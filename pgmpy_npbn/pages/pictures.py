"""The network for a page, in pixels: in layers if that stays legible, and always as a list with arcs beside it."""

import math
import re
import unicodedata
from collections.abc import Hashable, Mapping
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

from pgmpy_npbn.pages.variables import Outcome, Variable, is_yes
from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.plots.text import level_text, shortened

ROW_HEIGHT = 22
MOST_LISTED = 36  # as many rows as fit a sheet of paper

_MOST_LAYERED_NODES, _MOST_LAYERED_ARCS = 20, 60
_LARGEST_LAYERED = (880, 1020)  # at this size, the labels still have 10 pixels on paper
_STEADY, _SLIGHT = 0.7, 0.1  # the first is the share of resamples that the paper asks of an arc
_LETTER_WIDTH, _LINE_HEIGHT, _LINE_LETTERS = 7.6, 15, 15


class Node(NamedTuple):
    lines: list[str]
    role: str
    """"target", "linked" to it, or empty."""
    x: float
    y: float
    width: float = 0
    height: float = 0


class Link(NamedTuple):
    path: str
    width: float
    classes: str
    tip: tuple[float, float] | None
    """Where the arrowhead starts, unless the direction is undecided."""


class Picture(NamedTuple):
    nodes: list[Node]
    links: list[Link]
    width: float
    height: float


def linked_to(view: ModelView, target: Hashable, weakly: bool = False) -> list[Variable]:
    """The variables that share an arc with the target or with what restates it: only weak ones, or any other."""
    same = {target, *(variable.name for variable in view.restating(target))}
    ends: dict[bool, set[Hashable]] = {False: set(), True: set()}
    for arc in view.arcs.itertuples():
        if arc.parent in same or arc.child in same:
            ends[is_weak(arc)] |= {arc.parent, arc.child} - same
    found = ends[True] - ends[False] if weakly else ends[False]
    return [variable for name, variable in view.variables.items() if name in found]


def upper_end(view: ModelView, outcome: Outcome, name: Hashable) -> Outcome | None:
    """For a variable with two labels, the one that the signs of its arcs refer to."""
    variable = view.variables[name]
    if len(variable.levels or ()) != 2:
        return None
    return outcome if variable is outcome.variable else variable.outcome()


def correlation(view: ModelView, outcome: Outcome, arc: Any) -> float:
    """The arc's figure, with the sign that it has for the `upper_end` of each of its variables."""
    if view.variables[arc.parent].is_nominal or view.variables[arc.child].is_nominal:
        return abs(float(arc.rank_correlation))
    ends = filter(None, (upper_end(view, outcome, name) for name in (arc.parent, arc.child)))
    return float(arc.rank_correlation * math.prod(1 if end.level else -1 for end in ends))


def is_weak(arc: Any) -> bool:
    """Whether resamples often lack the arc or, without resamples, its correlation is slight and no U explains that."""
    if math.isnan(arc.strength):
        return bool(abs(arc.rank_correlation) < _SLIGHT and not arc.may_bend)
    return bool(arc.strength < _STEADY)


def layered_picture(view: ModelView, outcome: Outcome) -> Picture | None:
    if len(view.variables) > _MOST_LAYERED_NODES or len(view.arcs) > _MOST_LAYERED_ARCS:
        return None
    from pgmpy_npbn.plots.layout import ARROW_LENGTH, layered_layout  # loads scipy's solver

    lines = {name: _lines(_title(view, outcome, name)) for name in view.variables}
    arcs = {(arc.parent, arc.child): arc for arc in view.arcs.itertuples()}
    layout = layered_layout(
        {name: (max(map(_text_width, text)) + 16, len(text) * _LINE_HEIGHT + 12) for name, text in lines.items()},
        dict.fromkeys(arcs, (0, 0)),
    )
    if layout.width > _LARGEST_LAYERED[0] or layout.height > _LARGEST_LAYERED[1]:
        return None
    links = []
    for ends, (start, *rest) in layout.curves.items():
        path = f"M{start[0]:.1f} {start[1]:.1f}C" + " ".join(f"{x:.1f} {y:.1f}" for x, y in rest)
        links.append(_link(view, outcome, arcs[ends], path + f"v{ARROW_LENGTH}" * bool(arcs[ends].undecided), rest[-1]))
    roles = _roles(view, outcome.variable.name)
    nodes = [Node(lines[name], roles.get(name, ""), *box) for name, box in layout.nodes.items()]
    return Picture(nodes, _target_last(links), layout.width, layout.height)


def listed_picture(view: ModelView, outcome: Outcome) -> Picture:
    """The variables nearest the target, one under another. The arcs bow to the left, in a box that is 100 wide."""
    near = set(_by_distance(view, outcome.variable.name)[:MOST_LISTED])
    order = TopologicalSorter({name: () for name in view.variables if name in near})
    arcs = [arc for arc in view.arcs.itertuples() if arc.parent in near and arc.child in near]
    for arc in arcs:
        order.add(arc.child, arc.parent)
    y = {name: (place + 0.5) * ROW_HEIGHT for place, name in enumerate(order.static_order())}
    longest = max((y[arc.child] - y[arc.parent] for arc in arcs), default=1)
    links = []
    for arc in arcs:
        # Arrows arrive above a name's middle and all else lies below it, so that an arrowhead belongs to arrows alone.
        start, end = y[arc.parent] + 4, y[arc.child] + (4 if arc.undecided else -4)
        bow = 100 - 130 * ((y[arc.child] - y[arc.parent]) / longest) ** 0.7
        links.append(_link(view, outcome, arc, f"M100 {start}C{bow:.1f} {start} {bow:.1f} {end} 100 {end}", (100, end)))
    roles = _roles(view, outcome.variable.name)
    nodes = [Node([shortened(_title(view, outcome, name), 28)], roles.get(name, ""), 0, y[name]) for name in y]
    return Picture(nodes, _target_last(links), 100, len(y) * ROW_HEIGHT)


def _title(view: ModelView, outcome: Outcome, name: Hashable) -> str:
    end = upper_end(view, outcome, name)
    label = f": {level_text(end.label)}" if end and not is_yes(end.label) else ""
    return "= " * view.is_computed(name) + view.variables[name].title + label


def _link(view: ModelView, outcome: Outcome, arc: Any, path: str, tip: tuple[float, float]) -> Link:
    figure, weak = correlation(view, outcome, arc), is_weak(arc)
    is_near = outcome.variable.name in (arc.parent, arc.child)
    falls = figure <= -_SLIGHT if arc.may_bend else round(figure, 2) < 0
    classes = "link" + " near" * is_near + " negative" * falls + " weak" * weak
    return Link(path, 0.8 if weak else round(1 + 2.4 * abs(figure), 1), classes, None if arc.undecided else tip)


def _target_last(links: list[Link]) -> list[Link]:
    return sorted(links, key=lambda link: "near" in link.classes)


def _roles(view: ModelView, target: Hashable) -> Mapping[Hashable, str]:
    return {variable.name: "linked" for variable in linked_to(view, target)} | {target: "target"}


def _neighbours(view: ModelView) -> dict[Hashable, list[Hashable]]:
    neighbours: dict[Hashable, list[Hashable]] = {name: [] for name in view.variables}
    for parent, child in zip(view.arcs["parent"], view.arcs["child"], strict=True):
        neighbours[parent].append(child)
        neighbours[child].append(parent)
    return neighbours


def _by_distance(view: ModelView, target: Hashable) -> list[Hashable]:
    neighbours, found = _neighbours(view), [target]
    for name in found:
        found += [other for other in neighbours[name] if other not in found]
        if len(found) >= MOST_LISTED:
            break
    return list(dict.fromkeys([*found, *view.variables]))


def _lines(title: str) -> list[str]:
    """A name broken after its spaces and underscores, and never inside a word."""
    lines = [""]
    for word in re.findall(r"[^ _]*[ _]?", shortened(title, 44)):
        if lines[-1] and word and len(lines[-1] + word.rstrip()) > _LINE_LETTERS:
            lines.append("")
        lines[-1] += word
    return [line.rstrip() for line in lines]


def _text_width(text: str) -> float:
    """A generous guess, since the reader's font is not known."""
    return _LETTER_WIDTH * sum(
        1.8 if unicodedata.east_asian_width(letter) in "WF" or letter in "WM" else 1.25 if letter.isupper() else 1
        for letter in text
    )
