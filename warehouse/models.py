"""Reading a stored model, with the players and the settings that it was trained on."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    import pandas as pd
    from duckdb import DuckDBPyConnection

    from pgmpy_npbn import CopulaBayesianNetwork
    from warehouse.studies import Study


def resolve_season(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> str:
    """``season`` if the study has a model of it, or the study's latest season if none is named."""
    stored: dict[str, list[str]] = dict(
        connection.execute("SELECT study, list(season ORDER BY season) FROM models GROUP BY 1 ORDER BY 1").fetchall()
    )
    if not stored:
        raise WarehouseError("No model is stored yet. Run `npbn refresh`, or try `npbn demo`.")
    if study not in stored:
        raise WarehouseError(f"Study {study!r} has no model. Studies with models: {', '.join(stored)}.")
    if season is None:
        return stored[study][-1]
    if season not in stored[study]:
        raise WarehouseError(f"Study {study!r} has no model of season {season!r}. It has: {', '.join(stored[study])}.")
    return season


def read_model(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> CopulaBayesianNetwork:
    saved = _read_field(connection, "model", season, study)

    from pgmpy_npbn import CopulaBayesianNetwork

    return CopulaBayesianNetwork.from_json(saved)


def read_study(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> Study:
    """The settings that the model was trained with, whatever npbn.toml says now."""
    import msgspec

    from warehouse.studies import Study

    return msgspec.json.decode(_read_field(connection, "settings", season, study), type=Study)


def read_source(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> str:
    """Where the model's statistics came from: nba.com, import or simulated."""
    return str(_read_field(connection, "source", season, study))


def read_players(connection: DuckDBPyConnection, season: str | None, study: str = "paper") -> pd.DataFrame:
    """The model's training rows: player_season, player_id, player_name, team, and its variables in its units."""
    variables = _read_field(connection, "variables", season, study)
    columns = ", ".join(f"statistics[{place}] AS v{place}" for place in range(1, len(variables) + 1))
    players = connection.execute(
        f"SELECT player_season, player_id, player_name, team, {columns} FROM model_players "
        "WHERE study = ? AND season = ? ORDER BY player_season, player_id",
        [study, resolve_season(connection, season, study)],
    ).df()
    return players.set_axis([*players.columns[:4], *variables], axis="columns")


def _read_field(connection: DuckDBPyConnection, field: str, season: str | None, study: str) -> Any:
    key = [study, resolve_season(connection, season, study)]
    [(value,)] = connection.execute(f"SELECT {field} FROM models WHERE study = ? AND season = ?", key).fetchall()
    return value
