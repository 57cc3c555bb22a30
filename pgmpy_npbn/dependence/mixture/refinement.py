"""Stochastic EM: refit a mixture while its ties and missing values are drawn again under it."""

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.dependence.mixture.em import Fits
from pgmpy_npbn.dependence.mixture.rows import scores_among
from pgmpy_npbn.gaussians import Bounds, Gaussians
from pgmpy_npbn.tables import FloatArray

Moves = dict[int, tuple[FloatArray, FloatArray]]

_SWEEPS, _STEPS_PER_ROUND = 2, 4  # few of each, since a round goes on from where the last one stopped
_LEAST_ROUNDS, _ROUNDS_IF_ALL_IS_HIDDEN = 4, 50
_MOST_REDRAWN_IN_A_ROW = 12  # the cost grows with the cube
_MAX_DRAWS = 1_500_000  # a few seconds
# A small table is completed several times over, so that the luck of one draw is not fitted.
_LEAST_COMPLETED_ROWS = 2000


def refine(
    fits: Fits, bounds: Bounds, scores: FloatArray, weights: FloatArray, incomplete: list[int], rng: np.random.Generator
) -> tuple[Gaussians, Moves]:
    """Alternate EM with mapping the rows through the mixture's own margins, and drawing their intervals under it.

    The observed values of the `incomplete` columns may be no fair sample, so they are ranked among the drawn ones.
    """
    dependence = fits.average(scores, weights)
    if not bounds.all_exact:
        copies = -(-_LEAST_COMPLETED_ROWS // len(scores))
        rows = np.tile(np.arange(len(scores)), copies)
        bounds, scores, weights = bounds.take(rows), scores[rows], weights[rows] / copies
    given = np.array(bounds)
    ends, missing = given.copy(), bounds.missing
    # Gibbs sweeps let a drawn value and its row's component hold each other in place. Drawing both afresh frees them.
    redrawn = missing.any(axis=1) & (missing.sum(axis=1) <= _MOST_REDRAWN_IN_A_ROW)
    for _ in range(_count_rounds(bounds, incomplete)):
        latent = dependence.to_latent(Bounds(*ends))
        scores = dependence.complete(latent, rng, start=np.clip(scores, *latent), n_sweeps=_SWEEPS)
        scores[redrawn] = dependence.complete(Bounds.of_scores(np.where(missing, np.nan, scores)[redrawn]), rng)
        fits = fits.improved(fits.families.products(scores), weights, _STEPS_PER_ROUND)
        dependence = fits.average(scores, weights)
        for column in incomplete:
            ends[..., column] = scores_among(np.array(latent.take(np.s_[:, column])), scores[:, column], weights)
    return dependence, {column: _pair_up(given[..., column], ends[..., column]) for column in incomplete}


def _pair_up(old: FloatArray, new: FloatArray) -> tuple[FloatArray, FloatArray]:
    finite = np.isfinite(old)
    increasing, first = np.unique(old[finite], return_index=True)
    return increasing, new[finite][first]


def _count_rounds(bounds: Bounds, incomplete: list[int]) -> int:
    """The more the intervals hide, the more slowly EM moves."""
    # A cell's probability is 0 for a value, a half for a coin toss and 1 for a missing value.
    hidden = max(np.mean(ndtr(bounds.high) - ndtr(bounds.low)), bounds.missing[:, incomplete].mean(0).max(initial=0))
    affordable = _MAX_DRAWS / (1 + int((~bounds.exact).sum()))
    return _LEAST_ROUNDS + round(min(float(hidden) * _ROUNDS_IF_ALL_IS_HIDDEN, affordable))
