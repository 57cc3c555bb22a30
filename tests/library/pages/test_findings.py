import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from pgmpy_npbn.pages import Label, Variable
from pgmpy_npbn.pages.findings import find_associations


def findings(data, groups=None, weights=None, label=None):
    outcome = Variable("y", data["y"], label).outcome()
    return find_associations(outcome, [Variable(name, data[name]) for name in data if name != "y"], groups, weights)


def phrases(associations):
    return [one.phrase for one in associations]


def test_a_difference_and_its_clustered_interval_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    groups, weights, x = rng.integers(30, size=800), rng.uniform(1, 3, 800), rng.normal(size=800)
    y = x + rng.normal(size=30)[groups] + rng.normal(size=800)
    (found,) = findings(pd.DataFrame({"x": x, "y": y}), groups, weights).clear
    ends = np.r_[x.argsort()[:200], x.argsort()[-200:]]
    fit = sm.WLS(y[ends], sm.add_constant(1.0 * (x[ends] > 0)), weights[ends]).fit(
        cov_type="cluster", cov_kwds={"groups": groups[ends]}, use_t=True
    )
    assert found.difference == pytest.approx(fit.params[1])
    assert [found.low, found.high] == pytest.approx(fit.conf_int(0.1)[1], abs=0.002)


def test_noise_is_seldom_a_finding_even_among_many_columns_and_in_groups():
    rng, n_with_findings = np.random.default_rng(1), 0
    for _ in range(60):
        groups = np.repeat(np.arange(30), 12)
        values = rng.normal(size=(30, 14))[groups] + rng.normal(size=(360, 14))
        n_with_findings += bool(findings(pd.DataFrame(values, columns=[*"abcdefghijklm", "y"]), groups).clear)
    assert n_with_findings <= 7


def test_only_a_clear_lead_is_a_lead():
    a, b, c, d, e, noise = np.random.default_rng(0).normal(size=(6, 1500))
    data = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e})
    assert sorted(phrases(findings(data.assign(y=a - b + 0.3 * c + noise)).leaders)) == ["higher a", "lower b"]
    assert findings(data.assign(y=a + b + c + d + e)).leaders == []


def test_findings_turn_towards_the_better_side():
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    (found,) = findings(pd.DataFrame({"x": x, "y": x + noise}), label=Label("Errors", better="lower")).clear
    assert (found.phrase, found.high < 0) == ("lower x", True)


def test_a_u_shape_a_rare_value_and_a_category_are_found():
    rng = np.random.default_rng(0)
    x, rare, kind = rng.normal(size=900), 1.0 * (rng.random(900) < 0.06), pd.Categorical(rng.choice(list("abc"), 900))
    data = pd.DataFrame(
        {"x": x, "rare": rare, "kind": kind, "y": x**2 + 3 * rare + 0.8 * (kind == "b") - 0.6 * (kind == "c")}
    )
    assert phrases(findings(data).clear) == ["higher rare", "very low or very high x", "kind = b rather than c"]


def test_a_perfect_split_still_has_an_interval_and_a_tiny_side_is_not_judged():
    x = np.arange(40.0)
    found = findings(pd.DataFrame({"x": x, "few": 1.0 * (x > 37), "y": pd.Categorical(x > 19)}))
    assert found.clear[0].low < 90 < found.clear[0].difference == 100
    assert found.clear[0].high == 100
    assert [variable.name for variable in found.untested] == ["few"]


def test_a_category_names_its_highest_and_lowest_labels_unless_one_is_too_rare_to_tell():
    rng = np.random.default_rng(0)
    job = np.repeat(["fixed", "freelance", "part time", "odd"], [600, 300, 100, 5])
    y = rng.normal(size=len(job)) + (job == "fixed") - 1.0 * (job == "part time")
    data = pd.DataFrame({"job": pd.Categorical(job), "y": y})
    data.loc[job == "odd", "y"] = [-30, -9, 0, 4, 20]
    (found,) = findings(data).clear
    means = data.groupby("job", observed=True)["y"].mean()
    assert found.phrase == "job = fixed rather than part time"
    assert found.difference == pytest.approx(means["fixed"] - means["part time"])


def test_missing_values_are_a_finding_only_where_the_target_differs():
    rng = np.random.default_rng(0)
    (a, b, noise), (hides_a, hides_b) = rng.normal(size=(3, 600)), rng.random((2, 600)) < 0.2
    data = pd.DataFrame({"a": np.where(hides_a, np.nan, a), "b": np.where(hides_b, np.nan, b), "y": hides_a + noise})
    (found,) = findings(data).clear
    assert (found.phrase, found.side.n_rows) == ("a missing", hides_a.sum())


def test_clear_means_that_the_interval_misses_zero_and_leaders_overlap_no_other():
    rng, n_borderline = np.random.default_rng(2), 0
    for _ in range(30):
        data = pd.DataFrame(rng.normal(size=(200, 10)), columns=list("abcdefghij"))
        found = findings(data.assign(y=data @ np.geomspace(0.05, 1, 10) + rng.normal(size=200)))
        assert all(one.low > 0 for one in found.clear)
        assert all(round(one.low, 1) <= 0 for one in found.unclear)
        assert all(one.low > other.high for one in found.leaders for other in found.clear[len(found.leaders) :])
        n_borderline += any(one.p_value < 0.1 for one in found.unclear)
    assert n_borderline >= 5


@pytest.mark.parametrize(
    ("labels", "ordered", "explained"),
    [
        (["bad", "good", "good"], False, "bad"),
        (["low", "not low", "not low"], False, "low"),
        (["No", "Yes", "Yes"], False, "Yes"),
        (["a", "b", "b", "c"], False, "b"),
        (["a", "b", "b", "c"], True, "c"),
    ],
)
def test_the_label_to_explain_by_default(labels, ordered, explained):
    assert Variable("y", pd.Series(pd.Categorical(labels, ordered=ordered))).outcome().label == explained


def test_labels_with_numbers_are_shown_in_their_order():
    ages = Variable("age", pd.Series(["5-9", "10-19", "0-4", "100+"], dtype="category"))
    assert ages.shown_levels == ["0-4", "5-9", "10-19", "100+"]
