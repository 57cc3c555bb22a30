"""Matching the players of an Advanced and a Base table, by ID or else by name."""

import hashlib
import unicodedata

import pandas as pd

from ingest.checks.consistency import require_same_day
from ingest.errors import IngestError
from ingest.variables import MIN_GAMES

_MOST_NAMESAKES = 5  # No season since 2000 has more than one shared name.


def plain_name(name: str) -> str:
    """A name without case, accents or punctuation, which NBA.com changes from year to year."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def match_players(advanced: pd.DataFrame, base: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give both tables a PLAYER_ID, and refuse two of different seasons or saved weeks apart."""
    by_name = "PLAYER_ID" not in advanced or "PLAYER_ID" not in base
    if by_name:
        advanced, base = _with_ids(advanced, base)
    # The checks ask this too, but two different seasons should not be refused below for their names.
    require_same_day(advanced.rename(columns=str.lower), base.rename(columns=str.lower))
    if by_name and "GP" in advanced:
        lost = advanced["PLAYER_NAME"][(advanced["GP"] >= MIN_GAMES) & ~advanced["PLAYER_ID"].isin(base["PLAYER_ID"])]
        if len(lost):
            raise IngestError(
                f"the Base table lacks {len(lost)} of the Advanced table's regular players, such as "
                f"{lost.iloc[0]!r:.60}. Look for a name that is spelt differently, or a page that was not copied."
            )
    return advanced, base


def _with_ids(*tables: pd.DataFrame) -> list[pd.DataFrame]:
    """NBA.com's IDs where one table has them, otherwise IDs made from the name, with team and age for namesakes."""
    names = [_plain_names(table) for table in tables]
    namesakes = {name for column in names for name in column[column.duplicated()]}
    if len(namesakes) > _MOST_NAMESAKES:
        raise IngestError(
            f"players are repeated: {len(namesakes)} names are listed more than once. "
            "Give one row per player, and tell seasons apart with a SEASON column."
        )
    details = [detail for detail in ("TEAM_ABBREVIATION", "AGE") if all(detail in table for table in tables)]
    made, real = [], {}
    for table, column in zip(tables, names, strict=True):
        traits = zip(column, *(table[detail] for detail in details), strict=True)
        made.append([_made_id(row if row[0] in namesakes else row[:1]) for row in traits])
        if "PLAYER_ID" in table:
            real = dict(zip(made[-1], table["PLAYER_ID"], strict=True))
    return [table.assign(PLAYER_ID=[real.get(i, i) for i in ids]) for table, ids in zip(tables, made, strict=True)]


def _plain_names(table: pd.DataFrame) -> pd.Series:
    if "PLAYER_NAME" not in table:
        raise IngestError("the players cannot be matched. Both tables need PLAYER_ID, or both need the names.")
    if (nameless := table["PLAYER_NAME"].isna()).any():
        raise IngestError(f"row {nameless.idxmax()} has no player's name.")
    return table["PLAYER_NAME"].map(plain_name)


def _made_id(traits: tuple[object, ...]) -> int:
    """Hash traits to a negative ID, which NBA.com never uses. Its 48 bits survive as a float in a spreadsheet."""
    return -1 - int.from_bytes(hashlib.blake2b("|".join(map(str, traits)).encode(), digest_size=6).digest())
