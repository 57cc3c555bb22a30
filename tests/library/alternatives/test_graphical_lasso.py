import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgmpy_npbn import NonparanormalGraphicalLasso
from tests.support.copula_samples import chain, path, skeleton, tied, winsorized_scores


@parametrize_with_checks([NonparanormalGraphicalLasso()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_precision_is_that_of_huge():
    """R, with huge 1.5 and the wine data as the matrix x. huge.npn would divide the ranks by n, not n + 1.

    n <- nrow(x); d <- 1 / (4 * n^0.25 * sqrt(pi * log(n)))
    z <- qnorm(pmin(pmax(apply(x, 2, rank) / (n + 1), d), 1 - d))
    P <- huge(z, lambda = 0.3, method = "glasso")$icov[[1]]
    diag(P); P[7, ]; sum(P[upper.tri(P)] != 0)
    """
    diagonal = [0.8492, 0.7933, 0.7758, 0.7864, 0.783, 0.9789, 1.0556, 0.7927, 0.87, 0.8257, 0.833, 0.873, 0.8442]
    flavanoids = [0, 0, 0, 0.0537, 0, -0.3319, 1.0556, 0.1055, -0.2052, 0, -0.0929, -0.1554, -0.0428]
    lasso = NonparanormalGraphicalLasso(alpha=0.3).fit(load_wine(as_frame=True).data)
    np.testing.assert_allclose(np.diag(lasso.precision_), diagonal, atol=2e-4)
    np.testing.assert_allclose(lasso.precision_["flavanoids"], flavanoids, atol=2e-4)
    assert len(lasso.graph_.edges) == 29
    edge = lasso.graph_.edges["flavanoids", "total_phenols"]
    assert edge["partial_correlation"] == pytest.approx(0.3319 / np.sqrt(1.0556 * 0.9789), abs=2e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("n_rows", "n_columns", "alpha"), [(300, 12, 0.01), (30, 60, 0.01), (30, 60, 0.2), (30, 60, 0.55)]
)
def test_the_solution_meets_the_optimality_conditions(n_rows, n_columns, alpha):
    data = chain(n_rows, n_columns)
    lasso = NonparanormalGraphicalLasso(alpha).fit(data)
    precision = lasso.precision_.to_numpy()
    slope = np.linalg.inv(precision) - winsorized_scores(data).corr().to_numpy()
    np.testing.assert_allclose(slope[precision != 0], alpha * np.sign(precision[precision != 0]), atol=1e-3)
    assert np.abs(slope).max() < alpha + 1e-3
    np.testing.assert_allclose(lasso.covariance_ @ precision, np.eye(n_columns), atol=5e-3)


def test_a_penalty_too_small_for_the_solver_is_named():
    with pytest.raises(ValueError, match="alpha=1e-05 is too small"):
        NonparanormalGraphicalLasso(1e-5).fit(chain(30, 60, 0.9))


def test_a_solver_that_is_stopped_early_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge after 1 iteration"):
        NonparanormalGraphicalLasso(0.1, max_iter=1).fit(chain(300, 12))


def test_the_default_penalty_keeps_dependence_and_drops_chance():
    data = chain(1000, 6, 0.3).join(chain(1000, 30, 0.0, seed=1).add_prefix("noise "))
    assert skeleton(NonparanormalGraphicalLasso().fit(np.exp(data)).graph_) == path(data.columns[:6])


@pytest.mark.parametrize("alpha", [0, -1, np.nan, "auto"])
def test_a_bad_penalty_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha must be a number above 0"):
        NonparanormalGraphicalLasso(alpha).fit(chain(50, 2))


def test_ties_are_seen_through_and_a_category_is_one_node():
    hidden = chain(20_000, 4, 0.5)
    data = tied(hidden).assign(kind=np.where(hidden["x3"] > 0.4, "a", np.resize(["b", "c"], len(hidden))))
    found = NonparanormalGraphicalLasso(0.005).fit(data.drop(columns="kind"))
    np.testing.assert_allclose(found.precision_, np.linalg.inv(hidden.corr()), atol=0.08)
    lasso = NonparanormalGraphicalLasso().fit(data)
    assert list(lasso.graph_) == list(data)
    assert lasso.graph_.edges["x3", "kind"]["partial_correlation"] > 0.5
    assert lasso.precision_.columns.tolist()[-2:] == ["kind_a", "kind_b"]


def test_rare_values_in_noise_get_no_edges():
    data = chain(1_000, 20, 0.0)
    data = data.assign(**{name: data[name] > 1.8 for name in data.columns[:8]})
    assert not NonparanormalGraphicalLasso().fit(data).graph_.edges
