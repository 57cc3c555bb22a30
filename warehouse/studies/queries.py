"""Reading a study's rows, by its own query or by one built from its keys."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import duckdb
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from warehouse.errors import WarehouseError
from warehouse.storage.queries import require_query
from warehouse.storage.schema import identifier, migrate
from warehouse.studies.study import Study

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["number", "text"]

KEYS = ("SEASON", "ID", "NAME", "TEAM")
MAX_ROWS = 1_000_000

_SAMPLE_ROWS = 2_000
_HEADINGS_HINT = "\nA CSV file needs its headings in the first row, and as many cells in every other."
_TABLES = ("player_stats", "player_seasons", "advanced_stats", "base_totals")
_INTEGERS = {sign + size for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint", "hugeint")}
_KINDS: dict[str, Kind] = {
    **dict.fromkeys([*_INTEGERS, "float", "double", "decimal", "boolean"], "number"),
    **dict.fromkeys(["varchar", "enum"], "text"),
}


class Column(NamedTuple):
    sql: str
    type: str

    @property
    def kind(self) -> Kind | None:
        """None for what cannot be a variable, such as a date or a list."""
        return _KINDS.get(self.type)


def empty_warehouse() -> DuckDBPyConnection:
    """The schema alone, against which studies can be checked before anything is stored."""
    connection = duckdb.connect()
    migrate(connection)
    return connection


@cache
def stored_columns() -> dict[str, Column]:
    """Each name that a study without a query may use.

    A bare name means the first table that has it, and ``BASE_TOTALS.AST`` names its table.
    """
    bare: dict[str, Column] = {}
    qualified = {}
    with empty_warehouse() as connection:
        for table in _TABLES:
            for name, column in _columns_of(connection.sql(f"FROM {table}")).items():
                if name == "POSITION" or (column.kind == "number" and not name.endswith("_ID")):
                    qualified[f"{table.upper()}.{name}"] = found = Column(f"{table}.{column.sql}", column.type)
                    bare.setdefault(name, found)
    return bare | qualified


def query_columns(connection: DuckDBPyConnection, query: str, folder: str | None) -> dict[str, Column]:
    """The columns that a query has beside its keys, by their names in upper case.

    It is run only to see whether its text columns hold numbers.
    """
    with _opened(connection, query, folder) as relation:
        columns = {name: column for name, column in _keyed_columns(relation).items() if name not in KEYS}
        if texts := [name for name, column in columns.items() if column.kind == "text"]:
            from warehouse.studies.texts import are_numbers  # loads pandas

            selected = ", ".join(_as_variable(columns[name]) for name in texts)
            with suppress(duckdb.Error):  # a bad row fails the study alone, when it is trained
                sample = relation.project(selected).limit(_SAMPLE_ROWS).df().set_axis(texts, axis="columns")
                columns |= {name: columns[name]._replace(type="double") for name in texts if are_numbers(sample[name])}
    return columns


def read_rows(connection: DuckDBPyConnection, study: Study) -> pd.DataFrame:
    """``player_season, player_id, player_name, team`` and the variables, as floats or categories, in a fixed order.

    What is wrong with the query or its rows is a ValueError.
    """
    from warehouse.studies.texts import read_texts

    with _opened(connection, study.query or _query_from_keys(study), study.folder) as relation:
        columns = _keyed_columns(relation)
        season, id_, name, team = (columns[key].sql for key in KEYS)
        if columns["ID"].type not in _INTEGERS:
            id_ = f"-(md5_number_lower({id_}::VARCHAR) >> 16)::BIGINT"  # negative, as for a player imported without one
        selected = [
            f"{season}::VARCHAR AS player_season, {id_}::BIGINT AS player_id",
            f"{name}::VARCHAR AS player_name, {team}::VARCHAR AS team",
            *(f"{_as_variable(columns[name])} AS v{place}" for place, name in enumerate(study.variables)),
        ]
        rows = relation.project(", ".join(selected)).limit(MAX_ROWS + 1).df()
    rows = rows.set_axis([*rows.columns[:4], *study.variables], axis="columns")
    _check_keys(rows)
    rows = rows.sort_values(["player_season", "player_id"], ignore_index=True)
    for name in study.variables:
        if columns[name].kind == "text":
            rows[name] = read_texts(rows, name)
    return rows


def _query_from_keys(study: Study) -> str:
    # Only the schema's own names, numbers and the three positions reach the query.
    variables = ", ".join(f"{stored_columns()[name].sql} AS {identifier(name)}" for name in study.variables)
    joins = " ".join(f"LEFT JOIN {table} USING (season, player_id)" for table in _TABLES[1:])
    plays = f"list_has_any(split(player_stats.position, '-'), {study.positions})" if study.positions else "true"
    return f"""
        SELECT season, player_id AS id, player_stats.player_name AS name, player_stats.team, {variables}
        FROM player_stats {joins}
        WHERE player_stats.gp >= {study.min_games} AND player_stats.min >= {study.min_minutes} AND {plays}
    """


@contextmanager
def _opened(connection: DuckDBPyConnection, query: str, folder: str | None) -> Iterator[DuckDBPyRelation]:
    """The query as a relation that cannot write, with its file names taken from ``folder``."""
    connection.execute("BEGIN TRANSACTION READ ONLY")
    try:
        # DuckDB's file_search_path would prefer a file of the same name in the working directory.
        with chdir(folder or "."):
            require_query(connection, query)
            yield connection.sql(query)
    except (duckdb.Error, OSError, WarehouseError) as error:
        may_be_misread = isinstance(error, duckdb.BinderException) and ".csv" in query.lower()
        raise ValueError(f"{error}{_HEADINGS_HINT * may_be_misread}") from None
    finally:
        connection.rollback()


def _columns_of(relation: DuckDBPyRelation) -> dict[str, Column]:
    columns = {}
    for name, type_ in zip(relation.columns, relation.types, strict=True):
        if name.upper() in columns:
            raise ValueError(f"The query has two columns named {name}.")
        columns[name.upper()] = Column(identifier(name), type_.id)
    return columns


def _keyed_columns(relation: DuckDBPyRelation) -> dict[str, Column]:
    columns = _columns_of(relation)
    if lacking := [key.lower() for key in KEYS if key not in columns]:
        raise ValueError(
            f"The query has no column {' and no '.join(lacking)}. "
            "Start with: SELECT season, player_id AS id, player_name AS name, team, ..."
        )
    return columns


def _as_variable(column: Column) -> str:
    if column.kind == "text":
        return f"nullif(trim({column.sql}::VARCHAR), '')"
    return f"{column.sql}::DOUBLE"


def _check_keys(rows: pd.DataFrame) -> None:
    if len(rows) > MAX_ROWS:
        raise ValueError(f"The query gives more than {MAX_ROWS:,} rows.")
    for key, column in {"season": "player_season", "id": "player_id"}.items():
        if missing := rows[column].isna().sum():
            raise ValueError(f"{key} is NULL in {missing} of the query's rows.")
    for season in rows["player_season"].unique():
        if not re.fullmatch(r"\d{4}-\d\d", season):
            raise ValueError(f"The query gives the season {season!r}. Seasons are written as 2019-20.")
    if (repeated := rows.duplicated(["player_season", "player_id"])).any():
        row = rows[repeated].iloc[0]
        raise ValueError(
            f"The query gives {row.player_name} more than once in {row.player_season}. "
            "It must have one row per season and id."
        )
