"""`npbn player`: a profile, or two side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ingest.calendar import is_over, parse_season
from ingest.variables import STATISTICS
from warehouse import clock
from warehouse.cli.options import DbOption, DemoOption, settings_for
from warehouse.cli.output import print_rows, printable

if TYPE_CHECKING:
    from warehouse.answers.players import Outlook, Profile, Similar

LEGEND = """
A percentile is the share of that season's qualified players with a lower figure.
Impact is the points per 100 possessions that he adds to his team, above an average player.
A forecast holds if he plays, and its range should hold 9 outcomes in 10."""


def player(
    name: Annotated[str, Argument(help="A name, a part of one, or an ID. Put a name with spaces in quotes.")],
    other: Annotated[str | None, Argument(help="A second player, to compare.")] = None,
    season: Annotated[str | None, Option(help="A season such as 2019-20. Default: each player's latest.")] = None,
    db: DbOption = None,
    demo: DemoOption = False,
) -> None:
    """Show a player's percentiles, impact, outlook and similar players, or compare two."""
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
    ahead = {profile.outlook.season for profile in profiles if profile.outlook} - stored.keys()
    notes += [
        f"{name} has been played by now. `npbn refresh` fetches it." for name in ahead if is_over(name, clock.now())
    ]
    for profile in profiles:
        print(printable(_heading(profile)), *_trade(profile), _impact(profile), "", sep="\n")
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


def _trade(profile: Profile) -> list[str]:
    teams = profile.row["teams"]
    return [f"He was traded: these figures are from {teams} teams, so none is set against a team's."] if teams else []


def _impact(profile: Profile) -> str:
    if not profile.row["qualified"]:
        return "He played too little for percentiles or an impact. --season chooses another season."
    if (impact := profile.impact) is None:
        return "This season has no impact. `npbn retrain` trains it, or says why it cannot."
    if impact.offense is None:
        return f"Impact {impact.estimate:+z.1f}, as an earlier release measured it. `npbn retrain` works it out anew."
    rank = f", number {impact.rank} of {impact.regulars} regulars" if impact.rank else ""
    sides = f": offense {impact.offense:+z.1f}, defense {impact.defense:+z.1f}"
    return f"Impact {impact.estimate:+z.1f} (90% interval {impact.low:+z.1f} to {impact.high:+z.1f}){rank}{sides}"


def _print_statistics(profiles: list[Profile]) -> None:
    from warehouse.answers.players import PROFILE

    names = [*PROFILE, "IMPACT"]
    known = [STATISTICS[name] for name in names]
    table = [("statistic", [one.label + (" (lower is better)" if one.better == "lower" else "") for one in known])]
    if len(profiles) == 1:
        table.append(("unit", [one.unit for one in known]))
    for profile in profiles:
        title = profile.season if len(profiles) == 1 else profile.player.name
        row = profile.row | {"impact": profile.impact and profile.impact.estimate}
        table.append(_aligned(title, [_figure(name, row[name.lower()]) for name in names]))
        if ranks := profile.percentiles:
            table.append(_aligned("percentile", [f"{int(ranks[name])}" if name in ranks else "" for name in names]))
        if outlook := profile.outlook:
            title = f"{'rest of' if outlook.is_rest else 'projected'} {outlook.season}"
            table.append((title, [_forecast(outlook, name) for name in names]))
    print_rows([title for title, _ in table], zip(*(cells for _, cells in table), strict=True))


def _aligned(title: str, cells: list[str]) -> tuple[str, list[str]]:
    return title, [cell.rjust(len(title)) for cell in cells]


def _forecast(outlook: Outlook, name: str) -> str:
    if name not in outlook.ranges:
        return ""
    median, low, high = (_figure(name, value) for value in outlook.ranges[name])
    return f"{median:>4} ({low} to {high})"


def _figure(name: str, value: float | None) -> str:
    return "" if value is None else f"{value:z.{2 if name.endswith('_RATE') else 1}f}"


def _print_similar(similar: list[Similar]) -> None:
    print("\nMost like him at his age and size, in any stored season:\n")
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
