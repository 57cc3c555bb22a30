"""Finding the table among a sheet's cells: its header, and the rows that are players."""

import re
from collections.abc import Sequence

import pandas as pd

from ingest.errors import IngestError
from ingest.saved.labels import column_for
from ingest.saved.numbers import Cell, is_blank, is_number

MAX_HEADER_ROW = 100

_MIN_HEADINGS = 3
_FIGURE = re.compile(r"[0-9]+")
_MOST_FIGURES_IN_A_NOTE = 15
_SUMMARY = re.compile(r"((league|grand) )?((sub)?totals?|averages?|avg|mean|median|sum):?", re.IGNORECASE)


def count_headings(row: Sequence[Cell]) -> int:
    """How many of NBA.com's columns the row names."""
    return len({column_for(cell) for cell in row if isinstance(cell, str)} - {None})


def find_table(rows: Sequence[Sequence[Cell]]) -> pd.DataFrame | None:
    """The players' cells under the headings that we know, indexed by row number. None if there is no header.

    Titles, notes, blank rows, repeats of the header and rows of totals or averages are left out.
    """
    counts = [count_headings(row) for row in rows[:MAX_HEADER_ROW]]
    start = next((number for number, count in enumerate(counts) if count >= _MIN_HEADINGS), None)
    if start is None:
        return None
    header = [str(cell).strip() for cell in rows[start]]
    columns = [column_for(heading) for heading in header]
    known = [position for position, column in enumerate(columns) if column]
    identity = [position for position in known if columns[position] in ("PLAYER_ID", "PLAYER_NAME")]
    width = 1 + max(position for position, heading in enumerate(header) if heading)

    players = {}
    for number, row in enumerate(rows[start + 1 :], start=start + 2):
        if not any(map(is_number, row)):
            _require_no_players_lost(row, number, header)
        elif not _is_summary(row, identity):
            if len(row) < width or not all(map(is_blank, row[len(header) :])):
                raise IngestError(f"row {number} has {len(row)} values for {width} columns.")
            players[number] = [row[position] for position in known]
    return pd.DataFrame(list(players.values()), list(players), [header[position] for position in known], dtype=object)


def _require_no_players_lost(row: Sequence[Cell], number: int, header: Sequence[str]) -> None:
    """A row without a number is skipped, provided that it is a note or the same header again."""
    if count_headings(row) >= _MIN_HEADINGS:
        if _named_columns(row) != _named_columns(header):
            raise IngestError(f"row {number} starts a table with other columns. Give each its own file or sheet.")
    elif sum(len(_FIGURE.findall(str(cell))) for cell in row) > _MOST_FIGURES_IN_A_NOTE:
        raise IngestError(f"row {number} does not split into columns. Look for a stray quote or another separator.")


def _named_columns(row: Sequence[Cell]) -> dict[int, str]:
    return {position: column for position, cell in enumerate(row) if (column := column_for(str(cell)))}


def _is_summary(row: Sequence[Cell], identity: Sequence[int]) -> bool:
    """A row that calls itself a total or an average, or that holds nothing but numbers and names no player."""
    who = [row[position] for position in identity if position < len(row)]
    if any(_SUMMARY.fullmatch(str(cell).strip()) for cell in [row[0], *who]):
        return True
    return bool(who) and all(map(is_blank, who)) and all(is_blank(cell) or is_number(cell) for cell in row)
