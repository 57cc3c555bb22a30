"""Models kept in memory for as long as the database file stays the same. The file is open only while one is read."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path

from pgmpy_npbn.pages import Choice, NothingToShow, Picker
from warehouse.answers.models import choose_season, model_seasons
from warehouse.answers.pages.view import SeasonView, read_view
from warehouse.errors import WarehouseError
from warehouse.storage.files import FileVersion, file_version
from warehouse.storage.reading import open_database

_KEPT = 128


class ModelCache:
    """The explorer's way into the warehouse. The arguments say what an address without fields shows."""

    def __init__(
        self,
        database: Path,
        study: str = "paper",
        season: str | None = None,
        target: str | None = None,
        explain: str | None = None,
    ) -> None:
        self._database, self._study, self._season, self._target = database, study, season, (target, explain)
        self._seasons = lru_cache(1)(self._read_seasons)
        self._view = lru_cache(_KEPT)(self._read_view)
        self._name = lru_cache(_KEPT)(self._read_name)

    def choose(self, fields: Mapping[str, str]) -> Choice:
        """The model that an address names, as the database has it now."""
        try:
            version = file_version(self._database)
            stored, study = self._seasons(version), fields.get("study", self._study)
            latest = choose_season(stored, None, study)
            asked = fields.get("season", self._season or latest)
            season = asked if asked in stored[study] else latest
            view = self._view(version, study, season)
        except WarehouseError as error:
            raise NothingToShow(str(error)) from error
        pickers = [Picker("study", list(stored), study), Picker("season", stored[study][::-1], season)]
        notice = f"Study {study!r} has no model of {asked}, so this is {view.wording.title}."
        return Choice(view, pickers, [notice] * (season != asked))

    def read_ahead(self) -> None:
        """Read the other seasons and then the other studies, so that switching to one is as quick as any click."""
        studies = dict.fromkeys([self._study, *self.choose({}).pickers[0].options])
        models = [(study, season) for study in studies for season in self.choose({"study": study}).pickers[1].options]
        for study, season in models[: _KEPT - len(studies)]:
            view = self.choose({"study": study, "season": season}).view
            view.findings(view.outcome)
            view.monitors.given()

    def _read_seasons(self, _: FileVersion) -> dict[str, list[str]]:
        with open_database(self._database) as connection:
            return model_seasons(connection)

    def _read_view(self, version: FileVersion, study: str, season: str) -> SeasonView:
        with open_database(self._database) as connection:
            target, explain = self._target if study == self._study else (None, None)
            return read_view(connection, season, study, target, explain, partial(self._name, version))

    def _read_name(self, _: FileVersion, player_id: int) -> str | None:
        with open_database(self._database) as connection:
            query = "SELECT arg_max(player_name, player_season) FROM model_players WHERE player_id = ?"
            [(name,)] = connection.execute(query, [player_id]).fetchall()
        return None if name is None else str(name)
