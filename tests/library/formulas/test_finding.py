"""Which rules `from_data` finds, and which it leaves alone."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from pgmpy_npbn.formulas.finding import find_formulas
from pgmpy_npbn.tables import read_table
from tests.support.ruled_tables import RULES, ruled_table, table_without_rules


def found_in(table):
    return find_formulas(read_table(table))


def learned(table, **knowledge):
    search = NonparanormalHillClimb(n_bootstraps=0, expert_knowledge=ExpertKnowledge(**knowledge))
    return CopulaBayesianNetwork.from_data(table, search, dependence="gaussian")


@pytest.mark.parametrize("share_missing", [0, 0.1])
def test_each_kind_of_rule_is_found_as_people_write_it(share_missing):
    table = ruled_table(800)
    found = found_in(table.mask(np.random.default_rng(0).random(table.shape) < share_missing))
    assert found.keys() == RULES.keys()
    assert [found[name] for name in ("log_wage", "band", "experience", "spending", "bmi", "amount")] == [
        "log(wage)",
        "cut(age, [35, 50], ['young', 'middle', 'old'])",
        "age - school - 6",
        "round(rent + food, 2)",
        "round(weight / height ** 2, 1)",
        "amount if loan == 'yes' else missing",
    ]


def test_no_rule_is_found_where_there_is_none():
    assert [found_in(table_without_rules(seed)) for seed in range(40)] == [{}] * 40


def test_one_row_among_many_breaks_a_rule():
    table = ruled_table(6_000)[["rent", "food", "spending", "city", "country"]]
    table.loc[4_321, ["spending", "country"]] = [table.spending[4_321] + 0.05, "ES"]
    assert found_in(table) == {}


def test_clusters_are_no_cut_and_a_product_with_zeros_is_a_product():
    rng = np.random.default_rng(0)
    treated, x = rng.integers(2, size=300), rng.normal(size=300)
    table = pd.DataFrame({"treated": treated, "y": 9 * treated + rng.normal(size=300), "x": x, "both": treated * x})
    assert found_in(table) == {"both": "treated * x"}


@pytest.mark.parametrize("n_years", [30, 100])
def test_columns_that_rise_through_the_years_are_fitted_and_are_no_copies(n_years):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": 1920 + np.arange(n_years), "output": rng.gamma(2, size=n_years).cumsum()})
    model = learned(table)
    assert model.formulas == {}
    assert np.corrcoef(model.predict(table, ["output"]).output, table.output)[0, 1] > 0.99


def test_a_copy_along_an_unknown_curve_is_kept():
    x = np.random.default_rng(0).normal(size=200)
    model = learned(pd.DataFrame({"x": x, "y": np.arcsinh(3 * x)}))
    assert model.predict(pd.DataFrame({"y": [1.0]})).x.item() == pytest.approx(np.sinh(1) / 3, rel=0.01)


def test_a_curve_is_not_carried_beyond_the_rows_that_show_it():
    x = pd.Series(np.random.default_rng(0).normal(size=300))
    model = learned(pd.DataFrame({"x": x, "y": np.arcsinh(3 * x).mask(x > 0.5)}))
    assert model.formulas == {}
    assert model.predict(pd.DataFrame({"x": [1.0]})).y.item() > np.arcsinh(3 * 0.5)


def test_copies_whose_labels_do_not_all_meet_are_fitted():
    code = pd.Series(np.arange(200) % 5)
    labels = {"a": code.map(dict(enumerate("abcd"))), "b": code.map(dict(enumerate("wxyz", 1)))}
    model = learned(pd.DataFrame(labels))
    assert model.formulas == {"a": "a if b != 'z' else missing"}
    assert model.predict(pd.DataFrame({"a": ["c"]})).b.item() == "x"


def test_rows_of_weight_zero_break_no_rule():
    table = ruled_table(200)[["wage", "log_wage", "rent"]]
    table.loc[:49, "log_wage"] = 0
    search, weights = NonparanormalHillClimb(n_bootstraps=0), table.index >= 50
    model = CopulaBayesianNetwork.from_data(table, search, dependence="gaussian", sample_weight=weights)
    assert model.formulas == {"log_wage": "log(wage)"}


def test_a_column_that_is_missing_past_a_threshold_is_predicted_there():
    x, noise = np.random.default_rng(0).normal(size=(2, 1_000))
    table = pd.DataFrame({"x": x, "y": np.where(x > 0.3, np.nan, 0.8 * x + 0.6 * noise)})
    assert learned(table).predict(pd.DataFrame({"x": [1.0]})).y.item() == pytest.approx(0.8, abs=0.15)


def test_a_pile_closes_a_gate_and_a_threshold_closes_one_of_zeros():
    hours, income, wage, rate = np.random.default_rng(0).normal([20, 30, 20, 5], [20, 9, 3, 1], (400, 4)).T
    table = pd.DataFrame({"hours": hours.clip(0), "wage": np.where(hours > 0, wage, np.nan), "income": income})
    assert found_in(table.assign(rate=np.where(income >= 25, rate, 0))) == {
        "wage": "wage if hours > 0 else missing",
        "rate": "rate if income >= 25 else 0",
    }


def test_a_sum_of_numbers_that_vary_little_is_no_product():
    level, gap = np.random.default_rng(0).normal([480, 50], [35, 8], (50, 2)).round().T
    table = pd.DataFrame({"verbal": level, "math": level + gap, "total": 2 * level + gap})
    assert found_in(table) == {"total": "verbal + math"}


@pytest.mark.parametrize(("n_years", "per_year"), [(2, 12), (12, 12), (34, 4)])
@pytest.mark.parametrize("order", [["t", "year", "part"], ["year", "part", "t"]])
def test_a_count_of_periods_is_made_of_the_year_and_its_part(n_years, per_year, order):
    t = np.arange(n_years * per_year)
    table = pd.DataFrame({"t": t + 1, "year": 1990 + t // per_year, "part": t % per_year + 1})[order]
    found = found_in(table)
    assert found.keys() == {"t"}
    assert table.eval(found["t"]).equals(table.t)


def test_a_drawn_ratio_spreads_about_as_its_column_does():
    size, margin = np.random.default_rng(0).normal([7, 0.06], [1.5, 0.08], (200, 2)).T
    table = pd.DataFrame({"sales": np.exp(size), "profits": np.exp(size) * margin, "margin": margin})
    stated = CopulaBayesianNetwork([("sales", "profits")]).fit(table, formulas={"margin": "profits / sales"})
    rows = CopulaBayesianNetwork.from_json(stated.to_json()).simulate(2_000, seed=0)
    assert rows.margin.std() == pytest.approx(0.08, rel=0.5)
    np.testing.assert_allclose(rows.margin, rows.profits / rows.sales)


def test_a_rule_turns_to_obey_the_search_s_constraints():
    table = ruled_table(200)[["wage", "log_wage", "age", "school", "experience", "rent"]]
    model = learned(table, temporal_order=[["school", "experience"], ["age"]], required_edges=[("log_wage", "rent")])
    assert model.formulas == {"wage": "round(exp(log_wage), 2)", "age": "school + experience + 6"}
    assert model.has_edge("log_wage", "rent")
