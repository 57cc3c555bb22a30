"""A network's formulas, and the values that follow from them."""

import ast
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from pgmpy_npbn.formulas.language import Compiler, Syntax, spell_name
from pgmpy_npbn.formulas.terms import Term, Values, constant
from pgmpy_npbn.tables import MAX_VARIABLES, BoolArray, ColumnType, FloatArray

_UNDER_HALF = 0.4999


@dataclass(frozen=True, eq=False)
class Formula:
    """A variable that is computed from its ``parents``.

    If it ``is_column`` of the fitted table, the column was within ``slack`` of it, and cannot pass its ``limits``.
    """

    name: Hashable
    parents: list[Hashable]
    term: Term
    type: ColumnType
    is_column: bool = False
    slack: float = 0.0
    limits: tuple[float, float] = (-np.inf, np.inf)

    def __call__(self, values: Values) -> FloatArray:
        with np.errstate(all="ignore"):
            return np.asarray(self.term.evaluate(values), dtype=np.float64)

    @cached_property
    def tolerance(self) -> float:
        """How far from the formula an observed value may be: any number stands for its rounded neighbour."""
        if self.term.operation != "round":
            return self.slack
        decimals = self.term.arguments[1] if len(self.term.arguments) > 1 else constant(0)
        unit = 10.0 ** -decimals.arguments[0].clip(-300, 300) if decimals.operation == "constant" else 0.0
        return max(self.slack, _UNDER_HALF * float(unit))


class Gate(NamedTuple):
    """A variable that applies only where all its ``conditions`` hold. Elsewhere it is ``fill``, which may be NaN."""

    name: Hashable
    conditions: list[Formula]
    fill: float

    @property
    def parents(self) -> list[Hashable]:
        return [parent for condition in self.conditions for parent in condition.parents]


@dataclass(frozen=True, eq=False)
class Rules:
    """The ``steps``, each after those that it reads, and the ``texts`` that they were made from.

    A *source* is a variable that is not a formula.
    """

    texts: dict[Hashable, str]
    steps: dict[Hashable, Formula | Gate]

    @classmethod
    def read(cls, texts: Mapping[Any, Any], types: Mapping[Hashable, ColumnType]) -> "Rules":
        """Compile formulas over variables of these ``types``. A formula's own may be among them."""
        parsed, types, steps = parse(texts, types), dict(types), dict[Hashable, Formula | Gate]()
        for name, syntax in parsed.items():
            compiler = Compiler(syntax, types)
            with _blaming(name):
                if name in syntax.variables:
                    steps[name] = _gate(name, syntax, compiler, types)
                else:
                    kind = types[name] = types.get(name) or compiler.result_type(syntax.root)
                    steps[name] = Formula(name, syntax.variables, compiler.term(syntax.root, kind.levels), kind)
        return cls(dict(texts), steps)

    @cached_property
    def formulas(self) -> dict[Hashable, Formula]:
        return {name: step for name, step in self.steps.items() if isinstance(step, Formula)}

    @cached_property
    def gates(self) -> dict[Hashable, Gate]:
        return {name: step for name, step in self.steps.items() if isinstance(step, Gate)}

    @cached_property
    def variables(self) -> list[Hashable]:
        """All that a rule names."""
        return list({name: 0 for step in self.steps.values() for name in [*step.parents, step.name]})

    def upstream(self, names: Iterable[Hashable], through_gates: bool = False) -> list[Hashable]:
        """These variables, and all that they are computed from."""
        steps: Mapping[Hashable, Formula | Gate] = self.steps if through_gates else self.formulas
        found = list(dict.fromkeys(names))
        for name in found:  # which grows
            parents = dict.fromkeys(steps[name].parents if name in steps else ())
            found += [parent for parent in parents if parent not in found]
        return found

    def sources(self, names: Iterable[Hashable], through_gates: bool = False) -> list[Hashable]:
        """The sources among `upstream`."""
        return [name for name in self.upstream(names, through_gates) if name not in self.formulas]

    def between(self, formula: Formula) -> list[Formula]:
        """The formulas that lie between this one and its sources, in order."""
        upstream = {*self.upstream(formula.parents)}
        return [step for name, step in self.formulas.items() if name in upstream]

    def blanking_gates(self, name: Hashable) -> list[Gate]:
        """The gates that leave this variable missing when they are closed."""
        return [self.gates[at] for at in self.sources([name]) if at in self.gates and np.isnan(self.gates[at].fill)]

    def with_steps(self, steps: Iterable[Formula]) -> "Rules":
        return replace(self, steps=self.steps | {step.name: step for step in steps})

    def setting(self, values: Mapping[Hashable, float]) -> "Rules":
        """The rules after an intervention, which makes a formula a constant and removes a gate."""
        if not any(name in self.steps for name in values):
            return self
        fixed = [
            Formula(name, [], constant(values[name]), own.type) for name, own in self.formulas.items() if name in values
        ]
        steps = self.with_steps(fixed).steps
        return replace(
            self, steps={name: step for name, step in steps.items() if name not in values or name in self.formulas}
        )

    def apply(
        self, values: dict[Hashable, FloatArray], size: int, wanted: Collection[Hashable], seen: Values
    ) -> BoolArray:
        """Add the ``wanted`` formulas to draws of their sources, and return the draws in which all are possible.

        What was ``seen`` stays as it is, where that is not NaN.
        """
        needed, possible = {*self.upstream(wanted, through_gates=True)}, np.ones(size, dtype=bool)
        for name, step in self.steps.items():
            if name not in needed:
                continue
            if isinstance(step, Gate):
                is_open = reduce(np.logical_and, [own(values) == 1 for own in step.conditions])
                found, fits = np.where(is_open, values[name], step.fill), np.ones(size, dtype=bool)
            else:
                found = np.broadcast_to(step(values), size)
                fits = np.isfinite(found) & (found >= step.limits[0]) & (found <= step.limits[1])
                fits = fits | (np.isnan(found) & step.term.can_be_missing)
                for parent in () if fits.all() else step.parents:
                    fits |= np.isnan(values[parent])
            given = seen.get(name, np.nan)
            values[name] = np.where(np.isnan(given), np.where(np.isinf(found), np.nan, found), given)
            possible &= fits | ~np.isnan(given)
        return possible


