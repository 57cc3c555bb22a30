import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.margins import EmpiricalMargin, ParametricMargin
from pgmpy_npbn.margins.steps import MAX_KEPT_VALUES
from pgmpy_npbn.margins.ranks import interpolate
from tests.support.networks import AWKWARD_SAMPLES, pearson_matrix, tied_to_a_driver

each_sample = pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)


def test_quantiles_pass_through_the_sorted_sample_and_are_level_across_ties():
    margin = EmpiricalMargin.from_sample([5, np.nan, 1, 2, 2, 2, 9, 7])
    assert margin.quantile(np.arange(9) / 8) == pytest.approx([1, 1, 2, 2, 2, 5, 7, 9, 9])
    assert margin.quantile([0.3, 0.45]).tolist() == [2, 2]
    assert margin.cdf([0.9, 1, 2, 7, 9, 10]) == pytest.approx([0, 1 / 8, 4 / 8, 6 / 8, 1, 1])
    assert stats.norm.cdf(margin.lowest_score([0, 1, 2, 9, 10])) == pytest.approx([0, 0, 2 / 8, 7 / 8, 1])


def test_percent_is_not_taken_for_a_probability():
    with pytest.raises(ValueError, match="between 0 and 1"):
        EmpiricalMargin.from_sample([1, 2, 3]).quantile(95)


@each_sample
def test_evidence_maps_through_mid_ranks_and_keeps_rising_beyond_the_sample(draw):
    sample = draw(np.random.default_rng(0), 300)
    margin = EmpiricalMargin.from_sample(sample)
    assert margin.score(sample) == pytest.approx(stats.norm.ppf(stats.rankdata(sample) / 301))
    steps = np.ptp(sample) * np.array([0, 0.01, 1, 100, 1e200])
    scores = margin.score(np.concatenate([sample.min() - steps[::-1], sample.max() + steps]))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


@each_sample
def test_a_long_column_keeps_its_quantiles_in_bounded_space(draw):
    sample = np.sort(draw(np.random.default_rng(0), 100_000))
    margin = EmpiricalMargin.from_sample(sample)
    assert len(margin.ranked.values) <= MAX_KEPT_VALUES
    assert margin.range == (sample[0], sample[-1])
    at_most = np.searchsorted(sample, sample, side="right")
    assert np.abs(margin.cdf(sample) - at_most / 100_001).max() < 1e-3


@each_sample
@pytest.mark.parametrize("correlation", [0.3, 0.9, 0.999])
def test_means_and_sds_agree_with_a_dense_sum(draw, correlation):
    rng = np.random.default_rng(1)
    data = tied_to_a_driver(draw(rng, 300), rng, correlation)
    model = CopulaBayesianNetwork([("x", "y")]).fit(data)
    rho = pearson_matrix(model).loc["x", "y"]
    t = np.linspace(-9, 9, 400_001)
    weights = stats.norm.pdf(t) / stats.norm.pdf(t).sum()
    knots = stats.norm.ppf(np.arange(1, 301) / 301)
    for rank in [0, 150, 240, 299]:
        values = np.interp(rho * knots[rank] + np.sqrt(1 - rho**2) * t, knots, np.sort(data["y"]))
        mean = np.median(values) + weights @ (values - np.median(values))
        sd = np.sqrt(weights @ (values - mean) ** 2)
        answer = model.query(["y"], {"x": np.sort(data["x"])[rank]}).summary().loc["y"]
        assert answer["mean"] == pytest.approx(mean, rel=1e-15, abs=1e-5 * sd + 1e-12)
        assert answer["sd"] == pytest.approx(sd, rel=1e-4, abs=1e-9)


def test_a_binary_column_of_many_rows_has_the_bernoulli_moments():
    rng = np.random.default_rng(0)
    data = tied_to_a_driver(np.arange(500_000) < 100_000, rng)
    summary = CopulaBayesianNetwork([("x", "y")]).fit(data).query(["y"]).summary()
    assert summary.loc["y", ["mean", "sd"]].tolist() == pytest.approx([0.2, 0.4], abs=1e-5)


def test_a_remote_outlier_does_not_swamp_answers_far_from_it():
    rng = np.random.default_rng(0)
    ordinary = tied_to_a_driver(rng.normal(size=300), rng, 0.99)
    wild = ordinary.assign(y=ordinary["y"].mask(ordinary["y"] == ordinary["y"].max(), 1e15))
    answers = [CopulaBayesianNetwork([("x", "y")]).fit(data).query(["y"], {"x": -1}) for data in (ordinary, wild)]
    np.testing.assert_allclose(answers[0].summary(), answers[1].summary(), rtol=1e-8)


@pytest.mark.parametrize(
    "distribution",
    [stats.lognorm(1.5), stats.t(5), stats.uniform(2, 3), stats.beta(0.3, 0.3), stats.poisson(3), stats.bernoulli(0.1)],
    ids=lambda distribution: distribution.dist.name,
)
def test_scipy_margins_give_scipys_figures(distribution):
    model = CopulaBayesianNetwork.from_experts({"x": distribution}, {})
    expected = [distribution.mean(), distribution.std(), *distribution.ppf([0.05, 0.5, 0.95])]
    assert model.query().summary().loc["x"].tolist() == pytest.approx(expected, rel=1e-4, abs=1e-9)
    points = [-1, 0, 0.5, 1, 2.5, 3]
    assert ParametricMargin(distribution).cdf(points) == pytest.approx(distribution.cdf(points))


def test_a_long_input_is_interpolated_as_numpy_does_it():
    rng = np.random.default_rng(0)
    known, answers = np.sort(rng.normal(size=(2, 300)))
    x = rng.choice([np.nan, np.inf, -np.inf, *rng.normal(0, 2, 50)], (50_000, 3))
    np.testing.assert_array_equal(interpolate(x, known, answers), np.interp(x, known, answers))
