"""Small files that unfold into huge tables are refused before their cells are made."""

import io
import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ingest import read_table_file
from ingest.errors import IngestError
from ingest.saved import read_files


def parquet(**columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, store_schema=False)
    return content.getvalue()


HUGE = {
    "a key of its own in every record": (".json", lambda: json.dumps([{f"k{n}": 1} for n in range(20_000)])),
    "empty records": (".json", lambda: "[" + "{}," * 1_100_000 + "{}]"),
    "one wide row among narrow ones": (".csv", lambda: "a," * 1_900 + "\n" + "1,2\n" * 20_000),
    "millions of equal rows": (".parquet", lambda: parquet(a=np.zeros(3_000_000), b=np.zeros(3_000_000))),
    "a long list": (
        ".parquet",
        lambda: parquet(a=pa.ListArray.from_arrays([0, 11_000_000], np.zeros(11_000_000, bool))),
    ),
    "one long text in every row": (
        ".parquet",
        lambda: parquet(a=pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["x" * 100_000])),
    ),
}


@pytest.mark.parametrize("kind", HUGE)
def test_both_readers_refuse_in_little_memory(save, kind):
    extension, write = HUGE[kind]
    path = save(write(), extension)
    tracemalloc.start()
    try:
        for read in (read_table_file, lambda path: read_files([path])):
            with pytest.raises(IngestError, match="too large, over the limit"):
                read(path)
        assert tracemalloc.get_traced_memory()[1] < 100_000_000
    finally:
        tracemalloc.stop()
