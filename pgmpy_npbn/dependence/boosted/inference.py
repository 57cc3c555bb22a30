"""The answers of a boosted network, to one question or to each row of a table."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from pgmpy_npbn.dependence.boosted.equations import Equations, Given, Step
from pgmpy_npbn.dependence.boosted.levels import allowed_levels, level_indices
from pgmpy_npbn.dependence.boosted.particles import Particles, Sampler, resample
from pgmpy_npbn.dependence.boosted.plans import Plan, mask, members, patterns
from pgmpy_npbn.dependence.joint import Conditional, Observation, Observations, RowConditionals
from pgmpy_npbn.dependence.marginals import Combined, Marginal, WeightedValues
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.normal import softmax, stratified_shares
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import FloatArray, IntArray, effective_size

# In logs to the base 2, the draws behind a query, behind a row of a frame, and behind one imputed row.
QUERY_DRAWS, ROW_DRAWS, IMPUTATION_DRAWS = 12, 8, 6
_ROWS_AS_QUERIES = 32  # so few rows, as on a response curve, get a query's draws
_PARTICLES_PER_PICK = 4  # so that a row's draws seldom repeat
_LEAST_HITS = 400  # an event that fewer draws meet is made evidence, and its probability is a ratio
_UNSEEN_DRAWS = 0.1  # a level that no draw has is rare, not impossible

Split = Callable[[int], Iterable[tuple[int, Plan]]]


class BoostedRows(RowConditionals):
    """Each target's distribution in the rows that lack it. Rows that agree in all that matters are answered once."""

    def __init__(
        self, equations: Equations, given: Given, targets: list[Hashable], log2_size: int | None = None
    ) -> None:
        self._equations, self._n_rows = equations, len(given.values)
        self._parts: dict[int, list[tuple[IntArray, Marginal]]] = defaultdict(list)
        wanted, planner = mask(equations.index[name] for name in targets), equations.planner(given)
        self._sources = {at: np.zeros(self._n_rows, dtype=np.int64) for at in members(wanted)}
        log2_size = log2_size or (QUERY_DRAWS if self._n_rows <= _ROWS_AS_QUERIES else ROW_DRAWS)
        for own, plan, rows in _tasks(given, lambda known: planner.by_evidence(wanted & ~known, known)):
            distinct, sources = _distinct(equations, given, plan, rows)
            for at in members(own):
                self._sources[at][rows] = sources
            for part in Sampler(equations, plan, log2_size, own).particles(given.take(distinct)):
                for at, step in part.steps.items():
                    marginal = _marginal(step, part.weights, bool(plan.upstream >> at & 1), given.ranges.get(at))
                    self._parts[at].append((distinct[part.rows], marginal))

    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        at = self._equations.index[name]
        parts = self._parts[at]
        if self._n_rows == len(parts) == len(self._sources[at][rows]) == 1:
            return parts[0][1]
        return Combined(self._equations.nodes[at], self._sources[at][rows], parts)


