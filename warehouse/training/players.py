"""The players that each model of a study is trained on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from pgmpy_npbn.scores import mid_ranks
from warehouse.studies import Study
from warehouse.studies.columns import variable_columns

MIN_PLAYERS = 40
MIN_PLAYERS_PER_VARIABLE = 4
MIN_TEAMS = 10  # Intervals come from resampled teams, and fewer would make them far too narrow.


@dataclass(frozen=True)
class Sample:
    """The rows of one model, in the units of its last season, or the reason why it must wait."""

    seasons: list[str]
    players: pd.DataFrame
    shortage: str | None = None

    @property
    def season(self) -> str:
        return self.seasons[-1]


def read_samples(connection: DuckDBPyConnection, study: Study, stored: list[str]) -> list[Sample]:
    players = _select_players(connection, study)
    seasons = dict(list(players.groupby("player_season")))
    return [
        _pool({season: seasons.get(season, players.iloc[:0]) for season in window}, study.variables)
        for window in study.windows(stored)
    ]


def _select_players(connection: DuckDBPyConnection, study: Study) -> pd.DataFrame:
    # Only the schema's own names reach the query.
    columns = ", ".join(f"{variable_columns()[name]}::DOUBLE" for name in study.variables)
    players = connection.execute(
        f"""
        SELECT season AS player_season, player_id, player_seasons.player_name, player_seasons.team,
            player_seasons.source, {columns}
        FROM player_seasons
        LEFT JOIN advanced_stats USING (season, player_id)
        LEFT JOIN base_totals USING (season, player_id)
        WHERE player_seasons.gp >= $games AND player_seasons.min >= $minutes
            AND (len($positions::VARCHAR[]) = 0 OR list_has_any(split(player_seasons.position, '-'), $positions))
        ORDER BY season, player_id
        """,
        {"games": study.min_games, "minutes": study.min_minutes, "positions": study.positions},
    ).df()
    return players.set_axis([*players.columns[:5], *study.variables], axis="columns")


def _pool(seasons: dict[str, pd.DataFrame], variables: list[str]) -> Sample:
    """A season that is short of players stays out of the pool, so that opening week does not set the units."""
    shortages = {season: _shortage(players, variables) for season, players in seasons.items()}
    ready = [season for season in seasons if not shortages[season]]
    if not ready:
        return Sample(list(seasons), seasons[max(seasons)], shortages[max(seasons)])
    last = seasons[ready[-1]]
    earlier = [_in_units_of(last, seasons[season], variables) for season in ready[:-1]]
    return Sample(ready, pd.concat([*earlier, last], ignore_index=True))


def _shortage(players: pd.DataFrame, variables: list[str]) -> str | None:
    needed = max(MIN_PLAYERS, MIN_PLAYERS_PER_VARIABLE * len(variables))
    if len(players) < needed:
        return f"{len(players)} players qualify, and it needs {needed}"
    if (teams := players["team"].nunique()) < MIN_TEAMS:
        return f"the players who qualify come from {teams} team(s), and it needs {MIN_TEAMS}"
    known = players[variables].count()
    if known.min() < needed:
        return f"{known.idxmin()} is stored for {known.min()} of the players, and it needs {needed}"
    return None


def _in_units_of(reference: pd.DataFrame, players: pd.DataFrame, variables: list[str]) -> pd.DataFrame:
    """Give each player the value that has his rank in the reference season.

    Every season then has the same margins, so two variables that merely rose over the years do not seem related.
    """
    ranks = mid_ranks(players[variables].to_numpy())
    shares = (ranks - 1) / (np.isfinite(ranks).sum(axis=0) - 1)
    moved = {}
    for name, share in zip(variables, shares.T, strict=True):
        values = np.sort(reference[name].dropna())
        moved[name] = np.interp(share, np.linspace(0, 1, len(values)), values)
    return players.assign(**moved)
