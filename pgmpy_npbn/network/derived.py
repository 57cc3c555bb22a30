"""Formula nodes in a network's graph: the arcs that they bring, and learning and fitting the rest without them."""

import copy
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from pgmpy_npbn.dependence.fitting import Fitted, Training, fit_joint
from pgmpy_npbn.dependence.gaussian import experts
from pgmpy_npbn.dependence.gaussian.experts import Arc
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.options import FitOptions, FitRecord
from pgmpy_npbn.formulas.finding import find_formulas
from pgmpy_npbn.formulas.finding.choosing import Objection
from pgmpy_npbn.formulas.fitting import fit_with_formulas
from pgmpy_npbn.formulas.joint import FormulaJoint, sources_joint
from pgmpy_npbn.formulas.rules import parse
from pgmpy_npbn.tables import Table, as_frame, labels


def learn_around(
    learn: Callable[[Any, Training, Any, FitOptions], tuple[nx.DiGraph, Fitted]],
    data: Any,
    training: Training,
    search: Any,
    options: FitOptions,
) -> tuple[nx.DiGraph, Joint, FitRecord]:
    """``learn`` the columns that are not formulas, and put the formulas on top."""
    table, graph = training.table, nx.empty_graph(training.table.names, nx.DiGraph)
    if _is_auto(options.formulas):
        options = _with_found(options, training, _objection(table.names, search))
    if options.formulas == {}:
        graph, fitted = learn(data, training, search, options)
        return graph, fitted.joint, fitted.record

    def fit_sources(sources: Table, own: FitOptions) -> tuple[Joint, FitRecord]:
        rest, narrowed = _frame(as_frame(data), table, sources), _among(search, sources.names, table.names)
        found, fitted = learn(rest, replace(training, table=sources), narrowed, own)
        graph.update(found)
        return fitted.joint, fitted.record

    return graph, *fit_with_formulas(table, options, training.weights, fit_sources)


def columns(graph: nx.DiGraph, data: Any, options: FitOptions) -> list[Hashable]:
    """The columns that a fit of the graph reads. A formula needs none."""
    if _is_auto(options.formulas) or options.formulas == {}:
        return list(graph)
    formulas = {
        name: own.variables for name, own in parse(options.formulas, graph).items() if name not in own.variables
    }
    _require_arcs(graph, formulas)
    return [name for name in dict.fromkeys([*graph, *formulas]) if name not in formulas or name in as_frame(data)]


def fit(training: Training, graph: nx.DiGraph, options: FitOptions) -> tuple[Joint, FitRecord]:
    """Fit the graph without its formulas, and put those on top."""
    if _is_auto(options.formulas):
        options = _with_found(options, training, _on_graph(graph, training.table.names))

    def fit_sources(sources: Table, own: FitOptions) -> tuple[Joint, FitRecord]:
        return fit_joint(replace(training, table=sources), {name: graph.pred[name] for name in sources.names}, own)[:2]

    return fit_with_formulas(training.table, options, training.weights, fit_sources)


def still_held(graph: nx.DiGraph, joint: Joint | None) -> dict[Hashable, str]:
    """The formulas of an earlier fit that the graph still has the arcs for."""
    if not isinstance(joint, FormulaJoint):
        return {}
    return {
        name: joint.rules.texts[name]
        for name, step in joint.rules.steps.items()
        if {name, *step.parents} <= graph.nodes.keys()
        and (name in joint.rules.gates or graph.pred[name].keys() == {*step.parents})
    }


def draw_arcs(graph: nx.DiGraph, joint: Joint) -> None:
    """Give each formula its node, and an arc from each variable that it reads."""
    for name, formula in joint.rules.formulas.items() if isinstance(joint, FormulaJoint) else ():
        graph.add_node(name)
        graph.remove_edges_from([(parent, name) for parent in graph.pred[name] if parent not in formula.parents])
        nx.DiGraph.add_edges_from(graph, [(parent, name) for parent in formula.parents])
        for arc in graph.pred[name].values():
            arc.pop("undecided", None)


def overridden(
    joint: Joint,
    graph: nx.DiGraph,
    margins: Mapping[Any, Any],
    correlations: Mapping[Arc, float],
    unconditional: Collection[Arc],
) -> Joint:
    """The sources' distribution with some margins and arcs replaced."""
    formulas = joint.rules.formulas if isinstance(joint, FormulaJoint) else {}
    for name in formulas.keys() & margins.keys():
        raise ValueError(f"{name!r} is a formula, so its margin follows from those of {formulas[name].parents}.")
    refuse_formula_arcs([experts.read_arc(arc) for arc in correlations], formulas)
    return experts.overridden(sources_joint(joint), graph, margins, correlations, unconditional)


