"""From a table to a fitted network in one call."""

from typing import TYPE_CHECKING, Any, TypeVar

from sklearn.base import clone

from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import CopulaBayesianNetwork

Network = TypeVar("Network", bound="CopulaBayesianNetwork")


def learn(network: type[Network], data: Any, search: Any, fit_options: dict[str, Any]) -> Network:
    """Search, then fit."""
    if search is None:
        search = NonparanormalHillClimb(ties=fit_options.get("ties", "auto"), seed=fit_options.get("seed") or 0)
    weights = {key: value for key, value in fit_options.items() if key == "sample_weight" and value is not None}
    graph = clone(search).fit(data, **weights).causal_graph_
    return network(graph).fit(data, **{"n_components": "auto", **fit_options})
