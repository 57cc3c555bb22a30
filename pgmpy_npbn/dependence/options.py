"""What a fit is asked for, and its record of what it did."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.margins import Ties, ValueBounds, require_ties
from pgmpy_npbn.tables import FloatArray, Table

MAX_COMPONENTS = 32
KINDS = ("gaussian", "mixture", "boosted")

_ODD_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_DROPPED_BITS = 26
_CELLS_HASHED_AT_ONCE = 1 << 16

ParentOrder = Mapping[Any, Sequence[Hashable]]
Components = int | Literal["auto"] | None


@dataclass(frozen=True)
class FitOptions:
    """The options of `CopulaBayesianNetwork.fit` that do not belong to particular rows. Wrong ones are refused."""

    dependence: str | None = None
    n_components: Components = None
    ties: Ties = "auto"
    bounds: Mapping[Any, ValueBounds] = field(default_factory=dict)
    parent_order: ParentOrder = field(default_factory=dict)
    seed: int | None = None
    formulas: Mapping[Any, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require_ties(self.ties)
        count, kind = self.n_components, self.dependence
        if kind not in (None, "auto", *KINDS):
            raise ValueError(f'dependence must be "auto", None or one of {", ".join(map(repr, KINDS))}; got {kind!r}.')
        is_count = isinstance(count, Integral) and not isinstance(count, bool)
        if not (1 <= int(count) <= MAX_COMPONENTS if is_count else count is None or str(count) == "auto"):  # type: ignore[arg-type]
            raise ValueError(
                f'n_components must be "auto" or a whole number from 1 to {MAX_COMPONENTS}, got {count!r}.'
            )
        if kind in KINDS and count is not None and kind not in self._kinds_by_count():
            raise ValueError(f"n_components={count!r} does not go with dependence={kind!r}. Leave one of them out.")
        if kind == "boosted" and self.ties == "midrank":
            raise ValueError('ties="midrank" does not go with dependence="boosted", which reads a tie as an interval.')

    @property
    def kinds(self) -> tuple[str, ...] | None:
        """The kinds to choose from. None leaves them to the graph."""
        if self.dependence in KINDS:
            return (self.dependence,)
        if self.n_components is not None:
            return self._kinds_by_count()
        if self.ties == "midrank":
            return KINDS[: 2 if self.dependence == "auto" else 1]
        return KINDS if self.dependence == "auto" else None

    def fixed_to(self, joint: Joint) -> "FitOptions":
        """These options, with the kind that was chosen in place of any choice."""
        return replace(self, dependence=joint.kind, n_components=joint.n_components if joint.n_components > 1 else None)

    def _kinds_by_count(self) -> tuple[str, ...]:
        return KINDS[:2] if self.n_components == "auto" else (KINDS[self.n_components != 1],)


@dataclass(frozen=True)
class FitRecord:
    """How a network got its parameters.

    Attributes
    ----------
    options : FitOptions
        Those that give the same kind of network again, with what "auto" chose filled in.
    method : str
        "ranks", "EM", "moments" or "boosting"; "experts" if figures were given; "unrecorded" for an older file.
    converged : bool
        False if the fit stopped at its limit of steps.
    data_hash : str or None
        A digest of the rows and their weights, in any order.
    grouped : bool
        Whether the rows came in groups.
    """

    options: FitOptions
    method: str
    converged: bool = True
    data_hash: str | None = None
    grouped: bool = False

    def require_groups(self, groups: object) -> None:
        """Refuse to treat rows as independent where the fit was told that they come in groups."""
        if self.grouped and groups is None:
            raise ValueError(
                "The model was fitted with groups, so pass groups here too, a label per row. "
                "Without them the answers would look surer than they are."
            )


def hash_rows(table: Table, weights: FloatArray | None) -> str:
    """A digest of the table's values and the rows' weights, whatever the order of the rows.

    Values count to about eight digits, so that a table keeps its digest on its way through a CSV file.
    """
    factors = np.cumprod(np.full(len(table.names) + 1, _ODD_FACTOR))
    total, step = 0, _CELLS_HASHED_AT_ONCE // len(factors) + 1
    for start in range(0, len(table.values), step):
        rows = _leading_bits(table.values[start : start + step]) @ factors[1:]
        if weights is not None:
            rows += _leading_bits(weights[start : start + step]) * factors[0]
        total += int(pd.util.hash_array(rows).sum())
    return f"{total % 2**64:016x}"


def _leading_bits(values: FloatArray) -> NDArray[np.uint64]:
    bits = np.fmin(values + 0.0, np.inf).view(np.uint64)  # -0.0 becomes 0.0, and every NaN the same
    return (bits + np.uint64(1 << (_DROPPED_BITS - 1))) >> np.uint64(_DROPPED_BITS)
