import copy
import itertools
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import NonparanormalHillClimb
from tests.library.search import oracle

WEATHER = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["rain", "wind", "flood"])
ARC = ("rain", "flood")


@pytest.mark.parametrize(
    ("knowledge", "options", "cause"),
    [
        ({"required_edges": [("rian", "flood")]}, {}, "required_edges variable 'rian'. Did you mean 'rain'?"),
        ({"forbidden_edges": [("rain", "FLOOD")]}, {}, "forbidden_edges variable 'FLOOD'. Did you mean 'flood'?"),
        ({"search_space": [("rain", "sun")]}, {}, "search_space variable 'sun'"),
        ({"temporal_order": [["rain"], ["flod"]]}, {}, "temporal_order variable 'flod'"),
        ({"temporal_order": ["rain", "z"]}, {}, "write ['rain']"),
        ({"required_edges": ARC}, {}, "(parent, child) pairs"),
        (
            {"required_edges": [ARC], "forbidden_edges": [ARC]},
            {},
            "'rain' -> 'flood' of required_edges is in forbidden",
        ),
        ({"required_edges": [ARC], "temporal_order": [["flood"], ["rain"]]}, {}, "points to an earlier tier"),
        ({"required_edges": [ARC], "search_space": [("wind", "rain")]}, {}, "is outside search_space"),
        ({"required_edges": [ARC, ARC[::-1]]}, {}, "cycle: 'rain' -> 'flood' -> 'rain'"),
        ({"required_edges": [("rain", "rain")]}, {}, "is a loop"),
        ({"required_edges": [ARC, ("wind", "flood")]}, {"max_indegree": 1}, "'flood' has 2 parent(s)"),
        ({}, {"start_dag": DAG([ARC])}, "lacks 'wind'"),
        ({"forbidden_edges": [ARC]}, {"start_dag": DAG([ARC, ("wind", "rain")])}, "of start_dag is in forbidden"),
        ({"required_edges": [("flood", "wind")]}, {"start_dag": DAG([ARC, ("wind", "rain")])}, "form a cycle"),
    ],
)
def test_a_misspelt_or_contradictory_constraint_is_named(knowledge, options, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(**knowledge), **options).fit(WEATHER)


@pytest.mark.parametrize("seed", range(20))
def test_the_graph_is_acyclic_and_obeys_its_constraints_at_any_threshold(seed):
    rng = np.random.default_rng(seed)
    data, _ = oracle.network_data(seed, n_rows=80, n_columns=9, density=0.6)
    names = rng.permutation(list(data)).tolist()
    tiers, required = [names[:2], names[2:6], names[6:7]], {(names[2], names[3]), (names[0], names[8])}
    forbidden = {arc for arc in itertools.permutations(names, 2) if rng.random() < 0.15} - required
    space = {arc for arc in itertools.permutations(names, 2) if rng.random() < 0.9} | required
    knowledge = ExpertKnowledge(forbidden, required, tiers, space)
    options = {"max_indegree": 1 + seed % 3, "tabu_length": 5 * (seed % 2), "n_restarts": seed % 4 // 2}
    options["moves"] = "arcs" if seed % 5 < 2 else "nodes"
    search = NonparanormalHillClimb(expert_knowledge=knowledge, n_bootstraps=30, seed=seed, **options).fit(data)
    backward = {(b, a) for early, late in itertools.combinations(tiers, 2) for a in early for b in late}
    for graph in map(search.graph_at, [None, 0, 0.3, "auto", 1]):
        assert nx.is_directed_acyclic_graph(graph)
        assert required <= set(graph.edges) <= space - forbidden - backward
        assert max(indegree for _, indegree in graph.in_degree) <= options["max_indegree"]


def test_fit_changes_nothing_that_it_is_given():
    knowledge = ExpertKnowledge(required_edges=[ARC], temporal_order=[["rain"], ["flood"]], search_space=[ARC])
    start = DAG(roles={})
    start.add_nodes_from(WEATHER)
    start.with_role("outcomes", "flood", inplace=True)
    data, before = WEATHER.copy(), copy.deepcopy((vars(knowledge), start))
    NonparanormalHillClimb(expert_knowledge=knowledge, start_dag=start, n_bootstraps=5).fit(data)
    assert (vars(knowledge), start) == before
    pd.testing.assert_frame_equal(data, WEATHER)
