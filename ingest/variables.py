"""Every statistic that the warehouse knows by name: what it means, where it comes from, and what is believable.

To store another of NBA.com's Advanced columns as a variable, add it to `VARIABLES`, and a column of the same name to
the warehouse's tables in a migration. Fetching, importing, the checks and the pages all read it from here.
"""

from dataclasses import KW_ONLY, dataclass, replace
from math import inf
from typing import Literal

MIN_GAMES = 10
MIN_MINUTES = 6
MIN_PLAYOFF_GAMES = 4

Limits = tuple[float, float]


@dataclass(frozen=True)
class Statistic:
    """What a reader has to be told about a column."""

    label: str
    """Its name in a coach's words."""
    unit: str
    bounds: Limits = (0, inf)
    """The values that its definition allows."""
    _: KW_ONLY
    better: Literal["higher", "lower"] | None = None
    """None where neither is better, as for a style or a role."""
    of_team: bool = False
    """Whether it measures the whole team, in the player's games or minutes, and not the player himself."""


@dataclass(frozen=True, kw_only=True)
class ServedStatistic(Statistic):
    """A statistic that is read from NBA.com's tables. Its limits are far wider than anything seen since 2000."""

    column: str | None
    """NBA.com's name for it, unless it is derived from several columns."""
    scale: int = 1
    """What the served value is multiplied by: most percentages come as fractions."""
    possible: Limits
    """For anyone. After a few seconds on court, NBA.com's estimates can even pass the bounds."""
    plausible: Limits
    """For a qualified player, or a team that has played as many games."""
    typical: Limits
    """For their median. A column in the wrong unit, or a look-alike, falls outside."""


PERCENT = "percent"
_SHARE: Limits = (0, 100)
_ANY: Limits = (-inf, inf)
_RATING = "points per 100 possessions"
_PER_100_PLAYS = "per 100 plays"
_PER_SHOT = "free throws per shot"

# fmt: off
VARIABLES = {
    "AGE": ServedStatistic(
        "Age", "years", (15, 60),
        column="AGE", possible=(15, 60), plausible=(15, 60), typical=(20, 36)),
    "MIN": ServedStatistic(
        "Minutes", "per game", (0, 53),
        column="MIN", possible=(0, 70), plausible=(0, 53), typical=(6, 44)),
    "WIN": ServedStatistic(
        "Games won", PERCENT, _SHARE, better="higher", of_team=True,
        column="W_PCT", scale=100, possible=_SHARE, plausible=_SHARE, typical=(10, 95)),
    "OFFRTG": ServedStatistic(
        "Offensive rating", _RATING, better="higher", of_team=True,
        column="OFF_RATING", possible=(0, 800), plausible=(40, 180), typical=(80, 145)),
    "DEFRTG": ServedStatistic(
        "Defensive rating", _RATING, better="lower", of_team=True,
        column="DEF_RATING", possible=(0, 800), plausible=(40, 180), typical=(80, 145)),
    "AST": ServedStatistic(
        "Assist percentage", PERCENT, _SHARE, better="higher",
        column="AST_PCT", scale=100, possible=(0, 200), plausible=_SHARE, typical=(4, 40)),
    "AST_RATIO": ServedStatistic(
        "Assist ratio", _PER_100_PLAYS, _SHARE, better="higher",
        column="AST_RATIO", possible=(0, 200), plausible=_SHARE, typical=(5, 40)),
    "OREB": ServedStatistic(
        "Offensive rebounding", PERCENT, _SHARE, better="higher",
        column="OREB_PCT", scale=100, possible=(0, 200), plausible=(0, 60), typical=(1, 15)),
    "DREB": ServedStatistic(
        "Defensive rebounding", PERCENT, _SHARE, better="higher",
        column="DREB_PCT", scale=100, possible=(0, 200), plausible=(0, 70), typical=(6, 30)),
    "TO_RATIO": ServedStatistic(
        "Turnover rate", _PER_100_PLAYS, _SHARE, better="lower",
        column="TM_TOV_PCT", possible=(0, 200), plausible=_SHARE, typical=(4, 25)),
    "EFG": ServedStatistic(
        "Effective field goal percentage", PERCENT, (0, 150), better="higher",
        column="EFG_PCT", scale=100, possible=(0, 150), plausible=(0, 150), typical=(35, 75)),
    "USG": ServedStatistic(
        "Usage", PERCENT, _SHARE,
        column="USG_PCT", scale=100, possible=(0, 200), plausible=(0, 70), typical=(10, 35)),
    "PACE": ServedStatistic(
        "Pace", "possessions per 48 minutes", of_team=True,
        column="PACE", possible=(0, inf), plausible=(60, 150), typical=(80, 125)),
    "FTA_RATE": ServedStatistic(
        "Free throw rate", _PER_SHOT, better="higher",
        column=None, possible=(0, inf), plausible=(0, 20), typical=(0.08, 0.7)),
}
"""The variables of a player's season or playoffs."""

