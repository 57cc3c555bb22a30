"""Doubly robust estimates with their standard errors (Chernozhukov and others, 2018)."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting import Feature
from pgmpy_npbn.effects.regressions import CrossFitter
from pgmpy_npbn.effects.study import Study
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, effective_size

# A row lacks counterparts if its chance of an arm is under this share of the usual chance: 2.5% where arms are equal.
# The few such rows in that arm would each count for 20 others, and the interval could not be trusted.
_LEAST_CHANCE_RATIO = 0.05
_LEAST_ROWS_LEFT = 10
_LEAST_FREE_VARIANCE = 1e-3  # of a numeric treatment. With less, what is left is the regression's own error.


class Contrast(NamedTuple):
    """One effect, among the ``covered`` of the rows that were ``asked`` about."""

    estimate: float
    standard_error: float
    freedom: float
    robustness: float
    asked: BoolArray
    covered: BoolArray


class NoOverlapError(ValueError):
    """What is held fixed decides the treatment."""


def compare_arms(
    study: Study, regressions: CrossFitter, arms: IntArray, control: int, among_treated: bool
) -> list[Contrast]:
    """Each other arm against the ``control``, by augmented inverse probability weighting."""
    n_arms = arms.max() + 1
    indicators = np.eye(n_arms)[int(n_arms == 2) :, arms]  # of two arms, one tells all
    regressions = regressions.with_terms_for(Feature.of(arms.astype(np.float64), n_arms), indicators, study.outcome)
    chances = np.array([regressions.means(own) for own in indicators])
    chances = np.vstack([1 - chances, chances]) if n_arms == 2 else chances / chances.sum(axis=0)
    means = regressions.means_by_arm(study.outcome, arms)
    pairs = [[control, arm] for arm in range(n_arms) if arm != control]
    return [_compare(study, arms == np.c_[pair], chances[pair], means[pair], among_treated) for pair in pairs]


def slope(study: Study, regressions: CrossFitter) -> Contrast:
    """The effect of one unit more, by partialling out. Rows count by how freely their treatment varies."""
    treatment, outcome = study.treatment, study.outcome
    regressions = regressions.with_terms_for(Feature.of(treatment), treatment[None], outcome)
    free = treatment - regressions.means(treatment)
    if np.mean(free**2) < _LEAST_FREE_VARIANCE * treatment.var():
        raise NoOverlapError
    variances = regressions.means(free**2)
    covered = variances >= _LEAST_CHANCE_RATIO * np.average(variances, weights=study.weights)
    weights = study.weights * covered / (study.weights @ covered)
    free -= weights @ free
    loadings, estimate = weights * free / (weights @ free**2), 0.0
    for _ in range(2):  # the second pass leaves only the product of the two regressions' errors as a bias
        rest = outcome - estimate * treatment
        rest -= regressions.means(rest)
        step = float(loadings @ rest)
        estimate += step
    errors = rest - weights @ rest - step * free
    influence, n_units = _influence(loadings, errors, loadings * free + weights, study.groups)
    robustness = _robustness(estimate, float(weights @ errors**2), 1 / float(weights @ free**2))
    asked = np.ones(len(free), bool)
    return Contrast(estimate, float(np.linalg.norm(influence)), max(n_units - 1, 1), robustness, asked, covered)


def _compare(study: Study, members: BoolArray, chances: FloatArray, means: FloatArray, among_treated: bool) -> Contrast:
    """The arrays are ``[arm, row]``, with the control first. A row's loading is its share in its arm's mean."""
    asked = members[1] if among_treated else np.ones(len(study.rows), bool)
    usable = _with_counterparts(chances[:1] if among_treated else chances, study.weights * asked)
    if ((members & usable).sum(axis=1) < np.minimum(_LEAST_ROWS_LEFT, members.sum(axis=1) / 2)).any():
        raise NoOverlapError
    weights = study.weights * usable
    shares = weights * asked / (weights @ asked)
    ratios = (members & usable) * (chances[1] if among_treated else 1) / np.maximum(chances, 1e-12)
    # No row counts for more than 1 / √n of its arm, or one misjudged chance would decide the answer (Ionides, 2008).
    sizes = np.minimum((members & usable).sum(axis=1), (asked & usable).sum())
    loadings = weights * np.minimum(ratios, (ratios.sum(axis=1) / np.sqrt(sizes))[:, None])
    loadings /= loadings.sum(axis=1, keepdims=True)

    # The mean predicted gain, and each arm's mean error, weighted to resemble the rows asked about.
    parts = [
        (shares, means[1] - means[0]),
        (loadings[0], means[0] - study.outcome),
        (loadings[1], study.outcome - means[1]),
    ]
    estimate = float(sum(own @ values for own, values in parts))
    errors = np.array([values - own @ values for own, values in parts])
    found = [_influence(own, error, own, study.groups) for (own, _), error in zip(parts, errors, strict=True)]
    influences, n_units = map(np.array, zip(*found, strict=True))
    variances = (influences**2).sum(axis=1) + 1e-100
    freedom = min(variances.sum() ** 2 / (variances**2 @ (1 / np.maximum(n_units - 1, 1))), study.groups.max())
    compared = members * weights / (members * weights).sum()
    robustness = _robustness(
        estimate,
        (compared * errors[1:] ** 2).sum(),
        (loadings**2 / study.weights).sum() * (weights @ members.any(axis=0)),
    )
    return Contrast(estimate, float(np.linalg.norm(influences.sum(axis=0))), freedom, robustness, asked, asked & usable)


def _with_counterparts(chances: FloatArray, weights: FloatArray) -> BoolArray:
    """The rows whose chance of each arm is not far below the mean chance among such rows."""
    usable = np.ones(len(weights), bool)
    while (total := weights @ usable) > 0:
        usual = chances @ (weights * usable) / total
        narrower = usable & (chances >= _LEAST_CHANCE_RATIO * usual[:, None]).all(axis=0)
        if (narrower == usable).all():
            break
        usable = narrower
    return usable


def _influence(
    loadings: FloatArray, errors: FloatArray, leverages: FloatArray, groups: IntArray
) -> tuple[FloatArray, float]:
    """Each group's part in the error of ``loadings @ errors``, and the number of equal groups that would be as steady.

    A group draws the fit toward itself by its leverage, which is undone (Bell and McCaffrey, 2002).
    """
    own, sizes = np.bincount(groups, leverages), np.bincount(groups, loadings**2).astype(float)
    return np.bincount(groups, loadings * errors) / np.sqrt(np.maximum(1 - own, 0.1)), effective_size(sizes)


def _robustness(estimate: float, noise: float, weight_variance: float) -> float:
    """Cinelli and Hazlett's robustness value (2020), in the general form of Chernozhukov and others (2022)."""
    f_squared = estimate**2 / max(noise * weight_variance, 1e-100)
    return float(2 / (1 + np.sqrt(1 + 4 / f_squared))) if f_squared else 0.0
