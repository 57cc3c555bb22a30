"""Print the speed table: ``python -m benchmarks [service] [search] [learning] [inference] [answers] [explorer]``."""

import importlib
import os
import sys

from benchmarks.table import duration, figure

# A child's peak memory starts at its parent's, so the service goes before this process has grown.
SUITES = ["service", "search", "learning", "inference", "answers", "explorer"]


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"Unknown benchmark {unknown.pop()!r}. There are: {', '.join(SUITES)}.")
    # Set before numpy loads, and inherited by the peers.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", RAYON_NUM_THREADS="1")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| job | ours | beside | theirs | ratio | target | met |\n|---|--:|---|--:|--:|--:|---|")
    for name in names or SUITES:
        for row in importlib.import_module(f"benchmarks.{name}").measure():
            ratio = row.peer_seconds / row.ours_seconds
            cells = [row.job, duration(row.ours_seconds), row.peer, duration(row.peer_seconds)]
            cells += [figure(ratio), figure(row.target), "yes" if ratio >= row.target else "NO"]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
