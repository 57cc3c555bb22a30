import numpy as np
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import RIVER_ARCS, RIVER_MARGINS, fitted_river, river

NORMALS = dict.fromkeys("abc", stats.norm())


def test_the_arcs_keep_the_figures_and_the_order_given():
    model = CopulaBayesianNetwork.from_experts(NORMALS, {("b", "c"): 0.1, ("a", "c"): -0.9})
    assert model.arc_correlations().round(12).to_numpy().tolist() == [["b", "c", (), 0.1], ["a", "c", ("b",), -0.9]]


def test_unconditional_figures_become_the_networks_rank_correlations_in_any_order():
    given = {("flow", "damage"): 0.8, ("rain", "damage"): 0.5, ("melt", "damage"): 0.5, **RIVER_ARCS}
    matrix = CopulaBayesianNetwork.from_experts(RIVER_MARGINS, given, unconditional=list(given)).rank_correlations()
    assert {arc: matrix.loc[arc] for arc in given} == pytest.approx(given)


def test_an_infeasible_figure_is_refused_with_the_range_that_keeps_the_matrix_valid():
    arcs = {("a", "b"): 0.8, ("a", "c"): 0.7, ("b", "c"): -0.5}
    # Three correlations are compatible when their angles satisfy the triangle inequality.
    first, second = np.arccos(2 * np.sin(np.pi / 6 * np.array([0.8, 0.7])))
    low, high = 6 / np.pi * np.arcsin(np.cos([first + second, first - second]) / 2)
    assert CopulaBayesianNetwork.from_experts(NORMALS, arcs).feasible_range("b", "c") == pytest.approx((low, high))
    with pytest.raises(ValueError, match=f"between {low:.4f} and {high:.4f}"):
        CopulaBayesianNetwork.from_experts(NORMALS, arcs, unconditional=[("b", "c")])


def test_override_replaces_only_what_it_is_given_in_a_copy():
    model = fitted_river()
    changed = model.override({"rain": stats.uniform(0, 200)}, {("flow", "damage"): 0.2})
    assert model == fitted_river()
    assert changed.query(["rain"]).summary().iloc[0, 0] == pytest.approx(100)
    assert changed.margins["flow"] == model.margins["flow"]
    expected = [*model.arc_correlations()["rank_correlation"][:3], 0.2]
    assert changed.arc_correlations()["rank_correlation"].tolist() == pytest.approx(expected)
    assert changed.override({"rain": model.margins["rain"]}, {("flow", "damage"): 0.3}).margins == model.margins


@pytest.mark.parametrize(
    ("margins", "arcs", "message"),
    [
        (NORMALS, {("a", "b"): 1}, "strictly between -1 and 1"),
        (NORMALS, {("a", "b"): np.nan}, "strictly between -1 and 1"),
        (NORMALS, {("a", "B"): 0.5}, "Did you mean 'b'"),
        (NORMALS, {"ab": 0.5}, r"\(parent, child\) pair"),
        (NORMALS, {("a", "b"): 0.5, ("b", "a"): 0.5}, "Cycles"),
        ({"a": stats.norm}, {}, "margin of 'a'.*frozen"),
        ({"a": stats.norm(0, -1)}, {}, "margin of 'a'.*valid norm"),
        ({"a": stats.norm([0, 1])}, {}, "margin of 'a'.*one valid"),
        ({}, {}, "at least one margin"),
        (NORMALS, {("a", "c"): 1 - 1e-6, ("b", "c"): 1 - 1e-6}, "'c' is determined by its parents"),
        (dict.fromkeys(range(2001), river().margins["rain"]), {}, "the limit is 2,000"),
    ],
)
def test_a_bad_specification_names_its_cause(margins, arcs, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CopulaBayesianNetwork.from_experts(margins, arcs)


def test_an_override_must_name_an_arc_of_the_graph():
    with pytest.raises(ValueError, match="no arc from 'damage' to 'flow'"):
        river().override(rank_correlations={("damage", "flow"): 0.5})
    with pytest.raises(ValueError, match="Unknown arc"):
        river().override(rank_correlations={("rain", "flow"): 0.5}, unconditional=[("melt", "flow")])


def test_random_networks_follow_their_seed_and_pgmpys_arguments():
    model = CopulaBayesianNetwork.get_random(4, n_edges=3, node_names=list("wxyz"), loc=2, scale=0.1, seed=3)
    assert (set(model), model.size(), model.check_model()) == (set("wxyz"), 3, True)
    assert (model.arc_correlations()["rank_correlation"] > 0.4).all()
    assert CopulaBayesianNetwork.get_random(seed=3) == CopulaBayesianNetwork.get_random(seed=3)
    assert CopulaBayesianNetwork.get_random(seed=3) != CopulaBayesianNetwork.get_random(seed=4)


def test_a_margin_whose_far_quantiles_scipy_cannot_find_is_refused_by_name():
    class Endless(type(stats.geom)):
        def _isf(self, q, p):
            raise RuntimeError("updating stopped, endless loop")  # what scipy 1.17 says of zipf

    with pytest.raises(ValueError, match=r"margin of 'claims'.*far quantiles"):
        CopulaBayesianNetwork.from_experts({"claims": Endless(a=1, name="endless")(0.5)}, {})


def test_a_random_network_past_the_limit_is_refused_before_it_is_drawn():
    with pytest.raises(ValueError, match=r"n_nodes.*2,000"):
        CopulaBayesianNetwork.get_random(100_000)
