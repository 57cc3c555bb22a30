"""The SQL function ``whatif(season, variable, evidence[, study])``."""

from __future__ import annotations

import weakref
from functools import lru_cache
from typing import TYPE_CHECKING

from duckdb.func import FunctionNullHandling, PythonUDFType

from warehouse.answers.models import read_model

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from pgmpy_npbn import CopulaBayesianNetwork


def register_whatif(connection: DuckDBPyConnection) -> None:
    """Every connection pays for this, so the library and the models load at the first call."""
    # The connection owns the function. Were that mutual, a connection that nobody closes would never be freed.
    owner = weakref.proxy(connection)

    @lru_cache(maxsize=256)
    def model_of(study: str, season: str) -> CopulaBayesianNetwork:
        with owner.cursor() as cursor:  # the connection itself is busy with the query that called us
            return read_model(cursor, season, study)

    # Only untyped arguments can be optional. A macro could add the default, but cursors would not see it.
    def whatif(*arguments):  # type: ignore[no-untyped-def]
        from warehouse.answers.predictions import predict_rows

        return predict_rows(model_of, arguments)

    connection.create_function(
        "whatif", whatif, None, "DOUBLE", type=PythonUDFType.ARROW, null_handling=FunctionNullHandling.SPECIAL
    )
