"""Initial responsibilities for EM: a few steps of k-means from random rows."""

import numpy as np

from pgmpy_npbn.dependence.mixture.curvature import curvature
from pgmpy_npbn.tables import FloatArray

_STEPS = 2  # of k-means. More would make the starts alike, and their average no better than one.
# 0 leaves the scores as they are, so that clusters line up along the main direction, and 1 whitens them.
_WHITENING = 0.3


def start_responsibilities(
    scores: FloatArray, weights: FloatArray, n_starts: int, n_components: int, rng: np.random.Generator
) -> FloatArray:
    """Each row's weight in each cluster, as (starts, components, rows)."""
    views = [_partly_whitened(scores)]
    emphasis = _emphasis(scores, weights)
    if emphasis.any():
        views.append(scores * emphasis)
    return np.stack([_k_means(views[start % len(views)], weights, n_components, rng) for start in range(n_starts)])


def _partly_whitened(scores: FloatArray) -> FloatArray:
    variances, directions = np.linalg.eigh(scores.T @ scores / len(scores))
    return np.asarray(scores @ directions / np.maximum(variances, 1e-6) ** (_WHITENING / 2))


def _emphasis(scores: FloatArray, weights: FloatArray) -> FloatArray:
    """How far each score's pairs are from Gaussian, beyond chance. It finds one curve among many plain columns."""
    mean, variance = curvature(scores, weights)
    misfit = np.hypot(mean, variance)
    chance = np.sqrt(2 * np.log(10 * misfit.size))
    return np.asarray(np.maximum(np.maximum(misfit, misfit.T).max(axis=0) - chance, 0))


def _k_means(points: FloatArray, weights: FloatArray, n_clusters: int, rng: np.random.Generator) -> FloatArray:
    centres = points[rng.choice(len(points), n_clusters, replace=len(points) < n_clusters, p=weights / weights.sum())]
    for _ in range(_STEPS):
        nearest = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        members = (nearest == np.arange(n_clusters)[:, None]) * weights
        centres = members @ points / np.maximum(members.sum(axis=1, keepdims=True), 1e-12)
    return np.asarray(members)
