import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import stats

from benchmarks.accuracy.intervals import SAMPLES
from benchmarks.interval_coverage import coverage
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, estimate_effect, scenario_intervals
from pgmpy_npbn.latent.resampling import draw_counts
from tests.support.networks import AWKWARD_SAMPLES, fitted_river, river_data, tied_to_a_driver

SCENARIOS = {"wet": {"rain": 40}, "thaw": {"melt": 12, "rain": None}, "same": {}, "deluge": {"rain": 900}}
ENDS = ["mean_low", "mean_high", "change_low", "change_high"]


def intervals(model=None, data=None, scenarios=SCENARIOS, **options):
    options = {"search": NonparanormalHillClimb.paper(), "baseline": {"rain": 20}, "seed": 0} | options
    return scenario_intervals(model or fitted_river(), river_data() if data is None else data, scenarios, **options)


def test_the_estimates_are_the_models_and_every_variable_has_a_row():
    model, table = fitted_river(), intervals().set_index(["scenario", "variable"])
    assert table.index.tolist() == [(scenario, variable) for scenario in SCENARIOS for variable in model]
    before = model.query(evidence={"rain": 20}).summary()["mean"]
    for scenario, evidence in [("wet", {"rain": 40}), ("thaw", {"melt": 12})]:
        after = model.query(evidence=evidence).summary()["mean"]
        np.testing.assert_allclose(
            table.loc[scenario][["baseline", "mean", "change"]].T, [before, after, after - before]
        )
    assert table.loc[("wet", "rain"), ENDS].tolist() == [40, 40, 20, 20]
    assert (table.loc["same"][["change", "change_low", "change_high"]] == 0).all(axis=None)
    assert table["extrapolated"].tolist() == [False] * 12 + [True] * 4


def test_each_scenario_can_have_its_own_baseline():
    scenarios = {"a": {"rain": 40}, "b": {"rain": 40}}
    table = intervals(scenarios=scenarios, baseline={"a": {"rain": 10}, "b": {"rain": 30}})
    assert table.query("variable == 'rain'")["change"].tolist() == [30, 10]


@pytest.mark.parametrize("n_rows", [400, 20_000])
def test_a_scenarios_interval_does_not_depend_on_the_other_scenarios(n_rows):
    model, data = fitted_river(n_rows), river_data(n_rows)
    many = SCENARIOS | {flow: {"flow": flow} for flow in range(100, 130)}
    alone, among = (intervals(model, data, scenarios, n_resamples=300) for scenarios in [{"wet": {"rain": 40}}, many])
    np.testing.assert_allclose(alone[ENDS], among[ENDS][:4], rtol=1e-9)


def test_the_seed_fixes_the_intervals_and_the_level_widens_them():
    assert intervals().equals(intervals())
    assert not intervals().equals(intervals(seed=1))
    assert (intervals(level=0.99)["mean_high"] >= intervals(level=0.5)["mean_high"]).all()


@pytest.mark.parametrize("draw", AWKWARD_SAMPLES.values(), ids=AWKWARD_SAMPLES)
def test_the_intervals_are_those_of_refitting_each_resample(draw):
    rng = np.random.default_rng(0)
    data = tied_to_a_driver(draw(rng, 500), rng, 0.6)
    model = CopulaBayesianNetwork([("x", "y")])
    settings = pd.DataFrame({"x": [0.0, 1.0]})
    counts = draw_counts(np.random.default_rng(0), 200, len(data), None)
    means = np.array([model.fit(data.loc[data.index.repeat(row)]).predict(settings)["y"] for row in counts])
    expected = np.quantile([means[:, 1], means[:, 1] - means[:, 0]], [0.05, 0.95], axis=1, method="weibull").T
    table = intervals(model.fit(data), data, {"up": {"x": 1}}, baseline={"x": 0}, search=None)
    errors = table.loc[1, ENDS].to_numpy(float).reshape(2, 2) - expected
    assert (np.abs(errors) < 0.15 * np.diff(expected)).all()


@pytest.mark.parametrize("search", [None, NonparanormalHillClimb.paper()])
def test_columns_that_vanish_or_coincide_in_some_resamples_leave_no_interval_empty(search):
    data, groups = river_data(120), np.arange(120) // 20
    data["melt"] = data["melt"].where(groups == 0, 0)
    data["damage"] = data["damage"].where(groups == 1)
    data["flow"] = data["flow"].where(groups == 2, data["rain"])
    table = intervals(fitted_river().fit(data), data, groups=groups, search=search)
    assert np.isfinite(table[ENDS]).all(axis=None)
    assert (table["change_low"] <= table["change_high"]).all()


