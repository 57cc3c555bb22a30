"""Impact, projections, the rest of the season and aging, as they are stored."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.accuracy import players as accuracy
from ingest.simulation import skills_of
from tests.support.nba_seasons import WHOLE_LEAGUE, generated_season
from tests.support.training import column, read_players, store, train, warehouse_of
from warehouse.answers.aging import read_aging
from warehouse.training import train_models
from warehouse.training.players.kalman import Careers, Observations, fit_levels

SEASONS = ["2016-17", "2017-18", "2018-19", "2019-20"]
ROOKIE, ABSENTEE, RETIREE = 1001, 1002, 1003


def season_of(name, **options):
    """One player first plays in 2019-20, one misses the season before it, and one has stopped by then."""
    season = generated_season(name, n_players=300, **options)
    absent = {"2016-17": [ROOKIE], "2017-18": [ROOKIE], "2018-19": [ROOKIE, ABSENTEE, RETIREE], "2019-20": [RETIREE]}
    return only(season, set(season.base["PLAYER_ID"]) - set(absent.get(name, [])))


def only(season, players):
    season.advanced, season.base = (table[table["PLAYER_ID"].isin(players)] for table in (season.advanced, season.base))
    return season


def league(*seasons):
    return warehouse_of(*map(season_of, seasons))


def projected(db, season):
    return db.execute("FROM projections WHERE season = ? ORDER BY ALL", [season]).fetchall()


def project(db):
    return {done.season: done.status for done in train_models(db, [])}


def play(db, games):
    store(db, season_of("2019-20", games=games))
    return project(db)


@pytest.fixture(scope="module")
def db():
    db = league(*SEASONS)
    project(db)
    return db


@pytest.fixture(scope="module")
def november():
    db = league(*SEASONS[:3])
    play(db, 17)
    return db


def test_the_filter_recovers_a_known_model_and_agrees_with_its_posterior():
    rng, (n, years, persistence, change, form, noise) = np.random.default_rng(0), (3000, 5, 0.8, 0.1, 0.05, 0.2)
    feature, sizes, talent = rng.normal(size=(years, n)), rng.uniform(0.2, 2, (years, n)), rng.normal(size=(years, n))
    for year in range(1, years):
        talent[year] = persistence * talent[year - 1] + np.sqrt(change) * talent[year]
    drift = (
        np.cumsum(0.3 * feature / persistence ** np.arange(years)[:, None], axis=0)
        * persistence ** np.arange(years)[:, None]
    )
    values = talent + drift + rng.normal(size=(years, n)) * np.sqrt(form + noise / sizes)
    seasons, previous = [slice(n * y, n * y + n) for y in range(years)], (np.arange(years * n) - n).clip(-1)
    careers = Careers(seasons, previous, np.ones(years * n), np.zeros(years * n, bool), feature.reshape(1, -1))

    fit = fit_levels(careers, Observations(values.ravel(), sizes.ravel(), np.zeros(years * n)), previous > -2)

    # The last season's talent given the earlier values, by conditioning their joint normal distribution.
    lags = np.subtract.outer(range(years), range(years))
    carried = np.tril(persistence ** lags.clip(0)) * np.sqrt([1, *[change] * (years - 1)])
    covariance = carried @ carried.T
    observed = covariance[:-1, :-1] + (form + noise / sizes[:-1].T)[:, None] * np.eye(years - 1)
    weights = np.linalg.solve(observed, covariance[:-1, -1])
    exact = drift[-1] + (weights * (values - drift)[:-1].T).sum(axis=1)
    assert abs(fit.mean[-n:] - exact).mean() < 0.02
    # The likelihood has heavy tails, so its variances are a little below a normal one's. The ranges are calibrated.
    assert fit.variance[-n:] == pytest.approx(covariance[-1, -1] - weights @ covariance[:-1, -1] + form, rel=0.25)


def test_impact_has_two_sides_and_the_league_averages_zero(db):
    stored = db.sql("FROM player_impact WHERE season = '2019-20' ORDER BY player_id").df()
    players = db.sql("FROM player_stats WHERE season = '2019-20' AND qualified ORDER BY player_id").df()
    assert stored[["player_id", "player_name", "minutes"]].equals(players[["player_id", "player_name", "minutes"]])
    assert stored["impact"].tolist() == pytest.approx((stored["offense"] + stored["defense"]).tolist())
    assert np.average(stored[["offense", "defense"]], 0, stored["minutes"]) == pytest.approx([0, 0], abs=0.1)
    assert stored.eval("impact_low < impact < impact_high").all()
    assert stored.eval("impact_high - impact_low").corr(stored["minutes"], "spearman") < -0.8


def test_impact_finds_what_simulated_players_truly_add_and_adds_up_to_their_team():
    season = generated_season("2019-20", WHOLE_LEAGUE)
    db = warehouse_of(season)
    project(db)
    found = db.sql("FROM player_impact JOIN player_seasons USING (season, player_id)").df().set_index("player_id")
    truth = pd.DataFrame(skills_of(season.roster), season.roster["id"])
    # The simulation adds a player's own makes and misses to what his team scores with him.
    box = season.base.set_index("PLAYER_ID")
    scoring = 48 * (box["PTS"] - 1.1 * (box["FGA"] + 0.44 * box["FTA"])) / box["MIN"]
    assert found["offense"].corr(truth["offence"] + scoring) > 0.85
    assert found["defense"].corr(truth["defence"]) > 0.6
    sums = 5 * found.eval("impact * minutes").groupby(found["team"]).sum() / found.groupby("team")["minutes"].sum()
    assert abs(sums.to_numpy() - season.teams_advanced["NET_RATING"]).mean() < 1.5


def test_an_early_interval_of_impact_holds_the_final_figure():
    assert 82 < accuracy.early_intervals(n_leagues=1) < 97


def test_a_traded_player_has_no_rel_net_and_is_no_part_of_his_teams_mean():
    season = generated_season("2019-20", n_players=300)
    season.advanced["TEAM_COUNT"] = np.where(season.advanced["PLAYER_ID"] == 1001, 2, 1)
    db = warehouse_of(season)
    mates = season.advanced.query("TEAM_ABBREVIATION == 'T00' and TEAM_COUNT == 1")
    net = mates["OFF_RATING"] - mates["DEF_RATING"]

    stored = column(db, "SELECT rel_net FROM player_stats WHERE team = 'T00' ORDER BY player_id")

    assert stored == pytest.approx([None, *(net - np.average(net, weights=mates["GP"] * mates["MIN"]))], abs=1e-5)
    train(db, "[studies.skills]")
    targets = read_players(db, "2019-20", "skills").set_index("player_id")["REL_NET"]
    assert targets.index[targets.isna()].tolist() == [1001]
    assert column(db, "SELECT count(*) FROM player_impact WHERE player_id = 1001") == [1]


def test_the_target_of_skills_is_pooled_as_it_is():
    db = league(*SEASONS[2:])
    train(db, "[studies.skills]")
    stored = column(db, "SELECT rel_net FROM player_stats WHERE qualified ORDER BY season, player_id")
    assert read_players(db, "2019-20", "skills")["REL_NET"].tolist() == stored


def test_everyone_who_plays_was_projected_rookies_and_returning_players_too(db):
    assert column(db, "SELECT DISTINCT season FROM projections ORDER BY 1") == ["2018-19", "2019-20", "2020-21"]
    complete = "SELECT player_id FROM projections WHERE season = '{}' GROUP BY 1 HAVING count(*) = 13"
    players = set(column(db, "SELECT player_id FROM player_seasons WHERE season = '2019-20'"))
    assert {ROOKIE, ABSENTEE} < players
    assert set(column(db, complete.format("2019-20"))) == players | {RETIREE}
    assert set(column(db, complete.format("2020-21"))) == players
    assert db.sql("FROM projections WHERE q50 NOT BETWEEN q05 AND q95").fetchall() == []


def test_projections_beat_the_last_season_and_cover_nine_in_ten(db):
    errors = accuracy.projection_errors(db)
    assert errors["of last season's"].mean() < 0.95
    assert 86 < errors["covered, %"].mean() < 93


def test_the_less_is_known_of_a_player_the_wider_is_his_range(db):
    widths = db.sql(f"""
        SELECT avg(q95 - q05) FROM projections p
        LEFT JOIN (FROM player_stats WHERE season = '2018-19') USING (player_id)
        WHERE p.season = '2019-20' AND variable = 'USG' AND (minutes NOT NULL OR player_id = {ROOKIE})
        GROUP BY qualified ORDER BY qualified DESC NULLS LAST
    """)
    regulars, fringe, rookie = (width for (width,) in widths.fetchall())
    assert regulars < fringe < rookie


def test_no_projection_uses_its_own_season(db, november):
    assert projected(november, "2019-20") == projected(db, "2019-20") != []

    other = league(*SEASONS[:3])
    project(other)
    known = [row[3:] for row in projected(db, "2019-20") if row[1] != ROOKIE]
    np.testing.assert_allclose([row[3:] for row in projected(other, "2019-20")], known, atol=1e-9)
    store(other, season_of("2019-20", seed=1))
    train_models(other, [], force=True)
    assert projected(other, "2019-20") == projected(db, "2019-20")
    assert projected(other, "2020-21") != projected(db, "2020-21")


def test_the_leagues_best_may_still_improve(db):
    [best] = column(db, "SELECT max(ast) FROM player_stats WHERE season = '2019-20' AND qualified")
    assert best < column(db, "SELECT max(q95) FROM projections WHERE season = '2020-21' AND variable = 'AST'")[0] < 100


def test_the_rest_of_the_season_beats_both_the_start_and_the_projection(november):
    early, whole = (season_of("2019-20", games=games).base.set_index("PLAYER_ID") for games in (17, 82))
    rest = (whole.select_dtypes("number") - early.select_dtypes("number")).query("GP >= 10")
    played = {"TS": rest.eval("50 * PTS / (FGA + 0.44 * FTA)"), "THREE_RATE": rest.eval("FG3A / FGA")}
    outlook = november.sql("FROM player_outlook").df().set_index(["variable", "player_id"])
    for variable, figures in played.items():
        rows = outlook.loc[variable].loc[figures.index]
        errors = rows[["q50", "actual", "preseason"]].sub(figures, axis=0).abs().mean()
        assert errors.idxmin() == "q50"
        assert 0.83 < figures.between(rows["q05"], rows["q95"]).mean() < 0.97


def test_a_night_projects_only_from_what_changed_and_the_rest_goes_with_the_last_game():
    db = league(*SEASONS[:3])
    assert project(db) == {"2016-17": "waiting", "2017-18": "trained", "2018-19": "trained"}
    assert play(db, 1)["2018-19"] == "trained"  # for the rookie
    assert column(db, "SELECT count(*) / 13 FROM rest_of_season") == [len(season_of("2019-20", games=1).base)]
    for games, status in [(2, "trained"), (2, "unchanged")]:
        before = db.sql("FROM rest_of_season").fetchall()
        assert play(db, games) == {
            "2016-17": "waiting",
            "2017-18": "unchanged",
            "2018-19": "unchanged",
            "2019-20": status,
        }
        assert (db.sql("FROM rest_of_season").fetchall() == before) == (status == "unchanged")
    play(db, 82)
    assert db.sql("FROM rest_of_season").fetchall() == []
    assert column(db, "SELECT DISTINCT projected_season FROM player_outlook") == ["2020-21"]


def test_aging_follows_the_same_players_although_the_old_ones_are_the_best():
    db = league(*SEASONS)
    db.execute("""
        UPDATE player_seasons SET age = 20 + player_id % 16 + season[:4]::INTEGER - 2016;
        UPDATE player_seasons
        SET dreb = dreb + 2 + player_id % 16 + if(player_id % 16 < 8, 0.5, -0.5) * (season[:4]::INTEGER - 2016)
    """)
    project(db)
    aging = read_aging(db)
    assert column(db, "SELECT regr_slope(dreb, age) FROM player_stats")[0] > 0.5
    assert aging.change(21, 25)["DREB"] == pytest.approx(2, abs=1)
    assert aging.change(32, 36)["DREB"] == pytest.approx(-2, abs=1)
    assert aging.change(26, 60) == {}


def test_a_file_without_steals_keeps_the_answers_and_fails_nothing():
    db = league(*SEASONS[2:])
    train(db, "[studies.skills]")
    before = projected(db, "2020-21"), db.sql("FROM player_impact ORDER BY ALL").fetchall()
    season = generated_season("2019-20", n_players=300)
    season.base = season.base.drop(columns=["STL", "BLK"])
    store(db, season)
    assert train(db, "[studies.skills]")["skills", "2019-20"][2:] == (
        "waiting",
        "the season has no values of STL_36, BLK_36",
    )
    assert column(db, "SELECT DISTINCT status FROM pending_models") == ["waiting"]
    assert (projected(db, "2020-21"), db.sql("FROM player_impact ORDER BY ALL").fetchall()) == before


def imported(db, season, players=None):
    """Store a season as an import, perhaps of some players alone."""
    if players is not None:
        only(season, players)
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
