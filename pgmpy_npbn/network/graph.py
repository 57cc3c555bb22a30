"""The network as a graph: pgmpy's DAG with its misleading methods put right, and parameters that never go stale."""

import copy
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NoReturn, Self

import networkx as nx
import pandas as pd
from pgmpy.base import DAG, PDAG

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.options import FitRecord
from pgmpy_npbn.network import files, pickling, saving
from pgmpy_npbn.network.undecided import undecided_arcs
from pgmpy_npbn.tables import as_frame, labels, read_table
from pgmpy_npbn.tables.ranks import normal_scores


class StrictDAG(DAG):
    """A DAG that refuses cycles, keeps its class and attributes in copies, and leaves its source untouched."""

    def __init__(
        self,
        ebunch: Any = None,
        latents: Iterable[Hashable] | None = None,
        exposures: Iterable[Hashable] | None = None,
        outcomes: Iterable[Hashable] | None = None,
        roles: Mapping[str, Iterable[Hashable]] | None = None,
    ) -> None:
        nx.DiGraph.__init__(self)  # DAG's constructor would erase the roles of a graph that it is given
        if isinstance(ebunch, nx.Graph):
            if not ebunch.is_directed() or (isinstance(ebunch, PDAG) and ebunch.undirected_edges):
                raise ValueError("The graph has undirected edges. Orient them first, for instance with PDAG.to_dag().")
            self.graph.update(copy.deepcopy(ebunch.graph))
            self.add_nodes_from((node, copy.deepcopy(data) if data else {}) for node, data in ebunch.nodes(data=True))
            self.add_edges_from(ebunch.edges(data=True))
        elif isinstance(ebunch, Mapping):
            self.update(nx.DiGraph(ebunch))
        elif ebunch is not None:
            self.add_edges_from(ebunch)
        for role, variables in {"latents": latents, "exposures": exposures, "outcomes": outcomes}.items():
            if variables is not None:
                setattr(self, role, variables)
        for role, variables in (roles or {}).items():
            self.with_role(role, variables, inplace=True)

    def add_edge(self, u: Hashable, v: Hashable, weight: float | None = None) -> None:
        """Add the arc ``u -> v``, unless it would close a cycle. If it was there as undecided, it is decided now.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> model = CopulaBayesianNetwork()
        >>> model.add_edge("rain", "flow")
        >>> list(model.edges)
        [('rain', 'flow')]
        """
        if u == v or (u in self and v in self and nx.has_path(self, v, u)):
            raise ValueError(f"Cycles are not allowed in a DAG, and the arc {u!r} -> {v!r} would close one.")
        super().add_edge(u, v, weight=weight)
        if self[u][v].get("undecided"):
            self[u][v]["undecided"] = False

    def add_edges_from(self, ebunch: Iterable[Sequence[Any]], weights: Sequence[float] | None = None) -> None:
        """Add arcs, each ``(u, v)`` or with a weight or attributes third. If they would close a cycle, add none.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> model = CopulaBayesianNetwork()
        >>> model.add_edges_from([("rain", "flow"), ("flow", "damage")])
        >>> model.get_parents("damage")
        ['flow']
        """
        arcs = [tuple(arc) for arc in ebunch]
        if weights:
            arcs = [(*arc[:2], weight) for arc, weight in zip(arcs, weights, strict=True)]
        trial = nx.DiGraph()
        trial.add_edges_from([*self.edges, *(arc[:2] for arc in arcs)])
        if not nx.is_directed_acyclic_graph(trial):
            raise ValueError(f"Cycles are not allowed in a DAG, and these arcs would form one: {nx.find_cycle(trial)}.")
        nx.DiGraph.add_edges_from(self, ((u, v, _attributes(*extra)) for u, v, *extra in arcs))

    def add_weighted_edges_from(self, ebunch_to_add: Iterable[Sequence[Any]], weight: str = "weight") -> None:
        """Add arcs given as ``(u, v, weight)``.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> model = CopulaBayesianNetwork()
        >>> model.add_weighted_edges_from([("rain", "flow", 2.0)])
        >>> model.edges["rain", "flow"]["weight"]
        2.0
        """
        self.add_edges_from((u, v, {weight: value}) for u, v, value in ebunch_to_add)

    def copy(self) -> Self:
        """An independent copy, with the roles and the attributes of nodes and arcs."""
        return type(self)(self)

    @classmethod
    def from_dagitty(cls, string: str | None = None, filename: str | None = None) -> Self:
        """Return the graph of a DAGitty model, without parameters. Path coefficients are refused: a copula has none.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> list(CopulaBayesianNetwork.from_dagitty("dag { rain -> flow }").edges)
        [('rain', 'flow')]
        """
        graph = DAG.from_dagitty(string, filename)
        if type(graph) is not DAG:
            raise ValueError("A copula network has no beta coefficients. Remove them, and use fit() or from_experts().")
        return cls(graph)

    def edge_strength(self, data: Any, edges: Any = None, ci_test: Any = None) -> Any:
        """Return pgmpy's effect size per arc as a dict, measured on the normal scores of ``data``.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> strengths = model.edge_strength(model.simulate(500, seed=0), ("rain", "flow"))
        >>> bool(strengths["rain", "flow"] > 0.4)
        True
        """
        frame = as_frame(data)
        table = read_table(frame, [node for node in self if node in frame or node not in self.latents])
        scores = pd.DataFrame(normal_scores(table.values), columns=labels(table.names))
        return super().edge_strength(scores, edges, ci_test)


