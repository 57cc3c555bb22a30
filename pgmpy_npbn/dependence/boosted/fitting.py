"""Fitting a boosted network to a table. Its variables are fitted independently, through joblib."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from pgmpy_npbn.boosting import Feature, assign_folds
from pgmpy_npbn.dependence.boosted.families import Family, Rows, is_fitted_by_level, learner
from pgmpy_npbn.dependence.boosted.joint import BoostedJoint
from pgmpy_npbn.dependence.boosted.missing import chained_draws, completed_margin, gibbs_sweep
from pgmpy_npbn.dependence.boosted.parents import Choice, Chosen, Screen, choose_parents
from pgmpy_npbn.dependence.options import FitOptions
from pgmpy_npbn.dependence.samples import sample_rows
from pgmpy_npbn.margins import Margin, fit_margins
from pgmpy_npbn.runtime.blas import one_blas_thread
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

MAX_ROWS = 50_000  # the margins see every row. Beyond this many, the regressions gain next to nothing.
_MAX_CELLS = 2_000_000  # a wide table gets fewer rows, to bound the time
_LEAST_PART_OF_EVEN_SHARE = 0.1  # of a sample, for a rare level: 2,500 rows for a rare yes
# Where a column lacks more, the first draws would shape the fit, so the network's own draws replace them.
_SHARE_WORTH_REDRAWING, _REDRAWS = 0.1, 2
_CHANCE_OF_A_REPEAT = 0.05  # if a row is less likely than this to have a twin by chance, equal rows are copies


class BoostedFit(NamedTuple):
    """The network, and the added arcs' strengths by ``(parent, child)``.

    It was fitted to ``rows``, in which missing values are drawn. The rest is for comparing it with other kinds there.
    """

    joint: BoostedJoint
    strengths: dict[tuple[int, int], float]
    rows: Rows
    clusters: IntArray | None
    log_likelihoods: FloatArray
    share_observed: float


@one_blas_thread()  # the matrices are small: more threads only spin, and take the cores of n_jobs
def fit_boosted(
    table: Table,
    choices: Sequence[Choice],
    options: FitOptions,
    weights: FloatArray | None,
    groups: IntArray | None,
    n_jobs: int | None,
) -> BoostedFit:
    """Fit each variable to its `Choice` of parents."""
    rng, n_rows = np.random.default_rng(options.seed or 0), len(table.values)
    margins = fit_margins(table, weights, options.ties, options.bounds)
    limit = min(MAX_ROWS, _MAX_CELLS // len(margins))
    weights = np.ones(n_rows) if weights is None else weights
    sample, own_weights = sample_rows(weights, limit, rng, _rarity(table, margins, weights) if n_rows > limit else None)
    values = np.asfortranarray(table.values[sample])
    missing, clusters = np.isnan(values), _clusters(values, None if groups is None else groups[sample])
    for column, holes in zip(values.T, missing.T, strict=True):
        column[holes] = rng.choice(column[~holes], holes.sum())
    rows = Rows(values, _features(values, margins), own_weights, assign_folds(len(sample), rng, clusters))
    if missing.any():
        rows = chained_draws(rows, margins, missing, rng)

    families = _Families(rows, margins, missing, clusters, n_jobs)
    chosen = families.fit(dict(enumerate(choices)))
    strengths = {(parent, child): value for child, each in chosen.items() for parent, value in each.strengths.items()}
    is_redrawn = missing.mean(axis=0) > _SHARE_WORTH_REDRAWING
    incomplete = [at for at, each in chosen.items() if is_redrawn[[at, *each.family.mechanism.parents]].any()]
    # The network itself draws what a regression on the others cannot, such as either side of a U.
    for _ in range(_REDRAWS if incomplete else 0):
        values = gibbs_sweep(families.joint(table.names, chosen), rows.values, missing & is_redrawn, rng)
        rows = rows._replace(values=values, features=_features(values, margins))
        families = replace(families, rows=rows)
        chosen |= families.refit({at: chosen[at].family for at in incomplete})
    total = np.sum([each.family.log_likelihoods for each in chosen.values()], axis=0)
    joint = families.joint(table.names, chosen)
    return BoostedFit(joint, strengths, rows, clusters, total, 1 - missing.mean())


@dataclass(frozen=True)
class _Families:
    """Fits variables to completed ``rows``, in which the ``missing`` values are draws."""

    rows: Rows
    observed_margins: list[Margin]
    missing: BoolArray
    clusters: IntArray | None
    n_jobs: int | None

    @cached_property
    def margins(self) -> list[Margin]:
        columns = zip(self.observed_margins, self.rows.values.T, self.missing.T, strict=True)
        return [completed_margin(*each, self.rows.weights) for each in columns]

    def fit(self, choices: Mapping[int, Choice]) -> dict[int, Chosen]:
        screen = Screen(self.rows)
        shortened = {at: own._replace(candidates=screen.shortlist(at, *own[:2])) for at, own in choices.items()}
        return self._each(self._fit_one, shortened)

    def refit(self, earlier: Mapping[int, Family]) -> dict[int, Chosen]:
        """With the parents and the scales of a fit to other draws."""
        return self._each(self._refit_one, earlier)

    def joint(self, names: list[Hashable], chosen: Mapping[int, Chosen]) -> BoostedJoint:
        grids = [feature.grid for feature in self.rows.features]
        return BoostedJoint(names, self.margins, grids, [each.family.mechanism for each in chosen.values()])

    def _each(self, fit_one: Callable[[int, Margin, Any], Chosen], starts: Mapping[int, Any]) -> dict[int, Chosen]:
        calls = [delayed(fit_one)(at, self.margins[at], start) for at, start in starts.items()]
        jobs = Parallel(self.n_jobs, prefer="threads", return_as="generator")(calls)
        return dict(zip(starts, progress_bar("Variables", jobs, len(starts)), strict=True))

    def _refit_one(self, at: int, margin: Margin, earlier: Family) -> Chosen:
        own = learner(margin, self.rows.values[:, at])
        return Chosen(own.finish(self.rows, own.fit(self.rows, earlier.mechanism.parents.tolist(), earlier)), {})

    def _fit_one(self, at: int, margin: Margin, choice: Choice) -> Chosen:
        rows, counted = self.rows, self.rows.weights * ~self.missing[:, at]
        own = learner(margin, rows.values[:, at])
        family, strengths = choose_parents(own, rows, choice, counted, self.clusters, at)
        return Chosen(own.finish(rows, family), strengths)


def _rarity(table: Table, margins: Sequence[Margin], weights: FloatArray) -> FloatArray:
    """How much to oversample each row, so that a sample holds enough of every rare level and sparse column."""
    rarity = np.ones(len(weights))
    for column, margin in zip(table.values.T, margins, strict=True):
        seen = ~np.isnan(column)
        levels = margin.levels if margin.levels is not None and is_fitted_by_level(margin) else np.empty(0)
        cells = levels[:-1].searchsorted(column[seen])
        shares = np.bincount(cells, weights[seen]) / weights.sum()
        factors = np.divide(_LEAST_PART_OF_EVEN_SHARE / len(shares), shares, out=np.ones(len(shares)), where=shares > 0)
        rarity[seen] = np.maximum(rarity[seen], factors[cells])
    return rarity


def _features(values: FloatArray, margins: Sequence[Margin]) -> list[Feature]:
    n_levels = (margin.n_scores + 1 if margin.n_scores > 1 else 0 for margin in margins)
    return [Feature.of(*both) for both in zip(values.T, n_levels, strict=True)]


def _clusters(values: FloatArray, groups: IntArray | None) -> IntArray | None:
    """The groups, or else the copies of each row, as in a resample. Rows that agree by chance are no copies."""
    if groups is not None:
        return np.unique(groups, return_inverse=True)[1]
    counts = [np.unique(column, return_counts=True)[1] / len(column) for column in values.T]
    if np.prod([shares @ shares for shares in counts]) * len(values) > _CHANCE_OF_A_REPEAT:
        return None
    distinct, copies = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)
    return copies if len(distinct) < len(values) else None
