"""Geometric checks on what matplotlib really drew, in pixels. They know nothing of the layout's own sums."""

from itertools import combinations, pairwise

import numpy as np
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon


def _patches(ax, kind):
    return [patch for patch in ax.patches if type(patch) is kind]


def _points_along(patch):
    steps = np.linspace(0, 1, 40)
    path = patch.get_transform().transform_path(patch.get_path())
    return np.vstack([piece(steps) for piece, _ in path.iter_bezier()])


def _touches(box, points):
    return box.padded(-0.01).count_contains(points) > 0


def drawn_network(ax):
    """Return {name: box} and {(parent, child): label or None}, found from the geometry alone."""
    ax.figure.canvas.draw()
    texts = [(text.get_text(), text.get_window_extent()) for text in ax.texts]
    nodes = {}
    for patch in _patches(ax, FancyBboxPatch):
        box = patch.get_window_extent()
        (inside,) = [text for text in texts if box.overlaps(text[1])]
        assert box.count_contains(inside[1].corners()) == 4, f"{inside[0]} sticks out of its node"
        nodes[inside[0]] = box
        texts.remove(inside)

    arcs = {}
    for line, following in pairwise([*ax.patches, None]):
        if type(line) is not PathPatch:
            continue
        head = [following] if type(following) is Polygon else []  # an undecided arc has none
        points = np.vstack([_points_along(patch) for patch in [line, *head]])
        tip = points[points[:, 1].argmin()]
        (parent,) = [name for name, box in nodes.items() if box.padded(0.5).contains(*points[0])]
        (child,) = [name for name, box in nodes.items() if box.padded(0.5).contains(*tip)]
        crossed = [name for name, box in nodes.items() if _touches(box, points)]
        assert not crossed, f"{parent} -> {child} runs through {crossed}"
        labels = [text for text, box in texts if _touches(box, points)]
        assert len(labels) <= 1, f"{parent} -> {child} runs through the labels {labels}"
        arcs[parent, child] = labels[0] if labels else None

    boxes = [*nodes.items(), *texts]
    assert_apart(boxes)
    assert all(ax.bbox.count_contains(box.corners()) == 4 for _, box in boxes), "something lies outside the axes"
    return nodes, arcs


def assert_apart(named_boxes):
    collisions = [(a, b) for (a, first), (b, second) in combinations(named_boxes, 2) if first.overlaps(second)]
    assert not collisions


def assert_network_is_clear(ax, correlations):
    """Nothing collides, and the picture shows exactly these arcs, each with its own number and no other."""
    _, arcs = drawn_network(ax)
    assert arcs.keys() == {(str(parent), str(child)) for parent, child in correlations}
    for (parent, child), value in correlations.items():
        assert abs(float(arcs[str(parent), str(child)].replace("−", "-")) - value) <= 0.005
