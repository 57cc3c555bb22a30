"""How a target moves with one other variable at a time."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.network.evidence import observe, read_value, refuse_both
from pgmpy_npbn.network.positivity import unlike_its_causes
from pgmpy_npbn.network.posterior import SUMMARY_QUANTILES
from pgmpy_npbn.tables import BoolArray, FloatArray, Table, labels
from pgmpy_npbn.tables.table import ONE_EMPTY_ROW
from pgmpy_npbn.tables.times import as_durations

_LOW_AND_HIGH = np.array([0.1, 0.9])
_CURVE_SPAN = [0.01, 0.99]
_CURVE_POINTS = 25
_LEAST_PROBABILITY = 1e-9


def influence(joint: Joint, target: Hashable, evidence: Observations) -> pd.DataFrame:
    """The target's mean with each free variable low and high, largest change first."""
    _require_free(joint, [target], evidence)
    node = joint.nodes[target]
    drivers = [driver for name, driver in joint.nodes.items() if name != target and name not in evidence]
    posterior = joint.condition([driver.name for driver in drivers], evidence, {})
    found = []
    for driver in drivers:
        values = driver.levels if driver.is_nominal else _low_and_high(posterior.marginal(driver.name))
        answers = _sweep(joint, target, driver.name, values, evidence, {})
        means = answers.probabilities() if node.is_nominal else answers.means()[:, None]
        level = np.ptp(means, axis=0).argmax()
        ends = [means[:, level].argmin(), means[:, level].argmax()] if driver.is_nominal else [0, 1]
        found.append([*driver.shown(values[ends]), *means[ends, level], level])

    ranking = pd.DataFrame(found, columns=["low", "high", "mean_at_low", "mean_at_high", "level"])
    ranking.insert(0, "variable", labels([driver.name for driver in drivers]))
    level = ranking.pop("level")
    ranking["change"] = ranking["mean_at_high"] - ranking["mean_at_low"]
    if node.is_nominal:
        ranking["level"] = node.decode(level.to_numpy(dtype=np.float64))
    if node.margin.column_type.is_time:
        ranking["change"] = as_durations(ranking["change"].to_numpy())
        ranking = ranking.assign(
            **{end: node.shown(ranking[end].to_numpy()) for end in ("mean_at_low", "mean_at_high")}
        )
    return ranking.sort_values("change", key=abs, ascending=False, kind="stable", ignore_index=True)


def response_curve(
    joint: Joint,
    target: Hashable,
    driver: Hashable,
    values: Any,
    evidence: Observations,
    do: Observations,
    sets_driver: bool,
) -> pd.DataFrame:
    """The target's mean and quantiles along ``values`` of the driver, which are either seen or set."""
    refuse_both(do, evidence)
    fixed = {**evidence, **do}
    _require_free(joint, [target, driver], fixed)
    if driver == target:
        raise ValueError(f"The driver and the target are both {target!r}. Choose two variables.")
    moved = joint.nodes[driver]
    points = _curve_points(moved, values)
    if sets_driver and len(points):
        settings = ({**do, driver: observe(moved, value)} for value in moved.shown(points))
        each = (joint.condition_rows(ONE_EMPTY_ROW, [target], evidence, own).marginal(target) for own in settings)
        figures = pd.concat([_figures(answers) for answers in each], ignore_index=True)
    else:
        figures = _figures(_sweep(joint, target, driver, points, evidence, do))
    figures.insert(0, "value", moved.shown(points))
    outside = _extrapolated(joint, moved, points, fixed)
    if sets_driver:
        outside |= unlike_its_causes(joint, driver, points, evidence, do)
    return figures.assign(extrapolated=outside)


def _figures(answers: Marginal) -> pd.DataFrame:
    columns, node = {}, answers.node
    if not node.is_nominal:
        quantiles = answers.quantiles(np.array(list(SUMMARY_QUANTILES.values())))
        columns["mean"] = answers.means() if node.has_labels else node.shown(answers.means())
        columns |= {name: node.shown(column) for name, column in zip(SUMMARY_QUANTILES, quantiles.T, strict=True)}
    if node.has_labels:
        columns |= dict(zip(node.level_columns, answers.probabilities().T, strict=True))
    return pd.DataFrame(columns, copy=False)


def _extrapolated(joint: Joint, driver: Node, points: FloatArray, fixed: Observations) -> BoolArray:
    outside = driver.margin.extrapolates(points) | any(known.extrapolated for known in fixed.values())
    if fixed and len(points):
        outside |= joint.implausible(Table([driver.name], points[:, None]), fixed)
    return outside


def _curve_points(driver: Node, values: Any) -> FloatArray:
    if values is not None:
        given: Any = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
        return np.array([read_value(driver, value) for value in (given if driver.has_labels else np.ravel(given))])
    levels = driver.margin.levels
    if levels is not None and (driver.has_labels or len(levels) <= _CURVE_POINTS):
        return levels
    low, high = driver.margin.quantile(_CURVE_SPAN)
    points = np.linspace(low, high, _CURVE_POINTS)
    return points if levels is None else np.unique(levels[levels.searchsorted(points)])


def _low_and_high(marginal: Marginal) -> FloatArray:
    """The 10% and 90% quantiles. If one value holds both, it is compared with the middle of the rest."""
    ends = marginal.quantiles(_LOW_AND_HIGH)[0]
    if ends[0] == ends[1]:
        below, above = marginal.below(ends[:1], False).item(), 1 - marginal.below(ends[:1], True).item()
        if max(below, above) > _LEAST_PROBABILITY:
            ends[int(above > below)] = marginal.quantiles(
                np.array([1 - above / 2 if above > below else below / 2])
            ).item()
    return np.asarray(ends)


def _require_free(joint: Joint, names: list[Hashable], fixed: Observations) -> None:
    for name in names:
        joint.node(name)
        if name in fixed:
            raise ValueError(f"{name!r} is fixed by the evidence or by do, so it cannot move. Leave it out of those.")


def _sweep(
    joint: Joint,
    target: Hashable,
    driver: Hashable,
    points: FloatArray,
    evidence: Observations,
    do: Observations,
) -> Marginal:
    return joint.condition_rows(Table([driver], points[:, None]), [target], evidence, do).marginal(target)
