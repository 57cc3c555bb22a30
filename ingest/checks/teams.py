"""The teams' Advanced and Four Factors tables."""

import pandas as pd

from ingest.calendar import league_teams
from ingest.checks import columns
from ingest.checks.consistency import require_team_identities
from ingest.errors import IngestError, about
from ingest.responses import Measure, decode_answer
from ingest.season import RawTeams
from ingest.variables import MIN_GAMES, TEAM_VARIABLES

_IN_ADVANCED = ["WIN", "OFFRTG", "DEFRTG", "PACE"]


def check_teams(raw: RawTeams) -> pd.DataFrame:
    """Return ``team_id, team_name, gp`` and the team variables, with a row for each team that has played.

    Raises
    ------
    SeasonEmpty
        If no team is listed.
    IngestError
        With the cause, if anything else is wrong.
    """
    with about(f"The teams' Advanced table of {raw.season} is refused"):
        served, teams = _read_teams(raw.advanced, raw.season, "Advanced", _IN_ADVANCED)
        require_team_identities(served)
    with about(f"The teams' Four Factors table of {raw.season} is refused"):
        others = [name for name in TEAM_VARIABLES if name not in _IN_ADVANCED]
        _, factors = _read_teams(raw.four_factors, raw.season, "Four Factors", others)
    return teams.merge(factors.drop(columns=["team_name", "gp"]), on="team_id", how="left")


def _read_teams(body: bytes, season: str, measure: Measure, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table as served, and the variables in it."""
    needed = ["TEAM_ID", "TEAM_NAME", "GP", *(str(TEAM_VARIABLES[name].column) for name in names)]
    served = columns.rows_by_id(decode_answer(body, season, measure), needed, may_be_unstarted=measure == "Advanced")
    games = columns.read_games(served)
    established = games >= MIN_GAMES
    if len(served) > league_teams(season) or (established.any() and len(served) < league_teams(season)):
        raise IngestError(f"it lists {len(served)} teams, and the league had {league_teams(season)}.")
    variables = {name.lower(): columns.read_variable(served, name, TEAM_VARIABLES[name], established) for name in names}
    identity = {"team_id": served["team_id"], "team_name": columns.read_text(served, "team_name"), "gp": games}
    return served, pd.DataFrame(identity | variables)
