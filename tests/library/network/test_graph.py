"""The network as a pgmpy DAG: every inherited method is right or refuses."""

import copy
import pickle

import networkx as nx
import numpy as np
import pytest
from pgmpy.base import DAG, PDAG

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import RIVER_ARCS, fitted_river, pearson_matrix, river, river_data

EDITS = {
    "add_edge": lambda model: model.add_edge("rain", "damage"),
    "add_edges_from": lambda model: model.add_edges_from([("rain", "damage")], weights=[2]),
    "add_weighted_edges_from": lambda model: model.add_weighted_edges_from([("rain", "damage", 2)]),
    "add_node": lambda model: model.add_node("wind"),
    "add_nodes_from": lambda model: model.add_nodes_from(["wind"]),
    "remove_edge": lambda model: model.remove_edge("rain", "flow"),
    "remove_edges_from": lambda model: model.remove_edges_from([("rain", "flow")]),
    "remove_node": lambda model: model.remove_node("damage"),
    "remove_nodes_from": lambda model: model.remove_nodes_from(["damage"]),
    "clear": lambda model: model.clear(),
    "clear_edges": lambda model: model.clear_edges(),
    "update": lambda model: model.update(DAG([("rain", "damage")])),
    "do": lambda model: model.do("flow", inplace=True),
    "relabel": lambda model: nx.relabel_nodes(model, {"rain": "snow"}, copy=False),
}
DERIVED = {
    "do": lambda model: model.do(["flow"]),
    "subgraph": lambda model: model.subgraph(["rain", "flow"]),
    "subgraph copy": lambda model: model.subgraph(["rain", "flow"]).copy(),
    "edge_subgraph": lambda model: model.edge_subgraph([("rain", "flow")]),
    "get_ancestral_graph": lambda model: model.get_ancestral_graph(["flow"]),
    "reverse": lambda model: model.reverse(),
    "reverse view": lambda model: model.reverse(copy=False),
    "relabel": lambda model: nx.relabel_nodes(model, {"rain": "snow"}),
}
QUESTIONS = [
    lambda model: model.query(),
    lambda model: model.simulate(),
    lambda model: model.predict(river_data(5)[["flow"]]),
    lambda model: model.predict_quantiles(river_data(5)[["flow"]]),
    lambda model: model.predict_percentiles(river_data(5), "flow"),
    lambda model: model.impute(river_data(5)),
    lambda model: model.log_likelihood(river_data(5)),
    lambda model: model.influence("flow"),
    lambda model: model.response_curve("flow", "melt"),
    lambda model: model.arc_correlations(),
    lambda model: model.rank_correlations(),
    lambda model: model.margins,
    lambda model: model.override(),
    lambda model: model.feasible_range("melt", "flow"),
    lambda model: model.to_linear_gaussian(),
    lambda model: model.check_model(),
]


def assert_never_answers(model):
    assert not model.is_fitted
    for question in QUESTIONS:
        with pytest.raises(ValueError, match=r"fit\(data\)"):
            question(model)


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
def test_after_an_edit_stale_parameters_never_answer(edit):
    model = river()
    edit(model)
    for stale in [model, model.copy(), pickle.loads(pickle.dumps(model)), model.from_json(model.to_json())]:
        assert_never_answers(stale)
        assert DAG.__eq__(stale, model)


@pytest.mark.parametrize("derive", DERIVED.values(), ids=DERIVED)
def test_a_derived_graph_is_the_dags_and_has_no_parameters(derive):
    model = river()
    derived = derive(model)
    assert set(derived.edges) == set(derive(DAG(list(RIVER_ARCS))).edges)
    assert_never_answers(derived)
    assert model == river()


def test_an_edited_graph_can_be_fitted_again():
    model = fitted_river().do(["flow"]).fit(river_data())
    assert model.rank_correlations().loc["rain", "damage"] == 0


@pytest.mark.parametrize(
    "close_a_cycle",
    [
        lambda model: model.add_edge("damage", "rain"),
        lambda model: model.add_edge("wind", "wind"),
        lambda model: model.add_edges_from([("damage", "wind"), ("wind", "rain")]),
        lambda model: model.add_weighted_edges_from([("damage", "rain", 1)]),
        lambda model: model.update([("damage", "rain")]),
        lambda model: CopulaBayesianNetwork([*model.edges, ("damage", "rain")]),
    ],
)
def test_a_cycle_is_refused_and_changes_nothing(close_a_cycle):
    model = river()
    with pytest.raises(ValueError, match="Cycles"):
        close_a_cycle(model)
    assert model == river()


