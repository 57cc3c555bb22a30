"""The saved form of a network: versioned JSON that holds data only."""

import math
from functools import partial
from numbers import Integral
from typing import Any, cast

import msgspec
import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.gaussian.copula import SavedGaussian
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.mixture.copula import SavedComponents, SavedMixture
from pgmpy_npbn.dependence.options import FitOptions, FitRecord
from pgmpy_npbn.dependence.plausibility import DistanceLimit
from pgmpy_npbn.dependence.saving import SavedJoint, load_joint
from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.formulas.saving import SavedFormula, encode_formula, load_with_formulas
from pgmpy_npbn.margins import EmpiricalMargin, Ties
from pgmpy_npbn.margins.saving import SavedMargin, decode_margin, encode_margin, require

FORMAT = "pgmpy-npbn"
VERSION = 3


class _Node(msgspec.Struct, omit_defaults=True):
    name: str | bool | int | float | list[Any]
    roles: list[str]
    parents: list[int]
    margin: SavedMargin | None
    strengths: list[float | None] | None = None  # of the arcs from the parents, like the next
    undecided: list[bool] | None = None
    formula: SavedFormula | None = None


class _Fit(msgspec.Struct, omit_defaults=True):
    """A `FitRecord`, with each variable as its position. None is an open end."""

    method: str
    converged: bool
    data_hash: str | None
    ties: Ties
    seed: int | None
    bounds: dict[int, tuple[float | None, float | None]]
    parent_order: dict[int, list[int]]
    grouped: bool = False


class _Header(msgspec.Struct, omit_defaults=True):
    format: str
    version: int


class _Document(_Header):
    nodes: list[_Node]
    dependence: SavedJoint | None = None
    fit: _Fit | None = None


class _OlderNode(_Node):
    partial_correlations: list[float] | None = None


class _OlderDocument(_Header):
    """Format 2, or format 1, which is the same without the optional parts."""

    nodes: list[_OlderNode]
    mixture: SavedComponents | None = None
    reach: tuple[int, float] = DistanceLimit()

    def migrated(self) -> _Document:
        partials = [figure for node in self.nodes for figure in node.partial_correlations or ()]
        saved = (
            SavedMixture(partials, self.reach, self.mixture) if self.mixture else SavedGaussian(partials, self.reach)
        )
        is_fitted = any(node.margin is not None for node in self.nodes)
        return _Document(FORMAT, VERSION, list(self.nodes), saved if is_fitted else None)


def encode(graph: nx.DiGraph, joint: Joint | None, record: FitRecord | None) -> str:
    """The graph with its roles and marks, and its parameters if it has them."""
    names = list(graph) if joint is None else joint.names
    index = {name: position for position, name in enumerate(names)}
    document = _Document(FORMAT, VERSION, [])
    for name in names:
        parents = list((graph.pred if joint is None else joint.parent_names)[name])
        roles, arcs = sorted(graph.nodes[name].get("roles", ())), [graph.pred[name][parent] for parent in parents]
        node = _Node(_encode_name(name), roles, [index[parent] for parent in parents], None)
        if any("strength" in arc for arc in arcs):
            node.strengths = [float(arc.get("strength", math.nan)) for arc in arcs]  # NaN is written as null
        if any("undecided" in arc for arc in arcs):
            node.undecided = [bool(arc.get("undecided")) for arc in arcs]
        if joint is not None:
            node.margin, node.formula = encode_margin(name, joint.nodes[name].margin), encode_formula(joint, name)
        document.nodes.append(node)
    if joint is not None and record is not None:
        document.dependence, document.fit = cast(SavedJoint, joint.saved()), _encode_record(record, index)
    return msgspec.json.encode(document).decode()


