"""Which variables a question needs, from the graph alone. A set of variables is an integer with a bit for each."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from pgmpy_npbn.tables import BoolArray, IntArray


class Plan(NamedTuple):
    """Draw the ``drawn`` variables in turn, and weight the draws by the evidence on the ``weighed`` ones.

    A variable whose evidence is a range is both. The ``upstream`` draws are those that the weights depend on.
    """

    drawn: int
    weighed: int
    upstream: int


class Planner:
    """Plans for questions in which the ``cut`` variables are set, and the ``ranged`` ones have a range or a set."""

    def __init__(self, parents: Sequence[int], children: Sequence[int], cut: int, ranged: int) -> None:
        self._parents, self._children, self._cut, self._ranged = parents, children, cut, ranged

    def plan(self, targets: int, known: int) -> Plan:
        """The variables that are not d-separated from the unknown ``targets`` by the ``known`` ones."""
        evidence = known & ~self._cut | self._ranged
        sources = self._unknown_ancestors(evidence, known)
        families = sources | evidence | self._unknown_ancestors(targets, known)
        drawn = new = targets
        active = 0
        while new:
            found = (new | _union(self._children, new)) & families & ~active
            active |= found
            new = (found | _union(self._parents, found)) & ~known & ~drawn
            drawn |= new
        return Plan(drawn, active & evidence, drawn & sources)

    def by_evidence(self, targets: int, known: int) -> Iterator[tuple[int, Plan]]:
        """The targets in sets that the same evidence bears on, so that none takes on the noise of another's weights."""
        sets: dict[int, int] = {}
        for target in members(targets):
            weighed = self.plan(1 << target, known).weighed
            sets[weighed] = sets.get(weighed, 0) | 1 << target
        return ((own, self.plan(own, known)) for own in sets.values())

    def independent_parts(self, targets: int, known: int) -> Iterator[tuple[int, Plan]]:
        """The targets in sets that are independent of each other."""
        planner = Planner(self._parents, self._children, self._cut, self._ranged | targets)
        while targets:
            own = planner.plan(targets & -targets, known).drawn & targets
            yield own, self.plan(own, known)
            targets &= ~own

    def _unknown_ancestors(self, variables: int, known: int) -> int:
        """Those that reach the variables through no known one, and the unknown among the variables themselves."""
        found, new = variables & ~known, variables
        while new := _union(self._parents, new) & ~known & ~found:
            found |= new
        return found


def mask(variables: Iterable[int]) -> int:
    """The set of these variables."""
    return sum(1 << int(variable) for variable in set(variables))


def members(variables: int) -> Iterator[int]:
    """The variables of a set, in rising order."""
    while variables:
        yield (variables & -variables).bit_length() - 1
        variables &= variables - 1


def patterns(is_known: BoolArray) -> Iterator[tuple[int, IntArray]]:
    """Each set of known variables in ``is_known[row, variable]``, with its rows."""
    packed = np.ascontiguousarray(np.packbits(is_known, axis=1, bitorder="little"))
    distinct, inverse, counts = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True, return_counts=True
    )
    for pattern, rows in zip(distinct, np.split(inverse.argsort(kind="stable"), counts.cumsum()[:-1]), strict=False):
        yield int.from_bytes(pattern.tobytes(), "little"), rows


def topological_order(families: Sequence[Iterable[int]]) -> list[int]:
    """The variables, each after its parents."""
    return list(nx.lexicographical_topological_sort(nx.DiGraph(dict(enumerate(map(list, families)))).reverse()))


def _union(sets: Sequence[int], variables: int) -> int:
    found = 0
    for variable in members(variables):
        found |= sets[variable]
    return found
