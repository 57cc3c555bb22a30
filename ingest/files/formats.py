"""A file's cells, whatever its format: CSV and other delimited text, Excel, Parquet or JSON, gzipped or not."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ingest.errors import IngestError
from ingest.files.numbers import Cell
from ingest.responses import decode_response

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_COLUMNS = 2_000
MAX_HEADER_ROW = 100
DELIMITERS = "\t;|,"  # In a tie the comma loses, because it also stands in numbers.

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')
_ROWS_THAT_SHOW_THE_DELIMITER = 3 * MAX_HEADER_ROW


class SizeLimit(NamedTuple):
    """The largest table that a reader takes. Each format is measured before its cells are made."""

    rows: int
    cells: int

    def require(self, rows: int, columns: int) -> None:
        _require_at_most(rows, self.rows, "rows")
        _require_at_most(columns, MAX_COLUMNS, "columns")
        _require_at_most(rows * columns, self.cells, "cells")


@dataclass(frozen=True)
class Sheet:
    """Rows of cells, with what the file says about them."""

    rows: list[list[Cell]]
    name: str = ""
    """A workbook's name for the sheet."""
    delimiter: str | None = None
    has_header: bool = False
    """Whether the format itself makes the first row the names of the columns."""
    categories: Mapping[str, pd.CategoricalDtype] = field(default_factory=dict)
    """The columns that a Parquet file declares to be categories."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """What a saved response of NBA.com was asked for."""


def read_sheets(path: Path, limit: SizeLimit) -> list[Sheet]:
    """Read a file by its extension. An unknown one is taken for delimited text."""
    content = _read_bytes(path)
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension in _WORKBOOKS:
        return _read_workbook(content, limit)
    if extension in (".parquet", ".pq"):
        return [_read_parquet(content, limit)]
    # With no sample to judge, the first encoding that fits wins. Tables read so unlike prose that samples mislead.
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, steps=1, chunk_size=0).best()
    if decoded is None:
        raise IngestError('it is not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8" or as .xlsx.')
    text = str(decoded)
    return [_read_json(text, limit) if extension == ".json" or text.startswith("{") else _read_delimited(text, limit)]


def _read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise IngestError(f"it cannot be read ({getattr(error, 'strerror', None) or error}).") from None
    if not content:
        raise IngestError("it is empty.")
    _require_at_most(len(content), MAX_FILE_BYTES, "bytes")
    return content


def _read_delimited(text: str, limit: SizeLimit) -> Sheet:
    def rows(delimiter: str) -> Iterator[list[Any]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def fit(delimiter: str) -> float:
        """How many rows it splits alike. Spaces also stand between words, so they must do far better to win."""
        widths = Counter(len(row) for row in islice(rows(delimiter), _ROWS_THAT_SHOW_THE_DELIMITER) if len(row) > 1)
        return max(widths.values(), default=0) / (3 if delimiter == " " else 1)

    filled = text.rstrip(DELIMITERS + " \r\n")  # Excel can write a million empty rows below a table.
    n_lines = 1 + filled.count("\n") + filled.count("\r") - filled.count("\r\n")
    _require_at_most(n_lines, limit.rows, "rows")
    _require_at_most(max(map(filled.count, DELIMITERS + " ")) + n_lines, limit.cells, "cells")
    try:
        delimiter = max(DELIMITERS + " ", key=fit)
        cells = list(islice(rows(delimiter), n_lines))
    except csv.Error as error:
        raise IngestError(f"it is not valid CSV ({error}). Look for a quotation mark that is never closed.") from None
    limit.require(len(cells), max(map(len, cells), default=0))
    return Sheet(cells, delimiter=delimiter)


def _read_workbook(content: bytes, limit: SizeLimit) -> list[Sheet]:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _require_small_when_loaded(zipfile.ZipFile(io.BytesIO(content)), limit)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets, n_cells = [], 0
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            _require_no_far_cell(sheet.total_height + 1, sheet.total_width + 1, limit)
            n_cells += (sheet.total_height + 1) * (sheet.total_width + 1)
            _require_at_most(n_cells, limit.cells, "cells")
            sheets.append(Sheet(_cells(sheet.to_python(skip_empty_area=False)), name))
        return sheets
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise IngestError(f"it is not a readable workbook ({error}).") from None


def _require_small_when_loaded(archive: zipfile.ZipFile, limit: SizeLimit) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so one stray cell could cost gigabytes."""
    _require_at_most(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES, "bytes once unpacked")
    for part in archive.namelist():
        last_rows = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(archive.read(part))}
        columns = [sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in last_rows]
        _require_no_far_cell(max(map(int, last_rows.values()), default=0), max(columns, default=0), limit)


