import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import (
    ancestral_sample,
    assert_summary_matches,
    fitted_river,
    river,
    river_data,
    tied_to_a_driver,
)


def random_case(seed):
    rng = np.random.default_rng(seed)
    model = CopulaBayesianNetwork.get_random(6, edge_prob=0.6, seed=seed)
    return model, [str(name) for name in rng.permutation(list(model))], rng


def normal_pair(rank=0.8):
    return CopulaBayesianNetwork.from_experts({"x": stats.norm(), "y": stats.norm()}, {("x", "y"): rank})


@pytest.mark.parametrize("seed", range(6))
def test_exact_evidence_and_do_agree_with_brute_force(seed):
    model, (seen, forced, *rest), rng = random_case(seed)
    do = {forced: model.margins[forced].quantile(0.8)} if seed % 2 else {}
    rows = ancestral_sample(model, 300_000, rng, do)
    low, value, high = rows[seen].quantile([0.29, 0.3, 0.31])
    assert_summary_matches(model.query(rest, {seen: value}, do).summary(), rows[rows[seen].between(low, high)])


@pytest.mark.parametrize("seed", range(6))
def test_interval_evidence_agrees_with_rejection_sampling(seed):
    model, (first, second, third, forced, *rest), rng = random_case(seed)
    do = {forced: model.margins[forced].quantile(0.3)} if seed % 2 else {}
    kept = ancestral_sample(model, 300_000, rng, do)
    evidence = {}
    for name, levels in [(first, [0.6, 1]), (second, [0.2, 0.6]), (third, [0, 0.5])]:
        low, high = kept[name].quantile(levels)
        evidence[name] = (low if levels[0] else None, high if levels[1] < 1 else np.inf)
        kept = kept[kept[name].between(low, high)]
    posterior = model.query([first, second, third, *rest], evidence, do)
    assert_summary_matches(posterior.summary(), kept)
    for name in [second, rest[0]]:
        assert posterior.probability(name, *kept[name].quantile([0.2, 0.7])) == pytest.approx(0.5, abs=0.015)
    drawn = posterior.sample(20_000, seed=seed)
    assert_summary_matches(posterior.summary(), drawn)
    np.testing.assert_allclose(drawn.corr("spearman"), kept[drawn.columns].corr("spearman"), atol=0.04)


@pytest.mark.parametrize(("low", "high"), [(1, np.inf), (-0.5, 0.2), (6, 7), (-np.inf, -7), (2, 2 + 1e-7), (2, 2)])
def test_an_interval_gives_the_truncated_normals_mean_however_narrow_or_remote(low, high):
    expected = stats.truncnorm(low, high).mean() if high - low > 1e-3 else low
    means = normal_pair().query(evidence={"x": (low, high)}).summary()["mean"]
    assert means.tolist() == pytest.approx([expected, 2 * np.sin(0.8 * np.pi / 6) * expected], abs=2e-4)


def test_many_intervals_that_are_improbable_together_match_a_one_dimensional_integral():
    children, loading, low = range(16), 0.7, 2.0
    arcs = {("cause", child): 6 / np.pi * np.arcsin(loading / 2) for child in children}
    model = CopulaBayesianNetwork.from_experts(dict.fromkeys(["cause", *children], stats.norm()), arcs)
    cause = np.linspace(-8, 10, 4001)
    density = stats.norm.pdf(cause) * stats.norm.sf(low, loading * cause, np.sqrt(1 - loading**2)) ** len(children)
    mean = np.average(cause, weights=density)
    sd = np.sqrt(np.average((cause - mean) ** 2, weights=density))
    summary = model.query(["cause"], dict.fromkeys(children, (low, None))).summary()
    assert summary.loc["cause", ["mean", "sd"]].tolist() == pytest.approx([mean, sd], abs=0.005)


@pytest.mark.parametrize("others", [{}, {"age": (None, 9)}, {"age": (None, 9), "size": (-9, None)}])
def test_an_open_interval_keeps_a_heavy_tail(others):
    margins = {"loss": stats.pareto(2.5), "age": stats.norm(), "size": stats.norm()}
    model = CopulaBayesianNetwork.from_experts(margins, {("age", "loss"): 0.3, ("size", "loss"): 0.5})
    posterior = model.query(["loss"], {"loss": (10, None), **others})  # the others rule out next to nothing
    excess = stats.pareto(2.5, scale=10)
    assert posterior.summary().loc["loss", "mean"] == pytest.approx(excess.mean(), rel=1e-4)
    assert posterior.summary().loc["loss", "sd"] == pytest.approx(excess.std(), rel=0.01)
    assert posterior.probability("loss", low=excess.isf(1e-5)) == pytest.approx(1e-5, rel=0.1 if others else 0.02)


def test_an_interval_includes_the_ties_at_its_ends():
    rng = np.random.default_rng(0)
    model = CopulaBayesianNetwork([("x", "y")]).fit(tied_to_a_driver(rng.poisson(2, 500), rng))
    rows = model.simulate(200_000, seed=0)
    for low, high in [(0, 0), (1, 2), (2, 2), (3, 1000)]:
        inside = rows["y"].between(low, high)
        assert_summary_matches(model.query(["x"], {"y": (low, high)}).summary(), rows[inside])
        assert model.query().probability("y", low, high) == pytest.approx(inside.mean(), abs=0.005)


