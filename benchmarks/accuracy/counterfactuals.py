"""Counterfactuals beside DoWhy's, and the coverage of pooled imputations, on equations whose noise is known."""

import time
from collections.abc import Callable

import networkx as nx
import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork

N_ROWS, N_TABLES, N_IMPUTED_TABLES = 1500, 5, 200

ARCS = [("z", "x"), ("x", "m"), ("z", "y"), ("m", "y"), ("x", "y")]
# Per design: m from x and its noise, and y from z, x, m and its noise.
EQUATIONS: dict[str, tuple[Callable, Callable]] = {
    "straight lines": (lambda x, e: 0.8 * x + e, lambda z, x, m, e: z + 0.5 * x - m + e),
    "curves": (lambda x, e: x**2 + e, lambda z, x, m, e: np.sin(2 * z) + 2 * np.tanh(x) + 0.5 * m + e),
    "an interaction": (lambda x, e: np.tanh(x) + e, lambda z, x, m, e: z * x + m + e),
    "noise that multiplies": (
        lambda x, e: np.exp(0.4 * x + 0.5 * e),
        lambda z, x, m, e: m * np.exp(0.3 * z + 0.2 * x + 0.5 * e),
    ),
}


def generate(design: str, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows as they are, and as they would be with x = 1."""
    mediator, outcome = EQUATIONS[design]
    z, *noise = np.random.default_rng(seed).normal(size=(4, N_ROWS))

    def rows(x: np.ndarray) -> pd.DataFrame:
        m = mediator(x, noise[1] / 2)
        return pd.DataFrame({"z": z, "x": x, "m": m, "y": outcome(z, x, m, noise[2] / 2)})

    return rows(0.6 * z + 0.8 * noise[0]), rows(np.ones(N_ROWS))


def ours(data: pd.DataFrame) -> pd.DataFrame:
    return CopulaBayesianNetwork(ARCS).fit(data, dependence="auto").counterfactual(data, {"x": 1.0})


def dowhy(data: pd.DataFrame) -> pd.DataFrame:
    from dowhy import gcm

    gcm.config.disable_progress_bars()
    gcm.config.set_default_n_jobs(1)
    model = gcm.InvertibleStructuralCausalModel(nx.DiGraph(ARCS))
    gcm.auto.assign_causal_mechanisms(model, data)
    gcm.fit(model, data)
    return gcm.counterfactual_samples(model, {"x": lambda _: 1.0}, observed_data=data)


def counterfactual_errors(method: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
    """The mean absolute error of y, as a share of y's true change."""
    found = []
    for design in EQUATIONS:
        for data, truth in (generate(design, seed) for seed in range(N_TABLES)):
            start, error = time.process_time(), (method(data) - truth)["y"].abs().mean()
            found.append((design, error / (data - truth)["y"].abs().mean(), time.process_time() - start))
    return pd.DataFrame(found, columns=["design", "error", "seconds"]).groupby("design", sort=False).mean()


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
    both = counterfactual_errors(ours).join(counterfactual_errors(dowhy), rsuffix=", DoWhy")
    print_table("Counterfactuals", both.reset_index())
    rows = [{"y follows": y, **pooled_coverage(y == "x²", N_IMPUTED_TABLES)} for y in ("x", "x²")]
    print_table("Coverage of pooled imputations", pd.DataFrame(rows))
