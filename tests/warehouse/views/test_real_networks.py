import gzip

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from pgmpy.causal_discovery import ExpertKnowledge

from ingest.checks import check_season
from ingest.season import RawSeason
from ingest.variables import VARIABLES
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from pgmpy_npbn.plots import plot_network
from tests.support.pictures import assert_network_is_clear


@pytest.mark.parametrize("season", [f"{year}-{year - 1999:02}" for year in range(2000, 2024)])
def test_nothing_collides_in_a_real_season(reference_data, nba_tiers, season):
    files = [reference_data / "nba" / "responses" / f"{season}.{table}.json.gz" for table in ("advanced", "base")]
    players = check_season(RawSeason(season, "nba.com", *(gzip.decompress(f.read_bytes()) for f in files))).players
    data = players[players["qualified"]].rename(columns=str.upper)[list(VARIABLES)]
    search = NonparanormalHillClimb.paper(expert_knowledge=ExpertKnowledge(temporal_order=nba_tiers), seed=0).fit(data)
    model = CopulaBayesianNetwork(search.causal_graph_).fit(data)

    ax = plot_network(model, "WIN", ax=FigureCanvasAgg(Figure(figsize=(9, 12))).figure.add_axes((0, 0, 1, 1)))
    assert len(model.edges) > 25
    assert_network_is_clear(ax, model.arc_correlations().set_index(["parent", "child"])["rank_correlation"].to_dict())
