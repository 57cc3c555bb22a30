"""One network as the pages see it: with its table, its arcs, and the words for them."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.pages.findings import Findings, find_associations
from pgmpy_npbn.pages.variables import Label, Outcome, Variable, page_column
from pgmpy_npbn.plots.histograms import Monitors, category_levels
from pgmpy_npbn.tables import FloatArray, as_frame, labels, read_table, read_weights, require_known

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network
    from pgmpy_npbn.validation.model_check import FitCheck

_SIMULATED_ROWS = 20_000
_MOST_LISTED_ROWS = 2_000
_TARGET_NAMES = ("target", "y", "class", "label", "outcome")


class Wording(NamedTuple):
    """What the pages call a table and its rows, and the sentences that go with it. All of it is plain text.

    Examples
    --------
    >>> Wording("The clinic", "patient", "patients").rows
    'patients'
    """

    title: str = ""
    row: str = "row"
    rows: str = "rows"
    groups: str = "group"
    actual_note: str = ""
    """What follows "is the real figure" after a loaded row's own value."""
    warnings: Sequence[str] = ()
    """In a banner above everything."""
    notes: Sequence[str] = ()
    """Under the title."""
    credits: Sequence[str] = ()
    """In the footer."""


class Row(NamedTuple):
    """A row that the explorer offers to load.

    Examples
    --------
    >>> Row("Ada", position=0).name
    'Ada'
    """

    name: str
    position: int


@dataclass(eq=False, kw_only=True)
class ModelView:
    """Everything that the pages show of one network. `of` makes one from a model and its table.

    Attributes
    ----------
    load_model : callable
        Gives the network. It is called only if a page needs to ask it something.
    data : DataFrame
        A column per variable, with categories as pandas categories.
    arcs : DataFrame
        The arcs to draw: ``parent, child, given, rank_correlation, strength, undecided``.
    target : hashable
    labels : dict of variable to Label
    wording : Wording
    rows : dict of text to Row
        The rows that can be loaded, by their key in an address.
    groups, weights : array, optional
        For each row, a whole number for its group, and its weight.
    is_simulated : bool
        Whether ``data`` was drawn from the network, for want of the real table.

    Examples
    --------
    >>> from pgmpy_npbn import example_network
    >>> view = ModelView.of(example_network(), target="flow")
    >>> list(view.variables)
    ['rain', 'flow', 'damage', 'flooded']
    """

    load_model: Callable[[], Network]
    data: pd.DataFrame
    arcs: pd.DataFrame
    target: Hashable
    labels: Mapping[Any, Label] = field(default_factory=dict)
    wording: Wording = field(default_factory=Wording)
    rows: Mapping[str, Row] = field(default_factory=dict)
    groups: Any = None
    weights: FloatArray | None = None
    is_simulated: bool = False

    def __post_init__(self) -> None:
        require_known([self.target, *self.labels], list(self.data.columns))
        self.variables = {name: Variable(name, column, self.labels.get(name)) for name, column in self.data.items()}
        self.edition = uuid.uuid4().hex  # tells a browser that what it holds is of another model
        self._findings: dict[Outcome, Findings] = {}

    @staticmethod
    def of(
        model: Network,
        data: Any = None,
        target: Hashable | None = None,
        *,
        labels: Mapping[Any, str | Label | Mapping[str, Any]] | None = None,
        title: str = "",
        nouns: tuple[str, str] = ("row", "rows"),
        notes: Sequence[str] = (),
        row_names: Any = None,
        groups: Any = None,
        sample_weight: Any = None,
    ) -> ModelView:
        """Return the view of a fitted network. `pgmpy_npbn.pages.report` describes the arguments.

        Examples
        --------
        >>> from pgmpy_npbn import CopulaBayesianNetwork
        >>> model = Network.get_random(2, edge_prob=1, node_names=["rain", "flow"], seed=1)
        >>> ModelView.of(model, target="flow", labels={"flow": "River flow"}).variables["flow"].noun
        'river flow'
        """
        if isinstance(nouns, str) or len(nouns) != 2:
            raise ValueError(f"nouns is a singular and a plural, such as ('patient', 'patients'); got {nouns!r}.")
        frame = model.simulate(_SIMULATED_ROWS, include_latents=True, seed=0) if data is None else as_frame(data)
        table = _page_table(model, frame)
        return ModelView(
            load_model=lambda: model,
            data=table,
            arcs=_arcs_of(model),
            target=_default_target(model, list(table.columns)) if target is None else target,
            labels={name: _read_label(name, label) for name, label in (labels or {}).items()},
            wording=Wording(title, *nouns, notes=[notes] if isinstance(notes, str) else notes),
            rows={} if data is None else _listed_rows(frame, row_names),
            groups=None
            if groups is None
            else pd.factorize(_per_row("groups", groups, frame), use_na_sentinel=False)[0],
            weights=read_weights(sample_weight, len(frame)),
            is_simulated=data is None,
        )

    @cached_property
    def model(self) -> Network:
        return self.load_model()

    @cached_property
    def monitors(self) -> Monitors:
        return Monitors(self.model, list(self.variables))

    def findings(self, target: Hashable) -> list[Findings]:
        """Return what goes with each outcome of ``target`` in the table.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> view = ModelView.of(model, model.simulate(100, seed=0), "flow")
        >>> view.findings("flooded")[0].outcome.noun
        'flooded = 1'
        """
        outcomes = self.variables[target].outcomes
        for outcome in outcomes:
            if outcome not in self._findings:
                others = [variable for name, variable in self.variables.items() if name != target]
                self._findings[outcome] = find_associations(outcome, others, self.groups, self.weights)
        return [self._findings[outcome] for outcome in outcomes]

    def estimates(self, outcome: Outcome, driver: Hashable, values: FloatArray) -> FloatArray:
        """Return the network's mean of the outcome at these values of one other variable.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> view = ModelView.of(example_network(), target="flow")
        >>> view.estimates(view.variables["flow"].outcomes[0], "rain", np.array([10.0, 40.0])).round().tolist()
        [85.0, 171.0]
        """
        target = outcome.variable.name
        posteriors = (self.model.query([target], {driver: value}) for value in values.tolist())
        return np.array([outcome.mean_of(self.monitors.of(posterior)[target].shown) for posterior in posteriors])

    def check_fit(self) -> FitCheck | None:
        """Return the network's check against the table, or None if there is no table that the check can take.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> view = ModelView.of(model, model.simulate(100, seed=0), "flow")
        >>> view.check_fit().n_rows
        100
        """
        from pgmpy_npbn.validation import model_check

        if self.is_simulated or not 2 <= len(self.variables) <= model_check.MAX_VARIABLES:
            return None
        n_rows = len(self.data) if self.weights is None else self.weights.sum() / self.weights.max() / 2
        if n_rows < model_check.MIN_ROWS:
            return None
        return model_check.check_fit(self.model, self.data, sample_weight=self.weights)

    @cached_property
    def nouns(self) -> dict[Hashable, str]:
        """The words for each variable and each level of a category, by the name that `check_fit` gives it."""
        return {
            f"{name} = {level}": Outcome(variable, code).noun
            for name, variable in self.variables.items()
            for code, level in enumerate(variable.levels or ())
        } | {name: variable.noun for name, variable in self.variables.items()}

    def find_row(self, key: str) -> tuple[str | None, str]:
        """Return this view's key for the row that an address names, or None if it has no such row, and its name.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> view = ModelView.of(model, model.simulate(100, seed=0), "flow")
        >>> view.find_row("7"), view.find_row("700")
        (('7', '#7'), (None, "Row '700'"))
        """
        return (key, self.rows[key].name) if key in self.rows else (None, f"{self.wording.row.capitalize()} {key!r}")


