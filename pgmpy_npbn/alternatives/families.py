"""Regressions within one small set of variables, for the score and the test that pgmpy calls set by set."""

from collections.abc import Hashable, Sequence

import numpy as np

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.tables import FloatArray, require_known


class Families:
    """The correlations of named variables' normal scores."""

    def __init__(self, names: list[Hashable], table: ScoreTable) -> None:
        self._scores = {name: np.flatnonzero(table.nodes == node).tolist() for node, name in enumerate(names)}
        # The ridge keeps the factors defined when columns are collinear, as one-hot columns are.
        self._correlations = table.correlation + 1e-12 * np.eye(table.n_scores)

    def scores(self, names: Sequence[Hashable]) -> list[int]:
        """Where these variables' scores are. An unordered category has several."""
        require_known(names, self._scores)
        return [score for name in names for score in self._scores[name]]

    def loadings(self, family: list[int]) -> FloatArray:
        """The Cholesky factor of these scores' correlations. Its diagonal holds the residual standard deviations."""
        return np.asarray(np.linalg.cholesky(self._correlations.take(family, 0).take(family, 1)))
