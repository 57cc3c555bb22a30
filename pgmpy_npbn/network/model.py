"""The non-parametric Bayesian network: its public methods, which the modules beside this one carry out."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pgmpy.base import DAG

from pgmpy_npbn.correlations import to_rank
from pgmpy_npbn.data import labels, read_table
from pgmpy_npbn.margins import Margin, read_probabilities
from pgmpy_npbn.network import experts, prediction, sensitivity, simulation
from pgmpy_npbn.network.evidence import Evidence, Values, read_evidence, read_values
from pgmpy_npbn.network.experts import Arc
from pgmpy_npbn.network.graph import FittedGraph
from pgmpy_npbn.network.parameters import fit_parameters
from pgmpy_npbn.network.posterior import Posterior


class CopulaBayesianNetwork(FittedGraph):
    """A Bayesian network of continuous variables with any distributions, joined by a Gaussian copula.

    Each node has its own margin, and each arc a conditional rank correlation. Questions and answers are in the
    data's units. Methods that `pgmpy.models.LinearGaussianBayesianNetwork` also has take the same arguments.

    Parameters
    ----------
    ebunch : list of (parent, child), or a DAG, optional
        The graph. A DAG is copied with its roles, and left unchanged.
    latents, exposures, outcomes, roles : optional
        As in `pgmpy.base.DAG`.

    References
    ----------
    D'Urso, De Giovanni and Vitale (2023), Annals of Operations Research 325, 419-440, doi:10.1007/s10479-022-04871-5.

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> data = CopulaBayesianNetwork.get_random(3, edge_prob=1, node_names=["a", "b", "c"], seed=1).simulate(seed=1)
    >>> model = CopulaBayesianNetwork([("a", "b"), ("b", "c")]).fit(data)
    >>> model.query(["a", "b"], evidence={"c": (5, None)}).summary().shape
    (2, 5)
    >>> model.predict(data[["a"]]).columns.tolist()
    ['b', 'c']
    """

    def fit(self, data: Any, parent_order: Mapping[Any, Sequence[Hashable]] | None = None) -> Self:
        """Estimate the margins and the arcs' correlations, and return the network.

        Parameters
        ----------
        data : DataFrame or 2-D array
            A numeric column per node; other columns are ignored. Values may be missing.
        parent_order : dict of node to list, optional
            The order in which a node's parents are conditioned on. By default the strongest comes first.
        """
        if not self:
            raise ValueError("The network has no nodes. Make it from arcs, or from a search's causal_graph_.")
        return self._holding(fit_parameters(read_table(data, self), self._pred, parent_order or {}))

    @classmethod
    def from_experts(
        cls, margins: Mapping[Any, Any], rank_correlations: Mapping[Arc, float], unconditional: Collection[Arc] = ()
    ) -> Self:
        """Build a network without data.

        Parameters
        ----------
        margins : dict of node to frozen scipy distribution
        rank_correlations : dict of (parent, child) to float
            The arcs. Each figure is conditional on the child's parents that come earlier in the dict.
        unconditional : list of (parent, child)
            The arcs whose figure is a plain rank correlation instead. One that is not feasible raises `ValueError`
            with the range that is.
        """
        if not margins:
            raise ValueError("A network needs at least one margin.")
        model = cls()
        model.add_nodes_from(margins)
        model.add_edges_from(map(experts.read_arc, rank_correlations))
        blank = experts.independent_parameters(model, margins)
        return model._holding(experts.overridden(blank, model, {}, rank_correlations, unconditional))

    def override(
        self,
        margins: Mapping[Any, Any] | None = None,
        rank_correlations: Mapping[Arc, float] | None = None,
        unconditional: Collection[Arc] = (),
    ) -> Self:
        """A copy with some margins or arcs' figures replaced. The arguments are those of `from_experts`."""
        changed = experts.overridden(self.parameters, self, margins or {}, rank_correlations or {}, unconditional)
        return self.copy()._holding(changed)

    def feasible_range(self, parent: Hashable, child: Hashable) -> tuple[float, float]:
        """The unconditional rank correlations that this arc can be given, with the earlier arcs as they are."""
        return experts.feasible_range(self.parameters, (parent, child))

    @classmethod
    def get_random(
        cls,
        n_nodes: int = 5,
        n_edges: int | None = None,
        edge_prob: float | None = None,
        node_names: list[Hashable] | None = None,
        latents: bool = False,
        loc: float = 0,
        scale: float = 1,
        seed: int | None = None,
    ) -> Self:
        """A random graph as in pgmpy, with log-normal margins. The arcs' weights are drawn from N(loc, scale²)."""
        model = cls(DAG.get_random(n_nodes, n_edges, edge_prob, node_names, latents, seed))
        return model._holding(experts.random_parameters(model, loc, scale, np.random.default_rng(seed)))

    @property
    def margins(self) -> dict[Hashable, Margin]:
        """Each variable's distribution, with ``quantile(u)`` and ``cdf(x)``. To change one, use `override`."""
        parameters = self.parameters
        return dict(zip(parameters.names, parameters.margins, strict=True))

    def arc_correlations(self) -> pd.DataFrame:
        """A row per arc: ``parent, child, given, rank_correlation``, where ``given`` holds the earlier parents."""
        rows = [(*arc, float(to_rank(partial))) for *arc, partial in self.parameters.arcs()]
        return pd.DataFrame(rows, columns=["parent", "child", "given", "rank_correlation"])

    def rank_correlations(self) -> pd.DataFrame:
        """The rank correlation that the network implies for every pair of variables."""
        parameters = self.parameters
        return pd.DataFrame(to_rank(parameters.correlation), labels(parameters.names), labels(parameters.names))

    def query(
        self, variables: Iterable[Hashable] | None = None, evidence: Evidence | None = None, do: Values | None = None
    ) -> Posterior:
        """The distribution of ``variables`` under evidence and interventions.

        Parameters
        ----------
        variables : list, optional
            By default, all of them.
        evidence : dict, optional
            Per variable, a value or a closed interval ``(low, high)``. None leaves an end open.
        do : dict, optional
            Values that are set from outside: the arcs into these variables are cut.
        """
        parameters = self.parameters
        if variables is None:
            variables = parameters.names
        is_one_name = isinstance(variables, str) or not isinstance(variables, Iterable) or variables in self
        names: list[Any] = [variables] if is_one_name else list(dict.fromkeys(variables))
        if not names:
            raise ValueError("A query needs at least one variable.")
        return Posterior(parameters, names, read_evidence(parameters, evidence), read_values(parameters, do))

    def simulate(
        self,
        n_samples: int = 1000,
        do: Values | None = None,
        evidence: Evidence | None = None,
        virtual_intervention: Sequence[Any] | None = None,
        include_latents: bool = False,
        seed: int | None = None,
        missing_prob: Mapping[Any, float] | None = None,
    ) -> pd.DataFrame:
        """Draw random rows.

        Parameters
        ----------
        n_samples : int
        do, evidence : dict, optional
            As in `query`.
        virtual_intervention : list of LinearGaussianCPD, optional
            Each cuts the arcs into its variable and draws it from that normal distribution, in the data's units.
            It cannot have parents, or evidence downstream.
        include_latents : bool
        seed : int, optional
        missing_prob : dict of variable to float, optional
            The probability with which each value of a variable is replaced by NaN.
        """
        parameters, rng = self.parameters, np.random.default_rng(seed)
        findings = read_evidence(parameters, evidence), read_values(parameters, do)
        rows = simulation.simulate_rows(parameters, n_samples, *findings, virtual_intervention or (), rng)
        if self.latents and not include_latents:
            rows = rows.drop(columns=list(self.latents))
        if missing_prob is not None:
            simulation.blank_at_random(rows, missing_prob, rng)
        return rows

    def predict(self, data: Any) -> pd.DataFrame:
        """The means of the variables that ``data`` lacks, given what each row has. Other columns are ignored."""
        index, absent, posteriors = prediction.predict_absent(self.parameters, data)
        means = np.array([posteriors.means(target) for target in range(len(absent))])
        return pd.DataFrame(means.T, index, labels(absent), copy=False)

    def predict_quantiles(self, data: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> pd.DataFrame:
        """As `predict`, with a column per (variable, quantile) in the order given."""
        probabilities = read_probabilities(quantiles).ravel()
        index, absent, posteriors = prediction.predict_absent(self.parameters, data)
        values = np.hstack([posteriors.quantiles(target, probabilities) for target in range(len(absent))])
        levels, codes = np.unique(probabilities, return_inverse=True)
        pairs = [np.arange(len(absent)).repeat(len(codes)), np.tile(codes, len(absent))]
        columns = pd.MultiIndex([labels(absent), levels], pairs, names=["variable", "quantile"], verify_integrity=False)
        return pd.DataFrame(values, index, columns, copy=False)

    def predict_percentiles(self, data: Any, variable: Hashable) -> pd.Series:
        """Where each row's value of ``variable`` lies, from 0 to 1, in its distribution given the rest of the row."""
        return prediction.percentiles(self.parameters, data, variable)

    def predict_probability(self, data: Any) -> NoReturn:
        """Refused: a mean and one covariance matrix do not describe a copula's predictions."""
        raise NotImplementedError("Predictions here are not normal. Use predict_quantiles(data), or query() per row.")

    def impute(self, data: Any) -> pd.DataFrame:
        """A copy of ``data`` in which each gap holds its mean given the rest of its row."""
        return prediction.impute(self.parameters, data)

    def log_likelihood(self, data: Any) -> float:
        """The log density of ``data`` in its own units, summed over the rows. Missing values are integrated out."""
        return prediction.log_likelihood(self.parameters, data)

    def influence(self, target: Hashable, evidence: Values | None = None) -> pd.DataFrame:
        """Rank the other variables by how far the target's mean moves with them.

        Each goes alone from its 10% to its 90% quantile given the evidence, and the rest move along with it.
        The columns are ``variable, low, high, mean_at_low, mean_at_high, change``.
        """
        return sensitivity.influence(self.parameters, target, read_values(self.parameters, evidence))

    def response_curve(
        self, target: Hashable, driver: Hashable, values: ArrayLike | None = None, evidence: Values | None = None
    ) -> pd.DataFrame:
        """The target along ``values`` of the driver: ``value, mean, q05, q50, q95, extrapolated``.

        By default, 25 values run evenly from the driver's 1% to its 99% quantile.
        """
        parameters = self.parameters
        return sensitivity.response_curve(parameters, target, driver, values, read_values(parameters, evidence))

    def to_linear_gaussian(self) -> Any:
        """The `LinearGaussianBayesianNetwork` of the normal scores, for pgmpy's other tools."""
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.models import LinearGaussianBayesianNetwork  # slow to import, and needed only here

        parameters = self.parameters
        gaussian = LinearGaussianBayesianNetwork()
        gaussian.add_nodes_from(self.copy().nodes(data=True))
        gaussian.add_edges_from(self.edges)
        for position, (child, parents) in enumerate(parameters.parent_names.items()):
            beta = [0.0, *parameters.slopes[position, parameters.positions(parents)]]
            gaussian.add_cpds(LinearGaussianCPD(child, beta, float(np.sqrt(parameters.noise[position])), list(parents)))
        return gaussian

    def _repr_svg_(self) -> str | None:
        from pgmpy_npbn.plots.network import can_draw, network_svg  # loads matplotlib

        return network_svg(self) if can_draw(self) else None
