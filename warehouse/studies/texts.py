"""What a query's text columns hold. DuckDB reads a file's $1,200 or 0,5 as text, which would pass for a category."""

import pandas as pd

from ingest.errors import IngestError
from ingest.files.columns import Column
from ingest.files.labels import usual_spellings
from ingest.files.numbers import DASHES, as_text, is_blank, is_number, shown_mark, split_unit

_MOST_CODES = 20
_FEW_WORDS = 3


def are_numbers(texts: pd.Series) -> bool:
    """Whether a text column holds numbers, stray words aside. Up to 20 distinct whole numbers count as codes."""
    counts = texts.dropna().value_counts()
    if len(counts) <= _MOST_CODES and all(map(str.isdecimal, counts.index)):
        return False
    counts = counts[[not is_blank(cell) for cell in counts.index]]
    words = counts[[not is_number(split_unit(cell)[0]) for cell in counts.index]]
    if words.sum() <= max(_FEW_WORDS, 0.02 * counts.sum()):
        return bool(2 * words.sum() < counts.sum() or words.empty)
    return len(words) <= _FEW_WORDS and len(counts) - len(words) > _MOST_CODES


def read_texts(rows: pd.DataFrame, name: str) -> pd.Series:
    """A text column as floats or a category. A cell that is neither is a ValueError."""
    cells = rows[name].fillna("").astype(object)
    if not are_numbers(rows[name]):
        text = Column(cells, DASHES).cells.map(as_text, na_action="ignore")
        return text.map(usual_spellings(text)).astype("category") if cells.any() else rows[name].astype("category")
    whose = [f"{row.player_id} ({row.player_name}, {row.player_season})" for row in rows.itertuples()]
    column = Column(cells.mask(cells.map(is_blank), "").set_axis(whose), kind="number")
    try:
        mark = shown_mark(split_unit(cell)[0] for cell in cells.unique()) or "."
        values = pd.Series(column.numbers(mark))
    except IngestError as error:
        raise ValueError(f"{error} Correct it or empty the cell.") from None
    if column.changes:
        raise ValueError(f"{name} holds {min(column.changes)!r}, which is no number. Replace it in the query.")
    return values.set_axis(rows.index)
