"""How often `scenario_intervals` covers the truth on mixed tables: ``python -m benchmarks.accuracy.intervals``."""

import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from pgmpy.causal_discovery import ExpertKnowledge

from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, scenario_intervals
from tests.support.curved_networks import CurvedNetwork

N_ROWS = 500
TIERS = [["age", "region"], ["smoker", "stress", "plan"], ["visits"], ["cost"]]
STRESS = pd.CategoricalDtype(["low", "middle", "high"], ordered=True)
# Each is the figure that changes, the baseline and the scenario.
EFFECTS: dict[str, tuple[str, dict[str, Any], dict[str, Any]]] = {
    "cost by age": ("cost", {"age": 40}, {"age": 60}),
    "visits by smoker": ("visits", {"smoker": False}, {"smoker": True}),
    "visits by region": ("visits", {"region": "north"}, {"region": "south"}),
    "smoker by high cost": ("smoker", {}, {"cost": (200, None)}),
    "plan by stress": ("plan_basic", {"stress": "low"}, {"stress": "high"}),
}

Sample = tuple[pd.DataFrame, np.ndarray | None]


def patients(rng: np.random.Generator, n_rows: int, age: float | None = None) -> pd.DataFrame:
    """A Gaussian copula behind a yes/no, an ordinal, a zero-inflated and two unordered columns."""

    def child(*terms: tuple[float, np.ndarray], noise: float) -> np.ndarray:
        return np.asarray(sum(slope * parent for slope, parent in terms) + noise * rng.normal(size=n_rows))

    years, north, south = rng.normal(size=(3, n_rows))
    if age is not None:
        years[:] = (age - 50) / 12
    smoker = child((0.4, years), noise=0.9)
    stress = child((0.4, years), (0.5, north), (-0.3, south), noise=0.7)
    visits = child((0.5, smoker), (0.4, stress), noise=0.7)
    basic, plus = child((-0.5, years), noise=0.85), child((0.3, years), noise=0.95)
    columns = {
        "age": 50 + 12 * years,
        "region": np.select([north > 0.4, south > 0], ["north", "south"], "west"),
        "smoker": smoker > 0.8,
        "stress": pd.Categorical.from_codes(np.digitize(stress, [-0.5, 0.7]), dtype=STRESS),
        "plan": np.select([basic > 0.2, plus > 0], ["basic", "plus"], "top"),
        "visits": 4 * np.maximum(visits, 0) ** 1.5,
        "cost": 100 * np.exp(0.6 * child((0.6, visits), (0.3, years), noise=0.6)),
    }
    return pd.DataFrame(columns)


@cache
def true_change(effect: str) -> float:
    """From the matching rows among a million."""
    figure, *settings = EFFECTS[effect]
    means = []
    for evidence in settings:
        rows = patients(np.random.default_rng(0), 1_000_000, evidence.get("age"))
        for name, given in evidence.items():
            if name != "age":
                rows = rows[rows[name] >= given[0] if isinstance(given, tuple) else rows[name] == given]
        means.append(rows.assign(plan_basic=rows["plan"] == "basic")[figure].mean())
    return float(means[1] - means[0])


def complete(rng: np.random.Generator) -> Sample:
    return patients(rng, N_ROWS), None


def missing_anywhere(rng: np.random.Generator) -> Sample:
    data = patients(rng, N_ROWS).astype({"smoker": "boolean"})
    return data.mask(rng.random(data.shape) < 0.2), None


def missing_for_the_old(rng: np.random.Generator) -> Sample:
    data = patients(rng, N_ROWS)
    return data.assign(cost=data["cost"].mask(rng.random(N_ROWS) < np.where(data["age"] > 52, 0.8, 0.1))), None


def survey(rng: np.random.Generator) -> Sample:
    data = patients(rng, 2 * N_ROWS)
    chances = np.where(data["visits"] > 1, 0.9, 0.3)
    asked = rng.random(len(data)) < chances
    return data[asked], 1 / chances[asked]


SAMPLES: dict[str, Callable[[np.random.Generator], Sample]] = {
    "complete": complete,
    "a fifth missing": missing_anywhere,
    "cost missing for the old": missing_for_the_old,
    "survey weights": survey,
}


def mixed_coverage(kind: str, n_samples: int, seed: int = 0) -> pd.Series:
    """Per effect, the share of 90% intervals that hold the true change. The graph is learned each time."""
    rng, hits = np.random.default_rng(seed), pd.Series(0, index=list(EFFECTS))
    baseline = {name: before for name, (_, before, _) in EFFECTS.items()}
    scenarios = {name: after for name, (_, _, after) in EFFECTS.items()}
    search = NonparanormalHillClimb(n_bootstraps=0, expert_knowledge=ExpertKnowledge(temporal_order=TIERS), seed=seed)
    for sample in range(n_samples):
        data, weights = SAMPLES[kind](rng)
        model = CopulaBayesianNetwork.from_data(data, search, sample_weight=weights, n_components=1)
        options: dict[str, Any] = {"baseline": baseline, "search": search, "sample_weight": weights, "seed": sample}
        table = scenario_intervals(model, data, scenarios, **options).set_index(["scenario", "variable"])
        for name, (figure, _, _) in EFFECTS.items():
            low, high = table.loc[(name, figure), ["change_low", "change_high"]]
            hits[name] += low <= true_change(name) <= high
    return hits / n_samples


