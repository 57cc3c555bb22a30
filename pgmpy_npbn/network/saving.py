"""The saved form of a network: versioned JSON that holds data only."""

import os
import uuid
from collections.abc import Hashable
from pathlib import Path
from typing import Any, Literal

import msgspec
import networkx as nx
import numpy as np
from scipy import stats

from pgmpy_npbn.correlations import pad_parents
from pgmpy_npbn.margins import EmpiricalMargin, Margin, ParametricMargin
from pgmpy_npbn.margins.ranks import RankedValues
from pgmpy_npbn.network.parameters import Parameters

FORMAT = "pgmpy-npbn"
VERSION = 1

_Number = float | Literal["inf", "-inf"]  # JSON has no infinity, which a truncated distribution may need
_BASES = (stats.rv_continuous, stats.rv_discrete)


class _Empirical(msgspec.Struct, tag="empirical"):
    values: list[float]
    first_ranks: list[int]
    last_ranks: list[int]


class _Scipy(msgspec.Struct, tag="scipy"):
    name: str
    args: list[_Number]
    kwds: dict[str, _Number]


class _Node(msgspec.Struct):
    name: str | bool | int | float | list[Any]
    roles: list[str]
    parents: list[int]
    partial_correlations: list[float] | None
    margin: _Empirical | _Scipy | None


class _Header(msgspec.Struct):
    format: str
    version: int


class _Document(_Header):
    nodes: list[_Node]


def encode(graph: nx.DiGraph, parameters: Parameters | None) -> str:
    """The graph with its roles, and its parameters if it has them."""
    names = list(graph) if parameters is None else parameters.names
    index = {name: position for position, name in enumerate(names)}
    nodes = []
    for position, name in enumerate(names):
        parents = [index[parent] for parent in (graph.pred if parameters is None else parameters.parent_names)[name]]
        node = _Node(_encode_name(name), sorted(graph.nodes[name].get("roles", ())), parents, None, None)
        if parameters is not None:
            node.partial_correlations = parameters.partials[position, : len(parents)].tolist()
            node.margin = _encode_margin(name, parameters.margins[position])
        nodes.append(node)
    return msgspec.json.encode(_Document(FORMAT, VERSION, nodes)).decode()


def decode(text: str | bytes) -> tuple[nx.DiGraph, Parameters | None]:
    """The inverse of `encode`. Anything else is refused with the cause."""
    try:
        header = msgspec.json.decode(text, type=_Header)
        _require(header.format == FORMAT, f"its format is {header.format!r}")
        if header.version <= VERSION:
            return _decode_nodes(msgspec.json.decode(text, type=_Document).nodes)
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a saved CopulaBayesianNetwork, or it is damaged: {error}.") from None
    raise ValueError(
        f"The network was saved in format {header.version}, and this release reads up to {VERSION}. Upgrade pgmpy-npbn."
    )


def write_whole(filename: str | os.PathLike[str], text: str) -> None:
    """Write beside the file and rename, so that a failure leaves what was there."""
    path = Path(filename).resolve()
    if path.exists() and not path.is_file():
        raise OSError(f"Cannot save to {path}: it is not a regular file.")
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def _encode_name(name: Any) -> Any:
    if isinstance(name, tuple):
        return [_encode_name(part) for part in name]
    plain = name.item() if isinstance(name, np.number | np.str_ | np.bool_) else name
    if not isinstance(plain, str | int | float) or (isinstance(plain, float) and not np.isfinite(plain)):
        raise ValueError(f"Cannot save the name {name!r}: names must be text, numbers or tuples of those. Use pickle.")
    return plain


def _decode_name(name: Any) -> Any:
    return tuple(map(_decode_name, name)) if isinstance(name, list) else name


def _encode_number(value: float) -> _Number:
    return float(value) if np.isfinite(value) else "inf" if value > 0 else "-inf"


def _encode_margin(name: Hashable, margin: Margin) -> _Empirical | _Scipy:
    if isinstance(margin, EmpiricalMargin):
        return _Empirical(*(array.tolist() for array in margin.ranked))
    if isinstance(margin, ParametricMargin):
        given = margin.distribution
        family = getattr(stats, str(given.dist.name), None)
        if isinstance(family, type(given.dist)) and type(given.dist) not in _BASES:
            kwds = {key: _encode_number(value) for key, value in given.kwds.items()}
            return _Scipy(given.dist.name, [_encode_number(value) for value in given.args], kwds)
    raise ValueError(f"Cannot save the margin of {name!r}: it is not one of scipy.stats' own. Use pickle.")


def _decode_margin(saved: _Empirical | _Scipy | None) -> Margin:
    if saved is None:
        raise ValueError("a margin is missing")
    if isinstance(saved, _Scipy):
        family = getattr(stats, saved.name, None)
        if not isinstance(family, _BASES):
            raise ValueError(f"scipy.stats has no distribution {saved.name!r}")
        kwds = {key: float(value) for key, value in saved.kwds.items()}
        return ParametricMargin(family(*map(float, saved.args), **kwds))
    values = np.array(saved.values)
    first, last = np.array(saved.first_ranks, dtype=np.int64), np.array(saved.last_ranks, dtype=np.int64)
    _require(2 <= len(values) == len(first) == len(last), "a margin's values and ranks do not match")
    rising = (np.diff(values) > 0).all() and first[0] == 1 and (last >= first).all() and (first[1:] > last[:-1]).all()
    _require(bool(rising), "a margin is out of order")
    return EmpiricalMargin(RankedValues(values, first, last))


def _decode_nodes(nodes: list[_Node]) -> tuple[nx.DiGraph, Parameters | None]:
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
    _require(nx.is_directed_acyclic_graph(graph), "its arcs form a cycle")
    if all(node.margin is None for node in nodes):
        return graph, None

    parents = pad_parents([node.parents for node in nodes])
    partials = np.zeros(parents.shape)
    for row, node in zip(partials, nodes, strict=True):
        _require(len(node.partial_correlations or ()) == len(node.parents), "the arcs and correlations do not match")
        row[: len(node.parents)] = node.partial_correlations or ()
    _require(bool((np.abs(partials) < 1).all()), "a correlation is not between -1 and 1")
    return graph, Parameters(names, [_decode_margin(node.margin) for node in nodes], parents, partials)


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
