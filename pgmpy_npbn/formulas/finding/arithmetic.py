"""Sums, products and functions of one column, which hold within the rounding of the columns.

Each is a linear relation between the columns or their transforms. A sum is a null vector of the values' covariance, and
a product one of their logarithms'.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from pgmpy_npbn.formulas.finding.columns import Columns, Relation, Rule
from pgmpy_npbn.formulas.language import spell_value
from pgmpy_npbn.tables import FloatArray

# Rounding must hide next to nothing: the columns then agree to an R² of 0.999 or more.
_MOST_ROUNDING = 0.03  # as a share of the largest term's sd
_LEAST_TERM = 4  # the smallest term's sd, in those of the rounding
_SPARE_ROWS = 8  # distinct rows beyond twice the number of coefficients
_MOST_TERMS = 60
_SCREENED_ROWS, _SCREENED_FOR_PRODUCTS, _MOST_FOR_PRODUCTS = 512, 96, 128
_NEAR_ONE = 0.998


class Scale(NamedTuple):
    """A transform, its slope, and how a formula writes it and its inverse."""

    apply: Callable[[FloatArray], FloatArray]
    slope: Callable[[FloatArray], FloatArray]
    text: str
    inverse: str | None


_PLAIN = Scale(np.positive, np.ones_like, "{}", "{}")
_LOG = Scale(np.log, np.reciprocal, "log({})", "exp({})")
_CURVES = (
    _PLAIN,
    _LOG,
    Scale(np.square, lambda x: 2 * x, "{} ** 2", None),
    Scale(np.log10, lambda x: 1 / (x * np.log(10)), "log10({})", "10 ** ({})"),
    Scale(np.log2, lambda x: 1 / (x * np.log(2)), "log2({})", "2 ** ({})"),
    Scale(np.log1p, lambda x: 1 / (1 + x), "log1p({})", "expm1({})"),
    Scale(np.sqrt, lambda x: 0.5 / np.sqrt(x + (x == 0)), "sqrt({})", None),
    Scale(lambda x: x * x * x, lambda x: 3 * x * x, "{} ** 3", None),
    Scale(np.reciprocal, lambda x: 1 / x**2, "{} ** -1", None),
    Scale(np.abs, np.ones_like, "abs({})", None),
)


class Fit(NamedTuple):
    """``target = slopes @ terms + intercept``, and whether that holds within the target's own rounding."""

    slopes: FloatArray
    intercept: float
    is_exact: bool


def functions(columns: Columns) -> Iterator[Relation]:
    """Columns that are a known curve of one other."""
    usable = np.flatnonzero(~columns.has_labels & (columns.n_distinct > 2))
    x = columns.sample[:_SCREENED_FOR_PRODUCTS, usable]
    found: dict[frozenset[int], list[tuple[int, int, Scale]]] = {}
    for scale in _CURVES:
        with np.errstate(all="ignore"):
            near = np.abs(_correlations(scale.apply(x), x)) > _NEAR_ONE
        for parent, child in usable[np.argwhere(near)].tolist():
            if parent != child and (scale.text != "abs({})" or columns.lows[parent] < 0):
                found.setdefault(frozenset((parent, child)), []).append((child, parent, scale))
    for candidates in found.values():
        if ranked := [
            own for child, parent, scale in candidates for own in _curve_rules(columns, child, parent, scale)
        ]:
            yield _in_order(ranked)


def sums(columns: Columns, derived: Sequence[int]) -> Iterator[Relation]:
    """Columns that are a weighted sum of others."""
    for members in _null_vectors(columns, ~columns.has_labels | columns.is_binary, derived, _PLAIN):
        if ranked := [own for child in members if (own := _sum_rule(columns, child, members))]:
            yield _in_order(ranked)


def products(columns: Columns, derived: Sequence[int]) -> Iterator[Relation]:
    """Columns that are a product or a ratio of others, or of their powers."""
    for members in _null_vectors(columns, ~columns.has_labels & (columns.lows > 0), derived, _LOG):
        values = columns.complete(*members, sample=True)
        fit = _fit(np.log(values[-1]), np.log(values[:-1]), _errors(columns, members, values) / values, is_whole=True)
        if fit is not None and (ranked := _product_rules(columns, members, np.append(fit.slopes, -1))):
            yield _in_order(ranked)
    for members in _products_of_two(columns):
        if ranked := _product_rules(columns, members, np.array([1.0, 1.0, -1.0])):
            yield _in_order(ranked)


Ranked = tuple[tuple[float, ...], Rule]


def _in_order(ranked: list[Ranked]) -> Relation:
    return [rule for _, rule in sorted(ranked)]


