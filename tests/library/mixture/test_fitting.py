import numpy as np
import pandas as pd
import pytest
from pgmpy.causal_discovery import ExpertKnowledge
from scipy import linalg, stats

from pgmpy_npbn import CopulaBayesianNetwork, NonparanormalGraphicalLasso, NonparanormalHillClimb
from pgmpy_npbn.dependence.mixture.fitting import fit_mixture
from pgmpy_npbn.gaussians import Bounds
from pgmpy_npbn.gaussians.correlations import pad_parents
from pgmpy_npbn.tables.ranks import normal_scores
from tests.support.copula_samples import chain, with_missing
from tests.support.curved_samples import parabola, students_t

DISGUISES = {
    "skewed": np.exp,
    "binary": lambda data: data > 0.5,
    "half zeros": lambda data: data.clip(lower=0),
    "light ties": lambda data: data.clip(lower=-1.3),
    "rounded": lambda data: (3 * data).round(),
    "missing": with_missing,
}


def fit(data, **options):
    """On a chain through the columns."""
    arcs = zip(data.columns[:-1], data.columns[1:], strict=True)
    return CopulaBayesianNetwork(list(arcs)).fit(data, **{"n_components": "auto", **options})


def curve_error(model):
    """The mean distance from x², where most rows lie."""
    at = stats.norm.ppf(np.linspace(0.025, 0.975, 39))
    return np.abs(model.response_curve("y", "x", at)["mean"].to_numpy() - at**2).mean()


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_gaussian_copula_keeps_one_component(disguise):
    tables = [DISGUISES[disguise](chain(n_rows, 4, 0.8, seed=n_rows)) for n_rows in (60, 200, 500, 4000)]
    assert [fit(table).n_components for table in tables] == [1] * 4


def test_binary_columns_that_nearly_always_agree_keep_one_component():
    says_yes = chain(4000, 4, 0.995).to_numpy() > 0.5
    bounds = Bounds(np.where(says_yes, 0.5, -np.inf), np.where(says_yes, np.inf, 0.5))
    correlation = linalg.toeplitz(0.995 ** np.arange(4))
    assert fit_mixture(bounds, pad_parents([[], [0], [1], [2]]), correlation, "auto") is None


def test_piles_are_not_modelled_even_with_midranks():
    assert fit(chain(1000, 4).clip(lower=0), ties="midrank").n_components == 1


def test_copies_of_rows_are_no_evidence_for_more_components():
    assert fit(pd.concat([chain(150, 5)] * 3)).n_components == 1


def test_a_parabola_is_a_u_and_do_on_its_root_is_conditioning():
    model = fit(parabola(1000))
    assert curve_error(model) < 0.08
    for x in -1.5, 0, 1:
        seen, done = (model.query("y", **{how: {"x": x}}).summary() for how in ("evidence", "do"))
        pd.testing.assert_frame_equal(seen, done, atol=0.02)


def test_a_simulation_has_the_margins_of_the_data():
    data = parabola(1000)
    simulated = fit(data).simulate(50_000, seed=0)
    assert max(stats.ks_2samp(data[name], simulated[name]).statistic for name in data) < 0.01


def test_extremes_come_together_about_as_often_as_in_the_data():
    def crashes(table):
        return (table.rank(pct=True) < 0.02).all(axis=1).mean()

    data, truth = students_t(3000, 3), crashes(students_t(300_000, 3, seed=1))
    one, several = (CopulaBayesianNetwork.from_data(data, n_components=count) for count in (1, "auto"))
    assert crashes(one.simulate(200_000, seed=0)) < 0.5 * truth
    assert crashes(several.simulate(200_000, seed=0)) == pytest.approx(truth, rel=0.3)


@pytest.mark.parametrize("correlation", [0.3, 0.9])
@pytest.mark.parametrize("seed", range(3))
def test_the_cells_of_a_gaussian_copula_need_one_component(correlation, seed):
    assert fit(chain(3000, 5, correlation, seed) > 0.3).n_components == 1


def mixture_of(data, **options):
    scores = normal_scores(data.to_numpy())
    parents = pad_parents([[], *([at] for at in range(data.shape[1] - 1))])
    return fit_mixture(Bounds.of_scores(scores), parents, np.corrcoef(scores.T), "auto", **options)


def test_the_reported_gain_is_that_on_new_rows():
    data, new = parabola(1000), parabola(20_000, seed=1)
    one, several = (fit(data, n_components=count).score_samples(new) for count in (1, "auto"))
    gains, mixture = several - one, mixture_of(data)
    assert mixture.gain == pytest.approx(gains.mean(), abs=3 * mixture.standard_error)
    assert mixture.standard_error == pytest.approx(gains.std() / np.sqrt(len(data)), rel=0.25)


def test_a_mixture_gives_way_to_a_greater_gain():
    data = parabola(500)
    gain = mixture_of(data).gain
    assert mixture_of(data, to_beat=0.8 * gain).gain == gain
    assert mixture_of(data, to_beat=1.2 * gain) is None


def test_rows_of_a_group_are_no_evidence_for_more_components():
    data = pd.concat([chain(40, 5)] * 10) + np.random.default_rng(0).normal(0, 0.05, (400, 5))
    assert mixture_of(data).gain > 0.5
    assert mixture_of(data, groups=np.tile(np.arange(40), 10)) is None


