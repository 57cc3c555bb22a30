"""`npbn whatif`: every variable before and after some evidence."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from warehouse.cli.options import DbOption, DemoOption, FormatOption, SeasonOption, StudyOption, settings_for
from warehouse.cli.output import Format, print_rows, printable
from warehouse.errors import WarehouseError

if TYPE_CHECKING:
    import pandas as pd

    from warehouse.studies import Study
    from warehouse.studies.evidence import Evidence

COLUMNS = ["variable", "baseline", "mean", "change", "change_low", "change_high", "extrapolated", "implausible"]
CAVEAT = """
These are the network's estimates of means: associations, not the effects of changing something.
The interval shows how far the change could move with another sample of teams."""
_PAIR = re.compile(r"(?P<name>[^=<>]+)(?:=|(?=[<>]))(?P<text>.*)", re.DOTALL)


def whatif(
    evidence: Annotated[
        list[str],
        Argument(
            metavar="NAME=VALUE...",
            help="A value (OFFRTG=121), a range (USG=25..30, 'MIN>30'), a change (EFG=+10%), a quantile (USG=q90) "
            "or a label (POSITION=C).",
        ),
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
    from warehouse.answers.aging import read_aging
    from warehouse.answers.models import read_record
    from warehouse.storage.reading import open_database
    from warehouse.storage.statistics import unfinished_note
    from warehouse.studies.evidence import describe_evidence, resolve_evidence

    with open_database(settings_for(db, demo).db) as connection:
        record = read_record(connection, season, study)
        rows, unfinished = record.players(connection), unfinished_note(connection, record.season)
        aging = read_aging(connection)
    settings = record.as_study()
    try:
        before = resolve_evidence(settings, _read_pairs(baseline or [], record.variables), rows)
        after = before | resolve_evidence(settings, _read_pairs(evidence, record.variables), rows)

        from warehouse.studies.estimator import compare_scenarios

        answer = compare_scenarios(settings, record.as_network(), rows, {"whatif": after}, {"whatif": before})
    except ValueError as error:
        raise WarehouseError(str(error)) from None

    notes = [*filter(None, [unfinished]), *_extrapolations(settings, rows, before, after)]
    if answer["implausible"].any():
        notes.append(f"Implausible: none of the {settings.rows_are} is anything like this, so the figures are guesses.")
    same_players = {}
    if after.get("AGE") != before.get("AGE") and settings.query is None:
        [(from_age, to_age)] = answer.loc[answer["variable"] == "AGE", ["baseline", "mean"]].to_numpy()
        same_players = aging.change(from_age, to_age)
        notes.append(aging.note(from_age, to_age, [] if format is Format.table else record.variables))
    if format is not Format.table:
        print_rows(COLUMNS, answer[COLUMNS].itertuples(index=False), format)
        sys.stderr.writelines(f"{printable(note)}\n" for note in notes)
        return
    heading = [
        f"{record.period}, study {study}" + (" (simulated data)" if record.source == "simulated" else ""),
        f"Before: {settings.rows_are} with {describe_evidence(before)}"
        if before
        else f"Before: all {settings.rows_are}",
        f"After:  {settings.rows_are} with {describe_evidence(after)}",
        *_matching_rows(settings, rows, after),
    ]
    print(*map(printable, heading + notes), "", sep="\n")
    _print_table(answer, rows, after, same_players)
    print(CAVEAT)


def _read_pairs(pairs: list[str], variables: list[str]) -> dict[str, str]:
    from pgmpy_npbn import require_known

    evidence: dict[str, str] = {}
    for pair in pairs:
        if not (match := _PAIR.fullmatch(pair)):
            raise ValueError(f"Cannot read {pair!r}. Write NAME=VALUE without spaces, as in OFFRTG=121.")
        name = match["name"].strip().upper()
        if name in evidence:
            raise ValueError(f"{name} is given twice. A range with two ends is written {name}=20..30.")
        require_known([name], variables)
        evidence[name] = match["text"]
    return evidence


def _extrapolations(study: Study, rows: pd.DataFrame, before: Evidence, after: Evidence) -> Iterator[str]:
    from warehouse.studies.evidence import describe_evidence, ends_of

    numeric = [(name, given) for name, given in [*before.items(), *after.items()] if rows[name].dtype.kind == "f"]
    for name, given in dict.fromkeys(numeric):
        (low, high), least, greatest = ends_of(given), rows[name].min(), rows[name].max()
        if high < least or low > greatest:
            yield (
                f"Extrapolated: no {study.rows_are.removesuffix('s')} has {describe_evidence({name: given})}. "
                f"They range from {least:g} to {greatest:g}."
            )


def _matching_rows(study: Study, rows: pd.DataFrame, evidence: Evidence) -> Iterator[str]:
    """What the data itself says, where the evidence describes a group and not one point."""
    from warehouse.studies.evidence import ends_of

    if any(isinstance(given, float) for given in evidence.values()):
        return
    digits = _digits(rows[study.target])
    for name, given in evidence.items():
        if isinstance(given, tuple):
            rows = rows[rows[name].between(*ends_of(given))]
        else:
            rows = rows[rows[name].isin(given if isinstance(given, set) else [given])]
    target = rows[study.target]
    average = f", whose {study.target} averages {target.mean():z.{digits}f}" if target.count() else ""
    yield f"The data has {len(rows)} such {study.rows_are}{average}."


def _digits(column: pd.Series) -> int:
    spread = column.std()
    return 3 if spread < 1 else 1 if spread < 100 else 0


def _print_table(answer: pd.DataFrame, rows: pd.DataFrame, evidence: Evidence, same_players: dict[str, float]) -> None:
    lines = []
    for row in answer.itertuples():
        digits = _digits(rows[row.variable])
        interval = f"{row.change_low:+z.{digits}f} to {row.change_high:+z.{digits}f}"
        figures = [f"{row.baseline:z.{digits}f}", f"{row.mean:z.{digits}f}", f"{row.change:+z.{digits}f}"]
        note = "given" if row.variable in evidence else interval
        aged = f"{same_players[row.variable]:+z12.{digits}f}" if row.variable in same_players else ""
        lines.append([row.variable, *(figure.rjust(8) for figure in figures), note, aged])
    titles = ["variable", "  before", "   after", "  change", "90% interval", *["same players"] * bool(same_players)]
    print_rows(titles, (line[: len(titles)] for line in lines))
