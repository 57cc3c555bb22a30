"""Experts' networks with formulas, against closed forms: the logarithms of their variables are jointly normal."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork

RHO = 2 * np.sin(np.pi * 0.4 / 6)
VARIANCE = 0.6**2 + 1 + 2 * RHO * 0.6
LOSS = stats.lognorm(VARIANCE**0.5)
SLOPE = (0.6**2 + RHO * 0.6) / VARIANCE  # of log frequency on log loss
LEFT = 0.6**2 - SLOPE**2 * VARIANCE


@pytest.fixture(scope="module")
def risk():
    margins = {"frequency": stats.lognorm(0.6), "severity": stats.lognorm(1)}
    formulas = {"loss": "frequency * severity", "payout": "min(loss, 5)"}
    return CopulaBayesianNetwork.from_experts(margins, {("frequency", "severity"): 0.4}, formulas=formulas)


def mean_of(model, name, evidence=None, do=None):
    return model.query(name, evidence, do).summary()["mean"].item()


def test_a_product_has_the_exact_mean_far_quantile_and_shortfall(risk):
    answer = risk.query("loss")
    shortfall = LOSS.mean() * stats.norm.cdf(VARIANCE**0.5 - stats.norm.ppf(0.99)) / 0.01
    assert answer.summary()["mean"].item() == pytest.approx(LOSS.mean(), rel=0.01)
    assert answer.quantiles(0.999).iloc[0, 0] == pytest.approx(LOSS.ppf(0.999), rel=0.01)
    assert answer.tail_means(0.99).iloc[0, 0] == pytest.approx(shortfall, rel=0.01)


def test_a_total_with_one_part_gives_the_other(risk):
    assert mean_of(risk, "severity", {"loss": 12, "frequency": 3}) == 4
    assert risk.query("severity", {"loss": 12, "frequency": 3, "severity": 9}).implausible


def test_a_total_alone_gives_the_exact_posterior_and_the_same_one_each_time(risk):
    assert mean_of(risk, "frequency", {"loss": 20}) == pytest.approx(20**SLOPE * np.exp(LEFT / 2), rel=0.01)
    assert mean_of(risk, "frequency", {"loss": 20}) == mean_of(risk, "frequency", {"loss": 20})
    rows = risk.simulate(50, evidence={"loss": 20}, seed=0)
    np.testing.assert_allclose(rows.frequency * rows.severity, 20)


def test_a_rare_range_is_answered_and_an_impossible_one_refused(risk):
    shift = SLOPE * VARIANCE**0.5
    exact = np.exp(0.6**2 / 2) * stats.norm.cdf(shift - stats.norm.ppf(0.99)) / 0.01
    assert mean_of(risk, "frequency", {"loss": (LOSS.ppf(0.99), None)}) == pytest.approx(exact, rel=0.02)
    with pytest.raises(ValueError, match="'payout' is impossible"):
        mean_of(risk, "frequency", {"payout": ">6"})


def test_setting_a_formula_moves_only_its_children(risk):
    assert mean_of(risk, "payout", do={"loss": 3}) == 3
    assert mean_of(risk, "frequency", do={"loss": 3}) == pytest.approx(np.exp(0.6**2 / 2), rel=1e-3)


def test_each_row_is_answered_from_its_own_total(risk):
    rows = pd.DataFrame({"loss": np.geomspace(0.1, 10, 100)})
    errors = risk.predict(rows, ["frequency"]).frequency / (rows.loss**SLOPE * np.exp(LEFT / 2)) - 1
    assert abs(errors.mean()) < 0.01
    assert errors.abs().max() < 0.1
    given = risk.predict(rows.rename(columns={"loss": "frequency"}), ["loss"]).loss
    np.testing.assert_allclose(given, rows.loss ** (1 + RHO / 0.6) * np.exp((1 - RHO**2) / 2), rtol=0.01)


def test_override_keeps_replaces_and_adds_formulas(risk):
    changed = risk.override({"severity": stats.lognorm(1, scale=2)}, formulas={"payout": "severity / 2", "z": "1"})
    assert changed.margins["loss"].quantile(0.5) == pytest.approx(2, rel=0.01)
    assert (list(changed.predecessors("payout")), list(changed)[-1]) == (["severity"], "z")
    assert changed != risk == pickle.loads(pickle.dumps(risk)) == CopulaBayesianNetwork.from_json(risk.to_json())


def test_newer_distributions_and_labelled_probabilities():
    mixed = stats.Mixture([stats.Normal(mu=0, sigma=1), stats.Normal(mu=6, sigma=2)], weights=[0.75, 0.25])
    margins = {
        "n": stats.Normal(mu=3, sigma=2),
        "mixed": mixed,
        "state": {"dry": 0.7, "wet": 0.3},
        "fee": {50: 0.1, 0: 0.9},
    }
    model = CopulaBayesianNetwork.from_experts(margins, {("n", "state"): 0.6})
    answer = CopulaBayesianNetwork.from_json(model.to_json()).query()
    assert answer.summary()["mean"].tolist() == pytest.approx([3, 1.5, 0.3, 5], rel=1e-3)
    assert answer.tail_means(0.8).loc["fee"].item() == pytest.approx(25, rel=0.01)
    assert answer.tail_means(0.5, lower=True).loc["n"].item() == pytest.approx(3 - 4 * stats.norm.pdf(0), rel=1e-3)
    assert model.query("state", {"n": 7}).probabilities("state")["wet"] > 0.7
    cut_off = CopulaBayesianNetwork.from_experts({"t": stats.truncate(stats.Normal(), lb=0)}, {})
    assert mean_of(cut_off, "t") == pytest.approx(2 * stats.norm.pdf(0), rel=1e-3)
    with pytest.raises(ValueError, match=r"'state'.*add up to 0\.9"):
        model.override({"state": {"dry": 0.6, "wet": 0.3}})
