"""The correlations of hidden normal scores, from the weaker ones that their tied values show.

Two functions of normal scores that correlate by ρ themselves correlate by Σ a_k b_k ρ^k, where a and b are their
Hermite coefficients (Mehler's formula). Each pair's series is solved for ρ.
"""

from collections.abc import Mapping

import numpy as np

from pgmpy_npbn.latent.matrices import floored, standardized
from pgmpy_npbn.latent.steps import N_TERMS, StepFunction
from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray, IntArray

_LIMIT = 0.999  # of a hidden correlation, so that no score is a copy of another
_TOLERANCE = 1e-7


class TieCorrection:
    """How the ties of one table weaken its correlations. ``covariance`` is that of the whole sample's tied scores."""

    def __init__(
        self, steps: Mapping[int, StepFunction], nodes: IntArray, covariance: FloatArray, rows: FloatArray
    ) -> None:
        size = len(nodes)
        self._coefficients, largest_rise = np.zeros((size, N_TERMS)), np.zeros(size)
        self._coefficients[:, 0] = 1
        for score, function in steps.items():
            self._coefficients[score] = function.hermite_coefficients()
            largest_rise[score] = function.rises().max(initial=0)
        # A continuity correction of half a row. Without it, two rare values that never meet would correlate by -1.
        self._continuity = np.outer(largest_rise, largest_rise) / (2 * np.maximum(rows, 1))
        self._siblings = (nodes[:, None] == nodes) & ~np.eye(size, dtype=bool)
        self._untied = np.setdiff1d(np.arange(size), list(steps))

        # What the ties show, plus independent noise for what they hide, scaled to about the sampling error.
        shown = self._coefficients[:, 0].clip(max=1)
        shape = standardized(covariance) * np.outer(shown, shown) + np.diag(1 - shown**2)
        self._floor = shape / np.sqrt(max(np.median(rows), 25))

    def latent_correlations(self, covariances: FloatArray) -> FloatArray:
        """A positive definite matrix for each in a batch. Pairs without ties keep their correlations."""
        latent = invert_mehler(standardized(covariances), self._coefficients, self._continuity)
        if self._siblings.any():
            latent[:, self._siblings] = self._implied(latent)[:, self._siblings]
        # Estimates that were made pair by pair can contradict each other.
        raised = floored(latent, self._floor)
        # The untied scores get their own correlations back, and the tied ones keep their new regression on them.
        untied = self._untied
        block = raised[:, untied[:, None], untied]
        slopes = np.linalg.solve(block + 1e-12 * np.eye(len(untied)), raised[:, untied])
        return standardized(raised - slopes.mT @ (block - latent[:, untied[:, None], untied]) @ slopes)

    def _implied(self, latent: FloatArray) -> FloatArray:
        """What the other columns explain of each correlation: no row shows how a category's scores go together."""
        others = np.flatnonzero(~self._siblings.any(axis=1))
        among = floored(latent[:, others[:, None], others], self._floor[np.ix_(others, others)])
        return np.asarray(latent[:, others].mT @ np.linalg.solve(among, latent[:, others])).clip(-_LIMIT, _LIMIT)


def mehler(latent: FloatArray, coefficients: FloatArray) -> FloatArray:
    """The correlations of functions of scores, given the scores' own and a row of Hermite coefficients for each."""
    correlations = np.zeros_like(latent)
    for term in coefficients.T[::-1]:
        correlations = (correlations + np.outer(term, term)) * latent
    np.fill_diagonal(correlations, 1)
    return correlations


def invert_mehler(observed: FloatArray, coefficients: FloatArray, correction: FloatArray | float = 0.0) -> FloatArray:
    """For a batch of correlation matrices, each pair's ρ. ``correction`` is added to the series' first term."""
    latent = np.array(observed, order="C")
    _invert_pairs(latent, np.array(coefficients, order="C"), np.zeros(latent.shape[1:]) + correction, np.empty(N_TERMS))
    return latent


@kernel
def _invert_pairs(matrices: FloatArray, coefficients: FloatArray, correction: FloatArray, series: FloatArray) -> None:
    for first in range(len(coefficients)):
        for second in range(first):
            n_terms = 1
            for term in range(len(series)):
                series[term] = coefficients[first, term] * coefficients[second, term]
                if series[term] != 0:
                    n_terms = term + 1
            series[0] += correction[first, second]
            if series[0] != 1:
                for index in range(len(matrices)):
                    latent = _solve(series, n_terms, matrices[index, first, second])
                    matrices[index, first, second] = matrices[index, second, first] = latent


@subroutine
def _solve(series: FloatArray, n_terms: int, observed: float) -> float:
    """Newton's method, which falls back on halving where the series is flat."""
    low, high = -_LIMIT, _LIMIT
    latent = min(max(observed / max(series[0], 1e-12), low), high)
    while n_terms > 1 and high - low > _TOLERANCE:
        excess, slope, power = -observed, 0.0, 1.0
        for term in range(n_terms):
            slope += (term + 1) * series[term] * power
            power *= latent
            excess += series[term] * power
            if abs(power) < _TOLERANCE:
                break
        if abs(excess) <= _TOLERANCE * slope:
            break
        if excess > 0:
            high = latent
        else:
            low = latent
        latent -= excess / slope
        if not low < latent < high:
            latent = (low + high) / 2
    return latent
