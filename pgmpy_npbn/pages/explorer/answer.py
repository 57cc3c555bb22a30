"""The answer to a question, with everything that the page has to say about it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pgmpy_npbn.network.evidence_text import format_evidence
from pgmpy_npbn.pages.explorer.conditions import Matches, describe, matching_rows, possible_range, read_condition
from pgmpy_npbn.pages.explorer.edits import Edit, edit_row
from pgmpy_npbn.pages.explorer.question import Question
from pgmpy_npbn.pages.explorer.rows import as_evidence, given_values, own_values, with_one_that_applies
from pgmpy_npbn.pages.variables import Variable
from pgmpy_npbn.pages.view import ModelView
from pgmpy_npbn.plots.histograms import Monitor

_MOST_STOPS = 200
_MOST_LABELS = 7


class Slider(NamedTuple):
    low: float
    high: float
    step: float
    stops: list[tuple[float, str]]
    """The values to which the slider keeps, each with its text: a discrete variable's, or a date's."""
    start: float
    end: float
    """Where ``low`` and ``high`` lie along the histogram, from 0 to 1."""


@dataclass
class Answer:
    question: Question
    monitors: dict[Hashable, Monitor]
    conditions: dict[Hashable, Any] = field(default_factory=dict)
    """What was typed, as far as it can be used."""
    problems: dict[Hashable, str] = field(default_factory=dict)
    """Why the rest is left out."""
    implausible: bool = False
    own: dict[Hashable, Any] = field(default_factory=dict)
    """The loaded row's values."""
    edit: Edit = field(default_factory=Edit)
    before: dict[Hashable, Monitor] = field(default_factory=dict)
    """For what is not known of the row, the monitors before the edits."""

    @property
    def variables(self) -> list[Variable]:
        """The target, and then the others by how much it differs along them."""
        view, outcome = self.question.view, self.question.outcome
        findings = view.findings(outcome)
        ranked = [one.variable for one in [*findings.clear, *findings.unclear]]
        return [*dict.fromkeys([outcome.variable, *ranked, *view.variables.values()])]

    @property
    def matches(self) -> Matches:
        return matching_rows(self.question.view, self.conditions, self.question.outcome)

    @property
    def extrapolated(self) -> list[Variable]:
        return [self.question.view.variables[name] for name, monitor in self.monitors.items() if monitor.extrapolated]

    @property
    def held(self) -> list[Variable]:
        """The loaded row's values that the estimate rests on, and that stay as they are."""
        free = {*self.edit.changed, *self.edit.moved, *self.before}
        return [variable for variable in self.variables if variable.name in self.own.keys() - free]

    @property
    def used(self) -> dict[Hashable, Any]:
        """The conditions, or what they come to for the loaded row."""
        return self.edit.changed | self.edit.evidence if self.question.has_row else self.conditions

    @property
    def phrases(self) -> list[str]:
        return [describe(self.question.view.variables[name], given) for name, given in self.used.items()]

    @property
    def cautions(self) -> list[str]:
        numbers = {name: self.monitors[name] for name in self.used if self.monitors[name].levels is None}
        return [
            self.question.view.caution(name, self.own.get(name, monitor.prior.mean), monitor.shown.mean)
            for name, monitor in numbers.items()
        ]

    def is_guess(self, name: Hashable) -> bool:
        return self.implausible and name not in self.conditions and (name not in self.own or name in self.before)

    def listed_levels(self, name: Hashable) -> list[int]:
        """The codes of the labels that have room: those that are chosen in any way, and then the likeliest."""
        variable, chances = self.question.view.variables[name], self.monitors[name].shown.probabilities
        chosen = [self.own.get(name), self.question.outcome.label if name == self.question.target else None]
        levels, prior = variable.levels or [], self.monitors[name].prior.probabilities
        ranked = sorted(variable.level_order, key=lambda at: (levels[at] not in chosen, -chances[at], -prior[at]))
        return [at for at in variable.level_order if at in ranked[:_MOST_LABELS] or len(ranked) == _MOST_LABELS + 1]

    def slider(self, name: Hashable) -> Slider:
        view, edges = self.question.view, self.monitors[name].edges
        (least, most), levels = possible_range(view, name), view.model.margins[name].levels
        step = 10.0 ** math.floor(math.log10(1.5 * (edges[1] - edges[0])))
        low = math.ceil(max(edges[0], least) / step - 1e-9) * step
        high = math.floor(min(edges[-1], most) / step + 1e-9) * step
        variable, values = view.variables[name], [] if levels is None or len(levels) > _MOST_STOPS else levels.tolist()
        write = variable.exact if variable.is_time else format_evidence
        if variable.is_time and not values:
            values = np.linspace(low, high, len(edges)).tolist()
        stops = [(value, write(value)) for value in values]
        start, end = (round(float((value - edges[0]) / (edges[-1] - edges[0])), 4) for value in (low, high))
        return Slider(float(f"{low:.12g}"), float(f"{high:.12g}"), step, stops, start, end)


