"""Scenarios as the distinct questions that they ask, and a network's answers to those."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.network.evidence import Evidence, parsed, read_evidence, read_values
from pgmpy_npbn.network.model import Network
from pgmpy_npbn.network.posterior import Posterior
from pgmpy_npbn.tables import FloatArray


class Question(NamedTuple):
    evidence: Evidence
    do: Evidence


@dataclass(frozen=True)
class Questions:
    """Each scenario's baseline is ``distinct[before[scenario]]``, and it is itself ``distinct[after[scenario]]``.

    An answer is a row of figures: a mean per variable, or for an unordered category a probability per level.
    """

    variables: list[Hashable]
    distinct: list[Question]
    before: list[int]
    after: list[int]

    def posteriors(self, model: Network) -> list[Posterior]:
        return [model.query(self.variables, *question) for question in self.distinct]

    def answers(self, joint: Joint) -> FloatArray:
        """``[question, figure]``."""
        rows = []
        for seen, do in self.distinct:
            given = joint.condition(self.variables, read_evidence(joint, seen), read_values(joint, do))
            marginals = map(given.marginal, self.variables)
            row = [
                each.probabilities()[0] if unordered_levels(each.node.margin) else each.means() for each in marginals
            ]
            rows.append(np.concatenate(row))
        return np.array(rows)

    def observations(self, joint: Joint) -> list[Observations]:
        """Each question's evidence and ``do`` together."""
        return [read_evidence(joint, {**seen, **do}) for seen, do in self.distinct]

    def limits(self, joint: Joint) -> FloatArray:
        """``[2, question, figure]``: the least and the greatest that each figure can be."""
        margins = {name: joint.node(name).margin for name in self.variables}
        limits = []
        for known in self.observations(joint):
            row: list[tuple[float, float]] = []
            for name, margin in margins.items():
                row += [(0.0, 1.0)] * len(unordered_levels(margin)) or [
                    known[name][:2] if name in known else margin.limits
                ]
            limits.append(row)
        return np.moveaxis(np.array(limits), -1, 0)

    def figure_names(self, joint: Joint) -> list[Hashable]:
        names: list[Hashable] = []
        for name in self.variables:
            names += [f"{name}_{level}" for level in unordered_levels(joint.node(name).margin)] or [name]
        return names


def unordered_levels(margin: Margin) -> tuple[Any, ...]:
    """The labels of a variable that has no mean, and nothing for any other."""
    return () if margin.column_type.ordered else margin.column_type.levels or ()


def read_questions(
    joint: Joint,
    scenarios: Mapping[Any, Evidence],
    baseline: Mapping[Any, Any] | pd.Series | None,
    do: Evidence | Collection[Hashable] | None,
    variables: Iterable[Hashable] | None,
) -> Questions:
    """Lay each scenario over its baseline, and both over the values in ``do``."""
    if not isinstance(scenarios, Mapping) or not _holds_evidence(scenarios):
        raise ValueError(f"scenarios maps names to evidence, such as {{'wet': {{'rain': 40}}}}; got {scenarios!r}.")
    baseline = {} if baseline is None else baseline.to_dict() if isinstance(baseline, pd.Series) else baseline
    if not isinstance(baseline, Mapping):
        raise ValueError(f"baseline is evidence, such as {{'rain': 20}}, or one per scenario; got {baseline!r}.")
    if _holds_evidence(baseline) and baseline.keys() != scenarios.keys():
        raise ValueError(f"There are baselines for {list(baseline)}, but the scenarios are {list(scenarios)}.")
    if isinstance(do, str) or isinstance(variables, str):
        raise ValueError("Give do and variables as lists of variables, even if there is one: ['rain'].")
    set_values = dict(do.items()) if isinstance(do, Mapping | pd.Series) else dict.fromkeys(() if do is None else do)
    numbers: dict[str, int] = {}
    distinct: list[Question] = []

    def number_of(*layers: Evidence) -> int:
        merged = {name: given for layer in (set_values, *layers) for name, given in layer.items()}
        # Text such as "q90" is read once, so that it is the same value in every resample.
        read = {name: parsed(joint.node(name), given) for name, given in merged.items()}
        known = {name: read[name] for name in joint.names if pd.isna(read.get(name)) is not True}
        number = numbers.setdefault(repr(known), len(distinct))
        if number == len(distinct):
            evidence = {name: given for name, given in known.items() if name not in set_values}
            distinct.append(Question(evidence, {name: known[name] for name in known if name in set_values}))
        return number

    baselines = [baseline[name] if _holds_evidence(baseline) else baseline for name in scenarios]
    before = [number_of(start) for start in baselines]
    after = [number_of(start, evidence) for start, evidence in zip(baselines, scenarios.values(), strict=True)]
    return Questions(joint.names if variables is None else list(dict.fromkeys(variables)), distinct, before, after)


def _holds_evidence(by_name: Mapping[Any, Any]) -> bool:
    return bool(by_name) and all(isinstance(evidence, Mapping) for evidence in by_name.values())
