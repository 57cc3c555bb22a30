"""The thresholds that give an unordered category's levels their shares when its scores depend on each other."""

import numpy as np
from scipy.special import ndtr
from scipy.stats import qmc

from pgmpy_npbn.gaussians import Gaussians
from pgmpy_npbn.gaussians.truncated import SequentialDraws
from pgmpy_npbn.tables import FloatArray

_POINTS = 4096  # gives each share to about 0.001
_LEAST_POINTS_PER_COMPONENT = 64
_TINY = 1e-12


def thresholds_for(shares: FloatArray, dependence: Gaussians) -> FloatArray:
    """Thresholds on the normal scores of a category, whose joint distribution is ``dependence``.

    Quasi-random points go through the category's questions. At each, the threshold is set so that the level's share
    says yes, and the points go on with a "no", weighted by its probability.
    """
    from scipy.optimize import brentq

    k, size = dependence.means.shape
    n_points = max(_POINTS >> (k - 1).bit_length(), _LEAST_POINTS_PER_COMPONENT)
    uniforms = qmc.Sobol(size, seed=0).random(n_points)
    means, weights = dependence.means[:, None].repeat(n_points, 1), dependence.weights[:, None].repeat(n_points, 1)
    sequence = SequentialDraws(means, dependence.covariances, np.arange(k)[:, None])
    saying_yes = np.clip(shares / np.maximum(np.cumsum(shares[::-1])[::-1], _TINY), _TINY, 1 - _TINY)

    def excess(threshold: float, centers: FloatArray, sds: FloatArray, share: float) -> float:
        return float(np.average(ndtr((centers - threshold) / sds), weights=weights) - share)

    thresholds = np.empty(size)
    for score in range(size):
        centers, sds = sequence.next_normal()
        low, high = (centers - 9 * sds).min(), (centers + 9 * sds).max()
        threshold = brentq(excess, low, high, (centers, sds, saying_yes[score]), xtol=1e-9)
        saying_no = np.exp(sequence.draw(-np.inf, threshold, uniforms[:, score])[1])
        weights *= saying_no / np.average(saying_no, weights=weights)
        thresholds[score] = dependence.warps[score].to_normal(threshold) if k > 1 else threshold
    return thresholds
