"""What the report and the explorer share: the look of a page, and the words and numbers for a stored model."""

from collections.abc import Iterable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pgmpy_npbn.plots.style import signed


def _position(value: float, among: Iterable[float]) -> str:
    """Where a value lies between the least and the greatest of `among`, as an SVG percentage. It stays inside."""
    low, *_, high = sorted(among)
    share = (value - low) / (high - low) if high > low else 0.5
    return f"{min(max(share, 0), 1):.2%}"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).parents[1]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    extensions=["jinja2.ext.do"],
)
_templates.globals.update(zip=zip)
_templates.filters.update(signed=signed, position=_position)


def render(template: str, **context: object) -> str:
    """Fill a template, named by its path under warehouse/. Every value is escaped unless it is `Markup`."""
    return _templates.get_template(template).render(context)
