"""An effect for each value of a heaped number, such as a list price or a school's code."""

from collections.abc import Sequence

import numpy as np

from pgmpy_npbn.boosting.inputs import Feature
from pgmpy_npbn.boosting.losses import LOGISTIC, Response
from pgmpy_npbn.tables import FloatArray, IntArray

_STANDARD_ERRORS = 3.0  # by which the values' effects must differ more than by chance
_MOST_LOG_ODDS = 2.5  # one Newton step overshoots beyond this


def add_heap_effects(
    features: Sequence[Feature],
    rows: IntArray,
    response: Response,
    weights: FloatArray,
    curves: FloatArray,
    outputs: FloatArray,
) -> None:
    """Add shrunken effects to ``curves[fold, input]`` and ``outputs[fold, row]``, fitted with ``weights[fold, row]``.

    So many terms would slow the additive model's solver, so they are fitted to what it leaves, one input at a time.
    """
    (n_folds, n_rows), width, terms = weights.shape, curves.shape[2], None
    for at in (at for at, feature in enumerate(features) if feature.is_heaped):
        if terms is None:
            terms = response.take(np.tile(np.arange(n_rows), n_folds)).terms(outputs.reshape(-1, 2))
            terms = terms[:, 1:3].T * weights.ravel()
        bins = features[at].positions[rows].astype(np.int64)
        cells = (bins + width * np.arange(n_folds)[:, None]).ravel()
        slopes, curvatures = (np.bincount(cells, term, n_folds * width).reshape(n_folds, -1) for term in terms)
        # The variance of the effects is estimated from the excess of their squared scores, trusting the fuller bins.
        trust = curvatures / (curvatures + curvatures.sum() / max(np.count_nonzero(curvatures), 1) / 2 + 1e-12)
        excess = (trust * (slopes**2 / (curvatures + 1e-12) - 1)).sum(axis=1, keepdims=True)
        if excess.mean() > _STANDARD_ERRORS * np.sqrt(2 * (trust**2).sum() / n_folds):
            effects = slopes / (
                curvatures + ((trust * curvatures).sum(axis=1, keepdims=True) + 1e-12) / excess.clip(1e-9)
            )
            effects = effects.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS) if response.loss == LOGISTIC else effects
            curves[:, at] += effects
            outputs[:, :, 0] += effects[:, bins]
            terms = None
