import re
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pgmpy_npbn.tables import read_table, read_weights


@pytest.mark.parametrize("dtype", ["float32", "Float64", "Int8", "boolean", "int64[pyarrow]", "bool[pyarrow]", object])
def test_every_numeric_type_becomes_floats_with_nan_where_missing(dtype):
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
        (pd.DataFrame({"id": [f"row {row}" for row in range(40)]}), "'id' has 40 levels in only 40 values"),
        (pd.DataFrame({"town": pd.Categorical(np.arange(1010) % 251)}), "'town' has 251 levels, and the limit is 250"),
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


def test_a_table_past_the_limit_is_refused_before_it_is_converted():
    column = pa.array(np.zeros(10**6, dtype=bool))
    wide = pa.table(dict.fromkeys(map(str, range(1_500)), column))  # 1.5 GB as a frame, and 125 kB as it is
    tracemalloc.start()
    with pytest.raises(ValueError, match="the limit is 1,000,000,000"):
        read_table(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**7


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([True, False]),
        pd.Series([True, None, False], dtype="boolean"),
        pd.Series([True, None, False], dtype="bool[pyarrow]"),
        pd.Series([3, 250], dtype="uint8"),
        pd.Series([3, None, -2], dtype="Int16"),
        pd.Series([3, None, -2], dtype="int32[pyarrow]"),
        pd.Series([0.1, None, 1 / 3], dtype="float32"),
        pd.Series([0.1, None, 1 / 3], dtype="Float32"),
        pd.Series(["b", None, "a"]),
        pd.Series(["b", np.nan, "a"], dtype=object),
        pd.Series(["b", None, "a"], dtype="string"),
        pd.Series(["b", None, "a"], dtype=pd.ArrowDtype(pa.string())),
        pd.Series(pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True)),
        pd.Series(pd.Categorical([30, 10, None], [30, 20, 10])),
        pd.Series(pd.cut([1, 5, 9], [0, 3, 6])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_decoding_restores_the_values_and_the_dtype(column):
    table = read_table(column.to_frame())
    decoded = table.types[0].decode(table.values[:, 0])
    pd.testing.assert_series_equal(pd.DataFrame({"x": decoded})["x"], column, check_names=False)


def test_decoded_numbers_are_possible_ones():
    small, counts = read_table(pd.DataFrame({"a": np.uint8([1, 2]), "b": [1.0, 4.0]})).types
    assert small.decode([-3.0, 1.6, 300.0]).tolist() == [0, 2, 255]
    assert small.decode([np.nan, 1.0]).dtype == "UInt8"
    assert counts.decode([2.4]).tolist() == [2.0]


def test_labels_are_matched_by_name_and_an_unknown_one_is_refused():
    types = read_table(pd.DataFrame({"side": ["left", "right", "middle"]})).types
    later = pd.DataFrame({"side": pd.Categorical(["right", "left"], ["right", "up", "left"])})
    assert read_table(later, types=types).values.tolist() == [[2], [0]]
    with pytest.raises(ValueError, match=r"Unknown level 'up' of 'side'. There are: 'left', 'middle', 'right'"):
        read_table(pd.DataFrame({"side": ["up"]}), types=types)


def test_float32_is_read_as_the_decimal_that_was_typed_and_loses_nothing():
    rng = np.random.default_rng(0)
    typed = np.array([float(f"{value:.6g}") for value in rng.normal(size=5000) * 10 ** rng.uniform(-9, 6, 5000)])
    np.testing.assert_array_equal(read_table(np.float32(typed[:, None])).values[:, 0], typed)
    anything = np.float32(rng.normal(size=(5000, 1)) * 10 ** rng.uniform(-40, 37, (5000, 1)))
    np.testing.assert_array_equal(np.float32(read_table(anything).values), anything)


def test_weights_count_by_their_ratios_only():
    assert read_weights([10, 30, 0, 40], 4).tolist() == [0.5, 1.5, 0, 2]
    assert read_weights([7, 7], 2) is None


@pytest.mark.parametrize("weights", [[1, 2], [1, -1, 1], [1, np.nan, 1], [0, 0, 0], ["a", "b", "c"], [[1, 2, 3]]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight must"):
        read_weights(weights, 3)
