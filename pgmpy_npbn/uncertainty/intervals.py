"""Confidence intervals for scenarios, from resamples, each with its own margins, graph and parameters."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.network.evidence import Evidence, read_values
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, labels, require_count, require_level
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.gaussian import GaussianResamples
from pgmpy_npbn.uncertainty.questions import Questions, read_questions
from pgmpy_npbn.uncertainty.refitting import HalfSamples

if TYPE_CHECKING:
    from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

MAX_RESAMPLES = 100_000
MAX_FIGURES = 20_000_000


def scenario_intervals(
    model: Network,
    data: Any,
    scenarios: Mapping[Any, Evidence],
    *,
    search: "NonparanormalHillClimb | None",
    baseline: Mapping[Any, Any] | None = None,
    do: Evidence | Collection[Hashable] | None = None,
    variables: Iterable[Hashable] | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    n_resamples: int | None = None,
    level: float = 0.9,
    seed: int | None = None,
) -> pd.DataFrame:
    """Each variable's mean under each scenario, and its change from a baseline, with confidence intervals.

    The estimates come from ``model``, and every interval holds its estimate.

    Parameters
    ----------
    model : CopulaBayesianNetwork
        Fitted to ``data``.
    data : DataFrame or 2-D array
    scenarios : dict of name to evidence
        Evidence is written as for `CopulaBayesianNetwork.query`, and is laid over the baseline. None frees a variable
        of the baseline.
    search : NonparanormalHillClimb or None
        Each resample climbs once to a graph of its own under this estimator's options. Pass None only if the graph
        is known beforehand: with a learned graph held fixed, the intervals are far too narrow.
    baseline : evidence, or dict of scenario name to evidence, optional
    do : list of variables, or dict of variable to value, optional
        These variables are set, not observed, wherever a scenario or its baseline gives them a value. A dict also
        gives the values that they have where neither does.
    variables : list, optional
        The variables to answer for. By default, all of them.
    groups : array-like, optional
        A label per row. Whole groups are resampled, which is right when rows of a group resemble each other.
        Required if ``model`` was fitted with groups.
    sample_weight : array-like, optional
        The weights that ``model`` was fitted with.
    n_resamples : int, optional
        By default 200 for a Gaussian network. Any other is refitted to 12 random halves of the rows.
    level : float
        The intervals' confidence level.
    seed : int, optional

    Returns
    -------
    DataFrame
        A row per scenario and variable: ``scenario, variable, baseline, mean, mean_low, mean_high, change,
        change_low, change_high, extrapolated, implausible``. The last two are those of `Posterior`, for the scenario
        or its baseline. An unordered category has a row ``<variable>_<level>`` per level, whose mean is the level's
        probability. An ordered category's mean is that of its levels' positions, counted from 0. Dates and
        durations are in days, dates from 1970.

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
    require_level(level)
    if search is not None and (isinstance(search, type) or not hasattr(search, "climb_resamples")):
        raise TypeError(f"search is the NonparanormalHillClimb that learned the graph, or None; got {search!r}.")
    joint = model.joint
    questions = read_questions(joint, scenarios, baseline, do, variables)
    names, before, after = questions.figure_names(joint), questions.before, questions.after
    posteriors = questions.posteriors(model)
    means = questions.answers(joint)
    fitted = FittedData(model, data, sample_weight, groups, search)
    resamples = _choose_resamples(joint, fitted, questions, means)
    n_resamples = resamples.default_count if n_resamples is None else n_resamples
    require_count("n_resamples", n_resamples, resamples.min_count, MAX_RESAMPLES)
    if (size := n_resamples * means.size) > MAX_FIGURES:
        raise ValueError(
            f"Resamples x scenarios x variables is {size:,}, and the limit is {MAX_FIGURES:,}. Ask for fewer variables."
        )

    rng, draws = np.random.default_rng(seed), np.empty((n_resamples, *means.shape))
    with progress_bar("Resamples", total=n_resamples) as progress:
        for start in range(0, n_resamples, resamples.batch_size):
            counts = resamples.draw(rng, min(resamples.batch_size, n_resamples - start))
            graphs = (
                None if search is None else fitted.search.climb_resamples(fitted.frame, counts, rng, fitted.weights)
            )
            for at, answer in enumerate(resamples.answers(counts, graphs, rng), start):
                draws[at] = answer
                progress.update()

    least, most = questions.limits(joint)
    least, most = np.fmin(least, means), np.fmax(most, means)  # a formula can pass the limits of its margin
    draws, changes = draws.clip(least, most), means[after] - means[before]
    mean_ends = resamples.interval(draws[:, after], means[after], level, fitted.n_units)
    change_ends = resamples.interval(draws[:, after] - draws[:, before], changes, level, fitted.n_units)
    mean_low, mean_high = mean_ends.clip(least[after], most[after])
    change_low, change_high = change_ends.clip(least[after] - most[before], most[after] - least[before])
    flags = np.array([(bool(posterior.extrapolated), posterior.implausible) for posterior in posteriors])
    extrapolated, implausible = (flags[before] | flags[after]).repeat(len(names), axis=0).T
    columns = {
        "scenario": labels([scenario for scenario in scenarios for _ in names]),
        "variable": labels(names * len(scenarios)),
        "baseline": means[before].ravel(),
        "mean": means[after].ravel(),
        "mean_low": mean_low.ravel(),
        "mean_high": mean_high.ravel(),
        "change": changes.ravel(),
        "change_low": change_low.ravel(),
        "change_high": change_high.ravel(),
        "extrapolated": extrapolated,
        "implausible": implausible,
    }
    return pd.DataFrame(columns)


def _choose_resamples(
    joint: Joint, fitted: FittedData, questions: Questions, means: FloatArray
) -> GaussianResamples | HalfSamples:
    """One Gaussian is refitted to many resamples at once, unless a ``do`` needs more than cutting its arcs."""
    settings = ((read_values(joint, do), seen) for seen, do in questions.distinct)
    if isinstance(joint, GaussianCopula) and not any(joint.plan(*setting).steps for setting in settings):
        return GaussianResamples(joint, fitted, questions, means)
    return HalfSamples(joint, fitted, questions)
