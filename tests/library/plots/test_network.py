from xml.etree import ElementTree

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon

from pgmpy_npbn.plots import network_svg, plot_network
from tests.support.pictures import assert_network_is_clear, drawn_network

ODD_NAMES = ["3P% (home)", "$x$", r"$\nonsense{$", "<b>&amp;", 7, "WWWWWWWWWWWWWWWWWWWW"]


def random_network(seed, n_nodes, density):
    rng = np.random.default_rng(seed)
    names = [f"{'W' * rng.integers(8)}{number}" for number in rng.permutation(n_nodes)]
    graph = nx.DiGraph()
    graph.add_nodes_from(sorted(names))
    graph.add_edges_from((a, b) for i, a in enumerate(names) for b in names[i + 1 :] if rng.random() < density)
    return graph, {arc: rng.uniform(-1, 1) for arc in graph.edges}


def table(correlations):
    rows = [(*arc, value) for arc, value in correlations.items()]
    return pd.DataFrame(rows, columns=["parent", "child", "rank_correlation"])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n_nodes", "density"), [(1, 0), (4, 0), (6, 0.3), (7, 1), (14, 0.36), (30, 0.08)])
def test_nothing_collides_in_random_networks(seed, n_nodes, density):
    graph, correlations = random_network(seed, n_nodes, density)
    assert_network_is_clear(plot_network(graph, correlations=table(correlations)), correlations)


@pytest.mark.parametrize("inches", [(4, 4), (14, 6), (12, 18)])
def test_nothing_collides_in_given_axes_of_any_size(inches):
    graph, correlations = random_network(0, 14, 0.36)
    _, ax = plt.subplots(figsize=inches, dpi=200)
    assert plot_network(graph, correlations=table(correlations), ax=ax) is ax
    assert_network_is_clear(ax, correlations)


def test_the_geometric_check_notices_an_arc_through_a_node():
    ax = plot_network(nx.DiGraph([("a", "b"), ("b", "c"), ("a", "c")]))
    middle = ax.patches[1]
    middle.set_bounds(0, middle.get_y(), ax.get_xlim()[1], middle.get_height())
    with pytest.raises(AssertionError, match="a -> c runs through"):
        drawn_network(ax)


def test_a_tree_is_drawn_downwards_without_crossings():
    nodes, _ = drawn_network(plot_network(nx.balanced_tree(2, 3, nx.DiGraph)))
    parents_of_leaves = [(leaf - 1) // 2 for leaf in sorted(range(7, 15), key=lambda leaf: nodes[str(leaf)].x0)]
    assert parents_of_leaves[::2] == parents_of_leaves[1::2] == sorted(range(3, 7), key=lambda n: nodes[str(n)].x0)
    assert nodes["0"].y0 > nodes["1"].y0 == nodes["2"].y0 > nodes["3"].y0


def test_the_markov_blanket_is_in_colour():
    arcs = [("grandparent", "parent"), ("parent", "T"), ("T", "child"), ("spouse", "child"), ("child", "grandchild")]
    ax = plot_network(nx.DiGraph(arcs), "T")
    boxes = [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    fill = {text.get_text(): to_hex(box.get_facecolor()) for text, box in zip(ax.texts, boxes, strict=True)}
    assert fill["grandparent"] == fill["grandchild"] == "#ffffff"
    assert fill["parent"] == fill["child"] == fill["spouse"] not in ("#ffffff", fill["T"])


def test_odd_names_stay_text():
    graph = nx.path_graph(ODD_NAMES, nx.DiGraph)
    nodes, _ = drawn_network(plot_network(graph, 7))
    assert list(nodes) == [str(name) for name in ODD_NAMES]
    texts = ElementTree.fromstring(network_svg(graph)).iterfind(".//{*}text")
    assert [text.text for text in texts] == [str(name) for name in ODD_NAMES]


def test_long_names_wrap_and_lose_nothing():
    name = "share of the team's possessions that the player used while on the floor"
    nodes, _ = drawn_network(plot_network(nx.DiGraph([(name, "b")])))
    assert next(iter(nodes)).count("\n") >= 2
    assert next(iter(nodes)).split() == name.split()


def test_svg_is_reproducible_and_leaves_matplotlib_alone():
    graph, correlations = random_network(1, 8, 0.4)
    settings = plt.rcParams.copy()
    assert network_svg(graph, correlations=table(correlations)) == network_svg(graph, correlations=table(correlations))
    assert plt.rcParams.copy() == settings
    assert plt.get_fignums() == []


@pytest.mark.parametrize(
    ("graph", "target", "message"),
    [
        (nx.DiGraph(), None, "has 0 and 0"),
        (nx.path_graph(201, nx.DiGraph), None, "has 201 and 200"),
        (nx.DiGraph([("a", "b"), ("b", "a")]), None, "without cycles"),
        (nx.DiGraph([("rain", "flow")]), "flwo", "flwo.*flow"),
    ],
)
def test_refusals_name_the_cause(graph, target, message):
    with pytest.raises(ValueError, match=message):
        plot_network(graph, target)
    assert plt.get_fignums() == []


@pytest.mark.parametrize(("correlation", "label", "dashed"), [(-0.004, "+0.00", False), (-0.006, "−0.01", True)])
def test_an_arcs_dashes_agree_with_its_label(correlation, label, dashed):
    table = pd.DataFrame({"parent": ["a"], "child": ["b"], "rank_correlation": [correlation]})
    svg = network_svg(nx.DiGraph([("a", "b")]), correlations=table)
    assert (label in svg, "stroke-dasharray" in svg) == (True, dashed)


def test_an_undecided_arc_reaches_its_node_without_an_arrowhead():
    ax = plot_network(nx.DiGraph([("a", "b", {"undecided": True}), ("b", "c", {"undecided": False})]))
    _, b, c = [patch for patch in ax.patches if isinstance(patch, FancyBboxPatch)]
    (head,) = [patch for patch in ax.patches if isinstance(patch, Polygon)]
    undecided, _ = [patch for patch in ax.patches if isinstance(patch, PathPatch)]
    assert head.get_xy()[:, 1].max() == pytest.approx(c.get_y())
    assert undecided.get_path().vertices[-1, 1] == pytest.approx(b.get_y())
