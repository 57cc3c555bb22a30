import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork, example_network
from pgmpy_npbn.network.undecided import followers
from tests.library.network.mixed import DEPENDENCES, KINDS, mixed_network, mixed_table, network_of_kind


def chain(x, noise):
    m = np.exp(0.6 * x + 0.4 * noise[0])
    return pd.DataFrame({"x": x, "m": m, "y": (np.log(m) - 0.3 * x + 0.5 * noise[1]) ** 3})


def test_rows_come_out_as_their_own_equations_say():
    x, *noise = np.random.default_rng(0).normal(size=(3, 4000))
    data, truth = chain(x, noise), chain(x / 2, noise)
    found = CopulaBayesianNetwork([("x", "m"), ("m", "y"), ("x", "y")]).fit(data).counterfactual(data, {"x": x / 2})
    assert ((found - truth).abs().mean() < 0.12 * (data - truth).abs().mean()).all()


def test_an_interaction_is_followed_though_a_mixture_fits_nearly_as_well():
    z, *noise = np.random.default_rng(0).normal(size=(4, 1500))

    def rows(x):
        m = np.tanh(x) + noise[1] / 2
        return pd.DataFrame({"z": z, "x": x, "m": m, "y": z * x + m + noise[2] / 2})

    data, truth = rows(0.6 * z + 0.8 * noise[0]), rows(np.ones(1500))
    model = CopulaBayesianNetwork([("z", "x"), ("x", "m"), ("z", "y"), ("m", "y"), ("x", "y")])
    found = model.fit(data, dependence="auto").counterfactual(data, {"x": 1.0})
    assert (found - truth)["y"].abs().mean() < 0.12 * (data - truth)["y"].abs().mean()


@pytest.mark.parametrize("options", [{"n_components": 5}, {"dependence": "boosted"}])
def test_a_curve_is_followed_across_its_turn(options):
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    data = pd.DataFrame({"x": x, "y": x**2 + noise / 2})
    found = CopulaBayesianNetwork([("x", "y")]).fit(data, **options).counterfactual(data, {"x": -1.5})
    assert np.median(np.abs(found["y"] - (2.25 + noise / 2))) < 0.25


@pytest.mark.parametrize("kind", DEPENDENCES)
@pytest.mark.parametrize("name", KINDS)
def test_setting_a_variable_to_its_own_value_returns_the_row(name, kind):
    data = mixed_table(0)[0][:200].assign(note="kept").set_axis(range(400, 0, -2))
    data.loc[data.index[::3], ["size", "region", "grade"]] = np.nan
    found = network_of_kind(0, kind).counterfactual(data, {name: data[name]})
    pd.testing.assert_frame_equal(found, data, check_exact=True)


@pytest.mark.parametrize("kind", DEPENDENCES)
@pytest.mark.parametrize("do", [{"flag": True}, {"region": "north"}, {"score": 1.0}, {"spend": 0.0}, {"visits": 2}])
@pytest.mark.parametrize("seed", [0, 1])
def test_the_counterfactuals_of_all_rows_are_distributed_as_do_says(seed, do, kind):
    model = network_of_kind(seed, kind)
    rows = model.simulate(6000, seed=0)
    found, expected = model.counterfactual(rows, do), model.simulate(20000, do=do, seed=1)
    assert found.dtypes.equals(rows.dtypes)
    still = [name for name in model if name not in [*do, *followers(model, do)[0]]]
    pd.testing.assert_frame_equal(found[still], rows[still], check_exact=True)
    found, expected = (pd.get_dummies(frame).astype(float) for frame in (found, expected))
    assert ((found.mean() - expected.mean()).abs() <= 0.06 * expected.std()).all()


