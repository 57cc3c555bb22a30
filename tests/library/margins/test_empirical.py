import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.margins import ParametricMargin, fit_margin, is_tied
from pgmpy_npbn.margins.ranks import interpolate
from pgmpy_npbn.margins.steps import MAX_KEPT_VALUES
from tests.support.networks import AWKWARD_SAMPLES, pearson_matrix, tied_to_a_driver

each_sample = pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)


def test_quantiles_pass_through_the_sorted_sample_and_are_level_across_ties():
    margin = fit_margin([5, np.nan, 1, 2, 2, 2, 9, 7], ties="midrank", bounds=(1, 9))
    assert margin.quantile(np.arange(9) / 8) == pytest.approx([1, 1, 2, 2, 2, 5, 7, 9, 9])
    assert margin.quantile([0.3, 0.45]).tolist() == [2, 2]
    assert margin.cdf([0.9, 1, 2, 7, 9, 10]) == pytest.approx([0, 1 / 8, 4 / 8, 6 / 8, 1, 1])
    assert stats.norm.cdf(margin.lowest_score([0, 1, 2, 9, 10])) == pytest.approx([0, 0, 2 / 8, 7 / 8, 1])


def test_percent_is_not_taken_for_a_probability():
    with pytest.raises(ValueError, match="between 0 and 1"):
        fit_margin([1, 2, 3]).quantile(95)


@each_sample
def test_evidence_maps_through_mid_ranks_and_keeps_rising_beyond_the_sample(draw):
    sample = draw(np.random.default_rng(0), 300)
    margin = fit_margin(sample, ties="midrank")
    assert margin.score(sample) == pytest.approx(stats.norm.ppf(stats.rankdata(sample) / 301))
    steps = np.ptp(sample) * np.array([0, 0.01, 1, 100, 1e200])
    scores = margin.score(np.concatenate([sample.min() - steps[::-1], sample.max() + steps]))
    assert np.isfinite(scores).all()
    assert (np.diff(scores) > 0).all()


@each_sample
def test_a_long_column_keeps_its_quantiles_in_bounded_space(draw):
    sample = np.sort(draw(np.random.default_rng(0), 100_000))
    margin = fit_margin(sample, ties="midrank")
    assert len(margin.steps.values) <= MAX_KEPT_VALUES
    assert margin.range == (sample[0], sample[-1])
    at_most = np.searchsorted(sample, sample, side="right")
    assert np.abs(margin.cdf(sample) - at_most / 100_001).max() < 1e-3


@each_sample
@pytest.mark.parametrize("correlation", [0.3, 0.9, 0.999])
def test_means_and_sds_agree_with_a_dense_sum(draw, correlation):
    rng = np.random.default_rng(1)
    data = tied_to_a_driver(draw(rng, 300), rng, correlation)
    without_tails = {"y": (data["y"].min(), data["y"].max())}
    model = CopulaBayesianNetwork([("x", "y")]).fit(data, ties="midrank", bounds=without_tails)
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


@each_sample
@pytest.mark.parametrize("weighted", [False, True])
def test_values_scores_and_moments_describe_one_distribution(draw, weighted):
    rng = np.random.default_rng(2)
    sample = draw(rng, 200)
    weights = rng.lognormal(size=200) if weighted else None
    model = CopulaBayesianNetwork()
    model.add_node("x")
    margin = model.fit(pd.DataFrame({"x": sample}), sample_weight=weights).margins["x"]
    t = np.linspace(-9, 9, 400_001)
    values, density = margin.value(t), stats.norm.pdf(t) / stats.norm.pdf(t).sum()
    assert (np.diff(values) >= 0).all()
    rounding = 2 * np.abs(np.spacing(values))
    assert (margin.lowest_score(values - rounding) <= t + 1e-9).all()
    assert (margin.highest_score(values + rounding) >= t - 1e-9).all()
    summary = model.query().summary().loc["x"]
    mean = np.median(sample) + density @ (values - np.median(sample))
    assert summary["mean"] == pytest.approx(mean, rel=1e-15, abs=1e-4 * summary["sd"])
    assert summary["sd"] == pytest.approx(np.sqrt(density @ (values - mean) ** 2), rel=1e-4)


