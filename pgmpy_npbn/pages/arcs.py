"""A network's arcs and formulas as plain data, and what the pages read from them about a target."""

from __future__ import annotations

import re
from collections.abc import Collection, Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import networkx as nx

    from pgmpy_npbn.dependence.joint import Joint

_TARGET_NAMES = ("target", "y", "class", "label", "outcome")
_MOST_TARGET_LABELS = 8  # with more, no single label is what the table is about
_LONGEST_RULE = 70  # a look-up can take thousands of letters
_WELL_EXPLAINED = 0.2  # of the variance: below this, a first screen has little to say


class Rule(NamedTuple):
    """A variable's formula."""

    text: str
    """What follows the variable's name, as in "= price * count" or "applies only if smokes"."""
    inputs: list[Hashable]
    is_computed: bool
    """If not, the rule only says to which rows the variable applies."""


def rules_of(joint: Joint) -> dict[Hashable, Rule]:
    from pgmpy_npbn.formulas.joint import FormulaJoint

    if not isinstance(joint, FormulaJoint):
        return {}
    rules = {}
    for name, step in joint.rules.steps.items():
        text, inputs, is_computed = joint.rules.texts[name], list(step.parents), name in joint.rules.formulas
        has_times = any(joint.node(other).margin.column_type.is_time for other in [*inputs, *[name] * is_computed])
        is_legible = len(text) <= _LONGEST_RULE and not has_times  # a formula writes a date as a number of days
        names = ", ".join(map(str, inputs))
        if is_computed:
            text = f"= {text}" if is_legible else f"follows from {names}" if inputs else "never varies"
        elif is_legible and (parts := re.fullmatch(".+? if (.+) else missing", text)):
            text = f"applies only if {parts[1]}"
        else:
            text = f"applies only at some values of {names}"
        rules[name] = Rule(text, inputs, is_computed)
    return rules


def arcs_of(graph: nx.DiGraph, joint: Joint) -> pd.DataFrame:
    """``parent, child, given, rank_correlation, strength, undecided, may_bend``."""
    rows = [
        (parent, child, tuple(parents[:slot]), figure, marks.get("strength"), bool(marks.get("undecided")))
        for child, figures in joint.arc_correlations().items()
        for parents in [joint.parent_names[child]]
        for slot, (parent, figure) in enumerate(zip(parents, figures, strict=True))
        for marks in [graph.edges[parent, child]]
    ]
    arcs = pd.DataFrame(rows, columns=["parent", "child", "given", "rank_correlation", "strength", "undecided"])
    computed = {name for name, rule in rules_of(joint).items() if rule.is_computed}
    arcs["may_bend"] = [joint.kind != "gaussian" or child in computed for child in arcs["child"]]
    return arcs.astype({"rank_correlation": float, "strength": float})


def saved_arcs(text: str) -> pd.DataFrame:
    """Return `ModelView`'s ``arcs`` for a network that was saved as JSON, without waiting for pgmpy to load.

    Examples
    --------
    >>> from pgmpy_npbn import example_network
    >>> saved_arcs(example_network().to_json())["child"].tolist()
    ['flow', 'damage', 'flooded']
    """
    from pgmpy_npbn.network.saving import decode

    graph, joint, _ = decode(text)
    if joint is None:
        raise ValueError("The network was saved without parameters.")
    return arcs_of(graph, joint)


def default_target(
    columns: pd.DataFrame, arcs: pd.DataFrame, rules: Mapping[Hashable, Rule], outcomes: Collection[Hashable]
) -> Hashable:
    """A declared outcome, one named so, the first or last if the others explain it, or the best explained."""
    names: list[Hashable] = list(columns.columns)
    declared = [name for name in names if name in outcomes]
    if likely := declared or [name for name in names if str(name).lower() in _TARGET_NAMES]:
        return likely[-1]
    unexplained = dict.fromkeys(names, 1.0)
    for parent, child, figure in zip(arcs["parent"], arcs["child"], arcs["rank_correlation"], strict=True):
        if child not in rules or parent not in rules[child].inputs:
            for name in (parent, child):
                unexplained[name] *= 1 - np.nan_to_num(figure) ** 2
    for name, column in columns.items():
        is_key = column.dtype.kind == "f" and column.is_monotonic_increasing
        if is_key or len(getattr(column.dtype, "categories", ())) > _MOST_TARGET_LABELS:
            unexplained[name] += 1
    for name, rule in rules.items():
        if _is_restatement(rule) and name == names[0]:  # such as a wage before its logarithm
            unexplained[name] = unexplained[rule.inputs[0]]
    # Tables tend to have their outcome last, and otherwise first.
    at_an_end = names[0 if 1 - unexplained[names[0]] > 2 * (1 - unexplained[names[-1]]) else -1]
    return at_an_end if unexplained[at_an_end] <= 1 - _WELL_EXPLAINED else min(names, key=unexplained.__getitem__)


def giving_away(target: Hashable, rules: Mapping[Hashable, Rule]) -> set[Hashable]:
    """The variables whose rules read the target, and any that it is a mere copy or cut of."""
    found = [target]
    while (rule := rules.get(found[-1])) and _is_restatement(rule):
        found += rule.inputs
    for name in found:
        found += [other for other, rule in rules.items() if name in rule.inputs and other not in found]
    return set(found[1:])


def restating(target: Hashable, rules: Mapping[Hashable, Rule]) -> set[Hashable]:
    """Those `giving_away` the target that hold nothing else: its copies and cuts, but not its ratio to another."""
    return giving_away(target, {name: rule for name, rule in rules.items() if _is_restatement(rule)})


def _is_restatement(rule: Rule) -> bool:
    return rule.is_computed and len(rule.inputs) == 1
