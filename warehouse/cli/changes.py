"""`npbn changes`: something to read each morning."""

import sys
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Annotated

from duckdb import DuckDBPyConnection
from typer import Option

from ingest.variables import STATISTICS
from warehouse.answers.changes import Link, Move, Period, PlayerChanges, choose_period, link_changes, player_changes
from warehouse.answers.models import choose_season, model_seasons
from warehouse.answers.outlook import gaps_from_level, outlook_moves
from warehouse.cli.options import DbOption, DemoOption, FormatOption, SeasonOption, StudyOption, settings_for
from warehouse.cli.output import Format, Row, print_rows, printable
from warehouse.storage.reading import open_database
from warehouse.storage.statistics import unfinished_note

NO_HISTORY = "There is no history yet. It is kept for a season that is refreshed while it is being played."
_OUTLOOK_HEADINGS = {
    "outlook moved": ("Whose outlook moved most (regulars, for the rest of the season)", "before", "after"),
    "above his level": ("Furthest above their level, and likely to fall", "so far", "from here"),
    "below his level": ("Furthest below their level, and likely to rise", "so far", "from here"),
}
SinceOption = Annotated[
    datetime | None, Option(formats=["%Y-%m-%d"], metavar="DATE", help="A day such as 2025-01-31, in UTC.")
]


def changes(
    since: SinceOption = None,
    top: Annotated[int, Option(min=1, help="How many players to list under each heading.")] = 10,
    season: SeasonOption = None,
    study: StudyOption = "paper",
    format: FormatOption = Format.table,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Show who moved, whose outlook did, who is far from his level, and which links came or went.

    It compares the last refresh with the one of an earlier day, or with the day of --since.
    """
    with open_database(settings_for(db, demo).db) as connection:
        if study != "paper":  # whose model is absent early in a season, with no mistake of the user's
            choose_season(model_seasons(connection), None, study)
        period = choose_period(connection, season, since.date() if since else None)
        if period is None:
            lines, players, links = [NO_HISTORY], PlayerChanges(0, [], [], [], [], []), None
        else:
            players, links = player_changes(connection, period), link_changes(connection, period, study)
            lines = [unfinished_note(connection, period.season) or "", *_describe(period, since, players.played)]
        outlook = _read_outlook(connection, period, top) if period and players.played else {}

    print(*filter(None, lines), sep="\n", file=sys.stdout if format == Format.table else sys.stderr)
    if format != Format.table:
        print_rows(
            ["change", "name", "team", "variable", "before", "after"], _rows(players, outlook, links or [], top), format
        )
    elif period and period.start < period.end:
        _print_players(players, top)
        _print_outlook(outlook)
        _print_links(links, study)


def _read_outlook(connection: DuckDBPyConnection, period: Period, top: int) -> dict[str, list[Move]]:
    gaps = gaps_from_level(connection, period.season)
    return {
        "outlook moved": outlook_moves(connection, period)[:top],
        "above his level": [move for move in gaps if move.before > move.after][:top],
        "below his level": [move for move in gaps if move.before < move.after][:top],
    }


def _describe(period: Period, since: datetime | None, played: int) -> Iterator[str]:
    if since and since.date() < period.start:
        yield f"The history of {period.season} begins on {period.start}."
    if period.start == period.end:
        yield f"There is nothing to compare: the last figures of {period.season} are those of {period.end}."
    else:
        yield f"From {period.start} to {period.end}, {played} player{'s' * (played != 1)} played in {period.season}."


def _rows(players: PlayerChanges, outlook: dict[str, list[Move]], links: list[Link], top: int) -> list[Row]:
    kinds = {
        "moved": players.movers[:top],
        "new team": players.trades,
        "first game": players.debuts,
        "now qualifies": players.newly_qualified,
        "no longer listed": players.dropped,
        **outlook,
    }
    rows: list[Row] = [(kind, *move) for kind, moves in kinds.items() for move in moves]
    return rows + [(f"link {_verb(link)}", _arrow(link), None, "strength", link.before, link.after) for link in links]


def _print_players(players: PlayerChanges, top: int) -> None:
    if players.movers:
        print("\nWho moved most (season averages of qualified players):\n")
        print_rows(["player", "team", "statistic", "before", "after", "change"], map(_mover_row, players.movers[:top]))
    lists = {
        "New team": [f"{move.player} ({move.before} to {move.after})" for move in players.trades],
        "First game of the season": [f"{move.player} ({move.team})" for move in players.debuts],
        "Now qualified": [f"{move.player} ({move.team})" for move in players.newly_qualified],
        "No longer listed": [f"{move.player} ({move.team})" for move in players.dropped],
    }
    for title, names in lists.items():
        if names:
            more = f", and {len(names) - top} more" if len(names) > top else ""
            print(f"\n{title}: {printable(', '.join(names[:top]))}{more}")


def _print_outlook(outlook: dict[str, list[Move]]) -> None:
    for kind, moves in outlook.items():
        if moves:
            title, before, after = _OUTLOOK_HEADINGS[kind]
            print(f"\n{title}:\n")
            print_rows(["player", "team", "statistic", before, after, "change"], map(_mover_row, moves))


def _mover_row(move: Move) -> Row:
    statistic = STATISTICS[move.variable]
    label = f"{statistic.label} ({move.variable}{', of the team' if statistic.of_team else ''})"
    digits = 3 if move.variable.endswith("_RATE") else 2 if move.variable.endswith("_36") else 1
    figures = (round(Decimal(value), digits) for value in (move.before, move.after, move.after - move.before))
    return move.player, move.team, label, *figures


def _print_links(links: list[Link] | None, study: str) -> None:
    name = printable(study)
    if links is None:
        print(f"\nThe {name} study has no model of both days, so there are no links to compare.")
    elif not links:
        print(f"\nNo link of the {name} network came or went.")
    else:
        print(f"\nLinks of the {name} network, with the share of resamples that find them.")
        print("A link near the threshold can come and go by chance.\n")
        rows = [(_arrow(link), _verb(link), f"{link.before:.0%}", f"{link.after:.0%}") for link in links]
        print_rows(["link", "change", "before", "after"], rows)


def _arrow(link: Link) -> str:
    return f"{link.parent} -> {link.child}"


def _verb(link: Link) -> str:
    return "came" if link.after > link.before else "went"
