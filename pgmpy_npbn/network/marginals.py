"""One variable's distribution under evidence, in the data's units."""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.dependence import NormalMixtures
from pgmpy_npbn.margins import quadrature
from pgmpy_npbn.margins.integrals import mixture_moments, normal_means
from pgmpy_npbn.network.nodes import Node


class FreeValues(NamedTuple):
    """A variable without evidence of its own, whose score is a mixture of normals. Each method answers per row."""

    node: Node
    scores: NormalMixtures

    def means(self) -> FloatArray:
        weights, locations, sds = self.scores
        if len(weights) == 1:
            return np.array([self.moments()[0]])
        means = np.zeros(len(weights))
        for weight, location, sd in zip(weights.T, locations.T, sds.T, strict=True):
            means += weight * normal_means(self.node.curve, location, sd)
        return means

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation in the first row."""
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


class WeightedValues(NamedTuple):
    """One row's variable as rising values with weights: its evidence, draws from that, or a category's levels."""

    node: Node
    values: FloatArray
    weights: FloatArray

    def means(self) -> FloatArray:
        return np.array([self.moments()[0]])

    def moments(self) -> tuple[float, float]:
        offsets = self.values - self.values[0]
        mean = self.weights @ offsets
        return float(self.values[0] + mean), float(np.sqrt(self.weights @ (offsets - mean) ** 2))

    def quantiles(self, probabilities: FloatArray) -> FloatArray:
        reached = self.weights.cumsum()
        if self.node.margin.levels is None:
            return np.interp(probabilities, reached - self.weights / 2, self.values)[None]
        return self.values[reached[:-1].searchsorted(probabilities)][None]

    def below(self, x: FloatArray, inclusive: bool) -> FloatArray:
        reached = np.append(0.0, self.weights.cumsum())
        return np.atleast_2d(reached[self.values.searchsorted(x, "right" if inclusive else "left")] / reached[-1])


Marginal = FreeValues | WeightedValues


def summarise(nodes: list[Node], scores: NormalMixtures, probabilities: FloatArray, out: list[FloatArray]) -> None:
    """Write each node's mean, sd and quantiles from its own row of ``scores``. Together they share most of the work."""
    densities = quadrature.densities(*scores) if quadrature.suits(scores.locations, scores.sds).all() else None
    for at, (node, quantiles, figures) in enumerate(zip(nodes, scores.quantiles(probabilities), out, strict=True)):
        if densities is None:
            figures[:2] = FreeValues(node, scores.take(slice(at, at + 1))).moments()
        else:
            figures[:2] = node.quadrature.moments(densities[at])
        figures[2:] = node.value(quantiles)


def level_probabilities(marginal: Marginal) -> FloatArray:
    """``[row, level]`` of a discrete variable."""
    below = marginal.below(marginal.node.levels[:-1], inclusive=True)
    return np.clip(np.diff(below, prepend=0.0, append=1.0), 0, 1)
