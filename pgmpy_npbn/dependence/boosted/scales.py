"""The scale on which a number is regressed, as a warp of its normal score."""

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.dependence.boosted.scores import residuals_at
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import EmpiricalMargin
from pgmpy_npbn.tables import FloatArray, IntArray

RANKS = Warp(np.array([-1.0, 1.0]), np.array([-1.0, 1.0]), 1.0)

_MOST_KNOTS, _KNOT_SPACING = 250, 0.04  # in normal scores
_TAIL_KNOTS = np.array([0.3, 0.7, 1.2, 2.0, 3.0])
_LEAST_POINTS, _LEAST_POINTS_PER_ROW, _NOISE_REACH = 16_000, 8, 5.5


def value_scales(margin: EmpiricalMargin) -> list[Warp]:
    """The variable's own scale, and its logarithm's. A sum or a product of its parents is straight on those."""
    scores, values = margin.steps.mid_scores(), margin.steps.values
    kept = _thinned(scores)
    scales = []
    for latent in [values[kept], np.log(values[kept])] if values[0] > 0 else [values[kept]]:
        latent = (latent - np.interp(0, scores[kept], latent)) / np.ptp(np.interp([-2, 2], scores[kept], latent)) * 4
        if np.isfinite(latent).all() and len(kept) > 2:
            scales.append(_with_tails(scores[kept], latent))
    return scales


def calibrated(margin: EmpiricalMargin, outputs: FloatArray, weights: FloatArray) -> Warp:
    """The scale on which the rows' predicted distributions, averaged, are the variable's own distribution."""
    n_points = max(_LEAST_POINTS // len(outputs), _LEAST_POINTS_PER_ROW)
    shifts = np.arange(len(outputs))[:, None] * (np.sqrt(5) - 1) / 2 % 1
    noise = ((np.arange(n_points) + shifts) / n_points - 0.5) * 2 * _NOISE_REACH
    points = (outputs[:, :1] + np.exp(outputs[:, 1:]) * residuals_at(noise)).ravel()
    masses = np.exp(-(noise**2) / 2)
    order = points.argsort()
    masses = (masses * (weights / masses.sum(axis=1))[:, None]).ravel()[order]
    reached = (masses.cumsum() - masses / 2) / masses.sum()

    steps = margin.steps
    scores = np.unique(ndtri(np.concatenate([steps.start, steps.end])))
    scores = scores[np.isfinite(scores)]
    scores = scores if len(scores) <= _MOST_KNOTS else scores[_thinned(scores)]
    scores = scores if len(scores) > 1 else scores + np.array([0, _KNOT_SPACING])
    warp = _with_tails(scores, np.interp(ndtr(scores), reached, points[order]))
    # A tail is as long as the noise makes it, and no shorter than a trend in the parents would.
    quantiles = np.interp(ndtr(warp.normal), reached, points[order])
    latent = np.where(warp.normal < scores[0], np.minimum(quantiles, warp.latent), np.maximum(quantiles, warp.latent))
    return Warp(warp.normal, latent, warp.outer_slope)


def _thinned(scores: FloatArray) -> IntArray:
    return np.union1d(np.unique(scores // _KNOT_SPACING, return_index=True)[1], len(scores) - 1)


def _with_tails(scores: FloatArray, latent: FloatArray) -> Warp:
    """Each end goes on with the slope that it has inside, where the margin reads its own."""
    latent = latent + 1e-6 * scores  # strictly rising
    inside = np.clip([scores[0] + [0.4, 1.5], scores[-1] - [1.5, 0.4]], scores[0], scores[-1])
    inside[np.diff(inside)[:, 0] < _TAIL_KNOTS[0]] = scores[0], scores[-1]
    low, high = (np.diff(np.interp(inside, scores, latent)) / np.diff(inside))[:, 0]
    normal = np.concatenate([scores[0] - _TAIL_KNOTS[::-1], scores, scores[-1] + _TAIL_KNOTS])
    latent = np.concatenate([latent[0] - low * _TAIL_KNOTS[::-1], latent, latent[-1] + high * _TAIL_KNOTS])
    return Warp(normal, latent, float(max(low, high, 0.5)))
