"""Registering the SQL functions ``whatif`` and ``whatif_extrapolates`` on a connection."""

from __future__ import annotations

import weakref
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from warehouse.answers.models import read_record
from warehouse.errors import WarehouseError
from warehouse.storage.reading import open_database

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from warehouse.answers.predictions import StoredModel


def register_whatif(connection: DuckDBPyConnection, path: Path | None = None) -> None:
    """Every connection pays for this, so the library and the models load at the first call.

    A cursor that outlives the connection reads them from ``path``.
    """
    models = connection.execute("SELECT study, season, input_hash FROM models ORDER BY ALL").fetchall()
    functions = _functions_for(path, tuple(models))
    functions.connections.add(connection)
    kinds: dict[str, Any] = {"type": "arrow", "null_handling": "special"}  # the enums for these moved in DuckDB 1.4
    connection.create_function("whatif", functions.whatif, None, "DOUBLE", **kinds)
    connection.create_function("whatif_extrapolates", functions.extrapolates, None, "BOOLEAN", **kinds)


class _WhatIf:
    """The functions for the connections that see these models.

    It does not keep them alive. They own it, and were that mutual, one that nobody closes would never be freed.
    """

    def __init__(self, path: Path | None, models: tuple[tuple[str, str, str], ...]) -> None:
        self.connections: weakref.WeakSet[DuckDBPyConnection] = weakref.WeakSet()
        self._path = path
        self._hashes = {(study, season): input_hash for study, season, input_hash in models}

        # Only untyped arguments can be optional. A macro could add the default, but cursors would not see it.
        def whatif(*arguments):  # type: ignore[no-untyped-def]
            from warehouse.answers.predictions import predict_rows

            return predict_rows(partial(_cached_model, self), arguments)

        def extrapolates(*arguments):  # type: ignore[no-untyped-def]
            from warehouse.answers.predictions import flag_rows

            return flag_rows(partial(_cached_model, self), arguments)

        self.whatif, self.extrapolates = whatif, extrapolates

    def read_model(self, study: str, season: str) -> StoredModel:
        from warehouse.answers.predictions import StoredModel

        with self._connect() as connection:
            record = read_record(connection, season, study)
            if record.input_hash != self._hashes.get((study, season)):
                raise WarehouseError("This model was trained after the cursor was opened. Connect again.")
            return StoredModel(record.as_network(), record.as_study(), record.players(connection))

    def _connect(self) -> DuckDBPyConnection:
        for connection in list(self.connections):
            with suppress(duckdb.ConnectionException):  # it was closed
                return connection.cursor()  # the connection itself may be busy with the query that called us
        if self._path is None:
            raise WarehouseError("The connection that this cursor came from is gone. Connect again.")
        return open_database(self._path)


# DuckDB lets a function die with the connection that registered it, and crashes when a cursor then calls it.
_functions_for = cache(_WhatIf)
_cached_model = lru_cache(maxsize=256)(_WhatIf.read_model)
