"""Any table in a file, as the variables that a network can be learned from."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ingest.errors import IngestError, about
from ingest.files.columns import MAX_LABELS, Column
from ingest.files.formats import Sheet, SizeLimit, read_sheets
from ingest.files.layout import Row, find_table
from ingest.files.numbers import as_text, many_numbers, shown_mark

LIMIT = SizeLimit(rows=1_000_000, cells=10_000_000)
_ROWS_THAT_SHOW_THE_MARK = 100


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file's variables, and an account of the rest of it."""

    data: pd.DataFrame  # Numbers, dates, booleans and categories
    left_out: dict[str, str]  # Why each other column cannot be a variable
    row_names: pd.Series | None  # A column that was left out and tells the rows apart, such as people's names
    notes: list[str]  # Which sheet was read, which rows were skipped, and which cells were not taken as written
    row_numbers: list[int]  # As a spreadsheet shows them
    missing: dict[str, list[str]]  # Per variable, the texts that were read as missing
    groups: pd.Series | None  # Each row's label in the column that was named as the groups


def read_table_file(
    path: str | PathLike[str],
    sheet: str | None = None,
    without: Collection[str] = (),
    *,
    kinds: Mapping[str, str] | None = None,
    missing: Collection[str | float] = (),
    header_rows: int | None = None,
    groups: str | None = None,
) -> TableFile:
    """Read a CSV, Excel, Parquet, JSON, Stata or SPSS table. An `IngestError` names every column that cannot be read.

    ``sheet`` is a workbook's; by default the longest visible one. The columns in ``without`` are left out unread.
    ``kinds`` maps columns to ``"number"``, ``"category"``, ``"date"`` or labels in order, such as ``"low<mid<high"``.
    ``missing`` lists cells that mean "missing", such as ``-999``, or ``"age=99"`` for one column.
    ``header_rows`` says how many rows the header takes. ``groups`` is a column that gives each row's group.
    """
    missing = [as_text(str(text)) for text in ([missing] if isinstance(missing, str) else missing)]
    with about(f"Cannot read {path}"):
        sheets = read_sheets(Path(path), LIMIT)
        chosen = _choose_sheet(sheets, sheet)
        headings, rows, skipped = find_table(chosen, header_rows)
        cells = _named_columns(headings, rows)
        if unknown := [name for name in [*without, *(kinds or {}), groups] if name not in (*cells, None)]:
            raise IngestError(f"it has no column {unknown[0]!r}. There are: {', '.join(cells)}.")
        labels = None if groups is None else _group_labels(cells[groups])
        given = _kinds(kinds or {}, chosen)
        own = {name: [text.removeprefix(f"{name}=") for text in missing] for name in cells if name not in without}
        columns = [Column(cells[name], codes, given.get(name)) for name, codes in own.items()]
        data = _read_columns(columns, _decimal_marks(columns, chosen.delimiter))
        left_out = dict.fromkeys(without, "as asked") | {one.name: one.left_out for one in columns if one.left_out}
        if data.shape[1] < 2:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in left_out.items())
            raise IngestError(f"fewer than two of its columns can be variables. --as COLUMN=KIND keeps one.{reasons}")

    notes = [f"Read the sheet {chosen.name!r}."] if len(sheets) > 1 else []
    for column in (column for column in columns if column.changes and not column.left_out):
        changes = [f"{repr(cell) if cell else 'a blank'} as {meaning}" for cell, meaning in column.changes.items()]
        notes.append(f"In {column.name}, read {', '.join(changes[:5])}{', ...' * (len(changes) > 5)}")
    notes += [f"Skipped row {number}: {words:.60}" for number, words in sorted(skipped.items())]
    marked = {name: sorted(set(map(as_text, cells[name][data[name].isna()].unique())) - {""}) for name in data}
    texts = [cells[name].map(as_text).reset_index(drop=True) for name in left_out if name not in without]
    distinct = [text for text in texts if text.nunique() >= 0.9 * len(text) and text.str.len().median() <= 60]
    names = max(distinct, key=lambda text: text.str.contains(r"[^\W\d]").mean() > 0.5, default=None)
    return TableFile(data.reset_index(drop=True), left_out, names, notes, list(rows), marked, labels)


