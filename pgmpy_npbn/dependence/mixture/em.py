"""EM for Gaussian mixtures on one graph, from several starts at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.mixture.starts import start_responsibilities
from pgmpy_npbn.gaussians import Gaussians
from pgmpy_npbn.tables import FloatArray

MAX_GAUSSIANS = 64  # every answer costs time in proportion
_STARTS = 4  # their average predicts better than the best of them
_STEPS = 20  # EM is stopped early on purpose: later steps mostly fit noise
# Softer responsibilities in the first steps overfit less, and let needless components run together.
_TEMPER = 0.9
# A covariance is shrunk toward the components' mean covariance, blended with a share of the overall one.
# That prior weighs as many rows as there are scores, up to a limit.
_MOST_PRIOR_ROWS = 6
_OVERALL_SHARE = 0.1
# Each component also holds this many typical rows, so that none is ever empty.
_TYPICAL_ROWS = 0.3
# Full James-Stein pooling, at 1, erases differences before EM has had time to grow them.
_POOLING = 0.4
_STACKING_STEPS = 5  # stacking to convergence would give the best start all the weight
# Starts and components with less than this hardly change an answer, and only slow it.
_LEAST_START_SHARE, _LEAST_ROWS = 0.05, 1.0
_ALIKE = 0.99  # the cosine of two components' responsibilities, from which they are merged


@dataclass(frozen=True)
class Fits:
    """A mixture per start, each as its components' weights (starts, K) and loadings (starts, K, ...).

    The rows' weights must sum to the effective number of rows, against which the shrinkage is weighed.
    """

    families: Families
    weights: FloatArray
    loadings: FloatArray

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
        return cls._maximise(families, products, start).improved(products, row_weights, _STEPS, _TEMPER)

    def improved(self, products: FloatArray, row_weights: FloatArray, n_steps: int, temper: float = 1.0) -> Self:
        fits = self
        for _ in range(n_steps):
            responsibilities, _ = _normalise(fits._log_densities(products, temper))
            responsibilities *= row_weights
            fits = self._maximise(self.families, products, responsibilities)
        return fits

    def average(self, scores: FloatArray, row_weights: FloatArray) -> Gaussians:
        """The starts as one mixture, without the starts that fell far behind, empty components and repeats."""
        responsibilities, log_densities = _normalise(self._log_densities(self.families.products(scores)))
        shares = _stack(log_densities, row_weights)
        kept = (shares[:, None] >= _LEAST_START_SHARE) & (responsibilities @ row_weights >= _LEAST_ROWS)
        weights, loadings = (shares[:, None] * self.weights)[kept], self.loadings[kept]

        claims = responsibilities[kept] * np.sqrt(row_weights)
        claims /= np.linalg.norm(claims, axis=1, keepdims=True)
        n_groups, group = connected_components(claims @ claims.T > _ALIKE, directed=False)
        if n_groups == 1:  # a user who asks for a mixture gets one
            n_groups, group = len(weights), np.arange(len(weights))
        members = (group == np.arange(n_groups)[:, None]) * weights
        weights = members.sum(axis=1)
        loadings = members @ loadings / weights[:, None]
        return Gaussians(weights / weights.sum(), *self.families.means_and_covariances(loadings))

    def _log_densities(self, products: FloatArray, power: float = 1.0) -> FloatArray:
        """Each component's weighted log density, as (starts, K, rows)."""
        coefficients = self.families.log_density_coefficients(self.loadings)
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
        prior_rows = min(families.n_scores, _MOST_PRIOR_ROWS)
        own = families.regress(moments + prior_rows / (rows + prior_rows) * (target - covariances))
        return cls(families, weights[..., 0], _pool(families, own, families.regress(overall), rows))


def _pool(families: Families, own: FloatArray, common: FloatArray, rows: FloatArray) -> FloatArray:
    """Move each node's regressions toward a common one, as far as chance explains their differences (James-Stein).

    So a curve between two columns does not cost the noise of fitting every other column once per component.
    """
    chi_squared = 2 * (rows * (families.log_noise(common) - families.log_noise(own))).sum(axis=1, keepdims=True)
    by_chance = _POOLING * (own.shape[1] - 1) * families.sizes
    pooling = by_chance / np.maximum(chi_squared, np.maximum(by_chance, 1e-9))
    return np.asarray(own + np.repeat(pooling, families.sizes, axis=-1) * (common - own))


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
