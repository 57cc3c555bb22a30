"""The distribution of a category, or of a number with few values, given its parents."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.boosted.distributions import Distribution, pick
from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray


@dataclass(slots=True)
class LevelDistribution(Distribution):
    """``probabilities[level, row, particle]``."""

    node: Node
    probabilities: FloatArray

    def take(self, rows: BoolArray) -> Distribution:
        return LevelDistribution(self.node, self.probabilities[:, rows])

    def draw(self, noise: FloatArray) -> FloatArray:
        return np.asarray(self.node.levels[pick(self.probabilities, ndtr(noise))[0]])

    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        allowed = allowed_levels(self.node, known)
        masses = self.probabilities[allowed]
        return self.node.levels[allowed][pick(masses, ndtr(noise))[0]], np.log(masses.sum(axis=0))

    def log_likelihoods(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        return (logs := np.log(self._at(values))), logs

    def marginal(self, weights: FloatArray) -> Marginal:
        return WeightedValues.of_levels(self.node, (self.probabilities * weights).sum(axis=2).T)

    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """That of all the levels that are no likelier."""
        mean = LevelDistribution(self.node, (self.probabilities * weights).sum(axis=2, keepdims=True))
        own = (
            mean._at(known)
            if isinstance(known, np.ndarray)
            else mean.probabilities[allowed_levels(self.node, known)].max(0)
        )
        return np.asarray((mean.probabilities * (mean.probabilities <= own)).sum(axis=0)[:, 0])

    def counterfactual(self, values: FloatArray, changed: Distribution, rng: np.random.Generator) -> FloatArray:
        """Ordered levels keep their quantile. Others keep their Gumbel noise (Oberst and Sontag, 2019)."""
        assert isinstance(changed, LevelDistribution)
        is_own = (np.arange(len(self.probabilities))[:, None] == level_indices(self.node, values))[:, :, None]
        if not self.node.is_nominal:
            reached = (self.probabilities.cumsum(axis=0) * is_own).sum(axis=0)
            picks = pick(changed.probabilities, reached - self._at(values) * rng.random(reached.shape))[0]
        else:  # the first of several exponential clocks to ring names the level
            later = rng.exponential(size=is_own.shape) / self.probabilities * ~is_own
            waits = later + rng.exponential(size=is_own.shape[1:])
            picks = (waits * self.probabilities / changed.probabilities).argmin(axis=0)
        return np.asarray(self.node.levels[picks[:, 0]])

    def _at(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.probabilities[level_indices(self.node, values), np.arange(len(values))])


def level_indices(node: Node, values: FloatArray) -> IntArray:
    """The nearest level's, for a number that no fitted row has."""
    return np.searchsorted((node.levels[1:] + node.levels[:-1]) / 2, values)


def allowed_levels(node: Node, known: Observation) -> BoolArray:
    """Those in a range or a set. If it holds none, the nearest."""
    levels = node.levels
    gaps = (
        np.abs(levels[:, None] - known.levels).min(axis=1)
        if known.levels
        else np.abs(levels - levels.clip(known.low, known.high))
    )
    return np.asarray(gaps == gaps.min())
