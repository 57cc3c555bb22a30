"""Any table in a file: `formats` gives its cells, `layout` its header and rows, and `columns` its variables."""
