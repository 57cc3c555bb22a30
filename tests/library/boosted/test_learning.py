"""Which kind is chosen, which arcs it gets, and what it makes of missing values, weights and groups."""

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from tests.library.boosted.conftest import SHOP_ARCS, shop
from tests.support.curved_networks import CurvedNetwork

learn = CopulaBayesianNetwork.from_data


def shared_cause(effect):
    rng = np.random.default_rng(0)
    cause = rng.random(2000) < 0.5
    return pd.DataFrame({"cause": cause} | {name: effect * cause + rng.normal(size=2000) for name in "xy"})


def test_two_effects_of_a_yes_no_cause_get_no_arc_and_no_effect():
    model = learn(
        shared_cause(2),
        NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(temporal_order=[["cause"], ["x", "y"]])),
    )
    assert (model.dependence, set(model.edges)) == ("boosted", {("cause", "x"), ("cause", "y")})
    assert model.query(["y"], do={"x": 2}).summary().equals(model.query(["y"], do={"x": 0}).summary())


def test_fit_leaves_them_uncorrelated_given_their_cause():
    model = CopulaBayesianNetwork([("cause", "x"), ("cause", "y")]).fit(shared_cause(4))
    rows = model.simulate(20_000, evidence={"cause": True}, seed=0)
    assert abs(rows["x"].corr(rows["y"])) < 0.03
    assert [rows["x"].mean(), rows["x"].std()] == pytest.approx([4, 1], abs=0.08)


def test_undecided_arcs_give_a_range_of_effects():
    model = learn(shared_cause(2))
    assert all(undecided for *_, undecided in model.edges(data="undecided"))
    assert model.effect_range("x", {"cause": True}) == pytest.approx((1, 2), abs=0.1)


def test_an_effect_in_one_department_alone_is_found():
    rng = np.random.default_rng(0)
    department, is_woman = rng.choice(list("ABCDEF"), 6000), rng.random(6000) < 0.4
    chance = pd.Series(department).map(dict(zip("ABCDEF", [0.6, 0.6, 0.35, 0.35, 0.25, 0.1], strict=True)))
    admitted = rng.random(6000) < chance + 0.25 * (department == "A") * is_woman
    model = learn(pd.DataFrame({"department": department, "woman": is_woman, "admitted": admitted}))
    found = model.predict(pd.DataFrame({"department": ["A", "B"], "woman": True}))["admitted"]
    assert found.tolist() == pytest.approx([0.85, 0.6], abs=0.06)


@pytest.mark.parametrize("sd", [1, 5])
def test_a_small_group_far_from_the_rest_stays_there(sd):
    rng = np.random.default_rng(7)
    is_member, noise = rng.random(3000) < 0.05, rng.normal(size=3000)
    data = pd.DataFrame({"member": is_member, "spent": np.where(is_member, 20 + sd * noise, noise)})
    model = CopulaBayesianNetwork([("member", "spent")]).fit(data, dependence="boosted")
    for member, rows in data.groupby("member")["spent"]:
        found = model.query(["spent"], {"member": member}).summary().loc["spent"]
        assert found["mean"] == pytest.approx(rows.mean(), abs=0.15 * rows.std())
        assert found["sd"] == pytest.approx(rows.std(), rel=0.2)


def test_an_amount_that_is_nearly_always_zero_gets_each_groups_rate():
    rng = np.random.default_rng(7)
    is_risky = rng.random(10_000) < 0.03
    claim = (rng.random(10_000) < np.where(is_risky, 0.2, 0.005)) * rng.lognormal(5, 1, 10_000)
    data = pd.DataFrame({"risky": is_risky, "claim": claim})
    model = CopulaBayesianNetwork([("risky", "claim")]).fit(data, dependence="boosted")
    for risky, rows in data.groupby("risky")["claim"]:
        found = 1 - model.query(["claim"], {"risky": risky}).probability("claim", high=0)
        assert found == pytest.approx((rows > 0).mean(), rel=0.2)


def test_two_categories_that_nearly_agree_do_so_in_a_simulation():
    rng = np.random.default_rng(0)
    first, other = rng.integers(20, size=(2, 2000))
    data = pd.DataFrame({"a": first, "b": np.where(rng.random(2000) < 0.905, first, other)}).astype(str)
    rows = learn(data).simulate(10_000, seed=0)
    assert (rows["a"] == rows["b"]).mean() == pytest.approx(0.91, abs=0.02)


