import numpy as np
import pandas as pd
import pytest

from pgmpy_npbn import NonparanormalHillClimb, copula_test
from pgmpy_npbn.plots import plot_arc_strengths, plot_copula_test
from tests.support.pictures import assert_apart


def strengths(*rows):
    both_ways = [*rows, *((child, parent, strength, 1 - direction) for parent, child, strength, direction in rows)]
    return pd.DataFrame(both_ways, columns=["parent", "child", "strength", "direction"])


def test_each_pair_appears_once_and_those_at_the_threshold_are_in_colour():
    ax = plot_arc_strengths(strengths(("a", 7, 0.4, 0.5), (r"$\x{$", "a", 0.7, 0.2), (7, "b", 0.9, 1)), 0.7)
    ax.figure.canvas.draw()
    assert [label.get_text() for label in ax.get_yticklabels()] == ["7 → b", r"a → $\x{$", "a → 7"]
    assert [bar.get_width() for bar in ax.patches] == [0.9, 0.7, 0.4]
    first, second, third = (bar.get_facecolor() for bar in ax.patches)
    assert first == second != third
    assert list(ax.lines[0].get_xdata()) == [0.7, 0.7]


def test_of_many_pairs_those_around_the_threshold_are_drawn():
    ax = plot_arc_strengths(strengths(*((n, n + 1, 1 - n / 1000, 1) for n in range(1000))), 0.7005)
    assert "pairs 256 to 315 of 1000" in ax.get_xlabel()
    assert ax.patches[0].get_width() > 0.7005 > ax.patches[-1].get_width()
    ax.figure.canvas.draw()
    assert_apart([(label.get_text(), label.get_window_extent()) for label in ax.get_yticklabels()])


def test_a_search_that_found_nothing_can_be_drawn():
    search = NonparanormalHillClimb(n_bootstraps=0).fit(pd.DataFrame({"a": range(20), "b": [0, 1, 1, 0] * 5}))
    ax = plot_arc_strengths(search.arc_strength_, search.threshold_)
    ax.figure.canvas.draw()
    assert len(ax.patches) == 0


@pytest.mark.parametrize(("outliers", "verdict"), [(0, "Inside"), (60, "Outside")])
def test_the_copula_band_shows_the_tests_own_figures(outliers, verdict):
    x, noise = np.random.default_rng(0).normal(size=(2, 1000))
    y = x + 0.3 * noise
    y[np.argsort(-abs(x))[:outliers]] *= -1
    result = copula_test(pd.DataFrame({"x": x, "y": y}))
    ax = plot_copula_test(result)
    band, dnr, der = (list(line.get_xdata()) for line in ax.lines[:3])
    assert (band, dnr, der) == ([result.dnr_low, result.dnr_high], [result.dnr], [result.der])
    assert ax.get_title(loc="left").startswith(verdict)
