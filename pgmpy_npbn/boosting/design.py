"""The terms of an additive model in each row, and its penalised least squares."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array

from pgmpy_npbn.tables import FloatArray, IntArray


class Design:
    """``terms[term, row]``, for rows that are sorted by fold: fold k starts at ``starts[k]``.

    Coefficients, Gram matrices and targets may come in batches.
    """

    def __init__(self, terms: FloatArray, starts: IntArray) -> None:
        self._terms, self._folds = terms, [slice(*ends) for ends in pairwise(starts)]

    def values(self, coefficients: FloatArray) -> FloatArray:
        """``[..., row]``: the sum of the terms."""
        return coefficients @ self._terms

    def equations(self, weights: FloatArray, weighted_response: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Each fold's share of the Gram matrix and of the targets of a weighted regression."""
        scaled = self._terms * np.sqrt(weights)
        grams = np.array([scaled[:, fold] @ scaled[:, fold].T for fold in self._folds])
        return grams, np.array([self._terms[:, fold] @ weighted_response[fold] for fold in self._folds])

    def diagonal(self, gram: FloatArray) -> FloatArray:
        return gram.diagonal(axis1=-2, axis2=-1)

    def solve(self, gram: FloatArray, penalties: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The coefficients, and their posterior variances."""
        covariance = _penalised_inverse(gram, penalties)
        return _times(covariance, target), covariance.diagonal(axis1=-2, axis2=-1)


class DesignByLevel(Design):
    """Some ``blocks`` are one row, which stands for its product with each indicator of a category's ``levels``.

    Terms of different levels never meet, so each level is eliminated by itself (Henderson's absorption), and time grows
    with the number of levels rather than with its cube. A Gram matrix holds each term's products with the common terms
    and with its own level's.
    """

    def __init__(self, blocks: Sequence[FloatArray], starts: IntArray, levels: IntArray, n_levels: int) -> None:
        super().__init__(np.vstack([block for block in blocks if block.ndim == 2]), starts)
        self._factors, self._levels = np.array([block for block in blocks if block.ndim == 1]), levels
        sizes = [len(block) if block.ndim == 2 else n_levels for block in blocks]
        is_common = np.repeat([block.ndim == 2 for block in blocks], sizes)
        self._common, self._own = np.flatnonzero(is_common), np.flatnonzero(~is_common).reshape(-1, n_levels).T
        self._cells = levels + n_levels * np.arange(len(self._folds)).repeat(np.diff(starts))
        self._columns = np.ascontiguousarray(np.vstack([self._terms, self._factors]).T)

    def values(self, coefficients: FloatArray) -> FloatArray:
        own = np.vecdot(coefficients[..., self._own].take(self._levels, axis=-2), self._factors.T)
        return np.asarray(super().values(coefficients[..., self._common]) + own)

    def equations(self, weights: FloatArray, weighted_response: FloatArray) -> tuple[FloatArray, FloatArray]:
        n_folds, (n_rows, width), cells = len(self._folds), self._columns.shape, self._cells
        n_terms, n_cells = len(self._common) + self._own.size, n_folds * len(self._own)
        grams, targets = np.zeros((n_folds, n_terms, width)), np.empty((n_folds, n_terms))
        grams[:, self._common, : len(self._common)], targets[:, self._common] = super().equations(
            weights, weighted_response
        )
        for own, factor in zip(self._own.T, self._factors, strict=True):
            by_cell = csc_array((weights * factor, cells, np.arange(n_rows + 1)), (n_cells, n_rows))
            grams[:, own] = (by_cell @ self._columns).reshape(n_folds, -1, width)
            targets[:, own] = np.bincount(cells, weighted_response * factor, n_cells).reshape(n_folds, -1)
        return grams, targets

    def diagonal(self, gram: FloatArray) -> FloatArray:
        columns = np.empty(gram.shape[-2], dtype=np.int64)
        columns[self._common], columns[self._own] = np.split(np.arange(gram.shape[-1]), [len(self._common)])
        return np.asarray(gram[..., np.arange(len(columns)), columns])

    def solve(self, gram: FloatArray, penalties: FloatArray, target: FloatArray) -> tuple[FloatArray, FloatArray]:
        common, own, size = self._common, self._own, len(self._common)
        across, inverses = gram[..., own, :size], _penalised_inverse(gram[..., own, size:], penalties[..., own])
        slopes, alone = inverses @ across, _times(inverses, target[..., own])
        across, slopes, alone = (part.reshape(*gram.shape[:-2], own.size, -1) for part in (across, slopes, alone))
        covariance = _penalised_inverse(gram[..., common, :size] - across.mT @ slopes, penalties[..., common])
        coefficients, variances = np.empty((2, *target.shape))
        coefficients[..., common] = _times(covariance, target[..., common] - (across.mT @ alone)[..., 0])
        coefficients[..., own.ravel()] = alone[..., 0] - _times(slopes, coefficients[..., common])
        variances[..., common] = covariance.diagonal(axis1=-2, axis2=-1)
        variances[..., own] = inverses.diagonal(axis1=-2, axis2=-1)
        variances[..., own.ravel()] += np.vecdot(slopes @ covariance, slopes)
        return coefficients, variances


def _penalised_inverse(gram: FloatArray, penalties: FloatArray) -> FloatArray:
    matrix = gram.copy()
    np.einsum("...ii->...i", matrix)[...] += penalties
    return np.asarray(np.linalg.inv(matrix))


def _times(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    return (matrices @ vectors[..., None])[..., 0]
