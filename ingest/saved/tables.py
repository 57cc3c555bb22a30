"""What an Advanced and a Base table must hold, and how to cut them from a file's settled columns."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ingest.errors import IngestError
from ingest.responses import Measure
from ingest.saved.labels import ADVANCED, COUNTS, SHARED, SHOOTING
from ingest.variables import VARIABLES

# What a user knows as the variable, and the sets of columns of which any one gives it.
_NEEDED = {
    "PLAYER": [{"PLAYER_NAME"}],
    "TEAM": [{"TEAM_ABBREVIATION"}],
    "GP": [{"GP"}],
    **{name: [{variable.column}] for name, variable in VARIABLES.items() if variable.column},
    "MIN": [{"MIN"}, {"MIN_PG"}],
    "WIN": [{"W_PCT"}, {"W"}],
    "FTA_RATE": [{"FTA", "FGA"}, {"FTA_PG", "FGA_PG"}],
}
_HOW_TO_GIVE = {
    "WIN": "W_PCT or W",
    "AST": "AST_PCT or AST%, not AST or %AST",
    "OREB": "OREB_PCT or OREB%, not OREB or %OREB",
    "DREB": "DREB_PCT or DREB%, not DREB or %DREB",
    "TO_RATIO": "TM_TOV_PCT or TO RATIO",
    "EFG": "EFG_PCT or EFG%",
    "USG": "USG_PCT or USG%",
    "FTA_RATE": "FTA and FGA from the Base table, both as totals or both per game",
}
_ONLY_IN_ADVANCED = {variable.column for variable in VARIABLES.values()} & set(ADVANCED)


def measures_in(columns: Collection[str]) -> set[Measure]:
    """Which of the two tables these columns belong to. A joined table is both.

    NBA.com's other tables, such as Usage and Defense, share a few columns with Advanced.
    """
    signs: dict[Measure, bool] = {
        "Advanced": len(_ONLY_IN_ADVANCED & {*columns}) > len(_ONLY_IN_ADVANCED) / 2,
        "Base": "FTA" in columns or "FTA_PG" in columns,
    }
    return {measure for measure, shows in signs.items() if shows}


def is_wanted(columns: set[str]) -> bool:
    """Whether these are the columns of the players' Advanced or Base table. Those of teams have much the same."""
    of_teams = {"TEAM_ID", "TEAM_ABBREVIATION"} & columns and not {"PLAYER_ID", "PLAYER_NAME"} & columns
    return bool(measures_in(columns)) and not of_teams


def require_columns(columns: set[str]) -> None:
    """Refuse columns that do not give every variable, and name all that are missing."""
    missing = [
        f"{name} ({_HOW_TO_GIVE[name]})" if name in _HOW_TO_GIVE else name
        for name, choices in _NEEDED.items()
        if not any(choice <= columns for choice in choices)
    ]
    if missing:
        raise IngestError(
            f"these are missing: {', '.join(missing)}. Give NBA.com's Advanced and Base (Traditional) tables, joined "
            "or as two files. Other sites define their look-alike columns differently."
        )


def advanced_table(table: pd.DataFrame) -> pd.DataFrame:
    """The Advanced columns. As on NBA.com, MIN is per game and FGM and FGA are totals."""
    table = table.copy()
    if "GP" in table:
        if "W_PCT" not in table and "W" in table:
            table["W_PCT"] = _round_half_up(table["W"] / table["GP"], 3)
        if "MIN_PG" not in table and "MIN" in table:
            table["MIN_PG"] = _round_half_up(table["MIN"] / table["GP"], 1)
    return _select(table, [*SHARED, "MIN_PG", *ADVANCED, "FGM", "FGA", "FG_PCT"]).rename(columns={"MIN_PG": "MIN"})


def base_table(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The Base columns and their PerMode. Totals and averages are never mixed."""
    if {"FTA", "FGA"} <= set(table.columns):
        return _select(table, [*SHARED, *COUNTS, *SHOOTING]), "Totals"
    if {"FTA_PG", "FGA_PG"} <= set(table.columns):
        averages = {f"{name}_PG": name for name in COUNTS}
        return _select(table, [*SHARED, *averages]).rename(columns=averages), "PerGame"
    raise IngestError(f"FTA_RATE needs {_HOW_TO_GIVE['FTA_RATE']}. The Advanced table's FGA does not serve.")


def _select(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return table[[name for name in names if name in table]]


def _round_half_up(values: pd.Series, decimals: int) -> pd.Series:
    """Round as NBA.com does: 9 wins in 16 games is 0.563."""
    return np.floor(values * 10**decimals + 0.5 + 1e-9) / 10**decimals
