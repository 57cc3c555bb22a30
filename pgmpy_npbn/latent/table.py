"""A table as bounds on normal scores, and the matrices that a search reads from it."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.latent.missing import Gaussian, fit_gaussian
from pgmpy_npbn.latent.steps import StepFunction, interval_means
from pgmpy_npbn.margins import Ties, fit_margin, is_tied, require_ties
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table, effective_size
from pgmpy_npbn.tables.ranks import normal_scores, refuse_unlearnable, winsorized

if TYPE_CHECKING:
    from pgmpy_npbn.latent.ties import TieCorrection


class ScoreTable:
    """What each row says about each normal score: a point, an interval for a tie, or nothing.

    ``nodes`` gives the table's column for each score, since an unordered category has several. Every matrix is over
    the scores. ``weights`` has a mean of 1.
    """

    def __init__(self, bounds: Bounds, nodes: IntArray, weights: FloatArray | None = None) -> None:
        self.bounds, self.nodes, self.weights = bounds, nodes, weights
        self.n_rows, self.n_scores = bounds.low.shape

    @classmethod
    def of(cls, table: Table, weights: FloatArray | None = None, ties: Ties = "auto", winsorize: bool = False) -> Self:
        """Rank a table, after refusing columns whose dependence cannot be learned."""
        require_ties(ties)
        refuse_unlearnable(table, weights)
        return cls.ranked(table, weights, ties, winsorize)

    @classmethod
    def ranked(cls, table: Table, weights: FloatArray | None, ties: Ties = "auto", winsorize: bool = False) -> Self:
        """`of` without the checks, for a part of a table that has passed them."""
        needs_margin = [
            weights is not None or kind.levels is not None or (ties == "auto" and is_tied(column, weights))
            for column, kind in zip(table.values.T, table.types, strict=True)
        ]
        if not any(needs_margin):
            return cls(Bounds.of_scores(normal_scores(table.values, winsorize)), np.arange(len(table.names)))

        columns = []
        for name, column, kind, by_margin in zip(table.names, table.values.T, table.types, needs_margin, strict=True):
            if not by_margin:
                columns.append(Bounds.of_scores(normal_scores(column[:, None], winsorize)))
                continue
            bounds = Bounds(*fit_margin(column, kind, weights, ties, name=name).score_bounds(column))
            if winsorize and (bounds.exact | bounds.missing).all():
                points = np.where(bounds.exact, bounds.low, np.nan)
                bounds = Bounds.of_scores(winsorized(points, int(bounds.exact.sum())))
            columns.append(bounds)
        nodes = np.repeat(np.arange(len(columns)), [kind.n_scores for kind in table.types])
        return cls(Bounds(*(np.hstack(side) for side in zip(*columns, strict=True))), nodes, weights)

    @cached_property
    def tied(self) -> BoolArray:
        """Whether some row knows the score by an interval only."""
        return np.asarray((self._bounded & ~self.bounds.exact).any(axis=0))

    @cached_property
    def observed(self) -> BoolArray:
        """``[row, score]``: whether the score's column has a value."""
        if len(self.nodes) == len(np.unique(self.nodes)):
            return self._bounded
        return np.asarray(self._bounded @ (self.nodes[:, None] == self.nodes))

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.observed.all())

    @cached_property
    def scores(self) -> FloatArray:
        """One number per cell: the point, the interval's mean, or NaN for a missing value."""
        low, high = self.bounds
        if self.is_complete and not self.tied.any():
            return low
        scores = np.where(self.observed, low, np.nan)
        intervals = self.observed & (low < high)
        scores[intervals] = interval_means(low[intervals], high[intervals])
        return scores

    @cached_property
    def moments(self) -> Gaussian:
        """The mean and covariance of `scores`, which ties have weakened."""
        return fit_gaussian(self.scores, self.weights)

    @cached_property
    def covariance(self) -> FloatArray:
        """The covariance matrix of the hidden scores."""
        return np.asarray(self.without_ties(self.moments.covariance[None])[0])

    @cached_property
    def correlation(self) -> FloatArray:
        """The hidden scores' correlations. Those of one category are taken as independent given the other columns."""
        return standardized(self.covariance)

    def without_ties(self, covariances: FloatArray) -> FloatArray:
        """The hidden scores' covariances, from a batch of covariances of `scores`."""
        return self._correction.latent_correlations(covariances) if self.tied.any() else covariances

    @cached_property
    def effective_size(self) -> float:
        """Kish's effective sample size."""
        return self.n_rows if self.weights is None else float(effective_size(self.weights))

    @cached_property
    def rows_in_common(self) -> FloatArray:
        """For each pair, `effective_size` of the rows that have both."""
        if self.is_complete:
            return np.full((self.n_scores, self.n_scores), float(self.effective_size))
        observed = self.observed.astype(np.float64)
        if self.weights is None:
            return observed.T @ observed
        weighted = observed * self.weights[:, None]
        return np.asarray((weighted.T @ observed) ** 2 / np.maximum(weighted.T @ weighted, np.finfo(float).tiny))

    def effective_rows(self, correlation: FloatArray) -> FloatArray:
        """Each pair's effective sample size: the complete rows without ties that would be as informative.

        ``correlation`` is an estimate of the hidden scores', such as the attribute.
        """
        if not self.tied.any():
            return self.rows_in_common
        matrices = np.array([correlation, standardized(self.moments.covariance)]) + 1e-9 * np.eye(self.n_scores)
        latent, observed = 1 / np.linalg.inv(matrices).diagonal(axis1=1, axis2=2)
        tied = self.information_fractions(latent)
        # An untied score loses information too if tied ones explain it, since their ties raise its residual variance.
        untied = np.where(self.tied, 1, np.minimum(latent / observed, 1))
        return np.asarray(self.rows_in_common * np.minimum(np.outer(tied, tied), np.outer(untied, untied)))

    def information_fractions(self, variances: FloatArray) -> FloatArray:
        """For each score, the fraction of its information that its ties keep, given its residual variance."""
        fractions = np.ones(self.n_scores)
        for score, steps in self.steps.items():
            fractions[score] = steps.information_fraction(variances[score])
        return fractions

    @cached_property
    def _bounded(self) -> BoolArray:
        return ~self.bounds.missing

    @cached_property
    def steps(self) -> dict[int, StepFunction]:
        """Each tied score's shown value, as a function of the hidden one."""
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        steps = {}
        for score in np.flatnonzero(self.tied).tolist():
            rows = self._bounded[:, score]
            # A category's later scores are free in the rows that an earlier score has decided.
            coverage = weights[rows].sum() / weights[self.observed[:, score]].sum()
            steps[score] = StepFunction.of_bounds(self.bounds.low[rows, score], self.bounds.high[rows, score], coverage)
        return steps

    @cached_property
    def _correction(self) -> "TieCorrection":
        from pgmpy_npbn.latent.ties import TieCorrection  # loads Numba

        return TieCorrection(self.steps, self.nodes, self.moments.covariance, self.rows_in_common)
