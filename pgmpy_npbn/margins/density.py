"""A kernel estimate of a margin's density, which only likelihoods need."""

import numpy as np
from scipy.special import ndtri_exp

from pgmpy_npbn.margins.steps import Steps
from pgmpy_npbn.tables import FloatArray

_KERNELS_PER_BANDWIDTH = 2
_LEAST_MASS = 1e-12
_LOGISTIC_SCALE_PER_SD = np.sqrt(3) / np.pi


class KernelDensity:
    """Logistic kernels, as wide as one bandwidth of normal score is at their place.

    They are narrow where the data is dense and wide in a long tail, so one rule suits any shape and any unit.
    """

    def __init__(self, steps: Steps) -> None:
        values, scores, n = steps.values, steps.mid_scores(), steps.n
        bandwidth = 0.9 * n**-0.2  # Silverman's rule
        # Values that thinning dropped count half for the kept value on either side.
        edges = np.concatenate([[0], ((steps.end[:-1] + steps.start[1:]) * (n + 1) - 1) / 2, [n]])
        masses = np.maximum(np.diff(edges.clip(0, n)) / n, _LEAST_MASS)
        _, kernel = np.unique(np.floor(scores * _KERNELS_PER_BANDWIDTH / bandwidth), return_inverse=True)
        weights = np.bincount(kernel, masses)
        self._centers = np.bincount(kernel, masses * values) / weights
        self._weights = weights
        at = np.bincount(kernel, masses * scores) / weights
        low, high = np.maximum(at - bandwidth, scores[0]), np.minimum(at + bandwidth, scores[-1])
        slopes = (np.interp(high, scores, values) - np.interp(low, scores, values)) / (high - low)
        self._scales = np.maximum(slopes * bandwidth * _LOGISTIC_SCALE_PER_SD, np.diff(values).min() / 4)

    def evaluate(self, x: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The log density at ``x``, and the normal score of the matching distribution function."""
        t = (x[:, None] - self._centers) / self._scales
        distances = np.abs(t)
        nearest = distances.min(axis=1)
        # The factor exp(-nearest) is kept apart, in logs, because it underflows far from the sample.
        decay, factor = np.exp(nearest[:, None] - distances), np.exp(-nearest)[:, None]
        near_side = 1 / (1 + decay * factor)
        far_side = decay * near_side
        log_density = np.log((far_side * near_side) @ (self._weights / self._scales)) - nearest
        below = np.where(t > 0, near_side, far_side * factor) @ self._weights
        beyond = (x < self._centers[0]) | (x > self._centers[-1])
        tail = np.where(beyond, far_side @ self._weights, np.minimum(below, 1 - below).clip(_LEAST_MASS))
        return log_density, np.where(below < 0.5, 1, -1) * ndtri_exp(np.log(tail) - beyond * nearest)