class FittedGraph(StrictDAG):
    """Parameters remember their graph and are compared with it at each use, so no kind of edit leaves them stale."""

    _stored: Joint | None = None
    _record: FitRecord | None = None

    @property
    def is_fitted(self) -> bool:
        """Whether the network has parameters for its present graph."""
        return self._stored is not None and self._stored.belongs_to(self._pred)

    @property
    def joint(self) -> Joint:
        """The fitted distribution, on plain arrays. Raises `ValueError` if there is none for the present graph."""
        if self._stored is None:
            raise ValueError("The network has no parameters. Call fit(data), or build it with from_experts().")
        if not self.is_fitted:
            raise ValueError(
                "The graph has changed since its parameters were set, so call fit(data) again. "
                "For an intervention, keep the graph and pass do= to query() or simulate()."
            )
        return self._stored

    @property
    def fit_record(self) -> FitRecord:
        """How the network was fitted: its ``options``, ``method``, whether it ``converged``, and a ``data_hash``."""
        self.check_model()
        assert self._record is not None
        return self._record

    @property
    def _tables_of_probabilities(self) -> NoReturn:
        raise AttributeError(
            "A copula network has no tables of probabilities. Ask it with query(), or give pgmpy's inference classes "
            "and writers model.to_discrete()."
        )

    factors = cpds = get_cpds = states = _tables_of_probabilities  # what pgmpy's tools reach for

    def check_model(self) -> bool:
        """Return True if the network can answer queries, and raise `ValueError` with the cause if not.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().check_model()
        True
        """
        return bool(self.joint)

    def copy(self) -> Self:
        """Return an independent copy, with the parameters, roles and attributes.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().copy() == example_network()
        True
        """
        return super().copy()._holding(self._stored, self._record)

    def __eq__(self, other: object) -> bool:
        """Equal networks have the same graph, roles, undecided arcs, margins and dependence."""
        return (
            isinstance(other, FittedGraph)
            and super().__eq__(other)
            and set(undecided_arcs(self)) == set(undecided_arcs(other))
            and self._current() == other._current()
        )

    def __hash__(self) -> int:
        return int(super().__hash__())

    def __reduce__(self) -> tuple[Any, ...]:
        return pickling.new_instance, (pickling.running_release(), type(self)), self.__dict__

    def to_json(self) -> str:
        """Return the graph, its roles, its arcs' marks and its parameters as versioned JSON.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> example_network().to_json()[:22]
        '{"format":"pgmpy-npbn"'
        """
        return saving.encode(self, self._current(), self._record)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Return the network that `to_json` wrote. Damaged text or a newer format raises `ValueError`.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> CopulaBayesianNetwork.from_json(example_network().to_json()) == example_network()
        True
        """
        graph, joint, record = saving.decode(text)
        return cls(graph)._holding(joint, record)

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write `to_json` to a file. If that fails, an existing file stays as it was.

        Examples
        --------
        >>> import tempfile
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     example_network().save(f"{folder}/river.json")
        ...     CopulaBayesianNetwork.load(f"{folder}/river.json") == example_network()
        True
        """
        files.write_json(filename, self.to_json())

    @classmethod
    def load(cls, filename: str | os.PathLike[str] | IO[Any]) -> Self:
        """Return the network in the path or open file that `save` wrote.

        Examples
        --------
        >>> import io
        >>> from pgmpy_npbn import CopulaBayesianNetwork, example_network
        >>> list(CopulaBayesianNetwork.load(io.StringIO(example_network().to_json())))
        ['rain', 'flow', 'damage', 'flooded']
        """
        return cls.from_json(
            Path(filename).read_bytes() if isinstance(filename, str | os.PathLike) else filename.read()
        )

    def _require_no_hidden_nodes(self, data: Any) -> None:
        latents = self.latents
        if hidden := [name for name in self if name in latents and name not in as_frame(data)]:
            raise ValueError(
                f"A network with hidden nodes cannot be fitted, and the data has no column for {hidden}. Leave them "
                "out of the graph. For the size of one effect, estimate_effect(graph=...) takes a graph that has them."
            )

    def _current(self) -> Joint | None:
        return self._stored if self.is_fitted else None

    def _holding(self, joint: Joint | None, record: FitRecord | None) -> Self:
        self._stored, self._record = joint, record
        return self


def _attributes(extra: Any = None) -> Mapping[str, Any]:
    return extra if isinstance(extra, Mapping) else {"weight": extra}
