"""The saved form of a formula: its text, which is parsed again on loading."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Annotated

import msgspec
import numpy as np

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.formulas.rules import Formula, Rules
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.margins.constant import ConstantMargin
from pgmpy_npbn.margins.saving import require

LoadSources = Callable[[list[Hashable], list[Margin], list[list[int]]], Joint]


class SavedFormula(msgspec.Struct, omit_defaults=True):
    """None is an open end of the ``limits``."""

    text: str
    is_column: bool = False
    slack: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    limits: tuple[float | None, float | None] = (None, None)

    def restore(self, formula: Formula) -> Formula:
        low, high = self.limits
        limits = (-np.inf if low is None else low, np.inf if high is None else high)
        return replace(formula, is_column=self.is_column, slack=self.slack, limits=limits)


def encode_formula(joint: Joint, name: Hashable) -> SavedFormula | None:
    """The variable's rule, if it has one."""
    if not isinstance(joint, FormulaJoint) or name not in joint.rules.texts:
        return None
    if (formula := joint.rules.formulas.get(name)) is None:
        return SavedFormula(joint.rules.texts[name])
    low, high = (end if np.isfinite(end) else None for end in formula.limits)
    return SavedFormula(joint.rules.texts[name], formula.is_column, formula.slack, (low, high))


def load_with_formulas(
    load_sources: LoadSources,
    names: list[Hashable],
    margins: list[Margin],
    families: list[list[int]],
    formulas: Sequence[SavedFormula | None],
) -> Joint:
    """The sources as ``load_sources`` makes them, with the formulas on top."""
    saved = {name: own for name, own in zip(names, formulas, strict=True) if own is not None}
    by_name = dict(zip(names, margins, strict=True))
    rules = Rules.read(
        {name: own.text for name, own in saved.items()}, {name: own.column_type for name, own in by_name.items()}
    )
    sources = {at: place for place, at in enumerate(at for at, name in enumerate(names) if name not in rules.formulas)}
    for at, (name, family) in enumerate(zip(names, families, strict=True)):
        if at in sources:
            require(all(parent in sources for parent in family), f"a parent of {name!r} is a formula")
            require(not isinstance(margins[at], ConstantMargin), f"{name!r} is constant, but has no formula")
        else:
            require(
                [names[own] for own in family] == rules.formulas[name].parents,
                f"the arcs into {name!r} are not its formula's",
            )
    inner = load_sources(
        [names[at] for at in sources],
        [margins[at] for at in sources],
        [[sources[own] for own in families[at]] for at in sources],
    )
    if not saved:
        return inner
    measured = (saved[name].restore(formula) for name, formula in rules.formulas.items())
    return FormulaJoint(names, inner, rules.with_steps(measured), {name: by_name[name] for name in rules.formulas})
