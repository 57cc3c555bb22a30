"""One variable's evidence: read from what was typed, put into words, and matched against the table's rows."""

import math
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.network.evidence_text import format_evidence
from pgmpy_npbn.pages.variables import Outcome, Variable
from pgmpy_npbn.pages.view import ModelView

# Hardly any row has a typed value exactly. These many standard deviations count as close, for one value and several.
_CLOSE, _CLOSE_FOR_SEVERAL = 0.25, 0.5
_COMMON_SHARE = 0.05  # of the rows, such as the zeros of a column: enough to be matched exactly
_FEWEST_TO_DISAGREE = 10


def possible_range(view: ModelView, name: Hashable) -> tuple[float, float]:
    """What the label allows, or else the network, whose discrete variables end where the data did."""
    return view.variables[name].label.limits if _has_limits(view, name) else view.model.margins[name].limits


def _has_limits(view: ModelView, name: Hashable) -> bool:
    return any(map(math.isfinite, view.variables[name].label.limits))


def read_condition(view: ModelView, name: Hashable, text: str, base: float | None = None) -> Any:
    """Evidence for a query. A ValueError says why the text cannot be read, or why it is impossible."""
    variable = view.variables[name]
    condition = variable.read(text, base)
    if variable.levels is None:
        (low, high), (least, most) = ends_of(condition), possible_range(view, name)
        if high < least or low > most:
            span = (None if math.isinf(least) else least, None if math.isinf(most) else most)
            reason = "is not possible" if _has_limits(view, name) else "is not possible in this model"
            raise ValueError(f"{text.strip()} {reason}: the value must be {_in_words(variable, span)}.")
    return condition


def ends_of(condition: Any) -> tuple[float, float]:
    """The least and the greatest value that a condition on a number allows."""
    low, high = condition if isinstance(condition, tuple) else (condition, condition)
    return -math.inf if low is None else low, math.inf if high is None else high


def describe(variable: Variable, condition: Any) -> str:
    """Such as "usage at least 28%"."""
    return f"{variable.noun}{' ' if variable.levels is None else ' = '}{_in_words(variable, condition)}"


def _in_words(variable: Variable, condition: Any) -> str:
    words = ["up to"] * 2 + ["from"] * 2 if variable.is_time else ["at most", "below", "at least", "above"]
    match condition:
        case set():
            return " or ".join(variable.exact(level) for level in variable.levels or () if level in condition)
        case (None, high) if variable.levels is None:
            return f"{words[0] if '=' in format_evidence(condition) else words[1]} {variable.exact(high)}"
        case (low, None) if variable.levels is None:
            return f"{words[2] if '=' in format_evidence(condition) else words[3]} {variable.exact(low)}"
        case (low, high) if variable.levels is None:
            return f"from {variable.exact(low)} to {variable.exact(high)}"
    return variable.exact(condition)


class Matches(NamedTuple):
    """The real rows that fit the evidence, and whose outcome is known."""

    n_rows: int
    mean: float
    windows: list[str]
    """For each value that is matched only roughly, how roughly."""

    def disagree_with(self, estimate: float, outcome: Outcome) -> bool:
        spread = float(np.nanstd(outcome.values))
        is_far = abs(self.mean - estimate) > spread * max(0.25, 2.5 / math.sqrt(self.n_rows or 1))
        return is_far and self.n_rows >= _FEWEST_TO_DISAGREE and not self.windows


def _is_rare_value(view: ModelView, name: Hashable, condition: Any) -> bool:
    is_continuous = isinstance(condition, float) and view.model.margins[name].levels is None
    return is_continuous and bool(np.mean(view.variables[name].numbers == condition) < _COMMON_SHARE)


def matching_rows(view: ModelView, evidence: Mapping[Hashable, Any], outcome: Outcome) -> Matches:
    rows, windows = ~np.isnan(outcome.values) & (view.row_weights > 0), []
    rough = [name for name, given in evidence.items() if _is_rare_value(view, name, given)]
    for name, condition in evidence.items():
        variable = view.variables[name]
        if variable.levels is not None:
            rows &= variable.values.isin(condition if isinstance(condition, set) else [condition]).to_numpy()
            continue
        low, high = ends_of(condition)
        if name in rough:
            reach = float(f"{variable.spread * (_CLOSE if len(rough) == 1 else _CLOSE_FOR_SEVERAL):.1g}")
            low, high = round(low - reach, 12), round(high + reach, 12)
            text = variable.distance(reach) if variable.is_time else variable.exact(reach).removesuffix("%")
            windows.append(f"{variable.noun} within {text}")
        rows &= (variable.numbers >= low) & (variable.numbers <= high)
    return Matches(int(rows.sum()), outcome.average(view.row_weights, rows), windows)