@pytest.mark.parametrize("shape", [(8, 2), (200, 3), (2000, 2)])
def test_a_mixture_that_is_asked_for_is_given_saved_and_refitted(shape):
    data = chain(*shape)
    model = CopulaBayesianNetwork.from_json(fit(data, dependence="mixture", n_components=None).to_json())
    assert model.dependence == model.refit(chain(*shape, seed=1)).dependence == "mixture"


def test_a_refit_to_a_resample_imputes_the_curve():
    data, rng = parabola(1000), np.random.default_rng(50)
    data["y"] = data["y"].mask(rng.random(len(data)) < 0.4)
    model = fit(data)
    refit = model.refit(data.sample(frac=1, replace=True, random_state=0))
    filled = refit.impute(data, draw=True, seed=0)
    assert refit.n_components == model.n_components > 1
    assert np.polyfit(filled["x"], filled["y"], 2)[0] == pytest.approx(1, abs=0.08)


def test_a_curve_survives_missing_values():
    assert curve_error(fit(with_missing(parabola(2000)))) < 0.12


def test_values_that_are_missing_at_both_ends_of_a_curve_are_recovered():
    data = parabola(2000)
    hidden = np.random.default_rng(0).random(2000) < np.where(data["x"].abs() > 1, 0.7, 0.05)
    model = fit(data.assign(y=data["y"].mask(hidden)))
    assert model.predict(data.loc[hidden, ["x"]])["y"].mean() == pytest.approx(data["y"][hidden].mean(), rel=0.1)
    assert model.query("y").summary().loc["y", "mean"] == pytest.approx(data["y"].mean(), rel=0.1)


def test_a_column_that_one_gaussian_predicts_well_keeps_its_margin():
    data = students_t(1000, 2).assign(total=lambda table: table.sum(axis=1) + np.linspace(0, 0.1, 1000))
    data["total"] = data["total"].mask(np.random.default_rng(0).random(1000) < stats.norm.cdf(data["x0"] - 1))
    model = CopulaBayesianNetwork([("x0", "x1"), ("x0", "total"), ("x1", "total")])
    assert model.fit(data, n_components=4).margins["total"] == model.fit(data).margins["total"]


def test_weights_decide_whose_curve_is_fitted():
    cup, cap = parabola(1000), parabola(1000, seed=1).assign(y=lambda table: 2 - table["y"])
    model = fit(pd.concat([cup, cap]), sample_weight=np.repeat([99, 1], 1000))
    assert curve_error(model) < 0.12


def test_a_seed_fixes_the_result_and_so_does_none():
    data = with_missing(parabola(200))
    assert fit(data) == fit(data)
    assert fit(data, seed=1) == fit(data, seed=1) != fit(data, seed=2)


def test_a_count_is_obeyed_even_where_one_would_do():
    assert fit(chain(200, 2), n_components=2).n_components == 2


@pytest.mark.parametrize("n_rows", [10, 29, 30])
def test_auto_takes_a_tiny_table(n_rows):
    assert fit(chain(n_rows, 3)).n_components == 1


@pytest.mark.parametrize("n_components", [0, 33, 2.0, True, "many", [2]])
def test_a_bad_count_is_refused_before_the_search(n_components):
    with pytest.raises(ValueError, match='"auto" or a whole number from 1 to 32'):
        CopulaBayesianNetwork.from_data(chain(50, 2), "no search", n_components=n_components)


def test_too_few_rows_for_the_count_are_refused():
    with pytest.raises(ValueError, match="8 components need at least 24 rows, and there are 20"):
        fit(chain(20, 2), n_components=8)


def test_past_the_limit_on_variables_auto_keeps_one_and_a_count_is_refused():
    data = parabola(100, 299)
    assert fit(data).n_components == 1
    with pytest.raises(ValueError, match="at most 300 variables"):
        fit(data, n_components=2)


def test_from_data_finds_a_u_among_plain_columns():
    model = CopulaBayesianNetwork.from_data(parabola(1000, 20))
    assert list(model.edges(data="undecided")) == [("x", "y", True)]
    assert curve_error(model) < 0.12


@pytest.mark.parametrize(
    ("options", "arcs"),
    [
        ({"expert_knowledge": ExpertKnowledge(temporal_order=[["x"], ["y"]])}, [("x", "y", False)]),
        ({"expert_knowledge": ExpertKnowledge(temporal_order=[["y"], ["x"]])}, [("y", "x", False)]),
        ({"expert_knowledge": ExpertKnowledge(forbidden_edges=[("x", "y"), ("y", "x")])}, []),
        ({"max_indegree": 0}, []),
    ],
)
def test_the_arc_of_a_curve_obeys_the_search(options, arcs):
    model = CopulaBayesianNetwork.from_data(parabola(300), NonparanormalHillClimb(seed=0, **options))
    assert list(model.edges(data="undecided")) == arcs


@pytest.mark.parametrize("disguise", DISGUISES)
def test_independent_columns_get_no_arc_for_a_curve(disguise):
    data = DISGUISES[disguise](chain(300, 12, 0.0))
    several, one = (CopulaBayesianNetwork.from_data(data, n_components=count) for count in ("auto", 1))
    assert set(several.edges) == set(one.edges)


def test_from_data_refuses_a_search_without_directions():
    with pytest.raises(ValueError, match="NonparanormalGraphicalLasso learns no directed graph"):
        CopulaBayesianNetwork.from_data(chain(100, 3), NonparanormalGraphicalLasso())
