"""Counterfactuals beside DoWhy's, and the coverage of pooled imputations, on equations whose noise is known."""

import io
import subprocess

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.dowhy_counterfactuals import ARCS, counterfactual_errors
from benchmarks.peers import dowhy_python
from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork

N_TABLES, N_ROWS, N_IMPUTATIONS = 400, 400, 5


def ours(data: pd.DataFrame) -> pd.DataFrame:
    return CopulaBayesianNetwork(ARCS).fit(data, dependence="auto").counterfactual(data, {"x": 1.0})


def pooled_errors(is_curved: bool, seed: int) -> np.ndarray:
    """Each coefficient's error, in half widths of Rubin's 90% interval. 30% of y and w is missing, more at a high x."""
    rng = np.random.default_rng(seed)
    x, w, noise = rng.normal(size=(3, N_ROWS))
    data = pd.DataFrame({"x": x, "w": (w := w + x / 2), "y": 1 + (x**2 if is_curved else x) + w / 2 + noise})
    data[["w", "y"]] = data[["w", "y"]].mask(rng.random((N_ROWS, 2)) < np.where(x > 0, 0.4, 0.2)[:, None])
    estimates, variances = [], []
    for frame in CopulaBayesianNetwork.from_data(data).imputations(data, N_IMPUTATIONS, seed):
        terms = np.column_stack([np.ones(N_ROWS), x**2 if is_curved else x, frame["w"]])
        fitted, squares, *_ = np.linalg.lstsq(terms, frame["y"])
        estimates.append(fitted)
        variances.append(np.linalg.inv(terms.T @ terms).diagonal() * squares / (N_ROWS - 3))
    within, between = np.mean(variances, axis=0), (1 + 1 / N_IMPUTATIONS) * np.var(estimates, axis=0, ddof=1)
    margin = stats.t.ppf(0.95, (N_IMPUTATIONS - 1) * (1 + within / between) ** 2) * np.sqrt(within + between)
    return (np.mean(estimates, axis=0) - [1, 1, 0.5]) / margin


def main() -> None:
    printed = subprocess.check_output([dowhy_python(), "-m", "benchmarks.dowhy_counterfactuals"])
    both = counterfactual_errors(ours).join(pd.read_csv(io.BytesIO(printed), index_col=0), rsuffix=", DoWhy")
    both.loc["all"] = both.mean()
    print_table("Counterfactuals. Target: at most DoWhy's error", both.reset_index())
    errors = [[pooled_errors(is_curved, seed) for seed in range(N_TABLES)] for is_curved in (False, True)]
    covered = pd.DataFrame((np.abs(errors) < 1).mean(axis=1), ["x", "x²"], ["intercept", "x or x²", "w"])
    print_table("Coverage of pooled imputations. Target: 0.87 to 0.95", covered.reset_index(names="y follows"))
