"""Names and numbers as the plots and the pages write them."""

import math
import textwrap
from collections.abc import Hashable


def wrapped(name: Hashable, width: int = 22) -> str:
    return textwrap.fill(str(name), width)


def shortened(name: Hashable, width: int) -> str:
    """One line of at most `width` characters. The middle goes, since names tend to differ at their ends."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"


def signed(value: float, decimals: int = 2) -> str:
    """A number with its sign, and a true minus."""
    return f"{value:+z.{decimals}f}".replace("-", "−")


def decimals_for(spread: float) -> int:
    """Enough decimals to tell apart the values of a variable with this standard deviation."""
    if not spread > 0:
        return 2
    return 0 if spread >= 100 else max(1, 1 - math.floor(math.log10(spread)))


def level_text(level: Hashable) -> str:
    """A category's label. A level that is a number loses its rounding noise."""
    return f"{level:g}" if isinstance(level, float) else str(level)
