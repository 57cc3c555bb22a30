"""`estimate_effect`: the question is checked, and goes to the estimator for its kind of treatment."""

from collections.abc import Hashable, Iterable
from typing import Any, Literal

import numpy as np

from pgmpy_npbn.effects.adjustment import adjustment_set
from pgmpy_npbn.effects.contrasts import Contrast, NoOverlapError, compare_arms, slope
from pgmpy_npbn.effects.missing import imputed_studies, pooled
from pgmpy_npbn.effects.result import Effect, report
from pgmpy_npbn.effects.study import Study
from pgmpy_npbn.tables import as_frame, read_groups, read_table, read_weights, require_known, require_level

MAX_HELD_FIXED = 240  # leaves the booster room for the treatment and some added terms


def estimate_effect(
    data: Any,
    treatment: Hashable,
    outcome: Hashable,
    *,
    adjust: Iterable[Hashable] | None = None,
    graph: Any = None,
    among: Literal["all", "treated"] = "all",
    control: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    level: float = 0.9,
    seed: int | None = None,
) -> Effect:
    """Estimate how much a treatment changes an outcome on average, and return it as an `Effect`.

    The estimate comes from the rows, not from a network. It is doubly robust: boosted regressions predict both the
    treatment and the outcome from what is held fixed, and it is biased only as far as both are wrong.

    Parameters
    ----------
    data : DataFrame or 2-D array
        Rows with missing values are left out, and similar rows are weighted to stand for them. If under a fifth of the
        rows would be left, what is held fixed is imputed instead.
    treatment : column
        A yes/no variable or a category, whose levels are compared with the ``control``. Or a number, for the average
        effect of one unit more.
    outcome : column
        A number, or a variable with two labels, for the probability of the second.
    adjust : list of columns, optional
        The common causes of the two, which are held fixed. Never list what follows from the treatment. For a
        randomised experiment it may be empty.
    graph : DAG, PDAG or network, optional
        Finds ``adjust`` for you. It need not be fitted, and may have hidden nodes. If it does not identify the effect,
        that is a `ValueError`.
    among : {"all", "treated"}
        The rows to average over: all of them, or those that got the treatment.
    control : label, optional
        The level that the others are compared with. By default, the first.
    groups : array-like, optional
        A label per row, where rows of a group resemble each other, as the pupils of a school do. A ``graph`` that
        was fitted with groups needs them.
    sample_weight : array-like, optional
        A survey weight per row.
    level : float
        The interval's confidence level.
    seed : int, optional
        For the split into folds. Without one, the same data still gives the same answer.

    Examples
    --------
    >>> from pgmpy_npbn import estimate_effect, example_network
    >>> data = example_network().simulate(2000, seed=0)
    >>> effect = estimate_effect(data, "flooded", "damage", graph=example_network())
    >>> effect.adjusted_for, effect.low < 0 < effect.high  # the two only share a cause
    (['flow'], True)
    """
    require_level(level)
    if among not in ("all", "treated"):
        raise ValueError(f'among must be "all" or "treated", got {among!r}.')
    if getattr(graph, "is_fitted", False):
        graph.fit_record.require_groups(groups)
    frame, rng = as_frame(data), np.random.default_rng(seed or 0)
    table = read_table(frame, [treatment, outcome, *_held_fixed(frame.columns, treatment, outcome, adjust, graph)])
    if len(table.types[1].levels or ()) > 2:
        raise ValueError(
            f"The outcome {outcome!r} has {len(table.types[1].levels or ())} labels. Make it a number, or a yes/no "
            f"variable such as data[{outcome!r}] == label."
        )
    rows = np.arange(len(frame))
    weights, units = read_weights(sample_weight, len(rows)), read_groups(groups, len(rows))
    everyone = Study(table, rows, np.ones(len(rows)) if weights is None else weights, rows if units is None else units)
    imputed = imputed_studies(everyone, frame, {"groups": groups, "sample_weight": sample_weight, "seed": seed or 0})
    studies = [study.complete(rng) for study in imputed or [everyone]]
    study = studies[0]
    try:
        each, arms = zip(*(_contrasts(own, among == "treated", control, rng) for own in studies), strict=True)
    except NoOverlapError:
        raise ValueError(
            f"{treatment!r} is all but decided by what is held fixed, {study.held_fixed}, so there are no similar rows "
            "with different treatments to compare. Leave out any column that only restates the treatment, follows from "
            "it, or affects the outcome only through it."
        ) from None
    contrasts = [pooled(own) for own in zip(*each, strict=True)]
    n_left_out = int(np.count_nonzero(everyone.weights)) - len(study.rows)
    return report(study, contrasts, arms[0], level, frame.index, n_left_out, bool(imputed))


def _held_fixed(columns: Any, treatment: Hashable, outcome: Hashable, adjust: Any, graph: Any) -> list[Hashable]:
    require_known([treatment, outcome], columns, "column")
    if treatment == outcome:
        raise ValueError(f"The treatment and the outcome are both {treatment!r}. Choose two columns.")
    if (adjust is None) == (graph is None):
        raise ValueError(
            "Give either adjust=, the list of the common causes of the treatment and the outcome, or graph=. "
            "For a randomised experiment, give adjust=[]."
        )
    if graph is not None:
        adjust = adjustment_set(graph, treatment, outcome, columns)
    names = [adjust] if isinstance(adjust, str) or not isinstance(adjust, Iterable) else list(dict.fromkeys(adjust))
    if own := [name for name in (treatment, outcome) if name in names]:
        raise ValueError(f"{own[0]!r} is the treatment or the outcome, so it cannot be held fixed.")
    if len(names) > MAX_HELD_FIXED:
        raise ValueError(f"{len(names):,} columns are to be held fixed, and the limit is {MAX_HELD_FIXED}.")
    return names


def _contrasts(
    study: Study, among_treated: bool, control: Any, rng: np.random.Generator
) -> tuple[list[Contrast], list[Any]]:
    """The effects, and the labels of the control and of each other arm. A numeric treatment has no arms."""
    for name, column in zip(study.table.names[:2], study.table.values.T, strict=False):
        if np.ptp(column) == 0:
            raise ValueError(f"Column {name!r} has the same value in every usable row, so there is nothing to compare.")
    name, kind = study.table.names[0], study.table.types[0]
    values, arms = np.unique_inverse(study.treatment)
    if kind.levels is None and len(values) > 2:
        if among_treated or control is not None:
            raise ValueError(
                f'{name!r} is a number with {len(values):,} values, so it has no control and no among="treated". '
                "To compare its levels, make it a category."
            )
        return [slope(study, study.regressions(rng))], []
    names = kind.decode(values).tolist()
    require_known([] if control is None else [control], names, f"level of {name!r},")
    for arm, label in enumerate(names):
        if np.ptp(study.groups[arms == arm]) == 0:
            raise ValueError(f"Only one row or group has {name!r} = {label!r}. An interval needs at least two.")
    first = 0 if control is None else names.index(control)
    return compare_arms(study, study.regressions(rng), arms, first, among_treated), [names.pop(first), *names]
