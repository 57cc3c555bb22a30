"""How sure a scenario's effect is: intervals from resamples, each with its own margins, graph and parameters."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from pgmpy_npbn.dependence.gaussian.copula import GaussianCopula
from pgmpy_npbn.latent.resampling import draw_counts
from pgmpy_npbn.network.evidence import Evidence, read_values
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, IntArray, labels, read_groups, require_count, require_level
from pgmpy_npbn.uncertainty.fitted_data import FittedData
from pgmpy_npbn.uncertainty.gaussian import GaussianResamples
from pgmpy_npbn.uncertainty.questions import Questions, read_questions
from pgmpy_npbn.uncertainty.refitting import RefittedResamples

if TYPE_CHECKING:
    from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

MIN_RESAMPLES, MAX_RESAMPLES = 20, 100_000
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
    n_resamples: int = 200,
    level: float = 0.9,
    seed: int | None = None,
) -> pd.DataFrame:
    """Each variable's mean under each scenario, and its change from a baseline, with bootstrap intervals.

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
    sample_weight : array-like, optional
        The weights that ``model`` was fitted with.
    n_resamples : int
    level : float
        The intervals' confidence level.
    seed : int, optional

    Returns
    -------
    DataFrame
        A row per scenario and variable: ``scenario, variable, baseline, mean, mean_low, mean_high, change,
        change_low, change_high, extrapolated, implausible``. The last two are those of `Posterior`, for the scenario
        or its baseline. An unordered category has a row ``<variable>_<level>`` per level, whose mean is the level's
        probability. An ordered category's mean is that of its levels' positions, counted from 0.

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
    if search is not None and (isinstance(search, type) or not hasattr(search, "climb_resamples")):
        raise TypeError(f"search is the NonparanormalHillClimb that learned the graph, or None; got {search!r}.")
    joint = model.joint
    questions = read_questions(joint, scenarios, baseline, do, variables)
    names, before, after = questions.figure_names(joint), questions.before, questions.after
    if (size := n_resamples * len(questions.distinct) * len(names)) > MAX_FIGURES:
        raise ValueError(
            f"Resamples x scenarios x variables is {size:,}, and the limit is {MAX_FIGURES:,}. Ask for fewer variables."
        )
    posteriors = questions.posteriors(model)
    means = questions.answers(joint)
    fitted = FittedData(model, data, sample_weight)
    row_groups = read_groups(groups, len(fitted.frame))

    rng = np.random.default_rng(seed)
    draws = _resample(fitted, questions, means, search, row_groups, n_resamples, rng)
    # A mixture smooths its curves, so the truth can lie on the side that its resamples lean away from.
    sides = [draws] if joint.kind == "gaussian" else [draws, 2 * means - draws]
    draws = np.clip(sides, *questions.limits(joint))
    n_units = len(fitted.frame) if row_groups is None else int(row_groups.max()) + 1
    changes = means[after] - means[before]
    mean_low, mean_high = _interval(draws[:, :, after], means[after], level, n_units)
    change_low, change_high = _interval(draws[:, :, after] - draws[:, :, before], changes, level, n_units)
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


def _interval(draws: FloatArray, estimates: FloatArray, level: float, n_units: int) -> tuple[FloatArray, FloatArray]:
    """Percentiles, moved outwards as Student's t would: resamples of few units spread too little (Hesterberg, 2015).

    ``draws`` is ``[set, resample, scenario, figure]``, and the interval holds that of each set.
    """
    tail = ndtr(np.sqrt(n_units / (n_units - 1)) * stdtrit(n_units - 1, (1 - level) / 2))
    low, high = np.quantile(draws, [tail, 1 - tail], axis=1, method="weibull")
    # The model's graph can lack an arc that nearly every resample has. Its answer is then one more that is credible.
    return np.minimum(low.min(axis=0), estimates), np.maximum(high.max(axis=0), estimates)


def _resample(
    fitted: FittedData,
    questions: Questions,
    means: FloatArray,
    search: "NonparanormalHillClimb | None",
    groups: IntArray | None,
    n_resamples: int,
    rng: np.random.Generator,
) -> FloatArray:
    """``[resample, question, figure]``, worked out in batches that bound the memory."""
    joint = fitted.joint
    settings = ((read_values(joint, do), seen) for seen, do in questions.distinct)
    resamples: GaussianResamples | RefittedResamples
    if isinstance(joint, GaussianCopula) and not any(joint.plan(*setting).steps for setting in settings):
        resamples = GaussianResamples(joint, fitted, questions, means)
    else:
        resamples = RefittedResamples(fitted, questions, search)
    draws = np.empty((n_resamples, *means.shape))
    with progress_bar("Resamples", total=n_resamples) as progress:
        for start in range(0, n_resamples, resamples.batch_size):
            counts = draw_counts(rng, min(resamples.batch_size, n_resamples - start), len(fitted.frame), groups)
            graphs = None if search is None else search.climb_resamples(fitted.frame, counts, rng, fitted.weights)
            draws[start : start + len(counts)] = resamples.answers(counts, graphs, rng)
            progress.update(len(counts))
    return draws
