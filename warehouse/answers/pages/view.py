"""A stored model as the pages see it. Reading one needs no pgmpy, which is slow to import."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.saved.matching import plain_name
from pgmpy_npbn.pages import ModelView, Wording, saved_arcs
from warehouse.answers.aging import Aging, read_aging
from warehouse.answers.models import Record, read_record
from warehouse.answers.pages.labels import read_labels
from warehouse.storage.statistics import unfinished_note
from warehouse.studies import Study

_METHOD = "Method of D'Urso, De Giovanni and Vitale (2023), Annals of Operations Research 325."


@dataclass(eq=False, kw_only=True)
class SeasonView(ModelView):
    record: Record
    study: Study
    players: pd.DataFrame
    """Who each row of the data is."""
    curves: pd.DataFrame
    aging: Aging | None
    """None if the model has no players' ages."""
    name_of: Callable[[int], str | None]
    """The name of anyone in the warehouse, by ID."""

    @property
    def is_pooled(self) -> bool:
        return bool(self.record.first_season != self.record.season)

    @property
    def has_seen_rows(self) -> bool:
        return True  # also where an earlier release did not record it

    def estimates(self, outcome: Any, driver: Hashable, values: Any) -> Any:
        curve = self.curves[self.curves["driver"] == driver].sort_values("value")
        if outcome.variable.name != self.record.target or outcome.is_share or curve.empty:
            return super().estimates(outcome, driver, values)
        return np.interp(values, curve["value"], curve["mean"])

    def caution(self, name: Hashable, before: float, after: float) -> str:
        return self.aging.note(before, after) if self.aging and name == "AGE" else ""

    def find_row(self, key: str) -> tuple[str | None, str]:
        """A key is an ID, with the season for a pool's earlier rows. Another model's leads to the same player."""
        number = key.partition("_")[0]
        if key in self.rows.index or not number.removeprefix("-").isdecimal() or len(number) > 18:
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
    explain: str | None = None,
    name_of: Callable[[int], str | None] = lambda _: None,
) -> SeasonView:
    record = read_record(connection, season, study_name)
    study, rows = record.as_study(), record.players(connection)
    players, data = rows.iloc[:, :4].copy(), rows[record.variables]
    seasons = sorted(set(players["player_season"]))
    ids, is_latest = players["player_id"].astype(str), players["player_season"] == record.season
    players["key"] = ids.where(is_latest, ids + "_" + players["player_season"])
    are_players = study.query is None or _are_players(connection, record)
    # As the network does, the pages take a column of two values for a yes/no variable.
    yes_or_no = [name for name in data.select_dtypes("float") if study.ties == "auto" and data[name].nunique() == 2]
    return SeasonView(
        load_model=record.as_network,
        data=data,
        columns=data.astype(dict.fromkeys(yes_or_no, pd.CategoricalDtype(ordered=True))),
        arcs=_arcs(connection, record, study),
        target=record.target if target is None else target.upper(),
        explain=explain,
        labels=read_labels(connection, study, record.season, rows, are_players),
        wording=_wording(connection, record, study, seasons, are_players),
        rows=_listed(players, record.season),
        groups=pd.factorize(players["team"].fillna(""), sort=True)[0],
        record=record,
        study=study,
        players=players,
        curves=model_table(connection, "response_curves", record),
        aging=read_aging(connection) if are_players and "AGE" in data else None,
        name_of=name_of,
    )


def _arcs(connection: DuckDBPyConnection, record: Record, study: Study) -> pd.DataFrame:
    """Those of the network that answers. The table `arcs` has only the ones that pass a threshold."""
    strengths = model_table(connection, "arc_strengths", record)[["parent", "child", "strength"]]
    arcs = saved_arcs(record.model).drop(columns="strength").astype({"parent": str, "child": str})
    arcs = arcs.merge(strengths.astype({"parent": str, "child": str}), "left").sort_values(["parent", "child"])
    return arcs.assign(strength=arcs["strength"].fillna(0) if study.search.n_bootstraps else np.nan)


def model_table(connection: DuckDBPyConnection, table: str, record: Record) -> pd.DataFrame:
    return connection.execute(f"FROM {table} WHERE study = ? AND season = ?", [record.study, record.season]).df()


def _are_players(connection: DuckDBPyConnection, record: Record) -> bool:
    """The rows of a study's own query may be teams, or anything else."""
    strangers = "FROM model_players ANTI JOIN player_seasons USING (player_id) WHERE study = ? AND season = ? LIMIT 1"
    return not connection.execute(strangers, [record.study, record.season]).fetchall()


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
        notes.append(f"The pool holds {', '.join(seasons)}, each put on the scale of {record.season}.")
    simulated = "Simulated data. These players are invented, and the figures describe no real season."
    trained = f"Study “{record.study}”, trained on {record.trained_at.day} {record.trained_at:%B %Y}."
    return Wording(
        title=describe_seasons(seasons),
        row=row,
        rows=row + "s",
        groups="team",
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


def _listed(players: pd.DataFrame, season: str) -> pd.DataFrame:
    ids, seasons = players["player_id"].astype(str), players["player_season"]
    names = players["player_name"].fillna(ids)
    details = (players["team"].fillna("") + (" " + seasons if seasons.nunique() > 1 else "")).str.strip()
    rescaled = "These are not the figures of " + seasons + f", but what the same ranks come to in {season}."
    rows = {
        "name": names.where(details == "", names + " (" + details + ")"),
        "identity": ids,
        "note": rescaled.where(seasons != season, ""),
    }
    return pd.DataFrame(rows).set_axis(players["key"])
