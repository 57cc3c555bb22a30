"""How well one Gaussian, `from_data` and pyvinecopulib's vine fit held-out rows of real tables, and how quickly."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyvinecopulib as pv
from scipy.special import ndtri
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import measurements
from benchmarks.table import print_table
from pgmpy_npbn import CopulaBayesianNetwork

N_FOLDS = 3
FAMILIES = ["indep", "gaussian", "student", "clayton", "gumbel", "frank", "joe", "tll"]


def main() -> None:
    if "NPBN_TEST_DATA" not in os.environ:
        print("The comparison with vines was left out: point NPBN_TEST_DATA at the reference data.\n")
        return
    tables = measurements.tables(Path(os.environ["NPBN_TEST_DATA"]))
    _fit_ours(next(folds(tables["wine"]))[0])  # loads the compiled kernels
    with threadpool_limits(1):
        results = pd.DataFrame([{"table": name, **compare(table)} for name, table in tables.items()])
    gaussian, vine, ours = (results[method] for method in ("one Gaussian", "vine", "auto"))
    print_table("Held-out copula log-likelihood per row", results.round(2).astype(str))
    print(f"auto is at least as good as the vine on {(ours >= vine).sum()} of {len(results)} tables.")
    print(f"Its least gain over one Gaussian is {(ours - gaussian).min():.3f} per row.")
    print(f"Search and fit are {results['vine, s'].sum() / results['auto, s'].sum():.1f} x as fast as the vines.\n")


def compare(table: pd.DataFrame) -> dict[str, object]:
    """Means over the folds."""
    rows, counts = [], []
    for train, test in folds(table):
        start = time.process_time()
        ours = _fit_ours(train)
        middle = time.process_time()
        vine = _fit_vine(train)
        end = time.process_time()
        counts.append(ours.dependence)
        rows.append(
            {
                "one Gaussian": copula_log_likelihood(ours.copy().fit(ndtri(train)), test),
                "vine": vine.loglik(np.asfortranarray(test)) / len(test),
                "auto": copula_log_likelihood(ours, test),
                "vine, s": end - middle,
                "auto, s": middle - start,
            }
        )
    return {"size": "{:,} × {}".format(*table.shape), **pd.DataFrame(rows).mean(), "kinds": ", ".join(counts)}


def folds(table: pd.DataFrame) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Training and test rows as quantiles of the training rows. Ties are broken at random, alike for every method."""
    rng = np.random.default_rng(0)
    values = rng.permutation(table.to_numpy(float))
    ranks = np.column_stack([np.lexsort((rng.random(len(values)), column)).argsort() for column in values.T])
    for train, test in KFold(N_FOLDS).split(ranks):
        levels = np.arange(1, len(train) + 1) / (len(train) + 1)
        quantiles = np.column_stack([np.interp(column, np.sort(column[train]), levels) for column in ranks.T])
        yield quantiles[train], quantiles[test]


def copula_log_likelihood(model: CopulaBayesianNetwork, quantiles: np.ndarray) -> float:
    """The mean joint log density, less the margins'."""
    rows = pd.DataFrame(ndtri(quantiles)).add_prefix("x")
    margins = sum(margin.log_density(rows[name].to_numpy())[0] for name, margin in model.margins.items())
    return float((model.score_samples(rows) - margins).mean())


def _fit_ours(quantiles: np.ndarray) -> CopulaBayesianNetwork:
    return CopulaBayesianNetwork.from_data(ndtri(quantiles))


def _fit_vine(quantiles: np.ndarray) -> pv.Vinecop:
    families = [getattr(pv.BicopFamily, name) for name in FAMILIES]
    controls = pv.FitControlsVinecop(family_set=families, selection_criterion="bic", num_threads=1)
    return pv.Vinecop.from_data(np.asfortranarray(quantiles), controls=controls)


if __name__ == "__main__":
    main()
