"""A rank-based structure score for pgmpy's own searches."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.structure_score import BaseStructureScore

from pgmpy_npbn.data import read_table
from pgmpy_npbn.alternatives.families import Families
from pgmpy_npbn.scores import penalty_per_row, rows_in_common, training_scores


class NonparanormalScore(BaseStructureScore):
    """The Gaussian BIC or AIC of the Winsorized normal scores, for pgmpy's ``HillClimbSearch`` and ``GES``.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A numeric column per variable. Gaps are allowed here, but pgmpy's searches refuse them. Those read only the
        names from the frame that they are given, so give them ``data.fillna(0)``.
    scoring_method : {"bic-g", "aic-g"}, default="bic-g"

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy.causal_discovery import GES
    >>> from pgmpy_npbn import NonparanormalScore
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = np.exp(pd.DataFrame({"a": a, "b": b, "c": a + b + noise}))
    >>> sorted(GES(scoring_method=NonparanormalScore(data)).fit(data).causal_graph_.edges)
    [('a', 'c'), ('b', 'c')]
    """

    _tags = {"name": "nonparanormal", "supported_datatype": "continuous"}  # noqa: RUF012

    def __init__(self, data: Any, scoring_method: str = "bic-g") -> None:
        if scoring_method not in ("aic-g", "bic-g"):
            raise ValueError(f"scoring_method must be 'aic-g' or 'bic-g', got {scoring_method!r}.")
        table = read_table(data)
        scores = training_scores(table, winsorize=True)
        # The base class would list each column's distinct values, which only discrete scores need.
        super().__init__(pd.DataFrame())
        self.data, self.variables = data, table.names
        self.scoring_method = scoring_method
        self._families = Families(table.names, scores)
        self._n_rows = len(scores)
        self._variances = np.nanvar(scores, axis=0)
        self._penalties = self._n_rows * penalty_per_row(rows_in_common(scores), scoring_method)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.scoring_method)  # pgmpy's cache of scores cannot be pickled

    def _local_score(self, variable: Hashable, parents: Iterable[Hashable]) -> float:
        family = self._families.positions([*parents, variable])
        if len(family) + 2 > self._n_rows:
            return -math.inf  # so many parents would fit perfectly by chance
        child = family[-1]
        variance = self._variances[child] * self._families.loadings(family)[-1] ** 2
        log_likelihood = -self._n_rows / 2 * (math.log(2 * math.pi * variance) + 1)
        # The diagonal entry counts twice: for the mean and for the variance.
        return float(log_likelihood - self._penalties[child, [*family, child]].sum())
