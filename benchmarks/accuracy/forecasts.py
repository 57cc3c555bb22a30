"""How well each network predicts the players of NBA teams that it was not trained on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from pgmpy.base import DAG
from pgmpy.causal_discovery import ExpertKnowledge
from pgmpy.models import LinearGaussianBayesianNetwork
from scipy import stats
from sklearn.model_selection import GroupKFold

import warehouse
from benchmarks.accuracy.gaussian import gaussian_graph
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb
from warehouse.answers.models import read_players, read_study

LEVELS = np.arange(1, 100) / 100
N_FOLDS = 5


def on_held_out_teams(db: Path) -> pd.DataFrame:
    """A row per season, fold, variable and network, with the mean CRPS and the coverage of the 90% interval."""
    tables = []
    with warehouse.connect(db) as connection:
        for (season,) in connection.sql("SELECT season FROM models WHERE study = 'paper' ORDER BY ALL").fetchall():
            players, tiers = read_players(connection, season).dropna(), read_study(connection, season).tiers
            data = players[[name for tier in tiers for name in tier]]
            for train, test in GroupKFold(N_FOLDS).split(data, groups=players["team"]):
                tables.append(pd.DataFrame(_score_fold(data.iloc[train], data.iloc[test], tiers)).assign(season=season))
    return pd.concat(tables)


def summary(scores: pd.DataFrame, by: str) -> pd.DataFrame:
    """Variables differ in unit, so the ratios of their CRPS are averaged, not the scores."""
    means = scores.pivot_table(["crps", "coverage"], ["season", "variable"], "network")
    crps, coverage = means["crps"], 100 * means["coverage"]
    table = pd.DataFrame(
        {
            "CRPS, ours / Gaussian": crps["ours"] / crps["gaussian"],
            "CRPS, ours / Gaussian on our graph": crps["ours"] / crps["gaussian on our graph"],
            "coverage %, ours": coverage["ours"],
            "coverage %, Gaussian": coverage["gaussian"],
        }
    )
    return pd.concat([table.groupby(by).mean(), table.mean().to_frame("all").T]).reset_index(names=by)


def score_quantiles(quantiles: np.ndarray, actual: np.ndarray) -> dict[str, float]:
    """The CRPS is twice the integral of the pinball loss over the levels."""
    error = actual[:, None] - quantiles
    low, high = quantiles[:, np.isin(LEVELS, [0.05, 0.95])].T
    return {
        "crps": 2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).mean(),
        "coverage": np.mean((low <= actual) & (actual <= high)),
    }


def _score_fold(train: pd.DataFrame, test: pd.DataFrame, tiers: list[list[str]]) -> Iterator[dict[str, object]]:
    graph = (
        NonparanormalHillClimb(expert_knowledge=ExpertKnowledge(temporal_order=tiers), seed=0).fit(train).causal_graph_
    )
    ours = CopulaBayesianNetwork(graph).fit(train)
    gaussians = {
        "gaussian": _fit_gaussian(gaussian_graph(train, "aic-g", tiers), train),
        "gaussian on our graph": _fit_gaussian(graph, train),
    }
    for variable in test:
        known = test.drop(columns=variable)
        forecasts = {"ours": ours.predict_quantiles(known, LEVELS).to_numpy()}
        for name, network in gaussians.items():
            _, mean, variance = network.predict_probability(known)
            forecasts[name] = mean + np.sqrt(variance) * stats.norm.ppf(LEVELS)
        for name, quantiles in forecasts.items():
            yield {"variable": variable, "network": name, **score_quantiles(quantiles, test[variable].to_numpy())}


def _fit_gaussian(graph: DAG, data: pd.DataFrame) -> LinearGaussianBayesianNetwork:
    network = LinearGaussianBayesianNetwork(list(graph.edges))
    network.add_nodes_from(data)
    return network.fit(data)
