"""The paper's model: one Gaussian copula on the graph. It alone has slopes, and one correlation on each arc."""

from collections.abc import Collection, Hashable, Mapping
from functools import cached_property

import msgspec
import numpy as np

from pgmpy_npbn.dependence.gaussian.inference import ExactCopula
from pgmpy_npbn.dependence.gaussian.interventions import intervention_steps
from pgmpy_npbn.dependence.gaussian.scores import Plan
from pgmpy_npbn.dependence.joint import Joint, Observation, Observations
from pgmpy_npbn.dependence.plausibility import DistanceLimit
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.correlations import NO_PARENT, regression_slopes, score_parents
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.saving import require
from pgmpy_npbn.tables import FloatArray, IntArray

_NO_EFFECT = 1e-12
_AT_ZERO = Observation(0.0, 0.0, Bounds.of_scores(np.zeros((1, 1))))


class GaussianCopula(ExactCopula):
    """Each score is a linear regression on its parents' scores."""

    kind = "gaussian"

    @cached_property
    def gaussians(self) -> Gaussians:
        return Gaussians.gaussian(self.correlation)

    @cached_property
    def slopes(self) -> FloatArray:
        """``[child's score, parent's score]``."""
        return regression_slopes(self.correlation, self.parents)

    def plan(self, do: Observations, observed: Collection[Hashable]) -> Plan:
        """Setting a value cuts the arcs into it. But within a tie, its score still follows its parents."""
        if not do:
            return Plan(self.gaussians)
        with_parents = [name for name in do if self.parent_names[name]]
        tied = [name for name in with_parents if not do[name].bounds.all_exact]
        cut = [name for name in with_parents if name not in tied]
        gaussians = Gaussians.gaussian(self.cut_covariance(self.scores_of(cut))) if cut else self.gaussians
        if not tied:
            return Plan(gaussians)
        steps = intervention_steps(self, tied, cut, [*observed, *do])
        deciding = {score for step in steps for score in self.parents[step.scores[0]].tolist()} - {NO_PARENT}
        return Plan(gaussians, steps, frozenset(deciding))

    def cut_covariance(self, scores: IntArray) -> FloatArray:
        """The covariance of all the scores, with these made roots."""
        effects, noise = self.cut_arcs(scores)
        return (effects * noise) @ effects.T

    def cut_arcs(self, scores: IntArray) -> tuple[FloatArray, FloatArray]:
        """With these scores made roots: ``effects[score, source]`` of each source's own noise, and its variance."""
        slopes, noise = self.slopes.copy(), self.noise.copy()
        slopes[scores], noise[scores] = 0, 1
        return np.asarray(np.linalg.inv(np.eye(len(noise)) - slopes), dtype=np.float64), noise

    def sample_with_settings(
        self,
        settings: Mapping[Hashable, FloatArray],
        evidence: Observations,
        do: Observations,
        rng: np.random.Generator,
    ) -> dict[Hashable, FloatArray]:
        """Random rows of every variable, in which some are set to a value of each row's own."""
        held, n_samples = {**do, **dict.fromkeys(settings, _AT_ZERO)}, len(next(iter(settings.values())))
        given, effects = self.condition(self.names, evidence, held), self.cut_arcs(self.scores_of(held))[0]
        scores = given.scores.sample(n_samples, rng)  # with the set scores at 0. Each row's own effect is added.
        for name, values in settings.items():
            effect, shift = effects[:, self.nodes[name].scores[0]], self.nodes[name].point(values)
            if np.abs(effect[self.scores_of(evidence)]).max(initial=0) > _NO_EFFECT:
                raise ValueError(f"Evidence downstream of the virtual intervention on {name!r} is not supported.")
            scores = {at: score + effect[at] * shift for at, score in scores.items()}
        return given.values_at(scores, n_samples) | dict(settings)

    def saved(self) -> "SavedGaussian":
        return SavedGaussian(self.partials[self.parents != NO_PARENT].tolist(), self.limit)


class SavedGaussian(msgspec.Struct, tag="gaussian", tag_field="kind"):
    """For each score in turn, its partial correlation with each of its parents."""

    partial_correlations: list[float]
    limit: tuple[int, float]

    def load(self, names: list[Hashable], margins: list[Margin], families: list[list[int]]) -> ExactCopula:
        """The copula on the graph in which each variable has this family of parents."""
        parents = score_parents(families, [margin.n_scores for margin in margins])
        saved, partials = np.array(self.partial_correlations), np.zeros(parents.shape)
        require(len(saved) == np.count_nonzero(parents != NO_PARENT), "the arcs and correlations do not match")
        require((np.abs(saved) < 1).all(), "a correlation is not between -1 and 1")
        require(min(self.limit) >= 1, "its distance limit is below 1")
        partials[parents != NO_PARENT] = saved
        return GaussianCopula(names, margins, parents, partials, DistanceLimit(*self.limit))


def require_gaussian(joint: Joint, wanted: str) -> GaussianCopula:
    """The network's Gaussian copula. Any other kind is refused, as having no ``wanted``."""
    if not isinstance(joint, GaussianCopula):
        if joint.kind == GaussianCopula.kind:
            raise ValueError(f"A network with formulas has no {wanted}. Leave their columns out, and fit it again.")
        raise ValueError(f'A {joint.kind} network has no {wanted}. Fit with dependence="gaussian".')
    return joint
