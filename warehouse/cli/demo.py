"""`npbn demo`: a simulated league, with a taste of each kind of answer."""

import shlex
from pathlib import Path
from typing import Annotated

from duckdb import DuckDBPyConnection
from typer import Option

from warehouse.cli.options import settings_for
from warehouse.cli.output import print_rows
from warehouse.cli.updates import summarize
from warehouse.errors import WarehouseError
from warehouse.storage.reading import open_database


def demo(db: Annotated[Path | None, Option(dir_okay=False, help="Default: beside the warehouse.")] = None) -> None:
    """Try it all on a simulated league, offline.

    The demo has a database of its own, which the other commands read when given --demo.
    """
    settings = settings_for(db, demo=True)
    if settings.db == settings_for(None).db:
        raise WarehouseError(f"{settings.db} is your real warehouse. Leave out --db, or name another file.")
    from warehouse.loading import offline

    print("This league is SIMULATED: its players are invented, and its figures only resemble the NBA's.\n", flush=True)
    run = offline.demo(settings)
    summarize(run)
    season = max(run.stored)
    with open_database(settings.db) as connection:
        _print_winning(connection, season)
        best = _print_players(connection, season)
    where = "--demo" if db is None else f"--db {shlex.quote(str(db))}"
    print(
        f"\nThe simulated data is in {settings.db}. Try:\n"
        f"  npbn player {where} {shlex.quote(best)}\n"
        f"  npbn changes {where}\n"
        f"  npbn whatif {where} OFFRTG=121 MIN=26\n"
        f"  npbn sql {where} \"SELECT study, season, parent, strength FROM arcs WHERE child = 'WIN'\"\n"
        f"  npbn explore {where}\n"
        "For real seasons: npbn refresh"
    )


def _print_winning(connection: DuckDBPyConnection, season: str) -> None:
    scenarios = connection.execute(
        """
        SELECT description, baseline::DECIMAL(9, 1), mean::DECIMAL(9, 1), printf('%+.1f', change),
            printf('%+.1f to %+.1f', change_low, change_high)
        FROM scenarios JOIN scenario_settings USING (study, season, scenario)
        WHERE study = 'paper' AND season = ? AND variable = 'WIN' AND scenario IN ('better_offense', 'better_defense')
        ORDER BY ordinal
        """,
        [season],
    ).fetchall()
    print("\nThe estimated percentage of games won (WIN), for players aged 27 with 26 minutes a game.")
    print("These are associations among players, not the effects of changing one.\n")
    print_rows(["players with", "WIN before", "after", "change", "90% interval"], scenarios)


def _print_players(connection: DuckDBPyConnection, season: str) -> str:
    """Returns the name of the best."""
    players = connection.execute(
        """
        SELECT player_name, printf('%+.1f', impact), printf('%+.1f to %+.1f', impact_low, impact_high),
            printf('%.1f (%.1f to %.1f)', q50, q05, q95)
        FROM player_impact
        LEFT JOIN (FROM rest_of_season WHERE variable = 'TS') USING (season, player_id)
        WHERE season = ? AND minutes >= 1000 ORDER BY impact DESC LIMIT 5
        """,
        [season],
    ).fetchall()
    print("\nThe regulars with most impact: the points per 100 possessions that they add, above an average player.\n")
    print_rows(["player", "impact", "90% interval", "true shooting from here on (90% range)"], players)
    return str(players[0][0])
