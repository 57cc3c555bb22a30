"""The two ways to climb, behind one interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pgmpy_npbn.search.arcs import climb_arcs
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.objective import Objective
from pgmpy_npbn.search.orders import climb_orders
from pgmpy_npbn.tables import BoolArray, FloatArray, IntArray

_NODES_FREED_PER_RESTART = 3  # as many as a collider has, which no single move can turn
_RESTARTS = 40  # more find no better graphs on known networks of up to 100 nodes
# With more terms than this beyond one per node, sliding would take a resample 0.1 s or more, so it keeps the order.
_MOST_EXTRA_TERMS_TO_SLIDE = 100


@dataclass(frozen=True)
class Moves(ABC):
    """A kind of move, and the climbs that use it. Graphs are indexed ``[parent, child]``."""

    constraints: Constraints
    tabu_length: int
    max_iter: int
    n_restarts: int

    @staticmethod
    @abstractmethod
    def usual_restarts(terms_per_node: float) -> int:
        """The default of `n_restarts`."""

    @abstractmethod
    def climb_sample(
        self,
        covariance: FloatArray,
        objective: Objective,
        start: BoolArray,
        restarts: Iterable[int],
        rng: np.random.Generator,
    ) -> BoolArray:
        """The best graph found for one matrix. It restarts once for each item of ``restarts``."""

    @abstractmethod
    def climb_resamples(
        self, covariances: FloatArray, objective: Objective, best: BoolArray, rng: np.random.Generator
    ) -> BoolArray:
        """A graph for each resample's matrix. ``best`` is the whole sample's graph."""


class ArcMoves(Moves):
    """Add, delete or reverse an arc, as bnlearn does. Every resample gets the whole search, from the start."""

    @staticmethod
    def usual_restarts(terms_per_node: float) -> int:
        return 0

    def climb_sample(
        self,
        covariance: FloatArray,
        objective: Objective,
        start: BoolArray,
        restarts: Iterable[int],
        rng: np.random.Generator,
    ) -> BoolArray:
        by_column = np.arange(len(start))[None]  # as bnlearn breaks ties
        graph: BoolArray = self._climb(covariance[None], objective, start, by_column, restarts, rng)[0]
        return graph

    def climb_resamples(
        self, covariances: FloatArray, objective: Objective, best: BoolArray, rng: np.random.Generator
    ) -> BoolArray:
        orders = self._random_orders(len(covariances), rng)  # so that ties favour no column
        return self._climb(covariances, objective, self.constraints.start, orders, range(self.n_restarts), rng)

    def _climb(
        self,
        covariances: FloatArray,
        objective: Objective,
        start: BoolArray,
        orders: IntArray,
        restarts: Iterable[int],
        rng: np.random.Generator,
    ) -> BoolArray:
        options = objective, self.tabu_length, self.max_iter
        graphs, scores = climb_arcs(covariances, start, orders, *options)
        for _ in restarts:
            # Cutting a few nodes loose breaks no constraint, and lets them join the graph in another way.
            orders = self._random_orders(len(graphs), rng)
            kept = self._random_orders(len(graphs), rng) >= _NODES_FREED_PER_RESTART
            starts = (graphs & kept[:, :, None] & kept[:, None, :]) | self.constraints.required
            rivals, rival_scores = climb_arcs(covariances, starts, orders, *options)
            better = rival_scores > scores + np.log(objective.least_gain)
            graphs[better], scores[better] = rivals[better], rival_scores[better]
        return graphs

    def _random_orders(self, count: int, rng: np.random.Generator) -> IntArray:
        return rng.random((count, len(self.constraints.start))).argsort(axis=1)


class NodeMoves(Moves):
    """Slide a node within an order. A resample starts from the whole sample's graph, and so needs no restarts."""

    @staticmethod
    def usual_restarts(terms_per_node: float) -> int:
        return math.ceil(_RESTARTS / terms_per_node**2)  # the cost of one grows with that square

    def climb_sample(
        self,
        covariance: FloatArray,
        objective: Objective,
        start: BoolArray,
        restarts: Iterable[int],
        rng: np.random.Generator,
    ) -> BoolArray:
        n_slides = math.ceil(2 * math.sqrt(len(start)))
        restart_slides = ((rng.random((n_slides, 2)) * len(start)).astype(np.int64) for _ in restarts)
        graph: BoolArray = self._climb(covariance[None], objective, start, self.max_iter, restart_slides)[0]
        return graph

    def climb_resamples(
        self, covariances: FloatArray, objective: Objective, best: BoolArray, rng: np.random.Generator
    ) -> BoolArray:
        is_wide = objective.is_joint and covariances.shape[1] - len(best) > _MOST_EXTRA_TERMS_TO_SLIDE
        return self._climb(covariances, objective, best, 0 if is_wide else self.max_iter, ())

    def _climb(
        self,
        covariances: FloatArray,
        objective: Objective,
        start: BoolArray,
        max_slides: int,
        restart_slides: Iterable[IntArray],
    ) -> BoolArray:
        graphs = climb_orders(covariances, start, self.constraints, objective, max_slides, restart_slides)
        if self.tabu_length:
            by_column = np.tile(np.arange(len(start)), (len(graphs), 1))
            graphs = climb_arcs(covariances, graphs, by_column, objective, self.tabu_length, self.max_iter)[0]
        if covariances.shape[1] > len(start) and objective.is_joint:
            # Two wide blocks pay for all their slopes, which would lose the weak arcs that need only one.
            graphs = climb_orders(covariances, graphs, self.constraints, objective.straight(), 0)
        return graphs


MOVES: dict[str, type[Moves]] = {"nodes": NodeMoves, "arcs": ArcMoves}
