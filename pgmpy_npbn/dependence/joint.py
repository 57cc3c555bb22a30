"""The interface of a kind of dependence. The network, and everything above it, knows only this.

Values cross it as floats in the data's units, with a label as its code and NaN for a missing value.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import msgspec
import networkx as nx
import numpy as np

from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.dependence.nodes import Node
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.margins import Margin
from pgmpy_npbn.tables import BoolArray, FloatArray, Table, require_known

ParentLists = Mapping[Hashable, Collection[Hashable]]


class Observation(NamedTuple):
    """What is known of one variable: its value is from ``low`` to ``high``, and one of ``levels`` if there are any.

    Its scores lie in one of the rows of ``bounds``.
    """

    low: float
    high: float
    bounds: Bounds
    extrapolated: bool = False
    levels: tuple[float, ...] = ()

    @property
    def value(self) -> float | None:
        """The value, if the observation leaves only one."""
        return self.low if self.low == self.high or self.bounds.all_exact else None


Observations = Mapping[Hashable, Observation]


class Conditional(ABC):
    """The joint distribution of some variables under one set of evidence and interventions."""

    @abstractmethod
    def marginal(self, name: Hashable) -> Marginal:
        """One variable's distribution, as one row."""

    @abstractmethod
    def probability(self, event: Observations) -> float:
        """The probability that all of ``event`` holds."""

    @abstractmethod
    def sample(self, n_samples: int, rng: np.random.Generator) -> dict[Hashable, FloatArray]:
        """Random values of each variable."""

    def summaries(self, names: Sequence[Hashable], probabilities: FloatArray) -> FloatArray:
        """``[variable, figure]``: the mean, the sd and these quantiles of variables that have an order."""
        figures = np.empty((len(names), 2 + len(probabilities)))
        for row, marginal in zip(figures, map(self.marginal, names), strict=True):
            row[:2], row[2:] = marginal.moments(), marginal.quantiles(probabilities)
        return figures


class RowConditionals(ABC):
    """The distribution of some variables in each row of a table."""

    @abstractmethod
    def marginal(self, name: Hashable, rows: Any = slice(None)) -> Marginal:
        """One variable's distribution in these rows, which must lack its value."""


class Joint(ABC):
    """Each variable's margin, and a dependence between them on a graph. Never changed once made."""

    kind: ClassVar[str]
    names: list[Hashable]
    margins: list[Margin]

    @property
    @abstractmethod
    def nodes(self) -> dict[Hashable, Node]:
        """In the order of ``names``."""

    @property
    @abstractmethod
    def parent_names(self) -> dict[Hashable, list[Hashable]]:
        """Each variable's parents, in the order in which they are conditioned on."""

    @abstractmethod
    def condition(self, variables: list[Hashable], evidence: Observations, do: Observations) -> Conditional:
        """The ``variables`` under evidence and interventions. The same question always gives the same figures."""

    @abstractmethod
    def condition_rows(
        self, table: Table, targets: list[Hashable], evidence: Observations, do: Observations
    ) -> RowConditionals:
        """The ``targets`` given each row of the table, and the ``evidence`` and ``do`` that all rows share."""

    @abstractmethod
    def complete(self, table: Table, rng: np.random.Generator) -> FloatArray:
        """``[row, column]``: a random draw for each of the table's missing values, given the rest of its row."""

    @abstractmethod
    def counterfactual(
        self, values: FloatArray, do: Mapping[Hashable, FloatArray], rng: np.random.Generator
    ) -> FloatArray:
        """``[row, variable]``: each row as it would have been under ``do``, which has a finite value for each row.

        Each variable keeps its noise, which is drawn given the row where a tie or a missing value hides it. A value
        stays exactly as it is unless something before it has moved, and a missing one stays NaN unless it is set.
        """

    @abstractmethod
    def log_densities(self, values: FloatArray) -> FloatArray:
        """Per row of all the variables, the log density of its observed values. A tie counts with its probability."""

    @abstractmethod
    def implausible(self, table: Table, evidence: Observations) -> BoolArray:
        """Per row, whether its values and the shared ``evidence``, taken together, are unlike any fitted row."""

    @abstractmethod
    def reoriented(self, dag: nx.DiGraph) -> "Joint":
        """The same distribution on an equivalent graph."""

    @abstractmethod
    def with_margins(self, margins: list[Margin]) -> "Joint":
        """The same dependence between other margins."""

    @abstractmethod
    def rank_correlations(self) -> FloatArray:
        """``[variable, variable]``. An unordered category's figures have no sign."""

    @abstractmethod
    def arc_correlations(self) -> dict[Hashable, list[float]]:
        """Per variable, its rank correlation with each parent, given the earlier ones."""

    @abstractmethod
    def saved(self) -> msgspec.Struct:
        """The dependence as data, without the names, the margins and the graph."""

    @property
    def n_components(self) -> int:
        """How many Gaussian copulas are mixed."""
        return 1

    @property
    def answer_size(self) -> int:
        """About how many numbers `condition_rows` holds for one target in one row."""
        return 1

    def completions(self, table: Table, n_draws: int, rng: np.random.Generator) -> FloatArray:
        """`complete` for each row, ``n_draws`` times in turn. The draws of one row need not be independent."""
        return self.complete(Table(table.names, table.values.repeat(n_draws, axis=0)), rng)

    def with_row_draws(self, n_draws: int) -> "Joint":
        """The same, but a kind that answers by draws starts with so many for a row, however few the rows are."""
        return self

    def node(self, name: Hashable) -> Node:
        """The variable of this name. An unknown name is refused."""
        if name not in self.nodes:
            require_known([name], self.nodes)
        return self.nodes[name]

    def belongs_to(self, graph: ParentLists) -> bool:
        """Whether it is on exactly that graph."""
        return self._parent_sets == {child: set(parents) for child, parents in graph.items()}

    @cached_property
    def _parent_sets(self) -> dict[Hashable, set[Hashable]]:
        return {child: set(parents) for child, parents in self.parent_names.items()}
