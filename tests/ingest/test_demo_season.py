import pytest
from pgmpy.causal_discovery import ExpertKnowledge

from ingest.checks import check_season
from ingest.variables import VARIABLES
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from warehouse.loading import demo_season


@pytest.fixture(scope="module")
def players():
    return check_season(demo_season.simulated_season()).players


def test_the_season_is_seeded_and_says_that_it_is_simulated():
    first = demo_season.simulated_season()
    demo_season._players.cache_clear()
    assert demo_season.simulated_season() == first
    assert (first.season, first.source) == ("2019-20", "simulated")


def test_players_and_teams_are_plainly_invented(players):
    assert (len(players), players["qualified"].sum(), players["team"].nunique()) == (529, 445, 30)
    assert players["player_name"].str.fullmatch(r"Player \d{3}").all()
    assert players["team"].str.fullmatch(r"T\d\d").all()
    assert (players["player_id"] < 0).all()


def test_team_mates_share_most_of_their_winning(players):
    between_teams = players.groupby("team")["win"].transform("mean").var()
    assert between_teams / players["win"].var() == pytest.approx(0.75, abs=0.07)


def test_everyone_has_a_position_that_suits_his_game(players):
    by_position = players.groupby(players["player_id"].map(demo_season.simulated_positions()))
    assert by_position.size().sum() == len(players)
    assert (by_position["ast"].mean().idxmax(), by_position["oreb"].mean().idxmax()) == ("G", "C")


def test_the_findings_resemble_those_of_the_real_season(players, nba_tiers):
    data = players.query("qualified").rename(columns=str.upper)[list(VARIABLES)]
    search = NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(temporal_order=nba_tiers), seed=0).fit(data)
    model = CopulaBayesianNetwork(search.causal_graph_).fit(data)
    assert len(model.edges) == pytest.approx(33, abs=4)
    assert data["OFFRTG"].max() > 121  # The paper's first scenario is no extrapolation.
    assert set(model.get_parents("WIN")) == {"OFFRTG", "DEFRTG", "AGE"}
    for change, real in [({}, 49.8), ({"OFFRTG": 121}, 65.7), ({"DEFRTG": 99}, 65.8)]:
        win = model.query(["WIN"], evidence={"MIN": 26, "AGE": 27} | change).summary().loc["WIN", "mean"]
        assert win == pytest.approx(real, abs=1)
