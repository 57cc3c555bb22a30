"""The estimator, as its users call it."""

import os
import pickle
import subprocess
import sys

import joblib
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG, PDAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.metrics import SHD, CorrelationScore
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_npbn import NonparanormalHillClimb
from tests.library.search import oracle
from tests.support.copula_samples import skeleton, winsorized_scores

DATA, TRUTH = oracle.network_data(3, n_rows=600, n_columns=8)


either_search = pytest.mark.parametrize("make", [NonparanormalHillClimb, NonparanormalHillClimb.paper])


def strengths(make, data=DATA, **options):
    return make(**{"n_bootstraps": 150, "seed": 0} | options).fit(data).arc_strength_


@parametrize_with_checks([NonparanormalHillClimb(n_bootstraps=5, seed=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_strengths_agree_with_bnlearn(reference_data, nba_players, nba_tiers):
    # boot.strength(scores, R = 2000, algorithm = "hc", algorithm.args = list(score = "aic-g", blacklist = tiers))
    theirs = pd.read_csv(reference_data / "bnlearn" / "strength_2019-20.csv", index_col=["from", "to"])
    knowledge = ExpertKnowledge(temporal_order=nba_tiers)
    ours = strengths(
        NonparanormalHillClimb.paper, nba_players, unbiased=True, n_bootstraps=2_000, expert_knowledge=knowledge
    )
    differences = (ours.set_index(["parent", "child"]).reindex(theirs.index, fill_value=0) - theirs).abs()
    assert differences["strength"].max() < 0.07
    assert differences["direction"][theirs["strength"] > 0.7].max() < 0.08


def test_the_papers_search_on_2019_20(nba_players, nba_tiers):
    search = NonparanormalHillClimb.paper(expert_knowledge=ExpertKnowledge(temporal_order=nba_tiers), seed=0).fit(
        nba_players
    )
    assert 31 <= len(search.causal_graph_.edges) <= 35
    assert set(search.causal_graph_.get_markov_blanket("WIN")) == {"OFFRTG", "DEFRTG", "AGE"}
    into_win = search.arc_strength_.query("child == 'WIN'").set_index("parent")["strength"]
    expected = {"OFFRTG": 1, "DEFRTG": 1, "AGE": 0.96, "FTA_RATE": 0.66, "PACE": 0.52, "MIN": 0.25}
    assert into_win[list(expected)].to_dict() == pytest.approx(expected, abs=0.06)
    assert clone(search).set_params(threshold="auto").fit(nba_players).threshold_ == pytest.approx(0.5, abs=0.01)


def test_it_recovers_a_skewed_network_and_works_with_pgmpys_metrics():
    search = NonparanormalHillClimb.paper("bic-g", n_restarts=5, seed=0).fit(DATA)
    assert skeleton(search.causal_graph_) == skeleton(TRUTH)
    wrong_way = len(set(search.causal_graph_.edges) - set(TRUTH.edges))
    assert search.score(true_graph=DAG(TRUTH), metric=SHD()) == wrong_way
    assert search.score(np.log(DATA), metric=CorrelationScore(ci_test="pearsonr")) > 0.8


def test_the_fitted_attributes_describe_one_graph():
    data = DATA.assign(alone=np.random.default_rng(1).random(len(DATA)))
    search = pickle.loads(pickle.dumps(NonparanormalHillClimb.paper("bic-g", seed=0).fit(data)))
    assert list(search.causal_graph_) == list(search.adjacency_matrix_) == list(search.feature_names_in_) == list(data)
    assert search.causal_graph_.degree("alone") == 0
    assert set(search.adjacency_matrix_.stack().loc[lambda arcs: arcs == 1].index) == set(search.causal_graph_.edges)
    table = search.arc_strength_.set_index(["parent", "child"])
    opposite = table.loc[[(child, parent) for parent, child in table.index]]
    np.testing.assert_allclose(table["direction"].to_numpy() + opposite["direction"].to_numpy(), 1)
    np.testing.assert_array_equal(table["strength"], opposite["strength"])
    assert skeleton(search.causal_graph_) == set(map(frozenset, table.query("strength >= 0.7").index))


@pytest.mark.parametrize("threshold", [0.2, "auto", 0.95])
@either_search
def test_another_threshold_needs_no_new_search(make, threshold):
    search = make(seed=0)
    with pytest.raises(NotFittedError):
        search.graph_at(threshold)
    assert search.fit(DATA).graph_at(threshold) == clone(search).set_params(threshold=threshold).fit(DATA).causal_graph_


@either_search
def test_a_pdag_directs_only_what_the_data_or_the_constraints_tell(make):
    a, b, c = np.random.default_rng(0).normal(size=(3, 2_000)).cumsum(axis=0)
    chain = pd.DataFrame({"a": a, "b": b, "c": c})
    search = make("bic-g", return_type="pdag", seed=0)
    graph = search.fit(chain).causal_graph_
    assert isinstance(graph, PDAG)
    assert (graph.directed_edges, graph.undirected_edges) == (set(), {("a", "b"), ("b", "c")})
    assert not any(graph.to_dag().get_immoralities().values())
    search.set_params(expert_knowledge=ExpertKnowledge(forbidden_edges=[("b", "a")]))
    assert search.fit(chain).causal_graph_.directed_edges == {("a", "b"), ("b", "c")}


def test_ties_do_not_favour_early_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=0)
    graphs = NonparanormalHillClimb.paper().climb_resamples(np.column_stack([a, b]), np.ones((400, 200)), seed=0)
    assert graphs[:, 0, 1].mean() == pytest.approx(0.5, abs=0.08)


@either_search
def test_strength_with_groups_equals_a_plain_bootstrap_of_whole_groups(make):
    rng = np.random.default_rng(0)
    teams = np.repeat(np.arange(12), 50)
    angles = 2 * np.pi * teams / 12  # the teams' means correlate at sin(0.2), which 12 teams cannot prove
    data = pd.DataFrame(np.column_stack([np.cos(angles), np.sin(angles + 0.2)]) + 0.1 * rng.normal(size=(600, 2)))
    by_team = winsorized_scores(data).to_numpy().reshape(12, 50, 2)
    r = np.array([np.corrcoef(by_team[rng.integers(12, size=12)].reshape(600, 2).T)[0, 1] for _ in range(4_000)])
    expected = np.mean(-600 * np.log(1 - r**2) > np.log(600))
    search = make("bic-g", ties="midrank", n_bootstraps=4_000, seed=0)
    assert search.fit(data, groups=teams).arc_strength_["strength"][0] == pytest.approx(expected, abs=0.03)
    assert search.fit(data).arc_strength_["strength"][0] > expected + 0.1


@pytest.mark.parametrize("seed", range(5))
@either_search
def test_a_monotone_change_of_any_column_leaves_the_result_alone(make, seed):
    data, _ = oracle.network_data(seed, n_rows=150, n_columns=6)
    changes = np.random.default_rng(seed).permutation([np.log, np.sqrt, np.negative, np.reciprocal, np.square, np.cbrt])
    changed = data.transform(dict(zip(data, changes, strict=True))) * [1, 1e-9, 1e12, 1, 1, 1]
    pd.testing.assert_frame_equal(strengths(make, changed), strengths(make, data))


@either_search
def test_the_result_depends_on_the_seed_and_not_on_n_jobs(make):
    pd.testing.assert_frame_equal(strengths(make, n_jobs=2), strengths(make, n_jobs=1))
    assert not strengths(make, seed=1).equals(strengths(make, seed=0))


def test_the_result_is_the_same_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    data = DATA.assign(v0=DATA["v0"] > 1, v1=pd.qcut(DATA["v1"], 3).astype(str), v2=DATA["v2"].mask(DATA["v3"] > 3))
    options = {"n_workers": 1, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            remote = strengths(NonparanormalHillClimb, data, n_jobs=-1)
        assert any(client.run(lambda: "pgmpy_npbn.search.orders" in sys.modules).values())
    pd.testing.assert_frame_equal(remote, strengths(NonparanormalHillClimb, data, n_jobs=2))


def test_the_result_does_not_depend_on_the_hash_seed(capsys):
    program = """if True:
        from pgmpy.causal_discovery import ExpertKnowledge
        from tests.library.search.oracle import network_data
        from pgmpy_npbn import NonparanormalHillClimb
        knowledge = ExpertKnowledge(forbidden_edges=[("v1", "v2"), ("v3", "v0")], required_edges=[("v4", "v5")])
        for kind in ["dag", "pdag"]:
            search = NonparanormalHillClimb(expert_knowledge=knowledge, return_type=kind, n_bootstraps=20, seed=0)
            print(search.fit(network_data(0, 100, 8)[0]).causal_graph_.edges, search.arc_strength_.to_csv())
    """
    exec(program, {})
    environment = os.environ | {"PYTHONHASHSEED": "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"}
    assert (
        subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == capsys.readouterr().out
    )


@pytest.mark.parametrize("missing", [[0.3] * 8, [0] * 7 + [0.8]])
@either_search
def test_missing_values_neither_hide_the_network_nor_invent_arcs(make, missing):
    data, truth = oracle.network_data(3, n_rows=3_000, n_columns=7)
    data["alone"] = np.random.default_rng(0).random(3_000)
    data = data.mask(np.random.default_rng(1).random(data.shape) < missing)
    score = "ebic-g" if make is NonparanormalHillClimb else "bic-g"
    search = make(score, n_bootstraps=40, n_restarts=5, seed=0).fit(data)
    assert skeleton(search.causal_graph_) == skeleton(truth)


@either_search
def test_columns_that_are_never_seen_together_get_no_arc(make):
    data = DATA.copy()
    first, second = next(iter(TRUTH.edges))
    data.loc[:299, first] = data.loc[300:, second] = np.nan
    assert strengths(make, data, n_bootstraps=20).query("parent == @first and child == @second").empty


@either_search
def test_a_column_that_is_constant_in_a_resample_gets_no_arcs_there(make):
    data = DATA.assign(rare=(DATA["v0"] == DATA["v0"].max()))
    counts = np.ones((2, len(data)))
    counts[:, data["rare"]] = [[0], [30]]
    without, with_it = make(ties="midrank").climb_resamples(data, counts, seed=0)
    assert not (without | without.T)[-1].any()
    assert (with_it | with_it.T)[-1].any()
    assert strengths(make, data, ties="midrank").query("parent == 'rare'")["strength"].max() < 0.75  # 37% lack the row


@either_search
def test_odd_names_and_plain_arrays_give_the_same_graph(make):
    names = [7, "3P% (home)", ("a", 1), "", 2.5, "x y", "é", -1]
    plain = make(seed=0).fit(DATA.to_numpy())
    odd = make(seed=0).fit(DATA.set_axis(names, axis=1))
    renamed = nx.relabel_nodes(nx.DiGraph(plain.causal_graph_), {f"x{index}": name for index, name in enumerate(names)})
    assert list(odd.causal_graph_.edges) == list(renamed.edges)
    assert set(odd.arc_strength_["parent"]) == set(names)


def test_more_columns_than_rows_needs_a_limit_on_parents():
    data = np.random.default_rng(0).normal(size=(20, 30))
    with pytest.raises(ValueError, match=r"Too few rows.*max_indegree"):
        NonparanormalHillClimb.paper().fit(data)
    assert len(NonparanormalHillClimb.paper(max_indegree=2, n_bootstraps=10).fit(data).causal_graph_) == 30


@pytest.mark.parametrize(
    "option",
    [
        {"scoring_method": "k2"},
        {"moves": "edges"},
        {"ties": "average"},
        {"blocks": "yes"},
        {"n_restarts": -1},
        {"return_type": "mag"},
        {"threshold": 70},
        {"threshold": float("nan")},
        {"n_bootstraps": -1},
        {"n_bootstraps": 10**9},
        {"tabu_length": 1.5},
        {"max_indegree": -1},
        {"epsilon": -1},
        {"unbiased": "yes"},
        {"expert_knowledge": [["v0"], ["v1"]]},
    ],
)
@either_search
def test_a_bad_option_is_named(make, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        make(**option).fit(DATA)
