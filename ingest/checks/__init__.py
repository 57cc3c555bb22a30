"""The gate that every table passes, whether fetched, imported or simulated.

`players`, `teams` and `index` each check one kind of table. `columns` holds what they ask of a single column, and
`consistency` what a season's columns must have to do with one another.
"""

from ingest.checks.index import check_index
from ingest.checks.players import check_playoffs, check_season
from ingest.checks.teams import check_teams

__all__ = ["check_index", "check_playoffs", "check_season", "check_teams"]
