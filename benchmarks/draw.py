"""Fresh random data for the benchmarks."""

import itertools
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import LinearGaussianBayesianNetwork

BUNDLED_NETWORKS = ["ecoli70", "magic-niab", "magic-irri", "arth150"]


class Drawn(NamedTuple):
    """Rows of a linear Gaussian network. The columns are shuffled, and have a variance of about 1."""

    values: np.ndarray
    arcs: np.ndarray
    """``[parent, child]``"""

    def graph(self) -> DAG:
        return DAG([(f"v{parent}", f"v{child}") for parent, child in np.argwhere(self.arcs)])

    def skewed(self) -> pd.DataFrame:
        return pd.DataFrame(np.exp(self.values)).add_prefix("v")

    def tied(self, share: float, rng: np.random.Generator) -> pd.DataFrame:
        """That share of the columns is made yes/no, ordinal or half zeros, in turn."""
        frame = self.skewed()
        for turn, name in enumerate(frame.columns[: round(share * frame.shape[1])]):
            column = frame[name]
            frame[name] = [
                column > column.quantile(rng.uniform(0.2, 0.8)),
                np.searchsorted(column.quantile([0.1, 0.35, 0.7, 0.9]), column),
                (column - column.median()).clip(lower=0),
            ][turn % 3]
        return frame


def random_network(n_rows: int, n_columns: int, parents_per_node: float, rng: np.random.Generator) -> Drawn:
    values = rng.standard_normal((n_columns, n_rows))
    arcs = np.triu(rng.random((n_columns, n_columns)) < 2 * parents_per_node / (n_columns - 1), 1)
    for child in range(1, n_columns):
        parents = np.flatnonzero(arcs[:, child])
        weights = rng.uniform(0.25, 1, len(parents)) * rng.choice([-1, 1], len(parents))
        values[child] += weights @ values[parents]
        values[child] /= values[child].std()
    return _shuffled(values.T, arcs, rng)


def bundled_network(name: str, n_rows: int, rng: np.random.Generator) -> Drawn:
    network = LinearGaussianBayesianNetwork.load(str(files("pgmpy") / "utils" / "example_models" / f"{name}.json"))
    index = {node: place for place, node in enumerate(sorted(network))}
    slopes, noise = np.zeros((len(index), len(index))), rng.standard_normal((n_rows, len(index)))
    for cpd in network.get_cpds():
        slopes[[index[parent] for parent in cpd.evidence], index[cpd.variable]] = cpd.beta[1:]
        noise[:, index[cpd.variable]] *= cpd.std
    values = noise @ np.linalg.inv(np.eye(len(index)) - slopes)
    return _shuffled(values / values.std(axis=0), slopes != 0, rng)


def known_networks(rng: np.random.Generator) -> Iterator[tuple[str, Drawn]]:
    """pgmpy's four, and random ones with 2, 4 and 8 neighbours per node. Each has three sizes of sample."""
    sizes = 250, 1_000, 5_000
    for name, n_rows in itertools.product(BUNDLED_NETWORKS, sizes):
        yield name, bundled_network(name, n_rows, rng)
    for p, neighbors, n_rows in itertools.product((20, 50, 100), (2, 4, 8), sizes):
        yield f"random, {p} nodes", random_network(n_rows, p, neighbors / 2, rng)


def skewed_network_data(n_rows: int, n_columns: int, parents_per_node: float = 2.0) -> pd.DataFrame:
    """Rows of a new random linear network, with the columns shuffled and made log-normal."""
    return random_network(n_rows, n_columns, parents_per_node, np.random.default_rng()).skewed()


def _shuffled(values: np.ndarray, arcs: np.ndarray, rng: np.random.Generator) -> Drawn:
    order = rng.permutation(len(arcs))
    return Drawn(values[:, order], arcs[np.ix_(order, order)])
