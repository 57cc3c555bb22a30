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
from pgmpy_npbn.dependence.boosted.scores import (
    Cells,
    ScoreDistribution,
    ShapedDistribution,
    bin_masses,
    corrected_ratios,
)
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

    @abstractmethod
    def log_likelihoods(self, node: Node, positions: Positions, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """``[row, particle]``: the log probability of each row's value, or the log density of its normal score.

        It comes with a floor, so that a value which no particle explains hardly favours any, and then without one.
        """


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
        outputs, *more = (_outputs(ensemble, positions, self.parents) for ensemble in self.ensembles)
        score = ScoreDistribution(node, *outputs)
        return ShapedDistribution.of(score, self._edges, self.questions, [each[0] for each in more]) if more else score

    def log_likelihoods(self, node: Node, positions: Positions, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A row needs only the few corrections whose bins hold its value."""
        cells, (locations, log_sds) = (
            Cells.of(node.margin, values),
            _outputs(self.ensembles[0], positions, self.parents),
        )
        bins, gains = self._edges[1:-1].searchsorted(self.warp.to_latent(cells.high) - 1e-12), np.zeros(locations.shape)
        for (low, middle, high), ensemble in zip(self.questions, self.ensembles[1:], strict=True):
            if len(rows := np.flatnonzero((low <= bins) & (bins < high))):
                lower, upper = bin_masses(self._edges[[low, middle, high]], locations[rows], log_sds[rows])
                ratios = corrected_ratios(lower, upper, _outputs(ensemble, positions[self.parents[:, None], rows])[0])
                gains[rows] += np.log(np.where(bins[rows, None] < middle, *ratios))
        return cells.log_likelihoods(self.warp, locations, log_sds, self.n_rows, gains)

    @cached_property
    def _edges(self) -> FloatArray:
        return np.concatenate([[-np.inf], self.warp.to_latent(self.cuts), [np.inf]])


@dataclass(frozen=True, eq=False)
class LevelMechanism(Mechanism):
    """A regression per question: "the level ``order[0]``?", "if not, ``order[1]``?", and so on."""

    order: IntArray

    def distribution(self, node: Node, positions: Positions) -> LevelDistribution:
        probabilities, left = np.empty((len(self.order), *positions.shape[1:])), np.ones(positions.shape[1:])
        for level, ensemble in zip(self.order, self.ensembles, strict=False):
            odds = _outputs(ensemble, positions, self.parents)[0]
            probabilities[level] = left * expit(odds.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS))
            left -= probabilities[level]
        probabilities[self.order[-1]] = left
        return LevelDistribution(node, np.maximum(probabilities, 1e-30))

    def log_likelihoods(self, node: Node, positions: Positions, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        logs = np.log(self.distribution(node, positions).probabilities_of(values))
        return logs, logs


def _outputs(ensemble: Ensemble, positions: Positions, inputs: IntArray | None = None) -> FloatArray:
    """``[output, row, particle]``."""
    cells = positions.reshape(len(positions), positions.shape[1] * positions.shape[2])
    return ensemble.predict(cells, inputs).T.reshape(2, *positions.shape[1:])
