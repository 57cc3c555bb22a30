"""`npbn whatif`: every variable before and after some evidence."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warehouse.cli.options import DbOption, DemoOption, FormatOption, SeasonOption, StudyOption, settings_for
from warehouse.cli.output import Format, print_rows, printable
from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["variable", "baseline", "mean", "change", "change_low", "change_high", "extrapolated"]
CAVEAT = """
These are the network's means: associations among players, not effects of changing one.
Intervals resample whole teams and learn the graph anew, so an estimate can lie near or past an end of its interval."""


def whatif(
    evidence: Annotated[
        list[str],
        Argument(metavar="NAME=VALUE...", help="A value (OFFRTG=121), a change (EFG=+10%) or a quantile (USG=q90)."),
    ],
    baseline: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Evidence that holds before and after. Repeat for more.")
    ] = None,
    season: SeasonOption = None,
    study: StudyOption = "paper",
    format: FormatOption = Format.table,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Compare the players who match some evidence with all players, or with a baseline."""
    from warehouse.answers.evidence import describe_evidence, resolve_evidence
    from warehouse.answers.models import read_record
    from warehouse.storage.reading import open_database

    with open_database(settings_for(db, demo).db) as connection:
        record = read_record(connection, season, study)
        players = record.players(connection)
    before = resolve_evidence(_read_pairs(baseline or [], record.variables), players)
    after = before | resolve_evidence(_read_pairs(evidence, record.variables), players)

    from warehouse.studies.estimator import compare_scenarios

    answer = compare_scenarios(record.as_study(), record.as_network(), players, {"whatif": after}, {"whatif": before})
    warnings = list(_extrapolations(players, before, after))
    if format is not Format.table:
        print_rows(COLUMNS, answer[COLUMNS].itertuples(index=False), format)
        sys.stderr.writelines(f"{warning}\n" for warning in warnings)
        return
    print(printable(f"{record.period}, study {study}") + (" (simulated data)" if record.source == "simulated" else ""))
    print("Before:", f"players with {describe_evidence(before)}" if before else "all players")
    print(f"After:  players with {describe_evidence(after)}", *warnings, "", sep="\n")
    _print_table(answer, players, after)
    print(CAVEAT)


def _extrapolations(players: pd.DataFrame, before: dict[str, float], after: dict[str, float]) -> Iterator[str]:
    for name, value in dict.fromkeys([*before.items(), *after.items()]):
        low, high = players[name].min(), players[name].max()
        if not low <= value <= high:
            yield f"Extrapolated: no player has {name} {value:g}. They range from {low:g} to {high:g}."


def _read_pairs(pairs: list[str], variables: list[str]) -> dict[str, str]:
    from pgmpy_npbn.data import require_known

    evidence: dict[str, str] = {}
    for pair in pairs:
        name, equals, setting = pair.partition("=")
        name = name.strip().upper()
        if not equals:
            raise WarehouseError(f"Cannot read {pair!r}. Write NAME=VALUE without spaces, as in OFFRTG=121.")
        if ".." in setting:
            raise WarehouseError(f"{pair} is a range, and intervals need one value. `npbn explore` takes ranges.")
        if name in evidence:
            raise WarehouseError(f"{name} is given twice.")
        try:
            require_known([name], variables)
        except ValueError as error:
            raise WarehouseError(str(error)) from None
        evidence[name] = setting
    return evidence


def _print_table(answer: pd.DataFrame, players: pd.DataFrame, evidence: dict[str, float]) -> None:
    rows = []
    for row in answer.itertuples():
        digits = 3 if players[row.variable].std() < 1 else 1
        interval = f"{row.change_low:+z.{digits}f} to {row.change_high:+z.{digits}f}"
        figures = [f"{row.baseline:.{digits}f}", f"{row.mean:.{digits}f}", f"{row.change:+z.{digits}f}"]
        note = "given" if row.variable in evidence else interval
        rows.append([row.variable, *(figure.rjust(8) for figure in figures), note])
    print_rows(["variable", "  before", "   after", "  change", "90% interval"], rows)
