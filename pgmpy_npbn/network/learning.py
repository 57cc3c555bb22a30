"""From a table to a fitted network in one call."""

import inspect
from typing import TYPE_CHECKING, Any, TypeVar

from sklearn.base import clone

from pgmpy_npbn.data import read_table, read_weights
from pgmpy_npbn.mixture import add_curved_arcs, check_n_components
from pgmpy_npbn.search.hill_climb import NonparanormalHillClimb

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import CopulaBayesianNetwork

Network = TypeVar("Network", bound="CopulaBayesianNetwork")


def learn(network: type[Network], data: Any, search: Any, fit_options: dict[str, Any]) -> Network:
    """Search, then fit."""
    options = {"n_components": "auto", **fit_options}
    inspect.signature(network.fit).bind(None, data, **options)  # a misspelt option should not wait for the search
    check_n_components(options["n_components"])
    if search is None:
        search = NonparanormalHillClimb(ties=options.get("ties", "auto"), seed=options.get("seed") or 0)
    if isinstance(search, type) or not hasattr(search, "fit"):
        raise TypeError(f"search is an estimator such as NonparanormalHillClimb(), or None; got {search!r}.")
    weights = options.get("sample_weight")
    fitted = clone(search).fit(data, **({} if weights is None else {"sample_weight": weights}))
    if not hasattr(fitted, "causal_graph_"):
        raise ValueError(f"{type(search).__name__} learns no directed graph. Use a search like NonparanormalHillClimb.")
    model = network(fitted.causal_graph_)
    if options["n_components"] != 1:
        table = read_table(data, model)
        add_curved_arcs(model, search, table, read_weights(weights, len(table.values)))
    return model.fit(data, **options)
