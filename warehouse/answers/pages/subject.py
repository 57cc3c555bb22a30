"""The stored model that a page is about. Reading it needs no pgmpy, which is slow to import."""

from dataclasses import dataclass

import networkx as nx
import pandas as pd
from duckdb import DuckDBPyConnection

from ingest.variables import VARIABLES
from pgmpy_npbn.plots import network_svg
from pgmpy_npbn.plots.network import can_draw
from pgmpy_npbn.plots.style import decimals_for, signed
from warehouse.answers.models import Record, read_record


@dataclass(frozen=True)
class Variable:
    """A variable as a page names it and rounds it."""

    name: str
    label: str
    unit: str
    spread: float

    @property
    def decimals(self) -> int:
        return decimals_for(self.spread)

    @property
    def noun(self) -> str:
        """The label in the middle of a sentence."""
        return self.label if self.label == self.name else self.label.lower()

    @property
    def measure(self) -> str:
        """What follows an amount in a sentence."""
        return "of games won" if self.name == "WIN" else f"in {self.name}"

    def number(self, value: float) -> str:
        return signed(value, self.decimals).removeprefix("+")

    def amount(self, value: float) -> str:
        return self.number(value) + ("%" if self.unit == "percent" else "")

    def change(self, value: float) -> str:
        return signed(value, self.decimals) if round(value, self.decimals) else self.number(0)


@dataclass(frozen=True)
class Subject:
    model: Record
    variables: dict[str, Variable]
    players: pd.DataFrame
    arcs: pd.DataFrame
    blanket: list[str]

    @property
    def target(self) -> Variable:
        return self.variables[self.model.target]

    @property
    def pooled(self) -> bool:
        return bool(self.model.first_season != self.model.season)

    def picture(self) -> str | None:
        """The network as SVG, unless it is too large to draw."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from(zip(self.arcs["parent"], self.arcs["child"], strict=True))
        return network_svg(graph, self.target.name, correlations=self.arcs) if can_draw(graph) else None


def read_subject(connection: DuckDBPyConnection, season: str | None, study: str) -> Subject:
    model = read_record(connection, season, study)
    players = model.players(connection)
    members = "SELECT member FROM markov_blankets WHERE study = ? AND season = ? AND variable = ?"
    blanket = connection.execute(members, [study, model.season, model.target]).fetchall()
    return Subject(
        model=model,
        variables={name: _describe(players[name]) for name in model.variables},
        players=players,
        arcs=read_rows(connection, "arcs", model).sort_values(["parent", "child"]),
        blanket=sorted(member for (member,) in blanket),
    )


def read_rows(connection: DuckDBPyConnection, table: str, model: Record) -> pd.DataFrame:
    return connection.execute(f"FROM {table} WHERE study = ? AND season = ?", [model.study, model.season]).df()


def _describe(column: pd.Series) -> Variable:
    known = VARIABLES.get(column.name)
    label, unit = (known.label, known.unit) if known else (column.name, "")
    return Variable(column.name, label, unit, spread=column.std())
