"""A fitted regression, and its predictions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmpy_npbn.boosting.inputs import Positions
from pgmpy_npbn.runtime.jit import kernel, subroutine
from pgmpy_npbn.tables import FloatArray, IntArray

DEPTH = 4  # interactions of more inputs than this are rarely learnable from a table's rows

_BLOCK = 512


class Ensemble(NamedTuple):
    """A location and a log scale: constants, curves of the inputs, products of two such curves, and trees."""

    constants: FloatArray
    curves: FloatArray  # [input, knot], added to the location. At least one spare knot follows each input's last.
    pairs: IntArray  # [product, 2]: its inputs
    factors: FloatArray  # [product, 2, knot]: their curves
    splits: NDArray[np.uint8]  # [tree, level, 3]: the input, its first bin on the right, and how many more follow
    leaves: NDArray[np.float32]  # [tree, leaf]
    outputs: NDArray[np.uint8]  # [tree]: 0 if it adds to the location, and 1 to the log scale

    @classmethod
    def mean_of(cls, parts: Sequence["Ensemble"]) -> "Ensemble":
        """Their products must differ in the first factors alone."""
        constants, curves, pairs, factors, splits, leaves, outputs = zip(*parts, strict=True)
        trees = np.vstack(splits), np.vstack(leaves) / len(parts), np.concatenate(outputs)
        return cls(np.mean(constants, 0), np.mean(curves, 0), pairs[0], np.mean(factors, 0), *trees)

    def predict(self, positions: Positions, inputs: IntArray | None = None) -> FloatArray:
        """``[row, 2]`` from ``positions[variable, row]``, of which the ``inputs`` are read. By default, all are."""
        inputs = np.arange(len(positions)) if inputs is None else inputs
        found, scratch = np.empty((2, positions.shape[1])), np.empty((len(inputs) + 1, _BLOCK), dtype=np.uint8)
        _predict(np.ascontiguousarray(positions), inputs, *self, scratch, found)
        return found.T


@kernel
def _predict(
    positions: Positions,
    inputs: IntArray,
    constants: FloatArray,
    curves: FloatArray,
    pairs: IntArray,
    factors: FloatArray,
    splits: Any,
    leaves: Any,
    outputs: Any,
    scratch: Any,
    found: FloatArray,
) -> None:
    """A block of rows goes through one tree at a time, so that the comparisons are vectorised."""
    leaf = scratch[len(inputs)]
    for start in range(0, found.shape[1], _BLOCK):
        size, out = min(_BLOCK, found.shape[1] - start), found[0, start:]
        for row in range(size):
            out[row], found[1, start + row] = constants[0], constants[1]
        for at in range(len(inputs)):
            own, curve, bins = positions[inputs[at], start:], curves[at], scratch[at]
            for row in range(size):
                bins[row] = np.uint8(own[row])
                out[row] += _read(curve, own[row])
        for at in range(len(pairs)):
            first, second = positions[inputs[pairs[at, 0]], start:], positions[inputs[pairs[at, 1]], start:]
            for row in range(size):
                out[row] += _read(factors[at, 0], first[row]) * _read(factors[at, 1], second[row])
        for tree in range(len(splits)):
            for row in range(size):
                leaf[row] = 0
            for level in range(DEPTH):
                bins, lowest, more = scratch[splits[tree, level, 0]], splits[tree, level, 1], splits[tree, level, 2]
                for row in range(size):
                    leaf[row] = leaf[row] + leaf[row] + (np.uint8(bins[row] - lowest) <= more)
            values, out = leaves[tree], found[outputs[tree], start:]
            for row in range(size):
                out[row] += values[leaf[row]]


@subroutine
def _read(curve: FloatArray, position: float) -> float:
    knot = np.uint8(position)
    return curve[knot] + (position - knot) * (curve[knot + np.uint8(1)] - curve[knot])  # type: ignore[no-any-return]
