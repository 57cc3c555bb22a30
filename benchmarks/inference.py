"""Queries and predictions beside PyBanshee: on its cities example, or without NPBN_TEST_DATA on rows like those."""

import itertools
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.peers import FOLDER, banshee_python
from benchmarks.table import Row, median_seconds
from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.curved_networks import CurvedNetwork

PARENTS = {
    "climate": [],
    "arts": ["recreation"],
    "recreation": ["economics", "climate"],
    "economics": [],
    "safety": ["arts", "recreation", "economics", "climate"],
}
N_CITIES, N_PREDICTED, N_PREDICTED_BY_PEER = 329, 20_000, 200


def measure() -> Iterator[Row]:
    rng = np.random.default_rng()
    cities = _cities(rng)
    yield from _on_cities(cities, 1, "", (24, 4500))
    yield from _on_cities(cities, 8, ", 8 components", (3, 100))

    truth = CopulaBayesianNetwork.get_random(11, edge_prob=0.4, seed=int(rng.integers(2**32)))
    data = truth.simulate(1000)
    *evidence, target = truth
    for name, n_levels in zip(evidence, itertools.cycle([2, 3, 5]), strict=False):
        data[name] = pd.qcut(data[name], n_levels, labels=False)
    model = truth.copy().fit(data, dependence="gaussian")
    yield _predict("predict, 20,000 rows with 10 tied columns", model, data, target, 30)
    yield from _boosted(CurvedNetwork(int(rng.integers(2**32)), n_nodes=14, n_arcs=22))


def _boosted(truth: CurvedNetwork) -> Iterator[Row]:
    """PyBanshee takes numbers only, so categories are codes. Its answers differ, since it sees no curves."""
    data = truth.simulate(1500)
    data = data.assign(**{name: data[name].factorize(sort=True)[0] for name in truth.levels})
    model = CopulaBayesianNetwork.from_data(data, dependence="boosted")
    numbers = [name for name in truth.order if name not in truth.levels]
    evidence = data[[numbers[3], numbers[-2]]].quantile([0.75])
    ours = median_seconds(lambda: model.query(evidence=evidence.iloc[0].to_dict()).summary(), 20)
    yield Row(
        "One query and its summary, boosted, 14 variables",
        ours,
        "PyBanshee",
        banshee_seconds(model, data, evidence, 50),
        0.1,
    )
    yield _predict("predict, 20,000 rows, boosted, 14 variables", model, data, numbers[3], 20)


def _cities(rng: np.random.Generator) -> pd.DataFrame:
    if folder := os.environ.get("NPBN_TEST_DATA"):
        cities = pd.read_csv(Path(folder, "uninet", "cities.csv"), encoding="utf-8-sig")
        return cities.rename(columns=str.lower)[list(PARENTS)]
    margins = {name: stats.lognorm(rng.uniform(0.2, 0.8), scale=1000) for name in PARENTS}
    arcs = {(parent, child): rng.uniform(0.1, 0.5) for child in PARENTS for parent in PARENTS[child]}
    return CopulaBayesianNetwork.from_experts(margins, arcs).simulate(N_CITIES)


def _on_cities(cities: pd.DataFrame, n_components: int, label: str, targets: tuple[int, int]) -> Iterator[Row]:
    model = CopulaBayesianNetwork(PARENTS).reverse().fit(cities, parent_order=PARENTS, n_components=n_components)
    evidence = cities[["arts", "economics"]].quantile([0.75])
    values, others = evidence.iloc[0].to_dict(), ["climate", "recreation", "safety"]
    ours = median_seconds(lambda: model.query(others, values).summary(), 1000)
    theirs = banshee_seconds(model, cities, evidence, 50)
    yield Row(f"One query and its summary{label}", ours, "PyBanshee", theirs, targets[0])
    yield _predict(f"predict, {N_PREDICTED:,} rows{label}", model, cities, "safety", targets[1])


def _predict(job: str, model: CopulaBayesianNetwork, data: pd.DataFrame, variable: str, target: int) -> Row:
    rows = model.simulate(N_PREDICTED).drop(columns=variable)
    ours = median_seconds(lambda: model.predict(rows), 20)
    theirs = banshee_seconds(model, data, rows.head(N_PREDICTED_BY_PEER), 3) * N_PREDICTED / N_PREDICTED_BY_PEER
    return Row(job, ours, f"PyBanshee, scaled from {N_PREDICTED_BY_PEER}", theirs, target)


def banshee_seconds(model: CopulaBayesianNetwork, cities: pd.DataFrame, rows: pd.DataFrame, repeats: int) -> float:
    """PyBanshee's time for the means of the other variables, at its default of 1,000 draws per row."""
    names = list(model)
    job = {
        "data": cities[names].to_numpy().tolist(),
        "rank_correlations": model.rank_correlations().to_numpy().tolist(),
        "given": [names.index(name) for name in rows],
        "rows": rows.clip(cities.min(), cities.max(), axis=1).to_numpy().tolist(),
        "repeats": repeats,
    }
    command = [banshee_python(), "-m", "benchmarks.banshee_inference"]
    output = subprocess.check_output(command, input=json.dumps(job), text=True, cwd=FOLDER.parent)
    result = json.loads(output)
    # The times compare only if both did the same job, up to PyBanshee's sampling noise. It misreads tied evidence.
    if model.dependence != "boosted" and all(model.margins[name].levels is None for name in rows):
        np.testing.assert_allclose(np.mean(result["means"], axis=0), model.predict(rows).mean(), rtol=0.15)
    return result["seconds"]
