"""A file's cells, whatever its format: delimited text, Excel, Parquet, JSON, Stata or SPSS."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pyreadstat
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from ingest.errors import IngestError, about
from ingest.files.numbers import Cell

MAX_FILE_BYTES = 50_000_000
MAX_UNPACKED_BYTES = 300_000_000
MAX_COLUMNS = 2_000
MAX_HEADER_ROW = 100
DELIMITERS = "\t;|,"  # In a tie the comma loses, because it also stands in numbers.

_BINARY_FORMATS = dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook") | {".dta": "Stata file"}
_BINARY_FORMATS |= {".parquet": "Parquet file", ".pq": "Parquet file", ".sav": "SPSS file", ".zsav": "SPSS file"}
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, pa.ArrowException, OSError, UnicodeError)
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')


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
    name: str = ""  # A workbook's name for the sheet
    delimiter: str | None = None
    has_header: bool = False  # Whether the format itself makes the first row the names of the columns
    categories: Mapping[str, tuple[list[Cell], bool]] = field(default_factory=dict)  # Parquet's labels, and if ordered
    hidden: bool = False


def read_sheets(path: Path, limit: SizeLimit, on_json: Callable[[str, SizeLimit], Sheet] | None = None) -> list[Sheet]:
    """Read a file by its extension, gzipped or not. An unknown one is taken for delimited text."""
    content = _read_bytes(path)
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if (kind := _BINARY_FORMATS.get(extension)) == "workbook":
            return _read_workbook(content, limit)
        if kind:
            return [_read_parquet(content, limit) if kind == "Parquet file" else _read_labelled(content, kind, limit)]
    except (*_DAMAGE, pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise IngestError(f"it is not a readable {kind} ({error}).") from None
    # With no sample to judge, the first encoding that fits wins. Tables read so unlike prose that samples mislead.
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, steps=1, chunk_size=0).best()
    if decoded is None:
        raise IngestError('it is not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8" or as .xlsx.')
    text = str(decoded)
    if extension not in (".json", ".jsonl") and not text.startswith("{"):
        return [_read_delimited(text, limit)]
    _require_at_most(text.count("{") + text.count("["), limit.rows, "rows")
    _require_at_most(text.count(","), limit.cells, "cells")
    return [(on_json or json_sheet)(text, limit)]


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
        widths = Counter(len(row) for row in islice(rows(delimiter), 3 * MAX_HEADER_ROW) if len(row) > 1)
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
    if zipfile.is_zipfile(io.BytesIO(content)):
        _require_small_when_loaded(zipfile.ZipFile(io.BytesIO(content)), limit)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets, n_cells = [], 0
    for tab in workbook.sheets_metadata:
        sheet = workbook.get_sheet_by_name(tab.name, load_merged_cells=True)
        _require_no_far_cell(sheet.total_height + 1, sheet.total_width + 1, limit)
        n_cells += (sheet.total_height + 1) * (sheet.total_width + 1)
        _require_at_most(n_cells, limit.cells, "cells")
        rows = as_cells(sheet.to_python(skip_empty_area=False))
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():  # A merged cell is each of its rows' value.
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
        sheets.append(Sheet(rows, tab.name, hidden=tab.visible != SheetVisibleEnum.Visible))
    return sheets


def _require_small_when_loaded(archive: zipfile.ZipFile, limit: SizeLimit) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so one stray cell could cost gigabytes."""
    _require_at_most(sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES, "bytes once unpacked")
    for part in archive.namelist():
        last_rows = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(archive.read(part))}
        columns = [sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in last_rows]
        _require_no_far_cell(max(map(int, last_rows.values()), default=0), max(columns, default=0), limit)


def _require_no_far_cell(rows: int, columns: int, limit: SizeLimit) -> None:
    with about(f"a sheet reaches row {rows:,} and column {columns:,}, perhaps through a stray cell"):
        limit.require(rows, columns)


