"""Weighted draws from normal distributions inside a box, however narrow or remote.

Each score is drawn inside its interval given the earlier ones, and the weight is the product of the intervals'
probabilities (Genz, 1992).
"""

from functools import lru_cache

import numpy as np

from pgmpy_npbn.gaussians.normal import block, diagonals, draw_between
from pgmpy_npbn.tables import FloatArray, IntArray

_BITS = 30
_MOST_STRETCHED_DIMENSIONS = 3  # see `quasi_random_points`
_EPSILON = np.finfo(np.float64).eps
_MAX_NEWTON_STEPS = 25
_NUDGE = 1e-4


class SequentialDraws:
    """Points whose scores are drawn in order, each inside an interval given the earlier ones.

    ``means`` is ``[point..., score]``. ``components`` picks each point's covariance, and may be broadcast.
    """

    def __init__(self, means: FloatArray, covariances: FloatArray, components: IntArray) -> None:
        self._means, self._innovations = means, np.empty(means.shape)
        self._factors = np.asarray(np.linalg.cholesky(covariances), dtype=np.float64)
        self._components = components if len(covariances) > 1 else np.zeros(1, dtype=np.int64)
        self._at = 0

    def next_normal(self) -> tuple[FloatArray, FloatArray]:
        """The mean and the standard deviation of the next score in each point."""
        at = self._at
        row = self._factors[self._components, at, : at + 1]
        shift = np.einsum("...s,...s->...", self._innovations[..., :at], row[..., :at])
        return self._means[..., at] + shift, row[..., at]

    def draw(
        self, low: float, high: float, uniforms: FloatArray, tilt: FloatArray | float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """Draw the next score, from a normal that is moved by ``tilt`` deviations. Return it and its log weight."""
        center, sd = self.next_normal()
        center = center + sd * tilt
        draws, log_mass = draw_between((low - center) / sd, (high - center) / sd, uniforms)
        self._innovations[..., self._at] = tilt + draws
        self._at += 1
        return center + sd * draws, log_mass - tilt * (draws + tilt / 2)


class Box:
    """One box under several components, each with a mean about which its draws will be asked for."""

    def __init__(
        self, low: FloatArray, high: FloatArray, weights: FloatArray, means: FloatArray, covariances: FloatArray
    ) -> None:
        sds = np.sqrt(diagonals(covariances))
        log_masses = draw_between((low - means) / sds, (high - means) / sds, 0.5)[1]
        self._order = (weights @ log_masses).argsort(kind="stable")  # the least probable first keeps the weights even
        self._low, self._high = low[self._order], high[self._order]
        self._covariances = block(covariances, self._order)
        factors = np.linalg.cholesky(self._covariances).astype(np.float64)
        steps = diagonals(factors)
        self._loadings = factors / steps[:, :, None]
        self._tilts = self._find_tilts(*((end - means[:, self._order]) / steps for end in (self._low, self._high)))

    def draw(self, means: FloatArray, components: IntArray, uniforms: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A point per row of ``uniforms``, and log weights whose mean in a component is the box's probability."""
        sequence = SequentialDraws(means[:, self._order], self._covariances, components)
        tilts = self._tilts[components] if len(self._tilts) > 1 else self._tilts
        scores, log_weights = np.empty(uniforms.shape), np.zeros(len(uniforms))
        for at, score in enumerate(self._order):
            scores[:, score], log_weight = sequence.draw(self._low[at], self._high[at], uniforms[:, at], tilts[:, at])
            log_weights += log_weight
        return scores, log_weights

    def _find_tilts(self, lows: FloatArray, highs: FloatArray) -> FloatArray:
        """How far to shift each draw towards where the later intervals want it (Botev, 2017, with medians for means).

        The weights make up for any shift. This one keeps them even when the intervals are improbable together.
        """
        identity = np.eye(lows.shape[1])
        coupling = self._loadings @ self._loadings.mT - identity
        pulls, settled = np.zeros(lows.shape), np.zeros(len(lows), dtype=bool)
        for _ in range(_MAX_NEWTON_STEPS if len(identity) > 1 else 0):
            shifts = (coupling @ pulls[:, :, None])[:, :, 0] + np.array([0, _NUDGE])[:, None, None]
            medians, nudged = draw_between(lows - shifts, highs - shifts, 0.5)[0]
            settled = np.abs(medians - pulls).max(axis=1) < 1e-3
            if settled.all():
                break
            stiffness = np.clip((medians - nudged) / _NUDGE, 0, 1)
            jacobian = identity + stiffness[:, :, None] * coupling
            pulls = pulls + np.linalg.solve(jacobian, (medians - pulls)[:, :, None])[:, :, 0]
        return np.where(settled[:, None], (pulls[:, None] @ (self._loadings - identity))[:, 0], 0.0)


@lru_cache(maxsize=8)
def quasi_random_points(n_choices: int, n_draws: int, log2_size: int) -> tuple[FloatArray, FloatArray]:
    """Points that cover the open unit cube, always the same, and the log of the relative volume that each stands for.

    The first ``n_choices`` coordinates choose components, and the others become normal draws.
    """
    if n_choices + n_draws == 1:
        points = (np.arange(2**log2_size)[:, None] + 0.5) / 2**log2_size
    else:
        from scipy.stats import qmc  # slow to import

        points = qmc.Sobol(n_choices + n_draws, bits=_BITS, rng=0).random_base2(log2_size) + 0.5 ** (_BITS + 1)
    if n_choices + n_draws > _MOST_STRETCHED_DIMENSIONS:
        return points, np.zeros(len(points))
    # Even points stop short of a heavy tail, so stretch them to the edges. In many dimensions that would waste most.
    even = points[:, n_choices:].copy()
    points[:, n_choices:] = (even**3 * (10 - 15 * even + 6 * even**2)).clip(_EPSILON, 1 - _EPSILON)
    return points, np.log(30 * (even * (1 - even)) ** 2).sum(axis=1)
