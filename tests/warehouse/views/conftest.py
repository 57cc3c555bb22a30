import pytest

from tests.support.browsers import browser, page
from tests.support.explorer import HOSTILE_NAME, import_seasons
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season

__all__ = ["browser", "page"]

STUDIES = """
[studies."<i>scoring</i>"]
variables = ["PTS", "MIN", "USG", "base_totals.AST"]
target = "PTS"
scenarios.busy = { description = "<i>Busy</i>", evidence = { USG = 95 } }
scenarios.held = { description = "Same points", baseline = { PTS = "q50" }, evidence = { USG = ">25" } }

[studies.pooled]
seasons = "2010-11:"
variables = ["WIN", "OFFRTG", "DEFRTG", "MIN", "USG"]

[studies.recent]
window = 4
variables = ["WIN", "USG"]
search = { n_bootstraps = 0 }

[studies.totals]
target = "PTS_36"
query = '''
SELECT season, player_id AS id, s.player_name AS name, s.team, pts_36, b.ast, usg, s.oreb / 100 AS oreb
FROM player_stats s JOIN base_totals b USING (season, player_id) WHERE qualified AND season = '2019-20'
'''
labels.USG.name = "Share of plays"
search = { n_bootstraps = 0 }

[studies.clubs]
target = "WINS"
query = '''
SELECT season, (hash(team, player_id % 2) % 1000000)::BIGINT + 1 AS id, team || (player_id % 2) AS name, team,
    avg(win) AS wins, avg(offrtg) AS offrtg, if(avg(age) > 26, 'old', 'young') AS squad
FROM player_stats WHERE qualified GROUP BY season, team, player_id % 2
'''

[studies.defence]
variables = ["DEFRTG", "DREB", "AGE"]
target = "DEFRTG"
search = { n_bootstraps = 0 }
"""


@pytest.fixture(scope="session")
def league_db(tmp_path_factory):
    """Three generated seasons, with a year between the first two. Every name holds markup. Copy it before changing it.

    The first came without IDs. The second lacks the players from 140 on, and the last is unfinished.
    Only that one is the whole league, and so has impact.
    """
    db = tmp_path_factory.mktemp("league") / "npbn.duckdb"
    db.with_name("npbn.toml").write_text(STUDIES)
    seasons = [
        generated_season("2016-17"),
        generated_season("2018-19"),
        generated_season("2019-20", WHOLE_LEAGUE, games=60),
    ]
    for season in seasons:
        for table in (season.advanced, season.base):
            table["PLAYER_NAME"] += HOSTILE_NAME
    seasons[0].advanced, seasons[0].base = (t.drop(columns="PLAYER_ID") for t in (seasons[0].advanced, seasons[0].base))
    seasons[1].advanced, seasons[1].base = (
        t[t["PLAYER_NAME"] < "Player 140"] for t in (seasons[1].advanced, seasons[1].base)
    )
    import_seasons(db, *seasons)
    return db