def test_do_moves_descendants_only_while_evidence_moves_ancestors_too():
    model = river()
    prior, forced = model.query().summary(), model.query(do={"flow": 250}).summary()
    seen = model.query(evidence={"flow": 250}).summary()
    np.testing.assert_allclose(forced.loc[["rain", "melt"]], prior.loc[["rain", "melt"]])
    np.testing.assert_allclose(forced.loc["damage"], seen.loc["damage"])
    assert forced.loc["flow"].tolist() == [250, 0, 250, 250, 250]
    assert seen.loc["rain", "mean"] > 1.5 * prior.loc["rain", "mean"]


@pytest.mark.parametrize(
    "form", [lambda x: x, lambda x: (x, None), lambda x: (x, 2 * x)], ids=["value", "open", "closed"]
)
def test_evidence_beyond_the_sample_is_monotone_and_flagged(form):
    model = fitted_river()
    top = model.margins["rain"].range[1]
    posteriors = [model.query(["flow"], {"rain": form(top * factor)}) for factor in [0.9, 1, 1.01, 1.5, 3, 1e200]]
    assert [posterior.extrapolated for posterior in posteriors] == [[], [], *[["rain"]] * 4]
    summaries = pd.concat([posterior.summary() for posterior in posteriors])
    assert np.isfinite(summaries).all(axis=None)
    assert summaries["mean"].iloc[2:].is_monotonic_increasing
    assert (
        summaries["mean"].iloc[0] < summaries["mean"].iloc[1] <= summaries["mean"].iloc[2] < summaries["mean"].iloc[3]
    )
    assert model.query(do={"rain": -5}).extrapolated == ["rain"]


def test_evidence_outside_a_scipy_margins_support_is_finite_and_flagged():
    for evidence in [-1, (None, -1), (-3, -2)]:
        posterior = river().query(evidence={"rain": evidence})
        assert posterior.extrapolated == ["rain"]
        assert np.isfinite(posterior.summary()).all(axis=None)


@pytest.mark.parametrize("form", [lambda x: x, lambda x: (x, None)], ids=["value", "open"])
def test_evidence_further_out_than_a_scipy_margin_is_followed_is_monotone_and_flagged(form):
    posteriors = [normal_pair().query(["y"], {"x": form(x)}) for x in [5, 7.9, 9, 12, 40]]
    assert [posterior.extrapolated for posterior in posteriors] == [[], [], ["x"], ["x"], ["x"]]
    assert pd.concat([posterior.summary() for posterior in posteriors])["mean"].is_monotonic_increasing


def test_remote_evidence_gives_a_count_finite_quantiles():
    model = CopulaBayesianNetwork.from_experts({"x": stats.norm(), "claims": stats.poisson(2)}, {("x", "claims"): 0.95})
    assert np.isfinite(model.query(evidence={"x": 8}).quantiles([0.5, 0.9999])).all(axis=None)


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_answers_scale_with_the_unit(unit):
    data = river_data()
    plain, scaled = fitted_river(), fitted_river().fit(data * unit)
    for low, high in [(20, 30), (500, 600)]:
        expected = plain.query(evidence={"rain": (low, high), "damage": 25}).summary()
        answer = scaled.query(evidence={"rain": (low * unit, high * unit), "damage": 25 * unit}).summary()
        np.testing.assert_allclose(answer / unit, expected, rtol=1e-8, atol=1e-9)
    assert scaled.log_likelihood(data * unit) + data.size * np.log(unit) == pytest.approx(plain.log_likelihood(data))


def test_quantiles_probabilities_and_histograms_are_those_of_the_conditional_normal():
    rho = 2 * np.sin(0.8 * np.pi / 6)
    expected, posterior = stats.norm(rho, np.sqrt(1 - rho**2)), normal_pair().query(evidence={"x": 1})
    assert posterior.quantiles([0.9, 0.2]).loc["y"].to_dict() == pytest.approx({q: expected.ppf(q) for q in [0.9, 0.2]})
    assert posterior.probability("y", low=1) == pytest.approx(expected.sf(1))
    assert posterior.histogram("y", [-1, 0, 2]) == pytest.approx(np.diff(expected.cdf([-1, 0, 2])))
    assert posterior.histogram("x", [0, 1, 2]).tolist() == [0, 1]
    assert posterior.histogram("x", [-1, 0, 1]).tolist() == [0, 1]


def test_variables_come_back_in_the_order_asked_and_one_name_needs_no_list():
    model = river()
    assert model.query(["flow", "rain", "flow"]).summary().index.tolist() == ["flow", "rain"]
    assert model.query("flow", pd.Series({"rain": 20})).sample(3).shape == (3, 1)


