"""Any table in a file, as the variables that a network can be learned from."""

from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ingest.errors import IngestError, about
from ingest.files.columns import LeftOut, read_column
from ingest.files.formats import Sheet, SizeLimit, read_sheets
from ingest.files.layout import find_table
from ingest.files.numbers import as_text, decimal_mark, split_unit

LIMIT = SizeLimit(rows=1_000_000, cells=10_000_000)

_ROWS_THAT_SHOW_THE_MARK = 2_000


@dataclass(frozen=True, eq=False)
class TableFile:
    """A file's variables, and an account of the rest of it."""

    data: pd.DataFrame
    """Numbers as floats or integers, and labels as categories."""
    left_out: dict[str, str]
    """Why each other column cannot be a variable."""
    row_names: pd.Series | None
    """A column that was left out and tells the rows apart, such as people's names."""
    notes: list[str]
    """Which sheet was read, and which rows were skipped as totals or notes."""


def read_table_file(path: str | PathLike[str], sheet: str | None = None, without: Collection[str] = ()) -> TableFile:
    """Read a CSV, Excel, Parquet or JSON table, and return its variables with the columns that were left out.

    Parameters
    ----------
    path
        The file. Titles, separators, decimal commas and blank rows are recognised.
    sheet
        A workbook's sheet. The default is the one with the most rows.
    without
        Columns to leave out unread.

    Raises
    ------
    IngestError
        If the file holds no table of two variables or more, or if a cell cannot be read. It names the cell.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "people.csv")
    >>> _ = path.write_text("Survey\\nname;height;age\\nAnn;1,62;31\\nBo;1,8;\\nCy;1,75;24\\nDi;1,7;40")
    >>> table = read_table_file(path)
    >>> table.data["height"].tolist(), table.left_out
    ([1.62, 1.8, 1.75, 1.7], {'name': 'names or free text, with 4 different values'})
    """
    with about(f"Cannot read {path}"):
        sheets = read_sheets(Path(path), LIMIT)
        chosen = _choose_sheet(sheets, sheet)
        layout = find_table(chosen)
        if not layout.rows:
            raise IngestError("it has column names but no rows.")
        cells = pd.DataFrame(list(layout.rows.values()), list(layout.rows), layout.headings, dtype=object)
        columns = _read_columns(cells, chosen, without)
        left_out = {name: column.reason for name, column in columns.items() if isinstance(column, LeftOut)}
        data = pd.DataFrame({name: column for name, column in columns.items() if name not in left_out})
        left_out |= _copies(data)
        data = data.drop(columns=list(left_out), errors="ignore").reset_index(drop=True)
        if data.shape[1] < 2:
            reasons = "".join(f"\n  {name}: {reason}" for name, reason in left_out.items())
            raise IngestError(f"fewer than two of its columns can be variables.{reasons}")

    notes = [f"Read the sheet {chosen.name!r}."] if len(sheets) > 1 else []
    notes += [f"Skipped row {number}: {words:.60}" for number, words in sorted(layout.skipped.items())]
    return TableFile(data, left_out, _row_names(columns), notes)


def _choose_sheet(sheets: list[Sheet], name: str | None) -> Sheet:
    if name is None:
        return max(sheets, key=lambda sheet: len(sheet.rows))
    for sheet in sheets:
        if sheet.name == name:
            return sheet
    names = ", ".join(repr(sheet.name) for sheet in sheets if sheet.name)
    raise IngestError(f"it has no sheet {name!r}. " + (f"There are: {names}." if names else "It is no workbook."))


def _read_columns(cells: pd.DataFrame, sheet: Sheet, without: Collection[str]) -> dict[str, pd.Series | LeftOut]:
    if unknown := [name for name in without if name not in cells]:
        raise IngestError(f"it has no column {unknown[0]!r}. There are: {', '.join(filter(None, cells.columns))}.")
    step = 1 + len(cells) // _ROWS_THAT_SHOW_THE_MARK
    sample = set(cells.drop(columns=list(without))[::step].to_numpy().ravel())
    mark = decimal_mark((split_unit(cell)[0] for cell in sample), points_by_default=sheet.delimiter in (",", None))

    columns: dict[str, pd.Series | LeftOut] = {}
    for position, (heading, column) in enumerate(cells.items(), start=1):
        if heading in without:
            columns[heading] = LeftOut("as asked")
        elif heading in columns:
            if not column.equals(cells[heading].iloc[:, 0]):
                raise IngestError(f"two different columns are both called {heading!r}. Rename one.")
        elif heading in sheet.categories and 1 < column.nunique() <= len(cells) / 2:
            labels = column.map(str).where(column != "")
            columns[heading] = labels.astype(sheet.categories[heading]).cat.remove_unused_categories()
        elif heading or any(map(as_text, column)):
            columns[heading or f"column {position}"] = read_column(heading, column, mark)
    return columns


def _copies(data: pd.DataFrame) -> dict[str, str]:
    """Columns that put the rows in the same order as an earlier one, as a height in inches and in metres do."""
    first: dict[bytes, str] = {}
    copies = {}
    for name, column in data.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            orders = [column.factorize()[0] + 1.0]
        else:
            orders = [
                column.astype(float).rank(method="dense", ascending=up).fillna(0).to_numpy() for up in (True, False)
            ]
        if original := next((first[key] for order in orders if (key := order.tobytes()) in first), None):
            copies[name] = f"it says the same as {original}"
        else:
            first[orders[0].tobytes()] = name
    return copies


def _row_names(columns: dict[str, pd.Series | LeftOut]) -> pd.Series | None:
    texts = [
        column.text.rename(name)
        for name, column in columns.items()
        if isinstance(column, LeftOut) and column.text is not None
    ]
    distinct = [text for text in texts if text.nunique() >= 0.9 * len(text) and text.str.len().median() <= 60]
    names = max(distinct, key=lambda text: text.str.contains(r"[^\W\d]").mean() > 0.5, default=None)
    return None if names is None else names.fillna("").reset_index(drop=True)