def test_long_data_gives_the_textbook_interval_of_a_mean():
    data = river_data(30_000)
    table = intervals(fitted_river().fit(data), data, {"prior": {}}, baseline=None, n_resamples=400)
    half_widths = stats.norm.ppf(0.95) * data.sem().to_numpy()
    np.testing.assert_allclose(table["mean"] - table["mean_low"], half_widths, rtol=0.25)
    np.testing.assert_allclose(table["mean_high"] - table["mean"], half_widths, rtol=0.25)


def test_in_simulated_leagues_teams_with_their_own_graphs_cover_the_truth():
    shares = coverage(60, ["teams, own graphs", "teams, one graph", "players, own graphs"], seed=1)
    assert 0.85 <= shares.loc["teams, own graphs"].mean() <= 0.97
    assert shares.loc["teams, own graphs"].min() >= 0.78
    assert shares.loc["teams, one graph", "pace"] < shares.loc["teams, own graphs", "pace"] - 0.1  # the weak arc
    assert shares.loc["players, own graphs"].mean() < 0.8


def test_teams_widen_the_baselines_interval_and_offence_does_not_beat_defence(nba_model, nba_table, nba_tiers):
    scenarios = {"baseline": {}, "gap": {"OFFRTG": 121, "DEFRTG": None}}
    baseline = {"baseline": {"MIN": 26, "AGE": 27}, "gap": {"MIN": 26, "AGE": 27, "DEFRTG": 99}}
    search = NonparanormalHillClimb.paper(expert_knowledge=ExpertKnowledge(temporal_order=nba_tiers))
    teams, players = (
        intervals(nba_model, nba_table, scenarios, baseline=baseline, search=search, groups=groups, n_resamples=1000)
        .query("variable == 'WIN'")
        .set_index("scenario")
        for groups in [nba_table["TEAM"], None]
    )
    half_widths = [(win.loc["baseline", "mean_high"] - win.loc["baseline", "mean_low"]) / 2 for win in (teams, players)]
    assert half_widths == pytest.approx([3.9, 1.4], rel=0.1)
    low, gap, high = teams.loc["gap", ["change_low", "change", "change_high"]]
    assert gap == pytest.approx(0, abs=0.5)
    assert (high - low) / 2 == pytest.approx(5.2, rel=0.1)  # from 1,000 resamples, each searched and fitted on its own


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenarios": {"wet": {"rian": 40}}}, "Did you mean 'rain'"),
        ({"scenarios": {"wet": {"rain": (40, 30)}}}, "is empty"),
        ({"scenarios": {"rain": 40}}, "maps names to evidence"),
        ({"baseline": {"wet": {"rain": 1}}}, "baselines for"),
        ({"groups": [1, 2]}, "one label for each"),
        ({"level": 90}, "level"),
        ({"do": "rain"}, "lists of variables"),
        ({"do": ["rain"], "scenarios": {"wet": {"rain": ">30"}}}, "one finite number"),
        ({"sample_weight": np.arange(len(river_data()))}, "not the fit of this data"),
        ({"n_resamples": 10**9}, "n_resamples"),
        ({"data": river_data(seed=1)}, "not the fit of this data"),
        ({"model": fitted_river().override(rank_correlations={("rain", "melt"): 0})}, "not the fit of this data"),
    ],
)
def test_a_bad_request_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        intervals(**options)


PATIENT_ARCS = [
    *[("age", child) for child in ("smoker", "stress", "plan", "cost")],
    *[("region", "stress"), ("smoker", "visits"), ("stress", "visits"), ("visits", "cost")],
]
MIXED_SCENARIOS = {
    "labels": {"region": "north", "smoker": True},
    "sets": {"region": {"north", "west"}, "stress": ">=middle"},
    "range": {"cost": (150, None), "age": 45},
}


def mean_widths(table):
    return (table["mean_high"] - table["mean_low"]).to_numpy()


