"""How a target moves with one other variable at a time."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pgmpy_npbn.data import FloatArray, Table, labels
from pgmpy_npbn.network.evidence import Findings, read_number
from pgmpy_npbn.network.parameters import Parameters
from pgmpy_npbn.network.posterior import SUMMARY_QUANTILES, Posterior
from pgmpy_npbn.network.prediction import RowPosteriors

_LOW_AND_HIGH = [0.1, 0.9]
_CURVE_SPAN = [0.01, 0.99]
_CURVE_POINTS = 25


def influence(parameters: Parameters, target: Hashable, evidence: Findings) -> pd.DataFrame:
    """The target's mean with each free variable low and high, largest change first."""
    _require_free(parameters, [target], evidence)
    drivers = [name for name in parameters.names if name != target and name not in evidence]
    ends = Posterior(parameters, [target, *drivers], evidence, {}).quantiles(_LOW_AND_HIGH).to_numpy()[1:]
    sweeps = (_sweep(parameters, target, *sweep, evidence).means(0) for sweep in zip(drivers, ends, strict=True))
    means = np.array(list(sweeps)).reshape(-1, 2)
    columns = {"low": ends[:, 0], "high": ends[:, 1], "mean_at_low": means[:, 0], "mean_at_high": means[:, 1]}
    ranking = pd.DataFrame({"variable": labels(drivers), **columns, "change": means[:, 1] - means[:, 0]})
    return ranking.sort_values("change", key=abs, ascending=False, kind="stable", ignore_index=True)


def response_curve(
    parameters: Parameters, target: Hashable, driver: Hashable, values: ArrayLike | None, evidence: Findings
) -> pd.DataFrame:
    """The target's mean and quantiles along ``values`` of the driver."""
    _require_free(parameters, [target, driver], evidence)
    if driver == target:
        raise ValueError(f"The driver and the target are both {target!r}. Choose two variables.")
    margin = parameters.margin(driver)
    if values is None:
        low, high = margin.quantile(_CURVE_SPAN)
        points = np.linspace(low, high, _CURVE_POINTS)
    else:
        points = np.array([read_number(driver, value) for value in np.ravel(values)])
    posteriors = _sweep(parameters, target, driver, points, evidence)
    quantiles = posteriors.quantiles(0, np.array(list(SUMMARY_QUANTILES.values())))
    columns = {"value": points, "mean": posteriors.means(0), **dict(zip(SUMMARY_QUANTILES, quantiles.T, strict=True))}
    extrapolated = margin.extrapolates(points) | any(finding.extrapolated for finding in evidence.values())
    return pd.DataFrame({**columns, "extrapolated": extrapolated}, copy=False)


def _require_free(parameters: Parameters, names: list[Hashable], evidence: Findings) -> None:
    parameters.positions(names)
    for name in names:
        if name in evidence:
            raise ValueError(f"{name!r} is fixed by the evidence, so it cannot move. Leave it out of the evidence.")


def _sweep(
    parameters: Parameters, target: Hashable, driver: Hashable, points: FloatArray, evidence: Findings
) -> RowPosteriors:
    fixed = np.tile([finding.low for finding in evidence.values()], (len(points), 1))
    return RowPosteriors(parameters, Table([*evidence, driver], np.column_stack([fixed, points])), [target])
