import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from tests.library.network.mixed import mixed_network, mixed_table


def rectangles(n_rows, seed):
    width, height, noise = np.random.default_rng(seed).lognormal(0, 0.4, (3, n_rows))
    return pd.DataFrame({"width": width, "height": height, "area": width * height * noise**0.15})


def test_ordinary_values_that_never_occur_together_are_flagged():
    data = rectangles(400, 0)
    model = CopulaBayesianNetwork([("width", "area"), ("height", "area")]).fit(data)
    odd, usual = {"width": 1.3, "height": 1.3, "area": 0.7}, {"width": 1.3, "height": 1.3, "area": 1.7}
    posterior = model.query(evidence=odd)
    assert (posterior.implausible, posterior.extrapolated) == (True, [])
    assert model.query(evidence={"width": ">1.3", "height": ">1.3", "area": "<0.7"}).implausible
    assert not model.query(evidence=usual).implausible
    assert not model.query().implausible
    rows = pd.DataFrame([odd, usual, {**odd, "height": np.nan}, {"width": 99}])
    assert model.extrapolates(rows).tolist() == [True, False, False, True]
    curve = model.response_curve("area", "width", [0.5, 1.3], {"height": 1.3})
    assert not curve["extrapolated"].any()


@pytest.mark.parametrize("case", [(0, 1), (3, 3)], ids=str)
def test_no_fitted_row_is_flagged(case):
    assert not mixed_network(*case).extrapolates(mixed_table(case[0])[0]).any()


def test_few_new_rows_are_flagged():
    model = CopulaBayesianNetwork([("width", "area"), ("height", "area")]).fit(rectangles(1000, 0))
    assert model.extrapolates(rectangles(5000, 1)).mean() < 0.015


def test_a_player_who_cannot_exist_is_flagged(nba_model, nba_players):
    low, high = nba_players.quantile(0.25), nba_players.quantile(0.75)
    evidence = {"AST": low["AST"], "AST_RATIO": high["AST_RATIO"], "USG": high["USG"]}
    assert nba_model.query(["OFFRTG"], evidence).implausible
    assert nba_model.extrapolates(nba_players[list(evidence)]).mean() < 0.01


@pytest.mark.parametrize(("selection", "is_flagged"), [(0.3, False), (3.0, True)])
@pytest.mark.parametrize("labels", [[False, True], ["none", "course", "loan"]])
def test_do_flags_a_treatment_that_most_rows_have_no_chance_of(selection, is_flagged, labels):
    rng = np.random.default_rng(0)
    need, luck, noise = rng.normal(size=(3, 4000))
    gets = (selection * need + luck) / np.hypot(selection, 1) > 1.5
    aid = np.array(labels)[gets * rng.integers(1, len(labels), 4000)]
    data = pd.DataFrame({"need": need, "aid": aid, "income": gets - need + noise})
    model = CopulaBayesianNetwork([("need", "aid"), ("need", "income"), ("aid", "income")]).fit(data)
    assert model.query(["income"], do={"aid": labels[1]}).implausible == is_flagged
    assert not model.query(["income"], {"aid": labels[1]}).implausible
    assert not model.query(["income"], {"need": ">1.5"}, do={"aid": labels[1]}).implausible
    assert model.response_curve("income", "aid", labels[:2], do=True)["extrapolated"].tolist() == [False, is_flagged]
