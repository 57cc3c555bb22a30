import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from pgmpy_npbn.data import read_table
from pgmpy_npbn.scores import mid_ranks, normal_scores, score_correlations, training_scores

CORRELATIONS = np.array([[1, 0.7, 0.3], [0.7, 1, -0.2], [0.3, -0.2, 1]])


def gaussian(n, seed=0):
    return np.random.default_rng(seed).multivariate_normal(np.zeros(3), CORRELATIONS, n)


@pytest.mark.parametrize("n", [1, 40, 70_000])
def test_ranks_share_ties_and_skip_gaps(n):
    values = gaussian(n)
    values[:, 0] = values[:, 0].round()
    values[values[:, 2] > 0.5, :2] = np.nan
    np.testing.assert_array_equal(mid_ranks(values), pd.DataFrame(values).rank())


def test_scores_are_clipped_only_when_asked():
    values = np.arange(445.0)[:, None]
    assert normal_scores(values)[0, 0] == pytest.approx(stats.norm.ppf(1 / 446))
    assert stats.norm.cdf(normal_scores(values, winsorize=True)[[0, 222, -1], 0]) == pytest.approx(
        [0.012436, 0.5, 0.987564], abs=1e-6
    )


def test_correlations_of_complete_scores_are_pearsons():
    scores = normal_scores(gaussian(100).round())
    np.testing.assert_allclose(score_correlations(scores), np.corrcoef(scores.T), atol=1e-14)


def test_correlations_with_gaps_maximise_the_likelihood_times_the_prior():
    scores = gaussian(80)
    scores[np.random.default_rng(1).random(scores.shape) < 0.3] = np.nan
    seen = ~np.isnan(scores)

    def covariance(parameters):
        root = np.zeros((3, 3))
        root[np.tril_indices(3)] = parameters[3:]
        return root @ root.T

    def loss(parameters):
        gaps_per_row = (~seen[seen.any(axis=1)]).sum(axis=1).mean()
        log_prior = -gaps_per_row / 2 * np.log(np.diag(np.linalg.inv(covariance(parameters)))).sum()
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


def test_gaps_that_depend_on_another_column_leave_the_estimate_within_sampling_error():
    values = gaussian(5_000)
    values[np.random.default_rng(1).random(5_000) < 0.6 * stats.norm.cdf(2 * values[:, 0]), 1] = np.nan
    np.testing.assert_allclose(score_correlations(normal_scores(np.exp(values))), CORRELATIONS, atol=0.035)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.head(4), "Too few rows"),
        (lambda data: data.assign(d=data["a"].head(4)), "column 'd' has 4 values"),
        (lambda data: data.assign(d=3), "'d' is constant"),
        (lambda data: data.assign(d=np.exp(data["b"])), "'b' and 'd' are monotone copies"),
        (lambda data: data.assign(d=-(data["c"].iloc[::3] ** 3)), "'c' and 'd' are monotone copies"),
        (lambda data: data.assign(d=data["a"] > 2, e=data["a"] <= 2), "'d' and 'e' are monotone copies"),
    ],
)
def test_columns_that_teach_nothing_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        training_scores(read_table(change(pd.DataFrame(gaussian(1_000), columns=["a", "b", "c"]))))


def test_a_coarser_or_nearly_equal_column_is_no_copy():
    values = np.arange(1_000.0)
    swapped = values[[1, 0, *range(2, 1_000)]]
    assert np.isfinite(training_scores(read_table(np.column_stack([values, values // 2, swapped])))).all()
