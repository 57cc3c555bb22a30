"""One question to a network with formulas."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, count, islice
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.dependence.joint import Conditional, Observation, Observations
from pgmpy_npbn.dependence.marginals import Marginal, WeightedValues
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.dependence.observations import observe_levels, observe_range, observe_value
from pgmpy_npbn.formulas.drawing import Parts, is_listed, normal_grid, weighted_values
from pgmpy_npbn.formulas.knowledge import Knowledge
from pgmpy_npbn.formulas.particles import Drawer, EvenGenerator, Particles, last_sources, stored
from pgmpy_npbn.formulas.solving import Intervals, possible_parts
from pgmpy_npbn.margins import ParametricMargin
from pgmpy_npbn.tables import FloatArray, effective_size

# Experts ask for quantiles such as the 99.9th, of tails that they have stated. A sample's own tails are far vaguer.
_DRAWS, _DRAWS_FOR_EXPERTS = 1 << 15, 1 << 19
_WEIGHTED_DRAWS = 1 << 15
_GRID_POINTS = 1 << 14
# Effective draws: the first gives a mean to 1% of the sd. Below the second, an answer would be mostly noise.
_ENOUGH, _TOO_FEW = 10_000, 200
_USUAL_BATCHES, _MOST_OVERTIME = 16, 8  # so many times the usual batches are drawn, if that saves a refusal
_REDRAWS = 12


class Draws(NamedTuple):
    values: dict[Hashable, FloatArray]
    weights: FloatArray

    @classmethod
    def joined(cls, parts: Sequence["Draws"]) -> "Draws":
        values = {name: np.concatenate([part.values[name] for part in parts]) for name in parts[0].values}
        return cls(values, np.concatenate([part.weights for part in parts]))

    def take(self, rows: np.ndarray) -> "Draws":
        return Draws({name: own[rows] for name, own in self.values.items()}, self.weights[rows])

    @property
    def effective_size(self) -> float:
        return float(effective_size(self.weights / self.weights.max())) if self.weights.any() else 0.0


class FormulaConditional(Conditional):
    """Evidence on a formula becomes evidence on a source where it can. The rest is met by weighted draws.

    ``known`` is one row. ``effort`` scales the number of draws.
    """

    def __init__(
        self,
        nodes: dict[Hashable, Node],
        drawer: Drawer,
        known: Knowledge,
        variables: list[Hashable],
        effort: float = 1.0,
    ) -> None:
        self._nodes, self._drawer, self._known, self._rules = nodes, drawer, known, known.rules
        self._variables, self._effort, self._draws = variables, effort, dict[frozenset[Hashable], Draws]()
        table = known.table(without=drawer.do)
        self._evidence = dict(drawer.evidence)
        self._evidence |= {
            name: observe_value(nodes[name], x) for name, x in zip(table.names, table.values[0].tolist(), strict=True)
        }
        self._unsolved = []
        for source in known.open_sources():
            allowed = known.allowed(source)[1]
            if allowed is not None and (observation := _as_observation(nodes[source], allowed)) is not None:
                self._evidence[source] = observation
            elif allowed is not None:
                self._unsolved.append(source)
        for constraint in known.constraints:
            waiting = [name for name, rows in known.waiting(constraint).items() if rows[0]]
            self._unsolved += [name for name in waiting if len(waiting) > 1 and name not in self._unsolved]

    def marginal(self, name: Hashable) -> Marginal:
        node, known = self._nodes[name], self._known
        conditions = [own for gate in self._rules.blanking_gates(name) for own in gate.conditions]
        if not np.isnan(value := float(known.value(name)[0])):
            return WeightedValues.certain(node, value)
        if known.is_closed(conditions)[0]:
            return Parts.of(node, 1, [])
        stated = [constraint.formula for constraint in known.constraints if not np.isnan(constraint.low[0])]
        if conditions := [own for own in conditions if own not in stated]:
            return FormulaConditional(
                self._nodes, self._drawer, known.requiring(conditions), [name], self._effort
            ).marginal(name)
        if self._is_plain(name):
            return self._inner.marginal(name)
        unknown = self._unknown_sources(name)
        if self._unsolved or len(unknown) != 1:
            draws = self._weighted([name])
            return weighted_values(node, draws.values[name][None], draws.weights[None])
        source = self._inner.marginal(unknown[0])
        if is_listed(source.node):
            values, weights = source.node.levels, source.probabilities()[0]
        else:
            probabilities, weights = normal_grid(_GRID_POINTS)
            values = source.quantiles(probabilities)[0]
        filled = replace(known, size=len(values), values=known.values | {unknown[0]: values})
        return weighted_values(node, filled.computed(self._rules.formulas[name])[None], weights[None])

    def summaries(self, names: Sequence[Hashable], probabilities: FloatArray) -> FloatArray:
        figures = np.empty((len(names), 2 + len(probabilities)))
        is_plain = np.array([self._is_plain(name) and name not in self._rules.gates for name in names], dtype=bool)
        if is_plain.any():
            figures[is_plain] = self._inner.summaries(list(compress(names, is_plain)), probabilities)
        figures[~is_plain] = super().summaries(list(compress(names, ~is_plain)), probabilities)
        return figures

    def probability(self, event: Observations) -> float:
        if all(self._is_plain(name) and name not in self._rules.gates for name in event):
            return self._inner.probability(event)
        draws = self._weighted(event)
        holds = np.ones(len(draws.weights), dtype=bool)
        for name, wanted in event.items():
            own = draws.values[name]
            holds &= np.isin(own, wanted.levels) if wanted.levels else (wanted.low <= own) & (own <= wanted.high)
        return float(draws.weights[holds].sum() / draws.weights.sum())

    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        if self._unsolved:
            pool = self._pool(self._variables, max(2 * n_samples, _TOO_FEW), rng)
            reached = pool.weights.cumsum() / pool.weights.sum()
            picks = reached.searchsorted((rng.permutation(n_samples) + rng.random()) / max(n_samples, 1))
            return pool.take(picks.clip(max=len(reached) - 1)).values
        draws = self._plain(self._inner, self._variables, n_samples, rng)
        for _ in range(_REDRAWS):
            if not len(impossible := np.flatnonzero(draws.weights == 0)):
                break
            more = self._plain(self._inner, self._variables, 2 * len(impossible) + 16, rng)
            picks = np.arange(n_samples)
            possible = np.flatnonzero(more.weights)[: len(impossible)]
            picks[impossible[: len(possible)]] = n_samples + possible
            draws = Draws.joined([draws, more]).take(picks)
        return draws.values

    @cached_property
    def _inner(self) -> Conditional:
        return self._condition(self._variables, self._evidence)

    def _condition(self, names: Iterable[Hashable], evidence: Observations) -> Conditional:
        return self._drawer.inner.condition(self._rules.sources(names, through_gates=True), evidence, self._drawer.do)

    def _is_plain(self, name: Hashable) -> bool:
        return not self._unsolved and name not in self._rules.formulas

    def _unknown_sources(self, name: Hashable) -> list[Hashable]:
        formula = self._rules.formulas.get(name)
        return [name] if formula is None else [own for own, rows in self._known.unknown(formula).items() if rows[0]]

    def _weighted(self, names: Collection[Hashable]) -> Draws:
        """Always the same draws of at least these variables."""
        names = self._variables if self._unsolved else self._rules.upstream(names, through_gates=True)
        if (key := frozenset(names)) not in self._draws:
            if self._unsolved:
                self._draws[key] = self._pool(names, _ENOUGH * self._effort * self._drawer.effort**0.5, None)
            else:
                is_stated = all(
                    isinstance(self._nodes[name].margin, ParametricMargin) for name in self._rules.sources(names)
                )
                size = int((_DRAWS_FOR_EXPERTS if is_stated and self._effort == 1 else _DRAWS) * self._effort)
                draws = self._plain(self._condition(names, self._evidence), names, size, EvenGenerator(size, 0))
                self._draws[key] = draws if draws.weights.any() else draws._replace(weights=np.ones(size))
        return self._draws[key]

    def _plain(self, given: Conditional, names: Collection[Hashable], size: int, rng: np.random.Generator) -> Draws:
        return self._with_formulas(given.sample(size, rng), names, np.ones(size))

    def _with_formulas(
        self, values: dict[Hashable, FloatArray], names: Collection[Hashable], weights: FloatArray
    ) -> Draws:
        values = self._stored(values)
        possible = self._rules.apply(values, len(weights), names, self._known.values)
        return Draws({name: values[name] for name in names}, weights * possible)

    def _stored(self, values: dict[Hashable, FloatArray]) -> dict[Hashable, FloatArray]:
        drawn = (name for name in values.keys() & self._rules.variables if np.isnan(self._known.values[name][0]))
        return values | {name: stored(self._nodes[name].margin, values[name]) for name in drawn}

    def _pool(self, names: Collection[Hashable], enough: float, rng: np.random.Generator | None) -> Draws:
        """Weighted draws that meet the evidence, in batches until there are ``enough`` effective ones."""
        usual = _WEIGHTED_DRAWS * self._drawer.effort
        size, batches = int(np.clip(enough, usual * self._effort, 4 * usual)), []
        n_usual, least = max(_USUAL_BATCHES, 4 * int(enough) // size), min(_TOO_FEW * self._effort, enough)
        for batch in islice(self._batches(names, size, rng), _MOST_OVERTIME * n_usual):
            batches.append(batch)
            found = (pool := Draws.joined(batches)).effective_size
            is_nearly_there = found < least <= found * _MOST_OVERTIME * n_usual / len(batches)
            if found >= enough or (len(batches) >= n_usual and not is_nearly_there):
                break
        if pool.effective_size < least:
            formulas = [own.formula.name for own in self._known.constraints if own.formula.name in self._rules.formulas]
            raise ValueError(
                f"The evidence on {', '.join(map(repr, formulas))} is impossible, or too unlikely to answer from: "
                f"it fits about {pool.effective_size:.0f} of {size * len(batches):,} draws. Give a wider range."
            )
        return pool

    def _batches(self, names: Collection[Hashable], size: int, rng: np.random.Generator | None) -> Iterator[Draws]:
        """All but the pivots come from the dependence's own sample. Each pivot is then drawn to meet a constraint."""
        (inner, _, do), pivots = self._drawer, self._pivots()
        sources = self._rules.sources([*names, *self._unsolved], through_gates=True)
        # A kind that answers by draws is quickest where the pivot is all that is unknown.
        others = self._evidence if self._drawer.effort == 1 else inner.names
        drawn = [name for name in dict.fromkeys([*sources, *others]) if name not in pivots]
        given = inner.condition(drawn, {name: own for name, own in self._evidence.items() if name not in pivots}, do)
        drawer, needed = self._drawer.without(self._evidence), dict.fromkeys(pivots, np.ones(size, dtype=bool))
        for seed in count():
            known = self._known.take(np.zeros(size, dtype=np.int64))
            known.values |= self._stored(given.sample(size, rng or EvenGenerator(size, seed))) if drawn else {}
            shares = (rng or np.random.default_rng(seed)).uniform(1e-12, 1, (len(pivots), size))
            particles = drawer.in_turn(Particles(known, np.ones((1, size))), needed, shares)
            weights = particles.weights[0] * (known.misfit() == 0)
            if not weights.any() and self._is_overdetermined(pivots):
                weights = particles.meeting_constraints().weights[0]
            kept = np.flatnonzero(weights)
            yield self._with_formulas({name: known.values[name][kept] for name in sources}, names, weights[kept])

    def _pivots(self) -> list[Hashable]:
        if not all(own.bounds.all_exact for own in self._drawer.do.values()):
            return []  # after setting a tied value, each draw would be a question of its own
        return list(last_sources(self._known, self._unsolved))

    def _is_overdetermined(self, pivots: list[Hashable]) -> bool:
        """Whether draws can only come near the evidence: it has exact values that no pivot of their own can meet."""
        seen = [name for name in self._rules.formulas if not np.isnan(self._known.values[name][0])]
        exact = [
            name for name in seen if len(self._unknown_sources(name)) > 1 and self._nodes[name].margin.levels is None
        ]
        return len(exact) > 1 or (bool(exact) and not pivots)


def _as_observation(node: Node, allowed: Intervals) -> Observation | None:
    """None if the intervals are neither one range nor a set of levels."""
    (low,), (high,) = allowed = possible_parts(node.margin, allowed)
    if len(low) == 1 and not node.is_nominal:
        return observe_range(node, float(low[0]), float(high[0]))
    if node.margin.levels is not None and (levels := node.levels[allowed.contain(node.levels)[0]]).size:
        return observe_levels(node, levels.tolist())
    return None
