"""Gaussians on one graph, as an exponential family.

Such a Gaussian depends on the rows only through the products of scores within a family (a node and its parents).
With those products as columns, both steps of EM are one matrix product, however many components there are.
"""

import math

import numpy as np

from pgmpy_npbn.gaussians.correlations import NO_PARENT
from pgmpy_npbn.runtime.jit import kernel
from pgmpy_npbn.tables import FloatArray, IntArray

# Keeps a regression defined on fewer rows than parents. It lies below the least noise that a network may have.
_RIDGE = 1e-11


class Families:
    """The products that a graph needs. Variable 0 is the constant 1, and variable ``i + 1`` is score ``i``.

    *Moments* are means of the products. The first ``n_scores + 1`` are 1 and the scores' means.
    *Loadings* describe a Gaussian: per node, what multiplies the constant, each parent and the node itself in the
    node's standardised residual. Any average of loadings is again a Gaussian on the graph.
    """

    def __init__(self, parents: IntArray) -> None:
        self.n_scores = len(parents)
        families = [np.r_[0, row[row != NO_PARENT] + 1, node + 1] for node, row in enumerate(parents)]
        related = np.zeros((self.n_scores + 1,) * 2, dtype=bool)
        for members in families:
            related[np.ix_(members, members)] = True
        self._first, self._second = np.nonzero(np.triu(related))
        self.n_products = len(self._first)
        self._product = np.zeros(related.shape, dtype=np.int64)
        self._product[self._first, self._second] = self._product[self._second, self._first] = range(self.n_products)
        self._members = np.concatenate(families)
        self.sizes = np.array([len(members) for members in families])
        self._starts = np.r_[0, self.sizes.cumsum()]

    def products(self, scores: FloatArray) -> FloatArray:
        """A row per product and a column per row of `scores`."""
        variables = np.vstack([np.ones(len(scores)), scores.T])
        return np.asarray(variables[self._first] * variables[self._second])

    def point_moments(self, moments: FloatArray) -> FloatArray:
        """The moments if every row lay at the mean. Subtracting them leaves the covariances."""
        return np.asarray(moments[..., self._first] * moments[..., self._second])

    def regress(self, moments: FloatArray) -> FloatArray:
        """The loadings of the likeliest Gaussian for each set of moments."""
        across = _components_last(moments)
        loadings = np.zeros((len(self._members), across.shape[1]))
        work = np.empty((self.sizes.max(), self.sizes.max(), across.shape[1]))
        _regress(across, self._product, self._members, self._starts, work, loadings)
        return loadings.T.reshape(*moments.shape[:-1], -1)

    def log_noise(self, loadings: FloatArray) -> FloatArray:
        """The log of each node's standard deviation given its parents."""
        return np.asarray(-np.log(loadings[..., self._starts[1:] - 1]))

    def log_density_coefficients(self, loadings: FloatArray) -> FloatArray:
        """What multiplies the products in each Gaussian's log density, up to a constant: (Gaussians, products)."""
        across = _components_last(loadings)
        coefficients = np.zeros((self.n_products, across.shape[1]))
        coefficients[0] = -self.log_noise(loadings).sum(axis=-1).ravel()
        _subtract_squares(across, self._product, self._members, self._starts, coefficients)
        return coefficients.T

    def means_and_covariances(self, loadings: FloatArray) -> tuple[FloatArray, FloatArray]:
        whitening = np.zeros((len(loadings), self.n_scores, self.n_scores + 1))
        whitening[:, np.repeat(np.arange(self.n_scores), self.sizes), self._members] = loadings
        colouring = np.linalg.inv(whitening[..., 1:])
        return -(colouring @ whitening[..., :1])[..., 0], colouring @ colouring.mT


def _components_last(values: FloatArray) -> FloatArray:
    """The kernels' inner loops run along the components, so that they are vectorised."""
    return np.array(values.reshape(-1, values.shape[-1]).T, order="C")


@kernel
def _regress(
    moments: FloatArray, product: IntArray, members: IntArray, starts: IntArray, factor: FloatArray, out: FloatArray
) -> None:
    """A node's loadings are the last row of the inverse Cholesky factor of its family's moments."""
    components = range(moments.shape[1])
    for node in range(len(starts) - 1):
        family, loadings = members[starts[node] : starts[node + 1]], out[starts[node] : starts[node + 1]]
        for i in range(len(family)):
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
            loadings[len(family) - 1, k] = 1.0
        for i in range(len(family) - 1, -1, -1):
            for k in components:
                loadings[i, k] /= factor[i, i, k]
            for j in range(i):
                for k in components:
                    loadings[j, k] -= loadings[i, k] * factor[i, j, k]


@kernel
def _subtract_squares(
    loadings: FloatArray, product: IntArray, members: IntArray, starts: IntArray, coefficients: FloatArray
) -> None:
    """Take half of each residual's square, multiplied out, from the coefficients."""
    for node in range(len(starts) - 1):
        for i in range(starts[node], starts[node + 1]):
            for j in range(starts[node], i + 1):
                target, share = coefficients[product[members[i], members[j]]], 0.5 if i == j else 1.0
                for k in range(len(target)):
                    target[k] -= share * loadings[i, k] * loadings[j, k]
