"""A rank-based test of conditional independence, which turns pgmpy's PC into the Rank PC."""

import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from pgmpy.ci_tests import _BaseCITest

from pgmpy_npbn.data import read_table
from pgmpy_npbn.alternatives.families import Families
from pgmpy_npbn.scores import training_scores


class RankFisherZ(_BaseCITest):
    """Fisher's z test on the partial correlation of the normal scores.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A numeric column per variable. Gaps are allowed here, but pgmpy's ``PC`` refuses them. It reads only the
        names from the frame that it is given, so give it ``data.fillna(0)``.

    Attributes
    ----------
    statistic_, p_value_, effect_size_ : float
        The last test's z, its two-sided p-value and the absolute partial correlation.

    References
    ----------
    Harris and Drton (2013). PC algorithm for nonparanormal graphical models. Journal of Machine Learning Research 14.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy.causal_discovery import PC
    >>> from pgmpy_npbn import RankFisherZ
    >>> a, b, noise = np.random.default_rng(0).normal(size=(3, 500))
    >>> data = np.exp(pd.DataFrame({"a": a, "b": b, "c": a + b + noise}))
    >>> sorted(PC(ci_test=RankFisherZ(data), show_progress=False).fit(data).causal_graph_.edges)
    [('a', 'c'), ('b', 'c')]
    """

    _tags = {"name": "rank_fisher_z", "data_types": ("continuous",)}  # noqa: RUF012

    def __init__(self, data: Any) -> None:
        super().__init__(use_cache=False)
        self.data = data
        table = read_table(data)
        scores = training_scores(table)
        self._families = Families(table.names, scores)
        self._n_rows = len(scores)
        # A bit per row, so that counting the rows of a test takes no pass over the data.
        self._gaps = [int.from_bytes(np.packbits(np.isnan(column)).tobytes()) for column in scores.T]

    def run_test(self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = ()) -> tuple[float, float]:
        """The statistic and the p-value for the independence of ``X`` and ``Y`` given ``Z``."""
        self._validate_inputs(X, Y, Z)
        family = self._families.positions([*Z, X, Y])
        gaps = 0
        for position in family:
            gaps |= self._gaps[position]
        # Partial rows improve the estimate, but only whole ones count as evidence, which keeps the test's size.
        freedom = self._n_rows - gaps.bit_count() - len(family) - 1
        shared, own = self._families.loadings(family)[-2:] if freedom > 0 else (0.0, 1.0)
        statistic = math.sqrt(max(freedom, 0)) * math.asinh(shared / own)  # atanh of the partial correlation
        p_value = math.erfc(abs(statistic) / math.sqrt(2))
        self.statistic_, self.p_value_, self.effect_size_ = statistic, p_value, abs(shared) / math.hypot(shared, own)
        return statistic, p_value

    def is_independent(
        self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = (), significance_level: float = 0.05
    ) -> bool:
        """Whether the p-value is at least ``significance_level``."""
        # pgmpy reads the p-value back from `self`, where another of PC's threads may have replaced it.
        return self.run_test(X, Y, list(Z))[1] >= significance_level
