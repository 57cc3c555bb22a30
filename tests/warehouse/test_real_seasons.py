"""A backfill of the real seasons. It is the suite's longest run, so one test makes it and checks all that it stores."""

from datetime import UTC, datetime

import pandas as pd
import pytest

from benchmarks.accuracy import players as accuracy
from tests.support.nba_server import replay
from tests.support.training import column
from warehouse.answers.aging import read_aging
from warehouse.storage.reading import open_database


def test_real_seasons_are_stored_and_their_answers_meet_their_targets(service, reference_data, nba_table):
    with replay(reference_data) as url:
        result = service.succeed("refresh", "--seasons", accuracy.REPLAYED, base_url=url, playoffs="true")
    assert_seasons_are_stored(service, result, nba_table)

    service.now = datetime(2025, 11, 28, tzinfo=UTC)
    service.succeed("import", *accuracy.later_seasons(reference_data))
    with open_database(service.db) as connection:
        assert_answers_meet_their_targets(connection, reference_data)


def assert_seasons_are_stored(service, result, nba_table):
    assert len(service.seasons("player_seasons")) == 24
    assert service.seasons("models") == service.seasons("player_seasons")
    assert service.seasons("team_seasons") == service.seasons("playoff_seasons") == service.seasons()[:-1]
    assert "no teams for 2023-24" in result.stderr
    assert service.query("FROM team_seasons ANTI JOIN player_seasons USING (season, team)") == []
    assert service.query("SELECT player_id FROM player_stats GROUP BY 1 HAVING count(DISTINCT player_name) > 1") == []
    assert ["2019-20", "529", "445", "paper", "trained,"] in [line.split()[:5] for line in result.stdout.splitlines()]
    with open_database(service.db) as connection:
        stored = connection.sql("FROM player_seasons WHERE season = '2019-20' ORDER BY player_id").df()
    qualified = stored[stored["qualified"]].rename(columns=str.upper)[nba_table.columns].reset_index(drop=True)
    assert len(stored) == 529
    for season, most_games in service.query("SELECT season, max(gp) FROM player_seasons GROUP BY season"):
        assert 0 <= most_games - {"2011-12": 66, "2019-20": 74, "2020-21": 72}.get(season, 82) <= 3
    assert stored["position"].notna().mean() > 0.95
    pd.testing.assert_frame_equal(qualified, nba_table.sort_values("PLAYER_ID", ignore_index=True), check_dtype=False)


def assert_answers_meet_their_targets(connection, reference_data):
    ranks, raptor = accuracy.mvp_ranks(connection), accuracy.raptor_correlations(connection, reference_data)
    assert len(ranks) == 24
    assert ranks["rank"].median() <= 3
    assert raptor.eval("total >= 0.86 and offense >= 0.8 and defense >= 0.8").all()
    assert accuracy.team_sums(connection).at[0, "root mean square"] <= 1.5

    errors = accuracy.projection_errors(connection).query("variable != 'IMPACT'")
    assert errors["of the weighted mean's"].mean() <= 0.945
    assert accuracy.projection_coverage(connection)["covered, %"].between(86, 93).tolist() == [True] * 5
    rest = accuracy.rest_of_season_errors(connection, reference_data)
    assert (rest[["of the season to date's", "of the projection's"]].mean() < 0.95).all()
    assert read_aging(connection).change(26, 35)["MIN"] == pytest.approx(-10, abs=2.5)

    green = "SELECT rel_net FROM player_stats WHERE season = '2024-25' AND player_name = 'Javonte Green'"
    assert column(connection, green) == [None]
    covered = """
        SELECT avg((actual BETWEEN expected_low AND expected_high)::INTEGER)
        FROM player_expectations JOIN player_seasons USING (season, player_id) GROUP BY study, gp < 25, gp < 60
    """
    assert column(connection, covered) == pytest.approx([0.9] * 6, abs=0.035)
    scenarios = connection.sql("FROM scenarios").df()
    assert scenarios.eval("mean_low <= mean <= mean_high and change_low <= change <= change_high").all()
