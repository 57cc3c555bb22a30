"""A table as a block of terms per column, whose covariances show curves and the effects of categories."""

from functools import cached_property

import numpy as np

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.latent.curves import greatest_kurtosis, kurtoses
from pgmpy_npbn.latent.missing import fill_by_regression, fit_gaussian
from pgmpy_npbn.latent.products import Counts, Products, centered
from pgmpy_npbn.latent.table import ScoreTable
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

_RIDGE_ROWS = 2  # each term's variance is raised by this over n, so that a look-up or a copy gains a finite amount
# Untied numbers seldom agree exactly, and the larger ridge would hide the arcs among nearly collinear measurements.
_RIDGE_ROWS_OF_UNTIED = 0.02


class BlockTable(ScoreTable):
    """A design matrix in place of scores: contrasts for a category, the normal score or `polynomials` for a number.

    ``terms`` are the polynomials of all columns, and a number keeps them if it is ``curved``. A term that rests on very
    few rows is left out, which pools rare levels. A column's first term must stay, so it gets added variance instead.
    """

    def __init__(self, table: Table, scores: ScoreTable, terms: FloatArray, curved: BoolArray) -> None:
        weights, blocks, noise = scores.weights, [], []
        for column, (values, kind) in enumerate(zip(table.values.T, table.types, strict=True)):
            observed = scores.observed[:, column]
            block = terms[:, column] if curved[column] else terms[:1, column]
            if kind.n_scores > 1:
                block = _contrasts(np.where(observed, values, -1).astype(np.int64), kind.n_scores + 1, weights)
            limit = greatest_kurtosis(scores.rows_in_common[column, column], len(block))
            excess = kurtoses(block, observed, weights) / limit
            kept = (excess > 0) & (excess <= 1)
            kept[0] = True
            blocks.append(block[kept] if observed.all() else np.where(observed, block[kept], np.nan))
            noise.append(np.maximum(excess[kept] - 1, 0))
        nodes = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks])
        super().__init__(Bounds.of_scores(np.vstack(blocks).T), nodes, weights)
        ridge = np.where(scores.tied[nodes], _RIDGE_ROWS, _RIDGE_ROWS_OF_UNTIED) / self.effective_size
        self._noise = np.diag(np.concatenate(noise) + ridge)

    @cached_property
    def covariance(self) -> FloatArray:
        rows, unseen = self._completed
        return fit_gaussian(rows, self.weights).covariance + unseen

    def covariances(self, counts: Counts) -> FloatArray:
        """``[resample, term, term]``, where ``counts[resample, row]`` says how often the row is drawn."""
        return centered(self._products.sums(counts))[1] + self._completed[1]

    @cached_property
    def _completed(self) -> tuple[FloatArray, FloatArray]:
        """The rows with the expected terms of their missing values, and the covariance to add to theirs."""
        if self.is_complete:
            return self.scores, self._noise
        rows, unseen = fill_by_regression(self.scores, self.weights, _RIDGE_ROWS / self.effective_size)
        return rows, unseen + self._noise

    @cached_property
    def _products(self) -> Products:
        return Products(self._completed[0], self.weights)


def _contrasts(codes: IntArray, n_levels: int, weights: FloatArray | None) -> FloatArray:
    """``[term, row]``: each level against all the rarer ones, orthonormal. The code -1 is a missing value."""
    totals = np.bincount(codes + 1, weights, n_levels + 1)[1:]
    levels = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    proportions = totals[levels] / totals.sum()
    own, rarer = proportions[:-1], np.cumsum(proportions[::-1])[::-1][1:]
    values = np.zeros((len(own), n_levels + 1))
    places = np.arange(len(levels)) - np.arange(len(own))[:, None]
    values[:, levels] = np.select([places == 0, places > 0], [rarer[:, None], -own[:, None]])
    return np.asarray((values / np.sqrt(own * rarer * (own + rarer))[:, None])[:, codes])
