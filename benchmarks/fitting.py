"""How long the Gaussian takes to fit on each kind of table, small and large."""

import time

import numpy as np
import pandas as pd

from benchmarks.table import duration, print_table
from pgmpy_npbn import CopulaBayesianNetwork

SHAPES = [(500, 14), (50_000, 14), (500, 140)]
KINDS = {
    "continuous": {},
    "half the columns tied": {"tied": True},
    "a third missing": {"missing": 1 / 3},
    "a category of 5 levels": {"n_levels": 5},
    "a category of 30 levels": {"n_levels": 30},
    "tied, 5 levels and a third missing": {"tied": True, "n_levels": 5, "missing": 1 / 3},
}


def chain(n_rows: int, n_columns: int, tied: bool = False, n_levels: int = 0, missing: float = 0) -> pd.DataFrame:
    """Each column's hidden score correlates by 0.6 with the one before."""
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(n_rows, n_columns))
    for column in range(1, n_columns):
        scores[:, column] = 0.6 * scores[:, column - 1] + 0.8 * scores[:, column]
    data = pd.DataFrame(scores)
    for column in range(0, n_columns if tied else 0, 2):
        data[column] = np.digitize(scores[:, column], [0.5] if column % 4 else [-1, 0, 1])
    if n_levels:
        data[3] = pd.Categorical(rng.permutation(n_levels)[pd.qcut(scores[:, 3], n_levels, labels=False)])
    return data.mask(rng.random(data.shape) < missing) if missing else data


def seconds_to_fit(data: pd.DataFrame) -> float:
    """Processor time on a graph in which each node has the two before it as parents: the least of up to 20 runs."""
    model = CopulaBayesianNetwork([(child - back, child) for child in data for back in (1, 2) if child >= back])
    times: list[float] = []
    while len(times) < 20 and sum(times) < 0.5:
        start = time.process_time()
        model.fit(data, dependence="gaussian")
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    CopulaBayesianNetwork([(0, 1)]).fit(chain(100, 4, tied=True))  # loads the kernels
    rows = [
        [kind, *(duration(seconds_to_fit(chain(*shape, **how))) for shape in SHAPES)] for kind, how in KINDS.items()
    ]
    print_table("Fitting", pd.DataFrame(rows, columns=["table", *(f"{n:,} x {p}" for n, p in SHAPES)]))


if __name__ == "__main__":
    main()
