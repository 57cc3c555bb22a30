"""What an address asks, and the answer to it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlencode

import pandas as pd

from pgmpy_npbn.data import require_known
from pgmpy_npbn.plots.histograms import Monitor
from warehouse.answers.evidence import resolve_setting
from warehouse.answers.explorer.shelf import DEFAULT_STUDY, Exhibit
from warehouse.errors import WarehouseError

Finding = float | tuple[float | None, float | None]


@dataclass(frozen=True)
class Question:
    study: str
    season: str | None
    player: str = ""
    written: Mapping[str, str] = field(default_factory=dict)
    """Each variable's evidence as it was typed. Variables are upper case, so none is named like the fields above."""

    @classmethod
    def from_query(cls, query: Mapping[str, str]) -> Self:
        given = {key: text.strip() for key, text in query.items() if text.strip()}
        return cls(given.pop("study", DEFAULT_STUDY), given.pop("season", None), given.pop("player", ""), given)

    @property
    def address(self) -> str:
        fields = {"study": self.study, "season": self.season, "player": self.player, **self.written}
        return "/?" + urlencode({key: text for key, text in fields.items() if text})


@dataclass(frozen=True)
class Answer:
    monitors: dict[Hashable, Monitor]
    evidence: dict[str, Finding]
    """The evidence that the monitors rest on."""
    problems: dict[str, str]
    """Why the rest was left out, by variable."""
    actual: dict[str, float]
    """The loaded player's own values."""

    def phrases(self) -> list[str]:
        return [f"{name} {_in_words(finding)}" for name, finding in self.evidence.items()]


def answer(exhibit: Exhibit, question: Question) -> Answer:
    """Answer with all the evidence that can be used, so that one typing mistake does not blank the page."""
    subject = exhibit.subject
    evidence: dict[str, Finding] = {}
    problems = {}
    for name, text in question.written.items():
        try:
            require_known([name], subject.variables)
            evidence[name] = _read_finding(text, subject.players[name])
        except (ValueError, WarehouseError) as error:
            problems[name] = str(error)

    actual = {}
    if question.player in exhibit.player_names:
        actual = exhibit.player_values(question.player)
    elif question.player:
        problems["player"] = f"This model has no player {question.player!r}."

    try:
        return Answer(exhibit.monitors.given(evidence), evidence, problems, actual)
    except ValueError as error:  # evidence that is impossible when taken together
        return Answer(exhibit.monitors.given(), {}, problems | {"evidence": str(error)}, actual)


def carried_over(exhibit: Exhibit, question: Question) -> Question:
    """The question after picking a model or a player: the player's values, or the evidence that still applies."""
    subject = exhibit.subject
    if question.player in exhibit.player_names:
        values = exhibit.player_values(question.player)
        written = {name: str(value).removesuffix(".0") for name, value in values.items() if name != subject.target.name}
        return Question(question.study, subject.model.season, question.player, written)
    written = {name: text for name, text in question.written.items() if name in subject.variables}
    return Question(question.study, subject.model.season, written=written)


def _in_words(finding: Finding) -> str:
    match finding:
        case (None, high):
            return f"at most {high:g}"
        case (low, None):
            return f"at least {low:g}"
        case (low, high):
            return f"from {low:g} to {high:g}"
    return f"{finding:g}"


def _read_finding(text: str, column: pd.Series) -> Finding:
    if ".." not in text:
        return resolve_setting(text, column)
    first, _, last = text.partition("..")
    if "..." in text or not (first or last):
        raise ValueError(f"Cannot read {text!r}. Write a range as 110..120, 110.. or ..120.")
    low, high = (resolve_setting(end, column) if end else None for end in (first, last))
    if low is not None and high is not None and low > high:
        raise ValueError(f"The range {text} is empty. Put its lower end first.")
    return low, high
