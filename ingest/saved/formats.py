"""A file's cells, whatever its format: CSV and other delimited text, Excel, Parquet or JSON, gzipped or not."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer
import msgspec
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from ingest.errors import IngestError
from ingest.responses import decode_response, require_unfiltered
from ingest.saved.labels import columns_for
from ingest.saved.layout import MAX_HEADER_ROW
from ingest.saved.numbers import Cell

# Thirty seasons with every column take about 10 MB as CSV and 70 MB inside a workbook, in 2 million cells.
MAX_FILE_BYTES = 50_000_000
MAX_WORKBOOK_BYTES = 300_000_000
MAX_CELLS = 10_000_000

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_DELIMITERS = ",;\t|"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})([0-9]{1,7})"[^<>/]*>')


@dataclass(frozen=True)
class Sheet:
    """Rows of cells, with what the file says about them."""

    rows: list[list[Cell]]
    name: str = ""
    """A workbook's name for the sheet, or the season that a saved response was asked for."""


def read_sheets(path: Path) -> list[Sheet]:
    """Read a file by its extension. An unknown one is taken for delimited text."""
    content = _read_bytes(path)
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension in _WORKBOOKS:
        return _read_workbook(content)
    if extension in (".parquet", ".pq"):
        return [_read_parquet(content)]
    # With no sample to judge, the first encoding that fits wins. Tables read so unlike prose that samples mislead.
    decoded = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, steps=1, chunk_size=0).best()
    if decoded is None:
        raise IngestError('it is not text in UTF-8, UTF-16 or Windows-1252. Save it as "CSV UTF-8" or as .xlsx.')
    text = str(decoded)
    return [_read_json(text) if extension == ".json" or text.startswith("{") else _read_delimited(text)]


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


def _read_delimited(text: str) -> Sheet:
    def rows(delimiter: str) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)

    def headings_found(delimiter: str) -> int:
        return max((len(columns_for(row)) for row in islice(rows(delimiter), MAX_HEADER_ROW)), default=0)

    try:
        delimiter = max(_DELIMITERS, key=headings_found)
        _require_at_most(text.count(delimiter) + text.count("\n"), MAX_CELLS, "cells")
        return Sheet([list(row) for row in rows(delimiter)])
    except csv.Error as error:
        raise IngestError(f"it is not valid CSV ({error}). Look for a quotation mark that is never closed.") from None


def _read_workbook(content: bytes) -> list[Sheet]:
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            _require_small_when_loaded(zipfile.ZipFile(io.BytesIO(content)))
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = []
        for name in workbook.sheet_names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            _require_no_far_cell(sheet.total_height + 1, sheet.total_width + 1)
            sheets.append(Sheet(_cells(sheet.to_python(skip_empty_area=False)), name))
        return sheets
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise IngestError(f"it is not a readable workbook ({error}).") from None


def _require_small_when_loaded(archive: zipfile.ZipFile) -> None:
    """Calamine allocates the whole rectangle around a sheet's cells, so one stray cell could cost gigabytes."""
    _require_at_most(sum(part.file_size for part in archive.infolist()), MAX_WORKBOOK_BYTES, "bytes once unpacked")
    for part in archive.namelist():
        last_rows = {cell[1]: cell[2] for cell in _FILLED_CELL.finditer(archive.read(part))}
        columns = [sum((letter - 64) * 26**place for place, letter in enumerate(name[::-1])) for name in last_rows]
        _require_no_far_cell(max(map(int, last_rows.values()), default=0), max(columns, default=0))


def _require_no_far_cell(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise IngestError(
            f"a sheet reaches row {rows:,} and column {columns:,}, over the limit of {MAX_CELLS:,} cells. "
            "Delete any stray cell far from the table."
        )


def _read_parquet(content: bytes) -> Sheet:
    try:
        file = pq.ParquetFile(io.BytesIO(content))
        _require_at_most(file.metadata.num_rows * file.metadata.num_columns, MAX_CELLS, "cells")
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise IngestError(f"it is not a readable Parquet file ({error}).") from None
    # Through text, a 32-bit 108.6 stays 108.6 instead of becoming 108.599998.
    columns = [column.cast(pa.string()) if pa.types.is_float32(column.type) else column for column in table.columns]
    return Sheet(_cells([table.column_names, *zip(*(column.to_pylist() for column in columns), strict=True)]))


def _read_json(text: str) -> Sheet:
    """A response, or a list of records as pandas and nba_api's ``get_normalized_json`` write them."""
    try:
        records = msgspec.convert(json.loads(text), list[dict[str, object]] | _Normalized)  # Python writes NaN.
    except (ValueError, msgspec.ValidationError, RecursionError):
        return _read_response(text)
    return Sheet(_frame_cells(pd.DataFrame(records.players if isinstance(records, _Normalized) else records)))


class _Normalized(msgspec.Struct):
    players: list[dict[str, object]] = msgspec.field(name="LeagueDashPlayerStats")


def _read_response(text: str) -> Sheet:
    response = decode_response(text)
    require_unfiltered(response.parameters)
    for name, allowed in {"MeasureType": ("Advanced", "Base"), "PerMode": ("Totals", "PerGame")}.items():
        if (value := response.parameters.get(name, allowed[0])) not in allowed:
            raise IngestError(f"it is for {name}={value!r}. Save it with {name} set to {' or '.join(allowed)}.")
    return Sheet(_frame_cells(response.table), str(response.parameters.get("Season") or ""))


def _frame_cells(table: pd.DataFrame) -> list[list[Cell]]:
    return _cells([table.columns, *table.to_numpy(dtype=object, na_value=None).tolist()])


def _cells(rows: Iterable[Iterable[object]]) -> list[list[Cell]]:
    """Numbers stay numbers, and all else becomes text."""
    return [[_cell(value) for value in row] for row in rows]


def _cell(value: object) -> Cell:
    if isinstance(value, float):
        return value
    return "" if value is None else str(value)


def _require_at_most(size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise IngestError(f"it is too large, over the limit of {limit:,} {unit}. Import fewer seasons at a time.")
