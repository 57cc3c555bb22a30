"""`npbn player`: names, profiles and similar players."""

import json
import re
import shutil
import subprocess
import sys

import duckdb
import pytest

from tests.support.forks import npbn
from tests.support.nba_seasons import generated_season
from tests.support.npbn import query
from tests.support.training import column, warehouse_of
from warehouse.answers.names import Player, find_players
from warehouse.answers.outlook import gaps_from_level
from warehouse.answers.players import read_profile, similar_players
from warehouse.errors import WarehouseError
from warehouse.storage.reading import open_database

SEASONS = ["2018-19", "2019-20"]


@pytest.fixture(scope="module")
def named():
    db = warehouse_of(generated_season("2018-19"), generated_season("2019-20"))
    names = ["Nikola Jokić", "Nikola Vučević", "Gary Payton", "Gary Payton II", "De'Aaron Fox", "Tony Ray", "Tony Ray"]
    for place, name in enumerate([*names, "Ömer Aşık", "Karl-Anthony Towns"]):  # noqa: RUF001
        db.execute("UPDATE player_seasons SET player_name = ? WHERE player_id = ?", [name, 1001 + place])
    db.execute("""
        UPDATE player_seasons SET player_name = 'Shaquille O''Neal' WHERE player_id = 1011;
        UPDATE player_seasons SET player_name = 'Shaq Buchanan', gp = 2, min = 5 WHERE player_id = 1012;
        DELETE FROM player_seasons WHERE player_id IN (1006, 1011) AND season = '2019-20';
        DELETE FROM player_seasons WHERE player_id = 1012 AND season = '2018-19'
    """)
    return db


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        (["JOKIC"], [1001]),
        (["vucev"], [1002]),
        (["gary payton"], [1003]),
        (["payton ii"], [1004]),
        (["deaaron fox"], [1005]),
        (["1006"], [1006]),
        (["omer asik"], [1008]),
        (["Towns, Karl Anthony"], [1009]),
        (["Nikola", "Jokic"], [1001]),
        (["jokic", "fox"], [1001, 1005]),
    ],
)
def test_names_match_as_people_type_them(named, wanted, ids):
    assert [player.id for player in find_players(named, wanted)] == ids


def test_a_season_tells_namesakes_apart(named):
    assert [player.id for player in find_players(named, ["tony ray"], "2019-20")] == [1007]
    assert [player.id for player in find_players(named, ["shaq"], "2018-19")] == [1011]


@pytest.mark.parametrize(
    ("wanted", "season", "cause"),
    [
        ("tony ray", None, r"Tony Ray \(2018-19 to 2019-20, ID 1007\)\n  Tony Ray \(2018-19, ID 1006\)"),
        ("shaq", None, r"2 players .*\n  Shaquille O'Neal .*\n  Shaq Buchanan"),
        ("player", None, "and 119 more"),
        ("nikola jokich", None, "Did you mean Nikola Jokić"),
        ("%", None, "No stored player"),
        ("jokic", "2001-02", "Stored: 2018-19, 2019-20"),
    ],
)
def test_an_unclear_name_lists_the_candidates(named, wanted, season, cause):
    with pytest.raises(WarehouseError, match=cause):
        find_players(named, [wanted], season)


def test_percentiles_and_similar_players_agree_with_pandas():
    db = warehouse_of(*(generated_season(season, n_players=300) for season in SEASONS))
    players = db.sql("FROM player_stats WHERE qualified").df().set_index(["season", "player_id"])
    profile = read_profile(db, Player(1001, "Player 000", SEASONS), "2019-20")
    usage = players.loc["2019-20", "usg"]
    assert profile.percentiles["USG"] == pytest.approx(100 * (usage.rank()[1001] - 0.5) / len(usage))

    rates = ["min", "usg", "ts", "three_rate", "fta_rate", "ast", "to_ratio", "oreb", "dreb", "stl_36", "blk_36"]
    ranks = 100 * (players[rates].groupby("season").rank() - 0.5) / players[rates].groupby("season").transform("count")
    apart = (((ranks - ranks.loc["2019-20", 1001]) ** 2).mean(axis=1) ** 0.5).drop(1001, level=1)
    build = players[["age", "height"]].clip([0, 72], [36, 85])
    apart = apart[(abs(build - build.loc["2019-20", 1001]) <= 2).all(axis=1)]
    nearest = apart.sort_values().groupby("player_id").head(1).head(8)
    found = similar_players(db, profile)
    assert [(row.season, row.name) for row in found] == [
        (s, players.at[(s, id_), "player_name"]) for s, id_ in nearest.index
    ]
    assert [row.difference for row in found] == pytest.approx(nearest.tolist())


@pytest.fixture(scope="module")
def stars(demo_db):
    best = "SELECT player_name, impact, player_id, offense, defense FROM player_impact"
    return query(demo_db, f"{best} WHERE season = '2019-20' AND minutes > 900 ORDER BY impact DESC LIMIT 2")


