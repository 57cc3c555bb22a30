"""Giving NBA.com's IDs to the players of a file that has only their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from ingest.calendar import start_year
from ingest.saved.matching import plain_name

_SUFFIX = re.compile(r"[ ,]+(jr|sr|ii|iii|iv)\.?$", re.IGNORECASE)
_DOUBTFUL_LETTER = re.compile(r"[^\x00-\x7f]|\?")
_NO_SEASON = 100


class KnownPlayer(NamedTuple):
    """A stored row of a season, or an entry of the player index, which has no season."""

    player_id: int
    name: str
    season: str | None = None
    team: str | None = None


class KnownPlayers:
    def __init__(self, players: Iterable[KnownPlayer]) -> None:
        self._by_name = defaultdict(list)
        for player in players:
            if player.player_id > 0 and player.name:
                self._by_name[plain_name(_SUFFIX.sub("", player.name))].append(player)

    def real_ids(self, advanced: pd.DataFrame, season: str) -> dict[int, int]:
        """NBA.com's ID for each made-up one whose player is beyond doubt."""
        unknown = advanced.loc[advanced["PLAYER_ID"] < 0, ["PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION"]].dropna()
        found = {made: self._identify(name, team, season) for made, name, team in unknown.itertuples(index=False)}
        claims = Counter([*found.values(), *advanced["PLAYER_ID"]])
        return {made: real for made, real in found.items() if real is not None and claims[real] == 1}

    def _identify(self, name: str, team: str, season: str) -> int | None:
        """Return the ID of the namesake who played nearest to the season, and then for the team. None for a tie."""
        ids = defaultdict(set)
        for player in self._namesakes(_SUFFIX.sub("", name)):
            years = abs(start_year(player.season) - start_year(season)) if player.season else _NO_SEASON
            # NBA.com adds and drops a Jr. over the years, but it also tells a son from his father.
            other_suffix = _suffix(player.name) != _suffix(name)
            if years <= 1 or not other_suffix:
                ids[years, other_suffix, player.team != team].add(player.player_id)
        best = ids[min(ids)] if ids else set()
        return best.pop() if len(best) == 1 else None

    def _namesakes(self, name: str) -> list[KnownPlayer]:
        if plain_name(name) in self._by_name or not _DOUBTFUL_LETTER.search(name):
            return self._by_name.get(plain_name(name), [])
        # A wrong code page turns Jokić into Jokiæ, and Excel turns him into Joki?.
        pattern = re.compile(".".join(map(plain_name, _DOUBTFUL_LETTER.split(name))))
        return [player for key in filter(pattern.fullmatch, self._by_name) for player in self._by_name[key]]


def _suffix(name: str) -> str:
    return found[1].lower() if (found := _SUFFIX.search(name)) else ""