class BoostedConditional(Conditional):
    """One row of evidence."""

    def __init__(self, equations: Equations, given: Given, variables: list[Hashable]) -> None:
        self._equations, self._given, self._variables = equations, given, variables
        self._known, self._planner = mask(np.flatnonzero(~np.isnan(given.values[0]))), equations.planner(given)
        self._answers: BoostedRows | None = None

    def marginal(self, name: Hashable) -> Marginal:
        if self._known >> (at := self._equations.index[name]) & 1:
            return WeightedValues.certain(self._equations.nodes[at], self._given.values[0, at])
        self._answers = self._answers or BoostedRows(self._equations, self._given, self._variables)
        return self._answers.marginal(name)

    def probability(self, event: Observations) -> float:
        equations, given = self._equations, self._given
        wanted = {equations.index[name]: known for name, known in event.items()}
        if not all(_holds(known, given.values[0, at]) for at, known in wanted.items() if self._known >> at & 1):
            return 0.0
        wanted = {at: known for at, known in wanted.items() if not self._known >> at & 1}
        if len(wanted) == 1:  # as a query for it alone would say
            ((at, known),) = wanted.items()
            ends = np.array([known.levels or [known.low], known.levels or [known.high]])
            marginal = self.marginal(equations.nodes[at].name)
            return float((marginal.below(ends[1], True) - marginal.below(ends[0], False)).sum().clip(0, 1))
        plan = self._planner.plan(mask(wanted), self._known)
        (part,) = Sampler(equations, plan, QUERY_DRAWS + 2, sampled=mask(wanted)).particles(given)
        hits = np.prod([_holds(known, part.steps[at].draws) for at, known in wanted.items()], axis=0)
        if (share := float((part.weights * hits).sum())) * effective_size(part.weights)[0] > _LEAST_HITS:
            return min(share, 1.0)
        narrowed = {at: _narrowed(equations, at, known, given.ranges.get(at)) for at, known in wanted.items()}
        if any(known is None for known in narrowed.values()):
            return share
        both = given._replace(ranges={**given.ranges, **narrowed})
        plan = equations.planner(both).plan(mask(wanted), self._known)
        (joint,) = Sampler(equations, plan, QUERY_DRAWS).particles(both)
        return min(float(np.exp(joint.log_evidence - part.log_evidence)[0]), 1.0)

    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        equations, wanted = self._equations, mask(self._equations.index[name] for name in self._variables)
        plan = self._planner.plan(wanted & ~self._known, self._known)
        values = self._given.values.repeat(n_samples, axis=0)
        sampler, start = Sampler(equations, plan._replace(drawn=plan.upstream), QUERY_DRAWS, 0, plan.upstream, rng), 0
        places = rng.permutation(n_samples if plan.upstream else 0)
        while start < len(places):
            (part,) = sampler.particles(self._given)
            is_exact = part.weights.shape[1] < 2**QUERY_DRAWS
            rows = places[start:] if is_exact else places[start : start + int(effective_size(part.weights)[0] / 2)]
            _write_picks(values, rows[None], part, resample(part.weights, len(rows), rng))
            start += len(rows)
        _draw_forward(equations, values, np.arange(n_samples)[:, None], plan, rng)
        return {name: values[:, equations.index[name]] for name in self._variables}


def complete(equations: Equations, given: Given, wanted: int, rng: np.random.Generator, n_draws: int = 1) -> FloatArray:
    """Each row ``n_draws`` times, with a random draw for each of the ``wanted`` variables that it lacks."""
    values, planner = given.values.repeat(n_draws, axis=0), equations.planner(given)
    log2_size = max(IMPUTATION_DRAWS, (_PARTICLES_PER_PICK * n_draws - 1).bit_length())
    for _, plan, rows in _tasks(given, lambda known: planner.independent_parts(wanted & ~known, known)):
        sampler = Sampler(equations, plan._replace(drawn=plan.upstream), log2_size, 0, plan.upstream, rng)
        copies = rows[:, None] * n_draws + np.arange(n_draws)
        for part in sampler.particles(given.take(rows)) if plan.upstream else ():
            _write_picks(values, copies[part.rows], part, resample(part.weights, n_draws, rng))
        _draw_forward(equations, values, copies, plan, rng)
    return values


def log_likelihoods(equations: Equations, given: Given) -> FloatArray:
    """Per row, the log probability of its ties and levels and the log density of its other scores."""
    total = np.zeros(len(given.values))
    for _, plan, rows in _tasks(given, _evidence_parts(equations, given)):
        for part in Sampler(equations, plan, ROW_DRAWS).particles(given.take(rows)):
            total[rows[part.rows]] += part.log_evidence
    return total


def squared_distances(equations: Equations, given: Given) -> FloatArray:
    """Per row, the sum of each value's squared normal score given the values before it. It is about chi-squared."""
    total = np.zeros(len(given.values))
    for _, plan, rows in _tasks(given, _evidence_parts(equations, given)):
        sampler = Sampler(
            equations, plan, QUERY_DRAWS - 2 if len(total) <= _ROWS_AS_QUERIES else ROW_DRAWS, plan.weighed
        )
        for part in sampler.first_draws(given.take(rows)):
            for at, step in part.steps.items():
                known = given.ranges[at] if at in given.ranges else given.values[rows[part.rows], at]
                tails = step.distribution.tail_probabilities(known, softmax(step.log_weights))
                total[rows[part.rows]] += ndtri(tails.clip(1e-300, 1) / 2) ** 2
    return total


def _evidence_parts(equations: Equations, given: Given) -> Split:
    """Plans whose weights hold all of a row's evidence, each piece once. Known families go one by one."""
    planner = equations.planner(given)

    def split(known: int) -> Iterator[tuple[int, Plan]]:
        hidden = mask(given.ranges) | equations.inputs(Plan(0, known, 0)) & ~known
        yield from planner.independent_parts(hidden, known)
        yield from ((0, Plan(0, 1 << at, 0)) for at in members(known) if not equations.parents[at] & ~known)

    return split


