"""A stored model as the pages see it. Reading one needs no pgmpy, which is slow to import."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.saved.matching import plain_name
from pgmpy_npbn.pages import Label, ModelView, Row, Wording
from warehouse.answers.models import Record, read_record
from warehouse.storage.statistics import unfinished_note
from warehouse.studies import Study
from warehouse.studies.evidence import possible_values

_METHOD = "Method of D'Urso, De Giovanni and Vitale (2023), Annals of Operations Research 325."


@dataclass(eq=False, kw_only=True)
class SeasonView(ModelView):
    record: Record
    study: Study
    players: pd.DataFrame
    """Who each row of the data is."""
    curves: pd.DataFrame
    name_of: Callable[[int], str | None]
    """The name of anyone in the warehouse, by ID."""

    @property
    def is_pooled(self) -> bool:
        return bool(self.record.first_season != self.record.season)

    def estimates(self, outcome: Any, driver: Hashable, values: Any) -> Any:
        curve = self.curves[self.curves["driver"] == driver].sort_values("value")
        if outcome.variable.name != self.record.target or curve.empty:
            return super().estimates(outcome, driver, values)
        return np.interp(values, curve["value"], curve["mean"])

    def find_row(self, key: str) -> tuple[str | None, str]:
        """A key is an ID, with a season in a pool. One from another model leads to the same player, if he is here."""
        number = key.partition("_")[0]
        if key in self.rows or not number.removeprefix("-").isdecimal() or len(number) > 18:
            return super().find_row(key)
        player_id, players = int(number), self.players
        his, name = players["player_id"] == player_id, None
        if not his.any() and (name := self.name_of(player_id)):
            # A season that was imported without IDs has made-up, negative ones. Two real IDs are two people.
            is_made_up = (players["player_id"] < 0) | (player_id < 0)
            his = is_made_up & (players["player_name"].fillna("").map(plain_name) == plain_name(name))
        if not his.any() or players.loc[his, "player_season"].duplicated().any():
            return None, name or super().find_row(key)[1]
        same_season = his & (players["player_season"] == key.partition("_")[2])
        return super().find_row(players.loc[same_season if same_season.any() else his, "key"].iloc[-1])


def read_view(
    connection: DuckDBPyConnection,
    season: str | None,
    study_name: str,
    target: str | None = None,
    name_of: Callable[[int], str | None] = lambda _: None,
) -> SeasonView:
    record = read_record(connection, season, study_name)
    study, rows = record.as_study(), record.players(connection)
    players, data = rows.iloc[:, :4].copy(), rows[record.variables]
    seasons = sorted(set(players["player_season"]))
    ids = players["player_id"].astype(str)
    players["key"] = ids + "_" + players["player_season"] if len(seasons) > 1 else ids
    are_players = study.query is None or _are_players(connection, record)

    arcs = model_table(connection, "arcs", record).sort_values(["parent", "child"])
    arcs["undecided"] = arcs["undecided"].astype("boolean").fillna(False).astype(bool)  # older models do not say
    if not study.search.n_bootstraps:
        arcs["strength"] = np.nan
    return SeasonView(
        load_model=record.as_network,
        data=data,
        arcs=arcs,
        target=record.target if target is None else target.upper(),
        labels={name: _label(study, data[name], are_players) for name in data},
        wording=_wording(connection, record, study, seasons, are_players),
        rows=_listed(players, is_pooled=len(seasons) > 1),
        groups=pd.factorize(players["team"], use_na_sentinel=False)[0],
        record=record,
        study=study,
        players=players,
        curves=model_table(connection, "response_curves", record),
        name_of=name_of,
    )


def model_table(connection: DuckDBPyConnection, table: str, record: Record) -> pd.DataFrame:
    return connection.execute(f"FROM {table} WHERE study = ? AND season = ?", [record.study, record.season]).df()


def _are_players(connection: DuckDBPyConnection, record: Record) -> bool:
    """The rows of a study's own query may be teams, or anything else."""
    strangers = "FROM model_players ANTI JOIN player_seasons USING (player_id) WHERE study = ? AND season = ? LIMIT 1"
    return not connection.execute(strangers, [record.study, record.season]).fetchall()


def _label(study: Study, column: pd.Series, are_players: bool) -> Label:
    label = study.label(column.name)
    name, note = label.name, ""
    if label.of_team and are_players:
        name = "Team win rate" if column.name == "WIN" else f"Team {name[0].lower()}{name[1:]}"
        when = "in the games that a player played" if column.name == "WIN" else "while a player was on court"
        note = f"{name} is the whole team's, {when}."
    return Label(
        name,
        label.unit,
        better=label.better,
        note=note,
        topic="winning" if column.name == "WIN" else "",
        limits=possible_values(study, column) if column.dtype.kind == "f" else (-np.inf, np.inf),
    )


def _wording(
    connection: DuckDBPyConnection, record: Record, study: Study, seasons: list[str], are_players: bool
) -> Wording:
    is_pooled, is_simulated = len(seasons) > 1, record.source == "simulated"
    row = ("player season" if is_pooled else "player") if are_players else "row"
    notes = []
    if study.query is None:
        position = f" at position {' or '.join(study.positions)}" if study.positions else ""
        notes.append(
            f"Players{position} with at least {study.min_games} games and {study.min_minutes:g} minutes a game."
        )
    if is_pooled:
        notes.append(f"The pool holds {', '.join(seasons)}. Each season is put on the scale of {record.season}.")
    simulated = "Simulated data. These players are invented, and the figures describe no real season."
    trained = f"Study “{record.study}”, trained on {record.trained_at.day} {record.trained_at:%B %Y}."
    return Wording(
        title=describe_seasons(seasons),
        row=row,
        rows=row + "s",
        groups="team",
        actual_note=f", on the scale of {record.season}" if is_pooled else "",
        warnings=[simulated] if is_simulated else list(filter(None, [unfinished_note(connection, record.season)])),
        notes=notes,
        credits=[
            *["Statistics from NBA.com, whose terms of use apply to them."] * (not is_simulated),
            trained,
            _METHOD,
        ],
    )


def describe_seasons(seasons: list[str]) -> str:
    """Runs of seasons, as in "2015-16 to 2017-18, 2019-20"."""
    runs: list[list[str]] = []
    for season in seasons:
        if runs and int(season[:4]) == int(runs[-1][-1][:4]) + 1:
            runs[-1].append(season)
        else:
            runs.append([season])
    return ", ".join(" to ".join(dict.fromkeys([run[0], run[-1]])) for run in runs)


def _listed(players: pd.DataFrame, is_pooled: bool) -> dict[str, Row]:
    names = players["player_name"].fillna(players["player_id"].astype(str))
    details = (players["team"].fillna("") + (" " + players["player_season"] if is_pooled else "")).str.strip()
    titles = names.where(details == "", names + " (" + details + ")").tolist()
    keys, plain = players["key"].tolist(), names.map(plain_name).tolist()
    return {
        keys[position]: Row(titles[position], position) for position in sorted(range(len(keys)), key=plain.__getitem__)
    }
