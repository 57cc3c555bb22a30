import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import RIVER_ARCS, fitted_river, river, river_data


def fit(data, **options):
    return CopulaBayesianNetwork(list(RIVER_ARCS)).fit(data, **options)


def test_the_arcs_recover_the_correlations_that_made_the_data():
    arcs = fit(river_data(20_000)).arc_correlations()
    assert arcs.columns.tolist() == ["parent", "child", "given", "rank_correlation"]
    assert arcs["given"].tolist() == [(), (), ("rain",), ()]
    assert arcs.set_index(["parent", "child"])["rank_correlation"].to_dict() == pytest.approx(RIVER_ARCS, abs=0.015)


def test_the_given_parent_order_decides_what_each_arc_is_conditioned_on():
    data = river_data()
    arcs = fit(data, parent_order={"flow": ["melt", "rain"]}).arc_correlations().query("child == 'flow'")
    scores = stats.norm.ppf(data.rank() / (len(data) + 1))
    first = np.corrcoef(scores[:, 1], scores[:, 2])[0, 1]
    assert arcs[["parent", "given"]].to_numpy().tolist() == [["melt", ()], ["rain", ("melt",)]]
    assert arcs["rank_correlation"].iloc[0] == pytest.approx(6 / np.pi * np.arcsin(first / 2))


@pytest.mark.parametrize("order", [["rain"], ["rain", "rain"], ["rain", "damage"], "rain"])
def test_a_parent_order_must_list_exactly_the_parents(order):
    with pytest.raises(ValueError, match=r"parent_order\['flow'\]"):
        fit(river_data(), parent_order={"flow": order})


def test_monotone_changes_row_order_and_extra_columns_leave_the_correlations_alone():
    data = river_data()
    changed = data.assign(rain=np.log(data["rain"]), flow=data["flow"] ** 3, site="text").iloc[::-1, ::-1]
    before = changed.copy()
    pd.testing.assert_frame_equal(fit(changed).rank_correlations(), fit(data).rank_correlations())
    pd.testing.assert_frame_equal(changed, before)


def test_later_changes_to_the_data_do_not_reach_the_model():
    values = river_data().to_numpy().copy()
    model = fit(pd.DataFrame(values, columns=river_data().columns, copy=False))
    values[:] = 0
    assert model == fitted_river()


def test_with_30_percent_missing_the_estimate_stays_within_sampling_error():
    data = river().simulate(5000, seed=0, missing_prob=dict.fromkeys(river(), 0.3))
    model = fit(data)
    np.testing.assert_allclose(model.rank_correlations(), river().rank_correlations(), atol=0.04)
    assert model.margins["flow"].quantile(0.5) == pytest.approx(100, rel=0.025)


@pytest.mark.parametrize("dtype", ["int64", "Int64", "Float32", "int64[pyarrow]", "double[pyarrow]", "object"])
def test_any_numeric_dtype_gives_the_same_model(dtype):
    data = river_data().round()
    assert fit(data.astype("int64").astype(dtype)) == fit(data)


def test_booleans_and_plain_arrays_work():
    data = river_data().assign(damage=lambda frame: frame["damage"] > 40)
    assert fit(data).query(["damage"]).summary().iloc[0, 0] == pytest.approx(data["damage"].mean(), abs=0.005)
    assert fit(data).query(["flow"], {"damage": True}).summary().iloc[0, 0] > 1.3 * data["flow"].mean()
    array = river_data().to_numpy()
    model = CopulaBayesianNetwork([("x0", "x1")]).fit(array)
    expected = fitted_river().predict(river_data()[["rain"]])["melt"]
    np.testing.assert_allclose(model.predict(array[:, :1])["x1"], expected)


def test_a_graph_without_arcs_is_independent():
    model = CopulaBayesianNetwork()
    model.add_nodes_from(["rain", "flow"])
    np.testing.assert_array_equal(model.fit(river_data()).rank_correlations(), np.eye(2))
    assert model.arc_correlations().shape == (0, 4)
    assert model.influence("flow")["change"].tolist() == [0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data.assign(melt=np.where(data.index == 3, np.inf, data["melt"])), "'melt' has infinite"),
        (lambda data: data.assign(melt=2), "'melt' is constant"),
        (lambda data: data.assign(melt=np.exp(-data["rain"])), "'rain' and 'melt' are monotone copies"),
        (lambda data: data.assign(melt="fast"), "'melt' is constant"),
        (lambda data: data.assign(melt=data.index.astype(str)), "'melt' has 400 levels"),
        (lambda data: data.assign(melt=np.nan), "'melt' has 0 values"),
        (lambda data: data.rename(columns={"melt": "Melt"}), "Did you mean 'Melt'"),
        (lambda data: data.head(2), "Too few rows"),
    ],
)
def test_bad_data_names_its_cause_and_leaves_the_model_as_it_was(spoil, message):
    model = fitted_river()
    with pytest.raises(ValueError, match=message):
        model.fit(spoil(river_data()))
    assert model == fitted_river()


def test_more_parents_than_the_rows_can_carry_are_refused():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(10, 13)))
    with pytest.raises(ValueError, match="12 is determined by its parents"):
        CopulaBayesianNetwork([(parent, 12) for parent in range(12)]).fit(data)


def test_a_network_without_nodes_cannot_be_fitted():
    with pytest.raises(ValueError, match="no nodes"):
        CopulaBayesianNetwork().fit(river_data())


def test_a_hidden_node_is_named_as_the_cause():
    with pytest.raises(ValueError, match=r"hidden nodes cannot be fitted.*'soil'"):
        CopulaBayesianNetwork([("soil", "flow"), ("rain", "flow")], latents={"soil"}).fit(river_data())


def test_ranges_from_forty_rows_hold_nine_new_rows_in_ten():
    held = []
    for seed in range(60):
        truth = CopulaBayesianNetwork.get_random(8, edge_prob=0.5, scale=0.7, seed=seed)
        data = truth.simulate(240, seed=seed)
        ranges = truth.fit(data[:40]).predict_quantiles(data[40:], [0.05, 0.95], [target := next(iter(truth))])
        held.append(data[target][40:].between(*ranges.T.to_numpy()).mean())
    assert 0.87 < np.mean(held) < 0.93
