"""The network refitted to many resamples at once."""

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn import correlations
from pgmpy_npbn.data import BoolArray, FloatArray, IntArray
from pgmpy_npbn.inference.gaussian import regress, standard_deviations
from pgmpy_npbn.margins.ranks import RankedValues, interpolate_scores
from pgmpy_npbn.search.resampling import Counts

_MERGED_WITHIN_SDS = 0.7
_LEAST_VARIANCE = 1e-9
_SHRINKAGE = 1e-8
_CELLS_AT_ONCE = 1 << 20


def resampled_correlations(covariances: FloatArray, graphs: BoolArray | None, parents: IntArray) -> FloatArray:
    """Each resample's network matrix: on its own graph, or without ``graphs`` on the one that ``parents`` gives."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    # A column that is constant in a resample depends on nothing there, and one that is collinear must not stop the run.
    scales = np.where(variances > _LEAST_VARIANCE, 1 / standard_deviations(variances), 0)
    sample = covariances * scales[:, :, None] * scales[:, None, :] * (1 - _SHRINKAGE)
    np.einsum("bii->bi", sample)[:] = 1
    if graphs is None:
        parents = np.broadcast_to(parents, (len(sample), *parents.shape))
    else:
        parents = correlations.strongest_parents_first(graphs, sample)
    return correlations.network_correlation(parents, correlations.partial_correlations(sample, parents))


def resampled_ranks(ranked: RankedValues, order: IntArray, counts: Counts) -> RankedValues:
    """The ranks of a column's values in each resample. ``order`` sorts the column's rows."""
    first, last = np.empty((2, len(counts), len(ranked.values)), dtype=np.int64)
    step = _CELLS_AT_ONCE // len(order) + 1
    for start in range(0, len(counts), step):
        batch = slice(start, start + step)
        drawn = counts[batch].take(order[: ranked.last[-1]], axis=1)
        drawn[~drawn.any(axis=1)] = 1  # a resample that missed every observed value keeps the sample's margin
        upto = np.zeros((len(drawn), drawn.shape[1] + 1), dtype=np.int64)
        np.cumsum(drawn, axis=1, out=upto[:, 1:])
        first[batch], last[batch] = upto.take(ranked.first - 1, axis=1) + 1, upto.take(ranked.last, axis=1)
    return RankedValues(ranked.values, first, last)


def resampled_means(margins: list[RankedValues], correlation: FloatArray, settings: FloatArray) -> FloatArray:
    """``means[resample, setting, variable]``. A setting is a row of evidence, with NaN for the free variables."""
    is_free = np.isnan(settings)
    means = np.tile(settings, (len(correlation), 1, 1))
    scores, sds = np.zeros(means.shape), np.ones(means.shape)
    for variable in np.flatnonzero(~is_free.all(axis=0)).tolist():
        margin = margins[variable]
        scores[:, :, variable] = interpolate_scores(settings[:, variable], margin.values, margin.mid_scores())
    for setting, row in enumerate(is_free):
        given, free = np.flatnonzero(~row), np.flatnonzero(row)
        slopes, remaining = regress(correlation, given, free)
        scores[:, setting, free] = np.einsum("bg,bgf->bf", scores[:, setting, given], slopes)
        sds[:, setting, free] = standard_deviations(np.diagonal(remaining, axis1=1, axis2=2))
    for variable, margin in enumerate(margins):
        free = np.flatnonzero(is_free[:, variable])
        if free.size:
            means[:, free, variable] = _margin_means(margin, scores[:, free, variable], sds[:, free, variable])
    return means


def _margin_means(margin: RankedValues, locations: FloatArray, sds: FloatArray) -> FloatArray:
    """The mean value under each normal score: the least value, plus each rise times the chance of passing it.

    Rises that lie close together act as one, with their joint center and variance. That makes this far cheaper than
    the network's own piece-by-piece integral, at an error far below the spread between resamples.
    """
    n, passed = margin.last[:, -1:], margin.last[:, :-1]
    places = ndtri((passed + margin.first[:, 1:]) / (2 * n + 2))
    rises = np.diff(margin.values)
    least = margin.values[0] + (passed == 0) @ rises
    rises = rises * ((passed > 0) & (passed < n))  # a resample may lack the sample's extremes
    # Each setting's own sd decides what is merged, so that its answer does not depend on the other settings.
    widths = _MERGED_WITHIN_SDS * 2 ** np.floor(np.log2(np.median(sds, axis=0)))
    usual_places, moments = places.mean(axis=0), (rises, rises * places, rises * places**2)
    means = np.empty(locations.shape)
    for width in np.unique(widths):
        _, starts = np.unique(np.floor(usual_places / width), return_index=True)
        heights, firsts, seconds = (np.add.reduceat(moment, starts, axis=1) for moment in moments)
        scale = 1 / np.where(heights > 0, heights, 1)
        centers = firsts * scale
        variances = np.maximum(seconds * scale - centers**2, 0)
        for setting in np.flatnonzero(widths == width):
            passing = ndtr((locations[:, setting, None] - centers) / np.sqrt(sds[:, setting, None] ** 2 + variances))
            means[:, setting] = least + np.vecdot(heights, passing)
    return means
