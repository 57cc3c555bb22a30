"""Linear relations that hold within rounding: screening for them, and their simplest coefficients."""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.formulas.precision import SIX_DIGITS
from pgmpy_npbn.tables import FloatArray

# Rounding must hide next to nothing, so the two sides of a relation agree to an R² of 0.999.
MOST_UNEXPLAINED = 1e-3
SPARE_ROWS = 8  # beyond twice the number of coefficients

_LEAST_TERM = 4  # the smallest term's sd, in those of the rounding
_FITTED_ROWS = 1024
_COST_OF_SIMPLICITY = 3  # how many times the least squares' residuals simpler coefficients may leave
_STANDARD_ERRORS = 5  # within which a coefficient may move to a shorter number


class Fit(NamedTuple):
    """``target = slopes @ terms + intercept``: to the last bit if ``is_equal``, or else within the rounding.

    That is the target's own rounding if it ``is_exact``, and otherwise the terms' too.
    """

    slopes: FloatArray
    intercept: float
    is_exact: bool
    is_equal: bool


def fit_line(target: FloatArray, terms: FloatArray, errors: FloatArray, has_intercept: bool = True) -> Fit | None:
    """The simplest coefficients that fit every row within the ``errors`` of the terms, and last of the target."""
    if len(target) < 2 * len(terms) + SPARE_ROWS or not np.isfinite(target.sum() + terms.sum() + errors.sum()):
        return None
    some = np.s_[:: len(target) // _FITTED_ROWS + 1]
    y, x, sds = target[some], terms[:, some], terms[:, some].std(axis=1)
    if not (sds.all() and y.std()):
        return None
    rough = np.linalg.lstsq((x.T - x.mean(axis=1)) / sds, y - y.mean())[0] / sds
    weights = 1 / (errors[-1, some] + np.abs(rough) @ errors[:-1, some] + 1e-10 * y.std())

    def candidates() -> Iterator[FloatArray]:
        for digits in (1, 2):
            yield np.array([*(float(f"{slope:.{digits}e}") for slope in rough), 0.0])
        for design in (x, np.vstack([x, np.ones(len(y))]))[: 1 + has_intercept]:
            yield np.pad(_simplest(design * weights, y * weights), (0, len(x) + 1 - len(design)))

    limit = _COST_OF_SIMPLICITY * np.std(y - rough @ x) + 1e-10 * y.std()
    close = (own for own in candidates() if np.sqrt(np.mean((y - own[:-1] @ x - own[-1]) ** 2)) <= limit)
    fits = (_checked(own[:-1], float(own[-1]), target, terms, errors, sds) for own in close)
    return next(filter(None, fits), None)


def null_vectors(values: FloatArray, errors: FloatArray) -> Iterator[list[int]]:
    """Of ``[column, row]``, the columns of each relation. In turn, each is regressed on the earlier free ones."""
    sds, n_rows = values.std(axis=1), values.shape[1]
    (used,) = np.nonzero(sds > 1e-12 * np.abs(values).max(axis=1))
    scores = (values - values.mean(axis=1, keepdims=True))[used] / sds[used, None]
    correlation, noise = scores @ scores.T / n_rows, rounding_shares(values[used].T, errors[used].T)
    whitening, free = np.zeros(correlation.shape), list[int]()  # the inverse Cholesky factor of the free columns
    for at in range(len(used)):
        if (count := len(free)) > n_rows - SPARE_ROWS:
            return
        inverse = whitening[:count, :count]
        loadings = inverse @ correlation[free, at]
        left, slopes = 1 - loadings @ loadings, loadings @ inverse
        if left > min(noise[at] + slopes**2 @ noise[free], 4 * MOST_UNEXPLAINED * max(1, slopes @ slopes)):
            whitening[count, : count + 1] = np.append(-slopes, 1) / np.sqrt(left)
            free.append(at)
        else:  # a part is needed if leaving it out would add more than rounding does
            losses = slopes**2 / (inverse**2).sum(axis=0)
            yield used[[*np.array(free)[losses > max(left, 1e-12) * max(1, 30 / (n_rows - count))], at]].tolist()


def rounding_shares(values: FloatArray, errors: FloatArray) -> FloatArray:
    """Per column of ``[row, column]``, a generous figure for the share of its variance that rounding can make."""
    is_known = np.isfinite(values + errors)
    values, errors, count = np.where(is_known, values, 0), np.where(is_known, errors, 0), is_known.sum(axis=0).clip(1)
    squares = ((values - values.sum(axis=0) / count) ** 2 * is_known).sum(axis=0)
    return np.asarray(1.5 * (errors**2).sum(axis=0) / np.maximum(squares, np.finfo(np.float64).tiny) + 1e-11)


def squared_correlations(x: FloatArray, y: FloatArray, center: bool = True) -> FloatArray:
    """``[column of x, column of y]``, each pair over the rows that it has."""
    has_x, has_y = np.isfinite(x), np.isfinite(y)
    x, y = np.where(has_x, x, 0), np.where(has_y, y, 0)
    if center:
        x, y = (
            x - has_x * x.sum(axis=0) / has_x.sum(axis=0).clip(1),
            y - has_y * y.sum(axis=0) / has_y.sum(axis=0).clip(1),
        )
    if has_x.all() and has_y.all():
        return np.asarray((x.T @ y) ** 2 / np.outer((x * x).sum(axis=0), (y * y).sum(axis=0)))
    in_x, in_y = has_x.T.astype(np.float64), has_y.astype(np.float64)
    count, sum_x, sum_y = in_x @ in_y, x.T @ in_y * center, in_x @ y * center
    squares = ((x * x).T @ in_y - sum_x**2 / count) * (in_x @ (y * y) - sum_y**2 / count)
    return np.where(count >= SPARE_ROWS, (x.T @ y - sum_x * sum_y / count) ** 2 / squares, 0)


def _checked(
    slopes: FloatArray, intercept: float, target: FloatArray, terms: FloatArray, errors: FloatArray, sds: FloatArray
) -> Fit | None:
    gaps, sizes = np.abs(target - slopes @ terms - intercept), np.abs(slopes) * sds
    floor = 1e-10 * sizes.max()
    if not slopes.all() or not (gaps <= 1.1 * (errors[-1] + np.abs(slopes) @ errors[:-1]) + floor).all():
        return None
    sizes, typical = np.append(sizes, target.std()), np.sqrt(gaps @ gaps / len(gaps))
    is_exact = bool((gaps <= 1.001 * errors[-1] + SIX_DIGITS * (np.abs(slopes) @ np.abs(terms)) + floor).all())
    # With the terms' rounding to lean on, a free slope and a free intercept would fit any short trend.
    is_plain = intercept == 0 or (np.abs(slopes) == 1).all()
    if typical > min(MOST_UNEXPLAINED**0.5 * sizes.max(), sizes.min() / _LEAST_TERM) or not (is_exact or is_plain):
        return None
    return Fit(slopes, intercept, is_exact, not gaps.any())


def _simplest(design: FloatArray, target: FloatArray) -> FloatArray:
    """Least squares, in which one coefficient after another becomes the shortest number that it could be."""
    norms, found = np.linalg.norm(design[::-1], axis=1), np.zeros(len(design))
    triangle = np.asarray(np.linalg.qr(np.vstack([design[::-1] / norms[:, None], target]).T, mode="r"))
    if np.abs(np.diag(triangle)[:-1]).min() < 1e-13:
        return found
    sd = max(abs(triangle[-1, -1]) / np.sqrt(len(target) - len(design)), 1e-4)
    for at in reversed(range(len(design))):  # back-substitution, which refits the rest to each choice
        scale = triangle[at, at] * norms[at]
        estimate = (triangle[at, -1] - triangle[at, at + 1 : -1] @ (found * norms)[at + 1 :]) / scale
        found[at] = _shortest_near(float(estimate), max(_STANDARD_ERRORS * sd / abs(scale), 1e-13 * abs(estimate)))
    return found[::-1]


def _shortest_near(value: float, room: float) -> float:
    digits = [float(f"{value:.{count}e}") for count in range(14)]
    fraction = float(Fraction(value).limit_denominator(60))
    return next((own for own in (0.0, *digits[:4], fraction, *digits[4:]) if abs(own - value) <= room), value)
