"""Editing one row: what changes, what follows from that, and whether the table has anything to say about it."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pgmpy_npbn.pages.explorer.conditions import ends_of
from pgmpy_npbn.pages.explorer.rows import given_values, own_values, with_one_that_applies
from pgmpy_npbn.pages.variables import Variable, page_column
from pgmpy_npbn.pages.view import ModelView

if TYPE_CHECKING:
    from pgmpy_npbn.margins import Margin
    from pgmpy_npbn.network.posterior import Posterior

# If the held values leave a variable less than this share of its spread, what is left is mostly rounding and the
# model's own error. Its slopes then say nothing about real rows.
_LEAST_FREEDOM = 0.25
# A value is out of place if so few rows with the held values would reach it. The combination is to blame only if
# several times as many of all rows do, and the edit only if several times as many reach the row's own value.
_RARE, _TIMES_RARER = 0.005, 5
_CLOSE_CORRELATION = 0.5


@dataclass
class Edit:
    changed: dict[Hashable, Any] = field(default_factory=dict)
    """The new values of what was edited."""
    evidence: dict[Hashable, Any] = field(default_factory=dict)
    """What was said about values that the row lacks."""
    moved: dict[Hashable, Any] = field(default_factory=dict)
    """The values that follow, as far as that shows. None for one that no longer applies."""
    pinned: dict[Variable, list[Variable]] = field(default_factory=dict)
    """Edited variables that held ones nearly determine, with the closest of those."""
    is_unlike_any_row: bool = False


def edit_row(view: ModelView, position: int, target: Hashable, conditions: Mapping[Hashable, Any]) -> Edit:
    """Apply the conditions to a row, by the fit that did not see it. Nothing moves along an undecided arc."""
    from pgmpy_npbn.network.undecided import followers

    own, edit = own_values(view, position), Edit()
    for name, condition in conditions.items():
        if name not in own:
            edit.evidence[name] = condition
        elif (value := _nearest_allowed(view, name, own[name], condition)) != own[name]:
            edit.changed[name] = value
    if not edit.changed:
        return edit
    for rule in (view.rules[name] for name in edit.changed if view.is_computed(name)):
        inputs = " or ".join(view.variables[other].noun for other in rule.inputs)
        raise ValueError(f"This is computed, so change {inputs} instead." if inputs else "This never varies.")

    model = view.held_out.model_for(position)
    following = followers(model, edit.changed)[0]
    held = {name: value for name, value in given_values(view, own, target).items() if name not in following}
    for name, value in edit.changed.items():
        others = {key: given for key, given in (held | edit.changed).items() if not view.is_computed(key)}
        others.pop(name, None)
        expected = model.query(with_one_that_applies(view, [name]), others)
        if _is_pinned(model.margins[name], name, expected):
            edit.pinned[view.variables[name]] = _closest(view, name, others)
        edit.is_unlike_any_row |= bool(edit.pinned) or _is_out_of_place(view, name, own[name], value, expected)

    if following and not edit.pinned:
        row = model.counterfactual(view.data.iloc[[position]], edit.changed, hold_undecided=True)
        for variable in (view.variables[name] for name in given_values(view, own, target) if name in following):
            value = page_column(row[variable.name], variable.levels).tolist()[0]
            write = variable.number if variable.levels is None else variable.exact
            if pd.isna(value) or write(value) != write(own[variable.name]):
                edit.moved[variable.name] = None if pd.isna(value) else value
    return edit


def _nearest_allowed(view: ModelView, name: Hashable, own: Any, condition: Any) -> Any:
    """The row's own value if a range or a set of labels holds it, and otherwise the nearest that it does hold."""
    if levels := view.variables[name].levels:
        allowed = [level for level in levels if level in (condition if isinstance(condition, set) else [condition])]
        return min(allowed, key=lambda level: abs(levels.index(level) - levels.index(own)))
    low, high = ends_of(condition)
    values = view.model.margins[name].levels
    if values is not None and not low <= own <= high and len(inside := values[(values >= low) & (values <= high)]):
        low, high = inside[0], inside[-1]
    return float(np.clip(own, low, high))


def _is_pinned(margin: Margin, name: Hashable, expected: Posterior) -> bool:
    """Spreads are compared as normal scores, on which a long tail does not count for more."""
    if margin.levels is not None:
        return False
    shares = [0.05, 0.95]
    low, high = expected.quantiles(shares).iloc[expected.variables.index(name)].to_numpy(float)
    return bool(margin.highest_score(high) - margin.lowest_score(low) < _LEAST_FREEDOM * np.ptp(ndtri(shares)))


def _is_out_of_place(view: ModelView, name: Hashable, own: Any, value: Any, expected: Posterior) -> bool:
    variable = view.variables[name]
    if variable.levels is not None:
        chance, before = expected.probabilities(name).iloc[[*map(variable.levels.index, (value, own))]]
        usual = variable.values == value
    else:
        end = "low" if value > own else "high"
        chance, before = (expected.probability(name, **{end: given}) for given in (value, own))
        usual = variable.values >= value if value > own else variable.values <= value
    return bool(chance < min(_RARE, min(usual.mean(), before) / _TIMES_RARER))


def _closest(view: ModelView, name: Hashable, held: Mapping[Hashable, Any]) -> list[Variable]:
    sizes = {
        other: abs(arc.rank_correlation)
        for arc in view.arcs.itertuples()
        for end, other in [(arc.child, arc.parent), (arc.parent, arc.child)]
        if end == name and other in held
    }
    least = min(_CLOSE_CORRELATION, max(sizes.values(), default=0))
    return [view.variables[other] for other, size in sizes.items() if size >= least]
