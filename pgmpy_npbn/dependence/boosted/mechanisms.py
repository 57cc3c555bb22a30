"""How one variable follows from its parents' values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from pgmpy_npbn.boosting import Ensemble
from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.dependence.boosted.distributions import Distribution
from pgmpy_npbn.dependence.boosted.levels import LevelDistribution
from pgmpy_npbn.dependence.boosted.scores import ScoreDistribution, ShapedDistribution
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
        cells, shape = positions.reshape(len(positions), -1), (2, *positions.shape[1:])
        outputs, *more = (ensemble.predict(cells, self.parents).T.reshape(shape) for ensemble in self.ensembles)
        score = ScoreDistribution(node, self.n_rows, *outputs)
        return ShapedDistribution.of(score, self.cuts, self.questions, [each[0] for each in more]) if more else score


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
