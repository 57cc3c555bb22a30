"""Queries and predictions beside PyBanshee, on the graph of its cities example with 329 freshly simulated rows."""

import json
import subprocess
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.peers import FOLDER, banshee_python
from benchmarks.table import Row, median_seconds
from pgmpy_npbn import CopulaBayesianNetwork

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
    margins = {name: stats.lognorm(rng.uniform(0.2, 0.8), scale=1000) for name in PARENTS}
    arcs = {(parent, child): rng.uniform(0.1, 0.5) for child in PARENTS for parent in PARENTS[child]}
    truth = CopulaBayesianNetwork.from_experts(margins, arcs)
    yield from compare(truth.simulate(N_CITIES))


def compare(cities: pd.DataFrame) -> Iterator[Row]:
    model = CopulaBayesianNetwork(PARENTS).reverse().fit(cities, parent_order=PARENTS)

    evidence = cities[["arts", "economics"]].quantile([0.75])
    values, others = evidence.iloc[0].to_dict(), ["climate", "recreation", "safety"]
    ours = median_seconds(lambda: model.query(others, values).summary(), 200)
    yield Row("One query and its summary", ours, "PyBanshee", banshee_seconds(model, cities, evidence, 50), 10)

    rows = model.simulate(N_PREDICTED).drop(columns="safety")
    ours = median_seconds(lambda: model.predict(rows), 20)
    theirs = banshee_seconds(model, cities, rows.head(N_PREDICTED_BY_PEER), 3) * N_PREDICTED / N_PREDICTED_BY_PEER
    yield Row(f"predict, {N_PREDICTED:,} rows", ours, f"PyBanshee, scaled from {N_PREDICTED_BY_PEER}", theirs, 1000)


def banshee_seconds(model: CopulaBayesianNetwork, cities: pd.DataFrame, rows: pd.DataFrame, repeats: int) -> float:
    """PyBanshee's time for the means of the other variables, at its default of 1,000 draws per row."""
    names = list(model)
    job = {
        "data": cities[names].to_numpy().tolist(),
        "rank_correlations": model.rank_correlations().to_numpy().tolist(),
        "given": [names.index(name) for name in rows],
        "rows": rows.to_numpy().tolist(),
        "repeats": repeats,
    }
    command = [banshee_python(), "-m", "benchmarks.banshee_inference"]
    output = subprocess.check_output(command, input=json.dumps(job), text=True, cwd=FOLDER.parent)
    result = json.loads(output)
    # The times compare only if both did the same job, up to PyBanshee's sampling noise.
    np.testing.assert_allclose(np.mean(result["means"], axis=0), model.predict(rows).mean(), rtol=0.15)
    return result["seconds"]
