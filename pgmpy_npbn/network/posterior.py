"""The answer to a query."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.dependence.joint import Joint, Observation, Observations
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.margins import read_probabilities
from pgmpy_npbn.network.evidence import Evidence, observe, read_range, refuse_both
from pgmpy_npbn.network.positivity import unlike_its_causes
from pgmpy_npbn.tables import MAX_CELLS, FloatArray, labels, require_count, require_known
from pgmpy_npbn.tables.table import ONE_EMPTY_ROW
from pgmpy_npbn.tables.times import FINEST, as_durations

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

    def __init__(self, joint: Joint, variables: list[Hashable], evidence: Observations, do: Observations) -> None:
        refuse_both(do, evidence)
        self.variables = variables
        self._joint, self._observations = joint, {**evidence, **do}
        self._evidence, self._do = evidence, do
        self._nodes = {name: joint.node(name) for name in variables}
        self.extrapolated = [name for name, observation in self._observations.items() if observation.extrapolated]
        self._given = joint.condition(variables, evidence, do)
        self._marginals: dict[Hashable, Marginal] = {}

    def __repr__(self) -> str:
        return f"<Posterior of {self.variables} given {list(self._observations)}>"

    @cached_property
    def implausible(self) -> bool:
        """True when the evidence and ``do``, taken together, are unlike any row that the network was fitted to.

        It is also True when ``do`` sets a value that most rows, given their causes of it, have next to no chance of.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["damage"], {"rain": 3, "flow": 300}).implausible
        True
        """
        return bool(self._joint.implausible(ONE_EMPTY_ROW, self._observations)[0]) or any(
            unlike_its_causes(self._joint, name, np.array([setting.low]), self._evidence, self._do)[0]
            for name, setting in self._do.items()
        )

    def summary(self) -> pd.DataFrame:
        """Return a row per variable, with the columns ``mean, sd, q05, q50, q95``.

        A category's quantiles are labels, and its mean and sd are those of its levels' positions, counted from 0.
        Without an order it has none of these. Categories add the columns ``most_probable`` and ``probability``.
        A date's figures are dates, and its sd is a duration.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"], {"rain": 40}).summary().round()
               mean    sd   q05    q50    q95
        flow  171.0  62.0  91.0  161.0  286.0
        """
        ordered = {name: at for at, (name, node) in enumerate(self._nodes.items()) if not node.is_nominal}
        figures = found = self._given.summaries(list(ordered), _SUMMARY_PROBABILITIES)
        if len(ordered) < len(self._nodes):
            figures = np.full((len(self._nodes), len(_SUMMARY_COLUMNS)), np.nan)
            figures[list(ordered.values())] = found
        summary = pd.DataFrame(figures, _cached_labels(*self.variables).view(), _SUMMARY_COLUMNS.view(), copy=False)
        categories = {name: self.probabilities(name) for name, node in self._nodes.items() if node.has_labels}
        if any(is_time := [node.margin.column_type.is_time for node in self._nodes.values()]):
            shown = np.hstack([figures[:, :2], self._with_labels(figures[:, 2:])])
            for at in np.flatnonzero(is_time):
                shown[at, 0] = self._nodes[self.variables[at]].shown(figures[at, :1])[0]
                shown[at, 1] = as_durations(figures[at, 1:2])[0]
            summary = pd.DataFrame(shown, summary.index, summary.columns)
        elif categories:
            summary[list(SUMMARY_QUANTILES)] = self._with_labels(figures[:, 2:])
        if categories:
            likeliest = [
                categories[name].idxmax() if name in categories and categories[name].any() else None
                for name in self.variables
            ]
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

    def tail_means(self, quantiles: ArrayLike, lower: bool = False) -> pd.DataFrame:
        """Return each variable's mean beyond each of its ``quantiles``: the expected shortfall, or tail value at risk.

        That is the mean above the quantile, or with ``lower=True`` the mean below it. Categories have NaN.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"], {"rain": 40}).tail_means([0.9, 0.99]).round()
               0.90   0.99
        flow  300.0  411.0
        """
        probabilities = read_probabilities(quantiles).ravel()
        if (probabilities == (0 if lower else 1)).any():
            raise ValueError(f"Nothing lies {'below the quantile 0' if lower else 'above the quantile 1'}.")
        figures = [
            np.full(len(probabilities), np.nan)
            if node.has_labels
            else node.shown(np.array([self._marginal(name).tail_mean(own, lower) for own in probabilities]))
            for name, node in self._nodes.items()
        ]
        return pd.DataFrame(map(list, figures), labels(self.variables), probabilities)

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
        return self._given.probability({name: observe(self._node(name), given) for name, given in variable.items()})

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
        return pd.Series(self._marginal(variable).probabilities()[0], levels, name=variable)

    def histogram(self, variable: Hashable, edges: ArrayLike) -> FloatArray:
        """Return each bin's probability. As in `numpy.histogram`, a bin holds its left edge, and the last one both.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().query(["flow"]).histogram("flow", [0, 100, 1000]).round(2).tolist()
        [0.5, 0.5]
        """
        node = self._node(variable)
        node.require_order("histogram; ask for its probabilities")
        if node.margin.column_type.is_time:
            edges = node.margin.column_type.encode(edges, variable)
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
        require_count("n_samples", n_samples, 0, MAX_CELLS // len(self.variables))
        values = self._given.sample(n_samples, np.random.default_rng(seed))
        return rows_frame(self._nodes.values(), values, self._observations)

    def _node(self, name: Hashable) -> Node:
        require_known([name], self._nodes, "queried variable")
        return self._nodes[name]

    def _marginal(self, name: Hashable) -> Marginal:
        if name not in self._marginals:
            self._marginals[name] = self._given.marginal(name)
        return self._marginals[name]

    def _with_labels(self, figures: FloatArray) -> Any:
        if not any(
            (node.has_labels and not node.is_nominal) or node.margin.column_type.is_time
            for node in self._nodes.values()
        ):
            return figures
        rows = zip(self._nodes.values(), figures, strict=True)
        return np.array([list(row if node.is_nominal else node.shown(row)) for node, row in rows], dtype=object)

    def _bins(self, name: Hashable, edges: FloatArray) -> FloatArray:
        marginal = self._marginal(name)
        below = np.append(marginal.below(edges[:-1], inclusive=False), marginal.below(edges[-1:], inclusive=True))
        return np.clip(np.diff(below), 0, 1)


def rows_frame(nodes: Iterable[Node], values: Mapping[Hashable, FloatArray], given: Observations) -> pd.DataFrame:
    """Rows with the dtypes that were fitted. Rounding never takes a value out of what is ``given`` for it."""
    columns = {}
    for node in nodes:
        own, known = values[node.name], given.get(node.name)
        columns[node.name] = node.decode(own) if known is None or node.has_labels else _within(node, own, known)
    return pd.DataFrame(dict(enumerate(columns.values())), copy=False).set_axis(_cached_labels(*columns).view(), axis=1)


def _within(node: Node, values: FloatArray, known: Observation) -> Any:
    column_type = node.margin.column_type
    rounded = column_type.rounded(values, known.low, known.high)
    if column_type.is_time:
        return replace(column_type, subdivisions=FINEST).decode(values) if rounded is None else node.decode(rounded)
    if rounded is None:
        return values
    decoded = node.decode(rounded)
    return values if known.low == known.high and (decoded[:1] != values[:1]).any() else decoded  # 300 in an int8


@lru_cache(maxsize=64, typed=True)
def _cached_labels(*names: Hashable) -> pd.Index:
    return labels(list(names))  # a tenth of a small query's time
