"""Draws from a variable's distribution in each row, within intervals, and the distributions that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.marginals import Combined, Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.formulas.solving import MAX_LISTED_LEVELS, Intervals, atoms, possible_parts, single_values
from pgmpy_npbn.tables import FloatArray, IntArray

_REACH = 9.0  # in normal scores
_HALVINGS = 13  # to 0.002 of a score, within which a distribution function is straight
_DENSITY_WINDOW = np.array([-0.03, 0.03])  # in normal scores: wide enough to smooth a sample's steps
_LEAST_PROBABILITY = 1e-100  # evidence that the dependence all but rules out still holds


def is_listed(node: Node) -> bool:
    """Whether the variable has few enough levels to go through them all."""
    return node.margin.levels is not None and len(node.levels) <= MAX_LISTED_LEVELS


def normal_grid(size: int) -> tuple[FloatArray, FloatArray]:
    """Probabilities that reach far into both tails, and their weights in a mean."""
    scores = np.linspace(-1, 1, size) * min(1 + np.log(size) / 1.6, 7.5)
    weights = np.exp(-0.5 * scores**2)
    return np.asarray(ndtr(scores)), weights / weights.sum()


def level_probabilities(marginal: Marginal, allowed: Intervals | None) -> FloatArray:
    """``[row, level]``: the probability of each level that is allowed, and 0 for the others."""
    probabilities = marginal.probabilities()
    if allowed is None:
        return probabilities
    return np.asarray(np.maximum(probabilities, _LEAST_PROBABILITY) * allowed.contain(marginal.node.levels))


def draw(marginal: Marginal, allowed: Intervals | None, shares: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The values at ``shares[row, draw]`` of the allowed probability, and that probability per row."""
    node = marginal.node
    if is_listed(node):
        probabilities = level_probabilities(marginal, allowed)
        return node.levels[_pick(probabilities, shares)[0]], probabilities.sum(axis=1)
    if allowed is None:
        return quantiles_by_row(marginal, shares), np.ones(len(shares))
    is_whole = node.margin.column_type.whole or node.margin.levels is not None
    if is_whole:
        allowed = possible_parts(node.margin, allowed)
    low, high = (np.nan_to_num(end, nan=np.inf, posinf=np.inf, neginf=-np.inf) for end in allowed)
    start = marginal.below(low, inclusive=False)
    masses = np.where(np.isnan(allowed.low), 0, np.maximum(marginal.below(high, True) - start, _LEAST_PROBABILITY))
    points = np.where(low == high, low, np.nan) if is_whole else single_values(node.margin, allowed)
    if node.margin.levels is None and not np.isnan(points).all():
        masses = _point_masses(marginal, points, 1.0 if is_whole else allowed.high - allowed.low, masses)
    pieces, within = _pick(masses, shares)
    low, high, start, mass, values = (np.take_along_axis(own, pieces, 1) for own in (low, high, start, masses, points))
    if np.isnan(values).any():
        values = np.where(np.isnan(values), quantiles_by_row(marginal, start + within * mass).clip(low, high), values)
    return values, masses.sum(axis=1)


def quantiles_by_row(marginal: Marginal, probabilities: FloatArray) -> FloatArray:
    """As `Marginal.quantiles`, for ``[row, probability]``."""
    margin = marginal.node.margin
    scores, below, above = np.full(probabilities.shape, -_REACH), np.zeros(1), np.ones(1)
    for step in _REACH / 2.0 ** np.arange(_HALVINGS):
        reached = marginal.below(np.interp(scores + step, *margin.curve), inclusive=True)
        is_short = reached < probabilities
        scores += step * is_short
        below, above = np.where(is_short, reached, below), np.where(is_short, above, reached)
    if margin.levels is not None:
        return margin.value(scores + step)
    rest = ((probabilities - below) / np.maximum(above - below, _LEAST_PROBABILITY)).clip(0, 1)
    values = np.interp(scores + step * rest, *margin.curve)
    return np.asarray(np.rint(values) if margin.column_type.whole else values)


