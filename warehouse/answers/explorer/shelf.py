"""Models kept in memory for as long as the database file stays the same. The file is open only while one is read."""

from functools import cached_property, lru_cache
from pathlib import Path

from pgmpy_npbn.plots.histograms import Monitors
from warehouse.answers.evidence import readable
from warehouse.answers.models import choose_season, stored_seasons
from warehouse.answers.pages.subject import Subject, read_subject
from warehouse.storage.reading import FileVersion, file_version, open_database

DEFAULT_STUDY = "paper"
_KEPT = 128


class Exhibit:
    """One model, ready for questions."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        order = dict.fromkeys([subject.target.name, *subject.blanket, *subject.variables])
        self.monitors = Monitors(subject.model.as_network(), order)

        players = subject.players.sort_values(["player_name", "player_season"])
        keys, details = players["player_id"].astype(str), players["team"].fillna("")
        if subject.pooled:
            keys, details = keys + "_" + players["player_season"], details + " " + players["player_season"]
        self._rows = dict(zip(keys, players.index, strict=True))
        self.player_names = {
            key: f"{name} ({detail.strip()})" if detail else name
            for key, name, detail in zip(keys, players["player_name"], details, strict=True)
        }

    def player_values(self, player: str) -> dict[str, float]:
        """The variables that are known of a player, as numbers that are short enough to edit."""
        players = self.subject.players
        known = players.loc[self._rows[player], list(self.subject.variables)].dropna()
        return {name: readable(value, players[name]) for name, value in known.items()}

    @cached_property
    def picture(self) -> str | None:
        return self.subject.picture()


class Shelf:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._seasons = lru_cache(1)(self._read_seasons)
        self._exhibit = lru_cache(_KEPT)(self._read_exhibit)

    def seasons(self) -> dict[str, list[str]]:
        """Each study's seasons, as the database has them now."""
        return self._seasons(file_version(self._database))

    def exhibit(self, study: str = DEFAULT_STUDY, season: str | None = None) -> Exhibit:
        """A study's model of a season, by default the latest, as the database has it now."""
        return self._exhibit(file_version(self._database), study, choose_season(self.seasons(), season, study))

    def _read_seasons(self, _: FileVersion) -> dict[str, list[str]]:
        with open_database(self._database) as connection:
            return stored_seasons(connection)

    def _read_exhibit(self, _: FileVersion, study: str, season: str) -> Exhibit:
        with open_database(self._database) as connection:
            return Exhibit(read_subject(connection, season, study))
