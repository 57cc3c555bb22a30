"""Print our accuracy beside that of pgmpy's Gaussian tools, as Markdown tables."""

import argparse
import logging
from pathlib import Path

import pandas as pd

from benchmarks.accuracy import forecasts, rejections, structure


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"## {title}\n\n| {' | '.join(table.columns)} |\n|{'---|' * table.shape[1]}")
    for row in table.itertuples(index=False):
        print(f"| {' | '.join(f'{cell:.3g}' if isinstance(cell, float) else str(cell) for cell in row)} |")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--networks", nargs="*", default=structure.NETWORKS, choices=structure.NETWORKS)
    parser.add_argument("--sachs", type=Path, help=f"a folder with {structure.SACHS_DATA} and {structure.SACHS_GRAPH}")
    parser.add_argument("--db", type=Path, help="a warehouse filled by npbn refresh")
    options = parser.parse_args()
    logging.getLogger("pgmpy").setLevel(logging.ERROR)

    print_table("Rejections, %", rejections.rejection_rates())
    for name in options.networks:
        print_table(name, structure.on_bundled_network(name))
    if options.sachs:
        print_table("Sachs", structure.on_sachs(options.sachs))
    else:
        print("Sachs was left out: give --sachs.")
    if options.db:
        scores = forecasts.on_held_out_teams(options.db)
        print_table("NBA, by variable", forecasts.summary(scores, "variable"))
        print_table("NBA, by season", forecasts.summary(scores, "season"))
    else:
        print("NBA was left out: give --db.")


if __name__ == "__main__":
    main()
