"""The start of a regression: a curve per input, shrunk as far as the evidence asks (MacKay, 1992)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pgmpy_npbn.boosting.design import Design, DesignByLevel
from pgmpy_npbn.boosting.heaps import add_heap_effects
from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.boosting.losses import LOGISTIC, Response
from pgmpy_npbn.boosting.products import Product, find_products
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_MAX_STEPS = 12
_SETTLED, _SETTLED_PER_ROW = 0.5, 0.002  # a Newton step's gain in log-likelihood
_SETTLED_SCALE, _SETTLED_CENSORED_SCALE = 0.1, 0.03  # a step's change in the log scale
_ROWS_PER_RARE_ANSWER = 20  # further rows of the common answer add next to no information
_PRIOR_GROUPS = 1.0  # each variance is drawn toward the level of noise by this many coefficients
_MOST_LOG_ODDS_VARIANCE = 50.0  # keeps separated classes finite
_DECISIVE_LOG_ODDS, _LEAST_LEVELS_TO_DECIDE = 4.0, 6  # among fewer levels, such a one sets their variance itself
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
        self._features, self._rows, self._weights, self._starts = features, rows, weights, starts
        wide = [at for at, feature in enumerate(features) if feature.has_many_levels]
        self._absorbed = max(wide, key=lambda at: len(features[at].grid.knots), default=None)
        ones = np.ones(len(rows))
        self._blocks = [ones[None]]
        self._blocks += [ones if at == self._absorbed else own.design.take(rows, 1) for at, own in enumerate(features)]
        # A category's indicators share a prior variance. So do a number's bends, apart from its score.
        self._sizes = [size for feature in features for size in _group_sizes(feature) if size]

    def fit(self, response: Response, offsets: FloatArray | None) -> AdditiveFit:
        """Newton's method on all the rows, again with any products that help, then a step without each fold."""
        location, log_scale = _constants(response, self._weights)
        coefficients = np.append(location if offsets is None else 0.0, np.zeros(sum(self._sizes)))
        self._offsets: FloatArray | float = 0.0 if offsets is None else offsets
        self._outputs = np.empty((len(self._rows), 2))
        self._outputs[:] = coefficients[0], log_scale
        self._outputs[:, 0] += self._offsets
        self._is_logistic = response.loss == LOGISTIC
        coefficients, variances, grams, targets = self._climb(response, coefficients, np.empty(0))
        if products := find_products(self._features, self._rows, response.terms(self._outputs)[:, 1] * self._weights):
            for first, second in products:
                lines, line = (self._features[at].line_design for at in (first, second))
                factor = line[0, self._rows]
                self._blocks.append(factor if first == self._absorbed else lines.take(self._rows, 1) * factor)
                self._sizes.append(len(lines))
            coefficients = np.pad(coefficients, (0, 1 + sum(self._sizes) - len(coefficients)))
            coefficients, variances, grams, targets = self._climb(response, coefficients, variances)
        each, others = coefficients, (grams.sum(axis=0) - grams, targets.sum(axis=0) - targets)
        for _ in range(2):
            each, variances = self._solve(*others, variances, each)

        by_fold, weights = np.tile(self._outputs, (len(each), 1, 1)), np.tile(self._weights, (len(each), 1))
        by_fold[:, :, 0] = self._design.values(each) + self._offsets
        for own, (start, end) in zip(weights, pairwise(self._starts), strict=True):
            own[start:end] = 0
        curves, pairs, factors = self._tables(each[:, 1:], products)
        add_heap_effects(self._features, self._rows, response, weights, curves, by_fold)
        return AdditiveFit(np.column_stack([each[:, 0], by_fold[:, 0, 1]]), curves, pairs, factors, by_fold)

    def _current_design(self) -> Design:
        if self._absorbed is None:
            return Design(np.vstack(self._blocks), self._starts)
        category = self._features[self._absorbed]
        levels = category.positions[self._rows].astype(np.int64)
        return DesignByLevel(self._blocks, self._starts, levels, len(category.grid.knots))

    def _climb(
        self, response: Response, coefficients: FloatArray, variances: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The coefficients and the prior variances at the top, and each fold's share of the last step's equations."""
        self._design = design = self._current_design()
        weights, outputs = self._weights, self._outputs
        is_censored = response.is_censored
        self._members = np.eye(len(self._sizes)).repeat(self._sizes, axis=1)
        self._may_decide = (np.repeat(self._sizes, self._sizes) >= _LEAST_LEVELS_TO_DECIDE) & self._is_logistic
        variances = np.append(variances, np.full(len(self._sizes) - len(variances), np.exp(2 * outputs[0, 1]) / 2))
        for _ in range(_MAX_STEPS):
            terms = response.terms(outputs) * weights[:, None]
            previous, before = coefficients, outputs[:, 0] - self._offsets
            grams, targets = design.equations(terms[:, 2], terms[:, 1] + terms[:, 2] * before)
            coefficients, variances = self._solve(grams.sum(axis=0), targets.sum(axis=0), variances, previous)
            start, is_whole = terms[:, 0].sum(), True
            for _ in range(_MAX_STEPS):
                outputs[:, 0] = design.values(coefficients) + self._offsets
                reached, _, _, slope, curvature = weights @ response.terms(outputs)
                if reached > start - _SETTLED * len(coefficients):
                    break
                coefficients, is_whole = (coefficients + previous) / 2, False  # it overshoots where one answer is rare
            change, shift = outputs[:, 0] - self._offsets - before, 0.0
            if is_censored:
                shift, scale_step = _shift_and_scale(response, outputs, weights)
            else:
                ratio = 1 + 2 * slope / (curvature + 1e-9)  # of the variances, which is exact for normal noise
                scale_step = np.log(np.clip(ratio, 1e-3, 1e2)) / 2
            coefficients[0] += shift
            outputs[:, 0] += shift
            outputs[:, 1] = max(outputs[0, 1] + scale_step, _LEAST_LOG_SCALE)
            is_steady = is_whole and abs(scale_step) < (_SETTLED_CENSORED_SCALE if is_censored else _SETTLED_SCALE)
            if self._decisive(coefficients).any():  # the exceptions then grow rarer step by step, for little gain
                is_steady = is_steady and reached - start < _SETTLED / 5
            if is_steady and _is_settled(response, terms, change, reached - start):
                break
        return coefficients, variances, grams, targets

    def _decisive(self, coefficients: FloatArray) -> BoolArray:
        """The levels that all but decide an answer, as when two categories agree."""
        return np.asarray(self._may_decide & (np.abs(coefficients[..., 1:]) > _DECISIVE_LOG_ODDS))

    def _solve(
        self, gram: FloatArray, target: FloatArray, variances: FloatArray, previous: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The coefficients under these prior variances, and the variances that those suggest. It takes batches."""
        penalties, diagonal = (1 / variances) @ self._members, self._design.diagonal(gram)
        # A decisive level has a variance of its own, or the others' would draw it back.
        tails = 1 / np.maximum(self._decisive(previous) * previous[..., 1:] ** 2 * penalties, 1)
        penalties = penalties * tails
        noise = self._members.sum(axis=1) / (diagonal[..., 1:] @ self._members.T + 1e-9 / variances)
        ridge = 1e-10 * diagonal
        ridge[..., 0] += 1e-9
        ridge[..., 1:] += penalties
        coefficients, uncertainties = self._design.solve(gram, ridge, target)
        freedom = (1 - penalties * uncertainties[..., 1:]).clip(0) @ self._members.T
        squares = (tails * coefficients[..., 1:] ** 2) @ self._members.T
        suggested = (squares + _PRIOR_GROUPS * np.minimum(noise, variances)) / (freedom + _PRIOR_GROUPS)
        return coefficients, suggested.clip(1e-30, _MOST_LOG_ODDS_VARIANCE if self._is_logistic else np.inf)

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
        pairs = np.array(products, dtype=np.int64).reshape(-1, 2)
        return curves, np.tile(pairs, (n_folds, 1, 1)), factors


def _shift_and_scale(response: Response, outputs: FloatArray, weights: FloatArray) -> tuple[float, float]:
    """The best changes to every row's location and log scale together, within three sds and a factor of e."""
    units = np.array([np.exp(outputs[0, 1]), 1.0])

    def loss(steps: FloatArray) -> tuple[float, FloatArray]:
        totals = -weights @ response.terms(outputs + steps * units)
        return totals[0], totals[[1, 3]] * units

    found = minimize(loss, np.zeros(2), jac=True, bounds=[(-3, 3), (-1, 1)], options={"ftol": 1e-5, "maxiter": 12})
    return found.x[0] * units[0], found.x[1]


def _is_settled(response: Response, terms: FloatArray, change: FloatArray, gained: float) -> bool:
    """Whether a Newton step from these weighted ``terms`` is the last. The folds are solved from its equations."""
    size, n_rows = terms[:, 2] @ change**2 / 2, float(len(change))
    if response.loss == LOGISTIC:
        if abs(terms[:, 1] @ change - size - gained) > _SETTLED / 2:  # the equations did not foresee where it ended
            return False
        n_rows = min(n_rows, _ROWS_PER_RARE_ANSWER * min(response.low.sum(), n_rows - response.low.sum()))
    return bool(size < max(_SETTLED, n_rows * _SETTLED_PER_ROW))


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
