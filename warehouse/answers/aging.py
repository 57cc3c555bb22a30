"""What the same players gain or lose with age, to set beside a what-if that compares players of two ages."""

from collections.abc import Iterable
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from ingest.variables import STATISTICS


class Aging(NamedTuple):
    curves: dict[str, dict[int, float]]
    """By variable and age, the change from that age to the next."""

    def change(self, from_age: float, to_age: float) -> dict[str, float]:
        """By variable, where the curves reach both ages."""

        def since_youngest(curve: dict[int, float], until: float) -> float:
            return sum(change * min(max(until - age, 0), 1) for age, change in curve.items())

        return {
            name: since_youngest(curve, to_age) - since_youngest(curve, from_age)
            for name, curve in self.curves.items()
            if min(curve) <= min(from_age, to_age) and max(from_age, to_age) <= max(curve) + 1
        }

    def note(self, from_age: float, to_age: float, variables: Iterable[str] = ("MIN", "USG", "IMPACT")) -> str:
        """What to say beside a what-if on age, with the same players' change in those variables that have one."""
        changes = self.change(from_age, to_age)
        figures = ", ".join(
            f"{STATISTICS[name].label.lower()} {changes[name]:+z.{2 if name.endswith('_RATE') else 1}f}"
            for name in variables
            if name in changes
        )
        same = f" The same players, from age {from_age:.3g} to {to_age:.3g}: {figures}." if figures else ""
        return f"This compares different players, and only the good ones last. It is not what age does.{same}"


def read_aging(connection: DuckDBPyConnection) -> Aging:
    """It has no curves until the warehouse has projections."""
    curves = connection.execute("SELECT variable, map(list(age), list(change)) FROM aging_curves GROUP BY variable")
    return Aging(dict(curves.fetchall()))
