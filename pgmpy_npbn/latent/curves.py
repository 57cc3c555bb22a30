"""Polynomials of each column's rank, and a test for the dependence among them that no Gaussian copula gives."""

import math

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.latent.steps import N_TERMS, StepFunction
from pgmpy_npbn.latent.table import ScoreTable
from pgmpy_npbn.tables import BoolArray, FloatArray

DEGREE = 3  # a line, a U and an S
HINT = 0.5
"""The `curvature` from which a number gets its polynomials. About one Gaussian pair in 500 reaches it."""

_EDGES = np.linspace(-4, 4, 257)  # of the cells on which a function of a normal score is integrated
_CENTERS = np.r_[_EDGES - 1 / 64, 4 + 1 / 64]
_CELL_PROBABILITIES = np.diff(ndtr(_EDGES), prepend=0, append=1)
_COEFFICIENTS_OF_A_STEP = StepFunction.hermite_table(_EDGES)
_NO_VARIANCE = 1e-12
_FALSE_ALARMS = 0.001  # the share of Gaussian tables in which a curve is found by chance
_LEAST_MISFIT = 0.1  # as a correlation; a smaller one explains under 1% of a variance, however sure it is
# Where values go missing by another column's value, the rows that are left bend even a straight line. On Gaussian
# networks, that misfit reached this many times the squared shift of the terms' means times the squared correlation.
_ALLOWANCE_FOR_SELECTION = 8
_PAIRS_AT_ONCE = 1 << 12


def polynomials(scores: FloatArray, weights: FloatArray | None) -> FloatArray:
    """Each normal score, and the square and cube of its centred rank, made orthonormal: ``[degree, column, row]``.

    A missing value gives 0, and so does a power that adds nothing, as in a column of two values.
    """
    missing = np.isnan(scores.T)
    row_weights = ~missing * (1.0 if weights is None else weights)
    row_weights /= row_weights.sum(axis=1, keepdims=True)
    terms = np.empty((DEGREE + 1, *missing.shape))
    terms[0], terms[1] = ~missing, np.where(missing, 0, scores.T)
    ranks = 2 * ndtr(terms[1]) - 1
    terms[2] = ranks * ranks
    terms[3] = terms[2] * ranks
    for degree, term in enumerate(terms[1:], 1):
        for earlier in terms[:degree]:
            term -= earlier * np.vecdot(term * row_weights, earlier)[:, None]
        variances = np.vecdot(term * row_weights, term)
        term *= np.where(variances > _NO_VARIANCE, np.maximum(variances, _NO_VARIANCE) ** -0.5, 0)[:, None]
    return terms[1:]


def kurtoses(terms: FloatArray, observed: BoolArray, weights: FloatArray | None) -> FloatArray:
    """The fourth moments of standardized ``terms[..., row]``. One that rests on m of n rows has about n / m."""
    row_weights = observed * (1.0 if weights is None else weights)
    squares = terms * terms
    return np.asarray(np.vecdot(squares * row_weights, squares) / row_weights.sum(axis=-1))


def greatest_kurtosis(n_rows: FloatArray, width: int) -> FloatArray:
    """The limit for a term of a block. Past it, two rare values that meet once by chance would look like an arc."""
    return np.asarray(3 + np.sqrt(n_rows * width))


def curvature(table: ScoreTable, terms: FloatArray) -> FloatArray:
    """Per column, how far its `polynomials` and some other column's are from correlating as in a Gaussian copula.

    Over 1 is a clear curve: a U, a saturation, or a changing spread. Under `HINT` it may be given as 0. The table has
    one score per column.
    """
    p, rows = table.n_scores, np.maximum(table.rows_in_common, 1)
    usable = kurtoses(terms, table.observed.T, table.weights) <= greatest_kurtosis(rows.diagonal(), 1)
    products, shifts = _products(table, terms)

    # Laurent and Massart's (2000) bound on a chi-squared variable, here with a degree of freedom per product but one.
    dof, log_tests = DEGREE**2 - 1, math.log(p * p / 2 / _FALSE_ALARMS)
    limits = np.maximum((dof + 2 * math.sqrt(dof * log_tests) + 2 * log_tests) / rows, _LEAST_MISFIT**2)
    limits += _ALLOWANCE_FOR_SELECTION * shifts * products[0, :, 0] ** 2
    beyond_linear = np.einsum("aibj,aibj->ij", products, products) - products[0, :, 0] ** 2
    suspects = np.argwhere(np.triu(beyond_linear > HINT * limits, 1))

    ratios = np.zeros((p, p))
    coefficients = _hermite_coefficients(table) if len(suspects) else terms
    for start in range(0, len(suspects), _PAIRS_AT_ONCE):
        first, second = suspects[start : start + _PAIRS_AT_ONCE].T
        misfits = _misfits(products[:, first, :, second], coefficients[first], coefficients[second])
        misfits *= usable.T[first, :, None] * usable.T[second, None, :]
        ratios[first, second] = ratios[second, first] = (misfits**2).sum(axis=(1, 2)) / limits[first, second]
    return np.asarray(ratios.max(axis=1))


def _products(table: ScoreTable, terms: FloatArray) -> tuple[FloatArray, FloatArray | float]:
    """Over the rows that each pair has: its terms' mean products ``[degree, column] * 2``, and their squared means."""
    p, roots = table.n_scores, 1.0 if table.weights is None else np.sqrt(table.weights)
    scaled = terms.reshape(DEGREE * p, -1) * roots
    sums = (scaled @ scaled.T).reshape(DEGREE, p, DEGREE, p)
    if table.is_complete:
        return sums / table.n_rows, 0.0
    present = table.observed.T * roots
    totals = np.maximum(present @ present.T, 1)
    shifts = (((scaled @ present.T).reshape(DEGREE, p, p) / totals) ** 2).sum(axis=0)
    return sums / totals[:, None], shifts + shifts.T


def _misfits(products: FloatArray, first: FloatArray, second: FloatArray) -> FloatArray:
    """``[pair, degree, degree]``: what is left of the products by the Gaussian copula that fits them best.

    Functions of normal scores that correlate by ρ have the product Σ a_k b_k ρ^k, given their Hermite coefficients.
    """
    series = (first[:, :, None] * second[:, None]).reshape(len(products), DEGREE**2, N_TERMS)
    observed, orders = products.reshape(len(products), -1, 1), np.arange(1, N_TERMS + 1)
    latent = (observed[:, 0] / np.maximum(series[:, 0, :1], 0.01)).clip(-1, 1)
    for _ in range(6):  # Gauss-Newton
        powers = np.cumprod(np.broadcast_to(latent, (len(latent), N_TERMS)), axis=1)
        misfits = observed - series @ powers[:, :, None]
        slopes = series[:, :, :1] + series[:, :, 1:] @ (orders[1:] * powers[:, :-1])[:, :, None]
        latent = (latent + (slopes * misfits).sum(axis=1) / ((slopes**2).sum(axis=1) + 1e-12)).clip(-1, 1)
    return np.asarray(misfits.reshape(products.shape))


def _hermite_coefficients(table: ScoreTable) -> FloatArray:
    """``[column, degree, order]``: those of the `polynomials`, as functions of the column's hidden score."""
    shown = [steps.values[steps.edges.searchsorted(_CENTERS)] for steps in table.steps.values()]
    coefficients = np.diff(polynomials(np.array([_CENTERS, *shown]).T, _CELL_PROBABILITIES)) @ _COEFFICIENTS_OF_A_STEP
    return np.asarray(coefficients.swapaxes(0, 1)[table.tied.cumsum() * table.tied])
