"""How often our tests reject: their size under Gaussian copulas, and their power under others.

Run it with ``python -m benchmarks.accuracy.rejections``.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.table import print_table
from pgmpy_npbn import RankFisherZ, copula_test, pair_tests

N_SAMPLES = 200


def chain(rng: np.random.Generator, n_rows: int, n_columns: int, correlation: float) -> np.ndarray:
    """Normal columns in which the first and third are independent given the second."""
    matrix = correlation ** np.abs(np.subtract.outer(range(n_columns), range(n_columns)))
    return rng.multivariate_normal(np.zeros(n_columns), matrix, n_rows, method="cholesky")


GAUSSIAN: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "445 x 14, neighbours correlate by 0.7": lambda rng: chain(rng, 445, 14, 0.7),
    "445 x 14, independent": lambda rng: chain(rng, 445, 14, 0.0),
    "500 x 40, by 0.5": lambda rng: chain(rng, 500, 40, 0.5),
    "40 x 4, by 0.5": lambda rng: chain(rng, 40, 4, 0.5),
    "445 x 14, by 0.7, 30% missing": lambda rng: np.where(
        rng.random((445, 14)) < 0.3, np.nan, chain(rng, 445, 14, 0.7)
    ),
    "5,000 x 6, by 0.7, half zeros": lambda rng: chain(rng, 5000, 6, 0.7).clip(min=0),
    "1,000 x 6, by 0.7, yes/no": lambda rng: chain(rng, 1000, 6, 0.7) > 0.5,
    "445 x 14, by 0.7, five levels": lambda rng: chain(rng, 445, 14, 0.7).round().clip(-2, 2),
}
OTHERS: dict[str, Callable[[np.random.Generator], np.ndarray]] = {
    "1,000 x 6, Clayton, tau 0.5": lambda rng: rng.gamma(0.5, size=(1000, 1)) / rng.exponential(size=(1000, 6)),
    "1,000 x 6, t with 3 degrees, by 0.5": lambda rng: chain(rng, 1000, 6, 0.5) / np.sqrt(rng.chisquare(3, (1000, 1))),
}


def rejection_rates() -> pd.DataFrame:
    rows = []
    for name, draw in (GAUSSIAN | OTHERS).items():
        for seed in range(N_SAMPLES):
            data = draw(np.random.default_rng(N_SAMPLES + seed))
            whole = copula_test(data, 200, seed=seed)
            low, high = np.quantile(whole.simulated, [0.05, 0.95])
            rows.append(
                {
                    "data": name,
                    "copula_test": whole.rejected,
                    "its central band alone": not low <= whole.der <= high,
                    "pair_tests": pair_tests(data[:, :2], 100, seed=seed).loc[0, "p_value"] < 0.05,
                    "RankFisherZ": not RankFisherZ(data)("x0", "x2", ["x1"]),
                    "on mid-ranks": not RankFisherZ(data, ties="midrank")("x0", "x2", ["x1"]),
                }
            )
    return (100 * pd.DataFrame(rows).groupby("data", sort=False).mean()).reset_index()


def main() -> None:
    targets = "Targets under a Gaussian copula: at most 10 for copula_test, and 5 for pair_tests and RankFisherZ"
    print_table(f"Samples that the tests reject, % of {N_SAMPLES}. {targets}", rejection_rates())


if __name__ == "__main__":
    main()
