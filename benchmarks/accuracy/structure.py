"""How well each search recovers a known graph."""

from importlib.resources import files
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy import stats

from benchmarks.accuracy.gaussian import gaussian_graph
from pgmpy_npbn import NonparanormalHillClimb

NETWORKS = ["ecoli70", "magic-niab", "magic-irri", "arth150"]
SACHS_DATA, SACHS_GRAPH = "sachs.2005.continuous.txt", "sachs.2005.ground.truth.graph.txt"
N_ROWS, N_SAMPLES = 1000, 3
SKEWED_MARGINS = [stats.lognorm(1), stats.expon(), stats.gamma(0.5), stats.beta(5, 1)]

OUR_OPTIONS = {
    "ours: BIC, one climb": {"scoring_method": "bic-g", "n_bootstraps": 0},
    "ours: BIC, 500 bootstraps": {"scoring_method": "bic-g"},
    "ours: defaults (AIC, 500 bootstraps)": {},
}


def on_bundled_network(name: str) -> pd.DataFrame:
    network = LinearGaussianBayesianNetwork.load(str(files("pgmpy") / "utils" / "example_models" / f"{name}.json"))
    names, rows = sorted(network), []
    mean, covariance = network.to_joint_gaussian()
    order = [list(nx.topological_sort(network)).index(node) for node in names]
    mean, covariance = mean[order], covariance[np.ix_(order, order)]
    for seed in range(N_SAMPLES):
        rng = np.random.default_rng(seed)
        # The columns are shuffled, because a climb breaks ties by column order.
        normal = pd.DataFrame(rng.multivariate_normal(mean, covariance, N_ROWS, method="cholesky"), columns=names)
        normal = normal[rng.permutation(names)]
        uniform = stats.norm.cdf(stats.zscore(normal.to_numpy()))
        skewed = pd.DataFrame(
            {
                node: SKEWED_MARGINS[place % len(SKEWED_MARGINS)].ppf(uniform[:, place])
                for place, node in enumerate(normal)
            }
        )
        graphs = _search_each_way(skewed, seed) | {"pgmpy: BIC, before skewing": gaussian_graph(normal, "bic-g")}
        rows += [{"search": search, **compare(graph, network)} for search, graph in graphs.items()]
    return pd.DataFrame(rows).groupby("search", sort=False, as_index=False).mean()


def on_sachs(folder: Path) -> pd.DataFrame:
    data = pd.read_csv(folder / SACHS_DATA, sep="\t")
    truth = DAG([line.split(" -> ") for line in (folder / SACHS_GRAPH).read_text().splitlines() if " -> " in line])
    graphs = _search_each_way(data, seed=0) | {"pgmpy: BIC, on logarithms": gaussian_graph(np.log(data), "bic-g")}
    return pd.DataFrame([{"search": search, **compare(graph, truth)} for search, graph in graphs.items()])


def compare(found: DAG, truth: DAG) -> dict[str, float]:
    """Precision and recall of the joined pairs, and the number of pairs on which the equivalence classes differ."""
    found_pairs, true_pairs = ({frozenset(arc) for arc in graph.edges} for graph in (found, truth))
    right = len(found_pairs & true_pairs)
    differing = set(DAG(list(found.edges)).to_pdag().edges) ^ set(DAG(list(truth.edges)).to_pdag().edges)
    return {
        "arcs": len(found_pairs),
        "precision": right / max(len(found_pairs), 1),
        "recall": right / len(true_pairs),
        "F1": 2 * right / (len(found_pairs) + len(true_pairs)),
        "SHD": len({frozenset(arc) for arc in differing}),
    }


def _search_each_way(data: pd.DataFrame, seed: int) -> dict[str, DAG]:
    return {"pgmpy: BIC": gaussian_graph(data, "bic-g")} | {
        search: NonparanormalHillClimb(seed=seed, show_progress=False, **options).fit(data).causal_graph_
        for search, options in OUR_OPTIONS.items()
    }
