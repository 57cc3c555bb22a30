"""The answer to a query."""

from collections.abc import Hashable
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.data import MAX_CELLS, FloatArray, labels, require_count, require_known
from pgmpy_npbn.inference.gaussian import intervene, regress, standard_deviations
from pgmpy_npbn.inference.mixtures import ScoreMixture, WeightedValues
from pgmpy_npbn.inference.truncated import TruncatedNormal
from pgmpy_npbn.margins import read_probabilities
from pgmpy_npbn.network.evidence import Findings, read_bounds
from pgmpy_npbn.network.parameters import Parameters

SUMMARY_QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}

_SUMMARY_COLUMNS = pd.Index(["mean", "sd", *SUMMARY_QUANTILES])


class Posterior:
    """The distribution of some variables given evidence, in the data's units.

    `CopulaBayesianNetwork.query` makes it. Only `sample` is random: the same query always gives the same figures.

    Attributes
    ----------
    variables : list
        The variables that were asked for.
    extrapolated : list
        The variables whose evidence or ``do`` value lies outside the observed range.

    Examples
    --------
    >>> from scipy import stats
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> margins = {"rain": stats.gamma(2, scale=10), "flow": stats.lognorm(0.5, scale=100)}
    >>> model = CopulaBayesianNetwork.from_experts(margins, {("rain", "flow"): 0.7})
    >>> posterior = model.query(["flow"], evidence={"rain": 40})
    >>> posterior.summary().round()
           mean    sd   q05    q50    q95
    flow  171.0  62.0  91.0  161.0  286.0
    >>> round(posterior.probability("flow", low=200), 2)
    0.27
    """

    def __init__(self, parameters: Parameters, variables: list[Hashable], evidence: Findings, do: Findings) -> None:
        require_known(variables, parameters.index)
        if both := [name for name in do if name in evidence]:
            raise ValueError(f"{both[0]!r} is in both evidence and do. Observe it or set it, not both.")
        self.variables = variables
        self._parameters = parameters
        self._findings = {**evidence, **do}
        self.extrapolated = [name for name, finding in self._findings.items() if finding.extrapolated]
        self._bounded = [name for name, finding in evidence.items() if not finding.is_exact]
        self._free = [name for name in variables if name not in self._findings]
        self._scores = _condition(parameters, self._bounded, self._free, evidence, do)

    def __repr__(self) -> str:
        return f"<Posterior of {self.variables} given {list(self._findings)}>"

    def summary(self) -> pd.DataFrame:
        """A row per variable, with the columns ``mean, sd, q05, q50, q95``."""
        probabilities = np.array(list(SUMMARY_QUANTILES.values()))
        rows = [(*marginal.moments(), *marginal.quantiles(probabilities)) for marginal in self._marginals.values()]
        return pd.DataFrame(np.array(rows), _cached_labels(*self.variables).view(), _SUMMARY_COLUMNS.view(), copy=False)

    def quantiles(self, quantiles: ArrayLike) -> pd.DataFrame:
        """A row per variable, and a column per probability in ``quantiles``."""
        probabilities = read_probabilities(quantiles).ravel()
        rows = [marginal.quantiles(probabilities) for marginal in self._marginals.values()]
        return pd.DataFrame(np.array(rows), labels(self.variables), probabilities, copy=False)

    def probability(self, variable: Hashable, low: float | None = None, high: float | None = None) -> float:
        """The probability that ``low <= variable <= high``. An end that is left out is open."""
        return float(self.histogram(variable, read_bounds(variable, (low, high)))[0])

    def histogram(self, variable: Hashable, edges: ArrayLike) -> FloatArray:
        """The probability of each bin. As in `numpy.histogram`, a bin holds its left edge, and the last one both."""
        require_known([variable], self._marginals, "queried variable")
        edges = np.asarray(edges, dtype=np.float64)
        if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] >= edges[:-1]).all():
            raise ValueError(f"The edges of a histogram are two or more rising numbers, got {edges}.")
        marginal = self._marginals[variable]
        below = np.append(marginal.below(edges[:-1], inclusive=False), marginal.below(edges[-1:], inclusive=True))
        return np.clip(np.diff(below), 0, 1)

    def sample(self, n_samples: int = 1000, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """Random rows from the joint distribution of the variables."""
        return self._to_frame(self._sample_scores(n_samples, np.random.default_rng(seed)), n_samples)

    def _sample_scores(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        require_count("n_samples", n_samples, 0, MAX_CELLS // len(self.variables))
        return dict(zip(self._bounded + self._free, self._scores.sample(n_samples, rng), strict=True))

    def _to_frame(self, scores: dict[Hashable, FloatArray], n_samples: int) -> pd.DataFrame:
        columns = np.empty((len(self.variables), n_samples))
        for column, name in zip(columns, self.variables, strict=True):
            column[:] = self._values(name, scores[name]) if name in scores else self._findings[name].low
        return pd.DataFrame(columns.T, columns=labels(self.variables), copy=False)

    def _values(self, name: Hashable, scores: FloatArray) -> FloatArray:
        values = self._parameters.margin(name).value(scores)
        finding = self._findings.get(name)
        return values if finding is None else np.clip(values, finding.low, finding.high)

    @cached_property
    def _marginals(self) -> dict[Hashable, ScoreMixture | WeightedValues]:
        scores, weights = self._scores, np.ones(1)
        marginals: dict[Hashable, ScoreMixture | WeightedValues] = {
            name: WeightedValues(np.array([finding.low]), weights) for name, finding in self._findings.items()
        }
        locations = scores.free_mean[None]
        if self._bounded:
            draws, locations, weights = scores.particles()
            for name, column in zip(self._bounded, draws.T, strict=True):
                order = column.argsort()
                marginals[name] = WeightedValues(self._values(name, column[order]), weights[order])
        sds = standard_deviations(np.diagonal(scores.free_covariance))
        for name, column, sd in zip(self._free, locations.T, sds, strict=True):
            mixture = ScoreMixture(self._parameters.margin(name), column, weights, sd)
            marginals[name] = mixture.merged() if self._bounded else mixture
        return {name: marginals[name] for name in self.variables}


@lru_cache(maxsize=64, typed=True)
def _cached_labels(*names: Hashable) -> pd.Index:
    return labels(list(names))  # a tenth of a small query's time


def _condition(
    parameters: Parameters, bounded: list[Hashable], free: list[Hashable], evidence: Findings, do: Findings
) -> TruncatedNormal:
    """The joint distribution of the bounded and the free scores: first cut the arcs, then take in the exact values."""
    mean, covariance = np.zeros(len(parameters.names)), parameters.correlation
    if do:
        effects, covariance = intervene(parameters.slopes, parameters.noise, parameters.positions(do))
        mean = np.array([finding.low_score for finding in do.values()]) @ effects
    exact = {name: finding.low_score for name, finding in evidence.items() if finding.is_exact}
    given, rest = parameters.positions(exact), parameters.positions(bounded + free)
    slopes, covariance = regress(covariance, given, rest)
    mean = mean[rest] + (np.array(list(exact.values())) - mean[given]) @ slopes
    bounds = [(evidence[name].low_score, evidence[name].high_score) for name in bounded]
    return TruncatedNormal(mean, covariance, bounds)
