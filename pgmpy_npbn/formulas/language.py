"""From a formula's text to its terms. Python's parser reads the text, and nothing of it is ever run."""

import ast
import keyword
import re
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pgmpy_npbn.formulas.terms import FUNCTIONS, OPERATIONS, Term, constant
from pgmpy_npbn.tables import ColumnType, require_known

MAX_CHARACTERS = 50_000
MAX_OPERATIONS = 1_000
MAX_DEPTH = 100
MISSING = "missing"

_TEXT_OR_QUOTED_NAME = re.compile(r"""'(?:\\.|[^'\\])*'?|"(?:\\.|[^"\\])*"?|`((?:[^`]|``)*)`?""")


def spell_name(name: Hashable) -> str:
    """A variable as a formula names it: in backticks, unless it is one plain word."""
    text = str(name)
    is_word = text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and text != MISSING
    return text if is_word else "`" + text.replace("`", "``") + "`"


def spell_value(value: float, kind: ColumnType | None = None) -> str:
    """A number, or the label that a code stands for, as a formula writes it."""
    if np.isnan(value):
        return MISSING
    if kind is None or kind.levels is None:
        return repr(float(value) + 0.0).removesuffix(".0")
    label = kind.levels[int(value)]
    return repr(label if type(label) in (str, int, bool) else str(label))


