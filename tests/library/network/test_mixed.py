"""Every kind of question on networks of mixed columns, with one Gaussian and with several."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.library.network.mixed import mixed_network, mixed_table

NUMBERS, DISCRETE = ["size", "flag", "spend", "visits", "score"], ["flag", "grade", "visits", "region"]
EVIDENCE = {
    "nothing": ({}, "size > 0"),
    "ties": ({"flag": True, "spend": 0}, "flag and spend == 0"),
    "labels": ({"region": "north", "grade": "fair"}, "region == 'north' and grade == 'fair'"),
    "sets": (
        {"region": {"east", "west"}, "grade": {"poor", "good"}},
        "region != 'north' and grade in ['poor', 'good']",
    ),
    "ranges": ({"grade": ("fair", None), "size": (0.8, 2)}, "grade != 'poor' and 0.8 <= size <= 2"),
    "text": ({"visits": ">1", "region": "East|north"}, "visits > 1 and region != 'west'"),
}
CASES = [(0, 1), (1, 1), (2, 1), (3, 3), (4, 3)]


@pytest.fixture(params=CASES, ids=lambda case: f"seed {case[0]}, {case[1]} components")
def model(request):
    return mixed_network(*request.param)


@cache
def simulated(text):
    return CopulaBayesianNetwork.from_json(text).simulate(200_000, seed=0)


def assert_share(found, is_in):
    assert abs(found - is_in.mean()) < 4.5 * np.sqrt(max(found * (1 - found), 0) / len(is_in)) + 0.002


@pytest.mark.parametrize(("evidence", "condition"), EVIDENCE.values(), ids=EVIDENCE)
def test_a_query_agrees_with_filtering_the_simulation(model, evidence, condition):
    rows, posterior = simulated(model.to_json()).query(condition), model.query(evidence=evidence)
    summary, drawn = posterior.summary(), posterior.sample(20_000, seed=1)
    assert len(drawn.query(condition)) == len(drawn)
    for name in NUMBERS:
        error = rows[name].std() * (4.5 / np.sqrt(len(rows)) + 0.003) + 1e-12
        assert summary.loc[name, "mean"] == pytest.approx(rows[name].mean(), abs=error)
        assert drawn[name].mean() == pytest.approx(rows[name].mean(), abs=error + rows[name].std() * 0.03)
    for name in DISCRETE:
        for level, probability in posterior.probabilities(name).items():
            assert_share(probability, rows[name] == level)
    event = {"score": (0, None), "region": {"north", "west"}, "spend": 0}
    assert_share(posterior.probability(event), rows.eval("score >= 0 and region != 'east' and spend == 0"))


@pytest.mark.parametrize("targets", [["size", "region"], ["flag", "spend"], ["score", "visits", "grade"]], ids=str)
def test_frames_agree_with_single_queries(model, targets):
    rows = model.simulate(10, seed=2, missing_prob=dict.fromkeys(model, 0.35))
    means, probabilities = model.predict(rows, targets), model.predict_probability(rows, targets)
    for label, row in rows.drop(columns=targets).astype(object).iterrows():
        posterior = model.query(targets, row.dropna())
        for name, figures in posterior.summary().iterrows():
            if name in NUMBERS:
                assert means.loc[label, name] == pytest.approx(figures["mean"], abs=0.02 * max(figures["sd"], 0.1))
            for level, probability in posterior.probabilities(name).items() if name in DISCRETE else ():
                assert probabilities.loc[label, f"{name}_{level}"] == pytest.approx(probability, abs=0.01)


def test_saving_and_loading_changes_no_answer(model):
    loaded, rows = CopulaBayesianNetwork.from_json(model.to_json()), model.simulate(20, seed=0)
    assert (loaded, loaded.n_components) == (model, model.n_components)
    for ask in [
        lambda network: network.query(evidence={"region": "east", "size": 1.0}, do={"flag": True}).summary(),
        lambda network: network.simulate(20, seed=0),
        lambda network: network.predict(rows, ["grade", "region", "size"]),
        lambda network: pd.concat([network.score_samples(rows), network.extrapolates(rows)], axis=1),
        lambda network: network.rank_correlations(),
    ]:
        pd.testing.assert_frame_equal(ask(loaded), ask(model), rtol=1e-9)


@pytest.mark.parametrize("draw", [False, True])
def test_imputed_rows_keep_their_dtypes_and_have_possible_values(model, draw):
    complete = model.simulate(3000, seed=0)
    rows = model.simulate(3000, seed=0, missing_prob=dict.fromkeys(model, 0.3))
    imputed = model.impute(rows, draw=draw, seed=0)
    assert imputed.dtypes.equals(rows.dtypes)
    assert imputed.notna().all(axis=None)
    pd.testing.assert_frame_equal(imputed.mask(rows.isna()), rows)
    assert set(imputed["region"]) == {"east", "north", "west"}
    assert imputed["spend"].min() == 0
    holes = rows["region"].isna()
    chance = (complete["region"].value_counts(normalize=True) ** 2).sum()
    assert (imputed["region"] == complete["region"])[holes].mean() > chance


def test_drawn_imputations_follow_the_query(model):
    rows = model.simulate(4000, evidence={"flag": True, "grade": "fair"}, seed=0, missing_prob={"size": 1, "region": 1})
    imputed = model.impute(rows[["flag", "grade", "size", "region"]], draw=True, seed=0)
    posterior = model.query(evidence={"flag": True, "grade": "fair"})
    assert_share(posterior.probability("size", high=1), imputed["size"] <= 1)
    assert_share(posterior.probability({"region": "north"}), imputed["region"] == "north")


def test_a_simulation_has_the_dtypes_of_the_data():
    data, rows = mixed_table(0)[0], mixed_network(0).simulate(50, evidence={"flag": True}, do={"grade": "good"}, seed=0)
    assert rows[data.columns].dtypes.equals(data.dtypes)


def test_the_likelihood_of_discrete_values_is_their_probability(model):
    shares = simulated(model.to_json()).value_counts(["flag", "grade", "region"], normalize=True)
    rows = shares.index.to_frame(index=False).reindex(columns=list(model))
    np.testing.assert_allclose(np.exp(model.score_samples(rows)), shares, atol=0.006)


def test_two_bernoulli_nodes_give_the_bivariate_normals_probability():
    model = CopulaBayesianNetwork.from_experts(dict.fromkeys("ab", stats.bernoulli(0.1)), {("a", "b"): 0.6})
    rho, threshold = 2 * np.sin(0.6 * np.pi / 6), stats.norm.ppf(0.9)
    expected = 1 - stats.multivariate_normal(cov=[[1, rho], [rho, 1]]).cdf([threshold, threshold]) / 0.9
    assert model.query(["b"], {"a": 0}).probability("b", 1, 1) == pytest.approx(expected, abs=1e-4)


def test_categories_are_answered_in_labels():
    model = mixed_network(0)
    posterior = model.query(["grade", "region", "size"], {"score": 1.0})
    summary, grades = posterior.summary(), posterior.probabilities("grade")
    assert grades.index.tolist() == ["poor", "fair", "good", "great"]
    assert summary.loc["grade", "q50"] == grades.index[grades.cumsum().searchsorted(0.5)]
    assert summary.loc["region", "most_probable"] == posterior.probabilities("region").idxmax()
    assert summary.loc["region", ["mean", "q50"]].isna().all()
    assert posterior.probability("grade", "good") == pytest.approx(grades[["good", "great"]].sum())
    row = pd.DataFrame({"score": [1.0]})
    assert (
        model.predict(row, ["region", "grade"]).iloc[0].tolist()
        == summary["most_probable"][["region", "grade"]].tolist()
    )
    assert model.predict_quantiles(row, [0.5], ["grade", "region"]).iloc[0].tolist() == [summary.loc["grade", "q50"]]


def test_influence_compares_the_levels_of_a_rare_yes_or_no():
    model = CopulaBayesianNetwork.from_experts({"rare": stats.bernoulli(0.02), "y": stats.norm()}, {("rare", "y"): 0.6})
    tail = stats.truncnorm(stats.norm.ppf(0.98), np.inf).mean()
    [row] = model.influence("y").itertuples()
    assert (row.low, row.high) == (0, 1)
    assert row.change == pytest.approx(2 * np.sin(0.6 * np.pi / 6) * tail / 0.98, abs=1e-4)


@pytest.mark.parametrize(
    "evidence", [{"flag": False, "size": "<1.5"}, {"grade": {"poor", "great"}}], ids=["range", "set"]
)
def test_sweeps_take_any_evidence_and_categories_at_either_end(model, evidence):
    ranking = model.influence("score", evidence).set_index("variable")
    curve = model.response_curve("score", "region", evidence=evidence).set_index("value")
    for level, mean in curve["mean"].items():
        assert mean == pytest.approx(
            model.query("score", {**evidence, "region": level}).summary()["mean"].item(), abs=0.02
        )
    assert ranking.loc["region", ["low", "high"]].tolist() == [curve["mean"].idxmin(), curve["mean"].idxmax()]
    row = model.influence("region", evidence).iloc[0]
    expected = model.query("region", {**evidence, row["variable"]: row["high"]}).probabilities("region")[row["level"]]
    assert row["mean_at_high"] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.query(evidence={"region": "nort"}), "'region'.*'north'"),
        (lambda model: model.query(evidence={"region": 1}), "Unknown level of 'region'"),
        (lambda model: model.query(evidence={"region": ("east", "west")}), "no order"),
        (lambda model: model.query(evidence={"size": {1.5, 2.5}}), "never takes"),
        (lambda model: model.query(evidence={"grade": set()}), "empty"),
        (lambda model: model.query(do={"grade": {"poor", "fair"}}), "one finite number or label"),
        (lambda model: model.query().probabilities("size"), "not discrete"),
        (lambda model: model.query().histogram("region", [0, 1]), "no order"),
        (lambda model: model.predict(pd.DataFrame({"region": ["south"]})), "Unknown level 'south'"),
        (lambda model: model.to_linear_gaussian(), "'region' have no order"),
    ],
)
def test_a_bad_question_names_its_cause(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(mixed_network(0))


def test_what_a_mixture_does_not_have_is_refused():
    model = mixed_network(3, 3)
    for ask in [model.to_linear_gaussian, lambda: model.override(rank_correlations={next(iter(model.edges)): 0.1})]:
        with pytest.raises(ValueError, match="A mixture network has no"):
            ask()
