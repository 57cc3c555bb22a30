"""A category's labels: their spelling, and the order that they show."""

import re
from collections.abc import Collection

import pandas as pd

_SCALES = [
    "strongly disagree<disagree<somewhat disagree<slightly disagree<neutral<neither<neither agree nor disagree"
    "<undecided<slightly agree<somewhat agree<agree<strongly agree",
    "very dissatisfied<dissatisfied<somewhat dissatisfied<neutral<somewhat satisfied<satisfied<very satisfied",
    "very unlikely<unlikely<somewhat unlikely<neutral<somewhat likely<likely<very likely",
    "never<almost never<rarely<seldom<occasionally<sometimes<often<frequently<very often<usually<almost always<always",
    "never<yearly<monthly<weekly<daily",
    "none<very low<low<mild<small<medium<med<mid<middle<moderate<large<severe<high<very high",
    "very poor<very bad<poor<bad<fair<average<good<very good<excellent",
    "-<+<++<+++<++++",
]
_AMOUNT = re.compile(r"(?:(<|under|below|less than)|(>|over|above|more than)|[≤≥]|up to)?[ =$€£]*([0-9][0-9,.]*)(.*)")
_NO_UNIT = re.compile(r"[\W\d]|\b(to|or|and|more|less|fewer|over|under|above|below|older|up)\b|s\b")


def usual_spellings(text: pd.Series) -> dict[str, str]:
    """Map male and Male. to the commoner Male. In codes as short as Aa and aa, the case may be the point."""
    labels = text.value_counts().index
    keys = {one: one.casefold().removesuffix(".") if len(one) > 2 or one.casefold() == "no" else one for one in labels}
    usual = {keys[label]: label for label in reversed(labels)}
    return {label: usual[keys[label]] for label in labels}


def category_of(labels: Collection[str]) -> pd.CategoricalDtype:
    """Ordered for a common scale, numbered or not, and for amounts such as None, 1-2 and 3 or more."""
    words = {label: re.sub(r"^[0-9]+\W+", "", label).casefold() for label in labels}
    for scale in (scale.split("<") for scale in _SCALES):
        if len(labels) > 2 and set(words.values()) <= set(scale):
            return pd.CategoricalDtype(sorted(labels, key=lambda label: scale.index(words[label])), True)
    amounts = {label: _amount(label) for label in labels}
    places = {label: amount[:2] for label, amount in amounts.items() if amount}
    if len(set(places.values())) < len(labels):
        return pd.CategoricalDtype(sorted(labels))
    # 1. White and 2. Black are only numbered, and 001 and 017 are only codes.
    units = {amount[2] for amount in amounts.values() if amount} - {""}
    ordered = len(labels) > 2 and len(units) < 2 and not all(map(str.isdecimal, labels))
    return pd.CategoricalDtype(sorted(labels, key=places.__getitem__), ordered)


def _amount(label: str) -> tuple[float, int, str] | None:
    """A label's first number, whether it means less (-1) or more (1) than that, and its unit."""
    parts = _AMOUNT.fullmatch("0" if label.casefold() == "none" else label.casefold())
    if parts and re.fullmatch(r"[0-9]+(,[0-9]{3})*(\.[0-9]*)?", parts[3]):
        return float(parts[3].replace(",", "")), bool(parts[2]) - bool(parts[1]), _NO_UNIT.sub("", parts[4])
    return None
