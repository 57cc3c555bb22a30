import msgspec
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn.margins import fit_margins
from pgmpy_npbn.margins.saving import SavedMargin, decode_margin, encode_margin
from pgmpy_npbn.tables import read_table
from tests.support.mixed_tables import survey

TABLE = read_table(survey(300).assign(band=lambda rows: pd.cut(rows["age"], [-np.inf, 30, 50, np.inf])))
MARGINS = dict(zip(TABLE.names, fit_margins(TABLE), strict=True))


def saved(name):
    return msgspec.json.decode(msgspec.json.encode(encode_margin(name, MARGINS[name])))


def loaded(fields):
    return decode_margin(msgspec.convert(fields, SavedMargin))


@pytest.mark.parametrize("name", MARGINS)
def test_a_margin_comes_back_the_same(name):
    margin, again = MARGINS[name], loaded(saved(name))
    column = TABLE.values[:, TABLE.names.index(name)]
    assert (again, again.column_type, again.limits) == (margin, margin.column_type, margin.limits)
    np.testing.assert_equal(again.log_density(column), margin.log_density(column))


def test_a_margin_of_format_1_keeps_mid_ranks_and_has_no_tails():
    margin = loaded({"type": "empirical", "values": [0, 1], "first_ranks": [1, 7], "last_ranks": [6, 9]})
    assert margin.limits == (0, 1)
    assert margin.quantile([0.6, 0.65, 0.7]) == pytest.approx([0, 0.487, 1], abs=1e-3)
    np.testing.assert_allclose(np.hstack(margin.score_bounds([0, 1])), stats.norm.ppf([[0.35] * 2, [0.8] * 2]))


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("smoker", {"values": [1, 0]}, "out of order"),
        ("smoker", {"end": [1.5, 1]}, "out of order"),
        ("smoker", {"start": [0]}, "do not match"),
        ("smoker", {"atoms": []}, "impossible value"),
        ("smoker", {"column": {"dtype": "complex128"}}, "cannot have the type"),
        ("age", {"limits": [50, 60]}, "out of order"),
        ("health", {"values": [0, 1, 7], "limits": [0, 7]}, "values and levels do not match"),
        ("region", {"thresholds": [0.0]}, "levels and thresholds do not match"),
    ],
)
def test_a_damaged_margin_is_refused(name, damage, cause):
    with pytest.raises(ValueError, match=cause):
        loaded(saved(name) | damage)


def test_a_label_that_json_cannot_hold_is_refused_by_name():
    table = read_table(pd.DataFrame({"day": pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-02"]))}))
    with pytest.raises(ValueError, match=r"of 'day'.*Use pickle"):
        encode_margin("day", fit_margins(table)[0])
