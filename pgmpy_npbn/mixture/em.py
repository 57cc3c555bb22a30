"""EM for Gaussian mixtures on one graph, from several starts at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.dependence import Dependence
from pgmpy_npbn.mixture.families import Families
from pgmpy_npbn.mixture.starts import start_responsibilities

MAX_GAUSSIANS = 64
_STARTS = 4
_STEPS = 20
# Softened responsibilities overfit less, and let components that the data does not need run together.
_TEMPER = 0.9
# A covariance is shrunk toward a blend of the components' mean covariance and this share of the overall one.
_OVERALL_SHARE = 0.1
# Each component also holds this many typical rows, so that none is ever empty.
_TYPICAL_ROWS = 0.3
_STACKING_STEPS = 5
_LEAST_START_SHARE = 0.05
_LEAST_ROWS = 1.0
_ALIKE = 0.99


@dataclass(frozen=True)
class Fits:
    """A mixture per start, each as its components' weights (starts, K) and moments (starts, K, products).

    The rows' weights must sum to the effective number of rows, against which the shrinkage is weighed.
    """

    families: Families
    weights: FloatArray
    moments: FloatArray

    @classmethod
    def of(
        cls,
        families: Families,
        scores: FloatArray,
        row_weights: FloatArray,
        n_components: int,
        rng: np.random.Generator,
    ) -> Self:
        products = families.products(scores)
        if n_components == 1:
            return cls._maximise(families, products, row_weights[None, None])
        n_starts = min(_STARTS, MAX_GAUSSIANS // n_components)
        start = start_responsibilities(scores, row_weights, n_starts, n_components, rng)
        return cls._maximise(families, products, start).improved(products, row_weights, _STEPS)

    def improved(self, products: FloatArray, row_weights: FloatArray, n_steps: int) -> Self:
        fits = self
        for _ in range(n_steps):
            responsibilities, _ = _normalise(fits._log_densities(products, _TEMPER))
            responsibilities *= row_weights
            fits = self._maximise(self.families, products, responsibilities)
        return fits

    def average(self, scores: FloatArray, row_weights: FloatArray) -> Dependence:
        """The starts as one mixture, without the starts that fell far behind, empty components and repeats."""
        responsibilities, log_densities = _normalise(self._log_densities(self.families.products(scores)))
        shares = _stack(log_densities, row_weights)
        kept = (shares[:, None] >= _LEAST_START_SHARE) & (responsibilities @ row_weights >= _LEAST_ROWS)
        weights, moments = (shares[:, None] * self.weights)[kept], self.moments[kept]

        claims = responsibilities[kept] * np.sqrt(row_weights)
        claims /= np.linalg.norm(claims, axis=1, keepdims=True)
        n_groups, group = connected_components(claims @ claims.T > _ALIKE, directed=False)
        if n_groups == 1:  # a user who asks for a mixture gets one
            n_groups, group = len(weights), np.arange(len(weights))
        members = (group == np.arange(n_groups)[:, None]) * weights
        weights = members.sum(axis=1)
        moments = members @ moments / weights[:, None]
        return Dependence(weights / weights.sum(), self.families.means(moments), self.families.covariances(moments))

    def _log_densities(self, products: FloatArray, power: float = 1.0) -> FloatArray:
        """Each component's weighted log density, as (starts, K, rows)."""
        coefficients = self.families.log_density_coefficients(self.moments.reshape(self.weights.size, -1))
        coefficients[:, 0] += np.log(self.weights).ravel()
        return np.asarray((power * coefficients) @ products).reshape(*self.weights.shape, -1)

    @classmethod
    def _maximise(cls, families: Families, products: FloatArray, responsibilities: FloatArray) -> Self:
        n_starts, n_components, n_rows = responsibilities.shape
        sums = (responsibilities.reshape(-1, n_rows) @ products.T).reshape(n_starts, n_components, -1)
        overall = sums[0].sum(axis=0) / sums[0, :, 0].sum()
        sums += _TYPICAL_ROWS * overall
        rows = sums[..., :1]
        weights, moments = rows / rows.sum(axis=1, keepdims=True), sums / rows

        at_mean = families.point_moments(moments)
        covariances = moments - at_mean
        within = (weights * covariances).sum(axis=1, keepdims=True)
        target = within + _OVERALL_SHARE * (overall - families.point_moments(overall) - within)
        shrinkage = families.n_scores / (rows + families.n_scores)
        return cls(families, weights[..., 0], moments + shrinkage * (target - covariances))


def _normalise(log_densities: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The softmax over the components, in the argument's memory, and the log of the densities' sum."""
    greatest = log_densities.max(axis=-2, keepdims=True)
    log_densities -= greatest
    # Without the floor, far rows give subnormal numbers, on which the matrix product crawls.
    densities = np.exp(np.maximum(log_densities, -60, out=log_densities), out=log_densities)
    total = densities.sum(axis=-2, keepdims=True)
    densities /= total
    return densities, (greatest + np.log(total))[..., 0, :]


def _stack(log_densities: FloatArray, row_weights: FloatArray) -> FloatArray:
    """The starts' shares in the average. A start that missed what others found would only blur it."""
    shares = np.ones(len(log_densities))
    for _ in range(_STACKING_STEPS):
        shares = _normalise(log_densities + np.log(shares)[:, None])[0] @ row_weights / row_weights.sum()
    return shares
