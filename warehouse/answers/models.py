"""Reading a stored model, with the players and the settings that it was trained on."""

from __future__ import annotations

from types import SimpleNamespace
from typing import TYPE_CHECKING

from warehouse.errors import WarehouseError
from warehouse.storage.rows import fetch_dicts

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection

    from pgmpy_npbn import CopulaBayesianNetwork
    from warehouse.studies import Study


class Record(SimpleNamespace):
    """A row of ``models``, with its columns as attributes."""

    @property
    def period(self) -> str:
        return " to ".join(dict.fromkeys([self.first_season, self.season]))

    def as_network(self) -> CopulaBayesianNetwork:
        """The network that answers. For a study with a threshold, it has more arcs than the table ``arcs``."""
        from pgmpy_npbn import CopulaBayesianNetwork

        return CopulaBayesianNetwork.from_json(self.model)

    def as_study(self) -> Study:
        """The settings that the model was trained with, whatever npbn.toml says now."""
        import msgspec

        from warehouse.studies import Study

        return msgspec.json.decode(self.settings, type=Study)

    def players(self, connection: DuckDBPyConnection) -> pd.DataFrame:
        """The model's training rows: player_season, player_id, player_name, team, and its variables in its units."""
        import pandas as pd

        columns = ", ".join(f"statistics[{place}] AS v{place}" for place in range(1, len(self.variables) + 1))
        players = connection.execute(
            f"SELECT player_season, player_id, player_name, team, {columns} FROM model_players "
            "WHERE study = ? AND season = ? ORDER BY player_season, player_id",
            [self.study, self.season],
        ).df()
        players = players.set_axis([*players.columns[:4], *self.variables], axis="columns")
        for name, labels in (self.levels or {}).items():
            players[name] = pd.Categorical.from_codes(players[name].fillna(-1).astype(int), labels)
        return players


def model_seasons(connection: DuckDBPyConnection) -> dict[str, list[str]]:
    """Each study's seasons that have a model, oldest first."""
    return dict(
        connection.execute("SELECT study, list(season ORDER BY season) FROM models GROUP BY 1 ORDER BY 1").fetchall()
    )


def choose_season(stored: dict[str, list[str]], season: str | None, study: str) -> str:
    """``season`` if the study has a model of it, or the study's latest season if none is named."""
    if not stored:
        raise WarehouseError("No model is stored yet. Run `npbn refresh`, or try `npbn demo`.")
    if study not in stored:
        raise WarehouseError(
            f"Study {study!r} has no model. Studies with models: {', '.join(stored)}. "
            "`npbn retrain` trains those of npbn.toml, or says why one waits."
        )
    if season is None:
        return stored[study][-1]
    if season not in stored[study]:
        raise WarehouseError(f"Study {study!r} has no model of season {season!r}. It has: {', '.join(stored[study])}.")
    return season


def read_record(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> Record:
    """By default the latest season's."""
    for row in fetch_dicts(connection, "FROM models WHERE study = ? AND season = ?", [study, season]):
        return Record(**row)
    return read_record(connection, choose_season(model_seasons(connection), season, study), study)
