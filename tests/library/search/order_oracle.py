"""A slow, plain climb over orders, and the exact optimum. Neither shares code with the compiled search."""

import itertools
import math
from functools import cache

import numpy as np

TIE = 1.49e-8


class Problem:
    """Nodes are numbers, and ``nodes`` gives the node of each row of the covariance matrix."""

    def __init__(self, covariance, nodes, n, per_slope, per_arc, allowed, required, max_parents, is_joint=False):
        self.covariance, self.nodes, self.n, self.per_slope, self.per_arc = covariance, nodes, n, per_slope, per_arc
        self.allowed, self.required, self.max_parents = allowed, required, max_parents
        self.is_joint = is_joint
        self.family = cache(self._family)

    def _family(self, node, parents):
        own, given = self.nodes == node, np.isin(self.nodes, list(parents))
        shared = self.covariance[np.ix_(given, own)]
        explained = shared.T @ np.linalg.solve(self.covariance[np.ix_(given, given)], shared)
        noise = self.covariance[np.ix_(own, own)] - explained
        charged = [parent for parent in parents if not self.required[parent, node]]
        n_slopes = own.sum() * np.isin(self.nodes, charged).sum()
        log_noise = np.log(noise.diagonal()).sum()
        if self.is_joint:
            log_noise, n_slopes = np.linalg.slogdet(noise)[1], len(charged) + 0.6 * (n_slopes - len(charged))
        return -self.n / 2 * log_noise - self.per_slope * n_slopes - self.per_arc * len(charged)

    def score(self, families):
        return sum(self.family(node, parents) for node, parents in families.items())

    def choose_parents(self, node, parents, earlier):
        def best(options):
            return max(options, key=lambda option: self.family(node, option), default=None)

        def smaller(family):
            return [family - {parent} for parent in family if not self.required[parent, node]]

        parents &= frozenset(earlier)
        while True:
            larger = [parents | {other} for other in earlier if other not in parents and self.allowed[other, node]]
            rival = best(larger + smaller(parents))
            if rival is None or self.family(node, rival) <= self.family(node, parents) + TIE:
                return parents
            if len(rival) > self.max_parents:
                rival = best(smaller(rival))
                if self.family(node, rival) <= self.family(node, parents) + TIE:
                    return parents
            parents = rival

    def walk(self, order, families, node, stop):
        """The order and the families after each swap on the node's way to a place."""
        while (here := order.index(node)) != stop:
            first = here if stop > here else here - 1
            a, b = order[first : first + 2]
            if self.required[a, b]:
                return
            order = [*order[:first], b, a, *order[first + 2 :]]
            families = families | {x: self.choose_parents(x, families[x], order[: order.index(x)]) for x in (a, b)}
            yield order, families

    def climb(self, order, families, shake, hopeless_loss, max_iter):
        families = {node: self.choose_parents(node, families[node], order[:place]) for place, node in enumerate(order)}
        for node, place in shake:
            order, families = [(order, families), *self.walk(order, families, node, place)][-1]
        n_settled = n_moves = 0
        for node in itertools.cycle(range(len(order))):
            if n_settled == len(order) or n_moves == max_iter:
                break
            best = order, families
            for stop in (0, len(order) - 1):
                for rival in self.walk(order, families, node, stop):
                    if self.score(rival[1]) > self.score(best[1]) + TIE:
                        best = rival
                    if self.score(rival[1]) <= self.score(families) - hopeless_loss:
                        break
            n_settled, n_moves = (n_settled + 1, n_moves) if best[0] == order else (0, n_moves + 1)
            order, families = best
        return order, families

    def search(self, order, start, shakes, hopeless_loss, max_iter):
        best = self.climb(order, families_of(start), [], hopeless_loss, max_iter)
        for shake in shakes:
            rival = self.climb(*best, shake, hopeless_loss, max_iter)
            if self.score(rival[1]) > self.score(best[1]) - TIE:
                best = rival
        return best[1]

    def optimum(self):
        """The best score of any graph: some node comes last, with the best parents among all the others."""

        @cache
        def best(present):
            return max((best(present - {last}) + as_last(last, present - {last}) for last in present), default=0)

        def as_last(node, others):
            needed = frozenset(np.flatnonzero(self.required[:, node]).tolist())
            options = [other for other in others if self.allowed[other, node]]
            sets = (frozenset(s) for k in range(self.max_parents + 1) for s in itertools.combinations(options, k))
            return max((self.family(node, parents) for parents in sets if parents >= needed), default=-math.inf)

        return best(frozenset(range(len(self.allowed))))


def families_of(graph):
    return {node: frozenset(np.flatnonzero(graph[:, node]).tolist()) for node in range(len(graph))}
