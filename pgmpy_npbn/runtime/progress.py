"""The one progress bar, for work that may take long."""

import sys
from collections.abc import Iterable
from typing import Any


def progress_bar(what: str, steps: Iterable[Any] | None = None, total: int | None = None, show: bool = True) -> Any:
    """A tqdm bar that appears after two seconds, unless pgmpy's ``config.SHOW_PROGRESS`` is off."""
    from tqdm.auto import tqdm

    pgmpy = sys.modules.get("pgmpy")  # slow to import, and until then nobody can have changed its setting
    is_wanted = show and (pgmpy is None or pgmpy.config.SHOW_PROGRESS)
    return tqdm(steps, what, total, leave=False, delay=2, disable=not is_wanted)
