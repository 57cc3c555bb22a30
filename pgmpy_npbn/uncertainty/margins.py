"""A column's margin in many resamples at once."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.latent.resampling import Counts
from pgmpy_npbn.margins import EmpiricalMargin, Margin
from pgmpy_npbn.tables import FloatArray, IntArray

_CELLS_AT_ONCE = 1 << 20
_MERGED_WITHIN_SDS = 0.7  # see `ResampledOrdered.means`
_ALONG_A_TAIL = np.array([0, 0.5, 1, 2, 3, 4, 6])


class SortedColumn:
    """A column's rows from its least value up, and where each of the margin's values starts and ends among them."""

    def __init__(self, margin: Margin, column: FloatArray, weights: FloatArray | None) -> None:
        self.margin = margin
        counted = ~np.isnan(column) if weights is None else ~np.isnan(column) & (weights > 0)
        rows = np.flatnonzero(counted)
        self._rows = rows[column[rows].argsort()]
        self._weights = None if weights is None else weights[self._rows] / weights[self._rows].mean()
        self.values = margin.steps.values if isinstance(margin, EmpiricalMargin) else np.arange(margin.n_scores + 1.0)
        self._places: list[IntArray] = [
            column[self._rows].searchsorted(self.values, side) for side in ("left", "right")
        ]

    def resampled(self, counts: Counts) -> "ResampledOrdered | ResampledNominal":
        below, upto = np.empty((2, len(counts), len(self.values)))
        step = _CELLS_AT_ONCE // len(self._rows) + 1
        for start in range(0, len(counts), step):
            batch = slice(start, start + step)
            drawn = counts[batch].take(self._rows, axis=1)
            drawn[~drawn.any(axis=1)] = 1  # a resample that missed every observed value keeps the sample's margin
            totals = np.zeros((len(drawn), drawn.shape[1] + 1), dtype=np.int64 if self._weights is None else np.float64)
            np.cumsum(drawn if self._weights is None else drawn * self._weights, axis=1, out=totals[:, 1:])
            below[batch], upto[batch] = (totals.take(places, axis=1) for places in self._places)
        if isinstance(self.margin, EmpiricalMargin):
            return ResampledOrdered(self.margin, below, upto)
        return ResampledNominal(below, upto)


class ResampledNominal:
    """``below`` and ``upto`` count each resample's rows before each level, and up to it."""

    def __init__(self, below: FloatArray, upto: FloatArray) -> None:
        self._thresholds = -_scores(upto - below, upto[:, -1:] - below)[:, :-1]

    def moved(self, bounds: Bounds) -> Bounds:
        """``[row, resample, score]``: bounds ``[row, score]`` of the whole sample, as each resample has them."""
        return Bounds(*(np.where(np.isinf(ends), ends, self._thresholds) for ends in bounds.take(np.s_[:, None])))


class ResampledOrdered:
    """``below`` and ``upto`` count each resample's rows under each of the margin's values, and up to it."""

    def __init__(self, margin: EmpiricalMargin, below: FloatArray, upto: FloatArray) -> None:
        self._margin, self._below, self._upto, self._n = margin, below, upto, upto[:, -1:]

    def moved(self, bounds: Bounds) -> Bounds:
        """``[row, resample, score]``: bounds ``[row, score]`` of the whole sample, as each resample has them."""
        knots, rows_below = self._knots

        def move(scores: FloatArray) -> FloatArray:
            position = np.interp(scores, knots, np.arange(len(knots)))
            left = position.astype(np.int64)
            around = np.array([left, np.minimum(left + 1, len(knots) - 1)])
            shifts = _scores(rows_below[:, around], self._n[:, None]) - knots[around]
            moved = scores + shifts[:, 0] + (position - left) * (shifts[:, 1] - shifts[:, 0])
            return np.asarray(moved.T[:, :, None])

        low = move(bounds.low[:, 0])
        return Bounds(low, low if bounds.all_exact else np.maximum(move(bounds.high[:, 0]), low))

    def means(self, locations: FloatArray, sds: FloatArray) -> FloatArray:
        """The mean value under each normal score ``[case, resample]``.

        That is the least value, plus each rise times the chance of passing it. Rises that lie close together act as
        one, with their joint center and variance. That makes this far cheaper than the network's own piece-by-piece
        integral, at an error far below the spread between resamples.
        """
        least, rises, places = self._rises()
        # Each case's own sd decides what is merged, so that its answer does not depend on the other cases.
        widths = _MERGED_WITHIN_SDS * 2 ** np.floor(np.log2(np.median(sds, axis=1)))
        usual_places, weighted_places = places.mean(axis=0), rises * places
        moments = rises, weighted_places, weighted_places * places
        means = np.empty(locations.shape)
        for width in np.unique(widths):
            starts = np.flatnonzero(np.diff(np.floor(usual_places / width), prepend=-np.inf))
            heights, firsts, seconds = (np.add.reduceat(moment, starts, axis=1) for moment in moments)
            scale = 1 / np.where(heights > 0, heights, 1)
            centers = firsts * scale
            variances = np.maximum(seconds * scale - centers**2, 0)
            for case in np.flatnonzero(widths == width):
                passing = ndtr((locations[case, :, None] - centers) / np.sqrt(sds[case, :, None] ** 2 + variances))
                means[case] = least + np.vecdot(heights, passing)
        return means

    def _rises(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Per resample, the least value, the rises from there, and the scores at which they lie."""
        steps, passed = self._margin.steps, self._upto[:, :-1]
        places = _scores((passed + self._below[:, 1:]) / 2, self._n)
        rises = np.diff(steps.values)
        least = steps.values[0] + (passed == 0) @ rises
        rises = rises * ((passed > 0) & (passed < self._n))  # a resample may lack the sample's extremes
        if self._margin.limits == self._margin.range:
            return least, rises, places
        # Every resample has the whole sample's tails.
        first, last = steps.mid_scores()[[0, -1]]
        tails = np.array([first - _ALONG_A_TAIL[::-1], last + _ALONG_A_TAIL])
        heights, middles = np.diff(self._margin.value(tails)), (tails[:, 1:] + tails[:, :-1]) / 2
        heights, middles = (part[:, None].repeat(len(least), axis=1) for part in (heights, middles))
        rises, places = np.hstack([heights[0], rises, heights[1]]), np.hstack([middles[0], places, middles[1]])
        return least - heights[0].sum(axis=1), rises, places

    @cached_property
    def _knots(self) -> tuple[FloatArray, FloatArray]:
        """The whole sample's score at each value, or at both ends of a tie, and each resample's rows below it."""
        steps = self._margin.steps
        middles = (self._below + self._upto) / 2
        if not steps.is_atom.any():
            return steps.mid_scores(), middles
        knots = np.where(steps.is_atom, ndtri([steps.start, steps.end]), steps.mid_scores()).T.ravel()
        rows = np.stack([np.where(steps.is_atom, ends, middles) for ends in (self._below, self._upto)], axis=-1)
        finite = np.isfinite(knots)
        return knots[finite], rows.reshape(len(rows), -1)[:, finite]


def _scores(rows: FloatArray, n: FloatArray) -> FloatArray:
    """The normal score that has so many of ``n`` rows below it. The half row keeps it finite."""
    return np.asarray(ndtri((rows + 0.5) / (n + 1)))
