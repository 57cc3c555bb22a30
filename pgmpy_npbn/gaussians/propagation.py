"""The conditional distribution of each row's scores given its bounds, in Numba.

Exact values and missing ones need linear algebra only. Intervals take expectation propagation (Cunningham, Hennig and
Lacoste-Julien, 2011): each is replaced in turn by the normal factor that gives its score the right mean and variance.
"""

import math
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray, IntArray

_LOG_ROOT_2PI = math.log(2 * math.pi) / 2
_NARROW = 1e-3  # an interval of less than this counts as its middle
_MAX_SWEEPS = 30
_SETTLED = 0.01  # in standard deviations. The sweep that moves no more than this leaves far less to go.
_REMOTE = -25.0  # from here the tail probability nears underflow, and the Mills ratio takes over
_NEGLIGIBLE = 30.0  # a component that lies this far behind in log density is not worth its sweeps


class Components(NamedTuple):
    """The Gaussians over the columns that the rows speak of, and the targets' regressions on those."""

    log_scales: FloatArray  # log weight, less half the log determinant
    means: FloatArray
    precisions: FloatArray
    slopes: FloatArray  # [component, target, column]


class Results(NamedTuple):
    """The first four are indexed ``[row, component]``. Those that nobody wants are empty."""

    log_densities: FloatArray
    offsets: FloatArray  # each column's mean, less the component's
    variances: FloatArray  # what the columns' uncertainty adds to each target's
    third_cumulants: FloatArray
    spreads: FloatArray  # [component]: the sum of the columns' covariances, weighted by row and by responsibility
    draws: FloatArray  # [row, column]: a uniform that picks the component, then normal noise in and scores out


class _Work(NamedTuple):
    """Per component, the columns that a row leaves open (intervals first) and their distribution."""

    open: IntArray
    counts: IntArray  # of intervals, and of all open columns
    prior: FloatArray  # their covariance given the exact columns, which the next row can often use again
    log_determinants: FloatArray
    mean: FloatArray
    covariance: FloatArray
    sites: FloatArray  # per interval: precision, precision times mean, log scale, third cumulant
    column: FloatArray


def propagate(
    components: Components,
    low: FloatArray,
    high: FloatArray,
    row_weights: FloatArray | None = None,
    draws: FloatArray | None = None,
) -> Results:
    """Condition each component on each row. The bounds are indexed ``[row, component or 0, column]``."""
    (k, n_targets, c), n = components.slopes.shape, len(low)
    is_open = high - low >= _NARROW
    m = int(is_open.sum(axis=-1).max(initial=0))
    patterns = np.ascontiguousarray(np.packbits(is_open[:, 0], axis=1))
    order = patterns.view(f"V{patterns.shape[1]}")[:, 0].argsort()
    results = Results(
        np.empty((n, k)),
        np.empty((n, k, c)),
        np.zeros((n, k, n_targets)),
        np.zeros((n, k, n_targets)),
        np.zeros((0 if row_weights is None else k, c, c)),
        np.empty((0, c + 1)) if draws is None else draws,
    )
    work = _Work(
        np.empty((k, m), dtype=np.int64),
        np.full((k, 2), -1, dtype=np.int64),
        np.empty((k, m, m)),
        np.empty(k),
        np.empty((k, m)),
        np.empty((k, m, m)),
        np.empty((m, 4)),
        np.empty(m),
    )
    # Copies, because another memory layout or a read-only array would compile the kernel again.
    inputs = (np.array(given, dtype=np.float64, order="C") for given in (*components, low, high))
    *parts, low, high = inputs
    weights = np.array(() if row_weights is None else row_weights, dtype=np.float64)
    _condition_rows(Components(*parts), low, high, weights, order, work, results)
    return results


@kernel
def _condition_rows(
    components: Components,
    low: FloatArray,
    high: FloatArray,
    row_weights: FloatArray,
    order: IntArray,
    work: _Work,
    results: Results,
) -> None:
    n_components, shared = len(components.means), low.shape[1] == 1
    for row in order:
        best = -math.inf
        for k in range(n_components):
            row_low, row_high = low[row, 0 if shared else k], high[row, 0 if shared else k]
            log_density = _take_exact(components, k, row_low, row_high, work, results.offsets[row, k])
            if work.counts[k, 0] and not (shared and log_density < best - _NEGLIGIBLE):
                log_density += _take_intervals(components.means[k], k, row_low, row_high, work)
                best = max(best, log_density)
            else:
                for a in range(work.counts[k, 0]):
                    work.sites[a, 3] = 0.0
            results.log_densities[row, k] = log_density
            _report(components.slopes[k], row, k, work, results)
        if len(row_weights) or len(results.draws):
            _combine(components, row, low[row, 0], high[row, 0], row_weights, work, results)