def test_a_dag_is_taken_with_its_roles_and_attributes_and_left_untouched():
    dag = DAG([("a", "b")], latents={"a"}, roles={"outcomes": ["b"]})
    dag.add_node("alone")
    dag.edges["a", "b"]["strength"] = 0.9
    before = copy.deepcopy(dag)
    model = CopulaBayesianNetwork(dag, exposures={"a"})
    assert nx.utils.graphs_equal(dag, before)
    assert model.get_role_dict() == {"latents": ["a"], "outcomes": ["b"], "exposures": ["a"]}
    assert list(model) == ["a", "b", "alone"]
    assert model.copy().edges["a", "b"]["strength"] == model.reverse().edges["b", "a"]["strength"] == 0.9


def test_undirected_edges_are_refused():
    for graph in [PDAG(undirected_ebunch=[("a", "b")]), nx.Graph([("a", "b")])]:
        with pytest.raises(ValueError, match="undirected"):
            CopulaBayesianNetwork(graph)


@pytest.mark.parametrize("make", [river, fitted_river])
@pytest.mark.parametrize(
    "duplicate", [CopulaBayesianNetwork.copy, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_copy_is_equal_and_independent(make, duplicate):
    model = make().with_role("outcomes", ["damage"])
    twin = duplicate(model)
    assert (type(twin), twin, hash(twin)) == (CopulaBayesianNetwork, model, hash(model))
    assert twin.simulate(5, seed=0).equals(model.simulate(5, seed=0))
    twin.with_role("latents", ["damage"], inplace=True)
    twin.remove_node("rain")
    assert model == make().with_role("outcomes", ["damage"])


def test_equality_sees_parameters_and_roles_but_not_the_order_of_nodes():
    model = fitted_river()
    assert model == CopulaBayesianNetwork(list(RIVER_ARCS)[::-1]).fit(river_data())
    others = [
        model.copy().fit(river_data() * 2),
        model.override(rank_correlations={("rain", "melt"): 0.5}),
        model.with_role("latents", ["melt"]),
        river(),
        CopulaBayesianNetwork(list(RIVER_ARCS)),
        DAG(list(RIVER_ARCS)),
        None,
    ]
    for other in others:
        assert model != other
        assert other != model


@pytest.mark.parametrize(
    "question",
    [
        lambda graph: graph.get_independencies(),
        lambda graph: graph.local_independencies("damage"),
        lambda graph: graph.minimal_dseparator("rain", "damage"),
        lambda graph: graph.is_dconnected("rain", "damage", ["flow"]),
        lambda graph: graph.active_trail_nodes("rain"),
        lambda graph: graph.is_iequivalent(DAG(list(RIVER_ARCS))),
        lambda graph: graph.get_immoralities(),
        lambda graph: graph.get_ancestors("flow"),
        lambda graph: (graph.get_roots(), graph.get_leaves(), set(graph.get_markov_blanket("melt"))),
        lambda graph: (graph.to_dagitty(), graph.to_lavaan()),
        lambda graph: [set(other.edges) for other in (graph.moralize(), graph.to_pdag(), graph.to_undirected())],
        lambda graph: graph.with_role("exposures", "rain").with_role("outcomes", "damage").get_stats(),
    ],
)
def test_questions_about_the_graph_get_the_dags_answers(question):
    assert question(river()) == question(DAG(list(RIVER_ARCS)))


def test_graphs_are_read_from_text_but_not_gaussian_coefficients():
    for model in [CopulaBayesianNetwork.from_dagitty("dag{ a -> b }"), CopulaBayesianNetwork.from_lavaan("b ~ a")]:
        assert model == CopulaBayesianNetwork([("a", "b")])
    with pytest.raises(ValueError, match="no beta coefficients"):
        CopulaBayesianNetwork.from_dagitty("dag{ a -> b [beta=0.3] }")


def test_edge_strengths_do_not_depend_on_the_margins():
    model, data = river(), river_data()
    assert model.edge_strength(data) == pytest.approx(model.edge_strength(data**5))
    assert model.edges["flow", "damage"]["strength"] > 0.6
    assert model.is_fitted


def test_a_network_shows_itself_in_a_notebook():
    assert "<svg" in river()._repr_svg_()
    assert CopulaBayesianNetwork()._repr_svg_() is None


def test_the_linear_gaussian_network_is_that_of_the_normal_scores():
    model = fitted_river().with_role("outcomes", ["damage"])
    gaussian = model.to_linear_gaussian()
    order = list(nx.topological_sort(gaussian))
    mean, covariance = gaussian.to_joint_gaussian()
    assert gaussian.check_model()
    assert DAG.__eq__(gaussian, model)
    np.testing.assert_array_equal(mean, 0)
    np.testing.assert_allclose(covariance, pearson_matrix(model).loc[order, order], atol=1e-7)
