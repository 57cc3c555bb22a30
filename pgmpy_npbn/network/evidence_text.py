"""Evidence as people type it. Every call, command, study and page reads text through this one grammar."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from typing import Any, Literal, NamedTuple

Range = tuple[float | None, float | None]
Parsed = float | Range | Hashable | set[Hashable]

_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
_Form = Literal["value", "percentage", "change", "quantile"]
# A plus sign without a percent sign could mean a value or a change, so no form takes it.
_FORMS: dict[_Form, str] = {
    "value": rf"(-?{_DIGITS}(?:e[-+]?\d+)?)",
    "percentage": rf"({_DIGITS}) ?%",
    "change": rf"([-+]{_DIGITS}) ?%",
    "quantile": rf"q({_DIGITS})",
}
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_SIZES = {"k": "e3", "m": "e6", "bn": "e9"}
_AMOUNT = re.compile(rf"(-?)[$€£]? ?(-?{_DIGITS}) ?({'|'.join(_SIZES)})? ?[$€£]?")
_COMPARISON = re.compile(r"([<>]=?|[≤≥])\s*(.*)", re.DOTALL)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_HELP = (
    "Write a value (121 or 55%), a range (110..120, >110 or <=120), a change from the mean (+10% or -5%) "
    "or a quantile (q0 to q100)."
)


def parse_evidence(text: str, column: Any = None, *, percent: bool | None = None, base: float | None = None) -> Parsed:
    """Read what someone typed about one variable.

    Parameters
    ----------
    text
        A value (``121``, ``55%``, ``$10,000``, ``10k``), a change (``+10%``), a quantile (``q90``), a range of those
        (``110..120``, ``q75..``, ``>110``), a label (``Guard``) or several (``Guard|Centre``, ``Guard, Centre``).
        Dates are written ``2024-03-01`` or ``2024-03-01 18:30``, and durations ``3 days`` or ``90 min``.
    column
        The variable's values as a Series, or its margin. Changes, quantiles and labels refer to it.
    percent
        Whether the variable is in percent. By default ``55%`` is 0.55 for a column between 0 and 1, and otherwise
        55 if the column reaches that value.
    base
        What a change starts from, in place of the mean.

    Returns
    -------
    A float or a time, ``(low, high)`` with None for an open end, a label, or a set of labels. Ranges include their
    ends, so ``>110`` starts at the next float. Text that cannot be read is a ValueError.

    Examples
    --------
    >>> import pandas as pd
    >>> parse_evidence("<=120"), parse_evidence("+10%", pd.Series([10, 30]))
    ((None, 120.0), 22.0)
    >>> parse_evidence("guard", pd.Series(["Centre", "Guard"]))
    'Guard'
    """
    text = str(text).strip()
    labels, ordered = _labels_of(column)
    if labels is not None:
        return _read_labels(text, labels, ordered)
    if hasattr(column, "column_type") and column.column_type.dtype.kind == "b" and text.casefold() in _TRUTH:
        return _TRUTH[text.casefold()]
    if (kind := _time_kind(column)) is not None:
        return _read_times(text, column, kind)

    def number(written: str) -> float:
        return _resolve(written, column, percent, base)

    span = _split_range(text)
    if span is None:
        return number(text)
    low, high = (number(end) if end else None for end in (span.low, span.high))
    if low is not None and high is not None and low > high:
        raise ValueError(f"The range {text} is empty. Put its lower end first.")
    if span.strict:
        low = None if low is None else math.nextafter(low, math.inf)
        high = None if high is None else math.nextafter(high, -math.inf)
    return low, high


def check_evidence(text: str) -> None:
    """Raise a ValueError unless ``text`` could be evidence on a column of numbers. It needs no data.

    Examples
    --------
    >>> check_evidence("q75..+20%")
    """
    text = str(text).strip()
    span = _split_range(text)
    for written in [text] if span is None else filter(None, (span.low, span.high)):
        _read_form(written)


def format_evidence(evidence: Parsed) -> str:
    """Return the text that `parse_evidence` reads as ``evidence``.

    Examples
    --------
    >>> format_evidence(121.0), format_evidence((110, None)), format_evidence(parse_evidence("<120"))
    ('121', '>=110', '<120')
    """
    match evidence:
        case set() | frozenset():
            return "|".join(sorted(map(str, evidence)))
        case (None, float() | int() as high):
            return _comparison("<", high, math.inf)
        case (float() | int() as low, None):
            return _comparison(">", low, -math.inf)
        case (low, high):
            return "..".join("" if end is None else format_evidence(end) for end in (low, high))
        case float():
            return repr(float(evidence)).removesuffix(".0")
    return str(evidence).removesuffix(" 00:00:00") if isinstance(evidence, date | timedelta) else str(evidence)


def readable(number: float, low: float, high: float) -> float:
    """A value of a column from ``low`` to ``high``, in few enough digits to read and type again."""
    decimals = 3 - math.floor(math.log10(abs(number) or 1))
    if high > low:  # four digits would not tell one year, or one latitude, from the next
        decimals = max(decimals, math.ceil(-math.log10((high - low) / 50)))
    rounded = round(float(number), decimals)
    # Rounding alone must not turn the greatest value into an extrapolation.
    return float(number) if low <= number <= high and not low <= rounded <= high else rounded


class _Span(NamedTuple):
    """A range's ends as they were typed. An open end is empty."""

    low: str
    high: str
    strict: bool = False


