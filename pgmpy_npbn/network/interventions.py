"""What ``do`` does to the dependence."""

from collections.abc import Collection, Hashable
from typing import NamedTuple

import networkx as nx
import numpy as np

from pgmpy_npbn.data import FloatArray, IntArray
from pgmpy_npbn.dependence import Dependence
from pgmpy_npbn.dependence.particles import Intervention
from pgmpy_npbn.network.evidence import Observations
from pgmpy_npbn.network.parameters import Parameters


class Plan(NamedTuple):
    """Condition ``dependence`` on the evidence and on the values that are set, but take these ``steps`` in turn."""

    dependence: Dependence
    steps: list[Intervention]


def plan(parameters: Parameters, do: Observations, observed: Collection[Hashable]) -> Plan:
    """In one Gaussian, setting a value cuts the arcs into it. Two cases take a step instead.

    A tied value leaves its score open within the tie, where it still follows its parents. And in a mixture, whatever
    comes before a variable helps to decide the component of what comes after it.
    """
    if not do:
        return Plan(parameters.dependence, [])
    if both := [name for name in do if name in observed]:
        raise ValueError(f"{both[0]!r} is in both evidence and do. Observe it or set it, not both.")
    dependence, stepped = parameters.dependence, list(do)
    if parameters.mixture is None:
        with_parents = [name for name in do if parameters.parent_names[name]]
        stepped = [name for name in with_parents if not do[name].bounds.all_exact]
        if cut := [name for name in with_parents if name not in stepped]:
            dependence = Dependence.gaussian(cut_covariance(parameters, parameters.scores_of(cut)))
    if not stepped:
        return Plan(dependence, [])

    graph = nx.DiGraph(parameters.parent_names).reverse()
    graph.remove_edges_from(list(graph.in_edges([name for name in do if name not in stepped])))
    order = [name for name in nx.topological_sort(graph) if name in stepped]
    steps, placed = [], set[Hashable]()
    for at, name in enumerate(order):
        later = set(order[at:]).union(*(nx.descendants(graph, other) for other in order[at:]))
        matter = graph if parameters.mixture else {*graph.pred[name], *observed, *do}
        earlier = [other for other in parameters.names if other in matter and other not in later | placed]
        steps.append(Intervention(parameters.scores_of(earlier), parameters.scores_of([name])))
        placed |= {name, *earlier}
    return Plan(dependence, steps)


def cut_covariance(parameters: Parameters, scores: IntArray) -> FloatArray:
    """The covariance of all the scores, with these made roots."""
    effects, noise = cut_arcs(parameters, scores)
    return (effects * noise) @ effects.T


def cut_arcs(parameters: Parameters, scores: IntArray) -> tuple[FloatArray, FloatArray]:
    """With these scores made roots: ``effects[score, source]`` of each source's own noise, and its variance."""
    slopes, noise = parameters.slopes.copy(), parameters.noise.copy()
    slopes[scores], noise[scores] = 0, 1
    return np.asarray(np.linalg.inv(np.eye(len(noise)) - slopes), dtype=np.float64), noise
