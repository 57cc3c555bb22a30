"""Mechanisms to their saved form and back. Kernels trust their arrays, so loading checks every size and index."""

import numpy as np

from pgmpy_npbn.boosting import Ensemble, Grid
from pgmpy_npbn.boosting.ensemble import DEPTH
from pgmpy_npbn.boosting.inputs import MAX_KNOTS
from pgmpy_npbn.dependence.boosted.mechanisms import LevelMechanism, Mechanism, ScoreMechanism
from pgmpy_npbn.dependence.boosted.saved import SavedEnsemble, SavedMechanism, SavedScore
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.saving import require


def encode_mechanism(grid: Grid, mechanism: Mechanism) -> SavedMechanism:
    """With the grid on which the variable's children read it."""
    saved = SavedMechanism(grid.knots.tolist(), [_encode_ensemble(ensemble) for ensemble in mechanism.ensembles])
    if isinstance(mechanism, LevelMechanism):
        saved.order = mechanism.order.tolist()
    elif isinstance(mechanism, ScoreMechanism):
        warp = mechanism.warp.normal.tolist(), mechanism.warp.latent.tolist(), mechanism.warp.outer_slope
        saved.score = SavedScore(warp, mechanism.n_rows, mechanism.cuts.tolist(), mechanism.questions.tolist())
    return saved


def decode_grid(saved: SavedMechanism, margin: Margin) -> Grid:
    require(1 < len(saved.knots) <= MAX_KNOTS and (np.diff(saved.knots) >= 0).all(), "a grid is out of order")
    return Grid(np.array(saved.knots), margin.n_scores > 1)


def decode_mechanism(saved: SavedMechanism, margin: Margin, family: list[int], grids: list[Grid]) -> Mechanism:
    parents = np.array(family, dtype=np.int64)
    ensembles = [_decode_ensemble(each, [grids[parent] for parent in family]) for each in saved.ensembles]
    if (score := saved.score) is None:
        n_levels = 0 if margin.levels is None else len(margin.levels)
        require(sorted(saved.order or ()) == [*range(n_levels)], "a variable's levels and questions do not match")
        require(len(ensembles) == n_levels - 1, "a variable's levels and regressions do not match")
        return LevelMechanism(parents, ensembles, np.array(saved.order, dtype=np.int64))
    warp = Warp(np.array(score.warp[0]), np.array(score.warp[1]), score.warp[2])
    is_rising = len(warp.normal) > 1 and np.diff([warp.normal, warp.latent]).min() >= 0 and warp.outer_slope > 0
    require(is_rising and margin.n_scores == 1 and score.n_rows > 0, "a variable's scale is out of order")
    cuts, questions = np.array(score.cuts), np.array(score.questions, dtype=np.int64).reshape(-1, 3)
    is_in_order = (np.diff(cuts) > 0).all() and (np.diff(questions, prepend=-1, append=len(cuts) + 2) > 0).all()
    require(is_in_order and len(ensembles) == 1 + len(questions), "a variable's corrections are out of order")
    return ScoreMechanism(parents, ensembles, warp, score.n_rows, cuts, questions)


def _encode_ensemble(ensemble: Ensemble) -> SavedEnsemble:
    location, log_scale = ensemble.constants.tolist()
    return SavedEnsemble(
        (location, log_scale), *(part.astype(part.dtype.newbyteorder("<")).tobytes() for part in ensemble[1:])
    )


def _decode_ensemble(saved: SavedEnsemble, grids: list[Grid]) -> Ensemble:
    width, n_trees = max((len(grid.knots) for grid in grids), default=0) + 1, len(saved.outputs)
    curves = np.frombuffer(saved.curves, "<f8").astype(np.float64).reshape(len(grids), width)
    pairs = np.frombuffer(saved.pairs, "<i8").astype(np.int64).reshape(-1, 2)
    factors = np.frombuffer(saved.factors, "<f8").astype(np.float64).reshape(len(pairs), 2, width)
    splits = np.frombuffer(saved.splits, np.uint8).reshape(n_trees, DEPTH, 3).copy()
    leaves = np.frombuffer(saved.leaves, "<f4").astype(np.float32).reshape(n_trees, 2**DEPTH)
    outputs = np.frombuffer(saved.outputs, np.uint8).copy()
    require((splits[..., 0] < len(grids)).all() and (outputs < 2).all(), "a tree names no parent")
    require(((pairs >= 0) & (pairs < len(grids))).all(), "a product names no parent")
    require(all(np.isfinite(part).all() for part in (curves, factors, leaves)), "a regression is not finite")
    return Ensemble(np.array(saved.constants), curves, pairs, factors, splits, leaves, outputs)
