"""A Kalman filter over many careers at once, for one variable, and its fit by maximum likelihood.

    talent = persistence · last talent + features · coefficients + N(0, change · years)
    level = talent + N(0, form)
    value = level + N(0, noise / size + extra)

A career's first talent is its features' prediction, with a variance of its own. Values should have a spread near 1,
and sizes should be near 1 in an ordinary season.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The persistence, and the logarithms of the variances: change, form, noise, a rookie's talent, a veteran's.
_START = np.array([0.7, -2.7, -3, -2.3, -0.9, -0.4])
# Weak priors, around the start and around no drift. Two or three seasons cannot tell all the parameters apart.
_PRIOR_SD = np.array([0.2, 1, 1, 1.5, 1, 1])
_COEFFICIENT_SD = 0.2
_DEGREES_OF_FREEDOM = 8  # of the likelihood, so that a freak season does not steer the fit
_STEPS = 3  # more change the error of a projection by under 0.1%
_NUDGE = 1e-4


class Careers(NamedTuple):
    """A row per player and season, the seasons in order."""

    seasons: list[slice]
    previous: NDArray[np.intp]
    """The player's row before, or -1."""
    years: Floats
    """Since that row."""
    is_rookie: NDArray[np.bool_]
    features: Floats
    """A row per feature, so that the long axis is the contiguous one."""


class Observations(NamedTuple):
    values: Floats
    sizes: Floats
    """0 where there is no value."""
    extra: Floats
    """Noise of a known variance."""


class Levels(NamedTuple):
    """Per row, the player's level as it was known before that season."""

    mean: Floats
    variance: Floats
    noise: float
    """The variance of a value of size 1 around the level."""
    talent: Floats
    """The mean of his talent once the season is known."""


def fit_levels(careers: Careers, observed: Observations, scored: NDArray[np.bool_]) -> Levels:
    """Fit to the ``scored`` rows by Fisher scoring, and filter all."""
    values, sizes, extra = map(np.ascontiguousarray, observed)
    rows, features = np.flatnonzero(scored), careers.features
    parameters, coefficients = _START, np.zeros(len(features))
    precision = np.append(_PRIOR_SD, np.full(len(features), _COEFFICIENT_SD)) ** -2
    nudges, own = _NUDGE * np.eye(len(_START) + 1, len(_START), -1), slice(len(_START))
    for _ in range(_STEPS):
        tried = (parameters + nudges).T[..., None]
        scatter = np.exp(tried[3]) / sizes.clip(1e-12) + extra
        variance, gain = _variances(careers, tried, scatter)
        mean = _means(careers, tried[0], gain, coefficients @ features, values).take(rows, axis=1)
        # The means are linear in the coefficients, so the filtered features are their slopes.
        slopes = _means(careers, tried[0, 0], gain[:1], features, np.zeros_like(values)).take(rows, axis=1)
        total = (variance + scatter).take(rows, axis=1)
        error = (values[rows] - mean[0]) / np.sqrt(total[0])
        weight = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + error**2)

        of_mean, of_variance = np.vstack([(mean[1:] - mean[0]) / _NUDGE, slopes]), (total[1:] / total[0] - 1) / _NUDGE
        of_mean *= np.sqrt(weight / total[0])
        gradient = of_mean @ (error * np.sqrt(weight)) - precision * np.append(parameters - _START, coefficients)
        information = of_mean @ of_mean.T + np.diag(precision)
        gradient[own] += of_variance @ (weight * error**2 - 1) / 2
        information[own, own] += of_variance @ of_variance.T / 2
        step = np.linalg.solve(information, gradient)
        parameters, coefficients = parameters + step[own].clip(-1, 1), coefficients + step[own.stop :]

    noise = np.exp(parameters[3])
    variance, gain = _variances(careers, parameters[:, None, None], noise / sizes.clip(1e-12)[None] + extra)
    [mean] = _means(careers, parameters[:1], gain, coefficients @ features, values)
    return Levels(mean, variance[0], noise, mean + gain[0] * (values - mean))


def _variances(careers: Careers, parameters: Floats, scatter: Floats) -> tuple[Floats, Floats]:
    """The level's variance before each row, and the row's gain, for several sets of parameters side by side.

    ``scatter`` is the variance of each value around the level.
    """
    persistence, (change, form, _, rookie, veteran) = parameters[0], np.exp(parameters[1:])
    before = np.where(careers.previous >= 0, change * careers.years, np.where(careers.is_rookie, rookie, veteran))
    around_talent, after = scatter + form, np.zeros((len(before), before.shape[1] + 1))
    for rows in careers.seasons:
        before[:, rows] += persistence**2 * after.take(careers.previous[rows], axis=1)
        after[:, rows] = 1 / (1 / before[:, rows] + 1 / around_talent[:, rows])
    return before + form, after[:, :-1] / around_talent


def _means(careers: Careers, persistence: Floats, gain: Floats, drift: Floats, values: Floats) -> Floats:
    """The talent's mean before each row. Several gains, or several drifts, are filtered side by side."""
    before = np.broadcast_arrays(drift, gain)[0].copy()
    kept, learned = persistence * (1 - gain), persistence * gain * values
    after = np.zeros((len(before), len(values) + 1))  # the last column stands before every career
    for rows in careers.seasons:
        before[:, rows] += after.take(careers.previous[rows], axis=1)
        after[:, rows] = kept[:, rows] * before[:, rows] + learned[:, rows]
    return before
