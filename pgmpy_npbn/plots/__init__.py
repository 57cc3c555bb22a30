"""Pictures of networks, what-if answers and diagnostics. They need matplotlib and no other program."""

from pgmpy_npbn.plots.answers import plot_monitors, plot_response_curves
from pgmpy_npbn.plots.diagnostics import plot_arc_strengths, plot_copula_test
from pgmpy_npbn.plots.network import network_svg, plot_network

__all__ = [
    "network_svg",
    "plot_arc_strengths",
    "plot_copula_test",
    "plot_monitors",
    "plot_network",
    "plot_response_curves",
]
