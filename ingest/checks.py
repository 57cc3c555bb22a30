"""The gate that every season passes, whether fetched, imported or simulated, and the variables derived behind it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ingest.errors import IngestError, SeasonEmpty, about
from ingest.responses import Measure, decode_response, require_whole_regular_season
from ingest.season import RawSeason, SeasonTables
from ingest.variables import MIN_GAMES, MIN_MINUTES, VARIABLES, Limits, ServedStatistic

MAX_PLAYERS = 5_000  # The fullest season so far had 605.

_GAMES: Limits = (0, 100)  # A traded player can pass 82.
_ATTEMPTS: Limits = (0, 10_000)
_MAX_SHARE_BLANK = 0.1
_MAX_SHARE_UNMATCHED = 0.1
_ENOUGH_FOR_A_MEDIAN = 20
_ENOUGH_FOR_A_CORRELATION = 100  # The top scorers alone are too much alike.
_LEAST_CORRELATION_WITH_PLAYS = 0.5  # Real seasons have over 0.8.
_FEWEST_SHOTS_A_MINUTE = 0.1  # The league takes about 0.35.

_NEEDED = {
    "Advanced": ["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "GP"]
    + [variable.column for variable in VARIABLES.values() if variable.column],
    "Base": ["PLAYER_ID", "FGA", "FTA"],
}


def check_season(raw: RawSeason) -> SeasonTables:
    """Check both tables, derive the 14 variables and mark who qualifies.

    Raises
    ------
    SeasonEmpty
        If the season has no players.
    IngestError
        With the cause, if anything else is wrong.
    """
    with about(f"The Advanced table of {raw.season} is refused"):
        advanced, _ = _read_table(raw.advanced, raw.season, "Advanced")
        players = _derive_players(advanced)
    with about(f"The Base table of {raw.season} is refused"):
        base, per_mode = _read_table(raw.base, raw.season, "Base")
        if per_mode != "Totals" and raw.source != "import":
            raise IngestError(f"it is for PerMode={per_mode!r}, not for totals.")
        _require_same_players(players, base)
        rates = _free_throw_rates(base).reindex(players["player_id"]).to_numpy()
        if per_mode == "Totals":
            _require_totals(base, players)
        if raw.source == "import":
            _require_own_attempts(base, players, per_mode == "Totals")
        _check_variable(rates, "FTA / FGA", VARIABLES["FTA_RATE"], players["qualified"].to_numpy(), advanced)
    totals = base if per_mode == "Totals" else base.iloc[:0]
    return SeasonTables(raw.season, raw.source, advanced, totals, players.assign(fta_rate=rates))


def check_player_index(body: bytes) -> dict[int, str]:
    """Return the position (G, F, C or a hybrid such as G-F) of every player who has one, by ID."""
    with about("The player index is refused"):
        index = _with_columns(decode_response(body).table, ["PERSON_ID", "POSITION"])
        listed = zip(_ids(index, "person_id").tolist(), index["position"].tolist(), strict=True)
        positions = {player: position for player, position in listed if isinstance(position, str) and position}
        if not positions:
            raise IngestError("it lists no positions.")
    return positions


def _read_table(body: bytes, season: str, measure: Measure) -> tuple[pd.DataFrame, object]:
    """One row per player in order of ID, and the table's PerMode."""
    response = decode_response(body)
    for name, wanted in {"Season": season, "MeasureType": measure}.items():
        if response.parameters.get(name) != wanted:
            raise IngestError(f"it is for {name}={response.parameters.get(name)!r}, not for {wanted}.")
    require_whole_regular_season(response.parameters)
    table = _with_columns(response.table, _NEEDED[measure])
    if table.empty:
        # Base is read second, so if it is empty, the season has players and this table is at fault.
        raise (SeasonEmpty if measure == "Advanced" else IngestError)("it is empty, with headers and no players.")
    if len(table) > MAX_PLAYERS:
        raise IngestError(f"it has {len(table):,} rows, and the limit for one season is {MAX_PLAYERS:,}.")
    table["player_id"] = _ids(table, "player_id")
    repeated = table["player_id"].duplicated().to_numpy()
    if repeated.any():
        raise IngestError(f"players are repeated: {_who(table, repeated)} is listed more than once.")
    return table.sort_values("player_id", ignore_index=True), response.parameters.get("PerMode")


def _with_columns(table: pd.DataFrame, needed: Sequence[str]) -> pd.DataFrame:
    """The table with distinct lower-case names, provided that each needed column is there exactly once."""
    names = [name.lower() for name in table.columns]
    if missing := [name for name in needed if name.lower() not in names]:
        raise IngestError(f"needed columns are missing: {', '.join(missing)}.")
    if repeated := [name for name in needed if names.count(name.lower()) > 1]:
        raise IngestError(f"needed columns are repeated: {', '.join(repeated)}.")
    table = table.set_axis(names, axis="columns")
    return table.loc[:, ~table.columns.duplicated()].copy()


def _derive_players(advanced: pd.DataFrame) -> pd.DataFrame:
    games = _numbers(advanced, "gp")
    _require_within(games, _GAMES, "GP", advanced)
    _require_whole(games, "GP", advanced)
    minutes = _numbers(advanced, "min")
    _require_known(minutes, "MIN", advanced)
    qualified = (games >= MIN_GAMES) & (minutes >= MIN_MINUTES)
    columns = {
        "player_id": advanced["player_id"],
        "player_name": _text(advanced, "player_name"),
        "team": _text(advanced, "team_abbreviation"),
        "gp": games.astype(np.int64),
        "qualified": qualified,
    }
    for name, variable in VARIABLES.items():
        if variable.column:
            # Rounding undoes the binary noise of scaling, so that 0.484 becomes 48.4 exactly.
            values = np.round(_numbers(advanced, variable.column.lower()) * variable.scale, 9)
            _check_variable(values, f"{name} (from {variable.column})", variable, qualified, advanced)
            columns[name.lower()] = values
    return pd.DataFrame(columns)


