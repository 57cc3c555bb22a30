"""Weighted rows: a sample that stands for a long table, and the standard error of a mean."""

import numpy as np

from pgmpy_npbn.tables import FloatArray, IntArray


def sample_rows(
    weights: FloatArray, limit: int, rng: np.random.Generator, emphasis: FloatArray | None = None
) -> tuple[IntArray, FloatArray]:
    """At most ``limit`` rows, and weights that stand for the whole table and sum to the effective number of rows.

    This is priority sampling (Duffield, Lund and Thorup, 2007), which never passes over a heavy row. A row is
    ``emphasis`` times as likely to be taken, and its weight makes up for that.
    """
    rows = np.flatnonzero(weights)
    weights = weights[rows]
    if len(rows) > limit:
        emphasis = np.ones(len(rows)) if emphasis is None else emphasis[rows]
        # A stream of its own: a simulated table may have been made from the very numbers that this seed gives.
        priorities = weights * emphasis / (1 - rng.spawn(1)[0].random(len(rows)))
        order = np.argpartition(-priorities, limit)
        taken = order[:limit]
        rows, weights = rows[taken], np.maximum(weights[taken], priorities[order[limit]] / emphasis[taken])
    return rows, weights * weights.sum() / (weights @ weights)


def mean_and_error(values: FloatArray, weights: FloatArray, clusters: IntArray | None) -> tuple[FloatArray, FloatArray]:
    """The weighted mean along the last axis, and its standard error where the rows of a cluster err together.

    A few clusters may agree by chance, so the error is never less than that of independent rows.
    """
    shares = weights / weights.sum()
    means = values @ shares
    parts = (values - means[..., None]) * shares
    errors = np.linalg.norm(parts, axis=-1)
    if clusters is not None:
        sums = np.apply_along_axis(lambda own: np.bincount(clusters, own), -1, parts)
        errors = np.maximum(errors, np.linalg.norm(sums, axis=-1))
    return means, errors + 1e-12
