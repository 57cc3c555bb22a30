"""The climb over orders, against a slow oracle and against the exact optimum."""

import math
from itertools import product

import networkx as nx
import numpy as np
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import NonparanormalHillClimb, NormalScoreTransformer
from pgmpy_npbn.search.arcs import climb_arcs
from pgmpy_npbn.search.constraints import Constraints
from pgmpy_npbn.search.objective import TIE, Penalty, Scoring
from pgmpy_npbn.search.orders import climb_orders
from pgmpy_npbn.search.starting_order import starting_orders
from tests.library.search import oracle
from tests.library.search.order_oracle import Problem, families_of


def random_problem(seed, is_joint=False):
    """By turns with constraints, a limit on parents, and nodes that have several scores."""
    rng = np.random.default_rng(seed)
    p, n = int(rng.integers(4, 11)), int(rng.integers(60, 600))
    nodes = np.repeat(np.arange(p), rng.choice([1, 2, 3, 5] if is_joint else [1, 1, 2, 3], p) if seed % 3 == 0 else 1)
    covariance = np.cov(np.log(oracle.network_data(seed, n, len(nodes), density=0.4)[0]).T, bias=True)
    rank = rng.permutation(p)
    start = (rank[:, None] < rank) & (rng.random((p, p)) < 0.25 * (seed % 2))
    required = start & (rng.random((p, p)) < 0.3)
    allowed = (start | (rng.random((p, p)) > 0.2 * (seed % 2))) & ~np.eye(p, dtype=bool)
    most = max(2, int(start.sum(axis=0).max())) if seed % 5 == 0 else p - 1
    constraints, per_arc = Constraints(allowed, required, start, most), rng.uniform(0, 3)
    objective = Scoring(nodes, n, constraints, False, TIE, is_joint).objective(
        Penalty(per_log_row=0.5, per_arc=per_arc)
    )
    problem = Problem(covariance, nodes, n, math.log(n) / 2, per_arc, allowed, required, most, is_joint)
    return problem, constraints, objective


@pytest.mark.parametrize(("seed", "is_joint"), [*product(range(40), [False]), *product(range(0, 30, 3), [True])])
def test_the_climb_and_its_restarts_equal_the_oracle(seed, is_joint):
    problem, constraints, objective = random_problem(seed, is_joint)
    covariances, start = problem.covariance[None], constraints.start
    shakes = np.random.default_rng(seed).integers(len(start), size=(seed % 4, 4, 2))
    max_iter = 2 if seed % 7 == 0 else 999
    order = starting_orders(covariances, start[None], constraints, objective.first_score)[0].tolist()
    expected = problem.search(order, start, shakes.tolist(), objective.hopeless_loss * problem.n / 2, max_iter)
    assert families_of(climb_orders(covariances, start, constraints, objective, max_iter, shakes)[0]) == expected


@pytest.mark.parametrize("seed", range(0, 24, 3))
def test_the_climb_over_arcs_ends_at_a_local_optimum_where_nodes_have_several_scores(seed):
    problem, constraints, objective = random_problem(seed)
    by_column = np.arange(len(constraints.start))[None]
    graph = climb_arcs(problem.covariance[None], constraints.start, by_column, objective, 0, 999)[0][0]
    for arc in map(tuple, np.argwhere(constraints.allowed & ~constraints.required)):
        rival = graph.copy()
        rival[arc] ^= True
        if oracle.is_acyclic(rival) and rival.sum(axis=0).max() <= constraints.max_indegree:
            assert problem.score(families_of(rival)) < problem.score(families_of(graph)) + 1e-6


def test_each_matrix_of_a_batch_gets_the_graph_that_it_gets_alone():
    problem, constraints, objective = random_problem(4)
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal(np.zeros(len(problem.nodes)), problem.covariance, size=(20, 60))
    covariances, options = draws.mT @ draws / 60, (constraints.start, constraints, objective, 999)
    alone = [climb_orders(covariance[None], *options)[0] for covariance in covariances]
    np.testing.assert_array_equal(climb_orders(covariances, *options), alone)


