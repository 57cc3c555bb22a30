"""The non-parametric Bayesian network: how it is made and inspected. `questions` has what it answers."""

import os
from collections.abc import Collection, Hashable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_npbn.data import MAX_VARIABLES, read_table, read_weights, require_count
from pgmpy_npbn.margins import Margin, Ties, ValueBounds
from pgmpy_npbn.network import experts, summaries
from pgmpy_npbn.network.experts import Arc
from pgmpy_npbn.network.fitting import ParentOrder, fit_parameters
from pgmpy_npbn.network.questions import QueryableNetwork


class CopulaBayesianNetwork(QueryableNetwork):
    """A Bayesian network of numbers and categories with any distributions, joined by a Gaussian copula or several.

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

    def fit(
        self,
        data: Any,
        parent_order: ParentOrder | None = None,
        *,
        sample_weight: Any = None,
        ties: Ties = "auto",
        bounds: Mapping[Any, ValueBounds] | None = None,
        n_components: int | Literal["auto"] = 1,
        seed: int | None = None,
    ) -> Self:
        """Estimate the margins and the dependence, and return the network.

        Parameters
        ----------
        data : DataFrame or 2-D array
            A column of numbers, booleans, categories or text per node. Other columns are ignored, and values may be
            missing.
        parent_order : dict of node to list, optional
            The order in which a node's parents are conditioned on. By default the strongest comes first.
        sample_weight : array-like, optional
            A survey weight per row. Only their ratios matter.
        ties : {"auto", "midrank"}
            "auto" takes a value that many rows share as an interval of the score. "midrank" gives it one score, as
            huge and UniNet do.
        bounds : dict of node to (low, high), optional
            The least and greatest possible values, at which a margin's tails stop. None leaves an end open.
        n_components : int or "auto"
            The number of Gaussian copulas to mix. "auto" takes more than one only if held-out rows clearly favour that.
        seed : int, optional
            For a mixture's starting points. Without one, the same data still gives the same fit.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> data = example_network().simulate(500, seed=0)
        >>> CopulaBayesianNetwork([("rain", "flow")]).fit(data, bounds={"rain": (0, None)}).is_fitted
        True
        """
        if not self:
            raise ValueError("The network has no nodes. Make it from arcs, or from a search's causal_graph_.")
        table = read_table(data, self)
        weights = read_weights(sample_weight, len(table.values))
        parameters = fit_parameters(
            table,
            self._pred,
            parent_order,
            weights=weights,
            ties=ties,
            bounds=bounds,
            n_components=n_components,
            seed=seed,
        )
        return self._holding(parameters)

    @classmethod
    def from_data(cls, data: Any, search: Any = None, **fit_options: Any) -> Self:
        """Learn the graph, fit it, and return the network.

        Parameters
        ----------
        data : DataFrame or 2-D array
            Every column becomes a variable.
        search : estimator, optional
            By default `NonparanormalHillClimb`, with a fixed seed. One that you give is copied and left unchanged.
        **fit_options
            As in `fit`, but ``n_components`` is "auto" by default. The search gets ``sample_weight`` too.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> model = CopulaBayesianNetwork.from_data(example_network().simulate(500, seed=0))
        >>> sorted(model.to_undirected()["flow"])
        ['damage', 'flooded', 'rain']
        """
        from pgmpy_npbn.network.learning import learn  # loads scikit-learn and Numba

        return learn(cls, data, search, fit_options)

    @classmethod
    def from_experts(
        cls, margins: Mapping[Any, Any], rank_correlations: Mapping[Arc, float], unconditional: Collection[Arc] = ()
    ) -> Self:
        """Return a network that is built without data.

        Parameters
        ----------
        margins : dict of node to frozen scipy distribution
        rank_correlations : dict of (parent, child) to float
            The arcs. Each figure is conditional on the child's parents that come earlier in the dict.
        unconditional : list of (parent, child)
            The arcs whose figure is a plain rank correlation instead. One that is not feasible raises `ValueError`
            with the range that is.

        Examples
        --------
        >>> from scipy import stats
        >>> margins = {"rain": stats.gamma(2, scale=10), "flow": stats.lognorm(0.5, scale=100)}
        >>> list(CopulaBayesianNetwork.from_experts(margins, {("rain", "flow"): 0.7}).edges)
        [('rain', 'flow')]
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
        """Return a copy with some margins or arcs' figures replaced. The arguments are those of `from_experts`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> weaker = example_network().override(rank_correlations={("rain", "flow"): 0.3})
        >>> round(float(weaker.rank_correlations().loc["rain", "flow"]), 2)
        0.3
        """
        changed = experts.overridden(self.parameters, self, margins or {}, rank_correlations or {}, unconditional)
        return self.copy()._holding(changed)

    def feasible_range(self, parent: Hashable, child: Hashable) -> tuple[float, float]:
        """Return the range of unconditional rank correlations that this arc can have, given the earlier arcs.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().feasible_range("rain", "flow")
        (-1.0, 1.0)
        """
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
        """Return a random graph as in pgmpy, with log-normal margins and arcs' weights from N(loc, scale²).

        Examples
        --------
        >>> len(CopulaBayesianNetwork.get_random(4, seed=0))
        4
        """
        require_count("n_nodes", n_nodes, 1, MAX_VARIABLES)
        model = cls(DAG.get_random(n_nodes, n_edges, edge_prob, node_names, latents, seed))
        return model._holding(experts.random_parameters(model, loc, scale, np.random.default_rng(seed)))

    @property
    def margins(self) -> dict[Hashable, Margin]:
        """Each variable's distribution, with ``quantile(u)`` and ``cdf(x)``. To change one, use `override`."""
        parameters = self.parameters
        return dict(zip(parameters.names, parameters.margins, strict=True))

    @property
    def n_components(self) -> int:
        """The number of Gaussian copulas that are mixed."""
        return self.parameters.n_components

    def arc_correlations(self) -> pd.DataFrame:
        """Return a row per arc: ``parent, child, given, rank_correlation``, where ``given`` holds the earlier parents.

        The figure of an arc at an unordered category has no sign. A mixture's are those of one Gaussian on its graph.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().arc_correlations()["rank_correlation"].round(2).tolist()
        [0.7, 0.8, 0.85]
        """
        return summaries.arc_correlations(self.parameters)

    def rank_correlations(self) -> pd.DataFrame:
        """Return the matrix of the rank correlations that the network implies between the variables' scores.

        Ties make the values' own rank correlation weaker than this. An unordered category's figures have no sign.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> round(float(example_network().rank_correlations().loc["rain", "damage"]), 2)
        0.56
        """
        return summaries.rank_correlations(self.parameters)

    def explore(self, data: Any = None, target: Hashable = None, **options: Any) -> Any:
        """Open the network in the browser, and return the running explorer. See `pgmpy_npbn.pages.explore`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().explore(target="damage", block=False).close()
        """
        from pgmpy_npbn.pages import explore  # loads Flask and matplotlib

        return explore(self, data, target, **options)

    def report(self, path: str | os.PathLike[str], data: Any = None, target: Hashable = None, **options: Any) -> Path:
        """Write the findings as one HTML page, and return its path. See `pgmpy_npbn.pages.report`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     example_network().report(f"{folder}/river.html", target="damage").name
        'river.html'
        """
        from pgmpy_npbn.pages import report

        return report(self, path, data, target, **options)

    def to_linear_gaussian(self) -> Any:
        """Return the `LinearGaussianBayesianNetwork` of the normal scores, for pgmpy's other tools.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().to_linear_gaussian().get_cpds("flow").evidence
        ['rain']
        """
        from pgmpy.factors.continuous import LinearGaussianCPD
        from pgmpy.models import LinearGaussianBayesianNetwork  # slow to import, and needed only here

        parameters = self.parameters
        parameters.require_one_gaussian("linear Gaussian form")
        for node in parameters.nodes.values():
            node.require_order("single normal score")
        gaussian = LinearGaussianBayesianNetwork()
        gaussian.add_nodes_from(self.copy().nodes(data=True))
        gaussian.add_edges_from(self.edges)
        for position, (child, parents) in enumerate(parameters.parent_names.items()):
            beta = [0.0, *parameters.slopes[position, parameters.scores_of(parents)]]
            gaussian.add_cpds(LinearGaussianCPD(child, beta, float(np.sqrt(parameters.noise[position])), list(parents)))
        return gaussian

    def _repr_svg_(self) -> str | None:
        from pgmpy_npbn.plots.network import can_draw, network_svg  # loads matplotlib

        return network_svg(self) if can_draw(self) else None
