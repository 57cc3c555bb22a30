"""A mixture of Gaussians over the scores: densities, conditioning, the E step and imputation for rows of bounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.gaussians.bounds import Bounds
from pgmpy_npbn.gaussians.gibbs import Gibbs
from pgmpy_npbn.gaussians.normal import (
    LOG_ROOT_2PI,
    Regression,
    block,
    choose,
    diagonals,
    draw_between,
    log_sum,
    softmax,
    standard_deviations,
)
from pgmpy_npbn.gaussians.normal_mixtures import NormalMixtures
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.tables import FloatArray, IntArray

_CELLS_AT_ONCE = 1 << 18
_LEAST_ROWS_AT_ONCE = 256
_LEAST_RESPONSIBILITY = 1e-4  # leaving out such a component errs less than expectation propagation does


class Expectation(NamedTuple):
    """The E step of a fit: sums over the rows, weighted by row and by each component's responsibility for it."""

    log_density: FloatArray  # [row]
    totals: FloatArray  # [component]
    sums: FloatArray  # [component, score]
    products: FloatArray  # [component, score, score], about zero
    expected: FloatArray  # [row, score]: each score's mean given its row


class RowConditionals(NamedTuple):
    """Targets given each row: ``weights[row, component]``, and the rest ``[target, row or 0, component]``."""

    weights: FloatArray
    locations: FloatArray
    sds: FloatArray
    third_cumulants: FloatArray | None

    def of(self, target: int) -> NormalMixtures:
        """The distribution in each row of the target at this position."""
        locations = self.locations[target]
        mixtures = NormalMixtures(self.weights, locations, np.broadcast_to(self.sds[target], locations.shape))
        return mixtures if self.third_cumulants is None else mixtures.skewed(self.third_cumulants[target])


