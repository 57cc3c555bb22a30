"""A Cramér-von Mises test of the Gaussian copula for each pair of variables."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import optimize, stats

from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, IntArray, read_table
from pgmpy_npbn.tables.ranks import normal_scores, refuse_unlearnable
from pgmpy_npbn.validation.copulas import gaussian_copula, joint_counts, rivals
from pgmpy_npbn.validation.determinant import check_n_simulations
from pgmpy_npbn.validation.ties import arrange, has_ties, hermite_coefficients, pattern_of, thin

MIN_SHARED_ROWS = 20
MAX_VARIABLES = 200
_HINT_BELOW = 0.05
# The statistic's distribution under a true copula has settled by 400 rows, so larger samples are not simulated.
# Where most of a variable is one value, it takes enough rows to hold 200 others.
_SIMULATED_ROWS, _MAX_SIMULATED_ROWS = 400, 4000
_OTHER_VALUES, _MIN_OTHER_VALUES = 200, 10
_SAMPLES_PER_BLOCK = 50
_ROWS_FOR_HINT = 2000
_ROWS_FOR_TIES = 20_000
_COLUMNS = ["first", "second", "n_rows", "statistic", "p_value", "better_fit", "hint"]


def pair_tests(data: pd.DataFrame | FloatArray, n_simulations: int = 500, seed: int | None = 0) -> pd.DataFrame:
    """Test each pair of variables against a Gaussian copula, and say what fits better where it fails.

    The statistic sums, over the rows, the squared difference between the empirical and the fitted copula. Its p-value
    comes from a parametric bootstrap that keeps each variable's ties.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        At most 200 columns. Each pair uses the rows in which both are present.
    n_simulations : int, default=500
        The size of the bootstrap. No p-value is below ``1 / (n_simulations + 1)``.
    seed : int or None, default=0

    Returns
    -------
    pandas.DataFrame
        ``first, second, n_rows, statistic, p_value, better_fit, hint``, worst pair first. The p-values are not adjusted
        for the number of pairs. Below 0.05, `better_fit` names the closest of the Clayton, Gumbel and Frank copulas in
        any rotation, if it beats the Gaussian one, and `hint` describes it. A pair that cannot be tested has no
        p-value, and `hint` says why.

    References
    ----------
    Genest, Rémillard and Beaudoin (2009). Goodness-of-fit tests for copulas: a review and a power study.
    Insurance: Mathematics and Economics 44.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy_npbn import pair_tests
    >>> rng = np.random.default_rng(0)
    >>> frailty = rng.gamma(0.5, size=(500, 1))
    >>> lifetimes = pd.DataFrame(frailty / rng.exponential(size=(500, 2)), columns=["pump", "valve"])
    >>> pair_tests(lifetimes).loc[0, ["better_fit", "hint"]].tolist()
    ['Clayton', 'tightest where pump is low and valve is low']
    """
    check_n_simulations(n_simulations)
    table = read_table(data)
    if len(table.names) > MAX_VARIABLES:
        raise ValueError(f"pair_tests takes at most {MAX_VARIABLES} variables, got {len(table.names)}. Pass a subset.")
    refuse_unlearnable(table)
    columns = np.ascontiguousarray(table.values.T)
    present = ~np.isnan(columns)
    complete = {i: _Ranked.of(column) for i, column in enumerate(columns) if present[i].all()}
    bootstrap = _Bootstrap(n_simulations, np.random.SeedSequence(seed))

    rows = []
    for i, j in progress_bar("Pairs", list(combinations(range(len(columns)), 2))):
        shared = present[i] & present[j]
        names = table.names[i], table.names[j]
        row = {"first": names[0], "second": names[1], "n_rows": int(shared.sum())}
        if unordered := [table.names[k] for k in (i, j) if table.types[k].n_scores > 1]:
            rows.append(row | {"hint": f"not tested: {unordered[0]} has no order"})
            continue
        if shared.sum() < MIN_SHARED_ROWS:
            rows.append(row | {"hint": f"not tested: fewer than {MIN_SHARED_ROWS} rows have both"})
            continue
        first, second = (complete[k] if shared.all() else _Ranked.of(columns[k, shared]) for k in (i, j))
        rows.append(row | _test_pair(first, second, names, bootstrap))
    results = pd.DataFrame(rows, columns=_COLUMNS)
    return results.sort_values(["p_value", "statistic"], ascending=[True, False], ignore_index=True)


@dataclass(frozen=True)
class _Ranked:
    """One variable of a pair, without missing values."""

    # Ties share their highest rank, because only there does a copula say anything about tied values.
    ranks: IntArray
    scores: FloatArray
    pattern: FloatArray
    tied: bool
    n_values: int
    share_off_mode: float

    @classmethod
    def of(cls, column: FloatArray) -> "_Ranked":
        scores = normal_scores(column[:, None])[:, 0]
        pattern = np.sort(scores)
        counts = np.unique(pattern, return_counts=True)[1]
        ranks = stats.rankdata(column, "max").astype(np.int64)
        return cls(ranks, scores, pattern, has_ties(pattern), len(counts), 1 - counts.max() / len(column))

    @cached_property
    def coefficients(self) -> FloatArray:
        return hermite_coefficients([pattern_of(self.pattern, min(len(self.pattern), _ROWS_FOR_TIES))])


def _fit_correlations(first: _Ranked, second: _Ranked, second_scores: FloatArray) -> FloatArray:
    """The Gaussian copula's parameter for each line of `second_scores`, an arrangement of the second's scores."""
    centred = first.scores - first.scores.mean()
    spread = len(centred) * first.scores.std() * second.scores.std()
    observed: FloatArray = np.clip(second_scores @ centred / spread, -0.9999, 0.9999)
    if not (first.tied or second.tied):
        return observed
    from pgmpy_npbn.latent.ties import invert_mehler  # loads Numba

    matrices = np.multiply.outer(np.atleast_1d(observed), np.ones((2, 2)))
    latent = invert_mehler(matrices, np.vstack([first.coefficients, second.coefficients]))
    return latent[:, 1, 0].reshape(np.shape(observed))


def _pseudo_observations(first_ranks: IntArray, second_ranks: IntArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Each row's place in both variables, and the empirical copula there."""
    scale = len(first_ranks) + 1
    counts = joint_counts(np.broadcast_to(first_ranks, second_ranks.shape), second_ranks)
    return first_ranks / scale, second_ranks / scale, counts / scale


