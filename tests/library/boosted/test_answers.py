"""A boosted network's answers agree with its own simulation, with each other, and with known equations."""

import json
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.boosting import Ensemble
from pgmpy_npbn.dependence.boosted.mechanisms import ScoreMechanism
from tests.library.boosted.conftest import SHOP_ARCS, case, shop


def is_number(column):
    return column.dtype.kind in "if"


def random_evidence(simulated, names, rng, share):
    """Evidence on these variables that about ``share`` of the rows meet on each, and those rows."""
    evidence, meets = {}, np.ones(len(simulated), dtype=bool)
    for name in names:
        column = simulated[name]
        if is_number(column):
            start = rng.uniform(0, 1 - share)
            evidence[name] = tuple(column.quantile([start, start + share], interpolation="nearest").astype(float))
            meets &= column.between(*evidence[name])
        else:
            labels = list(column.unique())
            evidence[name] = set(labels[: max(round(share * len(labels)), 1)] if rng.random() < 0.5 else labels[-1:])
            meets &= column.isin(evidence[name])
    return evidence, simulated[meets]


def assert_agrees(posterior, rows):
    error = 4 * np.sqrt(1 / len(rows) + 1 / 1000)  # in sds: of the rows, and of the fewest effective draws
    for name in posterior.variables:
        if is_number(rows[name]):
            found = posterior.summary().loc[name]
            assert found["mean"] == pytest.approx(rows[name].mean(), abs=error * rows[name].std() + 1e-9), name
            middle = rows[name].median()
            assert posterior.probability(name, high=middle) == pytest.approx(
                (rows[name] <= middle).mean(), abs=error / 2
            )
        else:
            shares = rows[name].value_counts(normalize=True).to_dict()
            found = posterior.probabilities(name).to_dict()
            assert found == pytest.approx({level: shares.get(level, 0) for level in found}, abs=error / 2), name


@pytest.mark.parametrize("seed", range(3))
def test_a_query_agrees_with_filtering_a_long_simulation(fitted, seed):
    rng = np.random.default_rng(seed)
    evidence, rows = random_evidence(fitted.simulated, rng.permutation(list(fitted.model))[: seed + 1], rng, 0.3)
    assert_agrees(fitted.model.query(evidence=evidence), rows)


def test_so_does_one_with_six_pieces_of_evidence_below_the_target(fitted):
    order = list(nx.topological_sort(fitted.model))
    evidence, rows = random_evidence(fitted.simulated, order[-6:], np.random.default_rng(5), 0.6)
    assert len(rows) > 100
    assert_agrees(fitted.model.query(order[:-6], evidence), rows)


def test_a_simulation_under_evidence_agrees_too(store):
    rows = store.simulated.query("visits == 9 and rating == 'poor'")
    drawn = store.model.simulate(4000, evidence={"visits": 9, "rating": "poor"}, seed=0)
    assert (drawn["visits"] == 9).all()
    assert drawn["size"].nunique() > 3000
    assert stats.ks_2samp(drawn["size"], rows["size"]).statistic < 0.07
    assert (drawn["region"] == "east").mean() == pytest.approx((rows["region"] == "east").mean(), abs=0.05)


@pytest.mark.parametrize(
    "event", [{"size": (1, None), "returns": True}, {"size": (3, None), "region": "east", "returns": True}]
)
def test_a_joint_probability_agrees_however_rare(store, event):
    rows = store.simulated
    meets = (
        (rows["size"] >= event["size"][0]) & rows["returns"] & (rows["region"] == event.get("region", rows["region"]))
    )
    assert store.model.query().probability(event) == pytest.approx(meets.mean(), rel=4 / np.sqrt(meets.sum()) + 0.02)


def test_sharp_evidence_on_several_unknowns_gets_the_exact_answer():
    """Few of the first draws come near such evidence. The Gaussian's closed form says what is right."""
    rng = np.random.default_rng(0)
    loadings, causes = rng.normal(size=(4, 4)) + 2 * np.eye(4), rng.normal(size=(6000, 4))
    effects = causes @ loadings + 0.15 * rng.normal(size=(6000, 4))
    data = pd.DataFrame(np.hstack([causes, effects]), columns=list("abcdwxyz"))
    model = CopulaBayesianNetwork([(a, b) for a in "abcd" for b in "wxyz"]).fit(data, dependence="boosted")
    covariance = np.linalg.inv(np.eye(4) + loadings @ loadings.T / 0.15**2)
    expected, sds = covariance @ loadings @ effects[0] / 0.15**2, np.sqrt(covariance.diagonal())

    found = model.query(list("abcd"), data.loc[0, list("wxyz")].to_dict()).summary()
    np.testing.assert_array_less(np.abs(found["mean"] - expected), 0.5 * sds)
    np.testing.assert_allclose(found["sd"], sds, rtol=0.25)
    errors = model.predict(data.loc[:39, list("wxyz")]).to_numpy() - effects[:40] @ loadings.T @ covariance / 0.15**2
    assert np.sqrt(np.mean((errors / sds) ** 2)) < 0.6


