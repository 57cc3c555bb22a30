"""A quick stand-in for a network that answers by sampling, whose Shapley values need no queries.

A coalition's prediction is a regression on simulated rows, with a line and a curve for each of its variables.
"""

import numpy as np

from pgmpy_npbn.tables import BoolArray, FloatArray

_CURVE_POINTS = 16
_MOST_ORDERS, _LEAST_ORDERS, _MOST_OPERATIONS = 256, 16, 3e8
_RIDGE = 1e-3  # a curve may be all but a line


class Surrogate:
    """Regressions of the centred ``target`` on the ``simulated[row, variable]`` values, which predict for ``rows``."""

    def __init__(self, simulated: FloatArray, target: FloatArray, is_nominal: list[bool], rows: FloatArray) -> None:
        both = np.vstack([simulated, rows])
        terms = np.vstack([_terms(*own, target) for own in zip(both.T, is_nominal, strict=True)])
        fitted = terms[:, : len(target)]
        spreads = np.where(np.ptp(fitted, axis=1) > 0, fitted.std(axis=1), np.inf)
        terms = (terms - fitted.mean(axis=1)[:, None]) / spreads[:, None]
        fitted, self._asked = np.hsplit(terms, [len(target)])
        self._covariance = fitted @ fitted.T / len(target) + _RIDGE * np.eye(len(terms))
        self._with_target = fitted @ target / len(target)

    def worths(self, coalitions: BoolArray) -> FloatArray:
        """``[row, coalition]``: the prediction from the coalition's variables alone."""
        slopes = np.zeros((len(coalitions), len(self._covariance)))
        for own, used in zip(slopes, coalitions.repeat(2, axis=1), strict=True):
            own[used] = np.linalg.solve(self._covariance[np.ix_(used, used)], self._with_target[used])
        return np.asarray((slopes @ self._asked).T)

    def shares(self) -> FloatArray:
        """``[row, variable]``. One Cholesky factor gives what each variable adds to those before it, in one order."""
        n = len(self._covariance) // 2
        n_pairs = int(np.clip(_MOST_OPERATIONS / (2 * n) ** 3, _LEAST_ORDERS, _MOST_ORDERS)) // 2
        rng, to_shares = np.random.default_rng(0), np.zeros((2 * n, 2 * n))
        for turn in range(n_pairs):
            if turn % n == 0:
                variables = rng.permutation(n)
            forward = np.roll(variables, turn)  # to come first matters most, so the variables take turns at it
            for order in np.arange(2 * n).reshape(n, 2)[[forward, forward[::-1]], :].reshape(2, -1):
                whitening = np.linalg.inv(np.linalg.cholesky(self._covariance[np.ix_(order, order)]))
                to_shares[np.ix_(order, order)] += (whitening @ self._with_target[order])[:, None] * whitening
        return np.asarray((to_shares @ self._asked).reshape(n, 2, -1).sum(axis=1).T / (2 * n_pairs))


def _terms(values: FloatArray, is_nominal: bool, target: FloatArray) -> FloatArray:
    """The values, and the target's mean along them. The first of them go with the ``target``."""
    applies = np.isfinite(values)
    values = np.where(applies, values, np.median(values[applies]))  # a formula's column may apply to some rows only
    own = values[: len(target)]
    points = np.unique(own)
    if len(points) > _CURVE_POINTS and not is_nominal:
        points = np.unique(np.quantile(own, np.linspace(0, 1, _CURVE_POINTS + 1)[1:], method="inverted_cdf"))
    counts = np.bincount(bins := points.searchsorted(own))
    curve = np.interp(values, np.bincount(bins, own) / counts, np.bincount(bins, target) / counts)
    return np.array([curve if is_nominal else values, curve])
