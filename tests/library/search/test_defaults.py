"""What the default search finds, and what it says about its arcs."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import stats
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from tests.library.search import oracle
from tests.support.copula_samples import skeleton

DATA, TRUTH = oracle.network_data(3, n_rows=600, n_columns=8)


def best_graph(data, **options):
    return NonparanormalHillClimb(n_bootstraps=0, seed=0, **options).fit(data).causal_graph_


def test_it_recovers_a_dense_network_that_the_papers_search_cannot():
    data, truth = oracle.network_data(0, n_rows=2_000, n_columns=30, density=0.2)
    paper = NonparanormalHillClimb.paper(n_bootstraps=30, seed=0).fit(data).causal_graph_
    assert len(skeleton(best_graph(data)) ^ skeleton(truth)) <= 3
    assert len(skeleton(paper) ^ skeleton(truth)) > 30


def test_strong_dependence_is_kept_and_none_is_invented():
    data = load_breast_cancer(as_frame=True).data
    model = CopulaBayesianNetwork(best_graph(data)).fit(data)
    assert (model.rank_correlations() - data.corr("spearman")).abs().max(axis=None) < 0.25
    assert not best_graph(data.apply(np.random.default_rng(0).permutation)).edges


@pytest.mark.parametrize("moves", ["nodes", "arcs"])
def test_columns_may_outnumber_rows(moves):
    values = np.random.default_rng(0).normal(size=(30, 120))
    values[:, :4] += 3 * values[:, 4:8]
    search = NonparanormalHillClimb(moves=moves, n_bootstraps=20, seed=0).fit(values)
    assert skeleton(search.causal_graph_) >= {frozenset((f"x{a}", f"x{a + 4}")) for a in range(4)}
    assert len(search.causal_graph_.edges) <= 6  # of 7,140 pairs


@pytest.mark.parametrize("return_type", ["dag", "pdag"])
def test_an_arc_is_undecided_unless_a_collider_or_a_constraint_directs_it(return_type):
    a, b, c, d, e = np.random.default_rng(0).normal(size=(5, 1_000))
    data = pd.DataFrame({"a": a, "b": b, "c": a + b + c, "d": d, "e": d + e})

    def undecided(**options):
        arcs = best_graph(data, return_type=return_type, **options).edges(data="undecided")
        return {frozenset((parent, child)) for parent, child, is_undecided in arcs if is_undecided}

    assert undecided() == {frozenset("de")}
    assert undecided(expert_knowledge=ExpertKnowledge(temporal_order=[["e"], ["d"]])) == set()


def test_arcs_carry_the_strength_of_the_resamples_which_leave_the_graph_alone():
    search = NonparanormalHillClimb(seed=0).fit(DATA[:60])
    table = search.arc_strength_.set_index(["parent", "child"])["strength"]
    strengths = {(parent, child): strength for parent, child, strength in search.causal_graph_.edges(data="strength")}
    assert strengths == table[list(strengths)].to_dict()
    assert min(strengths.values()) < 0.9 < max(strengths.values())
    assert search.threshold_ is None
    alone = best_graph(DATA[:60])
    assert list(alone.edges) == list(search.causal_graph_.edges) == list(search.graph_at(None).edges)
    assert all(math.isnan(strength) for _, _, strength in alone.edges(data="strength"))


def test_completing_an_averaged_graph_restores_the_dependence_that_split_the_vote():
    data = load_breast_cancer(as_frame=True).data
    search = NonparanormalHillClimb.paper(n_bootstraps=100, seed=0).fit(data)
    graphs = search.causal_graph_, search.complete(data[data.columns[::-1]])
    before, after = (CopulaBayesianNetwork(graph).fit(data).rank_correlations() for graph in graphs)
    assert (after - data.corr("spearman")).abs().max(axis=None) < 0.15
    assert (before - data.corr("spearman")).abs().max(axis=None) > 0.4
    assert set(graphs[0].edges) < set(graphs[1].edges)


def test_completing_decides_no_direction():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)).cumsum(axis=1))
    [(_, _, arc)] = NonparanormalHillClimb.paper(seed=0).fit(data).complete(data).edges(data=True)
    assert arc == {"weight": None, "strength": 1, "undecided": True}


def test_a_pipelines_target_is_ignored():
    search = NonparanormalHillClimb(n_bootstraps=50, seed=0)
    alone = search.fit(DATA, y=None).arc_strength_
    pd.testing.assert_frame_equal(make_pipeline(search).fit(DATA, np.arange(600) % 3)[-1].arc_strength_, alone)


def test_score_is_the_mean_log_likelihood_of_new_rows_which_may_lack_values():
    normal = stats.multivariate_normal(cov=[[1, 0.8], [0.8, 1]], seed=0)
    search, rows = NonparanormalHillClimb(n_bootstraps=0).fit(normal.rvs(5_000)), normal.rvs(300)
    assert search.score(rows) == pytest.approx(normal.logpdf(rows).mean(), abs=0.03)
    rows[:, 1] = np.nan
    assert search.score(rows) == pytest.approx(stats.norm.logpdf(rows[:, 0]).mean(), abs=0.03)


def test_a_grid_search_prefers_the_graph_that_predicts_best():
    data = DATA.mask(np.random.default_rng(0).random(DATA.shape) < 0.05)
    data["kind"] = ["rare", *["this", "that"] * 299, "this"]  # one fold has a label that the others lack
    grid = GridSearchCV(NonparanormalHillClimb(n_bootstraps=0, seed=0), {"max_indegree": [0, 1, 8]}, cv=3).fit(data)
    assert grid.cv_results_["rank_test_score"].tolist() == [3, 2, 1]


def test_score_gives_pgmpys_metrics_on_request():
    search = NonparanormalHillClimb(n_bootstraps=0, max_indegree=0).fit(DATA)
    assert search.score(true_graph=DAG(TRUTH)) == len(TRUTH.edges)
    incomplete = DATA.mask(np.eye(*DATA.shape, dtype=bool))
    assert search.score(incomplete, metric="structure_score") == search.score(DATA[8:], metric="structure_score")
    with pytest.raises(ValueError, match="no metric named 'best'"):
        search.score(DATA, metric="best")


def test_a_pickle_of_an_earlier_release_is_refused_at_loading():
    search = NonparanormalHillClimb(n_bootstraps=0).fit(DATA)
    assert list(pickle.loads(pickle.dumps(search)).graph_at(None).edges) == list(search.causal_graph_.edges)
    del search.blocks
    with pytest.raises(pickle.UnpicklingError, match="earlier release"):
        pickle.loads(pickle.dumps(search))


def test_options_can_be_checked_without_data():
    search = NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(required_edges=itertools.pairwise("abc")))
    search.check_options("abc")
    with pytest.raises(ValueError, match="'c'"):
        search.check_options("ab")
