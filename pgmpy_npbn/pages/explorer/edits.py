"""Editing one row: which of its other values follow, and how far they move."""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from pgmpy_npbn.pages.explorer.conditions import possible_range
from pgmpy_npbn.pages.view import ModelView

_FURTHEST_SHARE = 1e-4


def own_values(view: ModelView, row: str) -> dict[Hashable, Any]:
    """What is known of a row."""
    position = view.rows[row].position
    numbers = {variable: float(variable.numbers[position]) for variable in view.variables.values()}
    return {
        variable.name: number if variable.levels is None else variable.levels[int(number)]
        for variable, number in numbers.items()
        if not np.isnan(number)
    }


def follow_edits(view: ModelView, own: Mapping[Hashable, Any], edits: Mapping[Hashable, Any]) -> dict[Hashable, float]:
    """New values for the numbers downstream of the edits.

    Each keeps its place among rows like this one: a value that was at the 80th percentile of what the rest of the row
    led one to expect is at the 80th percentile again. So a small edit makes small changes.
    """
    categories = {name for name in own if view.variables[name].levels is not None}
    reached = _downstream(view, edits, blocked=categories)
    followers = [name for name in own if name in reached and name not in edits]
    if not followers:
        return {}
    held = {name: value for name, value in own.items() if name not in followers}
    before, after = view.model.query(followers, held), view.model.query(followers, held | dict(edits))
    shares = [
        (before.probability(name, high=own[name]) + 1 - before.probability(name, low=own[name])) / 2
        for name in followers
    ]
    places = np.clip(shares, _FURTHEST_SHARE, 1 - _FURTHEST_SHARE)
    shifts = np.diagonal(after.quantiles(places).to_numpy() - before.quantiles(places).to_numpy())
    return {
        name: _nearest_possible(view, name, own[name] + shift) for name, shift in zip(followers, shifts, strict=True)
    }


def _downstream(view: ModelView, sources: Collection[Hashable], blocked: Collection[Hashable]) -> set[Hashable]:
    """An arc whose direction is undecided may lead either way."""
    onward: dict[Hashable, list[Hashable]] = {name: [] for name in view.variables}
    for parent, child, undecided in view.model.edges(data="undecided"):
        onward[parent].append(child)
        if undecided:
            onward[child].append(parent)
    reached, waiting = set(), list(sources)
    while waiting:
        for name in onward[waiting.pop()]:
            if name not in reached and name not in blocked:
                reached.add(name)
                waiting.append(name)
    return reached


def _nearest_possible(view: ModelView, name: Hashable, value: float) -> float:
    levels = view.model.margins[name].levels
    if levels is not None:
        return float(levels[np.abs(levels - value).argmin()])
    return float(np.clip(value, *possible_range(view, name)))
