"""Impact, projections and `npbn player`."""

import re
import shutil
import subprocess
import sys

import duckdb
import pytest

from benchmarks.accuracy.players import impact_coverage, mvp_ranks, projection_errors, real_warehouse
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season
from tests.support.npbn import npbn, query
from tests.support.training import column, store, train, warehouse_of
from warehouse.answers.models import read_model, read_players
from warehouse.answers.names import Player, find_players
from warehouse.answers.players import read_profile, similar_players
from warehouse.errors import WarehouseError
from warehouse.training import train_models

SEASONS = ["2016-17", "2017-18", "2018-19", "2019-20"]


def league(*seasons):
    return warehouse_of(*(generated_season(season, n_players=300) for season in seasons))


def projected(db, season):
    return db.execute("FROM projections WHERE season = ? ORDER BY ALL", [season]).fetchall()


def project(db):
    return {done.season: done.status for done in train_models(db, [])}


@pytest.fixture(scope="module")
def db():
    db = league(*SEASONS)
    train(db, "[studies.skills]")
    return db


def test_impact_is_the_skills_models_mean_for_every_qualified_player(db):
    stored = db.sql("FROM player_impact WHERE season = '2019-20' ORDER BY player_id").df()
    players = db.sql("FROM player_stats WHERE season = '2019-20' AND qualified ORDER BY player_id").df()
    assert stored[["player_id", "player_name", "minutes"]].equals(players[["player_id", "player_name", "minutes"]])
    means = read_model(db, "2019-20", "skills").predict(players.rename(columns=str.upper), ["REL_NET"])
    assert stored["impact"].tolist() == pytest.approx(means["REL_NET"].tolist())
    assert stored.eval("impact_low < impact < impact_high").all()
    assert db.sql("SELECT first_season, season FROM models ORDER BY 2").fetchall() == [("2016-17", s) for s in SEASONS]


def test_the_target_of_skills_is_pooled_as_it_is(db):
    stored = column(db, "SELECT rel_net FROM player_stats WHERE qualified ORDER BY season, player_id")
    assert read_players(db, "2019-20", "skills")["REL_NET"].tolist() == stored


def test_the_interval_of_impact_holds_the_true_mean():
    assert 85 < impact_coverage(n_leagues=12) < 95


def test_every_qualified_player_has_a_projection_in_order(db):
    assert column(db, "SELECT DISTINCT season FROM projections ORDER BY 1") == ["2018-19", "2019-20", "2020-21"]
    players = "SELECT player_id FROM player_seasons WHERE qualified AND season = '2019-20' ORDER BY 1"
    complete = "SELECT player_id FROM projections WHERE season = '2020-21' GROUP BY 1 HAVING count(*) = 12 ORDER BY 1"
    assert column(db, complete) == column(db, players)
    assert db.sql("FROM projections WHERE q50 NOT BETWEEN q05 AND q95").fetchall() == []


def test_projections_beat_the_last_season_and_cover_nine_in_ten(db):
    errors = projection_errors(db)
    assert errors["of last season's"].mean() < 0.95
    assert 86 < errors["covered, %"].mean() < 93


def test_no_projection_uses_its_own_season(db):
    before = league(*SEASONS[:3])
    project(before)
    assert projected(before, "2019-20") == projected(db, "2019-20") != []

    store(before, generated_season("2019-20", n_players=300, seed=1))
    train_models(before, [], force=True)
    assert projected(before, "2019-20") == projected(db, "2019-20")
    assert projected(before, "2020-21") != projected(db, "2020-21")


def test_the_leagues_best_may_still_improve(db):
    [best] = column(db, "SELECT max(ast) FROM player_stats WHERE season = '2019-20' AND qualified")
    assert best < column(db, "SELECT max(q95) FROM projections WHERE season = '2020-21' AND variable = 'AST'")[0] < 100


def test_a_file_without_steals_keeps_the_answers_and_fails_nothing():
    db = league(*SEASONS[2:])
    train(db, "[studies.skills]")
    before = projected(db, "2020-21"), db.sql("FROM player_impact").fetchall()
    season = generated_season("2019-20", n_players=300)
    season.base = season.base.drop(columns=["STL", "BLK"])
    store(db, season)
    assert train(db, "[studies.skills]")["skills", "2019-20"][2:] == (
        "waiting",
        "the season has no values of STL_36, BLK_36",
    )
    assert column(db, "SELECT DISTINCT status FROM pending_models") == ["waiting"]
    assert (projected(db, "2020-21"), db.sql("FROM player_impact").fetchall()) == before


def imported(db, season, players=None):
    """Store a season as an import, perhaps of some players alone."""
    if players is not None:
        season.advanced, season.base = (
            table[table["PLAYER_ID"].isin(players)] for table in (season.advanced, season.base)
        )
    store(db, season, source="import")
    train(db, "[studies.skills]")
    return db.execute("SELECT study, status, reason FROM pending_models WHERE season = ?", [season.name]).fetchall()


