"""How sure a scenario's effect is: intervals from resamples, each with its own margins, graph and parameters."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from pgmpy_npbn.data import FloatArray, IntArray, Table, labels, read_table, require_count, require_level
from pgmpy_npbn.margins import EmpiricalMargin
from pgmpy_npbn.network.evidence import read_number
from pgmpy_npbn.network.model import CopulaBayesianNetwork
from pgmpy_npbn.network.parameters import Parameters, fit_parameters
from pgmpy_npbn.network.prediction import filled
from pgmpy_npbn.scores import normal_scores
from pgmpy_npbn.search.resampling import Sample, draw_counts, read_groups
from pgmpy_npbn.uncertainty.resampled import resampled_correlations, resampled_means, resampled_ranks

if TYPE_CHECKING:
    from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

MIN_RESAMPLES, MAX_RESAMPLES = 20, 100_000

_CELLS_AT_ONCE = 1 << 23


def scenario_intervals(
    model: CopulaBayesianNetwork,
    data: Any,
    scenarios: Mapping[Any, Mapping[Any, float | None]],
    *,
    search: "NonparanormalHillClimb | None",
    baseline: Mapping[Any, Any] | None = None,
    groups: Any = None,
    n_resamples: int = 200,
    level: float = 0.9,
    seed: int | None = None,
) -> pd.DataFrame:
    """Each variable's mean under each scenario, and its change from a baseline, with bootstrap intervals.

    The estimates come from ``model``, and now and then lie outside their intervals.

    Parameters
    ----------
    model : CopulaBayesianNetwork
        Fitted to ``data``.
    data : DataFrame or 2-D array
    scenarios : dict of name to evidence
        Evidence maps variables to numbers, and is laid over the baseline. None frees a variable of the baseline.
    search : NonparanormalHillClimb or None
        Each resample climbs once to a graph of its own under this estimator's options. Pass None only if the graph
        is known beforehand: with a learned graph held fixed, the intervals are far too narrow.
    baseline : evidence, or dict of scenario name to evidence, optional
    groups : array-like, optional
        A label per row. Whole groups are resampled, which is right when rows of a group resemble each other.
    n_resamples : int
    level : float
        The intervals' confidence level.
    seed : int, optional

    Returns
    -------
    DataFrame
        A row per scenario and variable: ``scenario, variable, baseline, mean, mean_low, mean_high, change,
        change_low, change_high, extrapolated``.

    Examples
    --------
    >>> from scipy import stats
    >>> from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, scenario_intervals
    >>> margins = {"rain": stats.gamma(2, scale=10), "flow": stats.lognorm(0.5, scale=100)}
    >>> data = CopulaBayesianNetwork.from_experts(margins, {("rain", "flow"): 0.7}).simulate(400, seed=0)
    >>> search = NonparanormalHillClimb(seed=0).fit(data)
    >>> model = CopulaBayesianNetwork(search.causal_graph_).fit(data)
    >>> effects = scenario_intervals(model, data, {"wet": {"rain": 40}}, baseline={"rain": 20}, search=search, seed=0)
    >>> effects.query("change_low > 0")["variable"].tolist()
    ['rain', 'flow']
    """
    require_count("n_resamples", n_resamples, MIN_RESAMPLES, MAX_RESAMPLES)
    require_level(level)
    parameters = model.parameters
    names = parameters.names
    settings, before, after = _read_settings(parameters, scenarios, baseline or {})
    table = read_table(data, names)
    row_groups = read_groups(groups, len(table.values))
    if fit_parameters(table, parameters.parent_names, parameters.parent_names) != parameters:
        raise ValueError("The model is not the fit of this data, so resamples of the data say nothing about it.")

    means = filled(parameters, Table(names, settings))
    rng = np.random.default_rng(seed)
    draws = np.concatenate(list(_resample(parameters, table, settings, search, row_groups, n_resamples, rng)))
    n_units = len(table.values) if row_groups is None else int(row_groups.max()) + 1
    mean_low, mean_high = _interval(draws[:, after], level, n_units)
    change_low, change_high = _interval(draws[:, after] - draws[:, before], level, n_units)
    outside = np.any([margin.extrapolates(x) for margin, x in zip(parameters.margins, settings.T, strict=True)], axis=0)
    columns = {
        "scenario": labels([scenario for scenario in scenarios for _ in names]),
        "variable": labels(names * len(scenarios)),
        "baseline": means[before].ravel(),
        "mean": means[after].ravel(),
        "mean_low": mean_low.ravel(),
        "mean_high": mean_high.ravel(),
        "change": (means[after] - means[before]).ravel(),
        "change_low": change_low.ravel(),
        "change_high": change_high.ravel(),
        "extrapolated": (outside[before] | outside[after]).repeat(len(names)),
    }
    return pd.DataFrame(columns)


def _interval(draws: FloatArray, level: float, n_units: int) -> FloatArray:
    """Percentiles, moved outwards as Student's t would: resamples of few units spread too little (Hesterberg, 2015)."""
    tail = ndtr(np.sqrt(n_units / (n_units - 1)) * stdtrit(n_units - 1, (1 - level) / 2))
    return np.asarray(np.quantile(draws, [tail, 1 - tail], axis=0, method="weibull"))


