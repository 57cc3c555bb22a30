"""Finding a table whose headings are unknown among a sheet's cells: its header, and the rows that are data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_high

import numpy as np

from ingest.errors import IngestError
from ingest.files.formats import DELIMITERS, MAX_HEADER_ROW, Sheet
from ingest.files.numbers import Cell, as_text, is_blank, is_number, read_number

Row = Sequence[Cell]

_SUMMARY = re.compile(r"(grand |column |overall )?((sub-?)?totals?|sum|averages?|avg|mean|median):?", re.IGNORECASE)
_YEARS = range(1800, 2200)


@dataclass(frozen=True)
class Layout:
    headings: list[str]
    rows: dict[int, Row]
    """The data, by the row number that a spreadsheet would show. Each row has a cell for every heading."""
    skipped: dict[int, str]
    """The rows below the header that are notes or totals, with their first words."""


def find_table(sheet: Sheet) -> Layout:
    """Leave out titles, blank rows, repeats of the header, notes, and rows of totals or averages."""
    rows: dict[int, Row] = {number: row for number, row in enumerate(sheet.rows, start=1) if _has_content(row)}
    if sheet.has_header:
        return Layout([as_text(cell) for cell in rows.pop(1, [])], rows, {})

    header_at = _find_header(rows)
    headings = [as_text(cell) for cell in rows[header_at]]
    body = {number: row for number, row in rows.items() if number > header_at and _says_more(row, headings)}
    skipped = _notes(body, headings)
    body = {number: row for number, row in body.items() if number not in skipped}
    headings, body = _fit_together(headings, body)
    _require_names(headings, body, header_at)
    skipped |= _summaries(body)
    return Layout(headings, {number: row for number, row in body.items() if number not in skipped}, skipped)


def _has_content(row: Row) -> bool:
    return any(not isinstance(cell, str) or cell.strip() for cell in row)


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in row if not isinstance(cell, str) or cell.strip()]


def _find_header(rows: dict[int, Row]) -> int:
    """The fullest row above the first numbers. A title is narrower than the table, and a comment starts with #."""
    top = {number: _filled(row) for number, row in rows.items() if number <= 3 * MAX_HEADER_ROW}
    widths = [len(cells) for cells in top.values() if len(cells) > 1]
    if not widths:
        raise IngestError(
            "no table was found. It needs two columns or more, split by commas, semicolons, tabs, | or spaces."
        )
    wide = [
        number
        for number, cells in top.items()
        if len(cells) > max(1, median_high(widths) / 2) and not str(cells[0]).startswith(("# ", "sep="))
    ] or list(top)
    with_numbers = {number for number in wide if any(map(is_number, top[number]))}
    first_data = next((one for one, other in pairwise(wide) if {one, other} <= with_numbers), wide[0])
    above = [number for number in wide if number < first_data]
    # Of two rows that are equally full, a title is the one with a blank row below it.
    return max(above, key=lambda number: (len(top[number]), number + 1 in rows), default=first_data)


def _says_more(row: Row, headings: list[str]) -> bool:
    """Whether a row is more than the header again, a rule of dashes, or marks for missing values."""
    if all(str(cell).strip("-=– ") in ("", "NA", "nan") for cell in row):
        return False
    return any(as_text(cell).casefold() != name.casefold() for cell, name in zip(row, headings, strict=False))


def _notes(body: dict[int, Row], headings: list[str]) -> dict[int, str]:
    """Words alone in the first column, or words and little else below the table."""
    first = next(at for at, heading in enumerate(headings) if heading)
    labels = Counter(row[first] for row in body.values() if len(row) > first)
    width = len(_filled(headings))
    notes, below_the_table = {}, True
    for number, row in reversed(body.items()):
        cells = _filled(row)
        is_comment = str(row[0]).startswith("# ")
        alone = len(cells) == 1 and _has_content(row[: first + 1])
        set_apart = len(row) < len(headings) or number - 1 not in body
        may_be_note = alone or (below_the_table and set_apart and len(cells) < width)
        is_words = not is_number(cells[0]) and not is_blank(cells[0]) if may_be_note else False
        if is_comment or (is_words and (labels[cells[0]] <= 1 or len(row) == 1)):
            _require_no_data_lost(str(cells[0]), number, width)
            notes[number] = as_text(cells[0])
        else:
            below_the_table = False
    return dict(reversed(notes.items()))


