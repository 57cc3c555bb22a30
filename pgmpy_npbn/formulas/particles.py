"""Weighted draws of unknown sources, for the evidence and the targets that the rules alone cannot settle.

The sources are drawn one after another. The last that a constraint waits for is drawn among the values that meet it,
and the draw is weighted by their probability. So a total is met exactly, and a rare range costs no more than another.
"""

from collections.abc import Collection, Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.formulas.drawing import draw, is_listed, level_probabilities, normal_grid
from pgmpy_npbn.formulas.knowledge import Knowledge, Masks, union
from pgmpy_npbn.gaussians.normal import stratified_shares
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table

DRAWS_PER_PARTICLE = 64  # a row's answer averages over its particles, and so over the noise in theirs
_NEAREST_SHARE = 1 / 64  # of the draws, which stand in where none meets the evidence
_EVEN_DIMENSIONS = 8  # beyond these, even points are no better than random ones
_LEAST_DRAWS = 100  # an answer that holds this many numbers is a sample
_NARROWED_COST = 8  # a quantile within an interval takes a search


class Particles(NamedTuple):
    """For each row in turn, ``weights.shape[1]`` rows of ``known`` in which sources have been drawn."""

    known: Knowledge
    weights: FloatArray

    def take(self, rows: IntArray) -> "Particles":
        size = self.weights.shape[1]
        return Particles(self.known.take((rows[:, None] * size + np.arange(size)).ravel()), self.weights[rows])

    def meeting_constraints(self) -> "Particles":
        """Without the draws that miss the evidence. In a row in which all do, the nearest count instead."""
        misfit = self.known.misfit().reshape(self.weights.shape)
        weights = np.where(self.weights.any(axis=1, keepdims=True), self.weights, 1.0)
        misfit = np.where(weights > 0, np.nan_to_num(misfit), np.inf)
        limit, lacking = np.zeros((len(misfit), 1)), misfit.min(axis=1) > 0
        limit[lacking, 0] = np.quantile(misfit[lacking], _NEAREST_SHARE, axis=1, method="lower") if lacking.any() else 0
        weights = weights * (misfit <= limit)
        return Particles(self.known, weights / weights.sum(axis=1, keepdims=True))