@pytest.mark.parametrize("kind", SAMPLES)
def test_on_mixed_tables_the_intervals_are_about_those_of_refitting_each_resample(kind):
    data, weights = SAMPLES[kind](np.random.default_rng(0))
    model = CopulaBayesianNetwork(PATIENT_ARCS).fit(data, sample_weight=weights, dependence="gaussian")
    saved = CopulaBayesianNetwork.from_json(model.to_json())
    options = {"baseline": None, "search": None, "sample_weight": weights, "n_resamples": 30}
    table = intervals(saved, data, MIXED_SCENARIOS, variables=["visits", "plan", "cost"], **options)
    assert table["variable"].tolist()[:5] == ["visits", "plan_basic", "plan_plus", "plan_top", "cost"]

    def answers(counts):
        rows = np.arange(len(data)).repeat(counts)
        refit = model.refit(data.iloc[rows], sample_weight=None if weights is None else weights[rows])
        posteriors = [refit.query(["visits", "plan", "cost"], evidence) for evidence in MIXED_SCENARIOS.values()]
        return np.hstack(
            [np.insert(p.summary()["mean"].dropna().array, 1, p.probabilities("plan")) for p in posteriors]
        )

    np.testing.assert_allclose(table["mean"], answers(1))
    refitted = np.array([answers(counts) for counts in draw_counts(np.random.default_rng(0), 30, len(data), None)])
    ratios = mean_widths(table) / np.diff(np.quantile(refitted, [0.05, 0.95], axis=0, method="weibull"), axis=0)[0]
    assert 0.9 < np.median(ratios) < 1.3
    assert ratios.min() > 0.65


@pytest.mark.parametrize("treatment", [np.exp, lambda x: x > 0], ids=["a dose", "yes/no"])
def test_setting_a_variable_takes_its_confounder_out(treatment):
    cause, own, noise = np.random.default_rng(0).normal(size=(3, 1_000))
    data = pd.DataFrame({"cause": cause, "x": treatment(cause + own), "y": cause + noise})
    model = CopulaBayesianNetwork([("cause", "x"), ("cause", "y"), ("x", "y")]).fit(data)
    options = {"baseline": {"x": 0.2 if treatment is np.exp else 0}, "search": None, "n_resamples": 40, "level": 0.99}
    seen, done = (
        intervals(model, data, {"more": {"x": 1}}, do=do, **options).set_index("variable") for do in [None, ["x"]]
    )
    assert done.loc["y", "change_low"] < 0 < done.loc["y", "change_high"] < seen.loc["y", "change_low"]
    assert done.loc["cause", ["change_low", "change_high"]].tolist() == pytest.approx([0, 0], abs=0.01)
    assert done.loc["y", "mean"] == pytest.approx(model.query(["y"], do={"x": 1}).summary().loc["y", "mean"])
    shared = intervals(model, data, {"as set": {}}, **options | {"baseline": None, "do": {"x": 1}})
    np.testing.assert_allclose(shared[["mean", "mean_low"]], done[["mean", "mean_low"]])


def test_a_mixtures_intervals_are_as_wide_as_its_errors_in_other_samples():
    def fit(seed):
        x, noise = np.random.default_rng(seed).normal(size=(2, 500))
        data = pd.DataFrame({"x": x, "y": x**2 + 0.7 * noise})
        return CopulaBayesianNetwork([("x", "y")]).fit(data, n_components=4), data

    points = pd.DataFrame({"x": [-1.5, 0, 1.5]})
    errors = np.array([fit(seed)[0].predict(points)["y"] - points["x"] ** 2 for seed in range(60)])
    tables = [intervals(*fit(seed), points.to_dict("index"), baseline=None, variables=["y"]) for seed in range(8)]
    table, widths = tables[0], np.array([mean_widths(table) for table in tables])
    errors, widths = (np.vstack([each, each[:, ::-1]]) for each in (errors, widths))  # the curve is symmetric
    # Twelve halves give Student's t, and the errors include what the fit smooths away.
    expected = 2 * stats.t.ppf(0.95, 12) * np.sqrt(np.mean(errors**2, axis=0))
    np.testing.assert_allclose(np.median(widths, axis=0), expected, rtol=0.3)
    assert ((table["mean"] - table["mean_low"]) / mean_widths(table)).between(0.2, 0.8).all()


