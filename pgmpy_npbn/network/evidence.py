"""Evidence as users give it, checked and turned into bounds on the scores."""

import math
from collections.abc import Collection, Hashable, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint, Observation
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.dependence.observations import observe_levels, observe_range, observe_value
from pgmpy_npbn.network.evidence_text import parse_evidence
from pgmpy_npbn.tables import require_known

Evidence = Mapping[Any, Any]
"""Per variable: a number, a label, a date, ``(low, high)``, a set of levels, or text that `parse_evidence` reads."""
Values = Evidence
"""Evidence in which each variable has one value."""

_NUMBER = (float, Real, Decimal, np.bool_)  # a float is Real too, but quicker to test for
_NARROW_FLOAT = (np.float32, np.float16)
_SEVERAL = (tuple, list, set, frozenset, np.ndarray)


def read_evidence(joint: Joint, evidence: Evidence | None) -> dict[Hashable, Observation]:
    """Every question reads its evidence here."""
    if evidence is None:
        return {}
    if not hasattr(evidence, "items"):
        raise TypeError(f"Expected a mapping from variables to values, such as {{'x': 1.5}}, got {evidence!r}.")
    return {name: observe(joint.node(name), given) for name, given in evidence.items()}


def read_values(joint: Joint, values: Values | None) -> dict[Hashable, Observation]:
    """Evidence that must be one value per variable, as ``do`` is."""
    observations = read_evidence(joint, values)
    for name, given in () if values is None else values.items():
        if observations[name].low != observations[name].high:
            raise ValueError(f"The value of {name!r} must be one finite number or label, got {given!r}.")
    return observations


def refuse_both(do: Collection[Hashable], observed: Collection[Hashable]) -> None:
    """Refuse a variable that is both set and observed."""
    if both := [name for name in do if name in observed]:
        raise ValueError(f"{both[0]!r} is in both evidence and do. Observe it or set it, not both.")


def observe(node: Node, given: Any) -> Observation:
    """One variable's evidence."""
    given = parsed(node, given)
    if isinstance(given, _SEVERAL) and not _is_label(node, given):
        if isinstance(given, Set) or (isinstance(given, list) and not node.margin.column_type.ordered):
            return observe_levels(node, sorted({read_value(node, level) for level in given}))
        return observe_range(node, *read_range(node, given))
    return observe_value(node, read_value(node, given))


def read_value(node: Node, given: Any) -> float:
    """One finite number, the code of one label, or a time in days."""
    given, levels = parsed(node, given), node.margin.column_type.levels
    if levels is not None:
        if not isinstance(given, Hashable):
            raise ValueError(f"The value of {node.name!r} must be one of its labels, got {given!r}.")
        require_known([given], levels, f"level of {node.name!r},")
        return float(levels.index(given))
    column_type = node.margin.column_type
    if column_type.is_time and pd.api.types.is_scalar(given) and pd.notna(given):
        return float(column_type.encode([given], node.name)[0])
    if not isinstance(given, _NUMBER) or isinstance(given, np.timedelta64) or not math.isfinite(given):
        raise ValueError(f"The value of {node.name!r} must be one finite number, got {given!r}.")
    if column_type.is_narrow or isinstance(given, _NARROW_FLOAT):  # 0.3, not 0.300000012
        return float(column_type.encode(np.array([given]))[0])
    return float(given)


def read_range(node: Node, given: Any) -> tuple[float, float]:
    """The ends of an interval, where None or an infinity leaves an end open."""
    if len(given) != 2:
        raise ValueError(f"An interval for {node.name!r} is (low, high), got {given!r}. Give several levels as a set.")
    if not node.margin.column_type.ordered:
        raise ValueError(f"The levels of {node.name!r} have no order, so {given!r} is no range. Give a set of them.")
    low, high = (
        open_end if end is None or (isinstance(end, Real) and end == open_end) else read_value(node, end)
        for end, open_end in zip(given, (-math.inf, math.inf), strict=True)
    )
    if low > high:
        raise ValueError(f"The interval for {node.name!r} is empty: {given[0]!r} lies above {given[1]!r}.")
    return low, high


def _is_label(node: Node, given: Any) -> bool:
    return node.has_labels and isinstance(given, Hashable) and given in (node.margin.column_type.levels or ())


def parsed(node: Node, given: Any) -> Any:
    """Text that is no label, read by `parse_evidence`. Anything else stays as it is."""
    if not isinstance(given, str) or _is_label(node, given):
        return given
    try:
        return parse_evidence(given, node.margin)
    except ValueError as error:
        raise ValueError(f"The evidence on {node.name!r} is not valid. {error}") from None