def decode(text: str | bytes) -> tuple[nx.DiGraph, Joint | None, FitRecord | None]:
    """The inverse of `encode`. Anything else is refused with the cause."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version < VERSION:
            return _decode_document(msgspec.json.decode(text, type=_OlderDocument).migrated())
        if header.version == VERSION:
            return _decode_document(msgspec.json.decode(text, type=_Document))
    except (msgspec.DecodeError, ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a saved CopulaBayesianNetwork, or it is damaged: {error}.") from None
    raise ValueError(
        f"The network was saved in format {header.version}, and this release reads up to {VERSION}. Upgrade pgmpy-npbn."
    )


def _encode_name(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_encode_name(part) for part in name]
    plain = name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name
    if not isinstance(plain, str | int | float) or (isinstance(plain, float) and not np.isfinite(plain)):
        raise ValueError(f"Cannot save the name {name!r}: names must be text, numbers or tuples of those. Use pickle.")
    return plain


def _decode_name(name: Any) -> Any:
    return tuple(map(_decode_name, name)) if isinstance(name, list) else name


def _decode_graph(nodes: list[_Node]) -> nx.DiGraph:
    names = [_decode_name(node.name) for node in nodes]
    graph = nx.DiGraph()
    graph.add_nodes_from(
        (name, {"roles": set(node.roles)} if node.roles else {}) for name, node in zip(names, nodes, strict=True)
    )
    require(len(graph) == len(nodes), "a name is repeated")
    for name, node in zip(names, nodes, strict=True):
        require(all(0 <= parent < len(nodes) for parent in node.parents), f"a parent of {name!r} does not exist")
        require(len(set(node.parents)) == len(node.parents), f"a parent of {name!r} is repeated")
        graph.add_edges_from((names[parent], name) for parent in node.parents)
        for key, marks in (("strength", node.strengths), ("undecided", node.undecided)):
            require(marks is None or len(marks) == len(node.parents), f"the arcs into {name!r} and their marks differ")
            for arc, mark in zip(graph.pred[name].values(), marks or (), strict=False):
                arc[key] = math.nan if mark is None else mark
    require(nx.is_directed_acyclic_graph(graph), "its arcs form a cycle")
    return graph


def _decode_document(document: _Document) -> tuple[nx.DiGraph, Joint | None, FitRecord | None]:
    graph = _decode_graph(document.nodes)
    if document.dependence is None:
        return graph, None, None
    margins = [decode_margin(node.margin) for node in document.nodes]
    families, formulas = [node.parents for node in document.nodes], [node.formula for node in document.nodes]
    joint = load_with_formulas(partial(load_joint, document.dependence), list(graph), margins, families, formulas)
    return graph, joint, _infer_record(joint) if document.fit is None else _decode_record(document.fit, joint)


def _encode_record(record: FitRecord, index: dict[Any, int]) -> _Fit:
    def end(value: float | None) -> float | None:
        return None if value is None else float(value)

    options = record.options
    bounds = {index[name]: (end(low), end(high)) for name, (low, high) in options.bounds.items()}
    order = {index[child]: [index[name] for name in parents] for child, parents in options.parent_order.items()}
    seed = int(options.seed) if isinstance(options.seed, Integral) else None
    return _Fit(record.method, record.converged, record.data_hash, options.ties, seed, bounds, order, record.grouped)


def _decode_record(saved: _Fit, joint: Joint) -> FitRecord:
    bounds = {joint.names[at]: ends for at, ends in saved.bounds.items()}
    order = {joint.names[child]: [joint.names[at] for at in parents] for child, parents in saved.parent_order.items()}
    texts = joint.rules.texts if isinstance(joint, FormulaJoint) else {}
    options = FitOptions(ties=saved.ties, bounds=bounds, parent_order=order, seed=saved.seed, formulas=texts).fixed_to(
        joint
    )
    return FitRecord(options, saved.method, saved.converged, saved.data_hash, saved.grouped)


def _infer_record(joint: Joint) -> FitRecord:
    """Formats 1 and 2 kept no record. Their margins show how ties were read."""
    numbers = [m for m in joint.margins if isinstance(m, EmpiricalMargin) and m.column_type.levels is None]
    ties: Ties = "auto" if any(margin.steps.is_atom.any() for margin in numbers) else "midrank"
    return FitRecord(FitOptions(ties=ties).fixed_to(joint), "unrecorded")
