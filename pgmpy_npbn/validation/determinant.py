"""The determinant test of the Gaussian copula."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import ndtr

from pgmpy_npbn.gaussians.correlations import to_pearson, to_rank
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.latent.missing import fit_gaussian
from pgmpy_npbn.latent.ties import invert_mehler, mehler
from pgmpy_npbn.margins import Ties
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, Table, labels, read_table, require_count, require_level
from pgmpy_npbn.tables.ranks import mid_ranks
from pgmpy_npbn.validation.ties import arrange, has_ties, hermite_coefficients, pattern_of

MAX_SIMULATIONS = 100_000
_BLOCK_CELLS = 1_000_000
_MAX_SIMULATED_ROWS = 20_000  # by then the ratio's bias and spread follow their laws, and are scaled to longer tables


@dataclass(frozen=True, eq=False)
class CopulaTest:
    """The result of `copula_test`.

    Attributes
    ----------
    der, dnr : float
        The determinants of `empirical` and `normal`.
    dnr_low, dnr_high : float
        The band in which `der` should lie.
    rejected : bool
        Whether `der` lies outside the band.
    simulated : numpy.ndarray
        The simulated values of `dnr`.
    empirical : pandas.DataFrame
        Spearman's rank correlations.
    normal : pandas.DataFrame
        Those that the fitted Gaussian copula gives to columns with the data's ties.
    pairs : pandas.DataFrame
        ``first, second, empirical, normal, gap`` for each pair. `gap` is `empirical` less `normal`. The pairs whose
        gap moves the determinant most come first.
    left_out : list
        The unordered categories, which have no ranks and so were not tested.
    """

    der: float
    dnr: float
    dnr_low: float
    dnr_high: float
    rejected: bool
    simulated: FloatArray = field(repr=False)
    empirical: pd.DataFrame = field(repr=False)
    normal: pd.DataFrame = field(repr=False)
    pairs: pd.DataFrame = field(repr=False)
    left_out: list[Hashable]


def copula_test(
    data: pd.DataFrame | FloatArray,
    n_simulations: int = 1000,
    level: float = 0.9,
    seed: int | None = 0,
    *,
    ties: Ties = "auto",
) -> CopulaTest:
    """Test whether a Gaussian copula explains the data's rank correlations.

    The test compares two determinants: DER, of Spearman's matrix, and DNR, of the rank correlations that a Gaussian
    copula fitted to the normal scores implies.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A column per variable. Missing values and ties are allowed.
    n_simulations : int, default=1000
        How many values of DNR to draw for the band.
    level : float, default=0.9
        The share of those that the band holds.
    seed : int or None, default=0
    ties : {"auto", "midrank"}, default="auto"
        With "auto", a value that many rows share stands for an interval of the normal score. With "midrank" it
        stands for one score, as in UniNet.

    Returns
    -------
    CopulaTest

    Notes
    -----
    The central band of the simulated DNR misses DER even under a true Gaussian copula when the variables are many
    or weakly dependent. So it is widened to hold the range of DER that such a copula gives, or replaced
    by that range if the two do not meet.

    References
    ----------
    Hanea, Kurowicka, Cooke and Ababei (2010). Mining and visualising ordinal data with non-parametric continuous
    BBNs. Computational Statistics and Data Analysis 54.

    Examples
    --------
    >>> import numpy as np
    >>> from pgmpy_npbn import copula_test
    >>> normal = np.random.default_rng(0).normal(size=(500, 4)).cumsum(axis=1)
    >>> copula_test(np.exp(normal)).rejected
    False
    """
    check_n_simulations(n_simulations)
    require_level(level)
    table, left_out = _ordered_columns(read_table(data))
    scores = ScoreTable.of(table, ties=ties)
    ranks = _standardized_ranks(table, scores)
    n_rows = rows_for_determinant(scores.rows_in_common)
    copula = _FittedCopula(scores, ranks, n_rows)
    normal = copula.rank_correlations(scores.moments.covariance)
    empirical = standardized(fit_gaussian(ranks).covariance)
    # Logarithms throughout: the determinants of wide tables underflow.
    log_der, log_dnr = float(log_determinant(empirical)), float(log_determinant(normal))

    rng = np.random.default_rng(seed)
    simulated = simulate_log_dnr(to_pearson(normal), n_rows, n_simulations, rng)
    usual_low, usual_high = central_band(simulated, level)
    low, high = (log_dnr + ratio for ratio in copula.log_ratio_band(level, rng))
    if usual_low <= high and low <= usual_high:
        low, high = min(low, usual_low), max(high, usual_high)

    names = labels(table.names)
    return CopulaTest(
        der=float(np.exp(log_der)),
        dnr=float(np.exp(log_dnr)),
        dnr_low=float(np.exp(low)),
        dnr_high=float(np.exp(high)),
        rejected=not low <= log_der <= high,
        simulated=np.exp(simulated),
        empirical=pd.DataFrame(empirical, index=names, columns=names),
        normal=pd.DataFrame(normal, index=names, columns=names),
        pairs=_pairs_behind_verdict(names, empirical, normal),
        left_out=left_out,
    )


def _ordered_columns(table: Table) -> tuple[Table, list[Hashable]]:
    """The table without its unordered categories, and their names."""
    kept = [position for position, kind in enumerate(table.types) if kind.n_scores == 1]
    if len(kept) == len(table.names):
        return table, []
    if len(kept) < 2:
        raise ValueError(f"The test needs at least 2 variables with an order, but the data has {len(kept)}.")
    ordered = Table([table.names[k] for k in kept], table.values[:, kept], [table.types[k] for k in kept])
    return ordered, [name for name in table.names if name not in ordered.names]


def _standardized_ranks(table: Table, scores: ScoreTable) -> FloatArray:
    """Mid-ranks with a mean of 0, and a variance of 1 if nothing ties."""
    shares = ndtr(scores.scores)  # a point's score gives its rank back, which saves sorting the rows again
    shares[:, scores.tied] = mid_ranks(table.values[:, scores.tied]) / (scores.observed[:, scores.tied].sum(axis=0) + 1)
    shares -= 0.5
    shares *= 12**0.5
    return np.asarray(shares)


def check_n_simulations(n_simulations: int) -> None:
    require_count("n_simulations", n_simulations, 20, MAX_SIMULATIONS)


def rows_for_determinant(rows_per_pair: FloatArray) -> int:
    """The size of the samples to simulate: that of the average pair."""
    n_variables = len(rows_per_pair)
    if n_variables < 2:
        raise ValueError("A copula joins at least 2 variables, but the data has 1.")
    n_rows = int(rows_per_pair[np.triu_indices(n_variables, 1)].mean())
    if n_rows <= n_variables:
        raise ValueError(
            f"The determinant needs more rows than variables, but {n_variables} variables have {n_rows} rows."
        )
    return n_rows


def log_determinant(matrices: ArrayLike) -> FloatArray:
    return np.asarray(np.linalg.slogdet(np.asarray(matrices)).logabsdet)


def central_band(values: FloatArray, level: float) -> tuple[float, float]:
    low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def simulate_log_dnr(pearson: FloatArray, n_rows: int, n_simulations: int, rng: np.random.Generator) -> FloatArray:
    """log DNR of samples from N(0, pearson). It needs only a sample's scatter matrix, which is a Wishart draw."""
    size = len(pearson)
    root = _square_root(pearson)
    below, diagonal = np.tri(size, k=-1, dtype=bool), np.eye(size, dtype=bool)
    block = max(1, _BLOCK_CELLS // size**2)
    drawn = []
    for start in progress_bar("Simulations", range(0, n_simulations, block)):
        count = min(block, n_simulations - start)
        # Bartlett's factors, a block at once: scipy.stats.wishart loops over its draws in Python.
        factors = np.zeros((count, size, size))
        factors[:, below] = rng.standard_normal((count, below.sum()))
        factors[:, diagonal] = np.sqrt(rng.chisquare(n_rows - 1 - np.arange(size), (count, size)))
        factors = root @ factors
        factors /= np.linalg.norm(factors, axis=2, keepdims=True)
        drawn.append(log_determinant(to_rank(factors @ factors.mT)))
    return np.concatenate(drawn)


class _FittedCopula:
    """The Gaussian copula of a table, as it looks through the table's ties."""

    def __init__(self, scores: ScoreTable, ranks: FloatArray, n_rows: int) -> None:
        self._scores, self._n_rows = scores, n_rows
        size = min(n_rows, max(_MAX_SIMULATED_ROWS, 100 * scores.n_scores))
        self._score_patterns = np.array([pattern_of(column, size) for column in scores.scores.T])
        self._rank_patterns = np.array([pattern_of(column, size) for column in ranks.T])
        self._score_series = hermite_coefficients(self._score_patterns)
        self._rank_series = hermite_coefficients(self._rank_patterns)
        self._corrected = scores.tied[:, None] | scores.tied

    def rank_correlations(self, covariance: FloatArray) -> FloatArray:
        """Spearman's matrix under the copula that is fitted to scores with this covariance."""
        latent = standardized(self._scores.without_ties(covariance[None])[0])
        if not self._corrected.any():
            return to_rank(latent)
        return np.where(self._corrected, mehler(latent, self._rank_series), to_rank(latent))

    def log_ratio_band(self, level: float, rng: np.random.Generator) -> tuple[float, float]:
        """Where log(DER / DNR) lies if the copula is true.

        This takes whole ranked samples, which cost far more than Wishart draws, so a few give a prediction interval.
        """
        root = _square_root(self._latent_correlations())
        ratios = np.empty(np.clip(_BLOCK_CELLS // self._score_patterns.size, 6, 20))
        for sample in range(len(ratios)):
            order = np.argsort(root @ rng.standard_normal(self._score_patterns.shape))
            ranks, scores = arrange(self._rank_patterns, order), arrange(self._score_patterns, order)
            ratios[sample] = self._log_ratio(np.asarray(np.corrcoef(ranks)), np.asarray(np.corrcoef(scores)))
        center = ratios.mean()
        half_width = stats.t.ppf((1 + level) / 2, len(ratios) - 1) * ratios.std(ddof=1) * np.sqrt(1 + 1 / len(ratios))

        # The samples of a long table are shorter than it is. Their bias falls as 1 / n, and their spread as 1 / √n.
        share = self._score_patterns.shape[1] / self._n_rows
        if share < 1:
            limit = self._log_ratio(
                *(mehler(root @ root, series) for series in (self._rank_series, self._score_series))
            )
            center, half_width = limit + (center - limit) * share, half_width * np.sqrt(share)
        return center - half_width, center + half_width

    def _log_ratio(self, of_ranks: FloatArray, of_scores: FloatArray) -> float:
        ridge = 1e-9 * np.eye(len(of_ranks))  # in a short sample, two columns can rank alike by chance
        return float(log_determinant(of_ranks + ridge) - log_determinant(self.rank_correlations(of_scores) + ridge))

    def _latent_correlations(self) -> FloatArray:
        """Also corrected for the ties that the fit takes as points, since enough rows would reveal even those."""
        latent = self._scores.correlation
        tied = np.array([has_ties(pattern) for pattern in self._score_patterns])
        uncorrected = (tied[:, None] | tied) & ~self._corrected
        if not uncorrected.any():
            return latent
        return np.where(uncorrected, invert_mehler(latent[None], self._score_series)[0], latent)


def _square_root(correlations: FloatArray) -> FloatArray:
    """A matrix `root` with ``root @ root.T == correlations``, or as near as positive definiteness allows."""
    values, vectors = np.linalg.eigh(correlations)
    # The symmetric root is unique, so a seed gives the same draws whichever eigenvectors LAPACK picks.
    return np.asarray(vectors * np.sqrt(np.maximum(values, 1e-8)) @ vectors.T)


def _pairs_behind_verdict(names: pd.Index, empirical: FloatArray, normal: FloatArray) -> pd.DataFrame:
    difference = empirical - normal
    # To first order, log(DER / DNR) is the sum of these terms.
    effect = np.abs(difference * np.linalg.pinv(normal, hermitian=True))
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-effect[first, second], kind="stable")
    first, second = first[order], second[order]
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "empirical": empirical[first, second],
            "normal": normal[first, second],
            "gap": difference[first, second],
        }
    )
