"""What input is accepted: users' frames and arrays in, checked names and floats out."""

from pgmpy_npbn.tables.columns import ColumnType
from pgmpy_npbn.tables.table import (
    MAX_CELLS,
    MAX_VARIABLES,
    BoolArray,
    FloatArray,
    IntArray,
    Table,
    as_frame,
    effective_size,
    labels,
    read_groups,
    read_table,
    read_weights,
    refuse_oversize,
    require_count,
    require_known,
    require_level,
)

__all__ = [
    "MAX_CELLS",
    "MAX_VARIABLES",
    "BoolArray",
    "ColumnType",
    "FloatArray",
    "IntArray",
    "Table",
    "as_frame",
    "effective_size",
    "labels",
    "read_groups",
    "read_table",
    "read_weights",
    "refuse_oversize",
    "require_count",
    "require_known",
    "require_level",
]
