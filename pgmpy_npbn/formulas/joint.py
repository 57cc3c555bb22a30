"""Any kind of dependence between the sources, with formulas on top."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.joint import Conditional, Joint, Observations, RowConditionals
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.dependence.observations import observe_value
from pgmpy_npbn.formulas.completion import complete, counterfactual
from pgmpy_npbn.formulas.conditional import FormulaConditional
from pgmpy_npbn.formulas.correlations import partial_rank_correlations, rank_correlations
from pgmpy_npbn.formulas.knowledge import Knowledge
from pgmpy_npbn.formulas.particles import Drawer
from pgmpy_npbn.formulas.rows import FormulaRows
from pgmpy_npbn.formulas.rules import Rules
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, Table
from pgmpy_npbn.tables.table import ONE_EMPTY_ROW

_LEAST_ANSWER_SIZE = 64  # a row's draws of an unknown source
_ROWS_FOR_CORRELATIONS = 1 << 13


@dataclass(frozen=True, eq=False)
class FormulaJoint(Joint):
    """The ``inner`` distribution of the sources, and the variables that the ``rules`` compute from them.

    A formula's margin describes it, in pictures for instance. Answers come from its sources.
    """

    names: list[Hashable]
    inner: Joint
    rules: Rules
    formula_margins: dict[Hashable, Margin]

    @property
    def kind(self) -> str:  # type: ignore[override]
        return self.inner.kind

    @property
    def n_components(self) -> int:
        return self.inner.n_components

    @property
    def answer_size(self) -> int:
        return max(self.inner.answer_size, _LEAST_ANSWER_SIZE)

    @cached_property
    def nodes(self) -> dict[Hashable, Node]:
        own = {name: Node(name, margin, [-1] * margin.n_scores, []) for name, margin in self.formula_margins.items()}
        return {name: own.get(name) or self.inner.nodes[name] for name in self.names}

    @cached_property
    def margins(self) -> list[Margin]:  # type: ignore[override]
        return [node.margin for node in self.nodes.values()]

    @cached_property
    def parent_names(self) -> dict[Hashable, list[Hashable]]:
        parents = self.inner.parent_names | {name: own.parents for name, own in self.rules.formulas.items()}
        return {name: parents[name] for name in self.names}

    def condition(self, variables: list[Hashable], evidence: Observations, do: Observations) -> Conditional:
        drawer, known = self._question(ONE_EMPTY_ROW, evidence, do)
        blanking = [known.rules.blanking_gates(name) for name in variables]
        if blanking and all(known.is_closed(own for gate in gates for own in gate.conditions)[0] for gates in blanking):
            rule = self.rules.texts[blanking[0][0].name]
            raise ValueError(f"{variables[0]!r} does not apply there, so it has no value. Its rule is: {rule}")
        return FormulaConditional(self.nodes, drawer, known, variables)

    def condition_rows(
        self, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
    ) -> RowConditionals:
        return FormulaRows(self.nodes, *self._question(table, evidence, do), targets)

    def complete(self, table: Table, rng: np.random.Generator) -> FloatArray:
        return complete(*self._question(table, {}, {}), table, rng)

    def counterfactual(
        self, values: FloatArray, do: Mapping[Hashable, FloatArray], rng: np.random.Generator
    ) -> FloatArray:
        do, is_missing = self._settings(do), np.isnan(values)
        full = self.complete(Table(self.names, values), rng) if is_missing.any() else values
        after = counterfactual(self.inner, self.rules, dict(zip(self.names, full.T, strict=True)), do, rng)
        is_hidden = is_missing & ~np.isnan(full) & [name not in do for name in self.names]
        return np.where(is_hidden, np.nan, np.column_stack([after[name] for name in self.names]))

    def log_densities(self, values: FloatArray) -> FloatArray:
        """Of the sources: a formula's value adds nothing to theirs."""
        known = self._question(Table(self.names, values), {}, {})[1]
        return self.inner.log_densities(known.table(also=self.inner.names).values)

    def implausible(self, table: Table, evidence: Observations) -> BoolArray:
        drawer, known = self._question(table, evidence, {})
        sources, found = known.table(), known.contradictions()
        for name, column in zip(sources.names, sources.values.T, strict=True):
            if name not in table.names and name not in evidence:  # it was solved for
                found |= self.nodes[name].margin.extrapolates(column)
        return found | self.inner.implausible(sources, drawer.evidence) if sources.names or drawer.evidence else found

    def reoriented(self, dag: nx.DiGraph) -> "FormulaJoint":
        return replace(self, inner=self.inner.reoriented(dag.subgraph(self.inner.names)))

    def with_margins(self, margins: list[Margin]) -> "FormulaJoint":
        given = dict(zip(self.names, margins, strict=True))
        inner = self.inner.with_margins([given[name] for name in self.inner.names])
        return replace(self, inner=inner, formula_margins={name: given[name] for name in self.formula_margins})

    def rank_correlations(self) -> FloatArray:
        """A formula's are measured in draws."""
        found, at = self._drawn_correlations.copy(), [self.names.index(name) for name in self.inner.names]
        found[np.ix_(at, at)] = self.inner.rank_correlations()
        return found

    def arc_correlations(self) -> dict[Hashable, list[float]]:
        figures = self.inner.arc_correlations()
        for name, formula in self.rules.formulas.items():
            at = [self.names.index(own) for own in [*formula.parents, name]]
            figures[name] = partial_rank_correlations(self._drawn_correlations[np.ix_(at, at)])
        return {name: figures[name] for name in self.names}

    def saved(self) -> msgspec.Struct:
        return self.inner.saved()

    def set_by(self, name: Hashable) -> Hashable:
        """The variable that ``do`` on this one sets: a column that is a copy of another stands for that."""
        formula = self.rules.formulas.get(name)
        return self.set_by(formula.parents[0]) if formula and formula.is_column and len(formula.parents) == 1 else name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FormulaJoint) and (self.rules.texts, self.inner) == (other.rules.texts, other.inner)

    @cached_property
    def _margins(self) -> dict[Hashable, Margin]:
        return dict(zip(self.names, self.margins, strict=True))

    @cached_property
    def _drawn_correlations(self) -> FloatArray:
        draws = self.condition(self.names, {}, {}).sample(_ROWS_FOR_CORRELATIONS, np.random.default_rng(0))
        return rank_correlations([draws[name] for name in self.names], [own.is_nominal for own in self.nodes.values()])

    def _question(self, table: Table, evidence: Observations, do: Observations) -> tuple[Drawer, Knowledge]:
        settings = self._settings({name: np.array([own.low]) for name, own in do.items()})
        do = {name: do.get(name) or observe_value(self.nodes[name], x.item()) for name, x in settings.items()}
        rules = self.rules.setting({name: own.low for name, own in do.items()})
        # What is set takes the place of its column, and of the columns that are computed from it alone.
        replaced = {*do, *(name for name in table.names if (own := {*rules.sources([name])}) and own <= do.keys())}
        if replaced.intersection(table.names):
            kept = [at for at, name in enumerate(table.names) if name not in replaced]
            table = Table([table.names[at] for at in kept], table.values[:, kept])
        known = Knowledge.of(rules, self._margins, table, {**evidence, **do})
        is_solved = {name: not np.isnan(known.values.get(name, [np.nan])).any() for name in evidence}
        ranges = {name: own for name, own in evidence.items() if name in self.inner.nodes and not is_solved[name]}
        return Drawer(self.inner, ranges, {name: own for name, own in do.items() if name in self.inner.nodes}), known

    def _settings(self, do: Mapping[Hashable, FloatArray]) -> dict[Hashable, FloatArray]:
        """Setting a column that is a formula would move nothing that the data links it to. So it sets its source."""
        found = dict(do)
        for name, values in do.items():
            if name in self.rules.formulas and self.rules.formulas[name].is_column:
                source = self.set_by(name)
                solved = Knowledge.of(self.rules, self._margins, Table([name], values[:, None]), {}).values[source]
                if source == name or np.isnan(solved).any():
                    raise ValueError(
                        f"{name!r} is computed as {self.rules.texts[name][:200]}, so that value does not say what to "
                        f"set. Set {self.rules.sources([name])} instead, or give it as evidence."
                    )
                del found[name]
                found.setdefault(source, solved)
        return found


def sources_joint(joint: Joint) -> Joint:
    """The distribution of the variables that are not formulas."""
    return joint.inner if isinstance(joint, FormulaJoint) else joint
