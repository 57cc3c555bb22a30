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

N_IMPUTED_TABLES = 100


def ours(data: pd.DataFrame) -> pd.DataFrame:
    return CopulaBayesianNetwork(ARCS).fit(data, dependence="auto").counterfactual(data, {"x": 1.0})


def pooled_coverage(is_curved: bool, n_tables: int, n_imputations: int = 10) -> dict[str, float]:
    """How often Rubin's 90% interval holds each coefficient, with 30% of y and of w missing, more where x is high."""
    truth, held = np.array([1, 1, 0.5]), []
    for seed in range(n_tables):
        rng = np.random.default_rng(seed)
        x, w, noise = rng.normal(size=(3, 400))
        data = pd.DataFrame({"x": x, "w": (w := w + x / 2), "y": 1 + (x**2 if is_curved else x) + w / 2 + noise})
        data[["w", "y"]] = data[["w", "y"]].mask(rng.random((len(x), 2)) < np.where(x > 0, 0.4, 0.2)[:, None])
        estimates, variances = [], []
        for frame in CopulaBayesianNetwork.from_data(data).imputations(data, n_imputations, seed):
            terms = np.column_stack([np.ones(len(x)), x**2 if is_curved else x, frame["w"]])
            fitted, squares, *_ = np.linalg.lstsq(terms, frame["y"])
            estimates.append(fitted)
            variances.append(np.linalg.inv(terms.T @ terms).diagonal() * squares / (len(x) - 3))
        within, between = np.mean(variances, axis=0), (1 + 1 / n_imputations) * np.var(estimates, axis=0, ddof=1)
        margin = stats.t.ppf(0.95, (n_imputations - 1) * (1 + within / between) ** 2) * np.sqrt(within + between)
        held.append(np.abs(np.mean(estimates, axis=0) - truth) < margin)
    return dict(zip(["intercept", "x or x²", "w"], np.mean(held, axis=0), strict=True))


def main() -> None:
    printed = subprocess.check_output([dowhy_python(), "-m", "benchmarks.dowhy_counterfactuals"])
    both = counterfactual_errors(ours).join(pd.read_csv(io.BytesIO(printed), index_col=0), rsuffix=", DoWhy")
    print_table("Counterfactuals", both.reset_index())
    rows = [{"y follows": y, **pooled_coverage(y == "x²", N_IMPUTED_TABLES)} for y in ("x", "x²")]
    print_table("Coverage of pooled imputations", pd.DataFrame(rows))
