"""How well the search finds a graph: ``python -m benchmarks.accuracy.structure [PART ...]``."""

import itertools
import logging
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.base import DAG, PDAG
from sklearn import datasets
from sklearn.model_selection import KFold

from benchmarks.accuracy.gaussian import gaussian_graph
from benchmarks.draw import BUNDLED_NETWORKS, bundled_network, known_networks, random_network
from benchmarks.search import run_bnlearn, tables_of_few_rows
from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from pgmpy_npbn.tables.ranks import normal_scores
from tests.support.curved_networks import CurvedNetwork


def on_known_networks(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for name, drawn in known_networks(rng):
        data, truth = drawn.skewed(), drawn.graph()
        search = NonparanormalHillClimb(n_bootstraps=100, show_progress=False).fit(data)
        strong = search.arc_strength_.query("strength >= 0.9 and parent < child")
        pairs = zip(strong["parent"], strong["child"], strict=True)
        rows.append(
            {
                "networks": name,
                "true arcs": len(truth.edges),
                "our SHD": compare(search.causal_graph_, truth)["SHD"],
                "FLOP's SHD": compare(flop_graph(data), truth)["SHD"],
                "pairs of strength 0.9": len(strong),
                "of them false": sum(not (truth.has_edge(a, b) or truth.has_edge(b, a)) for a, b in pairs),
            }
        )
    return _with_total(pd.DataFrame(rows))


def on_few_rows(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for drawn in (drawn for _ in range(3) for drawn in tables_of_few_rows(rng)):
        data, truth = drawn.skewed(), drawn.graph()
        ours, theirs = (compare(graph, truth)["SHD"] for graph in (_best_graph(data), flop_graph(data)))
        rows.append({"rows": str(len(data)), "true arcs": len(truth.edges), "our SHD": ours, "FLOP's SHD": theirs})
    return _with_total(pd.DataFrame(rows))


def beside_climbs_over_arcs(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for name in BUNDLED_NETWORKS[:3]:  # pgmpy's search takes minutes on the fourth
        drawn = bundled_network(name, 1_000, rng)
        graphs = _search_each_way(drawn.skewed())
        rows += [{"network": name, "search": search, **compare(graph, drawn.graph())} for search, graph in graphs]
    return pd.DataFrame(rows)


def on_tied_tables(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for n_rows in (500, 2_000):
        networks = {name: bundled_network(name, n_rows, rng) for name in BUNDLED_NETWORKS[:2]}
        for p, neighbors in itertools.product((15, 30, 45), (2, 4)):
            networks[f"random, {p} nodes, {neighbors} neighbours"] = random_network(n_rows, p, neighbors / 2, rng)
        for name, drawn in networks.items():
            data = drawn.tied(0.75, rng)
            graphs = {
                "ours": _best_graph(data),
                "FLOP on mid-ranks": flop_graph(data),
                "bnlearn's bic-cg": DAG(run_bnlearn(data, "bic-cg", 0, None)[1].to_numpy().tolist()),
                "ours before tying": _best_graph(drawn.skewed()),
            }
            distances = {search: compare(graph, drawn.graph())["SHD"] for search, graph in graphs.items()}
            rows.append({"networks": name.split(",")[0], **distances})
    return _with_total(pd.DataFrame(rows))


def on_curved_networks(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for n_rows, seed in itertools.product((400, 1_500, 5_000), rng.integers(2**31, size=24)):
        network = CurvedNetwork(seed)
        data, row = network.simulate(n_rows, seed), {"rows": f"{n_rows:,}", "true arcs": len(network.graph.edges)}
        for name, blocks in ("default", "auto"), ("without blocks", False):
            row[f"{name}: extra"], row[f"{name}: missing"] = network.wrong_pairs(_best_graph(data, blocks=blocks))
        rows.append(row)
    table = pd.DataFrame(rows).groupby("rows", sort=False).sum().reset_index()
    table["default: wrong, %"] = 100 * (table["default: extra"] + table["default: missing"]) / table["true arcs"]
    return table


def on_noise(rng: np.random.Generator) -> pd.DataFrame:
    rows = []
    for n_rows, n_columns in itertools.product((20, 100, 500, 2_000), np.linspace(10, 100, 25).round().astype(int)):
        arcs = len(_best_graph(pd.DataFrame(rng.lognormal(size=(n_rows, n_columns)))).edges)
        labels = pd.DataFrame(np.minimum(rng.zipf(1.7, size=(n_rows, n_columns // 4)), 8)).astype(str)
        joined = len(_best_graph(labels.loc[:, labels.nunique() > 1], blocks=True).edges)
        rows.append({"rows": str(n_rows), "tables of each kind": 1, "arcs among numbers": arcs, "among labels": joined})
    return _with_total(pd.DataFrame(rows))


def on_real_tables(reference: Path, rng: np.random.Generator) -> pd.DataFrame:
    tables = {
        "breast cancer": datasets.load_breast_cancer(as_frame=True).data,
        "wine": datasets.load_wine(as_frame=True).data,
        "diabetes": datasets.load_diabetes(as_frame=True).data,
        "Sachs": _sachs(reference),
        "bridge": pd.read_csv(reference / "uninet" / "bridge.csv"),
        "NBA 2019-20": pd.read_csv(reference / "nba" / "variables_2019-20.csv").drop(columns=["PLAYER_ID", "TEAM"]),
    }
    rows = []
    for name, data in tables.items():
        losses = []
        for train, test in KFold(5, shuffle=True, random_state=int(rng.integers(2**31))).split(data):
            seen, unseen = data.iloc[train], data.iloc[test]
            ours, saturated = (
                CopulaBayesianNetwork(graph).fit(seen, dependence="gaussian").score_samples(unseen)
                for graph in (_best_graph(seen), list(itertools.combinations(data, 2)))
            )
            losses += (ours - saturated).tolist()
        graph = _best_graph(data)
        paper = NonparanormalHillClimb.paper(show_progress=False).fit(data).causal_graph_
        rows.append(
            {
                "table": name,
                "columns": data.shape[1],
                "arcs": len(graph.edges),
                "held-out log-likelihood less the saturated graph's": np.mean(losses),
                "worst correlation": _worst_correlation(graph, data),
                "the same for paper()": _worst_correlation(paper, data),
            }
        )
    return pd.DataFrame(rows)


def on_sachs(reference: Path) -> pd.DataFrame:
    lines = (reference / "sachs" / "sachs.2005.ground.truth.graph.txt").read_text().splitlines()
    data, truth = _sachs(reference), DAG([line.split(" -> ") for line in lines if " -> " in line])
    graphs = [*_search_each_way(data), ("pgmpy, BIC, on logarithms", gaussian_graph(np.log(data), "bic-g"))]
    return pd.DataFrame([{"search": search, **compare(graph, truth)} for search, graph in graphs])


def compare(found: DAG | PDAG, truth: DAG) -> dict[str, float]:
    """Precision and recall of the joined pairs, and the number of pairs on which the equivalence classes differ."""
    found_pairs, true_pairs = ({frozenset(arc) for arc in graph.edges} for graph in (found, truth))
    right = len(found_pairs & true_pairs)
    ours, theirs = (graph if isinstance(graph, PDAG) else DAG(list(graph.edges)).to_pdag() for graph in (found, truth))
    return {
        "arcs": len(found_pairs),
        "precision": right / max(len(found_pairs), 1),
        "recall": right / len(true_pairs),
        "F1": 2 * right / (len(found_pairs) + len(true_pairs)),
        "SHD": len({frozenset(arc) for arc in set(ours.edges) ^ set(theirs.edges)}),
    }


def flop_graph(data: pd.DataFrame) -> PDAG:
    from flopsearch import flop

    marks = np.array(flop(np.ascontiguousarray(normal_scores(data.to_numpy(float))), 2.0, restarts=20))
    directed, undirected = (
        list(nx.from_numpy_array(arcs, create_using=nx.DiGraph, nodelist=list(data)).edges)
        for arcs in (marks == 1, np.triu(marks == 2))
    )
    return PDAG(directed, undirected)


def _best_graph(data: pd.DataFrame, **options: Any) -> DAG:
    return NonparanormalHillClimb(n_bootstraps=0, show_progress=False, **options).fit(data).causal_graph_


def _search_each_way(data: pd.DataFrame) -> list[tuple[str, DAG]]:
    return [
        ("ours", _best_graph(data)),
        ("paper()", NonparanormalHillClimb.paper(show_progress=False).fit(data).causal_graph_),
        ('paper("bic-g")', NonparanormalHillClimb.paper("bic-g", show_progress=False).fit(data).causal_graph_),
        ("pgmpy, BIC", gaussian_graph(data, "bic-g")),
    ]


def _worst_correlation(graph: DAG, data: pd.DataFrame) -> float:
    """The largest difference between the network's rank correlations and the data's."""
    model = CopulaBayesianNetwork(graph).fit(data, dependence="gaussian")
    return (model.rank_correlations() - data.corr("spearman")).abs().max(axis=None)


def _sachs(reference: Path) -> pd.DataFrame:
    return pd.read_csv(reference / "sachs" / "sachs.2005.continuous.txt", sep="\t")


def _with_total(table: pd.DataFrame) -> pd.DataFrame:
    sums = table.groupby(table.columns[0], sort=False).sum()
    sums.loc["all"] = sums.sum()
    return sums.reset_index()


def main(names: tuple[str, ...] = ()) -> None:
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    rng, reference = np.random.default_rng(), os.environ.get("NPBN_TEST_DATA")
    parts = {
        "known": (on_known_networks, "Known networks of 250, 1,000 and 5,000 rows (target: in all, FLOP's SHD)"),
        "few": (on_few_rows, "The tables of few rows on which the speed is measured (target: in all, FLOP's SHD)"),
        "arcs": (beside_climbs_over_arcs, "Beside climbs over arcs, on 1,000 rows (target: ours has the least SHD)"),
        "tied": (on_tied_tables, "SHD with three columns in four tied (target: in all, half of FLOP's)"),
        "curved": (on_curved_networks, "Wrong pairs in 24 networks with curves and categories (target: 5%)"),
        "noise": (on_noise, "Arcs in noise (target: next to none)"),
    }
    if reference:
        parts["real"] = partial(on_real_tables, Path(reference)), "Graphs of real tables (no target)"
        parts["sachs"] = lambda _: on_sachs(Path(reference)), "Sachs (no target)"
    else:
        print("The real tables are left out: set NPBN_TEST_DATA.")
    for measure, title in (parts[name] for name in names or parts):
        print_table(title, measure(rng))


if __name__ == "__main__":
    main(tuple(sys.argv[1:]))
