"""From cells under a file's own headings to one column per statistic, with the API's names and units.

A count such as FGA keeps its name when it is a total and becomes FGA_PG when it is an average, so that no later step
can take one for the other.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ingest.errors import IngestError
from ingest.files.numbers import Cell, as_text, is_blank, read_number, shown_mark
from ingest.saved.labels import COUNTS, FRACTIONS, SHOOTING, TEXT, column_for
from ingest.saved.matching import plain_name

# Even a total of these has decimals, so only its size tells it from an average. Nine in ten averages are under 50.
_UNROUNDED_COUNTS = {"MIN", "NBA_FANTASY_PTS"}
_HIGH_AVERAGE = 50
_LARGEST_FRACTION = 1.5  # EFG, for someone who makes only threes.
_NEVER_UNDER_ONE_PERCENT = {"W_PCT", "EFG_PCT"}
_PER_HUNDRED = {"AST_RATIO", "TM_TOV_PCT", "E_TOV_PCT"}
_ROUNDING = 0.0501  # NBA.com's pages show one decimal.


@dataclass(frozen=True, eq=False)
class _Column:
    heading: str
    values: pd.Series


def read_values(cells: pd.DataFrame) -> pd.DataFrame:
    """Turn each column's cells into text or numbers. The headings stay."""
    columns = list(cells.items())
    distinct = {cell for heading, column in columns if column_for(heading) not in TEXT for cell in column.unique()}
    mark = shown_mark(distinct)
    if not mark and (
        ambiguous := [c for c in distinct if not is_blank(c) and read_number(c, ".") != read_number(c, ",")]
    ):
        raise IngestError(
            f"{min(ambiguous)!r} is ambiguous: nothing shows whether its mark stands for decimals or for thousands. "
            "Save the numbers without thousands separators."
        )
    numbers = {cell: read_number(cell, mark or ".") for cell in distinct}
    values = [
        _read_text(heading, column) if column_for(heading) in TEXT else _read_numbers(heading, column, numbers)
        for heading, column in columns
    ]
    return pd.concat(values, axis="columns", keys=cells.columns)


def settle_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Name one season's columns, put them in the API's units, and make one of those that are repeated."""
    games = next((values for heading, values in table.items() if column_for(heading) == "GP"), None)
    columns: dict[str, _Column] = {}
    for heading, values in table.items():
        name = column_for(heading)
        if name is None or values.isna().all():
            continue
        column = _Column(heading, _in_api_unit(name, heading, values))
        if name in COUNTS and not _is_total(name, values, games):
            name += "_PG"
        columns[name] = _merged(name, columns[name], column) if name in columns else column

    if games is not None:
        for name in COUNTS:
            if name in columns and f"{name}_PG" in columns:
                total, average = columns[name], columns[f"{name}_PG"]
                # The pages round a total of minutes to a whole number.
                _require_agreement(
                    total, average, (total.values / games - average.values).abs() > _ROUNDING + 0.5 / games
                )
    return pd.DataFrame({name: column.values for name, column in columns.items()}, index=table.index)


def text_column(table: pd.DataFrame, *names: str) -> pd.Series | None:
    """The first of these columns that the table has, before its others are settled."""
    columns = settle_columns(table.loc[:, [column_for(heading) in names for heading in table.columns]])
    return next((columns[name] for name in names if name in columns), None)


def _read_text(heading: str, column: pd.Series) -> pd.Series:
    def text(cell: Cell) -> str | None:
        words = as_text(cell)
        return (words.upper() if column_for(heading) == "TEAM_ABBREVIATION" else words) or None

    return column.map({cell: text(cell) for cell in column.unique()}).astype(object)


def _read_numbers(heading: str, column: pd.Series, numbers: dict[Cell, float | None]) -> pd.Series:
    values = [numbers.get(cell, np.nan) for cell in column.tolist()]
    if None in values:
        row = column.index[values.index(None)]
        raise IngestError(
            f"{heading} is {column[row]!r:.40} in row {row}, which is no number as this file writes them."
        )
    return pd.Series(values, index=column.index, dtype=float)


def _in_api_unit(name: str, heading: str, values: pd.Series) -> pd.Series:
    """Convert percentages to the API's fractions. The values decide, since Excel keeps 48.4% as 0.484."""
    if name not in FRACTIONS | _PER_HUNDRED:
        return values
    size = values[values != 0].abs().quantile(0.75)
    if not size > _LARGEST_FRACTION:
        return values
    if size > 100 * _LARGEST_FRACTION:
        raise IngestError(f"{heading} has values near {size:.0f}. It is in another unit or holds another statistic.")
    # Among percentages with one decimal, a fraction gives itself away by having more.
    finer = (values - values.round(1)).abs() > 1e-4
    strays = values.between(0, 1, inclusive="neither")
    if name not in _NEVER_UNDER_ONE_PERCENT:
        strays &= finer & ~finer[values > _LARGEST_FRACTION].any()
    if strays.any():
        row = strays.idxmax()
        raise IngestError(f"{heading} mixes units: it holds percentages, but {values[row]:g} in row {row}.")
    return (values / 100).round(9) if name in FRACTIONS else values


def _is_total(name: str, values: pd.Series, games: pd.Series | None) -> bool:
    if name in _UNROUNDED_COUNTS:
        telling = values if games is None else values[games > 1]  # After one game, total and average are the same.
        return bool(telling.quantile(0.9) > _HIGH_AVERAGE)
    return bool((values.dropna() % 1 == 0).all())


def _merged(name: str, first: _Column, second: _Column) -> _Column:
    if name in TEXT:
        one, other = (column.values.map(plain_name, na_action="ignore") for column in (first, second))
        differs = one.notna() & other.notna() & (one != other)
    else:
        differs = (first.values - second.values).abs() > _tolerance(name)
    _require_agreement(first, second, differs)
    return _Column(first.heading, first.values.where(first.values.notna(), second.values))


def _tolerance(name: str) -> float:
    """How far rounding alone can set two copies of a statistic apart."""
    if name == "MIN":
        return _ROUNDING * 10
    # A half can go either way: NBA.com's two tables, and pandas, differ on these.
    rounded_twice = name.endswith("_PG") or name in SHOOTING
    return _ROUNDING * (2 if rounded_twice else 1) / (100 if name in FRACTIONS else 1)


def _require_agreement(first: _Column, second: _Column, differs: pd.Series) -> None:
    if differs.any():
        row = differs.idxmax()
        raise IngestError(
            f"the columns {first.heading} and {second.heading} name one statistic but disagree: row {row} has "
            f"{first.values[row]} and {second.values[row]}. Delete the wrong column."
        )