def answer(question: Question) -> Answer:
    """Answer with all the evidence that can be used, so that one typing mistake does not blank the page."""
    view = question.view
    own = {} if question.position is None else own_values(view, question.position)
    conditions, problems = {}, {}
    for name, text in question.written.items():
        try:
            conditions[name] = read_condition(view, name, text, base=own.get(name))
        except ValueError as error:
            problems[name] = str(error)

    # If the network refuses the evidence, the last piece that it takes to be refused is the one to blame.
    kept = dict(conditions)
    try:
        found = _ask(question, own, kept)
    except ValueError:
        kept, found = {}, _ask(question, own, {})
        for name, condition in conditions.items():
            try:
                found = _ask(question, own, kept | {name: condition})
                kept[name] = condition
            except ValueError as error:
                problems[name] = str(error)
    found.problems = problems
    return found


def _ask(question: Question, own: dict[Hashable, Any], conditions: dict[Hashable, Any]) -> Answer:
    view = question.view
    if question.position is not None:
        return _ask_of_row(question, question.position, own, conditions)
    if not conditions:
        return Answer(question, view.monitors.priors)
    posterior = view.model.query(list(view.variables), conditions)
    return Answer(question, view.monitors.of(posterior), conditions, implausible=posterior.implausible)


def _ask_of_row(question: Question, position: int, own: dict[Hashable, Any], conditions: dict[Hashable, Any]) -> Answer:
    view, target = question.view, question.target
    edit = edit_row(view, position, target, conditions)
    before, was_implausible = _unedited(view, position, target)
    if not edit.changed and not edit.evidence:
        return Answer(question, before, conditions, own=own)

    monitors, implausible = _row_monitors(view, position, target, edit)
    for name, value in (edit.changed | edit.moved).items():
        if value is not None and view.variables[name].levels is None and view.model.margins[name].extrapolates(value):
            monitors[name] = monitors[name]._replace(extrapolated=True)
    # A row of the table can be unlike all others. Its edits are not to blame for that.
    implausible = edit.is_unlike_any_row or (implausible and not was_implausible)
    unknown = {name: before[name] for name in before.keys() - given_values(view, own | edit.moved, target)}
    return Answer(question, monitors, conditions, {}, implausible, own, edit, unknown)


@lru_cache(maxsize=1)  # one row is edited many times
def _unedited(view: ModelView, position: int, target: Hashable) -> tuple[dict[Hashable, Monitor], bool]:
    return _row_monitors(view, position, target, Edit())


def _row_monitors(view: ModelView, position: int, target: Hashable, edit: Edit) -> tuple[dict[Hashable, Monitor], bool]:
    """The monitors by the fit that did not see the row, and whether that fit finds the row implausible."""
    known = given_values(view, own_values(view, position) | edit.moved, target) | edit.changed
    asked = with_one_that_applies(view, (name for name in view.variables if name not in known))
    posterior = view.held_out.model_for(position).query(asked, as_evidence(view, known) | edit.evidence)
    estimated = {
        name: monitor._replace(extrapolated=monitor.extrapolated and name in edit.evidence)
        for name, monitor in view.monitors.of(posterior).items()
    }
    return estimated | {name: view.monitors.at(name, value) for name, value in known.items()}, posterior.implausible
