"""The joint distribution of the normal scores under evidence and interventions."""

from collections.abc import Hashable, Mapping

import numpy as np

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.network import gaussian
from pgmpy_npbn.network.evidence import Finding
from pgmpy_npbn.network.parameters import Parameters
from pgmpy_npbn.network.truncated import truncated_draws

Findings = Mapping[Hashable, Finding]

_POOL_PER_SAMPLE = 3
_LEAST_POOL = 8192


class ScoreDistribution:
    """The scores of the ``bounded`` variables are a truncated normal. Given them, the ``free`` ones are normal."""

    def __init__(self, parameters: Parameters, free: list[Hashable], evidence: Findings, do: Findings) -> None:
        self.free = free
        self.bounded = [name for name, finding in evidence.items() if not finding.is_exact]
        exact = [name for name, finding in evidence.items() if finding.is_exact]

        mean, covariance = np.zeros(len(parameters.names)), parameters.correlation
        if do:
            effects, covariance = gaussian.intervene(parameters.slopes, parameters.noise, parameters.positions(do))
            mean = np.array([finding.low_score for finding in do.values()]) @ effects

        given, rest = parameters.positions(exact), parameters.positions(self.bounded + free)
        slopes, covariance = gaussian.regress(covariance, given, rest)
        mean = mean[rest] + (np.array([evidence[name].low_score for name in exact]) - mean[given]) @ slopes

        k = len(self.bounded)
        self.free_mean, self.free_covariance = mean[k:], covariance
        if self.bounded:
            self._bounded_mean, self._bounded_covariance = mean[:k], covariance[:k, :k]
            self._slopes, self.free_covariance = gaussian.regress(covariance, np.arange(k), np.arange(k, len(rest)))
            bounds = [(evidence[name].low_score, evidence[name].high_score) for name in self.bounded]
            self._lows, self._highs = np.array(bounds).T - self._bounded_mean

    def particles(self, uniforms: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Per row of ``uniforms``: the bounded scores, the means of the free scores given them, and a weight."""
        offsets, weights = truncated_draws(self._bounded_covariance, self._lows, self._highs, uniforms)
        return self._bounded_mean + offsets, self.free_mean + offsets @ self._slopes, weights

    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        """Random scores of the bounded and the free variables."""
        values, vectors = np.linalg.eigh(self.free_covariance)
        root = (vectors * gaussian.standard_deviations(values)) @ vectors.T  # unique, whatever signs eigh picks
        noise = root @ rng.standard_normal((len(self.free), n_samples))
        if not self.bounded:
            return dict(zip(self.free, noise + self.free_mean[:, None], strict=True))
        pool = max(_POOL_PER_SAMPLE * n_samples, _LEAST_POOL)
        bounded, means, weights = self.particles(rng.uniform(np.finfo(np.float64).eps, 1, (pool, len(self.bounded))))
        # Evenly spaced picks repeat a particle only when it outweighs a whole sample.
        picks = weights.cumsum()[:-1].searchsorted((rng.permutation(n_samples) + rng.random()) / n_samples)
        return dict(zip(self.bounded + self.free, [*bounded[picks].T, *(noise + means[picks].T)], strict=True))
