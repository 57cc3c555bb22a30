import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG, PDAG

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.effects.adjustment import adjustment_set


def arcs(text):
    return [tuple(arc) for arc in text.split()]


def adjusted(graph):
    return set(adjustment_set(graph, "t", "y", list(graph)))


@pytest.mark.parametrize(
    ("drawn", "hidden", "expected"),
    [
        ("zt zy ty", "", "z"),
        ("zt zy", "", "z"),
        ("zt zy tm my tc yc", "", "z"),
        ("gz zt zy py ty", "", "zp"),
        ("ut uc vc vy ty", "uv", ""),
        ("ut uz zy ty", "u", "z"),
        ("zt zu uy ty", "u", "z"),
    ],
    ids=["cause", "no arc", "mediator and collider", "direct causes", "M", "hidden before", "hidden after"],
)
def test_textbook_graphs(drawn, hidden, expected):
    assert adjusted(DAG(arcs(drawn), latents=set(hidden))) == set(expected)


@pytest.mark.parametrize("seed", range(150))
def test_a_set_is_found_whenever_one_blocks_the_back_doors(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(list("abcde")).tolist()
    order.insert(rng.integers(2, 6), "t")
    graph = DAG([arc for arc in itertools.combinations([*order, "y"], 2) if rng.random() < 0.45])
    graph.add_nodes_from([*order, "y"])
    measured = [name for name in "abc" if not nx.has_path(graph, "t", name)]
    back_doors = nx.restricted_view(nx.DiGraph(graph), [], list(graph.out_edges("t")))
    subsets = ({*some} for size in range(4) for some in itertools.combinations(measured, size))
    if valid := [some for some in subsets if nx.is_d_separator(back_doors, "t", "y", some)]:
        assert set(adjustment_set(graph, "t", "y", list("abcty"))) in valid
    else:
        with pytest.raises(ValueError, match=r"does not identify.*\['[de]'.*\] are hidden"):
            adjustment_set(graph, "t", "y", list("abcty"))


def test_a_hidden_common_cause_is_refused_by_its_arcs():
    with pytest.raises(ValueError, match=r"'u' -> 't', 'u' -> 'y'.*Measure"):
        adjusted(CopulaBayesianNetwork(arcs("ut uy ty"), latents={"u"}))


def test_only_the_undecided_arcs_that_matter_are_refused():
    model = CopulaBayesianNetwork(arcs("az zt zy ty nt"))
    model.edges["a", "z"]["undecided"] = model.edges["n", "t"]["undecided"] = True
    assert adjusted(model) == {"z"}
    model.edges["z", "t"]["undecided"] = True
    with pytest.raises(ValueError, match=r"'z' - 't'.*temporal_order"):
        adjusted(model)


def test_a_pdags_undirected_edges_are_undecided():
    assert adjusted(PDAG(arcs("zt zy ty"), arcs("az"))) == {"z"}
    with pytest.raises(ValueError, match="undecided"):
        adjusted(PDAG(arcs("zy ty"), arcs("zt")))


def test_an_outcome_that_causes_the_treatment_is_refused():
    with pytest.raises(ValueError, match="'y' -> 'm' -> 't'"):
        adjusted(DAG(arcs("ym mt")))


@pytest.mark.parametrize("treatment", ["t", "copy"])
@pytest.mark.parametrize("outcome", ["gain", "exponential"])
def test_what_an_outcome_is_computed_from_may_follow_from_the_treatment(treatment, outcome):
    z, luck, noise = np.random.default_rng(0).normal(size=(3, 200))
    data = pd.DataFrame({"z": z, "t": z + luck > 0, "y": z + noise})
    data = data.assign(copy=2 * data["t"], gain=data["y"] - z, exponential=np.exp(data["y"]))
    model = CopulaBayesianNetwork(arcs("zt zy"))
    model.fit(data, formulas={"copy": "2 * t", "gain": "y - z", "exponential": "exp(y)"})
    assert adjustment_set(model, treatment, outcome, list(data)) == ["z"]


def test_the_number_that_a_treatment_is_cut_from_is_held_fixed():
    z, noise = np.random.default_rng(0).normal(size=(2, 200))
    data = pd.DataFrame({"z": z, "t": z > 0, "y": z + noise})
    assert adjusted(CopulaBayesianNetwork(arcs("zy")).fit(data, formulas={"t": "z > 0"})) == {"z"}