@subroutine
def _find_open(precision: FloatArray, k: int, low: FloatArray, high: FloatArray, work: _Work) -> int:
    """List the columns that the row leaves open, with their covariance given the others, and return their number."""
    columns, m, same = work.open[k], 0, True
    for is_missing in range(2):
        for column in range(len(low)):
            if high[column] - low[column] >= _NARROW and is_missing == (-low[column] == math.inf == high[column]):
                same &= columns[m] == column
                columns[m] = column
                m += 1
        same &= work.counts[k, is_missing] == m
        work.counts[k, is_missing] = m
    if not same:
        for a in range(m):
            for b in range(m):
                work.prior[k, a, b] = precision[columns[a], columns[b]]
        work.log_determinants[k] = _invert(work.prior[k], m)
    return m


@subroutine
def _take_exact(
    components: Components, k: int, low: FloatArray, high: FloatArray, work: _Work, offsets: FloatArray
) -> float:
    """Condition on the row's exact values, and return their log density."""
    precision, columns, prior = components.precisions[k], work.open[k], work.prior[k]
    m, log_density = _find_open(precision, k, low, high, work), components.log_scales[k]
    for column in range(len(low)):
        width = high[column] - low[column]
        offsets[column] = low[column] + width / 2 - components.means[k, column] if width < _NARROW else 0.0
        if 0 < width < _NARROW:
            log_density += math.log(width)
    for a in range(m):
        pull = 0.0
        for column in range(len(low)):
            pull -= precision[columns[a], column] * offsets[column]
        work.column[a] = pull
    distance = 0.0
    for first in range(len(low)):
        if offsets[first]:
            total = 0.0
            for second in range(first):
                total += precision[first, second] * offsets[second]
            distance += offsets[first] * (2 * total + precision[first, first] * offsets[first])
    for a in range(m):
        mean = 0.0
        for b in range(m):
            mean += prior[a, b] * work.column[b]
            work.covariance[k, a, b] = prior[a, b]
        work.mean[k, a] = mean
        distance -= mean * work.column[a]
    return float(log_density - (distance + work.log_determinants[k]) / 2 - (len(low) - m) * _LOG_ROOT_2PI)


@subroutine
def _take_intervals(centers: FloatArray, k: int, low: FloatArray, high: FloatArray, work: _Work) -> float:
    """Condition on the row's intervals, and return their log probability."""
    n_intervals, sites, log_mass = work.counts[k, 0], work.sites, 0.0
    for a in range(n_intervals):
        sites[a, 0] = sites[a, 1] = sites[a, 2] = 0.0
    for _ in range(_MAX_SWEEPS):
        moved = 0.0
        for a in range(n_intervals):
            column, mean, variance = work.open[k, a], work.mean[k, a], work.covariance[k, a, a]
            # The cavity is the score's distribution under everything but its own interval.
            precision = max(1 / variance - sites[a, 0], 1e-6)
            shift = mean / variance - sites[a, 1]
            center, sd = shift / precision, 1 / math.sqrt(precision)
            origin = centers[column] + center
            log_z, first, second, third = _truncated((low[column] - origin) / sd, (high[column] - origin) / sd)
            new_mean, new_variance = center + sd * first, second / precision

            # The total is the product of the sites' scales and of the integral over the sites' shapes.
            scale = log_z + (center * shift - mean * mean / variance + math.log(1 / (variance * precision))) / 2
            log_mass += scale - sites[a, 2]
            sites[a, 2] = log_z + (center * shift - new_mean * new_mean / new_variance - math.log(second)) / 2
            sites[a, 0], sites[a, 1] = 1 / new_variance - precision, new_mean / new_variance - shift
            sites[a, 3] = third * sd * sd * sd
            moved = max(moved, (new_mean - mean) ** 2 / new_variance, (new_variance / variance - 1) ** 2 / 4)
            _set_moments(k, a, new_mean, new_variance, work)
        if n_intervals == 1 or moved < _SETTLED * _SETTLED:
            break
    return float(log_mass)


@subroutine
def _set_moments(k: int, a: int, new_mean: float, new_variance: float, work: _Work) -> None:
    """Give one open column a new mean and variance, and let the others follow along their regressions on it."""
    m, covariance = work.counts[k, 1], work.covariance[k]
    variance = max(covariance[a, a], 1e-300)
    step, shrinkage = new_mean - work.mean[k, a], variance - new_variance
    for b in range(m):
        work.column[b] = covariance[a, b] / variance
    for b in range(m):
        work.mean[k, b] += step * work.column[b]
        factor = shrinkage * work.column[b]
        for c in range(m):
            covariance[b, c] -= factor * work.column[c]
    covariance[a, a] = new_variance


