"""The estimator: bootstrapped hill climbing on normal scores."""

from collections.abc import Hashable, Iterable
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pgmpy import config
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from pgmpy_npbn.data import BoolArray, IntArray, Table, labels, read_table, require_count
from pgmpy_npbn.scores import training_scores
from pgmpy_npbn.search.averaging import Votes, average
from pgmpy_npbn.search.base import StructureEstimator, as_dag, as_pdag
from pgmpy_npbn.search.bootstrap import Climber, batch_sizes, bootstrap_votes
from pgmpy_npbn.search.constraints import read_constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.search.objective import TIE, make_objective
from pgmpy_npbn.search.resampling import Sample, compile_every_path, read_groups

Seed = int | np.random.Generator | None


class NonparanormalHillClimb(StructureEstimator):
    """Learn a graph from continuous data of any distribution, and say how sure each arc is.

    Each column becomes Winsorized normal scores. A hill climb runs on each bootstrap resample of the rows, and
    the arcs that most of the climbs agree on make the graph. The data may have gaps.

    Parameters
    ----------
    scoring_method : {"aic-g", "bic-g"}, default "aic-g"
        The Gaussian score. BIC gives sparser graphs.
    unbiased : bool, default False
        Estimate residual variances as bnlearn does. The default is maximum likelihood, as in pgmpy.
    n_bootstraps : int, default 500
        The number of resamples. With 0, climb once on the rows as they are.
    threshold : float or "auto", default 0.7
        The least share of the resamples that must join a pair. "auto" is the rule of [2]_.
    return_type : {"dag", "pdag"}, default "dag"
        With "pdag", edges whose direction neither the data nor the constraints tell are undirected.
    tabu_length : int, default 0
        Walk on from a local optimum for up to this many steps, avoiding as many of the latest graphs.
    n_restarts : int, default 0
        This many times, cut a few nodes loose from the best graph and climb again.
    expert_knowledge : pgmpy.causal_discovery.ExpertKnowledge, optional
        Tiers, forbidden and required arcs, and a search space. A variable in no tier is free.
    start_dag : pgmpy.base.DAG, optional
        Where each climb starts, over the same variables as the data. By default, without arcs.
    max_indegree : int, optional
        The most parents that a node may have.
    epsilon : float, default 1.49e-8
        A move must raise the score by more than this.
    max_iter : int, default 1_000_000
        The most moves in one climb.
    show_progress : bool, default True
        Show a progress bar once the search has taken two seconds.
    seed : int or numpy.random.Generator, optional
        The result depends on the data, the options above and this seed alone.
    n_jobs : int, optional
        The number of threads, or of workers on the active joblib back end. -1 takes all.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG or pgmpy.base.PDAG
        The learned graph. Every column is a node.
    adjacency_matrix_ : pandas.DataFrame
        1 where the row is a parent of the column.
    arc_strength_ : pandas.DataFrame
        ``parent, child, strength, direction``, in both directions for each pair that some climb joined.
        Strength is the share of climbs that join the pair, and direction the share of those that point this way.
    threshold_ : float
        The least strength that was kept.

    References
    ----------
    .. [1] D'Urso, De Giovanni and Vitale (2023). A Bayesian network to analyse basketball players'
       performances: a multivariate copula-based approach. Annals of Operations Research 325, 419-440.
    .. [2] Scutari and Nagarajan (2013). Identifying significant edges in graphical models of molecular networks.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy_npbn import NonparanormalHillClimb
    >>> rain, thaw, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = pd.DataFrame({"rain": np.exp(rain), "thaw": thaw**3, "flood": np.exp(rain + thaw + noise)})
    >>> list(NonparanormalHillClimb(seed=0).fit(data).causal_graph_.edges)
    [('rain', 'flood'), ('thaw', 'flood')]
    """

    def __init__(
        self,
        scoring_method: str = "aic-g",
        *,
        moves: str = "arcs",
        ties: str = "midrank",
        unbiased: bool = False,
        n_bootstraps: int = 500,
        threshold: float | Literal["auto"] = 0.7,
        return_type: str = "dag",
        tabu_length: int = 0,
        n_restarts: int = 0,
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

    @classmethod
    def paper(cls, scoring_method: str = "aic-g", **options: Any) -> Self:
        """Return the search of the paper and of bnlearn, with any of the constructor's options."""
        return cls(scoring_method, **{"moves": "arcs", "ties": "midrank", "threshold": 0.7} | options)

    def check_options(self, variables: Iterable[Hashable]) -> None:
        """Raise the ValueError that `fit` would raise about the options, for data with these columns."""
        self._check_options()
        read_constraints(list(variables), self.expert_knowledge, self.start_dag, self.max_indegree)

    def fit(self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None) -> Self:
        """Learn the graph.

        Parameters
        ----------
        X : pandas.DataFrame or 2-D array
            A numeric column per variable, with NaN for gaps. An array's columns are named x0, x1, ...
        y : ignored
        groups : array-like, optional
            A label per row. Whole groups are resampled, which suits rows that are not independent.
        """
        if sample_weight is not None:
            raise NotImplementedError("The search takes no weights yet.")
        table = self._read(X)
        climber = self._climber(table)
        group_numbers = read_groups(groups, len(table.values))
        rng = np.random.default_rng(self.seed)
        self._constraints = climber.constraints
        if self.n_bootstraps:
            self._only_graph = None
            self._votes = self._bootstrap(climber, group_numbers, rng)
        else:
            self._only_graph = climber.climb_sample(rng)
            self._votes = Votes(climber.votes(self._only_graph[None]), 1)

        self.threshold_ = self._least_strength(self.threshold)
        self._set_graph(self.graph_at(self.threshold_))
        strength = self._votes.strength
        seen = strength.nonzero()
        names = labels(table.names)
        self.arc_strength_ = pd.DataFrame(
            {
                "parent": names[seen[0]],
                "child": names[seen[1]],
                "strength": strength[seen],
                "direction": self._votes.direction[seen],
            }
        )
        return self

    def graph_at(self, threshold: float | Literal["auto"]) -> DAG | PDAG:
        """The graph at another threshold, without a new search."""
        check_is_fitted(self, "threshold_")
        least = self._least_strength(threshold)
        arcs = average(self._votes, least, self._constraints) if self._only_graph is None else self._only_graph
        if self.return_type.lower() == "dag":
            return as_dag(self.variables_, arcs)
        return as_pdag(self.variables_, equivalence_classes(arcs[None], self._constraints)[0])

    def climb_resamples(self, X: Any, counts: Any, seed: Seed = None) -> BoolArray:
        """Climb once on each of the given resamples, under this estimator's options. It needs no `fit`.

        ``counts[resample, row]`` says how often the row is drawn, from 0 to 255. The result is indexed
        ``[resample, parent, child]``, in the order of the columns.
        """
        climber = self._climber(read_table(X))
        drawn = np.asarray(counts).astype(np.uint8)
        if drawn.shape[1:] != (climber.sample.n_rows,) or not np.array_equal(drawn, counts) or not drawn.any(1).all():
            raise ValueError("counts must have a column per row of X, whole numbers up to 255, and no empty resample.")
        rng = np.random.default_rng(seed)
        batches = np.array_split(drawn, len(batch_sizes(len(drawn), climber.sample.n_columns)))
        return np.concatenate([climber.climb_resamples(batch, rng) for batch in batches])

    def _bootstrap(self, climber: Climber, groups: IntArray | None, rng: np.random.Generator) -> Votes:
        counts = np.zeros(climber.constraints.allowed.shape, dtype=np.int64)
        hidden = not (self.show_progress and config.SHOW_PROGRESS)
        with tqdm(total=self.n_bootstraps, desc="Resamples", delay=2, leave=False, disable=hidden) as progress:
            for size, votes in bootstrap_votes(climber, groups, self.n_bootstraps, rng, self.n_jobs):
                counts += votes
                progress.update(size)
        return Votes(counts, self.n_bootstraps)

    def _climber(self, table: Table) -> Climber:
        self._check_options()
        constraints = read_constraints(table.names, self.expert_knowledge, self.start_dag, self.max_indegree)
        scores = training_scores(table, winsorize=True)
        objective = make_objective(scores, constraints, self.scoring_method.lower(), self.unbiased, self.epsilon)
        compile_every_path()
        return Climber(Sample(scores), constraints, objective, self.tabu_length, self.n_restarts, self.max_iter)

    def _least_strength(self, threshold: float | Literal["auto"]) -> float:
        _check_threshold(threshold)
        return self._votes.automatic_threshold if threshold == "auto" else float(threshold)

    def _check_options(self) -> None:
        def require(name: str, holds: bool, allowed: str) -> None:
            if not holds:
                raise ValueError(f"{name} must be {allowed}, got {getattr(self, name)!r}.")

        require("scoring_method", str(self.scoring_method).lower() in {"aic-g", "bic-g"}, "'aic-g' or 'bic-g'")
        require("return_type", str(self.return_type).lower() in {"dag", "pdag", "cpdag"}, "'dag' or 'pdag'")
        require("unbiased", isinstance(self.unbiased, bool | np.bool_), "True or False")
        require("expert_knowledge", isinstance(self.expert_knowledge, ExpertKnowledge | None), "an ExpertKnowledge")
        require("start_dag", isinstance(self.start_dag, DAG | None), "a pgmpy DAG")
        require("epsilon", isinstance(self.epsilon, Real) and self.epsilon >= 0, "a number of at least 0")
        require("max_iter", isinstance(self.max_iter, Real) and 0 <= self.max_iter < 2**62, "a number of at least 0")
        require_count("n_bootstraps", self.n_bootstraps, 0, 1_000_000)
        require_count("tabu_length", self.tabu_length, 0, 10_000)
        require_count("n_restarts", self.n_restarts, 0, 100_000)
        if self.max_indegree is not None:
            require_count("max_indegree", self.max_indegree, 0, 2**62)
        _check_threshold(self.threshold)


def _check_threshold(threshold: object) -> None:
    if threshold != "auto" and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a share from 0 to 1, or 'auto', got {threshold!r}.")
