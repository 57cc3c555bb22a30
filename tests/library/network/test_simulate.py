import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.continuous import LinearGaussianCPD
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import RIVER_MARGINS, assert_summary_matches, fitted_river, river, tied_to_a_driver


def normal_chain():
    return CopulaBayesianNetwork.from_experts(dict.fromkeys("abc", stats.norm()), {("a", "b"): 0.7, ("b", "c"): -0.6})


def test_rows_have_the_networks_margins_and_rank_correlations():
    rows = river().simulate(50_000, seed=0)
    np.testing.assert_allclose(rows.corr("spearman"), river().rank_correlations(), atol=0.015)
    for name, margin in RIVER_MARGINS.items():
        assert stats.kstest(rows[name], margin.cdf).pvalue > 0.001


def test_a_seed_fixes_the_rows():
    model = fitted_river()
    assert model.simulate(5, seed=1).equals(model.simulate(5, seed=1))
    assert not model.simulate(5, seed=1).equals(model.simulate(5, seed=2))
    assert model.simulate(0).shape == model.simulate(0, evidence={"rain": (1, 9)}).shape == (0, 4)


def test_zeros_are_simulated_with_their_share():
    rng = np.random.default_rng(0)
    data = tied_to_a_driver(np.append(np.zeros(500), rng.exponential(size=500)), rng)
    rows = CopulaBayesianNetwork([("x", "y")]).fit(data).simulate(100_000, seed=0)
    assert (rows["y"] == 0).mean() == pytest.approx(0.5, abs=0.006)


def test_evidence_and_do_fill_their_columns_and_move_the_rest():
    model, given = fitted_river(), {"do": {"flow": 180.0}, "evidence": {"rain": 33.3}}
    rows = model.simulate(50_000, seed=0, **given)
    assert rows[["flow", "rain"]].drop_duplicates().to_numpy().tolist() == [[180.0, 33.3]]
    assert_summary_matches(model.query(["melt", "damage"], **given).summary(), rows)
    assert model.simulate(2, evidence=dict.fromkeys(model, 5)).eq(5).all(axis=None)


@pytest.mark.parametrize(
    "arguments",
    [
        {"do": {"b": 1.5}},
        {"evidence": {"c": 1.0}},
        {"virtual_intervention": [LinearGaussianCPD("b", [2.0], 0.5)]},
        {"virtual_intervention": [LinearGaussianCPD("b", [2.0], 0.5)], "evidence": {"a": 1.0}},
    ],
)
def test_with_normal_margins_it_simulates_what_pgmpys_gaussian_network_does(arguments):
    model = normal_chain()
    ours = model.simulate(50_000, seed=0, **arguments)
    theirs = model.to_linear_gaussian().simulate(50_000, seed=1, **arguments)[ours.columns].astype(float)
    np.testing.assert_allclose(ours.mean(), theirs.mean(), atol=0.03)
    np.testing.assert_allclose(ours.cov(), theirs.cov(), atol=0.04)


def test_virtual_interventions_that_it_cannot_honour_are_refused():
    model = normal_chain()
    with pytest.raises(ValueError, match="downstream"):
        model.simulate(virtual_intervention=[LinearGaussianCPD("b", [2.0], 0.5)], evidence={"c": 1})
    with pytest.raises(ValueError, match="no parents"):
        model.simulate(virtual_intervention=[LinearGaussianCPD("b", [2.0, 1.0], 0.5, ["a"])])
    with pytest.raises(ValueError, match="Unknown variable 'z'"):
        model.simulate(virtual_intervention=[LinearGaussianCPD("z", [2.0], 0.5)])


def test_latents_are_left_out_unless_asked_for():
    model = river().with_role("latents", ["melt"])
    everything = model.simulate(5, include_latents=True, seed=0)
    pd.testing.assert_frame_equal(model.simulate(5, seed=0), everything.drop(columns="melt"))


def test_missing_prob_blanks_that_share():
    rows = river().simulate(20_000, seed=0, missing_prob={"rain": 0.3, "flow": 1})
    assert rows.isna().mean().tolist() == pytest.approx([0.3, 0, 1, 0], abs=0.015)
    with pytest.raises(ValueError, match="between 0 and 1"):
        river().simulate(missing_prob={"rain": 30})
    with pytest.raises(ValueError, match="Did you mean 'rain'"):
        river().simulate(missing_prob={"rian": 0.3})
