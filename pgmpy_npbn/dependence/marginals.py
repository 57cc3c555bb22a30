"""One variable's distribution under evidence, in the data's units, in each of some rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import NormalMixtures
from pgmpy_npbn.margins import quadrature
from pgmpy_npbn.margins.integrals import mixture_moments, normal_means
from pgmpy_npbn.tables import FloatArray, IntArray

_TAIL_SCORES = np.linspace(-6.5, 6.5, 8192)  # close enough together for the steps of a count


@dataclass(slots=True)
class Marginal(ABC):
    """Each method answers per row. An unordered category has only `probabilities` and `most_probable`."""

    node: Node

    @abstractmethod
    def means(self) -> FloatArray:
        """``[row]``."""

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation in the first row."""

    @abstractmethod
    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        """``[row, probability]``."""

    @abstractmethod
    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        """``[row, point]``: the probability below ``x``, which is indexed the same way or by point alone."""

    @abstractmethod
    def take(self, rows: Any) -> "Marginal":
        """In the rows at this index."""

    def probabilities(self) -> FloatArray:
        """``[row, level]`` of a discrete variable."""
        below = self.below(self.node.levels[:-1], inclusive=True)
        return np.clip(np.diff(below, prepend=0.0, append=1.0), 0, 1)

    def most_probable(self) -> FloatArray:
        """``[row]``: a discrete variable's likeliest level."""
        return np.asarray(self.node.levels[self.probabilities().argmax(axis=1)])

    def tail_mean(self, probability: float, lower: bool) -> float:
        """In the first row, the mean of the quantiles above this probability, or of those below it."""
        shares = (probability if lower else 1 - probability) * ndtr(_TAIL_SCORES)
        quantiles = self.take(np.s_[:1]).quantiles((shares if lower else 1 - shares).clip(max=1 - 1e-15))
        return float(np.average(quantiles[0], weights=np.exp(-0.5 * _TAIL_SCORES**2)))

    def percentiles(self, values: FloatArray) -> FloatArray:
        """``[row]``: the probability of less than the row's own value, plus half that of an equal one."""
        below = self.below(values[:, None], inclusive=False) + self.below(values[:, None], inclusive=True)
        return np.where(np.isnan(values), np.nan, below[:, 0] / 2)


@dataclass(slots=True)
class FreeValues(Marginal):
    """A variable without evidence of its own, whose score is a mixture of normals."""

    scores: NormalMixtures

    def take(self, rows: Any) -> Marginal:
        return FreeValues(self.node, self.scores.take(rows))

    def means(self) -> FloatArray:
        weights, locations, sds = self.scores
        if len(weights) == 1:
            return np.array([self.moments()[0]])
        means = np.zeros(len(weights))
        for weight, location, sd in zip(weights.T, locations.T, sds.T, strict=True):
            means += weight * normal_means(self.node.curve, location, sd)
        return means

    def moments(self) -> tuple[float, float]:
        (weights,), (locations,), (sds,) = self.scores
        is_wide, parts = quadrature.suits(locations, sds), []
        for is_quick, own in ((True, is_wide), (False, ~is_wide & (weights > 0))):
            if (share := weights[own].sum()) > 0:
                part = weights[own] / share, locations[own], sds[own]
                if is_quick:
                    found = self.node.quadrature.moments(quadrature.densities(*np.array(part)[:, None])[0])
                else:
                    found = mixture_moments(self.node.curve, *part)
                parts.append((share, *found))
        if len(parts) == 1:
            return parts[0][1:]
        (first, mean, sd), (second, other_mean, other_sd) = parts
        between = math.sqrt(first * second) * (other_mean - mean)
        return mean + second * (other_mean - mean), math.hypot(first**0.5 * sd, second**0.5 * other_sd, between)

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        return self.node.value(self.scores.quantiles(probabilities))

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        return self.scores.cdf(self.node.highest_score(x) if inclusive else self.node.lowest_score(x))

    def percentiles(self, values: FloatArray) -> FloatArray:
        node, actual = self.node, values[:, None]
        ends = np.hstack([node.lowest_score(actual), node.highest_score(actual)])
        ends = np.where(node.margin.extrapolates(actual), node.point(actual), ends)
        return np.asarray(self.scores.cdf(ends).mean(axis=1))


