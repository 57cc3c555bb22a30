"""Random networks with U-shapes, saturation and true categories, drawn without the library."""

import numpy as np
import pandas as pd
from pgmpy.base import DAG

SHAPES = [lambda x: x, lambda x: np.tanh(2 * x), lambda x: np.abs(x), lambda x: np.minimum(x**2, 6)]


class CurvedNetwork:
    """Each node follows a sum of functions of its parents' values. ``graph`` is the true one.

    A quarter of the nodes are categories of 2 to 4 levels, named "a", "b", ... The others have a mean of about 0 and a
    deviation of about 1.
    """

    def __init__(self, seed, n_nodes=12, n_arcs=16):
        rng = np.random.default_rng(seed)
        self.order = [f"v{index}" for index in rng.permutation(n_nodes)]
        self.graph = DAG()
        self.graph.add_nodes_from(f"v{index}" for index in range(n_nodes))
        pairs = np.transpose(np.triu_indices(n_nodes, 1))
        self.graph.add_edges_from((self.order[a], self.order[b]) for a, b in rng.permutation(pairs)[:n_arcs])
        categories = rng.choice(self.order, n_nodes // 4, replace=False)
        self.levels = {str(node): np.array(list("abcd")[: rng.integers(2, 5)]) for node in categories}

        self._effects, self._scales, pilot = {}, {}, {}
        for node in self.order:
            self._effects[node] = {parent: self._effect(parent, node, pilot, rng) for parent in self.graph.pred[node]}
            self._scales[node] = 1.0
            pilot[node] = self._draw(node, pilot, 2_000, rng)
            if node not in self.levels:
                self._scales[node] = pilot[node].std()
                pilot[node] /= self._scales[node]

    def simulate(self, n_rows, seed=0, do=None):
        """A frame of new rows, in which the nodes of ``do`` are set to the given values."""
        rng, values = np.random.default_rng(seed), {}
        for node in self.order:
            values[node] = self._draw(node, values, n_rows, rng)
            if node in (do or {}):
                values[node] = np.full(n_rows, do[node])
        return pd.DataFrame({node: values[node] for node in self.graph})

    def wrong_pairs(self, graph):
        """How many pairs the graph joins that the true one does not, and the other way round."""
        found, true = ({frozenset(arc) for arc in each.edges} for each in (graph, self.graph))
        return len(found - true), len(true - found)

    def _effect(self, parent, node, pilot, rng):
        """A function from the parent's values to their part in the node, or in each of its levels' utilities."""
        if parent in self.levels:
            labels = self.levels[parent]
            heights = rng.permutation(len(labels))
            shape = lambda values: heights[labels.searchsorted(values)]  # noqa: E731
        else:
            shape = SHAPES[rng.integers(len(SHAPES))]
        seen = shape(pilot[parent])
        slopes = rng.permutation(np.linspace(-1, 1, len(self.levels[node]))) if node in self.levels else np.ones(1)
        slopes = slopes * rng.uniform(0.5, 1) * rng.choice([-1, 1]) / seen.std()
        return lambda values: np.outer(shape(values) - seen.mean(), slopes)

    def _draw(self, node, values, n_rows, rng):
        total = sum(effect(values[parent]) for parent, effect in self._effects[node].items())
        if node in self.levels:
            return self.levels[node][(total + rng.gumbel(size=(n_rows, len(self.levels[node])))).argmax(axis=1)]
        return (total + rng.normal(size=(n_rows, 1)))[:, 0] / self._scales[node]
