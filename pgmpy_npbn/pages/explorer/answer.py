"""The answer to a question, with everything that the page has to say about it."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgmpy_npbn.pages.explorer.conditions import Matches, describe, matching_rows, possible_range, read_condition
from pgmpy_npbn.pages.explorer.edits import follow_edits, own_values
from pgmpy_npbn.pages.explorer.question import Question
from pgmpy_npbn.pages.variables import Outcome, Variable
from pgmpy_npbn.plots.histograms import Monitor

_MOST_STOPS = 200


class Slider(NamedTuple):
    low: float
    high: float
    step: float
    stops: list[float]
    """The values of a discrete variable, to which the slider's text keeps."""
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
    moved: dict[Hashable, float] = field(default_factory=dict)
    """Those of them that the edits have changed."""
    before: dict[Hashable, Monitor] = field(default_factory=dict)
    """For what is not known of the row, the monitors before the edits."""

    @property
    def outcome(self) -> Outcome:
        """What the headline gives: the target's mean, or the chance of its likeliest level."""
        target = self.question.view.variables[self.question.target]
        if len(target.outcomes) == 1:
            return target.outcomes[0]
        return Outcome(target, int(self.monitors[target.name].shown.probabilities.argmax()))

    @property
    def matches(self) -> Matches:
        return matching_rows(self.question.view, self.conditions, self.outcome)

    @property
    def extrapolated(self) -> list[Variable]:
        return [self.question.view.variables[name] for name, monitor in self.monitors.items() if monitor.extrapolated]

    @property
    def can_reach_target(self) -> bool:
        """Whether the network lets any changed value say something about the target, with the rest of the row known."""
        model, target = self.question.view.model, self.question.target
        has_unknowns = len(self.own.keys() | {target}) < len(self.monitors)
        changed = self.conditions.keys() | self.moved.keys()
        return model.n_components > 1 or has_unknowns or not changed.isdisjoint(model.get_markov_blanket(target))

    @property
    def phrases(self) -> list[str]:
        return [describe(self.question.view.variables[name], given) for name, given in self.conditions.items()]

    def slider(self, name: Hashable) -> Slider:
        view, edges = self.question.view, self.monitors[name].edges
        (least, most), levels = possible_range(view, name), view.model.margins[name].levels
        step = 10.0 ** math.floor(math.log10(1.5 * (edges[1] - edges[0])))
        low = math.ceil(max(edges[0], least) / step - 1e-9) * step
        high = math.floor(min(edges[-1], most) / step + 1e-9) * step
        stops = levels.tolist() if levels is not None and len(levels) <= _MOST_STOPS else []
        start, end = (round(float((value - edges[0]) / (edges[-1] - edges[0])), 4) for value in (low, high))
        return Slider(float(f"{low:.12g}"), float(f"{high:.12g}"), step, stops, start, end)


def answer(question: Question) -> Answer:
    """Answer with all the evidence that can be used, so that one typing mistake does not blank the page."""
    view = question.view
    own = own_values(view, question.row) if question.has_row else {}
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
    view, names = question.view, list(question.view.variables)
    known = {name: value for name, value in own.items() if name != question.target}
    if not known and not conditions:
        return Answer(question, view.monitors.priors, own=own)
    followers = follow_edits(view, known, conditions) if known and conditions else {}
    posterior = view.model.query(names, known | followers | conditions)
    found = Answer(question, view.monitors.of(posterior), conditions, own=own)
    if not known:
        found.implausible = posterior.implausible
    elif conditions:
        unedited = view.model.query([name for name in names if name not in known], known)
        found.before = view.monitors.of(unedited)
        # A real row can be unlike all others. Its edits are not to blame for that.
        found.implausible = posterior.implausible and not unedited.implausible
        variables = view.variables
        found.moved = {
            name: value
            for name, value in followers.items()
            if variables[name].number(value) != variables[name].number(own[name])
        }
    return found
