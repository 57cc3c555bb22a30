"""Saved files in, the same `RawSeason` out that fetching gives.

The steps: `formats` reads a file's cells, `layout` finds the header and the players' rows, `columns` settles what each
column is and its unit (with `labels` and `numbers`), `season_labels` sorts the rows into seasons, `matching` pairs the
players of the Advanced and Base tables, and `tables` cuts those two out. `assemble` runs them in turn.
"""

from ingest.saved.assemble import read_files

__all__ = ["read_files"]