def test_part_of_the_league_has_no_impact_or_projections_and_shapes_no_others():
    top = generated_season("2019-20", WHOLE_LEAGUE).base.nlargest(250, "PTS")["PLAYER_ID"]
    db = league(*SEASONS[1:3], "2020-21")

    pending = imported(db, generated_season("2019-20", WHOLE_LEAGUE), top)

    reason = "the imported season is only part of the league"
    assert sorted(pending) == [("projections", "waiting", reason), ("skills", "waiting", reason)]
    assert column(db, "SELECT count(rel_net) FROM player_stats WHERE season = '2019-20'") == [0]
    assert "2019-20" not in column(db, "SELECT season FROM player_impact UNION SELECT player_season FROM model_players")
    assert projected(db, "2020-21") == []


@pytest.mark.parametrize("games", [20, 82])
def test_an_import_of_the_whole_league_has_impact_and_projections_at_any_stage(games):
    assert imported(league(*SEASONS[1:3]), generated_season("2019-20", WHOLE_LEAGUE, games)) == []


@pytest.mark.parametrize("games", [40, 41, 43, 82])
def test_a_file_without_threes_steals_and_blocks_over_a_fetched_season_fails_nothing(games):
    db = league(SEASONS[2])
    store(db, generated_season("2019-20", WHOLE_LEAGUE, games=40))
    train(db, "[studies.skills]")
    before = projected(db, "2020-21"), db.sql("FROM player_impact ORDER BY ALL").fetchall()
    season = generated_season("2019-20", WHOLE_LEAGUE, games)
    season.base = season.base.drop(columns=["FG3A", "STL", "BLK"])

    pending = imported(db, season)

    assert [status for _, status, _ in pending] == ([] if games == 40 else ["waiting"] * 2)
    assert (projected(db, "2020-21"), db.sql("FROM player_impact ORDER BY ALL").fetchall()) == before


def test_a_night_projects_only_from_what_changed():
    db = league(*SEASONS[:3])
    assert project(db) == {"2016-17": "waiting", "2017-18": "trained", "2018-19": "trained"}
    for games, status in [(5, "waiting"), (20, "trained"), (21, "trained"), (21, "unchanged")]:
        store(db, generated_season("2019-20", n_players=300, games=games))
        assert project(db) == {"2016-17": "waiting", "2017-18": "unchanged", "2018-19": "unchanged", "2019-20": status}


def test_on_real_seasons_mvps_rank_high_and_projections_beat_the_baseline(reference_data):
    with real_warehouse(reference_data) as connection:
        ranks, errors = mvp_ranks(connection), projection_errors(connection)
        scenarios = connection.sql("FROM scenarios").df()
    assert len(ranks) == 24
    assert ranks["rank"].median() <= 5
    assert errors["of the weighted mean's"].mean() <= 0.98
    assert 87 <= errors["covered, %"].mean() <= 93
    assert scenarios.eval("mean_low <= mean <= mean_high and change_low <= change <= change_high").all()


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


def test_percentiles_and_similar_players_agree_with_pandas(db):
    players = db.sql("FROM player_stats WHERE qualified").df().set_index(["season", "player_id"])
    profile = read_profile(db, Player(1001, "Player 000", SEASONS), "2019-20")
    usage = players.loc["2019-20", "usg"]
    assert profile.percentiles["USG"] == pytest.approx(100 * (usage.rank()[1001] - 0.5) / len(usage))

    rates = ["min", "usg", "ts", "three_rate", "fta_rate", "ast", "to_ratio", "oreb", "dreb", "stl_36", "blk_36"]
    ranks = 100 * (players[rates].groupby("season").rank() - 0.5) / players[rates].groupby("season").transform("count")
    apart = (((ranks - ranks.loc["2019-20", 1001]) ** 2).mean(axis=1) ** 0.5).drop(1001, level=1)
    nearest = apart.sort_values().groupby("player_id").head(1).head(8)
    found = similar_players(db, profile)
    assert [(row.season, row.name) for row in found] == [
        (s, players.at[(s, id_), "player_name"]) for s, id_ in nearest.index
    ]
    assert [row.difference for row in found] == pytest.approx(nearest.tolist())


@pytest.fixture(scope="module")
def stars(demo_db):
    best = "SELECT player_name, impact, player_id FROM player_impact WHERE season = '2019-20' AND minutes > 900"
    return query(demo_db, f"{best} ORDER BY impact DESC LIMIT 2")


def test_the_profile_prints_the_tables_figures(demo_db, stars):
    name, impact, player_id = stars[0]
    printed = npbn("player", name.upper(), db=demo_db).stdout
    [(median, low, high)] = query(
        demo_db,
        "SELECT q50, q05, q95 FROM projections "
        f"WHERE season = '2020-21' AND variable = 'USG' AND player_id = {player_id}",
    )
    assert printed.startswith(f"{name}, 2019-20 (simulated data)")
    assert f"Impact {impact:+.1f}" in printed
    assert re.search(rf"Usage .* {median:.1f} \({low:.1f} to {high:.1f}\)", printed)
    assert "2019-20 is unfinished" in printed
    assert "Most like him" in printed


def test_two_names_compare(demo_db, stars):
    printed = npbn("player", stars[0][0], stars[1][0], db=demo_db).stdout
    assert re.search(rf"statistic +{stars[0][0]} .* {stars[1][0]} ", printed)
    assert all(f"Impact {impact:+.1f}" in printed for _, impact, _ in stars)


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
