"""Sums, products and functions of one column, which hold within the rounding of the columns.

Each is a linear relation between the columns or their transforms. A sum is a null vector of the values' covariance, and
a product one of their logarithms'.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule
from pgmpy_npbn.formulas.finding.linear import (
    MOST_UNEXPLAINED,
    SPARE_ROWS,
    Fit,
    fit_line,
    null_vectors,
    rounding_shares,
    squared_correlations,
)
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.tables import BoolArray, FloatArray
from pgmpy_npbn.tables.ranks import is_proven_copy

_MOST_TERMS = 60  # a sum nests once per term, and must stay within the language's depth
# In sds of the largest term. A smaller remainder, such as the month in a count of months, would drown in the errors of
# the terms' fit, so it stays a source if it can.
_SMALL_REMAINDER = 0.5
_ROWS_FOR_PAIRS, _ROWS_FOR_NULL_VECTORS = 96, 512  # of the screens: what passes is checked on all rows
_MOST_COLUMNS_TO_MULTIPLY = 128  # trying each pair against each column takes time by the cube

Ranked = tuple[tuple[float, ...], Rule]


class Scale(NamedTuple):
    """A transform, its slope, and how a formula writes it and its inverse."""

    apply: Callable[[FloatArray], FloatArray]
    slope: Callable[[FloatArray], FloatArray]
    text: str
    inverse: str | None = None


_PLAIN = Scale(np.positive, np.ones_like, "{}")
_LOG = Scale(np.log, np.reciprocal, "log({})", "exp({})")
_CURVES = (
    _PLAIN,
    _LOG,
    Scale(np.square, lambda x: 2 * x, "{} ** 2"),
    Scale(np.log10, lambda x: 1 / (x * np.log(10)), "log10({})", "10 ** ({})"),
    Scale(np.log2, lambda x: 1 / (x * np.log(2)), "log2({})", "2 ** ({})"),
    Scale(np.log1p, lambda x: 1 / (1 + x), "log1p({})", "expm1({})"),
    Scale(np.sqrt, lambda x: 0.5 / np.sqrt(x + (x == 0)), "sqrt({})"),
    Scale(lambda x: x * x * x, lambda x: 3 * x * x, "{} ** 3"),
    Scale(np.reciprocal, lambda x: 1 / x**2, "{} ** -1"),
    Scale(np.abs, np.ones_like, "abs({})"),
)


def functions(columns: Columns) -> list[Relation]:
    """Columns that are a known curve of one other, the plainest first."""
    usable = np.flatnonzero(~columns.has_labels & columns.varies & (columns.n_distinct > 2))
    x = columns.sample[:_ROWS_FOR_PAIRS, usable]
    errors = columns.errors(usable.tolist(), x.T).T
    bent = np.hstack([scale.apply(x) for scale in _CURVES])
    noise = rounding_shares(bent, np.hstack([errors * scale.slope(x) for scale in _CURVES]))
    room = np.minimum(noise[:, None] + noise[: len(usable)], 4 * MOST_UNEXPLAINED)
    found: dict[frozenset[int], list[Ranked]] = {}
    for transform, other in np.argwhere(1 - squared_correlations(bent, x) <= room).tolist():
        scale, parent, child = (
            _CURVES[transform // len(usable)],
            int(usable[transform % len(usable)]),
            int(usable[other]),
        )
        if parent != child and (scale.apply is not np.abs or columns.lows[parent] < 0):
            found.setdefault(frozenset((parent, child)), []).extend(_curve_rules(columns, child, parent, scale))
    return sorted(
        _relations(found.values()), key=lambda rules: len(rules[0].text) - len(columns.names[rules[0].parents[0]])
    )


def sums(columns: Columns, derived: Collection[int]) -> Iterator[Relation]:
    """Columns that are a weighted sum of others."""
    groups = _related(columns, ~columns.has_labels | columns.is_binary, derived, _PLAIN)
    return _relations(list(_sum_rules(columns, members)) for members in groups)


def products(columns: Columns, derived: Collection[int]) -> Iterator[Relation]:
    """Columns that are a product or a ratio of others, or of their powers."""
    for members in _related(columns, ~columns.has_labels & (columns.lows > 0), derived, _LOG):
        logs = np.log(columns.complete(*members, sample=True))
        logs -= logs.mean(axis=1, keepdims=True)
        powers = np.append(np.round(np.linalg.lstsq(logs[:-1].T, logs[-1])[0] * 4) / 4, -1)
        # Among numbers that vary little, a product can pass for what is a sum.
        if powers.all() and len(members) > 2 and not any(_sum_rules(columns, members)):
            yield from _relations([list(_product_rules(columns, members, powers))])
    for members in _products_of_two(columns):
        yield from _relations([list(_product_rules(columns, members, np.array([1.0, 1.0, -1.0])))])


def _relations(candidates: Iterable[list[Ranked]]) -> Iterator[Relation]:
    return ([rule for _, rule in sorted(ranked)] for ranked in candidates if ranked)


def _ranked(columns: Columns, rule: Rule, fit: Fit, size: float, is_total: bool = False) -> Iterator[Ranked]:
    """A computed column is its formula to the last digit, and is finer than its parts. It tends to come after them.

    A change of ``size`` in the column is worth the same in each direction of the relation.
    """
    precision = columns.precision(rule.child)
    if (precision.decimals is None and not fit.is_exact) or (
        precision.exact and len(rule.parents) > 1 and not fit.is_equal
    ):
        return
    are_whole = all(columns.precision(at).decimals == 0 for at in (rule.child, *rule.parents))
    if not (fit.is_equal and are_whole and "/" not in rule.text and not (fit.slopes % 1).any()):
        rule = rule._replace(text=precision.rounding(rule.text))
    fineness = round(np.log(precision.unit / size)) if precision.unit else -np.inf
    yield (not fit.is_exact, fineness, not is_total, -rule.child, len(rule.text)), rule


def _curve_rules(columns: Columns, child: int, parent: int, scale: Scale) -> Iterator[Ranked]:
    x, y = values = columns.complete(parent, child)
    errors = columns.errors([parent, child], values) * np.abs([scale.slope(x), np.ones_like(x)])
    if fit := fit_line(y, scale.apply(x)[None], errors):
        text = _linear_text(fit, [scale.text.format(columns.names[parent])])
        yield from _ranked(columns, Rule(child, (parent,), text), fit, y.std())
    if scale.inverse is not None and (fit := fit_line(scale.apply(x), y[None], errors[::-1])):
        text = scale.inverse.format(_linear_text(fit, [columns.names[child]]))
        yield from _ranked(columns, Rule(parent, (child,), text), fit._replace(is_equal=False), x.std())


def _sum_rules(columns: Columns, members: list[int]) -> Iterator[Ranked]:
    values = columns.complete(*members)
    errors = columns.errors(members, values)
    if columns.n_distinct[members].max() < SPARE_ROWS:  # a few patterns lie on a plane anyway, so they must recur
        counts = np.unique(np.sqrt(np.arange(2, len(members) + 2)) @ values, return_counts=True)[1]
        if len(counts) <= len(members) and (len(members) == 2 or not is_proven_copy(counts)):
            return
    for at, child in enumerate(members):
        others = [place for place in range(len(members)) if place != at]
        if (fit := fit_line(values[at], values[others], errors[[*others, at]])) is None:
            continue
        parents = tuple(members[place] for place in others)
        text = _linear_text(fit, [columns.as_number(parent) for parent in parents])
        if columns.has_labels[child]:
            text = f"{{0: {columns.spell(child, 0)}, 1: {columns.spell(child, 1)}}}[{text}]"
        has_parts = len(parents) > 2 or (columns.lows[members] >= 0).all()  # a difference is no total
        is_total = bool(fit.intercept == 0 and (fit.slopes > 0).all() and has_parts)
        size = np.exp(np.log(np.abs(fit.slopes)).sum() / len(members))
        largest = (np.abs(fit.slopes) * values[others].std(axis=1)).max()
        for rank, rule in _ranked(columns, Rule(child, parents, text), fit, size, is_total):
            yield (values[at].std() < _SMALL_REMAINDER * largest, *rank), rule


def _product_rules(columns: Columns, members: list[int], powers: FloatArray) -> Iterator[Ranked]:
    """The product of the members to these ``powers`` is constant."""
    values = columns.complete(*members)
    errors = columns.errors(members, values)
    relative = np.nan_to_num(errors / np.abs(values), posinf=0)
    for at, child in enumerate(members):
        others = [place for place in range(len(members)) if place != at]
        own = -powers[others] / powers[at]
        if (own * 2 % 1).any() or columns.has_labels[child]:
            continue
        term = np.prod([values[place] ** power for place, power in zip(others, own, strict=True)], axis=0)
        error = np.abs(term) * (np.abs(own) @ relative[others])
        if fit := fit_line(values[at], term[None], np.array([error, errors[at]]), has_intercept=False):
            parents = tuple(members[place] for place in others)
            text = _product_text(fit.slopes[0], [columns.as_number(parent) for parent in parents], own)
            yield from _ranked(columns, Rule(child, parents, text), fit, np.abs(values[at]).mean() / abs(powers[at]))


def _related(columns: Columns, usable: BoolArray, derived: Collection[int], scale: Scale) -> Iterator[list[int]]:
    """The columns of each linear relation on this scale, found in the rows that most of the columns share."""
    order = sorted(np.flatnonzero(usable & columns.varies).tolist(), key=lambda at: at in derived)
    missing = np.isnan(columns.sample)
    while len(rows := np.flatnonzero(~missing[:, order].any(axis=1))) < min(2 * len(order) + 30, len(missing) // 2):
        del order[missing[:, order].sum(axis=0).argmax()]
    if len(order) < 2:
        return
    values = columns.sample[np.ix_(rows[: max(_ROWS_FOR_NULL_VECTORS, 3 * len(order))], np.array(order))].T
    for places in null_vectors(scale.apply(values), columns.errors(order, values) * scale.slope(values)):
        members = sorted(order[place] for place in places)
        is_known = sum(at not in derived for at in members) < (2 if len(members) == 2 else 1)
        if 1 < len(members) <= _MOST_TERMS and not is_known:
            yield members


def _products_of_two(columns: Columns) -> Iterator[list[int]]:
    """Logarithms miss the products with a zero or a negative factor, so those are tried pair by pair."""
    usable = np.flatnonzero(columns.varies & (~columns.has_labels | columns.is_binary))
    targets = usable[(columns.lows[usable] <= 0) & ~columns.has_labels[usable]]
    if len(usable) > _MOST_COLUMNS_TO_MULTIPLY:
        return
    x, pairs = columns.sample[:_ROWS_FOR_PAIRS], usable[np.column_stack(np.triu_indices(len(usable), 1))]
    alike = squared_correlations(x[:, pairs[:, 0]] * x[:, pairs[:, 1]], x[:, targets], center=False)
    for pair, target in np.argwhere(1 - alike < 4 * MOST_UNEXPLAINED).tolist():
        members = [*pairs[pair].tolist(), int(targets[target])]
        if members[2] not in members[:2]:
            a, b, c = columns.complete(*members, sample=True)
            n_telling = min(np.count_nonzero(own) for own in (c, a != c, b != c))
            if n_telling >= 2 * SPARE_ROWS and 1 - (a * b @ c) ** 2 / (a * b @ (a * b)) / (c @ c) < MOST_UNEXPLAINED:
                yield members


def _linear_text(fit: Fit, terms: list[str]) -> str:
    pairs = sorted(zip([*fit.slopes, fit.intercept], [*terms, ""], strict=True), key=lambda pair: pair[0] < 0)
    words = []
    for slope, term in pairs:
        if slope:
            words += ["-" if slope < 0 else "+", _times(abs(slope), term) if term else spell_value(abs(slope))]
    return "-" * (words[0] == "-") + " ".join(words[1:])


def _product_text(factor: float, names: list[str], powers: FloatArray) -> str:
    above, below = list[str](), list[str]()
    for name, power in zip(names, powers, strict=True):
        (above if power > 0 else below).append(name if abs(power) == 1 else f"{name} ** {spell_value(abs(power))}")
    return " / ".join([_times(factor, " * ".join(above)) if above else spell_value(factor), *below])


def _times(factor: float, term: str) -> str:
    spellings = [f"{spell_value(factor)} * {term}", f"{term} / {spell_value(1 / factor)}"]
    return term if factor == 1 else spellings[len(spellings[1]) < len(spellings[0]) - 3]
