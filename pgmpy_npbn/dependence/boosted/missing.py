"""Training rows with missing values: draws for those, and margins that allow for which are missing."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.boosting import Feature
from pgmpy_npbn.dependence.boosted.families import Rows, learner
from pgmpy_npbn.dependence.boosted.parents import Screen
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.margins import EmpiricalMargin, Margin, NominalMargin
from pgmpy_npbn.margins.missing import moved_to
from pgmpy_npbn.tables import BoolArray, FloatArray, Table

_SHARE_WORTH_TREES = 0.02  # fewer draws than this hardly move a fit, however they are made


def chained_draws(rows: Rows, margins: Sequence[Margin], missing: BoolArray, rng: np.random.Generator) -> Rows:
    """Draw each column's missing values from a regression on the other columns, in turn (van Buuren, 2018).

    That needs no graph, so the draws favour no choice of parents. ``rows`` start with any possible values there.
    """
    values, features, screen = rows.values.copy(), list(rows.features), Screen(rows)
    shares = missing.mean(axis=0)
    incomplete = [at for at in shares.argsort(kind="stable").tolist() if shares[at]]
    sweeps = [False, True] if np.count_nonzero(shares > _SHARE_WORTH_TREES) > 1 else [True]
    for is_last in sweeps:
        for at in incomplete if is_last else [at for at in incomplete if shares[at] > _SHARE_WORTH_TREES]:
            seen, everything_else = ~missing[:, at], [other for other in range(len(margins)) if other != at]
            others = screen.shortlist(at, [], everything_else)
            taken = [feature.take(seen) if other in others else feature for other, feature in enumerate(features)]
            observed = Rows(values[seen], taken, rows.weights[seen], rows.folds[seen])
            trees = is_last and shares[at] > _SHARE_WORTH_TREES
            mechanism = learner(margins[at], values[seen, at]).fit(observed, others, trees=trees).mechanism
            node = Node(at, margins[at], [*range(margins[at].n_scores)], mechanism.warps)
            positions = np.array([feature.positions[~seen, None] for feature in features])
            noise = rng.standard_normal(positions.shape[1:])
            values[~seen, at] = mechanism.distribution(node, positions).draw(noise)[:, 0]
            features[at] = Feature.of(values[:, at], len(features[at].grid.knots) * features[at].grid.is_category)
    return rows._replace(values=values, features=features)


def gibbs_sweep(joint: Joint, values: FloatArray, missing: BoolArray, rng: np.random.Generator) -> FloatArray:
    """Draw each column's missing values again, given the completed rest of their rows.

    That is one question per column. Drawing whole rows would be one per pattern of gaps, and so nearly one per row.
    """
    values = values.copy(order="F")
    for at in np.flatnonzero(missing.any(axis=0)):
        own = values[missing[:, at]]
        own[:, at] = np.nan
        values[missing[:, at], at] = joint.complete(Table(joint.names, own), rng)[:, at]
    return values


def completed_margin(margin: Margin, column: FloatArray, is_missing: BoolArray, weights: FloatArray) -> Margin:
    """The margin of the observed values, moved to their ranks in the completed ``column``."""
    if not is_missing.any():
        return margin
    if isinstance(margin, NominalMargin):
        shares = np.bincount(column.astype(np.int64), weights, len(margin.levels))
        return NominalMargin.from_proportions(np.asarray(shares, dtype=np.float64), margin.column_type)
    assert isinstance(margin, EmpiricalMargin)
    order = column.argsort()
    ordered, own = column[order], weights[order]
    cuts = np.unique(column[~is_missing])
    counts = ordered.searchsorted(cuts, "right")
    slack = 0.0 if margin.levels is not None else own.mean()
    observed, everyone = (each.cumsum()[counts - 1] / (each.sum() + slack) for each in (own * ~is_missing[order], own))
    inside = (observed < 1 - 1e-9) & (everyone < 1 - 1e-9)
    return moved_to(margin, ndtri(observed[inside]), ndtri(everyone[inside])) if inside.any() else margin
