"""The non-parametric Bayesian network: how it is made and inspected. `questions` has what it answers."""

import inspect
import logging
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pgmpy.base import DAG

from pgmpy_npbn.dependence.fitting import Training
from pgmpy_npbn.dependence.gaussian import experts
from pgmpy_npbn.dependence.gaussian.copula import require_gaussian
from pgmpy_npbn.dependence.gaussian.experts import Arc
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.options import Components, FitOptions, FitRecord, ParentOrder
from pgmpy_npbn.formulas.fitting import state_formulas
from pgmpy_npbn.formulas.joint import FormulaJoint, sources_joint
from pgmpy_npbn.margins import Margin, Ties, ValueBounds
from pgmpy_npbn.network import derived, discrete, imputation
from pgmpy_npbn.network.pickling import refuse_unversioned
from pgmpy_npbn.network.questions import QueryableNetwork
from pgmpy_npbn.tables import (
    MAX_VARIABLES,
    Table,
    as_frame,
    labels,
    read_groups,
    read_table,
    read_weights,
    require_count,
)

Formulas = Mapping[Any, str] | Literal["auto"] | None

_FROM_EXPERTS = FitRecord(FitOptions("gaussian"), "experts")


class Network(QueryableNetwork):
    """A `CopulaBayesianNetwork` without its pages and plots, which build on it."""

    def fit(
        self,
        data: Any,
        parent_order: ParentOrder | None = None,
        *,
        sample_weight: Any = None,
        ties: Ties = "auto",
        bounds: Mapping[Any, ValueBounds] | None = None,
        dependence: str | None = None,
        n_components: Components = None,
        groups: Any = None,
        formulas: Formulas = None,
        seed: int | None = None,
        n_jobs: int | None = None,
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
        dependence : {"gaussian", "mixture", "boosted", "auto"}, optional
            The kind of dependence. By default it is the Gaussian, unless a parent is a yes/no variable or a category:
            then whichever of that and "boosted" predicts held-out rows better. "auto" chooses among all three.
        n_components : int or "auto", optional
            The number of Gaussian copulas to mix. "auto" takes more than one only if held-out rows clearly favour that.
        groups : array-like, optional
            A label per row. Rows of a group are held out together, which is right if they resemble each other.
        formulas : dict of node to text, or "auto"
            Nodes that are computed from others, as in ``{"bmi": "weight / height ** 2"}``. The graph gains any of
            their nodes and arcs that it lacks. By default the network keeps those that it has.
        seed : int, optional
            For folds and starting points. Without one, the same data still gives the same fit.
        n_jobs : int, optional
            The threads, or workers of the active joblib back end, that fit a boosted network. The result is the same.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> data = example_network().simulate(500, seed=0)
        >>> CopulaBayesianNetwork([("rain", "flow")]).fit(data, bounds={"rain": (0, None)}).is_fitted
        True
        """
        if not self:
            raise ValueError("The network has no nodes. Make it from arcs, or from a search's causal_graph_.")
        options = FitOptions(dependence, n_components, ties, {} if bounds is None else bounds, parent_order or {}, seed)
        given: Any = derived.still_held(self, self._stored) if formulas is None else formulas
        return self._fit(data, replace(options, formulas=given), sample_weight, groups, n_jobs)

    def refit(self, data: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Return a new network with the same graph, kind of dependence and options, fitted to other rows.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> data = example_network().simulate(500, seed=0)
        >>> model = CopulaBayesianNetwork([("rain", "flow")]).fit(data, n_components=2)
        >>> model.refit(data.sample(frac=1, replace=True, random_state=0)).dependence
        'mixture'
        """
        return self.copy()._fit(data, self.fit_record.options, sample_weight, groups)

    def imputations(
        self, data: Any, n: int = 20, seed: int | None = None, *, groups: Any = None, sample_weight: Any = None
    ) -> list[pd.DataFrame]:
        """Return ``n`` copies of ``data`` with the missing values drawn at random, for multiple imputation.

        Each is drawn from a `refit` to a resample of ``data``, so that they differ by the uncertainty of the fit too.
        ``groups`` has a label per row, and whole groups are resampled. ``sample_weight`` is as in `fit`.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> data = example_network().simulate(300, missing_prob={"flow": 0.3}, seed=0)
        >>> frames = CopulaBayesianNetwork([("rain", "flow")]).fit(data).imputations(data, 3, seed=0)
        >>> [int(frame["flow"].count()) for frame in frames]
        [300, 300, 300]
        """
        self.fit_record.require_groups(groups)
        frame, rng = as_frame(data), np.random.default_rng(seed)
        return imputation.imputations(
            lambda own: self.refit(frame, own, groups=groups).joint, frame, n, groups, sample_weight, rng
        )

    def _fit(self, data: Any, options: FitOptions, sample_weight: Any, groups: Any, n_jobs: int | None = None) -> Self:
        self._require_no_hidden_nodes(data)
        training = _read_training(read_table(data, derived.columns(self, data, options)), sample_weight, groups, n_jobs)
        joint, record = derived.fit(training, self, options)
        return self._with_formulas(joint, replace(record, grouped=groups is not None))

    def _with_formulas(self, joint: Joint, record: FitRecord) -> Self:
        if not record.converged:
            logging.getLogger("pgmpy_npbn").warning(
                "The fit stopped at its limit of steps, so the arcs at tied or incomplete columns may be a little off."
            )
        derived.draw_arcs(self, joint)
        texts = joint.rules.texts if isinstance(joint, FormulaJoint) else {}
        return self._holding(joint, replace(record, options=replace(record.options, formulas=texts)))

    @classmethod
    def from_data(
        cls,
        data: Any,
        search: Any = None,
        *,
        dependence: str | None = "auto",
        formulas: Formulas = "auto",
        groups: Any = None,
        **fit_options: Any,
    ) -> Self:
        """Learn the graph, fit it, and return the network.

        Parameters
        ----------
        data : DataFrame or 2-D array
            Every column becomes a variable.
        search : estimator, optional
            By default `NonparanormalHillClimb`, with a fixed seed. One that you give is copied and left unchanged.
        dependence : {"auto", "gaussian", "mixture", "boosted"}
            "auto" takes the kind that predicts held-out rows best, and the Gaussian unless another is clearly better.
            A boosted network may add arcs to the search's, within the search's constraints.
        groups : array-like, optional
            A label per row. The rows of a group stay together in every resample and fold.
        formulas : dict of node to text, "auto" or None
            "auto" finds the columns that are copies, look-ups, cuts, sums, products or ratios of others, that are
            constant, or that apply only to some rows. The search runs without those that are computed.
        **fit_options
            As in `fit`. The search gets ``sample_weight`` too.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> model = CopulaBayesianNetwork.from_data(example_network().simulate(500, seed=0))
        >>> sorted(model.to_undirected()["flow"])
        ['damage', 'flooded', 'rain']
        """
        from pgmpy_npbn.network.learning import learn  # loads scikit-learn and Numba

        inspect.signature(cls.fit).bind(None, data, **fit_options)  # a wrong option should not wait for the search
        sample_weight, n_jobs = fit_options.pop("sample_weight", None), fit_options.pop("n_jobs", None)
        given = {key: value for key, value in {**fit_options, "formulas": formulas}.items() if value is not None}
        training = _read_training(read_table(data), sample_weight, groups, n_jobs)
        graph, joint, record = derived.learn_around(learn, data, training, search, FitOptions(dependence, **given))
        return cls(graph)._with_formulas(joint, replace(record, grouped=groups is not None))

    @classmethod
    def from_experts(
        cls,
        margins: Mapping[Any, Any],
        rank_correlations: Mapping[Arc, float],
        unconditional: Collection[Arc] = (),
        formulas: Mapping[Any, str] | None = None,
    ) -> Self:
        """Return a network that is built without data.

        Parameters
        ----------
        margins : dict of node to distribution
            Each is one of scipy's, such as ``stats.gamma(2)`` or ``stats.Normal(mu=3)``, or has the probability of
            each label or value, as in ``{"low": 0.7, "high": 0.3}``. Labels are in rising order.
        rank_correlations : dict of (parent, child) to float
            The arcs. Each figure is conditional on the child's parents that come earlier in the dict.
        unconditional : list of (parent, child)
            The arcs whose figure is a plain rank correlation instead. One that is not feasible raises `ValueError`
            with the range that is.
        formulas : dict of node to text
            Further nodes, which are computed from others, as in ``{"loss": "frequency * severity"}``.

        Examples
        --------
        >>> from scipy import stats
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> margins = {"rain": stats.gamma(2, scale=10), "flow": stats.lognorm(0.5, scale=100)}
        >>> list(CopulaBayesianNetwork.from_experts(margins, {("rain", "flow"): 0.7}).edges)
        [('rain', 'flow')]
        """
        if not margins:
            raise ValueError("A network needs at least one margin.")
        model = cls()
        model.add_nodes_from(margins)
        model.add_edges_from(map(experts.read_arc, rank_correlations))
        derived.refuse_formula_arcs(model.edges, formulas or ())
        blank = experts.independent_parameters(model, margins)
        joint = experts.overridden(blank, model, {}, rank_correlations, unconditional)
        return model._with_formulas(state_formulas(joint, formulas or {}), _FROM_EXPERTS)

    def override(
        self,
        margins: Mapping[Any, Any] | None = None,
        rank_correlations: Mapping[Arc, float] | None = None,
        unconditional: Collection[Arc] = (),
        formulas: Mapping[Any, str] | None = None,
    ) -> Self:
        """Return a copy with other margins or arcs' figures, or with other or more formulas, as in `from_experts`.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> weaker = example_network().override(rank_correlations={("rain", "flow"): 0.3})
        >>> round(float(weaker.rank_correlations().loc["rain", "flow"]), 2)
        0.3
        """
        joint, record = self.joint, self.fit_record
        changed = derived.overridden(joint, self, margins or {}, rank_correlations or {}, unconditional)
        if margins or rank_correlations:
            record = FitRecord(record.options, "experts")
        return self.copy()._with_formulas(state_formulas(changed, formulas or {}, joint), record)

    def feasible_range(self, parent: Hashable, child: Hashable) -> tuple[float, float]:
        """Return the range of unconditional rank correlations that this arc can have, given the earlier arcs.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().feasible_range("rain", "flow")
        (-1.0, 1.0)
        """
        return experts.feasible_range(sources_joint(self.joint), (parent, child))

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
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> len(CopulaBayesianNetwork.get_random(4, seed=0))
        4
        """
        require_count("n_nodes", n_nodes, 1, MAX_VARIABLES)
        model = cls(DAG.get_random(n_nodes, n_edges, edge_prob, node_names, latents, seed))
        return model._holding(experts.random_parameters(model, loc, scale, np.random.default_rng(seed)), _FROM_EXPERTS)

    @property
    def margins(self) -> dict[Hashable, Margin]:
        """Each variable's distribution, with ``quantile(u)`` and ``cdf(x)``. To change one, use `override`."""
        joint = self.joint
        return dict(zip(joint.names, joint.margins, strict=True))

    @property
    def formulas(self) -> dict[Hashable, str]:
        """The rule of each node that is computed from others, or that applies only to some rows and so names itself."""
        return dict(self.fit_record.options.formulas)

    @property
    def dependence(self) -> str:
        """The kind of dependence: "gaussian", "mixture" or "boosted"."""
        return self.joint.kind

    @property
    def n_components(self) -> int:
        """The number of Gaussian copulas that are mixed."""
        return self.joint.n_components

    def arc_correlations(self) -> pd.DataFrame:
        """Return a row per arc: ``parent, child, given, rank_correlation``, where ``given`` holds the earlier parents.

        The figure of an arc at an unordered category has no sign. A mixture's are those of one Gaussian on its graph.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().arc_correlations()["rank_correlation"].round(2).tolist()
        [0.7, 0.8, 0.85]
        """
        rows = [
            (parents[slot], child, tuple(parents[:slot]), figure)
            for child, figures in self.joint.arc_correlations().items()
            for parents in [self.joint.parent_names[child]]
            for slot, figure in enumerate(figures)
        ]
        return pd.DataFrame(rows, columns=["parent", "child", "given", "rank_correlation"])

    def rank_correlations(self) -> pd.DataFrame:
        """Return the matrix of the rank correlations that the network implies between the variables' scores.

        Ties make the values' own rank correlation weaker than this. An unordered category's figures have no sign.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> round(float(example_network().rank_correlations().loc["rain", "damage"]), 2)
        0.56
        """
        return pd.DataFrame(self.joint.rank_correlations(), labels(self.joint.names), labels(self.joint.names))

    def to_discrete(self, bins: int = 5) -> Any:
        """Return pgmpy's `DiscreteBayesianNetwork` on the same graph, for its inference classes and its writers.

        Labels stay as they are, and so do numbers with at most ``bins`` values. Other numbers are cut at their
        quantiles into states such as ``"<=8"``, ``"8..14"`` and ``">14"``, each of which includes its upper end.
        pgmpy takes an undecided arc as it is drawn.

        Examples
        --------
        >>> from pgmpy.inference import VariableElimination
        >>> from pgmpy_npbn import example_network
        >>> network = example_network().to_discrete(bins=2)
        >>> network.states["flow"]
        ['<=100', '>100']
        >>> VariableElimination(network).query(["flooded"], {"flow": ">100"}).values.round(1).tolist()
        [0.8, 0.2]
        """
        return discrete.to_discrete(self, self.joint, bins)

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

        joint = require_gaussian(self.joint, "linear Gaussian form")
        for node in joint.nodes.values():
            node.require_order("single normal score")
        gaussian = LinearGaussianBayesianNetwork()
        gaussian.add_nodes_from(self.copy().nodes(data=True))
        gaussian.add_edges_from(self.edges)
        for position, (child, parents) in enumerate(joint.parent_names.items()):
            beta = [0.0, *joint.slopes[position, joint.scores_of(parents)]]
            gaussian.add_cpds(LinearGaussianCPD(child, beta, float(np.sqrt(joint.noise[position])), list(parents)))
        return gaussian


def __getattr__(name: str) -> Any:
    return refuse_unversioned(__name__, name, ("CopulaBayesianNetwork",))


def _read_training(table: Table, sample_weight: Any, groups: Any, n_jobs: int | None) -> Training:
    n_rows = len(table.values)
    return Training(table, read_weights(sample_weight, n_rows), read_groups(groups, n_rows), n_jobs)
