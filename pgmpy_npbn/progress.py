"""The one progress bar, for work that may take long."""

from collections.abc import Iterable
from typing import Any


def progress_bar(what: str, steps: Iterable[Any] | None = None, total: int | None = None, show: bool = True) -> Any:
    """A tqdm bar that appears after two seconds, unless pgmpy's ``config.SHOW_PROGRESS`` is off."""
    from pgmpy import config
    from tqdm.auto import tqdm

    return tqdm(steps, what, total, leave=False, delay=2, disable=not (show and config.SHOW_PROGRESS))
