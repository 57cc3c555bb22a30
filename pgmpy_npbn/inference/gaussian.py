"""Conditioning and intervening in the joint normal distribution of the scores."""

from collections.abc import Iterator

import numpy as np

from pgmpy_npbn.data import BoolArray, FloatArray, IntArray

_LEAST_VARIANCE = 1e-18
_CELLS_AT_ONCE = 1 << 20
_ROWS_THAT_SHARE_AN_INVERSE = 32


def regress(covariance: FloatArray, given: IntArray, targets: IntArray) -> tuple[FloatArray, FloatArray]:
    """``slopes[..., given, target]``, and the covariance of the targets that remains. Leading axes are a batch."""
    cross = covariance[..., given[:, None], targets]
    slopes = np.asarray(np.linalg.solve(covariance[..., given[:, None], given], cross), dtype=np.float64)
    return slopes, covariance[..., targets[:, None], targets] - cross.mT @ slopes


def standard_deviations(variances: FloatArray) -> FloatArray:
    """Square roots that stay positive where rounding has eaten a tiny variance."""
    return np.sqrt(np.maximum(variances, _LEAST_VARIANCE))


def intervene(slopes: FloatArray, noise: FloatArray, nodes: IntArray) -> tuple[FloatArray, FloatArray]:
    """Cut the arcs into ``nodes`` and hold them still: their ``effects[node, variable]``, and the covariance."""
    slopes, noise = slopes.copy(), noise.copy()
    slopes[nodes] = noise[nodes] = 0
    effects = _inverse(np.eye(len(noise)) - slopes)
    return effects[:, nodes].T, (effects * noise) @ effects.T


def condition_rows(
    correlation: FloatArray, columns: IntArray, scores: FloatArray, targets: IntArray
) -> tuple[FloatArray, FloatArray]:
    """The mean and sd of each target's score per row of ``scores``, whose ``columns`` may have gaps of their own."""
    missing = np.isnan(scores)
    seen = ~missing.all(axis=0)
    if not seen.all():
        columns, scores, missing = columns[seen], scores[:, seen], missing[:, seen]
    slopes, remaining = regress(correlation, columns, targets)
    variances = np.tile(np.diagonal(remaining), (len(scores), 1))
    if missing.any():
        scores = np.where(missing, 0.0, scores)
        precision = _inverse(correlation[columns[:, None], columns])
        for rows, gaps, covariance in _fill_gaps(precision, scores, missing, len(targets)):
            variances[rows] += (covariance @ slopes[gaps] * slopes[gaps]).sum(axis=-2)
    return scores @ slopes, standard_deviations(variances)


def copula_log_density(correlation: FloatArray, scores: FloatArray) -> float:
    """The Gaussian copula's log density, summed over the rows. Each row's gaps are integrated out."""
    missing = np.isnan(scores)
    scores = np.where(missing, 0.0, scores)
    independent = np.vdot(scores, scores)
    precision = _inverse(correlation)
    log_determinants = len(scores) * np.linalg.slogdet(correlation).logabsdet
    for rows, _, covariance in _fill_gaps(precision, scores, missing, 0):
        log_determinants -= len(rows) * np.linalg.slogdet(covariance).logabsdet.mean()
    return float(independent - np.vdot(scores @ precision, scores) - log_determinants) / 2


def _fill_gaps(
    precision: FloatArray, scores: FloatArray, missing: BoolArray, n_targets: int
) -> Iterator[tuple[IntArray, IntArray, FloatArray]]:
    """Overwrite the zeros in the gaps with their conditional means, and yield ``(rows, gaps, their covariance)``."""
    for rows, gaps in _gap_groups(missing, n_targets):
        covariance = _inverse(precision[gaps[:, :, None], gaps[:, None, :]])
        pull = np.take_along_axis(scores[rows] @ precision, gaps, axis=1)
        scores[rows[:, None], gaps] = -(covariance @ pull[:, :, None])[:, :, 0]
        yield rows, gaps, covariance


def _gap_groups(missing: BoolArray, n_targets: int) -> Iterator[tuple[IntArray, IntArray]]:
    """Rows to treat together: those with one common pattern (a single row of gaps), then the rest by gap count."""
    counts = missing.sum(axis=1)
    rows = np.flatnonzero(counts)
    packed = np.ascontiguousarray(np.packbits(missing[rows], axis=1))
    _, pattern, sizes = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True, return_counts=True)
    rows, starts = rows[pattern.argsort(kind="stable")], sizes.cumsum() - sizes
    common = sizes >= _ROWS_THAT_SHARE_AN_INVERSE
    for start, size in zip(starts[common], sizes[common], strict=True):
        yield rows[start : start + size], np.flatnonzero(missing[rows[start]])[None]
    rare = rows[~common.repeat(sizes)]
    for k in np.unique(counts[rare]):
        alike = rare[counts[rare] == k]
        step = _CELLS_AT_ONCE // (k * (k + n_targets) + missing.shape[1]) + 1
        for start in range(0, len(alike), step):
            chunk = alike[start : start + step]
            yield chunk, missing[chunk].nonzero()[1].reshape(-1, k)


def _inverse(matrices: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.inv(matrices), dtype=np.float64)
