"""Importance sampling of the scores that evidence or an intervention confines to an interval."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.gaussians.bounds import Bounds
from pgmpy_npbn.gaussians.gaussians import Gaussians
from pgmpy_npbn.gaussians.normal import choose, diagonals, draw_between, log_sum, softmax, standard_deviations
from pgmpy_npbn.gaussians.truncated import Box
from pgmpy_npbn.tables import FloatArray, IntArray

_CANDIDATES = 12  # draws of a category's scores to resample one from. The bias falls as one over their number.
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # its multiples, and those of its roots, spread evenly over the unit interval


class Intervention(NamedTuple):
    """Draw the ``earlier`` scores first. Then set ``scores`` inside their bounds, which says nothing of the earlier."""

    earlier: IntArray
    scores: IntArray


class Particles(NamedTuple):
    """Given a point and its component, all the other scores are normal."""

    log_weights: FloatArray  # they sum to the evidence's probability, up to a factor for its exact values
    points: FloatArray  # [particle, known score]
    components: IntArray

    @classmethod
    def joined(cls, parts: Sequence["Particles"]) -> "Particles":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))


class _Stage(NamedTuple):
    exact: list[int]
    drawn: list[int]
    is_evidence: bool


class _Draw(NamedTuple):
    """Some scores to draw between bounds, given the points so far and each component's log responsibility there."""

    scores: IntArray
    low: FloatArray
    high: FloatArray
    known: IntArray
    points: FloatArray
    log_posterior: FloatArray


