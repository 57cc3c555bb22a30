import datetime
import io
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.network.evidence_text import format_evidence, parse_evidence
from pgmpy_npbn.runtime.progress import progress_bar
from pgmpy_npbn.tables import read_table

RNG = np.random.default_rng(0)
DAYS = RNG.integers(0, 700, 400)
DATES = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(DAYS, "D"))
MOMENTS = DATES + pd.to_timedelta(RNG.integers(4 * 3600, 86_400, 400), "s")
PRICE = (10 + DAYS / 100 + RNG.normal(0, 0.3, 400)).round(2)
TIMES = {
    "dates": DATES,
    "nanoseconds": MOMENTS.astype("M8[ns]"),
    "local dates": DATES.dt.tz_localize("Europe/Paris"),
    "local times": MOMENTS.dt.tz_localize("America/New_York"),
    "fixed offset": MOMENTS.dt.tz_localize("+05:30"),
    "arrow times": MOMENTS.dt.tz_localize("Asia/Tokyo").astype(pd.ArrowDtype(pa.timestamp("ms", "Asia/Tokyo"))),
    "arrow dates": DATES.astype("date32[pyarrow]"),
    "durations": MOMENTS - MOMENTS.min(),
    "arrow durations": (DATES - DATES.min()).astype("duration[s][pyarrow]"),
}


def fitted(column):
    data = pd.DataFrame({"x": column, "price": PRICE})
    return data, CopulaBayesianNetwork([("x", "price")]).fit(data)


@pytest.mark.parametrize("column", TIMES.values(), ids=TIMES)
def test_times_are_variables_and_come_back_as_times(column, tmp_path):
    data, model = fitted(column)
    table = read_table(data.mask(data.index.to_series() == 3, axis=0))
    pd.testing.assert_series_equal(pd.Series(table.types[0].decode(table.values[:, 0])), column.mask(column.index == 3))
    model.save(tmp_path / "model.json")
    model = CopulaBayesianNetwork.load(tmp_path / "model.json")

    rising = column.sort_values().tolist()
    early, middle, late = rising[160], rising[200], rising[240]
    expected = 10 + np.sort(DAYS)[200] / 100
    assert model.query(["price"], {"x": middle}).summary()["mean"].item() == pytest.approx(expected, abs=0.15)
    assert model.query(["x"]).probability("x", early, late) == pytest.approx(0.2, abs=0.01)
    assert model.query(["x"]).histogram("x", [early, late]) == pytest.approx([0.2], abs=0.01)
    posterior = model.query(["x"], {"price": expected})
    summary = posterior.summary().loc["x"]
    assert pd.Timedelta("20D") < summary["sd"] < pd.Timedelta("80D")
    predicted = model.predict(pd.DataFrame({"price": [expected]}))["x"][0]
    imputed = model.impute(pd.DataFrame({"x": column[:2].mask([True, False]), "price": expected}))["x"]
    for answer in [summary["mean"], summary["q50"], posterior.quantiles([0.5]).iloc[0, 0], predicted, imputed[0]]:
        assert early < answer < late
    rows = model.simulate(200, evidence={"x": f"{format_evidence(early)}..{format_evidence(late)}"}, seed=0)
    assert rows["x"].dtype == imputed.dtype == column.dtype
    assert rows["x"].between(early, late).all()


def test_influence_and_curves_speak_of_dates():
    model = fitted(DATES)[1]
    [row] = model.influence("x").itertuples()
    assert DATES.min() < row.mean_at_low < DATES.median() < row.mean_at_high < DATES.max()
    assert abs(row.mean_at_high - row.mean_at_low - row.change) <= pd.Timedelta("1D")
    curve = model.response_curve("x", "price")
    assert curve["mean"].between(curve["q05"], curve["q95"]).all()


def test_a_category_may_have_a_level_for_every_country():
    countries = pd.DataFrame({"x": [f"country {number}" for number in range(200)] * 2})
    assert len(read_table(countries).types[0].levels) == 200


