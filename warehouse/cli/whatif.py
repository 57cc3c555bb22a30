"""`npbn whatif`: every variable before and after some evidence."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warehouse.cli.options import DbOption, DemoOption, FormatOption, SeasonOption, StudyOption, settings_for
from warehouse.cli.output import Format, print_rows, printable
from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ["variable", "baseline", "mean", "change", "change_low", "change_high", "extrapolated"]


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
    """Compare the players who match some evidence with all players."""
    from warehouse.evidence import describe_evidence, resolve_evidence
    from warehouse.models import read_model, read_players, read_source, read_study, resolve_season
    from warehouse.storage.reading import open_database

    with open_database(settings_for(db, demo).db) as connection:
        season = resolve_season(connection, season, study)
        settings, players = read_study(connection, season, study), read_players(connection, season, study)
        before = resolve_evidence(_read_pairs(baseline or [], settings.variables), players)
        after = before | resolve_evidence(_read_pairs(evidence, settings.variables), players)
        model, source = read_model(connection, season, study), read_source(connection, season, study)

    from warehouse.studies.estimator import compare_scenarios

    answer = compare_scenarios(settings, model, players, {"whatif": after}, {"whatif": before})
    if format is Format.table:
        print(printable(f"{season}, study {study}") + (" (simulated data)" if source == "simulated" else ""))
        print("Before:", f"players with {describe_evidence(before)}" if before else "all players")
        print(f"After:  players with {describe_evidence(after)}\n")
        _print_table(answer, players, after)
        print("\nThese are associations among players, not effects of changing one. Intervals resample whole teams.")
    else:
        print_rows(COLUMNS, answer[COLUMNS].itertuples(index=False), format)
    for name, value in [*before.items(), *(after.items() - before.items())]:
        low, high = players[name].min(), players[name].max()
        if not low <= value <= high:
            print(
                f"Extrapolated: no player has {name} {value:g}. They range from {low:g} to {high:g}.", file=sys.stderr
            )


def _read_pairs(pairs: list[str], variables: list[str]) -> dict[str, str]:
    from pgmpy_npbn.data import require_known

    evidence: dict[str, str] = {}
    for pair in pairs:
        name, equals, setting = pair.partition("=")
        name = name.strip().upper()
        if not equals:
            raise WarehouseError(f"Cannot read {pair!r}. Write NAME=VALUE without spaces, as in OFFRTG=121.")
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
        note = "given" if row.variable in evidence else interval + " (extrapolated)" * row.extrapolated
        rows.append([row.variable, *(figure.rjust(8) for figure in figures), note])
    print_rows(["variable", "  before", "   after", "  change", "90% interval"], rows)
