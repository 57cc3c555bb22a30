"""The report's charts, as inline SVG."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pgmpy_npbn.plots import plot_copula_test, style


def copula_band(model: Any) -> str:
    figure = Figure(figsize=(5, 2), layout="constrained")
    plot_copula_test(model, ax=figure.add_subplot())
    return style.figure_svg(figure)


def arc_history(seasons: pd.DataFrame) -> str:
    """An arc's strength by season, with a full dot where it is in the network."""
    figure = Figure(figsize=(3, 1.35))
    ax = style.quiet_axes(figure.add_axes((0.16, 0.2, 0.74, 0.78)), 0, 0)
    years = seasons["season"].str[:4].astype(int)
    fills = [style.BLUE if kept else "white" for kept in seasons["rank_correlation"].notna()]
    ax.plot(years, seasons["threshold"], color=style.GREY, linewidth=0.8, linestyle="--")
    ax.plot(years, seasons["strength"], color=style.LIGHT_GREY, linewidth=1.2)
    ax.scatter(years, seasons["strength"], s=16, c=fills, edgecolors=style.BLUE, linewidths=0.8, zorder=3)
    ax.set_xticks(years.iloc[[0, -1]], seasons["season"].iloc[[0, -1]])
    ax.set_yticks([0, 0.5, 1], ["0%", "50%", "100%"])
    ax.set_ylim(-0.06, 1.08)
    return style.figure_svg(figure)