def test_simulated_times_have_the_precision_of_the_data():
    local = fitted(TIMES["local dates"])[1].simulate(500, seed=0)["x"]
    assert (local == local.dt.normalize()).all()  # in summer and in winter
    moments = fitted(MOMENTS)[1].simulate(500, seed=0)["x"]
    assert (moments == moments.dt.floor("s")).all()
    assert moments.dt.second.nunique() > 50


def test_date_objects_and_periods_are_dates():
    for column in [DATES.dt.date, DATES.dt.to_period("M")]:
        data, model = fitted(column)
        filled = model.impute(data.assign(x=column.mask(column.index == 0)))["x"]
        assert type(filled[0]) is type(column[0])
        assert model.query(["price"], {"x": datetime.date(2022, 11, 1)}).summary()["mean"].item() > 16


def test_a_time_in_another_zone_is_the_same_moment():
    model = fitted(TIMES["local times"])[1]
    local, universal = (model.query(["price"], {"x": x}).summary() for x in ["2021-07-01 08:00", "2021-07-01T12:00Z"])
    pd.testing.assert_frame_equal(local, universal, check_exact=True)


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        ("dates", 2021, "takes dates"),
        ("dates", "03/04/2021", "Write a date as 2024-03-01"),
        ("dates", pd.Timestamp("2021-05-01", tz="UTC"), "no time zone"),
        ("durations", "5", "Write a duration as 3 days"),
        ("durations", pd.Timestamp("2021-05-01"), "takes durations"),
    ],
)
def test_ambiguous_times_are_refused(kind, given, cause):
    with pytest.raises(ValueError, match=cause):
        fitted(TIMES[kind])[1].query(["price"], {"x": given})


def test_text_about_dates():
    model = fitted(DATES)[1]
    assert parse_evidence("q0..2021-06-01", DATES) == (DATES.min(), pd.Timestamp("2021-06-01"))
    assert parse_evidence("q100", model.margins["x"]) == DATES.max()
    after = model.simulate(500, evidence={"x": ">2022-11-20"}, seed=0)["x"]
    assert after.min() == pd.Timestamp("2022-11-21")
    assert model.simulate(1, do={"x": "2021-06-01 18:30"})["x"][0] == pd.Timestamp("2021-06-01 18:30")


def test_simulated_prices_have_cents_and_stay_within_the_evidence():
    model = CopulaBayesianNetwork.from_json(fitted(DAYS)[1].to_json())
    prices = model.simulate(2000, evidence={"price": ">16.5"}, seed=0)["price"]
    assert prices.tolist() == [float(f"{price:.2f}") for price in prices]
    assert prices.min() == 16.51
    assert model.simulate(5, evidence={"price": 12.345})["price"].eq(12.345).all()
    assert model.simulate(50, evidence={"price": (12.341, 12.349)})["price"].between(12.341, 12.349).all()


def test_an_ordered_arrow_dictionary_keeps_its_order(tmp_path):
    size = pd.cut(DAYS, 3, labels=["small", "medium", "large"])
    pd.DataFrame({"x": size}).mask(pd.Series(DAYS < 9), axis=0).to_parquet(tmp_path / "sizes.parquet")
    data, model = fitted(pd.read_parquet(tmp_path / "sizes.parquet", dtype_backend="pyarrow")["x"])
    column_type = model.margins["x"].column_type
    assert (column_type.levels, column_type.ordered) == (("small", "medium", "large"), True)
    assert set(model.impute(data)["x"][DAYS < 9]) == {"small"}


@pytest.mark.parametrize("dense", [np.where(DAYS < 9, np.nan, DAYS // 300), DAYS // 300, DAYS > 500])
def test_a_sparse_column_is_its_dense_one(dense):
    data, model = fitted(pd.arrays.SparseArray(dense))
    pd.testing.assert_frame_equal(model.simulate(20, seed=0), fitted(dense)[1].simulate(20, seed=0))
    assert model.impute(data).notna().all(axis=None)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_progress_bar(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    for name in ["pgmpy", "ipykernel"]:  # other tests switch its bars off, and load a notebook's kernel
        monkeypatch.delitem(sys.modules, name, raising=False)
    with progress_bar("Work", total=3) as bar:
        bar.refresh()
    assert ("Work" in stream.getvalue()) == is_terminal
