"""Sums of products of columns, for many resamples of the rows at once."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgmpy_npbn.runtime.jit import kernel
from pgmpy_npbn.tables import FloatArray, IntArray

Counts = NDArray[np.uint8]  # a row is drawn once on average, so 255 times never happens

_PRODUCTS_AT_ONCE = 1 << 16  # half a megabyte, which stays in the processor's cache
_WIDE = 48  # from about here, one product per resample nears the speed of one for all, and needs less memory


class Products:
    """Rows that give ``Σ count · weight · x x'`` for any counts. Each x is a row, with a 1 appended."""

    def __init__(self, rows: FloatArray, weights: FloatArray | None) -> None:
        n_rows, n_columns = rows.shape
        self._wide = n_columns >= _WIDE
        self._rows = np.empty((n_rows, n_columns + 1), order="C" if self._wide else "F")
        self._rows[:, :-1], self._rows[:, -1] = rows, 1
        if weights is not None:
            self._rows *= np.sqrt(weights)[:, None]

    def sums(self, counts: Counts) -> FloatArray:
        return self._one_by_one(counts) if self._wide else self._together(counts)

    def _one_by_one(self, counts: Counts) -> FloatArray:
        size = self._rows.shape[1]
        sums = np.empty((len(counts), size, size))
        for index, row in enumerate(counts):
            drawn = np.flatnonzero(row != 0)
            rows = self._rows.take(drawn, axis=0)
            rows *= np.sqrt(row[drawn], dtype=np.float64)[:, None]
            sums[index] = rows.T @ rows
        return sums

    def _together(self, counts: Counts) -> FloatArray:
        n_rows, size = self._rows.shape
        totals = np.zeros((len(counts), size * (size + 1) // 2))
        step = min(max(_PRODUCTS_AT_ONCE // totals.shape[1], 128), n_rows, 2048)
        terms, weights = np.empty((totals.shape[1], step)), np.empty((len(counts), step))
        columns, counts = _frozen(self._rows.T), _frozen(counts)
        for start in range(0, n_rows, step):
            filled = min(step, n_rows - start)
            _fill_block(columns, counts, start, filled, terms, weights)
            totals += weights[:, :filled] @ terms[:, :filled].T
        return totals.take(triangle_positions(size), axis=1)


def counted_sums(counts: Counts, rows: FloatArray) -> FloatArray:
    """``counts @ rows``, without holding all the counts as floats."""
    sums = np.zeros((len(counts), rows.shape[1]))
    step = _PRODUCTS_AT_ONCE // len(counts) + 1
    for start in range(0, len(rows), step):
        sums += counts[:, start : start + step].astype(np.float64) @ rows[start : start + step]
    return sums


def centered(sums: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The means and covariances from a batch of `Products.sums`."""
    size = sums.shape[1] - 1
    means, covariances = np.empty((len(sums), size)), np.empty((len(sums), size, size))
    _center(sums, means, covariances)
    return means, covariances


@cache
def triangle_positions(size: int) -> IntArray:
    """Where each entry of a symmetric matrix lies when its lower triangle is listed row by row."""
    first, second = np.tril_indices(size)
    positions = np.empty((size, size), dtype=np.int64)
    positions[first, second] = positions[second, first] = np.arange(len(first))
    return positions


def _frozen(array: Any) -> Any:
    """Workers may get read-only arrays, which Numba would compile for anew. So it only ever sees those."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@kernel
def _fill_block(
    columns: FloatArray, counts: Counts, start: int, size: int, terms: FloatArray, weights: FloatArray
) -> None:
    """For a block of rows, write each product of two columns, and the resamples' counts."""
    term = 0
    for first in range(len(columns)):
        left = columns[first, start:]
        for second in range(first + 1):
            right = columns[second, start:]
            for row in range(size):
                terms[term, row] = left[row] * right[row]
            term += 1
    for resample in range(len(counts)):
        drawn = counts[resample, start:]
        for row in range(size):
            weights[resample, row] = drawn[row]


@kernel
def _center(sums: FloatArray, means: FloatArray, covariances: FloatArray) -> None:
    last = covariances.shape[1]
    for index in range(len(sums)):
        scale = 1.0 / max(sums[index, last, last], 1e-300)  # a resample may hold rows of weight 0 alone
        for first in range(last):
            means[index, first] = mean = sums[index, last, first] * scale
            for second in range(last):
                covariances[index, first, second] = (
                    sums[index, first, second] - mean * sums[index, last, second]
                ) * scale
