"""Finding the table among a sheet's cells: its header, and the rows that are players."""

import re
from collections.abc import Sequence

import pandas as pd

from ingest.errors import IngestError
from ingest.files.formats import MAX_HEADER_ROW
from ingest.files.numbers import Cell, is_blank, is_number
from ingest.saved.labels import column_for, columns_for

_MIN_HEADINGS = 3
_FIGURE = re.compile(r"[0-9]+")
_MOST_FIGURES_IN_A_NOTE = 15
_SUMMARY = re.compile(r"\b((sub)?totals?|averages?|avg|mean|median|sum)\b", re.IGNORECASE)
_SIGNS_OF_A_PLAYER = {"PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION", "GP"}
_ONE_PLAYERS_GAMES = re.compile(r"[0-9]{1,2}([.,]0*)?")

Row = Sequence[Cell]


def find_header(rows: Sequence[Row]) -> int | None:
    """The position of the first row that names several of NBA.com's columns."""
    return next((at for at, row in enumerate(rows[:MAX_HEADER_ROW]) if len(columns_for(row)) >= _MIN_HEADINGS), None)


def player_cells(rows: Sequence[Row], header_at: int) -> pd.DataFrame:
    """The players' cells under the headings that we know, indexed by row number.

    Notes, blank rows, repeats of the header and rows of totals or averages are left out.
    """
    body = {}
    for number, row in enumerate(rows[header_at + 1 :], start=header_at + 2):
        if any(map(is_number, filter(None, row))):
            body[number] = row
        else:
            _require_no_players_lost(row, number, rows[header_at])

    header = _fitted_header(rows[header_at], list(body.values()))
    known = {position: column for position, heading in enumerate(header) if (column := column_for(heading))}
    width = 1 + max(position for position, heading in enumerate(header) if heading)
    telling = {position: column for position, column in known.items() if column in _SIGNS_OF_A_PLAYER}
    players = {}
    for number, row in body.items():
        if _is_player(row, number, telling):
            if len(row) < width or not all(map(is_blank, row[len(header) :])):
                raise IngestError(f"row {number} has {len(row)} values for {width} columns.")
            players[number] = [row[position] for position in known]
    return pd.DataFrame(list(players.values()), list(players), [header[position] for position in known], dtype=object)


def _fitted_header(row: Row, body: Sequence[Row]) -> list[str]:
    """Align a header copied from NBA.com with its rows: add the blank above row numbers, drop unused ranks."""
    header = [str(cell).strip() for cell in row]
    longest = max(map(len, body), default=0)
    name_at = next((at for at, heading in enumerate(header[:longest]) if column_for(heading) == "PLAYER_NAME"), None)
    if name_at is not None and all(is_number(row[name_at]) for row in body if len(row) == longest):
        header.insert(0, "")
    return header[:longest] if all(heading.upper().endswith("RANK") for heading in header[longest:]) else header


def _require_no_players_lost(row: Row, number: int, header: Row) -> None:
    """Refuse a row without numbers unless it is a note or a repeat of the header."""
    words = [str(cell) for cell in row if cell]
    if len(columns_for(words)) >= _MIN_HEADINGS:
        if _named_columns(row) != _named_columns(header):
            raise IngestError(f"row {number} starts a table with other columns. Give each its own file or sheet.")
    elif len(_FIGURE.findall(" ".join(words))) > _MOST_FIGURES_IN_A_NOTE:
        raise IngestError(f"row {number} does not split into columns. Look for a stray quote or another separator.")


def _named_columns(row: Row) -> list[str | None]:
    return [column_for(str(cell)) for cell in row if not is_blank(cell)]


def _is_player(row: Row, number: int, columns: dict[int, str]) -> bool:
    """Tell players from page numbers and from totals or averages, whatever the language of their label."""
    cells = {column: row[at] for at, column in columns.items() if at < len(row) and not is_blank(row[at])}
    player_id, name, team = (cells.get(column, "") for column in ("PLAYER_ID", "PLAYER_NAME", "TEAM_ABBREVIATION"))
    has_games = _ONE_PLAYERS_GAMES.fullmatch(str(cells.get("GP", "")).strip())
    if _SUMMARY.search(f"{player_id} {name} {team} {'' if has_games else row[0]}"):
        return False
    if player_id or (team and (has_games or not is_number(team))):
        return True
    if "TEAM_ABBREVIATION" not in columns.values():
        return bool(name) or not {"PLAYER_ID", "PLAYER_NAME"} & set(columns.values())
    if name and has_games:
        raise IngestError(f"row {number} has no team. Fill it in or, if {name!r:.60} is no player, delete the row.")
    return False
