"""Weighted draws that stand for each row's unknown variables. Where they are too thin, it works harder.

First comes likelihood weighting on quasi-random points, then more of it, and last tempering: the evidence is brought in
by degrees, and the draws are resampled and moved after each (Del Moral, Doucet and Jasra, 2006).
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.dependence.boosted.equations import Equations, Given, Noise, Step
from pgmpy_npbn.dependence.boosted.plans import Plan
from pgmpy_npbn.gaussians.normal import log_sum, softmax
from pgmpy_npbn.gaussians.truncated import quasi_random_points
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, effective_size

_CELLS_AT_ONCE = 1 << 16
_LEAST_EFFECTIVE_SHARE = 1 / 6  # of a query's draws give a mean to within 0.04 sds
# One unknown is integrated on an even grid, where a dozen effective points are as good as thousands of random ones.
_GRID_LOG2, _LEAST_EFFECTIVE_ON_GRID = 6, 6
_MOST_DOUBLINGS = 5  # beyond 32 times the draws, tempering is the cheaper
_MAX_STAGES, _MAX_MOVES = 40, 20  # they only bound the time: a few stages are usual
_ENOUGH_TRAVEL = 0.8  # in a stage: the squared steps of a particle, summed, over the variance of them all


class Particles(NamedTuple):
    """For some ``rows``: the kept variables' steps, ``weights[row, particle]``, and the evidence's log likelihood.

    The effective ``sizes`` are those of the strict weights, for a floor would hide a narrow peak that no draw has hit.
    """

    rows: IntArray
    steps: dict[int, Step]
    weights: FloatArray
    log_evidence: FloatArray
    sizes: FloatArray


class Sampler:
    """Carries out one plan with 2 ** ``log2_size`` draws per row, or more. Without an ``rng`` it never varies.

    The steps of the ``kept`` variables are returned, and those of the ``sampled`` ones have draws.
    """

    def __init__(
        self,
        equations: Equations,
        plan: Plan,
        log2_size: int,
        kept: int = 0,
        sampled: int = 0,
        rng: np.random.Generator | None = None,
    ) -> None:
        self._equations, self._plan, self._kept, self._rng = equations, plan, kept | sampled, rng
        self._log2_size, self._order = log2_size, equations.draw_order(plan, sampled)
        self._is_grid = len(self._order) == 1 and rng is None
        self._levels = equations.nodes[self._order[0]].margin.levels if len(self._order) == 1 else None

    def particles(self, given: Given) -> Iterator[Particles]:
        """Every row comes in one of the parts."""
        rows = np.arange(len(given.values))
        if not self._order or self._levels is not None:
            yield from self.first_draws(given)
        elif self._is_grid:
            yield from self._refined(given, rows, max(self._log2_size - 2, _GRID_LOG2))
        else:
            yield from self._enlarged(given, rows)

    def first_draws(self, given: Given) -> Iterator[Particles]:
        """However thin they are."""
        is_exact = not self._order or self._levels is not None
        return self._weighted(given, np.arange(len(given.values)), None if is_exact else self._log2_size)

    def _refined(self, given: Given, rows: IntArray, log2_size: int) -> Iterator[Particles]:
        least = _LEAST_EFFECTIVE_ON_GRID * 2 ** max((self._log2_size - _GRID_LOG2) // 2 - 1, 0)
        for part in self._weighted(given, rows, log2_size):
            is_thin = (part.sizes < least) & (log2_size <= self._log2_size + 1)
            yield from _only(part, ~is_thin)
            yield from self._refined(given, part.rows[is_thin], log2_size + 3)

    def _enlarged(self, given: Given, rows: IntArray, doublings: int = 0) -> Iterator[Particles]:
        wanted = np.zeros(len(given.values), dtype=np.int64)
        for part in self._weighted(given, rows, self._log2_size + doublings):
            shortfall = _LEAST_EFFECTIVE_SHARE * 2**self._log2_size / part.sizes
            is_thin = shortfall > 1
            wanted[part.rows[is_thin]] = doublings + np.ceil(np.log2(1.5 * shortfall[is_thin]))
            yield from _only(part, ~is_thin)
        for more in np.unique(wanted[(wanted > 0) & (wanted <= _MOST_DOUBLINGS)]):
            yield from self._enlarged(given, np.flatnonzero(wanted == more), int(more))
        for chunk in _chunks(np.flatnonzero(wanted > _MOST_DOUBLINGS), 2**self._log2_size):
            yield self._tempered(given.take(chunk), chunk)

    def _weighted(self, given: Given, rows: IntArray, log2_size: int | None) -> Iterator[Particles]:
        """Without a size the answer is exact: nothing is drawn, or one variable takes each of its levels."""
        size = 2**log2_size if log2_size is not None else 1 if self._levels is None else len(self._levels)
        for chunk in _chunks(rows, size):
            noise, log_volumes = (
                (dict.fromkeys(self._order), 0.0) if log2_size is None else self._noise(len(chunk), log2_size)
            )
            steps, log_weights, strict = self._equations.run(
                self._plan, given.take(chunk), noise, self._kept, size, log_volumes
            )
            log_evidence, sizes = log_sum(log_weights) - np.log(size), effective_size(softmax(strict))
            yield Particles(chunk, steps, softmax(log_weights), log_evidence, sizes)

    def _noise(self, n_rows: int, log2_size: int) -> tuple[Noise, FloatArray | float]:
        if self._rng is not None:
            noise = self._rng.standard_normal((len(self._order), n_rows, 2**log2_size))
            return dict(zip(self._order, noise, strict=True)), 0.0
        if self._is_grid:
            points, log_volumes = quasi_random_points(0, 1, log2_size)
            return {self._order[0]: ndtri(points.T)}, log_volumes
        # A variable has the same noise in every question, so what a scenario does not reach does not move at all.
        places = {at: place for place, at in enumerate(self._equations.order)}
        return {at: _normal_points(places[at] // 16, log2_size)[None, places[at] % 16] for at in self._order}, 0.0

    def _tempered(self, given: Given, rows: IntArray) -> Particles:
        plan, rng, size = self._plan, self._rng or np.random.default_rng(0), 2**self._log2_size
        upstream = [at for at in self._order if plan.upstream >> at & 1]

        def log_likelihoods(own: IntArray, noise: FloatArray) -> FloatArray:
            by_variable = dict(zip(upstream, noise, strict=True))
            return self._equations.run(
                plan._replace(drawn=plan.upstream), given.take(own), by_variable, 0, size
            ).strict_log_weights

        noise, own = rng.standard_normal((len(self._order), len(rows), size)), np.arange(len(rows))
        moved = noise[: len(upstream)]
        logs, powers, log_evidence = log_likelihoods(own, moved), np.zeros(len(rows)), np.zeros(len(rows))
        for stages_left in range(_MAX_STAGES, 0, -1):
            step = 1 - powers[own] if stages_left == 1 else _next_step(logs[own], 1 - powers[own])
            log_weights = step[:, None] * logs[own]
            log_evidence[own] += log_sum(log_weights) - np.log(size)
            powers[own] += step
            picks = own[:, None], resample(softmax(log_weights), size, rng)
            current, current_logs, travelled = moved[:, *picks], logs[picks], 0.0
            for _ in range(_MAX_MOVES):
                proposed, log_ratios = _propose(current, rng)
                proposed_logs = log_likelihoods(own, proposed)
                log_ratios += powers[own, None] * (proposed_logs - current_logs)
                is_taken = log_ratios > -rng.exponential(size=log_ratios.shape)
                jumps = (is_taken * (proposed - current) ** 2).mean(axis=2) / (current.var(axis=2) + 1e-12)
                current = np.where(is_taken, proposed, current)
                current_logs = np.where(is_taken, proposed_logs, current_logs)
                if (travelled := travelled + jumps.mean()) > _ENOUGH_TRAVEL:
                    break
            moved[:, own], logs[own] = current, current_logs
            if not len(own := own[powers[own] < 1 - 1e-9]):
                break
        steps = self._equations.run(plan, given, dict(zip(self._order, noise, strict=True)), self._kept, size).steps
        return Particles(
            rows, steps, np.full((len(rows), size), 1 / size), log_evidence, np.full(len(rows), float(size))
        )


def resample(weights: FloatArray, n_picks: int, rng: np.random.Generator) -> IntArray:
    """``[row, pick]``: evenly spaced picks, which repeat a particle only when it outweighs a whole pick."""
    rows = np.arange(len(weights))[:, None]
    wanted = (np.arange(n_picks) + rng.random(rows.shape)) / n_picks + rows
    picks = (weights.cumsum(axis=1) + rows).ravel().searchsorted(wanted) - rows * weights.shape[1]
    return np.asarray(picks.clip(0, weights.shape[1] - 1))


def _next_step(logs: FloatArray, most: FloatArray) -> FloatArray:
    """Per row, the greatest further power of the likelihood that leaves a third of the particles effective."""
    low, high = np.log(most) - 16, np.log(most) + 1
    for _ in range(8):
        middle = (low + high) / 2
        is_fine = effective_size(softmax(np.exp(middle)[:, None] * logs)) > logs.shape[1] / 3
        low, high = np.where(is_fine, middle, low), np.where(is_fine, high, middle)
    return np.asarray(np.minimum(np.exp(low), most))


def _propose(noise: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """New noise, and the log ratios of its prior to the old. Steps follow the gaps between particles (ter Braak, 2006).

    Each particle moves one, some or all of its variables. Whole gaps jump between modes; short ones follow ridges.
    """
    n_variables, n_rows, size = noise.shape
    moves = rng.random(noise.shape) < rng.choice([0, 0.4, 1], (n_rows, size))
    moves |= np.arange(n_variables)[:, None, None] == rng.integers(n_variables, size=(n_rows, size))
    lengths = np.minimum(2.4 / np.sqrt(2 * moves.sum(axis=0)), 1) * rng.choice([1, 1, 0.5, 0.15], (n_rows, size))
    gaps = noise[:, :, rng.permutation(size)] - noise[:, :, rng.permutation(size)]
    proposed = noise + moves * lengths * (gaps + 1e-3 * rng.standard_normal(noise.shape))
    return proposed, (noise**2 - proposed**2).sum(axis=0) / 2


@lru_cache(maxsize=32)
def _normal_points(block: int, log2_size: int) -> FloatArray:
    """Sixteen rows of quasi-random normal points. Each block is shuffled, to be independent of the others."""
    from scipy.stats import qmc  # slow to import

    points = qmc.Sobol(16, rng=block).random_base2(log2_size) + 0.5**31
    return np.ascontiguousarray(ndtri(np.random.default_rng(block).permutation(points)).T)


def _chunks(rows: IntArray, size: int) -> Iterator[IntArray]:
    step = max(_CELLS_AT_ONCE // size, 1)
    return (rows[start : start + step] for start in range(0, len(rows), step))


def _only(part: Particles, is_kept: BoolArray) -> Iterator[Particles]:
    if is_kept.all():
        yield part
    elif is_kept.any():
        steps = {at: step.take(is_kept) for at, step in part.steps.items()}
        yield Particles(
            part.rows[is_kept], steps, part.weights[is_kept], part.log_evidence[is_kept], part.sizes[is_kept]
        )
