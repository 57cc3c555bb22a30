"""Which of NBA.com's columns a heading means, whether it is the API's name or a web page's label."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from ingest.variables import VARIABLES

# fmt: off
SHARED = [
    "PLAYER_ID", "PLAYER_NAME", "NICKNAME", "TEAM_ID", "TEAM_ABBREVIATION", "TEAM_COUNT", "AGE", "GP", "W", "L",
    "W_PCT",
]
ADVANCED = [
    "E_OFF_RATING", "OFF_RATING", "E_DEF_RATING", "DEF_RATING", "E_NET_RATING", "NET_RATING", "AST_PCT", "AST_TO",
    "AST_RATIO", "OREB_PCT", "DREB_PCT", "REB_PCT", "TM_TOV_PCT", "E_TOV_PCT", "EFG_PCT", "TS_PCT", "USG_PCT",
    "E_USG_PCT", "E_PACE", "PACE", "PACE_PER40", "PIE", "POSS", "FGM_PG", "FGA_PG",
]
# A file may give these as totals or as averages, under the same heading.
COUNTS = [
    "MIN", "FGM", "FGA", "FG3M", "FG3A", "FTM", "FTA", "OREB", "DREB", "REB", "AST", "TOV", "STL", "BLK", "BLKA", "PF",
    "PFD", "PTS", "PLUS_MINUS", "NBA_FANTASY_PTS", "DD2", "TD3",
]
SHOOTING = ["FG_PCT", "FG3_PCT", "FT_PCT"]
# fmt: on
ADVANCED += [v.column for v in VARIABLES.values() if v.column and v.column not in [*SHARED, *ADVANCED, *COUNTS]]

TEXT = {"PLAYER_NAME", "NICKNAME", "TEAM_ABBREVIATION", "SEASON", "YEAR", "SEASON_TYPE"}
# The API serves these as fractions and the pages as percentages. The two TOV_PCT columns are per 100 in both.
FRACTIONS = {name for name in SHARED + ADVANCED + SHOOTING if name.endswith("_PCT") and "TOV" not in name} | {"PIE"}

_OTHER_SPELLINGS = {
    "PLAYER": "PLAYER_NAME",
    "NAME": "PLAYER_NAME",
    "TEAM": "TEAM_ABBREVIATION",
    "WIN%": "W_PCT",
    "OFFRTG": "OFF_RATING",
    "DEFRTG": "DEF_RATING",
    "NETRTG": "NET_RATING",
    "AST/TO": "AST_TO",
    "TO RATIO": "TM_TOV_PCT",
    "3PM": "FG3M",
    "3PA": "FG3A",
    "3P%": "FG3_PCT",
    "+/-": "PLUS_MINUS",
    "FP": "NBA_FANTASY_PTS",
    "SEASON_YEAR": "SEASON",
    "SEASON_ID": "SEASON",
}

# What pandas, R, DuckDB and people add to a repeated heading when they merge tables.
_MERGE_SUFFIX = re.compile(r"[._: ](x|y|[0-9]|left|right|adv|advanced|base|trad|traditional)$", re.IGNORECASE)


def _key(heading: str) -> str:
    """Normalize a heading's case and spacing. The percent sign keeps its place: AST, AST% and %AST differ."""
    return re.sub(r"[\s_\u200b\ufeff-]", "", unicodedata.normalize("NFKC", heading)).upper().replace("%", "PCT")


_COLUMNS = {_key(name): name for name in [*SHARED, *ADVANCED, *COUNTS, *SHOOTING, *TEXT]} | {
    _key(spelling): name for spelling, name in _OTHER_SPELLINGS.items()
}


@lru_cache(maxsize=1024)
def column_for(heading: str) -> str | None:
    """The API's name for a heading, or None for a column that we do not know."""
    return _COLUMNS.get(_key(heading)) or _COLUMNS.get(_key(_MERGE_SUFFIX.sub("", heading.strip())))


def columns_for(cells: Iterable[object]) -> set[str]:
    """The columns that any of these cells name."""
    return {column for cell in cells if isinstance(cell, str) and (column := column_for(cell))}