def test_the_profile_prints_the_tables_figures(demo_db, stars):
    name, impact, player_id, offense, defense = stars[0]
    printed = npbn("player", name.upper(), db=demo_db).stdout
    [(median, low, high)] = query(
        demo_db,
        f"SELECT q50, q05, q95 FROM rest_of_season WHERE variable = 'USG' AND player_id = {player_id}",
    )
    assert printed.startswith(f"{name}, 2019-20 (simulated data)")
    assert f"Impact {impact:+.1f}" in printed
    assert f"offense {offense:+.1f}, defense {defense:+.1f}" in printed
    assert "rest of 2019-20" in printed
    assert "traded" not in printed
    assert re.search(rf"Usage .* {median:.1f} \({low:.1f} to {high:.1f}\)", printed)
    assert "2019-20 is unfinished" in printed
    assert "Most like him" in printed


def test_no_profile_projects_a_season_that_is_over(demo_db, stars):
    def outlook(last_season, shown=None):
        last = f"SELECT player_id FROM player_seasons GROUP BY 1 HAVING max(season) = '{last_season}'"
        [player] = find_players(connection, [str(column(connection, f"{last} ORDER BY min(season), 1")[0])])
        found = read_profile(connection, player, shown or last_season).outlook
        return found and (found.season, found.is_rest)

    with open_database(demo_db) as connection:
        assert outlook("2019-20") == ("2019-20", True)
        assert outlook("2018-19") == ("2019-20", False)
        assert outlook("2016-17") is outlook("2019-20", shown="2018-19") is None


def test_a_traded_player_between_seasons(demo_db, stars, tmp_path):
    db = shutil.copy(demo_db, tmp_path)
    with duckdb.connect(db) as connection:
        connection.execute("DELETE FROM rest_of_season; UPDATE advanced_stats SET team_count = 3")
    printed = npbn("player", stars[0][0], db=db).stdout
    assert "He was traded: these figures are from 3 teams" in printed
    assert "projected 2020-21" in printed
    assert "2020-21 has been played by now" in printed


def test_a_what_if_on_age_gives_the_same_players_change(demo_db):
    [(minutes,)] = query(
        demo_db, "SELECT sum(change) FROM aging_curves WHERE variable = 'MIN' AND age BETWEEN 26 AND 34"
    )
    printed = npbn("whatif", "AGE=35", "--baseline", "AGE=26", db=demo_db).stdout
    assert "compares different players" in printed
    assert re.search(rf"same players\n(.*\n)+MIN .* {minutes:+.1f}\n", printed)
    assert minutes < -2


def test_changes_shows_whose_outlook_moved_and_who_is_far_from_his_level(demo_db):
    rows = json.loads(npbn("changes", "--format", "json", "--top", "3", db=demo_db).stdout)
    kinds = {
        kind: [row for row in rows if row["change"] == kind]
        for kind in ("outlook moved", "above his level", "below his level")
    }
    assert [len(listed) for listed in kinds.values()] == [3, 3, 3]
    stored = """
        SELECT player_name, variable, h.q50, actual, o.q50 FROM player_outlook o
        JOIN outlook_history h USING (season, player_id, variable) WHERE as_of = '2020-03-04' AND regular
    """
    figures = {(name, variable): rest for name, variable, *rest in query(demo_db, stored)}
    for kind, listed in kinds.items():
        for row in listed:
            earlier, actual, level = figures[row["name"], row["variable"]]
            assert (row["before"], row["after"]) == pytest.approx((earlier if "moved" in kind else actual, level))
            assert "moved" in kind or (actual > level) == ("above" in kind)
    printed = npbn("changes", db=demo_db).stdout
    assert re.search(rf"Whose outlook moved.*\n\n.*\n.*\n{kinds['outlook moved'][0]['name']} ", printed)


def test_an_impact_that_is_still_drawn_towards_zero_is_no_gap_from_a_players_level(demo_db):
    with open_database(demo_db) as connection:
        variables = {gap.variable for gap in gaps_from_level(connection, "2019-20")}
    assert "TS" in variables
    assert "IMPACT" not in variables


def test_two_names_compare(demo_db, stars):
    printed = npbn("player", stars[0][0], stars[1][0], db=demo_db).stdout
    assert re.search(rf"statistic +{stars[0][0]} .* {stars[1][0]} ", printed)
    assert all(f"Impact {impact:+.1f}" in printed for _, impact, *_ in stars)


def test_a_player_who_barely_played_and_whose_name_holds_an_escape(demo_db, tmp_path):
    db = shutil.copy(demo_db, tmp_path)
    [(player_id, season)] = query(demo_db, "SELECT player_id, season FROM player_seasons WHERE NOT qualified LIMIT 1")
    with duckdb.connect(db) as connection:
        connection.execute("UPDATE player_seasons SET player_name = ? WHERE player_id = ?", ["Zed\x1b[2J", player_id])
    printed = npbn("player", player_id, "--season", season, db=db).stdout
    assert "played too little" in printed
    assert "\x1b" not in printed


def test_the_command_reads_tables_only(demo_db, stars):
    command = [sys.executable, "-X", "importtime", "-m", "warehouse.cli", "player", stars[0][0], "--db", demo_db]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(pandas|pgmpy)$", imports, re.MULTILINE)