def test_few_pairs_are_wrong_and_each_arc_has_its_marks():
    networks = [CurvedNetwork(seed) for seed in range(200, 204)]
    models = [learn(truth.simulate(1500)) for truth in networks]
    assert np.sum([truth.wrong_pairs(model) for truth, model in zip(networks, models, strict=True)]) <= 0.12 * 64
    for *_, arc in (arc for model in models for arc in model.edges(data=True)):
        assert 0 <= arc["strength"] <= 1
        assert arc["undecided"] in (True, False)


def test_noise_gets_no_arcs_and_a_gaussian_stays_one():
    rng = np.random.default_rng(0)
    for n_rows in (60, 300, 1000):
        noise = pd.DataFrame(rng.lognormal(size=(n_rows, 4))).assign(
            a=rng.choice(list("xyz"), n_rows), b=rng.poisson(3, n_rows)
        )
        assert not learn(noise, dependence="boosted").edges
        assert learn(CopulaBayesianNetwork.get_random(6, seed=n_rows).simulate(n_rows, seed=0)).dependence == "gaussian"


@pytest.mark.parametrize(
    "options",
    [
        {"max_indegree": 1},
        {"expert_knowledge": ExpertKnowledge(forbidden_edges=[("a", "y"), ("y", "a"), ("b", "a"), ("a", "b")])},
    ],
)
def test_added_arcs_obey_the_searchs_constraints(options):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    data = pd.DataFrame({"a": a, "b": b, "y": a * b + 0.3 * noise})  # no pair shows this
    assert len(learn(data, dependence="boosted").edges) >= 2
    model = learn(data, NonparanormalHillClimb(**options), dependence="boosted")
    assert max(dict(model.in_degree).values()) <= options.get("max_indegree", 2)
    assert "max_indegree" in options or not model.degree["a"]


@pytest.mark.parametrize("arc", [("x", "y"), ("y", "x")])
def test_values_that_are_missing_where_another_is_high_come_back(arc):
    data = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 3000), columns=["x", "y"]
    )
    hidden = data["x"] > data["x"].quantile(0.62)
    model = CopulaBayesianNetwork([arc]).fit(data.assign(y=data["y"].mask(hidden)), dependence="boosted")
    assert model.predict(data[hidden], ["y"])["y"].mean() == pytest.approx(data["y"][hidden].mean(), abs=0.15)
    low, high = model.predict_quantiles(data[hidden], [0.05, 0.95], ["y"]).to_numpy().T
    assert data["y"][hidden].between(low, high).mean() > 0.82
    assert model.margins["y"].quantile(0.5) == pytest.approx(0, abs=0.1)


def test_a_gaussian_with_missing_values_stays_one():
    for seed in range(6):
        data = CopulaBayesianNetwork.get_random(6, seed=seed).simulate(600, seed=0)
        assert learn(data.mask(np.random.default_rng(seed).random(data.shape) < 0.3)).dependence == "gaussian"


def test_a_curve_is_still_seen_where_a_gaussian_completes_the_rows():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 600))
    data = pd.DataFrame({"x": x, "y": x**2 + 0.5 * noise}).mask(rng.random((600, 2)) < 0.25)
    model = CopulaBayesianNetwork([("x", "y")]).fit(data, dependence="auto")
    assert model.predict(pd.DataFrame({"x": [-1.5, 0, 1.5]}))["y"].tolist() == pytest.approx([2.25, 0, 2.25], abs=0.3)