def parse(texts: Mapping[Any, Any], others: Collection[Hashable]) -> dict[Hashable, Syntax]:
    """Each formula's syntax, after that of the formulas which it reads."""
    if not isinstance(texts, Mapping):
        raise ValueError(f"formulas maps nodes to text, such as {{'loss': 'frequency * severity'}}; got {texts!r}.")
    if len(texts) > MAX_VARIABLES:
        raise ValueError(f"There are {len(texts):,} formulas, and the limit is {MAX_VARIABLES:,}.")
    names, parsed = [*others, *texts], {}
    for name, text in texts.items():
        with _blaming(name):
            parsed[name] = Syntax(text, names)
    reads = nx.DiGraph(
        {name: [at for at in own.variables if at in parsed and at != name] for name, own in parsed.items()}
    )
    if not nx.is_directed_acyclic_graph(reads):
        raise ValueError(f"The formulas of {[name for name, _ in nx.find_cycle(reads)]} depend on each other.")
    return {name: parsed[name] for name in nx.dfs_postorder_nodes(reads)}


def _gate(name: Hashable, syntax: Syntax, compiler: Compiler, types: Mapping[Hashable, ColumnType]) -> Gate:
    match syntax.root:
        case ast.IfExp(test, ast.Name() as own, fill) if name in types and syntax.variable(own) == name:
            tests = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]
            if (
                name not in syntax.variables_in(test)
                and all(map(syntax.variables_in, tests))
                and not syntax.variables_in(fill)
            ):
                truths = [Term("NotEq", (compiler.term(part), constant(0))) for part in tests]
                conditions = [
                    Formula(object(), syntax.variables_in(part), truth, ColumnType())
                    for part, truth in zip(tests, truths, strict=True)
                ]
                return Gate(name, conditions, float(compiler.term(fill, types[name].levels).evaluate({})))
    example = f"{spell_name(name)} if <condition> else missing"
    raise ValueError(f"It names itself. Only a variable that applies to some rows may, as in {example!r}.")


@contextmanager
def _blaming(name: Hashable) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"The formula of {name!r} is not valid. {error}") from None