def test_a_mixtures_intervals_reach_as_far_both_ways_but_not_past_what_is_possible():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    data = pd.DataFrame({"x": x, "extreme": x**2 + 0.7 * noise > 1.5})
    model = CopulaBayesianNetwork([("x", "extreme")]).fit(data, n_components=4)
    scenarios = {"edge": {"x": 1.2}, "far": {"x": 2.5}}
    edge, far = intervals(model, data, scenarios, baseline=None, variables=["extreme"]).itertuples()
    assert edge.mean - edge.mean_low == pytest.approx(edge.mean_high - edge.mean)
    assert far.mean_high == 1 < 2 * far.mean - far.mean_low


def test_a_baseline_may_be_a_series_and_do_an_index():
    plain = intervals(baseline={"rain": 20.0}, do=["rain"])
    pd.testing.assert_frame_equal(intervals(baseline=pd.Series({"rain": 20.0}), do=pd.Index(["rain"])), plain)


@pytest.mark.parametrize("search", [True, "flow", NonparanormalHillClimb])
def test_a_search_that_is_no_estimator_is_refused(search):
    with pytest.raises(TypeError, match="search is the NonparanormalHillClimb"):
        intervals(search=search)
    with pytest.raises(TypeError, match="search is an estimator"):
        CopulaBayesianNetwork.from_data(river_data(), search)


def test_a_rows_missing_value_is_no_evidence():
    data = river_data()
    scenarios = {"nan": {"rain": 40, "melt": np.nan}, "na": {"rain": 40, "melt": pd.NA}, "absent": {"rain": 40}}
    table = intervals(fitted_river(), data, scenarios, variables=["flow"])
    assert len(table.drop(columns="scenario").drop_duplicates()) == 1


def test_an_estimate_from_a_graph_that_lacks_an_arc_still_lies_in_its_interval():
    data = river_data()
    model = CopulaBayesianNetwork([("rain", "melt"), ("flow", "damage")]).fit(data)
    table = intervals(model, data)
    for figure in ["mean", "change"]:
        assert table[figure].between(table[f"{figure}_low"], table[f"{figure}_high"]).all()
    flow = table.set_index(["scenario", "variable"]).loc["wet", "flow"]
    assert flow["change"] == flow["change_low"] == pytest.approx(0)
    assert flow["change_high"] > 20


def test_far_evidence_keeps_an_interval_of_some_width_within_the_bounds():
    data = river_data()
    model = fitted_river().copy().fit(data, bounds={"flow": (0, 2 * data["flow"].max())})
    table = intervals(model, data, {"deluge": {"rain": 900}}, variables=["flow"])
    assert data["flow"].max() < table.loc[0, "mean_high"] <= 2 * data["flow"].max()
    assert mean_widths(table) > 0.1 * data["flow"].std()


def test_rows_of_no_weight_do_not_count_even_beyond_the_bounds():
    data = river_data()
    weights = np.r_[np.ones(len(data)), np.zeros(20)]
    padded = pd.concat([data, -data.head(20)], ignore_index=True)
    model = fitted_river().copy().fit(padded, sample_weight=weights)
    found = intervals(model, padded, {"wet": {"rain": 40}}, sample_weight=weights, n_resamples=1_000)
    expected = intervals(fitted_river().copy().fit(data), data, {"wet": {"rain": 40}}, n_resamples=1_000)
    np.testing.assert_allclose(mean_widths(found), mean_widths(expected), rtol=0.2)


def test_text_of_two_levels_gets_a_binomial_interval_for_each():
    data = river_data().assign(alarm=lambda river: np.where(np.arange(len(river)) % 4, "off", "on"))
    model = CopulaBayesianNetwork([("flow", "alarm")]).fit(data)
    table = intervals(model, data, {"any": {}}, baseline=None, variables=["alarm"], n_resamples=1_000)
    assert table["variable"].tolist() == ["alarm_off", "alarm_on"]
    np.testing.assert_allclose(table["mean"], [0.75, 0.25])
    np.testing.assert_allclose(mean_widths(table), 2 * 1.645 * np.sqrt(0.25 * 0.75 / len(data)), rtol=0.1)


def test_a_do_that_hangs_on_an_undecided_arc_is_refused():
    data = river_data()[["rain", "flow"]]
    model = CopulaBayesianNetwork.from_data(data, n_components=1)
    with pytest.raises(ValueError, match="effect_range"):
        intervals(model, data, {"wet": {"rain": 40}}, do=["rain"])


