"""What the pages call a stored model's variables."""

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.variables import COUNTS, STATISTICS, Statistic
from pgmpy_npbn.pages import Label
from warehouse.studies import Study
from warehouse.studies.evidence import possible_values

_SOURCES = {
    "player_stats": STATISTICS,
    "base_totals": COUNTS,
    "team_seasons": STATISTICS,
    "playoff_seasons": STATISTICS,
}
_SAME_VALUES = 0.9  # of the rows: a few may have been corrected since the model was trained


def read_labels(
    connection: DuckDBPyConnection, study: Study, season: str, rows: pd.DataFrame, are_players: bool
) -> dict[str, Label]:
    """``rows`` are the model's, and ``season`` is its last: the only one whose values are not rescaled."""
    labels, latest = {}, rows[rows["player_season"] == season]
    for name in study.variables:
        known = study.statistic(name) if study.query is None else _selected_statistic(connection, season, latest[name])
        labels[name] = _label(study, rows[name], known, are_players)
    return labels


def _selected_statistic(connection: DuckDBPyConnection, season: str, column: pd.Series) -> Statistic | None:
    """A query may give a known name to anything, so its column must also hold that statistic's values."""
    name, matches = str(column.name), []
    if column.dtype.kind != "f" or name not in STATISTICS:
        return STATISTICS[name] if name == "POSITION" else None
    for table, known in _SOURCES.items():
        if name in known and name.lower() in connection.table(table).columns:
            stored = connection.execute(f'SELECT "{name}"::DOUBLE FROM {table} WHERE season = ?', [season]).df()
            matches.append((column.dropna().round(6).isin(stored.iloc[:, 0].round(6)).mean(), known[name]))
    share, best = max(matches, key=lambda match: match[0], default=(0, None))
    return best if share >= _SAME_VALUES else None


def _label(study: Study, column: pd.Series, known: Statistic | None, are_players: bool) -> Label:
    variable = str(column.name)
    label = study.label_over(variable, known)
    name, note, is_win = label.name, "", known is STATISTICS["WIN"]
    if label.of_team and are_players:
        if known and name == known.label:
            name = "Team win rate" if is_win else f"Team {name[0].lower()}{name[1:]}"
        when = "in the games that a player played" if is_win else "while a player was on court"
        note = f"{name} is the whole team's, {when}."
    return Label(
        name,
        label.unit,
        better=label.better,
        note=note,
        topic="winning" if is_win else "",
        limits=possible_values(study, column) if column.dtype.kind == "f" else (-np.inf, np.inf),
    )
