"""Fitting a boosted network to a table. Its variables are fitted independently, through joblib."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from pgmpy_npbn.boosting import Feature, assign_folds
from pgmpy_npbn.dependence.boosted.families import Rows, learner
from pgmpy_npbn.dependence.boosted.joint import BoostedJoint
from pgmpy_npbn.dependence.boosted.missing import chained_draws, completed_margin
from pgmpy_npbn.dependence.boosted.parents import Choice, Chosen, Screen, choose_parents
from pgmpy_npbn.dependence.mixture.rows import sample_rows
from pgmpy_npbn.dependence.options import FitOptions
from pgmpy_npbn.margins import Margin, fit_margins
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

MAX_ROWS = 50_000  # the margins see every row. Beyond this many, the regressions gain next to nothing.
_MAX_CELLS = 2_000_000
_SHARE_WORTH_REDRAWING, _REDRAWS = 0.1, 2
_CHANCE_OF_A_REPEAT = 0.05


class BoostedFit(NamedTuple):
    """The network, and the added arcs' strengths by ``(parent, child)``.

    It was fitted to ``rows``, in which missing values are drawn. The rest is for comparing it with other kinds there.
    """

    joint: BoostedJoint
    strengths: dict[tuple[int, int], float]
    rows: Rows
    clusters: IntArray | None
    log_likelihoods: FloatArray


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
    observed_margins = margins = fit_margins(table, weights, options.ties, options.bounds)
    limit = min(MAX_ROWS, _MAX_CELLS // len(margins))
    sample, own_weights = sample_rows(np.ones(n_rows) if weights is None else weights, limit, rng)
    values = np.asfortranarray(table.values[sample])
    missing, clusters = np.isnan(values), _clusters(values, None if groups is None else groups[sample])
    for column, holes, margin in zip(values.T, missing.T, margins, strict=True):
        column[holes] = rng.choice(column[~holes] if not holes.all() else margin.range, holes.sum())
    rows = Rows(values, _features(values, margins), own_weights, assign_folds(len(sample), rng, clusters))
    if missing.any():
        rows = chained_draws(rows, margins, missing, rng)

    strengths: dict[tuple[int, int], float] = {}
    for redraws_left in range(_REDRAWS if missing.mean(axis=0).max() > _SHARE_WORTH_REDRAWING else 0, -1, -1):
        margins = [
            completed_margin(*each, own_weights)
            for each in zip(observed_margins, rows.values.T, missing.T, strict=True)
        ]
        chosen = _Families(rows, margins, missing, clusters).fit(choices, n_jobs)
        families = [each.family for each in chosen]
        strengths |= {
            (parent, child): value for child, each in enumerate(chosen) for parent, value in each.strengths.items()
        }
        joint = BoostedJoint(
            table.names, margins, [f.grid for f in rows.features], [each.mechanism for each in families]
        )
        if redraws_left:  # the network itself draws what a regression on the others cannot, such as either side of a U
            values = joint.complete(Table(table.names, np.where(missing, np.nan, values)), rng)
            rows = rows._replace(values=values, features=_features(values, margins))
            choices = [Choice(each.mechanism.parents.tolist(), [], 0) for each in families]
    total = np.sum([family.log_likelihoods for family in families], axis=0)
    return BoostedFit(joint, strengths, rows, clusters, total)


@dataclass(frozen=True)
class _Families:
    rows: Rows
    margins: list[Margin]
    missing: BoolArray
    clusters: IntArray | None

    def fit(self, choices: Sequence[Choice], n_jobs: int | None) -> list[Chosen]:
        screen = Screen(self.rows)
        short = [each._replace(candidates=screen.shortlist(at, *each[:2])) for at, each in enumerate(choices)]
        jobs = Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(self._fit_one)(*each) for each in enumerate(short)
        )
        return list(progress_bar("Variables", jobs, len(short)))

    def _fit_one(self, at: int, choice: Choice) -> Chosen:
        rows, seen = self.rows, ~self.missing[:, at]
        counted = rows.weights * seen if seen.any() else rows.weights
        own = learner(self.margins[at], rows.values[:, at])
        family, strengths = choose_parents(own, rows, choice, counted, self.clusters, at)
        return Chosen(own.finish(rows, family), strengths)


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
