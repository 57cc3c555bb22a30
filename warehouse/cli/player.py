"""`npbn player`: a profile, or two side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ingest.calendar import parse_season, season_name, start_year
from ingest.variables import STATISTICS
from warehouse.cli.options import DbOption, DemoOption, settings_for
from warehouse.cli.output import print_rows, printable

if TYPE_CHECKING:
    from warehouse.answers.players import Profile, Similar

LEGEND = """
A percentile is the share of that season's qualified players with a lower figure.
Impact is how much better teams do, per 100 possessions, while a player with these rates is on court.
A projection holds if he qualifies again, and its range should hold 9 outcomes in 10."""


def player(
    name: Annotated[str, Argument(help="A name, a part of one, or an ID. Put a name with spaces in quotes.")],
    other: Annotated[str | None, Argument(help="A second player, to compare.")] = None,
    season: Annotated[str | None, Option(help="A season such as 2019-20. Default: each player's latest.")] = None,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Show a player's percentiles, impact, projection and similar players, or compare two."""
    from warehouse.answers.names import find_players
    from warehouse.answers.players import read_profile, similar_players
    from warehouse.storage.reading import open_database
    from warehouse.storage.statistics import stored_seasons

    season = None if season is None else parse_season(season)
    with open_database(settings_for(db, demo).db) as connection:
        players = find_players(connection, [name] if other is None else [name, other], season)
        profiles = [read_profile(connection, found, season or found.seasons[-1]) for found in players]
        similar = similar_players(connection, profiles[0]) if len(profiles) == 1 else []
        stored = stored_seasons(connection)
    shown = sorted({row.season for row in profiles} | {row.season for row in similar})
    notes = [note for name in shown if (note := stored[name].note(name))]
    for profile in profiles:
        print(printable(_heading(profile)), _impact(profile), "", sep="\n")
    print(*(f"{note}\n\n" for note in notes), sep="", end="")
    _print_statistics(profiles)
    if similar:
        _print_similar(similar)
    print(LEGEND)


def _heading(profile: Profile) -> str:
    row = profile.row
    details = [
        row["team"],
        row["position"],
        row["age"] and f"age {row['age']:g}",
        f"{row['gp']} games",
        row["minutes"] and f"{row['minutes']:,.0f} minutes",
    ]
    simulated = " (simulated data)" if row["source"] == "simulated" else ""
    return f"{profile.player.name}, {profile.season}{simulated}: {', '.join(filter(None, details))}"


def _impact(profile: Profile) -> str:
    if not profile.row["qualified"]:
        return "He played too little for percentiles, an impact or a projection. --season chooses another season."
    if (impact := profile.impact) is None:
        return "This season has no impact. `npbn retrain` trains it, or says why it cannot."
    rank = f", number {impact.rank} of {impact.regulars} regulars" if impact.rank else ""
    return f"Impact {impact.estimate:+z.1f} (90% interval {impact.low:+z.1f} to {impact.high:+z.1f}){rank}"


def _print_statistics(profiles: list[Profile]) -> None:
    from warehouse.answers.players import PROFILE

    known = [STATISTICS[name] for name in PROFILE]
    table = [("statistic", [one.label + (" (lower is better)" if one.better == "lower" else "") for one in known])]
    if len(profiles) == 1:
        table.append(("unit", [one.unit for one in known]))
    for profile in profiles:
        title = profile.season if len(profiles) == 1 else profile.player.name
        table.append(_aligned(title, [_figure(name, profile.row[name.lower()]) for name in PROFILE]))
        if ranks := profile.percentiles:
            table.append(_aligned("percentile", [f"{int(ranks[name])}" if name in ranks else "" for name in PROFILE]))
        if profile.projection:
            next_season = season_name(start_year(profile.season) + 1)
            table.append((f"projected {next_season}", [_projected(profile, name) for name in PROFILE]))
    print_rows([title for title, _ in table], zip(*(cells for _, cells in table), strict=True))


def _aligned(title: str, cells: list[str]) -> tuple[str, list[str]]:
    return title, [cell.rjust(len(title)) for cell in cells]


def _projected(profile: Profile, name: str) -> str:
    if name not in profile.projection:
        return ""
    median, low, high = (_figure(name, value) for value in profile.projection[name])
    return f"{median:>4} ({low} to {high})"


def _figure(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:z.{2 if name.endswith('_RATE') else 1}f}"


def _print_similar(similar: list[Similar]) -> None:
    print("\nMost like him, in any stored season:\n")
    rows = [
        (
            row.name,
            row.season,
            row.team or "",
            row.age or "",
            round(row.difference),
            "" if row.impact is None else f"{row.impact:+z6.1f}",
        )
        for row in similar
    ]
    print_rows(["player", "season", "team", "age", "percentiles apart", "impact"], rows)
