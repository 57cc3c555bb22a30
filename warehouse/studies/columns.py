"""Which stored column a variable's name stands for."""

from functools import cache

import duckdb

from warehouse.storage.reading import identifier
from warehouse.storage.schema import migrate

_TABLES = ("player_seasons", "advanced_stats", "base_totals")


@cache
def variable_columns() -> dict[str, str]:
    """Each name that a study may use, with its column in SQL.

    A bare name means the first table that has it, and ``BASE_TOTALS.AST`` names its table.
    """
    with duckdb.connect() as empty:  # the schema alone decides, so names can be checked before anything is stored
        migrate(empty)
        numeric = {table: empty.table(table).select_types(["DOUBLE", "INTEGER"]).columns for table in _TABLES}
    bare: dict[str, str] = {}
    qualified = {}
    for table, columns in numeric.items():
        for column in columns:
            qualified[f"{table}.{column}".upper()] = sql = f"{table}.{identifier(column)}"
            bare.setdefault(column.upper(), sql)
    return bare | qualified
