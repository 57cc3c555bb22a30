"""Putting formulas on top of a distribution: from a table that may hold their columns, or from experts."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pgmpy_npbn.dependence.joint import Joint
from pgmpy_npbn.dependence.options import FitOptions, FitRecord, hash_rows
from pgmpy_npbn.formulas.joint import FormulaJoint
from pgmpy_npbn.formulas.knowledge import Knowledge
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.formulas.particles import EvenGenerator, stored
from pgmpy_npbn.formulas.precision import Precision
from pgmpy_npbn.formulas.rules import Formula, Gate, Rules
from pgmpy_npbn.formulas.terms import Values
from pgmpy_npbn.margins import Margin, fit_margin
from pgmpy_npbn.margins.constant import ConstantMargin
from pgmpy_npbn.tables import ColumnType, FloatArray, Table
from pgmpy_npbn.tables.ranks import monotone_copies

# A column may miss its formula by its rounding or a twentieth of its sd, and one row in ten may miss it by more. So a
# rule survives a refit to rows with typing errors, and a wrong formula is still refused.
_TOLERATED_SDS, _TOLERATED_ROWS = 0.05, 0.1
_DRAWS_FOR_A_MARGIN, _DRAWS_FOR_A_SPREAD = 1 << 15, 1 << 12
_MOST_SPREAD = 2  # times the column's sd. Over nine in ten of real tables' sums and products stay within 1.5.
_REACH = 3.5  # in normal scores, which one row in 2,000 passes
_UNDEFINED_DRAWS = 0.001  # fewer are taken for a margin's far tail, and are left out

FitSources = Callable[[Table, FitOptions], tuple[Joint, FitRecord]]


def fit_with_formulas(
    table: Table, options: FitOptions, weights: FloatArray | None, fit_sources: FitSources
) -> tuple[Joint, FitRecord]:
    """Fit the columns that are not formulas by ``fit_sources``, and put ``options.formulas`` on top."""
    if not options.formulas:
        return fit_sources(table, options)
    columns: dict[Hashable, FloatArray] = dict(zip(table.names, table.values.T, strict=True))
    types, size = dict(zip(table.names, table.types, strict=True)), len(table.values)
    rules = Rules.read(options.formulas, types)
    counted = dict.fromkeys(rules.formulas, np.full(size, np.nan)) | columns
    if weights is not None:  # a row that is left out need not follow the rules
        counted = {name: np.where(weights > 0, counted[name], np.nan) for name in rules.variables}
    known = Knowledge(rules, {}, size, counted, [])
    rules = rules.with_steps(_measured(own, known, options) for name, own in rules.formulas.items() if name in columns)
    for gate in rules.gates.values():
        _check_gate(gate, known, types[gate.name])

    def margin_of(name: Hashable) -> Margin:
        return _margin(name, columns[name], types[name], weights, options)

    margins = {name: margin_of(name) for name in rules.formulas if name in columns}
    names = [name for name in table.names if name not in rules.formulas]
    if not names:
        raise ValueError("Every column is constant or a formula, so there is nothing to learn.")
    sources = Table(names, np.array([columns[name] for name in names]).T, [types[name] for name in names])
    gaps = (np.isnan(columns[own]) & ~np.isnan(columns[name]) for name in margins for own in rules.sources([name]))
    if any(rows.any() for rows in gaps):  # a lost wage is in its logarithm
        own_margins = {name: margin_of(name) for name in rules.sources(rules.variables)}
        solved = Knowledge.of(rules, margins | own_margins, table, {}).values
        sources = _filled(sources, solved, weights)

    own_options: dict[str, Any] = {
        key: {name: given for name, given in getattr(options, key).items() if name not in rules.formulas}
        for key in ("bounds", "parent_order")
    }
    inner, record = fit_sources(sources, replace(options, formulas={}, **own_options))
    rules = _within_reach(inner, rules, columns, margins)
    joint = _with_margins(list(dict.fromkeys([*table.names, *rules.formulas])), inner, rules, margins)
    kept = replace(record.options, formulas=options.formulas, bounds=options.bounds)
    return joint, replace(record, options=kept, data_hash=hash_rows(table, weights))


def state_formulas(inner: Joint, texts: Mapping[Any, Any], earlier: Joint | None = None) -> Joint:
    """``inner`` with these formulas, and with those of the ``earlier`` distribution that they do not replace."""
    names, kept = list((earlier or inner).names), Rules({}, {})
    if isinstance(earlier, FormulaJoint):
        kept = earlier.rules
    if not texts and not kept.texts:
        return inner
    unchanged = [own for name, own in kept.formulas.items() if name not in texts]
    types = {name: node.margin.column_type for name, node in inner.nodes.items()} | {
        own.name: own.type for own in unchanged
    }
    rules = Rules.read({**kept.texts, **texts} if isinstance(texts, Mapping) else texts, types)
    for name in rules.formulas.keys() & inner.nodes.keys():
        raise ValueError(f"{name!r} has a margin, so it cannot be a formula too. Give the formula a new name.")
    for name, gate in rules.gates.items():
        if name in texts and not np.isnan(gate.fill):
            raise ValueError(f"The formula of {name!r} names itself and would change its margin. Give it a new name.")
    measured = (replace(own, term=rules.formulas[own.name].term) for own in unchanged)
    return _with_margins(list(dict.fromkeys([*names, *rules.texts])), inner, rules.with_steps(measured), {})


def _filled(sources: Table, solved: Values, weights: FloatArray | None) -> Table:
    """The sources with their solved values, but for those that this would make copies, which no fit takes."""
    filled = replace(sources, values=np.array([solved[name] for name in sources.names]).T)
    for pair in list(monotone_copies(filled.counted(weights))):
        filled.values[:, pair] = sources.values[:, pair]
    return filled


def _with_margins(names: list[Hashable], inner: Joint, rules: Rules, margins: dict[Hashable, Margin]) -> FormulaJoint:
    """The formulas that lack a margin get that of draws."""
    if lacking := [name for name in rules.formulas if name not in margins]:
        values = _draws(inner, rules, lacking, _DRAWS_FOR_A_MARGIN)
        for name in lacking:
            formula = rules.formulas[name]
            if not formula.is_column and not formula.term.can_be_missing:
                _require_defined(formula, values, {own: node.margin.column_type for own, node in inner.nodes.items()})
            margins[name] = _margin(name, values[name], formula.type, None, FitOptions())
    return FormulaJoint(names, inner, rules, margins)


def _within_reach(inner: Joint, rules: Rules, columns: Values, margins: Mapping[Hashable, Margin]) -> Rules:
    """Limit each formula that spreads far wider than its column to where the column's own tails reach.

    Profits over sales does, because the dependence draws some firms with tiny sales and usual profits.
    """
    formulas = [own for name, own in rules.formulas.items() if name in columns and len(own.parents) > 1]
    draws, limited = _draws(inner, rules, [own.name for own in formulas], _DRAWS_FOR_A_SPREAD), []
    for formula in formulas:
        column, drawn = (own[~np.isnan(own)] for own in (columns[formula.name], draws[formula.name]))
        if formula.type.levels is None and len(column) and len(drawn) and drawn.std() > _MOST_SPREAD * column.std():
            reach = [*margins[formula.name].value([-_REACH, _REACH]), column.min(), column.max()]
            low, high = np.clip([min(reach), max(reach)], *formula.limits).tolist()
            limited.append(replace(formula, limits=(low, high)))
    return rules.with_steps(limited)


def _draws(inner: Joint, rules: Rules, names: list[Hashable], size: int) -> Values:
    """Of these formulas and all that they read."""
    sources = rules.sources(names, through_gates=True)
    values = inner.condition(sources, {}, {}).sample(size, EvenGenerator(size, 0)) if sources else {}
    values = {name: stored(inner.nodes[name].margin, own) for name, own in values.items()}
    rules.apply(values, size, names, {})
    return values


def _margin(
    name: Hashable, column: FloatArray, kind: ColumnType, weights: FloatArray | None, options: FitOptions
) -> Margin:
    counted = column if weights is None else column[weights > 0]
    if not np.fmin.reduce(counted, initial=np.nan) < np.fmax.reduce(counted, initial=np.nan):
        return ConstantMargin(float(np.nan_to_num(np.fmin.reduce(counted, initial=np.nan))), kind)
    return fit_margin(column, kind, weights, options.ties, options.bounds.get(name, (None, None)), name)


def _measured(formula: Formula, known: Knowledge, options: FitOptions) -> Formula:
    """The formula, with how closely its column follows it. One that the column does not follow is refused."""
    column, computed = known.values[formula.name], known.computed(formula)
    if not formula.parents and np.isnan(computed).all():
        return replace(formula, is_column=True)
    rows = np.flatnonzero(~np.isnan(column) & (sum(known.unknown(formula).values()) == 0))
    seen, gaps = column[rows], np.nan_to_num(np.abs(computed[rows] - column[rows]), nan=np.inf)
    is_stepwise = formula.type.levels is not None or formula.term.operation in ("cut", "Subscript")
    sd = 0.0 if is_stepwise or not len(rows) else seen.std()
    fits = gaps <= max(min(Precision.of(seen, formula.type).unit, sd / 2), _TOLERATED_SDS * sd) + 1e-9 * np.abs(seen)
    if _are_too_many(count := int(np.count_nonzero(~fits)), len(rows)):
        first = rows[fits.argmin()]
        found, wanted = (spell_value(own[first], formula.type) for own in (column, computed))
        raise ValueError(
            f"The column {formula.name!r} does not follow its formula in {count:,} of {len(rows):,} "
            f"rows. Row {first} has {found}, and the formula gives {wanted}. Correct the formula, or drop the column."
        )
    least, most = np.fmin.reduce(column, initial=np.nan), np.fmax.reduce(column, initial=np.nan)
    is_binary = least < most and not ((least < column) & (column < most)).any()
    is_closed = is_binary or (formula.type.levels is None and Precision.of(column, formula.type).exact)
    low, high = options.bounds.get(formula.name, (None, None))
    limits = (
        low if low is not None else least if least == 0 or is_closed else -np.inf,
        high if high is not None else most if is_closed else np.inf,
    )
    return replace(
        formula, is_column=True, slack=float(gaps[fits].max(initial=0)), limits=(float(limits[0]), float(limits[1]))
    )


def _check_gate(gate: Gate, known: Knowledge, kind: ColumnType) -> None:
    own = known.values[gate.name][known.is_closed(gate.conditions)]
    if _are_too_many(count := int(np.count_nonzero(~np.isnan(own) & (own != gate.fill))), len(own)):
        raise ValueError(
            f"The column {gate.name!r} is not {spell_value(gate.fill, kind)} in {count:,} of the {len(own):,} rows in "
            "which its formula says so."
        )


def _are_too_many(n_misses: int, n_rows: int) -> bool:
    """Whether they pass the tolerated share by three standard errors, as a resample of good rows hardly ever does."""
    expected = _TOLERATED_ROWS * n_rows
    return n_misses > expected + 3 * math.sqrt(expected * (1 - _TOLERATED_ROWS))


def _require_defined(formula: Formula, values: Values, types: Mapping[Hashable, ColumnType]) -> None:
    undefined = np.isnan(values[formula.name])
    for parent in formula.parents:
        undefined &= ~np.isnan(values[parent])
    if undefined.mean() > _UNDEFINED_DRAWS:
        where = " and ".join(
            f"{name} = {spell_value(values[name][undefined.argmax()], types.get(name))}" for name in formula.parents
        )
        raise ValueError(
            f"The formula of {formula.name!r} has no finite value in {undefined.mean():.1%} of draws"
            f"{', as at ' * bool(where)}{where}. Give it one there, with a condition or with max() or min()."
        )
