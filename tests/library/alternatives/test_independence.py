import numpy as np
import pandas as pd
import pytest
from pgmpy.base import DAG
from pgmpy.causal_discovery import PC
from pgmpy.ci_tests import FisherZ
from pgmpy.metrics import FisherC
from scipy import stats

from pgmpy_npbn import RankFisherZ
from tests.support.copula_samples import chain, path, skeleton, tied, with_missing


@pytest.mark.parametrize("given", [[], ["x1"], ["x3", "x1"]])
def test_it_is_pgmpys_fisher_z_on_the_normal_scores(given):
    data = np.exp(chain(200, 4, -0.5))
    ours, theirs = RankFisherZ(data), FisherZ((data.rank() / 201).apply(stats.norm.ppf))
    assert ours.run_test("x0", "x2", given) == pytest.approx(theirs.run_test("x0", "x2", given))
    assert ours.effect_size_ == pytest.approx(theirs.effect_size_)


@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_true_independence_is_rejected_no_more_often_than_the_level(share_missing):
    samples = (with_missing(np.exp(chain(300, 3, seed=seed)), share_missing, seed) for seed in range(200))
    rejections = sum(not RankFisherZ(data)("x0", "x2", ["x1"]) for data in samples)
    assert rejections <= stats.binom.ppf(0.99, 200, 0.05)


@pytest.mark.parametrize("options", [{}, {"variant": "stable", "orient_rule": "pvalue"}])
@pytest.mark.parametrize("share_missing", [0, 0.3])
def test_pc_recovers_a_skewed_chain(options, share_missing):
    data = with_missing(np.exp(2 * chain(1500, 5)), share_missing).add_suffix(" 3P%")
    search = PC(ci_test=RankFisherZ(data), show_progress=False, **options).fit(data.fillna(0))
    assert skeleton(search.causal_graph_) == path(data.columns)


def test_pgmpys_metrics_take_it():
    data = np.exp(chain(500, 3))
    metric = FisherC(ci_test=RankFisherZ(data), show_progress=False)
    assert metric.evaluate(data, DAG([("x0", "x1"), ("x1", "x2")])) > 0.05
    assert metric.evaluate(data, DAG([("x0", "x2"), ("x1", "x2")])) < 0.001


def test_columns_that_share_no_rows_give_no_evidence():
    data = chain(100, 3)
    data.loc[50:, "x0"] = data.loc[:49, "x2"] = np.nan
    assert RankFisherZ(data).run_test("x0", "x2") == (0, 1)


def test_one_hot_columns_can_be_conditioned_on():
    data = chain(300, 2)
    data = data.join(pd.get_dummies(np.arange(300) % 3))
    assert not RankFisherZ(data)("x0", "x1", [0, 1, 2])


@pytest.mark.parametrize("tie", [lambda x: x > 0.5, lambda x: x.clip(lower=0)], ids=["yes/no", "half zeros"])
def test_ties_in_the_middle_of_a_chain_do_not_join_its_ends(tie):
    samples = [chain(600, 3, seed=seed).assign(x1=lambda data: tie(data["x1"])) for seed in range(100)]
    auto, midrank = (
        sum(not RankFisherZ(data, ties)("x0", "x2", ["x1"]) for data in samples) for ties in ["auto", "midrank"]
    )
    assert auto <= stats.binom.ppf(0.99, 100, 0.05) < midrank


def test_an_unordered_category_is_tested_as_one_variable():
    def sample(seed):
        data = chain(400, 2, 0.0, seed)
        kind = np.random.default_rng([seed, 1]).choice(list("abcd"), 400)
        return data.assign(kind=kind, x1=data["x1"] + (kind == "c"))

    tests = [RankFisherZ(sample(seed)) for seed in range(100)]
    assert 1 <= sum(not test("kind", "x0") for test in tests) <= stats.binom.ppf(0.99, 100, 0.05)
    assert not any(test("x1", "kind", ["x0"]) for test in tests)


def test_pc_recovers_a_chain_of_tied_columns():
    data = tied(chain(3000, 6))
    search = PC(ci_test=RankFisherZ(data), show_progress=False).fit(data.isna())
    assert skeleton(search.causal_graph_) == path(data.columns)


@pytest.mark.parametrize(
    ("arguments", "message"), [(("x0", "x0"), "differ"), (("x0", "x1", ["x1"]), "differ"), (("x0", "x1", "x2"), "list")]
)
def test_a_question_without_meaning_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        RankFisherZ(chain(50, 3)).run_test(*arguments)
