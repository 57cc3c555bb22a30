"""A variable's distribution given its parents, in each cell of an array ``[row, particle]``.

Where the parents are known, one particle stands for all. Noise is standard normal.
"""

from abc import ABC, abstractmethod

import numpy as np

from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray


class Distribution(ABC):
    """Known ``values`` have one entry per row."""

    node: Node

    @abstractmethod
    def take(self, rows: BoolArray) -> "Distribution":
        """In some of the rows."""

    @abstractmethod
    def draw(self, noise: FloatArray) -> FloatArray:
        """The values that this noise leads to."""

    @abstractmethod
    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        """Values in a range or a set, and the log of its probability."""

    @abstractmethod
    def log_likelihoods(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log probability of each row's value, or the log density of its normal score; and a strict form of it.

        The first has a floor, so that a value which no particle explains hardly favours any. The strict one
        has none.
        """

    @abstractmethod
    def marginal(self, weights: FloatArray) -> Marginal:
        """Per row, the mixture of its particles' distributions."""

    @abstractmethod
    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """Per row, the probability of something as remote as its value or range, on either side."""

    @abstractmethod
    def counterfactual(self, values: FloatArray, changed: "Distribution", rng: np.random.Generator) -> FloatArray:
        """With one particle per row, the values that the noise behind ``values`` gives in the ``changed`` one."""


def even_shifts(count: int) -> FloatArray:
    """``[count, 1]``: fractions by which to shift as many grids, so that their errors cancel (the golden ratio's)."""
    return np.asarray((np.arange(count)[:, None] * (np.sqrt(5) - 1) / 2 + 0.5) % 1, dtype=np.float64)


def pick(masses: FloatArray, uniforms: FloatArray) -> tuple[IntArray, FloatArray]:
    """In each cell, an index along the first axis in proportion to the masses, and how far into its share it fell."""
    reached = masses.cumsum(axis=0)
    wanted = uniforms * reached[-1]
    picks = (wanted > reached[:-1]).sum(axis=0)
    own, end = (np.take_along_axis(part, picks[None], 0)[0] for part in (masses, reached))
    return picks, 1 - (end - wanted) / own
