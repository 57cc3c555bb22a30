"""The bootstrap of a Gaussian network. All the resamples are estimated at once, as components of one `Gaussians`."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr, stdtrit

from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula
from pgmpy_npbn.dependence.joint import Observations
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.correlations import (
    network_correlation,
    partial_correlations,
    score_adjacency,
    shrunk_for_prediction,
    strongest_parents_first,
)
from pgmpy_npbn.gaussians.normal import softmax
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.latent.resampling import Counts, Resampler, draw_counts
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.margins import ResampledOrdered, SortedColumn
from pgmpy_npbn.uncertainty.questions import Questions, unordered_levels

_SHRINKAGE = 1e-8  # a column that is collinear in a resample must not stop the run
_CELLS_AT_ONCE = 1 << 23


class GaussianResamples:
    """Answers questions in each resample.

    The estimates here are quicker and rougher than the model's own. So they tell only how far each resample's answer
    lies from the whole sample's, which is worked out in the same way, and that is added to the model's answer.
    """

    default_count, min_count = 200, 20  # with fewer, the outer percentiles rest on one or two resamples

    def __init__(self, copula: GaussianCopula, fitted: FittedData, questions: Questions, estimates: FloatArray) -> None:
        self.fitted, self._questions, self._estimates = fitted, questions, estimates
        self.joint = copula.with_margins(fitted.margins)
        self.resampler = Resampler(fitted.scores)
        columns = zip(fitted.table.names, fitted.margins, fitted.table.values.T, strict=True)
        self.columns = {name: SortedColumn(margin, column, fitted.weights) for name, margin, column in columns}
        self._observations = questions.observations(self.joint)
        n_values = sum(len(column.values) for column in self.columns.values())
        # The batches decide the random draws, so their size must not depend on what is asked.
        cells = self.resampler.n_rows // 8 + 8 * self.resampler.n_scores**2 + 2 * n_values
        self.batch_size = _CELLS_AT_ONCE // cells + 1

    def draw(self, rng: np.random.Generator, n_resamples: int) -> Counts:
        """``[resample, row]``: how often each row is drawn."""
        return draw_counts(rng, n_resamples, len(self.fitted.frame), self.fitted.groups)

    def answers(self, counts: Counts, graphs: BoolArray | None, rng: np.random.Generator) -> FloatArray:
        """``[resample, question, figure]``. Without ``graphs``, every resample has the model's."""
        counts = np.concatenate([np.ones_like(counts[:1]), counts])
        networks = _Networks(self, counts, None if graphs is None else np.concatenate([[self.fitted.graph], graphs]))
        asked = zip(self._observations, self._questions.distinct, strict=True)
        targets = self.joint.scores_of(self._questions.variables)
        conditioned = [_Conditioned(networks, seen, tuple(question.do), targets) for seen, question in asked]
        answers = np.concatenate([networks.figures(name, conditioned) for name in self._questions.variables]).T
        return np.asarray(self._estimates + (answers[1:] - answers[0]))

    @staticmethod
    def interval(draws: FloatArray, estimates: FloatArray, level: float, n_units: int) -> FloatArray:
        """Percentiles, moved out as Student's t would: resamples of few units spread too little (Hesterberg, 2015)."""
        tail = ndtr(np.sqrt(n_units / (n_units - 1)) * stdtrit(n_units - 1, (1 - level) / 2))
        low, high = np.quantile(draws, [tail, 1 - tail], axis=0, method="weibull")
        # The model's graph can lack an arc that nearly every resample has. Its answer is one more that is credible.
        return np.array([np.minimum(low, estimates), np.maximum(high, estimates)])