class Drawer(NamedTuple):
    """Draws from ``inner``, under the ranges and sets in ``evidence`` and the ``do`` that all rows share."""

    inner: Joint
    evidence: Observations
    do: Observations

    @property
    def effort(self) -> float:
        """The share of the usual draws to take. A kind that answers by draws of its own is slower, and less exact."""
        return 1.0 if self.inner.answer_size < _LEAST_DRAWS else 1 / 8

    @property
    def is_quick(self) -> bool:
        """False under a set of levels or a tied ``do``, for which the dependence may ask a question per row."""
        has_sets = any(own.levels for own in self.evidence.values())
        return not has_sets and all(own.bounds.all_exact for own in self.do.values())

    def marginal(self, known: Knowledge, name: Hashable) -> Marginal:
        """A variable's distribution given the known sources."""
        table = known.table(without={name, *self.do})
        if not table.names and known.size > 1:  # an empty column keeps the number of rows
            table = Table([name], np.full((known.size, 1), np.nan))
        return self.inner.condition_rows(table, [name], self.evidence, self.do).marginal(name)

    def without(self, names: Collection[Hashable]) -> "Drawer":
        """For drawing these sources, whose own ranges then count as constraints."""
        return self._replace(evidence={name: own for name, own in self.evidence.items() if name not in names})

    def with_row_draws(self, n_draws: int) -> "Drawer":
        return self._replace(inner=self.inner.with_row_draws(n_draws))

    def one_source(self, known: Knowledge, source: Hashable, size: int) -> tuple[FloatArray, FloatArray]:
        """``[row, draw]`` of values and of weights: each level, or about ``size`` quantiles."""
        marginal, (rows, allowed) = self.marginal(known, source), known.allowed(source)
        assert allowed is None or rows.all()
        if is_listed(marginal.node):
            weights = level_probabilities(marginal, allowed)
            if weights.any(axis=1).all():
                shares = weights / weights.sum(axis=1, keepdims=True)
                return np.broadcast_to(marginal.node.levels, weights.shape), shares
        if allowed is None:
            probabilities, weights = normal_grid(size)
            return marginal.quantiles(probabilities), np.tile(weights, (known.size, 1))
        probabilities, weights = normal_grid(max(size // _NARROWED_COST, min(size, 32)))
        values, masses = draw(marginal, allowed, np.tile(probabilities, (known.size, 1)))
        if is_listed(marginal.node):  # some rows allow only values beyond all the levels
            values = np.where(masses[:, None] > 0, values, np.clip(values, allowed.low[:, :1], allowed.high[:, :1]))
        return values, np.tile(weights, (known.size, 1))

    def several_sources(self, known: Knowledge, needed: Masks, size: int, rng: np.random.Generator) -> Particles:
        """``size`` draws per row of the sources that it needs."""
        last = last_sources(known, needed)
        first = union([{name: rows & ~last.get(name, np.False_) for name, rows in needed.items()}])
        drawn = known.take(np.arange(known.size).repeat(size))
        if first and not self.evidence and not self.do:  # all in one go
            filled = self.inner.completions(known.table(also=first), size, rng)
            for name, own in zip(first, filled.T, strict=False):
                own = stored(known.margins[name], own)
                drawn.values[name] = np.where(first[name].repeat(size), own, drawn.values[name])
            first = {}
        particles = Particles(drawn, np.ones((known.size, size)))
        for stage in (first, last):
            shares = stratified_shares((len(stage), known.size, size), rng).reshape(len(stage), drawn.size)
            particles = self.in_turn(particles, {name: rows.repeat(size) for name, rows in stage.items()}, shares)
        return particles.meeting_constraints()

    def in_turn(self, particles: Particles, needed: Masks, shares: FloatArray) -> Particles:
        """Draw each source in the particles that need it, at ``shares[source, particle]`` of its distribution."""
        known, weights = particles.known, particles.weights.ravel().copy()
        rough = self.with_row_draws(DRAWS_PER_PARTICLE)
        for (source, wanted), own in zip(needed.items(), shares, strict=True):
            unknown = np.flatnonzero(wanted & np.isnan(known.values[source]))
            is_narrowed, allowed = known.take(unknown).allowed(source)
            values = known.values[source] = known.values[source].copy()
            for rows, within in ((unknown[~is_narrowed], None), (unknown[is_narrowed], allowed)):
                if len(rows):
                    found, masses = draw(rough.marginal(known.take(rows), source), within, own[rows, None])
                    values[rows], weights[rows] = found[:, 0], weights[rows] * masses
        return Particles(known, weights.reshape(particles.weights.shape))


def stored(margin: Margin, values: FloatArray) -> FloatArray:
    """Drawn values with the data's decimals, which is what a formula must hold for."""
    return np.asarray(margin.column_type.rounded(values))


def last_sources(known: Knowledge, sources: Collection[Hashable]) -> Masks:
    """Of these sources, the rows in which each is drawn last: one for each constraint, where there is one to spare."""
    order, found = _by_influence(known, sources), dict[Hashable, BoolArray]()
    for waiting in sorted(map(known.waiting, known.constraints), key=len):
        is_served = np.zeros(known.size, dtype=bool)
        for name in (name for name in reversed(order) if name in waiting):
            rows = waiting[name] & ~is_served & ~found.get(name, np.False_)
            found[name], is_served = rows | found.get(name, False), is_served | rows
    return union([found])


def _by_influence(known: Knowledge, sources: Collection[Hashable]) -> list[Hashable]:
    """The sources in an order whose last is continuous, if any is, and moves the constraints most."""
    margins = {name: known.margins[name] for name in known.rules.sources(known.rules.variables)}
    typical = {name: own.value([0.0]) if own.n_scores == 1 else np.zeros(1) for name, own in margins.items()}

    def influence(source: Hashable) -> tuple[bool, float]:
        margin, moved = margins[source], 0.0
        ends = margin.value([-2.5, 2.5]) if margin.n_scores == 1 else np.array([0.0, 1.0])
        values = dict.fromkeys(known.rules.formulas, np.full(1, np.nan)) | typical | {source: ends}
        trial = Knowledge(known.rules, known.margins, 2, values, [])
        for formula in (own.formula for own in known.constraints if own.formula.name in known.rules.formulas):
            moved += np.nan_to_num(np.ptp(trial.computed(formula))) / (np.ptp(known.margins[formula.name].range) or 1)
        return margin.levels is None and not margin.column_type.whole, moved

    return sorted(sources, key=influence)


class EvenGenerator(np.random.Generator):
    """A generator whose first ``size`` normal vectors are spread evenly. Each is still a draw from the normal.

    A sample that is made from them has far quantiles about ten times as precise.
    """

    def __init__(self, size: int, seed: int) -> None:
        super().__init__(np.random.PCG64(seed))
        self._size, self._seed, self._n_used = size, seed, 0

    def standard_normal(self, size: Any = None, *args: Any, **options: Any) -> Any:
        shape = () if size is None else np.broadcast_to(0, size).shape
        if args or options or shape not in ((self._size, 1), (*shape[:1], self._size)):
            return super().standard_normal(size, *args, **options)
        count = int(np.prod(shape)) // self._size
        start, self._n_used = self._n_used, self._n_used + count
        even = (
            ndtri(_sobol_points(min(self._n_used, _EVEN_DIMENSIONS), self._size, self._seed)[start:])
            if start < _EVEN_DIMENSIONS and count
            else np.empty((0, self._size))
        )
        return np.vstack([even, super().standard_normal((count - len(even), self._size))]).reshape(shape)


@lru_cache(maxsize=4)
def _sobol_points(n_dimensions: int, size: int, seed: int) -> FloatArray:
    points = qmc.Sobol(n_dimensions, rng=seed).random_base2((size - 1).bit_length())[:size]
    return np.ascontiguousarray(points.T + 2.0**-31)  # never 0
