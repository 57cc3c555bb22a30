"""Reading a response's table column by column, and refusing values that cannot be right."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.errors import IngestError, SeasonEmpty
from ingest.responses import Response
from ingest.variables import Limits, ServedStatistic

MAX_ROWS = 5_000  # The fullest season so far had 605 players.

_GAMES: Limits = (0, 100)  # A traded player can pass 82.
_MAX_SHARE_BLANK = 0.1
_ENOUGH_FOR_A_MEDIAN = 20


def rows_by_id(response: Response, needed: Sequence[str], *, may_be_unstarted: bool) -> pd.DataFrame:
    """One row per player or team, in the order of the ID that is the first of the needed columns."""
    table = with_columns(response.table, needed)
    key = needed[0].lower()
    if table.empty:
        raise (SeasonEmpty if may_be_unstarted else IngestError)(f"it is empty, with headers and no {_rows(table)}.")
    if len(table) > MAX_ROWS:
        raise IngestError(f"it has {len(table):,} rows, and the limit for one season is {MAX_ROWS:,}.")
    table[key] = read_ids(table, key)
    repeated = table[key].duplicated().to_numpy()
    if repeated.any():
        raise IngestError(f"{_rows(table)} are repeated: {who(table, repeated)} is listed more than once.")
    return table.sort_values(key, ignore_index=True)


def with_columns(table: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """The table with distinct lower-case names, provided that each needed column is there exactly once."""
    names = [name.lower() for name in table.columns]
    if missing := [name for name in needed if name.lower() not in names]:
        raise IngestError(f"needed columns are missing: {', '.join(missing)}.")
    if repeated := [name for name in needed if names.count(name.lower()) > 1]:
        raise IngestError(f"needed columns are repeated: {', '.join(repeated)}.")
    table = table.set_axis(names, axis="columns")
    return table.loc[:, ~table.columns.duplicated()].copy()


def read_variable(
    table: pd.DataFrame, name: str, variable: ServedStatistic, qualified: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """A served variable in its own unit."""
    # Rounding undoes the binary noise of scaling, so that 0.484 becomes 48.4 exactly.
    values = np.round(read_numbers(table, str(variable.column).lower()) * variable.scale, 9)
    require_believable(values, f"{name} (from {variable.column})", variable, qualified, table)
    return values


def require_believable(
    values: NDArray[np.float64],
    label: str,
    variable: ServedStatistic,
    qualified: NDArray[np.bool_],
    table: pd.DataFrame,
) -> None:
    known = values[qualified & ~np.isnan(values)]
    if len(known) >= _ENOUGH_FOR_A_MEDIAN:
        median, (low, high) = np.median(known), variable.typical
        if not low <= median <= high:
            raise IngestError(
                f"{label} has an impossible median of {median:g}, where {low:g} to {high:g} ({variable.unit}) is "
                "expected. The column is in another unit or holds another statistic."
            )
    require_within(values, variable.possible, label, table)
    require_within(np.where(qualified, values, np.nan), variable.plausible, label, table)


def read_numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """A needed column as floats. A few blanks are let through as NaN."""
    served = table[column]
    values: NDArray[np.float64] = pd.to_numeric(served, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        unreadable = ~np.isfinite(values) & served.notna().to_numpy()
        if unreadable.any():
            value = str(served.iloc[unreadable.argmax()])
            raise IngestError(f"{column.upper()} is {value!r:.40} for {who(table, unreadable)}, which is no number.")
        _require_few_blanks(table, column)
    return values


def read_text(table: pd.DataFrame, column: str) -> pd.Series:
    _require_few_blanks(table, column)
    return table[column].fillna("unknown").astype(str)


def read_ids(table: pd.DataFrame, column: str) -> NDArray[np.int64]:
    return _read_integers(table, column, (-(2**53), 2**53))


def read_games(table: pd.DataFrame) -> NDArray[np.int64]:
    return _read_integers(table, "gp", _GAMES)


def require_known(values: NDArray[np.float64], label: str, table: pd.DataFrame) -> None:
    if np.isnan(values).any():
        raise IngestError(f"{label} is missing for {who(table, np.isnan(values))}.")


def require_within(values: NDArray[np.float64], limits: Limits, label: str, table: pd.DataFrame) -> None:
    low, high = limits
    wrong = (values < low) | (values > high)
    if wrong.any():
        raise IngestError(
            f"{label} has the impossible value {values[wrong][0]:g} for {who(table, wrong)}, "
            f"outside {low:g} to {high:g}."
        )


def require_whole(values: NDArray[np.float64], label: str, table: pd.DataFrame) -> None:
    require_known(values, label, table)
    wrong = values != np.round(values)
    if wrong.any():
        raise IngestError(f"{label} must be a whole number, but is {values[wrong][0]:g} for {who(table, wrong)}.")


def who(table: pd.DataFrame, rows: NDArray[np.bool_]) -> str:
    """Name the first of those rows for a message: by its player or team, or else by its number."""
    row = table.iloc[rows.argmax()]
    name = row.get("player_name") or row.get("team_name")
    return f"{name!r:.60}" if isinstance(name, str) else f"row {rows.argmax() + 1}"


def _read_integers(table: pd.DataFrame, column: str, limits: Limits) -> NDArray[np.int64]:
    values = read_numbers(table, column)
    require_within(values, limits, column.upper(), table)
    require_whole(values, column.upper(), table)
    return values.astype(np.int64)


def _require_few_blanks(table: pd.DataFrame, column: str) -> None:
    blanks = table[column].isna().sum()
    if blanks > _MAX_SHARE_BLANK * len(table):
        raise IngestError(f"{column.upper()} is missing for {blanks} of {len(table)} {_rows(table)}.")


def _rows(table: pd.DataFrame) -> str:
    return "players" if "player_id" in table or "person_id" in table else "teams"
