import pickle

import numpy as np
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import GES, HillClimbSearch
from pgmpy.structure_score import AICGauss, BICGauss

from pgmpy_npbn import NonparanormalScore
from tests.support.copula_samples import chain, path, skeleton, tied, winsorized_scores, with_missing


@pytest.mark.parametrize(("method", "gaussian"), [("bic-g", BICGauss), ("aic-g", AICGauss)])
@pytest.mark.parametrize("parents", [(), ("x1",), ("x3", "x0", "x1")])
def test_it_is_pgmpys_gaussian_score_of_the_winsorized_scores(method, gaussian, parents):
    data = np.exp(chain(200, 4)).round(1)
    expected = gaussian(winsorized_scores(data)).local_score("x2", parents)
    assert NonparanormalScore(data, method).local_score("x2", parents) == pytest.approx(expected)


@pytest.mark.parametrize("search", [GES, HillClimbSearch])
@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_pgmpys_searches_recover_a_skewed_chain(search, share_missing):
    data = with_missing(np.exp(2 * chain(1500, 4)), share_missing).add_suffix(" 3P%")
    graph = search(scoring_method=NonparanormalScore(data)).fit(data.fillna(0)).causal_graph_
    assert skeleton(graph) == path(data.columns)


def test_equivalent_graphs_score_alike_with_missing_values():
    score = NonparanormalScore(with_missing(chain(200, 3)))
    forwards, backwards = DAG([("x0", "x1"), ("x1", "x2")]), DAG([("x2", "x1"), ("x1", "x0")])
    assert score.score(forwards) == pytest.approx(score.score(backwards))


def test_parents_that_would_fit_by_chance_are_ruled_out():
    score = NonparanormalScore(chain(9, 9, 0.0))
    assert np.isfinite(score.local_score("x0", tuple(score.variables[1:7])))
    assert score.local_score("x0", tuple(score.variables[1:8])) == -np.inf


def test_it_survives_pickling():
    score = NonparanormalScore(chain(50, 2), "aic-g")
    assert pickle.loads(pickle.dumps(score)).local_score("x0", ("x1",)) == score.local_score("x0", ("x1",))


@pytest.mark.parametrize("search", [GES, HillClimbSearch])
def test_pgmpys_searches_ignore_what_fills_the_missing_values(search):
    data = with_missing(chain(300, 4), 0.3)
    estimator = search(scoring_method=NonparanormalScore(data))
    filled, blank = (set(estimator.fit(frame).causal_graph_.edges) for frame in [data.fillna(0), data.isna() * 1.0])
    assert filled == blank != set()


def test_refusals():
    with pytest.raises(ValueError, match="Did you mean 'x1'"):
        NonparanormalScore(chain(50, 2)).local_score("x0", ("X1",))
    with pytest.raises(ValueError, match="'aic-g' or 'bic-g'"):
        NonparanormalScore(chain(50, 2), "k2")


@pytest.mark.parametrize("search", [GES, HillClimbSearch])
def test_ties_and_categories_add_no_arcs_to_a_chain(search):
    hidden = chain(3000, 6)
    others = np.random.default_rng(1).choice(["b", "c"], 3000)
    data = tied(hidden).assign(x0=np.where(hidden["x0"] > 0.4, "a", others))
    auto, midrank = (
        skeleton(search(scoring_method=NonparanormalScore(data, ties=ties)).fit(data.isna()).causal_graph_)
        for ties in ["auto", "midrank"]
    )
    assert auto == path(data.columns) < midrank
