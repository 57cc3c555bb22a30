"""The saved form of a network: versioned JSON that holds data only. Format 1 is format 2 without the optional parts."""

import math
from typing import Any

import msgspec
import networkx as nx
import numpy as np

from pgmpy_npbn.correlations import score_parents
from pgmpy_npbn.dependence import Dependence
from pgmpy_npbn.margins.saving import SavedMargin, decode_margin, encode_margin
from pgmpy_npbn.network.parameters import Parameters, Reach

FORMAT = "pgmpy-npbn"
VERSION = 2


class _Node(msgspec.Struct, omit_defaults=True):
    name: str | bool | int | float | list[Any]
    roles: list[str]
    parents: list[int]
    partial_correlations: list[float] | None  # for each of the node's scores, with each score of the parents
    margin: SavedMargin | None
    strengths: list[float | None] | None = None  # of the arcs from the parents, like the next
    undecided: list[bool] | None = None


class _Mixture(msgspec.Struct):
    n_components: int
    weights: list[float]
    means: list[list[float]]
    covariances: list[list[float]]  # each one's lower triangle, row by row


class _Header(msgspec.Struct, omit_defaults=True):
    format: str
    version: int


class _Document(_Header):
    nodes: list[_Node]
    mixture: _Mixture | None = None
    reach: tuple[int, float] | None = None


def encode(graph: nx.DiGraph, parameters: Parameters | None) -> str:
    """The graph with its roles and marks, and its parameters if it has them."""
    names = list(graph) if parameters is None else parameters.names
    index = {name: position for position, name in enumerate(names)}
    document = _Document(FORMAT, VERSION, [])
    for name in names:
        parents = list((graph.pred if parameters is None else parameters.parent_names)[name])
        roles, arcs = sorted(graph.nodes[name].get("roles", ())), [graph.pred[name][parent] for parent in parents]
        node = _Node(_encode_name(name), roles, [index[parent] for parent in parents], None, None)
        if any("strength" in arc for arc in arcs):
            node.strengths = [float(arc.get("strength", math.nan)) for arc in arcs]  # NaN is written as null
        if any("undecided" in arc for arc in arcs):
            node.undecided = [bool(arc.get("undecided")) for arc in arcs]
        if parameters is not None:
            own = parameters.nodes[name]
            node.partial_correlations = parameters.partials[own.scores][parameters.parents[own.scores] >= 0].tolist()
            node.margin = encode_margin(name, own.margin)
        document.nodes.append(node)
    if parameters is not None:
        document.reach = parameters.reach
        if (mixture := parameters.mixture) is not None:
            triangles = mixture.covariances[:, *np.tril_indices(mixture.n_scores)]
            arrays = mixture.weights, mixture.means, triangles
            document.mixture = _Mixture(parameters.n_components, *(array.tolist() for array in arrays))
    return msgspec.json.encode(document).decode()


def decode(text: str | bytes) -> tuple[nx.DiGraph, Parameters | None]:
    """The inverse of `encode`. Anything else is refused with the cause."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        _require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version <= VERSION:
            document = msgspec.json.decode(text, type=_Document)
            graph = _decode_graph(document.nodes)
            is_fitted = any(node.margin is not None for node in document.nodes)
            return graph, _decode_parameters(list(graph), document) if is_fitted else None
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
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
    _require(len(graph) == len(nodes), "a name is repeated")
    for name, node in zip(names, nodes, strict=True):
        _require(all(0 <= parent < len(nodes) for parent in node.parents), f"a parent of {name!r} does not exist")
        _require(len(set(node.parents)) == len(node.parents), f"a parent of {name!r} is repeated")
        graph.add_edges_from((names[parent], name) for parent in node.parents)
        for key, marks in (("strength", node.strengths), ("undecided", node.undecided)):
            _require(marks is None or len(marks) == len(node.parents), f"the arcs into {name!r} and their marks differ")
            for arc, mark in zip(graph.pred[name].values(), marks or (), strict=False):
                arc[key] = math.nan if mark is None else mark
    _require(nx.is_directed_acyclic_graph(graph), "its arcs form a cycle")
    return graph


def _decode_parameters(names: list[Any], document: _Document) -> Parameters:
    margins = [decode_margin(node.margin) for node in document.nodes]
    n_scores = [margin.n_scores for margin in margins]
    parents = score_parents([node.parents for node in document.nodes], n_scores)
    n_arcs = np.add.reduceat((parents >= 0).sum(axis=1), np.cumsum([0, *n_scores[:-1]]))
    own = [node.partial_correlations or [] for node in document.nodes]
    _require(list(map(len, own)) == n_arcs.tolist(), "the arcs and correlations do not match")
    saved = np.concatenate(own)
    _require(bool((np.abs(saved) < 1).all()), "a correlation is not between -1 and 1")
    partials = np.zeros(parents.shape)
    partials[parents >= 0] = saved

    reach = Reach() if document.reach is None else Reach(*document.reach)
    _require(min(reach) >= 1, "its reach is below 1")
    if document.mixture is None:
        return Parameters(names, margins, parents, partials, reach=reach)
    mixture = _decode_mixture(document.mixture, len(parents))
    return Parameters(names, margins, parents, partials, mixture, document.mixture.n_components, reach)


def _decode_mixture(saved: _Mixture, n_scores: int) -> Dependence:
    weights, means, triangles = np.array(saved.weights), np.array(saved.means), np.array(saved.covariances)
    shapes = (len(weights), n_scores), (len(weights), n_scores * (n_scores + 1) // 2)
    _require((means.shape, triangles.shape) == shapes, "the mixture does not match the variables")
    _require(len(weights) > 1 and weights.min() > 0 and np.isclose(weights.sum(), 1), "a component's weight is wrong")
    covariances, (rows, columns) = np.empty((len(weights), n_scores, n_scores)), np.tril_indices(n_scores)
    covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
    _require(np.linalg.eigvalsh(covariances).min() > 0, "a component's covariance is impossible")
    return Dependence(weights, means, covariances)


def _require(condition: Any, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
