"""Pictures of what-if answers: monitors and response curves."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike

from pgmpy_npbn.plots import style
from pgmpy_npbn.plots.histograms import Histogram, Monitor, Monitors, category_levels, evidence_in_days, in_days
from pgmpy_npbn.plots.text import decimals_for, duration_text, level_text, shortened, time_text, wrapped
from pgmpy_npbn.tables import ColumnType

if TYPE_CHECKING:
    from pgmpy_npbn.margins import Margin
    from pgmpy_npbn.network.evidence import Evidence, Values
    from pgmpy_npbn.network.model import Network

_CURVES = 8
_MOST_BARS = 8
_LEVEL_STYLES = [
    (style.BLUE, "-", "o"),
    (style.ORANGE, "--", "s"),
    (style.INK, ":", "^"),
    (style.GREY, "-.", "D"),
    (style.MUTED, "-", "x"),
]


def plot_monitors(
    model: Network,
    evidence: Evidence | None = None,
    do: Values | None = None,
    *,
    variables: Iterable[Hashable] | None = None,
    ax: Axes | Iterable[Axes] | None = None,
) -> Figure:
    """Draw each variable's histogram with its mean ± standard deviation: the prior grey, the conditional black.

    A category gets a bar for each label, with its probability.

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
        if not monitor.applies:
            _note(panel, "Does not apply", 0.6, style.MUTED)
            panel.set(xticks=[], yticks=[])
        elif monitor.levels is None:
            _draw_monitor(panel, monitor, model.margins[name].column_type)
            _show_times(panel.xaxis, model.margins[name])
        else:
            _draw_levels(panel, monitor, monitor.levels)
        if monitor.extrapolated:
            _title(panel, f"{shortened(name, 12)} (extrapolated)", style.ORANGE)
        elif name in roles:
            _title(panel, f"{shortened(name, 18)} ({roles[name]})", style.BLUE)
        else:
            _title(panel, shortened(name, 26))
    return panels[0].figure.figure


