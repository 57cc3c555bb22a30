"""How one variable follows from its parents' values."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pgmpy_npbn.boosting import Ensemble
from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.dependence.boosted.distributions import Distribution, LevelDistribution, ScoreDistribution
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.tables import IntArray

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
    """One regression for the middle and the spread of a score, on the scale that ``warp`` gives it."""

    warp: Warp

    @property
    def warps(self) -> list[Warp]:
        return [self.warp]

    def distribution(self, node: Node, positions: Positions) -> Distribution:
        outputs = self.ensembles[0].predict(positions.reshape(len(positions), -1), self.parents).T
        return ScoreDistribution(node, *outputs.reshape(2, *positions.shape[1:]))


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
