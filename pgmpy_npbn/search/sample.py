"""The search for the best graph of the whole sample."""

from collections.abc import Iterable
from typing import Self

import numpy as np

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.search.completion import Completion
from pgmpy_npbn.search.moves import Moves
from pgmpy_npbn.search.objective import PENALTIES, Penalty, Scoring
from pgmpy_npbn.tables import BoolArray, FloatArray

_LEAST_ROUNDS, _MOST_ROUNDS = 24, 96  # of structural EM: two per node, since a round mends only a few arcs
_SHARE_OF_RESTARTS_PER_ROUND = 1 / 20  # so that all the rounds together restart about as often as one search
# Of the latent correlations towards the observed ones. Pairwise estimates can make a nearly singular matrix, under
# which the Gibbs sampler would not mix.
_SHRINKAGE = 0.2


class SampleSearch:
    """Finds the best `graph` of all the rows.

    It leaves what the resamples need: the `penalty`, the scores' `covariance`, and each pair's effective `rows`.
    """

    def __init__(
        self, table: ScoreTable, moves: Moves, scoring: Scoring, method: str, rng: np.random.Generator, show: bool
    ) -> None:
        self.table, self.moves, self.scoring, self._rng, self._show = table, moves, scoring, rng, show
        self._is_extended = method == "ebic-g"
        self.graph: BoolArray = moves.constraints.start
        self.penalty = PENALTIES[method]
        self.covariance = table.covariance
        if table.tied.any():
            self.covariance = (1 - _SHRINKAGE) * table.covariance + _SHRINKAGE * standardized(table.moments.covariance)
        self.rows = table.effective_rows(self.covariance)

    def run(self) -> Self:
        """Climb on the covariance matrix. The extended BIC climbs again with the penalty that the graph implies."""
        self._climb(self.covariance, self.rows, self._restarts())
        # Chance arcs make a graph look denser than it is. So if the penalty removes some, it is raised again.
        n_arcs, restarts = np.inf, self._restarts()
        while self._is_extended and self.graph.sum() < n_arcs:
            n_arcs = self.graph.sum()
            self._renew_penalty()
            self._climb(self.covariance, self.rows, restarts)
            restarts = ()
        return self

    def run_structural_em(self) -> None:
        """Draw any tied scores under the graph, climb on the draw, and repeat (Friedman, 1998).

        Pairwise estimates of the correlations differ in their errors, which a climb mistakes for arcs. Those of a
        completed table do not.
        """
        if not self.table.tied.any():
            return
        table, completion = self.table, Completion(self.table, self.covariance)
        restarts = range(round(self.moves.n_restarts * _SHARE_OF_RESTARTS_PER_ROUND))
        n_rounds = min(max(2 * len(self.graph), _LEAST_ROUNDS), _MOST_ROUNDS)
        settled = np.zeros_like(self.covariance)  # the mean of the later half of the draws
        for number in progress_bar("Ties", range(n_rounds), show=self._show):
            arcs = self.graph[np.ix_(table.nodes, table.nodes)]
            covariance = completion.draw(arcs, self._rng)
            # A draw confirms the arcs that it was drawn under. They count fewer rows, so that a false one can go.
            rows = np.sqrt(table.effective_size * np.where(arcs | arcs.T, self.rows, table.effective_size))
            self._climb(covariance, rows, restarts)
            self._renew_penalty()
            if number >= n_rounds // 2:
                settled += covariance / (n_rounds // 2)
        self._climb(settled, None, self._restarts())
        self.covariance = standardized(settled)
        self.rows = table.effective_rows(self.covariance)

    def _climb(self, covariance: FloatArray, rows: FloatArray | None, restarts: Iterable[int]) -> None:
        objective = self.scoring.objective(self.penalty, rows)
        self.graph = self.moves.climb_sample(covariance, objective, self.graph, restarts, self._rng)

    def _renew_penalty(self) -> None:
        if self._is_extended:
            self.penalty = Penalty.extended_bic(self.graph)

    def _restarts(self) -> Iterable[int]:
        if self.moves.n_restarts:
            yield from progress_bar("Restarts", range(self.moves.n_restarts), show=self._show)
