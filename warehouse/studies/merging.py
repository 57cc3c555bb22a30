"""Which studies a run has: those of its settings file, and those that the warehouse remembers."""

import logging
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)


def merge_studies(
    configured: dict[str, Any], file: Path | None, remembered: dict[str, Any], may_drop: bool
) -> dict[str, Any]:
    """The [studies] table to use and to remember. ``file`` is the settings file that was read, if there was one.

    A run from cron or another folder may not find the user's file, so only a file that lacks a study can drop it.
    """
    absent = {name: study for name, study in remembered.items() if name not in configured}
    names = ", ".join(f"[studies.{name}]" for name in absent)
    if absent and file is None:
        logger.warning("Found no npbn.toml. Keeping %s, as the warehouse remembers.", names)
    elif absent and may_drop:
        logger.warning("Dropping %s, which %s lacks", names, file)
        absent = {}
    elif absent:
        logger.warning("Keeping %s, which %s lacks. `npbn retrain` would drop that.", names, file)
    return {name: _with_folder(study, file) for name, study in configured.items()} | absent


def _with_folder(study: Any, file: Path | None) -> Any:
    """Give a query study the absolute path of its folder, so that a run from elsewhere finds its files."""
    if file is None or not isinstance(study, dict) or "query" not in study:
        return study
    folder = study.get("folder", ".")
    return study | {"folder": str(file.parent / folder)} if isinstance(folder, str) else study