def test_a_sample_of_a_long_table_keeps_its_rare_levels_and_sparse_columns(monkeypatch):
    monkeypatch.setattr("pgmpy_npbn.dependence.boosted.fitting.MAX_ROWS", 4000)
    rng = np.random.default_rng(0)
    exposed, noise = rng.random(100_000) < 0.2, rng.normal(size=100_000)
    ill = rng.random(100_000) < np.where(exposed, 0.006, 0.001)
    data = pd.DataFrame({"exposed": exposed, "ill": ill, "cost": 3 * ill + noise}).assign(audit=pd.Series(noise[:8]))
    arcs = [("exposed", "ill"), ("ill", "cost"), ("exposed", "audit")]
    model = CopulaBayesianNetwork(arcs).fit(data, dependence="boosted")
    assert model.query().probabilities("ill")[True] == pytest.approx(ill.mean(), rel=0.1)
    assert model.query(do={"exposed": True}).probabilities("ill")[True] == pytest.approx(ill[exposed].mean(), rel=0.2)
    means = model.query(evidence={"ill": True}).summary()["mean"]
    assert means["cost"] == pytest.approx(3, abs=0.3)
    assert noise[:8].min() < means["audit"] < noise[:8].max()


def test_a_missing_parent_is_drawn_on_either_side_of_a_u():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 2000))
    data = pd.DataFrame({"x": np.where(rng.random(2000) < 0.4, np.nan, x), "y": x**2 + 0.3 * noise})
    drawn = CopulaBayesianNetwork([("x", "y")]).fit(data, dependence="boosted").impute(data, draw=True, seed=0)
    filled = drawn[data["x"].isna()]
    assert np.polyfit(filled["x"] ** 2, filled["y"], 1)[0] == pytest.approx(1, abs=0.1)


def test_weights_undo_an_unfair_sample():
    everyone = shop(9000)
    chance = np.where(everyone["returns"], 0.9, 0.25)
    drawn = np.random.default_rng(0).random(len(everyone)) < chance
    model = CopulaBayesianNetwork(SHOP_ARCS).fit(everyone[drawn], sample_weight=1 / chance[drawn], dependence="boosted")
    assert model.predict(pd.DataFrame({"rating": ["poor", "good"]}), ["returns"])["returns"].tolist() == pytest.approx(
        [0.5, 0.1], abs=0.04
    )


def test_groups_keep_a_model_from_remembering_them():
    """Each person has 12 nearly equal rows, and x says nothing of y in a new person.

    Five terms that are fitted to 80 people by chance have an sd of 0.25 on average.
    """
    people, new, sds = np.arange(80).repeat(12), pd.DataFrame({"x": np.linspace(-1.5, 1.5, 200)}), []
    for rng in map(np.random.default_rng, range(3)):
        data = pd.DataFrame(rng.normal(size=(80, 2))[people] + 0.002 * rng.normal(size=(960, 2)), columns=["x", "y"])
        models = (CopulaBayesianNetwork([("x", "y")]).fit(data, dependence="boosted", groups=g) for g in (None, people))
        sds.append([model.predict(new)["y"].std() for model in models])
    apart, together = np.mean(sds, axis=0)
    assert together < 0.25 < apart


def test_two_groups_that_agree_by_chance_add_no_arcs():
    for rng in map(np.random.default_rng, range(3)):
        noise = pd.DataFrame(rng.normal(size=(200, 8)))
        assert not learn(noise, dependence="boosted", groups=rng.integers(2, size=200)).edges


def test_threads_and_dask_give_the_same_network():
    from distributed import Client

    data = shop(400)
    alone = learn(data, dependence="boosted")
    assert learn(data, dependence="boosted", n_jobs=2) == alone
    with Client(processes=False, n_workers=2, dashboard_address=None), parallel_config("dask"):
        assert learn(data, dependence="boosted", n_jobs=2) == alone


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dependence": "trees"}, "dependence must be"),
        ({"dependence": "boosted", "n_components": 2}, "does not go with"),
        ({"dependence": "boosted", "ties": "midrank"}, "does not go with"),
    ],
)
def test_a_wrong_kind_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        learn(shop(50), **options)


@pytest.mark.parametrize("n_rows", [5, 8, 20])
def test_a_handful_of_rows_fit_and_answer(n_rows):
    data = shop(n_rows, seed=3)[["size", "visits", "price", "returns"]].assign(returns=np.arange(n_rows) % 2 == 0)
    model = CopulaBayesianNetwork([("size", "visits"), ("returns", "price"), ("size", "returns")]).fit(
        data, dependence="boosted"
    )
    assert np.isfinite(model.query(evidence={"visits": 3}).summary().to_numpy(float)).all()
    assert np.isfinite(model.score_samples(data)).all()
