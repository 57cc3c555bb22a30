"""A rank-based structure score for pgmpy's own searches."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.structure_score import BaseStructureScore

from pgmpy_npbn.alternatives.families import Families
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.tables import read_table
from pgmpy_npbn.tables.ranks import MIN_ROWS


class NonparanormalScore(BaseStructureScore):
    """The Gaussian BIC or AIC of the Winsorized normal scores, for pgmpy's ``HillClimbSearch`` and ``GES``.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A column per variable. Missing values are allowed here, but pgmpy's searches refuse them. Those read only the
        names from the frame that they are given, so give them ``data.isna()``.
    scoring_method : {"bic-g", "aic-g"}, default="bic-g"
    ties : {"auto", "midrank"}, default="auto"
        With "auto", a value that many rows share stands for an interval of the normal score. With "midrank" it
        stands for one score, as in huge.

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

    def __init__(self, data: Any, scoring_method: str = "bic-g", ties: Ties = "auto") -> None:
        if scoring_method not in ("aic-g", "bic-g"):
            raise ValueError(f"scoring_method must be 'aic-g' or 'bic-g', got {scoring_method!r}.")
        table = read_table(data)
        scores = ScoreTable.of(table, ties=ties, winsorize=True)
        # The base class would list each column's distinct values, which only discrete scores need.
        super().__init__(pd.DataFrame())
        self.data, self.variables = data, table.names
        self.scoring_method, self.ties = scoring_method, ties
        self._families = Families(table.names, scores)
        self._n_rows = scores.n_rows
        self._variances = scores.covariance.diagonal()
        # An arc is only as sure as the rows that hold both its ends, but the likelihood counts all the rows.
        rows = np.maximum(scores.effective_rows(scores.correlation), MIN_ROWS)
        self._penalties = (np.log(rows) / 2 if scoring_method == "bic-g" else 1.0) * self._n_rows / rows

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.data, self.scoring_method, self.ties)  # pgmpy's cache of scores cannot be pickled

    def _local_score(self, variable: Hashable, parents: Iterable[Hashable]) -> float:
        given, own = self._families.scores(list(parents)), self._families.scores([variable])
        if len(given) + len(own) + 2 > self._n_rows:
            return -math.inf  # so many parents would fit perfectly by chance
        residual_sds = self._families.loadings(given + own).diagonal()[len(given) :].tolist()
        total = 0.0
        for score, sd in zip(own, residual_sds, strict=True):
            log_likelihood = -self._n_rows / 2 * (math.log(2 * math.pi * self._variances[score] * sd**2) + 1)
            # The diagonal entry counts twice: for the mean and for the variance.
            total += log_likelihood - self._penalties[score, [*given, score, score]].sum()
        return float(total)
