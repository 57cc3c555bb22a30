"""What each section of the report says, read from the warehouse's tables."""

import math
from typing import Any, NamedTuple

import pandas as pd
from duckdb import DuckDBPyConnection

from warehouse.answers.pages.subject import Subject, Variable, read_rows

_DRIVERS = 8
_STANDOUTS = 6
_MISFITS = 5
_HISTORIES = 9
_NEAR_MISS = 0.5  # the strength from which an arc outside the network is still worth following


class Driver(NamedTuple):
    """A variable's 10th and 90th percentiles, and the target's mean at each."""

    variable: Variable
    low: float
    high: float
    target_at_low: float
    target_at_high: float

    @property
    def size(self) -> float:
        return abs(self.target_at_high - self.target_at_low)


class Scenario(NamedTuple):
    description: str
    evidence: dict[str, float]
    """Only what differs from the baseline."""
    baseline: dict[str, float]
    target: Any
    """The target's row of the `scenarios` table."""
    movers: list[Any]
    """The rows of the variables that are left free, those that move most first."""

    @property
    def held(self) -> dict[str, float]:
        """The part of the baseline that the scenario leaves alone."""
        return {name: value for name, value in self.baseline.items() if name not in self.evidence}

    @property
    def fixes_target(self) -> bool:
        return self.target.variable in self.baseline | self.evidence

    @property
    def compares_target(self) -> bool:
        return bool(self.evidence) and not self.fixes_target

    @property
    def is_clear(self) -> bool:
        """Whether the target changes, and its interval lies on the same side of zero."""
        changes = [self.target.change_low, self.target.change, self.target.change_high]
        return bool(min(changes) > 0 or max(changes) < 0)

    @property
    def size(self) -> float:
        return float(abs(self.target.change))


class Standouts(NamedTuple):
    above: list[Any]
    below: list[Any]
    min_games: int


class History(NamedTuple):
    parent: Variable
    seasons: pd.DataFrame
    """A row per season: `season, threshold, strength`, and `rank_correlation` where the arc is in the network."""

    @property
    def is_steady(self) -> bool:
        return len(self.seasons) > 1 and bool(self.seasons["rank_correlation"].notna().all())


def drivers(connection: DuckDBPyConnection, subject: Subject) -> list[Driver]:
    """The variables along which the target moves most."""
    found = []
    for name, curve in read_rows(connection, "response_curves", subject.model).groupby("driver"):
        # Of percentiles that tie, only the first is stored.
        ends = curve.set_index("percentile").sort_index().reindex([10, 90], method="ffill")
        found.append(Driver(subject.variables[name], *ends["value"], *ends["mean"]))
    moving = [driver for driver in found if round(driver.size, subject.target.decimals)]
    return sorted(moving, key=lambda driver: -driver.size)[:_DRIVERS]


def scenarios(connection: DuckDBPyConnection, subject: Subject) -> list[Scenario]:
    answers = read_rows(connection, "scenarios", subject.model)
    found = []
    for setting in read_rows(connection, "scenario_settings", subject.model).sort_values("ordinal").itertuples():
        rows = {row.variable: row for row in answers[answers["scenario"] == setting.scenario].itertuples()}
        free = [row for name, row in rows.items() if name not in setting.evidence]
        found.append(
            Scenario(
                description=setting.description or setting.scenario,
                evidence=dict(setting.evidence.items() - setting.baseline_evidence.items()),
                baseline=setting.baseline_evidence,
                target=rows[subject.target.name],
                movers=sorted(free, key=lambda row: -abs(row.change) / subject.variables[row.variable].spread),
            )
        )
    return found


def near_misses(connection: DuckDBPyConnection, subject: Subject) -> list[Variable]:
    """The variables outside the target's Markov blanket that most resampled networks join to it, strongest first."""
    arcs = read_rows(connection, "arc_strengths", subject.model).sort_values("strength", ascending=False)
    parents = arcs["parent"][(arcs["child"] == subject.target.name) & (arcs["strength"] > _NEAR_MISS)]
    return [subject.variables[name] for name in parents if name not in subject.blanket]


def standouts(connection: DuckDBPyConnection, subject: Subject) -> Standouts:
    """The regulars furthest from players like them. Among all players, the lists would hold luck over a few games."""
    players = connection.execute(
        """
        SELECT player_expectations.*, gp, actual - expected AS surplus
        FROM player_expectations JOIN player_seasons USING (season, player_id)
        WHERE study = ? AND season = ?
        ORDER BY abs(surplus) DESC, player_id
        """,
        [subject.model.study, subject.model.season],
    ).df()
    min_games = math.ceil(players["gp"].max() / 2)
    regulars = list(players[players["gp"] >= min_games].itertuples())
    above = [player for player in regulars if player.surplus > 0]
    below = [player for player in regulars if player.surplus < 0]
    return Standouts(above[:_STANDOUTS], below[:_STANDOUTS], min_games)


def histories(connection: DuckDBPyConnection, subject: Subject) -> list[History]:
    """The likeliest arcs into the target, in every season of the study, the steadiest first."""
    table = connection.execute(
        """
        SELECT season, parent, threshold, coalesce(candidate.strength, 0) AS strength, rank_correlation
        FROM (SELECT study, season, threshold, unnest(variables) AS parent, $target AS child FROM models)
        LEFT JOIN arc_strengths AS candidate USING (study, season, parent, child)
        LEFT JOIN arcs USING (study, season, parent, child)
        WHERE study = $study AND list_contains($variables, parent)
        QUALIFY bool_or(rank_correlation NOT NULL OR candidate.strength >= $near_miss AND candidate.direction >= 0.5)
            OVER (PARTITION BY parent)
        ORDER BY season
        """,
        {
            "study": subject.model.study,
            "target": subject.target.name,
            "variables": list(subject.variables),
            "near_miss": _NEAR_MISS,
        },
    ).df()
    found = [History(subject.variables[parent], seasons) for parent, seasons in table.groupby("parent")]
    found.sort(key=lambda one: (-one.seasons["rank_correlation"].count(), -one.seasons["strength"].mean()))
    return found[:_HISTORIES]


def misfits(connection: DuckDBPyConnection, subject: Subject) -> list[Any]:
    """The pairs that weigh most in the copula test."""
    pairs = read_rows(connection, "copula_pairs", subject.model)
    return list(pairs.sort_values("ordinal").head(_MISFITS).itertuples())
