"""The options of pgmpy's `simulate` that go beyond a posterior's sample."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.data import require_known
from pgmpy_npbn.dependence import Bounds
from pgmpy_npbn.network.evidence import Observation, Observations
from pgmpy_npbn.network.interventions import cut_arcs
from pgmpy_npbn.network.parameters import Parameters
from pgmpy_npbn.network.posterior import Posterior

_NO_EFFECT = 1e-12
_AT_ZERO = Observation(0.0, 0.0, Bounds.of_scores(np.zeros((1, 1))))


def simulate_rows(
    parameters: Parameters,
    n_samples: int,
    evidence: Observations,
    do: Observations,
    cpds: Sequence[Any],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Rows of every variable. Each of the ``cpds`` cuts the arcs into its variable, and draws it from that normal."""
    soft = {cpd.variable: cpd for cpd in cpds}
    for name, cpd in soft.items():
        if name in do or cpd.evidence or parameters.node(name).has_labels:
            raise ValueError(
                f"The virtual intervention on {name!r} must have no parents, be on numbers, and not be in do too."
            )
        parameters.require_one_gaussian("virtual interventions")
    # Sample with their scores held at 0, and then add each row's own effect.
    held = {**do, **dict.fromkeys(soft, _AT_ZERO)}
    posterior = Posterior(parameters, parameters.names, evidence, held)
    scores = posterior._sample_scores(n_samples, rng)
    drawn = {name: rng.normal(cpd.beta[0], cpd.std, n_samples) for name, cpd in soft.items()}
    for name, values in drawn.items():
        node = parameters.nodes[name]
        effect = cut_arcs(parameters, parameters.scores_of(held))[0][:, node.scores[0]]
        if np.abs(effect[parameters.scores_of(evidence)]).max(initial=0) > _NO_EFFECT:
            raise ValueError(f"Evidence downstream of the virtual intervention on {name!r} is not supported.")
        shift = node.point(values)
        scores = {at: score + effect[at] * shift for at, score in scores.items()}
    rows = posterior._to_frame(scores, n_samples)
    for name, values in drawn.items():
        rows[name] = values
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