def test_a_boosted_networks_intervals_hold_a_curve_and_the_effect_of_a_label():
    scenarios = {"left": {"x": -1, "kind": "a"}, "right": {"x": 1, "kind": "a"}, "other": {"x": 0, "kind": "b"}}
    held, lows = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x, kind = rng.normal(size=400), rng.choice(["a", "b", "c"], 400)
        data = pd.DataFrame({"x": x, "kind": kind, "y": x**2 + 2 * (kind == "b") + rng.normal(size=400)})
        model = CopulaBayesianNetwork([("x", "y"), ("kind", "y")]).fit(data, dependence="boosted")
        table = intervals(model, data, scenarios, baseline={"x": 0, "kind": "a"}, variables=["y"], search=None)
        held += [*((table["change_low"] < [1, 1, 2]) & (table["change_high"] > [1, 1, 2]))]
        lows += [*table["change_low"]]
    assert np.mean(held) >= 0.8
    assert np.median(lows) > 0.5


def test_halves_keep_a_label_that_one_row_has_and_count_groups():
    rng = np.random.default_rng(0)
    team = np.arange(300) // 15
    data = pd.DataFrame({"kind": ["rare", *"ab" * 149, "a"], "y": rng.normal(size=20)[team] + rng.normal(size=300) / 3})
    model = CopulaBayesianNetwork([("kind", "y")]).fit(data, dependence="boosted", groups=team)
    options = {"scenarios": {"any": {}, "rare": {"kind": "rare"}}, "baseline": None, "variables": ["y"], "search": None}
    options["n_resamples"] = 60
    rows, teams = (mean_widths(intervals(model, data, groups=groups, **options)) for groups in (data.index, team))
    assert teams[0] == pytest.approx(2 * 1.73 * data.groupby(team)["y"].mean().sem(), rel=0.4)
    assert teams[0] > 2 * rows[0]
    assert np.isfinite(rows[1])


@pytest.mark.parametrize("is_a_column", [True, False])
def test_a_formulas_interval_is_the_textbook_one_of_its_mean(is_a_column):
    data = river_data().assign(water=lambda river: river["rain"] + river["melt"], country="uk")
    given = data if is_a_column else data.drop(columns="water")
    search = NonparanormalHillClimb(n_bootstraps=0, seed=0)
    formulas = "auto" if is_a_column else {"water": "rain + melt"}
    given = given if is_a_column else given.drop(columns="country")
    model = CopulaBayesianNetwork.from_data(given, search, formulas=formulas, dependence="gaussian")
    assert model.formulas
    table = intervals(model, given, {"any": {}}, baseline=None, search=search, n_resamples=30).set_index("variable")
    assert mean_widths(table.loc[["water"]]) == pytest.approx(2 * 1.645 * data["water"].sem(), rel=0.35)


def test_a_mixture_gets_intervals_though_a_half_is_too_short_for_its_components():
    data = river_data(30)
    model = CopulaBayesianNetwork([("rain", "flow")]).fit(data, n_components=8)
    assert mean_widths(intervals(model, data, {"wet": {"rain": 30}}, variables=["flow"], search=None)) > 0


@pytest.mark.parametrize("fit", [CopulaBayesianNetwork.from_data, CopulaBayesianNetwork([("rain", "flow")]).fit])
def test_a_model_that_was_fitted_with_groups_answers_from_no_rows_without_them(fit, tmp_path):
    data, groups = river_data(120), np.arange(120) // 10
    fit(data, groups=groups).save(tmp_path / "model.json")
    model = CopulaBayesianNetwork.load(tmp_path / "model.json")
    options = {"scenarios": {"wet": {"rain": 30}}, "search": None}
    with pytest.raises(ValueError, match="fitted with groups"):
        intervals(model, data, **options)
    with pytest.raises(ValueError, match="fitted with groups"):
        model.imputations(data, 2)
    with pytest.raises(ValueError, match="fitted with groups"):
        estimate_effect(data, "rain", "flow", graph=model)
    with pytest.raises(ValueError, match="fitted with groups"):
        model.report(tmp_path / "report.html", data)
    assert model.report(tmp_path / "report.html").exists()
    assert model.report(tmp_path / "report.html", data, groups=groups).exists()
    assert intervals(model, data, groups=groups, **options)[ENDS].notna().all(axis=None)
    assert not model.refit(data).fit_record.grouped
