import numpy as np
import pandas as pd
import pytest
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy import integrate, stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.copula_samples import with_missing
from tests.support.networks import (
    AWKWARD_SAMPLES,
    RIVER_ARCS,
    RIVER_MARGINS,
    fitted_river,
    pearson_matrix,
    river,
    river_data,
    tied_to_a_driver,
)


@pytest.mark.parametrize("n_rows", [12, 6000])
def test_each_row_is_answered_as_a_query_on_what_it_has(n_rows):
    truth = CopulaBayesianNetwork.get_random(12, edge_prob=0.4, seed=0)
    model = truth.copy().fit(truth.simulate(300, seed=0))
    targets = list(model)[3:5]
    rows = with_missing(truth.simulate(n_rows, seed=1).drop(columns=targets), 0.2)
    rows.iloc[0], rows.iloc[:, 0] = np.nan, np.nan
    means, quantiles, imputed = model.predict(rows), model.predict_quantiles(rows, [0.9, 0.1]), model.impute(rows)
    assert quantiles.columns.tolist() == [(target, level) for target in targets for level in [0.9, 0.1]]
    for label, row in rows.head(40).iterrows():
        posterior = model.query(evidence=row.dropna())
        expected = posterior.summary()["mean"]
        np.testing.assert_allclose(means.loc[label], expected[targets], rtol=1e-5)
        np.testing.assert_allclose(imputed.loc[label], expected[rows.columns], rtol=1e-5)
        np.testing.assert_allclose(quantiles.loc[label], posterior.quantiles([0.9, 0.1]).loc[targets].stack())


@pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)
def test_a_long_frame_gets_the_answers_of_a_short_one(draw):
    rng = np.random.default_rng(0)
    data = tied_to_a_driver(draw(rng, 400), rng, 0.95)
    model = CopulaBayesianNetwork([("x", "y")]).fit(data)
    rows = pd.DataFrame({"x": np.append([1e9, -1e9, np.nan], rng.normal(0, 1.5, 40_000))})
    np.testing.assert_allclose(
        model.predict(rows)[:50], model.predict(rows[:50]), rtol=0, atol=1e-5 * np.ptp(data["y"])
    )


def test_with_normal_margins_it_predicts_and_scores_as_pgmpys_gaussian_network():
    model = CopulaBayesianNetwork.from_experts(dict.fromkeys(RIVER_MARGINS, stats.norm()), RIVER_ARCS)
    gaussian, rows = model.to_linear_gaussian(), model.simulate(50, seed=0).assign(label="extra")
    rows.index = rows.index[::-1] // 2
    given = rows.drop(columns=["rain", "flow"])
    pd.testing.assert_frame_equal(model.predict(given), gaussian.predict(given), atol=1e-6)
    assert model.log_likelihood(rows) == pytest.approx(gaussian.log_likelihood(rows))


def test_percentiles_of_new_rows_are_uniform_and_invert_the_quantiles():
    model, rows = river(), with_missing(river_data(3000, seed=5))
    percentiles = model.predict_percentiles(rows, "flow")
    assert percentiles.isna().equals(rows["flow"].isna())
    assert stats.kstest(percentiles.dropna(), "uniform").pvalue > 0.01
    others = rows.drop(columns="flow")
    at_quantile = others.assign(flow=model.predict_quantiles(others, [0.8])["flow", 0.8])
    np.testing.assert_allclose(model.predict_percentiles(at_quantile, "flow"), 0.8)


def test_a_tied_value_has_the_middle_percentile_of_its_tie():
    model = CopulaBayesianNetwork.from_experts({"x": stats.bernoulli(0.2)}, {})
    assert model.predict_percentiles(pd.DataFrame({"x": [0, 1]}), "x").tolist() == pytest.approx([0.4, 0.9])


