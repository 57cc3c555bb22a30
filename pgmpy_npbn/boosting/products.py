"""Slopes that vary with another input. Trees would follow such a product only in steps."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.tables import FloatArray, IntArray

_FALSE_ALARMS = 0.002  # per regression. They are screened on the held-out rows too, so few may pass by chance.
_MOST_PRODUCTS = 6  # each one slows the solver, and the trees can take up the rest


class Product(NamedTuple):
    """The `Feature.lines` of two inputs multiplied. Only the first may be a category."""

    first: int
    second: int


def find_products(features: Sequence[Feature], rows: IntArray, slopes: FloatArray) -> list[Product]:
    """Those that the rows' remaining ``slopes`` of the log-likelihood clearly ask for, by a score test."""
    is_number = np.array([not feature.grid.is_category for feature in features])
    if len(features) < 2 or not is_number.any():
        return []
    lines, numbers = [feature.line_design.take(rows, 1) for feature in features], np.flatnonzero(is_number)
    firsts, starts = np.vstack(lines) * slopes, np.cumsum([0, *map(len, lines)])
    seconds = np.vstack([lines[at] for at in numbers])
    squares = np.add.reduceat((firsts @ seconds.T) ** 2 / (firsts**2 @ seconds.T**2 + 1e-100), starts[:-1])
    is_new = ~is_number[:, None] | (np.arange(len(features))[:, None] < numbers)
    chances = np.where(is_new, chdtrc(np.diff(starts)[:, None], squares), 1) * is_new.sum()
    best = zip(
        *np.unravel_index(chances.argsort(axis=None, kind="stable")[:_MOST_PRODUCTS], chances.shape), strict=True
    )
    return [Product(int(a), int(numbers[b])) for a, b in best if chances[a, b] < _FALSE_ALARMS]
