import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pgmpy_npbn import CopulaBayesianNetwork
from pgmpy_npbn.plots import plot_monitors, plot_response_curves
from pgmpy_npbn.plots.histograms import Monitors
from pgmpy_npbn.plots.style import figure_svg
from tests.support.pictures import assert_apart

PEARSON = 0.8


@pytest.fixture(scope="module")
def normal():
    """x ~ N(0, 1) and y ~ N(50, 10²), so that y given x is N(50 + 8 x, 6²). z is unrelated."""
    margins = {"x": stats.norm(), "y": stats.norm(50, 10), "z": stats.norm()}
    return CopulaBayesianNetwork.from_experts(margins, {("x", "y"): 6 / np.pi * np.arcsin(PEARSON / 2)})


def words(ax):
    return [ax.get_title(loc="left"), *(text.get_text() for text in ax.texts)]


def test_the_bars_are_the_prior_in_grey_and_the_conditional_in_black(normal):
    (ax,) = plot_monitors(normal, {"x": 1}, variables=["y"]).axes
    prior, conditional = ax.containers
    centres = np.array([bar.get_center()[0] for bar in prior])
    inner_edges = (centres[1:] + centres[:-1]) / 2
    expected = np.diff([stats.norm(*law).cdf([-np.inf, *inner_edges, np.inf]) for law in [(50, 10), (58, 6)]])
    np.testing.assert_allclose([prior.datavalues, conditional.datavalues], expected / expected.max(), atol=1e-3)
    assert max(conditional[0].get_facecolor()[:3]) < 0.2 < 0.7 < min(prior[0].get_facecolor()[:3])
    assert words(ax)[0] == "y"
    assert words(ax)[1].startswith("prior 50.0 ± 10.0")
    assert words(ax)[2].startswith("58.0 ± 6.0")


def test_evidence_is_a_line_and_an_intervention_does_not_flow_back(normal):
    x, y, _ = plot_monitors(normal, do={"y": 70}).axes
    assert (words(y)[0], words(y)[2]) == ("y (set)", "70")
    assert y.collections[0].get_segments()[0][:, 0].tolist() == [70, 70]
    np.testing.assert_allclose(x.containers[0].datavalues, x.containers[1].datavalues, atol=1e-9)


def test_an_interval_leaves_no_bars_outside_it(normal):
    monitor = Monitors(normal).given({"y": (50, None)})["y"]
    assert monitor.conditional.probabilities[monitor.edges[1:] <= 50].sum() == 0
    assert monitor.conditional.probabilities.sum() == pytest.approx(1)


@pytest.mark.parametrize("unit", [1, 0.1])
def test_evenly_spread_whole_numbers_give_even_bars(unit):
    data = pd.DataFrame({"age": np.round(np.repeat(np.arange(20, 60), 50) * unit, 1)})
    model = CopulaBayesianNetwork()
    model.add_node("age")
    probabilities = Monitors(model.fit(data)).given()["age"].prior.probabilities
    np.testing.assert_allclose(probabilities, 1 / len(probabilities), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e12])
def test_odd_names_and_units_stay_legible(unit):
    names = ["$x$", r"$\oops{$", "<b>", 7, "3P% (home)", "a very long name " * 6]
    data = pd.DataFrame(np.random.default_rng(0).lognormal(size=(200, 6)) * unit, columns=names)
    data[7] = np.where(np.arange(200) == 0, unit, 0)
    model = CopulaBayesianNetwork([(name, "$x$") for name in names[1:]]).fit(data)
    monitors = plot_monitors(model, {"<b>": 100 * unit})
    assert "<b> (extrapolated)" in [ax.get_title(loc="left") for ax in monitors.axes]
    for figure in [monitors, plot_response_curves(model, "$x$")]:
        texts = {text.text for text in ElementTree.fromstring(figure_svg(figure)).iterfind(".//{*}text")}
        assert {"$x$", r"$\oops{$", "7", "3P% (home)"} <= texts
        figure.canvas.draw()
        assert_apart([(number, ax.get_tightbbox()) for number, ax in enumerate(figure.axes)])


def test_response_curves_come_strongest_first_on_one_scale(normal):
    x, z = plot_response_curves(normal, "y").axes
    values, means = x.lines[0].get_data()
    np.testing.assert_allclose(means, 50 + 8 * np.asarray(values), atol=0.01)
    np.testing.assert_allclose(z.lines[0].get_ydata(), 50, atol=0.01)
    assert (x.get_xlabel(), z.get_xlabel()) == ("x", "z")
    assert x.get_ylim() == z.get_ylim()


