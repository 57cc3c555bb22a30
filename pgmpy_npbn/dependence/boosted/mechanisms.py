"""How one variable follows from its parents' values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit

from pgmpy_npbn.boosting import Ensemble
from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.dependence.boosted.distributions import Distribution
from pgmpy_npbn.dependence.boosted.levels import LevelDistribution
from pgmpy_npbn.dependence.boosted.scores import ScoreDistribution
from pgmpy_npbn.dependence.boosted.shaped import ShapedDistribution, Split
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.tables import FloatArray, IntArray

_MOST_LOG_ODDS = 16.0  # no level is ever quite impossible


@dataclass(frozen=True, eq=False)
class Mechanism(ABC):
    """Regressions on the variables at the positions ``parents``."""

    parents: IntArray
    ensembles: list[Ensemble]

    @property
    def warps(self) -> list[Warp]:
        """As in `Node`."""
        return []

    @abstractmethod
    def distribution(self, node: Node, positions: Positions) -> Distribution:
        """Given ``positions[variable, row, particle]``, of which only the parents' are read."""


@dataclass(frozen=True, eq=False)
class ScoreMechanism(Mechanism):
    """A regression for the middle and the spread of a score, on the scale that ``warp`` gives it.

    Any further ones correct its shape: each has one of the ``questions`` about the bins between the ``cuts``.
    """

    warp: Warp
    n_rows: int
    cuts: FloatArray = field(default_factory=lambda: np.empty(0))
    questions: IntArray = field(default_factory=lambda: np.empty((0, 3), dtype=np.int64))

    @property
    def warps(self) -> list[Warp]:
        return [self.warp]

    def distribution(self, node: Node, positions: Positions) -> Distribution:
        outputs = self.ensembles[0].predict(positions.reshape(len(positions), -1), self.parents)
        locations, log_sds = outputs.T.reshape(2, *positions.shape[1:])
        score = node, self.n_rows, locations, log_sds
        if not len(self.questions):
            return ScoreDistribution(*score)
        return ShapedDistribution(*score, self._edges, self._splits, positions[self.parents])

    @cached_property
    def _edges(self) -> FloatArray:
        return np.concatenate([[-np.inf], self.warp.to_latent(self.cuts), [np.inf]])

    @cached_property
    def _splits(self) -> list[Split]:
        """The first split of all may have no correction, though those of its halves do."""
        both = zip(self.questions.tolist(), self.ensembles[1:], strict=True)
        splits = [Split(low, middle, high, correction) for (low, middle, high), correction in both]
        first, n_bins = splits[0], len(self.cuts) + 1
        if first.high - first.low < n_bins:
            splits.insert(0, Split(0, first.low or first.high, n_bins, None))
        return splits


@dataclass(frozen=True, eq=False)
class LevelMechanism(Mechanism):
    """A regression per question: "the level ``order[0]``?", "if not, ``order[1]``?", and so on."""

    order: IntArray

    def distribution(self, node: Node, positions: Positions) -> Distribution:
        cells = positions.reshape(len(positions), -1)
        probabilities, left = np.empty((len(self.order), cells.shape[1])), np.ones(cells.shape[1])
        for level, ensemble in zip(self.order, self.ensembles, strict=False):
            probabilities[level] = left * expit(
                ensemble.predict(cells, self.parents)[:, 0].clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)
            )
            left -= probabilities[level]
        probabilities[self.order[-1]] = left
        return LevelDistribution(node, np.maximum(probabilities, 1e-30).reshape(-1, *positions.shape[1:]))
