import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pgmpy.base import DAG
from scipy import stats
from scipy.special import expit

from pgmpy_npbn import estimate_effect
from tests.support.studies import DESIGNS


def confounded(n_rows=4000, selection=1.0):
    """The effect is 1 + x, and rows with a high x are treated more often."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, n_rows))
    t = rng.random(n_rows) < expit(selection * x)
    return pd.DataFrame({"x": x, "t": t, "y": 2 * x + t * (1 + x) + noise / 2})


def assert_near(effect, truth):
    """Within 3.3 standard errors, which are small."""
    assert np.all(np.abs(effect.estimate - truth) < effect.high - effect.low)
    assert np.all(effect.high - effect.low < 0.25)


def said(effect):
    return " ".join(str(effect).split())


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_hold_the_true_effect(design):
    held = 0
    for study in (DESIGNS[design](1500, seed) for seed in range(2000, 2010)):
        effect = estimate_effect(study.data, "t", "y", adjust=study.causes, groups=study.groups)
        held += effect.low < study.effect < effect.high
        assert effect.high - effect.low < (1.2 if design in ("clusters", "rare treatment") else 0.3)
    assert held >= 7


def test_with_nothing_held_fixed_it_is_welchs_interval():
    data = confounded(25)
    effect = estimate_effect(data, "t", "y", adjust=[], level=0.95)
    expected = stats.ttest_ind(data["y"][data["t"]], data["y"][~data["t"]], equal_var=False).confidence_interval(0.95)
    assert (effect.low, effect.high) == pytest.approx(expected)


@pytest.mark.parametrize("treatment", ["x", "t"])
def test_robustness_is_cinelli_and_hazletts(treatment):
    data = confounded(selection=0).assign(t=lambda frame: frame["t"] * 1.0)
    fit = smf.ols(f"y ~ {treatment}", data).fit()
    f = fit.tvalues[treatment] / np.sqrt(fit.df_resid)
    effect = estimate_effect(data, treatment, "y", adjust=[])
    assert effect.estimate == pytest.approx(fit.params[treatment])
    assert effect.robustness == pytest.approx((np.sqrt(f**4 + 4 * f**2) - f**2) / 2, rel=1e-3)


def test_among_the_treated_and_with_weights_the_average_is_over_those_rows():
    data = confounded()
    assert_near(estimate_effect(data, "t", "y", adjust=["x"]), 1)
    assert_near(estimate_effect(data, "t", "y", adjust=["x"], among="treated"), 1 + data["x"][data["t"]].mean())
    weights = np.where(data["x"] > 0, 4.0, 1.0) * (np.arange(len(data)) % 10 > 0)
    weighted = estimate_effect(data, "t", "y", adjust=["x"], sample_weight=weights)
    assert_near(weighted, 1 + np.average(data["x"], weights=weights))


def test_repeating_the_rows_of_a_group_tells_nothing_new():
    data = confounded(300)
    once = estimate_effect(data, "t", "y", adjust=["x"])
    repeated = estimate_effect(pd.concat([data] * 10), "t", "y", adjust=["x"], groups=np.tile(data.index, 10))
    assert repeated.high - repeated.low == pytest.approx(once.high - once.low, rel=0.15)


def test_without_overlap_it_says_for_which_rows_the_answer_holds():
    data = confounded(8000)
    data.loc[data["x"] < 0, "t"] = False
    data["y"] = data["x"] + data["t"] * (1 + data["x"]) + np.random.default_rng(1).normal(0, 0.5, len(data))
    effect = estimate_effect(data, "t", "y", adjust=["x"])
    assert effect.overlap == pytest.approx(0.5, abs=0.06)
    assert (effect.rows == (data["x"] > 0)).mean() > 0.94
    assert_near(effect, 1 + data["x"][effect.rows].mean())
    assert "holds for only" in said(effect)
    assert "x: it is at most" in said(effect)


def test_each_level_is_compared_with_the_control():
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    arm = (np.outer(x, [0, 0.6, -0.6]) + rng.gumbel(size=(4000, 3))).argmax(axis=1)
    data = pd.DataFrame({"x": x, "t": np.array(["drug", "none", "rest"])[arm], "y": x + rng.normal(size=4000)})
    data["y"] += np.array([2, 0, -1])[arm]
    effect = estimate_effect(data, "t", "y", adjust="x", control="none")
    assert effect.estimate.index.tolist() == effect.rows.columns.tolist() == ["drug", "rest"]
    assert_near(effect, [2, -1])
    assert "t = rest, rather than none, lowers y" in said(effect)


def test_a_yes_no_outcome_gives_a_change_in_its_probability():
    data = confounded()
    chances = expit(data["x"].to_numpy() + np.c_[[0, 1]])
    is_cured = np.random.default_rng(1).random(len(data)) < np.where(data["t"], chances[1], chances[0])
    effect = estimate_effect(data.assign(y=np.where(is_cured, "yes", "no")), "t", "y", adjust=["x"])
    assert_near(effect, np.mean(chances[1] - chances[0]))
    assert f"the chance of y = yes by an estimated {100 * effect.estimate:.1f} percentage points" in said(effect)


def test_missing_values_do_not_bias_it():
    data, rng = confounded(8000), np.random.default_rng(1)
    data["y"] = data["y"].mask(rng.random(len(data)) < expit(data["x"] - 1))
    assert_near(estimate_effect(data, "t", "y", adjust=["x"]), 1)
    data = confounded(8000).mask(rng.random(data.shape) < 0.2).astype({"t": "boolean"})
    effect = estimate_effect(data, "t", "y", adjust=["x"])
    assert_near(effect, 1)
    assert f"missing values ({data.isna().any(axis=1).sum():,})" in said(effect)


def test_a_table_without_a_complete_row_is_imputed():
    rng, data = np.random.default_rng(1), confounded(1500)
    noise = pd.DataFrame(rng.normal(size=(len(data), 3)), columns=list("abc"))
    data = data.join(noise.mask(np.arange(len(data))[:, None] % 3 == np.arange(3))).assign(constant=1)
    data.loc[::7, "x"] = np.nan
    effect = estimate_effect(data, "t", "y", adjust=["x", *noise, "constant"])
    assert abs(effect.estimate - 1) < effect.high - effect.low < 0.6
    assert "were imputed" in said(effect)


def test_a_graph_without_the_arc_still_finds_the_effect_and_leaves_out_what_follows():
    data = confounded().assign(later=lambda frame: frame["y"] + frame["t"])
    effect = estimate_effect(data, "t", "y", graph=DAG([("x", "t"), ("x", "y"), ("t", "later"), ("y", "later")]))
    assert effect.adjusted_for == ["x"]
    assert effect.estimate == estimate_effect(data, "t", "y", adjust=["x"]).estimate


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_answer_scales_with_the_unit(unit):
    data = confounded(500)
    plain, scaled = (estimate_effect(data.assign(y=data["y"] * k), "t", "y", adjust=["x"]) for k in (1, unit))
    assert (scaled.low / unit, scaled.high / unit) == pytest.approx((plain.low, plain.high), rel=0.01)
    assert scaled.robustness == pytest.approx(plain.robustness, rel=0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adjust": None}, "either adjust="),
        ({"graph": DAG([("t", "y")])}, "either adjust="),
        ({"adjust": ["x", "y"]}, "cannot be held fixed"),
        ({"adjust": ["xx"]}, "Did you mean 'x'"),
        ({"adjust": ["copy"]}, "all but decided"),
        ({"treatment": "x", "adjust": ["double"]}, "all but decided"),
        ({"treatment": "double", "among": "treated"}, "is a number"),
        ({"treatment": "y"}, "both 'y'"),
        ({"treatment": "constant"}, "same value"),
        ({"treatment": "once"}, "Only one row"),
        ({"outcome": "label"}, "has 3 labels"),
        ({"outcome": "empty"}, "'empty': 300"),
        ({"among": "some"}, "among must be"),
        ({"control": "maybe"}, "Unknown level"),
        ({"level": 90}, "level must"),
    ],
)
def test_a_question_without_an_answer_is_refused(changes, message):
    data = confounded(300)
    data = data.assign(copy=data["t"], double=2 * data["x"], constant=1, once=data.index == 0, empty=np.nan)
    with pytest.raises(ValueError, match=message):
        estimate_effect(
            data.assign(label=list("abc") * 100), **{"treatment": "t", "outcome": "y", "adjust": ["x"], **changes}
        )
