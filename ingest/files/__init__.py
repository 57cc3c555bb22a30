"""Reading a table from any file, whatever it is about.

`formats` gives a file's cells and `numbers` reads one as people write it; `ingest.saved` builds on those two as well.
For a table whose columns are not known beforehand, `layout` finds the header and the rows of data, `columns` decides
what each column holds, and `table` runs them in turn.
"""