class Syntax:
    """A parsed formula, whose ``variables`` are among ``names``. A fault raises `ValueError` with the cause."""

    def __init__(self, text: Any, names: Collection[Hashable]) -> None:
        if not isinstance(text, str):
            raise ValueError(f"A formula is text, such as 'frequency * severity'; got {text!r}.")
        if len(text) > MAX_CHARACTERS:
            raise ValueError(f"It has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
        self._names, self._quoted = {str(name): name for name in names}, dict[str, str]()
        try:
            self.root = ast.parse(f"({_TEXT_OR_QUOTED_NAME.sub(self._unquote, text)}\n)", mode="eval").body
        except SyntaxError as error:
            raise ValueError(f"It cannot be read: {error.msg}. Put a name with spaces in `backticks`.") from None
        except (RecursionError, MemoryError):
            raise ValueError(f"It is nested more than {MAX_DEPTH} deep.") from None
        self.variables = self.variables_in(self.root)

    def variables_in(self, root: ast.expr) -> list[Hashable]:
        """In the order in which they are written."""
        found, waiting, count = {}, [(root, 0)], 0
        while waiting:
            node, depth = waiting.pop()
            count += not _is_literal(node)
            if depth > MAX_DEPTH or count > MAX_OPERATIONS:
                raise ValueError(f"The limits are {MAX_OPERATIONS:,} operations, nested {MAX_DEPTH} deep.")
            if isinstance(node, ast.Name) and not self.is_missing(node):
                found[self.variable(node)] = 0
            parts = node.args if isinstance(node, ast.Call) else list(ast.iter_child_nodes(node))
            waiting += [(part, depth + 1) for part in reversed(parts) if isinstance(part, ast.expr)]
        return list(found)

    def variable(self, node: ast.Name) -> Hashable:
        spelling = self._quoted.get(node.id, node.id)
        require_known([spelling], self._names)
        return self._names[spelling]

    def is_missing(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id == MISSING and MISSING not in self._names

    def _unquote(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        self._quoted[word := f"_quoted_{len(self._quoted)}"] = match[1].replace("``", "`")
        return f" {word} "


class Compiler:
    """Turns the parts of a `Syntax` into terms, given each variable's type. A label becomes its code."""

    def __init__(self, syntax: Syntax, types: Mapping[Hashable, ColumnType]) -> None:
        self._syntax, self._types = syntax, types

    def result_type(self, node: ast.expr) -> ColumnType:
        """The type of a formula that has no column to take it from."""
        results = list(_results(node))
        labels = [part.value for part in results if isinstance(part, ast.Constant) and isinstance(part.value, str)]
        labels += [label for part in results for label in self._levels(part) or ()]
        if labels:
            dtype = pd.CategoricalDtype(list(dict.fromkeys(labels)), ordered=_is_call(node, "cut"))
            return ColumnType(tuple(dtype.categories), bool(dtype.ordered), dtype)
        is_test = isinstance(node, ast.Compare | ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)
        return ColumnType(dtype=np.dtype(bool), whole=True) if is_test else ColumnType()

    def term(self, node: ast.expr, levels: tuple[Any, ...] | None = None) -> Term:
        """A term whose value is a number, or the code of one of these ``levels``."""
        match node:
            case _ if _is_literal(node) or self._syntax.is_missing(node):
                return constant(self._value(node, levels))
            case ast.IfExp(test, then, otherwise) | ast.Call(ast.Name("where"), [test, then, otherwise], []):
                return Term("where", (self.term(test), self.term(then, levels), self.term(otherwise, levels)))
            case ast.Subscript(ast.Dict(keys, results), key) if keys:
                own = self._levels(key)
                return self._look_up(self.term(key, own), self._list(keys, own), self._list(results, levels))
            case ast.Call(ast.Name("cut"), [x, ast.List(edges), ast.List(results)], []):
                if len(results) != len(edges) + 1:
                    raise ValueError("cut(x, edges, results) takes one more result than edges.")
                return Term("cut", (self.term(x), self._rising(edges), constant(self._list(results, levels))))
            case ast.Name():
                return self._variable(node, levels)
        if levels is not None:
            raise ValueError(f"It must give one of the labels {list(levels)}, but gives a number.")
        return self._number(node)

    def _number(self, node: ast.expr) -> Term:
        match node:
            case ast.BinOp(left, operator, right) if type(operator).__name__ in OPERATIONS:
                return Term(type(operator).__name__, (self.term(left), self.term(right)))
            case ast.UnaryOp(operator, operand) if type(operator).__name__ in OPERATIONS:
                return Term(type(operator).__name__, (self.term(operand),))
            case ast.BoolOp(operator, operands):
                return _chain(type(operator).__name__, [self.term(operand) for operand in operands])
            case ast.Compare(left, operators, others):
                pairs = zip(operators, pairwise([left, *others]), strict=True)
                return _chain("And", [self._comparison(type(operator).__name__, *pair) for operator, pair in pairs])
            case ast.Call(ast.Name("interp"), [x, ast.List(knots), ast.List(results)], []):
                if not 0 < len(results) == len(knots):
                    raise ValueError("interp(x, points, results) takes one result for each point.")
                return Term("interp", (self.term(x), self._rising(knots), constant(self._list(results, None))))
            case ast.Call(ast.Name(name), arguments, []):
                require_known([name], FUNCTIONS, "function")
                if name in ("cut", "interp"):
                    raise ValueError(f"{name} takes a number and two lists: {name}(x, [...], [...]).")
                if not FUNCTIONS[name][1] <= len(arguments) <= FUNCTIONS[name][2]:
                    raise ValueError(f"{name} does not take {len(arguments)} argument(s).")
                return Term(name, tuple(map(self.term, arguments)))
            case ast.BinOp(_, ast.BitXor() | ast.BitAnd() | ast.BitOr()):
                raise ValueError("Write a power as **, and join conditions with 'and' or 'or'.")
        raise ValueError(f"A formula cannot hold {ast.unparse(node)[:60]!r}.")

    def _comparison(self, operator: str, left: ast.expr, right: ast.expr) -> Term:
        if operator not in OPERATIONS:
            raise ValueError("Compare with == or !=, not with 'is'.")
        labelled = left if self._levels(left) else right
        levels, is_set = self._levels(labelled), operator in ("In", "NotIn")
        if is_set and not isinstance(right, ast.List | ast.Tuple | ast.Set):
            raise ValueError("'in' takes a list of values, such as ['north', 'east'].")
        members: list[ast.expr] = getattr(right, "elts", []) if is_set else [left, right]
        if levels is not None and isinstance(labelled, ast.Name):
            name = self._syntax.variable(labelled)
            written = [str(ast.literal_eval(part)) for part in members if _is_literal(part)]
            require_known(written, [str(level) for level in levels], f"level of {name!r},")
            if operator[0] in "LG" and not self._types[name].ordered:
                raise ValueError(f"The levels of {name!r} have no order. Compare them with == or 'in'.")
        other = constant(self._list(members, levels)) if is_set else self.term(right, levels)
        return Term(operator, (self.term(left, levels), other))

    def _variable(self, node: ast.Name, levels: tuple[Any, ...] | None) -> Term:
        name, own = self._syntax.variable(node), self._levels(node)
        variable = Term("variable", (name,))
        if own == levels:
            return variable
        if own is None:
            raise ValueError(f"{name!r} holds numbers, where a label is needed.")
        if levels is None:
            example = f"{spell_name(name)} == {own[0]!r}"
            raise ValueError(f"{name!r} holds labels, not numbers. Compare it, as in {example}, or look it up.")
        return self._look_up(variable, list(range(len(own))), [_code(label, levels, -1) for label in own])

    def _levels(self, node: ast.expr) -> tuple[Any, ...] | None:
        if not isinstance(node, ast.Name) or self._syntax.is_missing(node):
            return None
        return self._types[self._syntax.variable(node)].levels

    def _value(self, node: ast.expr | None, levels: tuple[Any, ...] | None) -> float:
        if node is not None and self._syntax.is_missing(node):
            return np.nan
        if node is None or not _is_literal(node):
            raise ValueError("A look-up or a list holds only plain numbers or labels.")
        value = ast.literal_eval(node)
        if levels is not None:
            return _code(value, levels, np.nan)  # the rows of a refit may lack a label
        if not isinstance(value, int | float) or not abs(value) <= np.finfo(np.float64).max.item():
            raise ValueError(f"It holds {ast.unparse(node)[:60]}, where a finite number is needed.")
        return float(value)

    def _list(self, nodes: Collection[ast.expr | None], levels: tuple[Any, ...] | None) -> list[float]:
        return [self._value(node, levels) for node in nodes]

    def _rising(self, nodes: list[ast.expr]) -> Term:
        values = self._list(nodes, None)
        if not (np.diff(values) > 0).all():
            raise ValueError("The first list of cut or interp must rise.")
        return constant(values)

    @staticmethod
    def _look_up(key: Term, keys: list[float], results: list[float]) -> Term:
        order = np.argsort(keys)[: max(np.count_nonzero(~np.isnan(keys)), 1)]  # without labels that the rows lack
        return Term("Subscript", (key, constant(np.take(keys, order)), constant(np.take(results, order))))


def _code(label: Any, levels: tuple[Any, ...], otherwise: float) -> float:
    """A label that is neither text nor a number, such as an interval, goes by how it prints."""
    if label in levels:
        return levels.index(label)
    return next((at for at, level in enumerate(levels) if str(level) == str(label)), otherwise)


def _chain(operation: str, terms: list[Term]) -> Term:
    if len(terms) > MAX_DEPTH:
        raise ValueError(f"It joins {len(terms):,} conditions, and the limit is {MAX_DEPTH}.")
    return reduce(lambda left, right: Term(operation, (left, right)), terms)


def _results(node: ast.expr) -> Iterator[ast.expr]:
    """The parts of a formula that can be its value."""
    match node:
        case ast.IfExp(_, then, otherwise) | ast.Call(ast.Name("where"), [_, then, otherwise]):
            yield from (*_results(then), *_results(otherwise))
        case ast.Subscript(ast.Dict(_, results)) | ast.Call(ast.Name("cut"), [_, _, ast.List(results)]):
            yield from results
        case _:
            yield node


def _is_literal(node: ast.expr) -> bool:
    match node:
        case ast.Constant(value) if value is not Ellipsis:
            return True
        case ast.UnaryOp(ast.USub(), ast.Constant(value)):
            return type(value) in (int, float)
    return False


def _is_call(node: ast.expr, name: str) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name
