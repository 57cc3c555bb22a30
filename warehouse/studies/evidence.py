"""Reading evidence such as q90 or +10% against the rows of one model, and refusing impossible values."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pgmpy_npbn
from ingest.variables import PERCENT, STATISTICS
from warehouse.studies.study import Study

if TYPE_CHECKING:
    import pandas as pd

Evidence = dict[str, Any]
"""Per variable a number, a range, a label or a set of labels, as the library takes them."""


def resolve_evidence(study: Study, written: Mapping[str, float | str], rows: pd.DataFrame) -> Evidence:
    """Turn written evidence into the library's. Changes and quantiles refer to ``rows``.

    Raises a ValueError for evidence that is unreadable or impossible.
    """
    evidence = {}
    for name, text in written.items():
        percent = study.label(name).unit == PERCENT or None
        try:
            evidence[name] = pgmpy_npbn.parse_evidence(str(text), rows[name], percent=percent)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        if rows[name].dtype.kind == "f":
            require_possible(study, rows[name], evidence[name])
    return evidence


def describe_evidence(evidence: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} {pgmpy_npbn.format_evidence(value)}" for name, value in evidence.items())


def possible_values(study: Study, column: pd.Series) -> tuple[float, float]:
    """The least and greatest value that a numeric variable can have: as the study says, or by its definition."""
    if column.name in study.bounds:
        low, high = study.bounds[column.name]
        return -math.inf if low is None else low, math.inf if high is None else high
    return known_bounds(column)


def known_bounds(column: pd.Series) -> tuple[float, float]:
    known = STATISTICS.get(column.name)
    # A query may give a known name to something else, such as AST to a season's total.
    if known and known.bounds[0] <= column.min() and column.max() <= known.bounds[1]:
        return known.bounds
    return -math.inf, math.inf


def ends_of(given: float | tuple[float | None, float | None]) -> tuple[float, float]:
    """The ends of a range, or a value twice."""
    low, high = given if isinstance(given, tuple) else (given, given)
    return -math.inf if low is None else low, math.inf if high is None else high


def require_possible(study: Study, column: pd.Series, given: Any) -> None:
    """Raise a ValueError for a value, or a whole range, outside the variable's bounds."""
    name, (low, high), (least, greatest) = column.name, ends_of(given), possible_values(study, column)
    if high < least or low > greatest:
        limit = f"below {least:g}" if high < least else f"above {greatest:g}"
        raise ValueError(f"{describe_evidence({name: given})} is impossible: {name} is never {limit}.")
