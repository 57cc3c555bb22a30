"""A value, a range or a set of levels, as bounds on a variable's scores."""

import math

import numpy as np

from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import Bounds

_NARROWEST_INTERVAL = 1e-9


def observe_value(node: Node, value: float) -> Observation:
    """The value is this one."""
    low, high = node.margin.range
    extrapolated = not low <= value <= high if math.isfinite(high - low) else bool(node.margin.extrapolates(value))
    return Observation(value, value, node.bounds([value]), extrapolated)


def observe_range(node: Node, low: float, high: float) -> Observation:
    """The value is from ``low`` to ``high``."""
    margin = node.margin
    outside = bool(margin.extrapolates(np.clip(margin.value(0.0), low, high)))  # even its most central value
    if outside:
        start, end = (end if math.isinf(end) else float(node.point(end)) for end in (low, high))
    else:
        start, end = float(node.lowest_score(low)), float(node.highest_score(high))
    if not end - start >= _NARROWEST_INTERVAL:
        end = start
    return Observation(low, high, Bounds(np.array([[start]]), np.array([[end]])), outside)


def observe_levels(node: Node, values: list[float]) -> Observation:
    """The value is one of these, which rise."""
    if not values:
        raise ValueError(f"The set of levels of {node.name!r} is empty.")
    if node.is_nominal:
        return Observation(values[0], values[-1], node.bounds(values), levels=tuple(values))
    low, high = node.lowest_score(np.array(values)), node.highest_score(np.array(values))
    occurs = high > low
    if not occurs.any() and node.has_labels:  # the category lists them, though no row has one
        return observe_range(node, values[0], values[-1])
    if not occurs.any():
        raise ValueError(f"{node.name!r} never takes any of the values in that set. For a range, give (low, high).")
    low, high = low[occurs], high[occurs]
    apart = low[1:] > high[:-1]  # neighbours make one interval
    starts, ends = low[np.append(True, apart)], high[np.append(apart, True)]
    return Observation(values[0], values[-1], Bounds(starts[:, None], ends[:, None]), levels=tuple(values))