class Sampler:
    """Turns uniforms into particles, in stages: before each intervention, the intervention, and last the rest.

    The evidence holds if any row of ``bounds`` does. Those rows do not overlap, and have the same exact values.
    """

    def __init__(self, dependence: Gaussians, bounds: Bounds, interventions: Sequence[Intervention]) -> None:
        self._dependence, self._bounds = dependence, bounds
        # Plain lists, which for one question's few scores are several times quicker than arrays.
        low, high = bounds.low.tolist(), bounds.high.tolist()
        placed = {score for step in interventions for part in step for score in part.tolist()}
        bounded = {at for row in (*low, *high) for at, end in enumerate(row) if math.isfinite(end)}
        parts = [(part.tolist(), part is step.earlier) for step in interventions for part in step]
        self._stages, known = [], []
        for scores, is_evidence in [*parts, (sorted(bounded - placed), True)]:
            exact = [score for score in scores if low[0][score] == high[0][score]]
            drawn = [score for score in scores if low[0][score] != high[0][score]]
            self._stages.append(_Stage(exact, drawn, is_evidence))
            known += exact + drawn
        self.known = np.array(known, dtype=np.int64)
        self.n_draws = sum(len(stage.drawn) for stage in self._stages)
        self.n_choices = 0
        if dependence.n_components > 1:
            self.n_choices = 1 + sum(len(stage.drawn) > 0 for stage in self._stages[:-1])

    def particles(self, uniforms: FloatArray, log_volumes: FloatArray) -> Particles:
        """A particle per row of the bounds and row of ``uniforms``, whose columns are the choices, then the draws."""
        return Particles.joined([self._run(*ends, uniforms, log_volumes) for ends in zip(*self._bounds, strict=True)])

    def _run(self, low: FloatArray, high: FloatArray, uniforms: FloatArray, log_weights: FloatArray) -> Particles:
        choices, draws = iter(uniforms.T[: self.n_choices]), uniforms[:, self.n_choices :]
        known, points = np.empty(0, dtype=np.int64), np.empty((1, 0))
        components = np.zeros(len(uniforms), dtype=np.int64)
        for stage in self._stages:
            before = known, points
            known = self.known[: len(known) + len(stage.exact)]
            points = np.hstack([points, np.tile(low[stage.exact], (len(points), 1))])
            log_posterior = np.zeros((1, 1))
            if self.n_choices or (len(points) > 1 and len(stage.exact)):
                log_posterior = self._log_densities(known, points)
                log_density = log_sum(log_posterior)
                log_posterior -= log_density[:, None]
                if stage.is_evidence and len(stage.exact):
                    log_weights = log_weights + log_density - log_sum(self._log_densities(*before))
            if len(stage.drawn):
                wanted = _Draw(np.array(stage.drawn), low[stage.drawn], high[stage.drawn], known, points, log_posterior)
                used, draws = draws[:, : len(stage.drawn)], draws[:, len(stage.drawn) :]
                draw = self._draw_evidence if stage.is_evidence else self._draw_intervention
                gains, drawn, components = draw(wanted, next(choices, None), used)
                log_weights, known = log_weights + gains, self.known[: len(known) + len(stage.drawn)]
                points = np.hstack([np.broadcast_to(points, (len(drawn), points.shape[1])), drawn])
            elif self.n_choices and stage is self._stages[-1]:
                components = choose(np.exp(log_posterior), next(choices))
        return Particles(log_weights, points, components)

    def _draw_evidence(self, wanted: _Draw, choice: FloatArray | None, uniforms: FloatArray) -> Particles:
        regression = self._dependence.regression(wanted.known, wanted.scores)
        usual = regression.means(wanted.points.mean(axis=0))
        box = Box(wanted.low, wanted.high, np.exp(wanted.log_posterior).mean(axis=0), usual, regression.covariances)
        components, gains = np.zeros(len(uniforms), dtype=np.int64), np.zeros(len(uniforms))
        if choice is not None:  # more particles for the components that the box favours, and weights to make up
            rough = box.draw(usual, np.arange(len(usual)), np.full(usual.shape, 0.5))[1]
            components = choose(softmax(wanted.log_posterior + rough), choice)
            gains = log_sum(wanted.log_posterior + rough) - rough[components]
        means = usual[components] if len(wanted.points) == 1 else regression.own_means(wanted.points, components)
        drawn, log_masses = box.draw(means, components, uniforms)
        return Particles(gains + log_masses, drawn, components)

    def _draw_intervention(self, wanted: _Draw, choice: FloatArray | None, uniforms: FloatArray) -> Particles:
        """A tie's scores, as they would be in a row that had this value. No particle's weight changes."""
        regression = self._dependence.regression(wanted.known, wanted.scores)
        means, sds = regression.means(wanted.points), standard_deviations(diagonals(regression.covariances))
        log_masses = draw_between((wanted.low - means) / sds, (wanted.high - means) / sds, 0.5)[1].sum(axis=2)
        proposal = softmax(wanted.log_posterior + log_masses)
        box = Box(wanted.low, wanted.high, proposal.mean(axis=0), means.mean(axis=0), regression.covariances)

        # That is exact for one score. A category's scores depend on each other, so one of several draws is picked.
        n, candidates = len(uniforms), []
        for turn in range(1 if len(wanted.scores) == 1 else _CANDIDATES):
            shifts = turn * _GOLDEN_RATIO ** (np.arange(1, len(wanted.scores) + 2) / (len(wanted.scores) + 1))
            components = np.zeros(n, dtype=np.int64) if choice is None else choose(proposal, (choice + shifts[0]) % 1)
            own = np.arange(n) % len(means), components
            drawn, log_weights = box.draw(means[own], components, (uniforms + shifts[1:]) % 1)
            candidates.append(Particles(log_weights - log_masses[own], drawn, components))
        log_weights, drawn, components = (np.stack(part, axis=1) for part in zip(*candidates, strict=True))
        picked = np.arange(n), choose(softmax(log_weights), np.arange(n, dtype=np.float64) * _GOLDEN_RATIO % 1)
        return Particles(np.zeros(n), drawn[picked], components[picked])

    def _log_densities(self, known: IntArray, points: FloatArray) -> FloatArray:
        return self._dependence.marginal(known).component_log_densities(Bounds(points, points))
