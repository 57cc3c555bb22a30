"""Bootstrap resamples, held as counts of rows, and their covariance matrices."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from pgmpy_npbn.latent.linearization import linearize
from pgmpy_npbn.latent.missing import Gaussian, refit_gaussians
from pgmpy_npbn.latent.products import Counts, Products, centered, counted_sums
from pgmpy_npbn.latent.table import ScoreTable
from pgmpy_npbn.runtime.jit import kernel
from pgmpy_npbn.tables import FloatArray, IntArray

__all__ = ["Counts", "Resampler", "draw_counts"]

_DRAWS_AT_ONCE = 1 << 16


def draw_counts(rng: np.random.Generator, n_resamples: int, n_rows: int, groups: IntArray | None) -> Counts:
    """How often each resample draws each row, when it draws rows or whole groups with replacement."""
    n = n_rows if groups is None else int(groups.max()) + 1
    counts = np.zeros((n_resamples, n), dtype=np.uint8)
    step = max(1, _DRAWS_AT_ONCE // n)
    for start in range(0, n_resamples, step):
        block = counts[start : start + step]
        _tally(rng.integers(n, size=block.shape, dtype=np.uint32), block)
    return counts if groups is None else counts.take(groups, axis=1)


class Resampler:
    """Gives the hidden scores' covariance matrix in any resample of a table's rows.

    The scores are those of the whole sample: ranking each resample anew would change its correlations by far less than
    their sampling error.
    """

    def __init__(self, table: ScoreTable) -> None:
        self.table = table
        self.n_rows, self.n_scores = table.n_rows, table.n_scores
        self._fit: Callable[[Counts], Gaussian]
        if table.is_complete:
            self._fit = partial(_fit_complete, Products(table.scores, table.weights))
        else:
            sample = table.scores, table.weights, table.moments
            self._fit = linearize(*sample) or partial(refit_gaussians, *sample)

    def covariances(self, counts: Counts) -> FloatArray:
        """``[resample, score, score]``, where ``counts[resample, row]`` says how often the row is drawn."""
        return self.table.without_ties(self._fit(counts).covariance)

    def rescaled(self, counts: Counts) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return each resample's means and standard deviations of the scores, and its `covariances`.

        The scale gives a score's observed rows 0 and 1. All rows have other figures if those without a value differ.
        """
        table, fit = self.table, self._fit(counts)
        means, sds = np.zeros(fit.mean.shape), np.ones(fit.mean.shape)
        if not table.is_complete:
            # One average row more, for a resample that has no value or only equal ones.
            terms = self._observed_powers
            total, sums, squares = np.hsplit(counted_sums(counts, terms) + terms.mean(axis=0), 3)
            spreads = np.sqrt(squares / total - (sums / total) ** 2)
            # A tied score's mean moves by its variance when the hidden score moves by 1.
            means = (fit.mean - sums / total) / np.where(table.tied, table.moments.covariance.diagonal(), spreads)
            sds = np.where(table.tied, 1, np.sqrt(np.einsum("bii->bi", fit.covariance)) / spreads)
            complete = table.observed.all(axis=0)
            means[:, complete], sds[:, complete] = 0, 1
        return means, sds, table.without_ties(fit.covariance)

    @cached_property
    def _observed_powers(self) -> FloatArray:
        """Each row's weight times the powers 0, 1 and 2 of the scores that it has."""
        table = self.table
        scores = np.nan_to_num(table.scores)
        powers = np.hstack([table.observed, scores, scores**2])
        return powers if table.weights is None else powers * table.weights[:, None]


def _fit_complete(products: Products, counts: Counts) -> Gaussian:
    return Gaussian(*centered(products.sums(counts)))


@kernel
def _tally(draws: NDArray[np.uint32], counts: Counts) -> None:
    for resample in range(len(draws)):
        for draw in range(draws.shape[1]):
            counts[resample, draws[resample, draw]] += 1
