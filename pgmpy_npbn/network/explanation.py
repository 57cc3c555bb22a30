"""Why a row gets its prediction: Shapley values of the game in which a coalition is the values that are known.

They solve a weighted regression of the predictions on the coalitions (Lundberg and Lee, 2017). That is exact when every
coalition is tried. With more variables, coalitions are sampled in complementary pairs (Covert and Lee, 2021).
"""

import itertools
import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.network.evidence import read_value
from pgmpy_npbn.network.prediction import in_blocks, read_rows
from pgmpy_npbn.network.surrogate import Surrogate
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray, Table, labels
from pgmpy_npbn.tables.table import ONE_EMPTY_ROW

# Coalitions per row, beyond those of one variable and of all but one. The first is exact up to 11 variables. A kind
# that answers by sampling takes 1 to 60 ms for each, so it gets the second, which is exact up to 6.
_COALITIONS, _COALITIONS_IF_SAMPLED = 2048, 64
_LEAST_DRAWS = 100  # an answer that holds this many numbers is a sample
_ROWS_PER_CALL = 2048  # in a long frame each coalition is a call of its own, with only its columns
# With more variables those coalitions take seconds, and were further from the true shares than a `Surrogate`'s.
_MOST_PLAYERS_IF_SAMPLED, _SIMULATED_ROWS = 16, 8192


def explain(joint: Joint, data: Any, target: Hashable, level: Any) -> pd.DataFrame:
    """Each other variable's share of the gap between a row's prediction and the target's mean."""
    node = joint.node(target)
    frame, table = read_rows(joint, data, [target])
    by_level = level is not None or node.has_labels
    mean, predicted = (_predictions(joint, node, rows, by_level) for rows in (ONE_EMPTY_ROW, table))
    explained = _explained_column(node, level, predicted)
    game = _Game(joint, node, by_level, mean[0])
    shares, gaps = np.zeros(table.values.shape), (predicted - mean)[np.arange(len(frame)), explained]
    patterns, kinds = np.unique(np.column_stack([explained, ~np.isnan(table.values)]), axis=0, return_inverse=True)
    for kind, (column, *is_known) in enumerate(patterns):
        known, rows = np.flatnonzero(is_known), np.flatnonzero(kinds == kind)
        if len(players := known[_may_matter(joint, target, [table.names[at] for at in known])]):
            own = Table([table.names[at] for at in players], table.values[np.ix_(rows, players)])
            shares[np.ix_(rows, players)] = game.shares(own, column, gaps[rows])
    return pd.DataFrame(shares, frame.index, labels(table.names))