@pytest.mark.parametrize("constrained", [False, True])
def test_the_search_finds_the_exact_optimum_of_nearly_all_small_graphs(constrained):
    n_exact = 0
    for seed in range(50):
        p, n, most = 3 + seed % 4, 50 + 20 * seed, 2 if constrained else 5
        data, _ = oracle.network_data(seed, n, p, density=0.3 + seed / 80)
        data.columns = range(p)
        allowed, required, knowledge = ~np.eye(p, dtype=bool), np.zeros((p, p), dtype=bool), None
        if constrained:
            knowledge = ExpertKnowledge(temporal_order=[[0], [1]], required_edges=[(2, 0)])
            allowed[1, 0], required[2, 0] = False, True
        search = NonparanormalHillClimb("bic-g", n_bootstraps=0, expert_knowledge=knowledge, max_indegree=most, seed=0)
        found = families_of(search.fit(data).adjacency_matrix_.to_numpy())
        covariance = np.cov(np.asarray(NormalScoreTransformer(winsorize=False).fit_transform(data)).T, bias=True)
        problem = Problem(covariance, np.arange(p), n, math.log(n) / 2, 0, allowed, required, most)
        n_exact += problem.score(found) == pytest.approx(problem.optimum(), abs=1e-6)
    assert n_exact >= 49


def test_the_starting_order_follows_a_chain_but_puts_parents_and_tiers_first():
    links = np.array([0.6, 0.7, 0.9, 0.8])
    depths = np.r_[0, np.log(links).cumsum()]
    covariance = np.exp(-np.abs(depths[:, None] - depths))
    allowed, graph = ~np.eye(5, dtype=bool), np.zeros((5, 5), dtype=bool)

    def order():
        constraints = Constraints(allowed, graph, graph, 4)
        return starting_orders(covariance[None], graph[None], constraints, np.arange(6))[0].tolist()

    assert order() == [2, 3, 4, 1, 0]
    graph[1, 4] = True
    assert order() == [2, 3, 1, 4, 0]
    allowed[:, 0] = False
    assert order() == [0, 1, 2, 3, 4]


def arcs_of(data, **options):
    return set(NonparanormalHillClimb("bic-g", n_bootstraps=0, seed=0, **options).fit(data).causal_graph_.edges)


def test_the_start_decides_the_order_where_the_climb_may_not_move():
    data, truth = oracle.network_data(1, n_rows=2_000, n_columns=8, density=0.4)
    backward = DAG(truth.reverse())
    assert arcs_of(data, start_dag=DAG(truth), max_iter=0, n_restarts=0) == set(truth.edges)
    assert arcs_of(data, start_dag=backward, max_iter=0, n_restarts=0) > set(backward.edges)


def test_restarts_and_tabu_are_never_worse_and_sometimes_better():
    gains = []
    for seed in range(12):
        data, _ = oracle.network_data(seed, n_rows=100, n_columns=12, density=0.6)
        options = [{"n_restarts": 0}, {"n_restarts": 0, "tabu_length": 20}, {}]
        plain, *others = (oracle.Scorer(data, "bic-g")(arcs_of(data, ties="midrank", **each)) for each in options)
        gains.append(np.subtract(others, plain))
    assert (np.min(gains, axis=0) > -1e-6).all()
    assert (np.max(gains, axis=0) > 0.5).all()


def test_a_large_epsilon_keeps_only_the_arcs_that_gain_that_much():
    data, _ = oracle.network_data(0, n_rows=200, n_columns=8, density=0.5)
    assert 0 < len(arcs_of(data, epsilon=30)) < len(arcs_of(data))


def test_nearly_collinear_columns_end_the_climb():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(100_000, 1)) + 1e-4 * rng.normal(size=(100_000, 4))
    assert nx.is_weakly_connected(nx.DiGraph(list(arcs_of(data, epsilon=0, max_iter=2**60))))