class _Batch(NamedTuple):
    """Some rows, conditioned. See `propagation.Results`; where all values are exact, the last three are None."""

    rows: slice
    log_densities: FloatArray
    offsets: FloatArray
    variances: FloatArray | None = None
    third_cumulants: FloatArray | None = None
    spreads: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Gaussians:
    """A weighted set of Gaussians over the scores; usually one, whose covariance is a correlation matrix.

    The scores of a mixture are not standard normal. `to_latent` puts normal scores on its scale, which all the other
    methods work on.
    """

    weights: FloatArray  # [component]
    means: FloatArray  # [component, score]
    covariances: FloatArray  # [component, score, score]

    @classmethod
    def gaussian(cls, covariance: FloatArray, mean: FloatArray | None = None) -> "Gaussians":
        """One component."""
        return cls(np.ones(1), np.zeros((1, len(covariance))) if mean is None else mean[None], covariance[None])

    @property
    def n_components(self) -> int:
        return len(self.weights)

    @property
    def n_scores(self) -> int:
        return int(self.means.shape[1])

    def marginal(self, scores: IntArray) -> "Gaussians":
        """The dependence of some of the scores."""
        return Gaussians(self.weights, self.means.take(scores, axis=1), block(self.covariances, scores))

    def regression(self, given: IntArray, scores: IntArray) -> Regression:
        """How ``scores`` depend on the ``given`` ones."""
        rows = self.covariances.take(given, axis=1)
        cross = rows.take(scores, axis=2)
        slopes = np.asarray(np.linalg.solve(rows.take(given, axis=2), cross), dtype=np.float64)
        intercepts = self.means.take(scores, axis=1) - (self.means.take(given, axis=1)[:, None] @ slopes)[:, 0]
        return Regression(intercepts, slopes, block(self.covariances, scores) - cross.mT @ slopes)

    @cached_property
    def warps(self) -> list[Warp]:
        """Per score, the map between normal scores and a mixture's scale. One component needs none."""
        if self.n_components == 1:
            return []
        sds = standard_deviations(diagonals(self.covariances))
        return [Warp.of_mixture(self.weights, means, sd) for means, sd in zip(self.means.T, sds.T, strict=True)]

    def to_latent(self, bounds: Bounds, columns: IntArray | None = None) -> Bounds:
        """Bounds on normal scores (all, or those in ``columns``), moved to the same quantiles of this dependence."""
        if self.n_components == 1:
            return bounds
        warps = self.warps if columns is None else [self.warps[column] for column in columns]

        def moved(scores: FloatArray) -> FloatArray:
            latent = np.empty_like(scores)
            for position, warp in enumerate(warps):
                latent[..., position] = warp.to_latent(scores[..., position])
            return latent

        low = moved(bounds.low)
        return Bounds(low, low if bounds.all_exact else moved(bounds.high))

    def component_log_densities(self, bounds: Bounds) -> FloatArray:
        """``[row, component]``: the log of the component's weight times its density, or probability, of the row."""
        batches = [batch.log_densities for batch in self._batches(bounds)]
        return np.concatenate(batches) if batches else np.empty((0, self.n_components))

    def log_density(self, bounds: Bounds) -> FloatArray:
        """Per row, the log density of its exact scores plus the log probability of its intervals given those."""
        return log_sum(self.component_log_densities(bounds))

    def alternative_probabilities(self, given: Bounds, alternatives: Bounds) -> FloatArray:
        """``[row, alternative]``: which box holds the last scores, ``given`` each row's bounds on the first ones."""
        n_rows, n_given = given.low.shape
        responsibilities = np.ones((n_rows, 1))
        if self.n_components > 1:
            responsibilities = softmax(self.marginal(np.arange(n_given)).component_log_densities(given))
        logs = np.full((n_rows, len(alternatives.low)), -np.inf)
        for k in np.flatnonzero((responsibilities > _LEAST_RESPONSIBILITY).any(axis=0)):
            rows = np.flatnonzero(responsibilities[:, k] > _LEAST_RESPONSIBILITY)
            component, known = Gaussians(self.weights[[k]], self.means[[k]], self.covariances[[k]]), given.take(rows)
            for at, ends in enumerate(zip(*alternatives, strict=True)):
                both = (np.hstack([rest, np.tile(own, (len(rows), 1))]) for rest, own in zip(known, ends, strict=True))
                logs[rows, at] = np.logaddexp(logs[rows, at], component.log_density(Bounds(*both)))
        return softmax(logs)

    def copula_log_density(self, bounds: Bounds) -> FloatArray:
        """Per row of bounds on normal scores, how much likelier it is than if the scores were independent, in logs."""
        latent = self.to_latent(bounds)
        total = self.log_density(latent)
        for score in range(self.n_scores):
            low, high = bounds.take(np.s_[:, score])
            exact, tied = low == high, (low < high) & (np.isfinite(low) | np.isfinite(high))
            points = latent.low[exact, score, None]
            total[exact] -= self.marginal(np.array([score])).log_density(Bounds(points, points))
            total[tied] -= draw_between(low[tied], high[tied], 0.5)[1]
        return total

    def distances(self, bounds: Bounds) -> FloatArray:
        """Per row, the squared Mahalanobis distance of its expected scores from the nearest component."""
        nearest = [self._squared_distances(batch.offsets).min(axis=1) for batch in self._batches(bounds)]
        return np.concatenate(nearest) if nearest else np.empty(0)

    def condition_rows(self, bounds: Bounds, columns: IntArray, targets: IntArray) -> RowConditionals:
        """The distribution of each of the ``targets`` in each row, whose bounds are on the scores in ``columns``.

        Bounds of shape (rows, components, columns) give each component evidence of its own, as resamples need.
        """
        if not bounds.all_exact:
            known = ~bounds.missing.all(axis=tuple(range(bounds.low.ndim - 1)))
            bounds, columns = bounds.take(np.s_[..., known]), columns[known]
        intercepts, slopes, remaining = self.regression(columns, targets)
        for target, column in zip(*np.nonzero(targets[:, None] == columns), strict=True):
            slopes[:, :, target] = np.arange(len(columns)) == column  # exact zeros save the kernel work
        centers, variances = self.means.T[targets, None], diagonals(remaining).T[:, None]
        shape = len(targets), len(bounds.low), self.n_components
        if self.n_components == 1 and bounds.low.ndim == 2 and bounds.all_exact:
            locations = (slopes[0].T @ bounds.low.T + intercepts.T)[:, :, None]
            return RowConditionals(np.ones(shape[1:]), locations, standard_deviations(variances), None)

        weights, locations, third_cumulants = np.empty(shape[1:]), np.empty(shape), None
        if not bounds.all_exact:
            variances, third_cumulants = variances.repeat(shape[1], axis=1), np.empty(shape)
        for batch in self.marginal(columns)._batches(bounds, slopes):
            weights[batch.rows] = softmax(batch.log_densities)
            locations[:, batch.rows] = centers + (batch.offsets.swapaxes(0, 1) @ slopes).T
            if batch.variances is not None and batch.third_cumulants is not None and third_cumulants is not None:
                variances[:, batch.rows] += batch.variances.transpose(2, 0, 1)
                third_cumulants[:, batch.rows] = batch.third_cumulants.transpose(2, 0, 1)
        is_skewed = third_cumulants is not None and third_cumulants.any()
        sds = standard_deviations(variances)
        return RowConditionals(weights, locations, sds, third_cumulants if is_skewed else None)

    def expect(self, bounds: Bounds, row_weights: FloatArray | None = None) -> Expectation:
        """The expected sufficient statistics of the rows."""
        n, (k, q) = len(bounds.low), self.means.shape
        row_weights = np.ones(n) if row_weights is None else row_weights
        found = Expectation(np.empty(n), np.zeros(k), np.zeros((k, q)), np.zeros((k, q, q)), np.empty((n, q)))
        for batch in self._batches(bounds, row_weights=row_weights):
            found.log_density[batch.rows] = log_sum(batch.log_densities)
            responsibilities = softmax(batch.log_densities)
            scores = (batch.offsets + self.means).swapaxes(0, 1)
            found.expected[batch.rows] = np.einsum("rk,krs->rs", responsibilities, scores)
            weights = responsibilities.T * row_weights[batch.rows]
            found.totals[:] += weights.sum(axis=1)
            found.sums[:] += (weights[:, None] @ scores)[:, 0]
            found.products[:] += (scores * weights[:, :, None]).mT @ scores
            if batch.spreads is not None:
                found.products[:] += batch.spreads
        return found

    def complete(
        self, bounds: Bounds, rng: np.random.Generator, start: FloatArray | None = None, n_sweeps: int = 5
    ) -> FloatArray:
        """Random scores inside each row's bounds, after Gibbs sweeps from ``start``.

        The default start is a draw from each row's normal approximation, which is exact for a row without intervals.
        """
        if bounds.all_exact:
            return bounds.low.copy()
        scores = self._approximate_draws(bounds, rng) if start is None else start.copy()
        is_open = ~bounds.exact
        if start is None:
            is_open &= (is_open & ~bounds.missing).any(axis=1, keepdims=True)
        gibbs = Gibbs(self.means, self.covariances, self._precisions, bounds, is_open)
        for sweep in range(n_sweeps if is_open.any() else 0):
            chosen = None
            if self.n_components > 1:
                chosen = choose(softmax(self.component_log_densities(Bounds(scores, scores))), rng.random(len(scores)))
            else:
                gibbs.slide(scores, sweep, rng)
            gibbs.sweep(scores, chosen, rng)
        return scores

    def _approximate_draws(self, bounds: Bounds, rng: np.random.Generator) -> FloatArray:
        draws = rng.standard_normal((len(bounds.low), self.n_scores + 1))
        draws[:, 0] = rng.random(len(draws))
        for _ in self._batches(bounds, draws=draws):
            pass
        return np.ascontiguousarray(draws[:, 1:])

    def _batches(
        self,
        bounds: Bounds,
        slopes: FloatArray | None = None,
        row_weights: FloatArray | None = None,
        draws: FloatArray | None = None,
    ) -> Iterator[_Batch]:
        k, q = self.means.shape
        all_exact = bounds.all_exact
        low, high = bounds if bounds.low.ndim == 3 else bounds.take(np.s_[:, None])
        slopes = np.empty((k, q, 0)) if slopes is None else slopes
        step = max(_CELLS_AT_ONCE // (k * (q + slopes.shape[2] + 1)), _LEAST_ROWS_AT_ONCE)
        for start in range(0, len(low), step):
            rows = slice(start, start + step)
            if all_exact:
                offsets = (low[rows].swapaxes(0, 1) - self.means[:, None]).swapaxes(0, 1)
                log_densities = self._log_scales - q * LOG_ROOT_2PI - self._squared_distances(offsets) / 2
                yield _Batch(rows, log_densities, offsets)
            else:
                from pgmpy_npbn.gaussians.propagation import Components, propagate  # loads Numba

                components = Components(self._log_scales, self.means, self._precisions, slopes.mT)
                options = (None if given is None else given[rows] for given in (row_weights, draws))
                yield _Batch(rows, *propagate(components, low[rows], high[rows], *options)[:-1])

    def _squared_distances(self, offsets: FloatArray) -> FloatArray:
        by_component = offsets.swapaxes(0, 1)
        return np.asarray(np.einsum("krs,krs->rk", by_component @ self._precisions, by_component))

    @cached_property
    def _precisions(self) -> FloatArray:
        return np.asarray(np.linalg.inv(self.covariances), dtype=np.float64)

    @cached_property
    def _log_scales(self) -> FloatArray:
        return np.asarray(np.log(self.weights) - np.linalg.slogdet(self.covariances).logabsdet / 2)