def _tasks(given: Given, split: Split) -> Iterator[tuple[int, Plan, IntArray]]:
    """Each set of targets and plan that ``split`` asks for in some pattern of known values, with all its rows."""
    tasks = defaultdict(list)
    for known, rows in patterns(~np.isnan(given.values)):
        for task in split(known):
            tasks[task].append(rows)
    steps = progress_bar("Rows", tasks.items()) if len(given.values) > _ROWS_AS_QUERIES else tasks.items()
    return ((own, plan, np.concatenate(rows)) for (own, plan), rows in steps)


def _distinct(equations: Equations, given: Given, plan: Plan, rows: IntArray) -> tuple[IntArray, IntArray]:
    """The rows that differ in what the plan reads, and for each row the one that stands for it."""
    if len(rows) == 1:
        return rows, rows
    read = given.values[rows][:, list(members((equations.inputs(plan) | plan.weighed) & ~plan.drawn))]
    keys = np.ascontiguousarray(np.column_stack([read, np.zeros(len(rows))]))
    _, first, inverse = np.unique(keys.view(f"V{keys.strides[0]}")[:, 0], return_index=True, return_inverse=True)
    return rows[first], rows[first][inverse]


def _marginal(step: Step, weights: FloatArray, is_upstream: bool, known: Observation | None) -> Marginal:
    """From the draws where the evidence depends on them, and otherwise, more exactly, from their distributions."""
    if step.draws is None or not is_upstream:
        return step.distribution.marginal(weights)
    node, draws = step.distribution.node, np.broadcast_to(step.draws, weights.shape)
    if node.margin.levels is None:
        return WeightedValues.of_draws(node, draws, weights)
    if step.draws.shape == (1, len(node.levels)) and (step.draws == node.levels).all():
        return WeightedValues.of_levels(node, weights)
    cells = level_indices(node, draws) + len(node.levels) * np.arange(len(weights))[:, None]
    counts = np.bincount(cells.ravel(), weights.ravel(), len(weights) * len(node.levels)).reshape(len(weights), -1)
    allowed = True if known is None else allowed_levels(node, known)
    unseen = step.distribution.marginal(weights).probabilities() * allowed
    smoothed = counts * effective_size(weights)[:, None] + _UNSEEN_DRAWS * unseen
    return WeightedValues.of_levels(node, smoothed / smoothed.sum(axis=1, keepdims=True))


def _write_picks(values: FloatArray, rows: IntArray, part: Particles, picks: IntArray) -> None:
    for at, step in part.steps.items():
        assert step.draws is not None
        values[rows, at] = np.take_along_axis(np.broadcast_to(step.draws, part.weights.shape), picks, 1)


def _draw_forward(
    equations: Equations, values: FloatArray, rows: IntArray, plan: Plan, rng: np.random.Generator
) -> None:
    """Draw what the plan has downstream of the evidence, whose parents the ``rows[row, copy]`` now hold."""
    rest = plan.drawn & ~plan.upstream
    for copies in np.array_split(rows, rows.size // 2**16 + 1) if rest and len(rows) else ():
        chunk = copies.ravel()
        noise = {at: _noise(copies.shape, rng).reshape(-1, 1) for at in members(rest)}
        for at, step in equations.run(Plan(rest, 0, 0), Given(values[chunk], {}), noise, rest).steps.items():
            values[chunk[:, None], at] = step.draws


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> FloatArray:
    """``[row, copy]``. A row's copies are spread evenly, which steadies their mean."""
    return rng.standard_normal(shape) if shape[1] == 1 else ndtri(stratified_shares(shape, rng))


def _holds(known: Observation, values: Any) -> Any:
    return np.isin(values, known.levels) if known.levels else (known.low <= values) & (values <= known.high)


def _narrowed(equations: Equations, at: int, event: Observation, known: Observation | None) -> Any:
    """The event within the variable's own evidence, as evidence. None if nothing is left of it."""
    node = equations.nodes[at]
    if node.margin.levels is not None:
        levels = node.levels[_holds(event, node.levels) & (True if known is None else _holds(known, node.levels))]
        return Observation(levels[0], levels[-1], node.bounds(levels), levels=tuple(levels)) if len(levels) else None
    low, high = (event.low, event.high) if known is None else (max(event.low, known.low), min(event.high, known.high))
    bounds = Bounds(node.lowest_score([[low]]), node.highest_score([[high]]))
    return Observation(low, high, bounds) if (bounds.low < bounds.high).all() and not event.levels else None
