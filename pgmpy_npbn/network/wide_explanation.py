"""Shapley values for many variables where each answer is a sample, so that asking for every coalition takes minutes.

A coalition's prediction is instead a regression on simulated rows, with a line and a curve for each of its variables.
One Cholesky factor then gives what each variable adds to those before it, in one order of the variables.
"""

import numpy as np

from pgmpy_npbn.tables import FloatArray

_CURVE_POINTS = 16
_MOST_ORDERS, _LEAST_ORDERS, _MOST_OPERATIONS = 256, 16, 3e8
_RIDGE = 1e-3  # a curve may be all but a line


def regression_shares(
    simulated: FloatArray, target: FloatArray, is_nominal: list[bool], rows: FloatArray, gaps: FloatArray
) -> FloatArray:
    """``[row, variable]``. What the regression misses of the true ``gaps`` is shared out in proportion."""
    n, both = len(is_nominal), np.vstack([simulated, rows])
    terms = np.vstack([_terms(*own, target) for own in zip(both.T, is_nominal, strict=True)])
    fitted = terms[:, : len(target)]
    spreads = np.where(np.ptp(fitted, axis=1) > 0, fitted.std(axis=1), np.inf)
    terms = (terms - fitted.mean(axis=1)[:, None]) / spreads[:, None]
    fitted, asked = np.hsplit(terms, [len(target)])
    covariance, with_target = fitted @ fitted.T / len(target) + _RIDGE * np.eye(2 * n), fitted @ target / len(target)

    n_orders = int(np.clip(_MOST_OPERATIONS / (2 * n) ** 3, _LEAST_ORDERS, _MOST_ORDERS))
    rng, to_shares = np.random.default_rng(0), np.zeros((2 * n, 2 * n))
    for turn in range(n_orders // 2):
        if turn % n == 0:
            variables = rng.permutation(n)
        forward = np.roll(variables, turn)  # to come first matters most, so the variables take turns at it
        for order in np.arange(2 * n).reshape(n, 2)[[forward, forward[::-1]], :].reshape(2, -1):
            whitening = np.linalg.inv(np.linalg.cholesky(covariance[np.ix_(order, order)]))
            to_shares[np.ix_(order, order)] += (whitening @ with_target[order])[:, None] * whitening
    shares = (to_shares @ asked).reshape(n, 2, -1).sum(axis=1) / (n_orders // 2 * 2)
    sizes = np.abs(shares) + 1e-300
    return np.asarray(shares + (gaps - shares.sum(axis=0)) * sizes / sizes.sum(axis=0)).T


def _terms(values: FloatArray, is_nominal: bool, target: FloatArray) -> FloatArray:
    """The values, and the target's mean along them. The first of them go with the ``target``."""
    own = values[: len(target)]
    points = np.unique(own)
    if len(points) > _CURVE_POINTS and not is_nominal:
        points = np.unique(np.quantile(own, np.linspace(0, 1, _CURVE_POINTS + 1)[1:], method="inverted_cdf"))
    counts = np.bincount(bins := points.searchsorted(own))
    curve = np.interp(values, np.bincount(bins, own) / counts, np.bincount(bins, target) / counts)
    return np.array([curve if is_nominal else values, curve])
