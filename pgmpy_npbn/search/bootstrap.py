"""Climbs on many resamples, and their votes on each arc."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.blocks import BlockTable
from pgmpy_npbn.latent.matrices import floored
from pgmpy_npbn.latent.resampling import Counts, Resampler, draw_counts
from pgmpy_npbn.runtime.blas import one_blas_thread
from pgmpy_npbn.search.averaging import Votes
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.moves import Moves
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

# Of the whole sample's, in any direction. A resample's latent correlations can be nearly singular, which invents arcs.
_LEAST_SHARE_OF_VARIANCE = 0.5
_RESAMPLES_PER_BATCH = 64  # enough to share one matrix product, and few enough to share among workers
_CELLS_PER_BATCH = 1 << 22  # of covariance matrices


@dataclass(frozen=True)
class Bootstrap:
    """All that a worker needs to climb on resamples."""

    table: ScoreTable
    moves: Moves
    objective: Objective
    best: BoolArray
    """The whole sample's graph."""
    covariance: FloatArray
    """The covariance matrix of the whole sample's scores."""
    constraints: Constraints
    """The user's own constraints. Unlike those of ``moves``, they count as knowledge of directions."""
    rows: IntArray | None
    """The rows that ``table`` holds, if not all."""

    def graphs(self, counts: Counts, rng: np.random.Generator) -> BoolArray:
        """Climb on each of the given resamples, and return the graphs: ``[resample, parent, child]``."""
        batches = np.array_split(
            counts if self.rows is None else counts[:, self.rows], len(self._batch_sizes(len(counts)))
        )
        return np.concatenate([self.climb(batch, rng) for batch in batches])

    def votes(
        self, n_resamples: int, groups: IntArray | None, rng: np.random.Generator, n_jobs: int | None
    ) -> Iterator[Votes]:
        """The votes of each batch of resamples, from whichever joblib back end is active."""
        sizes = self._batch_sizes(n_resamples)
        seeds = rng.integers(2**63, size=len(sizes))
        if groups is not None and self.rows is not None:
            groups = np.unique(groups[self.rows], return_inverse=True)[1]
        _ = self._resampler  # made here, and not by each worker
        with one_blas_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext():
            tasks = (delayed(_vote)(self, groups, size, seed) for size, seed in zip(sizes, seeds, strict=True))
            yield from Parallel(n_jobs, prefer="threads", return_as="generator_unordered")(tasks)

    @cached_property
    def _resampler(self) -> BlockTable | Resampler:
        return self.table if isinstance(self.table, BlockTable) else Resampler(self.table)

    def climb(self, counts: Counts, rng: np.random.Generator) -> BoolArray:
        """`graphs` for one batch."""
        covariances = self._resampler.covariances(counts)
        if self.table.tied.any():
            covariances = floored(covariances, _LEAST_SHARE_OF_VARIANCE * self.covariance)
        return self.moves.climb_resamples(covariances, self.objective, self.best, rng)

    def _batch_sizes(self, n_resamples: int) -> list[int]:
        """Even batches. They do not depend on the number of workers, so neither does the result."""
        largest = max(1, min(_RESAMPLES_PER_BATCH, _CELLS_PER_BATCH // self.table.n_scores**2))
        count = -(-n_resamples // largest)
        return [n_resamples // count + (batch < n_resamples % count) for batch in range(count)]


def _vote(bootstrap: Bootstrap, groups: IntArray | None, size: int, seed: int) -> Votes:
    rng = np.random.default_rng(seed)
    counts = draw_counts(rng, size, bootstrap.table.n_rows, groups)
    return Votes.of(bootstrap.climb(counts, rng), bootstrap.constraints)
