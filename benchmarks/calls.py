"""Time the network's public calls on each kind of table, at two sizes: ``python -m benchmarks.calls``."""

import time
from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.table import duration, print_table
from pgmpy_npbn import CopulaBayesianNetwork

SIZES = [(500, 8), (50_000, 8), (5_000, 40)]
KINDS = ["continuous", "tied", "categories", "a third missing", "mixture", "boosted"]


def draw_table(kind: str, n_rows: int, n_columns: int, rng: np.random.Generator) -> pd.DataFrame:
    truth = CopulaBayesianNetwork.get_random(n_columns, n_edges=2 * n_columns, seed=int(rng.integers(2**32)))
    table = truth.simulate(n_rows)
    for name in table.columns[1::2]:
        if kind == "tied":
            table[name] = pd.qcut(table[name], rng.choice([2, 5]), labels=False)
        if kind in ("categories", "boosted"):
            noisy = table[name].rank(pct=True) + rng.normal(0, 0.2, n_rows)
            table[name] = pd.qcut(noisy, 4, labels=list("cadb")).astype(str)
    return table.mask(rng.random(table.shape) < 1 / 3) if kind == "a third missing" else table


def seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def time_calls(kind: str, table: pd.DataFrame) -> dict[str, float]:
    options = (
        {"n_components": 4} if kind == "mixture" else {"dependence": "boosted" if kind == "boosted" else "gaussian"}
    )
    start = time.process_time()
    learned = CopulaBayesianNetwork.from_data(table)
    times = {"from_data": time.process_time() - start}
    model = CopulaBayesianNetwork(list(learned.edges))
    model.add_nodes_from(table)
    target, *others = table.columns
    evidence = {name: table[name].dropna().iloc[0] for name in others[:3]}
    holes = table.mask(np.random.default_rng(0).random(table.shape) < 0.1)
    calls = {
        "fit": lambda: model.fit(table, **options),
        "query": lambda: model.query(evidence=evidence).summary(),
        "query with do": lambda: model.query(do={others[0]: evidence[others[0]]}).summary(),
        "influence": lambda: model.influence(target),
        "predict": lambda: model.predict(table, [target]),
        "impute": lambda: model.impute(holes),
        "score_samples": lambda: model.score_samples(table),
        "simulate": lambda: model.simulate(len(table)),
    }
    return times | {name: seconds(call) for name, call in calls.items()}


def main() -> None:
    rng, rows = np.random.default_rng(), []
    for kind in KINDS:
        time_calls(kind, draw_table(kind, 200, 6, rng))  # compiles and imports
        for n_rows, n_columns in SIZES:
            times = time_calls(kind, draw_table(kind, n_rows, n_columns, rng))
            rows.append(
                {"table": f"{kind}, {n_rows:,} x {n_columns}", **{key: duration(t) for key, t in times.items()}}
            )
    print_table("Each call, on each kind of table", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
