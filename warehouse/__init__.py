"""The NBA warehouse: one DuckDB file that holds statistics, trained networks and their answers.

Imports happen inside the functions because every `npbn` command loads this module, and most need none of them.
"""

from __future__ import annotations

import logging
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from pgmpy_npbn import CopulaBayesianNetwork

__all__ = ["connect", "load_model"]

# In DuckDB 1.x a relation does not keep its connection alive, which `connect().sql(...).df()` needs.
_recent_connections: deque[DuckDBPyConnection] = deque(maxlen=16)


def connect(db: str | Path | None = None) -> DuckDBPyConnection:
    """Open the warehouse read-only, with the SQL function ``whatif``.

    The connection never blocks a refresh, and keeps showing the data as it was when it was opened.
    Connect again to see a later refresh.

    Parameters
    ----------
    db : str or Path, optional
        The database file. By default, the one that the ``npbn`` command uses.

    Returns
    -------
    duckdb.DuckDBPyConnection

    Examples
    --------
    >>> import warehouse
    >>> warehouse.connect().sql("SELECT parent FROM arcs WHERE child = 'WIN'").df()  # doctest: +SKIP
    """
    from warehouse.answers.whatif import register_whatif
    from warehouse.settings import load_settings
    from warehouse.storage.reading import OLD_DUCKDB, open_database

    path = load_settings(db=db).db
    connection = open_database(path)
    register_whatif(connection, path)
    if OLD_DUCKDB:
        _recent_connections.append(connection)
    return connection


def load_model(season: str, study: str = "paper", db: str | Path | None = None) -> CopulaBayesianNetwork:
    """Load a trained network from the warehouse. If its season is unfinished, a logged warning says so.

    Parameters
    ----------
    season : str
        A stored season, such as ``"2019-20"``.
    study : str, default="paper"
        ``"paper"``, ``"skills"``, or a study that ``npbn.toml`` defines.
    db : str or Path, optional
        The database file. By default, the one that the ``npbn`` command uses.

    Returns
    -------
    CopulaBayesianNetwork
        The fitted network that gives the study's answers.

    Examples
    --------
    >>> import warehouse
    >>> warehouse.load_model("2019-20").query(["WIN"], evidence={"OFFRTG": 121}).summary()  # doctest: +SKIP
    """
    from warehouse.answers.models import read_record
    from warehouse.settings import load_settings
    from warehouse.storage.reading import open_database
    from warehouse.storage.statistics import unfinished_note

    with open_database(load_settings(db=db).db) as connection:
        model = read_record(connection, season, study).as_network()
        if note := unfinished_note(connection, season):
            logging.getLogger(__name__).warning("%s", note)
    return model
