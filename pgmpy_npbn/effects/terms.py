"""Products and waves of the inputs that a regression should be given outright.

Trees learn such shapes slowly, and what both regressions miss is the effect's bias. So a term that clearly helps to
predict either the treatment or the outcome is given to both (double selection: Belloni, Chernozhukov and Hansen, 2014).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.boosting import Feature
from pgmpy_npbn.tables import FloatArray, IntArray

MAX_TERMS = 12

_FALSE_TERMS = 0.1  # expected among pure noise
_WAVES = np.arange(3, 9)  # half periods over a number's knots. The booster's own start has the slower bends.
_MOST_FACTORS = 300  # the products of more take longer than the regressions
_MOST_SDS = 4.0  # further out, a few rows would decide a product


def helpful_terms(features: Sequence[Feature], errors: FloatArray, groups: IntArray) -> list[FloatArray]:
    """The terms that are clearly correlated with one of the rows of weighted ``errors``, strongest first."""
    factors = np.vstack([_factors(feature) for feature in features])[:_MOST_FACTORS]
    waves = np.vstack([_waves(feature) for feature in features])[:_MOST_FACTORS]
    first, second = pairs = np.triu_indices(len(factors), 1)
    strengths = np.zeros(len(first) + len(waves))
    for own in errors:
        sums = np.append(((factors * own) @ factors.T)[pairs], waves @ own)
        variances = np.append((((factors * own) ** 2) @ (factors**2).T)[pairs], waves**2 @ own**2)
        strengths = np.maximum(strengths, np.abs(sums) / np.sqrt(variances + 1e-300))
    least, terms = -ndtri(_FALSE_TERMS / 2 / max(len(strengths), 1)), []
    for at in np.argsort(-strengths)[:MAX_TERMS]:
        term = factors[first[at]] * factors[second[at]] if at < len(first) else waves[at - len(first)]
        by_group = np.array([np.bincount(groups, term * own) for own in errors])  # the rows of one may share their luck
        if (np.abs(by_group.sum(axis=1)) > least * np.linalg.norm(by_group, axis=1)).any():
            terms.append(term)
    return terms


def _factors(feature: Feature) -> FloatArray:
    """``[factor, row]``, centred: a category's indicators, or a number in standard deviations."""
    if feature.grid.is_category:
        return feature.design
    values = np.interp(feature.positions, np.arange(len(feature.grid.knots)), feature.grid.knots)
    return np.asarray(((values - values.mean()) / values.std()).clip(-_MOST_SDS, _MOST_SDS)[None])


def _waves(feature: Feature) -> FloatArray:
    """``[wave, row]``. The knots are quantiles, so the waves are shortest where the rows are dense."""
    n_knots = 0 if feature.grid.is_category else len(feature.grid.knots)
    return np.asarray(np.cos(np.outer(np.pi * _WAVES[n_knots > 2 * _WAVES] / max(n_knots, 1), feature.positions)))