def _free_throw_rates(base: pd.DataFrame) -> pd.Series:
    """FTA / FGA by player ID. It is unknown for a player who took no shot."""
    attempts = {name: _numbers(base, name.lower()) for name in ("FTA", "FGA")}
    for name, values in attempts.items():
        _require_within(values, _ATTEMPTS, name, base)
    shots = np.where(attempts["FGA"] > 0, attempts["FGA"], np.nan)
    return pd.Series(attempts["FTA"] / shots, index=base["player_id"])


def _require_totals(base: pd.DataFrame, players: pd.DataFrame) -> None:
    """Averages give themselves away by their decimals or, once rounded, by their size."""
    for name in ("FTA", "FGA"):
        _require_whole(np.nan_to_num(_numbers(base, name.lower())), f"the total of {name}", base)
    if np.nansum(_numbers(base, "fga")) < _FEWEST_SHOTS_A_MINUTE * (players["min"] * players["gp"]).sum():
        raise IngestError("FGA is too small to be a total. It looks like an average that has lost its decimals.")


def _require_own_attempts(base: pd.DataFrame, players: pd.DataFrame, totals: bool) -> None:
    """Columns that were pasted beside a table in another order have lost their tie to minutes and usage."""
    qualified = players[players["qualified"]].set_index("player_id")
    if len(qualified) < _ENOUGH_FOR_A_CORRELATION:
        return
    plays = qualified["usg"] * qualified["min"] * (qualified["gp"] if totals else 1)
    for name in ("FGA", "FTA"):
        if plays.corr(pd.Series(_numbers(base, name.lower()), base["player_id"])) < _LEAST_CORRELATION_WITH_PLAYS:
            raise IngestError(
                f"{name} does not rise with the players' minutes and usage. Were its rows sorted in another order?"
            )


def _require_same_players(players: pd.DataFrame, base: pd.DataFrame) -> None:
    """A game that ends between the two requests adds a few newcomers to one table. Regulars are in both."""
    regulars = players["player_id"][players["gp"] >= MIN_GAMES]
    absent = int((~regulars.isin(base["player_id"])).sum())
    if absent > _MAX_SHARE_UNMATCHED * len(regulars):
        raise IngestError(f"it lacks {absent} of the Advanced table's {len(regulars)} regular players.")
    if len(regulars) and len(players) < 0.75 * len(base):
        raise IngestError(f"it lists {len(base)} players, and the Advanced table is much smaller with {len(players)}.")


def _check_variable(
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
    _require_within(values, variable.possible, label, table)
    _require_within(np.where(qualified, values, np.nan), variable.plausible, label, table)


def _numbers(table: pd.DataFrame, column: str) -> NDArray[np.float64]:
    """A needed column as floats. A few blanks are let through as NaN."""
    served = table[column]
    values: NDArray[np.float64] = pd.to_numeric(served, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not np.isfinite(values).all():
        unreadable = ~np.isfinite(values) & served.notna().to_numpy()
        if unreadable.any():
            value = str(served.iloc[unreadable.argmax()])
            raise IngestError(f"{column.upper()} is {value!r:.40} for {_who(table, unreadable)}, which is no number.")
        _require_few_blanks(table, column)
    return values


def _text(table: pd.DataFrame, column: str) -> pd.Series:
    _require_few_blanks(table, column)
    return table[column].fillna("unknown").astype(str)


def _ids(table: pd.DataFrame, column: str) -> NDArray[np.int64]:
    ids = _numbers(table, column)
    _require_within(ids, (-(2**53), 2**53), column.upper(), table)
    _require_whole(ids, column.upper(), table)
    return ids.astype(np.int64)


def _require_few_blanks(table: pd.DataFrame, column: str) -> None:
    blanks = table[column].isna().sum()
    if blanks > _MAX_SHARE_BLANK * len(table):
        raise IngestError(f"{column.upper()} is missing for {blanks} of {len(table)} players.")


def _require_known(values: NDArray[np.float64], label: str, table: pd.DataFrame) -> None:
    if np.isnan(values).any():
        raise IngestError(f"{label} is missing for {_who(table, np.isnan(values))}.")


def _require_within(values: NDArray[np.float64], limits: Limits, label: str, table: pd.DataFrame) -> None:
    low, high = limits
    wrong = (values < low) | (values > high)
    if wrong.any():
        raise IngestError(
            f"{label} has the impossible value {values[wrong][0]:g} for {_who(table, wrong)}, "
            f"outside {low:g} to {high:g}."
        )


def _require_whole(values: NDArray[np.float64], label: str, table: pd.DataFrame) -> None:
    _require_known(values, label, table)
    wrong = values != np.round(values)
    if wrong.any():
        raise IngestError(f"{label} must be a whole number, but is {values[wrong][0]:g} for {_who(table, wrong)}.")


def _who(table: pd.DataFrame, rows: NDArray[np.bool_]) -> str:
    """The first of those rows, as a person would look it up."""
    row = table.iloc[rows.argmax()]
    return f"{row['player_name']!r:.60}" if "player_name" in row else f"the player in row {rows.argmax() + 1}"
