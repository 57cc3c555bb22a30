"""The search's options, checked and put in the terms of the climbs."""

from collections.abc import Hashable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.margins import require_ties
from pgmpy_npbn.search.constraints import Constraints, read_constraints
from pgmpy_npbn.search.moves import MOVES
from pgmpy_npbn.search.objective import PENALTIES, per_pair_of_nodes
from pgmpy_npbn.tables import require_count
from pgmpy_npbn.tables.ranks import MIN_ROWS

_ROWS_PER_PARENT = 3  # with fewer, parents that fit by chance outgain their penalty


def read_options(search: Any, names: Sequence[Hashable]) -> Constraints:
    """Refuse any option that is wrong for data with these columns, and return the constraints."""

    def require(name: str, holds: bool, allowed: str) -> None:
        if not holds:
            raise ValueError(f"{name} must be {allowed}, got {getattr(search, name)!r}.")

    require("scoring_method", str(search.scoring_method).lower() in PENALTIES, "'ebic-g', 'bic-g' or 'aic-g'")
    require("moves", isinstance(search.moves, str) and search.moves in MOVES, "'nodes' or 'arcs'")
    require("return_type", str(search.return_type).lower() in {"dag", "pdag", "cpdag"}, "'dag' or 'pdag'")
    require("blocks", isinstance(search.blocks, bool | np.bool_) or search.blocks == "auto", "True, False or 'auto'")
    require("unbiased", isinstance(search.unbiased, bool | np.bool_), "True or False")
    require("expert_knowledge", isinstance(search.expert_knowledge, ExpertKnowledge | None), "an ExpertKnowledge")
    require("start_dag", isinstance(search.start_dag, DAG | None), "a pgmpy DAG")
    require("epsilon", isinstance(search.epsilon, Real) and float(search.epsilon) >= 0, "a number of at least 0")
    is_count = isinstance(search.max_iter, Real) and 0 <= float(search.max_iter) < 2**62
    require("max_iter", is_count, "a number of at least 0")
    require_ties(search.ties)
    require_count("n_bootstraps", search.n_bootstraps, 0, 1_000_000)
    require_count("tabu_length", search.tabu_length, 0, 10_000)
    if search.n_restarts is not None:
        require_count("n_restarts", search.n_restarts, 0, 100_000)
    if search.max_indegree is not None:
        require_count("max_indegree", search.max_indegree, 0, 2**62)
    require_threshold(search.threshold)
    return read_constraints(names, search.expert_knowledge, search.start_dag, search.max_indegree)


def require_threshold(threshold: object) -> None:
    if threshold not in (None, "auto") and not (isinstance(threshold, Real) and 0 <= float(threshold) <= 1):
        raise ValueError(f"threshold must be a share from 0 to 1, 'auto' or None, got {threshold!r}.")


def restrict_to_data(constraints: Constraints, table: ScoreTable, limit_parents: bool) -> Constraints:
    """Also forbid pairs that are hardly ever observed together, and more parents than the rows can support."""
    n, most = int(table.effective_size), constraints.max_indegree
    if limit_parents:
        most = min(most, max(n // _ROWS_PER_PARENT, int(constraints.start.sum(axis=0).max())))
    if table.weights is not None and n < MIN_ROWS:
        raise ValueError(f"sample_weight rests on too few rows: it is worth {n}, and at least {MIN_ROWS} are needed.")
    if n < most + 3:
        rows = f"{n} rows" if table.weights is None else f"weights that are worth {n} rows"
        raise ValueError(
            f"Too few rows: with {rows}, a variable with {most} parents fits perfectly by chance. "
            f"Bring at least {most + 3} rows, drop columns, or set a small max_indegree."
        )
    seen = per_pair_of_nodes(np.maximum, table.rows_in_common, table.nodes) >= MIN_ROWS
    allowed = (constraints.allowed & seen) | constraints.required
    return Constraints(allowed, constraints.required, constraints.start & allowed, most)
