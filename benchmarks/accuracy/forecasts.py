"""How well each network predicts the players of NBA teams that it was not trained on."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy import stats
from sklearn.model_selection import GroupKFold

from benchmarks.accuracy.gaussian import gaussian_graph
from benchmarks.accuracy.players import real_warehouse
from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb

LEVELS = np.arange(1, 100) / 100
N_FOLDS = 5
POOLED_SEASONS = 5
TIERS = [
    ["age"],
    ["min", "usg", "ast", "ast_ratio", "oreb", "dreb", "to_ratio", "efg", "fta_rate", "pace"],
    ["offrtg", "defrtg"],
    ["win"],
]
VARIABLES = [name for tier in TIERS for name in tier]


def main() -> None:
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    if not (folder := os.environ.get("NPBN_TEST_DATA")):
        print("The NBA forecasts were left out: point NPBN_TEST_DATA at the reference data.\n")
        return
    with real_warehouse(Path(folder).resolve()) as connection:
        players = connection.sql("FROM player_seasons WHERE qualified ORDER BY season, player_id").df()
    seasons = players["season"].unique().tolist()
    pooled = on_held_out_teams(players, [seasons[:POOLED_SEASONS], seasons[-POOLED_SEASONS:]])
    print_table("NBA, five seasons pooled, by variable", summary(pooled, "variable"))
    print_table("NBA, five seasons pooled", summary(pooled, "seasons"))
    print_table("NBA, single seasons", summary(on_held_out_teams(players, [seasons[:1], seasons[-1:]]), "seasons"))


def on_held_out_teams(players: pd.DataFrame, windows: list[list[str]]) -> pd.DataFrame:
    """A row per window of seasons, fold, variable and network, with the mean CRPS and the 90% interval's coverage."""
    tables = []
    for seasons in windows:
        rows = players[players["season"].isin(seasons)].dropna(subset=VARIABLES)
        data, label = rows[VARIABLES].astype(float), " to ".join(sorted({seasons[0], seasons[-1]}))
        for train, test in GroupKFold(N_FOLDS).split(data, groups=rows["team"]):
            tables.append(pd.DataFrame(_score_fold(data.iloc[train], data.iloc[test])).assign(seasons=label))
    return pd.concat(tables)


def summary(scores: pd.DataFrame, by: str) -> pd.DataFrame:
    """Variables differ in unit, so the ratios of their CRPS are averaged, not the scores."""
    means = scores.pivot_table(["crps", "coverage"], ["seasons", "variable"], "network")
    ratios = means["crps"].drop(columns="Gaussian network").div(means["crps", "Gaussian network"], axis=0)
    table = ratios.add_prefix("CRPS ratio, ").join(100 * means["coverage"].add_prefix("coverage %, "))
    return pd.concat([table.groupby(by).mean(), table.mean().to_frame("all").T]).reset_index(names=by)


def score_quantiles(quantiles: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """The CRPS is twice the integral of the pinball loss over the levels."""
    error = actual[:, None] - quantiles
    low, high = quantiles[:, np.isin(LEVELS, [0.05, 0.95])].T
    return {
        "crps": 2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).mean(),
        "coverage": np.mean((low <= actual) & (actual <= high)),
    }


def _score_fold(train: pd.DataFrame, test: pd.DataFrame) -> Iterator[dict[str, object]]:
    search = NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(temporal_order=TIERS), n_bootstraps=0, seed=0)
    mixture = CopulaBayesianNetwork.from_data(train, search)
    ours = {"auto": mixture, "one component": mixture.copy().fit(train)}
    gaussian = _fit_gaussian(gaussian_graph(train, "aic-g", TIERS), train)
    for variable in test:
        known = test.drop(columns=variable)
        forecasts = {name: network.predict_quantiles(known, LEVELS).to_numpy() for name, network in ours.items()}
        _, mean, variance = gaussian.predict_probability(known)
        forecasts["Gaussian network"] = mean + np.sqrt(variance) * stats.norm.ppf(LEVELS)
        for name, quantiles in forecasts.items():
            yield {"variable": variable, "network": name, **score_quantiles(quantiles, test[variable].to_numpy())}


def _fit_gaussian(graph: DAG, data: pd.DataFrame) -> LinearGaussianBayesianNetwork:
    network = LinearGaussianBayesianNetwork(list(graph.edges))
    network.add_nodes_from(data)
    return network.fit(data)


if __name__ == "__main__":
    main()