def _read_settings(
    parameters: Parameters, scenarios: Mapping[Any, Any], baseline: Mapping[Any, Any]
) -> tuple[FloatArray, list[int], list[int]]:
    """The distinct rows of evidence, and for each scenario the row of its baseline and its own."""
    if not scenarios or not all(isinstance(evidence, Mapping) for evidence in scenarios.values()):
        raise ValueError(f"scenarios maps names to evidence, such as {{'wet': {{'rain': 40}}}}; got {scenarios!r}.")
    per_scenario = bool(baseline) and all(isinstance(evidence, Mapping) for evidence in baseline.values())
    if per_scenario and baseline.keys() != scenarios.keys():
        raise ValueError(f"There are baselines for {list(baseline)}, but the scenarios are {list(scenarios)}.")
    rows: dict[bytes, int] = {}

    def row_of(evidence: Mapping[Hashable, Any]) -> int:
        row = np.full(len(parameters.names), np.nan)
        for position, (name, value) in zip(parameters.positions(evidence), evidence.items(), strict=True):
            if value is not None:
                row[position] = read_number(name, value)
        return rows.setdefault(row.tobytes(), len(rows))

    baselines = [baseline[scenario] if per_scenario else baseline for scenario in scenarios]
    before = [row_of(start) for start in baselines]
    after = [row_of({**start, **evidence}) for start, evidence in zip(baselines, scenarios.values(), strict=True)]
    return np.array([np.frombuffer(row) for row in rows]), before, after


def _resample(
    parameters: Parameters,
    table: Table,
    settings: FloatArray,
    search: "NonparanormalHillClimb | None",
    groups: IntArray | None,
    n_resamples: int,
    rng: np.random.Generator,
) -> Iterator[FloatArray]:
    """``means[resample, setting, variable]``, in batches that bound the memory."""
    n_rows, p = table.values.shape
    frame = pd.DataFrame(table.values, columns=labels(table.names), copy=False)
    # Ranking each resample anew would change its correlations by far less than their sampling error.
    sample = Sample(normal_scores(table.values))
    ranks = [cast(EmpiricalMargin, margin).ranked for margin in parameters.margins]
    orders = table.values.T.argsort(axis=1)
    cells = n_rows // 8 + 8 * p * p + 2 * sum(len(ranked.values) for ranked in ranks)
    # The batches decide the random draws, so their size must not depend on what is asked.
    step = _CELLS_AT_ONCE // cells + 1
    for start in range(0, n_resamples, step):
        counts = draw_counts(rng, min(step, n_resamples - start), n_rows, groups)
        graphs = None if search is None else search.climb_resamples(frame, counts, rng)
        correlation = resampled_correlations(sample.covariances(counts), graphs, parameters.parents)
        margins = [resampled_ranks(ranked, order, counts) for ranked, order in zip(ranks, orders, strict=True)]
        yield resampled_means(margins, correlation, settings)
