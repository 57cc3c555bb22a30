"""How often `scenario_intervals` covers the truth in simulated leagues: ``python -m benchmarks.interval_coverage``."""

import sys
from typing import Any

import numpy as np
import pandas as pd
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import stats

from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, scenario_intervals

TEAMS = np.arange(30).repeat(15)
MARGINS = {
    "age": stats.gamma(4, loc=18, scale=2),
    "minutes": stats.beta(2, 2, loc=6, scale=32),
    "shooting": stats.norm(52, 6),
    "rebounds": stats.lognorm(0.7, scale=3.5),
    "pace": stats.norm(101, 3),
    "offense": stats.logistic(108, 2.6),
    "defense": stats.norm(109, 4.3),
    "win": stats.beta(4, 4, scale=100),
}
ARCS = {
    ("age", "minutes"): 0.2,
    ("minutes", "shooting"): 0.25,
    ("rebounds", "shooting"): 0.3,
    ("shooting", "offense"): 0.4,
    ("minutes", "offense"): 0.4,
    ("minutes", "defense"): 0.25,
    ("pace", "defense"): 0.1,
    ("defense", "win"): -0.45,
    ("offense", "win"): 0.55,
    ("age", "win"): 0.2,
    ("pace", "win"): -0.08,
}
TIERS = [["age"], ["minutes", "shooting", "rebounds", "pace"], ["offense", "defense"], ["win"]]
# The share of each variable's own noise that team-mates have in common.
TEAM_SHARES = {"age": 0.1, "pace": 0.5, "offense": 0.4, "defense": 0.5, "win": 0.75}
BASELINE = {"minutes": 26, "age": 27}
SCENARIOS = {
    "offense": {"offense": 117},
    "defense": {"defense": 101},
    "shooting": {"shooting": 58},
    "pace": {"pace": 105},
    "age": {"age": 34},
}
METHODS = {"teams, own graphs": (TEAMS, True), "teams, one graph": (TEAMS, False), "players, own graphs": (None, True)}
SEARCHES: dict[str, Any] = {"default": NonparanormalHillClimb, "paper": NonparanormalHillClimb.paper}

TRUTH = CopulaBayesianNetwork.from_experts(MARGINS, ARCS)


def simulate_league(rng: np.random.Generator) -> pd.DataFrame:
    """Each player follows `TRUTH`, but team-mates resemble each other."""
    shares = np.array([TEAM_SHARES.get(name, 0) for name in MARGINS])
    shape = len(TEAMS), len(MARGINS)
    noise = np.sqrt(shares) * rng.normal(size=shape)[TEAMS] + np.sqrt(1 - shares) * rng.normal(size=shape)
    # The margins are listed parents first, so this factor passes each variable's noise on to its descendants.
    scores = noise @ np.linalg.cholesky(TRUTH.joint.correlation).T
    return pd.DataFrame({name: MARGINS[name].ppf(u) for name, u in zip(MARGINS, stats.norm.cdf(scores.T), strict=True)})


def coverage(n_leagues: int, methods: list[str], seed: int, method_of_search: str = "paper") -> pd.DataFrame:
    """The share of 90% intervals that hold the true change in ``win``: a row per method, a column per scenario."""
    rng = np.random.default_rng(seed)
    base, *means = (TRUTH.query("win", BASELINE | given).summary().iloc[0, 0] for given in [{}, *SCENARIOS.values()])
    changes = np.array(means) - base
    hits = pd.DataFrame(0, index=methods, columns=list(SCENARIOS))
    for league in range(n_leagues):
        players = simulate_league(rng)
        search = SEARCHES[method_of_search](expert_knowledge=ExpertKnowledge(temporal_order=TIERS), seed=league)
        model = CopulaBayesianNetwork(search.fit(players).causal_graph_).fit(players)
        for method in methods:
            groups, climb = METHODS[method]
            options: dict[str, Any] = {"search": search if climb else None, "groups": groups, "seed": league}
            win = scenario_intervals(model, players, SCENARIOS, baseline=BASELINE, variables=["win"], **options)
            hits.loc[method] += ((win["change_low"] <= changes) & (changes <= win["change_high"])).to_numpy()
    return hits / n_leagues


def main(n_leagues: int = 150) -> None:
    shares = pd.concat({name: coverage(n_leagues, list(METHODS), 0, name) for name in SEARCHES})
    table = (100 * shares).round().reset_index(names=["search", "resampling"])
    target = "Target for teams with their own graphs: 85 to 95"
    print_table(f"90% intervals that hold the true change in {n_leagues} simulated leagues, %. {target}", table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