def _rank(columns: Columns, rule: Rule, fit: Fit, unit: float, is_total: bool = False) -> Ranked:
    """A computed column is its formula to the last digit, and is finer than its parts. It tends to come after them.

    ``unit`` is the column's own, on a scale that the relation's columns share.
    """
    fineness = round(np.log(unit)) if unit else -np.inf
    return (not fit.is_exact, fineness, not is_total, -rule.child, len(rule.text)), rule


def _curve_rules(columns: Columns, child: int, parent: int, scale: Scale) -> Iterator[Ranked]:
    with np.errstate(all="ignore"):
        for sample in (True, False) if len(columns.values) > len(columns.sample) else (False,):
            x, y = values = columns.complete(parent, child, sample=sample)
            errors = _errors(columns, [parent, child], values) * np.abs([scale.slope(x), np.ones_like(x)])
            if (fit := _fit(y, scale.apply(x)[None], errors)) is None:
                return
    text = _linear_text(fit, [scale.text.format(columns.names[parent])])
    rule = Rule(child, (parent,), _rounded(columns, child, text, y - fit.slopes[0] * scale.apply(x) - fit.intercept))
    yield _rank(
        columns, rule, fit, columns.precision(child).unit / y.std(), is_total=scale is not _PLAIN and parent < child
    )
    if scale.inverse is not None and scale is not _PLAIN:
        inverse = _fit(scale.apply(x), y[None], errors[::-1])
        if inverse is not None:
            text = _rounded(columns, parent, scale.inverse.format(_linear_text(inverse, [columns.names[child]])), None)
            yield _rank(columns, Rule(parent, (child,), text), inverse, columns.precision(parent).unit / x.std())


def _sum_rule(columns: Columns, child: int, members: list[int]) -> Ranked | None:
    parents = [at for at in members if at != child]
    for sample in (True, False) if len(columns.values) > len(columns.sample) else (False,):
        values = columns.complete(*parents, child, sample=sample)
        if (fit := _fit(values[-1], values[:-1], _errors(columns, [*parents, child], values))) is None:
            return None
    text = _linear_text(fit, [columns.as_number(at) for at in parents])
    if columns.has_labels[child]:
        text = f"{{0: {columns.spell(child, 0)}, 1: {columns.spell(child, 1)}}}[{text}]"
    else:
        text = _rounded(columns, child, text, values[-1] - fit.slopes @ values[:-1] - fit.intercept)
    is_total = fit.intercept == 0 and (fit.slopes > 0).all() and (columns.lows[members] >= 0).all()
    unit = columns.precision(child).unit / np.exp(np.log(np.append(np.abs(fit.slopes), 1)).mean())
    return _rank(columns, Rule(child, tuple(parents), text), fit, unit, bool(is_total))


def _product_rules(columns: Columns, members: list[int], powers: FloatArray) -> list[Ranked]:
    """The product of the members to these ``powers`` is constant."""
    values, ranked = columns.complete(*members), []
    errors = _errors(columns, members, values)
    for at, child in enumerate(members):
        own, others = np.delete(-powers / powers[at], at), np.delete(values, at, axis=0)
        with np.errstate(all="ignore"):
            term = np.prod(others ** own[:, None], axis=0)
            error = np.abs(term) * (
                np.abs(own) @ np.nan_to_num(np.delete(errors, at, axis=0) / np.abs(others), posinf=0)
            )
        if (own * 2 % 1).any() or columns.has_labels[child]:
            continue
        if (fit := _fit(values[at], term[None], np.array([error, errors[at]]), has_intercept=False)) is None:
            continue
        parents = [other for other in members if other != child]
        factors = [
            columns.as_number(other) + f" ** {spell_value(abs(power))}" * bool(abs(power) != 1)
            for other, power in zip(parents, own, strict=True)
        ]
        above = [spell_value(fit.slopes[0])] * bool(fit.slopes[0] != 1 or (own < 0).all()) + [
            factor for factor, power in zip(factors, own, strict=True) if power > 0
        ]
        text = " / ".join(
            [" * ".join(above), *(factor for factor, power in zip(factors, own, strict=True) if power < 0)]
        )
        rule = Rule(child, tuple(parents), _rounded(columns, child, text, values[at] - fit.slopes[0] * term))
        ranked.append(
            _rank(
                columns,
                rule,
                fit,
                columns.precision(child).unit * abs(powers[at]) / np.abs(values[at]).mean(),
                bool((own > 0).all()),
            )
        )
    return ranked


