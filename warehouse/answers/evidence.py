"""Evidence as people write it: a value (121), a change from the players' mean (+10%) or a quantile (q90)."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    import pandas as pd

Evidence = Mapping[str, float | str]

_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
# A plus sign without a percent sign, or the reverse, could be meant either way, so neither form takes it.
_FORMS: dict[Literal["value", "change", "quantile"], str] = {
    "value": rf"(-?{_DIGITS}(?:e[-+]?\d+)?)",
    "change": rf"([-+]{_DIGITS})%",
    "quantile": rf"q({_DIGITS})",
}


class Setting(NamedTuple):
    kind: Literal["value", "change", "quantile"]
    amount: float


def parse_setting(written: float | str) -> Setting:
    for kind, form in _FORMS.items():
        if match := re.fullmatch(form, str(written).strip().lower()):
            amount = float(match[1])
            if math.isfinite(amount) and (kind != "quantile" or amount <= 100):
                return Setting(kind, amount)
    raise WarehouseError(
        f"Cannot read {written!r}. Write a value (121), a change from the mean (+10%, -5%) or a quantile (q0 to q100)."
    )


def resolve_setting(written: float | str, column: pd.Series) -> float:
    """The number that a setting comes to among the players of ``column``."""
    kind, amount = parse_setting(written)
    if kind == "value":
        return amount
    if kind == "change":
        mean = column.mean()
        return readable(mean + abs(mean) * amount / 100, column)
    return readable(column.quantile(amount / 100), column)


def readable(number: float, column: pd.Series) -> float:
    """Four digits, which people can read and type again."""
    rounded = float(f"{number:.4g}")
    # Rounding alone must not turn the best player's value into an extrapolation.
    low, high = column.min(), column.max()
    return float(number) if low <= number <= high and not low <= rounded <= high else rounded


def resolve_evidence(evidence: Evidence, players: pd.DataFrame) -> dict[str, float]:
    return {variable: resolve_setting(written, players[variable]) for variable, written in evidence.items()}


def describe_evidence(evidence: Evidence) -> str:
    return ", ".join(f"{name} {value if isinstance(value, str) else f'{value:g}'}" for name, value in evidence.items())
