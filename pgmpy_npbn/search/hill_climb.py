"""The estimator: hill climbing on normal scores, for the whole sample and for resamples of it."""

import copy
import math
from collections.abc import Hashable, Iterable
from pickle import UnpicklingError
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from sklearn.utils.validation import check_is_fitted

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.blocks import BlockTable
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.search.averaging import Votes, average
from pgmpy_npbn.search.base import StructureEstimator, as_dag, as_pdag
from pgmpy_npbn.search.bootstrap import Bootstrap
from pgmpy_npbn.search.choice import Climb, choose_search
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.search.moves import MOVES, ArcMoves, Moves
from pgmpy_npbn.search.objective import TIE, Scoring
from pgmpy_npbn.search.options import read_options, require_threshold, restrict_to_data
from pgmpy_npbn.search.sample import SampleSearch
from pgmpy_npbn.tables import BoolArray, IntArray, Table, read_groups, read_table, read_weights

Blocks = bool | Literal["auto"]
Seed = int | np.random.Generator | None
Threshold = float | Literal["auto"] | None


class NonparanormalHillClimb(StructureEstimator):
    """Learn the graph that best explains a table, and say how sure each arc is.

    The columns may have any distribution, ties, categories and missing values. Each becomes normal scores, on which
    a hill climb finds the graph, with further terms where the table has curves or true categories. Climbs on
    bootstrap resamples of the rows give each arc its strength. `paper` gives the method of [1]_ and of bnlearn.

    Parameters
    ----------
    scoring_method : {"ebic-g", "bic-g", "aic-g"}, default "ebic-g"
        The Gaussian score. The extended BIC charges more for an arc the sparser the graph is, and AIC charges least.
    moves : {"nodes", "arcs"}, default "nodes"
        Slide a node within an order of the nodes [3]_, or add, delete and reverse an arc.
    ties : {"auto", "midrank"}, default "auto"
        "auto" reads a tied value as an interval of its score. "midrank" gives it one score and clips the extreme
        scores, as R's huge does.
    blocks : bool or "auto", default "auto"
        Search on a block of terms per column: powers of a number's rank, and contrasts of a category's levels. That
        finds curves and the effects of true categories. "auto" does so if the table has them, unless ``moves`` or
        ``ties`` is the paper's.
    unbiased : bool, default False
        Estimate residual variances as bnlearn does. The default is maximum likelihood, as in pgmpy.
    n_bootstraps : int, default 500
        The number of resamples. With 0, the graph is that of the whole sample, and its arcs' strength is NaN.
    threshold : float or "auto", optional
        Return the pairs that at least this share of the resamples join, instead of the whole sample's best graph.
        "auto" is the rule of [2]_.
    return_type : {"dag", "pdag"}, default "dag"
        With "pdag", the undecided arcs are undirected edges.
    tabu_length : int, default 0
        Walk on from a local optimum for up to this many changes of one arc, avoiding as many of the latest graphs.
    n_restarts : int, optional
        How often to disturb the best graph and climb again: by default 40 times over nodes (fewer on blocks), and never
        over arcs. A climb over arcs restarts on each resample too.
    expert_knowledge : pgmpy.causal_discovery.ExpertKnowledge, optional
        Tiers, forbidden and required arcs, and a search space. A variable in no tier is free.
    start_dag : pgmpy.base.DAG, optional
        Where the search starts, over the same variables as the data. By default, without arcs.
    max_indegree : int, optional
        The most parents that a node may have.
    epsilon : float, default 1.49e-8
        A move must raise the score by more than this.
    max_iter : int, default 1_000_000
        The most moves in one climb.
    show_progress : bool, default True
        Show a progress bar for any step that takes over two seconds.
    seed : int or numpy.random.Generator, optional
        The result depends on the data, the options above and this seed alone.
    n_jobs : int, optional
        The number of threads for the resamples, or of workers on the active joblib back end. -1 takes all.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG or pgmpy.base.PDAG
        The learned graph. Every column is a node. Each arc has the attributes ``strength`` and ``undecided``, which
        is true if neither the data nor the constraints tell its direction.
    adjacency_matrix_ : pandas.DataFrame
        1 where the row is a parent of the column.
    arc_strength_ : pandas.DataFrame
        ``parent, child, strength, direction``, in both directions for each pair that the graph or a resample joins.
        Strength is the share of resamples that join the pair, and direction the share of those that point this way.
    blocks_ : bool
        Whether the graph and the strengths come from blocks.
    threshold_ : float or None
        The least strength that was kept, if there was a threshold.

    References
    ----------
    .. [1] D'Urso, De Giovanni and Vitale (2023). A Bayesian network to analyse basketball players'
       performances: a multivariate copula-based approach. Annals of Operations Research 325, 419-440.
    .. [2] Scutari and Nagarajan (2013). Identifying significant edges in graphical models of molecular networks.
    .. [3] Wienöbst, Henckel and Weichwald (2025). Embracing discrete search: a reasonable approach to causal
       structure learning.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy_npbn import NonparanormalHillClimb
    >>> rain, thaw, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = pd.DataFrame({"rain": np.exp(rain), "thaw": thaw**3, "flood": rain + thaw + noise > 1})
    >>> graph = NonparanormalHillClimb(seed=0).fit(data).causal_graph_
    >>> list(graph.edges)
    [('rain', 'flood'), ('thaw', 'flood')]
    >>> graph.edges["rain", "flood"]["strength"], graph.edges["rain", "flood"]["undecided"]
    (1.0, False)
    """

    def __init__(
        self,
        scoring_method: str = "ebic-g",
        *,
        moves: Literal["nodes", "arcs"] = "nodes",
        ties: Ties = "auto",
        blocks: Blocks = "auto",
        unbiased: bool = False,
        n_bootstraps: int = 500,
        threshold: Threshold = None,
        return_type: str = "dag",
        tabu_length: int = 0,
        n_restarts: int | None = None,
        expert_knowledge: ExpertKnowledge | None = None,
        start_dag: DAG | None = None,
        max_indegree: int | None = None,
        epsilon: float = TIE,
        max_iter: int = 1_000_000,
        show_progress: bool = True,
        seed: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.scoring_method = scoring_method
        self.moves = moves
        self.ties = ties
        self.blocks = blocks
        self.unbiased = unbiased
        self.n_bootstraps = n_bootstraps
        self.threshold = threshold
        self.return_type = return_type
        self.tabu_length = tabu_length
        self.n_restarts = n_restarts
        self.expert_knowledge = expert_knowledge
        self.start_dag = start_dag
        self.max_indegree = max_indegree
        self.epsilon = epsilon
        self.max_iter = max_iter
        self.show_progress = show_progress
        self.seed = seed
        self.n_jobs = n_jobs

    def __setstate__(self, state: dict[str, Any]) -> None:
        if not state.keys() >= set(self._get_param_names()):
            raise UnpicklingError(
                "This search was pickled by an earlier release of pgmpy-npbn, which had other options. Make it again."
            )
        super().__setstate__(state)

    @classmethod
    def paper(cls, scoring_method: str = "aic-g", **options: Any) -> Self:
        """Return the search of the paper and of bnlearn: the arcs that 70% of climbs over arcs agree on, by AIC.

        It takes the constructor's options.

        Examples
        --------
        >>> from pgmpy_npbn import NonparanormalHillClimb
        >>> search = NonparanormalHillClimb.paper(seed=0)
        >>> search.moves, search.ties, search.threshold
        ('arcs', 'midrank', 0.7)
        """
        defaults: dict[str, Any] = {"moves": "arcs", "ties": "midrank", "threshold": 0.7}
        return cls(scoring_method, **defaults | options)

    def check_options(self, variables: Iterable[Hashable]) -> None:
        """Raise the ValueError that `fit` would raise about the options, for data with these columns. Returns None.

        Examples
        --------
        >>> from pgmpy.causal_discovery import ExpertKnowledge
        >>> from pgmpy_npbn import NonparanormalHillClimb
        >>> knowledge = ExpertKnowledge(required_edges=[("a", "b"), ("b", "a")])
        >>> NonparanormalHillClimb(expert_knowledge=knowledge).check_options(["a", "b"])
        Traceback (most recent call last):
        ValueError: The arcs of required_edges form a cycle: 'a' -> 'b' -> 'a'.
        """
        read_options(self, list(variables))

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn the graph, and return the search itself.

        Parameters
        ----------
        X : pandas.DataFrame or 2-D array
            A column per variable: numbers, booleans, categories or text. An array's columns are named x0, x1, ...
        y : ignored
        groups : array-like, optional
            A label per row. Whole groups are resampled, which suits rows that are not independent.
        sample_weight : array-like, optional
            A survey weight per row. Only their ratios count.

        Examples
        --------
        >>> from pgmpy_npbn import NonparanormalHillClimb, example_network
        >>> rows = example_network().simulate(500, seed=0)
        >>> list(NonparanormalHillClimb(seed=0).fit(rows).arc_strength_)
        ['parent', 'child', 'strength', 'direction']
        """
        table = self._read(X, sample_weight)
        self._constraints = read_options(self, table.names)
        groups = read_groups(groups, len(table.values))
        rng = np.random.default_rng(self.seed)
        # With a copy of the generator, neither the graph nor the resamples depend on how much the other draws.
        bootstrap = self._search_sample(table, sample_weight, self._constraints, copy.deepcopy(rng))
        self.blocks_ = isinstance(bootstrap.table, BlockTable)
        self._best = bootstrap.best
        self._votes = self._vote(bootstrap, groups, rng) if self.n_bootstraps else None

        self.threshold_ = self._least_strength(self.threshold)
        self._arcs = self._arcs_at(self.threshold_)
        self._set_graph(self._named(self._arcs, self.return_type))
        self.arc_strength_ = self._strength_table()
        return self

    def graph_at(self, threshold: Threshold) -> DAG | PDAG:
        """Return the graph at another threshold, without a new search. None gives the whole sample's best graph.

        Examples
        --------
        >>> from pgmpy_npbn import NonparanormalHillClimb, example_network
        >>> search = NonparanormalHillClimb(seed=0).fit(example_network().simulate(500, seed=0))
        >>> len(search.graph_at(0.99).edges) <= len(search.graph_at(0.5).edges)
        True
        """
        check_is_fitted(self, "threshold_")
        return self._named(self._arcs_at(self._least_strength(threshold)), self.return_type)

    def complete(self, X: Any, sample_weight: Any = None) -> DAG:
        """Return the learned graph with the arcs that one more climb adds to it, by AIC on the rows ``X``.

        A threshold loses real dependence where interchangeable arcs split the vote. Complete such a graph before
        asking its network questions.

        Examples
        --------
        >>> from pgmpy_npbn import NonparanormalHillClimb, example_network
        >>> rows = example_network().simulate(500, seed=0)
        >>> search = NonparanormalHillClimb.paper(seed=0).fit(rows)
        >>> set(search.complete(rows).edges) >= set(search.causal_graph_.edges)
        True
        """
        check_is_fitted(self, "threshold_")
        table, rng = read_table(X, self.variables_), np.random.default_rng(self.seed)
        kept = self._constraints._replace(required=self._arcs, start=self._arcs)

        def climb(scores: ScoreTable) -> SampleSearch:
            possible = restrict_to_data(kept, scores, limit_parents=True)
            return self._climb(scores, ArcMoves(possible, 0, self.max_iter, 0), "aic-g", rng)

        return self._named(self._search(table, sample_weight, self.blocks_, climb, rng)[0].graph, "dag")

    def climb_resamples(self, X: Any, counts: Any, seed: Seed = None, sample_weight: Any = None) -> BoolArray:
        """Return a graph for each of the given resamples, under this estimator's options. It needs no `fit`.

        ``counts[resample, row]`` says how often the row is drawn, from 0 to 255. The result is indexed
        ``[resample, parent, child]``, in the order of the columns.

        Examples
        --------
        >>> import numpy as np
        >>> from pgmpy_npbn import NonparanormalHillClimb
        >>> rng = np.random.default_rng(0)
        >>> NonparanormalHillClimb().climb_resamples(rng.random((100, 3)), rng.poisson(size=(20, 100))).shape
        (20, 3, 3)
        """
        table = read_table(X)
        constraints = read_options(self, table.names)
        drawn = np.asarray(counts).astype(np.uint8)
        if drawn.shape[1:] != (len(table.values),) or not np.array_equal(drawn, counts) or not drawn.any(1).all():
            raise ValueError("counts must have a column per row of X, whole numbers up to 255, and no empty resample.")
        rng = np.random.default_rng(seed)
        bootstrap = self._search_sample(table, sample_weight, constraints, copy.deepcopy(rng))
        return bootstrap.graphs(drawn, rng)

    def _search_sample(
        self, table: Table, sample_weight: Any, constraints: Constraints, rng: np.random.Generator
    ) -> Bootstrap:
        """Find the whole sample's graph, and return it with all else that the resamples need."""
        method, kind = self.scoring_method.lower(), MOVES[self.moves]

        def climb(scores: ScoreTable) -> SampleSearch:
            possible = restrict_to_data(constraints, scores, limit_parents=self.moves == "nodes" or method == "ebic-g")
            usual = kind.usual_restarts(scores.n_scores / len(table.names) if isinstance(scores, BlockTable) else 1)
            n_restarts = usual if self.n_restarts is None else self.n_restarts
            return self._climb(scores, kind(possible, self.tabu_length, self.max_iter, n_restarts), method, rng)

        is_papers = self.moves == "arcs" or self.ties == "midrank"
        blocks = False if self.blocks == "auto" and is_papers else self.blocks
        search, rows = self._search(table, sample_weight, blocks, climb, rng)
        objective = search.scoring.objective(search.penalty, search.rows)
        return Bootstrap(search.table, search.moves, objective, search.graph, search.covariance, constraints, rows)

    def _search(
        self, table: Table, sample_weight: Any, blocks: Blocks, climb: Climb, rng: np.random.Generator
    ) -> tuple[SampleSearch, IntArray | None]:
        """Return the finished search, and the rows that it read if it left some out."""
        weights, counted = read_weights(sample_weight, len(table.values)), None
        if weights is not None and not weights.all():  # a value that only such rows hold would have no normal score
            counted = np.flatnonzero(weights)
            table = Table(table.names, table.values[counted], table.types)
            weights = read_weights(weights[counted], len(counted))
        if blocks:
            search, rows = choose_search(table, weights, blocks != "auto", climb, rng)
        else:
            search, rows = climb(ScoreTable.of(table, weights, self.ties, winsorize=self.ties == "midrank")), None
        search.run_structural_em()
        if counted is not None:
            rows = counted if rows is None else counted[rows]
        return search, rows

    def _climb(self, scores: ScoreTable, moves: Moves, method: str, rng: np.random.Generator) -> SampleSearch:
        options = self.unbiased, self.epsilon, isinstance(scores, BlockTable)
        scoring = Scoring(scores.nodes, scores.effective_size, moves.constraints, *options)
        return SampleSearch(scores, moves, scoring, method, rng, self.show_progress).run()

    def _vote(self, bootstrap: Bootstrap, groups: IntArray | None, rng: np.random.Generator) -> Votes:
        counts = np.zeros(bootstrap.best.shape, dtype=np.int64)
        with progress_bar("Resamples", total=self.n_bootstraps, show=self.show_progress) as progress:
            for votes in bootstrap.votes(self.n_bootstraps, groups, rng, self.n_jobs):
                counts += votes.counts
                progress.update(votes.n_graphs)
        return Votes(counts, self.n_bootstraps)

    def _least_strength(self, threshold: Threshold) -> float | None:
        require_threshold(threshold)
        if threshold == "auto":
            return 1.0 if self._votes is None else self._votes.automatic_threshold
        return None if threshold is None else float(threshold)

    def _arcs_at(self, least_strength: float | None) -> BoolArray:
        if least_strength is None or self._votes is None:
            return self._best
        return average(self._votes, least_strength, self._constraints)

    def _named(self, arcs: BoolArray, return_type: str) -> DAG | PDAG:
        either_way = equivalence_classes(arcs[None], self._constraints)[0]
        as_graph, arcs = (as_dag, arcs) if return_type.lower() == "dag" else (as_pdag, either_way)
        graph = as_graph(self.variables_, arcs)
        strengths = np.full(arcs.shape, math.nan) if self._votes is None else self._votes.strength
        for (_, _, arc), strength, undecided in zip(
            graph.edges(data=True), strengths[arcs].tolist(), either_way.T[arcs].tolist(), strict=True
        ):
            arc.update(strength=strength, undecided=undecided)
        return graph

    def _strength_table(self) -> pd.DataFrame:
        votes = self._votes or Votes.of(self._best[None], self._constraints)
        pairs = np.nonzero((votes.strength > 0) | self._arcs | self._arcs.T)
        parents, children = (self.adjacency_matrix_.columns[ends] for ends in pairs)
        columns = {"strength": votes.strength[pairs], "direction": votes.direction[pairs]}
        return pd.DataFrame({"parent": parents, "child": children} | columns, copy=False)
