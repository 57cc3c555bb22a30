"""What each section of the report says, read from the warehouse's tables."""

from typing import Any, NamedTuple

import pandas as pd
from duckdb import DuckDBPyConnection

from warehouse.pages.subject import Subject, Variable, read_rows

_DRIVERS = 8
_STANDOUTS = 6
_MISFITS = 5
_HISTORIES = 9
_ROUNDING_ERROR = 1e-9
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
    def fixes_target(self) -> bool:
        return self.target.variable in self.baseline | self.evidence

    @property
    def compares_target(self) -> bool:
        return bool(self.evidence) and not self.fixes_target

    @property
    def is_clear(self) -> bool:
        """Whether the target changes, and its interval lies on the same side of zero."""
        changes = [self.target.change_low, self.target.change, self.target.change_high]
        return bool(min(changes) > _ROUNDING_ERROR or max(changes) < -_ROUNDING_ERROR)

    @property
    def size(self) -> float:
        return float(abs(self.target.change))


class Standouts(NamedTuple):
    above: list[Any]
    below: list[Any]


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
    for name, curve in _rows(connection, "response_curves", subject).groupby("driver"):
        # Of percentiles that tie, only the first is stored.
        ends = curve.set_index("percentile").sort_index().reindex([10, 90], method="ffill")
        found.append(Driver(subject.variables[name], *ends["value"], *ends["mean"]))
    moving = [driver for driver in found if round(driver.size, subject.target.decimals)]
    return sorted(moving, key=lambda driver: -driver.size)[:_DRIVERS]


def scenarios(connection: DuckDBPyConnection, subject: Subject) -> list[Scenario]:
    answers = _rows(connection, "scenarios", subject)
    found = []
    for setting in _rows(connection, "scenario_settings", subject).sort_values("ordinal").itertuples():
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


def standouts(connection: DuckDBPyConnection, subject: Subject) -> Standouts:
    """The players whose target is least usual among players like them."""
    players = _rows(connection, "player_expectations", subject).dropna(subset="percentile")
    players = players.sort_values(["percentile", "player_id"])
    surplus = players["actual"] - players["expected"]
    above, below = players[surplus > 0][::-1], players[surplus < 0]
    return Standouts(list(above.head(_STANDOUTS).itertuples()), list(below.head(_STANDOUTS).itertuples()))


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
    pairs = _rows(connection, "copula_pairs", subject)
    return list(pairs.sort_values("ordinal").head(_MISFITS).itertuples())


def _rows(connection: DuckDBPyConnection, table: str, subject: Subject) -> pd.DataFrame:
    return read_rows(connection, table, subject.model.season, subject.model.study)