def _choose_sheet(sheets: list[Sheet], name: str | None) -> Sheet:
    if chosen := [sheet for sheet in sheets if name in (None, sheet.name)]:
        return max(chosen, key=lambda sheet: (not sheet.hidden, len(sheet.rows)))
    names = ", ".join(repr(sheet.name) for sheet in sheets if sheet.name)
    raise IngestError(f"it has no sheet {name!r}. " + (f"There are: {names}." if names else "It is no workbook."))


def _named_columns(headings: list[str], rows: dict[int, Row]) -> dict[str, pd.Series]:
    if not rows:
        raise IngestError("it has column names but no rows.")
    columns: dict[str, pd.Series] = {}
    table = pd.DataFrame(list(rows.values()), list(rows), headings, dtype=object)
    for position, (heading, column) in enumerate(table.items(), start=1):
        name = heading or f"column {position}"
        if (heading or any(map(as_text, column))) and not columns.setdefault(name, column.rename(name)).equals(column):
            raise IngestError(f"two different columns are both called {name!r}. Rename one, or give --header-rows.")
    return columns


def _group_labels(cells: pd.Series) -> pd.Series:
    labels = cells.map(as_text).str.casefold()
    if (labels == "").any():
        raise IngestError(f"{cells.name} is blank in row {(labels == '').idxmax()}, but every row needs a group.")
    return labels.reset_index(drop=True)


def _kinds(asked: Mapping[str, str], sheet: Sheet) -> dict[str, str | pd.CategoricalDtype]:
    """The kinds that the user gives, or else the categories that the file declares."""
    if unknown := [kind for kind in asked.values() if kind not in ("number", "category", "date") and "<" not in kind]:
        raise IngestError(f"{unknown[0]!r} is no kind of column. Write number, category, date, or low<mid<high.")
    most = min(MAX_LABELS, len(sheet.rows) / 2)
    lists = {name: listed for name, listed in sheet.categories.items() if len(listed[0]) <= most and name not in asked}
    lists |= {name: (re.split("(?<=[^<])<", kind), True) for name, kind in asked.items() if "<" in kind}
    tidy = {name: (list(dict.fromkeys(map(as_text, labels))), ordered) for name, (labels, ordered) in lists.items()}
    return {**asked, **{name: pd.CategoricalDtype(*listed) for name, listed in tidy.items()}}


def _read_columns(columns: list[Column], marks: str) -> pd.DataFrame:
    values, faults = {}, []
    for column in columns:
        try:
            values[name := column.name] = column.read(marks)
            column.left_out = column.left_out or {0: "empty", 1: "the same in every row"}.get(values[name].nunique())
        except IngestError as error:
            faults.append(f"{error} {error.__notes__[0]}")
    if faults:
        raise IngestError("\n  ".join([f"{len(faults)} columns need a decision."] * (len(faults) > 1) + faults))
    return pd.DataFrame({column.name: values[column.name] for column in columns if not column.left_out})


def _decimal_marks(columns: list[Column], delimiter: str | None) -> str:
    """The marks that 1,234 or 1.234 may have here, the likelier first. A few labels such as 1,3 show nothing."""
    samples = (many_numbers(column.cells[:: 1 + len(column.cells) // _ROWS_THAT_SHOW_THE_MARK]) for column in columns)
    shown = {shown_mark(numbers.values()) for numbers, are_many in samples if are_many}
    if delimiter in (",", None):
        return ",." if "," in shown else "."
    return "".join(mark for mark in ".," if mark in shown) or (",." if delimiter == ";" else ".,")
