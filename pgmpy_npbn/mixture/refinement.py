"""From a fit to rows that one Gaussian completed, to a fit to the bounds themselves."""

import numpy as np
from scipy.special import ndtr

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.dependence import Bounds, Dependence
from pgmpy_npbn.mixture.em import Fits

_SWEEPS = 2
_STEPS_PER_ROUND = 4
_LEAST_ROUNDS, _ROUNDS_IF_ALL_IS_HIDDEN = 4, 50
_MAX_DRAWS = 1_500_000
# A small table is completed several times over, so that the luck of one draw is not fitted.
_LEAST_COMPLETED_ROWS = 2000


def refine(fits: Fits, bounds: Bounds, scores: FloatArray, weights: FloatArray, rng: np.random.Generator) -> Dependence:
    """Alternate EM with mapping the rows through the mixture's own margins, and drawing their intervals under it."""
    dependence = fits.average(scores, weights)
    if not bounds.all_exact:
        copies = -(-_LEAST_COMPLETED_ROWS // len(scores))
        rows = np.tile(np.arange(len(scores)), copies)
        bounds, scores, weights = bounds.take(rows), scores[rows], weights[rows] / copies
    for _ in range(_count_rounds(bounds)):
        latent = dependence.to_latent(bounds)
        scores = dependence.complete(latent, rng, start=np.clip(scores, latent.low, latent.high), n_sweeps=_SWEEPS)
        fits = fits.improved(fits.families.products(scores), weights, _STEPS_PER_ROUND)
        dependence = fits.average(scores, weights)
    return dependence


def _count_rounds(bounds: Bounds) -> int:
    """The more the intervals hide, the more slowly EM moves."""
    affordable = _MAX_DRAWS / max(np.count_nonzero(~bounds.exact), 1)
    return _LEAST_ROUNDS + round(min(hidden_share(bounds) * _ROUNDS_IF_ALL_IS_HIDDEN, affordable))


def hidden_share(bounds: Bounds) -> float:
    """The mean probability of a cell's interval: 0 for a value, a half for a coin toss, 1 for a missing value."""
    return float(np.mean(ndtr(bounds.high) - ndtr(bounds.low)))
