"""Samples from known copulas, and normal scores worked out without the library."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats


def chain(n_rows, n_columns, correlation=0.7, seed=0):
    """Standard normal columns x0 -> x1 -> ..., each with this correlation to the one before."""
    matrix = correlation ** np.abs(np.subtract.outer(range(n_columns), range(n_columns)))
    values = np.random.default_rng(seed).multivariate_normal(np.zeros(n_columns), matrix, n_rows, method="cholesky")
    return pd.DataFrame(values).add_prefix("x")


def with_missing(frame, share=0.3, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def winsorized_scores(frame):
    n = len(frame)
    bound = 1 / (4 * n**0.25 * np.sqrt(np.pi * np.log(n)))
    return (frame.rank() / (n + 1)).clip(bound, 1 - bound).apply(stats.norm.ppf)


def skeleton(graph):
    return {frozenset(edge) for edge in graph.edges}


def path(names):
    """The skeleton of a chain."""
    return {frozenset(pair) for pair in pairwise(names)}


def tied(frame):
    """Of every four normal columns, make one yes/no, one ordinal and one half zeros."""
    kinds = [lambda x: (x > 0.8) * 1.0, lambda x: x.round().clip(-1, 2), lambda x: x.clip(lower=0) ** 2, np.exp]
    return pd.DataFrame({name: kinds[index % 4](frame[name]) for index, name in enumerate(frame)})
