"""The scores that ties hide: random draws of them under a graph, and how much the rows say about them."""

import numpy as np

from pgmpy_npbn.gaussians import Gaussians
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.latent.missing import Gaussian, fit_gaussian
from pgmpy_npbn.tables import BoolArray, FloatArray

_SWEEPS = 4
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


def effective_rows(table: ScoreTable, correlation: FloatArray) -> FloatArray:
    """For each pair of scores, the complete rows without ties that would say as much about it, given the others."""
    if not table.tied.any():
        return table.rows_in_common
    matrices = np.array([correlation, standardized(table.moments.covariance)]) + 1e-9 * np.eye(table.n_scores)
    hidden, shown = 1 / np.linalg.inv(matrices).diagonal(axis1=1, axis2=2)
    revealed = table.revealed_shares(hidden)
    # A score without ties loses too, if tied ones explain it: what their values hide adds to its noise.
    clear = np.where(table.tied, 1, np.minimum(hidden / shown, 1))
    return np.asarray(table.rows_in_common * np.minimum(np.outer(revealed, revealed), np.outer(clear, clear)))


def _on_graph(covariance: FloatArray, arcs: BoolArray) -> FloatArray:
    """The covariance in which each score has its regression on its parents, and independent noise."""
    size, most = len(arcs), int(arcs.sum(axis=0).max())
    children = np.arange(size)[:, None]
    parents = np.argsort(~arcs.T, axis=1, kind="stable")[:, :most]  # padded with others, which `real` masks
    real = arcs[parents, children]
    among = covariance[parents[:, :, None], parents[:, None, :]] * real[:, :, None] * real[:, None, :]
    shared = covariance[parents, children] * real
    slopes = np.linalg.solve(among + _LEAST_NOISE * np.eye(most), shared[..., None])[..., 0]
    noise = np.maximum(covariance.diagonal() - (slopes * shared).sum(axis=1), _LEAST_NOISE)
    whitening = np.eye(size)
    whitening[children, parents] -= slopes
    loadings = np.linalg.inv(whitening) * np.sqrt(noise)
    return np.asarray(loadings @ loadings.T)
