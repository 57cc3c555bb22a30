"""What the columns of any real season have to do with one another.

A column that is swapped with another, sorted on its own, or in another unit for some rows can hold believable values,
but it no longer fits the rest. Each rule is skipped where the table lacks one of its columns.
"""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import numpy as np
import pandas as pd

from ingest.checks.columns import who
from ingest.errors import IngestError
from ingest.variables import MIN_GAMES, MIN_MINUTES, Limits

Formula = Callable[[pd.DataFrame], pd.Series]

_ADVANCED = [
    "age", "gp", "w", "l", "w_pct", "min", "off_rating", "def_rating", "net_rating", "ast_pct", "ast_to", "ast_ratio",
    "oreb_pct", "dreb_pct", "tm_tov_pct", "efg_pct", "ts_pct", "usg_pct", "pace", "poss",
]  # fmt: skip
_COUNTS = ["min", "fgm", "fga", "fg3m", "ftm", "fta", "oreb", "dreb", "ast", "tov", "pts"]

# A few odd rows at NBA.com must not hold back a season.
_ODD_ROWS, _ODD_SHARE = 3, 0.01
# A night can pass between two requests, and a few days between saving two files.
_GAMES_APART = 3
_ENOUGH_FOR_A_CORRELATION = 100
_UNRELATED: Limits = (-0.7, 0.7)
_ADVICE = "One of these columns is under the wrong heading, in another unit, or sorted in another order than the rest."


class _Identity(NamedTuple):
    """A formula that must hold in each row, within a tolerance."""

    claim: str
    error: Formula
    tolerance: Formula | float


class _Relation(NamedTuple):
    """Holds over the league: the rank correlation of two quantities lies within limits."""

    claim: str
    first: Formula
    second: Formula
    limits: Limits


def _shots(t: pd.DataFrame) -> pd.Series:
    """Field goal attempts plus trips to the line, at the usual 0.44 per free throw."""
    return t["fga"] + 0.44 * t["fta"]


def _plays(t: pd.DataFrame) -> pd.Series:
    return _shots(t) + t["ast"] + t["tov"]


def _team_mates(t: pd.DataFrame, column: str) -> pd.Series:
    team = t.groupby("team")[column]
    return (team.transform("sum") - t[column]) / (team.transform("count") - 1)


# The tolerances allow for a spreadsheet that dropped the last decimal, and `rounding` for counts that were averages.
# fmt: off
_IDENTITIES = [
    _Identity("W + L must equal GP", lambda t: t["w"] + t["l"] - t["gp"], 0.5),
    _Identity("WIN (W_PCT) must equal W / GP", lambda t: t["w_pct"] - t["w"] / t["gp"], 0.006),
    _Identity("OFFRTG − DEFRTG must equal the net rating",
              lambda t: t["off_rating"] - t["def_rating"] - t["net_rating"], 1.5),
    _Identity("MIN must be the same in both tables", lambda t: t["min"] - t["base_min"] / t["gp"], 1.1),
    _Identity("TS must equal PTS / 2 (FGA + 0.44 FTA)",
              lambda t: t["ts_pct"] * _shots(t) - t["pts"] / 2, lambda t: 0.006 * _shots(t) + 2 * t["rounding"]),
    _Identity("EFG must equal (FGM + FG3M / 2) / FGA",
              lambda t: t["efg_pct"] * t["fga"] - t["fgm"] - t["fg3m"] / 2,
              lambda t: 0.006 * t["fga"] + 2.5 * t["rounding"]),
    _Identity("EFG must equal (PTS − FTM) / 2 FGA",
              lambda t: t["efg_pct"] * t["fga"] - (t["pts"] - t["ftm"]) / 2,
              lambda t: 0.006 * t["fga"] + 2 * t["rounding"]),
    _Identity("AST_RATIO must equal AST per 100 plays (FGA + 0.44 FTA + AST + TOV)",
              lambda t: t["ast_ratio"] / 100 * _plays(t) - t["ast"], lambda t: 0.03 * _plays(t) + 2 * t["rounding"]),
    _Identity("TO_RATIO must equal TOV per 100 plays (FGA + 0.44 FTA + AST + TOV)",
              lambda t: t["tm_tov_pct"] / 100 * _plays(t) - t["tov"], lambda t: 0.03 * _plays(t) + 2 * t["rounding"]),
    _Identity("AST_RATIO / TO_RATIO must equal AST/TO",
              lambda t: (t["ast_ratio"] - t["ast_to"] * t["tm_tov_pct"]).where(t["tm_tov_pct"] > 0),
              lambda t: 0.15 * t["ast_ratio"] + 1 + t["ast_to"] / 2),
]

