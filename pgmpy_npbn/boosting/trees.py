"""Growing trees by Newton steps on histograms. Each level of a tree has one split, so that a tree is a look-up."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.boosting.ensemble import DEPTH
from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.boosting.losses import LOGISTIC, Response, fill_terms
from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray, IntArray

LOCATION, LOG_SCALE = range(2)

# The additive start has done the smooth part, so a high rate and few trees lose little and answer quickly.
_RATE = 0.25
_MAX_TREES = 200
_PATIENCE = 5
# A tree must add this share of what the trees have gained so far, but no less than so much held-out log-likelihood in
# all, and need not add more than so much per row. So a small group's effect is learned, and a long run ends.
_LEAST_SHARE, _LEAST_GAIN, _ENOUGH_PER_ROW = 0.004, 0.1, 3e-4
_LEAST_TOTAL_GAIN = 3.0  # of all the trees, in all the rows. Stopping at the best round finds this much in noise.
_PRIOR_ROWS = 8.0, 20.0  # that draw a leaf's location, and its scale, toward no change
_LEAST_LOG_ODDS_PRIOR = 1.0  # where nearly every row is certain, rows carry too little to hold a leaf
_LONGEST_SCALE_STEP = 1.0


class Trees(NamedTuple):
    """Indexed ``[fold, tree]``, and then as in `Ensemble`."""

    splits: Any
    leaves: Any


class Booster:
    """Grows trees on the features' ``rows``, which are sorted by fold: fold k starts at ``starts[k]``."""

    def __init__(self, features: Sequence[Feature], rows: IntArray, weights: FloatArray, starts: IntArray) -> None:
        self._n_inputs, self._weights, n_rows = len(features), weights, len(rows)
        self._held_out = np.arange(n_rows) + n_rows * np.arange(len(starts) - 1).repeat(np.diff(starts))
        bins = np.array([feature.positions[rows] for feature in features], dtype=np.uint8).reshape(-1, n_rows).T.copy()
        offsets = np.cumsum([0, *(len(feature.grid.knots) for feature in features)])
        is_category = np.array([feature.grid.is_category for feature in features], dtype=bool)
        self._layout = bins, offsets, is_category, starts, weights
        histogram, slopes, scan = (
            np.empty(shape, np.float32) for shape in (2**DEPTH * offsets[-1], (n_rows, 2), (3, 256))
        )
        self._scratch = histogram, slopes, scan, np.empty(n_rows, dtype=np.uint8)

    def boost(self, response: Response, outputs: FloatArray, output: int) -> tuple[Trees, FloatArray]:
        """Add trees for one ``output`` to ``outputs[fold, row]``, for as long as the held-out likelihood rises.

        Also returns each row's held-out outputs. Their common scale follows the held-out errors, not the fitted ones.
        """
        n_folds, weights, held_out = len(outputs), self._weights / self._weights.sum(), self._held_out
        outputs = outputs.reshape(-1, 2).copy()
        low, high, terms = np.tile(response.low, n_folds), np.tile(response.high, n_folds), np.empty((len(outputs), 5))
        splits = np.empty((_MAX_TREES, n_folds, DEPTH, 3), dtype=np.uint8)
        leaves = np.empty((_MAX_TREES, n_folds, 2**DEPTH), dtype=np.float32)
        least_prior = _LEAST_LOG_ODDS_PRIOR if response.loss == LOGISTIC else 1e-20
        steps = _RATE, _PRIOR_ROWS[output], least_prior, _LONGEST_SCALE_STEP if output == LOG_SCALE else np.inf

        best, n_trees, kept = -np.inf, 0, outputs[held_out]
        plain, is_censored = (best, kept), response.is_censored
        for tree in range(_MAX_TREES):
            fill_terms(response.loss, low, high, outputs, terms)
            own = terms.take(held_out, axis=0)
            score, _, _, slope, curvature = weights @ own
            if is_censored:  # the observed values are all far out, and tell more of the scale than usual ones
                curvature = max(curvature, weights @ own[:, 3] ** 2)
            rescaling = 0.0
            if output == LOCATION and response.loss != LOGISTIC:
                rescaling = np.log(np.clip(1 + 2 * slope / (curvature + 1e-9), 0.2, 5)) / 2
                score += rescaling * slope / 2
            gained = best - plain[0] if tree else 0.0
            least = min(max(_LEAST_SHARE * gained, _LEAST_GAIN / self._weights.sum()), _ENOUGH_PER_ROW)
            if score > best + least * (tree - n_trees):
                best, n_trees, kept = score, tree, outputs.take(held_out, axis=0) + np.array([0, rescaling])
            if not tree:
                plain = best, kept
            if tree - n_trees >= min(_PATIENCE, 2 + n_trees) or not self._n_inputs:
                break
            _grow(*self._layout, terms, output, *steps, *self._scratch, splits[tree], leaves[tree], outputs)
            outputs[:, LOG_SCALE] += rescaling
        if (best - plain[0]) * self._weights.sum() < _LEAST_TOTAL_GAIN:
            n_trees, kept = 0, plain[1]
        return Trees(splits[:n_trees].swapaxes(0, 1), leaves[:n_trees].swapaxes(0, 1)), kept


