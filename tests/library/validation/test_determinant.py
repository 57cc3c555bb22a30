import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn import copula_test, pair_tests
from tests.support.copula_samples import chain, tied, with_missing


def normal_rank_correlations(values):
    scores = stats.norm.ppf(stats.rankdata(values, axis=0) / (len(values) + 1))
    return 6 / np.pi * np.arcsin(np.corrcoef(scores.T) / 2)


def mirrored_tails(data):
    """A noisy copy in the middle and the opposite in the tails, which no Gaussian copula gives."""
    return data.where(data.abs() < 2, -data) + np.random.default_rng(1).normal(0, 0.2, data.shape)


def test_the_2019_20_season_is_rejected(nba_players):
    result = copula_test(nba_players)
    assert (result.der, result.dnr) == pytest.approx((0.001598, 0.003009), abs=5e-7)
    assert (result.dnr_low, result.dnr_high) == pytest.approx((0.0019, 0.0034), abs=1e-4)
    assert result.rejected is True


def test_the_determinants_follow_their_definitions():
    data = np.exp(chain(200, 5)).round(1)
    result = copula_test(data)
    assert result.der == pytest.approx(np.linalg.det(data.corr("spearman")))
    assert result.dnr == pytest.approx(np.linalg.det(normal_rank_correlations(data)))
    assert result.empirical.loc["x1", "x3"] == pytest.approx(stats.spearmanr(data["x1"], data["x3"]).statistic)


def test_the_band_is_that_of_whole_normal_samples():
    data, rng = chain(100, 4), np.random.default_rng(1)
    result = copula_test(data, n_simulations=4000)
    samples = rng.multivariate_normal(np.zeros(4), 2 * np.sin(np.pi / 6 * result.normal), size=(4000, 100))
    determinants = [np.linalg.det(6 / np.pi * np.arcsin(np.corrcoef(sample.T) / 2)) for sample in samples]
    assert stats.ks_2samp(result.simulated, determinants).pvalue > 0.01
    assert [result.dnr_low, result.dnr_high] == pytest.approx(np.quantile(determinants, [0.05, 0.95]), rel=0.03)


@pytest.mark.parametrize(
    "draw",
    [
        pytest.param(lambda seed: chain(445, 6, seed=seed), id="continuous"),
        pytest.param(lambda seed: chain(445, 14, 0.0, seed), id="independent"),
        pytest.param(lambda seed: chain(300, 25, 0.5, seed), id="wide"),
        pytest.param(lambda seed: chain(2000, 5, seed=seed).clip(lower=0), id="half zeros"),
        pytest.param(lambda seed: chain(2000, 5, seed=seed) > 0.5, id="booleans"),
        pytest.param(lambda seed: with_missing(chain(445, 6, seed=seed), seed=seed), id="missing"),
    ],
)
def test_true_gaussian_copulas_are_seldom_rejected(draw):
    rejections = sum(copula_test(draw(seed), n_simulations=200, seed=seed).rejected for seed in range(40))
    assert rejections <= stats.binom.ppf(0.99, 40, 0.1)


def test_a_pair_that_is_not_gaussian_is_rejected_and_named_first():
    data = chain(2000, 4, 0.3)
    data["odd"] = mirrored_tails(data["x0"])
    result = copula_test(data)
    assert result.rejected
    assert result.der < result.dnr_low
    worst = result.pairs.iloc[0]
    assert (worst["first"], worst["second"], len(result.pairs)) == ("x0", "odd", 10)
    assert worst["gap"] == pytest.approx(worst["empirical"] - worst["normal"])
    assert worst["gap"] > 0.1


def test_the_result_depends_on_the_ranks_and_the_seed_alone():
    data = chain(200, 4)
    result = copula_test(data, seed=3)
    assert repr(copula_test(np.exp(data) * 1e12, seed=3)) == repr(result)
    assert copula_test(data, seed=4).dnr_low != result.dnr_low


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("data", [chain(200, 4)[:6], with_missing(chain(900, 3)).assign(flood=np.arange(900) == 7)])
def test_scant_information_does_not_reject(data):
    result = copula_test(data)
    assert result.dnr_low < result.der < result.dnr_high


def test_a_determinant_too_small_for_a_float_still_gets_a_verdict():
    sources = chain(2000, 60, 0.0, seed=2)
    data = np.hstack([chain(2000, 200, 0.995), sources, mirrored_tails(sources)])
    result = copula_test(data, n_simulations=20)
    assert result.der == result.dnr_low == 0
    assert result.rejected


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (chain(50, 1), {}, "at least 2 variables"),
        (chain(8, 8, 0.1), {}, "more rows than variables"),
        (chain(50, 2), {"level": 90}, "level must lie between 0 and 1"),
        (chain(50, 2), {"n_simulations": 10**9}, "n_simulations must be"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        copula_test(data, **options)


def test_with_ties_the_normal_matrix_is_what_the_copula_shows_through_them():
    data = tied(chain(20_000, 4))
    expected = tied(chain(200_000, 4, seed=1)).corr("spearman")
    result = copula_test(data)
    np.testing.assert_allclose(result.normal, expected, atol=0.015)
    np.testing.assert_allclose(result.empirical, data.corr("spearman"), atol=1e-12)
    assert result.pairs["gap"].abs().max() < 0.01 < copula_test(data, ties="midrank").pairs["gap"].abs().max()


@pytest.mark.parametrize("ties", ["auto", "midrank"])
def test_a_long_table_is_judged_by_shorter_simulations(ties):
    samples = [tied(chain(50_000, 4, seed=seed)) for seed in range(10)]
    assert sum(copula_test(data, ties=ties).rejected for data in samples) <= stats.binom.ppf(0.99, 10, 0.1)
    odd = samples[0].assign(odd=mirrored_tails(np.log(samples[0]["x3"])))
    assert copula_test(odd, ties=ties).rejected


def test_an_unordered_category_is_left_out_by_name():
    data = chain(300, 3)
    with_region = data.assign(region=list("abc") * 100)
    result = copula_test(with_region)
    assert (result.left_out, result.der) == (["region"], copula_test(data).der)
    assert pair_tests(with_region, 20)["hint"].tolist()[-3:] == ["not tested: region has no order"] * 3
