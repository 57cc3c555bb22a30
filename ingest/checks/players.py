"""The players' Advanced and Base tables, and the variables that are derived from them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ingest.checks import columns
from ingest.checks.consistency import require_identities, require_relations, require_same_day, side_by_side
from ingest.errors import IngestError, about
from ingest.responses import PLAYOFFS, REGULAR_SEASON, SeasonType, decode_answer
from ingest.season import RawSeason, SeasonTables
from ingest.variables import MIN_GAMES, MIN_MINUTES, MIN_PLAYOFF_GAMES, VARIABLES, Limits

_ATTEMPTS: Limits = (0, 10_000)
_MAX_SHARE_UNMATCHED = 0.1
_FEWEST_SHOTS_A_MINUTE = 0.1  # The league takes about 0.35.

_PLAYOFF_TEAMS = 16
# By a regular season's third game every team has played. Nobody can play more than 28 in the playoffs.
_PLAYOFF_GAMES = range(3, 29)
_PLAYOFF_TEAMS_SHARE = 0.9  # In a regular season, the busiest 16 teams have under 0.7 of the players' games.


def check_season(raw: RawSeason) -> SeasonTables:
    """Check both tables of a regular season, derive the variables and mark who qualifies.

    Raises
    ------
    SeasonEmpty
        If the season has no players.
    IngestError
        With the cause, if anything else is wrong.
    """
    return _check_players(raw, REGULAR_SEASON, raw.season)


def check_playoffs(raw: RawSeason) -> SeasonTables:
    """As `check_season`, for the playoffs. One series is enough to qualify."""
    tables = _check_players(raw, PLAYOFFS, f"the {raw.season} playoffs")
    players = tables.players
    qualified = (players["gp"] >= MIN_PLAYOFF_GAMES) & (players["min"] >= MIN_MINUTES)
    return replace(tables, players=players.assign(qualified=qualified))


def _check_players(raw: RawSeason, season_type: SeasonType, title: str) -> SeasonTables:
    with about(f"The Advanced table of {title} is refused"):
        needed = ["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "GP"]
        needed += [variable.column for variable in VARIABLES.values() if variable.column]
        response = decode_answer(raw.advanced, raw.season, "Advanced", season_type)
        advanced = columns.rows_by_id(response, needed, may_be_unstarted=True)
        players = _derive_players(advanced)
        if len(players) > 1 and players["min"].nunique() == 1:
            raise IngestError("everyone has the same MIN, as in a per-36 table. It must be per game or totals.")
        if season_type == REGULAR_SEASON:
            _require_no_playoffs(players)

    with about(f"The Base table of {title} is refused"):
        response = decode_answer(raw.base, raw.season, "Base", season_type)
        base = columns.rows_by_id(response, ["PLAYER_ID", "FGA", "FTA"], may_be_unstarted=False)
        per_mode = response.parameters.get("PerMode")
        are_totals = per_mode == "Totals"
        if not are_totals and raw.source != "import":
            raise IngestError(f"it is for PerMode={per_mode!r}, not for totals.")
        require_same_day(advanced, base)
        _require_same_players(players, base)
        rates = _free_throw_rates(base).reindex(players["player_id"]).to_numpy()
        if are_totals:
            _require_totals(base, players)

    with about(f"The tables of {title} are refused"):
        if raw.source != "simulated":  # Nobody spoils those, and a stored demo stays whatever later rules ask.
            joined = side_by_side(advanced, base, are_totals)
            require_identities(joined)
            if season_type == REGULAR_SEASON:  # A few games against one opponent can show any relation.
                require_relations(joined)
        columns.require_believable(rates, "FTA / FGA", VARIABLES["FTA_RATE"], players["qualified"].to_numpy(), advanced)
    totals, averages = (base, base.iloc[:0]) if are_totals else (base.iloc[:0], base)
    return SeasonTables(raw.season, raw.source, advanced, totals, averages, players.assign(fta_rate=rates))


def _derive_players(advanced: pd.DataFrame) -> pd.DataFrame:
    games = columns.read_games(advanced)
    minutes = columns.read_numbers(advanced, "min")
    columns.require_known(minutes, "MIN", advanced)
    qualified = (games >= MIN_GAMES) & (minutes >= MIN_MINUTES)
    players = {
        "player_id": advanced["player_id"],
        "player_name": columns.read_text(advanced, "player_name"),
        "team": columns.read_text(advanced, "team_abbreviation"),
        "gp": games,
        "qualified": qualified,
    }
    for name, variable in VARIABLES.items():
        if variable.column:
            players[name.lower()] = columns.read_variable(advanced, name, variable, qualified)
    return pd.DataFrame(players)


def _require_no_playoffs(players: pd.DataFrame) -> None:
    """Refuse a table in which 16 teams have nearly all the games. A stray row or the play-in changes nothing."""
    games, most = players.groupby("team")["gp"].sum(), players["gp"].max()
    few_teams = len(games) > 1 and games.nlargest(_PLAYOFF_TEAMS).sum() >= _PLAYOFF_TEAMS_SHARE * games.sum()
    if few_teams and most in _PLAYOFF_GAMES:
        raise IngestError(
            f"it looks like the playoffs, with few teams and nobody over {most} games, not like the regular season."
        )


def _free_throw_rates(base: pd.DataFrame) -> pd.Series:
    """FTA / FGA by player ID. It is unknown for a player who took no shot."""
    attempts = {name: columns.read_numbers(base, name.lower()) for name in ("FTA", "FGA")}
    for name, values in attempts.items():
        columns.require_within(values, _ATTEMPTS, name, base)
    shots = np.where(attempts["FGA"] > 0, attempts["FGA"], np.nan)
    return pd.Series(attempts["FTA"] / shots, index=base["player_id"])


def _require_totals(base: pd.DataFrame, players: pd.DataFrame) -> None:
    """Refuse averages labelled as totals: they have decimals or, once rounded, are too small."""
    for name in ("FTA", "FGA"):
        columns.require_whole(np.nan_to_num(columns.read_numbers(base, name.lower())), f"the total of {name}", base)
    if np.nansum(columns.read_numbers(base, "fga")) < _FEWEST_SHOTS_A_MINUTE * (players["min"] * players["gp"]).sum():
        raise IngestError("FGA is too small to be a total. It looks like an average that has lost its decimals.")


def _require_same_players(players: pd.DataFrame, base: pd.DataFrame) -> None:
    """Refuse tables that list different players. A game between the two requests may add a few newcomers."""
    regulars = players["player_id"][players["gp"] >= MIN_GAMES]
    absent = int((~regulars.isin(base["player_id"])).sum())
    if absent > _MAX_SHARE_UNMATCHED * len(regulars):
        raise IngestError(f"it lacks {absent} of the Advanced table's {len(regulars)} regular players.")
    if len(regulars) and len(players) < 0.75 * len(base):
        raise IngestError(f"it lists {len(base)} players, and the Advanced table is much smaller with {len(players)}.")
