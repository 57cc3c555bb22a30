"""Cross-fitting: regressions in which each row's prediction comes from a fit to other rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from pgmpy_npbn.boosting import Feature, Response, assign_folds, fit_regression
from pgmpy_npbn.boosting.fitting import MAX_INPUTS
from pgmpy_npbn.effects.terms import helpful_terms
from pgmpy_npbn.tables import FloatArray, IntArray

# In a small table the answer would vary with the split into folds, so predictions are averaged over several splits.
_MOST_SPLITS, _ROWS_IN_ALL_SPLITS = 5, 8_000
_MOST_TERMS = 30  # each costs as much time as a column


class CrossFitter(NamedTuple):
    """Regresses anything on the ``features``, always with the same ``splits[split, row]`` into folds."""

    features: Sequence[Feature]
    weights: FloatArray
    groups: IntArray
    splits: IntArray

    @classmethod
    def of(
        cls, features: Sequence[Feature], weights: FloatArray, groups: IntArray, rng: np.random.Generator
    ) -> "CrossFitter":
        n_splits = np.clip(_ROWS_IN_ALL_SPLITS // len(weights), 1, _MOST_SPLITS)
        splits = np.array([assign_folds(len(weights), rng, groups) for _ in range(n_splits)])
        return cls(features, weights, groups, splits)

    def with_terms_for(self, treatment: Feature, treatments: FloatArray, outcome: FloatArray) -> "CrossFitter":
        """With the `helpful_terms` for the outcome, and for each row of ``treatments``, among the features."""
        if not self.features:
            return self
        errors = [*map(self._additive_errors, treatments), self._with([treatment])._additive_errors(outcome)]
        terms = helpful_terms(self.features, np.array(errors) * self.weights, self.groups)
        room = min(_MOST_TERMS, MAX_INPUTS - 1 - len(self.features))  # the treatment is an input too
        return self._with([Feature.of(term) for term in terms[:room]])

    def means(self, values: FloatArray) -> FloatArray:
        """``[row]``. For a yes/no variable, that is the chance of a yes."""
        if not self.features:
            return np.full(len(values), np.average(values, weights=self.weights))
        weighted = self._weighted_for(values)
        return np.asarray(np.mean([weighted._fit(values, folds)(self._positions()) for folds in self.splits], axis=0))

    def means_by_arm(self, values: FloatArray, arms: IntArray) -> FloatArray:
        """``[arm, row]``: the mean that each row would have in each arm.

        One regression on all the rows lends a small arm the shape of the others. Each arm then corrects it.
        """
        n_arms = arms.max() + 1
        means = np.zeros((n_arms, len(values)))
        if not self.features:
            return means
        pooled = self._with([Feature.of(arms.astype(np.float64), n_arms)])._weighted_for(values)
        within, positions = self._replace(weights=pooled.weights), pooled._positions()
        for folds in self.splits:
            predict = pooled._fit(values, folds)
            for arm in range(n_arms):
                positions[-1] = arm
                shared = predict(positions)
                means[arm] += shared + within._fit(values - shared, folds, arms == arm)(positions[:-1])
        return np.asarray(means / len(self.splits))

    def _fit(
        self, values: FloatArray, folds: IntArray, among: Any = slice(None), trees: bool = True
    ) -> Callable[[Any], FloatArray]:
        """A function from ``positions[feature, row]`` to each row's mean by the fit without its fold."""
        rows, own = np.arange(len(values))[among], values[among]
        is_yes_no, center, spread = np.isin(own, (0, 1)).all(), own.mean(), own.std()
        if not spread:
            return lambda _: np.full(len(values), center)
        response = Response.answers(own) if is_yes_no else Response.numbers((own - center) / spread)
        fit = fit_regression(self.features, response, self.weights[rows], folds[rows], rows, trees)

        def predict(positions: Any) -> FloatArray:
            outputs = fit.predict_held_out(positions, folds)[:, 0]
            return np.asarray(expit(outputs) if is_yes_no else center + spread * outputs)

        return predict

    def _weighted_for(self, values: FloatArray) -> "CrossFitter":
        """Weights that count for less by the design effect, or a regression would learn each group's luck."""
        if self.groups.max() + 1 == len(values):
            return self
        errors = self.weights * self._additive_errors(values)
        design_effect = np.sum(np.bincount(self.groups, errors) ** 2) / (errors @ errors + 1e-300)
        return self._replace(weights=self.weights / max(float(design_effect), 1))

    def _additive_errors(self, values: FloatArray) -> FloatArray:
        return values - self._fit(values, self.splits[0], trees=False)(self._positions())

    def _positions(self) -> Any:
        return np.array([feature.positions for feature in self.features])

    def _with(self, more: list[Feature]) -> "CrossFitter":
        return self._replace(features=[*self.features, *more])