def test_given_axes_are_used_and_no_setting_changes(normal):
    settings = plt.rcParams.copy()
    figure, grid = plt.subplots(2, 2)
    assert plot_monitors(normal, ax=grid) is figure
    assert plot_response_curves(normal, "y", "x", ax=grid[1, 1]) is figure
    assert all(ax.has_data() for ax in grid.flat)
    assert plt.get_fignums() == [figure.number]
    assert plt.rcParams.copy() == settings
    with pytest.raises(ValueError, match="each of the 3 variables; it has 2"):
        plot_monitors(normal, ax=grid[0])


def test_a_fitted_model_shows_itself_in_a_notebook(normal):
    texts = ElementTree.fromstring(normal._repr_svg_()).iterfind(".//{*}text")
    assert {text.text for text in texts} == {"x", "y", "z", "+0.79"}


@pytest.fixture(scope="module")
def garden():
    """The soil decides the height: clay 10, loam 20, $sand$ 30."""
    rng = np.random.default_rng(0)
    soil = rng.choice(["clay", "loam", "$sand$"], 900, p=[0.5, 0.3, 0.2])
    data = pd.DataFrame({"soil": soil, "height": pd.Series(soil).map({"clay": 10, "loam": 20, "$sand$": 30})})
    data["height"] += rng.normal(0, 5, len(data))
    return CopulaBayesianNetwork([("soil", "height")]).fit(data), data


def tick_texts(labels):
    return [label.get_text() for label in labels]


def test_a_category_gets_a_labelled_bar_for_each_level(garden):
    model, data = garden
    (ax,) = plot_monitors(model, {"height": ">25"}, variables=["soil"]).axes
    shown = dict(zip(tick_texts(ax.get_yticklabels()), (int(text[:-1]) for text in words(ax)[1:]), strict=True))
    real = data.loc[data["height"] > 25, "soil"].value_counts(normalize=True).reindex(list(shown), fill_value=0)
    assert shown == pytest.approx((100 * real).to_dict(), abs=12)
    assert ">$sand$</text>" in figure_svg(ax.figure)


def test_a_category_as_the_driver_and_as_the_target(garden):
    model, data = garden
    (ax,) = plot_response_curves(model, "height").axes
    means = dict(zip(tick_texts(ax.get_xticklabels()), ax.lines[0].get_ydata(), strict=True))
    assert means == pytest.approx(data.groupby("soil")["height"].mean().to_dict(), abs=2)

    (ax,) = plot_response_curves(model, "soil").axes
    shares = dict(zip(tick_texts(ax.get_legend().texts), (line.get_ydata() for line in ax.lines), strict=True))
    np.testing.assert_allclose(sum(shares.values()), 1, atol=1e-3)
    assert shares["clay"][0] > 0.9 < shares["$sand$"][-1] + 0.1


def test_a_mixture_is_drawn_with_its_bend_and_its_two_peaks():
    x, noise = np.random.default_rng(0).normal(size=(2, 800))
    data = pd.DataFrame({"x": x, "y": x**2 + 0.3 * noise})
    model = CopulaBayesianNetwork([("x", "y")]).fit(data, n_components=4)
    values, means = plot_response_curves(model, "y").axes[0].lines[0].get_data()
    np.testing.assert_allclose(means[3:-3], np.asarray(values)[3:-3] ** 2, atol=0.6)
    monitor = Monitors(model).given({"y": 3})["x"]
    near_zero = abs(monitor.edges[:-1]) < 0.6
    assert monitor.conditional.probabilities[near_zero].sum() < 0.05


def test_dates_are_drawn_as_dates():
    day, noise = np.random.default_rng(0).normal(size=(2, 100))
    dates = pd.Timestamp("2024-06-01") + pd.to_timedelta((30 * day).round(), "D")
    data = pd.DataFrame({"day": dates, "wait": pd.to_timedelta(30 + 5 * (day + noise), "min"), "sales": day - noise})
    model = CopulaBayesianNetwork([("day", "sales"), ("day", "wait")]).fit(data)
    (ax,) = plot_monitors(model, {"day": "2024-07-01"}, variables=["day"]).axes
    assert ax.texts[1].get_text() == "2024-07-01"
    for target, driver in [("sales", "day"), ("wait", "day"), ("sales", "wait")]:
        (ax,) = plot_response_curves(model, target, [driver]).axes
        ax.figure.canvas.draw()
        assert re.fullmatch(r"2024-\d\d-\d\d" if driver == "day" else r"[\d.]+ min", ax.get_xticklabels()[1].get_text())