class _Networks:
    """Each resample's margins, graph and parameters."""

    def __init__(self, source: GaussianResamples, counts: Counts, graphs: BoolArray | None) -> None:
        self.joint, self.size = source.joint, len(counts)
        self.margins = {name: column.resampled(counts) for name, column in source.columns.items()}
        self._means, self._sds, covariances = source.resampler.rescaled(counts)
        sample = standardized(covariances) * (1 - _SHRINKAGE)
        np.einsum("bii->bi", sample)[:] = 1
        if graphs is None:
            self._parents = np.broadcast_to(self.joint.parents, (len(sample), *self.joint.parents.shape))
        else:
            self._parents = strongest_parents_first(score_adjacency(graphs, source.fitted.scores.nodes), sample)
        self._partials = partial_correlations(sample, self._parents)
        if source.fitted.is_shrunk:  # the first is the model's own fit. Shrinking the others would bias the interval.
            size = source.fitted.scores.effective_size
            self._partials[0] = shrunk_for_prediction(self._partials[0], self._parents[0], size)
        self._dependences: dict[tuple[Hashable, ...], Gaussians] = {}

    def dependence(self, do: tuple[Hashable, ...]) -> Gaussians:
        """With the arcs into these variables cut."""
        if do not in self._dependences:
            if do:
                each = zip(self._parents, self._partials, strict=True)
                networks = (replace(self.joint, parents=parents, partials=partials) for parents, partials in each)
                covariances = np.array([network.cut_covariance(self.joint.scores_of(do)) for network in networks])
            else:
                covariances = network_correlation(self._parents, self._partials)
            scales = self._sds[:, :, None] * self._sds[:, None, :]
            self._dependences[do] = Gaussians(np.ones(self.size), self._means, covariances * scales)
        return self._dependences[do]

    def figures(self, name: Hashable, conditioned: list["_Conditioned"]) -> FloatArray:
        """``[figure, question, resample]`` of one variable. Where its value is given, they are 0 in every resample."""
        node, margin = self.joint.node(name), self.margins[name]
        levels = unordered_levels(node.margin)
        figures = np.zeros((len(levels) or 1, len(conditioned), self.size))
        free = [at for at, given in enumerate(conditioned) if not given.fixes(name)]
        if levels:
            for at in free:
                figures[:, at] = conditioned[at].level_probabilities(name)
        elif free:
            assert isinstance(margin, ResampledOrdered)
            parts = [conditioned[at].normals(node.scores[0]) for at in free]
            weights, locations, sds = map(np.concatenate, zip(*parts, strict=True))
            starts = np.cumsum([0, *(len(part[0]) for part in parts[:-1])])
            figures[0, free] = np.add.reduceat(weights * margin.means(locations, sds), starts)
        return figures


class _Conditioned:
    """Each resample's scores under one question. Its bounds have a row for each way in which the evidence can hold."""

    def __init__(
        self, networks: _Networks, observations: Observations, do: tuple[Hashable, ...], targets: IntArray
    ) -> None:
        self._targets = targets
        self._networks, self._observations, self._dependence = networks, observations, networks.dependence(do)
        joint = networks.joint
        given = joint.joint_bounds(observations)
        self._columns = joint.scores_of(observations)
        nothing = np.empty((len(given.low), networks.size, 0))
        moved = [networks.margins[name].moved(given.take(np.s_[:, joint.scores_of([name])])) for name in observations]
        self._bounds = Bounds(*map(np.dstack, zip((nothing, nothing), *moved, strict=True)))

    def fixes(self, name: Hashable) -> bool:
        return name in self._observations and self._observations[name].low == self._observations[name].high

    def normals(self, score: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The weights, locations and standard deviations ``[row, resample]`` of a score."""
        weights, locations, sds = self._normals
        at = self._targets.tolist().index(score)
        return weights, locations[at], sds[at]

    def level_probabilities(self, name: Hashable) -> FloatArray:
        """``[level, resample]``."""
        node = self._networks.joint.node(name)
        levels = self._networks.margins[name].moved(node.bounds(node.levels))
        others = ~np.isin(self._columns, node.scores)
        columns, given = np.append(self._columns[others], node.scores), self._bounds.take(np.s_[..., others])
        n_rows, n_levels = len(given.low), len(node.levels)
        ends = zip(given, levels, strict=True)
        both = (np.dstack([rest.repeat(n_levels, axis=0), np.tile(own, (n_rows, 1, 1))]) for rest, own in ends)
        logs = self._log_densities(Bounds(*both), columns).reshape(n_rows, n_levels, -1)
        if name in self._observations:  # a set of its levels
            allowed = self._observations[name].bounds.low[:, None] == node.bounds(node.levels).low
            logs[:, ~allowed.all(axis=2).any(axis=0)] = -np.inf
        return softmax(np.logaddexp.reduce(logs, axis=0).T).T

    @cached_property
    def _normals(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        found = self._dependence.condition_rows(self._bounds, self._columns, self._targets)
        weights = np.ones(found.weights.shape)
        if len(weights) > 1:
            weights = softmax(self._log_densities(self._bounds, self._columns).T).T
        return weights, found.locations, np.broadcast_to(found.sds, found.locations.shape)

    def _log_densities(self, bounds: Bounds, columns: IntArray) -> FloatArray:
        return self._dependence.marginal(columns).component_log_densities(bounds)
