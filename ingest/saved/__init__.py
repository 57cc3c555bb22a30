"""Saved files in, the same `RawSeason` out that fetching gives.

The steps: `formats` reads a file's cells, `layout` finds the header and the players' rows, `columns` settles what each
column is and its unit (with `labels` and `numbers`), and `assemble` pairs each season's Advanced and Base tables.
"""

from ingest.saved.assemble import read_files

__all__ = ["read_files"]
