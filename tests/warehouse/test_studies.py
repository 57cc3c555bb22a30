import pandas as pd
import pytest

from pgmpy_npbn import NonparanormalHillClimb
from tests.support.training import studies_of
from warehouse.errors import WarehouseError
from warehouse.studies.estimator import make_search
from warehouse.studies.evidence import resolve_evidence


def test_the_built_in_studies(nba_tiers):
    paper, skills = studies_of("").values()
    assert (skills.name, skills.target, len(skills.variables), skills.window) == ("skills", "REL_NET", 11, 5)
    assert (paper.ties, paper.dependence, paper.n_components, paper.search.moves) == ("midrank", None, None, "arcs")
    assert (paper.name, paper.target, len(paper.variables)) == ("paper", "WIN", 14)
    assert paper.tiers == nba_tiers
    assert (paper.min_games, paper.min_minutes, paper.baseline) == (10, 6, {"MIN": 26, "AGE": 27})
    search = paper.search
    assert (search.scoring_method, search.n_bootstraps, search.threshold, search.seed) == ("aic-g", 500, 0.7, 0)


def test_the_paper_study_searches_as_the_paper_does():
    search = make_search(studies_of("")["paper"])
    same = NonparanormalHillClimb.paper(expert_knowledge=search.expert_knowledge, seed=0, show_progress=False)
    assert search.get_params(deep=False) == same.get_params(deep=False)


def test_a_study_inherits_as_much_of_the_paper_as_applies():
    study = studies_of('studies.small.variables = ["win", "OffRtg", "ts_pct", "AGE"]')["small"]
    assert study.variables == ["WIN", "OFFRTG", "TS_PCT", "AGE"]
    assert study.tiers == [["AGE"], ["TS_PCT"], ["OFFRTG"], ["WIN"]]
    assert study.baseline == {"AGE": 27}
    assert list(study.scenarios) == ["baseline", "better_offense", "win_75", "age_26", "age_35"]


def test_a_study_without_the_papers_target_explains_its_first_number():
    assert studies_of('studies.s.variables = ["POSITION", "PTS", "REB"]')["s"].target == "PTS"
    assert studies_of('studies.paper.variables = ["PTS", "REB"]')["paper"].target == "PTS"


def test_a_study_may_extend_skills_or_nothing():
    studies = studies_of("""
        studies.skills.min_games = 50
        studies.tall = {extends = "skills", variables = ["REL_NET", "HEIGHT", "USG", "TS"], search.seed = 3}
        studies.bare = {extends = "none", variables = ["AGE", "WIN"]}
    """)
    tall, bare = studies["tall"], studies["bare"]
    assert (tall.target, tall.tiers, tall.window) == ("REL_NET", [["USG", "TS", "HEIGHT"], ["REL_NET"]], 5)
    assert (tall.ties, tall.min_games, tall.search.threshold, tall.search.seed) == ("auto", 10, 0.7, 3)
    assert (bare.target, bare.tiers, bare.scenarios, bare.search.threshold) == ("AGE", [], {}, None)


def test_labels_come_from_the_study_or_else_the_warehouse():
    study = studies_of("""[studies.s]
        variables = ["DEFRTG", "PIE", "AGE"]
        labels.age = {unit = "summers", better = "lower"}""")["s"]
    assert [(study.label(name).unit, study.label(name).better) for name in study.variables] == [
        ("points per 100 possessions", "lower"),
        ("", None),
        ("summers", "lower"),
    ]
    assert (study.label("PIE").name, study.label("AGE").name) == ("PIE", "Age")


def test_a_label_that_gives_only_a_name_keeps_the_unit_and_the_direction():
    label = studies_of('studies.s.labels.DEFRTG.name = "Points allowed"')["s"].label("DEFRTG")
    assert (label.name, label.unit, label.better) == ("Points allowed", "points per 100 possessions", "lower")


def test_a_window_counts_years_and_not_stored_seasons():
    study = studies_of("studies.s.window = 2")["s"]
    assert study.windows(["2015-16", "2018-19", "2019-20"]) == [["2015-16"], ["2018-19"], ["2018-19", "2019-20"]]


def test_a_scenario_without_a_description_is_described_by_its_evidence():
    study = studies_of('studies.s.scenarios.busy.evidence = {usg = "q90", MIN = 30}')["s"]
    assert [scenario.description for scenario in study.scenarios.values()] == ["USG q90, MIN 30"]


@pytest.mark.parametrize(
    ("seasons", "windows"),
    [
        (None, [["2017-18"], ["2018-19"], ["2019-20"]]),
        ("2018-19:", [["2018-19", "2019-20"]]),
        ("2000-01:2018-19", [["2017-18", "2018-19"]]),
        ("2018-19", [["2018-19"]]),
        ("2000-01:2001-02", []),
    ],
)
def test_windows(seasons, windows):
    study = studies_of(f'studies.s.seasons = "{seasons}"' if seasons else "[studies.s]")["s"]
    assert study.windows(["2017-18", "2018-19", "2019-20"]) == windows