_FOUR_FACTORS = {
    "EFG": VARIABLES["EFG"],
    "FTA_RATE": replace(VARIABLES["FTA_RATE"], column="FTA_RATE"),
    "TO_RATIO": replace(VARIABLES["TO_RATIO"], scale=100),  # For teams alone, it is served as a fraction.
    "OREB": replace(VARIABLES["OREB"], typical=(15, 45)),
}

TEAM_VARIABLES = {
    **{name: VARIABLES[name] for name in ("WIN", "OFFRTG", "DEFRTG", "PACE")},
    **_FOUR_FACTORS,
    "OPP_EFG": replace(
        _FOUR_FACTORS["EFG"], label="Opponents' shooting", better="lower", of_team=True, column="OPP_EFG_PCT"),
    "OPP_FTA_RATE": replace(
        _FOUR_FACTORS["FTA_RATE"], label="Opponents' free throw rate", better="lower", of_team=True,
        column="OPP_FTA_RATE"),
    "OPP_TO_RATIO": replace(
        _FOUR_FACTORS["TO_RATIO"], label="Turnovers forced", better="higher", of_team=True, column="OPP_TOV_PCT"),
    "OPP_OREB": replace(
        _FOUR_FACTORS["OREB"], label="Offensive rebounds allowed", better="lower", of_team=True,
        column="OPP_OREB_PCT"),
}
"""The variables of a team's season."""
# fmt: on

COUNTS = {
    "PTS": Statistic("Points", "in the season", better="higher"),
    "FGM": Statistic("Shots made", "in the season", better="higher"),
    "FGA": Statistic("Shots taken", "in the season"),
    "FG3M": Statistic("Threes made", "in the season", better="higher"),
    "FG3A": Statistic("Threes taken", "in the season"),
    "FTM": Statistic("Free throws made", "in the season", better="higher"),
    "FTA": Statistic("Free throws taken", "in the season", better="higher"),
    "OREB": Statistic("Offensive rebounds", "in the season", better="higher"),
    "DREB": Statistic("Defensive rebounds", "in the season", better="higher"),
    "REB": Statistic("Rebounds", "in the season", better="higher"),
    "AST": Statistic("Assists", "in the season", better="higher"),
    "TOV": Statistic("Turnovers", "in the season", better="lower"),
    "STL": Statistic("Steals", "in the season", better="higher"),
    "BLK": Statistic("Blocks", "in the season", better="higher"),
    "BLKA": Statistic("Own shots blocked", "in the season", better="lower"),
    "PF": Statistic("Fouls", "in the season", better="lower"),
    "PFD": Statistic("Fouls drawn", "in the season", better="higher"),
}

# Where two tables use one name, the player's variable wins: AST is the percentage, not the count.
STATISTICS: dict[str, Statistic] = {
    **COUNTS,
    **{f"{name}_36": replace(count, label=f"{count.label} per 36 minutes", unit="") for name, count in COUNTS.items()},
    **TEAM_VARIABLES,
    **VARIABLES,
    "GP": Statistic("Games played", "games"),
    "MINUTES": Statistic("Total minutes", "in the season"),
    "TS": Statistic("True shooting", PERCENT, (0, 150), better="higher"),
    "THREE_RATE": Statistic("Three-point rate", "threes per shot", (0, 1)),
    "NET_RATING": Statistic("Net rating", _RATING, _ANY, better="higher", of_team=True),
    "REL_NET": Statistic("Net rating above the team's", _RATING, _ANY, better="higher"),
    "IMPACT": Statistic("Impact", _RATING, _ANY, better="higher"),
    "POSITION": Statistic("Position", "", _ANY),
    "HEIGHT": Statistic("Height", "inches", (55, 100)),
    "WEIGHT": Statistic("Weight", "pounds", (100, 450)),
    "DRAFT_NUMBER": Statistic("Draft pick", "overall", (1, inf)),
}
"""Every statistic with a name, by its column in upper case."""
