"""The start of a regression: a curve per input, shrunk as far as the evidence asks (MacKay, 1992)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting.heaps import add_heap_effects
from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.boosting.losses import LOGISTIC, Response
from pgmpy_npbn.boosting.products import Product, find_products
from pgmpy_npbn.tables import FloatArray, IntArray

_MAX_STEPS = 12
_SETTLED, _SETTLED_PER_ROW = 0.5, 0.002  # a Newton step's gain in log-likelihood
_PRIOR_GROUPS = 1.0  # each variance is drawn toward the level of noise by this many coefficients
_MOST_LOG_ODDS_VARIANCE = 50.0  # keeps separated classes finite
_LEAST_LOG_SCALE = -9.0


class AdditiveFit(NamedTuple):
    """A fit without each fold. The arrays are indexed by fold, and then as in `Ensemble`."""

    constants: FloatArray
    curves: FloatArray
    pairs: IntArray
    factors: FloatArray
    outputs: FloatArray  # [fold, row, 2]


class AdditiveModel:
    """The terms of some features in some ``rows``, which are sorted by fold: fold k starts at ``starts[k]``."""

    def __init__(self, features: Sequence[Feature], rows: IntArray, weights: FloatArray, starts: IntArray) -> None:
        self._features, self._rows, self._weights = features, rows, weights
        self._folds = [slice(*ends) for ends in pairwise(starts)]
        self._design = np.vstack([np.ones(len(rows)), *(feature.design.take(rows, 1) for feature in features)])
        # A category's indicators share a prior variance. So do a number's bends, apart from its score.
        self._sizes = [size for feature in features for size in _group_sizes(feature) if size]

    def fit(self, response: Response, offsets: FloatArray | None) -> AdditiveFit:
        """Newton's method on all the rows, again with any products that help, then a step without each fold."""
        location, log_scale = _constants(response, self._weights)
        coefficients = np.append(location if offsets is None else 0.0, np.zeros(len(self._design) - 1))
        self._offsets = 0.0 if offsets is None else offsets
        self._outputs = np.column_stack(
            [coefficients @ self._design + self._offsets, np.full(len(self._rows), log_scale)]
        )
        self._most_variance = _MOST_LOG_ODDS_VARIANCE if response.loss == LOGISTIC else np.inf
        coefficients, variances, grams, targets = self._climb(response, coefficients, np.empty(0))
        if products := find_products(self._features, self._rows, response.terms(self._outputs)[:, 1] * self._weights):
            self._design = np.vstack([self._design, *(product.design for product in products)])
            self._sizes += [len(product.design) for product in products]
            coefficients = np.pad(coefficients, (0, len(self._design) - len(coefficients)))
            _, variances, grams, targets = self._climb(response, coefficients, variances)
        for _ in range(2):
            each, variances = self._solve(grams.sum(axis=0) - grams, targets.sum(axis=0) - targets, variances)

        by_fold, weights = np.tile(self._outputs, (len(each), 1, 1)), np.tile(self._weights, (len(each), 1))
        by_fold[:, :, 0] = each @ self._design + self._offsets
        for own, fold in zip(weights, self._folds, strict=True):
            own[fold] = 0
        curves, pairs, factors = self._tables(each[:, 1:], products)
        add_heap_effects(self._features, self._rows, response, weights, curves, by_fold)
        return AdditiveFit(np.column_stack([each[:, 0], by_fold[:, 0, 1]]), curves, pairs, factors, by_fold)

    def _climb(
        self, response: Response, coefficients: FloatArray, variances: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The coefficients and the prior variances at the top, and each fold's share of the last step's equations."""
        design, weights, outputs = self._design, self._weights, self._outputs
        self._members = np.eye(len(self._sizes)).repeat(self._sizes, axis=1)
        variances = np.append(variances, np.full(len(self._sizes) - len(variances), np.exp(2 * outputs[0, 1]) / 2))
        for _ in range(_MAX_STEPS):
            terms = response.terms(outputs) * weights[:, None]
            scaled = design * np.sqrt(terms[:, 2])
            grams = np.array([scaled[:, fold] @ scaled[:, fold].T for fold in self._folds])
            targets = np.array([design[:, fold] @ terms[fold, 1] for fold in self._folds]) + grams @ coefficients
            gram, previous = grams.sum(axis=0), coefficients
            coefficients, variances = self._solve(gram, targets.sum(axis=0), variances)
            for _ in range(_MAX_STEPS):
                outputs[:, 0] = coefficients @ design + self._offsets
                reached, _, _, slope, curvature = weights @ response.terms(outputs)
                if reached > terms[:, 0].sum() - _SETTLED * len(design):
                    break
                coefficients = (coefficients + previous) / 2  # Newton overshoots where one answer is rare
            scale_step = np.log(np.clip(1 + 2 * slope / (curvature + 1e-9), 1e-3, 1e2)) / 2  # exact for normal noise
            outputs[:, 1] = max(outputs[0, 1] + scale_step, _LEAST_LOG_SCALE)
            change = coefficients - previous
            if change @ gram @ change / 2 < max(_SETTLED, len(weights) * _SETTLED_PER_ROW) and abs(scale_step) < 0.1:
                break
        return coefficients, variances, grams, targets

    def _solve(self, gram: FloatArray, target: FloatArray, variances: FloatArray) -> tuple[FloatArray, FloatArray]:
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
        return coefficients, suggested.clip(1e-30, self._most_variance)

    def _tables(self, coefficients: FloatArray, products: list[Product]) -> tuple[FloatArray, IntArray, FloatArray]:
        """The curves, the pairs and the factors that each fold's coefficients make."""
        features, n_folds, start = self._features, len(coefficients), 0
        width = max((len(feature.basis) for feature in features), default=0) + 1
        curves, factors = np.zeros((n_folds, len(features), width)), np.zeros((n_folds, len(products), 2, width))
        tables = [feature.basis for feature in features] + [features[product.first].lines for product in products]
        for out, table in zip([*curves.swapaxes(0, 1), *factors[:, :, 0].swapaxes(0, 1)], tables, strict=True):
            out[:, : len(table)] = coefficients[:, start : (start := start + table.shape[1])] @ table.T
        for at, product in enumerate(products):
            factors[:, at, 1, : len(features[product.second].lines)] = features[product.second].lines[:, 0]
        pairs = np.array([product[:2] for product in products], dtype=np.int64).reshape(-1, 2)
        return curves, np.tile(pairs, (n_folds, 1, 1)), factors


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
