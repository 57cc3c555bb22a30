"""Many climbs: restarts, resamples, and their votes on each arc."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pgmpy_npbn.data import BoolArray, FloatArray, IntArray
from pgmpy_npbn.search.blas import one_blas_thread
from pgmpy_npbn.search.climb import climb
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.equivalence import equivalence_classes
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.search.resampling import Counts, Sample, draw_counts

_RESAMPLES_PER_BATCH = 64
_CELLS_PER_BATCH = 1 << 22  # of covariance matrices
_NODES_FREED_PER_RESTART = 3


@dataclass(frozen=True)
class Climber:
    """A sample and all that decides how to climb on it."""

    sample: Sample
    constraints: Constraints
    objective: Objective
    tabu_length: int
    n_restarts: int
    max_iter: int

    def climb_sample(self, rng: np.random.Generator) -> BoolArray:
        """The graph of the rows as they are. Ties go by column order, as in bnlearn."""
        covariance = self.sample.covariances(np.ones((1, self.sample.n_rows), dtype=np.uint8))
        graph: BoolArray = self._climb(covariance, np.arange(self.sample.n_columns)[None], rng)[0]
        return graph

    def climb_resamples(self, counts: Counts, rng: np.random.Generator) -> BoolArray:
        """A graph per resample. Each breaks ties in an order of its own, so that no column is favoured."""
        return self._climb(self.sample.covariances(counts), self._random_orders(len(counts), rng), rng)

    def votes(self, graphs: BoolArray) -> IntArray:
        """``[parent, child]``: two for each equivalence class with this arc, one for each that has it undirected."""
        classes = equivalence_classes(graphs, self.constraints)
        either = classes.sum(axis=0, dtype=np.int32)
        undirected = (classes & classes.transpose(0, 2, 1)).sum(axis=0, dtype=np.int32)
        return np.asarray(2 * either - undirected, dtype=np.int64)

    def _climb(self, covariances: FloatArray, orders: IntArray, rng: np.random.Generator) -> BoolArray:
        options = self.objective, self.tabu_length, self.max_iter
        graphs, scores = climb(covariances, self.constraints.start, orders, *options)
        for _ in range(self.n_restarts):
            # Cutting a few nodes loose breaks no constraint, and lets them join the graph in another way.
            orders = self._random_orders(len(graphs), rng)
            kept = self._random_orders(len(graphs), rng) >= _NODES_FREED_PER_RESTART
            starts = (graphs & kept[:, :, None] & kept[:, None, :]) | self.constraints.required
            rivals, rival_scores = climb(covariances, starts, orders, *options)
            better = rival_scores > scores + np.log(self.objective.least_gain)
            graphs[better], scores[better] = rivals[better], rival_scores[better]
        return graphs

    def _random_orders(self, count: int, rng: np.random.Generator) -> IntArray:
        return rng.random((count, self.sample.n_columns)).argsort(axis=1)


def batch_sizes(n_resamples: int, n_columns: int) -> list[int]:
    """Even batches. They do not depend on the number of workers, so neither does the result."""
    largest = max(1, min(_RESAMPLES_PER_BATCH, _CELLS_PER_BATCH // n_columns**2))
    count = -(-n_resamples // largest)
    return [n_resamples // count + (batch < n_resamples % count) for batch in range(count)]


def bootstrap_votes(
    climber: Climber, groups: IntArray | None, n_bootstraps: int, rng: np.random.Generator, n_jobs: int | None
) -> Iterator[tuple[int, IntArray]]:
    """The size and the votes of each batch of resamples, on whichever joblib back end is active."""
    sizes = batch_sizes(n_bootstraps, climber.sample.n_columns)
    seeds = rng.integers(2**63, size=len(sizes))
    with one_blas_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        tasks = (delayed(_vote)(climber, groups, size, seed) for size, seed in zip(sizes, seeds, strict=True))
        yield from Parallel(n_jobs, prefer="threads", return_as="generator_unordered")(tasks)


def _vote(climber: Climber, groups: IntArray | None, size: int, seed: int) -> tuple[int, IntArray]:
    rng = np.random.default_rng(seed)
    counts = draw_counts(rng, size, climber.sample.n_rows, groups)
    return size, climber.votes(climber.climb_resamples(counts, rng))
