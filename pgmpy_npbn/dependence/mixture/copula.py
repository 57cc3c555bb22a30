"""Several Gaussian copulas on one graph."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

import msgspec
import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.gaussian.copula import SavedGaussian
from pgmpy_npbn.dependence.gaussian.inference import ExactCopula
from pgmpy_npbn.dependence.gaussian.interventions import intervention_steps
from pgmpy_npbn.dependence.gaussian.scores import Plan
from pgmpy_npbn.dependence.joint import Observations
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.conditional import ConditionalScores
from pgmpy_npbn.gaussians.correlations import NO_PARENT
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.saving import require
from pgmpy_npbn.tables import FloatArray

_SIMULATED_ROWS = 1 << 16


@dataclass(frozen=True, eq=False)
class MixtureCopula(ExactCopula):
    """The ``mixture`` answers every question, and the partial correlations only summarise the arcs.

    It averages several fits of ``components_per_fit`` each, so it may hold more Gaussians than that.
    """

    kind = "mixture"
    mixture: Gaussians = field(kw_only=True)
    components_per_fit: int = field(kw_only=True)

    @classmethod
    def beside(cls, one: ExactCopula, mixture: Gaussians, n_components: int) -> "MixtureCopula":
        """The mixture on the margins and the graph of one Gaussian."""
        shared = one.names, one.margins, one.parents, one.partials, one.limit
        return cls(*shared, mixture=mixture, components_per_fit=n_components)

    @property
    def gaussians(self) -> Gaussians:
        return self.mixture

    @property
    def n_components(self) -> int:
        return self.components_per_fit

    def plan(self, do: Observations, observed: Collection[Hashable]) -> Plan:
        """Whatever comes before a variable that is set helps to decide the component of what comes after it."""
        if not do:
            return Plan(self.mixture)
        steps = intervention_steps(self, do, (), self.names)
        deciding = [step.earlier for step in steps] + [step.scores for step in steps[:-1]]
        return Plan(self.mixture, steps, frozenset(np.concatenate(deciding).tolist()))

    def saved(self) -> "SavedMixture":
        triangles = self.mixture.covariances[:, *np.tril_indices(self.mixture.n_scores)]
        arrays = self.mixture.weights, self.mixture.means, triangles
        components = SavedComponents(self.n_components, *(array.tolist() for array in arrays))
        return SavedMixture(self.partials[self.parents != NO_PARENT].tolist(), self.limit, components)

    def _score_rank_correlations(self) -> FloatArray:
        size = self.mixture.n_scores
        nothing = Bounds.of_scores(np.full((1, size), np.nan))
        scores = ConditionalScores(self.mixture, nothing, [*range(size)]).sample(
            _SIMULATED_ROWS, np.random.default_rng(0)
        )
        ranks = [ndtr(warp.to_normal(scores[at])) for at, warp in enumerate(self.mixture.warps)]
        return np.atleast_2d(np.corrcoef(ranks))


class SavedComponents(msgspec.Struct):
    n_components: int
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[float]]  # each one's lower triangle, row by row


class SavedMixture(SavedGaussian, tag="mixture"):
    components: SavedComponents

    def load(self, names: list[Hashable], margins: list[Margin], families: list[list[int]]) -> MixtureCopula:
        one, saved = super().load(names, margins, families), self.components
        weights, means, triangles = np.array(saved.weights), np.array(saved.means), np.array(saved.covariances)
        k, size = len(weights), len(one.parents)
        require(
            (means.shape, triangles.shape) == ((k, size), (k, size * (size + 1) // 2)), "the mixture's sizes differ"
        )
        require(k > 1 and weights.min() > 0 and np.isclose(weights.sum(), 1), "a component's weight is wrong")
        covariances, (rows, columns) = np.empty((k, size, size)), np.tril_indices(size)
        covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
        require(np.linalg.eigvalsh(covariances).min() > 0, "a component's covariance is impossible")
        return MixtureCopula.beside(one, Gaussians(weights, means, covariances), saved.n_components)
