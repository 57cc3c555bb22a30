import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, check_fit, example_network
from tests.support.copula_samples import chain
from tests.support.curved_samples import parabola, students_t


def findings(check):
    return list(check.misses[["first", "second", "aspect"]].itertuples(index=False, name=None))


def test_the_networks_own_tables_have_uniform_p_values():
    model = example_network()
    tables = [model.simulate(60, seed=seed, missing_prob={"flow": 0.2}) for seed in range(80)]
    checks = [check_fit(model, table, n_simulations=19, seed=seed) for seed, table in enumerate(tables)]
    assert sum(not check.passed for check in checks) <= stats.binom.ppf(0.99, 80, 0.05)
    assert np.mean([check.p_value for check in checks]) == pytest.approx(0.525, abs=0.1)


@pytest.mark.parametrize(("data", "aspect"), [(parabola(600), "curve"), (students_t(1500, 2), "spread")])
def test_one_gaussian_fails_where_a_mixture_passes(data, aspect):
    one, several = (CopulaBayesianNetwork([tuple(data)]).fit(data, n_components=count) for count in (1, "auto"))
    failed = check_fit(one, data)
    assert not failed.passed
    assert (*data, aspect) in findings(failed)
    assert 'dependence="auto" may help' in repr(failed)
    assert check_fit(several, data).passed


def test_an_absent_arc_shows_as_a_correlation():
    data = chain(300, 3)
    model = CopulaBayesianNetwork([("x0", "x1")])
    model.add_node("x2")
    check = check_fit(model.fit(data), data.assign(unused="text"))
    assert findings(check)[0] == ("x1", "x2", "correlation")
    assert check.misses.loc[0, "observed"] == pytest.approx(stats.spearmanr(data["x1"], data["x2"]).statistic)
    assert check.misses.loc[0, "expected"] == pytest.approx(0, abs=0.02)
    assert "may lack an arc" in check.advice


def test_a_level_of_a_category_is_named():
    rng = np.random.default_rng(0)
    kind = rng.choice(["calm", "quiet", "wild"], 600)
    data = pd.DataFrame({"kind": kind, "x": rng.normal(0, np.where(kind == "wild", 4, 1))})
    check = check_fit(CopulaBayesianNetwork([("kind", "x")]).fit(data), data, n_simulations=39)
    assert findings(check)[0] == ("x", "kind = wild", "curve")


def test_values_that_are_missing_for_a_reason_are_no_miss():
    model = example_network()
    data = model.simulate(2000, seed=0)
    assert check_fit(model, data.assign(flow=data["flow"].mask(data["rain"] > 20)), n_simulations=39).passed


def test_weights_undo_an_uneven_survey():
    model = example_network()
    people = model.simulate(6000, seed=0)
    chance = np.where((people["rain"] > 17) == (people["damage"] > 21), 0.25, 1)
    asked = np.random.default_rng(0).random(len(people)) < chance
    assert not check_fit(model, people[asked], n_simulations=39).passed
    assert check_fit(model, people[asked], sample_weight=1 / chance[asked], n_simulations=39).passed


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data.head(19), "at least 20 rows, and has 19"),
        (lambda data: data[["rain"]], "2 to 200 of the network's variables, and the data has 1"),
        (lambda data: data.assign(rain="wet"), "rain"),
    ],
)
def test_an_unusable_table_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        check_fit(example_network(), change(example_network().simulate(50, seed=0)))


@pytest.mark.parametrize("dependence", ["gaussian", "boosted"])
def test_formulas_constants_and_columns_that_do_not_always_apply_are_checked_too(dependence):
    data = parabola(400).assign(country="uk", double=lambda table: 2 * table["x"], loan=np.arange(400) % 2 == 0)
    data["amount"] = np.where(data["loan"], np.random.default_rng(5).normal(size=400), np.nan)
    tiers = ExpertKnowledge(temporal_order=[["x", "country", "loan"], ["double", "y", "amount"]])
    search = NonparanormalHillClimb(expert_knowledge=tiers, n_bootstraps=0, seed=0)
    model = CopulaBayesianNetwork.from_data(data, search, dependence=dependence)
    assert len(model.formulas) == 3
    check = check_fit(model, data, n_simulations=39)
    assert check.passed == (dependence == "boosted")
    assert "amount" not in {*check.misses["first"], *check.misses["second"]}
