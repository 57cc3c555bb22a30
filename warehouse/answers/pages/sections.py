"""What the warehouse's own sections of the report say, read from its tables."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from duckdb import DuckDBPyConnection

from pgmpy_npbn.pages import Variable
from warehouse.answers.pages.view import SeasonView, model_table
from warehouse.answers.players import regulars_minutes
from warehouse.studies.built_in import BUILT_IN

_LEADERS = 10
_STANDOUTS = 6
_MISFITS = 5
_HISTORIES = 9
_NEAR_MISS = 0.5  # the strength from which an arc outside the network is still worth following
# What is left of these once a player's statistics are known is his team's doing, or luck. Impact ranks players instead.
_NOT_FOR_RANKING = ("WIN", "REL_NET")


class ScenarioAnswer(NamedTuple):
    description: str
    changed: dict[str, str]
    """The evidence that differs from the baseline, as text."""
    baseline: dict[str, str]
    rows: list[Any]
    """Its rows of the table `scenarios`, for the variables that it leaves free. Those that move most come first."""
    target: Any
    """The target's row, unless the target is given."""
    extrapolated: bool
    caution: str

    @property
    def held(self) -> dict[str, str]:
        """The part of the baseline that the scenario leaves alone."""
        return {name: text for name, text in self.baseline.items() if name not in self.changed}


class Ranking(NamedTuple):
    players: list[Any]
    least: int
    """The minutes or games that it takes to be listed."""


class History(NamedTuple):
    other: Variable
    seasons: pd.DataFrame
    """A row per season: `season, year, strength`, whether its network `has_arc`, and that arc's `sign`."""


def scenarios(connection: DuckDBPyConnection, view: SeasonView) -> list[ScenarioAnswer]:
    answers = model_table(connection, "scenarios", view.record)
    found = []
    for setting in model_table(connection, "scenario_settings", view.record).sort_values("ordinal").itertuples():
        evidence = _as_text(setting.conditions, setting.evidence)
        baseline = _as_text(setting.baseline_conditions, setting.baseline_evidence)
        rows = answers[answers["scenario"] == setting.scenario]
        free = {row.variable: row for row in rows.itertuples() if row.variable not in evidence}
        found.append(
            ScenarioAnswer(
                description=setting.description or setting.scenario,
                changed={name: text for name, text in evidence.items() if baseline.get(name) != text},
                baseline=baseline,
                rows=sorted(free.values(), key=lambda row: -abs(row.change) / view.variables[row.variable].spread),
                target=free.get(view.target),
                extrapolated=bool(rows[["extrapolated", "implausible"]].astype("boolean").any(axis=None)),
                caution=" ".join(
                    view.caution(name, before, setting.evidence[name])
                    for name, before in setting.baseline_evidence.items()
                    if setting.evidence.get(name, before) != before
                ).strip(),
            )
        )
    return found


def _as_text(conditions: object, numbers: Mapping[str, float]) -> dict[str, str]:
    """A model of schema 2 has only the numbers."""
    return conditions if isinstance(conditions, dict) else {name: f"{value:g}" for name, value in numbers.items()}


def impact(connection: DuckDBPyConnection, view: SeasonView) -> Ranking:
    """The model's players with the highest impact in its last season, among the regulars."""
    if view.record.study not in BUILT_IN or view.target not in _NOT_FOR_RANKING:  # it answers another question
        return Ranking([], 0)
    players = connection.execute(
        """
        SELECT player_impact.*, team
        FROM player_impact JOIN model_players USING (season, player_id)
        WHERE study = ? AND season = ? AND player_season = season
        ORDER BY impact DESC, player_id
        """,
        [view.record.study, view.record.season],
    ).df()
    least = regulars_minutes(connection, view.record.season)
    return Ranking(list(players[players["minutes"] >= least].head(_LEADERS).itertuples()), least)


def standouts(connection: DuckDBPyConnection, view: SeasonView) -> Ranking:
    """The regulars furthest above and below players like them. Among all players, luck would fill the lists."""
    players = connection.execute(
        """
        SELECT player_expectations.*, gp, actual - expected AS surplus
        FROM player_expectations JOIN player_seasons USING (season, player_id)
        WHERE study = ? AND season = ? AND actual NOT NULL
        ORDER BY abs(surplus) DESC, player_id
        """,
        [view.record.study, view.record.season],
    ).df()
    if players.empty or view.target != view.record.target or view.target in _NOT_FOR_RANKING:
        return Ranking([], 0)
    least = math.ceil(players["gp"].max() / 2)
    regulars = players[players["gp"] >= least]
    return Ranking(list(regulars.groupby(regulars["surplus"] > 0).head(_STANDOUTS).itertuples()), least)


def histories(connection: DuckDBPyConnection, view: SeasonView) -> list[History]:
    """The likeliest links to the target, in every season of the study, the steadiest first."""
    table = connection.execute(
        """
        SELECT season, season[:4]::INTEGER AS year, other, coalesce(candidate.strength, 0) AS strength,
            arcs.strength NOT NULL AS has_arc, coalesce(sign(rank_correlation), 0) AS sign
        FROM (SELECT study, season, unnest(variables) AS other FROM models)
        LEFT JOIN (SELECT study, season, parent AS other, strength FROM arc_strengths WHERE child = $target)
            AS candidate USING (study, season, other)
        LEFT JOIN (
            SELECT study, season, if(child = $target, parent, child) AS other, strength, rank_correlation
            FROM arcs WHERE $target IN (parent, child)
        ) AS arcs USING (study, season, other)
        WHERE study = $study AND list_contains($variables, other)
        QUALIFY bool_or(has_arc OR candidate.strength >= $near_miss) OVER (PARTITION BY other)
        ORDER BY season
        """,
        {"study": view.record.study, "target": view.target, "variables": list(view.variables), "near_miss": _NEAR_MISS},
    ).df()
    if table["season"].nunique() < 2 or not view.study.search.n_bootstraps:
        return []
    found = [History(view.variables[other], seasons) for other, seasons in table.groupby("other")]
    found.sort(key=lambda one: (-one.seasons["has_arc"].sum(), -one.seasons["strength"].mean()))
    return found[:_HISTORIES]


def misfits(connection: DuckDBPyConnection, view: SeasonView) -> list[Any]:
    """The pairs that weigh most in the copula test."""
    pairs = model_table(connection, "copula_pairs", view.record)
    return list(pairs.sort_values("ordinal").head(_MISFITS).itertuples())
