"""`estimate_effect` on studies whose effect is known, beside DoubleML with LightGBM."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.table import print_table
from pgmpy_npbn import estimate_effect
from tests.support.studies import DESIGNS, Simulated

STUDIES_PER_DESIGN = 35
N_ROWS = 1500
FIRST_SEED = 5000  # the estimator was developed on other seeds
TEXTBOOK_TARGETS = [(1794, 1302), (1794, 1676), (3.4, 0.97)]  # the known effect, and the widest margin of error


def textbook_studies() -> pd.DataFrame:
    import causaldata

    nsw, cps, nhefs = (getattr(causaldata, name).load_pandas().data for name in ("nsw_mixtape", "cps_mixtape", "nhefs"))
    before = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
    baseline = ["sex", "race", "age", "education", "smokeintensity", "smokeyrs", "exercise", "active", "wt71"]
    surveyed = pd.concat([nsw[nsw["treat"] == 1], cps])
    effects = {
        "NSW experiment": estimate_effect(nsw, "treat", "re78", adjust=before),
        "NSW with CPS controls": estimate_effect(surveyed, "treat", "re78", adjust=before, among="treated"),
        "NHEFS": estimate_effect(nhefs, "qsmk", "wt82_71", adjust=baseline),
    }
    rows = [
        (name, f"{e.estimate:,.2f} ± {e.high - e.estimate:,.2f}", f"holds {known:,}, within ± {widest:,}")
        for (name, e), (known, widest) in zip(effects.items(), TEXTBOOK_TARGETS, strict=True)
    ]
    return pd.DataFrame(rows, columns=["data", "estimate, with its 90% interval", "target"])


def ours(study: Simulated) -> tuple[float, ...]:
    effect = estimate_effect(study.data, "t", "y", adjust=study.causes, groups=study.groups)
    return effect.estimate, effect.low, effect.high


def double_ml(study: Simulated, **options: Any) -> tuple[float, ...]:
    import doubleml
    from lightgbm import LGBMClassifier, LGBMRegressor

    options |= {"n_jobs": 1, "verbose": -1}
    frame = pd.get_dummies(study.data).astype(float)
    causes = [name for name in frame if name not in ("t", "y")]
    clusters = {} if study.groups is None else {"cluster_cols": "group"}
    data = doubleml.DoubleMLData(frame.assign(group=study.groups if clusters else 0), "y", "t", causes, **clusters)
    if frame["t"].nunique() == 2:
        model = doubleml.DoubleMLIRM(data, LGBMRegressor(**options), LGBMClassifier(**options))
    else:
        model = doubleml.DoubleMLPLR(data, LGBMRegressor(**options), LGBMRegressor(**options))
    with warnings.catch_warnings(action="ignore"):
        model.fit()
    return model.coef[0], *model.confint(level=0.9).iloc[0]


METHODS: dict[str, Callable[[Simulated], tuple[float, ...]]] = {
    "ours": ours,
    "DoubleML": double_ml,
    # LightGBM's defaults overfit the chance of treatment, so a careful user would grow smaller trees.
    "DoubleML, small trees": lambda study: double_ml(study, num_leaves=8, learning_rate=0.05),
}


def simulated_studies(methods: dict[str, Any], seeds: range) -> pd.DataFrame:
    """The error is from the effect among all rows, also where ours says that it answers for fewer."""
    found = []
    for method, estimate in methods.items():
        estimate(DESIGNS["curves"](N_ROWS, 0))  # compiles and imports
        for name, design in DESIGNS.items():
            for study in (design(N_ROWS, seed) for seed in seeds):
                start = time.process_time()
                error, low, high = np.subtract(estimate(study), study.effect)
                found.append((name, method, error, error**2, low <= 0 <= high, time.process_time() - start))
    each = pd.DataFrame(found, columns=["design", "method", "bias", "RMS error", "covered", "seconds"])
    table = pd.concat([each, each.assign(design="all")]).groupby(["design", "method"], sort=False).mean()
    return table.assign(**{"RMS error": table["RMS error"] ** 0.5}).reset_index()


def main() -> None:
    print_table("Textbook studies", textbook_studies())
    print_table(
        "Simulated studies. Targets: at most DoubleML's error, in half its time, with 0.86 to 0.95 of all covered",
        simulated_studies(METHODS, range(FIRST_SEED, FIRST_SEED + STUDIES_PER_DESIGN)),
    )
