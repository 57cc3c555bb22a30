"""Fitting a graph: the kind of dependence that is asked for, or the one that predicts held-out rows best."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from pgmpy_npbn.dependence.gaussian.em import operations_per_row
from pgmpy_npbn.dependence.gaussian.fitting import fit_gaussian_copula, require_parent_order
from pgmpy_npbn.dependence.gaussian.inference import ExactCopula
from pgmpy_npbn.dependence.gaussian.training import TrainingRows
from pgmpy_npbn.dependence.joint import Joint, ParentLists
from pgmpy_npbn.dependence.mixture.copula import MixtureCopula
from pgmpy_npbn.dependence.options import FitOptions, FitRecord, hash_rows
from pgmpy_npbn.dependence.samples import mean_and_error
from pgmpy_npbn.gaussians.correlations import NO_PARENT
from pgmpy_npbn.tables import FloatArray, IntArray, Table
from pgmpy_npbn.tables.ranks import refuse_unlearnable

if TYPE_CHECKING:
    from pgmpy_npbn.dependence.boosted.fitting import BoostedFit

# The Gaussian is exact and instant, so another kind must gain this much log-likelihood per row, beyond chance.
_LEAST_GAIN, _STANDARD_ERRORS = 0.01, 2.0
_MOST_VARIABLES_TO_TRY = 300  # beyond, a boosted network's answers take seconds, and it has to be asked for
_LEAST_ROWS_TO_TRY = 30  # fewer leave a fold too few to judge by
_MOST_LEVELS_TO_TRY = 30  # in a Gaussian, whose fit and answers take time by the cube of a category's levels
# The kinds are compared on as many rows as the Gaussian can score in about a second.
_MUCH_MISSING = 0.05  # of all values. Fewer draws than this sway no choice of kind.
_ROWS_COMPARED, _LEAST_ROWS_COMPARED, _OPERATIONS_COMPARED = 20_000, 200, 2e8

Arc = tuple[Hashable, Hashable]


@dataclass(frozen=True)
class Training:
    """A table, with its rows' `read_weights` and the codes of their groups."""

    table: Table
    weights: FloatArray | None = None
    groups: IntArray | None = None
    n_jobs: int | None = None


@dataclass(frozen=True)
class Additions:
    """The further parents that a boosted network may give each variable, up to ``max_parents`` in all."""

    candidates: Mapping[Hashable, Sequence[Hashable]] = field(default_factory=dict)
    max_parents: int = 0
    is_curved: bool = False
    """Whether the search has already found that no Gaussian fits."""


class Fitted(NamedTuple):
    """With the strength of each arc that was added."""

    joint: Joint
    record: FitRecord
    added: dict[Arc, float]


def fit_joint(
    training: Training, graph: ParentLists, options: FitOptions, additions: Additions | None = None
) -> Fitted:
    """Fit ``graph``, whose nodes are the table's columns."""
    table, additions = training.table, additions or Additions()
    require_parent_order(options.parent_order, graph)
    refuse_unlearnable(table, training.weights)
    has_true_categories = any(_is_category(table, parent) for parent in {p for name in graph for p in graph[name]})
    kinds = options.kinds or (("gaussian", "boosted") if has_true_categories else ("gaussian",))
    is_open = {"gaussian", "boosted"} <= {*kinds} and not has_true_categories and not additions.is_curved
    if is_open and np.isnan(table.values).mean() > _MUCH_MISSING:
        # Values that a boosted network draws favour it. Rows that a Gaussian completes are Gaussian if the truth is.
        gaussian = _fit_best(training, graph, options, additions, ("gaussian",), False)
        values = gaussian.joint.complete(table, np.random.default_rng(options.seed or 0))
        completed = replace(training, table=replace(table, values=values))
        if (kind := _fit_best(completed, graph, options, additions, kinds, False).joint.kind) == "gaussian":
            return gaussian
        kinds = ("gaussian", "mixture") if kind == "mixture" else (kind,)
    return _fit_best(training, graph, options, additions, kinds, has_true_categories)


def _fit_best(
    training: Training,
    graph: ParentLists,
    options: FitOptions,
    additions: Additions,
    kinds: tuple[str, ...],
    has_true_categories: bool,
) -> Fitted:
    table = training.table
    is_affordable = len(table.names) <= _MOST_VARIABLES_TO_TRY and len(table.values) >= _LEAST_ROWS_TO_TRY
    boosted = None
    if kinds == ("boosted",) or ("boosted" in kinds and is_affordable and len(table.names) > 1):
        boosted = _fit_boosted(training, graph, options, additions)
    if boosted is not None and (len(kinds) == 1 or _rules_out_others(boosted.joint, additions.is_curved)):
        return _as_fitted(boosted, training, options)

    rows = TrainingRows(table, training.weights, options.ties, options.bounds)
    copula: ExactCopula = fit_gaussian_copula(table.names, rows, graph, options.parent_order)
    gain, error = (0.0, 0.0) if boosted is None else _gain_over(copula, boosted, table, options)
    # A Gaussian misreads a category as a cause, so there it has no benefit of the doubt.
    is_better = gain > (0.0 if has_true_categories else max(_LEAST_GAIN, _STANDARD_ERRORS * error))
    if "mixture" in kinds and ("boosted" not in kinds or _are_measurements(copula)):
        copula = _with_mixture(copula, rows, training, options, gain if is_better else 0.0)
    if boosted is not None and is_better and copula.kind == "gaussian":
        return _as_fitted(boosted, training, options)
    record = FitRecord(options.fixed_to(copula), rows.method, rows.converged, hash_rows(table, training.weights))
    return Fitted(copula.with_limit(rows.bounds()), record, {})


