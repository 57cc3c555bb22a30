"""Whether one climb returns exactly bnlearn's arcs on fresh random data: ``python -m benchmarks.agreement``."""

import sys

import numpy as np
from pgmpy.causal_discovery import ExpertKnowledge

from benchmarks.draw import skewed_network_data
from benchmarks.search import run_bnlearn
from pgmpy_npbn import NonparanormalHillClimb

N_CASES = 20


def agrees(n_columns: int, score: str, tiered: bool) -> bool:
    frame = skewed_network_data(int(np.random.default_rng().integers(100, 2_001)), n_columns)
    tiers = [list(frame.columns[start::3]) for start in range(3)] if tiered else None
    knowledge = ExpertKnowledge(temporal_order=tiers)
    search = NonparanormalHillClimb.paper(score, unbiased=True, n_bootstraps=0, expert_knowledge=knowledge).fit(frame)
    _, theirs = run_bnlearn(frame, score, 0, tiers)
    return set(search.causal_graph_.edges) == set(theirs.itertuples(index=False, name=None))


if __name__ == "__main__":
    widths = np.linspace(8, 40, N_CASES).round().astype(int).tolist()
    same = sum(agrees(width, ["aic-g", "bic-g"][case % 2], case % 4 > 1) for case, width in enumerate(widths))
    print(f"One climb gives exactly bnlearn's arcs in {same} of {N_CASES} random cases (target: all).")
    sys.exit(same != N_CASES)
