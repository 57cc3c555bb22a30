"""What an address asks: of which model, about which target and row, and with what evidence."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import NamedTuple, Self
from urllib.parse import urlencode

from pgmpy_npbn.network.evidence_text import format_evidence
from pgmpy_npbn.pages.variables import Outcome
from pgmpy_npbn.pages.view import ModelView


class Picker(NamedTuple):
    """A list to choose a model from, such as its season. ``name`` is its field in the address.

    Examples
    --------
    >>> Picker("year", ["2023", "2024"], chosen="2024").chosen
    '2024'
    """

    name: str
    options: Sequence[str]
    chosen: str


class Choice(NamedTuple):
    """The model that an address leads to, the lists that lead to others, and anything to say about the choice.

    Examples
    --------
    >>> from pgmpy_npbn import example_network
    >>> Choice(ModelView.of(example_network()), [Picker("river", ["Aire"], "Aire")]).pickers[0].name
    'river'
    """

    view: ModelView
    pickers: Sequence[Picker] = ()
    notices: Sequence[str] = ()


class NothingToShow(ValueError):
    """No model answers to an address. The message is shown in place of the page.

    Examples
    --------
    >>> str(NothingToShow("No model has been trained yet."))
    'No model has been trained yet.'
    """


Chooser = Callable[[Mapping[str, str]], Choice]


@dataclass(frozen=True)
class Question:
    view: ModelView
    pickers: Sequence[Picker]
    fields: Mapping[Hashable, str]
    """Each variable's field in the address."""
    outcome: Outcome
    row: str
    """The key of the row that is asked for. It stays in the address even where this model lacks the row."""
    position: int | None
    """Where that row is in the table."""
    row_name: str
    written: Mapping[Hashable, str]
    """The evidence as it was typed."""
    set_aside: Mapping[str, str]
    """Evidence on variables that this model lacks. It stays in the address, for a model that has them."""
    notices: Sequence[str]

    @classmethod
    def read(cls, choose: Chooser, query: Mapping[str, str]) -> Self:
        """Whatever in the address does not apply to its model is not used, with a notice."""
        given = {key: text for key, text in query.items() if text.strip()}
        view, pickers, notices = choose(given)
        notices = list(notices)
        controls = {name: given.pop(name, "") for name in ["target", "explain", "row", *(one.name for one in pickers)]}
        fields = _field_names(list(view.variables), set(controls))
        names = {field: name for name, field in fields.items()}

        target = view.variables[names.get(controls["target"], view.target)]
        if controls["target"] and controls["target"] not in names:
            notices.append(f"This model has no {controls['target']}, so the target is {target.noun}.")
        outcome = view.outcome if target.name == view.target else target.outcome()
        if controls["explain"] and target.levels:
            try:
                outcome = target.outcome(controls["explain"])
            except ValueError:
                notices.append(f"{target.title} has no label {controls['explain']}, so this explains {outcome.noun}.")

        written = {names[field]: text for field, text in given.items() if field in names}
        set_aside = {field: text for field, text in given.items() if field not in names}
        for field, text in set_aside.items():
            guess = "".join(f" Did you mean {near}?" for near in get_close_matches(field, names, 1, cutoff=0.8))
            notices.append(f"This model has no {field}, so “{text}” is not used here.{guess}")

        row, row_name = view.find_row(controls["row"]) if controls["row"] else (None, "")
        if controls["row"] and row is None:
            notices.append(
                f"{row_name} is not among the {view.wording.rows} of this model, so the figures are for all of them."
            )
        position = None if row is None else int(view.rows.index.get_loc(row))
        row = row or controls["row"]
        return cls(view, pickers, fields, outcome, row, position, row_name, written, set_aside, notices)

    @property
    def target(self) -> Hashable:
        return self.outcome.variable.name

    @property
    def has_row(self) -> bool:
        return self.position is not None

    @property
    def about_row(self) -> Mapping[str, str]:
        """What `ModelView.rows` has for the loaded row."""
        return {} if self.position is None else dict(self.view.rows.iloc[self.position])

    @property
    def model_fields(self) -> dict[str, str]:
        """The part of the address that says what is shown, without what is asked of it."""
        fields = {picker.name: picker.chosen for picker in self.pickers} | {"target": self.fields[self.target]}
        return fields | ({"explain": format_evidence(self.outcome.label)} if self.outcome.is_share else {})

    @property
    def row_fields(self) -> dict[str, str]:
        return self.model_fields | ({"row": self.row} if self.row else {})

    @property
    def address(self) -> str:
        evidence = {self.fields[name]: text.strip() for name, text in self.written.items()}
        return "/?" + urlencode({**self.row_fields, **evidence, **self.set_aside})


def _field_names(names: Sequence[Hashable], taken: set[str]) -> dict[Hashable, str]:
    """A variable's own name, with an underscore after it if a control has that name too."""
    fields, taken = {}, taken | {""}
    for name in names:
        field = str(name)
        while field in taken:
            field += "_"
        fields[name] = field
        taken.add(field)
    return fields