def _page_table(model: Network, frame: pd.DataFrame) -> pd.DataFrame:
    margins = model.margins
    read_table(frame, list(margins), [margin.column_type for margin in margins.values()])  # names what is wrong
    if frame.empty:
        raise ValueError("The data has no rows. Pass the table that the network was fitted to, or none.")
    names = [name for name in frame.columns if name in margins]
    columns = [
        page_column(frame[name], category_levels(margins[name]), margins[name].column_type.ordered) for name in names
    ]
    return pd.concat(columns, axis="columns").set_axis(labels(names), axis="columns")


def _arcs_of(model: Network) -> pd.DataFrame:
    arcs = model.arc_correlations()[["parent", "child", "given", "rank_correlation"]]
    attributes = [model.edges[arc] for arc in zip(arcs["parent"], arcs["child"], strict=True)]
    return arcs.assign(
        strength=np.array([found.get("strength") for found in attributes], dtype=float),
        undecided=[bool(found.get("undecided")) for found in attributes],
    )


def _default_target(model: Network, names: list[Hashable]) -> Hashable:
    likely = [name for name in names if name in model.outcomes] or [
        name for name in names if str(name).lower() in _TARGET_NAMES
    ]
    return (likely or names)[-1]


def _read_label(name: Hashable, label: str | Label | Mapping[str, Any]) -> Label:
    if isinstance(label, Mapping):
        return Label(**{"name": str(name), **label})
    return label if isinstance(label, Label) else Label(str(label))


def _listed_rows(frame: pd.DataFrame, row_names: Any) -> dict[str, Row]:
    names = (frame.index if row_names is None else _per_row("row_names", row_names, frame))[:_MOST_LISTED_ROWS]
    return {
        str(position): Row(name if isinstance(name, str) else f"#{name}", position)
        for position, name in enumerate(names)
    }


def _per_row(option: str, given: Any, frame: pd.DataFrame) -> Any:
    values = np.asarray(given, dtype=object)
    if values.shape != (len(frame),):
        raise ValueError(f"{option} needs one value for each of the {len(frame):,} rows, got the shape {values.shape}.")
    return values