def _is_category(table: Table, name: Hashable) -> bool:
    """Whether the column is a yes/no variable or an unordered category."""
    at = table.names.index(name)
    column = table.values[:, at]
    is_inside = (column > np.fmin.reduce(column, initial=np.inf)) & (column < np.fmax.reduce(column, initial=-np.inf))
    return not table.types[at].ordered or not is_inside.any()


def _rules_out_others(boosted: Joint, is_curved: bool) -> bool:
    """Whether a Gaussian is too slow to try, or is known to lose and would be the start of no mixture."""
    has_many_levels = any(margin.n_scores >= _MOST_LEVELS_TO_TRY for margin in boosted.margins)
    return has_many_levels or (is_curved and not _are_measurements(boosted))


def _are_measurements(joint: Joint) -> bool:
    return all(margin.levels is None for margin in joint.margins)


def _fit_boosted(training: Training, graph: ParentLists, options: FitOptions, additions: Additions) -> "BoostedFit":
    from pgmpy_npbn.dependence.boosted.fitting import fit_boosted  # loads Numba
    from pgmpy_npbn.dependence.boosted.parents import Choice

    table, weights = training.table, training.weights
    index = {name: at for at, name in enumerate(table.names)}
    n_arcs, n_candidates = sum(len(graph[name]) for name in index), sum(map(len, additions.candidates.values()))
    log_odds = max(np.log((n_candidates + 1) / (n_arcs + 0.5)), 0.0)
    choices = [
        Choice(
            [index[parent] for parent in options.parent_order.get(name, graph[name])],
            [index[parent] for parent in additions.candidates.get(name, ())],
            additions.max_parents,
            log_odds,
        )
        for name in table.names
    ]
    return fit_boosted(table, choices, options, weights, training.groups, training.n_jobs)


def _as_fitted(boosted: "BoostedFit", training: Training, options: FitOptions) -> Fitted:
    names, joint = training.table.names, boosted.joint.with_limit(boosted.rows.values, len(training.table.values))
    record = FitRecord(options.fixed_to(joint), "boosting", True, hash_rows(training.table, training.weights))
    added = {(names[parent], names[child]): strength for (parent, child), strength in boosted.strengths.items()}
    return Fitted(joint, record, added)


def _gain_over(copula: ExactCopula, boosted: "BoostedFit", table: Table, options: FitOptions) -> tuple[float, float]:
    """The boosted network's gain in held-out log-likelihood per row, and its standard error.

    The Gaussian is judged on its own rows, less what its parameters flatter it (Akaike).
    """
    values, weights = boosted.rows.values, boosted.rows.weights
    if boosted.share_observed < 1:  # drawn values favour a model that was fitted to them, so both must be
        completed = TrainingRows(Table(table.names, values, table.types), weights / weights.mean(), options.ties, None)
        copula = fit_gaussian_copula(table.names, completed, copula.parent_names, {})
    work = operations_per_row(copula.bounds(Table(copula.names, values[:: len(values) // 100 + 1])))
    rows = np.s_[:: len(values) // int(np.clip(_OPERATIONS_COMPARED / work, _LEAST_ROWS_COMPARED, _ROWS_COMPARED)) + 1]
    gains = boosted.log_likelihoods[rows] - copula.gaussians.log_density(
        copula.bounds(Table(copula.names, values[rows]))
    )
    n_parameters = np.count_nonzero(copula.parents != NO_PARENT) + len(copula.parents)
    gain, error = mean_and_error(gains, weights[rows], None if boosted.clusters is None else boosted.clusters[rows])
    # Only rows that have both ends of an arc speak for it: about the square of the observed share.
    return float(gain + n_parameters / weights.sum()), float(error / boosted.share_observed)


def _with_mixture(
    copula: ExactCopula, rows: TrainingRows, training: Training, options: FitOptions, to_beat: float
) -> ExactCopula:
    from pgmpy_npbn.dependence.mixture.fitting import fit_mixture  # loads Numba

    groups = training.groups
    groups = groups if groups is None or training.weights is None else groups[training.weights > 0]
    start, count = (rows.bounds(), copula.parents, copula.correlation), options.n_components or "auto"
    is_forced = options.kinds == ("mixture",)
    mixture = fit_mixture(
        *start, count, rows.weights, options.seed, groups=groups, to_beat=None if is_forced else to_beat
    )
    if mixture is None:
        return copula
    rows.move_margins(mixture.moves)
    copula = copula.with_margins(rows.match_shares(mixture.dependence))
    return MixtureCopula.beside(copula, mixture.dependence, mixture.n_components)
