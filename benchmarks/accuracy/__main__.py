"""Print the accuracy tables: ``python -m benchmarks.accuracy [PART ...]``. Some need NPBN_TEST_DATA."""

import importlib
import os
import sys

PARTS = [
    "structure",
    "mixed_tables",
    "vines",
    "kinds",
    "causes",
    "real_tables",
    "forecasts",
    "intervals",
    "rejections",
    "players",
    "files",
    "effects",
    "counterfactuals",
    "formulas",
]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(PARTS):
        sys.exit(f"Unknown part {unknown.pop()!r}. There are: {', '.join(PARTS)}.")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")  # before numpy loads
    for name in names or PARTS:
        importlib.import_module(f"benchmarks.accuracy.{name}").main()


if __name__ == "__main__":
    main(sys.argv[1:])
