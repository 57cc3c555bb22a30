"""A network that was learned from a table with a rule of each kind."""

import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork, CopulaRegressor, NonparanormalHillClimb, check_fit, scenario_intervals
from tests.support.ruled_tables import RULES, ruled_table

TABLE, NEW = ruled_table(400), ruled_table(120, seed=1)


@pytest.fixture(scope="module", params=["gaussian", "boosted"])
def model(request):
    search = NonparanormalHillClimb(n_bootstraps=0, seed=0)
    found = CopulaBayesianNetwork.from_data(TABLE, search, dependence=request.param)
    found.add_edges_from((*arc, {"undecided": False}) for arc in list(found.edges))
    assert found.dependence == request.param
    return found


def broken_in(rows):
    return [name for name, rule in RULES.items() if not rule(rows).all()]


def test_rules_hold_in_simulations_imputations_and_counterfactuals(model):
    rows = CopulaBayesianNetwork.from_json(model.to_json()).simulate(1_000, seed=0)
    assert (broken_in(rows), rows.dtypes.tolist()) == ([], TABLE.dtypes.tolist())
    assert broken_in(model.simulate(100, evidence={"country": "DE", "band": "old", "spending": 1_200}, seed=0)) == []
    assert broken_in(model.impute(NEW.mask(np.random.default_rng(0).random(NEW.shape) < 0.2), draw=True, seed=0)) == []
    imagined = model.counterfactual(NEW, {"age": 40, "loan": "yes", "log_wage": np.log(20)})
    assert (broken_in(imagined), set(imagined.band), set(imagined.wage)) == ([], {"middle"}, {20})


def test_evidence_on_a_copy_or_a_cut_is_evidence_on_its_source(model):
    for derived, source in [({"log_wage": np.log(15)}, {"wage": 15}), ({"band": "middle"}, {"age": (35, 49)})]:
        pd.testing.assert_frame_equal(model.query("rent", derived).summary(), model.query("rent", source).summary())
    assert model.query("city", {"country": "FR"}).probabilities("city")[["Lyon", "Paris"]].sum() == pytest.approx(1)


def test_each_column_follows_from_the_others_in_a_frame(model):
    for name in ["wage", "log_wage", "school", "rent", "spending", "city", "country", "band", "year"]:
        assert model.predict(NEW, [name])[name].tolist() == pytest.approx(NEW[name].tolist())
    ages = model.predict_quantiles(NEW[["band", "wage"]], [0.01, 0.99], ["age"])[NEW.band == "middle"]
    assert 35 <= ages.min(axis=None) < ages.max(axis=None) <= 49


@pytest.mark.parametrize("dependence", ["gaussian", "boosted"])
def test_a_long_frame_that_lacks_both_parts_of_a_total_matches_the_closed_form(dependence):
    x, y, error, noise = np.random.default_rng(0).normal(size=(4, 3_000))
    table = pd.DataFrame({"x": x, "y": y, "gauge": x + error / 2, "effect": y + noise / 2})
    model = CopulaBayesianNetwork([("x", "gauge"), ("y", "effect")])
    model.fit(table, formulas={"total": "x + y"}, dependence=dependence)
    rows = table[["gauge"]].assign(total=x + y)[:200]
    mean_x = (rows.total + 4 * rows.gauge) / 6  # the total's estimate has a precision of 2, and the gauge's of 4
    found = model.predict(rows, ["x", "effect"])
    assert (found.x - mean_x).abs().mean() < 0.12
    assert (found.effect - (rows.total - mean_x)).abs().mean() < 0.12
    assert (model.predict(rows[["gauge"]], ["total"]).total - 0.8 * rows.gauge).abs().mean() < 0.12


def test_a_row_that_breaks_a_rule_is_answered_from_its_sources_and_flagged(model):
    rows = TABLE[:3].assign(spending=TABLE.spending[:3].add([0, 50, 0]), country=[*TABLE.country[:2], "IT"])
    rows.loc[2, ["city", "code"]] = ["Lyon", 69]
    assert model.extrapolates(rows).tolist() == [False, True, True]
    pd.testing.assert_frame_equal(model.predict(rows[:2], ["hours"]), model.predict(TABLE[:2], ["hours"]))


