"""Saved tables of NBA.com in, the same `RawSeason` out that fetching gives.

`ingest.files` reads a file's cells. Then `layout` finds the header and the players' rows, `columns` settles what each
column is and its unit (with `labels`), `season_labels` sorts the rows into seasons, `matching` pairs the players of
the Advanced and Base tables, `known_players` finds their IDs, and `tables` cuts those two out. `assemble` runs them in
turn.
"""

from ingest.saved.assemble import read_files
from ingest.saved.known_players import KnownPlayer

__all__ = ["KnownPlayer", "read_files"]
