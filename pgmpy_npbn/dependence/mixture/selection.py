"""Choosing the number of components by cross-validation."""

from typing import NamedTuple

import numpy as np

from pgmpy_npbn.dependence.mixture.em import Fits
from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.samples import mean_and_error
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.tables import FloatArray, IntArray

_MIN_ROWS = 30  # fewer leave a fold too few to judge by
_FOLDS = 5
_ENOUGH_HELD_OUT = 4000  # rows, which measure a gain of about `_MIN_GAIN`. A long table needs only some of its folds.
_SHORT_TABLE = 1000  # rows. On more, four components cost too little to fail where two would succeed.
_MIN_GAIN = 0.01  # in log-likelihood per row. A smaller gain is not worth slower answers, however certain it is.
# An outlier that only more components can explain should not count against them by swelling the standard error.
_MAX_GAIN_OF_A_ROW = 10.0
# Leaving one Gaussian costs the graph's exact independences, so it takes more evidence than doubling does.
_STANDARD_ERRORS_TO_LEAVE_ONE, _STANDARD_ERRORS_TO_DOUBLE = 2.0, 1.0
_STANDARD_ERRORS_TO_GIVE_UP = 1.65  # the remaining folds would then save a candidate one time in twenty
_SHARE_SHOWN_BY_FOUR = 0.5  # of the gain of sixteen components, on the low side


class Choice(NamedTuple):
    """A number of components, and its held-out gain in log-likelihood per row over one Gaussian."""

    n_components: int
    gain: float = np.nan
    standard_error: float = np.nan


def choose_n_components(
    families: Families,
    scores: FloatArray,
    weights: FloatArray,
    groups: IntArray | None,
    sample_size_bonus: float,
    to_beat: float | None,
    rng: np.random.Generator,
) -> Choice | None:
    """Choose 2, 4, 8 or 16 components, or None if they do not clearly beat one Gaussian and the gain ``to_beat``.

    If that is None, there is always a choice. ``sample_size_bonus`` is added to one Gaussian's log-likelihood per row.
    """
    distinct, copy_of = np.unique(scores @ rng.standard_normal(scores.shape[1]), return_inverse=True)
    # Copies of a row stay together, or remembering rows would pass for predicting them.
    units = copy_of if groups is None else np.unique(groups, return_inverse=True)[1]
    if min(len(distinct), weights.sum()) < _MIN_ROWS or not units.any():
        return Choice(2) if to_beat is None else None
    folds = _CrossValidation(families, scores, weights, units, sample_size_bonus, rng)

    # Four are the fewest that show a U or both tails.
    if folds.beats(4, 1, _STANDARD_ERRORS_TO_LEAVE_ONE, _SHARE_SHOWN_BY_FOUR * (to_beat or 0)):
        chosen = 4
        while chosen < 16 and folds.beats(2 * chosen, chosen, _STANDARD_ERRORS_TO_DOUBLE):
            chosen *= 2
    elif to_beat is None or (len(scores) < _SHORT_TABLE and folds.beats(2, 1, _STANDARD_ERRORS_TO_LEAVE_ONE, to_beat)):
        chosen = 2
    else:
        return None
    choice = Choice(chosen, *folds.gain(chosen, 1, len(folds.tests)))
    return choice if to_beat is None or choice.gain > to_beat else None


class _CrossValidation:
    """Held-out log-likelihoods. Each fold is fitted when it is first needed, and rows of a unit share their fold."""

    def __init__(
        self,
        families: Families,
        scores: FloatArray,
        weights: FloatArray,
        units: IntArray,
        sample_size_bonus: float,
        rng: np.random.Generator,
    ) -> None:
        self._families, self._scores, self._weights, self._units = families, scores, weights, units
        self._sample_size_bonus, self._rng = sample_size_bonus, rng
        fold = rng.permutation(units.max() + 1)[units] % _FOLDS
        n_folds = min(fold.max() + 1, -(-_FOLDS * _ENOUGH_HELD_OUT // len(scores)))
        self.tests = [np.flatnonzero(fold == k) for k in range(n_folds)]
        self._found: dict[tuple[int, int], FloatArray] = {}

    def beats(self, more: int, fewer: int, standard_errors: float, min_gain: float = 0.0) -> bool:
        """Whether ``more`` components gain enough, and beyond chance. Stops at the fold that makes it hopeless."""
        for n_folds in range(1, len(self.tests) + 1):
            gain, error = self.gain(more, fewer, n_folds)
            done = n_folds / len(self.tests)
            needed = max(_MIN_GAIN, min_gain, standard_errors * error * np.sqrt(done))
            if gain + _STANDARD_ERRORS_TO_GIVE_UP * error * np.sqrt(1 - done) <= needed:
                return False
        return True

    def gain(self, more: int, fewer: int, n_folds: int) -> tuple[float, float]:
        """The mean gain per row of ``more`` components in the first folds, and its standard error."""
        rows = np.concatenate(self.tests[:n_folds])
        gains = np.concatenate([self._held_out(more, fold) - self._held_out(fewer, fold) for fold in range(n_folds)])
        gain, error = mean_and_error(np.minimum(gains, _MAX_GAIN_OF_A_ROW), self._weights[rows], self._units[rows])
        return float(gain), float(error)

    def _held_out(self, n_components: int, fold: int) -> FloatArray:
        if (n_components, fold) not in self._found:
            test = self.tests[fold]
            training = np.delete(self._scores, test, axis=0), np.delete(self._weights, test)
            gaussians = Fits.of(self._families, *training, n_components, self._rng).average(*training)
            if n_components == 1:  # a mixture is given exact margins, and so must its rival be
                gaussians = Gaussians.gaussian(standardized(gaussians.covariances[0]))
            log_densities = gaussians.copula_log_density(Bounds.of_scores(self._scores[test]))
            self._found[n_components, fold] = log_densities + self._sample_size_bonus * (n_components == 1)
        return self._found[n_components, fold]
