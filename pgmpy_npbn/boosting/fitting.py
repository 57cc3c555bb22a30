"""A regression from start to end. Several folds are fitted side by side, and their mean is the model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.boosting.additive import AdditiveModel
from pgmpy_npbn.boosting.ensemble import Ensemble
from pgmpy_npbn.boosting.inputs import Feature, Positions
from pgmpy_npbn.boosting.losses import INTERVAL, Response
from pgmpy_npbn.boosting.trees import LOCATION, LOG_SCALE, Booster, Trees
from pgmpy_npbn.tables import FloatArray, IntArray

N_FOLDS = 4  # fewer waste rows, and more cost time in every prediction
MAX_INPUTS = 255  # a split names its input in one byte


class Regression(NamedTuple):
    """The fit without each fold, and ``held_out[row, 2]``: each row's outputs from the fit that did not see it."""

    by_fold: list[Ensemble]
    held_out: FloatArray

    @property
    def ensemble(self) -> Ensemble:
        """The model for new rows."""
        return Ensemble.mean_of(self.by_fold)

    def predict_held_out(self, positions: Positions, folds: IntArray) -> FloatArray:
        """``[row, 2]`` for ``positions[input, row]``, each row from the fit without its fold."""
        outputs = np.empty((len(folds), 2))
        for fold, ensemble in enumerate(self.by_fold):
            rows = np.flatnonzero(folds == fold)
            outputs[rows] = ensemble.predict(positions.take(rows, axis=1))
        return outputs


def assign_folds(n_rows: int, rng: np.random.Generator, groups: IntArray | None = None) -> IntArray:
    """A random fold for each row. Groups, numbered from 0, stay whole if there is one for every fold."""
    if groups is None or groups.max() + 1 < N_FOLDS:
        groups = np.arange(n_rows)
    return np.asarray(rng.permutation(groups.max() + 1)[groups] % N_FOLDS)


def fit_regression(
    features: Sequence[Feature],
    response: Response,
    weights: FloatArray,
    folds: IntArray,
    rows: IntArray | None = None,
    trees: bool = True,
    offsets: FloatArray | None = None,
) -> Regression:
    """Regress the response on the features. Weights count as rows do against the priors, so their mean is about 1.

    With ``rows``, only those of the features are used, and the other arrays have an entry for each of them.
    ``offsets`` are a known part of the location, which the held-out outputs hold and the ensembles do not.
    """
    if len(features) > MAX_INPUTS:
        raise ValueError(f"A regression takes at most {MAX_INPUTS} inputs, and got {len(features):,}.")
    order = folds.argsort(kind="stable")
    rows, starts = order if rows is None else rows[order], folds[order].searchsorted(np.arange(N_FOLDS + 1))
    response, weights = response.take(order), weights[order]
    start = AdditiveModel(features, rows, weights, starts).fit(response, None if offsets is None else offsets[order])
    booster = Booster(features if trees else [], rows, weights, starts)
    grown, found = booster.boost(response, start.outputs, LOCATION)
    start.constants[:, LOG_SCALE], outputs = found[0, LOG_SCALE], [LOCATION] * grown.leaves.shape[1]
    # The spread is learned from held-out errors, which overfitting leaves alone.
    if trees and response.loss == INTERVAL:
        more, found = booster.boost(response, np.tile(found, (N_FOLDS, 1, 1)), LOG_SCALE)
        grown = Trees(*(np.hstack(both) for both in zip(grown, more, strict=True)))
        outputs += [LOG_SCALE] * more.leaves.shape[1]
    held_out = np.empty_like(found)
    held_out[order] = found
    parts = zip(*start[:-1], *map(np.ascontiguousarray, grown), strict=True)
    return Regression([Ensemble._make([*part, np.array(outputs, dtype=np.uint8)]) for part in parts], held_out)
