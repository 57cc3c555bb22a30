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
    values, sizes, extra = observed
    parameters, coefficients = _START, np.zeros(careers.features.shape[1])
    precision = np.append(_PRIOR_SD, np.full(len(coefficients), _COEFFICIENT_SD)) ** -2
    nudges = _NUDGE * np.eye(len(_START) + 1, len(_START), -1)
    for _ in range(_STEPS):
        tried = (parameters + nudges).T
        variance, gain = _variances(careers, tried, observed)
        mean = _means(careers, tried[0], gain, (careers.features @ coefficients)[:, None], values)[scored]
        # The means are linear in the coefficients, so the filtered features are their slopes.
        slopes = _means(careers, tried[0, :1], gain[:, :1], careers.features, np.zeros_like(values))[scored]
        total = variance[scored] + np.exp(tried[3]) / sizes[scored, None] + extra[scored, None]
        error = (values[scored] - mean[:, 0]) / np.sqrt(total[:, 0])
        weight = (_DEGREES_OF_FREEDOM + 1) / (_DEGREES_OF_FREEDOM + error**2)

        of_mean = np.hstack([(mean[:, 1:] - mean[:, :1]) / _NUDGE, slopes]) * np.sqrt(weight / total[:, 0])[:, None]
        of_variance = (total[:, 1:] / total[:, :1] - 1) / _NUDGE
        gradient = (error * np.sqrt(weight)) @ of_mean - precision * np.append(parameters - _START, coefficients)
        information = of_mean.T @ of_mean + np.diag(precision)
        own = slice(len(_START))
        gradient[own] += (weight * error**2 - 1) @ of_variance / 2
        information[own, own] += of_variance.T @ of_variance / 2
        step = np.linalg.solve(information, gradient)
        parameters, coefficients = parameters + step[own].clip(-1, 1), coefficients + step[own.stop :]

    variance, gain = _variances(careers, parameters[:, None], observed)
    mean = _means(careers, parameters[:1], gain, (careers.features @ coefficients)[:, None], values)[:, 0]
    return Levels(mean, variance[:, 0], np.exp(parameters[3]), mean + gain[:, 0] * (values - mean))


def _variances(careers: Careers, parameters: Floats, observed: Observations) -> tuple[Floats, Floats]:
    """The level's variance before each row, and the row's gain. A column for each column of ``parameters``."""
    persistence, (change, form, noise, rookie, veteran) = parameters[0], np.exp(parameters[1:])
    before = careers.years[:, None] * change
    first = careers.previous < 0
    before[first] = np.where(careers.is_rookie[first, None], rookie, veteran)
    gain, after = np.empty_like(before), np.zeros((len(before) + 1, len(change)))
    for rows in careers.seasons:
        before[rows] += persistence**2 * after[careers.previous[rows]]
        size, extra = observed.sizes[rows, None], observed.extra[rows, None]
        gain[rows] = size * before[rows] / (size * (before[rows] + form + extra) + noise)
        after[rows] = (1 - gain[rows]) * before[rows]
    return before + form, gain


def _means(careers: Careers, persistence: Floats, gain: Floats, drift: Floats, values: Floats) -> Floats:
    """The talent's mean before each row. Columns of ``gain`` or of ``drift`` are filtered side by side."""
    width = max(gain.shape[1], drift.shape[1])
    before, after = np.empty((len(gain), width)), np.zeros((len(gain) + 1, width))
    for rows in careers.seasons:
        before[rows] = persistence * after[careers.previous[rows]] + drift[rows]
        after[rows] = before[rows] + gain[rows] * (values[rows, None] - before[rows])
    return before
