import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from tests.support.networks import fitted_river, river, river_data

FORMAT_1 = Path(__file__).with_name("format_1.json")
FORMAT_2 = Path(__file__).with_name("format_2.json")


@pytest.mark.parametrize("seed", range(4))
def test_a_loaded_network_answers_identically(seed, tmp_path):
    truth = CopulaBayesianNetwork.get_random(6, edge_prob=0.5, latents=True, seed=seed)
    data = truth.simulate([50, 6000][seed % 2], include_latents=True, seed=seed)
    first, second, third, *_ = truth
    model = truth.copy().fit(data).override({third: stats.gamma(2.5, scale=3)})
    model.save(tmp_path / "model.json")
    loaded = CopulaBayesianNetwork.load(tmp_path / "model.json")
    assert loaded == model
    evidence = {first: data[first].median(), second: (data[second].median(), None)}
    for ask in [
        lambda network: network.query(evidence=evidence, do={third: 4}).summary(),
        lambda network: network.simulate(20, evidence=evidence, seed=0),
        lambda network: network.predict(data[[first]]),
        lambda network: network.arc_correlations(),
    ]:
        pd.testing.assert_frame_equal(ask(loaded), ask(model), check_exact=True)
    assert loaded.log_likelihood(data) == model.log_likelihood(data)


@pytest.mark.parametrize(
    "names", [[7, "7", "3P% (home)", 'é"\n'], list(np.arange(4)), [("a", 1), ("a", 2), 0.5, True]], ids=str
)
def test_odd_names_work_and_survive(names):
    data = river_data().set_axis(pd.Index(names, tupleize_cols=False), axis=1)
    model = CopulaBayesianNetwork([(names[0], names[1]), (names[1], names[2]), (names[2], names[3])]).fit(data)
    loaded = CopulaBayesianNetwork.from_json(model.to_json())
    assert loaded == model
    assert loaded.query(names[1], {names[0]: 20}).summary().index.tolist() == [names[1]]
    assert loaded.simulate(2, missing_prob={names[0]: 0.5}).columns.tolist() == names
    assert loaded.predict(data.iloc[:, :1]).columns.tolist() == names[1:]
    assert loaded.predict_quantiles(data.iloc[:, :1], [0.5]).columns.tolist() == [(name, 0.5) for name in names[1:]]
    assert loaded.influence(names[0])["variable"].tolist() == names[1:]
    assert loaded.impute(data.mask(data > 50)).notna().all(axis=None)


def test_open_files_and_unfitted_networks_load():
    bare = CopulaBayesianNetwork([("a", "b")], latents={"a"})
    assert CopulaBayesianNetwork.load(io.StringIO(bare.to_json())) == bare
    assert CopulaBayesianNetwork.load(io.BytesIO(river().to_json().encode())) == river()


@pytest.mark.parametrize("margin", [stats.truncnorm(0, b=np.inf), stats.truncnorm(-np.inf, 1), stats.binom(9, 0.2)])
def test_infinite_and_whole_parameters_survive(margin):
    model = CopulaBayesianNetwork.from_experts({"x": margin}, {})
    assert CopulaBayesianNetwork.from_json(model.to_json()) == model


def test_format_1_keeps_its_meaning():
    """The file holds size = 1, 2, 2, 2, 5, 7, 9 -> cost ~ N(10, 2²), with a Pearson correlation of 0.6."""
    model = CopulaBayesianNetwork.load(FORMAT_1)
    assert (list(model.edges), model.outcomes) == ([("size", "cost")], {"cost"})
    cost = model.query(["cost"], {"size": 2}).summary().loc["cost"]
    assert [cost["mean"], cost["sd"]] == pytest.approx([10 + 2 * 0.6 * stats.norm.ppf(3 / 8), 2 * 0.8])
    assert model.margins["size"].quantile([0.25, 0.5, 0.75]) == pytest.approx([2, 2, 7])
    assert CopulaBayesianNetwork.from_json(model.to_json()) == model


def test_format_2_keeps_its_meaning():
    """The file holds a mixture fitted to 60 rows. The means are the matching rows' in a long simulation."""
    model = CopulaBayesianNetwork.load(FORMAT_2)
    assert (model.n_components, model.margins["size"].limits) == (2, (0, 50))
    assert model.edges["region", "sold"] == {"strength": 0.9, "undecided": True}
    assert model.simulate(1).dtypes[["grade", "sold"]].astype(str).tolist() == ["category", "bool"]
    prior = model.query()
    assert prior.probabilities("region").to_dict() == pytest.approx(
        {"east": 19 / 60, "north": 21 / 60, "west": 20 / 60}, abs=0.002
    )
    assert prior.probability("claims", 0, 0) == pytest.approx(31 / 60, abs=0.01)
    means = model.query(["sold", "size", "claims"], {"region": "north", "grade": "good"}).summary()["mean"]
    assert means.tolist() == pytest.approx([0.899, 3.716, 0.839], rel=0.005)


# Per kind, as the release that wrote the file answered: the log-likelihoods of ROWS, their y as predicted from x and
# kind, and some means among the simulated rows with y > 3. The boosted file has trees, a product and a pile at zero.
FORMAT_3 = {
    "gaussian": ([-3.7798, -3.7376], [2.285, 1.899], {"y": 5.799, "sold": 0.948}),
    "mixture": ([-4.0359, -4.8786], [0.839, 3.718], {"x": 0.882, "y": 5.783, "spend": 7.348}),
    "boosted": ([-7.0179, -6.2435], [0.764, 5.168], {"x": 0.821, "spend": 7.614, "refund": 0.763, "total": 6.716}),
}
ROWS = pd.DataFrame(
    [[-1.0, "a", 1.1, 0.0, False, np.nan, 0.1, "low"], [0.8, "b", 5.0, 6.5, True, 1.0, 5.8, "high"]],
    columns=["x", "kind", "y", "spend", "sold", "refund", "total", "band"],
)


