import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from pgmpy_npbn.dependence.mixture.families import Families
from pgmpy_npbn.dependence.samples import sample_rows
from pgmpy_npbn.gaussians.correlations import pad_parents


@pytest.mark.parametrize("seed", range(3))
def test_a_component_is_the_weighted_regressions_of_its_nodes(seed):
    rng = np.random.default_rng(seed)
    parents = [[3, 1], [], [0, 4, 1], [1], []]
    scores, weights = rng.normal(size=(60, 5)) @ rng.normal(size=(5, 5)) + 1, rng.dirichlet(np.ones(60), 2)
    families = Families(pad_parents(parents))
    products = families.products(scores)
    loadings = families.regress(weights @ products.T)
    log_densities = families.log_density_coefficients(loadings) @ products - 5 * np.log(2 * np.pi) / 2

    for own, found, mean, covariance in zip(
        weights, log_densities, *families.means_and_covariances(loadings), strict=True
    ):
        fits = [
            sm.WLS(scores[:, node], np.c_[np.ones(60), scores[:, of]], own).fit() for node, of in enumerate(parents)
        ]
        expected = sum(stats.norm.logpdf(fit.resid, scale=np.sqrt(own @ fit.resid**2)) for fit in fits)
        assert found == pytest.approx(expected)
        assert stats.multivariate_normal.logpdf(scores, mean, covariance) == pytest.approx(expected)


def test_a_sample_of_rows_keeps_the_heavy_ones_and_their_share():
    weights = np.r_[np.zeros(100), np.full(10, 1000.0), np.ones(10_000)]
    rows, kept = sample_rows(weights, 500, np.random.default_rng(0))
    assert len(rows) == 500
    assert set(rows[rows < 110]) == set(range(100, 110))
    assert kept[rows < 110].sum() / kept.sum() == pytest.approx(0.5, abs=0.03)