def plot_response_curves(
    model: Network,
    target: Hashable,
    drivers: Iterable[Hashable] | None = None,
    evidence: Values | None = None,
    *,
    ax: Axes | Iterable[Axes] | None = None,
) -> Figure:
    """Draw the target's mean along each driver, in a band that holds 90% of its values, all on one scale.

    A category as a driver gets a point for each label. As the target, it gets a line for the probability of each of
    its five commonest labels.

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
    plain, known = in_days(model), evidence_in_days(model, evidence)
    curves = {driver: plain.response_curve(target, driver, evidence=known) for driver in drivers}
    panels, margins = style.panels(ax, len(curves), 2.7, 2.2), model.margins
    levels = None if margins[target].column_type.levels is None else _commonest_levels(model, target)
    for panel, (driver, curve) in zip(panels, curves.items(), strict=True):
        driver_levels = category_levels(margins[driver])
        x = curve["value"] if driver_levels is None else np.arange(len(curve))
        if levels is None:
            _draw_means(panel, x, curve, is_joined=driver_levels is None)
            panel.update_datalim([(0, y) for one in curves.values() for y in (*one["q05"], *one["q95"])], updatex=False)
        else:
            _draw_shares(panel, x, {level: curve[f"{target}_{level}"] for level in levels}, driver_levels is None)
        panel.set(xlabel=wrapped(driver, 30), ylabel=wrapped(target))
        panel.grid(axis="y", color=style.LIGHT_GREY, linewidth=0.5)
        panel.locator_params(nbins=4)
        _show_times(panel.xaxis, margins[driver])
        _show_times(panel.yaxis, margins[target])
        if driver_levels is not None:
            texts = [shortened(level_text(level), 14) for level in driver_levels]
            panel.set_xticks(x, texts, rotation=40, ha="right", rotation_mode="anchor", **style.PLAIN)
            panel.set_xlim(-0.5, len(x) - 0.5)
        if curve["extrapolated"].any():
            _title(panel, "Extrapolated", style.ORANGE)
    if levels is not None:
        texts = [shortened(level_text(level), 18) for level in levels]
        legend = panels[0].legend(panels[0].lines, texts, loc=(0, 1), ncols=2, fontsize="x-small", frameon=False)
        for text in legend.texts:
            text.set(**style.PLAIN)
    return panels[0].figure.figure


def _commonest_levels(model: Network, target: Hashable) -> list[Hashable]:
    shares = model.query([target]).probabilities(target)
    kept = set(shares.nlargest(len(_LEVEL_STYLES)).index)
    return [level for level in shares.index if level in kept]


def _draw_means(ax: Axes, x: ArrayLike, curve: pd.DataFrame, is_joined: bool) -> None:
    if is_joined:
        ax.fill_between(x, curve["q05"], curve["q95"], color=style.LIGHT_BLUE, linewidth=0)
    else:
        ax.vlines(x, curve["q05"], curve["q95"], color=style.LIGHT_BLUE, linewidth=9)
    ax.plot(x, curve["mean"], "-" if is_joined else "o", color=style.BLUE, linewidth=2)


def _draw_shares(ax: Axes, x: ArrayLike, shares: Mapping[Hashable, pd.Series], is_joined: bool) -> None:
    for share, (colour, dashes, marker) in zip(shares.values(), _LEVEL_STYLES, strict=False):
        ax.plot(x, share, marker + dashes * is_joined, markevery=[-1] if is_joined else None, color=colour, linewidth=2)
    ax.set_ylim(-0.03, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_levels(ax: Axes, monitor: Monitor, levels: Sequence[Hashable]) -> None:
    """A bar for each label, or for the likeliest ones if there are many."""
    kept = np.sort(np.argsort(-monitor.shown.probabilities, kind="stable")[:_MOST_BARS])
    rows = np.arange(len(kept))
    for heights, share, colour in zip(monitor.heights(), (0.8, 0.4), (style.LIGHT_GREY, style.INK), strict=False):
        ax.barh(rows, heights[kept], share, color=colour, linewidth=0)
    for row, probability in zip(rows.tolist(), monitor.shown.probabilities[kept], strict=True):
        ax.text(1.28, row, f"{probability:.0%}", ha="right", va="center", color=style.INK, size=style.FONT_SIZE - 1)
    ax.set_yticks(rows, [shortened(level_text(levels[level]), 14) for level in kept], **style.PLAIN)
    ax.set(xlim=(0, 1.3), ylim=(len(kept) - 0.4, -0.6), xticks=[])
    if len(kept) < len(levels):
        ax.set_xlabel(f"the likeliest {len(kept)} of {len(levels)}")


def _draw_monitor(ax: Axes, monitor: Monitor, kind: ColumnType) -> None:
    edges, conditional, spread = monitor.edges, monitor.conditional, monitor.prior.sd
    centres, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    for heights, share, colour in zip(monitor.heights(), (0.92, 0.5), (style.LIGHT_GREY, style.INK), strict=False):
        ax.bar(centres, heights, width * share, color=colour, linewidth=0)
    _note(ax, f"prior {_moments(monitor.prior, spread, kind)}", 0.87 if conditional else 1, style.MUTED)
    if conditional is not None:
        value = time_text(conditional.mean, kind, spread) if kind.is_time else f"{conditional.mean:g}"
        _note(ax, value if monitor.is_fixed else _moments(conditional, spread, kind), 1, style.INK)
        if monitor.is_fixed:
            ax.vlines(np.clip(conditional.mean, edges[0], edges[-1]), 0, 1, color=style.INK, linewidth=2)
    ax.set(xlim=(edges[0] - width / 2, edges[-1] + width / 2), ylim=(0, 1.4), yticks=[])
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _show_times(axis: Axis, margin: Margin) -> None:
    if margin.column_type.is_time:
        spread = float(np.ptp(margin.quantile([0.3, 0.7])))
        axis.set_major_locator(MaxNLocator(2))
        axis.set_major_formatter(lambda days, _: time_text(days, margin.column_type, spread))


def _moments(histogram: Histogram, spread: float, kind: ColumnType) -> str:
    if kind.is_time:
        return f"{time_text(histogram.mean, kind, spread)} ± {duration_text(histogram.sd, spread)}"
    form = f"z.{decimals_for(spread)}f" if 1e-4 < spread < 1e6 else ".3g"
    return f"{histogram.mean:{form}} ± {histogram.sd:{form}}".replace("-", "−")


def _note(ax: Axes, text: str, height: float, colour: str) -> None:
    ax.text(0, height, text, transform=ax.transAxes, va="top", color=colour, size=style.FONT_SIZE - 1)


def _title(ax: Axes, text: str, colour: str = style.INK) -> None:
    ax.set_title(text, loc="left", color=colour, fontsize=style.FONT_SIZE, fontweight="bold", **style.PLAIN)
