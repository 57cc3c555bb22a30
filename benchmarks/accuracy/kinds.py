"""Whether `from_data` keeps a true Gaussian and shows what one cannot, and how often `check_fit` objects."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.accuracy.measurements import stock_returns
from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalHillClimb, check_fit

SHAPES = [(50, 3), (150, 12), (500, 6), (3000, 6)]
N_TABLES = 20
DISGUISES: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "skewed": np.exp,
    "half zeros": lambda table: table.clip(lower=0),
    "rounded": lambda table: (3 * table).round(),
    "yes or no": lambda table: table > 0.3,
    "20% missing": lambda table: table.mask(np.random.default_rng(0).random(table.shape) < 0.2),
}


def main() -> None:
    print_table(f"Gaussian copulas, of {N_TABLES}, for which auto keeps the Gaussian", gaussian_counts())
    print_table("Days on which all four indices fall below their 2% quantile", joint_crashes())
    print_table("The mean of y = x² + noise", parabola())
    print_table("Tables that fail check_fit, %", failure_rates())


def gaussian_counts() -> pd.DataFrame:
    rows = []
    for name, disguise in DISGUISES.items():
        row: dict[str, object] = {"columns": name}
        for n_rows, n_columns in SHAPES:
            tables = (disguise(_gaussian_table(n_rows, n_columns, seed)) for seed in range(N_TABLES))
            row[f"{n_rows:,} × {n_columns}"] = sum(_learn(table).dependence == "gaussian" for table in tables)
        rows.append(row)
    return pd.DataFrame(rows)


def joint_crashes() -> pd.DataFrame:
    returns = stock_returns()
    tables = {"data": returns, "one Gaussian": _learn(returns, n_components=1).simulate(500_000, seed=0)}
    tables |= {f"auto, seed {seed}": _learn(returns, seed=seed).simulate(500_000, seed=0) for seed in range(5)}
    return pd.DataFrame(
        {
            "source": name,
            "days": len(returns) * (table <= returns.quantile(0.02)).all(axis=1).mean(),
            "worst margin (Kolmogorov-Smirnov)": max(stats.ks_2samp(table[i], returns[i]).statistic for i in returns),
        }
        for name, table in tables.items()
    )


def parabola() -> pd.DataFrame:
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    data, at = pd.DataFrame({"x": x, "y": x**2 + 0.5 * noise}), pd.DataFrame({"x": [-2.0, -1.0, 0.0, 1.0, 2.0]})
    given = CopulaBayesianNetwork([("x", "y")]).fit(data, dependence="auto")
    return at.assign(
        **{
            "truth": at["x"] ** 2,
            "one Gaussian": given.copy().fit(data).predict(at)["y"],
            "from_data": _learn(data).predict(at)["y"],
            "x → y, evidence": given.predict(at)["y"],
            "x → y, do": [given.query("y", do={"x": value}).summary().loc["y", "mean"] for value in at["x"]],
        }
    )


def failure_rates() -> pd.DataFrame:
    def rate(case: Callable[[int], tuple[CopulaBayesianNetwork, pd.DataFrame]], n_tables: int) -> str:
        failed = sum(not check_fit(*case(seed), n_simulations=39, seed=seed).passed for seed in range(n_tables))
        return f"{100 * failed / n_tables:.3g} (of {n_tables})"

    def fitted(table: pd.DataFrame, dependence: str) -> tuple[CopulaBayesianNetwork, pd.DataFrame]:
        return _learn(table, dependence=dependence), table

    def heavy(seed: int) -> pd.DataFrame:
        return _gaussian_table(1000, 5, seed) / np.sqrt(np.random.default_rng([1, seed]).chisquare(4, (1000, 1)))

    known = _learn(_gaussian_table(500, 5, 0).assign(x0=lambda table: table["x0"] > 0))
    rates = {
        "the network's own 300 rows": rate(lambda seed: (known, known.simulate(300, seed=seed)), 200),
        "Gaussian copula, one Gaussian": rate(lambda seed: fitted(_gaussian_table(1000, 5, seed), "gaussian"), 40),
        "Student's t copula, one Gaussian": rate(lambda seed: fitted(heavy(seed), "gaussian"), 20),
        "Student's t copula, auto": rate(lambda seed: fitted(heavy(seed), "auto"), 20),
    }
    return pd.DataFrame(rates.items(), columns=["table and fit", "failed"])


def _gaussian_table(n_rows: int, n_columns: int, seed: int) -> pd.DataFrame:
    """From a random graph with about four neighbours a node."""
    rng = np.random.default_rng(seed)
    arcs = np.triu(rng.random((n_columns, n_columns)) < 4 / (n_columns + 1), 1)
    slopes = arcs * rng.uniform(0.3, 0.9, arcs.shape) * rng.choice([-1, 1], arcs.shape)
    rows = rng.normal(size=(n_rows, n_columns)) @ np.linalg.inv(np.eye(n_columns) - slopes)
    return pd.DataFrame(rows / rows.std(axis=0)).add_prefix("x")


def _learn(table: pd.DataFrame, **options: object) -> CopulaBayesianNetwork:
    """Resamples give only the arcs' strengths, so they are skipped."""
    return CopulaBayesianNetwork.from_data(table, NonparanormalHillClimb(n_bootstraps=0, seed=0), **options)


if __name__ == "__main__":
    main()
