"""A Monte Carlo test of a fitted network against a table, pair by pair."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table, as_frame, read_table, read_weights, require_count
from pgmpy_npbn.tables.ranks import mid_ranks

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network

MAX_VARIABLES = 200
MIN_ROWS = 20
FALSE_ALARM_RATE = 0.05
_MAX_ROWS, _MAX_CELLS = 5000, 100_000  # enough to show any difference beyond the tolerances
_MAX_LEVELS = 8  # of a category, so that one variable cannot use up the false alarm rate
# No model is exactly right, so on a long table every difference is significant. Smaller ones than these are not misses.
_CORRELATION_TOLERANCE = 0.05
_COUNT_TOLERANCE = 0.15

_SHAPES = ["correlation", "curve", "spread"]
_ASPECTS = [*_SHAPES, "both low", "both high", "low and high"]
_IS_SYMMETRIC = np.array([aspect not in ("curve", "low and high") for aspect in _ASPECTS])


@dataclass(frozen=True, repr=False)
class FitCheck:
    """The result of `check_fit`.

    Attributes
    ----------
    passed : bool
        Whether nothing was missed.
    p_value : float
        The share of the network's own tables that differ from it as much, in their worst pair.
    misses : pandas.DataFrame
        ``first, second, aspect, observed, expected, p_value``, worst first. The p-values allow for the number of pairs.
    n_rows : int
        The rows that were compared.
    advice : str
        The finding, and what to try, in a sentence or two.
    """

    passed: bool
    p_value: float
    misses: pd.DataFrame
    n_rows: int
    advice: str

    def __repr__(self) -> str:
        worst = self.misses.head(10).to_string(index=False, float_format="{:.3g}".format)
        return self.advice if self.passed else f"{self.advice}\n{worst}"


def check_fit(
    model: "Network",
    data: Any,
    *,
    sample_weight: ArrayLike | None = None,
    n_simulations: int = 199,
    seed: int | None = 0,
) -> FitCheck:
    """Find the pairs of variables whose correlation, curve or joint tails the network's simulation misses.

    The table is compared with simulated tables of its size. One that the network itself drew fails 5% of the time,
    however many pairs it has. Only ranks are compared, so the margins are not checked.

    Parameters
    ----------
    model : CopulaBayesianNetwork
    data : pandas.DataFrame or numpy.ndarray
        The fitted rows or new ones, with 2 to 200 of the network's variables. Other columns are ignored. Missing values
        are drawn from the network, and a long table is sampled.
    sample_weight : array-like, optional
        Survey weights, as in `fit`.
    n_simulations : int, default=199
    seed : int or None, default=0

    Returns
    -------
    FitCheck
        With ``passed``, ``p_value``, ``misses``, ``n_rows`` and ``advice``.

    Examples
    --------
    >>> import numpy as np, pandas as pd
    >>> from pgmpy_npbn import CopulaBayesianNetwork, check_fit
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 500))
    >>> data = pd.DataFrame({"x": x, "y": x**2 + noise})
    >>> model = CopulaBayesianNetwork([("x", "y")])
    >>> check_fit(model.fit(data), data).misses.loc[0, ["first", "second", "aspect"]].tolist()
    ['x', 'y', 'curve']
    >>> check_fit(model.fit(data, n_components="auto"), data).passed
    True
    """
    require_count("n_simulations", n_simulations, 19, 9_999)
    rng, frame, margins = np.random.default_rng(seed), as_frame(data), model.margins
    names = [name for name in margins if name in frame.columns]
    if not 2 <= len(names) <= MAX_VARIABLES:
        raise ValueError(
            f"check_fit takes 2 to {MAX_VARIABLES} of the network's variables, and the data has {len(names)}."
        )
    types = [margins[name].column_type for name in names]
    frame = frame[names].iloc[_choose_rows(len(frame), len(names), sample_weight, rng)]
    if np.isnan(read_table(frame, names, types).values).any():
        frame = model.impute(frame, draw=True, seed=int(rng.integers(2**32)))
    table = read_table(frame, names, types)

    columns = _Columns.of(table)
    measures, at_once = [columns.measure(table.values)], _MAX_CELLS // table.values.size or 1
    for start in progress_bar("Checking the fit", range(0, n_simulations, at_once)):
        count = min(at_once, n_simulations - start)
        rows = model.simulate(count * len(frame), include_latents=True, seed=int(rng.integers(2**32)))
        measures += map(columns.measure, np.split(read_table(rows, names, types).values, count))
    misses, p_value = _compare(np.array(measures), columns)
    return FitCheck(misses.empty, p_value, misses, len(frame), _advise(misses, model.dependence))


def _choose_rows(n_rows: int, n_columns: int, sample_weight: ArrayLike | None, rng: np.random.Generator) -> IntArray:
    """A sample of the population that the rows stand for: each is kept with a chance in proportion to its weight."""
    weights = read_weights(sample_weight, n_rows)
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(rng.random(n_rows) * weights.max() < weights)
    if len(rows) < MIN_ROWS:
        raise ValueError(
            f"check_fit needs at least {MIN_ROWS} rows, and has {len(rows)}"
            + ("." if weights is None else " after thinning them by their weights.")
        )
    limit = min(_MAX_ROWS, _MAX_CELLS // n_columns)
    return rows if len(rows) <= limit else rng.choice(rows, limit, replace=False)


class _Columns(NamedTuple):
    """What is ranked: each ordered variable, and a yes/no column for each common level of an unordered one."""

    labels: list[Hashable]
    variables: IntArray
    codes: FloatArray  # NaN for an ordered variable
    tail_rows: int
    compared: BoolArray  # [aspect, first, second]

    @classmethod
    def of(cls, table: Table) -> "_Columns":
        n_rows = len(table.values)
        tail_rows = round(np.clip(50, 0.05 * n_rows, 0.15 * n_rows))
        found: list[tuple[Hashable, int, float, bool, bool]] = []
        for variable, (name, kind) in enumerate(zip(table.names, table.types, strict=True)):
            column = table.values[:, variable]
            values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
            if not len(values):  # it applies to none of these rows
                continue
            if kind.levels is None or kind.n_scores == 1:
                # An end where values pile up is no tail.
                found.append((name, variable, np.nan, counts[0] <= tail_rows / 2, counts[-1] <= tail_rows / 2))
            else:
                common = values[np.argsort(-counts, kind="stable")[:_MAX_LEVELS]]
                found += [(f"{name} = {kind.levels[int(code)]}", variable, code, False, False) for code in common]
        labels, *rest = zip(*found, strict=True)
        variables, codes, low, high = map(np.array, rest)
        every = np.ones(len(labels), dtype=bool)
        sides = [(every, every)] * len(_SHAPES) + [(low, low), (high, high), (low, high)]
        compared = np.array([np.outer(*pair) for pair in sides]) & (variables[:, None] != variables)
        compared[_IS_SYMMETRIC] = np.triu(compared[_IS_SYMMETRIC])
        return cls(list(labels), variables, codes, tail_rows, compared)

    def measure(self, rows: FloatArray) -> FloatArray:
        """The compared aspects of every pair: correlations for the shapes, and counts of rows for the tails."""
        values, n_rows = rows[:, self.variables], len(rows)
        ranks = mid_ranks(np.where(np.isnan(self.codes), values, values == self.codes))
        slopes, bends = _slopes_and_bends(ranks)
        low, high = (ranks <= self.tail_rows) * 1.0, (ranks > (~np.isnan(ranks)).sum(axis=0) - self.tail_rows) * 1.0
        shapes = np.array([slopes.T @ slopes, bends.T @ slopes, bends.T @ bends]) / n_rows
        return np.asarray(np.concatenate([shapes, [low.T @ low, high.T @ high, low.T @ high]])[self.compared])


def _slopes_and_bends(ranks: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Each column standardised, and the part of its square that no straight line explains, standardised too.

    A column of two values has no bend, and gets zeros. So does a value that does not apply.
    """
    present = ~np.isnan(ranks)
    counts = present.sum(axis=0).clip(1)

    def standardised(values: FloatArray) -> FloatArray:
        centred = present * (values - values.sum(axis=0) / counts)
        variance = (centred**2).sum(axis=0) / counts
        return np.asarray(centred / np.sqrt(np.where(variance > 1e-12, variance, np.inf)))

    slopes = standardised(np.nan_to_num(ranks))
    squares = slopes * slopes
    return slopes, standardised(squares - slopes * (squares * slopes).sum(axis=0) / counts)


