"""The search on curves and true categories."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import NonparanormalHillClimb
from pgmpy_npbn.search import choice
from tests.library.search import oracle
from tests.support.copula_samples import skeleton
from tests.support.curved_networks import CurvedNetwork
from tests.support.curved_samples import parabola


def search(data, fit=(), **options):
    return NonparanormalHillClimb(**{"n_bootstraps": 0, "seed": 0} | options).fit(data, **dict(fit))


@pytest.mark.parametrize("missing", [0, 0.1])
def test_few_pairs_are_wrong_on_networks_with_curves_and_categories(missing):
    wrong = 0
    for seed in range(100, 106):
        network = CurvedNetwork(seed)
        data = network.simulate(1_500, seed)
        found = search(data.mask(np.random.default_rng(seed).random(data.shape) < missing))
        assert found.blocks_
        wrong += sum(network.wrong_pairs(found.causal_graph_))
    assert wrong <= 0.05 * 6 * 16


@pytest.mark.parametrize("effect", [1, 2, 4])
def test_two_effects_of_a_yes_or_no_cause_are_not_joined(effect):
    rng = np.random.default_rng(effect)
    cause = rng.random(4_000) < 0.5
    x, y = effect * cause + rng.normal(size=(2, 4_000))
    found = search(pd.DataFrame({"c": cause, "x": x, "y": y}), n_bootstraps=50)
    assert skeleton(found.causal_graph_) == {frozenset("cx"), frozenset("cy")}
    assert (found.arc_strength_.query("parent == 'x' and child == 'y'")["strength"] < 0.5).all()


@pytest.mark.parametrize(("n_levels", "agreement"), [(20, 0.9), (84, 0.9), (84, 1)])
def test_categories_of_many_levels_that_agree_are_joined(n_levels, agreement):
    rng = np.random.default_rng(0)
    first, other, alone = rng.integers(n_levels, size=(3, 1_000))
    second = rng.permutation(n_levels)[np.where(rng.random(1_000) < agreement, first, other)]
    found = search(pd.DataFrame({"a": first, "b": second, "c": alone}).astype(str), n_bootstraps=10)
    assert [(set(arc), strength) for *arc, strength in found.causal_graph_.edges(data="strength")] == [({"a", "b"}, 1)]


def test_rare_levels_and_rare_values_in_noise_make_no_arcs():
    rng = np.random.default_rng(0)
    labels = pd.DataFrame(np.minimum(rng.zipf(2.5, size=(1_000, 10)), 30)).astype(str).add_prefix("label")
    amounts = pd.DataFrame(rng.lognormal(size=(1_000, 20)) * (rng.random((1_000, 20)) < 0.005)).add_prefix("amount")
    data = labels.join(amounts)
    assert not search(data.loc[:, data.nunique() > 1], blocks=True).causal_graph_.edges


@pytest.mark.parametrize("n_rows", [20, 30])
def test_few_rows_of_many_levels_make_next_to_no_arcs_in_noise_and_keep_a_real_one(n_rows):
    rng, n_false = np.random.default_rng(n_rows), 0
    for _ in range(5):
        data = pd.DataFrame(np.minimum(rng.zipf(1.7, size=(n_rows, 12)), 15)).astype(str).add_prefix("label")
        first = rng.integers(3, size=n_rows)
        data = data.assign(a=first.astype(str), b=np.r_[(first[0] + 1) % 3, first[1:]].astype(str))
        pairs = skeleton(search(data).causal_graph_)
        assert frozenset("ab") in pairs
        n_false += len(pairs) - 1
    assert n_false <= 3  # of 450 pairs


def test_gaussian_and_tied_networks_are_searched_without_blocks():
    for seed in range(4):
        data, _ = oracle.network_data(seed, n_rows=2_000, n_columns=9)
        assert not search(data).blocks_
        data[["v0", "v1", "v2"]] = data[["v0", "v1", "v2"]] > 1.5
        data[["v3", "v4", "v5"]] = data[["v3", "v4", "v5"]].clip(lower=1)
        assert not search(data).blocks_


def test_values_that_go_missing_by_another_column_are_not_taken_for_a_curve():
    a, b, c = np.random.default_rng(0).normal(size=(3, 5_000))
    found = search(pd.DataFrame({"a": a, "b": np.where(a > 0.3, np.nan, a + b), "c": a + c}))
    assert not found.blocks_
    assert skeleton(found.causal_graph_) == {frozenset("ab"), frozenset("ac")}


def test_a_weak_straight_arc_between_two_curved_columns_is_kept():
    a, b, *noise = np.random.default_rng(0).normal(size=(4, 2_000))
    b += 0.11 * a  # worth one slope, and not nine
    found = search(pd.DataFrame({"a": a, "b": b, "c": a**2 + noise[0], "d": b**2 + noise[1]}))
    assert skeleton(found.causal_graph_) == {frozenset("ab"), frozenset("ac"), frozenset("bd")}


def test_look_ups_and_near_copies_are_joined_and_attract_nothing_else():
    rng = np.random.default_rng(0)
    town, (x, alone) = rng.integers(24, size=2_000), rng.normal(size=(2, 2_000))
    data = pd.DataFrame({"town": town, "county": town // 4, "state": town // 12}).astype(str)
    data = data.assign(height=rng.random(24)[town].round(1), x=x, rounded=x.round(2), size=abs(x), alone=alone)
    found = search(data, n_bootstraps=20)
    parts = set(map(frozenset, nx.weakly_connected_components(found.causal_graph_)))
    assert parts == set(map(frozenset, [["town", "county", "state", "height"], ["x", "rounded", "size"], ["alone"]]))


def test_blocks_see_what_tells_nearly_collinear_measurements_apart():
    steps = np.random.default_rng(0).normal(size=(300, 4)) * [1, 0.05, 0.05, 0.05]
    found = search(pd.DataFrame(steps.cumsum(axis=1), columns=list("abcd")), blocks=True)
    assert skeleton(found.causal_graph_) == {frozenset("ab"), frozenset("bc"), frozenset("cd")}


def test_a_u_is_found_by_the_graph_and_the_resamples_unless_blocks_are_off():
    data = parabola(400, n_other_columns=3)
    found = search(data, n_bootstraps=50)
    assert [(set(arc), strength) for *arc, strength in found.causal_graph_.edges(data="strength")] == [({"x", "y"}, 1)]
    graphs = found.climb_resamples(data, np.random.default_rng(0).poisson(size=(10, 400)))
    assert (graphs[:, 0, 1] | graphs[:, 1, 0]).all()
    for without in search(data, blocks=False), NonparanormalHillClimb.paper(n_bootstraps=20, ties="auto").fit(data):
        assert not without.blocks_
        assert frozenset("xy") not in skeleton(without.causal_graph_)


def test_weights_count_in_blocks():
    curved, noise = parabola(600), parabola(600, seed=1).assign(y=lambda rows: np.roll(rows["y"], 1))
    data, is_curved = pd.concat([curved, noise]), np.arange(1_200) < 600
    assert search(data, {"sample_weight": is_curved}, blocks=True).causal_graph_.edges
    assert not search(data, {"sample_weight": ~is_curved}, blocks=True).causal_graph_.edges


@pytest.mark.parametrize("moves", ["nodes", "arcs"])
def test_blocks_obey_the_constraints(moves):
    network = CurvedNetwork(0)
    forbidden, *_ = network.graph.edges
    tiers, required = [network.order[6:], network.order[:6]], (network.order[-1], network.order[0])
    knowledge = ExpertKnowledge([forbidden, forbidden[::-1]], [required], tiers)
    options = {"moves": moves, "blocks": True, "expert_knowledge": knowledge, "max_indegree": 2}
    found = search(network.simulate(800), n_bootstraps=20, **options)
    voted = set(found.arc_strength_.query("direction > 0")[["parent", "child"]].itertuples(index=False, name=None))
    assert found.blocks_
    assert required in found.causal_graph_.edges
    assert not voted & {forbidden, forbidden[::-1], *((a, b) for a in tiers[1] for b in tiers[0])}
    assert max(degree for _, degree in found.causal_graph_.in_degree) == 2


def test_a_long_table_is_searched_on_some_of_its_rows_with_its_groups_and_rare_values(monkeypatch):
    monkeypatch.setattr(choice, "MAX_ROWS", 500)
    data = parabola(20_000).assign(rare=np.arange(20_000) == 7)
    found = search(data, {"groups": np.arange(20_000) // 4}, n_bootstraps=20)
    assert skeleton(found.causal_graph_) == {frozenset("xy")}
    graphs = found.climb_resamples(data, np.random.default_rng(0).poisson(size=(3, 20_000)))
    assert (graphs[:, 0, 1] | graphs[:, 1, 0]).all()