def test_frames_agree_with_queries(fitted):
    model, rng = fitted.model, np.random.default_rng(0)
    rows = fitted.data[:60].mask(rng.random((60, len(model))) < 0.3)
    for target in list(model)[:4]:
        numeric = is_number(fitted.data[target])
        found = model.predict(rows, [target]) if numeric else model.predict_probability(rows, [target])
        for at in range(4):
            posterior = model.query([target], rows.drop(columns=target).iloc[at].dropna().to_dict())
            if numeric:
                mean, sd = posterior.summary().loc[target, ["mean", "sd"]]
                assert found.iloc[at, 0] == pytest.approx(mean, abs=0.2 * sd)
            else:
                np.testing.assert_allclose(found.iloc[at], posterior.probabilities(target), atol=0.08)


def test_simulated_margins_are_the_datas(fitted):
    for name, column in fitted.data.items():
        simulated = fitted.simulated[name]
        assert simulated.dtype == column.dtype
        if is_number(column):
            assert stats.ks_2samp(simulated[:50_000], column).statistic < 0.02, name
        else:
            assert (simulated.value_counts(normalize=True) - column.value_counts(normalize=True)).abs().max() < 0.02


def test_two_peaks_with_a_cause_stay_two_peaks(store):
    """In the west a price is near 1 or near 9, and elsewhere near 5."""
    between = store.simulated["price"].between(3, 7).groupby(store.simulated["region"]).mean()
    assert between["west"] < 0.03
    assert between["north"] > 0.97


