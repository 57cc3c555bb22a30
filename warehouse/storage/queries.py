"""Telling a query from a statement that writes.

A read-only connection protects the tables but not the disk: COPY, EXPORT and ATTACH still write files. DuckDB's own
statement type does not settle it either, since it calls `WITH x AS (COPY ...) SELECT 1` a SELECT.
"""

import re
from itertools import pairwise

import duckdb
from duckdb import DuckDBPyConnection

from warehouse.errors import WarehouseError

_EXPLAIN = r"EXPLAIN (ANALY[SZ]E )?(\( (ANALY[SZ]E|FORMAT) [^()]*\) )?"
_QUERY = re.compile(
    rf"({_EXPLAIN})?(\( )*(SELECT|FROM|WITH|VALUES|TABLE|(UN)?PIVOT\w*|DESC|DESCRIBE|SHOW|SUMMARIZE|PRAGMA|CALL) "
)
_NESTED_WRITE = re.compile(
    r"\b(COPY .*\bTO|(INSERT|MERGE) .*\bINTO|DELETE FROM|UPDATE .*\bSET|(AS|MATERIALIZED) \( (COPY|TRUNCATE)) "
)
# These open a log file, or run statements that are not in the query's text.
_WRITING_FUNCTION = re.compile(
    r"\b(enable_(logging|profil\w+)|(import|copy)_database|json_execute_serialized_sql|\w+_external_resource)\b",
    re.IGNORECASE,
)
_READING_TYPES = {"SELECT", "PRAGMA", "CALL", "EXPLAIN", "MULTI"}  # a PIVOT is several statements inside


def require_query(connection: DuckDBPyConnection, sql: str) -> None:
    """Raise a WarehouseError unless `sql` is one statement that only reads."""
    outline = _outline(sql)
    count = sum(bool(statement.strip()) for statement in outline.split(";"))
    writes = _NESTED_WRITE.search(outline) or _WRITING_FUNCTION.search(sql)
    if count == 1 and not writes:
        try:
            statements = connection.extract_statements(sql)
        except duckdb.Error as error:
            raise WarehouseError(str(error)) from error
        if _QUERY.match(outline) and statements[-1].type.name in _READING_TYPES:
            return
    raise WarehouseError(
        f"Give exactly one query, not {count}."
        if count != 1
        else "Only a query that reads is run here. To save a result, use `npbn sql QUERY --format csv > FILE`; "
        "to add tables or views, open the database in a DuckDB client."
    )


def is_explain(sql: str) -> bool:
    return _outline(sql).startswith("EXPLAIN ")


def _outline(sql: str) -> str:
    """The words and brackets in capitals, each followed by a space, with ? for whatever is quoted and no comments."""
    text = sql.encode(errors="replace")  # the tokenizer counts in bytes
    tokens = [*duckdb.tokenize(text.decode()), (len(text), None)]
    words = []
    for (start, kind), (end, _) in pairwise(tokens):
        token = text[start:end]
        if kind == duckdb.token_type.string_const or token.startswith(b'"'):
            words.append(b"?")
        else:
            words += re.findall(rb"\w+|[();]", re.split(rb"--|/\*", token)[0])
    return "".join(f"{word.decode().upper()} " for word in words)
