"""A monitor's geometry for its SVG template. matplotlib would take too long for every click."""

import math

from pgmpy_npbn.data import FloatArray

_MOST_TICKS = 5


def bars(heights: FloatArray, width: float) -> str:
    """Path data for bars in a box that is one unit wide per bin and one high. `width` is a share of the bin."""
    return "".join(
        f"M{number + (1 - width) / 2:.2f} 1v-{height:.3f}h{width}V1z" for number, height in enumerate(heights.tolist())
    )


def ticks(edges: FloatArray) -> list[float]:
    """A few round edges to label."""
    width = edges[1] - edges[0]
    every = next(every for every in (1, 2, 5, 10) if len(edges) <= every * _MOST_TICKS)
    return [edge for edge in edges.tolist() if round(edge / width) % every == 0]


def slider_step(edges: FloatArray) -> float:
    """The power of ten at or below the bins' width."""
    return 10.0 ** math.floor(math.log10(1.5 * (edges[1] - edges[0])))
