"""UniNet's structure selection: prune the saturated graph for as long as it explains the data."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cache
from typing import Any, Self

import numpy as np

from pgmpy_npbn.gaussians.correlations import (
    NO_PARENT,
    network_correlation,
    partial_correlations,
    strongest_parents_first,
    to_rank,
)
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.search.base import StructureEstimator, as_dag
from pgmpy_npbn.tables import BoolArray, FloatArray, require_known, require_level
from pgmpy_npbn.validation.determinant import (
    central_band,
    check_n_simulations,
    log_determinant,
    rows_for_determinant,
    simulate_log_dnr,
)

MAX_VARIABLES = 200  # the time grows with the fourth power


class SaturatedPruning(StructureEstimator):
    """Remove the weakest arcs of the saturated graph until the DBBN test objects.

    The weakest arc has the smallest conditional rank correlation, and those of its child's other arcs are recomputed
    when it goes. A graph passes while DNR, the determinant of the data's normal rank correlations, is not below the
    band of that determinant in samples from the graph's network. The band rises as arcs go, so the stopping point is
    found by bisection.

    Parameters
    ----------
    order : sequence, optional
        Every variable once. Arcs point from earlier to later. The default is the order of the columns.
    level : float, default=0.9
        The share of the simulated determinants in the central band. A higher level prunes more.
    n_simulations : int, default=1000
    seed : int or None, default=0
    ties : {"auto", "midrank"}, default="auto"
        With "auto", a value that many rows share stands for an interval of the normal score. With "midrank" it
        stands for one score, as in UniNet.

    Attributes
    ----------
    causal_graph_ : pgmpy.base.DAG
    adjacency_matrix_ : pandas.DataFrame
    dnr_, dbbn_ : float
        The determinants of the rank correlations of the saturated network and of the selected one.
    dbbn_low_, dbbn_high_ : float
        The selected network's band.

    See Also
    --------
    copula_test : The test that comes before this one, and the reference for both.

    Examples
    --------
    >>> import numpy as np
    >>> from pgmpy_npbn import SaturatedPruning
    >>> walk = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> list(SaturatedPruning().fit(np.exp(walk)).causal_graph_.edges)
    [('x0', 'x1'), ('x1', 'x2'), ('x2', 'x3')]
    """

    def __init__(
        self,
        order: Sequence[Hashable] | None = None,
        level: float = 0.9,
        n_simulations: int = 1000,
        seed: int | None = 0,
        ties: Ties = "auto",
    ) -> None:
        self.order = order
        self.level = level
        self.n_simulations = n_simulations
        self.seed = seed
        self.ties = ties

    def fit(self, X: Any, y: Any = None) -> Self:
        """Select the graph and return the estimator. ``y`` is ignored.

        ``X`` has at most 200 columns, and no unordered category.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from pgmpy_npbn import SaturatedPruning
        >>> SaturatedPruning().fit(load_iris().data).causal_graph_.has_edge("x2", "x3")
        True
        """
        require_level(self.level)
        check_n_simulations(self.n_simulations)
        table = self._read(X)
        if len(table.names) > MAX_VARIABLES:
            raise ValueError(f"Pruning takes at most {MAX_VARIABLES} variables, got {len(table.names)}.")
        saturated = self._saturated_graph(table.names)
        for name, kind in zip(table.names, table.types, strict=True):
            if kind.n_scores > 1:
                raise ValueError(f"Pruning needs rank correlations, and {name!r} has no order. Drop it or order it.")
        scores = ScoreTable.of(table, ties=self.ties)
        pearson = scores.correlation
        n_rows = rows_for_determinant(scores.effective_rows(pearson))
        log_dnr = float(log_determinant(to_rank(pearson)))
        removed_at = _removal_steps(saturated, pearson)
        seed = np.random.SeedSequence(self.seed)

        @cache
        def band_after(steps: int) -> tuple[float, float]:
            # The same draws for every graph, so that the band moves with the graph alone.
            rng = np.random.default_rng(seed)
            network = _network_of(removed_at > steps, pearson)
            return central_band(simulate_log_dnr(network, n_rows, self.n_simulations, rng), self.level)

        steps = bisect_left(range(1, saturated.sum() + 1), True, key=lambda steps: log_dnr < band_after(steps)[0])
        kept = removed_at > steps
        self._set_graph(as_dag(table.names, kept))
        self.dnr_ = float(np.exp(log_dnr))
        self.dbbn_ = float(np.linalg.det(to_rank(_network_of(kept, pearson))))
        self.dbbn_low_, self.dbbn_high_ = np.exp(band_after(steps)).tolist()
        return self

    def _saturated_graph(self, names: list[Hashable]) -> BoolArray:
        order = names if self.order is None else list(self.order)
        require_known(order, names)
        times = Counter(order)
        for name in names:
            if times[name] != 1:
                raise ValueError(f"order must list every variable once, but it has {name!r} {times[name]} times.")
        place = np.array([order.index(name) for name in names])
        return np.asarray(place[:, None] < place)


def _removal_steps(saturated: BoolArray, pearson: FloatArray) -> FloatArray:
    """``[parent, child]``: the step, from 1, at which the arc is the weakest left; 0 where there is no arc."""
    strength = np.full(saturated.shape, np.inf)
    families = [row[row != NO_PARENT] for row in strongest_parents_first(saturated, pearson)]

    def measure(child: int) -> None:
        parents = np.full((len(pearson), len(families[child])), NO_PARENT)
        parents[child] = families[child]
        strength[:, child] = np.inf
        strength[families[child], child] = np.abs(partial_correlations(pearson, parents)[child])

    for child in range(len(families)):
        measure(child)
    steps = np.zeros(saturated.shape)
    for step in progress_bar("Arcs", range(1, saturated.sum() + 1)):
        parent, child = divmod(int(strength.argmin()), len(strength))
        steps[parent, child] = step
        families[child] = families[child][families[child] != parent]
        measure(child)
    return steps


def _network_of(arcs: BoolArray, pearson: FloatArray) -> FloatArray:
    parents = strongest_parents_first(arcs, pearson)
    return network_correlation(parents, partial_correlations(pearson, parents))
