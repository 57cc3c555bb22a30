"""The search on ties, categories, missing values and weights."""

import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge

from pgmpy_npbn import NonparanormalHillClimb
from tests.library.search import oracle
from tests.support.copula_samples import skeleton


def search(data, sample_weight=None, **options):
    return NonparanormalHillClimb(**{"n_bootstraps": 0, "seed": 0} | options).fit(data, sample_weight=sample_weight)


def pairs(*names):
    return {frozenset(pair.split("-")) for pair in names}


def test_ties_as_intervals_find_the_hidden_network_where_mid_ranks_invent_arcs():
    errors = {"auto": 0, "midrank": 0}
    for seed in range(4):
        data, truth = oracle.network_data(seed, n_rows=2_000, n_columns=9)
        data[["v0", "v1", "v2"]] = data[["v0", "v1", "v2"]] > 1.5
        data[["v3", "v4", "v5"]] = data[["v3", "v4", "v5"]].clip(lower=1)
        for ties in errors:
            errors[ties] += len(skeleton(search(data, ties=ties).causal_graph_) ^ skeleton(truth))
    assert errors["auto"] <= 2
    assert errors["midrank"] >= 6


def farms(seed, n_rows=1_500):
    """Rain and soil choose the crop, which sets the yield. No order of the crops makes either link monotone."""
    rain, soil, alone, *noise = np.random.default_rng(seed).normal(size=(7, n_rows))
    crop = np.select([rain + noise[0] > 0.8, soil + noise[1] > 0.3], ["barley", "maize"], "wheat")
    harvest = pd.Series(crop).map({"barley": 0, "maize": 1.5, "wheat": -1}) + noise[2]
    region = np.random.default_rng(seed + 99).choice(list("ABCDEF"), n_rows)
    return pd.DataFrame(
        {"harvest": harvest, "crop": crop, "rain": rain, "soil": soil, "alone": alone, "region": region}
    )


@pytest.mark.parametrize("moves", ["nodes", "arcs"])
def test_a_category_is_one_node_that_can_have_parents_and_children(moves):
    knowledge = ExpertKnowledge(temporal_order=[["rain", "soil"], ["crop"], ["harvest"]])
    found = search(farms(0), n_bootstraps=50, moves=moves, expert_knowledge=knowledge)
    assert list(found.causal_graph_) == list(farms(0))
    assert {("rain", "crop"), ("soil", "crop"), ("crop", "harvest")} <= set(found.causal_graph_.edges)
    assert found.causal_graph_.degree("alone") == found.causal_graph_.degree("region") == 0
    assert found.causal_graph_.edges["rain", "crop"]["strength"] == 1


def test_a_category_is_found_to_be_a_collider_of_the_scores_that_choose_it():
    a, b, *noise = np.random.default_rng(0).normal(size=(4, 2_000))
    kind = np.select([a + b + noise[0] > 0.7, a - b / 2 + noise[1] > 0], ["first", "second"], "third")
    graph = search(pd.DataFrame({"kind": kind, "a": a, "b": b})).causal_graph_
    assert list(graph.edges(data="undecided")) == [("a", "kind", False), ("b", "kind", False)]


def test_two_categories_that_go_together_are_joined():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=800)
    second = np.where(rng.random(800) < 0.5, (3 * first + 1) % 4, rng.integers(4, size=800))
    data = pd.DataFrame({"first": first, "second": second, "third": rng.integers(4, size=800)}).astype("category")
    assert skeleton(search(data).causal_graph_) == pairs("first-second")


def test_tied_noise_with_missing_values_has_no_arcs():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.poisson(np.geomspace(0.05, 3, 12), size=(400, 12)))
    data["label"] = rng.choice(list("abcde"), 400, p=[0.6, 0.25, 0.1, 0.04, 0.01])
    assert not search(data.mask(rng.random(data.shape) < 0.2)).causal_graph_.edges


def test_values_that_are_missing_at_random_invent_no_arc():
    a, b, c = np.random.default_rng(0).normal(size=(3, 3_000))
    data = pd.DataFrame({"a": a, "b": b, "c": np.where(a + b > 0.5, np.nan, c)})
    assert not search(data).causal_graph_.edges


def selected_sample():
    """Two independent columns, from a survey that prefers rows in which they agree, and its weights."""
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 4_000))
    chance = np.where(a * b > 0, 0.8, 0.2)
    asked = rng.random(4_000) < chance
    return pd.DataFrame({"a": a, "b": b, "c": b + noise > 0})[asked], 1 / chance[asked]


def test_weights_undo_the_dependence_that_a_survey_made():
    data, weights = selected_sample()
    assert skeleton(search(data).causal_graph_) >= pairs("a-b", "b-c")
    assert skeleton(search(data, weights).causal_graph_) == pairs("b-c")


def test_only_the_ratios_of_weights_count():
    data, weights = selected_sample()
    once, tenfold = (search(data, weights * scale, n_bootstraps=50).arc_strength_ for scale in (1, 10))
    pd.testing.assert_frame_equal(once, tenfold)


def test_rows_without_weight_neither_add_arcs_nor_certainty():
    data, _ = oracle.network_data(0, n_rows=100, n_columns=6, density=0.5)
    others, _ = oracle.network_data(1, n_rows=2_000, n_columns=6, density=0.5)
    weighted = search(pd.concat([data, others]), np.r_[np.ones(100), np.zeros(2_000)])
    assert skeleton(weighted.causal_graph_) == skeleton(search(data).causal_graph_)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("blocks", ["auto", False])
def test_a_level_whose_rows_have_no_weight_does_no_harm(blocks):
    data = farms(0, n_rows=300).assign(wet=lambda rows: pd.cut(rows["rain"], [-9, -1, 0, 1, 9], labels=list("abcd")))
    counted, groups = ((data["wet"] != "d") & (data["region"] != "A")).to_numpy(), np.arange(300) // 2
    estimator = NonparanormalHillClimb(blocks=blocks, n_bootstraps=10, seed=0)
    weighted = estimator.fit(data, groups=groups, sample_weight=counted)
    assert skeleton(weighted.causal_graph_) >= pairs("wet-rain", "crop-harvest", "soil-crop")
    assert weighted.causal_graph_.degree("alone") == weighted.causal_graph_.degree("region") == 0
    assert weighted.causal_graph_.to_undirected().edges["wet", "rain"]["strength"] == 1


def test_a_score_that_a_category_nearly_fixes_attracts_no_noise_in_the_resamples():
    table = search(farms(2), n_bootstraps=50).arc_strength_
    assert table.query("parent in ['alone', 'region']")["strength"].max() < 0.5


def test_a_category_with_many_levels_keeps_its_arc():
    rng = np.random.default_rng(0)
    level = rng.integers(60, size=2_000)
    data = pd.DataFrame({"town": level.astype(str), "price": rng.normal(size=60)[level] + rng.normal(size=2_000)})
    assert skeleton(search(data.assign(alone=rng.random(2_000))).causal_graph_) == pairs("town-price")


def test_weights_that_rest_on_one_row_are_refused():
    with pytest.raises(ValueError, match="sample_weight rests on too few rows"):
        search(np.random.default_rng(0).random((100, 3)), np.r_[1e6, np.ones(99)])
