"""The options of pgmpy's `simulate` that go beyond a posterior's sample."""

from collections.abc import Hashable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.data import require_known
from pgmpy_npbn.inference.gaussian import intervene
from pgmpy_npbn.network.evidence import Finding, Findings
from pgmpy_npbn.network.parameters import Parameters
from pgmpy_npbn.network.posterior import Posterior

_NO_EFFECT = 1e-12


def simulate_rows(
    parameters: Parameters,
    n_samples: int,
    evidence: Findings,
    do: Findings,
    cpds: Sequence[Any],
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Rows of every variable. Each of the ``cpds`` cuts the arcs into its variable, and draws it from that normal."""
    soft = {cpd.variable: cpd for cpd in cpds}
    for name, cpd in soft.items():
        if name in do or cpd.evidence:
            raise ValueError(f"The virtual intervention on {name!r} must have no parents, and must not be in do too.")
    # Sample with their scores held at 0, and then add each row's own effect.
    held = {**do, **dict.fromkeys(soft, Finding(0.0, 0.0, 0.0, 0.0, False))}
    posterior = Posterior(parameters, parameters.names, evidence, held)
    scores = posterior._sample_scores(n_samples, rng)
    drawn = {name: rng.normal(cpd.beta[0], cpd.std, n_samples) for name, cpd in soft.items()}
    if soft:
        effects, _ = intervene(parameters.slopes, parameters.noise, parameters.positions(held))
        for (name, values), effect in zip(drawn.items(), effects[len(do) :], strict=True):
            if np.abs(effect[parameters.positions(evidence)]).max(initial=0) > _NO_EFFECT:
                raise ValueError(f"Evidence downstream of the virtual intervention on {name!r} is not supported.")
            shift = parameters.margin(name).score(values)
            scores = {other: score + effect[parameters.index[other]] * shift for other, score in scores.items()}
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
        rows[name] = rows[name].mask(rng.random(len(rows)) < probability)
