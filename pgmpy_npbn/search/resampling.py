"""Bootstrap resamples, held as counts of rows, and their covariance matrices."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.gaps import GappedScores, weighted_sums
from pgmpy_npbn.jit import kernel

Counts = NDArray[np.uint8]  # a row is drawn once on average, so 255 times never happens

_DRAWS_AT_ONCE = 1 << 16
_PRODUCTS_AT_ONCE = 1 << 16  # half a megabyte, which stays in the processor's cache
_WIDE = 48  # from about here, one product per resample nears the speed of one for all, and needs less memory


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


class Sample:
    """Normal scores that give the covariance matrix of any resample of their rows."""

    def __init__(self, scores: FloatArray) -> None:
        self.n_rows, self.n_columns = scores.shape
        self._gapped = GappedScores(scores) if np.isnan(scores).any() else None
        self._scores = np.asarray(scores, order="C" if self.n_columns >= _WIDE else "F")

    def covariances(self, counts: Counts) -> FloatArray:
        if self._gapped is not None:
            return np.array([self._gapped.resampled_covariance(row.astype(np.float64)) for row in counts])
        sums, products = self._sums_one_by_one(counts) if self.n_columns >= _WIDE else self._sums_together(counts)
        sizes = counts.sum(axis=1, dtype=np.uint32)
        _centre(products, sums, sizes)
        return products

    def _sums_one_by_one(self, counts: Counts) -> tuple[FloatArray, FloatArray]:
        p = self.n_columns
        sums, products = np.empty((len(counts), p)), np.empty((len(counts), p, p))
        for index, row in enumerate(counts):
            drawn = np.flatnonzero(row != 0)
            sums[index], products[index] = weighted_sums(
                self._scores.take(drawn, axis=0), row[drawn].astype(np.float64)
            )
        return sums, products

    def _sums_together(self, counts: Counts) -> tuple[FloatArray, FloatArray]:
        p = self.n_columns
        totals = np.zeros((len(counts), p + p * (p + 1) // 2))
        step = min(max(_PRODUCTS_AT_ONCE // totals.shape[1], 128), self.n_rows, 2048)
        terms, weights = np.empty((totals.shape[1], step)), np.empty((len(counts), step))
        columns, counts = _frozen(self._scores.T), _frozen(counts)
        for start in range(0, self.n_rows, step):
            size = min(step, self.n_rows - start)
            _fill_block(columns, counts, start, size, terms, weights)
            totals += weights[:, :size] @ terms[:, :size].T
        return np.ascontiguousarray(totals[:, :p]), totals.take(_product_positions(p), axis=1)


@cache
def compile_every_path() -> None:
    """Data decides which kernels a search needs. Using all of them at first spares users a second wait."""
    counts = draw_counts(np.random.default_rng(0), 1, 3, None)
    for last in (0.0, np.nan):
        Sample(np.array([[1.0, 0.0], [0.0, 1.0], [0.0, last]])).covariances(counts)


@cache
def _product_positions(p: int) -> IntArray:
    """Where `_fill_block` puts the product of each two columns."""
    first, second = np.tril_indices(p)
    positions = np.empty((p, p), dtype=np.int64)
    positions[first, second] = positions[second, first] = p + np.arange(len(first))
    return positions


def _frozen(array: Any) -> Any:
    """Workers may get read-only arrays, which Numba would compile for anew. So it only ever sees those."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _tally(draws: NDArray[np.uint32], counts: Counts) -> None:
    for resample in range(len(draws)):
        for draw in range(draws.shape[1]):
            counts[resample, draws[resample, draw]] += 1


@kernel
def _fill_block(
    columns: FloatArray, counts: Counts, start: int, size: int, terms: FloatArray, weights: FloatArray
) -> None:
    """For a block of rows, write each column and each product of two columns, and the resamples' counts."""
    term = len(columns)
    for first in range(len(columns)):
        left = columns[first, start:]
        for row in range(size):
            terms[first, row] = left[row]
        for second in range(first + 1):
            for row in range(size):
                terms[term, row] = terms[first, row] * terms[second, row]
            term += 1
    for resample in range(len(counts)):
        drawn = counts[resample, start:]
        for row in range(size):
            weights[resample, row] = drawn[row]


@kernel
def _centre(products: FloatArray, sums: FloatArray, sizes: NDArray[np.uint32]) -> None:
    for index in range(len(products)):
        share = 1.0 / sizes[index]
        for first in range(sums.shape[1]):
            mean = sums[index, first] * share
            for second in range(sums.shape[1]):
                products[index, first, second] = (products[index, first, second] - mean * sums[index, second]) * share
