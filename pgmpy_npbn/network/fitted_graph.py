"""A graph that holds parameters for as long as they fit it, and their copying and saving."""

import os
from pathlib import Path
from typing import IO, Any, Self

from pgmpy_npbn.network import saving
from pgmpy_npbn.network.graph import StrictDAG
from pgmpy_npbn.network.parameters import Parameters


class FittedGraph(StrictDAG):
    """Parameters remember their graph and are compared with it at each use, so no kind of edit leaves them stale."""

    _stored: Parameters | None = None

    @property
    def is_fitted(self) -> bool:
        """Whether the network has parameters for its present graph."""
        return self._stored is not None and self._stored.describe(self._pred)

    @property
    def parameters(self) -> Parameters:
        """The parameters as plain arrays. Raises `ValueError` if there are none for the present graph."""
        if self._stored is None:
            raise ValueError("The network has no parameters. Call fit(data), or build it with from_experts().")
        if not self.is_fitted:
            raise ValueError(
                "The graph has changed since its parameters were set, so call fit(data) again. "
                "For an intervention, keep the graph and pass do= to query() or simulate()."
            )
        return self._stored

    def check_model(self) -> bool:
        """Return True if the network can answer queries, and raise `ValueError` with the cause if not."""
        return bool(self.parameters)

    def copy(self) -> Self:
        """An independent copy, with the parameters, roles and attributes."""
        return super().copy()._holding(self._stored)

    def __eq__(self, other: object) -> bool:
        """Equal networks have the same graph, roles, margins and correlations."""
        return isinstance(other, FittedGraph) and super().__eq__(other) and self._current() == other._current()

    def __hash__(self) -> int:
        return int(super().__hash__())

    def to_json(self) -> str:
        """The graph, its roles and its parameters as versioned JSON."""
        return saving.encode(self, self._current())

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """The network that `to_json` wrote. Damaged text or a newer format raises `ValueError`."""
        graph, parameters = saving.decode(text)
        return cls(graph)._holding(parameters)

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Write `to_json` to a file. If that fails, an existing file stays as it was."""
        saving.write_whole(filename, self.to_json())

    @classmethod
    def load(cls, filename: str | os.PathLike[str] | IO[Any]) -> Self:
        """Read a network from the path or open file that `save` wrote."""
        return cls.from_json(
            Path(filename).read_bytes() if isinstance(filename, str | os.PathLike) else filename.read()
        )

    def _current(self) -> Parameters | None:
        return self._stored if self.is_fitted else None

    def _holding(self, parameters: Parameters | None) -> Self:
        self._stored = parameters
        return self