def test_impute_changes_the_gaps_only_and_not_its_input():
    complete = river_data()
    rows = with_missing(complete).astype("Float64").assign(site="upstream", rain=complete["rain"].round().astype(int))
    before = rows.copy()
    imputed = fitted_river().impute(rows)
    pd.testing.assert_frame_equal(rows, before)
    pd.testing.assert_frame_equal(imputed[["site", "rain"]], rows[["site", "rain"]])
    assert imputed.notna().all(axis=None)
    assert imputed["flow"][rows["flow"].notna()].tolist() == rows["flow"].dropna().tolist()
    pd.testing.assert_frame_equal(fitted_river().impute(complete), complete)


def test_empty_frames_give_empty_answers_and_no_columns_give_the_prior():
    model = fitted_river()
    assert model.predict(river_data()[["rain"]][:0]).shape == (0, 3)
    assert model.log_likelihood(river_data()[:0]) == 0
    np.testing.assert_allclose(model.predict(pd.DataFrame(index=[0])).iloc[0], model.query().summary()["mean"])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (river_data(5), "No missing variables"),
        (pd.DataFrame({"RAIN": [1.0]}), "Did you mean 'rain'"),
        (pd.DataFrame({"rain": ["wet"]}), "'rain' is not numeric"),
        (pd.DataFrame({"rain": [np.inf]}), "'rain' has infinite"),
    ],
)
def test_a_bad_frame_names_its_cause(rows, message):
    with pytest.raises(ValueError, match=message):
        river().predict(rows)


def test_predict_probability_without_a_discrete_variable_points_to_what_works():
    with pytest.raises(ValueError, match="predict_quantiles"):
        river().predict_probability(river_data()[["rain"]])


def test_the_likelihood_of_rows_with_missing_is_that_of_their_observed_part():
    model, rows = river(), with_missing(river_data(300))
    pearson, expected = pearson_matrix(model), 0
    for _, row in rows.dropna(how="all").iterrows():
        seen = row.dropna()
        scores = stats.norm.ppf([RIVER_MARGINS[name].cdf(x) for name, x in seen.items()])
        expected += stats.multivariate_normal(cov=pearson.loc[seen.index, seen.index]).logpdf(scores)
        expected += sum(RIVER_MARGINS[name].logpdf(x) for name, x in seen.items()) - stats.norm.logpdf(scores).sum()
    assert model.log_likelihood(rows) == pytest.approx(expected)


def test_a_fitted_networks_density_integrates_to_its_margins():
    model = CopulaBayesianNetwork([("rain", "flow")]).fit(river_data(100))

    def density(rain, flow):
        return np.exp(model.log_likelihood(pd.DataFrame({"rain": [rain], "flow": [flow]})))

    grid = np.linspace(-40, 160, 201)
    assert integrate.simpson([density(x, np.nan) for x in grid], x=grid) == pytest.approx(1, abs=0.002)
    assert integrate.simpson([density(x, 120) for x in grid], x=grid) == pytest.approx(density(np.nan, 120), rel=0.002)


def test_on_new_skewed_rows_the_likelihood_is_near_the_truth_and_above_a_gaussian_networks():
    new = river_data(6000, seed=9)
    gaussian = LinearGaussianBayesianNetwork(list(RIVER_ARCS)).fit(river_data())
    truth, ours, theirs = (model.log_likelihood(new) / len(new) for model in (river(), fitted_river(), gaussian))
    assert truth > ours > truth - 0.25
    assert ours > theirs + 0.5
    assert fitted_river().log_likelihood(new[:3000]) + fitted_river().log_likelihood(new[3000:]) == pytest.approx(
        ours * len(new), rel=1e-5
    )


@pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)
def test_the_likelihood_is_finite_far_from_the_sample(draw):
    rng = np.random.default_rng(0)
    model = CopulaBayesianNetwork([("x", "y")]).fit(tied_to_a_driver(draw(rng, 200), rng))
    assert np.isfinite(model.log_likelihood(pd.DataFrame({"x": [0, 1e12, -40], "y": [-1e15, 0.5, 1e15]})))


def test_a_likelihood_names_the_columns_that_the_frame_lacks():
    with pytest.raises(ValueError, match=r"lacks the model's columns \['melt', 'flow'\]"):
        river().score_samples(river().simulate(3, seed=0).drop(columns=["melt", "flow"]))
