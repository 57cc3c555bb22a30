"""What a network remembers of its fit, and of the release that pickled it."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork, CopulaRegressor, scenario_intervals
from pgmpy_npbn.dependence.gaussian import em
from pgmpy_npbn.network import pickling
from tests.support.networks import fitted_river, river_data


def flooding():
    data = river_data().assign(flooded=lambda river: river["flow"] + river["melt"] > river["flow"].median())
    return CopulaBayesianNetwork([("rain", "flow"), ("flow", "flooded")]).fit(data), data


def intervals(model, data):
    return scenario_intervals(model, data, {"wet": {"rain": 40}}, search=None, n_resamples=20, seed=0)


def test_intervals_refuse_an_overridden_arc_beside_a_boolean():
    model, data = flooding()
    with pytest.raises(ValueError, match="experts' figures"):
        intervals(model.override(rank_correlations={("rain", "flow"): 0.1}), data)


def test_intervals_refuse_the_same_values_in_other_rows():
    model, data = flooding()
    with pytest.raises(ValueError, match="not the fit of this data"):
        intervals(model, data.assign(rain=data["rain"].to_numpy()[::-1]))


def test_intervals_take_the_fitted_rows_in_any_order_and_from_a_csv_file():
    model, data = flooding()
    again = pd.read_csv(io.StringIO(data[::-1].to_csv(index=False, float_format="%.15g")))
    assert not np.array_equal(again["rain"], data["rain"][::-1])
    np.testing.assert_allclose(intervals(model, again)["mean"], intervals(model, data)["mean"])


def test_a_file_without_a_record_still_gets_intervals_for_its_own_rows_only():
    data = river_data()
    model = fitted_river().copy().fit(data, bounds={"flow": (0, 2 * data["flow"].max())})
    text = model.to_json()
    older = CopulaBayesianNetwork.from_json(text[: text.index(',"fit":')] + "}")
    assert older.fit_record.method == "unrecorded"
    pd.testing.assert_frame_equal(intervals(older, data), intervals(model, data))
    with pytest.raises(ValueError, match="not the fit of this data"):
        intervals(older, river_data(seed=1))


def test_a_fit_that_stops_at_its_cap_says_so(monkeypatch, caplog):
    assert flooding()[0].fit_record.converged
    assert "limit of steps" not in caplog.text
    monkeypatch.setattr(em, "_MOST_STEPS", 1)
    model = CopulaBayesianNetwork.from_json(flooding()[0].to_json())
    assert (model.fit_record.method, model.fit_record.converged) == ("EM", False)
    assert "limit of steps" in caplog.text


@pytest.mark.parametrize(
    "start", [b"cpgmpy_npbn.network.model\nCopulaBayesianNetwork\n", b"cpgmpy_npbn.estimators\nCopulaRegressor\n"]
)
def test_a_pickle_of_an_early_release_says_what_to_do(start):
    with pytest.raises(pickle.UnpicklingError, match=r"0\.2\.0 or earlier.*save"):
        pickle.loads(start + b")\x81.")


def test_a_pickle_opens_only_in_its_own_release(monkeypatch):
    data = river_data()
    estimator = CopulaRegressor(dependence="gaussian").fit(data[["rain"]], data["flow"])
    pickles = [pickle.dumps(model) for model in (fitted_river(), estimator)]
    assert pickle.loads(pickles[0]) == fitted_river()
    monkeypatch.setattr(pickling, "running_release", lambda: "9.0.0")
    for pickled in pickles:
        with pytest.raises(pickle.UnpicklingError, match="only in the release that wrote it"):
            pickle.loads(pickled)
