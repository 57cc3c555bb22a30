"""Regressions within one small set of variables, for the score and the test that pgmpy calls set by set."""

from collections.abc import Hashable, Sequence

import numpy as np

from pgmpy_npbn.data import FloatArray, require_known
from pgmpy_npbn.scores import score_correlations


class Families:
    """The correlations of named columns of normal scores."""

    def __init__(self, names: list[Hashable], scores: FloatArray) -> None:
        self._positions = {name: position for position, name in enumerate(names)}
        # The ridge keeps the factors defined when columns are collinear, as one-hot columns are.
        self._correlations = score_correlations(scores) + 1e-12 * np.eye(len(names))

    def positions(self, names: Sequence[Hashable]) -> list[int]:
        require_known(names, self._positions)
        return [self._positions[name] for name in names]

    def loadings(self, family: list[int]) -> list[float]:
        """The last variable's weight on what each earlier one adds, then its residual standard deviation."""
        loadings: list[float] = np.linalg.cholesky(self._correlations.take(family, 0).take(family, 1))[-1].tolist()
        return loadings