def refuse_formula_arcs(arcs: Collection[Arc], formulas: Collection[Hashable]) -> None:
    """Refuse a rank correlation at a formula."""
    for parent, child in arcs:
        if parent in formulas:
            raise _no_children(parent, child)
        if child in formulas:
            raise ValueError(f"{child!r} is a formula, so its arc from {parent!r} has no correlation of its own.")


def _require_arcs(graph: nx.DiGraph, formulas: Mapping[Hashable, list[Hashable]]) -> None:
    for parent, child in graph.edges:
        if parent in formulas and child not in formulas:
            raise _no_children(parent, child)
        if child in formulas and parent not in formulas[child]:
            raise ValueError(f"The graph has an arc from {parent!r} to {child!r}, whose formula does not read it.")


def _no_children(parent: Hashable, child: Hashable) -> ValueError:
    return ValueError(
        f"{parent!r} is a formula, so its children must be formulas too, and {child!r} is not. "
        f"Link {child!r} to the variables that {parent!r} is computed from."
    )


def _is_auto(formulas: Any) -> bool:
    return isinstance(formulas, str) and formulas == "auto"


def _with_found(options: FitOptions, training: Training, objection: Objection) -> FitOptions:
    return replace(options, formulas=find_formulas(training.table.counted(training.weights), objection))


def _frame(frame: pd.DataFrame, table: Table, sources: Table) -> pd.DataFrame:
    """The user's own columns, but for those in which formulas have filled gaps."""
    positions = {name: at for at, name in enumerate(table.names)}
    rest = frame.iloc[:, [positions[name] for name in sources.names]].copy(deep=False)
    for at, (name, kind, column) in enumerate(zip(sources.names, sources.types, sources.values.T, strict=True)):
        if np.isnan(table.values[:, positions[name]]).sum() > np.isnan(column).sum():
            rest.isetitem(at, kind.decode(column))
    return rest.set_axis(labels(sources.names), axis=1)


def _on_graph(graph: nx.DiGraph, names: list[Hashable]) -> Objection:
    """Only a rule whose arcs are the graph's own, and which ends there."""

    def objection(child: int, parents: tuple[int, ...]) -> float:
        fits = graph.pred[names[child]].keys() == {names[at] for at in parents} and not graph.succ[names[child]]
        return 0.0 if fits else np.inf

    return objection


def _objection(names: list[Hashable], search: Any) -> Objection:
    """A rule's arcs obey the search's constraints. Only a copy, which no search could take, may break them."""
    from pgmpy_npbn.search.constraints import read_constraints  # loads scikit-learn

    knowledge, max_indegree = getattr(search, "expert_knowledge", None), getattr(search, "max_indegree", None)
    if knowledge is None and max_indegree is None:
        return lambda *_: 0.0
    allowed, required, _, most_parents = read_constraints(names, knowledge, None, max_indegree)
    n_bans = np.count_nonzero(~allowed, axis=0) + np.count_nonzero(~allowed, axis=1)

    def objection(child: int, parents: tuple[int, ...]) -> float:
        loses_an_arc = required[child].any() or np.delete(required[:, child], list(parents)).any()
        if loses_an_arc or not allowed[list(parents), child].all() or len(parents) > most_parents:
            return 2.0 + loses_an_arc if len(parents) < 2 else np.inf
        # Of two copies, the search should keep the one that the user has said more about.
        return float(len(parents) == 1 and n_bans[child] > n_bans[parents[0]])

    return objection


def _among(search: Any, kept: list[Hashable], columns: list[Hashable]) -> Any:
    """A copy of the search whose constraints leave out the formulas."""
    gone, search = {*columns} - {*kept}, copy.copy(search)
    if (knowledge := getattr(search, "expert_knowledge", None)) is not None:
        search.expert_knowledge = narrowed = copy.copy(knowledge)
        for key in ("required_edges", "forbidden_edges", "search_space"):
            if arcs := getattr(knowledge, key):
                setattr(narrowed, key, {arc for arc in arcs if gone.isdisjoint(arc)})
        if knowledge.search_space and not narrowed.search_space:  # which would read as no limit
            narrowed.forbidden_edges = {(first, second) for first in kept for second in kept if first != second}
        if knowledge.temporal_order:
            narrowed.temporal_order = [[name for name in tier if name not in gone] for tier in knowledge.temporal_order]
    if (start := getattr(search, "start_dag", None)) is not None:
        search.start_dag = copy.deepcopy(start)
        search.start_dag.remove_nodes_from(gone)
    return search