@dataclass
class _Game:
    """A coalition's worth is the `_predictions` from its values alone, less the ``mean``."""

    joint: Joint
    node: Node
    by_level: bool
    mean: FloatArray

    def shares(self, table: Table, column: int, gaps: FloatArray) -> FloatArray:
        """``[row, player]`` for this column of the predictions. The table has no missing values."""
        n_players, is_sampled = len(table.names), self.joint.answer_size >= _LEAST_DRAWS
        if is_sampled and n_players > _MOST_PLAYERS_IF_SAMPLED:
            shares = self._surrogate(table, column).shares()
            sizes = np.abs(shares) + 1e-300  # what it misses of the gap is shared out in proportion
            return np.asarray(shares + sizes * ((gaps - shares.sum(axis=1)) / sizes.sum(axis=1))[:, None])
        coalitions, solution = _design(n_players, _COALITIONS_IF_SAMPLED if is_sampled else _COALITIONS)
        shares = np.outer(gaps, solution[:, -1])
        if is_sampled and 2**n_players > _COALITIONS_IF_SAMPLED:
            # A control variate: these coalitions miss the surrogate's shares much as they miss the true ones.
            surrogate = self._surrogate(table, column)
            shares += surrogate.shares() - surrogate.worths(np.vstack([coalitions, [True] * n_players])) @ solution.T
        for start in range(0, len(coalitions), step := _ROWS_PER_CALL // len(gaps) + 1):
            some = coalitions[start : start + step]
            used = np.flatnonzero(some.any(axis=0))
            values = np.where(some[:, None, used], table.values[:, used], np.nan).reshape(-1, len(used))
            found = _predictions(self.joint, self.node, Table([table.names[at] for at in used], values), self.by_level)
            worths = (found - self.mean)[:, column].reshape(len(some), -1)
            shares += worths.T @ solution[:, start : start + len(some)].T
        return shares

    def _surrogate(self, table: Table, column: int) -> Surrogate:
        simulated, target = [self._simulated[name] for name in table.names], self._simulated[self.node.name]
        target = (target == self.node.levels[column]) * 1.0 if self.by_level else target
        is_nominal = [self.joint.nodes[name].is_nominal for name in table.names]
        return Surrogate(np.column_stack(simulated), target - target.mean(), is_nominal, table.values)

    @cached_property
    def _simulated(self) -> dict[Hashable, FloatArray]:
        """Rows to which the target applies."""
        rows = self.joint.condition(self.joint.names, {}, {}).sample(_SIMULATED_ROWS, np.random.default_rng(0))
        applies = np.isfinite(rows[self.node.name])
        return {name: values[applies] for name, values in rows.items()}


def _explained_column(node: Node, level: Any, predicted: FloatArray) -> IntArray:
    """Per row, which column of the predictions is explained."""
    if level is not None:
        (found,) = np.nonzero(node.levels == read_value(node, level))
        if not len(found):
            raise ValueError(f"{node.name!r} never takes the value {level!r}.")
        return np.full(len(predicted), found[0])
    return np.full(len(predicted), 1) if predicted.shape[1] == 2 else np.asarray(predicted.argmax(axis=1))


def _may_matter(joint: Joint, target: Hashable, known: list[Hashable]) -> BoolArray:
    """Which of the ``known`` variables the graph lets tell anything about the target, given some of the others."""
    to_parents = nx.DiGraph(joint.parent_names)
    ancestors = itertools.chain.from_iterable(nx.bfs_layers(to_parents, [target, *known]))
    connected = nx.node_connected_component(to_parents.subgraph(ancestors).to_undirected(), target)
    return np.array([name in connected for name in known], bool)


def _predictions(joint: Joint, node: Node, table: Table, by_level: bool) -> FloatArray:
    """``[row, level]`` of probabilities, or one column of means."""
    each = (joint.condition_rows(part, [node.name], {}, {}).marginal(node.name) for part in in_blocks(joint, table, 1))
    return np.vstack([marginal.probabilities() if by_level else marginal.means()[:, None] for marginal in each])


@lru_cache(maxsize=16)
def _design(n: int, budget: int) -> tuple[BoolArray, FloatArray]:
    """Coalitions of ``n`` players, and the matrix that turns their worths, and then that of all, into the shares."""
    rng, layers, masses = np.random.default_rng(0), [np.zeros((0, n), bool)], [np.zeros(0)]
    sizes = np.arange(1, n // 2 + 1)
    kernel = np.where(2 * sizes == n, 0.5, 1) / (sizes * (n - sizes))  # the weight of each size's pairs
    pairs_left = budget // 2 + n
    for at, size in enumerate(sizes.tolist()):
        quota = n if size == 1 else max(round(pairs_left * kernel[at] / kernel[at:].sum()), 1)
        members = _coalitions_of(size, n, math.inf if 2**n <= budget else quota, rng)
        pairs_left -= len(members)
        layers.append(members if 2**n <= budget and 2 * size == n else np.vstack([members, ~members]))
        masses.append(np.full(len(layers[-1]), kernel[at] / len(layers[-1])))
    coalitions, weights = np.vstack(layers), np.concatenate(masses)
    # Least squares under the constraint that the shares add up, with its Lagrange multiplier as the last unknown.
    system, worths = np.ones((n + 1, n + 1)), np.zeros((n + 1, len(coalitions) + 1))
    worths[:n, :-1], worths[n, -1] = coalitions.T * weights, 1
    system[:n, :n], system[n, n] = worths[:n, :-1] @ coalitions, 0
    return coalitions, np.asarray(np.linalg.solve(system, worths)[:n], np.float64)


def _coalitions_of(size: int, n: int, quota: float, rng: np.random.Generator) -> BoolArray:
    """All the coalitions of this size, or ``quota`` of them in which the players take turns."""
    if math.comb(n, size) <= quota:
        chosen = np.array(list(itertools.combinations(range(n), size)))
    else:
        turns = [rng.permutation(n)[: n // size * size] for _ in range(math.ceil(quota / (n // size)))]
        chosen = np.reshape(turns, (-1, size))[: int(quota)]
    members = np.zeros((len(chosen), n), bool)
    np.put_along_axis(members, chosen, True, axis=1)
    return members
