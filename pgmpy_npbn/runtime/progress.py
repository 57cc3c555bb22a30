"""The one progress bar, for work that may take long."""

import sys
from collections.abc import Iterable
from typing import Any


def progress_bar(what: str, steps: Iterable[Any] | None = None, total: int | None = None, show: bool = True) -> Any:
    """A tqdm bar that appears after two seconds in a terminal or a notebook, unless pgmpy's progress bars are off."""
    from tqdm.auto import tqdm

    pgmpy = sys.modules.get("pgmpy")  # slow to import, and until then nobody can have changed its setting
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    is_wanted = show and is_watched and (pgmpy is None or pgmpy.config.SHOW_PROGRESS)
    return tqdm(steps, what, total, leave=False, delay=2, disable=not is_wanted)