class _Bootstrap:
    """Statistics under a true Gaussian copula. Pairs without ties share them if size and correlation are alike."""

    def __init__(self, n_simulations: int, seed: np.random.SeedSequence) -> None:
        self.n_simulations = n_simulations
        self.seed = seed
        self.shared: dict[tuple[int, float], FloatArray] = {}

    def p_value(self, statistic: float, first: _Ranked, second: _Ranked, correlation: float) -> float:
        wanted = round(_OTHER_VALUES / min(first.share_off_mode, second.share_off_mode))
        n_rows = min(len(first.ranks), max(wanted, _SIMULATED_ROWS), _MAX_SIMULATED_ROWS)
        if first.tied or second.tied:
            simulated = self._simulate(thin(first.pattern, n_rows), thin(second.pattern, n_rows), correlation)
        else:
            key = n_rows - n_rows % (10 if n_rows < 200 else 50), round(float(np.arctanh(correlation)) * 20) / 20
            if key not in self.shared:
                distinct = np.arange(key[0], dtype=float)
                self.shared[key] = self._simulate(distinct, distinct, np.tanh(key[1]))
            simulated = self.shared[key]
        return (1 + int(np.sum(simulated >= statistic))) / (1 + self.n_simulations)

    def _simulate(self, first_pattern: FloatArray, second_pattern: FloatArray, correlation: float) -> FloatArray:
        # Every pair starts from the same seed, so its p-value does not depend on which other columns are present.
        rng = np.random.default_rng(self.seed)
        first, second = _Ranked.of(first_pattern), _Ranked.of(second_pattern)
        statistics = []
        for start in range(0, self.n_simulations, _SAMPLES_PER_BLOCK):
            shape = min(_SAMPLES_PER_BLOCK, self.n_simulations - start), len(first.ranks)
            x, noise = np.sort(rng.standard_normal(shape)), rng.standard_normal(shape)
            order = np.argsort(correlation * x + np.sqrt(1 - correlation**2) * noise)
            fitted = _fit_correlations(first, second, arrange(second.scores, order))
            u, v, empirical = _pseudo_observations(first.ranks, arrange(second.ranks, order))
            statistics.append(np.sum((empirical - gaussian_copula(u, v, fitted[:, None])) ** 2, axis=1))
        return np.concatenate(statistics)


def _test_pair(
    first: _Ranked, second: _Ranked, names: tuple[Hashable, Hashable], bootstrap: _Bootstrap
) -> dict[str, object]:
    for variable, name in zip((first, second), names, strict=True):
        if variable.share_off_mode * min(len(variable.ranks), _MAX_SIMULATED_ROWS) < _MIN_OTHER_VALUES:
            return {"hint": f"not tested: {name} is nearly always the same"}
    if first.n_values == second.n_values == 2:
        return {"hint": "not tested: with so few distinct values, any copula fits"}
    correlation = float(_fit_correlations(first, second, second.scores))
    u, v, empirical = (values.ravel() for values in _pseudo_observations(first.ranks, second.ranks[None]))
    statistic = float(np.sum((empirical - gaussian_copula(u, v, correlation)) ** 2))
    p_value = bootstrap.p_value(statistic, first, second, correlation)
    result: dict[str, object] = {"statistic": statistic, "p_value": p_value}
    if p_value >= _HINT_BELOW:
        return result

    u, v, empirical = (thin(values, min(len(values), _ROWS_FOR_HINT)) for values in (u, v, empirical))
    misfits = {rival: _least_misfit(empirical, partial(rival.cdf, u, v), 0.001, 0.92) for rival in rivals(correlation)}
    best = min(misfits, key=misfits.__getitem__)
    # The Gaussian copula is refitted as its rivals were, or they would win by the fitting alone.
    if misfits[best] < _least_misfit(empirical, partial(gaussian_copula, u, v), -0.999, 0.999):
        return result | {"better_fit": best.family, "hint": best.describe(*names)}
    return result | {"hint": "no Clayton, Gumbel or Frank copula fits better"}


def _least_misfit(empirical: FloatArray, copula: Callable[[float], FloatArray], low: float, high: float) -> float:
    """The smallest statistic that a copula reaches with its parameter between `low` and `high`."""
    best = optimize.minimize_scalar(
        lambda parameter: np.sum((empirical - copula(parameter)) ** 2), bounds=(low, high), options={"xatol": 1e-3}
    )
    return float(best.fun)