@pytest.mark.parametrize(
    ("line", "key", "cause"),
    [
        ("position = 'G'", "position", "Did you mean 'positions'"),
        ("positions = ['guard']", "positions[0]", 'Choose from "G", "F" and "C"'),
        ("search.scoring_method = 'bic'", "search.scoring_method", '"bic-g"'),
        ("search.threshold = 'high'", "search.threshold", '"auto"'),
        ("search.resample = 'team'", "search.resample", '"teams"'),
        ("min_games = -1", "min_games", ">= 0"),
        ("min_minutes = 'six'", "min_minutes", "got `str`"),
        ("seasons = '2015-17:'", "seasons", "is not a season"),
        ("seasons = ':2014-15'", "seasons", "one window"),
        ("seasons = '2019-20:2015-16'", "seasons", "backwards"),
        ("seasons = '2015-16,2019-20'", "seasons", "one window"),
        ("variables = ['WIN', 'TS_PTC']", "variables", "Did you mean 'TS_PCT'"),
        ("variables = ['WIN', 'PLAYER_NAME']", "variables", "Unknown column 'PLAYER_NAME'"),
        ("variables = ['WIN', 'win']", "variables", "more than once"),
        ("variables = ['WIN']", "variables", "at least 2"),
        ("variables = ['WIN', 'AGE\"; DROP TABLE models; --']", "variables", "Unknown column"),
        ("variables = ['POSITION', 'AGE']\ntarget = 'position'", "target", "must be a number"),
        ("extends = 'skill'", "extends", "Did you mean 'skills'"),
        ("n_components = 'many'", "n_components", '"auto"'),
        ("dependence = 'trees'", "dependence", '"boosted"'),
        ("n_components = 0", "n_components", ">= 1"),
        ("seasons = '2015-16:'\nwindow = 3", "seasons", "either"),
        ("bounds.WIN = [100, 0]", "bounds.WIN", "least and the greatest"),
        ("labels.WIN.units = 'games'", "labels.WIN.units", "Did you mean 'unit'"),
        ("labels.WIN.better = 'more'", "labels.WIN.better", '"higher"'),
        ("query = 3", "query", "got `int`"),
        ("query = 'SELEC 1'", "query", "SELEC"),
        ("query = 'FROM player_stat'", "query", "player_stats"),
        ("query = \"FROM 'absent.csv'\"", "query", "absent.csv"),
        ("query = 'DELETE FROM models'", "query", "a query that reads"),
        ("query = 'SELECT season, team, usg, ts FROM player_stats'", "query", "no column id and no name"),
        ("query = 'SELECT 1 season, 1 id, 1 AS name, 1 team, 1 a, now() b'", "query", "B is of type TIMESTAMP"),
        ("query = 'SELECT 1 season, 1 id, 1 AS name, 1 team, 1 a, 2 A'", "query", "two columns named A"),
        ("query = 'SELECT 1 season, 1 id, 1 AS name, 1 team, 1 a'", "query", "at least 2"),
        ("query = 'FROM player_stats'\npositions = ['C']", "positions", "WHERE"),
        ("target = 'net_rating'", "target", "NET_RATING is not among this study's variables"),
        ("target = 'WINS'", "target", "Did you mean 'WIN'"),
        ("tiers = ['AGE', 'WIN']", "tiers[0]", "Expected `array`"),
        ("tiers = [['AGE'], ['AGE', 'WIN']]", "tiers", "more than once"),
        ("tiers = [['AGES'], ['WIN']]", "tiers", "Did you mean 'AGE'"),
        ("baseline.MINS = 20", "baseline.MINS", "Did you mean 'MIN'"),
        ("search.bootstraps = 100", "search.bootstraps", "Did you mean 'n_bootstraps'"),
        ("search.threshold = 70", "search.threshold", "<= 1"),
        ("search.n_bootstraps = 1000000000", "search.n_bootstraps", "<= 100000"),
        ("search.forbidden_arcs = [['AGE', 'WON']]", "search.forbidden_arcs", "Did you mean 'WIN'"),
        ("search.required_arcs = [['WIN', 'AGE']]", "search.required_arcs", "earlier tier"),
        ("scenarios = 3", "scenarios", "got `int`"),
        ("scenarios.hot.EFG = 60", "scenarios.hot.EFG", "evidence"),
        ("scenarios.hot.description = 'x'", "scenarios.hot", "`evidence`"),
        ("scenarios.hot.evidence.EFG = '+10'", "scenarios.hot.evidence.EFG", "+10%"),
        ("scenarios.hot.evidence.EFG = nan", "scenarios.hot.evidence.EFG", "Cannot read"),
        ("scenarios.hot.evidence.EFG = true", "scenarios.hot.evidence.EFG", "Cannot read"),
        ("scenarios.hot.evidence = {EFG = 50, efg = 60}", "scenarios.hot.evidence", "more than once"),
    ],
)
def test_a_mistake_is_reported_with_its_key(line, key, cause):
    with pytest.raises(WarehouseError) as caught:
        studies_of(f"[studies.mine]\n{line}")
    assert f"studies.mine.{key}: " in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize("name", ["", "guards ", "projections"])
def test_a_name_that_no_address_could_hold_is_refused(name):
    with pytest.raises(WarehouseError, match="A name cannot be"):
        studies_of(f'[studies."{name}"]')


ROWS = pd.DataFrame({"WIN": [10, 20, None, 60], "AST": [50.0, 400, 20, 0], "POSITION": pd.Categorical(list("GGFC"))})


@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        ({"WIN": 75}, 75),
        ({"WIN": "95%"}, 95),
        ({"WIN": "+10%"}, 33),
        ({"WIN": "Q75"}, 40),
        ({"WIN": "q50..120"}, (20, 120)),
        ({"POSITION": "g|c"}, {"G", "C"}),
        ({"AST": 300}, 300),  # these are totals, so the percentage's bounds do not apply
    ],
)
def test_evidence_resolves_among_the_rows(written, meaning):
    assert resolve_evidence(studies_of("")["paper"], written, ROWS) == dict.fromkeys(written, meaning)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"WIN": 150}, "never above 100"),
        ({"WIN": "<-5"}, "never below 0"),
        ({"POSITION": "PG"}, "POSITION: Cannot read"),
    ],
)
def test_impossible_evidence_is_refused(written, cause):
    with pytest.raises(ValueError, match=cause):
        resolve_evidence(studies_of("")["paper"], written, ROWS)
