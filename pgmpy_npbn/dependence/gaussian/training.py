"""Estimation of the partial correlations by ranks, EM or moments, and of margins that allow for missing values."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.gaussian.em import fit_on_graph, operations_per_row
from pgmpy_npbn.dependence.gaussian.thresholds import thresholds_for
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.gaussians.correlations import NO_PARENT, partial_correlations
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.margins import EmpiricalMargin, Margin, NominalMargin, Ties, ValueBounds, fit_margins
from pgmpy_npbn.margins.missing import for_all_rows, moved_to
from pgmpy_npbn.tables import FloatArray, IntArray, Table
from pgmpy_npbn.tables.ranks import normal_scores

Arrangement = Callable[[FloatArray], IntArray]
"""From a correlation matrix to the ordered parents of each score."""

# EM is used while a step takes well under a second. Longer tables get the moments, which lose little at that length.
_MAX_OPERATIONS_PER_STEP = 4e8
# A category's families take EM on a sample, at up to so many times that cost. On fewer rows the moments are as good.
_LEAST_SAMPLE, _WANTED_SAMPLE, _MOST_OVERSPENDING = 500, 2_000, 20
_LEAST_ROUNDS, _MOST_ROUNDS = 2, 8  # of correcting the margins for missing values. The first two do most of it.
_SETTLED_IN_STANDARD_ERRORS = 0.2
_LEAST_DRAWS, _MOST_DRAWS = 5_000, 50_000  # completed rows: enough to place a margin within about 0.01 of a score
_SWEEPS_WITHOUT_A_START = 10
_NOISE_OF_CHANCE_COPIES = 1e-3  # about what two swapped neighbours among 30 rows would leave


class TrainingRows:
    """A table with its ``margins``, which start as those of each column's observed values."""

    def __init__(
        self, table: Table, weights: FloatArray | None, ties: Ties, bounds: Mapping[Any, ValueBounds] | None
    ) -> None:
        if weights is not None and not weights.all():
            table, weights = Table(table.names, table.values[weights > 0], table.types), weights[weights > 0]
            weights = weights / weights.mean()
        self.ties, self.method, self.converged = ties, "ranks", True
        self.weights, self.n_rows, self._values = weights, len(table.values), table.values
        self.margins = self._observed_margins = fit_margins(table, weights, ties, bounds)
        self._nodes = np.arange(len(self.margins)).repeat([margin.n_scores for margin in self.margins])
        self._is_nominal = np.bincount(self._nodes)[self._nodes] > 1
        self._shares = {
            node: np.bincount(codes[known].astype(np.int64), self._row_weights[known], margin.n_scores + 1)
            for node, (margin, codes) in enumerate(zip(self.margins, table.values.T, strict=True))
            if margin.n_scores > 1
            for known in [~np.isnan(codes)]
        }
        has_points_only = all(
            isinstance(m, EmpiricalMargin) and not np.count_nonzero(m.steps.is_atom) for m in self.margins
        )
        # Ranking is quicker than looking each value up, and exact where a long column's margin is thinned.
        by_rank = has_points_only and weights is None
        first = Bounds.of_scores(normal_scores(table.values)) if by_rank else self._looked_up()
        self._scores = ScoreTable(first, self._nodes, weights)

    @property
    def effective_size(self) -> float:
        """The number of rows of equal weight that would be worth as much."""
        return self._scores.effective_size

    def bounds(self) -> Bounds:
        """The rows' scores under the present margins."""
        return self._scores.bounds if self.margins is self._observed_margins else self._looked_up()

    def _looked_up(self) -> Bounds:
        ends = [margin.score_bounds(column) for margin, column in zip(self.margins, self._values.T, strict=True)]
        low, high = (np.hstack(side) for side in zip(*ends, strict=True))
        return Bounds(low, low if np.array_equal(low, high) else high)

    def fit(self, arrange: Arrangement) -> tuple[IntArray, FloatArray]:
        """The parents, in the order that ``arrange`` gives them, and the partial correlations on their arcs.

        Where values are missing, the arcs and the margins take turns to improve.
        """
        scores = self._scores
        if scores.bounds.all_exact:
            return _arcs(scores.correlation, arrange)
        gaussian, arcs = self._fit_arcs(scores, arrange, None)
        if not np.isnan(self._values).any():
            return arcs
        for _ in range(np.clip(_affordable_rows(scores.bounds) // self.n_rows, _LEAST_ROUNDS, _MOST_ROUNDS)):
            self._allow_for_missing(scores, gaussian)
            previous, scores = scores, ScoreTable(self.bounds(), self._nodes, self.weights)
            moved = np.sqrt(np.nanmean((scores.scores - previous.scores) ** 2, axis=0)).max()
            if moved < _SETTLED_IN_STANDARD_ERRORS / np.sqrt(min(self.n_rows, _LEAST_DRAWS)):
                break
            # The margins have taken over the means, but for those of unordered categories.
            start = Gaussians.gaussian(standardized(gaussian.covariances[0]), gaussian.means[0] * self._is_nominal)
            gaussian, arcs = self._fit_arcs(scores, arrange, start)
        else:
            self.converged = False
        return arcs

    def move_margins(self, moves: Mapping[int, tuple[FloatArray, FloatArray]]) -> None:
        """Take over the old and new scores that a mixture found for the values of incomplete columns."""
        self.margins = list(self.margins)
        for score, move in moves.items():
            if isinstance(margin := self.margins[self._nodes[score]], EmpiricalMargin):
                self.margins[self._nodes[score]] = moved_to(margin, *move)

    def match_shares(self, dependence: Gaussians) -> list[Margin]:
        """Set each unordered category's thresholds so that the network gives its levels the data's shares."""
        self.margins = list(self.margins)
        for node, shares in self._shares.items():
            thresholds = thresholds_for(shares / shares.sum(), dependence.marginal(np.flatnonzero(self._nodes == node)))
            self.margins[node] = NominalMargin(thresholds, self.margins[node].column_type)
        return self.margins

    @property
    def _row_weights(self) -> FloatArray:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def _fit_arcs(
        self, scores: ScoreTable, arrange: Arrangement, start: Gaussians | None
    ) -> tuple[Gaussians, tuple[IntArray, FloatArray]]:
        """By EM if it is affordable, and else from the moments of the tied scores."""
        affordable, is_near = _affordable_rows(scores.bounds), start is not None
        self.method = "EM" if affordable >= self.n_rows else "moments"
        if affordable >= self.n_rows:
            gaussian = start or _rough_gaussian(scores)
            parents = arrange(gaussian.covariances[0])
            gaussian, covariance, self.converged = fit_on_graph(
                scores.bounds, parents, self._nodes, self._row_weights, gaussian, is_near
            )
            return gaussian, _arcs(standardized(covariance), arrange)
        gaussian = Gaussians.gaussian(scores.covariance, scores.moments.mean)
        parents, partials = _arcs(scores.correlation, arrange)
        # The moments are biased for an unordered category. Its families take EM on a sample of the rows.
        touched = self._is_nominal | (self._is_nominal[parents] & (parents != NO_PARENT)).any(axis=1)
        size = min(max(affordable, _WANTED_SAMPLE), _MOST_OVERSPENDING * affordable, self.n_rows)
        if touched.any() and size >= min(_LEAST_SAMPLE, self.n_rows):
            rows = np.random.default_rng(0).choice(self.n_rows, size, replace=False)
            sample, weights = scores.bounds.take(rows), self._row_weights[rows]
            gaussian, covariance, self.converged = fit_on_graph(
                sample, parents, self._nodes, weights, start or gaussian, is_near
            )
            partials[touched] = partial_correlations(standardized(covariance), parents)[touched]
        return gaussian, (parents, partials)

    def _allow_for_missing(self, scores: ScoreTable, gaussian: Gaussians) -> None:
        """Complete the rows at random, and move the margins to what the completed rows say."""
        rng = np.random.default_rng(0)  # the same draws in every round, or the rounds would never settle
        rows = np.tile(np.arange(self.n_rows), -(-_LEAST_DRAWS // self.n_rows))
        if self.n_rows > _MOST_DRAWS:
            rows = rng.choice(rows, _MOST_DRAWS, replace=False)
        bounds, weights = scores.bounds.take(rows), self._row_weights[rows]
        if _affordable_rows(scores.bounds) >= self.n_rows:
            drawn = gaussian.complete(bounds, rng, n_sweeps=1)
        else:
            drawn = gaussian.complete(bounds, rng, np.nan_to_num(scores.scores[rows]), _SWEEPS_WITHOUT_A_START)
        precision = np.linalg.inv(gaussian.covariances[0])
        predicted = drawn - (drawn - gaussian.means) @ (precision / precision.diagonal())

        self.margins = list(self._observed_margins)
        for node, (margin, observed) in enumerate(
            zip(self._observed_margins, ~np.isnan(self._values[rows].T), strict=True)
        ):
            own = np.flatnonzero(self._nodes == node)
            if observed.all() or not observed.any():
                continue
            if isinstance(margin, EmpiricalMargin):
                sd = float(precision[own[0], own[0]] ** -0.5)
                self.margins[node] = for_all_rows(margin, predicted[:, own[0]], sd, observed, weights)
            else:
                codes = margin.value(drawn[:, own]).astype(np.int64)
                self._shares[node] = np.bincount(codes, weights, len(own) + 1).astype(np.float64)


def _arcs(correlation: FloatArray, arrange: Arrangement) -> tuple[IntArray, FloatArray]:
    correlation = _apart(correlation)
    parents = arrange(correlation)
    return parents, partial_correlations(correlation, parents)


def _apart(correlation: FloatArray) -> FloatArray:
    """Short columns can have the same ranks by chance, and are then taken to be nearly alike."""
    if np.count_nonzero(np.abs(correlation) > 1 - 1e-9) <= len(correlation):
        return correlation
    return (1 - _NOISE_OF_CHANCE_COPIES) * correlation + _NOISE_OF_CHANCE_COPIES * np.eye(len(correlation))


def _rough_gaussian(scores: ScoreTable) -> Gaussians:
    """A start for EM. Zeros for missing scores cost it a few steps, and save a whole EM without the graph."""
    if scores.is_complete:
        return Gaussians.gaussian(_apart(scores.correlation))
    filled = np.nan_to_num(scores.scores)
    return Gaussians.gaussian(standardized(filled.T @ filled + np.eye(scores.n_scores)))


def _affordable_rows(bounds: Bounds) -> int:
    """How many such rows one step of EM may take."""
    return int(_MAX_OPERATIONS_PER_STEP / operations_per_row(bounds))