def _null_vectors(columns: Columns, usable: np.ndarray, derived: Sequence[int], scale: Scale) -> Iterator[list[int]]:
    """The columns of each relation. One after another, they are regressed on the earlier ones that are free."""
    missing = np.isnan(columns.sample)
    order = sorted(np.flatnonzero(usable & columns.varies).tolist(), key=lambda at: at in derived)
    while order and np.count_nonzero(rows := ~missing[:, order].any(axis=1)) < min(
        2 * len(order) + 30, len(missing) // 2
    ):
        order.remove(order[missing[:, order].sum(axis=0).argmax()])
    if len(order) < 2:
        return
    values = columns.sample[np.ix_(np.flatnonzero(rows)[: max(_SCREENED_ROWS, 3 * len(order))], order)].T
    noise = np.mean((_errors(columns, order, values) * scale.slope(values)) ** 2, axis=1) / 3
    values = scale.apply(values)
    sds, n_rows = values.std(axis=1), values.shape[1]
    is_used = sds > 1e-12 * np.abs(values).max(axis=1)
    values, noise = (
        (values - values.mean(axis=1, keepdims=True))[is_used] / sds[is_used, None],
        noise[is_used] / sds[is_used] ** 2,
    )
    positions, correlation = np.array(order)[is_used], values @ values.T / n_rows
    whitening, free = np.zeros(correlation.shape), list[int]()  # the inverse Cholesky factor of the free columns
    for at in range(len(positions)):
        if (count := len(free)) > n_rows - _SPARE_ROWS:
            return
        inverse = whitening[:count, :count]
        loadings = inverse @ correlation[free, at]
        left, slopes = 1 - loadings @ loadings, loadings @ inverse
        rounding = noise[at] + slopes**2 @ noise[free] + 1e-12 * (1 + slopes @ slopes)
        if left > min(4 * rounding, 1 - _NEAR_ONE**2):
            whitening[count, : count + 1] = np.append(-slopes, 1) / np.sqrt(left)
            free.append(at)
            continue
        # A part is needed if leaving it out would add far more than rounding does.
        parts = np.array(free)[slopes**2 / (inverse**2).sum(axis=0) > max(left, 1e-12) * max(1, 30 / (n_rows - count))]
        members = positions[[*parts, at]].tolist()
        if 1 < len(members) <= _MOST_TERMS and not all(own in derived for own in members):
            yield sorted(members)


def _products_of_two(columns: Columns) -> Iterator[list[int]]:
    """Logarithms miss the products with a zero or a negative factor, so those are tried pair by pair."""
    usable = np.flatnonzero(columns.varies & (~columns.has_labels | columns.is_binary))
    if len(usable) > _MOST_FOR_PRODUCTS:
        return
    x = columns.sample[:_SCREENED_FOR_PRODUCTS, usable]
    targets = np.flatnonzero((columns.lows[usable] <= 0) & ~columns.has_labels[usable])
    pairs = np.column_stack(np.triu_indices(len(usable), 1))
    near = _correlations(x[:, pairs[:, 0]] * x[:, pairs[:, 1]], x[:, targets], center=False) ** 2 > _NEAR_ONE**2
    for pair, target in np.argwhere(near).tolist():
        members = usable[[*pairs[pair], targets[target]]].tolist()
        a, b, c = columns.complete(*members, sample=True)
        n_telling = min(np.count_nonzero(own) for own in (c, a != c, b != c))
        if n_telling >= 2 * _SPARE_ROWS and (a * b @ c) ** 2 > _NEAR_ONE**2 * ((a * b) @ (a * b)) * (c @ c):
            yield members


def _correlations(x: FloatArray, y: FloatArray, center: bool = True) -> FloatArray:
    """``[column of x, column of y]``, each pair over the rows that it has."""
    has_x, has_y = np.isfinite(x).astype(np.float64), np.isfinite(y).astype(np.float64)
    with np.errstate(all="ignore"):
        x, y = (np.where(has, own, 0) for own, has in ((x, has_x), (y, has_y)))
        if center:
            x, y = (own - has * own.sum(axis=0) / has.sum(axis=0).clip(1) for own, has in ((x, has_x), (y, has_y)))
        if has_x.all() and has_y.all():
            return np.asarray(x.T @ y / np.outer(np.linalg.norm(x, axis=0), np.linalg.norm(y, axis=0)))
        count, sum_x, sum_y = has_x.T @ has_y, x.T @ has_y * center, has_x.T @ y * center
        squares = ((x * x).T @ has_y - sum_x**2 / count) * (has_x.T @ (y * y) - sum_y**2 / count)
        return np.where(count >= _SPARE_ROWS, (x.T @ y - sum_x * sum_y / count) / np.sqrt(squares), 0)


def _errors(columns: Columns, members: Sequence[int], values: FloatArray) -> FloatArray:
    return np.array([columns.precision(at).errors(own) for at, own in zip(members, values, strict=True)])


