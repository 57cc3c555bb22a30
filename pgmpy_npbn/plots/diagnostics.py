"""How far to trust a network: the strength of its arcs, and the test of its copula."""

from typing import Protocol

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pgmpy_npbn.plots import style
from pgmpy_npbn.plots.text import shortened

_MOST_PAIRS = 60
_RUNNERS_UP = 15


class DeterminantTest(Protocol):
    @property
    def der(self) -> float: ...
    @property
    def dnr(self) -> float: ...
    @property
    def dnr_low(self) -> float: ...
    @property
    def dnr_high(self) -> float: ...


def plot_arc_strengths(arc_strength: pd.DataFrame, threshold: float | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the share of bootstrap networks that join each pair of variables, against the threshold.

    Each pair appears once, in its majority direction. The 60 strongest are drawn, or in a large network the 60
    around the threshold, since those are the ones in doubt.

    Parameters
    ----------
    arc_strength : pandas.DataFrame
        A fitted search's ``arc_strength_``.
    threshold : float, optional
        Usually the search's ``threshold_``. Without one, no line is drawn.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> strengths = pd.DataFrame({"parent": ["a", "b"], "child": ["b", "a"], "strength": 0.9, "direction": [0.8, 0.2]})
    >>> [label.get_text() for label in plot_arc_strengths(strengths, 0.7).get_yticklabels()]
    ['a → b']
    """
    arcs = arc_strength.sort_values("direction", ascending=False, kind="stable")
    ends = pd.Series([frozenset(arc) for arc in zip(arcs["parent"], arcs["child"], strict=True)])
    pairs = arcs[~ends.duplicated().to_numpy()].sort_values("strength", ascending=False, kind="stable")
    n_kept = 0 if threshold is None else (pairs["strength"] >= threshold).sum()
    last = min(len(pairs), max(_MOST_PAIRS, n_kept + _RUNNERS_UP))
    first = max(0, last - _MOST_PAIRS)
    shown = pairs.iloc[first:last]

    ax = style.quiet_axes(ax, 6, 1.2 + 0.19 * len(shown))
    colours = [style.BLUE if strength >= (threshold or 0) else style.LIGHT_GREY for strength in shown["strength"]]
    ax.barh(range(len(shown)), shown["strength"], height=0.6, color=colours)
    names = [f"{parent} → {child}" for parent, child in zip(shown["parent"], shown["child"], strict=True)]
    ax.set_yticks(range(len(shown)), [shortened(name, 60) for name in names], **style.PLAIN)
    if threshold is not None:
        ax.axvline(threshold, color=style.INK, linewidth=1, linestyle="--")
        ax.annotate(f"threshold {threshold:.0%}", (threshold, 1), xycoords=ax.get_xaxis_transform(), **style.NOTE_ABOVE)
    left_out = f"\n(pairs {first + 1} to {last} of {len(pairs)})" * (len(shown) < len(pairs))
    ax.set(xlim=(0, 1), ylim=(len(shown), -1), xlabel=f"Bootstrap networks that join the pair{left_out}")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    return ax


def plot_copula_test(result: DeterminantTest, *, ax: Axes | None = None) -> Axes:
    """Draw the data's determinant (DER) against the band where a Gaussian copula would put it.

    Parameters
    ----------
    result
        What `pgmpy_npbn.copula_test` returns, or anything with ``der``, ``dnr``, ``dnr_low`` and ``dnr_high``.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> result = pd.Series({"der": 0.0016, "dnr": 0.0030, "dnr_low": 0.0019, "dnr_high": 0.0034})
    >>> plot_copula_test(result).get_title(loc="left")
    'Outside the band: Gaussian copula rejected'
    """
    ax = style.quiet_axes(ax, 5.5, 2.1)
    inside = result.dnr_low <= result.der <= result.dnr_high
    verdict = (
        "Inside the band: Gaussian copula not rejected" if inside else "Outside the band: Gaussian copula rejected"
    )
    ax.set_title(verdict, loc="left", fontsize=style.FONT_SIZE, fontweight="bold", color=style.INK)

    band = [result.dnr_low, result.dnr_high]
    ax.plot(band, [0, 0], color=style.LIGHT_BLUE, linewidth=16, solid_capstyle="butt")
    ax.plot([result.dnr], [0], "|", color=style.BLUE, markersize=16, markeredgewidth=2)
    ax.plot([result.der], [1], "o", color=style.INK if inside else style.ORANGE, markersize=8)
    for edge in band:
        ax.axvline(edge, color=style.GREY, linewidth=0.8, linestyle=":")
    ax.set_yticks([0, 1], [f"Gaussian copula\nDNR {result.dnr:.3g}", f"The data\nDER {result.der:.3g}"])
    ax.set(ylim=(-0.6, 1.6), xlabel="Determinant of the rank correlations")
    ax.margins(x=0.12)
    ax.xaxis.set_major_locator(MaxNLocator(4))
    return ax
