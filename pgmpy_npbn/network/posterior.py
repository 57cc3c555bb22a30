"""The answer to a query."""

from collections.abc import Hashable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.data import MAX_CELLS, FloatArray, labels, require_count, require_known
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.dependence.conditional import POINTS_LOG2, Conditional
from pgmpy_npbn.margins import read_probabilities
from pgmpy_npbn.network import interventions, plausibility
from pgmpy_npbn.network.evidence import Evidence, Observation, Observations, joint_bounds, observe, read_range
from pgmpy_npbn.network.marginals import FreeValues, Marginal, WeightedValues, level_probabilities, summarise
from pgmpy_npbn.network.nodes import Node
from pgmpy_npbn.network.parameters import Parameters

SUMMARY_QUANTILES = {"q05": 0.05, "q50": 0.5, "q95": 0.95}

_SUMMARY_COLUMNS = pd.Index(["mean", "sd", *SUMMARY_QUANTILES])
_SUMMARY_PROBABILITIES = np.array(list(SUMMARY_QUANTILES.values()))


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
    >>> model.query(["flow"], evidence={"rain": 40})
    <Posterior of ['flow'] given ['rain']>
    """

    def __init__(
        self,
        parameters: Parameters,
        variables: list[Hashable],
        evidence: Observations,
        do: Observations,
        plan: interventions.Plan | None = None,
        points_log2: int = POINTS_LOG2,
    ) -> None:
        self.variables = variables
        self._parameters, self._evidence, self._do = parameters, evidence, do
        self._nodes = {name: parameters.node(name) for name in variables}
        self._observations = {**evidence, **do}
        self.extrapolated = [name for name, observation in self._observations.items() if observation.extrapolated]
        self._plan = plan or interventions.plan(parameters, do, evidence)
        self._bounds = joint_bounds(parameters, self._observations)
        wanted = [score for node in self._nodes.values() for score in node.scores]
        self._scores = Conditional(self._plan.dependence, self._bounds, wanted, self._plan.steps, points_log2)
        self._marginals: dict[Hashable, Marginal] = {}

    def __repr__(self) -> str:
        return f"<Posterior of {self.variables} given {list(self._observations)}>"

    @cached_property
    def implausible(self) -> bool:
        """True when the evidence and ``do``, taken together, are unlike any row that the network was fitted to.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["damage"], {"rain": 3, "flow": 300}).implausible
        True
        """
        scores = self._parameters.scores_of(self._observations)
        return bool(plausibility.implausible(self._parameters, self._bounds.take(np.s_[:, scores]), scores).all())

    def summary(self) -> pd.DataFrame:
        """Return a row per variable, with the columns ``mean, sd, q05, q50, q95``.

        A category's quantiles are labels, and its mean and sd are those of its levels' positions, counted from 0.
        Without an order it has none of these. Categories add the columns ``most_probable`` and ``probability``.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"], {"rain": 40}).summary().round()
               mean    sd   q05    q50    q95
        flow  171.0  62.0  91.0  161.0  286.0
        """
        figures, free, free_rows = np.empty((len(self.variables), len(_SUMMARY_COLUMNS))), [], []
        for row, node in zip(figures, self._nodes.values(), strict=True):
            if node.is_nominal:
                row[:] = np.nan
            elif self._scores.is_free(node.scores[0]):
                free.append(node)
                free_rows.append(row)
            else:
                marginal = self._marginal(node.name)
                row[:2], row[2:] = marginal.moments(), marginal.quantiles(_SUMMARY_PROBABILITIES)
        summarise(free, self._scores.marginals([node.scores[0] for node in free]), _SUMMARY_PROBABILITIES, free_rows)
        summary = pd.DataFrame(figures, _cached_labels(*self.variables).view(), _SUMMARY_COLUMNS.view(), copy=False)
        categories = {name: self.probabilities(name) for name, node in self._nodes.items() if node.has_labels}
        if categories:
            summary[list(SUMMARY_QUANTILES)] = self._with_labels(figures[:, 2:])
            likeliest = [categories[name].idxmax() if name in categories else None for name in self.variables]
            summary["most_probable"] = np.array(likeliest, dtype=object)
            summary["probability"] = [categories[name].max() if name in categories else np.nan for name in self._nodes]
        return summary

    def quantiles(self, quantiles: ArrayLike) -> pd.DataFrame:
        """Return a row per variable, and a column per probability in ``quantiles``. NaN where there is no order.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"], {"rain": 40}).quantiles([0.5, 0.99]).round()
               0.50   0.99
        flow  161.0  363.0
        """
        probabilities = read_probabilities(quantiles).ravel()
        figures = np.full((len(self.variables), len(probabilities)), np.nan)
        for row, (name, node) in zip(figures, self._nodes.items(), strict=True):
            if not node.is_nominal:
                row[:] = self._marginal(name).quantiles(probabilities)
        return pd.DataFrame(self._with_labels(figures), labels(self.variables), probabilities, copy=False)

    def probability(self, variable: Hashable | Evidence, low: Any = None, high: Any = None) -> float:
        """Return the probability that ``low <= variable <= high``, where an end that is left out is open.

        Given a mapping instead, written as evidence is, return the probability that all of it holds.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> posterior = example_network().query(evidence={"rain": 40})
        >>> round(posterior.probability("flow", low=200), 2)
        0.27
        >>> round(posterior.probability({"flow": ">200", "flooded": 1}), 2)
        0.18
        """
        if not isinstance(variable, Mapping):
            node = self._node(variable)
            if low is not None and low == high and node.has_labels:
                return self.probability({variable: low})
            return float(self._bins(variable, np.array(read_range(node, (low, high))))[0])
        if low is not None or high is not None:
            raise ValueError("Give either a variable with low and high, or a mapping of variables to values or ranges.")
        return self._joint_probability({name: observe(self._node(name), given) for name, given in variable.items()})

    def probabilities(self, variable: Hashable) -> pd.Series:
        """Return the probability of each level of a category or of a discrete number, by level.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flooded"], {"rain": 40}).probabilities("flooded").round(2).tolist()
        [0.72, 0.28]
        """
        node = self._node(variable)
        levels = pd.Index(list(node.decode(node.levels)), tupleize_cols=False)
        return pd.Series(level_probabilities(self._marginal(variable))[0], levels, name=variable)

    def histogram(self, variable: Hashable, edges: ArrayLike) -> FloatArray:
        """Return each bin's probability. As in `numpy.histogram`, a bin holds its left edge, and the last one both.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"]).histogram("flow", [0, 100, 1000]).round(2).tolist()
        [0.5, 0.5]
        """
        self._node(variable).require_order("histogram; ask for its probabilities")
        edges = np.asarray(edges, dtype=np.float64)
        if edges.ndim != 1 or len(edges) < 2 or not (edges[1:] >= edges[:-1]).all():
            raise ValueError(f"The edges of a histogram are two or more rising numbers, got {edges}.")
        return self._bins(variable, edges)

    def sample(self, n_samples: int = 1000, seed: int | np.random.Generator | None = None) -> pd.DataFrame:
        """Return random rows from the joint distribution of the variables, with the dtypes that were fitted.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow", "damage"], {"rain": ">40"}).sample(5, seed=0).shape
        (5, 2)
        """
        return self._to_frame(self._sample_scores(n_samples, np.random.default_rng(seed)), n_samples)

    def _node(self, name: Hashable) -> Node:
        require_known([name], self._nodes, "queried variable")
        return self._nodes[name]

    def _marginal(self, name: Hashable) -> Marginal:
        if name not in self._marginals:
            self._marginals[name] = self._find_marginal(self._nodes[name])
        return self._marginals[name]

    def _find_marginal(self, node: Node) -> Marginal:
        if (value := self._fixed_value(node)) is not None:
            return WeightedValues(node, np.array([value]), np.ones(1))
        if not self._scores.is_free(node.scores[0]):
            values = self._values(node, self._scores.points(node.scores))
            order = values.argsort()
            return WeightedValues(node, values[order], self._scores.weights[order])
        if node.is_nominal:
            return WeightedValues(node, node.levels, self._scores.first_exceedances(node.scores, node.thresholds))
        return FreeValues(node, self._scores.marginals(node.scores))

    def _fixed_value(self, node: Node) -> float | None:
        known = self._observations.get(node.name)
        return known.low if known is not None and (known.low == known.high or known.bounds.all_exact) else None

    def _values(self, node: Node, scores: FloatArray) -> FloatArray:
        values = node.value(scores if node.is_nominal else scores[:, 0])
        known = self._observations.get(node.name)
        return values if known is None else np.clip(values, known.low, known.high)

    def _with_labels(self, figures: FloatArray) -> Any:
        if not any(node.has_labels and not node.is_nominal for node in self._nodes.values()):
            return figures
        rows = zip(self._nodes.values(), figures, strict=True)
        return np.array([list(row if node.is_nominal else node.shown(row)) for node, row in rows], dtype=object)

    def _bins(self, name: Hashable, edges: FloatArray) -> FloatArray:
        marginal = self._marginal(name)
        below = np.append(marginal.below(edges[:-1], inclusive=False), marginal.below(edges[-1:], inclusive=True))
        return np.clip(np.diff(below), 0, 1)

    def _joint_probability(self, event: Observations) -> float:
        """The probability of the evidence and the event together, over that of the evidence."""
        narrowed = {}
        for name, wanted in event.items():
            node, known = self._nodes[name], self._observations.get(name)
            bounds = wanted.bounds
            if (value := self._fixed_value(node)) is not None:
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
        both = Posterior(self._parameters, [], {**self._evidence, **narrowed}, self._do)
        return min(float(np.exp(both._scores.log_evidence - self._scores.log_evidence)), 1.0)

    def _sample_scores(self, n_samples: int, rng: np.random.Generator) -> dict[int, FloatArray]:
        require_count("n_samples", n_samples, 0, MAX_CELLS // len(self.variables))
        return self._scores.sample(n_samples, rng)

    def _to_frame(self, scores: dict[int, FloatArray], n_samples: int) -> pd.DataFrame:
        columns = {}
        for position, node in enumerate(self._nodes.values()):
            if (value := self._fixed_value(node)) is None:
                own = np.array([scores[at] for at in node.scores]) if node.is_nominal else scores[node.scores[0]][None]
                columns[position] = node.decode(self._values(node, own.T))
            else:  # as it was given, even where the column's own type cannot hold it
                fits = node.has_labels or node.decode(np.array([value]))[0] == value
                columns[position] = node.decode(np.full(n_samples, value)) if fits else np.full(n_samples, value)
        return pd.DataFrame(columns, copy=False).set_axis(_cached_labels(*self.variables).view(), axis=1)


@lru_cache(maxsize=64, typed=True)
def _cached_labels(*names: Hashable) -> pd.Index:
    return labels(list(names))  # a tenth of a small query's time


def _overlaps(first: Bounds, second: Bounds) -> Bounds:
    """The boxes that a row of each has in common, where those have room inside."""
    low, high = np.maximum(first.low[:, None], second.low), np.minimum(first.high[:, None], second.high)
    room = (low < high).all(axis=-1)
    return Bounds(low[room], high[room])
