"""Gibbs sampling of each row's scores inside its bounds."""

import numpy as np

from pgmpy_npbn.gaussians.bounds import Bounds
from pgmpy_npbn.gaussians.normal import diagonals, draw_between
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_STUCK_SD = 0.25  # with so small a conditional deviation, moves of single scores mix slowly
_DIRECTIONS = 3  # principal ones, along which such scores can move together


class Gibbs:
    """Moves the scores that are ``is_open``, in place."""

    def __init__(
        self, means: FloatArray, covariances: FloatArray, precisions: FloatArray, bounds: Bounds, is_open: BoolArray
    ) -> None:
        self._mean, self._precision, self._bounds, self._is_open = means[0], precisions[0], bounds, is_open
        columns = [(score, rows) for score, rows in enumerate(map(np.flatnonzero, is_open.T)) if len(rows)]
        self._columns = [(score, rows, bounds.take((rows, score))) for score, rows in columns]
        self._pulls, self._sds = precisions / diagonals(precisions)[:, :, None], diagonals(precisions) ** -0.5
        self._intercepts = np.einsum("kst,kt->ks", self._pulls, means)
        is_stuck = np.count_nonzero(self._sds[0, is_open.any(axis=0)] < _STUCK_SD) > 1
        self._directions: list[FloatArray] = []
        if is_stuck:
            self._directions = list(np.linalg.eigh(covariances[0]).eigenvectors.T[-_DIRECTIONS:])

    def sweep(self, scores: FloatArray, components: IntArray | None, rng: np.random.Generator) -> None:
        """Draw each score in turn, given the rest of its row."""
        for score, rows, (low, high) in self._columns:
            k = 0 if components is None else components[rows]
            pulls = self._pulls[k, score]
            pull = (scores @ pulls)[rows] if components is None else np.vecdot(scores[rows], pulls)
            center = scores[rows, score] - pull + self._intercepts[k, score]
            scores[rows, score] = _draw(center, self._sds[k, score], low, high, rng)

    def slide(self, scores: FloatArray, turn: int, rng: np.random.Generator) -> None:
        """In one Gaussian with nearly collinear scores, draw a joint step along a principal direction."""
        if not self._directions:
            return
        direction = self._directions[-1 - turn % len(self._directions)] * self._is_open
        rows = np.flatnonzero(direction.any(axis=1))
        direction, own, (low, high) = direction[rows], scores[rows], self._bounds.take(rows)
        pull = direction @ self._precision
        precision = np.vecdot(pull, direction)
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = (low - own) / direction, (high - own) / direction
        least = np.minimum(*ends).max(axis=1, where=direction != 0, initial=-np.inf)
        most = np.maximum(*ends).min(axis=1, where=direction != 0, initial=np.inf)
        step = _draw(-np.vecdot(pull, own - self._mean) / precision, precision**-0.5, least, most, rng)
        scores[rows] = np.clip(own + step[:, None] * direction, low, high)


def _draw(
    center: FloatArray, sd: FloatArray, low: FloatArray, high: FloatArray, rng: np.random.Generator
) -> FloatArray:
    draws, _ = draw_between((low - center) / sd, (high - center) / sd, rng.uniform(1e-16, 1, len(center)))
    return np.clip(center + sd * draws, low, high)
