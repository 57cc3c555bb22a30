"""The templates, and the helpers that they may call."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pgmpy_npbn.network.evidence_text import format_evidence
from pgmpy_npbn.pages import charts, pictures
from pgmpy_npbn.pages.variables import percentage
from pgmpy_npbn.plots.text import level_text, signed

_FOLDER = Path(__file__).with_name("templates")


def render(template: str | Path, **context: object) -> str:
    """Fill one of ours by its name, or a file that builds on ours. Every value is escaped."""
    if isinstance(template, Path):
        return _environment(template.parent).get_template(template.name).render(context)
    return _environment().get_template(template).render(context)


def listed(items: Iterable[str], most: int = 12) -> str:
    """ "a, b and c"."""
    items = list(items)
    if len(items) > most + 1:
        items[most:] = [f"{len(items) - most} more"]
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


@cache
def _environment(*other_folders: Path) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_FOLDER, *other_folders]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(zip=zip, charts=charts, pictures=pictures)
    environment.filters.update(
        signed=signed,
        listed=listed,
        percentage=percentage,
        level_text=level_text,
        evidence_text=format_evidence,
        position=charts.position,
        thousands="{:,}".format,
        first_upper=lambda text: text[:1].upper() + text[1:],
    )
    environment.tests.update(known=pd.notna)
    return environment