def mixture_coverage(n_samples: int, seed: int = 0) -> pd.Series:
    """The same for a mixture fitted to y = x² + noise, whose true mean at x is x²."""
    rng, points = np.random.default_rng(seed), np.array([-1.5, 0.0, 1.0])
    hits = np.zeros(len(points))
    for sample in range(n_samples):
        x, noise = rng.normal(size=(2, N_ROWS))
        data = pd.DataFrame({"x": x, "y": x**2 + 0.7 * noise})
        model = CopulaBayesianNetwork([("x", "y")]).fit(data, n_components=4)
        scenarios = {point: {"x": point} for point in points.tolist()}
        table = scenario_intervals(model, data, scenarios, search=None, variables=["y"], seed=sample)
        hits += ((table["mean_low"] <= points**2) & (points**2 <= table["mean_high"])).to_numpy()
    return pd.Series(hits / n_samples, [f"y at x = {point:g}" for point in points])


def boosted_coverage(n_samples: int, seed: int = 20) -> pd.Series:
    """The same for `from_data` on curved networks of 14 variables: each root's effect on each number that follows it.

    Seeing a root is setting it, so the truth comes from the generating equations. The cost is counted in refits.
    """
    hits, costs = [], []
    for sample in range(seed, seed + n_samples):
        truth, search = CurvedNetwork(sample, 14, 19), NonparanormalHillClimb(n_bootstraps=0, seed=sample)
        data = truth.simulate(2 * N_ROWS, sample)
        model = CopulaBayesianNetwork.from_data(data, search, dependence="boosted")
        roots = [name for name in truth.graph if truth.graph.succ[name] and not truth.graph.pred[name]]
        before, after = (
            {root: {root: truth.levels[root][at] if root in truth.levels else float(at)} for root in roots}
            for at in (0, 1)
        )
        numbers, start = [name for name in data if name not in truth.levels], time.process_time()
        model.refit(data)
        middle = time.process_time()
        table = scenario_intervals(model, data, after, baseline=before, variables=numbers, search=search, seed=sample)
        costs.append((time.process_time() - middle) / (middle - start))
        for root, own in table.groupby("scenario"):
            low, high = (truth.simulate(50_000, do=setting[root])[numbers].mean() for setting in (before, after))
            own = own[own["variable"].isin(nx.descendants(truth.graph, root))]
            changes = (high - low)[own["variable"]].to_numpy()
            hits += [*((own["change_low"] <= changes) & (changes <= own["change_high"]))]
    return pd.Series({"effects": len(hits), "held, %": 100 * np.mean(hits), "cost in fits": np.median(costs)})


def short_table_coverage(n_nodes: int, n_samples: int = 25) -> float:
    """The share of new values in their 90% ranges, after a Gaussian network is learned from 40 rows."""
    held = []
    for seed in range(n_samples):
        truth = CopulaBayesianNetwork.get_random(n_nodes, edge_prob=min(1, 3 / n_nodes), scale=0.7, seed=seed)
        data, search = truth.simulate(240, seed=seed), NonparanormalHillClimb(n_bootstraps=0, seed=0)
        model = CopulaBayesianNetwork.from_data(data[:40], search, dependence="gaussian", formulas=None)
        for name in data.columns[:3]:
            low, high = model.predict_quantiles(data[40:], [0.05, 0.95], [name]).to_numpy().T
            held.append(data[name][40:].between(low, high).mean())
    return float(np.mean(held))


def main(n_samples: int = 40) -> None:
    mixed = pd.DataFrame({kind: mixed_coverage(kind, n_samples) for kind in SAMPLES}).T
    mixed["all"] = mixed.mean(axis=1)
    title = f"90% intervals that hold the truth in {n_samples} mixed tables, %. Target: 85 to 95"
    print_table(title, (100 * mixed).reset_index(names=""))
    curved = mixture_coverage(n_samples).to_frame().T
    print_table(f"The same for a mixture, in {n_samples} tables. Target: 85 to 95", 100 * curved)
    boosted = boosted_coverage(n_networks := max(n_samples * 3 // 4, 1)).to_frame().T
    print_table(f"The same for {n_networks} boosted networks. Targets: 85 to 95, at a cost of at most 20", boosted)
    short = pd.DataFrame([{f"{size} variables": 100 * short_table_coverage(size) for size in (3, 8, 14)}])
    print_table("90% ranges that hold a new value after a fit to 40 rows, %. Target: 87 to 93", short)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