def test_a_column_that_does_not_apply_has_no_answer(model):
    with pytest.raises(ValueError, match="'amount' does not apply"):
        model.query("amount", {"loan": "no"})
    assert model.query(["amount", "rent"], {"loan": "no"}).summary()["mean"].isna().tolist() == [True, False]
    assert model.query("loan", {"amount": 9_000}).probabilities("loan")["yes"] == 1
    assert model.predict(NEW, ["amount"]).amount.isna().equals(NEW.loan == "no")
    assert model.impute(NEW).amount.isna().equals(NEW.loan == "no")


@pytest.mark.parametrize("dependence", ["gaussian", "boosted"])
def test_a_column_is_answered_for_the_rows_to_which_it_applies(dependence):
    table = ruled_table(3_000)[["wage", "hours", "rent", "loan", "amount"]]  # its mean is then known within 1.3%
    model = CopulaBayesianNetwork.from_data(
        table, NonparanormalHillClimb(n_bootstraps=0, seed=0), dependence=dependence
    )
    assert model.query("amount").summary()["mean"].item() == pytest.approx(table.amount.mean(), rel=0.02)


def test_a_rule_with_a_few_misses_survives_a_resample_and_a_wrong_one_is_refused():
    table = TABLE[["rent", "food", "spending"]][:40].copy()
    table.loc[:2, "spending"] += 200
    model = CopulaBayesianNetwork([("rent", "food")]).fit(table, formulas={"spending": "rent + food"})
    assert model.refit(table.iloc[[0, 0, 1, 1, 2, 2, *range(6, 40)]]).formulas == model.formulas
    with pytest.raises(ValueError, match="does not follow its formula in 20 of 40"):
        model.refit(table.assign(spending=table.rent + table.food + [0, 200] * 20))


def test_setting_a_copy_sets_its_source_and_setting_a_total_is_refused(model):
    assert set(model.simulate(5, do={"code": 69}, seed=0).city) == {"Lyon"}
    with pytest.raises(ValueError, match=r"Set \['rent', 'food'\] instead"):
        model.query("wage", do={"spending": 1_000})


@pytest.fixture(scope="module")
def stated():
    arcs = [("rent", "food"), ("rent", "spending"), ("food", "spending"), ("rent", "wage"), ("food", "wage")]
    return CopulaBayesianNetwork(arcs).fit(TABLE, formulas={"spending": "rent + food", "share": "rent / spending"})


def test_fit_takes_formulas_with_or_without_a_column_and_keeps_them(stated):
    assert stated.refit(NEW).formulas == stated.copy().fit(NEW).formulas == stated.formulas
    assert stated.query("share").summary()["mean"].item() == pytest.approx((TABLE.rent / TABLE.spending).mean(), 0.01)
    with pytest.raises(ValueError, match="'spending' does not follow its formula in 400 of 400"):
        stated.copy().fit(TABLE, formulas=stated.formulas | {"spending": "rent - food"})
    with pytest.raises(ValueError, match="'log_wage' is a formula, so its children must be formulas"):
        CopulaBayesianNetwork([("wage", "log_wage"), ("log_wage", "rent")]).fit(
            TABLE, formulas={"log_wage": "log(wage)"}
        )


def test_the_tools_around_a_network_take_formulas(stated):
    assert check_fit(stated, TABLE).misses.empty
    intervals = scenario_intervals(
        stated, TABLE, {"dear": {"rent": 900}}, search=None, variables=["spending"], n_resamples=8, seed=0
    )
    mean = stated.query("spending", {"rent": 900}).summary()["mean"].item()
    assert intervals["mean_low"].iloc[0] < mean < intervals["mean_high"].iloc[0]


def test_an_estimator_predicts_a_copy_exactly():
    regressor = CopulaRegressor(dependence="gaussian").fit(TABLE[["log_wage", "age"]], TABLE.wage)
    np.testing.assert_allclose(regressor.predict(NEW[["log_wage", "age"]]), NEW.wage)