def _require_no_far_cell(rows: int, columns: int, limit: SizeLimit) -> None:
    try:
        limit.require(rows, columns)
    except IngestError as error:
        raise IngestError(
            f"a sheet reaches row {rows:,} and column {columns:,}, so {error} Delete any stray cell far from the table."
        ) from None


def _read_parquet(content: bytes, limit: SizeLimit) -> Sheet:
    try:
        metadata = pq.read_metadata(io.BytesIO(content))
        limit.require(metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        chunks = [group.column(at) for group in groups for at in range(metadata.num_columns)]
        _require_at_most(sum(chunk.num_values for chunk in chunks), limit.cells, "cells")  # A list counts its items.
        _require_at_most(sum(c.total_uncompressed_size for c in chunks), MAX_UNPACKED_BYTES, "bytes once unpacked")
        # A text that many rows repeat is stored once, and stays so until its whole length is known.
        paths = [column.path for column in metadata.schema]
        table = pq.ParquetFile(io.BytesIO(content), read_dictionary=paths).read().unify_dictionaries()
        declared = metadata.schema.to_arrow_schema()
    except (pa.ArrowException, OSError) as error:
        raise IngestError(f"it is not a readable Parquet file ({error}).") from None
    _require_at_most(sum(map(_text_bytes, table.columns)), MAX_UNPACKED_BYTES, "bytes once unpacked")
    categories = {
        name: pd.CategoricalDtype(map(str, table[name].chunk(0).dictionary.to_pylist()), kind.ordered)
        for name, kind in zip(declared.names, declared.types, strict=True)
        if pa.types.is_dictionary(kind) and len(table)
    }
    rows = [table.column_names, *map(list, zip(*map(_parquet_cells, table.columns), strict=True))]
    return Sheet(rows, has_header=True, categories=categories)


def _text_bytes(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    return sum(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0 for part in column.chunks)


def _parquet_cells(column: pa.ChunkedArray) -> list[Cell]:
    if pa.types.is_nested(column.type):
        return [""] * len(column)
    if pa.types.is_float32(column.type):  # Through text, 108.6 stays 108.6 instead of becoming 108.599998.
        column = column.cast(pa.string()).cast(pa.float64())
    return list(map(_cell, column.to_pylist()))


def _read_json(text: str, limit: SizeLimit) -> Sheet:
    """A response, or a list of records as pandas and nba_api's ``get_normalized_json`` write them."""
    _require_at_most(text.count("{") + text.count("["), limit.rows, "rows")
    _require_at_most(text.count(","), limit.cells, "cells")
    try:
        parsed = msgspec.convert(json.loads(text), list[dict[str, object]] | _Normalized)  # Python writes NaN.
    except json.JSONDecodeError as error:
        raise IngestError(f"it is not JSON, or is damaged in line {error.lineno}, column {error.colno}.") from None
    except (ValueError, msgspec.ValidationError, RecursionError):
        return _read_response(text)
    records = parsed.players if isinstance(parsed, _Normalized) else parsed
    names = list(dict.fromkeys(name for record in records for name in record))
    limit.require(len(records), len(names))
    return Sheet(_cells([names, *(map(record.get, names) for record in records)]), has_header=True)


class _Normalized(msgspec.Struct):
    players: list[dict[str, object]] = msgspec.field(name="LeagueDashPlayerStats")


def _read_response(text: str) -> Sheet:
    response = decode_response(text)
    rows = [response.table.columns, *response.table.to_numpy(dtype=object, na_value=None).tolist()]
    return Sheet(_cells(rows), has_header=True, parameters=response.parameters)


def _cells(rows: Iterable[Iterable[object]]) -> list[list[Cell]]:
    """Numbers stay numbers, and all else becomes text."""
    return [[_cell(value) for value in row] for row in rows]


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return value
    return "" if value is None else str(value)


def _require_at_most(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise IngestError(f"it is too large, over the limit of {limit:,} {unit}.")
