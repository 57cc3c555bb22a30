"""A normal distribution inside a box, however narrow or remote."""

from functools import lru_cache

import numpy as np
from scipy import optimize
from scipy.special import log_ndtr, ndtri_exp, softmax
from scipy.stats import beta, qmc

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.inference.gaussian import regress, standard_deviations

_QUASI_POINTS_LOG2 = 13
_BITS = 30
_MOST_STRETCHED_DIMENSIONS = 3
_EPSILON = np.finfo(np.float64).eps
_POOL_PER_SAMPLE = 3
_LEAST_POOL = 8192


class TruncatedNormal:
    """The first variables lie between their ``bounds``. Given those, the other, free ones are normal."""

    def __init__(self, mean: FloatArray, covariance: FloatArray, bounds: list[tuple[float, float]]) -> None:
        self._n_bounded = k = len(bounds)
        self.free_mean, self.free_covariance = mean[k:], covariance
        if bounds:
            self._bounded_mean, self._bounded_covariance = mean[:k], covariance[:k, :k]
            self._slopes, self.free_covariance = regress(covariance, np.arange(k), np.arange(k, len(mean)))
            self._lows, self._highs = np.array(bounds).T - self._bounded_mean

    def particles(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Fixed points to integrate over: the bounded variables, the means of the free ones there, and the weights."""
        uniforms, volumes = _quasi_random_points(self._n_bounded)
        offsets, weights = _truncated_draws(self._bounded_covariance, self._lows, self._highs, uniforms)
        weights *= volumes
        return self._bounded_mean + offsets, self.free_mean + offsets @ self._slopes, weights / weights.sum()

    def sample(self, n_samples: int, rng: np.random.Generator) -> list[FloatArray]:
        """Random values of each variable."""
        values, vectors = np.linalg.eigh(self.free_covariance)
        root = (vectors * standard_deviations(values)) @ vectors.T  # unique, whatever signs eigh picks
        noise = root @ rng.standard_normal((len(root), n_samples))
        if not self._n_bounded:
            return list(noise + self.free_mean[:, None])
        pool = max(_POOL_PER_SAMPLE * n_samples, _LEAST_POOL)
        uniforms = rng.uniform(_EPSILON, 1, (pool, self._n_bounded))
        offsets, weights = _truncated_draws(self._bounded_covariance, self._lows, self._highs, uniforms)
        # Evenly spaced picks repeat a particle only when it outweighs a whole sample.
        offsets = offsets[weights.cumsum()[:-1].searchsorted((rng.permutation(n_samples) + rng.random()) / n_samples)]
        noise += self._slopes.T @ offsets.T + self.free_mean[:, None]
        return [*(self._bounded_mean + offsets).T, *noise]


@lru_cache(maxsize=8)
def _quasi_random_points(dimensions: int) -> tuple[FloatArray, FloatArray]:
    """Points that cover the open unit cube, always the same, and the relative volume that each stands for."""
    if dimensions == 1:
        even = (np.arange(2**_QUASI_POINTS_LOG2)[:, None] + 0.5) / 2**_QUASI_POINTS_LOG2
    else:
        even = qmc.Sobol(dimensions, bits=_BITS, rng=0).random_base2(_QUASI_POINTS_LOG2) + 0.5 ** (_BITS + 1)
    if dimensions > _MOST_STRETCHED_DIMENSIONS:
        return even, np.ones(len(even))
    # Even points stop short of a heavy tail, so stretch them to the edges. In many dimensions that would waste most.
    return beta(3, 3).cdf(even).clip(_EPSILON, 1 - _EPSILON), beta(3, 3).pdf(even).prod(axis=1)


def _truncated_draws(
    covariance: FloatArray, lows: FloatArray, highs: FloatArray, uniforms: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """A draw from ``N(0, covariance)`` between the bounds per row of ``uniforms``, and the draws' weights.

    Each variable is drawn inside its interval given the earlier ones, least probable interval first, and the weight
    is the product of the intervals' probabilities (Genz, 1992).
    """
    sds = np.sqrt(np.diagonal(covariance))
    order = _draw_between(lows / sds, highs / sds, 0.5)[1].argsort(kind="stable")
    factor = np.linalg.cholesky(covariance[np.ix_(order, order)])
    steps = np.diagonal(factor)
    loadings, lows, highs = factor / steps[:, None], lows[order] / steps, highs[order] / steps
    innovations = np.empty(uniforms.shape)
    log_weights = np.zeros(len(uniforms))
    for step, tilt in enumerate(_tilts(loadings, lows, highs)):
        center = innovations[:, :step] @ loadings[step, :step] + tilt
        draws, log_mass = _draw_between(lows[step] - center, highs[step] - center, uniforms[:, step])
        innovations[:, step] = tilt + draws
        log_weights += log_mass - tilt * draws
    return innovations @ factor[order.argsort()].T, softmax(log_weights)


def _tilts(loadings: FloatArray, lows: FloatArray, highs: FloatArray) -> FloatArray:
    """How far to shift each draw towards where the later intervals want it (Botev, 2017, with medians for means).

    The weights make up for any shift. This one keeps them even when the intervals are improbable together.
    """
    identity = np.eye(len(lows))
    coupling = loadings @ loadings.T - identity

    def mismatch(pulls: FloatArray) -> FloatArray:
        return _draw_between(lows - coupling @ pulls, highs - coupling @ pulls, 0.5)[0] - pulls

    solution = optimize.root(mismatch, np.zeros(len(lows)), tol=1e-4)
    return np.asarray(solution.x @ (loadings - identity)) if solution.success else np.zeros(len(lows))


def _draw_between(low: FloatArray, high: FloatArray, uniforms: FloatArray | float) -> tuple[FloatArray, FloatArray]:
    """Standard normal draws inside the intervals, and the intervals' log probabilities."""
    mirrored = low > -high  # logs are precise in the lower tail only
    log_low, log_high = log_ndtr(np.where(mirrored, -high, low)), log_ndtr(np.where(mirrored, -low, high))
    share = np.maximum(-np.expm1(log_low - log_high), np.finfo(np.float64).tiny)
    draws = ndtri_exp(log_high + np.log1p(-share * np.where(mirrored, uniforms, 1 - uniforms)))
    return np.where(mirrored, -draws, draws), log_high + np.log(share)
