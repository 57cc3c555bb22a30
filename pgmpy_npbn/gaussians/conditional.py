"""The joint distribution of the scores under one set of evidence and interventions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgmpy_npbn.gaussians.bounds import Bounds
from pgmpy_npbn.gaussians.gaussians import Gaussians
from pgmpy_npbn.gaussians.normal import (
    block,
    choose,
    diagonals,
    log_sum,
    rows_by_component,
    softmax,
    standard_deviations,
)
from pgmpy_npbn.gaussians.normal_mixtures import NormalMixtures
from pgmpy_npbn.gaussians.particles import Intervention, Particles, Sampler
from pgmpy_npbn.gaussians.truncated import SequentialDraws, quasi_random_points
from pgmpy_npbn.tables import FloatArray

POINTS_LOG2 = 13  # 8,192 quasi-random points give about three digits in a few milliseconds

_LEAST_POINTS_LOG2 = 9
_POOL_PER_SAMPLE = 3  # weighted points to pick from, so that few are picked twice
_LEAST_POOL = 8192
_POOL_AT_ONCE = 1 << 16
_CERTAIN = np.ones(1)
_EPSILON = np.finfo(np.float64).eps


class ConditionalScores:
    """Exact evidence leaves a weighted set of Gaussians. Anything else is integrated over a `Sampler`'s particles.

    Of the ``wanted`` scores, those that the sampler does not draw are *free*.
    """

    def __init__(
        self,
        dependence: Gaussians,
        bounds: Bounds,
        wanted: list[int],
        interventions: Sequence[Intervention] = (),
        points_log2: int = POINTS_LOG2,
    ) -> None:
        self._dependence, self._bounds, self._points_log2 = dependence, bounds, points_log2
        self._sampler = Sampler(dependence, bounds, interventions)
        self._known = {score: at for at, score in enumerate(self._sampler.known.tolist())}
        free = [score for score in wanted if score not in self._known]
        self._free = {score: at for at, score in enumerate(free)}
        self._regression = dependence.regression(self._sampler.known, np.array(free, dtype=np.int64))

    @cached_property
    def weights(self) -> FloatArray:
        """Of the particles."""
        return softmax(self._particles.log_weights) if self._sampler.n_draws or self._sampler.n_choices else _CERTAIN

    @property
    def log_evidence(self) -> float:
        """The log probability of the intervals, plus a term that depends on the exact values alone."""
        if self._sampler.n_draws:
            return float(log_sum(self._particles.log_weights))
        return float(self._sampler.particles(np.zeros((1, self._sampler.n_choices)), np.zeros(1)).log_weights[0])

    def is_free(self, score: int) -> bool:
        return score in self._free

    def points(self, scores: list[int]) -> FloatArray:
        """``[particle, score]`` of scores that are drawn. Any that are not must come last, and are zeros."""
        places = [self._known[score] for score in scores if score in self._known]
        return np.pad(self._particles.points[:, places], [(0, 0), (0, len(scores) - len(places))])

    def marginals(self, scores: list[int]) -> NormalMixtures:
        """The distributions of these free scores, one in each row."""
        places = [self._free[score] for score in scores]
        means, sds = self._means.T.take(places, axis=0), self._sds.T.take(places, axis=0)
        if not self._sampler.n_draws:
            return NormalMixtures(self.weights[None].repeat(len(places), axis=0), means, sds)
        return NormalMixtures.merging(self.weights, self._particles.components, means, sds)

    def first_exceedances(self, scores: list[int], thresholds: FloatArray) -> FloatArray:
        """The probability that each of these free scores is the first above its threshold, and that none is."""
        uniforms, log_volumes = quasi_random_points(1, len(scores) - 1, self._points_log2 - 1)
        picks = choose(self.weights[None], uniforms[:, 0])
        places = np.array([self._free[score] for score in scores])
        covariances = block(self._regression.covariances, places)
        sequence = SequentialDraws(self._means[:, places][picks], covariances, self._particles.components[picks])
        left, survivals = softmax(log_volumes), [1.0]
        for at, threshold in enumerate(thresholds):
            left = left * np.exp(sequence.draw(-np.inf, threshold, uniforms[:, (at + 1) % len(scores)])[1])
            survivals.append(left.sum())
        return np.maximum(-np.diff(survivals, append=0.0), 0.0)

    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[int, FloatArray]:
        """Random values of the known and the free scores."""
        noise = rng.standard_normal((len(self._free), n_samples))
        values, vectors = np.linalg.eigh(self._regression.covariances)
        roots = (vectors * standard_deviations(values)[:, None]) @ vectors.mT  # unique, whatever signs eigh picks
        if self._sampler.n_draws or len(roots) > 1:
            _, points, components = self._random_particles(n_samples, rng)
            free = self._regression.own_means(points, components).T
            for k, rows in rows_by_component(components):
                free[:, rows] += roots[k] @ noise[:, rows]
        else:
            points, free = np.broadcast_to(self._particles.points, (n_samples, len(self._known))), roots[0] @ noise
            free += self._means.T
        return dict(zip([*self._known, *self._free], [*points.T, *free], strict=True))

    @cached_property
    def _particles(self) -> Particles:
        """Always the same ones. Without anything to draw, there is one for each component."""
        sampler, k = self._sampler, self._dependence.n_components
        if sampler.n_draws:
            log2_size = max(self._points_log2 - (len(self._bounds.low) - 1).bit_length(), _LEAST_POINTS_LOG2)
            uniforms, log_volumes = quasi_random_points(sampler.n_choices, sampler.n_draws, log2_size)
            return sampler.particles(uniforms, log_volumes - log_sum(log_volumes))
        point = self._bounds.low.take(sampler.known, axis=1)
        if k == 1:
            return Particles(np.zeros(1), point, np.zeros(1, dtype=np.int64))
        log_weights = self._dependence.marginal(sampler.known).component_log_densities(Bounds(point, point))[0]
        return Particles(log_weights, point.repeat(k, axis=0), np.arange(k))

    @cached_property
    def _means(self) -> FloatArray:
        """``[particle, free score]``."""
        if self._sampler.n_draws:
            return self._regression.own_means(self._particles.points, self._particles.components)
        return self._regression.means(self._bounds.low[0].take(self._sampler.known))

    @cached_property
    def _sds(self) -> FloatArray:
        """``[component, free score]``."""
        return standard_deviations(diagonals(self._regression.covariances))

    def _random_particles(self, n_samples: int, rng: np.random.Generator) -> Particles:
        """Equally likely ones."""
        sampler = self._sampler
        if sampler.n_draws:
            size = max(_POOL_PER_SAMPLE * n_samples, _LEAST_POOL)
            size = max(size // len(self._bounds.low), n_samples, _LEAST_POOL // 8)
            width, batches = sampler.n_choices + sampler.n_draws, np.diff([*range(0, size, _POOL_AT_ONCE), size])
            pool = Particles.joined(
                [sampler.particles(rng.uniform(_EPSILON, 1, (n, width)), np.zeros(n)) for n in batches]
            )
            # Evenly spaced picks repeat a particle only when it outweighs a whole sample.
            uniforms = (rng.permutation(n_samples) + rng.random()) / max(n_samples, 1)
        else:
            pool, uniforms = self._particles, rng.random(n_samples)
        picks = choose(softmax(pool.log_weights)[None], uniforms)
        return Particles(np.zeros(n_samples), pool.points[picks], pool.components[picks])
