import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pgmpy_npbn.data import read_table


@pytest.mark.parametrize("dtype", ["float32", "Float64", "Int8", "boolean", "int64[pyarrow]", "bool[pyarrow]", object])
def test_every_numeric_type_becomes_floats_with_nan_for_gaps(dtype):
    column = pd.Series([1, None, 0], dtype="Int64").astype(dtype)
    np.testing.assert_array_equal(read_table(pd.DataFrame({"a": column})).values, [[1], [np.nan], [0]])


def test_decimals_and_arrow_tables_are_read():
    table = read_table(pa.table({"price": [Decimal("1.5"), None], "sold": [True, False]}))
    assert table.names == ["price", "sold"]
    np.testing.assert_array_equal(table.values, [[1.5, 1], [np.nan, 0]])


def test_only_the_wanted_columns_are_checked():
    table = read_table(pd.DataFrame([["x", 1, 2, "y"]], columns=["name", "a", "b", "name"]), ["b", "a"])
    assert (table.names, table.values.tolist()) == (["b", "a"], [[2, 1]])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (pd.DataFrame({"a": [1, 2], "team": ["BOS", "LAL"]}), "'team' is not numeric"),
        (pd.DataFrame({"when": pd.to_datetime(["2020-01-01"])}), "'when' is not numeric"),
        (pd.DataFrame({"kind": pd.Categorical([1, 2])}), "'kind' is not numeric"),
        (pd.DataFrame({"mixed": [1.5, 2, "n/a"]}), "'n/a'"),
        (pd.DataFrame({"a": [1, 2], "b": [0, -np.inf]}), "'b' has infinite values"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' appears 2 times"),
        (np.zeros(5), "2-D"),
        (np.zeros((2, 2_001)), "the limit is 2,000"),
        (np.broadcast_to(0.0, (10**8, 11)), "the limit is 1,000,000,000"),
    ],
)
def test_unusable_data_is_refused_with_its_cause(data, cause):
    with pytest.raises(ValueError, match=re.escape(cause)):
        read_table(data)


def test_an_absent_column_gets_the_nearest_name():
    with pytest.raises(ValueError, match="Did you mean 'OFFRTG'"):
        read_table(pd.DataFrame({"OFFRTG": [1], "WIN": [2]}), ["off_rtg"])


def test_what_a_masked_array_hides_is_missing():
    gauges = np.ma.masked_equal([[1, -9999], [3, 4]], -9999)
    np.testing.assert_array_equal(read_table(gauges).values, [[1, np.nan], [3, 4]])
