"""From a table to the correlations of its hidden normal scores, for the whole sample and for resamples of it."""

from pgmpy_npbn.latent.table import ScoreTable

__all__ = ["ScoreTable"]
