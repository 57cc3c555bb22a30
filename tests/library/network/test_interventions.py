"""`do` on tied values, in mixtures, and across arcs whose direction is not known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.library.network.mixed import mixed_network
from tests.support.networks import fitted_river, river_data

CONFOUNDED = [("c", "x"), ("c", "y"), ("x", "y")]


def mean(model, target, evidence=None, do=None):
    return model.query([target], evidence, do).summary()["mean"].item()


def undecided(arcs, open_arcs):
    model = CopulaBayesianNetwork.from_experts(
        {name: stats.norm() for arc in arcs for name in arc}, dict.fromkeys(arcs, 0.5)
    )
    for arc in open_arcs:
        model.edges[arc]["undecided"] = True
    return model


def test_a_confounded_treatment_has_its_true_effect():
    rng = np.random.default_rng(0)
    c = rng.normal(size=20_000)
    x = c + rng.normal(size=len(c)) > 0
    data = pd.DataFrame({"c": c, "x": x, "y": 0.5 * x + c + rng.normal(size=len(c))})
    model = CopulaBayesianNetwork(CONFOUNDED).fit(data)
    assert mean(model, "y", {"x": True}) - mean(model, "y", {"x": False}) > 1.5
    assert mean(model, "y", do={"x": True}) - mean(model, "y", do={"x": False}) == pytest.approx(0.5, abs=0.06)
    assert mean(model, "c", do={"x": True}) == pytest.approx(mean(model, "c"), abs=0.002)
    each = model.predict(data[["c", "x"]], do={"x": True}) - model.predict(data[["c", "x"]], do={"x": False})
    assert each["y"].mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize(("x", "value"), [(lambda z: z, 1.0), (lambda z: z > 0.5, True)], ids=["number", "yes or no"])
def test_in_a_mixture_do_adjusts_for_what_comes_before(x, value):
    rng = np.random.default_rng(0)
    c, noise = rng.normal(size=(2, 3000))
    data = pd.DataFrame({"c": c, "x": x(c + noise), "y": c * (c + noise) + rng.normal(size=len(c))})
    model = CopulaBayesianNetwork(CONFOUNDED).fit(data, n_components=4)
    population = pd.DataFrame({"c": model.margins["c"].quantile((np.arange(4000) + 0.5) / 4000), "x": value})
    adjusted = model.predict(population)["y"].mean()
    assert abs(adjusted - mean(model, "y", {"x": value})) > 0.15
    assert mean(model, "y", do={"x": value}) == pytest.approx(adjusted, abs=0.02)
    assert model.simulate(40_000, do={"x": value}, seed=0)["y"].mean() == pytest.approx(adjusted, abs=0.05)
    assert mean(model, "c", do={"x": value}) == pytest.approx(mean(model, "c"), abs=0.005)


def test_do_on_a_root_is_conditioning_and_shows_a_u():
    rng = np.random.default_rng(0)
    x = rng.normal(size=2000)
    data = pd.DataFrame({"x": x, "y": x**2 + rng.normal(0, 0.5, len(x))})
    model = CopulaBayesianNetwork([("x", "y")]).fit(data, n_components="auto")
    seen, forced = (model.response_curve("y", "x", [-1.5, 0, 1.5], do=do) for do in (None, True))
    pd.testing.assert_frame_equal(forced, seen)
    np.testing.assert_allclose(seen["mean"], [2.25, 0, 2.25], atol=0.3)
    assert mean(model, "y", do={"x": 1.5}) == pytest.approx(seen["mean"].iloc[-1])


@pytest.mark.parametrize("case", [(0, 1), (1, 1), (3, 3)], ids=str)
def test_evidence_under_do_agrees_with_filtering_its_simulation(case):
    model, do = mixed_network(*case), {"flag": True, "region": "west"}
    rows = model.simulate(150_000, do=do, seed=0)
    posterior = model.query(evidence={"grade": ("fair", "good"), "score": (-1, 1)}, do=do)
    kept = rows.query("grade in ['fair', 'good'] and -1 <= score <= 1")
    for name in ["size", "spend", "visits"]:
        assert posterior.summary().loc[name, "mean"] == pytest.approx(kept[name].mean(), abs=0.03 * kept[name].std())
    event = {"grade": ("fair", "good"), "score": (-1, 1), "region": "west"}
    assert model.query(do=do).probability(event) == pytest.approx(len(kept) / len(rows), abs=0.006)


@pytest.mark.parametrize(
    ("model", "target", "do"),
    [(fitted_river, "damage", {"melt": 9}), (lambda: mixed_network(1), "size", {"flag": True})],
    ids=["continuous", "tied"],
)
def test_frames_under_do_agree_with_queries(model, target, do):
    model = model()
    rows = model.simulate(4, seed=0, missing_prob=dict.fromkeys(model, 0.4))
    means, medians = model.predict(rows, [target], do), model.predict_quantiles(rows, [0.5], [target], do)
    for label, row in rows.drop(columns=[target, *do]).astype(object).iterrows():
        expected = model.query([target], row.dropna(), do).summary().iloc[0]
        found = [means.loc[label, target], medians.loc[label].item()]
        assert found == pytest.approx([expected["mean"], expected["q50"]], abs=0.02 * expected["sd"])


def test_a_curve_can_set_its_driver_or_other_variables():
    model = fitted_river()
    curve = model.response_curve("damage", "melt", [2, 9], do=True)
    assert curve["mean"].tolist() == pytest.approx([mean(model, "damage", do={"melt": x}) for x in (2, 9)])
    curve = model.response_curve("damage", "rain", [5, 40], do={"melt": 9})
    assert curve["mean"].tolist() == pytest.approx([mean(model, "damage", {"rain": x}, {"melt": 9}) for x in (5, 40)])


def test_an_answer_that_hangs_on_an_undecided_arc_is_refused_everywhere():
    model, rows = undecided([("a", "b"), ("b", "c")], [("a", "b"), ("b", "c")]), pd.DataFrame(index=[0])
    for ask in [
        lambda: model.query(["c"], do={"b": 1}),
        lambda: model.simulate(do={"b": 1}),
        lambda: model.predict(rows, ["c"], {"b": 1}),
        lambda: model.predict_quantiles(rows, do={"b": 1}),
        lambda: model.response_curve("c", "b", do=True),
        lambda: CopulaBayesianNetwork.from_json(model.copy().to_json()).query(["c"], do={"b": 1}),
    ]:
        with pytest.raises(ValueError, match=r"'b' - 'c'.*expert_knowledge.*effect_range"):
            ask()


def test_an_answer_that_no_direction_changes_is_given():
    model = undecided([("a", "b"), ("b", "d"), ("c", "d"), ("d", "e")], [("a", "b")])
    rho = 2 * np.sin(0.5 * np.pi / 6)
    assert mean(model, "d", do={"b": 1}) == pytest.approx(rho, abs=1e-5)
    assert model.effect_range("e", {"b": 1}) == pytest.approx((rho**2, rho**2), abs=1e-5)


def test_effect_range_spans_the_equivalent_graphs():
    arcs = [("rain", "melt"), ("rain", "flow"), ("melt", "flow")]
    data, orders = river_data(), ["rain melt flow", "melt rain flow", "flow rain melt", "melt flow rain"]
    effects = []
    for first, second, third in map(str.split, orders):
        rival = CopulaBayesianNetwork([(first, second), (first, third), (second, third)]).fit(data)
        effects.append(mean(rival, "flow", do={"melt": 12}))
    model = CopulaBayesianNetwork([(*arc, {"undecided": True}) for arc in arcs]).fit(data)
    assert model.effect_range("flow", {"melt": 12}) == pytest.approx((min(effects), max(effects)))


def test_effect_range_tries_no_direction_that_makes_a_collider():
    # The collider a -> b <- c would give b no effect on d. The fork a <- b -> c gives it the greatest.
    model = undecided([("a", "b"), ("b", "c"), ("a", "d"), ("c", "d")], [("a", "b"), ("b", "c")])
    low, high = model.effect_range("d", {"b": 1})
    assert 0.1 < low < high == pytest.approx(mean(model, "d", {"b": 1}))


def test_arcs_that_the_user_writes_are_taken_at_their_word():
    model = undecided([("a", "b")], [("a", "b")])
    assert model != undecided([("a", "b")], [])
    written = CopulaBayesianNetwork(list(model.edges)).fit(model.simulate(seed=0))
    model.add_edge("a", "b")
    assert min(mean(network, "b", do={"a": 1}) for network in (model, written)) > 0.4
