"""Results of UniNet and PyBanshee, and the paper's scenarios on the final 2019-20 table."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork

BASELINE = {"MIN": 26, "AGE": 27}


def fitted(parents, data):
    model = CopulaBayesianNetwork([(parent, child) for child in parents for parent in parents[child]])
    return model.fit(data, parent_order=parents, ties="midrank")


@pytest.fixture
def banshee(reference_data):
    return json.loads((reference_data / "uninet" / "pybanshee_results.json").read_text())


@pytest.fixture
def cities(reference_data, banshee):
    return fitted(banshee["cities"]["parents"], pd.read_csv(reference_data / "uninet" / "cities.csv"))


@pytest.fixture
def bridge(reference_data):
    folder = reference_data / "uninet"
    return fitted(json.loads((folder / "bridge_parents.json").read_text()), pd.read_csv(folder / "bridge.csv"))


def test_the_bridge_matrix_is_uninets(bridge, reference_data):
    expected = pd.read_csv(reference_data / "uninet" / "bridge_rank_correlations.csv", index_col=0)
    np.testing.assert_allclose(bridge.rank_correlations().loc[expected.index, expected.columns], expected, atol=1e-4)


def test_narrow_intervals_on_the_bridge_approach_exact_evidence(bridge):
    ends = {name: bridge.margins[name].quantile([0.80, 0.801, 0.802]) for name in ["WA1", "PGA", "fc", "MaxM2"]}
    narrow = bridge.query(["U2", "MaxP"], {name: (low, high) for name, (low, _, high) in ends.items()}).summary()
    exact = bridge.query(["U2", "MaxP"], {name: middle for name, (_, middle, _) in ends.items()}).summary()
    assert ((narrow - exact).abs().max(axis=1) < 0.05 * exact["sd"]).all()


def test_the_cities_matrix_is_pybanshees(cities, banshee):
    names = banshee["cities"]["variables"]
    expected = banshee["cities"]["rank_correlations"]
    np.testing.assert_allclose(cities.rank_correlations().loc[names, names], expected, rtol=0, atol=1e-9)


def test_the_cities_means_are_pybanshees(cities, banshee):
    query = banshee["cities"]["query"]
    means = cities.query(list(query["result"]), query["evidence"]).summary()["mean"]
    assert means.to_dict() == pytest.approx({name: row["mean"] for name, row in query["result"].items()}, rel=0.01)


def test_elicited_matrices_are_pybanshees(banshee):
    assert len(banshee["elicited"]) == 2
    for case in banshee["elicited"]:
        arcs = {
            (parent, child): rank
            for child, (parents, ranks) in enumerate(zip(case["parents"], case["arc_rank"], strict=True))
            for parent, rank in zip(parents, ranks, strict=True)
        }
        model = CopulaBayesianNetwork.from_experts(dict.fromkeys(range(len(case["R"])), stats.norm()), arcs)
        np.testing.assert_allclose(model.rank_correlations(), case["R"], rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("evidence", "variable", "expected"),
    [
        ({}, "WIN", 49.8),
        ({"OFFRTG": 121}, "WIN", 65.7),
        ({"DEFRTG": 99}, "WIN", 65.8),
        ({}, "OFFRTG", 108.5),
        ({"WIN": 75}, "OFFRTG", 111.1),
        ({}, "DEFRTG", 108.6),
        ({"WIN": 75}, "DEFRTG", 105.2),
        ({"AGE": 26}, "WIN", 49.1),
        ({"AGE": 35}, "WIN", 54.7),
    ],
)
def test_the_papers_scenarios(nba_model, evidence, variable, expected):
    summary = nba_model.query([variable], BASELINE | evidence).summary()
    assert summary.loc[variable, "mean"] == pytest.approx(expected, abs=0.1)


def test_the_four_factors_scenario(nba_model, nba_players):
    better = nba_players[["EFG", "OREB", "FTA_RATE", "TO_RATIO"]].mean() * [1.1, 1.1, 1.1, 0.9]
    summary = nba_model.query(["WIN"], BASELINE | better.to_dict()).summary()
    assert summary.loc["WIN", "mean"] == pytest.approx(52.2, abs=0.5)


def test_pace_does_not_matter_once_the_markov_blanket_is_fixed(nba_model):
    assert set(nba_model.get_markov_blanket("WIN")) == {"OFFRTG", "DEFRTG", "AGE"}
    fixed = BASELINE | {"OFFRTG": 110, "DEFRTG": 110}
    slow, fast = nba_model.response_curve("WIN", "PACE", [98, 105], fixed)["mean"]
    assert slow == pytest.approx(fast, abs=1e-8)
