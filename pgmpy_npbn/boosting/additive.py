"""The start of a regression: a curve per input, shrunk as far as the evidence asks (MacKay, 1992)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.boosting.losses import LOGISTIC, Response
from pgmpy_npbn.tables import FloatArray, IntArray

_MAX_STEPS = 12
_SETTLED, _SETTLED_PER_ROW = 0.5, 0.002  # a Newton step's gain in log-likelihood
_PRIOR_GROUPS = 1.0  # each variance is drawn toward the level of noise by this many coefficients
_MOST_LOG_ODDS_VARIANCE = 50.0  # keeps separated classes finite
_HEAP_STANDARD_ERRORS = 3.0
_MOST_HEAP_LOG_ODDS = 2.5  # one Newton step overshoots beyond this
_LEAST_LOG_SCALE = -9.0


class AdditiveFit(NamedTuple):
    """A fit without each fold."""

    constants: FloatArray  # [fold, 2]
    curves: FloatArray  # [fold, input, knot]
    outputs: FloatArray  # [fold, row, 2]


class AdditiveModel:
    """The terms of some features in some ``rows``, which are sorted by fold: fold k starts at ``starts[k]``."""

    def __init__(self, features: Sequence[Feature], rows: IntArray, weights: FloatArray, starts: IntArray) -> None:
        self._features, self._rows, self._weights = features, rows, weights
        self._folds = [slice(*ends) for ends in pairwise(starts)]
        self._design = np.vstack([np.ones(len(rows)), *(feature.design.take(rows, 1) for feature in features)])
        # A category's indicators share a prior variance. So do a number's bends, apart from its score.
        sizes = [size for feature in features for size in _group_sizes(feature) if size]
        self._members = np.eye(len(sizes)).repeat(sizes, axis=1)

    def fit(self, response: Response, offsets: FloatArray | float = 0.0) -> AdditiveFit:
        """Newton's method on all the rows, and then one step without each fold."""
        design, weights = self._design, self._weights
        outputs = np.tile(_constants(response, weights), (len(weights), 1))
        outputs[:, 0] *= not np.ndim(offsets)
        coefficients = np.append(outputs[0, 0], np.zeros(len(design) - 1))
        variances = np.full(len(self._members), np.exp(2 * outputs[0, 1]) / 2)
        outputs[:, 0] += offsets
        most = _MOST_LOG_ODDS_VARIANCE if response.loss == LOGISTIC else np.inf
        for _ in range(_MAX_STEPS):
            terms = response.terms(outputs) * weights[:, None]
            scaled = design * np.sqrt(terms[:, 2])
            grams = np.array([scaled[:, fold] @ scaled[:, fold].T for fold in self._folds])
            targets = np.array([design[:, fold] @ terms[fold, 1] for fold in self._folds]) + grams @ coefficients
            gram, target, previous = grams.sum(axis=0), targets.sum(axis=0), coefficients
            coefficients, variances = self._solve(gram, target, variances, most)
            outputs[:, 0] = coefficients @ design + offsets
            reached, halvings = terms[:, 0].sum() - _SETTLED * len(design), 0
            while weights @ response.log_likelihoods(outputs) < reached and (halvings := halvings + 1) < _MAX_STEPS:
                coefficients = (coefficients + previous) / 2  # Newton overshoots where one answer is rare
                outputs[:, 0] = coefficients @ design + offsets
            scale_step = _scale_step(response, outputs, weights)
            outputs[:, 1] = max(outputs[0, 1] + scale_step, _LEAST_LOG_SCALE)
            change = coefficients - previous
            if change @ gram @ change / 2 < max(_SETTLED, len(weights) * _SETTLED_PER_ROW) and abs(scale_step) < 0.1:
                break
        for _ in range(2):
            each, variances = self._solve(gram - grams, target - targets, variances, most)
        by_fold = np.empty((len(each), len(weights), 2))
        by_fold[:, :, 0], by_fold[:, :, 1] = each @ design + offsets, outputs[0, 1]
        fit = AdditiveFit(np.column_stack([each[:, 0], by_fold[:, 0, 1]]), self._curves(each[:, 1:]), by_fold)
        self._add_heaps(response, fit)
        return fit

    def _add_heaps(self, response: Response, fit: AdditiveFit) -> None:
        """Give each value of a heaped number an effect of its own, if those differ by more than chance.

        So many terms would slow the solver, so they are fitted to what it leaves, one input at a time.
        """
        n_folds, n_rows = fit.outputs.shape[:2]
        heaped = [at for at, feature in enumerate(self._features) if feature.is_heaped]
        weights, terms = np.tile(self._weights, (n_folds, 1)), None
        for own, fold in zip(weights, self._folds, strict=True):
            own[fold] = 0
        for at in heaped:
            if terms is None:
                terms = response.take(np.tile(np.arange(n_rows), n_folds)).terms(fit.outputs.reshape(-1, 2))
                terms = terms[:, 1:3].T * weights.ravel()
            bins, width = self._features[at].positions[self._rows].astype(np.int64), fit.curves.shape[2]
            cells = (bins + width * np.arange(n_folds)[:, None]).ravel()
            slopes, curvatures = (np.bincount(cells, term, n_folds * width).reshape(n_folds, -1) for term in terms)
            trust = curvatures / (curvatures + curvatures.sum() / np.count_nonzero(curvatures) / 2 + 1e-12)
            excess = (trust * (slopes**2 / (curvatures + 1e-12) - 1)).sum(axis=1, keepdims=True)
            if excess.mean() > _HEAP_STANDARD_ERRORS * np.sqrt(2 * (trust**2).sum() / n_folds):
                variances = excess.clip(1e-9) / (trust * curvatures).sum(axis=1, keepdims=True)
                effects = slopes / (curvatures + 1 / variances)
                effects = (
                    effects.clip(-_MOST_HEAP_LOG_ODDS, _MOST_HEAP_LOG_ODDS) if response.loss == LOGISTIC else effects
                )
                fit.curves[:, at] += effects
                fit.outputs[:, :, 0] += effects[:, bins]
                terms = None

    def _solve(
        self, gram: FloatArray, target: FloatArray, variances: FloatArray, most: float
    ) -> tuple[FloatArray, FloatArray]:
        """The coefficients under these prior variances, and the variances that those suggest. It takes batches."""
        penalties = (1 / variances) @ self._members
        matrix = gram.copy()
        diagonal = np.einsum("...ii->...i", matrix)
        noise = self._members.sum(axis=1) / (diagonal[..., 1:] @ self._members.T + 1e-9 / variances)
        diagonal *= 1 + 1e-10
        diagonal[..., 0] += 1e-9
        diagonal[..., 1:] += penalties
        covariance = np.linalg.inv(matrix)
        coefficients = (covariance @ target[..., None])[..., 0]
        freedom = (1 - penalties * np.einsum("...ii->...i", covariance)[..., 1:]).clip(0) @ self._members.T
        squares = coefficients[..., 1:] ** 2 @ self._members.T
        suggested = (squares + _PRIOR_GROUPS * np.minimum(noise, variances)) / (freedom + _PRIOR_GROUPS)
        return coefficients, suggested.clip(1e-30, most)

    def _curves(self, coefficients: FloatArray) -> FloatArray:
        width = max((len(feature.basis) for feature in self._features), default=0) + 1
        curves, start = np.zeros((len(coefficients), len(self._features), width)), 0
        for at, feature in enumerate(self._features):
            n_knots, n_terms = feature.basis.shape
            curves[:, at, :n_knots] = coefficients[:, start : (start := start + n_terms)] @ feature.basis.T
        return curves


def _group_sizes(feature: Feature) -> list[int]:
    n_terms = feature.basis.shape[1]
    return [n_terms] if feature.grid.is_category else [1, n_terms - 1]


def _constants(response: Response, weights: FloatArray) -> tuple[float, float]:
    """A rough location and log scale for every row."""
    if response.loss == LOGISTIC:
        yes = weights @ response.low
        return np.log((yes + 0.5) / (weights.sum() - yes + 0.5)), 0.0
    low, high = response.low, response.high
    middles = (np.where(np.isfinite(low), low, high - 1) + np.where(np.isfinite(high), high, low + 1)) / 2
    mean = weights @ middles / weights.sum()
    return mean, np.log(weights @ (middles - mean) ** 2 / weights.sum() + 1e-300) / 2


def _scale_step(response: Response, outputs: FloatArray, weights: FloatArray) -> float:
    """The change in the log scale that suits the present locations. It is exact for normal noise."""
    if response.loss == LOGISTIC:
        return 0.0
    slope, curvature = weights @ response.terms(outputs)[:, 3:]
    return float(np.log(np.clip(1 + 2 * slope / (curvature + 1e-9), 1e-3, 1e2)) / 2)
