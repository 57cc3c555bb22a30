"""Which season a table's rows belong to, by their own column or by the words around the table."""

import re
from contextlib import suppress

import pandas as pd

from ingest.calendar import parse_season
from ingest.errors import IngestError
from ingest.saved.columns import text_column

# Two years, but not the start of a date such as 2011-12-25.
_SEASON_IN_WORDS = re.compile(r"(?<![0-9])([0-9]{4})([-–/_])([0-9]{4}|[0-9]{2})(?![0-9]|\2[0-9]{2}(?![0-9]))")
_SEASON_ID = re.compile(r"2([0-9]{4})")  # The API's code for a regular season: 2, then its first year.

# Excel takes 2000-01 to 2011-12 for the first day of a month, and writes that in the way of its country.
_MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
_DATE_FORMS = ["{name}-{yy:02}", "{y}-{m:02}-01", "{m}/1/{y}", "{m:02}/01/{y}", "01/{m:02}/{y}", "01.{m:02}.{y}"]
_TAKEN_FOR_DATES = {
    form.format(name=name, m=month, y=1999 + month, yy=month - 1): f"{1999 + month}-{month:02}"
    for month, name in enumerate(_MONTHS, start=1)
    for form in _DATE_FORMS
}


def season_named_in(words: str) -> str | None:
    """The season that a title or a file's name mentions, if it is only one."""
    seasons = set()
    for first, _, second in _SEASON_IN_WORDS.findall(words):
        with suppress(IngestError):
            seasons.add(parse_season(f"{first}-{second}"))
    return seasons.pop() if len(seasons) == 1 else None


def split_by_season(table: pd.DataFrame, default: str | None) -> list[tuple[str, pd.DataFrame]]:
    """Each regular season's rows. A table without a column of seasons is of the ``default`` one."""
    table = _regular_season(table)
    labels = text_column(table, "SEASON", "YEAR")
    # A bare 2020 could be either of two seasons, so it counts only where one of them is named.
    if default and (labels is None or set(labels) in ({default[:4]}, {str(int(default[:4]) + 1)})):
        return [(default, table)]
    if labels is None:
        raise IngestError("it does not say which season it holds. Pass it, as in --season 2019-20.")
    if labels.isna().any():
        raise IngestError(f"row {labels.isna().idxmax()} has no season.")
    return list(table.groupby(labels.map({label: _parse_label(label) for label in labels.unique()})))


def _regular_season(table: pd.DataFrame) -> pd.DataFrame:
    kinds = text_column(table, "SEASON_TYPE")
    if kinds is None:
        return table
    regular = kinds.fillna("").str.lower().str.startswith("reg")
    if not regular.any() or kinds.isna().any():
        raise IngestError(f"its season type is {kinds[~regular].iloc[0]!r}, not the regular season.")
    return table[regular]


def _parse_label(label: str) -> str:
    if code := _SEASON_ID.fullmatch(label):
        return parse_season(f"{code[1]}-{int(code[1]) + 1}")
    return parse_season(_TAKEN_FOR_DATES.get(label.removesuffix(" 00:00:00"), label))
