"""Sorting the tables of saved files into seasons, each with one Advanced and one Base table."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from ingest.calendar import parse_season
from ingest.errors import IngestError, about
from ingest.files.formats import SizeLimit, read_sheets
from ingest.responses import Measure, encode_response, require_unfiltered
from ingest.saved.columns import read_values, settle_columns
from ingest.saved.json_files import ResponseSheet, read_json
from ingest.saved.known_players import KnownPlayer, KnownPlayers
from ingest.saved.labels import columns_for
from ingest.saved.layout import find_header, player_cells
from ingest.saved.matching import match_players
from ingest.saved.season_labels import season_named_in, split_by_season
from ingest.saved.tables import advanced_table, base_table, is_wanted, measures_in, require_columns
from ingest.season import RawSeason

# Thirty seasons have 16,000 rows and, with every column, 2.4 million cells.
LIMIT = SizeLimit(rows=50_000, cells=4_000_000)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class _Table:
    origin: str
    """The file and sheet, for messages."""
    frame: pd.DataFrame
    season: str | None
    """As stated outside the table itself."""


def read_files(
    paths: Iterable[str | PathLike[str]], season: str | None = None, known_players: Iterable[KnownPlayer] = ()
) -> list[RawSeason]:
    """Read saved tables into seasons, oldest first. They are unchecked: pass each to `ingest.checks.check_season`.

    Parameters
    ----------
    paths
        CSV, Excel, Parquet or JSON files. Together they hold one Advanced and one Base table of each season, joined
        or apart.
    season
        The season of tables that do not name theirs. From a table of several seasons, only this one is read.
    known_players
        Where a file has no IDs, those of its players who are among these get NBA.com's.
    """
    wanted = parse_season(season) if season else None
    tables = [table for path in dict.fromkeys(map(Path, paths)) for table in _find_tables(path)]
    # Another site's table should be refused for what it lacks, before we ask which season it is.
    with about(f"Cannot import {_origins(tables)}"):
        require_columns(columns_for(heading for table in tables for heading in table.frame))

    seasons = defaultdict(list)
    for table in tables:
        if not is_wanted(columns_for(table.frame)):
            logger.warning(
                "Ignoring %s, which is neither the players' Advanced table nor their Base table", table.origin
            )
            continue
        with about(f"Cannot import {table.origin}"):
            if table.frame.empty:
                raise IngestError("it has column names but no players.")
            for name, rows in split_by_season(read_values(table.frame), table.season or wanted):
                seasons[name].append(replace(table, frame=rows))
    if not seasons:
        raise IngestError(f"Cannot import {_origins(tables)}: no Advanced or Base table of players was found.")
    if wanted and wanted not in seasons:
        raise IngestError(
            f"Cannot import {wanted}: the files hold {', '.join(sorted(seasons))}, by their contents or their names."
        )
    known = KnownPlayers(known_players)
    return [_raw_season(name, seasons[name], known) for name in sorted(seasons) if wanted in (None, name)]


def _find_tables(path: Path) -> list[_Table]:
    with about(f"Cannot import {path}"):
        sheets = read_sheets(path, LIMIT, read_json)
    tables = []
    for sheet in sheets:
        if (header := find_header(sheet.rows)) is not None:
            origin = f"{path} (sheet {sheet.name!r})" if len(sheets) > 1 else str(path)
            titles = " ".join(str(cell) for row in sheet.rows[:header] for cell in row)
            parameters = sheet.parameters if isinstance(sheet, ResponseSheet) else {}
            stated = str(parameters.get("Season") or sheet.name)
            season = season_named_in(stated) or season_named_in(f"{titles} {path.name}")
            with about(f"Cannot import {origin}"):
                if is_wanted(columns_for(sheet.rows[header])):
                    _require_plain_table(parameters)
                tables.append(_Table(origin, player_cells(sheet.rows, header), season))
    if not tables:
        raise IngestError(
            f"Cannot import {path}: no column names were found. It needs a header row with NBA.com's names, such as "
            "PLAYER_NAME, GP, OFF_RATING or PLAYER, GP, OFFRTG."
        )
    return tables


def _require_plain_table(parameters: Mapping[str, Any]) -> None:
    require_unfiltered(parameters)
    for name, allowed in {"MeasureType": ("Advanced", "Base"), "PerMode": ("Totals", "PerGame")}.items():
        if (value := parameters.get(name, allowed[0])) not in allowed:
            raise IngestError(f"it is for {name}={value!r}. Save it with {name} set to {' or '.join(allowed)}.")


def _raw_season(season: str, tables: Collection[_Table], known: KnownPlayers) -> RawSeason:
    settled = []
    for table in tables:
        with about(f"Cannot import {season} from {table.origin}"):
            settled.append(settle_columns(table.frame))
    with about(f"Cannot import {season} from {_origins(tables)}"):
        advanced, base = _only(settled, "Advanced"), _only(settled, "Base")
        require_columns({*advanced, *base})
        advanced, base = match_players(advanced, base)
        if "PLAYER_NAME" in advanced and "TEAM_ABBREVIATION" in advanced:
            real_ids = known.real_ids(advanced, season)
            advanced, base = (
                t.assign(PLAYER_ID=[real_ids.get(i, i) for i in t["PLAYER_ID"]]) for t in (advanced, base)
            )
        base, per_mode = base_table(base)
        return RawSeason(
            season,
            "import",
            encode_response(advanced_table(advanced), Season=season, MeasureType="Advanced", PerMode="PerGame"),
            encode_response(base, Season=season, MeasureType="Base", PerMode=per_mode),
        )


def _only(tables: Iterable[pd.DataFrame], measure: Measure) -> pd.DataFrame:
    matching = [table for table in tables if measure in measures_in(table.columns)]
    if not matching:
        raise IngestError(f"that season has no {measure} table. Each needs an Advanced and a Base table of its own.")
    if len(matching) > 1:
        raise IngestError(f"there is more than one {measure} table. Give one, or mark each with a SEASON column.")
    return matching[0]


def _origins(tables: Iterable[_Table]) -> str:
    return " and ".join(table.origin for table in tables)
