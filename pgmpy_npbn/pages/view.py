"""One network as the pages see it: with its table, its arcs, and the words for them."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pgmpy_npbn.pages.arcs import Rule, arcs_of, default_target, giving_away, restating, rules_of
from pgmpy_npbn.pages.findings import Findings, find_associations
from pgmpy_npbn.pages.held_out import HeldOut, is_fitted_to
from pgmpy_npbn.pages.variables import Label, Outcome, TimeVariable, Variable, page_column
from pgmpy_npbn.plots.histograms import Monitors, category_levels, in_days
from pgmpy_npbn.tables import ColumnType, FloatArray, as_frame, read_table, read_weights, require_known

if TYPE_CHECKING:
    from pgmpy_npbn.network.model import Network
    from pgmpy_npbn.validation.model_check import FitCheck

_SIMULATED_ROWS = 20_000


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
    warnings: Sequence[str] = ()
    """In a banner above everything."""
    notes: Sequence[str] = ()
    """Under the title."""
    credits: Sequence[str] = ()
    """In the footer."""


@dataclass(eq=False, kw_only=True)
class ModelView:
    """Everything that the pages show of one network. `of` makes one from a model and its table.

    Attributes
    ----------
    load_model : callable
        Gives the network. It is called only if a page needs to ask it something.
    data : DataFrame
        A column per variable, as the network takes it.
    columns : DataFrame
        The same, with every category and yes/no variable as a pandas category, and all else as floats.
    arcs : DataFrame
        The network's arcs: ``parent, child, given, rank_correlation, strength, undecided, may_bend``.
    rules : dict of variable to Rule
        The formulas.
    times : dict of variable to ColumnType
        The dates and durations, which both tables hold as days.
    target, explain : hashable
        The variable to explain, and which of its labels.
    labels : dict of variable to Label
    wording : Wording
    rows : DataFrame
        For each row its ``name``, indexed by its key in an address. It may also have a ``note`` to show with the row,
        and an ``identity``: the key that leads to the same person or thing in another model.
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
    columns: pd.DataFrame
    arcs: pd.DataFrame
    rules: Mapping[Any, Rule] = field(default_factory=dict)
    times: Mapping[Any, ColumnType] = field(default_factory=dict)
    target: Hashable
    explain: Any = None
    labels: Mapping[Any, Label] = field(default_factory=dict)
    wording: Wording = field(default_factory=Wording)
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: Any = None
    weights: FloatArray | None = None
    is_simulated: bool = False

    def __post_init__(self) -> None:
        require_known([self.target, *self.labels], list(self.data.columns))
        self.variables = {
            name: TimeVariable(name, column, self.labels.get(name), self.times[name])
            if name in self.times
            else Variable(name, column, self.labels.get(name))
            for name, column in self.columns.items()
        }
        self.outcome = self.variables[self.target].outcome(self.explain)
        self.edition = uuid.uuid4().hex  # tells a browser that what it holds is of another model
        self._findings: dict[Outcome, Findings] = {}

    @staticmethod
    def of(
        model: Network,
        data: Any = None,
        target: Hashable | None = None,
        *,
        explain: Any = None,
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
        >>> model = CopulaBayesianNetwork.get_random(2, edge_prob=1, node_names=["rain", "flow"], seed=1)
        >>> ModelView.of(model, target="flow", labels={"flow": "River flow"}).variables["flow"].noun
        'river flow'
        """
        if isinstance(nouns, str) or len(nouns) != 2:
            raise ValueError(f"nouns is a singular and a plural, such as ('patient', 'patients'); got {nouns!r}.")
        if data is not None:
            model.fit_record.require_groups(groups)
        frame = model.simulate(_SIMULATED_ROWS, include_latents=True, seed=0) if data is None else as_frame(data)
        kinds = {name: margin.column_type for name, margin in model.margins.items()}
        times = {name: kind for name, kind in kinds.items() if kind.is_time}
        table = _model_table(frame, kinds)
        pieces = [page_column(table[name], category_levels(model.margins[name]), kinds[name].ordered) for name in table]
        columns = pd.concat(pieces, axis="columns").set_axis(table.columns, axis="columns")
        arcs, rules = arcs_of(model, model.joint), rules_of(model.joint)
        return ModelView(
            load_model=lambda: model,
            data=table,
            columns=columns,
            arcs=arcs,
            rules=rules,
            times=times,
            target=default_target(columns, arcs, rules, model.outcomes) if target is None else target,
            explain=explain,
            labels={name: _read_label(name, label) for name, label in (labels or {}).items()},
            wording=Wording(title, *nouns, notes=[notes] if isinstance(notes, str) else notes),
            rows=pd.DataFrame() if data is None else _named_rows(frame, row_names),
            groups=None
            if groups is None
            else pd.factorize(_per_row("groups", groups, frame), use_na_sentinel=False)[0],
            weights=read_weights(sample_weight, len(frame)),
            is_simulated=data is None,
        )

    @cached_property
    def model(self) -> Network:
        return in_days(self._loaded)

    @cached_property
    def _loaded(self) -> Network:
        return self.load_model()

    @cached_property
    def monitors(self) -> Monitors:
        return Monitors(self._loaded, list(self.variables))

    @cached_property
    def held_out(self) -> HeldOut:
        return HeldOut(self.model, self.data, self.groups, self.row_weights, self.has_seen_rows)

    @property
    def has_seen_rows(self) -> bool:
        """Whether ``data`` is what the network was fitted to."""
        return is_fitted_to(self.model, self.data, self.weights)

    @cached_property
    def row_weights(self) -> FloatArray:
        return np.ones(len(self.data)) if self.weights is None else self.weights

    def is_computed(self, name: Hashable) -> bool:
        """Return whether a formula gives the variable's values.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> ModelView.of(example_network()).is_computed("flow")
        False
        """
        return name in self.rules and self.rules[name].is_computed

    def giving_away(self, target: Hashable) -> list[Variable]:
        """Return the variables that a formula ties to the target, and that therefore may not explain it.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> ModelView.of(example_network()).giving_away("flow")
        []
        """
        names = giving_away(target, self.rules)
        return [variable for name, variable in self.variables.items() if name in names]

    def restating(self, target: Hashable) -> list[Variable]:
        """Return those of `giving_away` that are only the target in another form.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> ModelView.of(example_network()).restating("flow")
        []
        """
        names = restating(target, self.rules)
        return [variable for name, variable in self.variables.items() if name in names]

    def findings(self, outcome: Outcome) -> Findings:
        """Return what goes with the outcome in the table.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> model = example_network()
        >>> view = ModelView.of(model, model.simulate(100, seed=0), "damage")
        >>> view.findings(view.outcome).clear[0].variable.name in ("flow", "flooded")
        True
        """
        if outcome not in self._findings:
            skipped = [outcome.variable, *self.giving_away(outcome.variable.name)]
            others = [variable for variable in self.variables.values() if variable not in skipped]
            self._findings[outcome] = find_associations(outcome, others, self.groups, self.weights)
        return self._findings[outcome]

    def estimates(self, outcome: Outcome, driver: Hashable, values: FloatArray) -> FloatArray:
        """Return the network's mean of the outcome at these values of one other variable.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> view = ModelView.of(example_network(), target="flow")
        >>> view.estimates(view.outcome, "rain", np.array([10.0, 40.0])).round().tolist()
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

    def caution(self, name: Hashable, before: float, after: float) -> str:
        """Return what a reader must know when this number goes from one value to another. By default nothing.

        Examples
        --------
        >>> from pgmpy_npbn import example_network
        >>> ModelView.of(example_network()).caution("rain", 10, 20)
        ''
        """
        return ""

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
        if key in self.rows.index:
            return key, self.rows.at[key, "name"]
        return None, f"{self.wording.row.capitalize()} {key!r}"


def _model_table(frame: pd.DataFrame, kinds: Mapping[Hashable, ColumnType]) -> pd.DataFrame:
    """The network's columns, with dates and durations as days."""
    read_table(frame, list(kinds), list(kinds.values()))  # names what is wrong
    if frame.empty:
        raise ValueError("The data has no rows. Pass the table that the network was fitted to, or none.")
    table = frame.loc[:, [name in kinds for name in frame.columns]].copy(deep=False)
    for name in table:
        if kinds[name].is_time:
            table[name] = kinds[name].encode(table[name])
    return table


def _read_label(name: Hashable, label: str | Label | Mapping[str, Any]) -> Label:
    if isinstance(label, Mapping):
        return Label(**{"name": str(name), **label})
    return label if isinstance(label, Label) else Label(str(label))


def _named_rows(frame: pd.DataFrame, row_names: Any) -> pd.DataFrame:
    given = frame.index if row_names is None else _per_row("row_names", row_names, frame)
    names = [name if isinstance(name, str) else f"#{name}" for name in given]
    return pd.DataFrame({"name": names}, pd.RangeIndex(len(names)).astype(str))


def _per_row(option: str, given: Any, frame: pd.DataFrame) -> Any:
    values = np.asarray(given, dtype=object)
    if values.shape != (len(frame),):
        raise ValueError(f"{option} needs one value for each of the {len(frame):,} rows, got the shape {values.shape}.")
    return values
