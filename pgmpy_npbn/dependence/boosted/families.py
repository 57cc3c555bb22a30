"""Fitting one variable's mechanism, and measuring what each of its parents adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting import Feature, Regression, Response, fit_regression
from pgmpy_npbn.dependence.boosted.mechanisms import LevelMechanism, Mechanism, ScoreMechanism
from pgmpy_npbn.dependence.boosted.scales import RANKS, calibrated, value_scales
from pgmpy_npbn.dependence.boosted.scores import Cells
from pgmpy_npbn.dependence.boosted.shape_fitting import fit_shape
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import EmpiricalMargin, Margin
from pgmpy_npbn.tables import FloatArray, IntArray

MOST_VALUES_AS_LEVELS = 6  # so few values do better with a regression each than as cuts of one score
_MOST_SD_FOR_OWN_SCALE = 0.8  # with more noise than this, a number is no sum or product of its parents
_MOST_NOISE_BESIDE_RANKS = 0.9  # predicted ranks usually explain the values less well than they do the ranks
_LEAST_ROWS_FOR_TREES = 5  # of the rarer answer


class Rows(NamedTuple):
    """What all the mechanisms are fitted to. ``values[row, variable]`` has no missing ones."""

    values: FloatArray
    features: Sequence[Feature]
    weights: FloatArray
    folds: IntArray


class Part(NamedTuple):
    """One regression of a mechanism, on some of the rows."""

    rows: IntArray
    response: Response
    regression: Regression


class Family(NamedTuple):
    """A fitted mechanism, and each row's held-out log-likelihood: of its level, its tie or its normal score."""

    mechanism: Mechanism
    log_likelihoods: FloatArray
    parts: list[Part]

    def shuffle_losses(self, rows: Rows, parents: Sequence[int], rng: np.random.Generator) -> FloatArray:
        """``[parent, row]``: the held-out log-likelihood that is lost when that parent's values are shuffled."""
        positions = np.array([rows.features[parent].positions for parent in self.mechanism.parents])
        places = [self.mechanism.parents.tolist().index(parent) for parent in parents]
        losses = np.zeros((len(parents), len(rows.folds)))
        for own, response, regression in self.parts:
            trials = np.tile(positions[:, None, own], (1, len(places), 1))
            trials[places, range(len(places))] = trials[places, range(len(places))][:, rng.permutation(len(own))]
            outputs = regression.predict_held_out(
                trials.reshape(len(positions), -1), np.tile(rows.folds[own], len(places))
            )
            shuffled = response.take(np.tile(np.arange(len(own)), len(places))).log_likelihoods(outputs)
            losses[:, own] += response.log_likelihoods(regression.held_out) - shuffled.reshape(len(places), -1)
        return losses


def is_fitted_by_level(margin: Margin) -> bool:
    """Whether the variable gets a yes/no regression per level, rather than one for a score."""
    return margin.n_scores > 1 or (margin.levels is not None and len(margin.levels) <= MOST_VALUES_AS_LEVELS)


def learner(margin: Margin, values: FloatArray) -> "Learner":
    """For a variable with this margin and these values in the rows."""
    if not is_fitted_by_level(margin):
        assert isinstance(margin, EmpiricalMargin)
        return ScoreLearner(margin, Cells.of(margin, values))
    assert margin.levels is not None
    codes = margin.levels.searchsorted(values).clip(max=len(margin.levels) - 1)
    # The commonest levels come first, so that the later questions have few rows. Ordered levels keep their order.
    by_count = np.argsort(-np.bincount(codes, minlength=len(margin.levels)), kind="stable")
    order = by_count if margin.n_scores > 1 else np.arange(len(margin.levels))
    return LevelLearner(order, order.argsort()[codes])


class Learner(ABC):
    """Fits one variable, to one set of parents after another."""

    @abstractmethod
    def fit(self, rows: Rows, parents: Sequence[int], after: Family | None = None, trees: bool = True) -> Family:
        """A number takes over the scale that was found ``after`` an earlier fit."""

    def finish(self, rows: Rows, family: Family) -> Family:
        """Once the parents are chosen: with any last corrections, and without the parts that choosing needed."""
        return family._replace(parts=[])


@dataclass(frozen=True)
class LevelLearner(Learner):
    """``places`` has the question that each row answers with a yes."""

    order: IntArray
    places: IntArray

    def fit(self, rows: Rows, parents: Sequence[int], after: Family | None = None, trees: bool = True) -> Family:
        features, parts, total = [rows.features[parent] for parent in parents], [], np.zeros(len(self.places))
        for question in range(len(self.order) - 1):
            own = np.flatnonzero(self.places >= question)
            own = own if len(own) else np.flatnonzero(self.places == self.places.max())  # the sample lacks these levels
            response = Response.answers(self.places[own] == question)
            has_rows = min(response.low.sum(), len(own) - response.low.sum()) >= _LEAST_ROWS_FOR_TREES
            regression = fit_regression(features, response, rows.weights[own], rows.folds[own], own, trees and has_rows)
            total[own] += response.log_likelihoods(regression.held_out)
            parts.append(Part(own, response, regression))
        ensembles = [part.regression.ensemble for part in parts]
        return Family(LevelMechanism(np.array(parents, dtype=np.int64), ensembles, self.order), total, parts)