def _split_range(text: str) -> _Span | None:
    if (match := _COMPARISON.fullmatch(text)) and match[2]:
        sign, end = match.groups()
        return _Span(end, "", sign == ">") if sign[0] in ">≥" else _Span("", end, sign == "<")
    low, dots, high = text.partition("..")
    if not dots:
        return None
    if "..." in text or not (low or high):
        raise ValueError(f"Cannot read {text!r}. Write a range as 110..120, 110.. or ..120.")
    return _Span(low.strip(), high.strip())


def _comparison(sign: str, end: float, outwards: float) -> str:
    closed, strict = format_evidence(float(end)), format_evidence(math.nextafter(end, outwards) + 0.0)
    return sign + strict if len(strict) < len(closed) else f"{sign}={closed}"


def _read_form(written: str) -> tuple[_Form, float]:
    plain = _THOUSANDS.sub(lambda number: number[0].replace(",", ""), written.lower().replace("−", "-"))
    if money := _AMOUNT.fullmatch(plain):
        plain = money[1] + money[2] + _SIZES.get(money[3], "")
    for form, pattern in _FORMS.items():
        if match := re.fullmatch(pattern, plain):
            amount = float(match[1])
            if math.isfinite(amount) and (form != "quantile" or amount <= 100):
                return form, amount
    raise ValueError(f"Cannot read {written!r}. {_HELP}")


def _resolve(written: str, column: Any, percent: bool | None, base: float | None) -> float:
    form, amount = _read_form(written)
    if form == "value" or (form == "percentage" and percent):
        return amount
    if column is None:
        raise ValueError(f"Cannot read {written!r} without the variable's values.")
    is_series = hasattr(column, "dtype")
    low, high = map(float, (column.min(), column.max()) if is_series else column.range)
    if math.isnan(low):
        raise ValueError(f"Cannot read {written!r}: the variable has no values.")

    if form == "percentage":
        if percent is None and low >= 0 and high <= 1:
            return round(amount / 100, 12)
        if percent is None and low <= amount <= high:
            return amount
        raise ValueError(
            f"Cannot read {written!r}: this variable is not a percentage. "
            f"Write {amount:g} for the value, or +{amount:g}% for a change."
        )
    if form == "quantile":
        value = low if amount == 0 else high if amount == 100 else float(column.quantile(amount / 100))
        if not math.isfinite(value):
            raise ValueError(f"Cannot read {written!r}: the variable has no such end. Try q1 or q99.")
        if not is_series:  # a margin's quantile may be one of its levels, which must stay exact
            return value
    else:
        if base is None:
            base = (column if is_series else column.quantile([(step + 0.5) / 4000 for step in range(4000)])).mean()
        value = base + abs(base) * amount / 100
    return readable(value, low, high) if math.isfinite(high - low) else float(value)


