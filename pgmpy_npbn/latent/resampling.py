"""Bootstrap resamples, held as counts of rows, and their covariance matrices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.jit import kernel
from pgmpy_npbn.latent.linearization import linearize
from pgmpy_npbn.latent.missing import refit_gaussians
from pgmpy_npbn.latent.products import Counts, Products, centered
from pgmpy_npbn.latent.table import ScoreTable

__all__ = ["Counts", "Resampler", "draw_counts", "read_groups"]

_DRAWS_AT_ONCE = 1 << 16


def read_groups(groups: Any, n_rows: int) -> IntArray | None:
    """Number the groups from 0, in the order in which they first appear."""
    if groups is None:
        return None
    if np.ndim(groups) != 1 or len(groups) != n_rows:
        raise ValueError(f"groups must hold one label for each of the {n_rows} rows, but has shape {np.shape(groups)}.")
    codes, labels = pd.factorize(pd.Series(groups))
    if codes.min() < 0:
        raise ValueError(f"groups has no label for the row at position {codes.argmin()}.")
    if len(labels) < 2:
        raise ValueError("groups has one label only, so every resample would be the same. At least 2 are needed.")
    return np.asarray(codes, dtype=np.int64)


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
        self._of_scores: Callable[[Counts], FloatArray]
        if table.is_complete:
            self._of_scores = partial(_complete_covariances, Products(table.scores, table.weights))
        else:
            sample = table.scores, table.weights, table.moments
            self._of_scores = linearize(*sample) or partial(refit_gaussians, *sample)

    def covariances(self, counts: Counts) -> FloatArray:
        """``[resample, score, score]``, where ``counts[resample, row]`` says how often the row is drawn."""
        return self.table.without_ties(self._of_scores(counts))


def _complete_covariances(products: Products, counts: Counts) -> FloatArray:
    return centered(products.sums(counts))


@kernel
def _tally(draws: NDArray[np.uint32], counts: Counts) -> None:
    for resample in range(len(draws)):
        for draw in range(draws.shape[1]):
            counts[resample, draws[resample, draw]] += 1
