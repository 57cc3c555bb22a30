"""The stochastic E step of structural EM: draws of the scores that ties hide, under a graph."""

import numpy as np

from pgmpy_npbn.gaussians import Gaussians
from pgmpy_npbn.gaussians.correlations import regression_slopes, strongest_parents_first
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.missing import Gaussian, fit_gaussian
from pgmpy_npbn.tables import BoolArray, FloatArray

_SWEEPS = 4  # so that a draw has largely forgotten the graph before the present one
_CELLS_PER_DRAW = 1 << 20  # a larger table gets fewer sweeps
_LEAST_NOISE = 1e-6


class Completion:
    """A Gibbs sampler of the hidden scores. Each draw is made under the Gaussian that fits the draw before it."""

    def __init__(self, table: ScoreTable, covariance: FloatArray) -> None:
        self._table = table
        self._scores = np.nan_to_num(table.scores)
        self._moments = Gaussian(table.moments.mean, covariance)
        self._n_sweeps = min(max(_CELLS_PER_DRAW // self._scores.size, 1), _SWEEPS)

    def draw(self, arcs: BoolArray, rng: np.random.Generator) -> FloatArray:
        """The covariance matrix of the next draw, under the graph ``arcs[parent's score, child's score]``."""
        model = Gaussians.gaussian(_on_graph(self._moments.covariance, arcs), self._moments.mean)
        self._scores = model.complete(self._table.bounds, rng, self._scores, self._n_sweeps)
        self._moments = fit_gaussian(self._scores, self._table.weights)
        return self._moments.covariance


def _on_graph(covariance: FloatArray, arcs: BoolArray) -> FloatArray:
    """The covariance in which each score has its regression on its parents, and independent noise."""
    identity = np.eye(len(arcs))
    slopes = regression_slopes(covariance + _LEAST_NOISE * identity, strongest_parents_first(arcs, covariance))
    noise = np.maximum(covariance.diagonal() - (slopes * covariance).sum(axis=1), _LEAST_NOISE)
    loadings = np.linalg.inv(identity - slopes) * np.sqrt(noise)
    return np.asarray(loadings @ loadings.T)
