"""The options of pgmpy's `simulate` that go beyond a posterior's sample."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.gaussian.copula import require_gaussian
from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.network.evidence import refuse_both
from pgmpy_npbn.network.posterior import Posterior, rows_frame
from pgmpy_npbn.tables import MAX_CELLS, require_count, require_known


def simulate_rows(
    joint: Joint,
    n_samples: int,
    evidence: Observations,
    do: Observations,
    cpds: Sequence[Any],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Rows of every variable. Each of the ``cpds`` cuts the arcs into its variable, and draws it from that normal."""
    if not cpds:
        return Posterior(joint, joint.names, evidence, do).sample(n_samples, rng)
    soft = {cpd.variable: cpd for cpd in cpds}
    for name, cpd in soft.items():
        if name in do or cpd.evidence or joint.node(name).has_labels:
            raise ValueError(
                f"The virtual intervention on {name!r} must have no parents, be on numbers, and not be in do too."
            )
    require_count("n_samples", n_samples, 0, MAX_CELLS // len(joint.names))
    refuse_both([*do, *soft], evidence)
    drawn = {name: rng.normal(cpd.beta[0], cpd.std, n_samples) for name, cpd in soft.items()}
    values = require_gaussian(joint, "virtual interventions").sample_with_settings(drawn, evidence, do, rng)
    rows = rows_frame(joint.nodes.values(), values, {**evidence, **do})
    for name, own in drawn.items():
        rows[name] = own
    return rows


def blank_at_random(rows: pd.DataFrame, missing_prob: Mapping[Hashable, float], rng: np.random.Generator) -> None:
    """Replace each value of the named columns by NaN with that column's probability."""
    if not isinstance(missing_prob, Mapping):
        raise ValueError(f"missing_prob must map variables to probabilities, got {missing_prob!r}.")
    require_known(missing_prob, rows.columns, "simulated variable")
    for name, probability in missing_prob.items():
        if not isinstance(probability, Real) or not 0 <= probability <= 1:
            raise ValueError(f"missing_prob[{name!r}] must be between 0 and 1, got {probability!r}.")
        column = rows[name].convert_dtypes() if rows[name].dtype.kind in "iub" else rows[name]
        rows[name] = column.mask(rng.random(len(rows)) < probability)
