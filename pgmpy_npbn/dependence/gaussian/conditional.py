"""One question to a copula of Gaussians, answered in the data's units."""

from collections.abc import Hashable, Sequence

import numpy as np

from pgmpy_npbn.dependence.gaussian.scores import Plan, ScoreCopula
from pgmpy_npbn.dependence.joint import Conditional, Observation, Observations
from pgmpy_npbn.dependence.marginals import FreeValues, Marginal, WeightedValues, summarise
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.conditional import POINTS_LOG2, ConditionalScores
from pgmpy_npbn.tables import FloatArray


class GaussianConditional(Conditional):
    """Exact under exact evidence, and otherwise integrated over 2 ** ``points_log2`` quasi-random points."""

    def __init__(
        self,
        copula: ScoreCopula,
        variables: list[Hashable],
        evidence: Observations,
        do: Observations,
        plan: Plan | None = None,
        points_log2: int = POINTS_LOG2,
    ) -> None:
        self._copula, self._evidence, self._do = copula, evidence, do
        self._nodes = {name: copula.nodes[name] for name in variables}
        self._observations = {**evidence, **do}
        plan = plan or copula.plan(do, evidence)
        wanted = [score for node in self._nodes.values() for score in node.scores]
        bounds = copula.joint_bounds(self._observations)
        self.scores = ConditionalScores(plan.gaussians, bounds, wanted, plan.steps, points_log2)

    def marginal(self, name: Hashable) -> Marginal:
        node, scores = self._nodes[name], self.scores
        if (value := self._fixed_value(name)) is not None:
            return WeightedValues.certain(node, value)
        if not scores.is_free(node.scores[0]):
            return WeightedValues.of_draws(
                node, self._values(node, scores.points(node.scores))[None], scores.weights[None]
            )
        if node.is_nominal:
            return WeightedValues.of_levels(node, scores.first_exceedances(node.scores, node.thresholds)[None])
        return FreeValues(node, scores.marginals(node.scores))

    def summaries(self, names: Sequence[Hashable], probabilities: FloatArray) -> FloatArray:
        figures, free, free_rows = np.empty((len(names), 2 + len(probabilities))), [], []
        for row, name in zip(figures, names, strict=True):
            if self.scores.is_free((node := self._nodes[name]).scores[0]):
                free.append(node)
                free_rows.append(row)
            elif (value := self._fixed_value(name)) is not None:
                row[:], row[1] = value, 0.0
            else:
                row[:] = super().summaries([name], probabilities)
        summarise(free, self.scores.marginals([node.scores[0] for node in free]), probabilities, free_rows)
        return figures

    def probability(self, event: Observations) -> float:
        """The probability of the evidence and the event together, over that of the evidence."""
        narrowed = {}
        for name, wanted in event.items():
            node, known = self._nodes[name], self._observations.get(name)
            bounds = wanted.bounds
            if (value := self._fixed_value(name)) is not None:
                middle = node.bounds([value])
                if wanted.low <= value <= wanted.high and (len(bounds.low) == 1 or len(_overlaps(bounds, middle).low)):
                    continue
                return 0.0
            if not node.is_nominal and len(bounds.low) == 1:  # as evidence, an impossible range would still have scores
                bounds = Bounds(node.lowest_score([[wanted.low]]), node.highest_score([[wanted.high]]))
            bounds = _overlaps(bounds, bounds if known is None else known.bounds)
            if not len(bounds.low):
                return 0.0
            narrowed[name] = Observation(wanted.low, wanted.high, bounds)
        both = GaussianConditional(self._copula, [], {**self._evidence, **narrowed}, self._do)
        return min(float(np.exp(both.scores.log_evidence - self.scores.log_evidence)), 1.0)

    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        return self.values_at(self.scores.sample(n_samples, rng), n_samples)

    def values_at(self, scores: dict[int, FloatArray], n_samples: int) -> dict[Hashable, FloatArray]:
        """Each variable's values at a sample of the scores."""
        values = {}
        for name, node in self._nodes.items():
            if (value := self._fixed_value(name)) is None:
                values[name] = self._values(node, np.array([scores[at] for at in node.scores]).T)
            else:
                values[name] = np.full(n_samples, value)
        return values

    def _fixed_value(self, name: Hashable) -> float | None:
        return self._observations[name].value if name in self._observations else None

    def _values(self, node: Node, scores: FloatArray) -> FloatArray:
        values, known = node.value_of_rows(scores), self._observations.get(node.name)
        return values if known is None else np.clip(values, known.low, known.high)


def _overlaps(first: Bounds, second: Bounds) -> Bounds:
    """The boxes that a row of each has in common, where those have room inside."""
    low, high = np.maximum(first.low[:, None], second.low), np.minimum(first.high[:, None], second.high)
    room = (low < high).all(axis=-1)
    return Bounds(low[room], high[room])