@subroutine
def _truncated(low: float, high: float) -> tuple[float, float, float, float]:
    """The log probability of an interval under the standard normal, and the first three cumulants inside it."""
    sign = -1.0 if low > -high else 1.0  # probabilities are precise in the lower tail only
    low, high = (low, high) if sign > 0 else (-high, -low)
    width, middle = high - low, (low + high) / 2
    if width * (1 - middle) < 0.05:
        variance = width * width / 12
        return math.log(width) - middle * middle / 2 - _LOG_ROOT_2PI, sign * middle * (1 - variance), variance, 0.0

    is_open = low == -math.inf
    low = high if is_open else low
    ratio = 0.0 if is_open else math.exp(width * middle)  # of the densities at the two ends
    if high > _REMOTE:
        mass = (math.erfc(-high / math.sqrt(2)) - (0.0 if is_open else math.erfc(-low / math.sqrt(2)))) / 2
        log_mass, at_high = math.log(mass), math.exp(-high * high / 2 - _LOG_ROOT_2PI) / mass
    else:
        at_high = 1 / (_mills_ratio(high) - ratio * _mills_ratio(low))
        log_mass = -high * high / 2 - _LOG_ROOT_2PI - math.log(at_high)
    at_low = at_high * ratio
    mean = at_low - at_high
    below, above = low - mean, high - mean
    variance = min(max(1 + below * at_low - above * at_high, 1e-9), 1.0)
    third = below * below * at_low - above * above * at_high - mean * variance if high > _REMOTE else 0.0
    return log_mass, sign * mean, variance, sign * third


@subroutine
def _mills_ratio(x: float) -> float:
    """Probability over density, far in the lower tail."""
    t = 1 / (x * x)
    return -(1 - t * (1 - t * (3 - t * (15 - t * 105)))) / x


@subroutine
def _report(slopes: FloatArray, row: int, k: int, work: _Work, results: Results) -> None:
    """Write down the open columns' means, and what their spread and skew mean for the targets."""
    n_intervals, m, columns, covariance = work.counts[k, 0], work.counts[k, 1], work.open[k], work.covariance[k]
    for a in range(m):
        results.offsets[row, k, columns[a]] = work.mean[k, a]
    for target in range(len(slopes)):
        for a in range(m):
            work.column[a] = 0.0
        for b in range(m):
            slope = slopes[target, columns[b]]
            if slope:
                for a in range(m):
                    work.column[a] += slope * covariance[b, a]
        for a in range(m):
            results.variances[row, k, target] += slopes[target, columns[a]] * work.column[a]
        for a in range(n_intervals):  # to first order, the intervals' skews add up (Opper, Paquet and Winther, 2013)
            loading = work.column[a] / covariance[a, a]
            results.third_cumulants[row, k, target] += loading * loading * loading * work.sites[a, 3]


@subroutine
def _combine(
    components: Components,
    row: int,
    low: FloatArray,
    high: FloatArray,
    row_weights: FloatArray,
    work: _Work,
    results: Results,
) -> None:
    """What needs the components' responsibilities: the sums of an E step, or a draw."""
    log_densities, largest, total = results.log_densities[row], -math.inf, 0.0
    for k in range(len(log_densities)):
        largest = max(largest, log_densities[k])
    for k in range(len(log_densities)):
        total += math.exp(log_densities[k] - largest)
    passed, chosen = 0.0, 0
    for k in range(len(log_densities)):
        responsibility = math.exp(log_densities[k] - largest) / total
        if len(row_weights):
            weight = responsibility * row_weights[row]
            for a in range(work.counts[k, 1]):
                for b in range(work.counts[k, 1]):
                    results.spreads[k, work.open[k, a], work.open[k, b]] += weight * work.covariance[k, a, b]
        elif passed <= results.draws[row, 0]:
            chosen = k
        passed += responsibility
    if len(results.draws):
        scores, centers = results.draws[row, 1:], components.means[chosen]
        for a in range(work.counts[chosen, 1]):
            column = work.open[chosen, a]
            drawn = work.mean[chosen, a] + scores[column] * math.sqrt(max(work.covariance[chosen, a, a], 0.0))
            scores[column] = min(max(centers[column] + drawn, low[column]), high[column])
            _set_moments(chosen, a, scores[column] - centers[column], 0.0, work)
        for column in range(len(low)):
            if high[column] - low[column] < _NARROW:
                scores[column] = (low[column] + high[column]) / 2


@subroutine
def _invert(block: FloatArray, m: int) -> float:
    """Invert the leading, positive definite m x m block in place, and return its log determinant."""
    log_determinant = 0.0
    for pivot in range(m):
        log_determinant += math.log(block[pivot, pivot])
        inverse = 1.0 / block[pivot, pivot]
        block[pivot, pivot] = 1.0
        for b in range(m):
            block[pivot, b] *= inverse
        for a in range(m):
            if a != pivot:
                multiple = block[a, pivot]
                block[a, pivot] = 0.0
                for b in range(m):
                    block[a, b] -= multiple * block[pivot, b]
    return log_determinant
