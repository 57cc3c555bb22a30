"""The determinant test of the Gaussian copula."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from pgmpy_npbn.correlations import to_rank
from pgmpy_npbn.data import FloatArray, labels, read_table, require_count, require_level
from pgmpy_npbn.scores import mid_ranks, rows_in_common, score_correlations, training_scores
from pgmpy_npbn.validation.ties import arrange, latent_matrix, pattern_of

MAX_SIMULATIONS = 100_000
_BLOCK_CELLS = 1_000_000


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
        The rank correlations of the fitted Gaussian copula.
    pairs : pandas.DataFrame
        ``first, second, empirical, normal, gap`` for each pair. `gap` is `empirical` less `normal`. The pairs whose
        gap moves the determinant most come first.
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


def copula_test(
    data: pd.DataFrame | FloatArray, n_simulations: int = 1000, level: float = 0.9, seed: int | None = 0
) -> CopulaTest:
    """Test whether a Gaussian copula explains the data's rank correlations.

    The test compares two determinants: DER, of Spearman's matrix, and DNR, of the rank correlations that a Gaussian
    copula fitted to the normal scores implies.

    Parameters
    ----------
    data : pandas.DataFrame or numpy.ndarray
        A column per variable. Gaps and ties are allowed.
    n_simulations : int, default=1000
        How many values of DNR to draw for the band.
    level : float, default=0.9
        The share of those that the band holds.
    seed : int or None, default=0

    Returns
    -------
    CopulaTest

    Notes
    -----
    The central band of the simulated DNR misses DER even under a true Gaussian copula when the variables are many,
    weakly dependent or heavily tied. So it is widened to hold the range of DER that such a copula gives, or replaced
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
    table = read_table(data)
    scores, ranks = training_scores(table), mid_ranks(table.values)
    n_rows = rows_for_determinant(scores)
    pearson = score_correlations(scores)
    normal = to_rank(pearson)
    empirical = score_correlations((ranks - np.nanmean(ranks, axis=0)) / np.nanstd(ranks, axis=0))
    # Logarithms throughout: the determinants of wide tables underflow.
    log_der, log_dnr = float(log_determinant(empirical)), float(log_determinant(normal))

    rng = np.random.default_rng(seed)
    simulated = simulate_log_dnr(pearson, n_rows, n_simulations, rng)
    usual_low, usual_high = central_band(simulated, level)
    low, high = (log_dnr + ratio for ratio in _log_ratio_band(pearson, scores, ranks, n_rows, level, rng))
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
    )


def check_n_simulations(n_simulations: int) -> None:
    require_count("n_simulations", n_simulations, 20, MAX_SIMULATIONS)


def rows_for_determinant(scores: FloatArray) -> int:
    """The size of the samples to simulate: with gaps, the rows that the average pair has in common."""
    n_variables = scores.shape[1]
    if n_variables < 2:
        raise ValueError("A copula joins at least 2 variables, but the data has 1.")
    n_rows = int(rows_in_common(scores)[np.triu_indices(n_variables, 1)].mean())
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
    for start in range(0, n_simulations, block):
        count = min(block, n_simulations - start)
        # Bartlett's factors, a block at once: scipy.stats.wishart loops over its draws in Python.
        factors = np.zeros((count, size, size))
        factors[:, below] = rng.standard_normal((count, below.sum()))
        factors[:, diagonal] = np.sqrt(rng.chisquare(n_rows - 1 - np.arange(size), (count, size)))
        factors = root @ factors
        factors /= np.linalg.norm(factors, axis=2, keepdims=True)
        drawn.append(log_determinant(to_rank(factors @ factors.mT)))
    return np.concatenate(drawn)


def _log_ratio_band(
    pearson: FloatArray, scores: FloatArray, ranks: FloatArray, n_rows: int, level: float, rng: np.random.Generator
) -> tuple[float, float]:
    """Where log(DER / DNR) lies under a true Gaussian copula of the data's size and ties.

    This takes whole ranked samples, which cost far more than Wishart draws, so a few give a prediction interval.
    """
    score_patterns = np.array([pattern_of(column, n_rows) for column in scores.T])
    rank_patterns = np.array([pattern_of(column, n_rows) for column in ranks.T])
    root = _square_root(latent_matrix(pearson, score_patterns))
    ridge = 1e-9 * np.eye(len(root))  # in a short sample, two columns can rank alike by chance
    ratios = np.empty(np.clip(_BLOCK_CELLS // score_patterns.size, 6, 20))
    for sample in range(len(ratios)):
        order = np.argsort(root @ rng.standard_normal(score_patterns.shape))
        empirical, fitted = (np.corrcoef(arrange(patterns, order)) for patterns in (rank_patterns, score_patterns))
        ratios[sample] = log_determinant(empirical + ridge) - log_determinant(to_rank(fitted) + ridge)
    reach = stats.t.ppf((1 + level) / 2, len(ratios) - 1) * ratios.std(ddof=1) * np.sqrt(1 + 1 / len(ratios))
    return ratios.mean() - reach, ratios.mean() + reach


def _square_root(correlations: FloatArray) -> FloatArray:
    """A matrix `root` with ``root @ root.T == correlations``, or as near as positive definiteness allows."""
    values, vectors = np.linalg.eigh(correlations)
    # The symmetric root is unique, so a seed gives the same draws whichever eigenvectors LAPACK picks.
    return np.asarray(vectors * np.sqrt(np.maximum(values, 1e-8)) @ vectors.T)


def _pairs_behind_verdict(names: pd.Index, empirical: FloatArray, normal: FloatArray) -> pd.DataFrame:
    gap = empirical - normal
    # To first order, log(DER / DNR) is the sum of these terms.
    effect = np.abs(gap * np.linalg.pinv(normal, hermitian=True))
    first, second = np.triu_indices(len(names), 1)
    order = np.argsort(-effect[first, second], kind="stable")
    first, second = first[order], second[order]
    return pd.DataFrame(
        {
            "first": names[first],
            "second": names[second],
            "empirical": empirical[first, second],
            "normal": normal[first, second],
            "gap": gap[first, second],
        }
    )
