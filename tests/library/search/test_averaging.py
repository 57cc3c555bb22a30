import numpy as np
import pytest

from pgmpy_npbn.search.averaging import Votes, average
from pgmpy_npbn.search.constraints import Constraints
from tests.library.search import oracle


def free(p, max_indegree=None):
    nothing = np.zeros((p, p), dtype=bool)
    return Constraints(~np.eye(p, dtype=bool), nothing, nothing, p - 1 if max_indegree is None else max_indegree)


def averaged(graphs_per_arc, max_indegree=None):
    counts = np.zeros((4, 4), dtype=int)
    for arc, graphs in graphs_per_arc.items():
        counts[arc] = 2 * graphs
    return set(map(tuple, np.argwhere(average(Votes(counts, 100), 0.7, free(4, max_indegree))).tolist()))


def test_a_pair_at_the_threshold_is_kept_in_its_majority_direction():
    assert averaged({(0, 1): 30, (1, 0): 40, (2, 3): 69}) == {(1, 0)}


def test_a_cycle_loses_its_weakest_arc():
    assert averaged({(0, 1): 90, (1, 2): 80, (2, 0): 100}) == {(0, 1), (2, 0)}


def test_a_node_over_its_limit_keeps_its_strongest_parents():
    assert averaged({(0, 3): 80, (1, 3): 100, (2, 3): 90}, max_indegree=2) == {(1, 3), (2, 3)}


def test_even_splits_that_must_make_a_collider_make_one_and_no_cycle():
    ring = {(a, (a + step) % 4): 50 for a in range(4) for step in (1, 3)}
    graph = np.zeros((4, 4), dtype=bool)
    graph[tuple(zip(*averaged(ring), strict=True))] = True
    assert (graph.sum(), len(oracle.colliders(graph)), oracle.is_acyclic(graph)) == (4, 1, True)


@pytest.mark.parametrize("seed", range(30))
def test_even_splits_make_no_collider_that_the_class_lacks(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(6)
    dag = (rng.random((6, 6)) < 0.45) & (order[:, None] < order)
    pdag = oracle.equivalence_class(dag, free(6).allowed, free(6).required)
    graph = average(Votes(pdag * (2 - pdag.T), 1), 0.7, free(6))
    assert oracle.is_acyclic(graph)
    assert oracle.colliders(graph) == oracle.colliders(dag)
    np.testing.assert_array_equal(graph | graph.T, dag | dag.T)


@pytest.mark.parametrize("n_graphs", [9, 20, 25])
def test_automatic_threshold_keeps_what_the_l1_fit_keeps(n_graphs):
    joined = np.triu(np.random.default_rng(n_graphs).integers(n_graphs + 1, size=(9, 9)), 1)
    joined[2 * joined == n_graphs] = 0  # at exactly a half, two fits are equally close
    votes = Votes(2 * joined, n_graphs)
    strengths = np.sort(votes.strength[np.triu_indices(9, 1)])
    distribution = (strengths <= np.linspace(0, 1, 5001)[:, None]).mean(axis=1)
    n_noise = min(range(37), key=lambda count: np.abs(distribution - count / 36).mean())
    assert (strengths < votes.automatic_threshold).sum() == n_noise
