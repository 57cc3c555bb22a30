"""Gaussians on one graph, as an exponential family.

Such a Gaussian depends on the rows only through the products of scores within a family (a node and its parents).
With those products as columns, both steps of EM are one matrix product, however many components there are.
"""

import math

import numpy as np

from pgmpy_npbn.correlations import NO_PARENT
from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.jit import kernel

# Keeps a regression defined on fewer rows than parents. It lies below the least noise that a network may have.
_RIDGE = 1e-11


class Families:
    """The products that a graph needs. Variable 0 is the constant 1, and variable ``i + 1`` is score ``i``.

    *Moments* are means of the products. The first ``n_scores + 1`` are 1 and the scores' means.
    """

    def __init__(self, parents: IntArray) -> None:
        self.n_scores = len(parents)
        self._members = [np.r_[0, row[row != NO_PARENT] + 1, node + 1] for node, row in enumerate(parents)]
        related = np.zeros((self.n_scores + 1,) * 2, dtype=bool)
        for members in self._members:
            related[np.ix_(members, members)] = True
        self._first, self._second = np.nonzero(np.triu(related))
        self.n_products = len(self._first)
        self._product = np.zeros(related.shape, dtype=np.int64)
        self._product[self._first, self._second] = self._product[self._second, self._first] = range(self.n_products)
        self._flat_members = np.concatenate(self._members)
        self._starts = np.cumsum([0, *map(len, self._members)])

    def products(self, scores: FloatArray) -> FloatArray:
        """A row per product and a column per row of `scores`."""
        variables = np.vstack([np.ones(len(scores)), scores.T])
        return np.asarray(variables[self._first] * variables[self._second])

    def means(self, moments: FloatArray) -> FloatArray:
        return moments[..., 1 : self.n_scores + 1]

    def point_moments(self, moments: FloatArray) -> FloatArray:
        """The moments if every row lay at the mean. Subtracting them leaves the covariances."""
        return np.asarray(moments[..., self._first] * moments[..., self._second])

    def log_density_coefficients(self, moments: FloatArray) -> FloatArray:
        """Per row of `moments`, what multiplies the products in its Gaussian's log density, up to a constant."""
        return self._regress(moments)[0]

    def covariances(self, moments: FloatArray) -> FloatArray:
        """Per row of `moments`, the covariance matrix of its Gaussian."""
        size = self.n_scores + 1
        whitening = np.zeros((len(moments), size, size))
        nodes = np.repeat(np.arange(1, size), np.diff(self._starts))
        whitening[:, nodes, self._flat_members] = self._regress(moments)[1]
        colouring = np.linalg.inv(whitening[:, 1:, 1:])
        return np.asarray(colouring @ colouring.swapaxes(1, 2))

    def _regress(self, moments: FloatArray) -> tuple[FloatArray, FloatArray]:
        # Components come last, so that the kernel's inner loops run along them and are vectorised.
        across = np.ascontiguousarray(moments.T)
        coefficients, residuals = np.zeros(across.shape), np.zeros((len(self._flat_members), len(moments)))
        widest = max(map(len, self._members))
        work = np.empty((widest, widest, len(moments)))
        _regress(across, self._product, self._flat_members, self._starts, work, coefficients, residuals)
        return coefficients.T, residuals.T


@kernel
def _regress(
    moments: FloatArray,
    product: IntArray,
    members: IntArray,
    starts: IntArray,
    factor: FloatArray,
    coefficients: FloatArray,
    residuals: FloatArray,
) -> None:
    """Regress each node on the rest of its family, in every component.

    `residuals` gets each member's weight in the node's standardised residual, which is the last row of the inverse
    Cholesky factor of the family's moments. The log density is a sum of those residuals' squares.
    """
    components = range(moments.shape[1])
    for node in range(len(starts) - 1):
        family, weights = members[starts[node] : starts[node + 1]], residuals[starts[node] : starts[node + 1]]
        last = len(family) - 1
        for i in range(last + 1):
            for j in range(i + 1):
                entry, source = factor[i, j], moments[product[family[i], family[j]]]
                for k in components:
                    entry[k] = source[k]
                for earlier in range(j):
                    for k in components:
                        entry[k] -= factor[i, earlier, k] * factor[j, earlier, k]
                for k in components:
                    entry[k] = math.sqrt(max(entry[k], _RIDGE)) if i == j else entry[k] / factor[j, j, k]
        for k in components:
            weights[last, k] = 1.0
            coefficients[0, k] -= math.log(factor[last, last, k])
        for i in range(last, -1, -1):
            for k in components:
                weights[i, k] /= factor[i, i, k]
            for j in range(i):
                for k in components:
                    weights[j, k] -= weights[i, k] * factor[i, j, k]
            for j in range(i, last + 1):
                target, share = coefficients[product[family[i], family[j]]], 0.5 if i == j else 1.0
                for k in components:
                    target[k] -= share * weights[i, k] * weights[j, k]
