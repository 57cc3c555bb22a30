"""What a query's text columns hold. DuckDB reads a file's $1,200 or 0,5 as text, which would pass for a category."""

import pandas as pd

from ingest.errors import IngestError
from ingest.files.columns import holds_numbers, tidy_labels, written_numbers
from ingest.files.numbers import decimal_mark, split_unit

_MOST_CODES = 20


def are_numbers(texts: pd.Series) -> bool:
    """Whether a text column holds numbers. Up to 20 distinct whole numbers count as codes of a category."""
    known = texts.dropna()
    return (known.nunique() > _MOST_CODES or not known.str.isdecimal().all()) and holds_numbers(known)


def read_texts(rows: pd.DataFrame, name: str) -> pd.Series:
    """A text column as `npbn fit` would read it: floats or a category. A cell that is neither is a ValueError."""
    cells = rows[name].fillna("")
    if not are_numbers(rows[name]):
        return tidy_labels(cells).astype("category") if cells.any() else rows[name].astype("category")
    whose = [f"{row.player_id} ({row.player_name}, {row.player_season})" for row in rows.itertuples()]
    try:
        mark = decimal_mark((split_unit(cell)[0] for cell in cells.unique()), points_by_default=True)
        return written_numbers(name, cells.set_axis(whose), mark).set_axis(rows.index)
    except IngestError as error:
        raise ValueError(str(error)) from None
