"""The paper's 14 variables: where each comes from, what it means, and which values are believable."""

from dataclasses import dataclass
from math import inf

MIN_GAMES = 10
MIN_MINUTES = 6

Range = tuple[float, float]


@dataclass(frozen=True)
class Variable:
    """One variable. The ranges are in its own unit, and far wider than anything seen since 2000."""

    label: str
    unit: str
    column: str | None
    """Its column in NBA.com's Advanced table, if it is not derived."""
    possible: Range
    """For anyone, even after a few seconds on court."""
    plausible: Range
    """For a qualified player."""
    typical: Range
    """For the median qualified player. A column in the wrong unit, or a look-alike, falls outside."""

    @property
    def scale(self) -> int:
        """What NBA.com's value is multiplied by: it serves percentages as fractions."""
        return 100 if self.unit == _PERCENT else 1


_PERCENT = "percent"
_PER_100 = "per 100 possessions"

VARIABLES = {
    "AGE": Variable("Age", "years", "AGE", (15, 60), (15, 60), (20, 36)),
    "MIN": Variable("Minutes", "per game", "MIN", (0, 70), (0, 53), (6, 44)),
    "WIN": Variable("Games won", _PERCENT, "W_PCT", (0, 100), (0, 100), (10, 95)),
    "OFFRTG": Variable("Offensive rating", f"points {_PER_100}", "OFF_RATING", (0, 800), (40, 180), (80, 145)),
    "DEFRTG": Variable("Defensive rating", f"points {_PER_100}", "DEF_RATING", (0, 800), (40, 180), (80, 145)),
    "AST": Variable("Assist percentage", _PERCENT, "AST_PCT", (0, 200), (0, 100), (4, 40)),
    "AST_RATIO": Variable("Assist ratio", _PER_100, "AST_RATIO", (0, 200), (0, 100), (5, 40)),
    "OREB": Variable("Offensive rebound percentage", _PERCENT, "OREB_PCT", (0, 200), (0, 60), (1, 15)),
    "DREB": Variable("Defensive rebound percentage", _PERCENT, "DREB_PCT", (0, 200), (0, 70), (6, 30)),
    "TO_RATIO": Variable("Turnover ratio", _PER_100, "TM_TOV_PCT", (0, 200), (0, 100), (4, 25)),
    "EFG": Variable("Effective field goal percentage", _PERCENT, "EFG_PCT", (0, 150), (0, 150), (35, 75)),
    "USG": Variable("Usage percentage", _PERCENT, "USG_PCT", (0, 200), (0, 70), (10, 35)),
    "PACE": Variable("Pace", "possessions per 48 minutes", "PACE", (0, inf), (60, 150), (80, 125)),
    "FTA_RATE": Variable("Free throw rate", "attempts per field goal attempt", None, (0, inf), (0, 20), (0.08, 0.7)),
}
