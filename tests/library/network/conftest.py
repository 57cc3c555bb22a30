import pandas as pd
import pytest

from pgmpy_npbn import CopulaBayesianNetwork


@pytest.fixture
def nba_model(reference_data, nba_players):
    """The 2019-20 table on the graph that bnlearn averages."""
    arcs = pd.read_csv(reference_data / "bnlearn" / "averaged_2019-20.csv")
    return CopulaBayesianNetwork(arcs.iloc[:, :2].to_numpy().tolist()).fit(nba_players)