# In the comments is the closest that any season since 2000-01 came to the limit.
_RELATIONS = [
    _Relation("WIN (W, not L) must rise with OFFRTG − DEFRTG",  # 0.52
              lambda t: t["w_pct"], lambda t: t["off_rating"] - t["def_rating"], (0.15, inf)),
    _Relation("USG must rise with FGA per minute (MIN)",  # 0.94
              lambda t: t["usg_pct"], lambda t: t["fga"] / t["minutes"], (0.7, inf)),
    _Relation("FTA must rise with MIN and USG",  # 0.89
              lambda t: t["fta"], lambda t: t["minutes"] * t["usg_pct"], (0.6, inf)),
    _Relation("FTA / FGA must not fall as MIN rises, as it does when FTA alone is per 36 minutes",  # 0.01
              lambda t: t["fta"] / t["fga"], lambda t: t["min"], (-0.3, inf)),
    _Relation("AST (the percentage) must rise with AST_RATIO and USG",  # 0.99
              lambda t: t["ast_pct"], lambda t: t["usg_pct"] * t["ast_ratio"] / (100 - t["ast_ratio"]), (0.85, inf)),
    _Relation("OREB (the percentage) must rise with offensive rebounds per minute",  # 0.99
              lambda t: t["oreb_pct"], lambda t: t["oreb"] / t["minutes"], (0.8, inf)),
    _Relation("DREB (the percentage) must rise with defensive rebounds per minute",  # 0.98
              lambda t: t["dreb_pct"], lambda t: t["dreb"] / t["minutes"], (0.8, inf)),
    _Relation("OREB must rise with DREB",  # 0.67
              lambda t: t["oreb_pct"], lambda t: t["dreb_pct"], (0.2, inf)),
    _Relation("EFG must rise with TS",  # 0.90
              lambda t: t["efg_pct"], lambda t: t["ts_pct"], (0.5, inf)),
    _Relation("PACE must rise with POSS per minute",  # 0.98
              lambda t: t["pace"], lambda t: t["poss"] / t["minutes"], (0.4, inf)),
    _Relation("WIN must be alike for the players of one TEAM",  # 0.80
              lambda t: t["w_pct"], lambda t: _team_mates(t, "w_pct"), (0.2, inf)),
    _Relation("OFFRTG must rise with EFG",  # 0.35
              lambda t: t["off_rating"], lambda t: t["efg_pct"], (0.1, inf)),
    _Relation("DEFRTG must be alike for the players of one TEAM",  # 0.39
              lambda t: t["def_rating"], lambda t: _team_mates(t, "def_rating"), (0.1, inf)),
    _Relation("PACE must be alike for the players of one TEAM",  # 0.58
              lambda t: t["pace"], lambda t: _team_mates(t, "pace"), (0.1, inf)),
    # These two may have no column to go by. Sorted alone, they follow what the table was sorted by: names or scoring.
    _Relation("AGE must not follow the alphabet", lambda t: t["age"], lambda t: t["player_name"], _UNRELATED),
    _Relation("AGE must not follow FGA", lambda t: t["age"], lambda t: t["fga"] / t["gp"], _UNRELATED),
    _Relation("TO_RATIO must not follow the alphabet",
              lambda t: t["tm_tov_pct"], lambda t: t["player_name"], _UNRELATED),
    _Relation("TO_RATIO must not follow FGA", lambda t: t["tm_tov_pct"], lambda t: t["fga"] / t["gp"], _UNRELATED),
]
# fmt: on