def _read_parquet(content: bytes, limit: SizeLimit) -> Sheet:
    # A copy, because Arrow's threads release it late. With Python's own bytes, that crashes as tracemalloc stops.
    source = pa.allocate_buffer(len(content))
    pa.FixedSizeBufferWriter(source).write(content)
    metadata = pq.read_metadata(source)
    limit.require(metadata.num_rows, metadata.num_columns)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [group.column(at) for group in groups for at in range(metadata.num_columns)]
    _require_at_most(sum(chunk.num_values for chunk in chunks), limit.cells, "cells")  # A list counts its items.
    _require_at_most(sum(c.total_uncompressed_size for c in chunks), MAX_UNPACKED_BYTES, "bytes once unpacked")
    # A text that many rows repeat is stored once, and stays so until its whole length is known.
    paths = [column.path for column in metadata.schema]
    table = pq.ParquetFile(source, read_dictionary=paths).read().unify_dictionaries()
    texts = [part for column in table.columns if pa.types.is_dictionary(column.type) for part in column.chunks]
    n_bytes = sum(pc.sum(pc.binary_length(part.dictionary).take(part.indices)).as_py() or 0 for part in texts)
    _require_at_most(n_bytes, MAX_UNPACKED_BYTES, "bytes once unpacked")
    declared = [one for one in metadata.schema.to_arrow_schema() if pa.types.is_dictionary(one.type) and len(table)]
    categories = {one.name: (_parquet_cells(table[one.name].chunk(0).dictionary), one.type.ordered) for one in declared}
    rows = [table.column_names, *map(list, zip(*map(_parquet_cells, table.columns), strict=True))]
    return Sheet(rows, has_header=True, categories=categories)


def _parquet_cells(column: pa.ChunkedArray) -> list[Cell]:
    if pa.types.is_nested(column.type):
        return [""] * len(column)
    if pa.types.is_float32(column.type):  # Through text, 108.6 stays 108.6 instead of becoming 108.599998.
        column = column.cast(pa.string()).cast(pa.float64())
    return as_cells([column.to_pylist()])[0]


def _read_labelled(content: bytes, kind: str, limit: SizeLimit) -> Sheet:
    """A Stata or SPSS file, with its labels in place of their codes."""
    read: Any = pyreadstat.read_dta if kind == "Stata file" else pyreadstat.read_sav
    shape = read(io.BytesIO(content), metadataonly=True)[1]
    limit.require(shape.number_rows or 0, shape.number_columns)
    table = read(io.BytesIO(content), apply_value_formats=True, formats_as_category=False)[0]
    return Sheet(as_cells([table.columns, *table.astype(object).where(table.notna(), None).values]), has_header=True)


def json_sheet(text: str, limit: SizeLimit) -> Sheet:
    """A table in one of the forms that pandas' ``to_json`` writes, or a list of records under a single key."""
    try:
        parsed = json.loads("[" + re.sub(r"}\s*\n\s*{", "},\n{", text) + "]")  # There may be a record per line.
    except (ValueError, RecursionError) as error:
        raise IngestError(f"it is not JSON, or is damaged in line {getattr(error, 'lineno', 1)}.") from None
    match parsed:
        case [{"columns": list(names), "data": list(rows)}] if all(isinstance(row, list) for row in rows):
            parsed = [dict(zip(map(str, names), row, strict=False)) for row in rows]
        case [{"data": list(records)}] | [list(records)]:
            parsed = records
        case [dict(parts)] if len(parts) == 1 or (all(map(str.isdecimal, parts)) and "0" in parts):
            parsed = next(iter(parts.values())) if len(parts) == 1 else list(parts.values())
        case [dict(parts)] if all(isinstance(part, dict | list) for part in parts.values()):
            columns = {name: part if isinstance(part, dict) else dict(enumerate(part)) for name, part in parts.items()}
            index = dict.fromkeys(key for column in columns.values() for key in column)
            limit.require(len(index), len(columns))
            parsed = [{name: column.get(key) for name, column in columns.items()} for key in index]
    if not isinstance(parsed, list) or not all(isinstance(record, dict) for record in parsed):
        raise IngestError('the JSON holds no table. Save a list of records, as in [{"age": 31, "sex": "f"}, ...].')
    names = list(dict.fromkeys(name for record in parsed for name in record))
    limit.require(len(parsed), len(names))
    return Sheet(as_cells([names, *(map(record.get, names) for record in parsed)]), has_header=True)


def as_cells(rows: Iterable[Iterable[object]]) -> list[list[Cell]]:
    """Numbers stay numbers, and all else becomes text."""
    return [[cell if isinstance(cell, float) else "" if cell is None else str(cell) for cell in row] for row in rows]


def _require_at_most(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise IngestError(f"it is too large, over the limit of {limit:,} {unit}.")
