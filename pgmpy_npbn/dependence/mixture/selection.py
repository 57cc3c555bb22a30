"""How many components the rows bear out, by cross-validation."""

import numpy as np

from pgmpy_npbn.dependence.mixture.em import Fits
from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.mixture.refinement import hidden_share, refine
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.tables import FloatArray, IntArray

_LEAST_ROWS = 30
_FOLDS = 5
_ENOUGH_HELD_OUT, _ENOUGH_HELD_OUT_BOUNDS = 4000, 200
# In log-likelihood per row. A smaller gain is not worth slower answers, however certain it is.
_LEAST_GAIN = 0.01
# An outlier that only more components can explain should not count against them by swelling the standard error.
_MOST_GAIN_OF_A_ROW = 10.0
_STANDARD_ERRORS_TO_LEAVE_ONE = 2.0
_STANDARD_ERRORS_TO_DOUBLE = 1.0
_MOSTLY_HIDDEN, _OFTEN_FREE = 0.55, 0.15
# Intervals' probabilities are approximate, and only a mixture is shrunk. Either can pass for a small gain.
_SLACK = 0.08
_MAX_OPERATIONS = 2e8  # for one Gaussian's probability of the rows' intervals


def choose_n_components(
    families: Families, scores: FloatArray, weights: FloatArray, sample_size_bonus: float, rng: np.random.Generator
) -> int:
    """One, unless more fit held-out rows clearly better. Then they are doubled for as long as that pays.

    `sample_size_bonus` is added to one Gaussian's log-likelihood per row.
    """
    # Copies of a row stay together, or remembering rows would pass for predicting them.
    distinct, copy_of = np.unique(scores @ rng.standard_normal(scores.shape[1]), return_inverse=True)
    if min(len(distinct), weights.sum()) < _LEAST_ROWS:
        return 1
    fold = rng.permutation(len(distinct))[copy_of] % _FOLDS
    tests = [fold == k for k in range(min(_FOLDS, -(-_FOLDS * _ENOUGH_HELD_OUT // len(scores))))]
    tested = np.concatenate([np.flatnonzero(test) for test in tests])

    def held_out(n_components: int) -> FloatArray:
        log_densities = []
        for test in tests:
            training = scores[~test], weights[~test]
            dependence = Fits.of(families, *training, n_components, rng).average(*training)
            log_densities.append(dependence.copula_log_density(Bounds(scores[test], scores[test])))
        return np.concatenate(log_densities)

    def beats(more: FloatArray, fewer: FloatArray, standard_errors: float) -> bool:
        return _is_clear(more - fewer, weights[tested], copy_of[tested], standard_errors)

    # Four are the fewest that show a U or both tails. If they fail, a short table may bear only two, and a long one may
    # hold an interaction that takes many.
    one, best = held_out(1) + sample_size_bonus, held_out(4)
    if not beats(best, one, _STANDARD_ERRORS_TO_LEAVE_ONE):
        other = 2 if len(scores) < _ENOUGH_HELD_OUT else 16
        return other if beats(held_out(other), one, _STANDARD_ERRORS_TO_LEAVE_ONE) else 1
    chosen = 4
    for n_components in 8, 16:
        if not beats(more := held_out(n_components), best, _STANDARD_ERRORS_TO_DOUBLE):
            break
        chosen, best = n_components, more
    return chosen


def choose_on_bounds(
    families: Families, bounds: Bounds, scores: FloatArray, weights: FloatArray, rng: np.random.Generator
) -> int:
    """A slower second look, at held-out rows that are not completed. It chooses four components or one.

    Where most scores are hidden, as those of a category with many levels are, completed rows show little of the gain.
    """
    operations = ((~bounds.exact).sum(axis=1, dtype=np.float64) ** 3).sum()
    is_hidden = hidden_share(bounds) > _MOSTLY_HIDDEN and bounds.missing.mean() > _OFTEN_FREE
    if not is_hidden or weights.sum() < 2 * _LEAST_ROWS or operations > _MAX_OPERATIONS:
        return 1
    # Each fold costs two whole fits, and the gains that are sought are large: a few hundred rows show them.
    folds = np.array_split(rng.permutation(len(scores)), 3)[: -(-3 * _ENOUGH_HELD_OUT_BOUNDS // len(scores))]
    tested = np.concatenate(folds)

    def held_out(n_components: int, test: IntArray) -> FloatArray:
        train = np.delete(np.arange(len(scores)), test)
        fits = Fits.of(families, scores[train], weights[train], n_components, rng)
        dependence, _ = refine(fits, bounds.take(train), scores[train], weights[train], [], rng)
        return dependence.copula_log_density(bounds.take(test))

    gains = np.concatenate([held_out(4, test) - held_out(1, test) for test in folds]) - _SLACK
    return 4 if _is_clear(gains, weights[tested], tested, _STANDARD_ERRORS_TO_LEAVE_ONE) else 1


def _is_clear(gains: FloatArray, weights: FloatArray, copy_of: IntArray, standard_errors: float) -> bool:
    """Whether the rows' mean gain in log-likelihood is both worth having and beyond chance."""
    gains, shares = np.minimum(gains, _MOST_GAIN_OF_A_ROW), weights / weights.sum()
    gain = shares @ gains
    error = np.linalg.norm(np.bincount(copy_of, shares * (gains - gain)))
    return bool(gain > max(_LEAST_GAIN, standard_errors * error))
