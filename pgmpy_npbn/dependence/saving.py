"""The saved form of any kind of dependence."""

from collections.abc import Hashable

from pgmpy_npbn.dependence.boosted.saved import SavedBoosted
from pgmpy_npbn.dependence.gaussian.copula import SavedGaussian
from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.mixture.copula import SavedMixture
from pgmpy_npbn.margins import Margin

SavedJoint = SavedGaussian | SavedMixture | SavedBoosted


def load_joint(saved: SavedJoint, names: list[Hashable], margins: list[Margin], families: list[list[int]]) -> Joint:
    """The distribution on the graph in which each variable has this family of parents."""
    if not isinstance(saved, SavedBoosted):
        return saved.load(names, margins, families)
    from pgmpy_npbn.dependence.boosted.joint import BoostedJoint  # loads Numba

    return BoostedJoint.load(saved, names, margins, families)