def weighted_values(node: Node, values: FloatArray, weights: FloatArray) -> Marginal:
    """The distribution of ``[row, draw]``, without the draws that are undefined. A row of only those has none."""
    values, weights = np.broadcast_arrays(values, weights)
    if not (is_finite := np.isfinite(values)).all():
        weights = weights * is_finite
    if not (has_answer := weights.any(axis=1)).all():
        rows = np.flatnonzero(has_answer)
        return Parts.of(
            node, len(values), [(rows, weighted_values(node, values[rows], weights[rows]))] if len(rows) else []
        )
    if not (is_used := weights > 0).all():  # they join a value that counts, and so bend no quantile
        values = np.where(is_used, values, np.take_along_axis(values, weights.argmax(axis=1)[:, None], 1))
    weights = weights / weights.sum(axis=1, keepdims=True)
    if node.has_labels:
        n_levels = len(node.levels)
        cells = node.levels.searchsorted(values).clip(max=n_levels - 1) + n_levels * np.arange(len(values))[:, None]
        totals = np.bincount(cells.ravel(), weights.ravel(), len(values) * n_levels)
        return WeightedValues.of_levels(node, totals.reshape(len(values), -1).astype(np.float64))
    return WeightedValues.of_draws(node, values, weights)


@dataclass(slots=True)
class Parts(Combined):
    """Rows that are in no part have no distribution, and answer NaN."""

    @classmethod
    def of(cls, node: Node, n_rows: int, parts: Sequence[tuple[IntArray, Marginal]]) -> "Parts":
        return cls(node, np.arange(n_rows), parts)

    def moments(self) -> tuple[float, float]:
        return Combined.moments(self) if any(self.sources[0] in rows for rows, _ in self.parts) else (np.nan, np.nan)

    def probabilities(self) -> FloatArray:
        return self._each(self.node.levels.shape, lambda part: part.probabilities())

    def most_probable(self) -> FloatArray:
        return self._each((), lambda part: part.most_probable())


@dataclass(slots=True)
class Averaged(Marginal):
    """Each row is a mixture of some rows of ``parts``, which are listed with their ``owners`` in rising order."""

    parts: Marginal
    owners: IntArray
    weights: FloatArray

    def means(self) -> FloatArray:
        return self._average(self.parts.means())

    def moments(self) -> tuple[float, float]:
        probabilities, weights = normal_grid(256)
        return WeightedValues(self.node, self.quantiles(probabilities)[:1], weights[None]).moments()

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        return quantiles_by_row(self, np.tile(probabilities, (self.owners[-1] + 1, 1)))

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        return self._average(self.parts.below(x[self.owners] if x.ndim == 2 else x, inclusive))

    def probabilities(self) -> FloatArray:
        return self._average(self.parts.probabilities())

    def take(self, rows: Any) -> Marginal:
        counts = np.bincount(self.owners)
        starts, counts = (counts.cumsum() - counts)[rows], counts[rows]
        owners = np.arange(len(counts)).repeat(counts)
        at = np.arange(len(owners)) + (starts - counts.cumsum() + counts)[owners]
        return Averaged(self.node, self.parts.take(at), owners, self.weights[at])

    def _average(self, figures: FloatArray) -> FloatArray:
        return np.add.reduceat((figures.T * self.weights).T, np.flatnonzero(np.diff(self.owners, prepend=-1)))


def _pick(masses: FloatArray, shares: FloatArray) -> tuple[IntArray, FloatArray]:
    """The piece of ``masses[row, piece]`` in which each share of their sum falls, and its share of that piece."""
    masses = masses / np.maximum(masses.sum(axis=1, keepdims=True), np.finfo(np.float64).tiny)
    reached, pieces = masses.cumsum(axis=1), np.zeros(shares.shape, dtype=np.int64)
    for edge in reached.T[:-1]:
        pieces += shares * reached[:, -1:] > edge[:, None]
    own, end = np.take_along_axis(masses, pieces, 1), np.take_along_axis(reached, pieces, 1)
    return pieces, (1 - (end - shares) / np.maximum(own, _LEAST_PROBABILITY)).clip(0, 1)


def _point_masses(marginal: Marginal, points: FloatArray, widths: Any, masses: FloatArray) -> FloatArray:
    """The ``masses``, with density times width at each point that is too narrow to measure and is no atom."""
    margin, x = marginal.node.margin, np.nan_to_num(points)
    scores = margin.score(x)
    start, end = (np.interp(scores + side, *margin.curve) for side in _DENSITY_WINDOW)
    is_smooth = ~np.isnan(points) & ~np.isin(points, atoms(margin)) & (end - start > widths)
    is_smooth &= (margin.limits[0] <= x) & (x <= margin.limits[1])
    around = marginal.below(end, inclusive=False) - marginal.below(start, inclusive=True)
    return np.asarray(
        np.divide(around * np.where(is_smooth, widths, 0), end - start, out=masses.copy(), where=is_smooth)
    )