def test_a_posterior_outlives_edits_of_its_network():
    model = fitted_river()
    posterior, expected = model.query(), model.query().summary()
    model.fit(river_data() * 2)
    pd.testing.assert_frame_equal(posterior.summary(), expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variables": ["flw"]}, "Did you mean 'flow'"),
        ({"variables": []}, "at least one"),
        ({"evidence": {"Rain": 1}}, "Did you mean 'rain'"),
        ({"do": {"rian": 1}}, "Did you mean 'rain'"),
        ({"evidence": {"rain": np.nan}}, "'rain' must be one finite number"),
        ({"evidence": {"rain": np.inf}}, "'rain' must be one finite number"),
        ({"evidence": {"rain": "wet"}}, "'rain' is not valid. Cannot read 'wet'"),
        ({"evidence": {"rain": (np.nan, 3)}}, "'rain' must be one finite number"),
        ({"evidence": {"rain": (3, 2)}}, "'rain' is empty"),
        ({"evidence": {"rain": (1, 2, 3)}}, r"is \(low, high\)"),
        ({"do": {"rain": (1, 2)}}, "'rain' must be one finite number"),
        ({"evidence": {"rain": 1}, "do": {"rain": 1}}, "both evidence and do"),
    ],
)
def test_a_bad_query_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        river().query(**arguments)


def test_a_posterior_refuses_what_it_cannot_answer():
    posterior = river().query(["flow"])
    with pytest.raises(ValueError, match="queried variable 'rain'"):
        posterior.probability("rain", 1)
    with pytest.raises(ValueError, match="rising"):
        posterior.histogram("flow", [2, 1])
    with pytest.raises(ValueError, match="n_samples"):
        posterior.sample(10**12)


def test_influence_ranks_by_the_change_that_queries_show():
    model = fitted_river()
    ranking = model.influence("damage", {"melt": 3})
    assert ranking["variable"].tolist() == ["flow", "rain"]
    ends = model.query(["flow", "rain"], {"melt": 3}).quantiles([0.1, 0.9])
    for row in ranking.itertuples():
        assert [row.low, row.high] == pytest.approx(ends.loc[row.variable].tolist())
        low, high = (model.query(["damage"], {"melt": 3, row.variable: x}).summary().iloc[0, 0] for x in row[2:4])
        assert (row.mean_at_low, row.mean_at_high, row.change) == pytest.approx((low, high, high - low))


def test_a_response_curve_is_a_query_per_value():
    model = fitted_river()
    curve = model.response_curve("damage", "rain", [10, 40, 1e4], {"melt": 3})
    assert curve["extrapolated"].tolist() == [False, False, True]
    for _, row in curve.iterrows():
        expected = model.query(["damage"], {"melt": 3, "rain": row["value"]}).summary().iloc[0].drop("sd")
        assert row[expected.index].tolist() == pytest.approx(expected.tolist())
    assert model.response_curve("damage", "rain")["mean"].is_monotonic_increasing
    with pytest.raises(ValueError, match="'rain' is fixed by the evidence"):
        model.response_curve("damage", "rain", evidence={"rain": 3})
    with pytest.raises(ValueError, match="Choose two"):
        model.response_curve("rain", "rain")


def test_evidence_in_the_place_of_the_variables_is_refused():
    with pytest.raises(ValueError, match="Give values as evidence="):
        river().query({"rain": 40})


def test_an_unordered_category_leaves_the_quantiles_of_numbers_as_floats():
    data = pd.DataFrame({"size": np.arange(30.0), "color": ["red", "green", "blue"] * 10})
    summary = CopulaBayesianNetwork([("color", "size")]).fit(data).query().summary()
    assert summary["q50"].dtype == float
    assert summary.loc["size", "q50"] == pytest.approx(14.5, abs=0.5)


@pytest.mark.parametrize("dtype", ["bool", "boolean", "bool[pyarrow]"])
@pytest.mark.parametrize(("text", "value"), [("True", True), ("yes", True), ("no", False), ("1", True)])
def test_a_boolean_takes_its_value_as_text(dtype, text, value):
    data = river_data().assign(wet=lambda rows: (rows["rain"] > 20).astype(dtype))
    model = CopulaBayesianNetwork([("wet", "flow")]).fit(data)
    assert model.query(["flow"], {"wet": text}).summary().equals(model.query(["flow"], {"wet": value}).summary())


def test_a_response_curve_without_do_may_say_so():
    assert river().response_curve("rain", "flow", do=False).equals(river().response_curve("rain", "flow"))


def test_a_range_of_labels_that_no_row_has_is_extrapolated_as_text_too():
    grades = pd.cut(river_data()["rain"], [0, 20, 1e6, np.inf], labels=["dry", "wet", "deluge"])
    model = CopulaBayesianNetwork([("grade", "flow")]).fit(river_data().assign(grade=grades))
    text, label = (model.query(["flow"], {"grade": given}) for given in (">wet", "deluge"))
    assert text.extrapolated == ["grade"]
    assert text.summary()["mean"].item() > model.query(["flow"], {"grade": "wet"}).summary()["mean"].item()
    assert text.summary().equals(label.summary())
