"""`npbn status`: what the warehouse holds, and whether somebody should look."""

import textwrap
from datetime import timedelta
from typing import Annotated

from typer import Exit, Option

from warehouse import clock
from warehouse.cli.options import DbOption, DemoOption, settings_for
from warehouse.cli.output import print_rows, printable
from warehouse.cli.progress import showing_progress
from warehouse.storage.health import Health, read_health, utc

RUNS_SHOWN = 5


def status(
    check: Annotated[bool, Option("--check", help="Exit with 1 if the data is stale or the last run failed.")] = False,
    max_age: Annotated[float, Option(min=0, max=100_000, help="Hours after which data counts as stale.")] = 36,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Show seasons, models, freshness and the last runs."""
    path = settings_for(db, demo).db
    with showing_progress("Reading every table"):
        health = read_health(path)
    print(f"Warehouse: {path}\n")
    _print_seasons(health)
    _print_models_behind(health)
    _print_runs(health)
    problems = health.problems(clock.now(), timedelta(hours=max_age))
    print(printable("\n".join(problems) or "The data is fresh and the last run succeeded.", keep_lines=True))
    if check and problems:
        raise Exit(1)


def _print_seasons(health: Health) -> None:
    rows = [
        (
            name,
            season.source,
            season.players,
            season.qualified,
            utc(season.fetched_at),
            "yes" if season.final else "no",
            ", ".join(health.studies.get(name, ["none"])),
        )
        for name, season in health.seasons.items()
    ]
    if rows:
        print_rows(["season", "source", "players", "qualified", "stored", "final", "models"], rows)
        print()
    for name, season in health.seasons.items():
        if note := season.note(name):
            print(note, end="\n\n")


def _print_models_behind(health: Health) -> None:
    # The first season has no earlier one to learn projections from, so it is not waiting for anything.
    rows = [row for row in health.behind if row[:3] != (min(health.seasons, default=None), "projections", "waiting")]
    if rows:
        print("Models that are behind their statistics:\n")
        print_rows(["season", "study", "state", "reason"], rows)
        print()


def _print_runs(health: Health) -> None:
    rows = [
        (utc(run.started_at), run.command, run.outcome, len(run.seasons), textwrap.shorten(run.error or "", 100))
        for run in health.attempts[-RUNS_SHOWN:]
    ]
    if rows:
        print_rows(["started", "run", "outcome", "seasons", "error"], rows)
        print()
