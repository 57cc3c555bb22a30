"""One climb, against bnlearn and against a slow oracle."""

import itertools
import json

import networkx as nx
import numpy as np
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import NonparanormalHillClimb
from tests.library.search import oracle


def one_climb(data, *arguments, **options):
    return set(NonparanormalHillClimb.paper(*arguments, n_bootstraps=0, **options).fit(data).causal_graph_.edges)


def random_dag(names, rng, density):
    dag = DAG()
    dag.add_nodes_from(names)
    dag.add_edges_from(arc for arc in itertools.combinations(rng.permutation(names), 2) if rng.random() < density)
    return dag


@pytest.mark.parametrize("case", range(4))
def test_unbiased_climb_gives_bnlearns_arcs(case, reference_data, nba_players, nba_tiers):
    # hc(scores, score = "aic-g" or "bic-g", blacklist = NULL or tiers2blacklist(tiers))
    expected = json.loads((reference_data / "bnlearn" / "hill_climb_2019-20.json").read_text())[case]
    knowledge = ExpertKnowledge(temporal_order=nba_tiers) if expected["tiers"] else None
    arcs = one_climb(nba_players, expected["score"], unbiased=True, expert_knowledge=knowledge)
    assert arcs == set(map(tuple, expected["arcs"]))


@pytest.mark.parametrize("seed", range(12))
def test_climb_equals_the_oracle(seed):
    data, _ = oracle.network_data(seed, n_rows=30 + 40 * seed, n_columns=9, density=0.45)
    score, unbiased = ["aic-g", "bic-g"][seed % 2], seed % 4 > 1
    assert one_climb(data, score, unbiased=unbiased) == oracle.climb(oracle.Scorer(data, score, unbiased))


@pytest.mark.parametrize("seed", range(12))
def test_climb_from_a_wrong_start_under_constraints_equals_the_oracle(seed):
    rng = np.random.default_rng(seed)
    data, _ = oracle.network_data(seed, n_rows=200, n_columns=8, density=0.5)
    start = random_dag(list(data), rng, density=0.5)
    required = list(start.edges)[:2]
    forbidden = [arc for arc in itertools.permutations(data, 2) if arc not in start.edges and rng.random() < 0.2]
    limit = max(indegree for _, indegree in start.in_degree)
    knowledge = ExpertKnowledge(required_edges=required, forbidden_edges=forbidden)
    arcs = one_climb(data, start_dag=start, expert_knowledge=knowledge, max_indegree=limit)
    assert arcs == oracle.climb(oracle.Scorer(data), start.edges, forbidden, required, limit)


@pytest.mark.parametrize("option", [{"epsilon": 15.0}, {"max_iter": 4}, {"max_indegree": 1}, {"max_indegree": 0}])
def test_limits_stop_the_climb_where_the_oracle_stops(option):
    data, _ = oracle.network_data(0, n_rows=200, n_columns=8, density=0.5)
    assert one_climb(data, **option) == oracle.climb(oracle.Scorer(data), **option) != one_climb(data)


def test_a_climb_over_more_than_one_word_of_nodes_ends_at_an_acyclic_local_optimum():
    data, _ = oracle.network_data(0, n_rows=400, n_columns=70, density=0.04)
    arcs = one_climb(data, "bic-g", start_dag=random_dag(list(data), np.random.default_rng(0), 0.05))
    graph, scorer = nx.DiGraph(list(arcs)), oracle.Scorer(data, "bic-g")
    graph.add_nodes_from(data)
    assert nx.is_directed_acyclic_graph(graph)
    for child in data:
        parents = frozenset(graph.predecessors(child))
        for other in set(data) - nx.descendants(graph, child) - {child}:
            assert scorer.node(child, parents ^ {other}) <= scorer.node(child, parents) + 1e-6


def test_tabu_search_equals_the_oracle():
    escapes = 0
    for seed in range(20):
        data, _ = oracle.network_data(seed, n_rows=300, n_columns=7, density=0.6)
        arcs = one_climb(data, tabu_length=3 + seed)
        assert arcs == oracle.climb(oracle.Scorer(data), tabu_length=3 + seed)
        escapes += arcs != one_climb(data)
    assert escapes


@pytest.mark.parametrize("option", [{"n_restarts": 20}, {"tabu_length": 5, "n_restarts": 5}])
def test_searching_on_is_never_worse_and_mostly_better(option):
    gains = []
    for seed in range(10):
        data, _ = oracle.network_data(seed, n_rows=300, n_columns=10, density=0.5)
        scorer, arcs = oracle.Scorer(data), one_climb(data, seed=seed, **option)
        assert nx.is_directed_acyclic_graph(nx.DiGraph(list(arcs)))
        gains.append(scorer(arcs) - scorer(one_climb(data)))
    assert min(gains) > -1e-6
    assert np.median(gains) > 0.5


def test_nearly_collinear_columns_end_the_climb():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(100_000, 1)) + 1e-4 * rng.normal(size=(100_000, 4))
    assert nx.is_weakly_connected(nx.DiGraph(list(one_climb(data, epsilon=0, max_iter=2**60))))