@dataclass(slots=True)
class WeightedValues(Marginal):
    """Rising ``values`` with ``weights[row, value]``: draws, or levels. One row of values serves for all the rows."""

    values: FloatArray
    weights: FloatArray

    @classmethod
    def of_draws(cls, node: Node, values: FloatArray, weights: FloatArray) -> "WeightedValues":
        """From ``[row, draw]`` in any order."""
        order = values.argsort(axis=1)
        return cls(node, np.take_along_axis(values, order, 1), np.take_along_axis(weights, order, 1))

    @classmethod
    def of_levels(cls, node: Node, probabilities: FloatArray) -> "WeightedValues":
        """From ``[row, level]``."""
        return cls(node, node.levels[None], probabilities)

    @classmethod
    def certain(cls, node: Node, value: float) -> "WeightedValues":
        """One row with one value."""
        return cls(node, np.array([[value]]), np.ones((1, 1)))

    def take(self, rows: Any) -> Marginal:
        return WeightedValues(
            self.node, self.values if len(self.values) == 1 else self.values[rows], self.weights[rows]
        )

    def means(self) -> FloatArray:
        return np.asarray(self.values[:, 0] + np.vecdot(self.weights, self.values - self.values[:, :1]))

    def moments(self) -> tuple[float, float]:
        mean = self.means()[0]
        return float(mean), float(np.sqrt(self.weights[0] @ (self.values[0] - mean) ** 2))

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        # With each row's probabilities moved up by twice its number, one search serves all the rows.
        reached, shifts = self.weights.cumsum(axis=1), 2.0 * np.arange(len(self.weights))[:, None]
        values = np.broadcast_to(self.values, reached.shape).ravel()
        if self.node.margin.levels is not None:
            reached[:, -1] = 1.5
            return np.asarray(values[(reached + shifts).ravel().searchsorted(probabilities + shifts)])
        middles = reached - self.weights / 2 + shifts
        wanted = np.clip(probabilities + shifts, middles[:, :1], middles[:, -1:])
        return np.interp(wanted, middles.ravel(), values) if len(values) else wanted

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        reached, x = np.pad(self.weights.cumsum(axis=1), [(0, 0), (1, 0)]), np.atleast_2d(x)
        if len(self.values) == 1:
            counts = self.values[0].searchsorted(x, "right" if inclusive else "left")
        else:
            counts = (np.less_equal if inclusive else np.less)(self.values[:, None], x[:, :, None]).sum(axis=2)
        return np.asarray(np.take_along_axis(reached, counts, 1) / reached[:, -1:])


@dataclass(slots=True)
class Combined(Marginal):
    """Rows whose distributions have several forms. Each part has some numbered distributions, one in each of its rows.

    ``sources`` gives each row's number, so rows may share a distribution.
    """

    sources: IntArray
    parts: Sequence[tuple[IntArray, Marginal]]

    def means(self) -> FloatArray:
        return self._each((), lambda part: part.means())

    def moments(self) -> tuple[float, float]:
        return next(
            part.take(rows == self.sources[0]) for rows, part in self.parts if self.sources[0] in rows
        ).moments()

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        return self._each(probabilities.shape, lambda part: part.quantiles(probabilities))

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        if x.ndim == 1:
            return self._each(x.shape, lambda part: part.below(x, inclusive))
        return self._row_by_row(x.shape[1:], lambda part, rows: part.below(x[rows], inclusive))

    def percentiles(self, values: FloatArray) -> FloatArray:
        return self._row_by_row((), lambda part, rows: part.percentiles(values[rows]))

    def take(self, rows: Any) -> Marginal:
        return Combined(self.node, self.sources[rows], self.parts)

    def _each(self, shape: tuple[int, ...], question: Callable[[Marginal], FloatArray]) -> FloatArray:
        answers = np.full((self._n_sources, *shape), np.nan)
        for rows, part in self.parts:
            answers[rows] = question(part)
        return answers[self.sources]

    def _row_by_row(self, shape: tuple[int, ...], question: Callable[[Marginal, IntArray], FloatArray]) -> FloatArray:
        answers, places = np.full((len(self.sources), *shape), np.nan), np.full((2, self._n_sources), -1)
        for number, (rows, _) in enumerate(self.parts):
            places[0, rows], places[1, rows] = number, np.arange(len(rows))
        numbers, inside = places[:, self.sources]
        for number, (_, part) in enumerate(self.parts):
            if len(rows := np.flatnonzero(numbers == number)):
                answers[rows] = question(part.take(inside[rows]), rows)
        return answers

    @property
    def _n_sources(self) -> int:
        return 1 + int(max([self.sources.max(initial=0), *(rows.max(initial=0) for rows, _ in self.parts)]))


def summarise(nodes: list[Node], scores: NormalMixtures, probabilities: FloatArray, out: list[FloatArray]) -> None:
    """Write each node's mean, sd and quantiles from its own row of ``scores``. Together they share most of the work."""
    densities = quadrature.densities(*scores) if quadrature.suits(scores.locations, scores.sds).all() else None
    for at, (node, quantiles, figures) in enumerate(zip(nodes, scores.quantiles(probabilities), out, strict=True)):
        if densities is None:
            figures[:2] = FreeValues(node, scores.take(slice(at, at + 1))).moments()
        else:
            figures[:2] = node.quadrature.moments(densities[at])
        figures[2:] = node.value(quantiles)