@pytest.mark.parametrize("questions", [[(0, 2, 4), (0, 1, 2), (2, 3, 4)], [(0, 1, 2), (2, 3, 4)]])
def test_a_corrected_shape_has_the_odds_that_its_corrections_state(store, questions):
    """With or without a correction of the first split, as draws, as probabilities of ranges and as a density."""
    joint, at = store.model.joint, store.model.joint.names.index("visits")
    old, node, cuts = joint.mechanisms[at], joint.nodes["visits"], np.array([1.5, 3.5, 6.5])
    corrections = dict(zip(questions, [1.0, -0.7, 0.4], strict=False))
    blank = Ensemble(*(0 * part for part in old.ensembles[0]))
    more = [blank._replace(constants=np.array([shift, 0.0])) for shift in corrections.values()]
    shaped = replace(
        old, ensembles=[old.ensembles[0], *more], cuts=node.margin.highest_score(cuts), questions=np.array(questions)
    )
    positions = np.array([[[len(grid.knots) // 2]] for grid in joint.grids], dtype=np.float32)
    plain = ScoreMechanism(old.parents, old.ensembles[:1], old.warp, old.n_rows).distribution(node, positions)
    masses = np.diff(plain.marginal(np.ones((1, 1))).below(cuts, True)[0], prepend=0, append=1)
    before = masses[1]
    for (low, middle, high), shift in corrections.items():
        total = masses[low:high].sum()
        masses[middle:high] *= np.exp(shift)
        masses[low:high] *= total / masses[low:high].sum()

    found = shaped.distribution(node, positions)
    draws = found.draw(stats.norm.ppf((np.arange(10_000) + 0.5) / 10_000)[None])[0]
    assert np.bincount(cuts.searchsorted(draws)) / 10_000 == pytest.approx(masses, abs=1e-3)
    assert found.marginal(np.ones((1, 1))).below(cuts, True)[0] == pytest.approx(masses.cumsum()[:-1], abs=1e-3)
    gain = found.log_likelihoods(np.array([3.0]))[1] - plain.log_likelihoods(np.array([3.0]))[1]
    assert np.exp(gain.item()) == pytest.approx(masses[1] / before, rel=0.01)


@pytest.mark.parametrize("seed", [0, 1])
def test_do_agrees_with_the_generating_equations(seed):
    fitted = case(seed)
    inner = [name for name in fitted.model if fitted.model.succ[name]]
    errors = []  # in sds, which is 1 for a number and at most a half for a level
    for name in inner[:6]:
        column = fitted.data[name]
        setting = {name: column.quantile(0.8) if is_number(column) else column.iloc[0]}
        rows, found = fitted.truth.simulate(40_000, 1, setting), fitted.model.query(do=setting)
        for other in sorted(nx.descendants(fitted.model, name)):
            if is_number(rows[other]):
                errors.append(found.summary().loc[other, "mean"] - rows[other].mean())
            else:
                errors.append(2 * (found.probabilities(other) - rows[other].value_counts(normalize=True)).abs().max())
    assert np.mean(np.abs(errors)) < 0.05
    assert np.max(np.abs(errors)) < 0.2


def test_what_is_d_separated_does_not_move_at_all(store):
    def means(**question):
        return store.model.query(**question).summary()["mean"]

    assert means(do={"visits": 2})[["size", "price", "returns"]].equals(
        means(do={"visits": 9})[["size", "price", "returns"]]
    )
    assert means(evidence={"visits": 2, "region": "east"})["price"] == means(evidence={"region": "east"})["price"]


def test_percentiles_and_ranges_are_calibrated_on_new_rows(store):
    new = shop(1500, seed=1)
    assert stats.kstest(store.model.predict_percentiles(new, "size"), "uniform").statistic < 0.05
    low, high = store.model.predict_quantiles(new, [0.05, 0.95], ["size"]).to_numpy().T
    assert 0.87 < new["size"].between(low, high).mean() < 0.93


def test_a_likelihood_integrates_to_that_without_the_variable(store):
    row, sizes = store.data.iloc[[0]], np.linspace(0.01, 8, 2000)
    densities = np.exp(store.model.score_samples(row.loc[[0] * len(sizes)].assign(size=sizes)))
    assert np.trapezoid(densities, sizes) == pytest.approx(
        np.exp(store.model.log_likelihood(row.assign(size=np.nan))), rel=0.05
    )
    each = np.exp(store.model.score_samples(row.loc[[0] * 3].assign(region=["east", "north", "west"])))
    assert each.sum() == pytest.approx(np.exp(store.model.log_likelihood(row.assign(region=None))), rel=1e-6)


def test_a_combination_that_no_row_has_is_flagged(store):
    assert store.model.query(evidence={"visits": 0, "spent": 150}).implausible
    assert not store.model.query(evidence={"visits": 18, "spent": 150}).implausible
    assert not store.model.extrapolates(store.data).any()
    assert store.model.extrapolates(shop(1000, seed=1)).mean() < 0.01


def test_saving_changes_nothing(fitted):
    model = fitted.model
    loaded, rows, (first, *_, last) = CopulaBayesianNetwork.from_json(model.to_json()), fitted.data[:20], model
    assert (loaded, loaded.dependence, loaded.fit_record) == (model, "boosted", model.fit_record)
    for ask in [
        lambda network: network.query(evidence={last: rows[last][0]}).summary(),
        lambda network: network.simulate(20, seed=0),
        lambda network: network.predict(rows, [first]),
        lambda network: network.score_samples(rows).to_frame(),
    ]:
        pd.testing.assert_frame_equal(ask(loaded), ask(model), check_exact=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda mechanisms: mechanisms.pop(),
        lambda mechanisms: mechanisms[0]["order"].pop(),
        lambda mechanisms: mechanisms[0]["knots"].extend(range(3, 300)),
        lambda mechanisms: mechanisms[1]["score"]["warp"][1].reverse(),
        lambda mechanisms: mechanisms[1]["ensembles"][0].update(curves="AAAA"),
        lambda mechanisms: mechanisms[1]["ensembles"][0].update(
            splits="/" * 16, leaves="A" * 86 + "==", outputs="AA=="
        ),
    ],
)
def test_a_damaged_file_is_refused(store, damage):
    saved = json.loads(store.model.to_json())
    damage(saved["dependence"]["mechanisms"])
    with pytest.raises(ValueError, match="it is damaged"):
        CopulaBayesianNetwork.from_json(json.dumps(saved))


def test_a_new_margin_keeps_the_dependence(store):
    doubled = store.model.override({"size": stats.lognorm(0.5, scale=2)})
    before, after = (
        model.predict(pd.DataFrame({"size": [s]}), ["visits"]) for model, s in [(store.model, 1.5), (doubled, 3)]
    )
    assert after.iloc[0, 0] == pytest.approx(before.iloc[0, 0], rel=0.05)


def test_new_shares_of_levels_are_refused_rather_than_ignored(store):
    with pytest.raises(ValueError, match=r"levels of 'returns'.*cannot be replaced"):
        store.model.override({"returns": {False: 0.5, True: 0.5}})


def test_what_needs_a_gaussian_says_so(store):
    for ask in [store.model.to_linear_gaussian, lambda: store.model.override(rank_correlations={SHOP_ARCS[1]: 0.1})]:
        with pytest.raises(ValueError, match=r'A boosted network has no .*dependence="gaussian"'):
            ask()
