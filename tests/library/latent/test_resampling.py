import numpy as np
import pytest

from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.latent import ScoreTable
from pgmpy_npbn.latent.linearization import linearize
from pgmpy_npbn.latent.resampling import Resampler, draw_counts
from pgmpy_npbn.tables import read_groups, read_table
from tests.support.copula_samples import chain, with_missing


def table_of(scores, weights=None):
    return ScoreTable(Bounds.of_scores(np.asarray(scores)), np.arange(scores.shape[1]), weights)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", [(7, 1), (300, 5), (5_000, 12), (200, 60)])
def test_covariances_equal_those_of_the_repeated_rows(shape, weighted):
    rng = np.random.default_rng(0)
    scores = rng.normal(0.2, 1, size=shape)
    weights = rng.exponential(size=len(scores)) if weighted else None
    counts = draw_counts(rng, 3, len(scores), read_groups(np.arange(len(scores)) // 3, len(scores)))
    for covariance, row in zip(Resampler(table_of(scores, weights)).covariances(counts), counts, strict=True):
        expected = np.cov(scores.T, fweights=row, aweights=weights, bias=True)
        np.testing.assert_allclose(covariance, expected, atol=1e-12)


def hidden_where_low(frame):
    return frame.assign(x1=frame["x1"].where(frame["x0"] > 0))


def hidden_together(frame):
    return frame.mask((frame.index % 5 > 0)[:, None] & (np.arange(frame.shape[1]) < 2))


def never_together(frame):
    return frame.assign(x0=frame["x0"][::2], x3=frame["x3"][1::2])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("correlation", [0.5, 0.99])
@pytest.mark.parametrize("hide", [with_missing, hidden_where_low, hidden_together])
def test_with_missing_values_a_resample_is_as_if_fitted_on_its_own(hide, correlation, weighted):
    rng = np.random.default_rng(0)
    scores = hide(chain(2_000, 4, correlation)).to_numpy()
    weights = rng.uniform(0.2, 1.8, 2_000) if weighted else np.ones(2_000)
    counts = draw_counts(rng, 20, 2_000, None)
    found = Resampler(table_of(scores, weights)).covariances(counts)
    expected = np.array([table_of(scores.repeat(row, axis=0), weights.repeat(row)).covariance for row in counts])
    # Inverses, because they magnify an error among strongly correlated columns.
    for ours, refitted in [(found, expected), np.linalg.inv([found, expected])]:
        assert ((ours - refitted).std(axis=0) < 0.3 * refitted.std(axis=0)).all()


def every_other_column_hidden_together(frame):
    return frame.mask((frame.index % 2 > 0)[:, None] & (np.arange(frame.shape[1]) % 2 > 0))


@pytest.mark.parametrize("hide", [with_missing, every_other_column_hidden_together])
def test_a_wide_table_with_missing_values_moves_as_its_refits_do_in_one_step(hide):
    scores = hide(chain(800, 36)).to_numpy()
    table, counts = table_of(scores), draw_counts(np.random.default_rng(0), 3, 800, None)
    found = linearize(scores, None, table.moments)(counts).covariance - table.covariance
    expected = np.array([table_of(scores.repeat(row, axis=0)).covariance for row in counts]) - table.covariance
    assert (found - expected).std() < 0.3 * expected.std()
    assert found.std() == pytest.approx(expected.std(), rel=0.1)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(never_together(chain(200, 4)), id="a pair without rows"),
        pytest.param(with_missing(chain(40, 10), 0.4), id="few rows"),
        pytest.param(with_missing(chain(300, 70), 0.05), id="wide"),
        pytest.param(chain(30, 40) > 0.8, id="booleans, more than rows"),
        pytest.param(with_missing((chain(200, 6, 0.95) > 1.5).astype(float)), id="rare and missing"),
    ],
)
def test_scant_information_still_gives_covariance_matrices(data):
    counts = draw_counts(np.random.default_rng(0), 10, len(data), None)
    covariances = Resampler(ScoreTable.of(read_table(data))).covariances(counts)
    assert np.linalg.eigvalsh(covariances).min() > 0
    assert covariances[:, 0, 1].std() > 0.01


def test_with_ties_resamples_spread_as_new_samples_do():
    def table(seed):
        data = chain(1_000, 3, 0.6, seed)
        return ScoreTable.of(read_table(data.assign(x0=data["x0"] > 1, x1=data["x1"].round().clip(-1, 1))))

    pairs = np.triu_indices(3, 1)
    resampled = Resampler(table(0)).covariances(draw_counts(np.random.default_rng(0), 400, 1_000, None))
    new = np.array([table(seed).correlation for seed in range(200)])
    np.testing.assert_allclose(resampled.std(axis=0)[pairs], new.std(axis=0)[pairs], rtol=0.25)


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