def _require_no_data_lost(text: str, number: int, width: int) -> None:
    if any(len(parts := text.split(mark)) >= width and any(map(is_number, parts[1:])) for mark in DELIMITERS):
        raise IngestError(f"row {number} does not split into columns. Look for a stray quote or another separator.")


def _fit_together(headings: list[str], body: dict[int, Row]) -> tuple[list[str], dict[int, Row]]:
    """Make every row as wide as the header, or say which one is not."""
    if body and all(len(row) == len(headings) + 1 and _has_content(row[-1:]) for row in body.values()):
        headings = ["", *headings]  # R writes no heading above its row names.
    named = 1 + max(at for at, heading in enumerate(headings) if heading)
    for number, row in body.items():
        if len(row) < named or _has_content(row[len(headings) :]):
            raise IngestError(
                f"row {number} has {len(row)} values for {len(headings)} columns. Look for a stray quote or separator."
            )
        if len(row) != len(headings):
            body[number] = [*row, *[""] * len(headings)][: len(headings)]
    return headings, body


def _require_names(headings: list[str], body: dict[int, Row], header_at: int) -> None:
    """Without a header, the first row of data would pass for one. Years and 1, 2, 3 are headings too."""
    numbers = [read_number(heading, ".") for heading in headings if is_number(heading)]
    counts_up = len(numbers) > 1 and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    recurring = [at for at, name in enumerate(headings) if name and any(row[at] == name for row in body.values())]
    mostly_numbers = 2 * len(numbers) >= len(_filled(headings))
    if (mostly_numbers and not counts_up and any(number not in _YEARS for number in numbers)) or (
        2 * len(recurring) > len(_filled(headings)) and not counts_up
    ):
        raise IngestError(f"no column names were found: row {header_at} looks like data. Add a header row.")


def _summaries(body: dict[int, Row]) -> dict[int, str]:
    """Rows with a label such as Total, and a last row that adds up or averages the others, whatever its label."""
    found: dict[int, str] = {}
    for column in zip(*body.values(), strict=True):
        counts = Counter(column)
        # "Average" may also be a grade, which several rows would have.
        labels = {
            cell
            for cell, count in counts.items()
            if isinstance(cell, str) and _SUMMARY.fullmatch(cell.strip()) and (count == 1 or "sub" in cell.lower())
        }
        if labels and (len(counts) > len(body) / 2 or any(map(is_number, counts)) or column[-1] in labels):
            found |= {number: as_text(cell) for number, cell in zip(body, column, strict=True) if cell in labels}
    rest = {number: row for number, row in body.items() if number not in found}
    if len(rest) > 5 and _last_row_sums_up(list(rest.values())):
        found[max(rest)] = "the sums or means of the rows above"
    return found


def _last_row_sums_up(rows: list[Row]) -> bool:
    matches = 0
    for at, cell in enumerate(rows[-1]):
        if is_number(cell):
            mark = "," if "," in str(cell) and read_number(cell, ",") is not None else "."
            values = np.array([read_number(row[at], mark) for row in rows], dtype=float)
            last, others = values[-1], values[:-1][np.isfinite(values[:-1])]
            if len(others) < 2 or others.std() == 0:
                continue
            is_mean = abs(last - others.mean()) < 0.005 * others.std() and last not in others
            if not is_mean and not np.isclose(last, others.sum(), rtol=1e-4):
                return False
            matches += 1
    return matches > 1
