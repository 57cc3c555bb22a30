import numpy as np
import pytest
from pgmpy.base import DAG
from pgmpy.structure_score import get_scoring_method
from scipy import stats

from benchmarks.accuracy import forecasts
from benchmarks.accuracy.gaussian import GaussianScore
from benchmarks.accuracy.structure import compare
from tests.support.copula_samples import chain


@pytest.mark.parametrize("method", ["aic-g", "bic-g"])
def test_the_peers_score_is_pgmpys(method):
    data = np.exp(chain(200, 3))
    expected = get_scoring_method(method, data).local_score("x1", ("x2", "x0"))
    assert GaussianScore(data, method).local_score("x1", ("x2", "x0")) == pytest.approx(expected)


def test_equivalent_graphs_do_not_differ():
    truth = DAG([("a", "b"), ("b", "c")])
    assert compare(DAG([("c", "b"), ("b", "a")]), truth)["SHD"] == 0
    assert compare(DAG([("a", "b"), ("c", "b")]), truth)["SHD"] == 2
    assert compare(DAG([("a", "b")]), truth) == {"arcs": 1, "precision": 1, "recall": 0.5, "F1": 2 / 3, "SHD": 1}


def test_a_true_normal_forecast_scores_as_theory_says():
    actual = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    scores = forecasts.score_quantiles(np.tile(stats.norm.ppf(forecasts.LEVELS), (2000, 1)), actual)
    assert scores == pytest.approx({"crps": 1 / np.sqrt(np.pi), "coverage": 0.9}, rel=0.015)
