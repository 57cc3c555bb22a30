"""How a quantile function goes on past the ends of its sample."""

import numpy as np

from pgmpy_npbn.tables import FloatArray

# Distances from the sample's end, in normal scores. The last lies further out than evidence reaches in practice.
_STRAIGHT = np.array([2.0, 40.0])
_CURVED = np.array([0.25, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0, 20.0, 40.0])
# The slope is read inside the sample, where one wild extreme cannot set it. Wider windows serve if that part is level.
_WINDOWS = ((1.5, 0.4), (1.5, 0.0), (np.inf, 0.0))
_LARGEST = np.finfo(np.float64).max / 4


def upper_tail(scores: FloatArray, values: FloatArray, limit: float) -> tuple[FloatArray, FloatArray]:
    """The knots that continue a rising curve: straight, or straight in the log of the distance to a finite limit."""
    if values[-1] >= limit:
        return np.empty(0), np.empty(0)
    if np.isinf(limit):
        with np.errstate(over="ignore"):
            tail = np.minimum(values[-1] + _slope(scores, values) * _STRAIGHT, max(_LARGEST, values[-1]))
        return scores[-1] + _STRAIGHT, tail
    distance = limit - values[-1]
    rate = _slope(scores, -np.log1p((values[-1] - values) / distance))
    decay = -rate * _CURVED
    # Each form keeps its digits at its own end: next to the sample, and next to the limit.
    tail = np.where(decay > -1, values[-1] - distance * np.expm1(decay), limit - distance * np.exp(decay))
    return scores[-1] + _CURVED, tail


def lower_tail(scores: FloatArray, values: FloatArray, limit: float) -> tuple[FloatArray, FloatArray]:
    """The mirror image of `upper_tail`."""
    scores, values = upper_tail(-scores[::-1], -values[::-1], -limit)
    return -scores[::-1], -values[::-1]


def _slope(scores: FloatArray, values: FloatArray) -> float:
    for window in _WINDOWS:
        ends = np.maximum(scores[-1] - np.array(window), scores[0])
        low, high = np.interp(ends, scores, values)
        if high > low:
            return float((high - low) / (ends[1] - ends[0]))
    return 0.0