@pytest.mark.parametrize("n_values", [2, 3, 8, 15, 20, 40])
def test_a_column_is_tied_when_one_score_per_value_loses_2_percent(n_values):
    hidden = np.sort(np.random.default_rng(0).normal(size=60_000)).reshape(n_values, -1)
    lost = hidden.var(axis=1).mean()
    assert is_tied(np.arange(n_values, dtype=float).repeat(hidden.shape[1])) == (lost > 0.02)


def test_only_the_pile_of_a_zero_inflated_column_is_an_interval():
    margin = fit_margin(np.append(np.zeros(60), np.arange(1, 41) / 7))
    low, high = margin.score_bounds([0, 1, 1e-9, np.nan])
    edge, point = stats.norm.ppf([0.6, 67 / 101])
    assert (margin.levels, margin.limits) == (None, (0, np.inf))
    np.testing.assert_allclose(np.hstack([low, high]), [[-np.inf, edge], [point] * 2, [edge] * 2, [-np.inf, np.inf]])


def test_the_probabilities_and_the_density_of_a_zero_inflated_column_sum_to_one():
    rng = np.random.default_rng(0)
    margin = fit_margin(rng.gamma(5, size=2000) * (np.arange(2000) < 800))
    x = np.linspace(1e-6, 30, 3000)
    assert np.exp(margin.log_density(np.zeros(1))[0]) == pytest.approx(0.6)
    assert np.trapezoid(np.exp(margin.log_density(x)[0]), x) == pytest.approx(0.4, abs=0.002)


def test_a_count_that_the_sample_missed_is_evidence_between_its_neighbours():
    margin = fit_margin(np.repeat([0.0, 1, 3], 20))
    low, high = margin.score_bounds([1, 2, 3])
    assert margin.levels.tolist() == [0, 1, 3]
    assert low[0] < low[1] == high[1] < high[2]
    assert np.isfinite(margin.log_density(np.array([2.0, 50.0]))[0]).all()


def test_whole_weights_give_a_discrete_column_the_shares_of_repeated_rows():
    margin = fit_margin(np.tile([0.0, 1, 2], 10), weights=np.tile([1.0, 2, 5], 10))
    assert margin.cdf([0, 1, 2]) == pytest.approx([1 / 8, 3 / 8, 1])


def test_a_new_value_beats_the_record_of_99_once_in_a_hundred():
    margin = fit_margin(np.random.default_rng(0).normal(size=99))
    assert margin.cdf(margin.range) == pytest.approx([0.01, 0.99])
    assert margin.limits == (-np.inf, np.inf)


@pytest.mark.parametrize("distribution", [stats.norm(), stats.lognorm(0.5), stats.gamma(3)], ids=lambda d: d.dist.name)
def test_tails_reach_about_as_far_as_the_true_ones(distribution):
    far = [fit_margin(distribution.rvs(200, random_state=seed)).quantile([0.001, 0.999]) for seed in range(100)]
    below, above = np.median(distribution.cdf(far), axis=0)
    assert 0.0004 < below < 0.0025
    assert 0.0004 < 1 - above < 0.0025


@pytest.mark.parametrize(
    ("sample", "bounds", "limits"),
    [
        (np.linspace(1, 99, 50), (None, None), (0, np.inf)),
        (np.linspace(1, 99, 50), (-np.inf, 100), (-np.inf, 100)),
        (np.linspace(-5, 5, 50), (-6, 5), (-6, 5)),
        (np.minimum(np.linspace(-50, 52, 200), 50), (None, None), (-np.inf, 50)),
        (np.repeat([1.0, 2, 3], 9), (0, 10), (1, 3)),
    ],
)
def test_tails_stop_at_bounds_at_zero_at_a_pile_and_for_discrete_columns(sample, bounds, limits):
    margin = fit_margin(sample, bounds=bounds)
    low, high = margin.value([-30, 30])
    assert margin.limits == limits == tuple(margin.quantile([0, 1]))
    assert limits[0] <= low <= sample.min() <= sample.max() <= high <= limits[1]
    assert (low < sample.min(), high > sample.max()) == (limits[0] < sample.min(), limits[1] > sample.max())


def test_one_wild_value_does_not_set_the_slope_of_a_tail():
    margin = fit_margin(np.append(np.random.default_rng(0).normal(size=300), 1e6))
    assert 1e6 < margin.value(6.0) < 1e6 + 10