def require_same_day(advanced: pd.DataFrame, base: pd.DataFrame) -> None:
    """Refuse two tables of different seasons, or of days that lie far apart."""
    first, second = (
        _numbers(table, ["player_id", "age", "gp"]).groupby("player_id").first() for table in (advanced, base)
    )
    gaps = (first - second).abs().median()
    for name, allowed in {"age": 0, "gp": _GAMES_APART}.items():
        if gaps.get(name, 0) > allowed:
            raise IngestError(
                f"the tables disagree on most players' {name.upper()}, so they are not of the same season and day."
            )


def side_by_side(advanced: pd.DataFrame, base: pd.DataFrame, are_totals: bool) -> pd.DataFrame:
    """Join the columns that the rules read, from both tables, with Base's counts as totals."""
    table = _numbers(advanced, _ADVANCED)
    counts = _numbers(base, ["gp", *_COUNTS]).set_axis(base["player_id"]).reindex(advanced["player_id"])
    counts = counts.set_axis(table.index)
    if "gp" in counts:  # Whoever played between the two requests has two different seasons.
        counts = counts.where(counts["gp"] == table["gp"]).drop(columns="gp")
    if not are_totals:
        counts = counts.mul(table["gp"], axis="index")
    return table.join(counts.rename(columns={"min": "base_min"})).assign(
        player_name=advanced["player_name"].astype(str),
        team=advanced["team_abbreviation"].astype(str),
        minutes=table["min"] * table["gp"],
        rounding=1 if are_totals else 1 + 0.05 * table["gp"],
    )


def require_identities(table: pd.DataFrame) -> None:
    _require_identities(table, "players", max(_ODD_ROWS, _ODD_SHARE * len(table)))
    _require_time_for_shots(table)


def require_team_identities(advanced: pd.DataFrame) -> None:
    record = _numbers(advanced, ["gp", "w", "l", "w_pct", "off_rating", "def_rating", "net_rating"])
    _require_identities(record.join(advanced["team_name"]), "teams", _ODD_ROWS)


def _require_identities(table: pd.DataFrame, rows: str, allowed: float) -> None:
    for claim, error, tolerance in _IDENTITIES:
        try:
            broken = error(table).abs() > (tolerance(table) if callable(tolerance) else tolerance)
        except KeyError:
            continue
        if broken.sum() > allowed:
            raise IngestError(
                f"{claim}, but that fails for {broken.sum()} of {len(table)} {rows}, such as "
                f"{who(table, broken.to_numpy())}. {_ADVICE}"
            )


def require_relations(table: pd.DataFrame) -> None:
    # Nobody is left out for his games: when the first players qualify, they come from a few teams only.
    table = table[(table["min"] >= MIN_MINUTES) & (table["gp"] >= min(MIN_GAMES, table["gp"].max() / 2))]
    if (table["gp"] >= MIN_GAMES).sum() < _ENOUGH_FOR_A_CORRELATION:
        return
    for claim, first, second, (low, high) in _RELATIONS:
        try:
            ranks = pd.DataFrame({"first": first(table), "second": second(table)}).dropna().rank()
        except KeyError:
            continue
        correlation = ranks.corr(min_periods=_ENOUGH_FOR_A_CORRELATION).iloc[0, 1]
        if correlation < low or correlation > high:
            raise IngestError(f"{claim}, but the rank correlation is {correlation:+.2f}. {_ADVICE}")


def _require_time_for_shots(table: pd.DataFrame) -> None:
    """Refuse a regular with over three shots a minute, as when MIN mixes totals with averages."""
    rushed = (table["gp"] >= MIN_GAMES) & (table["fga"] > 3 * table["minutes"])
    if rushed.any():
        raise IngestError(
            f"MIN is too small for the shots (FGA) of {rushed.sum()} of {len(table)} players, such as "
            f"{who(table, rushed.to_numpy())}. Does it mix totals with minutes per game?"
        )


def _numbers(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return those of the columns that the table has, as floats. What is no number becomes NaN."""
    numbers = {name: pd.to_numeric(table[name], errors="coerce") for name in names if name in table}
    return pd.DataFrame(numbers, dtype=np.float64)
