"""Normal distributions: regression, and draws from an interval."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, ndtri_exp

from pgmpy_npbn.tables import FloatArray, IntArray

LOG_ROOT_2PI = math.log(2 * math.pi) / 2

_LEAST_VARIANCE = 1e-18
_REMOTE = -30.0  # further out, probabilities underflow unless they are kept in logs
_TINY = np.finfo(np.float64).tiny


class Regression(NamedTuple):
    """In each component, how some scores follow others that are given."""

    intercepts: FloatArray  # [component, score]
    slopes: FloatArray  # [component, given score, score]
    covariances: FloatArray  # what remains of the scores' own

    def means(self, points: FloatArray) -> FloatArray:
        """``[..., component, score]``, at one point or at each of several."""
        return np.asarray(self.intercepts + (points @ self.slopes).swapaxes(0, -2))

    def own_means(self, points: FloatArray, components: IntArray) -> FloatArray:
        """``[point, score]``, each in its own component."""
        means = np.empty((len(points), self.intercepts.shape[1]))
        for k, rows in rows_by_component(components):
            means[rows] = self.intercepts[k] + points[rows] @ self.slopes[k]
        return means


def rows_by_component(components: IntArray) -> Iterator[tuple[int, IntArray | slice]]:
    present = np.flatnonzero(np.bincount(components)).tolist()
    for k in present:
        yield k, np.flatnonzero(components == k) if len(present) > 1 else slice(None)


def block(covariance: FloatArray, scores: IntArray) -> FloatArray:
    """The covariance of some of the scores."""
    return covariance.take(scores, axis=-2).take(scores, axis=-1)


def standard_deviations(variances: FloatArray) -> FloatArray:
    """Square roots that stay positive where rounding has eaten a tiny variance."""
    return np.sqrt(np.maximum(variances, _LEAST_VARIANCE))


def diagonals(matrices: FloatArray) -> FloatArray:
    return matrices.diagonal(axis1=-2, axis2=-1)


def log_sum(logs: FloatArray) -> FloatArray:
    """The log of the sum along the last axis. scipy's `logsumexp` takes longer than a whole query."""
    largest = logs.max(axis=-1)
    return np.asarray(largest + np.log(np.exp(logs - largest[..., None]).sum(axis=-1)))


def softmax(logs: FloatArray) -> FloatArray:
    """Weights in proportion to ``exp(logs)`` that sum to 1 along the last axis."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def choose(probabilities: FloatArray, uniforms: FloatArray) -> IntArray:
    """One index per uniform, from its own row of ``probabilities`` or from their only row."""
    steps = probabilities[:, :-1].cumsum(axis=1)
    return np.asarray(steps[0].searchsorted(uniforms) if len(steps) == 1 else (uniforms[:, None] > steps).sum(axis=1))


def draw_between(low: FloatArray, high: FloatArray, uniforms: FloatArray | float) -> tuple[FloatArray, FloatArray]:
    """Standard normal draws inside the intervals, and the intervals' log probabilities."""
    mirrored = low > -high  # probabilities are precise in the lower tail only
    low, high = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
    above = np.where(mirrored, uniforms, 1 - uniforms)
    if high.min(initial=0) > _REMOTE:
        start = ndtr(low)
        mass = np.maximum(ndtr(high) - start, _TINY)
        draws = ndtri(np.clip(start + mass * (1 - above), _TINY, 1 - 1e-16))
        log_mass = np.log(mass)
    else:
        log_high = log_ndtr(high)
        share = np.maximum(-np.expm1(log_ndtr(low) - log_high), _TINY)
        draws, log_mass = ndtri_exp(log_high + np.log1p(-share * above)), log_high + np.log(share)
    return np.where(mirrored, -draws, draws), log_mass


def stratified_shares(shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    """Uniform draws. Along the last axis there is one from each equal part of (0, 1), in random order."""
    parts = rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)
    return np.asarray((parts + rng.uniform(1e-9, 1, shape)) / shape[-1])