def _fit(
    target: FloatArray, terms: FloatArray, errors: FloatArray, has_intercept: bool = True, is_whole: bool = False
) -> Fit | None:
    """The simplest coefficients that fit every row within the rounding ``errors`` of the terms and then the target."""
    if not (np.isfinite(terms).all() and np.isfinite(errors).all()) or len(target) < 2 * len(terms) + _SPARE_ROWS:
        return None
    design = np.vstack([terms, np.ones(len(target))]) if has_intercept else terms
    some = slice(None, None, len(target) // (4 * _SCREENED_ROWS) + 1)
    sds = terms[:, some].std(axis=1)
    if not sds.all() or len(np.unique(target[some] + np.sqrt(np.arange(2, len(terms) + 2)) @ terms[:, some])) < len(
        terms
    ) + 3 - (len(terms) > 1):
        return None

    def bound(coefficients: FloatArray, rows: slice) -> FloatArray:
        return np.asarray(errors[-1, rows] + np.abs(coefficients[: len(terms)]) @ errors[:-1, rows])

    slopes = np.append(
        np.linalg.lstsq(
            (terms[:, some].T - terms[:, some].mean(axis=1) * has_intercept) / sds,
            target[some] - target[some].mean() * has_intercept,
        )[0]
        / sds,
        [0.0] * has_intercept,
    )
    floor = 1e-10 * target[some].std()
    weights = 1 / (bound(slopes, some) + floor)
    coefficients = _simplest(design[:, some] * weights, target[some] * weights)
    if (
        coefficients is None
        or not coefficients[: len(terms)].all()
        or (is_whole and (coefficients[: len(terms)] * 4 % 1).any())
    ):
        return None
    gaps, sizes = (
        np.abs(target - coefficients @ design),
        np.append(np.abs(coefficients[: len(terms)]) * sds, target[some].std()),
    )
    typical = np.sqrt(np.mean(gaps**2))
    if (gaps > 1.1 * bound(coefficients, slice(None)) + floor).any() or typical > min(
        _MOST_ROUNDING * sizes.max(), sizes.min() / _LEAST_TERM
    ):
        return None
    return Fit(
        coefficients[: len(terms)],
        coefficients[-1] if has_intercept else 0.0,
        bool((gaps <= 1.001 * errors[-1] + floor).all()),
    )


def _simplest(design: FloatArray, target: FloatArray) -> FloatArray | None:
    """Least squares, in which one coefficient after another becomes the shortest number that it could be."""
    norms = np.linalg.norm(design, axis=1)
    triangle = np.linalg.qr(np.vstack([design[::-1] / norms[::-1, None], target]).T, mode="r")
    if np.abs(np.diag(triangle)[:-1]).min() < 1e-13:
        return None
    sd, found = max(abs(triangle[-1, -1]) / np.sqrt(len(target) - len(design)), 1e-4), np.zeros(len(design))
    for at in reversed(range(len(design))):  # back-substitution, which refits the rest to each choice
        estimate = (triangle[at, -1] - triangle[at, at + 1 : -1] @ found[at + 1 :]) / triangle[at, at]
        norm = norms[::-1][at]
        found[at] = _shortest_near(estimate / norm, 5 * sd / abs(triangle[at, at]) / norm) * norm
    return np.array([float(f"{own:.14g}") for own in found[::-1] / norms])


def _shortest_near(value: float, room: float) -> float:
    fraction = Fraction(value).limit_denominator(12) if abs(value) < 1e6 else Fraction(0)
    candidates = (0.0, *(float(f"{value:.{digits}e}") for digits in range(3)), float(fraction))
    longer = (float(f"{value:.{digits}e}") for digits in range(3, 14))
    return next((own for own in (*candidates, *longer) if abs(own - value) <= room), value)


def _linear_text(fit: Fit, terms: list[str]) -> str:
    pairs = sorted(zip([*fit.slopes, fit.intercept], [*terms, ""], strict=True), key=lambda pair: pair[0] < 0)
    words = []
    for slope, term in pairs:
        factors = [spell_value(abs(slope))] * bool(abs(slope) != 1 or not term) + [term] * bool(term)
        words += ["-" if slope < 0 else "+", " * ".join(factors)] if slope else []
    return "-" * (words[0] == "-") + " ".join(words[1:])


def _rounded(columns: Columns, child: int, text: str, gaps: FloatArray | None) -> str:
    """With the column's rounding, unless the formula meets it to the last bit, as whole numbers do."""
    decimals = columns.precision(child).decimals
    if decimals is None or (gaps is not None and not gaps.any() and decimals == 0):
        return text
    return f"round({text}, {decimals})" if decimals else f"round({text})"