def format_3(kind):
    return CopulaBayesianNetwork.load(Path(__file__).with_name(f"format_3_{kind}.json"))


@pytest.mark.parametrize("kind", FORMAT_3)
def test_format_3_answers_as_recorded(kind):
    model, (log_likelihoods, predictions, means) = format_3(kind), FORMAT_3[kind]
    assert model.dependence == model.fit_record.options.dependence == kind
    assert model.score_samples(ROWS).tolist() == pytest.approx(log_likelihoods, abs=1e-3)
    assert model.predict(ROWS[["x", "kind"]], ["y"])["y"].tolist() == pytest.approx(predictions, abs=0.01)
    summary = model.query(list(means), {"y": ">3"}).summary()
    assert ((summary["mean"] - pd.Series(means)).abs() < 0.05 * summary["sd"]).all()  # both sides have sampling error
    assert CopulaBayesianNetwork.from_json(model.to_json()) == model


def test_format_3_keeps_formulas_and_the_options_of_the_fit():
    rows = format_3("boosted").simulate(200, seed=0)
    np.testing.assert_allclose(rows["total"], rows["x"] + rows["y"], atol=1e-9)
    assert (rows["refund"].notna() == rows["sold"]).all()
    assert ((rows["band"] == "high") == (rows["x"] >= 0)).all()
    options = format_3("mixture").fit_record.options
    assert (options.n_components, options.bounds) == (2, {"spend": (0, 50)})


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["mixture"]["weights"].pop(),
        lambda saved: saved["mixture"]["means"][0].pop(),
        lambda saved: saved["mixture"]["covariances"][0].__setitem__(0, -1.0),
        lambda saved: saved["nodes"][1]["undecided"].append(True),
        lambda saved: saved.update(reach=[0, 1.0]),
    ],
)
def test_a_damaged_mixture_or_mark_is_refused(damage):
    saved = json.loads(FORMAT_2.read_text())
    damage(saved)
    with pytest.raises(ValueError, match="it is damaged"):
        CopulaBayesianNetwork.from_json(json.dumps(saved))


def test_a_newer_format_is_refused():
    with pytest.raises(ValueError, match=r"format 4.*Upgrade"):
        CopulaBayesianNetwork.from_json('{"format": "pgmpy-npbn", "version": 4, "nodes": "in another shape"}')


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"pgmpy-npbn"', '"other"'),
        ('"nodes"', '"knots"'),
        ('"cost"', '"size"'),
        ('"parents": [0]', '"parents": [5]'),
        ('"parents": [0]', '"parents": [1]'),
        ("[0.6]", "[1.5]"),
        ("[0.6]", "[]"),
        ("[0.6]", "[NaN]"),
        ("[1.0, 2.0,", "[3.0, 2.0,"),
        ("[1, 4, 5, 6, 7]", "[1, 4, 5, 6]"),
        ("[1, 4, 5, 6, 7]", "[1, 5, 5, 6, 7]"),
        ('"norm"', '"describe"'),
        ('"scale": 2', '"scale": -2'),
        ('"scale": 2', '"width": 2'),
        ("  ]\n}", ""),
    ],
)
def test_a_damaged_file_is_refused(old, new):
    text = FORMAT_1.read_text()
    assert old in text
    with pytest.raises(ValueError, match="not a saved CopulaBayesianNetwork, or it is damaged"):
        CopulaBayesianNetwork.from_json(text.replace(old, new))


def test_a_failed_save_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    path = tmp_path / "model.json"
    fitted_river().save(path)
    histogram = stats.rv_histogram(np.histogram(river_data()["rain"]))()
    with pytest.raises(ValueError, match="margin of 'rain'"):
        river().override({"rain": histogram}).save(path)
    with pytest.raises(ValueError, match="Cannot save the name"):
        CopulaBayesianNetwork([(pd.Timestamp(0), "b")]).save(path)

    with pytest.raises(OSError, match="not a regular file"):
        river().save(tmp_path)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        river().save(path)
    assert list(tmp_path.iterdir()) == [path]
    assert CopulaBayesianNetwork.load(path) == fitted_river()


@pytest.mark.parametrize("name", ["model.bif", "model.XMLBIF", "model.pkl"])
def test_a_name_that_promises_another_format_is_refused(name, tmp_path):
    with pytest.raises(ValueError, match="saved as JSON"):
        river().save(tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent"):
        river().save(tmp_path / "absent" / "model.json")


def test_the_marks_on_arcs_survive():
    arcs = [("a", "b", {"strength": 0.8, "undecided": True}), ("c", "b", {"strength": np.nan, "undecided": False})]
    loaded = CopulaBayesianNetwork.from_json(CopulaBayesianNetwork(arcs).to_json())
    np.testing.assert_equal(list(loaded.edges(data=True)), arcs)


def test_saving_again_keeps_a_private_file_private(tmp_path):
    path = tmp_path / "model.json"
    path.touch(mode=0o600)
    river().save(path)
    assert path.stat().st_mode & 0o777 == 0o600
