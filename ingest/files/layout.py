"""Finding a table whose headings are unknown among a sheet's cells: its header, and the rows that are data."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise, zip_longest
from statistics import median_high

import numpy as np
import pandas as pd

from ingest.errors import IngestError
from ingest.files.formats import DELIMITERS, MAX_HEADER_ROW, Sheet
from ingest.files.numbers import Cell, as_text, is_blank, is_number, read_number, shown_mark, split_unit

Row = Sequence[Cell]

_SUMMARY = re.compile(r"(grand |column |overall )?((sub-?)?totals?|sum|averages?|avg|mean|median):?", re.IGNORECASE)
_YEARS = range(1800, 2200)


def find_table(sheet: Sheet, header_rows: int | None = None) -> tuple[list[str], dict[int, Row], dict[int, str]]:
    """The headings, the rows of data by their numbers, and the first words of the notes and totals among them."""
    rows: dict[int, Row] = {number: row for number, row in enumerate(sheet.rows, start=1) if _filled(row)}
    if sheet.has_header:
        return [as_text(cell) for cell in sheet.rows[0]], dict(enumerate(sheet.rows[1:], start=2)), {}

    start, first_data = _find_header(rows)
    if header_rows is None and all(str(cell).startswith('{"ImportId"') for cell in rows.get(start + 2, [""])):
        header_rows = 3  # Qualtrics' names, questions and import IDs
    elif header_rows is not None:
        if header_rows not in range(MAX_HEADER_ROW + 1):
            raise IngestError(f"a header takes 0 to {MAX_HEADER_ROW} rows, not {header_rows}.")
        top = next(number for number, row in rows.items() if _filled(row[1:]))
        start = max(top, min(start, first_data - header_rows))
    end = start + (1 if header_rows is None else header_rows)
    headings = _join([rows.get(number, []) for number in range(start, end)] or [[""] * len(rows[start])])
    body = {number: row for number, row in rows.items() if number >= end and _says_more(row, headings)}
    skipped = _notes(body, headings)
    headings, body = _fit_together(headings, {number: row for number, row in body.items() if number not in skipped})
    if header_rows is None:
        _require_one_header(headings, rows.get(start - 1, []), body, start)
    skipped |= _summaries(body)
    return headings, {number: row for number, row in body.items() if number not in skipped}, skipped


def _filled(row: Row) -> list[Cell]:
    return [cell for cell in row if not isinstance(cell, str) or cell.strip()]


def _find_header(rows: dict[int, Row]) -> tuple[int, int]:
    """The fullest row above the first numbers, and the row of those. A title is narrower than the table."""
    top = {number: _filled(row) for number, row in islice(rows.items(), 3 * MAX_HEADER_ROW)}
    widths = [len(cells) for cells in top.values() if len(cells) > 1]
    if not widths:
        raise IngestError("no table was found. It needs two columns, split by commas, semicolons, tabs, | or spaces.")
    wide = [number for number, cells in top.items() if len(cells) > max(1, median_high(widths) / 2)] or list(top)
    with_numbers = {number for number in wide if any(map(is_number, top[number]))}
    first_data = next((one for one, other in pairwise(wide) if {one, other} <= with_numbers), wide[0])
    # Of two rows that are equally full, a comment starts with #, and a title has a blank row below it.
    ranks = {at: (not str(top[at][0]).startswith("# "), len(top[at]), at + 1 in rows) for at in wide if at < first_data}
    return max(ranks, key=ranks.__getitem__, default=first_data), first_data


def _join(header: list[Row]) -> list[str]:
    """The first row if it names every column. Otherwise all rows, in which a heading also spans the blanks after it."""
    columns = [[as_text(cell) for cell in column] for column in zip_longest(*header, fillvalue="")]
    if len({column[0] for column in columns} - {""}) == len(columns):
        return [column[0] for column in columns]
    for left, column in pairwise(columns):
        blanks = next((at for at, cell in enumerate(column) if cell), 0)
        column[:blanks] = left[:blanks]
    return [" ".join(filter(None, dict.fromkeys(column))) for column in columns]


def _says_more(row: Row, headings: list[str]) -> bool:
    """Whether a row is more than the header again, or a rule of dashes."""
    is_new = any(as_text(cell).casefold() != name.casefold() for cell, name in zip(row, headings, strict=False))
    return is_new and any(len(str(cell)) == 1 or str(cell).strip("-=– ") for cell in row)


def _notes(body: dict[int, Row], headings: list[str]) -> dict[int, str]:
    """Words alone in the first column, or words and little else below the table."""
    first = next((at for at, heading in enumerate(headings) if heading), 0)
    labels = Counter(row[first] for row in body.values() if len(row) > first)
    width = len(_filled(headings)) or len(headings)
    notes, below_the_table = {}, True
    for number, row in reversed(body.items()):
        cells = _filled(row)
        is_comment = str(row[0]).startswith("# ") and len(row) != len(headings)
        alone = len(cells) == 1 == len(_filled(row[: first + 1]))
        set_apart = len(row) < len(headings) or number - 1 not in body
        may_be_note = alone or (below_the_table and set_apart and len(cells) < width)
        is_words = not is_number(cells[0]) and not is_blank(cells[0]) if may_be_note else False
        if is_comment or (is_words and (labels[cells[0]] <= 1 or len(row) == 1)):
            splits = [str(cells[0]).split(mark) for mark in DELIMITERS]
            if any(len(parts) >= width and any(map(is_number, parts[1:])) for parts in splits):
                raise IngestError(f"row {number} does not split into columns. Look for a stray quote or separator.")
            notes[number] = as_text(cells[0])
        else:
            below_the_table = False
    return notes


def _fit_together(headings: list[str], body: dict[int, Row]) -> tuple[list[str], dict[int, Row]]:
    """Make every row as wide as the header, or say which one is not."""
    if body and all(len(row) == len(headings) + 1 and _filled(row[-1:]) for row in body.values()):
        headings = ["", *headings]  # R writes no heading above its row names.
    named = 1 + max((at for at, heading in enumerate(headings) if heading), default=len(headings) - 1)
    for number, row in body.items():
        if len(row) < named or _filled(row[len(headings) :]):
            raise IngestError(f"row {number} has {len(row)} values for {len(headings)} columns. Is a quote missing?")
        body[number] = row if len(row) == len(headings) else [*row, *[""] * len(headings)][: len(headings)]
    return headings, body


def _require_one_header(headings: list[str], above: Row, body: dict[int, Row], at: int) -> None:
    """Refuse a header that looks like data, or like one row of several. Years and 1, 2, 3 are headings too."""
    columns = [Counter(column) for column in zip(*islice(body.values(), 1000), strict=True)]
    numbers, n_named = [read_number(name, ".") for name in headings if is_number(name)], len(_filled(headings))
    counts_up = len(numbers) > 1 and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))
    recurring = sum(name in column and len(column) > 2 for name, column in zip(headings, columns, strict=False) if name)
    if not counts_up and (2 * recurring > n_named or (2 * len(numbers) >= n_named and set(numbers) - set(_YEARS))):
        raise IngestError(f"row {at} looks like data. Give --header-rows 0 if it is, or 1 if it names the columns.")
    below = [(cell, column) for cell, column in zip(body.get(at + 1, []), columns, strict=False) if not is_blank(cell)]
    is_new = all(column[cell] == 1 and not is_number(split_unit(cell)[0]) for cell, column in below)
    strange = sum(4 * len(column) < column.total() or any(map(is_number, column)) for _, column in below if is_new)
    lacks_names = len(above) == len(headings) > len(set(headings) - {""}) and len(_filled(above)) > 1
    if other := at - 1 if lacks_names else at + 1 if strange > 1 else None:
        raise IngestError(f"row {other} looks like more headings. Give --header-rows 2 if it is, or 1 if it is not.")


def _summaries(body: dict[int, Row]) -> dict[int, str]:
    """The rows with a label such as Total, and the last row, if they do add up or average the others."""
    counts = Counter(cell for row in body.values() for cell in row if isinstance(cell, str) and cell[-1:] > "9")
    # Average may also be a grade, which several rows would have.
    words = {word for word, n in counts.items() if _SUMMARY.fullmatch(word) and (n == 1 or "total" in word.lower())}
    plain = {number: row for number, row in body.items() if words.isdisjoint(row)}
    labelled, found = [number for number in body if number not in plain], {}
    for previous, number in pairwise([0, *labelled]):
        label, block = min(words.intersection(body[number])), [plain[n] for n in range(previous, number) if n in plain]
        may_be_of_all = counts[label] == 1 or number == labelled[-1]
        if any(_sums_up(body[number], rows, label) for rows in [block, list(plain.values()) if may_be_of_all else []]):
            found[number] = label
    if len(rows := list(plain.values())) > 5 and _sums_up(rows[-1], rows[:-1], ""):
        found[max(plain)] = "the sums or means of the rows above"
    return found


def _sums_up(row: Row, others: list[Row], label: str) -> bool:
    """Whether a third of a labelled row's numbers, or all of another's, are sums or averages of the ``others``."""
    matches: list[bool] = []
    tolerance = 0.05 if re.search("av|me", label.lower()) else 0.005  # of a standard deviation
    for at in (at for at, cell in enumerate(row) if is_number(split_unit(cell)[0]) and (label or all(matches))):
        cells = [split_unit(other[at])[0] for other in [row, *others]]
        mark = shown_mark(cells[:20]) or "."
        own, values = read_number(cells[0], mark), pd.Series([read_number(c, mark) for c in cells[1:]], dtype=float)
        if own is not None and np.isfinite([own, values.abs().sum()]).all() and values.std() > 0:
            gap = abs(own - (values.median() if "median" in label.lower() else values.mean())) / values.std()
            is_average = gap < tolerance and (tolerance > 0.005 or own not in values.array)
            matches.append(bool(is_average or np.isclose(own, values.sum(), rtol=1e-4)))
    return 3 * sum(matches) >= len(matches) > 0 if label else all(matches) and len(matches) > 1
