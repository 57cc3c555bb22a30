"""Products and cosines of the inputs that a regression should be given outright.

Trees learn such shapes slowly, and what both regressions miss is the effect's bias. So a term that clearly helps to
predict either the treatment or the outcome is given to both (double selection: Belloni, Chernozhukov and Hansen, 2014).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.boosting import Feature
from pgmpy_npbn.tables import FloatArray, IntArray

_MOST_CHOSEN = 12  # the trees are left to find weaker terms
_FALSE_TERMS = 0.1  # expected among pure noise
_HALF_PERIODS = np.arange(3, 9)  # over a number's knots. The booster's additive start has the slower bends.
_MOST_FACTORS = 300  # the products of more take longer than the regressions
_MOST_SDS = 4.0  # further out, a few rows would decide a product


def helpful_terms(features: Sequence[Feature], errors: FloatArray, groups: IntArray) -> list[FloatArray]:
    """The terms that are clearly correlated with one of the rows of weighted ``errors``, strongest first.

    A cosine brings the other cosines of its input, last. Each of them may be too weak to show, yet together they bias.
    """
    factors = np.vstack([*map(_linear, features), *map(_nonlinear, features)])[:_MOST_FACTORS]
    by_input = [_cosines(feature) for feature in features]
    cosines, inputs = np.vstack(by_input), np.arange(len(features)).repeat([len(own) for own in by_input])
    first, second = pairs = np.triu_indices(len(factors), 1)
    strengths = np.zeros(len(cosines) + len(first))
    for own in errors:
        sums = np.append(cosines @ own, ((factors * own) @ factors.T)[pairs])
        variances = np.append(cosines**2 @ own**2, (((factors * own) ** 2) @ (factors**2).T)[pairs])
        strengths = np.maximum(strengths, np.abs(sums) / np.sqrt(variances + 1e-300))

    def term(at: int) -> FloatArray:
        pair = at - len(cosines)
        return np.asarray(cosines[at] if pair < 0 else factors[first[pair]] * factors[second[pair]])

    def is_clear(at: int) -> bool:
        by_group = np.array([np.bincount(groups, term(at) * own) for own in errors])  # a group's rows share their luck
        least = -ndtri(_FALSE_TERMS / 2 / len(strengths))
        return bool((np.abs(by_group.sum(axis=1)) > least * np.linalg.norm(by_group, axis=1)).any())

    chosen = list(filter(is_clear, np.argsort(-strengths)[:_MOST_CHOSEN].tolist()))
    others = [own for at in chosen if at < len(cosines) for own in np.flatnonzero(inputs == inputs[at]).tolist()]
    return [term(at) for at in dict.fromkeys([*chosen, *others])]


def _linear(feature: Feature) -> FloatArray:
    """``[factor, row]``, centred: a category's indicators, or a number in standard deviations."""
    if feature.grid.is_category:
        return feature.design
    values = np.interp(feature.positions, np.arange(len(feature.grid.knots)), feature.grid.knots)
    return np.asarray(((values - values.mean()) / values.std()).clip(-_MOST_SDS, _MOST_SDS)[None])


def _nonlinear(feature: Feature) -> FloatArray:
    """``[factor, row]``, centred: a number's distance from its mean, and whether it is above each of its quartiles."""
    positions = feature.positions
    if feature.grid.is_category or len(np.unique(positions)) < 3:
        return np.empty((0, len(positions)))
    cuts = np.unique(np.quantile(positions, [0.25, 0.5, 0.75], method="lower"))
    factors = np.vstack([np.abs(_linear(feature)), positions > cuts[cuts < positions.max(), None]])
    return np.asarray(factors - factors.mean(axis=1, keepdims=True))


def _cosines(feature: Feature) -> FloatArray:
    """``[cosine, row]``. The knots are quantiles, so the waves are shortest where the rows are dense."""
    n_knots = 0 if feature.grid.is_category else len(feature.grid.knots)
    frequencies = np.pi * _HALF_PERIODS[n_knots > 2 * _HALF_PERIODS] / max(n_knots, 1)
    return np.asarray(np.cos(np.outer(frequencies, feature.positions)))
