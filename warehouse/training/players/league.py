"""The stored seasons, as the models of players read them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.calendar import league_games, league_teams, start_year
from warehouse.storage.statistics import stored_seasons
from warehouse.training.outcomes import PART_OF_THE_LEAGUE
from warehouse.training.players.kalman import Floats

RATES = ["MIN", "USG", "TS", "EFG", "THREE_RATE", "FTA_RATE", "AST", "TO_RATIO", "OREB", "DREB", "STL_36", "BLK_36"]
_NEEDED = [*RATES, "AGE", "OFFRTG", "DEFRTG", "PACE", "PTS_36", "FGA_36", "FG3A_36", "FTA_36", "AST_36", "TOV_36"]
_MIN_PLAYERS = 40
_MOST_UNKNOWN = 0.1  # of the minutes


@dataclass(eq=False)
class Season:
    name: str
    players: pd.DataFrame
    """Everyone who played, by ID, with the columns of player_stats in upper case."""
    final: bool

    @property
    def year(self) -> int:
        return start_year(self.name)

    @cached_property
    def games(self) -> float:
        """How many games the busiest team has played. A traded player may have played more."""
        return float(np.max(self.columns["GP"] * (1 - self.columns["TRADED"]), initial=1))

    @property
    def games_left(self) -> float:
        """A season's games are over in April, months before it is final."""
        return 0 if self.final else max(round(2 * league_games(self.name) / league_teams(self.name)) - self.games, 0)

    @cached_property
    def columns(self) -> dict[str, Floats]:
        """The numbers of ``players``, as arrays."""
        numbers = self.players.select_dtypes("float")
        return dict(zip(numbers, numbers.to_numpy().T, strict=True))

    @property
    def progress(self) -> float:
        return self.games / (self.games + self.games_left)

    @cached_property
    def shortage(self) -> str | None:
        """Why the season is of no use to these models, if it is not."""
        # A standing among the top scorers is not one in the league. Such a selection has no rel_net.
        if np.isnan(self.columns["REL_NET"]).all():
            return PART_OF_THE_LEAGUE
        if len(self.players) < _MIN_PLAYERS:
            return f"{len(self.players)} players have played, and it needs {_MIN_PLAYERS}"
        # A file that lacks a column leaves the stored values of those who have not played since, who are not typical.
        minutes = self.columns["MINUTES"]
        lacking = [
            name for name in _NEEDED if np.average(np.isnan(self.columns[name]), weights=minutes) > _MOST_UNKNOWN
        ]
        return f"the season has too few values of {', '.join(lacking)}" if lacking else None


def read_seasons(connection: DuckDBPyConnection) -> list[Season]:
    """Oldest first."""
    numbers = [*_NEEDED, "REL_NET", "GP", "MINUTES", "HEIGHT", "DRAFT_NUMBER"]
    rows = connection.sql(
        f"""
        SELECT season, player_id, team AS "TEAM", qualified AS "QUALIFIED", (teams NOT NULL)::DOUBLE AS "TRADED",
            {", ".join(f'{name}::DOUBLE AS "{name}"' for name in numbers)}
        FROM player_stats LEFT JOIN npbn_traded USING (season, player_id)
        WHERE minutes > 0 ORDER BY season, player_id
        """
    ).df()
    by_season = rows.set_index("player_id").groupby("season")
    final = {name for name, season in stored_seasons(connection).items() if season.final}
    return [Season(name, players.drop(columns="season"), name in final) for name, players in by_season]
