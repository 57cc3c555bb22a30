"""Finding a player by his name, as people type it."""

import difflib
import unicodedata
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from warehouse.errors import WarehouseError

_MOST_CANDIDATES = 20
# Unicode does not take these letters apart.
_PLAIN_LETTERS = str.maketrans({"đ": "d", "ø": "o", "ł": "l", "ı": "i", "æ": "ae", "-": " "})  # noqa: RUF001


class Player(NamedTuple):
    id: int
    name: str
    seasons: list[str]

    def __str__(self) -> str:
        return f"{self.name} ({' to '.join(dict.fromkeys([self.seasons[0], self.seasons[-1]]))}, ID {self.id})"


def find_players(connection: DuckDBPyConnection, wanted: list[str], season: str | None = None) -> list[Player]:
    """The one player that each name, part of a name, or ID stands for. A season tells namesakes apart."""
    rows = connection.execute(
        "SELECT player_id, coalesce(arg_max(player_name, season), ''), list(season ORDER BY season) "
        "FROM player_seasons GROUP BY player_id ORDER BY sum(gp * min) DESC, player_id"
    ).fetchall()
    players = [Player(*row) for row in rows]
    # `npbn player Stephen Curry` asks for one player, although it gives two names.
    whole = " ".join(wanted)
    if len(wanted) > 1 and any(_words(player.name)[:2] == _words(whole) for player in players):
        wanted = [whole]
    return [_find(players, name, season) for name in wanted]


def _find(players: list[Player], wanted: str, season: str | None) -> Player:
    found = _matching(players, wanted)
    if not found:
        names = {" ".join(_words(player.name)): player.name for player in players}
        close = difflib.get_close_matches(" ".join(_words(wanted)), names, 3, 0.7)
        hint = f" Did you mean {' or '.join(names[name] for name in close)}?" if close else ""
        raise WarehouseError(f"No stored player is called {wanted!r}.{hint}")
    found = [player for player in found if season in player.seasons] or found
    if len(found) > 1:
        listed = "".join(f"\n  {player}" for player in found[:_MOST_CANDIDATES])
        more = f"\n  and {len(found) - _MOST_CANDIDATES} more" if len(found) > _MOST_CANDIDATES else ""
        raise WarehouseError(f"{len(found)} players match {wanted!r}. Give more of the name, or the ID:{listed}{more}")
    [player] = found
    if season is not None and season not in player.seasons:
        raise WarehouseError(f"{player.name} has no season {season!r}. Stored: {', '.join(player.seasons)}.")
    return player


def _matching(players: list[Player], wanted: str) -> list[Player]:
    """Those with the ID or the whole name, or else with words that begin so, or else with names that hold it."""
    words = _words(wanted)
    if not words:
        return []
    names = [(player, _words(player.name)) for player in players]
    return (
        [player for player, name in names if wanted.strip() == str(player.id) or "".join(name) == "".join(words)]
        or [player for player, name in names if all(any(part.startswith(word) for part in name) for word in words)]
        or [player for player, name in names if all(word in "".join(name) for word in words)]
    )


def _words(name: str) -> list[str]:
    """A name's words without case, accents or punctuation."""
    plain = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    return "".join(letter for letter in plain if letter.isalnum() or letter.isspace()).split()
