"""The former names of `pgmpy_npbn.latent.resampling`."""

import numpy as np

from pgmpy_npbn.data import FloatArray
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.resampling import Counts, Resampler, draw_counts, read_groups

__all__ = ["Counts", "Sample", "compile_every_path", "draw_counts", "read_groups"]


class Sample(Resampler):
    def __init__(self, scores: FloatArray) -> None:
        super().__init__(ScoreTable(Bounds.of_scores(scores), np.arange(scores.shape[1])))
        self.n_columns = self.n_scores


def compile_every_path() -> None:
    pass
