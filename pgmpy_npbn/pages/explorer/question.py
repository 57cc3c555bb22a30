"""What an address asks: of which model, about which target and row, and with what evidence."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import urlencode

from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.tables import require_known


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
    >>> Choice(ModelView.of(example_network()), [Picker("river", ["Aire"], "Aire")]).view.target
    'flooded'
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
    target: Hashable
    row: str
    """The key of the row that is asked for. It stays in the address even where this model lacks the row."""
    has_row: bool
    row_name: str
    written: Mapping[Hashable, str]
    """The evidence as it was typed."""
    notices: Sequence[str]

    @classmethod
    def read(cls, choose: Chooser, query: Mapping[str, str]) -> Self:
        """Whatever in the address does not apply to its model is left out, with a notice."""
        given = {key: text for key, text in query.items() if text.strip()}
        view, pickers, notices = choose(given)
        notices = list(notices)
        controls = {name: given.pop(name, "") for name in ["target", "row", *(picker.name for picker in pickers)]}
        fields = _field_names(list(view.variables), set(controls))
        names = {field: name for name, field in fields.items()}

        target = names.get(controls["target"], view.target)
        if controls["target"] and controls["target"] not in names:
            notices.append(f"This model has no {controls['target']}, so the target is {view.variables[target].noun}.")
        for field in given:
            try:
                require_known([field], names)
            except ValueError as error:
                notices.append(f"The evidence on {field} is left out. {error}")

        row, row_name = view.find_row(controls["row"]) if controls["row"] else (None, "")
        if controls["row"] and row is None:
            notices.append(
                f"{row_name} is not among the {view.wording.rows} of this model, so the figures are for all of them."
            )
        written = {names[field]: text for field, text in given.items() if field in names}
        return cls(view, pickers, fields, target, row or controls["row"], bool(row), row_name, written, notices)

    @property
    def model_fields(self) -> dict[str, str]:
        """The part of the address that says what is shown, without what is asked of it."""
        fields = {picker.name: picker.chosen for picker in self.pickers}
        return fields if self.target == self.view.target else fields | {"target": self.fields[self.target]}

    @property
    def address(self) -> str:
        evidence = {self.fields[name]: text.strip() for name, text in self.written.items()}
        query = urlencode(self.model_fields | ({"row": self.row} if self.row else {}) | evidence)
        return f"/?{query}" if query else "/"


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
