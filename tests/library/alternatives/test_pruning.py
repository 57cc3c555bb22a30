import itertools

import networkx as nx
import numpy as np
import pytest
from sklearn.base import clone

from pgmpy_npbn import CopulaBayesianNetwork, SaturatedPruning, copula_test
from tests.support.copula_samples import chain


def test_arcs_follow_the_order():
    graph = SaturatedPruning(order=["x3", "x2", "x1", "x0"]).fit(chain(1000, 4)).causal_graph_
    assert set(graph.edges) == {("x3", "x2"), ("x2", "x1"), ("x1", "x0")}


@pytest.mark.parametrize("seed", range(3))
def test_it_removes_the_weakest_arc_until_the_test_objects(seed):
    data = CopulaBayesianNetwork.get_random(6, edge_prob=0.6, scale=0.5, seed=seed).simulate(400, seed=seed)
    pruning = SaturatedPruning(n_simulations=4000).fit(data)
    dnr = copula_test(data).dnr

    def share_below_dnr(model):
        pearson = 2 * np.sin(np.pi / 6 * model.rank_correlations())
        samples = np.random.default_rng(0).multivariate_normal(np.zeros(6), pearson, size=(1000, len(data)))
        return np.mean([np.linalg.det(6 / np.pi * np.arcsin(np.corrcoef(rows.T) / 2)) < dnr for rows in samples])

    def without_weakest(model):
        arcs = model.arc_correlations()
        smaller = model.copy()
        smaller.remove_edge(*arcs.loc[arcs["rank_correlation"].abs().idxmin(), ["parent", "child"]])
        return smaller.fit(data)

    model = CopulaBayesianNetwork(list(itertools.combinations(data.columns, 2))).fit(data)
    while len(model.edges) > len(pruning.causal_graph_.edges):
        model = without_weakest(model)
    assert set(model.edges) == set(pruning.causal_graph_.edges)
    assert share_below_dnr(model) > 0.05 > share_below_dnr(without_weakest(model))
    assert (pruning.dnr_, pruning.dbbn_) == pytest.approx((dnr, np.linalg.det(model.rank_correlations())))
    assert pruning.dbbn_low_ <= pruning.dnr_ <= pruning.dbbn_high_


def test_independent_columns_lose_every_arc_and_stay_nodes():
    graph = clone(SaturatedPruning()).fit(chain(500, 8, 0.0)).causal_graph_
    assert (len(graph), len(graph.edges)) == (8, 0)


def test_the_2019_20_season_keeps_the_ratings_as_parents_of_win(nba_players, nba_tiers):
    graph = SaturatedPruning(order=[name for tier in nba_tiers for name in tier]).fit(nba_players).causal_graph_
    assert nx.is_directed_acyclic_graph(graph)
    assert {"OFFRTG", "DEFRTG"} <= set(graph.predecessors("WIN"))


@pytest.mark.parametrize(
    ("order", "message"),
    [(["x0", "x1"], "'x2' 0 times"), (["x0", "x1", "x1", "x2"], "'x1' 2 times"), (["X0"], "Did you mean 'x0'")],
)
def test_a_wrong_order_is_refused(order, message):
    with pytest.raises(ValueError, match=message):
        SaturatedPruning(order=order).fit(chain(50, 3))


def test_too_many_variables_are_refused():
    with pytest.raises(ValueError, match="at most 200 variables"):
        SaturatedPruning().fit(np.zeros((30, 201)))
