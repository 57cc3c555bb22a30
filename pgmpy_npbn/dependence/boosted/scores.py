"""The distribution of a number given its parents: a score with a middle and a spread."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri_exp

from pgmpy_npbn.boosting.losses import WIDE_SCALE, WIDE_SHARE, Response
from pgmpy_npbn.dependence.boosted.distributions import Distribution, pick
from pgmpy_npbn.dependence.boosted.score_mixtures import ScoreMixture
from pgmpy_npbn.dependence.joint import Observation
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians.normal import draw_between
from pgmpy_npbn.gaussians.warp import Warp
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray

_RESIDUALS = -np.sinh(np.linspace(6.4, 0, 257))  # out to 300 sds
_NOISES = ndtri_exp(
    np.logaddexp(np.log1p(-WIDE_SHARE) + log_ndtr(_RESIDUALS), np.log(WIDE_SHARE) + log_ndtr(_RESIDUALS / WIDE_SCALE))
)
_RESIDUALS, _NOISES = (np.append(half, -half[-2::-1]) for half in (_RESIDUALS, _NOISES))
_SLOPE_WINDOW = 0.25  # in normal scores, on either side. Over less, a slope would follow the gaps between single rows.


def residuals_at(noise: FloatArray) -> FloatArray:
    """The residuals, in sds, at the same quantiles as this normal noise."""
    return np.interp(noise, _NOISES, _RESIDUALS)


class Cells(NamedTuple):
    """The normal scores that some values stand for. A repeated value covers its rows' ranks, even if it is no tie.

    As a point it would let the spread collapse. Its likelihood is a probability if it ``is_tie``, and else a density.
    """

    low: FloatArray
    high: FloatArray
    is_tie: BoolArray

    @classmethod
    def of(cls, margin: Margin, values: FloatArray) -> "Cells":
        low, high = (ends[:, 0] for ends in margin.score_bounds(values))
        is_tie = low < high
        start, end = margin.lowest_score(values), margin.highest_score(values)
        is_repeated = ~is_tie & np.isfinite(start) & np.isfinite(end) & (end > start + 1e-9)
        return cls(np.where(is_repeated, start, low), np.where(is_repeated, end, high), is_tie)

    def response(self, warp: Warp) -> Response:
        return Response.intervals(warp.to_latent(self.low), warp.to_latent(self.high))

    def log_likelihoods(
        self, warp: Warp, locations: FloatArray, log_sds: FloatArray, n_rows: int, gains: FloatArray | float = 0.0
    ) -> tuple[FloatArray, FloatArray]:
        """As `Distribution.log_likelihoods`, with the ``gains`` of any corrections to the shape.

        The floor is the chance of a row unlike all the ``n_rows`` that were fitted. Its noise is Cauchy's.
        """
        (_, low, high), size, is_point = self.response(warp), locations.shape[1], self.low == self.high
        outputs = np.stack([locations, log_sds], axis=-1).reshape(-1, 2)
        strict = Response.intervals(low.repeat(size), high.repeat(size)).log_likelihoods(outputs).reshape(-1, size)
        precisions = np.exp(-log_sds)
        start = (low[:, None] - locations) * precisions
        floors = precisions / (1 + start**2)
        if not is_point.all():
            between = np.arctan((high[:, None] - locations) * precisions) - np.arctan(start)
            floors = np.where(is_point[:, None], floors, between)
        stretches = np.divide(1, self.high - self.low, out=np.ones(len(low)), where=~self.is_tie & ~is_point)
        below, above = warp.to_latent(self.low[is_point] + np.array([[-_SLOPE_WINDOW], [_SLOPE_WINDOW]]))
        stretches[is_point] = (above - below) / (2 * _SLOPE_WINDOW)
        strict = strict + gains
        floored = np.log(np.exp(strict) + floors * (0.5 / n_rows / np.pi) + 1e-300)
        return floored + np.log(stretches)[:, None], strict + np.log(stretches)[:, None]


@dataclass(slots=True)
class ScoreDistribution(Distribution):
    """The score is normal, but for a small share of wider noise. It was fitted to ``n_rows``."""

    node: Node
    n_rows: int
    locations: FloatArray
    log_sds: FloatArray

    def take(self, rows: BoolArray) -> Distribution:
        return ScoreDistribution(self.node, self.n_rows, self.locations[rows], self.log_sds[rows])

    def score_at(self, noise: FloatArray) -> FloatArray:
        return np.asarray(self.locations + np.exp(self.log_sds) * residuals_at(noise))

    def noise_at(self, scores: FloatArray) -> FloatArray:
        """The inverse of `score_at`."""
        return np.asarray(np.interp((scores - self.locations) * np.exp(-self.log_sds), _RESIDUALS, _NOISES))

    def draw(self, noise: FloatArray) -> FloatArray:
        return self.node.value(self.score_at(noise))

    def draw_within(self, noise: FloatArray, known: Observation) -> tuple[FloatArray, FloatArray]:
        """One uniform picks the interval, and what is left of it the place inside."""
        low, high = (np.array([self.noise_at(end) for end in ends]) for ends in known.bounds)
        uniforms, log_mass, (start, end) = ndtr(noise), None, (low[0], high[0])
        if len(low) > 1:
            masses = np.exp(draw_between(low, high, 0.5)[1]) + 1e-300
            (picks, uniforms), log_mass = pick(masses, uniforms), np.log(masses.sum(axis=0))
            start, end = (np.take_along_axis(part, picks[None], 0)[0] for part in (low, high))
        inside, own = draw_between(start, end, uniforms.clip(1e-12, 1 - 1e-12))
        return np.clip(self.draw(inside), known.low, known.high), own if log_mass is None else log_mass

    def log_likelihoods(self, values: FloatArray) -> tuple[FloatArray, FloatArray]:
        cells = Cells.of(self.node.margin, values)
        return cells.log_likelihoods(self.node.warps[0], self.locations, self.log_sds, self.n_rows, self._gains(cells))

    def marginal(self, weights: FloatArray) -> Marginal:
        return ScoreMixture.of(self.node, weights, self.locations, self.log_sds)

    def tail_probabilities(self, known: FloatArray | Observation, weights: FloatArray) -> FloatArray:
        """The wide noise would excuse any value, so it is left out."""
        ends = (
            self.node.bounds(known) if isinstance(known, np.ndarray) else (known.bounds.low[0], known.bounds.high[-1])
        )
        low, high = (residuals_at(self.noise_at(end)) for end in ends)
        return np.asarray(2 * np.minimum((weights * ndtr(high)).sum(axis=1), (weights * ndtr(-low)).sum(axis=1)))

    def counterfactual(self, values: FloatArray, changed: Distribution, rng: np.random.Generator) -> FloatArray:
        low, high = map(self.noise_at, self.node.bounds(values))
        inside = draw_between(low, high, rng.uniform(1e-12, 1, low.shape))[0]
        return changed.draw(np.where(low == high, low, inside))[:, 0]

    def _gains(self, cells: Cells) -> FloatArray | float:
        """What a corrected shape adds to the log-likelihoods."""
        return 0.0
