"""Choosing a variable's parents by what they add to its held-out likelihood.

A search's graph is too sparse to answer from. So a variable is fitted on all that may come before it, and keeps the
search's parents and those whose shuffling clearly costs it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.boosted.families import Family, Learner, Rows
from pgmpy_npbn.dependence.samples import mean_and_error
from pgmpy_npbn.tables import FloatArray, IntArray

_MOST_CANDIDATES = 14  # beside the search's parents. More cost time, and hide the useful ones.
_ROWS_SCREENED = 2_000
# From the first, a candidate gets a trial in a refit. From the second it needs none.
_STANDARD_ERRORS_TO_TRY, _CLEAR_STANDARD_ERRORS = 1.0, 5.0
_LEAST_GAIN = 0.0005  # in log-likelihood per row. Less is a correlation under 0.03, which is not worth an arc.
# A held-out likelihood ratio passes exp(t) by chance about once in exp(t) tries, and each candidate is a try.
_LEAST_TOTAL_GAIN = 2.5


class Choice(NamedTuple):
    """What one variable may have: its parents so far, further candidates, and a limit on both together.

    The ``log_odds_against`` a further arc are those of a graph as sparse as the search's.
    """

    kept: list[int]
    candidates: list[int]
    max_parents: int
    log_odds_against: float = 0.0


class Chosen(NamedTuple):
    """The family, and for each added parent the share of resamples of the rows that would add it again."""

    family: Family
    strengths: dict[int, float]


def choose_parents(
    learner: Learner, rows: Rows, choice: Choice, counted: FloatArray, clusters: IntArray | None, seed: int
) -> Chosen:
    """Only the held-out rows' ``counted`` weights speak for a parent. Rows of one cluster err together."""
    kept, room = choice.kept, choice.max_parents - len(choice.kept)
    candidates = choice.candidates if room > 0 else []
    full = learner.fit(rows, [*kept, *candidates])
    if not candidates:
        return Chosen(learner.fit(rows, kept, full) if kept and full.mechanism.warps else full, {})
    gains, errors = mean_and_error(
        full.shuffle_losses(rows, candidates, np.random.default_rng(seed)), counted, clusters
    )
    evidence = np.where(gains > _LEAST_GAIN, gains / errors, 0)
    ranked = [at for at in np.argsort(-evidence)[:room].tolist() if evidence[at] > _STANDARD_ERRORS_TO_TRY]

    def fit(added: list[int]) -> Family:
        is_fitted = len(added) == len(candidates) and not full.mechanism.warps
        return full if is_fitted else learner.fit(rows, [*kept, *(candidates[at] for at in added)], full)

    # A stand-in for a true parent is costly to shuffle too. So the doubtful ones must also beat a fit without them.
    added = [at for at in ranked if evidence[at] > _CLEAR_STANDARD_ERRORS]
    family = fit(added)
    if len(ranked) > len(added):
        larger = fit(ranked)
        gain, error = mean_and_error(larger.log_likelihoods - family.log_likelihoods, counted, clusters)
        least = _LEAST_TOTAL_GAIN + np.log(len(candidates)) + 2 * choice.log_odds_against
        if gain > max(float(error), _LEAST_GAIN, least / counted.sum()):
            family, added = larger, ranked
    return Chosen(family, {candidates[at]: float(ndtr(evidence[at] - 2 * _STANDARD_ERRORS_TO_TRY)) for at in added})


class Screen:
    """Shortens long lists of candidates by forward selection, on the additive terms of some of the rows."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._terms = rows, np.empty((0, 0))

    def shortlist(self, child: int, kept: Sequence[int], candidates: list[int]) -> list[int]:
        if len(candidates) <= _MOST_CANDIDATES:
            return candidates
        if not self._terms.size:
            self._prepare()
        left, chosen = self._block(child), []
        basis = np.empty((0, left.shape[1]))
        for step in range(-len(kept), _MOST_CANDIDATES):
            if step < 0:
                best = kept[step]
            else:
                noise = (left**2).sum() / left.shape[1]
                explained = np.add.reduceat(((self._terms @ left.T) ** 2).sum(axis=1) - noise, self._starts[:-1])
                best = max((at for at in candidates if at not in chosen), key=explained.__getitem__)
                chosen.append(best)
            new = _orthonormal(self._block(best) - self._block(best) @ basis.T @ basis)
            basis, left = np.vstack([basis, new]), left - left @ new.T @ new
        return sorted(chosen)

    def _prepare(self) -> None:
        sample = np.s_[:: len(self._rows.folds) // _ROWS_SCREENED + 1]
        terms = (feature.design[:, sample] for feature in self._rows.features)
        blocks = [_orthonormal(own - own.mean(axis=1, keepdims=True)) for own in terms]
        blocks = [own if len(own) else np.zeros((1, own.shape[1])) for own in blocks]
        self._terms, self._starts = np.vstack(blocks), np.cumsum([0, *map(len, blocks)])

    def _block(self, variable: int) -> FloatArray:
        return self._terms[self._starts[variable] : self._starts[variable + 1]]


def _orthonormal(terms: FloatArray) -> FloatArray:
    variances, directions = np.linalg.eigh(terms @ terms.T)
    kept = variances > 1e-6
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ terms)
