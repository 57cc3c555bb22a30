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


def test_columns_that_rise_through_thirty_years_are_fitted_and_are_no_copies():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"year": np.arange(1990, 2020), "output": rng.gamma(2, size=30).cumsum()})
    model = learned(table)
    assert model.formulas == {}
    assert np.corrcoef(model.predict(table, ["output"]).output, table.output)[0, 1] > 0.99


def test_a_copy_along_an_unknown_curve_is_kept():
    x = np.random.default_rng(0).normal(size=200)
    model = learned(pd.DataFrame({"x": x, "y": np.arcsinh(3 * x)}))
    assert model.predict(pd.DataFrame({"y": [1.0]})).x.item() == pytest.approx(np.sinh(1) / 3, rel=0.01)


def test_a_rule_turns_to_obey_the_search_s_constraints():
    table = ruled_table(200)[["wage", "log_wage", "age", "school", "experience", "rent"]]
    model = learned(table, temporal_order=[["school", "experience"], ["age"]], required_edges=[("log_wage", "rent")])
    assert model.formulas == {"wage": "round(exp(log_wage), 2)", "age": "school + experience + 6"}
    assert model.has_edge("log_wage", "rent")