@kernel
def _grow(
    bins: Any,
    offsets: IntArray,
    is_category: Any,
    starts: IntArray,
    weights: FloatArray,
    terms: FloatArray,
    output: int,
    rate: float,
    prior_rows: float,
    least_prior: float,
    longest_step: float,
    histogram: Any,
    slopes: Any,
    scan: Any,
    leaf: Any,
    splits: Any,
    leaves: Any,
    outputs: FloatArray,
) -> None:
    """Grow one tree without each fold, and add it to that fold's outputs for all the rows."""
    n_rows, leaf_slopes, leaf_curvatures = len(bins), scan[1], scan[2]
    for fold in range(len(splits)):
        first_row, curvature = fold * n_rows, 0.0
        for row in range(n_rows):
            weight = 0.0 if starts[fold] <= row < starts[fold + 1] else weights[row]
            slopes[row, 0] = weight * terms[first_row + row, 1 + 2 * output]
            slopes[row, 1] = weight * terms[first_row + row, 2 + 2 * output]
            curvature += terms[first_row + row, 2 + 2 * output]
            leaf[row] = 0
        prior = np.float32(max(prior_rows * curvature / n_rows, least_prior))

        for level in range(DEPTH):
            _fill_histogram(bins, offsets, starts[fold], starts[fold + 1], slopes, leaf, 1 << level, histogram)
            chosen, first = _best_split(histogram, offsets, is_category, 1 << level, prior, scan)
            more = 0 if is_category[chosen] else 255 - first
            splits[fold, level, 0], splits[fold, level, 1], splits[fold, level, 2] = chosen, first, more
            for row in range(n_rows):
                leaf[row] = 2 * leaf[row] + (first <= bins[row, chosen] <= first + more)

        for node in range(1 << DEPTH):
            leaf_slopes[node] = leaf_curvatures[node] = 0
        for row in range(n_rows):
            leaf_slopes[leaf[row]] += slopes[row, 0]
            leaf_curvatures[leaf[row]] += slopes[row, 1]
        for node in range(1 << DEPTH):
            leaves[fold, node] = rate * min(leaf_slopes[node] / (leaf_curvatures[node] + prior), longest_step)
        for row in range(n_rows):
            outputs[first_row + row, output] += leaves[fold, leaf[row]]


@subroutine
def _fill_histogram(
    bins: Any, offsets: IntArray, skip_from: int, skip_to: int, slopes: Any, leaf: Any, n_nodes: int, histogram: Any
) -> None:
    """Sum the rows' slopes and curvatures by node, input and bin."""
    for cell in range(2 * n_nodes * offsets[-1]):
        histogram[cell] = 0
    for row in range(len(bins)):
        if not skip_from <= row < skip_to:
            base, slope, curvature = leaf[row] * offsets[-1], slopes[row, 0], slopes[row, 1]
            for at in range(bins.shape[1]):
                place = np.uint64(2 * (base + offsets[at] + bins[row, at]))  # unsigned, so no wraparound is checked
                histogram[place] += slope
                histogram[place + np.uint64(1)] += curvature


@subroutine
def _best_split(
    histogram: Any, offsets: IntArray, is_category: Any, n_nodes: int, prior: Any, scan: Any
) -> tuple[int, int]:
    """The input and the bin that gain most over all the nodes: a number from that bin on, or one level."""
    gains, right_slopes, right_curvatures = scan[0], scan[1], scan[2]
    best, chosen, first = -1.0, 0, 0
    for at in range(len(is_category)):
        size = offsets[at + 1] - offsets[at]
        for knot in range(size):
            gains[knot] = 0
        for node in range(n_nodes):
            own, slope, total = histogram[2 * (node * offsets[-1] + offsets[at]) :], np.float32(0), np.float32(0)
            for knot in range(size - 1, -1, -1):
                slope += own[2 * knot]
                total += own[2 * knot + 1]
                right_slopes[knot] = own[2 * knot] if is_category[at] else slope
                right_curvatures[knot] = own[2 * knot + 1] if is_category[at] else total
            for knot in range(size):
                right, left = right_slopes[knot], slope - right_slopes[knot]
                gain = right * right / (right_curvatures[knot] + prior)
                gains[knot] += gain + left * left / (total - right_curvatures[knot] + prior)
        for knot in range(size):
            if gains[knot] > best:
                best, chosen, first = gains[knot], at, knot
    return chosen, first
