from .answers import plot_monitors as plot_monitors
from .answers import plot_response_curves as plot_response_curves
from .diagnostics import plot_arc_strengths as plot_arc_strengths
from .diagnostics import plot_copula_test as plot_copula_test
from .network import network_svg as network_svg
from .network import plot_network as plot_network