@dataclass(frozen=True)
class ScoreLearner(Learner):
    """``cells`` has the rows' normal scores."""

    margin: EmpiricalMargin
    cells: Cells

    def fit(self, rows: Rows, parents: Sequence[int], after: Family | None = None, trees: bool = True) -> Family:
        if after is not None:
            return self._calibrated(rows, self._on_scale(rows, parents, after.mechanism.warps[0], trees))
        best = self._best_scale(rows, parents, RANKS)
        if not trees or not parents:
            return self._calibrated(rows, best)
        family = self._calibrated(rows, self._on_scale(rows, parents, best.mechanism.warps[0], True))
        if (scale := self._second_scale(rows, best, family)) is None:
            return family
        rival = self._calibrated(rows, self._on_scale(rows, parents, scale, True))
        return max(family, rival, key=lambda each: rows.weights @ each.log_likelihoods)

    def _second_scale(self, rows: Rows, additive: Family, boosted: Family) -> Warp | None:
        """Another scale that is worth a fit with trees, judging by the fits on the first one."""
        before = additive.parts[0].regression.held_out[0, 1]
        (locations, log_sds), scale = boosted.parts[0].regression.held_out.T, boosted.mechanism.warps[0]
        # Where the trees do most of the work, only their predictions can tell which scale suits.
        if log_sds.mean() < before + np.log(_MOST_SD_FOR_OWN_SCALE):
            found = self._best_scale(rows._replace(features=[Feature.of(locations)]), [0], scale).mechanism.warps[0]
            if found is not scale:
                return found
        # Ranks hide how far a small group lies from the rest, and would put some of its rows among them.
        if additive.mechanism.warps[0] is RANKS and (own := value_scales(self.margin)):
            scores = np.where(np.isfinite(self.cells.low), self.cells.low, self.cells.high)
            covariance = np.cov([locations, scores, own[0].to_latent(scores)]) + 1e-12 * np.eye(3)
            of_ranks, of_values = 1 - covariance[0, 1:] ** 2 / covariance[0, 0] / covariance.diagonal()[1:]
            if of_values < _MOST_NOISE_BESIDE_RANKS * of_ranks:
                return own[0]
        return None

    def _best_scale(self, rows: Rows, parents: Sequence[int], usual: Warp) -> Family:
        """The best additive fit, on the usual scale or on one of the variable's own."""
        fits = [self._on_scale(rows, parents, usual, False)]
        locations, log_sds = fits[0].parts[0].regression.held_out.T
        if (sd := np.exp(log_sds[0])) < _MOST_SD_FOR_OWN_SCALE * np.hypot(sd, locations.std()):
            fits += [self._on_scale(rows, parents, warp, False) for warp in value_scales(self.margin)]
        return max(fits, key=lambda each: rows.weights @ each.log_likelihoods)

    def _on_scale(self, rows: Rows, parents: Sequence[int], warp: Warp, trees: bool) -> Family:
        features, response = [rows.features[parent] for parent in parents], self.cells.response(warp)
        regression = fit_regression(features, response, rows.weights, rows.folds, trees=trees)
        mechanism = ScoreMechanism(np.array(parents, dtype=np.int64), [regression.ensemble], warp, len(rows.folds))
        part = Part(np.arange(len(rows.folds)), response, regression)
        return Family(mechanism, self._log_likelihoods(warp, regression.held_out), [part])

    def _calibrated(self, rows: Rows, family: Family) -> Family:
        """With the cut points moved, so that simulated values have the variable's own distribution."""
        assert isinstance(family.mechanism, ScoreMechanism)
        held_out = family.parts[0].regression.held_out
        warp = calibrated(self.margin, held_out, rows.weights)
        return Family(replace(family.mechanism, warp=warp), self._log_likelihoods(warp, held_out), family.parts)

    def finish(self, rows: Rows, family: Family) -> Family:
        mechanism, held_out = family.mechanism, family.parts[0].regression.held_out
        assert isinstance(mechanism, ScoreMechanism)
        features = [rows.features[parent] for parent in mechanism.parents]
        shape = fit_shape(self.cells, mechanism.warp, held_out, features, rows.weights, rows.folds)
        shaped = replace(
            mechanism, ensembles=mechanism.ensembles + shape.ensembles, cuts=shape.cuts, questions=shape.questions
        )
        return Family(shaped, self._log_likelihoods(mechanism.warp, held_out, shape.gains[:, None]), [])

    def _log_likelihoods(self, warp: Warp, outputs: FloatArray, gains: FloatArray | float = 0.0) -> FloatArray:
        return self.cells.log_likelihoods(warp, outputs[:, :1], outputs[:, 1:], len(outputs), gains)[0][:, 0]
