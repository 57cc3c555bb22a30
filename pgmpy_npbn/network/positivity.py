"""Whether ``do`` sets a variable to a value that rows with its usual causes never have.

The answer to such a question is the model's own extrapolation, although the value itself may be common.
"""

from collections.abc import Hashable

import numpy as np

from pgmpy_npbn.dependence.joint import Joint, Observations
from pgmpy_npbn.dependence.marginals import Marginal
from pgmpy_npbn.formulas.joint import sources_joint
from pgmpy_npbn.tables import BoolArray, FloatArray, Table
from pgmpy_npbn.tables.table import ONE_EMPTY_ROW

_ROWS_OF_CAUSES = 101
_LEAST_CHANCE = 3e-3  # a boosted network leaves about a third of this for outliers, wherever they are
_LEAST_RATIO = 0.2  # to the value's chance among all rows: being rare everywhere is not the causes' doing


def unlike_its_causes(
    joint: Joint, name: Hashable, values: FloatArray, evidence: Observations, do: Observations
) -> BoolArray:
    """Per value of ``name``, whether it has next to no chance in most of the rows that the question is about."""
    parents = joint.parent_names[name]
    if not parents or not len(values) or name not in sources_joint(joint).nodes:
        return np.zeros(len(values), bool)
    others = {other: setting for other, setting in do.items() if other != name}
    drawn = joint.condition(parents, evidence, others).sample(_ROWS_OF_CAUSES, np.random.default_rng(0))
    causes = Table(parents, np.column_stack([drawn[parent] for parent in parents]))
    given, overall = (
        _chances(joint.condition_rows(table, [name], {}, {}).marginal(name), values)
        for table in (causes, ONE_EMPTY_ROW)
    )
    return np.asarray(np.median(given, axis=0) < np.minimum(_LEAST_CHANCE, _LEAST_RATIO * overall[0]))


def _chances(marginal: Marginal, values: FloatArray) -> FloatArray:
    """``[row, value]``: the probability of that label, or of a value at least as far out."""
    if marginal.node.is_nominal:
        return marginal.probabilities()[:, values.astype(np.int64)]
    return np.minimum(marginal.below(values, inclusive=True), 1 - marginal.below(values, inclusive=False))
