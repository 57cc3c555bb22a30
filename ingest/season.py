"""One season, before and after the checks."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

Source = Literal["nba.com", "import", "simulated"]


@dataclass(frozen=True)
class RawSeason:
    """The players' two tables of a season or its playoffs, as JSON in NBA.com's response shape. Not yet checked."""

    season: str
    source: Source
    advanced: bytes = field(repr=False)
    base: bytes = field(repr=False)


@dataclass(frozen=True, eq=False)
class SeasonTables:
    """A season that passed the checks. Columns are lower case and rows are sorted by ``player_id``."""

    season: str
    source: Source
    advanced: pd.DataFrame
    base: pd.DataFrame
    """Season totals. It has no rows when an imported file held only averages."""
    averages: pd.DataFrame
    """The Base table per game, if that is how it was imported. Otherwise it has no rows."""
    players: pd.DataFrame
    """``player_id, player_name, team, gp, qualified`` and the variables, which are NaN where unknown."""


@dataclass(frozen=True)
class RawTeams:
    """The teams' two tables of a regular season, as JSON in NBA.com's response shape. Not yet checked."""

    season: str
    source: Source
    advanced: bytes = field(repr=False)
    four_factors: bytes = field(repr=False)
