"""A rank-based test of conditional independence, which turns pgmpy's PC into the Rank PC."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import chdtrc, ndtri

from pgmpy_npbn.alternatives.families import Families
from pgmpy_npbn.gaussians import Gaussians
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.tables import read_table

_RESAMPLES = 200  # give a standard error to within 5%


class RankFisherZ:
    """Fisher's z test on the partial correlation of the normal scores.

    Where a variable of the test has ties, Fisher's variance is too small, so it comes from resamples of the rows.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A column per variable. Missing values are allowed here, but pgmpy's ``PC`` refuses them. It reads only the
        names from the frame that it is given, so give it ``data.isna()``.
    ties : {"auto", "midrank"}, default="auto"
        With "auto", a value that many rows share stands for an interval of the normal score. With "midrank" it
        stands for one score, as in Harris and Drton's test.

    Attributes
    ----------
    statistic_, p_value_, effect_size_ : float
        The last test's z, its two-sided p-value and the absolute partial correlation. For an unordered
        category, z has no sign and the correlation is the largest among its scores.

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

    def __init__(self, data: Any, ties: Ties = "auto") -> None:
        self.data, self.ties = data, ties
        table = read_table(data)
        self._table = ScoreTable.of(table, ties=ties)
        self._families = Families(table.names, self._table)
        self._tied = set(np.flatnonzero(self._table.tied).tolist())
        # A bit per row, so that counting the rows of a test takes no pass over the data.
        self._missing = [int.from_bytes(np.packbits(~column).tobytes()) for column in self._table.observed.T]

    def run_test(self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = ()) -> tuple[float, float]:
        """Return the statistic and the p-value for the independence of ``X`` and ``Y`` given ``Z``.

        Examples
        --------
        >>> import numpy as np
        >>> from pgmpy_npbn import RankFisherZ
        >>> test = RankFisherZ(np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1))
        >>> statistic, p_value = test.run_test("x0", "x2")
        >>> p_value < 0.001
        True
        """
        if isinstance(Z, str):
            raise ValueError(f"Z must be a list of variables: write [{Z!r}].")
        Z = list(Z)
        given, first, second = (self._families.scores(names) for names in (Z, [X], [Y]))
        family = given + first + second
        if X == Y or X in Z or Y in Z:
            raise ValueError(f"X and Y must differ from each other and from Z, got {X!r}, {Y!r} and {Z!r}.")
        missing = 0
        for score in family:
            missing |= self._missing[score]
        # Partial rows improve the estimate, but only whole ones count as evidence, which keeps the test's size.
        freedom = self._table.n_rows - missing.bit_count() - len(family) - 1
        if freedom <= 0:
            statistic, correlation = 0.0, 0.0
        elif self._tied.isdisjoint(family):
            shared, own = self._families.loadings(family)[-1, -2:].tolist()
            correlation = shared / math.hypot(shared, own)
            statistic = math.sqrt(freedom) * math.asinh(shared / own)  # atanh of the correlation
        else:
            statistic, correlation = self._test_with_ties(given, first, second)
        p_value = math.erfc(abs(statistic) / math.sqrt(2))
        self.statistic_, self.p_value_, self.effect_size_ = statistic, p_value, abs(correlation)
        return statistic, p_value

    def is_independent(
        self, X: Hashable, Y: Hashable, Z: Iterable[Hashable] = (), significance_level: float = 0.05
    ) -> bool:
        """Return whether the p-value is at least ``significance_level``.

        Examples
        --------
        >>> import numpy as np
        >>> from pgmpy_npbn import RankFisherZ
        >>> test = RankFisherZ(np.random.default_rng(0).normal(size=(500, 3)).cumsum(axis=1))
        >>> test.is_independent("x0", "x2"), test.is_independent("x0", "x2", ["x1"])
        (False, True)
        """
        # pgmpy reads the p-value back from `self`, where another of PC's threads may have replaced it.
        return self.run_test(X, Y, Z)[1] >= significance_level

    __call__ = is_independent  # pgmpy takes any callable as a test

    def _test_with_ties(self, given: list[int], first: list[int], second: list[int]) -> tuple[float, float]:
        remaining = self._resamples.regression(np.array(given, dtype=np.int64), np.array(first + second)).covariances
        partials = standardized(remaining)[:, : len(first), len(first) :].reshape(len(remaining), -1)
        transformed = np.arctanh(partials.clip(-1 + 1e-12, 1 - 1e-12))
        # Fisher's is the least that the variance can be, also where the resamples all meet a limit.
        z = transformed[0] / np.maximum(transformed[1:].std(axis=0), self._table.n_rows**-0.5)
        if len(z) == 1:
            return float(z[0]), float(partials[0, 0])
        return float(-ndtri(max(chdtrc(len(z), z @ z), 1e-300) / 2)), float(np.abs(partials[0]).max())

    @cached_property
    def _resamples(self) -> Gaussians:
        """A component for the whole sample, then one for each resample."""
        from pgmpy_npbn.latent.resampling import Resampler, draw_counts  # loads Numba

        table = self._table
        resampled = Resampler(table).covariances(draw_counts(np.random.default_rng(0), _RESAMPLES, table.n_rows, None))
        matrices = np.concatenate([table.correlation[None], resampled]) + 1e-9 * np.eye(table.n_scores)
        return Gaussians(np.ones(len(matrices)), np.zeros(matrices.shape[:2]), matrices)