@pytest.mark.parametrize("kind", DEPENDENCES)
def test_the_same_call_gives_the_same_rows_and_missing_values_stay(kind):
    model = network_of_kind(0, kind)
    data = model.simulate(50, seed=0, missing_prob=dict.fromkeys(KINDS, 0.2))
    root = next(name for name in model if not model.get_parents(name))
    do = {root: data[root].dropna().iloc[0]}
    found = model.counterfactual(data, do)
    pd.testing.assert_frame_equal(found, model.counterfactual(data, do))
    assert found.drop(columns=root).isna().equals(data.drop(columns=root).isna())
    assert (found[root] == do[root]).all()
    assert model.counterfactual(data[:0], do).shape == (0, len(KINDS))


def test_a_value_that_the_column_cannot_hold_stays_as_given():
    assert mixed_network(0).counterfactual(mixed_table(0)[0][:3], {"visits": 2.5})["visits"].tolist() == [2.5] * 3


def test_dates_and_cents_stay_what_they_are():
    days, noise = np.random.default_rng(0).normal(size=(2, 300))
    ordered = pd.Timestamp("2024-06-01") + pd.to_timedelta((30 * days).round(), "D")
    data = pd.DataFrame({"ordered": ordered, "price": (days + noise).round(2), "paid": ordered + pd.Timedelta(days=3)})
    data["paid"] += pd.to_timedelta((2 * noise).round(), "D")
    model = CopulaBayesianNetwork([("ordered", "price"), ("ordered", "paid")]).fit(data)
    later = data["ordered"] + pd.Timedelta(days=10, hours=6)
    found = model.counterfactual(data, {"ordered": later})
    assert found.dtypes.equals(data.dtypes)
    assert (found["ordered"] == later).all()
    assert (found["paid"] - data["paid"]).median().days in (9, 10, 11)
    assert found["price"].equals(found["price"].round(2))
    assert (model.counterfactual(data, {"price": 0.125})["price"] == 0.125).all()


def test_a_formula_follows_its_inputs():
    size, luck = np.random.default_rng(0).normal(size=(2, 500))
    data = pd.DataFrame({"width": np.exp(size / 3), "height": np.exp((size + luck) / 4)})
    data["area"] = data["width"] * data["height"]
    model = CopulaBayesianNetwork([("width", "height"), ("width", "area"), ("height", "area")])
    model.fit(data, formulas={"area": "width * height"})
    found = model.counterfactual(data, {"width": 1.5})
    assert np.allclose(found["area"], 1.5 * found["height"])
    pd.testing.assert_frame_equal(model.counterfactual(data, {"width": data["width"]}), data, check_exact=True)
    gaps = data["area"][:5] - model.query(["area"]).summary()["mean"].item()
    assert np.allclose(model.explain(data[:5], "area").sum(axis=1), gaps, atol=0.01)
    assert model.to_discrete(3).check_model()


def test_undecided_arcs_are_refused_or_held():
    margins = dict.fromkeys("abcd", stats.norm())
    model = CopulaBayesianNetwork.from_experts(margins, {("a", "b"): 0.6, ("b", "c"): 0.5, ("a", "d"): 0.5})
    model.edges["a", "b"]["undecided"] = True
    rows = model.simulate(20, seed=0, missing_prob={"b": 0.5})
    with pytest.raises(ValueError, match="'a' - 'b'"):
        model.counterfactual(rows, {"a": 3.0})
    found = model.counterfactual(rows, {"a": rows["a"] + 1}, hold_undecided=True)
    assert followers(model, ["a"]) == (["d"], ["b"])
    pd.testing.assert_frame_equal(found[["b", "c"]], rows[["b", "c"]], check_exact=True)
    assert np.allclose(found["d"] - rows["d"], 2 * np.sin(np.pi / 12))


@pytest.mark.parametrize(
    ("do", "message"),
    [
        ({"rian": 1}, "Did you mean 'rain'"),
        ({"rain": [1, 2]}, "one for each of the 3 rows"),
        ({"rain": (1, 2)}, "one finite number"),
        ({"rain": [1, 2, np.inf]}, "infinite"),
        ({"rain": pd.Series([1, 2, 3], [7, 8, 9])}, "index"),
    ],
)
def test_a_wrong_setting_is_refused(do, message):
    with pytest.raises(ValueError, match=message):
        example_network().counterfactual(example_network().simulate(3, seed=0), do)
