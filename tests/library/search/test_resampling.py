import numpy as np
import pytest

from pgmpy_npbn.scores import score_correlations
from pgmpy_npbn.search.resampling import Sample, draw_counts, read_groups


@pytest.mark.parametrize("shape", [(7, 1), (300, 5), (5_000, 12), (200, 60)])
def test_covariances_equal_those_of_the_repeated_rows(shape):
    rng = np.random.default_rng(0)
    scores = rng.normal(0.2, 1, size=shape)
    counts = draw_counts(rng, 3, len(scores), read_groups(np.arange(len(scores)) // 3, len(scores)))
    for covariance, row in zip(Sample(scores).covariances(counts), counts, strict=True):
        np.testing.assert_allclose(covariance, np.cov(scores.repeat(row, axis=0).T, bias=True), atol=1e-12)


def test_with_gaps_each_resample_gets_an_estimate_of_its_own():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(1_000, 4)) + rng.normal(size=(1_000, 1))
    scores[rng.random(scores.shape) < 0.3] = np.nan
    counts = draw_counts(rng, 3, 1_000, None)
    for covariance, row in zip(Sample(scores).covariances(counts), counts, strict=True):
        scale = np.sqrt(np.diag(covariance))
        expected = score_correlations(scores.repeat(row, axis=0))
        np.testing.assert_allclose(covariance / np.outer(scale, scale), expected, atol=0.003)
        assert np.abs(expected - score_correlations(scores)).max() > 0.02


def test_rows_are_drawn_alike_and_with_replacement():
    counts = draw_counts(np.random.default_rng(0), 4_000, 50, None)
    assert (counts.sum(axis=1) == 50).all()
    np.testing.assert_allclose(counts.mean(axis=0), 1, atol=0.06)
    assert (counts == 0).mean() == pytest.approx((49 / 50) ** 50, abs=0.005)


def test_groups_are_drawn_whole():
    counts = draw_counts(np.random.default_rng(0), 100, 5, read_groups(["b", "a", "b", "c", "a"], 5))
    np.testing.assert_array_equal(counts[:, [0, 1]], counts[:, [2, 4]])
    assert (counts[:, [0, 1, 3]].sum(axis=1) == 3).all()


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([1, 2], "each of the 3 rows"),
        ("TEAM", "each of the 3 rows"),
        ([1, None, 2], "position 1"),
        ([1] * 3, "one label"),
    ],
)
def test_unusable_groups_are_refused(groups, cause):
    with pytest.raises(ValueError, match=cause):
        read_groups(groups, 3)