def _compare(measures: FloatArray, columns: _Columns) -> tuple[pd.DataFrame, float]:
    """Judge the first table's measures against the worst measure of each other table (Westfall and Young, 1993).

    Every table is treated alike, so if the first is just another simulation, its p-value is uniform.
    """
    aspects, firsts, seconds = np.nonzero(columns.compared)
    is_count = aspects >= len(_SHAPES)
    expected = measures.mean(axis=0)
    tolerance = np.where(is_count, _COUNT_TOLERANCE * expected, _CORRELATION_TOLERANCE)
    # Counts are about normal in their square root. The floor keeps a corner that is nearly always empty from
    # making one stray row the worst miss.
    steady = np.where(is_count, np.sqrt(np.abs(measures) + 0.375), measures)
    errors = np.abs(steady - steady.mean(axis=0)) / np.maximum(steady.std(axis=0), np.where(is_count, 0.25, 1e-9))
    errors[np.abs(measures - expected) <= tolerance] = 0
    p_values = 1 - np.searchsorted(np.sort(errors.max(axis=1)), errors[0]) / len(errors)

    missed = np.flatnonzero(p_values.round(9) <= FALSE_ALARM_RATE)
    missed = missed[np.argsort(-errors[0, missed])]
    misses = pd.DataFrame(
        {
            "first": [columns.labels[column] for column in firsts[missed]],
            "second": [columns.labels[column] for column in seconds[missed]],
            "aspect": np.take(_ASPECTS, aspects[missed]),
            "observed": measures[0, missed],
            "expected": measures[1:, missed].mean(axis=0),
            "p_value": p_values[missed],
        }
    )
    return misses, float(p_values.min())


def _advise(misses: pd.DataFrame, kind: str) -> str:
    if misses.empty:
        return "The network's simulation matches the table in every pair's correlation, curve and joint tails."
    n_pairs = len(set(map(frozenset, zip(misses["first"], misses["second"], strict=True))))
    advice = f"The network's simulation misses {n_pairs} {'pair' if n_pairs == 1 else 'pairs'} of variables."
    if (misses["aspect"] == "correlation").any():
        advice += " Where it misses a correlation, the graph may lack an arc."
    if kind == "boosted":
        return f'{advice} Curves need an arc each. For extremes that come together, try dependence="mixture".'
    if kind == "mixture":
        return f'{advice} More components may help, or dependence="boosted".'
    return f'{advice} Fitting with dependence="auto" may help, or with "boosted" if that chose the Gaussian.'
