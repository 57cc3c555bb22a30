"""Pictures of what-if answers: monitors and response curves."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pgmpy_npbn.plots import style
from pgmpy_npbn.plots.histograms import Histogram, Monitor, Monitors

if TYPE_CHECKING:
    from pgmpy_npbn import CopulaBayesianNetwork
    from pgmpy_npbn.network.evidence import Evidence, Values

_CURVES = 8


def plot_monitors(
    model: CopulaBayesianNetwork,
    evidence: Evidence | None = None,
    do: Values | None = None,
    *,
    variables: Iterable[Hashable] | None = None,
    ax: Axes | Iterable[Axes] | None = None,
) -> Figure:
    """Draw each variable's histogram with its mean ± standard deviation: the prior grey, the conditional black.

    Parameters
    ----------
    model : CopulaBayesianNetwork
    evidence, do : dict, optional
        As in ``model.query``. Their variables have blue titles, or orange ones when extrapolated.
    variables : list, optional
        Up to 120. By default all of them.
    ax : matplotlib.axes.Axes or an array of them, optional
        One for each variable. By default a new grid.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> model = CopulaBayesianNetwork.get_random(2, edge_prob=1, node_names=["rain", "flow"], seed=1)
    >>> figure = plot_monitors(model, {"rain": 2}, variables=["rain", "flow"])
    >>> [ax.get_title(loc="left") for ax in figure.axes]
    ['rain (given)', 'flow']
    """
    monitors = Monitors(model, variables).given(evidence, do)
    panels = style.panels(ax, len(monitors), 2.8, 1.9)
    roles = dict.fromkeys(evidence or {}, "given") | dict.fromkeys(do or {}, "set")
    for panel, (name, monitor) in zip(panels, monitors.items(), strict=True):
        _draw_monitor(panel, monitor)
        if monitor.extrapolated:
            _title(panel, f"{style.shortened(name, 12)} (extrapolated)", style.ORANGE)
        elif name in roles:
            _title(panel, f"{style.shortened(name, 18)} ({roles[name]})", style.BLUE)
        else:
            _title(panel, style.shortened(name, 26))
    return panels[0].figure.figure


def plot_response_curves(
    model: CopulaBayesianNetwork,
    target: Hashable,
    drivers: Iterable[Hashable] | None = None,
    evidence: Values | None = None,
    *,
    ax: Axes | Iterable[Axes] | None = None,
) -> Figure:
    """Draw the target's mean along each driver, in a band that holds 90% of its values, all on one scale.

    Parameters
    ----------
    model : CopulaBayesianNetwork
    target : hashable
    drivers : list, optional
        By default the eight with the most influence, strongest first.
    evidence : dict, optional
        Values to hold fixed. Every other variable moves along with the driver.
    ax : matplotlib.axes.Axes or an array of them, optional
        One for each driver. By default a new grid.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from pgmpy_npbn import CopulaBayesianNetwork
    >>> model = CopulaBayesianNetwork.get_random(2, edge_prob=1, node_names=["rain", "flow"], seed=1)
    >>> [(ax.get_xlabel(), ax.get_ylabel()) for ax in plot_response_curves(model, "flow").axes]
    [('rain', 'flow')]
    """
    if drivers is None:
        drivers = model.influence(target, evidence)["variable"].head(_CURVES)
    elif isinstance(drivers, str):
        drivers = [drivers]
    curves = {driver: model.response_curve(target, driver, evidence=evidence) for driver in drivers}
    panels = style.panels(ax, len(curves), 2.7, 2.2)
    extent = [
        (curve["value"].iloc[0], y) for curve in curves.values() for y in (curve["q05"].min(), curve["q95"].max())
    ]
    for panel, (driver, curve) in zip(panels, curves.items(), strict=True):
        panel.fill_between(curve["value"], curve["q05"], curve["q95"], color=style.LIGHT_BLUE, linewidth=0)
        panel.plot(curve["value"], curve["mean"], color=style.BLUE, linewidth=2)
        panel.update_datalim(extent, updatex=False)
        panel.set(xlabel=style.wrapped(driver, 30), ylabel=style.wrapped(target))
        panel.grid(axis="y", color=style.LIGHT_GREY, linewidth=0.5)
        panel.locator_params(nbins=4)
        if curve["extrapolated"].any():
            _title(panel, "Extrapolated", style.ORANGE)
    return panels[0].figure.figure


def _draw_monitor(ax: Axes, monitor: Monitor) -> None:
    edges, conditional, spread = monitor.edges, monitor.conditional, monitor.prior.sd
    centres, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    for heights, share, colour in zip(monitor.heights(), (0.92, 0.5), (style.LIGHT_GREY, style.INK), strict=False):
        ax.bar(centres, heights, width * share, color=colour, linewidth=0)
    _note(ax, f"prior {_moments(monitor.prior, spread)}", 0.87 if conditional else 1, style.MUTED)
    if conditional is not None:
        _note(ax, f"{conditional.mean:g}" if monitor.is_fixed else _moments(conditional, spread), 1, style.INK)
        if monitor.is_fixed:
            ax.vlines(np.clip(conditional.mean, edges[0], edges[-1]), 0, 1, color=style.INK, linewidth=2)
    ax.set(xlim=(edges[0] - width / 2, edges[-1] + width / 2), ylim=(0, 1.4), yticks=[])
    ax.xaxis.set_major_locator(MaxNLocator(4))


def _moments(histogram: Histogram, spread: float) -> str:
    form = f"z.{style.decimals_for(spread)}f" if 1e-4 < spread < 1e6 else ".3g"
    return f"{histogram.mean:{form}} ± {histogram.sd:{form}}".replace("-", "−")


def _note(ax: Axes, text: str, height: float, colour: str) -> None:
    ax.text(0, height, text, transform=ax.transAxes, va="top", color=colour, size=style.FONT_SIZE - 1)


def _title(ax: Axes, text: str, colour: str = style.INK) -> None:
    ax.set_title(text, loc="left", color=colour, fontsize=style.FONT_SIZE, fontweight="bold", **style.PLAIN)
