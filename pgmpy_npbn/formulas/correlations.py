"""Rank correlations that are measured in draws, for pictures and tables of a network with formulas."""

from collections.abc import Sequence

import numpy as np

from pgmpy_npbn.gaussians.correlations import to_pearson, to_rank
from pgmpy_npbn.tables import FloatArray
from pgmpy_npbn.tables.ranks import mid_ranks

_RIDGE = 1e-9  # parents can be formulas of each other


def rank_correlations(columns: Sequence[FloatArray], is_nominal: Sequence[bool]) -> FloatArray:
    """Spearman's. An unordered category has the correlation ratio instead, and a constant has zeros."""
    ranks = mid_ranks(np.column_stack(columns))
    ranks = np.nan_to_num(ranks - (np.count_nonzero(~np.isnan(ranks), axis=0) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), _RIDGE)
    found, ratios = ranks.T @ ranks, np.zeros((len(columns), len(columns)))
    for at in np.flatnonzero(is_nominal).tolist():
        members = columns[at] == np.unique(columns[at])[:, None]
        ratios[at] = np.sqrt(((members @ ranks) ** 2).T @ (1 / np.maximum(members.sum(axis=1), 1)))
    found = np.where(np.logical_or.outer(is_nominal, is_nominal), np.maximum(ratios, ratios.T), found)
    np.fill_diagonal(found, 1)
    return np.asarray(found.clip(-1, 1))


def partial_rank_correlations(ranks: FloatArray) -> list[float]:
    """Of the last variable with each other one, given those before that."""
    pearson, figures = to_pearson(ranks) + _RIDGE * np.eye(len(ranks)), []
    for at in range(len(ranks) - 1):
        scale = np.sqrt(max(pearson[at, at] * pearson[-1, -1], _RIDGE**2))
        figures.append(float(to_rank(np.clip(pearson[at, -1] / scale, -1, 1))))
        pearson = pearson - np.outer(pearson[at], pearson[at]) / max(pearson[at, at], _RIDGE)
    return figures
