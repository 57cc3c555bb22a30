import numpy as np
import pytest
from scipy import optimize, stats

from pgmpy_npbn.latent.matrices import standardized
from pgmpy_npbn.latent.missing import fit_gaussian
from pgmpy_npbn.tables.ranks import normal_scores
from tests.library.test_scores import CORRELATIONS, gaussian


def score_correlations(scores):
    return standardized(fit_gaussian(scores).covariance)


def test_correlations_of_complete_scores_are_pearsons():
    scores = normal_scores(gaussian(100).round())
    np.testing.assert_allclose(score_correlations(scores), np.corrcoef(scores.T), atol=1e-14)


def test_correlations_with_missing_values_maximise_the_likelihood_times_the_prior():
    scores = gaussian(80)
    scores[np.random.default_rng(1).random(scores.shape) < 0.3] = np.nan
    seen = ~np.isnan(scores)

    def covariance(parameters):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = parameters[3:]
        return root @ root.T

    def loss(parameters):
        missing_per_row = (~seen[seen.any(axis=1)]).sum(axis=1).mean()
        log_prior = -missing_per_row / 2 * np.log(np.diag(np.linalg.inv(covariance(parameters)))).sum()
        return -log_prior - sum(
            np.sum(stats.multivariate_normal.logpdf(rows, parameters[:3][has], covariance(parameters)[has][:, has]))
            for has in np.unique(seen[seen.any(axis=1)], axis=0)
            for rows in [scores[(seen == has).all(axis=1)][:, has]]
        )

    best = covariance(optimize.minimize(loss, [0, 0, 0, 1, 0, 1, 0, 0, 1]).x)
    expected = best / np.sqrt(np.outer(np.diag(best), np.diag(best)))
    np.testing.assert_allclose(score_correlations(scores), expected, atol=1e-4)


@pytest.mark.parametrize(("shape", "share"), [((60, 10), 0.3), ((200, 14), 0.5)])
def test_few_complete_rows_invent_no_perfect_fit(shape, share):
    rng = np.random.default_rng(0)
    scores = np.where(rng.random(shape) < share, np.nan, rng.normal(size=shape))
    assert np.linalg.eigvalsh(score_correlations(scores)).min() > 0.1


def test_the_prior_leaves_a_strong_correlation_alone():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(1_000, 1)) + 0.01 * rng.normal(size=(1_000, 2))
    scores[rng.random(scores.shape) < 0.3] = np.nan
    assert 1 - score_correlations(scores)[0, 1] == pytest.approx(0.01**2, rel=0.2)


def test_values_missing_at_random_leave_the_estimate_within_sampling_error():
    values = gaussian(5_000)
    values[np.random.default_rng(1).random(5_000) < 0.6 * stats.norm.cdf(2 * values[:, 0]), 1] = np.nan
    np.testing.assert_allclose(score_correlations(normal_scores(np.exp(values))), CORRELATIONS, atol=0.035)
