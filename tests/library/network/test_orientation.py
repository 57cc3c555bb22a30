import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn.network.orientation import orient_curves
from pgmpy_npbn.tables import read_table


def oriented(arcs, decided=""):
    """y is a U of x, and w rises with both."""
    x, luck, noise = np.random.default_rng(0).normal(size=(3, 500))
    data = pd.DataFrame({"x": x, "y": np.where(luck > 1, np.nan, x**2 + noise), "w": x + luck, "v": luck})
    graph = nx.DiGraph([(*arc, {"undecided": arc not in decided, "strength": 0.9}) for arc in arcs.split()])
    orient_curves(graph, read_table(data))
    assert all(strength == 0.9 for *_, strength in graph.edges(data="strength"))
    return {parent + child for parent, child in graph.edges}


@pytest.mark.parametrize(("drawn", "expected"), [("yx", "xy"), ("xy", "xy"), ("wx", "wx"), ("yx xw", "xy xw")])
def test_only_a_curve_is_turned(drawn, expected):
    assert oriented(drawn) == set(expected.split())


def test_other_arcs_follow_so_that_no_collider_appears():
    assert oriented("vy yx") == {"xy", "yv"}


def test_a_decided_arc_stays():
    assert oriented("yx", decided="yx") == {"yx"}
