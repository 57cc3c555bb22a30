"""Where ``make bench`` installs the peers that cannot share our environment."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / ".bench"


def rscript() -> Path:
    return FOLDER / "r" / "bin" / "Rscript"


def banshee_python() -> Path:
    return FOLDER / "banshee" / "bin" / "python"


def dowhy_python() -> Path:
    return FOLDER / "dowhy" / "bin" / "python"
