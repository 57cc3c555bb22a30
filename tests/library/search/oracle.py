"""Slow, plain versions of what the search compiles, and random data to compare them on."""

import itertools
from collections import deque

import networkx as nx
import numpy as np
import pandas as pd

from tests.support.copula_samples import winsorized_scores


def network_data(seed, n_rows, n_columns, density=0.3):
    """Skewed rows of a random linear network, and that network."""
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.random((n_columns, n_columns)) < density, 1) * rng.uniform(0.4, 0.9, (n_columns, n_columns))
    weights *= rng.choice([-1, 1], weights.shape)
    values = rng.normal(size=(n_rows, n_columns)) @ np.linalg.inv(np.eye(n_columns) - weights)
    names = [f"v{index}" for index in rng.permutation(n_columns)]
    truth = nx.from_pandas_adjacency(pd.DataFrame(weights != 0, names, names), create_using=nx.DiGraph)
    return pd.DataFrame(np.exp(values / values.std(axis=0)), columns=names).sort_index(axis=1), truth


class Scorer:
    def __init__(self, frame, scoring_method="aic-g", unbiased=False):
        self.columns = dict(zip(frame, winsorized_scores(frame).to_numpy().T, strict=True))
        self.n = len(frame)
        self.penalty = 1 if scoring_method == "aic-g" else np.log(self.n) / 2
        self.unbiased = unbiased
        self.known = {}

    def node(self, child, parents):
        if (child, parents) not in self.known:
            design = np.column_stack([np.ones(self.n), *(self.columns[parent] for parent in parents)])
            residuals = self.columns[child] - design @ np.linalg.lstsq(design, self.columns[child])[0]
            variance = residuals @ residuals / (self.n - len(parents) - 1 if self.unbiased else self.n)
            likelihood = -self.n / 2 * np.log(2 * np.pi * variance) - residuals @ residuals / (2 * variance)
            self.known[child, parents] = likelihood - self.penalty * (len(parents) + 2)
        return self.known[child, parents]

    def __call__(self, arcs):
        return sum(self.node(node, frozenset(a for a, b in arcs if b == node)) for node in self.columns)


def climb(
    scorer, start=(), forbidden=(), required=(), max_indegree=np.inf, epsilon=1.49e-8, max_iter=999, tabu_length=0
):
    """Try every neighbouring graph, in bnlearn's order and with its rule for ties."""
    pairs = list(itertools.permutations(scorer.columns, 2))
    arcs = best = set(start) | set(required)
    tabu, steps_since_best = deque(maxlen=tabu_length), 0
    for _ in range(max_iter):
        movable = [arc for arc in pairs if arc in arcs and arc not in required]
        neighbours = [arcs | {arc} for arc in pairs if arc not in arcs] + [arcs - {arc} for arc in movable]
        neighbours += [arcs - {arc} | {arc[::-1]} for arc in movable]
        now, chosen, gain = scorer(arcs), None, -np.inf
        for neighbour in neighbours:
            if scorer(neighbour) - now > gain + 1.49e-8 and not neighbour & set(forbidden) and neighbour not in tabu:
                graph = nx.DiGraph(list(neighbour))
                if nx.is_directed_acyclic_graph(graph) and all(k <= max_indegree for _, k in graph.in_degree):
                    chosen, gain = neighbour, scorer(neighbour) - now
        if chosen is None:
            break
        tabu.append(arcs)
        arcs, steps_since_best = chosen, steps_since_best + 1
        if scorer(arcs) > scorer(best) + epsilon:
            best, steps_since_best = arcs, 0
        if steps_since_best > tabu_length:
            break
    return best


def colliders(dag):
    return {
        (a, b, child)
        for child in range(len(dag))
        for a, b in itertools.combinations(np.flatnonzero(dag[:, child]), 2)
        if not dag[a, b] and not dag[b, a]
    }


def is_acyclic(matrix):
    return not np.linalg.matrix_power(matrix.astype(int), len(matrix)).any()


def equivalence_class(dag, allowed, required):
    """The union of every orientation of the skeleton that has the same colliders and obeys the constraints."""
    skeleton, union = dag | dag.T, np.zeros_like(dag)
    for order in map(np.array, itertools.permutations(range(len(dag)))):
        other = skeleton & (order[:, None] < order)
        if (other <= allowed).all() and (required <= other).all() and colliders(other) == colliders(dag):
            union |= other
    return union
