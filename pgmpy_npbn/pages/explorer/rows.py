"""The table's rows: their values, their ranking by the model's estimate, and why one gets its estimate."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Mapping
from concurrent.futures import wait
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pgmpy_npbn.pages.explorer.question import Question
from pgmpy_npbn.pages.variables import Outcome, Variable
from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.tables import FloatArray

_PAGE = 12
_PATIENCE_SECONDS = 1  # after that the rows are listed without estimates, and the page asks again
_FEWEST_FOR_TENTHS = 100
_MOST_REASONS = 6


def own_values(view: ModelView, position: int) -> dict[Hashable, Any]:
    """What is known of a row."""
    numbers = {variable: float(variable.numbers[position]) for variable in view.variables.values()}
    return {
        variable.name: number if variable.levels is None else variable.levels[int(number)]
        for variable, number in numbers.items()
        if not np.isnan(number)
    }


def _hidden(view: ModelView, target: Hashable) -> set[Hashable]:
    return {target, *(variable.name for variable in view.giving_away(target))}


def given_values(view: ModelView, values: Mapping[Hashable, Any], target: Hashable) -> dict[Hashable, Any]:
    """The values that an estimate may rest on: neither the target's, nor any that gives it away."""
    hidden = _hidden(view, target)
    return {name: value for name, value in values.items() if name not in hidden and value is not None}


def as_evidence(view: ModelView, values: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
    """The values without those that a formula computes from the others."""
    implied = [name for name in values if view.is_computed(name) and values.keys() >= set(view.rules[name].inputs)]
    return {name: value for name, value in values.items() if name not in implied}


def with_one_that_applies(view: ModelView, names: Iterable[Hashable]) -> list[Hashable]:
    """The variables to ask about. The network refuses a question if none of them applies to the row."""
    return [*dict.fromkeys([*names, next(name for name in view.variables if name not in view.rules)])]


class ListedRow(NamedTuple):
    key: str
    name: str
    rank: int
    estimate: float
    actual: Any
    """The target's value, or None."""


class Listing(NamedTuple):
    rows: list[ListedRow]
    n_found: int
    is_ranked: bool
    tenths: tuple[float, float] | None = None
    """The actual outcome among the tenth with the highest estimates, and among that with the lowest."""
    may_be_chance: bool = False
    """Whether the estimates do not clearly rise with the actual outcomes."""


def list_rows(question: Question, search: str, lowest_first: bool, pages: int) -> Listing:
    """The rows whose names hold every word of ``search``, by their estimates.

    Whole words come first, so that "plot 7" is not buried under plots 17 and 70.
    """
    view, outcome = question.view, question.outcome
    future = view.held_out.estimates(outcome, _hidden(view, question.target))
    is_ranked = bool(wait([future], _PATIENCE_SECONDS).done)
    estimates = future.result() if is_ranked else np.zeros(len(view.rows))
    order = np.argsort(-estimates, kind="stable")
    ranks, names = np.argsort(order) + 1, _plain_names(view)

    found = np.argsort(estimates, kind="stable") if lowest_first else order
    for word in _plain(search).split():
        found = found[names.iloc[found].str.contains(word, regex=False).to_numpy(bool)]
        is_whole = names.iloc[found].str.contains(rf"(?:^|\W){re.escape(word)}(?:$|\W)").to_numpy(bool)
        found = np.append(found[is_whole], found[~is_whole])
    rows = [
        ListedRow(
            view.rows.index[at],
            view.rows["name"].iloc[at],
            ranks[at],
            estimates[at],
            own_values(view, at).get(question.target),
        )
        for at in found[: _PAGE * max(pages, 1)]
    ]
    known = order[~np.isnan((outcome.values + estimates)[order]) & (view.row_weights[order] > 0)]
    if not is_ranked or not len(known):
        return Listing(rows, len(found), is_ranked)
    if not _rise_together(estimates[known], outcome.values[known]):
        return Listing(rows, len(found), is_ranked, may_be_chance=True)
    if len(known) < _FEWEST_FOR_TENTHS:
        return Listing(rows, len(found), is_ranked)
    highest, *_, lowest = (outcome.average(view.row_weights, tenth) for tenth in np.array_split(known, 10))
    return Listing(rows, len(found), is_ranked, (highest, lowest))


def _rise_together(first: FloatArray, second: FloatArray) -> bool:
    """Whether the rank correlation lies above the 90% range that shuffling gives."""
    x, y = (ranks - ranks.mean() for ranks in (pd.Series(values).rank() for values in (first, second)))
    return bool(x @ y * np.sqrt(len(x) - 1) > ndtri(0.95) * np.sqrt((x @ x) * (y @ y)))


@lru_cache(maxsize=1)
def _plain_names(view: ModelView) -> pd.Series:
    return view.rows["name"].map(_plain)


def _plain(text: str) -> str:
    """Without capitals or accents."""
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text)).casefold()


class Reason(NamedTuple):
    variable: Variable
    value: Any
    share: float


class Reasons(NamedTuple):
    """The parts of a row's estimate, which add up to it."""

    start: float
    """The mean by the fit that did not see the row."""
    largest: list[Reason]
    rest: float


def explain_row(question: Question) -> Reasons | None:
    return None if question.position is None else _explain(question.view, question.position, question.outcome)


@lru_cache(maxsize=8)
def _explain(view: ModelView, position: int, outcome: Outcome) -> Reasons | None:
    target, model = outcome.variable.name, view.held_out.model_for(position)
    values = as_evidence(view, given_values(view, own_values(view, position), target))
    if target in view.rules and np.isnan(outcome.values[position]):
        return None  # the target does not apply to this row
    row = view.data.iloc[[position], [name in values for name in view.data.columns]]
    shares = model.explain(row, target, outcome.label).iloc[0] * (100 if outcome.is_share else 1) if values else {}
    reasons = [Reason(view.variables[name], values[name], share) for name, share in shares.items()]
    reasons.sort(key=lambda reason: -abs(reason.share))
    largest = [reason for reason in reasons[:_MOST_REASONS] if round(reason.share, outcome.decimals)]
    start = outcome.mean_of(view.monitors.of(model.query([target]))[target].shown)
    return Reasons(start, largest, sum(reason.share for reason in reasons[len(largest) :]))