def _time_kind(column: Any) -> str | None:
    """The dtype's kind if the column holds dates ("M") or durations ("m")."""
    kind = getattr(getattr(getattr(column, "column_type", column), "dtype", None), "kind", None)
    return kind if kind in ("M", "m") else None


def _read_times(text: str, column: Any, kind: str) -> Parsed:
    import pandas as pd  # the commands import this module before they need pandas

    def moment(written: str, nudge: int = 0) -> Any:
        if match := re.fullmatch(_FORMS["quantile"], written.lower()):
            if hasattr(column, "dtype"):
                found = column.quantile(float(match[1]) / 100)
            else:
                found = column.column_type.decode([_resolve(written, column, None, None)])[0]
        elif kind == "M":  # only ISO 8601, since 03/04/2024 is two different days
            found = pd.to_datetime(written, format="ISO8601", errors="coerce")
        else:  # pandas would take a bare number for nanoseconds
            found = None if re.fullmatch(rf"[-+]?{_DIGITS}", written) else pd.to_timedelta(written, errors="coerce")
        if pd.isna(found):
            example = "a date as 2024-03-01 or 2024-03-01 18:30" if kind == "M" else "a duration as 3 days or 90 min"
            raise ValueError(f"Cannot read {written!r}. Write {example}, a range of those, or a quantile (q0 to q100).")
        return (pd.Timestamp if kind == "M" else pd.Timedelta)(found) + pd.Timedelta(nudge, "us")

    if (span := _split_range(text)) is None:
        return moment(text)  # type: ignore[no-any-return]
    low = moment(span.low, int(span.strict)) if span.low else None
    high = moment(span.high, -span.strict) if span.high else None
    return low, high


def _labels_of(column: Any) -> tuple[Sequence[Hashable] | None, bool]:
    """A column's labels, or None for numbers, and whether they have an order."""
    if hasattr(column, "column_type"):
        return column.column_type.levels, column.column_type.ordered
    if not hasattr(column, "dtype") or column.dtype.kind in "iufMm":
        return None, False
    if column.dtype.kind == "b":
        return [False, True], True
    if hasattr(column, "cat"):
        return column.cat.categories.tolist(), bool(column.cat.ordered)
    labels = column.dropna().unique().tolist()
    return (labels if any(isinstance(label, str | bool) for label in labels) else None), False


def _read_labels(text: str, labels: Sequence[Hashable], ordered: bool) -> Hashable | set[Hashable]:
    # A label may itself hold a comma or look like a range ("<18"), so the whole text is tried first.
    for parts in ([text], text.split("|"), text.split(",")):
        places = [_find_label(part, labels) for part in parts]
        if None not in places:
            chosen = {labels[place] for place in places if place is not None}
            return chosen.pop() if len(chosen) == 1 else chosen
    if ordered and (span := _split_range(text)):
        first = _find_label(span.low, labels) if span.low else 0
        last = _find_label(span.high, labels) if span.high else len(labels) - 1
        if first is not None and last is not None:
            chosen = set(labels[first + (span.strict and bool(span.low)) : last + 1 - (span.strict and not span.low)])
            if not chosen:
                raise ValueError(f"No label lies in the range {text}. Their order is: {_listed(labels)}.")
            return chosen
    raise ValueError(f"Cannot read {text!r}. Write one of {_listed(labels)}, or several with | between them.")


def _find_label(written: str, labels: Sequence[Hashable]) -> int | None:
    written = written.strip()
    spellings = [str(label).strip() for label in labels]
    if written in spellings:
        return spellings.index(written)
    folded = written.casefold()
    places = [
        place
        for place, (label, spelling) in enumerate(zip(labels, spellings, strict=True))
        if folded in (spelling.casefold(), format_evidence(label))
        or (isinstance(label, bool) and label == _TRUTH.get(folded))
    ]
    return places[0] if len(places) == 1 else None


def _listed(labels: Sequence[Hashable]) -> str:
    return ", ".join(repr(label) for label in labels[:20]) + (", ..." if len(labels) > 20 else "")
