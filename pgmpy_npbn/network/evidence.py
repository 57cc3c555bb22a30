"""Evidence as users give it, checked and put on the scale of normal scores."""

import math
from collections.abc import Hashable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.margins import Margin
from pgmpy_npbn.network.parameters import Parameters

Values = Mapping[Any, float]
Evidence = Mapping[Any, float | tuple[float | None, float | None]]

_NARROWEST_INTERVAL = 1e-9


class Finding(NamedTuple):
    """What is known of one variable: closed bounds on its value, and on its score."""

    low: float
    high: float
    low_score: float
    high_score: float
    extrapolated: bool

    @property
    def is_exact(self) -> bool:
        return self.low_score == self.high_score


Findings = Mapping[Hashable, Finding]


def read_evidence(parameters: Parameters, evidence: Evidence | None) -> dict[Hashable, Finding]:
    """Findings from values and ``(low, high)`` intervals."""
    return {
        name: (_interval if isinstance(given, tuple | list | np.ndarray) else _value)(
            name, parameters.margin(name), given
        )
        for name, given in _items(evidence)
    }


def read_values(parameters: Parameters, values: Values | None) -> dict[Hashable, Finding]:
    """Findings from single values only."""
    return {name: _value(name, parameters.margin(name), given) for name, given in _items(values)}


def read_number(name: Hashable, given: object) -> float:
    """One finite value of the variable ``name``."""
    if not isinstance(given, Real | Decimal | np.bool_) or not math.isfinite(given):
        raise ValueError(f"The value of {name!r} must be one finite number, got {given!r}.")
    return float(given)


def read_bounds(name: Hashable, given: Any) -> tuple[float, float]:
    """The ends of an interval, where None or an infinity leaves an end open."""
    if len(given) != 2:
        raise ValueError(f"An interval for {name!r} is (low, high), got {given!r}.")
    low, high = (
        open_end if end is None or (isinstance(end, Real) and end == open_end) else read_number(name, end)
        for end, open_end in zip(given, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"The interval for {name!r} is empty: its low end {low:g} is above its high end {high:g}.")
    return low, high


def _items(evidence: Any) -> Any:
    if evidence is not None and not hasattr(evidence, "items"):
        raise TypeError(f"Expected a mapping from variables to values, such as {{'x': 1.5}}, got {evidence!r}.")
    return () if evidence is None else evidence.items()


def _value(name: Hashable, margin: Margin, given: Any) -> Finding:
    value = read_number(name, given)
    score = float(margin.score(value))
    return Finding(value, value, score, score, bool(margin.extrapolates(value)))


def _interval(name: Hashable, margin: Margin, given: Any) -> Finding:
    low, high = read_bounds(name, given)
    outside = bool(margin.extrapolates(np.clip(margin.value(0.0), low, high)))  # even its most central value
    if outside:
        low_score, high_score = (end if math.isinf(end) else float(margin.score(end)) for end in (low, high))
    else:
        low_score, high_score = float(margin.lowest_score(low)), float(margin.highest_score(high))
    if high_score - low_score < _NARROWEST_INTERVAL:
        high_score = low_score
    return Finding(low, high, low_score, high_score, outside)
