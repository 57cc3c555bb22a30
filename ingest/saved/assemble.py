"""Sorting the tables of saved files into seasons, each with one Advanced and one Base table."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from ingest.errors import IngestError, about
from ingest.responses import Measure, encode_response
from ingest.saved.columns import read_values, settle_columns
from ingest.saved.formats import Sheet, read_sheets
from ingest.saved.identity import with_player_ids
from ingest.saved.labels import column_for
from ingest.saved.layout import find_table
from ingest.saved.tables import advanced_table, base_table, measures_in, require_columns, require_same_games
from ingest.season import RawSeason
from ingest.seasons import parse_season


@dataclass(frozen=True, eq=False)
class _Table:
    origin: str
    """The file and sheet, for messages."""
    frame: pd.DataFrame


def read_files(paths: Iterable[str | PathLike[str]], season: str | None = None) -> list[RawSeason]:
    """Read saved tables into seasons, oldest first. They are unchecked: pass each to `ingest.checks.check_season`.

    Parameters
    ----------
    paths
        CSV, Excel, Parquet or JSON files. Together they hold one Advanced and one Base table of each season, joined
        or apart.
    season
        The season of tables that do not name theirs. From a table of several seasons, only this one is read.
    """
    wanted = parse_season(season) if season else None
    found = [pair for path in dict.fromkeys(map(Path, paths)) for pair in _find_tables(path)]
    # Another site's table should be refused for what it lacks, before we ask which season it is.
    with about(f"Cannot import {_origins(table for table, _ in found)}"):
        require_columns({column for table, _ in found for column in _columns(table.frame)})

    seasons = defaultdict(list)
    for table, stated in found:
        if measures_in(_columns(table.frame)):
            with about(f"Cannot import {table.origin}"):
                for name, rows in _split_by_season(_regular_season(read_values(table.frame)), stated, wanted):
                    seasons[name].append(_Table(table.origin, settle_columns(rows)))
    if wanted and wanted not in seasons:
        raise IngestError(f"Cannot import {wanted}: the files hold {', '.join(sorted(seasons))}.")
    return [_raw_season(name, tables) for name, tables in sorted(seasons.items()) if wanted in (None, name)]


def _find_tables(path: Path) -> list[tuple[_Table, str]]:
    """Each table in a file, with the season that the file states for it, if any."""
    with about(f"Cannot import {path}"):
        sheets = read_sheets(path)
    found = []
    for sheet in sheets:
        origin = f"{path} (sheet {sheet.name!r})" if len(sheets) > 1 else str(path)
        with about(f"Cannot import {origin}"):
            cells = find_table(sheet.rows)
            if cells is not None:
                if cells.empty:
                    raise IngestError("it has column names but no players.")
                found.append((_Table(origin, cells), _stated_season(sheet)))
    if not found:
        raise IngestError(
            f"Cannot import {path}: no column names were found. It needs a header row with NBA.com's names, such as "
            "PLAYER_NAME, GP, OFF_RATING or PLAYER, GP, OFFRTG."
        )
    return found


def _stated_season(sheet: Sheet) -> str:
    with suppress(IngestError):
        return parse_season(sheet.name)
    return sheet.season


def _regular_season(table: pd.DataFrame) -> pd.DataFrame:
    kinds = _text_column(table, "SEASON_TYPE")
    if kinds is None:
        return table
    regular = kinds.fillna("").str.lower().str.startswith("reg")
    if not regular.any() or kinds.isna().any():
        raise IngestError(f"its season type is {kinds[~regular].iloc[0]!r}, not the regular season.")
    return table[regular]


def _split_by_season(table: pd.DataFrame, stated: str, wanted: str | None) -> list[tuple[str, pd.DataFrame]]:
    labels = _text_column(table, "SEASON")
    if labels is None or (wanted and _is_one_year_of(labels, wanted)):
        if not (name := stated or wanted):
            raise IngestError("it does not say which season it holds. Pass it, as in --season 2019-20.")
        labels = pd.Series(name, index=table.index)
    if labels.isna().any():
        raise IngestError(f"row {labels.isna().idxmax()} has no season.")
    return list(table.groupby(labels.map({label: parse_season(label) for label in labels.unique()})))


def _is_one_year_of(labels: pd.Series, season: str) -> bool:
    """A bare 2020 could be either of two seasons, so it counts only when the user names one of them."""
    return set(labels) in ({season[:4]}, {str(int(season[:4]) + 1)})


def _raw_season(season: str, tables: Collection[_Table]) -> RawSeason:
    with about(f"Cannot import {season} from {_origins(tables)}"):
        require_columns({column for table in tables for column in table.frame})
        advanced, base = _only(tables, "Advanced"), _only(tables, "Base")
        if not all("PLAYER_ID" in table for table in (advanced, base)):
            _require_names(advanced, base)
        advanced, base = with_player_ids(advanced, base)
        require_same_games(advanced, base)
        advanced = advanced_table(advanced)
        base, per_mode = base_table(base)
    return RawSeason(
        season,
        "import",
        encode_response(advanced, season, "Advanced", "PerGame"),
        encode_response(base, season, "Base", per_mode),
    )


def _only(tables: Collection[_Table], measure: Measure) -> pd.DataFrame:
    matching = [table for table in tables if measure in measures_in(table.frame.columns)]
    if len(matching) > 1:
        raise IngestError(f"there is more than one {measure} table. Give one, or mark each with a SEASON column.")
    return matching[0].frame


def _require_names(*tables: pd.DataFrame) -> None:
    for table in tables:
        if "PLAYER_NAME" not in table:
            raise IngestError("the players cannot be matched. Both tables need PLAYER_ID, or both need the names.")
        if (nameless := table["PLAYER_NAME"].isna()).any():
            raise IngestError(f"row {nameless.idxmax()} has no player's name.")


def _columns(table: pd.DataFrame) -> set[str]:
    return {column for heading in table.columns if (column := column_for(heading))}


def _text_column(table: pd.DataFrame, name: str) -> pd.Series | None:
    return settle_columns(table.loc[:, [column_for(heading) == name for heading in table.columns]]).get(name)


def _origins(tables: Iterable[_Table]) -> str:
    return " and ".join(table.origin for table in tables)
